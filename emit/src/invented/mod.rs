//! Writes the tests that `strengthen` invents, from the same templates that its worker ran.

mod body;
mod short_paths;

use crate::Exported;
use crate::file::{ALLOWED_LINTS, TestFunction, TestNames, header};
use crate::imports::{extern_crate, std_prelude};
use repok_api::catalog::Catalog;
use repok_generator::strengthen::Input;
use repok_model::observed::tag;
use short_paths::ShortPaths;

const PURPOSE: &str = "to kill mutants that the other tests miss.\n\
    // Each test records what the code gave when it was written, which need not be right. \
    Read it before you keep it.";

/// One test, with what the code gave on it.
pub struct Case<'a> {
    pub input: &'a Input,
    /// What the worker saw of it.
    pub seen: &'a [u8],
    /// The lines of its comment.
    pub comment: Vec<String>,
}

/// Writes a file with one test for each case.
pub fn module(catalog: &Catalog, cases: &[Case]) -> Exported {
    let mut paths = ShortPaths::new(catalog.paths());
    let mut names = TestNames::default();
    let mut functions = String::new();
    let mut tests = Vec::new();
    for case in cases {
        let test = TestFunction {
            name: names.next(&name_stem(catalog, case.input)),
            should_panic: case.seen == [tag::PANICKED],
        };
        let seen = (!test.should_panic).then_some(case.seen);
        let statements = body::statements(catalog, &mut paths, case.input, seen);
        functions += &test.text(&case.comment, &statements);
        tests.push(test);
    }

    let header = header(PURPOSE, ALLOWED_LINTS);
    let text = header + &preamble(catalog) + &paths.imports() + &functions;
    Exported { text, tests }
}

/// The statements that run a test, and assert nothing.
pub fn statements(catalog: &Catalog, input: &Input) -> String {
    let mut paths = ShortPaths::new(catalog.paths());
    body::statements(catalog, &mut paths, input, None).join("\n")
}

/// `tree_insert` for a call of `Tree::insert`.
fn name_stem(catalog: &Catalog, input: &Input) -> String {
    let function = catalog.callables[input.callable].function;
    let name = catalog.krate.short_name(function).replace("r#", "");

    let words = name.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    let stem = words.join("_").to_lowercase();
    if stem.starts_with(char::is_alphabetic) {
        stem
    } else {
        format!("test{stem}")
    }
}

/// What the file needs before it can name the library and `std`.
fn preamble(catalog: &Catalog) -> String {
    let krate = catalog.krate;
    if let Some(library) = catalog.library {
        return extern_crate(krate, library);
    }

    match std_prelude(krate) {
        "" if krate.edition < 2018 => "use std;\n".into(),
        "" => String::new(),
        prelude => format!("{prelude}use self::std::string::ToString;\n"),
    }
}
