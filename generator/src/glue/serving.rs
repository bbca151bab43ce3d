//! The `main` of a worker, which hands the table of its functions to the runtime.

use crate::subject::Subject;
use crate::tokens::{append, integer, print, verbatim};
use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use repok_source::scaffold::Editor;
use repok_source::{ModuleId, ROOT};

/// Makes the crate a program that calls the function `__repok_serve` of the module `home`.
pub fn add_main(editor: &mut Editor, home: ModuleId) {
    let krate = editor.krate;
    let mut module = quote!(crate);
    if home != ROOT {
        editor.expose(&krate[home].declared, ROOT);
        let path = verbatim(krate.path(&krate[home].declared));
        module.extend(quote!(::#path));
    }
    let main = quote!(fn main() { #module::__repok_serve() });
    append(editor, ROOT, [main]);

    // A program can have only one allocator, and the user's stays.
    let mut texts = krate.files.iter().map(|file| &file.text);
    if !texts.any(|text| text.contains("global_allocator")) {
        let allocator = quote! {
            #[global_allocator]
            static __REPOK_ALLOCATOR: __repok::allocator::Allocator = __repok::allocator::Allocator;
        };
        append(editor, ROOT, [allocator]);
    }
}

/// The text of a table entry for a routine that only runs, by the function at the path `run`.
pub fn lone_routine(run: &str, may_panic: bool) -> String {
    print(&entry_that_only_runs(verbatim(run), may_panic))
}

/// The function `__repok_serve` for a subject with this many types that functions make.
pub(super) fn serve(subject: &Subject, made_types: usize) -> TokenStream {
    let inputs = 0..subject.inputs.len();
    let types = inputs.clone().map(|n| format_ident!("__repok_type_{n}"));
    let dedup_keys = (0..made_types).map(|n| format_ident!("__repok_dedup_key_{n}"));
    let routines = (0..subject.routines.len()).map(|number| entry(subject, number));

    // After the real routines comes one for each input, which runs its checkers on a given value.
    let value_checks = inputs.map(|n| {
        let run = format_ident!("__repok_value_{n}");
        entry_that_only_runs(run, false)
    });

    quote! {
        pub(crate) fn __repok_serve() {
            __repok::worker::serve(
                &[#(#types()),*],
                &[#(#dedup_keys),*],
                &[#(#routines,)* #(#value_checks,)*],
            )
        }
    }
}

/// The function `__repok_serve` for a subject whose values are drawn.
///
/// After the real routines comes one that takes a packed test of any of them. A round of drawn
/// tests then needs one set of workers, and not one for each routine.
pub(super) fn serve_packed(subject: &Subject) -> TokenStream {
    let mut entries = TokenStream::new();
    let mut run_arms = TokenStream::new();
    let mut accepts_arms = TokenStream::new();
    for (number, routine) in subject.routines.iter().enumerate() {
        let run = format_ident!("__repok_run_{number}");
        let accepts = format_ident!("__repok_accepts_{number}");
        let entry = entry_that_only_runs(&run, routine.may_panic);

        let number = integer(number);
        entries.extend(quote!(#entry,));
        run_arms.extend(quote!(#number => #run(trial),));
        accepts_arms.extend(quote!(#number => #accepts(trial),));
    }

    // Only tests whose panics are meant ever meet a mutant.
    let any = entry_that_only_runs(quote!(run_any), true);
    quote! {
        pub(crate) fn __repok_serve() {
            fn run_any(trial: &mut __repok::trial::Trial) {
                match trial.unpack() { #run_arms _ => {} }
            }
            fn accepts_any(trial: &mut __repok::trial::Trial) {
                match trial.unpack() { #accepts_arms _ => {} }
            }
            let any = __repok::worker::Routine { accepts: accepts_any, is_drawn: true, ..#any };
            __repok::worker::serve(&[], &[], &[#entries any])
        }
    }
}

fn entry(subject: &Subject, number: usize) -> TokenStream {
    let run = format_ident!("__repok_run_{number}");
    let precondition = format_ident!("__repok_pre_{number}");
    let accepts = format_ident!("__repok_accepts_{number}");
    let class = format_ident!("__repok_class_{number}");
    let on_candidate = format_ident!("__repok_candidate_{number}");

    let routine = &subject.routines[number];
    let changes_candidate = subject.changes_candidate(routine);
    let may_panic = routine.may_panic;
    quote! {
        __repok::worker::Routine {
            run: #run,
            precondition: #precondition,
            accepts: #accepts,
            class: #class,
            on_candidate: #on_candidate,
            changes_candidate: #changes_candidate,
            may_panic: #may_panic,
            is_drawn: false,
            is_scheduled: false,
        }
    }
}

pub(super) fn entry_that_only_runs(run: impl ToTokens, may_panic: bool) -> TokenStream {
    quote! {
        __repok::worker::Routine {
            run: #run,
            precondition: #run,
            accepts: #run,
            class: #run,
            on_candidate: #run,
            changes_candidate: false,
            may_panic: #may_panic,
            is_drawn: false,
            is_scheduled: false,
        }
    }
}
