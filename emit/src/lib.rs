//! Writes tests as Rust source. Internal to repok, with no stable interface.
//!
//! The result is a file of plain `#[test]` functions that needs nothing of repok. Each builds its
//! inputs, calls a routine, and asserts what that call gave when the file was written:
//!
//! ```text
//! #[test]
//! fn insert_is_true_with_key_0() {
//!     let mut set = Set { items: vec![1] };
//!     assert!(set.insert(0));
//!     assert_eq!(set.show(), "Set { items: [0, 1] }");
//! }
//! ```
//!
//! The `writer` spells out each call, and names each of the crate's items by its whole path. `idioms`
//! rewrites the calls as people write them. Once all tests are written, `titles` says what each is
//! called, `names` shortens the paths that can be shortened, and `printing` lays the code out.
//! Nothing here builds or runs anything.

#![forbid(unsafe_code)]

mod file;
mod idioms;
mod lints;
mod literal;
mod names;
mod printing;
mod privacy;
mod runner;
mod show;
mod titles;
mod writer;

pub use file::{Exported, TestFunction};
pub use lints::with_lints_allowed;
pub use printing::{laid_out, on_one_line};
pub use runner::{ALL_TESTS, ONE_TEST, RunnerSites, add_runner};

use file::{Frame, expected_part};
use names::Names;
use printing::{printed, tokens};
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use repok_api::observers::Observer;
use repok_api::paths::Viewpoint;
use repok_api::view::Look;
use repok_generator::glue::Glue;
use repok_generator::subject::Subject;
use repok_model::Result;
use repok_model::observed::Observed;
use repok_model::schema::Construction;
use repok_source::Crate;
use repok_source::ty::Maker;
use show::Shown;

/// One test, with what the routine gave on it.
pub struct Case {
    /// A position in [`Subject::routines`].
    pub routine: usize,
    /// The value of each parameter. They name the crate's items by their whole paths.
    pub inputs: Vec<Construction>,
    /// The result, then each parameter that can change. It is empty if the routine fails.
    pub observed: Vec<Observed>,
    /// If the routine panics, its message. It is empty if that is not known.
    pub panic_message: String,
    /// Whether calls build the subject's type, and its observers stand for its state.
    pub is_public: bool,
    /// Whether each call stays in its long form, because the short one has not compiled.
    pub is_spelt_out: bool,
    /// The lines of a comment above the test.
    pub comment: Vec<String>,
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

/// Writes a file with one test for each case. `purpose` ends the sentence that says who wrote it.
pub fn module(setting: Setting, purpose: &str, cases: &[Case]) -> Result<Exported> {
    let mut shown = Shown::default();
    let mut tests = Vec::new();
    let mut functions = Vec::new();
    for (case, name) in cases.iter().zip(titles::of(setting, cases)) {
        let body = body(setting, case, &mut shown)?;
        let function = format_ident!("{name}");
        functions.push(quote!(fn #function() { #body }));
        tests.push(TestFunction {
            name,
            expected_panic: (case.should_panic()).then(|| expected_part(&case.panic_message)),
            comment: case.comment.clone(),
            source: String::new(),
        });
    }

    let helpers = show::helpers(setting, &shown);
    let impls = helpers
        .impls
        .iter()
        .map(|text| tokens(text))
        .collect::<Result<Vec<_>>>()?;
    privacy::check_fields(setting, cases, &helpers.types_with_fields)?;

    let basics = tokens(&helpers.basics)?;
    let names = Names::choose(setting, quote!(#(#functions)* #(#impls)* #basics))?;
    let names = names.importing_std(quote!(#(#functions)*));
    for (test, function) in tests.iter_mut().zip(functions) {
        test.source = printed(names.shorten(function))?;
    }
    let mut helpers = helpers.basics;
    for item in impls {
        helpers += &format!("\n{}", printed(names.shorten(item))?);
    }

    let frame = Frame {
        imports: names.imports()?,
        helpers,
        user_helpers: user_helpers(setting),
    };
    Ok(Exported::new(purpose, frame, tests))
}

/// The statements of one test, for a reader to see. They come without their imports.
pub fn snippet(setting: Setting, case: &Case) -> Result<String> {
    let statements = body(setting, case, &mut Shown::default())?;
    let names = Names::choose(setting, statements.clone())?;
    printing::statements(names.shorten(statements))
}

fn body<'a>(setting: Setting<'a>, case: &'a Case, shown: &mut Shown<'a>) -> Result<TokenStream> {
    let statements = tokens(&writer::statements(setting, case, shown))?;
    if case.is_spelt_out {
        return Ok(statements);
    }
    idioms::rewrite(setting.krate, statements)
}

impl<'a> Setting<'a> {
    /// If a value is a record of looks: those looks, and what each has seen.
    fn looks<'o>(&self, observed: &'o Observed) -> Option<(&'a [Look], &'o [Observed])> {
        let Observed::Record(number, fields) = observed else {
            return None;
        };
        match (self.glue.looks.get(number)?, &fields[..]) {
            (looks, [Observed::Tuple(seen)]) => Some((looks, seen)),
            _ => None,
        }
    }

    fn viewpoint(&self) -> Viewpoint<'a> {
        Viewpoint::new(self.library, self.subject.home)
    }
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
    let calls_helper = makers
        .chain(routines)
        .any(|id| !repok_api::functions::is_shipped(krate, id));
    if calls_helper || subject.observe.is_some() {
        format!("\n{}", krate[file].text)
    } else {
        String::new()
    }
}
