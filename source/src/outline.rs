//! Cuts a file into its tests and the rest, so that an edit can be pinned on one of them.
//!
//! If only one test has changed since the last run, what is known of the others still holds.

use crate::parse::parse;
use crate::syntax::{last_segment, range};
use proc_macro2::TokenStream;
use std::ops::Range;
use syn::visit::{self, Visit};

/// The parts of a file. Each text is without comments and layout.
pub struct Outline {
    /// The name and the text of each `#[test]` function that nothing calls.
    pub tests: Vec<(String, String)>,
    pub rest: String,
}

/// Cuts a file into its parts. The bytes in `apart` are left out of the rest.
pub fn outline(text: &str, apart: &[Range<usize>]) -> Outline {
    let mut finder = TestFinder::default();
    // Edition 2015 is the most lenient.
    if let Ok(file) = parse(text, 2015) {
        finder.visit_file(&file);
    }

    // An edit to a test that is called can change its callers too, so it stays in the rest.
    let code = tokens(text);
    let mut tests = finder.tests;
    tests.retain(|test| !is_called(&test.name, &code));

    let mut rest = text.as_bytes().to_vec();
    for bytes in apart.iter().chain(tests.iter().map(|test| &test.bytes)) {
        rest[bytes.clone()].fill(b' ');
    }

    Outline {
        tests: tests
            .into_iter()
            .map(|test| (test.name, tokens(&text[test.bytes])))
            .collect(),
        rest: tokens(&String::from_utf8_lossy(&rest)),
    }
}

/// Code without its comments and its layout. Text that is not Rust stays as it is.
pub fn tokens(text: &str) -> String {
    match text.parse::<TokenStream>() {
        Ok(tokens) => tokens.to_string(),
        Err(_) => text.into(),
    }
}

/// Whether `name ()` stands anywhere but after `fn`, in code that [`tokens`] has spaced.
pub(crate) fn is_called(name: &str, code: &str) -> bool {
    let mentions = code.matches(&format!(" {name} ()")).count();
    let definitions = code.matches(&format!("fn {name} ()")).count();
    mentions != definitions
}

struct Test {
    name: String,
    bytes: Range<usize>,
}

#[derive(Default)]
struct TestFinder {
    tests: Vec<Test>,
}

impl Visit<'_> for TestFinder {
    fn visit_item(&mut self, item: &syn::Item) {
        let is_test = |attribute: &syn::Attribute| last_segment(attribute.path()) == "test";
        match item {
            syn::Item::Fn(test) if test.attrs.iter().any(is_test) => self.tests.push(Test {
                name: test.sig.ident.to_string(),
                bytes: range(test),
            }),
            syn::Item::Mod(module) => visit::visit_item_mod(self, module),
            _ => {}
        }
    }
}

#[test]
fn only_tests_that_nothing_calls_stand_apart() {
    let text = "fn f() { 1 } // one\nmod m { #[test] fn a() { b() } #[test] fn b() {} }";
    let body_of_f = 7..12;
    let outline = outline(text, &[body_of_f]);

    assert_eq!(
        outline.tests,
        [("a".into(), "# [test] fn a () { b () }".into())]
    );
    assert_eq!(outline.rest, "fn f () mod m { # [test] fn b () { } }");
}
