//! Makes a worker whose one routine runs a test of an exported file, given by its number.
//!
//! The file's own text is so run against the mutants, which shows what it kills as it is written.

use crate::Exported;
use crate::imports::std_prelude;
use quote::quote;
use repok_generator::glue::{add_main, lone_routine};
use repok_generator::tokens::{append, integer, verbatim};
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::{ModuleId, ROOT};

/// Adds the tests as a module below `home`, or with a `library` as if they were another crate.
///
/// The result is their site, which moves to its last form if they do not compile.
pub fn add_runner(
    editor: &mut Editor,
    home: ModuleId,
    library: Option<&str>,
    exported: &Exported,
) -> SiteId {
    let mut text = exported
        .text
        .replace("\n#[test]\n", "\n")
        .replace("\n#[should_panic]\n", "\n");

    // The tests of a library name it as another crate would, so it takes that name for itself.
    let mut parent = home;
    if let Some(library) = library {
        let name = verbatim(library);
        append(editor, ROOT, [quote! { extern crate self as #name; }]);
        text = text.replace(&format!("extern crate {library};"), "");
        text += std_prelude(editor.krate);
        parent = ROOT;
    }

    // The text may begin and end with a comment.
    let tests = verbatim(format!("\n{text}\n"));
    let numbers = (0..exported.tests.len()).map(integer);
    let calls = exported.tests.iter().map(|function| {
        let test = verbatim(&function.name);
        if function.should_panic {
            quote!(assert!(__repok::std::panic::catch_unwind(#test).is_err()))
        } else {
            quote!(#test())
        }
    });
    let routine = verbatim(lone_routine("__repok_run", false));
    let runner = quote! {
        mod __repok_exported {
            #tests

            fn __repok_run(trial: &mut __repok::trial::Trial) {
                let number = trial.input::<usize, __repok::shape::Leaf>(0);
                trial.enter();
                match number { #(#numbers => #calls,)* _ => {} }
                trial.leave();
            }

            pub(crate) fn serve() { __repok::worker::serve(&[], &[], &[#routine]) }
        }

        pub(crate) fn __repok_serve() { __repok_exported::serve() }
    };
    let stub = quote! { pub(crate) fn __repok_serve() {} };

    add_main(editor, parent);
    append(editor, parent, [runner, stub])
}
