//! What all files of tests have in common: their header, and the frame and name of each test.

use repok_model::EXPORT_MARK;
use std::collections::BTreeMap;

/// The columns that a statement is fitted into, and those that it is indented by.
pub(crate) const WIDTH: usize = 100;
pub(crate) const INDENT: usize = 4;

/// The lints that any written test may set off.
pub(crate) const ALLOWED_LINTS: &str = "unused, deprecated, clippy::all";

/// The start of a file. `purpose` ends the sentence that says who wrote it.
pub(crate) fn header(purpose: &str, allowed_lints: &str) -> String {
    format!("{EXPORT_MARK} {purpose}\n#![allow({allowed_lints})]\n\n")
}

pub struct TestFunction {
    pub name: String,
    pub should_panic: bool,
}

impl TestFunction {
    /// Its source, after a blank line.
    pub(crate) fn text(&self, comment: &[String], statements: &[String]) -> String {
        let mut text = String::from("\n");
        for line in comment {
            text += &format!("// {line}\n");
        }

        text += "#[test]\n";
        if self.should_panic {
            text += "#[should_panic]\n";
        }
        text += &format!("fn {}() {{\n", self.name);
        for statement in statements {
            text += &format!("{:INDENT$}{statement}\n", "");
        }
        text + "}\n"
    }
}

/// Numbers the tests of each stem: `insert_1`, `insert_2`, `remove_1`.
#[derive(Default)]
pub(crate) struct TestNames {
    counts: BTreeMap<String, u32>,
}

impl TestNames {
    pub(crate) fn next(&mut self, stem: &str) -> String {
        let count = self.counts.entry(stem.into()).or_default();
        *count += 1;
        format!("{stem}_{count}")
    }
}
