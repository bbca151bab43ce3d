//! Puts a file of tests together: its header, its imports, each test, and the helpers.

use crate::{Case, Setting};
use repok_model::EXPORT_MARK;
use std::collections::BTreeMap;

/// The lints that any written test may set off.
const ALLOWED_LINTS: &str = "unused, deprecated, clippy::all";

/// A file of tests.
pub struct Exported {
    pub text: String,
    pub tests: Vec<TestFunction>,
    /// All that it holds but for its tests.
    pub(crate) surroundings: String,
}

pub struct TestFunction {
    pub name: String,
    pub should_panic: bool,
    pub(crate) comment: Vec<String>,
    /// Without its attributes.
    pub(crate) source: String,
}

/// What stands around the tests.
pub(crate) struct Frame {
    pub(crate) imports: String,
    pub(crate) helpers: String,
    pub(crate) user_helpers: String,
}

impl Exported {
    pub(crate) fn new(purpose: &str, frame: Frame, tests: Vec<TestFunction>) -> Exported {
        let Frame {
            imports,
            helpers,
            user_helpers,
        } = frame;
        let functions: String = tests.iter().map(TestFunction::text).collect();

        let mut allowed = String::from(ALLOWED_LINTS);
        let is_unsafe = |code: &String| code.contains("unsafe {");
        if is_unsafe(&helpers) || tests.iter().any(|test| is_unsafe(&test.source)) {
            allowed += ", unsafe_code";
        }
        let header = format!("{EXPORT_MARK} {purpose}\n#![allow({allowed})]\n\n");

        Exported {
            text: format!("{header}{imports}{functions}{helpers}{user_helpers}"),
            surroundings: format!("{header}{imports}{helpers}{user_helpers}"),
            tests,
        }
    }
}

impl TestFunction {
    /// Its source, after a blank line.
    fn text(&self) -> String {
        let mut text = String::from("\n");
        for line in &self.comment {
            text += &format!("// {line}\n");
        }

        text += "#[test]\n";
        if self.should_panic {
            text += "#[should_panic]\n";
        }
        text + &self.source
    }
}

/// Numbers the tests of each routine: `insert_1`, `insert_2`, `remove_1`.
#[derive(Default)]
pub(crate) struct TestNames {
    counts: BTreeMap<String, u32>,
}

impl TestNames {
    pub(crate) fn next(&mut self, setting: Setting, case: &Case) -> String {
        let Setting { krate, subject, .. } = setting;
        let function = subject.routines[case.routine].function;

        // In the tests of one type, its name would only repeat itself.
        let stem = match subject.ty {
            Some(_) => snake_case(&krate[function].declared.name),
            None => snake_case(&krate.short_name(function)),
        };
        let count = self.counts.entry(stem.clone()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }
}

/// `search_tree_insert` for `SearchTree::insert`.
fn snake_case(name: &str) -> String {
    let mut spaced = String::new();
    for c in name.replace("r#", "").chars() {
        if c.is_uppercase() && spaced.ends_with(char::is_lowercase) {
            spaced.push(' ');
        }
        spaced.push(c);
    }

    let words = spaced.split(|c: char| !c.is_alphanumeric());
    let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
    let stem = words.join("_").to_lowercase();
    if stem.starts_with(char::is_alphabetic) {
        stem
    } else {
        format!("test{stem}")
    }
}

#[test]
fn any_function_gives_a_name_that_sets_off_no_lint() {
    let names = [
        "SearchTree::insert",
        "<[u8; 4]>::r#try",
        "toJSON",
        "__",
        "_1",
    ];
    assert_eq!(
        names.map(snake_case),
        ["search_tree_insert", "u8_4_try", "to_json", "test", "test1"]
    );
}
