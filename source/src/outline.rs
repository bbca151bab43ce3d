//! Cuts a file into its tests and the rest, so that an edit can be pinned on one of them.

use crate::syntax::{last_segment, range};
use std::ops::Range;
use syn::visit::{self, Visit};

/// Each text is without comments and layout.
pub struct Outline {
    /// The name and the text of each `#[test]` function.
    pub tests: Vec<(String, String)>,
    pub rest: String,
}

pub fn tokens(text: &str) -> String {
    text.parse::<proc_macro2::TokenStream>()
        .map_or_else(|_| text.into(), |tokens| tokens.to_string())
}

/// The ranges in `apart` are in neither.
pub fn outline(text: &str, apart: &[Range<usize>]) -> Outline {
    let mut finder = Tests(Vec::new());
    crate::parse::parse(text, 2015)
        .iter()
        .for_each(|file| finder.visit_file(file));
    // A test that is called belongs to its callers too.
    let whole = tokens(text);
    finder.0.retain(|(name, _)| {
        whole.matches(&format!(" {name} ()")).count()
            == whole.matches(&format!("fn {name} ()")).count()
    });
    let mut rest = text.as_bytes().to_vec();
    apart
        .iter()
        .chain(finder.0.iter().map(|test| &test.1))
        .for_each(|range| rest[range.clone()].fill(b' '));
    Outline {
        tests: finder
            .0
            .into_iter()
            .map(|(name, range)| (name, tokens(&text[range])))
            .collect(),
        rest: tokens(&String::from_utf8_lossy(&rest)),
    }
}

struct Tests(Vec<(String, Range<usize>)>);

impl Visit<'_> for Tests {
    fn visit_item(&mut self, item: &syn::Item) {
        match item {
            syn::Item::Fn(test)
                if test
                    .attrs
                    .iter()
                    .any(|own| last_segment(own.path()) == "test") =>
            {
                self.0.push((test.sig.ident.to_string(), range(test)));
            }
            syn::Item::Mod(module) => visit::visit_item_mod(self, module),
            _ => {}
        }
    }
}

#[test]
fn only_tests_that_nothing_calls_stand_apart() {
    let outline = outline(
        "fn f() { 1 } // one\nmod m { #[test] fn a() { b() } #[test] fn b() {} }",
        std::slice::from_ref(&(7..12)),
    );
    assert_eq!(
        outline.tests,
        [("a".into(), "# [test] fn a () { b () }".into())]
    );
    assert_eq!(outline.rest, "fn f () mod m { # [test] fn b () { } }");
}
