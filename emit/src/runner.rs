//! Makes a worker that runs the tests of an exported file.
//!
//! The file's own text is so run against the mutants, which shows what it kills as it is written.

use crate::Exported;
use crate::names::as_module_of;
use quote::quote;
use repok_api::paths::Viewpoint;
use repok_generator::glue::{add_main, lone_routine};
use repok_generator::tokens::{append, integer, print, verbatim};
use repok_source::ROOT;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;

/// The worker's routine that runs one test, which it is given the number of.
pub const ONE_TEST: usize = 0;
/// The routine that runs all the tests in one process, and observes the numbers of those that fail.
/// Under `cargo test` they share their statics in that way. It is given whether to go backwards.
pub const ALL_TESTS: usize = 1;

/// A site stays intact if its code compiles.
pub struct RunnerSites {
    /// The imports and the helpers.
    pub surroundings: SiteId,
    pub tests: Vec<SiteId>,
}

/// Adds the tests as a module that sees what a file at this viewpoint would.
///
/// One site opens the module and another closes it. Each test between them is a site of its own, so
/// that one which does not compile takes no other with it.
pub fn add_runner(editor: &mut Editor, viewpoint: Viewpoint, exported: &Exported) -> RunnerSites {
    let mut surroundings = exported.surroundings.clone();
    let parent = match viewpoint {
        Viewpoint::Inside(home) => home,
        // The tests name the library as another crate would. It cannot take that name at its root,
        // where it may have a module of the same name.
        Viewpoint::Outside(library) => {
            surroundings = surroundings
                .replace(&format!("extern crate {library};"), "")
                .replace(&format!("\nuse {library}::"), "\nuse crate::");
            surroundings += &format!("\nuse crate as {library};\n");
            surroundings = as_module_of(editor.krate, &surroundings);
            ROOT
        }
    };

    // The text may begin and end with a comment.
    let opening = "mod __repok_exported {";
    let forms = [format!("{opening}\n{surroundings}\n"), opening.into()];
    let surroundings = editor.append(parent, forms);

    let mut tests = Vec::new();
    for test in &exported.tests {
        let stub = format!("fn {}() {{}}", test.name);
        tests.push(editor.append(parent, [test.source.clone(), stub]));
    }
    editor.append(parent, [format!("{} }}", serving(exported))]);

    let serve = quote! { pub(crate) fn __repok_serve() { __repok_exported::__repok_serve() } };
    append(editor, parent, [serve]);
    add_main(editor, parent);
    RunnerSites {
        surroundings,
        tests,
    }
}

/// The items by which the worker runs the tests.
fn serving(exported: &Exported) -> String {
    let numbers = (0..exported.tests.len()).map(integer);
    let calls = exported.tests.iter().map(|function| {
        let test = verbatim(&function.name);
        match &function.expected_panic {
            Some(expected) => quote!(__repok::trial::expect_panic(#test, #expected)),
            None => quote!(#test()),
        }
    });

    let count = exported.tests.len();
    let routines = ["__repok_one", "__repok_all"].map(|name| verbatim(lone_routine(name, false)));
    print(&quote! {
        fn __repok_test(__number: usize) {
            match __number { #(#numbers => #calls,)* _ => {} }
        }

        fn __repok_one(__trial: &mut __repok::trial::Trial) {
            let __number = __trial.input::<usize, __repok::shape::Leaf>(0);
            __trial.enter();
            __repok_test(__number);
            __trial.leave();
        }

        fn __repok_all(__trial: &mut __repok::trial::Trial) {
            let __is_backwards = __trial.input::<bool, __repok::shape::Leaf>(0);
            __trial.enter();
            for __turn in 0..#count {
                let __number = if __is_backwards { #count - 1 - __turn } else { __turn };
                if __repok::std::panic::catch_unwind(|| __repok_test(__number)).is_err() {
                    __repok::look!(&__number, &mut __trial.sink);
                }
            }
            __trial.leave();
        }

        pub(crate) fn __repok_serve() { __repok::worker::serve(&[], &[], &[#(#routines),*]) }
    })
}
