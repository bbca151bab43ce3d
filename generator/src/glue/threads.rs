//! The code by which routines are called from several threads, and the edits that put the crate's own
//! locks and threads under the scheduler of `repok-threads`.

use super::mirror::with_mirror;
use super::observing::drawn_result;
use super::serving::entry_that_only_runs;
use crate::subject::{Routine, Subject};
use crate::tokens::{append, integer, passed, verbatim};
use proc_macro2::{Delimiter, TokenStream, TokenTree};
use quote::{format_ident, quote};
use repok_api::call::Passing;
use repok_source::patch::{Site, SiteId};
use repok_source::scaffold::Editor;
use repok_source::ty::{Style, Ty};
use repok_source::{Crate, ROOT, THREADS, form};
use std::ops::Range;

/// The worker's routine that labels a scenario with all that its schedules have shown.
pub const EXPLORING: usize = 0;
/// The one whose label is only what a mutant must not change.
pub const JUDGING: usize = 1;

/// Gives the site of each routine.
pub(super) fn add(editor: &mut Editor, subject: &Subject) -> Vec<SiteId> {
    let krate = editor.krate;
    replace_std(editor);
    append(
        editor,
        ROOT,
        [quote!(
            extern crate __repok_threads;
        )],
    );

    for (number, shared) in subject.shared.iter().enumerate() {
        let ty = &subject.inputs[shared.input].ty;
        append(editor, ROOT, type_forms(krate, number, ty));
    }
    let routines = subject.routines.iter().enumerate();
    let forms = routines.map(|(number, routine)| call_forms(krate, subject, number, routine));
    let sites = forms.map(|forms| append(editor, ROOT, forms)).collect();

    append(editor, ROOT, [serve(subject)]);
    sites
}

