//! Makes a worker whose one routine runs an exported test, given by its number.

use super::Exported;
use repok_generator::imports::STD_PRELUDE;
use repok_source::patch::SiteId;
use repok_source::scaffold::Editor;
use repok_source::{ModuleId, ROOT, RUNTIME};

/// Adds the tests below `home`, or with a `library` as if they were another crate's. The site is theirs.
pub fn add_runner(
    editor: &mut Editor,
    home: ModuleId,
    library: Option<&str>,
    exported: &Exported,
) -> SiteId {
    let (krate, home) = (editor.krate, library.map_or(home, |_| ROOT));
    let mut text = exported
        .text
        .replace("\n#[test]\n", "\n")
        .replace("\n#[should_panic]\n", "\n");
    if let Some(library) = library {
        editor.append(ROOT, [format!("extern crate self as {library};")]);
        text = text.replace(&format!("extern crate {library};"), "");
        text += if krate.files[0].text.contains("no_std") {
            STD_PRELUDE
        } else {
            ""
        };
    }
    let call = |((name, should_panic), number): (&(String, bool), usize)| match should_panic {
        true => {
            format!("{number} => assert!({RUNTIME}::std::panic::catch_unwind({name}).is_err()),")
        }
        false => format!("{number} => {name}(),"),
    };
    let arms: String = exported.tests.iter().zip(0..).map(call).collect();
    let run = format!(
        "fn __repok_run(trial: &mut {RUNTIME}::trial::Trial) {{ let number = trial.input::<usize, {RUNTIME}::shape::Leaf>(0); \
         trial.enter(); match number {{ {arms} _ => {{}} }} trial.leave(); }}"
    );
    let serve = format!(
        "{RUNTIME}::worker::serve(&[], &[], &[{}])",
        repok_generator::glue::lone_routine("__repok_run", false)
    );
    let module = format!(
        "mod __repok_exported {{\n{text}\n{run} pub(crate) fn serve() {{ {serve} }} }} pub(crate) fn __repok_serve() {{ __repok_exported::serve() }}"
    );
    repok_generator::glue::add_main(editor, home);
    editor.append(home, [module, "pub(crate) fn __repok_serve() {}".into()])
}
