//! Writes tests as Rust source. Internal to repok, with no stable interface.
//!
//! The result is a file of plain `#[test]` functions that needs nothing of repok. Each builds its
//! inputs, calls a routine, and asserts what that call gave when the file was written:
//!
//! ```text
//! #[test]
//! fn insert_1() {
//!     let mut set = Set { items: vec![1] };
//!     assert!(set.insert(0));
//!     assert_eq!(set.show(), "Set { items: [0, 1] }");
//! }
//! ```
//!
//! [`module`] writes the tests of a suite, and [`invented::module`] those of `strengthen`.
//!
//! People read and keep these files, so they are written as text with a layout of its own. Nothing
//! here builds or runs anything.

#![forbid(unsafe_code)]

pub mod invented;

mod file;
mod imports;
mod literal;
mod runner;
mod show;
mod writer;

pub use file::TestFunction;
pub use runner::add_runner;

use file::{ALLOWED_LINTS, TestNames, header};
use imports::Imports;
use repok_api::observers::Observer;
use repok_generator::glue::Glue;
use repok_generator::subject::Subject;
use repok_model::Result;
use repok_model::doc::Doc;
use repok_model::observed::Observed;
use repok_source::Crate;
use repok_source::syntax::squeezed;
use repok_source::ty::Maker;
use show::Shown;

/// One test, with what the routine gave on it.
pub struct Case {
    /// A position in [`Subject::routines`].
    pub routine: usize,
    pub inputs: Vec<Doc>,
    /// The result, then each parameter that can change.
    pub observed: Vec<Observed>,
    /// Whether calls build the subject's type, and its observers stand for its state.
    pub is_public: bool,
}

/// What a file of tests is about, and where it will stand.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub krate: &'a Crate,
    pub subject: &'a Subject,
    pub glue: &'a Glue,
    pub observers: &'a [Observer],
    /// The library's name, if the file is a crate of its own, as one in `tests` is. Otherwise the
    /// file is a child of the subject's module.
    pub library: Option<&'a str>,
}

/// A file of tests.
pub struct Exported {
    pub text: String,
    pub tests: Vec<TestFunction>,
}

/// Writes a file with one test for each case. `suite` names the suite that they are from.
pub fn module(setting: Setting, suite: &str, cases: &[Case]) -> Result<Exported> {
    let mut imports = Imports::new(setting);
    let mut shown = Shown::default();
    let mut functions = String::new();
    let mut tests = Vec::new();
    let mut names = TestNames::default();
    for case in cases {
        let function = &setting.krate[setting.subject.routines[case.routine].function];
        let test = TestFunction {
            name: names.next(function.declared.name.trim_start_matches("r#")),
            should_panic: case.should_panic(),
        };
        let statements = writer::statements(setting, case, &mut imports, &mut shown)?;
        functions += &test.text(&[], &statements);
        tests.push(test);
    }

    let show_code = show::code(setting, &shown, &mut imports);
    let imports = imports.write(&functions)?;
    let user_helpers = user_helpers(setting);

    let mut allowed = String::from(ALLOWED_LINTS);
    if functions.contains("unsafe {") || show_code.contains("unsafe {") {
        allowed += ", unsafe_code";
    }

    let suite = squeezed(suite);
    let purpose = format!(
        "from the suite `{suite}`. Each test asserts what the code gave when it was written."
    );
    let text = header(&purpose, &allowed) + &imports + &functions + &show_code + &user_helpers;
    Ok(Exported { text, tests })
}

impl Case {
    fn should_panic(&self) -> bool {
        matches!(self.observed.as_slice(), [] | [Observed::Panicked])
    }
}

/// A copy of the user's `--with` file, if the tests may call anything in it.
fn user_helpers(setting: Setting) -> String {
    let Setting { krate, subject, .. } = setting;
    let Some(file) = subject.with else {
        return String::new();
    };

    let makers = krate.makers.values().filter_map(|maker| match maker {
        Maker::Function(function) => Some(*function),
        _ => None,
    });
    let routines = subject.routines.iter().map(|routine| routine.function);
    let calls_helper = makers.chain(routines).any(|id| !krate.is_product(id));
    if calls_helper || subject.observe.is_some() {
        format!("\n{}", krate[file].text)
    } else {
        String::new()
    }
}
