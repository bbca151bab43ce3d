//! Allows the few lints that a written file sets off, each on the one test that needs it.
//!
//! The writer avoids those that it can. But a test may be there to call a deprecated function, or to
//! give a function a range that is backwards.

use repok_model::cargo::Lint;
use std::collections::{BTreeMap, BTreeSet};

/// All that a written file may set off.
const ANY_LINT: &str = "unused, deprecated, unsafe_code, clippy::all";

/// `lints` are those that were found in the text. If none could be looked for, all are allowed.
pub fn with_lints_allowed(text: &str, lints: Option<&[Lint]>) -> String {
    let lines: Vec<&str> = text.lines().collect();

    // By the line of a `#[test]`, or `None` for the whole file.
    let mut allowed: BTreeMap<Option<usize>, BTreeSet<&str>> = BTreeMap::new();
    for lint in lints.unwrap_or_default() {
        let before = text.get(..lint.offset).unwrap_or_default();
        let test = test_around(&lines, before.matches('\n').count());
        allowed.entry(test).or_default().insert(&lint.name);
    }
    if lints.is_none() {
        allowed.insert(None, [ANY_LINT].into());
    }

    let header_end = lines.iter().position(|line| !line.starts_with("//"));
    let mut written = String::new();
    for (number, line) in lines.iter().enumerate() {
        let list = |place| Some(Vec::from_iter(allowed.get(&place)?.clone()).join(", "));
        if let Some(names) = list(None).filter(|_| Some(number) == header_end) {
            written += &format!("#![allow({names})]\n");
        }
        written += &format!("{line}\n");
        if let Some(names) = list(Some(number)) {
            written += &format!("#[allow({names})]\n");
        }
    }
    written
}

/// The position of the `#[test]` of the function that a line is in.
fn test_around(lines: &[&str], line: usize) -> Option<usize> {
    let above = &lines[..line.min(lines.len())];
    let boundary = above
        .iter()
        .rposition(|line| ["#[test]", "}"].contains(line))?;
    (above[boundary] == "#[test]").then_some(boundary)
}

#[test]
fn a_lint_is_allowed_only_where_it_was_found() {
    let text =
        "// Header\n\n#[test]\nfn a() {\n    old();\n}\n#[test]\nfn b() {\n}\nfn spare() {}\n";
    let lint = |name: &str, at: &str| Lint {
        name: name.into(),
        offset: text.find(at).unwrap(),
    };

    let lints = [lint("deprecated", "old"), lint("dead_code", "spare")];
    let expected = text
        .replace("Header\n", "Header\n#![allow(dead_code)]\n")
        .replace("fn a", "#[allow(deprecated)]\nfn a");
    assert_eq!(with_lints_allowed(text, Some(&lints)), expected);
    assert_eq!(with_lints_allowed(text, Some(&[])), text);
    assert!(with_lints_allowed(text, None).contains("clippy::all"));
}
