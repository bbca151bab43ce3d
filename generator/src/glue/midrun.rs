//! The code by which the crate's own tests are run up to a call: see `midrun` in the runtime.

use super::mirror::with_mirror;
use super::serving::entry_that_only_runs;
use crate::subject::{MidRun, Watched};
use crate::tokens::{append, integer, print, verbatim};
use proc_macro2::{Ident, TokenStream};
use quote::{format_ident, quote};
use repok_model::settings::Start;
use repok_source::patch::Site;
use repok_source::scaffold::Editor;
use repok_source::syntax::range;
use repok_source::{Crate, ROOT, form};

/// Makes each test a function that can be called, and has the watched functions report their calls.
pub(super) fn watch(editor: &mut Editor, midrun: &MidRun) {
    let krate = editor.krate;
    for (number, &test) in midrun.tests.iter().enumerate() {
        // The compiler removes a `#[test]` from a program that has a `main` of its own.
        let declared = &krate.tests[test].declared;
        let marks = krate.tests[test].attributes.iter();
        for mark in marks.filter(|it| it.path().is_ident("test")) {
            (editor.patch).add(Site::new(declared.file, range(mark), vec![form![]]));
        }
        editor.expose(declared, ROOT);

        let name = test_function(number);
        let path = verbatim(krate.path(declared));
        let forms = [
            quote!(fn #name() { __repok::midrun::must_succeed(crate::#path()) }),
            quote!(fn #name() {}),
        ];
        append(editor, ROOT, forms);
    }

    for (number, watched) in midrun.watched.iter().enumerate() {
        let statements = print(&report_entry(krate, number, watched));
        editor.on_entry(watched.function, vec![form![statements]]);
    }
}

/// The function `__repok_serve`, whose one routine surveys the test that it is given the number of.
pub(super) fn serve_survey(midrun: &MidRun) -> TokenStream {
    let tests = (0..midrun.tests.len()).map(test_function);
    let entry = entry_that_only_runs(quote!(survey), false);
    quote! {
        pub(crate) fn __repok_serve() {
            fn survey(trial: &mut __repok::trial::Trial) {
                __repok::midrun::survey(trial, &[#(#tests),*])
            }
            __repok::worker::serve(&[], &[], &[#entry])
        }
    }
}

/// The expression that runs a test up to the end of one call, with other arguments.
pub(super) fn call(
    krate: &Crate,
    midrun: &MidRun,
    start: &Start,
    arguments: &[TokenStream],
) -> TokenStream {
    let (test, function) = midrun.locate(krate, start).expect("it is a routine");
    let test = test_function(test);
    let earlier_calls = start.earlier_calls;
    quote! {
        __repok::midrun::run(#test, #function, #earlier_calls, __repok::std::vec![
            #(__repok::std::boxed::Box::new(#arguments)),*
        ])
    }
}

fn report_entry(krate: &Crate, number: usize, watched: &Watched) -> TokenStream {
    let number = integer(number);
    let parameters = watched.parameters.iter();
    let names = Vec::from_iter(parameters.clone().map(|it| verbatim(&it.name)));
    let types = parameters.map(|it| with_mirror(krate, &it.ty));
    quote! {
        let mut __entered = __repok::midrun::enter(#number);
        #(let mut #names = __entered.argument::<#types, _>(#names);)*
    }
}

fn test_function(number: usize) -> Ident {
    format_ident!("__repok_test_{number}")
}