fn type_forms(krate: &Crate, number: usize, ty: &Ty) -> [TokenStream; 3] {
    let name = format_ident!("__REPOK_SHARED_{number}");
    let constant = |make: &TokenStream, clone: &TokenStream| {
        quote! {
            const #name: __repok_threads::glue::SharedType =
                __repok_threads::glue::SharedType { make: #make, clone: #clone };
        }
    };

    let with_mirror = with_mirror(krate, ty);
    let ty = verbatim(krate.write(ty, Style::Static));
    let make = quote!(__repok_threads::glue::make::<#with_mirror>);
    let no_clone = quote!(|_| __repok::std::option::Option::None);
    [
        constant(&make, &quote!(__repok_threads::glue::clone::<#ty>)),
        constant(&make, &no_clone),
        constant(&quote!(|_| __repok::std::unreachable!()), &no_clone),
    ]
}

/// A receiver is best the shared value itself. If that is not `Sync`, or is to be changed, it is the
/// thread's own clone.
fn call_forms(
    krate: &Crate,
    subject: &Subject,
    number: usize,
    routine: &Routine,
) -> Vec<TokenStream> {
    let mut statements = TokenStream::new();
    let mut arguments = Vec::new();
    for (position, parameter) in routine.parameters.iter().enumerate().skip(1) {
        let variable = format_ident!("__p{position}");
        let ty = with_mirror(krate, &subject.inputs[parameter.input].ty);
        let index = integer(position);
        if routine.is_shared(position) {
            statements.extend(quote!(let #variable = __caller.shared(#index);));
            arguments.push(quote!(#variable));
        } else {
            statements.extend(quote!(let mut #variable = __caller.input::<#ty>(#index);));
            arguments.push(passed(parameter.passing, variable));
        }
    }

    let first = &routine.parameters[0];
    let ty = verbatim(krate.write(&subject.inputs[first.input].ty, Style::Static));
    let mut receivers = vec![quote!(__caller.own_clone::<#ty>(0))];
    if first.passing == Passing::Shared {
        receivers.insert(0, quote!(__caller.shared::<#ty>(0)));
    }

    let callee = verbatim(&routine.call.callee);
    let observe = drawn_result(&routine.call.output, quote!(&mut __caller.sink));
    let body = |receiver: TokenStream| {
        quote! {
            #statements
            let __result = #callee(#receiver, #(#arguments),*);
            if __caller.returned() { #observe; }
        }
    };

    let name = format_ident!("__repok_call_{number}");
    let bodies = receivers.into_iter().map(body).chain([TokenStream::new()]);
    bodies
        .map(|body| quote!(fn #name(__caller: &mut __repok_threads::glue::Caller) { #body }))
        .collect()
}

fn serve(subject: &Subject) -> TokenStream {
    let types = (0..subject.shared.len()).map(|it| format_ident!("__REPOK_SHARED_{it}"));
    let calls = (0..subject.routines.len()).map(|it| format_ident!("__repok_call_{it}"));
    let [explore, judge] = [quote!(explore), quote!(judge)].map(|run| {
        let entry = entry_that_only_runs(run, false);
        quote!(__repok::worker::Routine { is_scheduled: true, ..#entry })
    });

    quote! {
        pub(crate) fn __repok_serve() {
            const TYPES: &[__repok_threads::glue::SharedType] = &[#(#types),*];
            const CALLS: &[__repok_threads::glue::Code] = &[#(#calls),*];
            fn explore(trial: &mut __repok::trial::Trial) {
                __repok_threads::run(trial, TYPES, CALLS, __repok_threads::Answer::InFull)
            }
            fn judge(trial: &mut __repok::trial::Trial) {
                __repok_threads::run(trial, TYPES, CALLS, __repok_threads::Answer::Verdict)
            }
            __repok::worker::serve(&[], &[], &[#explore, #judge])
        }
    }
}

fn replace_std(editor: &mut Editor) {
    let krate = editor.krate;
    let has_own_core = krate.modules.iter().any(|it| it.declared.name == "core");
    let roots: &[&str] = if has_own_core {
        &["std"]
    } else {
        &["std", "core"]
    };

    for file in krate.file_ids() {
        let mut replacements = Vec::new();
        find_uses(
            krate[file].text.parse().unwrap_or_default(),
            roots,
            &mut replacements,
        );
        for (bytes, text) in replacements {
            editor.patch.add(Site::new(file, bytes, vec![form![text]]));
        }
    }
}

/// Adds the place of each name that leads to locks or to threads, with what is to stand there.
fn find_uses(code: TokenStream, roots: &[&str], found: &mut Vec<(Range<usize>, String)>) {
    let tokens: Vec<TokenTree> = code.into_iter().collect();
    let is_mark =
        |token: &TokenTree, mark| matches!(token, TokenTree::Punct(it) if it.as_char() == mark);

    for (position, token) in tokens.iter().enumerate() {
        let name = match token {
            TokenTree::Group(group) => {
                find_uses(group.stream(), roots, found);
                continue;
            }
            other => other.to_string(),
        };

        // In `use ::std::sync` the path starts here, and in `crate::std::sync` it does not.
        let (before, after) = (&tokens[..position], &tokens[position + 1..]);
        let follows_colons = matches!(before, [.., a, b] if is_mark(a, ':') && is_mark(b, ':'));
        let is_inside_path = follows_colons
            && matches!(before, [.., word @ TokenTree::Ident(_), _, _] if is_path_segment(word));

        let replacement = match after {
            [a, b, next, ..] if is_mark(a, ':') && is_mark(b, ':') && !is_inside_path => {
                let may_lead_there = match next {
                    TokenTree::Group(group) => group.delimiter() == Delimiter::Brace,
                    word => ["sync", "thread", "thread_local"].contains(&&*word.to_string()),
                };
                (roots.contains(&&*name) && may_lead_there).then(|| format!("{THREADS}::facade"))
            }
            [bang, ..] if name == "thread_local" && is_mark(bang, '!') && !follows_colons => {
                Some(format!("{THREADS}::facade::thread_local"))
            }
            _ => None,
        };
        found.extend(replacement.map(|text| (token.span().byte_range(), text)));
    }
}

/// A keyword such as `use` is none, though `crate` and `self` are.
fn is_path_segment(word: &TokenTree) -> bool {
    syn::parse2::<syn::PathSegment>(word.clone().into()).is_ok()
}

#[test]
fn only_paths_into_the_standard_locks_and_threads_are_replaced() {
    let replaced = |text: &str| {
        let mut found = Vec::new();
        find_uses(text.parse().unwrap(), &["std", "core"], &mut found);
        found.len()
    };
    for text in [
        "use std::sync::Mutex;",
        "use ::std::thread;",
        "use core::{fmt, sync::atomic};",
        "fn f(a: std::sync::Once) {}",
        "std::thread_local! {}",
        "thread_local! {}",
    ] {
        assert_eq!(replaced(text), 1, "{text}");
    }
    for text in [
        "use std::fmt;",
        "use crate::std::sync;",
        "use tokio::sync;",
        "\"std::sync\"",
    ] {
        assert_eq!(replaced(text), 0, "{text}");
    }
}
