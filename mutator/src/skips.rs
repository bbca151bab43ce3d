//! Finds the code that its author has asked not to have mutated.

use repok_source::syntax::one_line;
use std::ops::RangeInclusive;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

const MARK: &str = "repok: skip";

/// The lines of each item or statement with `#[mutants::skip]`, or with a comment `// repok: skip` above it.
/// After code, the comment is about what starts on its own line.
pub(crate) fn skipped_lines(text: &str) -> Vec<RangeInclusive<u32>> {
    let is_marked = |line: &str| {
        line.match_indices("//")
            .any(|(at, _)| line[at + 2..].trim_start().starts_with(MARK))
    };
    let lines: Vec<&str> = text.lines().collect();
    let is_code = |&line: &usize| {
        !lines[line].trim().is_empty() && !lines[line].trim_start().starts_with("//")
    };
    let marked = (0..lines.len())
        .filter(|&line| is_marked(lines[line]))
        .filter_map(|line| (line..lines.len()).find(is_code));
    let mut finder = Finder {
        marked: marked.map(|line| line as u32 + 1).collect(),
        found: Vec::new(),
        around: 1..=u32::MAX,
    };
    finder
        .found
        .extend(finder.marked.iter().map(|&line| line..=line));
    if !finder.marked.is_empty() || text.contains("mutants") {
        syn::parse_file(text)
            .iter()
            .for_each(|file| finder.visit_file(file));
    }
    finder.found
}

struct Finder {
    marked: Vec<u32>,
    found: Vec<RangeInclusive<u32>>,
    /// The lines of the innermost thing that can be skipped.
    around: RangeInclusive<u32>,
}

impl Finder {
    fn enter(&mut self, node: &impl quote::ToTokens, visit: impl FnOnce(&mut Self)) {
        let (span, mut tokens) = (node.span(), node.to_token_stream().into_iter());
        let lines = span.start().line as u32..=span.end().line as u32;
        // Its attributes and its documentation come first, as pairs of tokens.
        let mut first = tokens.next();
        while first.as_ref().is_some_and(|token| token.to_string() == "#") {
            first = tokens.nth(1);
        }
        let head = *lines.start()..=first.map_or(0, |token| token.span().start().line as u32);
        self.found.extend(
            self.marked
                .iter()
                .any(|line| head.contains(line))
                .then(|| lines.clone()),
        );
        let outer = std::mem::replace(&mut self.around, lines);
        visit(self);
        self.around = outer;
    }
}

macro_rules! enter {
    ($($method:ident: $ty:ident),*) => {$(
        fn $method(&mut self, node: &syn::$ty) {
            self.enter(node, |finder| visit::$method(finder, node));
        }
    )*};
}

impl Visit<'_> for Finder {
    enter!(visit_item: Item, visit_impl_item: ImplItem, visit_trait_item: TraitItem, visit_stmt: Stmt, visit_arm: Arm);

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        if !attribute.path().is_ident("doc")
            && one_line(attribute)
                .replace(' ', "")
                .contains("mutants::skip")
        {
            self.found.push(self.around.clone());
        }
    }
}

#[test]
fn a_mark_covers_what_it_stands_at_and_no_more() {
    let text = "// repok: skip\n/// Docs.\nfn a() {\n}\nfn b() {\n    if x { // repok: skip, it only logs\n    }\n    y();\n}\n\
                impl T {\n    #[cfg_attr(test, mutants::skip)]\n    fn c() {}\n    /// Not mutants::skip.\n    fn d() {}\n}";
    let is_skipped = |line: &u32| skipped_lines(text).iter().any(|lines| lines.contains(line));
    assert_eq!(
        Vec::from_iter((1..=15).filter(is_skipped)),
        [2, 3, 4, 6, 7, 11, 12]
    );

    let skipped = |text: &str| {
        Vec::from_iter(
            (0..10).filter(|line| skipped_lines(text).iter().any(|lines| lines.contains(line))),
        )
    };
    assert_eq!(skipped("//repok: skip\n\nfn a() {\n}\nfn b() {}"), [3, 4]);
    assert_eq!(
        skipped("#[inline]\n#[cold]\nfn a() { // repok: skip\n}\nfn b() {}"),
        [1, 2, 3, 4]
    );
    assert_eq!(skipped("fn a() {\ng(\n1, // repok: skip\n2);\n}"), [3]);
    assert_eq!(skipped("#[mutants::skip]\nfn a() {}\nfn b() {}"), [1, 2]);
    assert_eq!(skipped("fn a() {\n#![mutants :: skip]\n}"), [1, 2, 3]);
    assert_eq!(skipped("a!(); // repok: skip\nfn b() {\n}"), [1]);
    assert_eq!(
        skipped(
            "fn a() {\nb();\n|#[mutants::skip] c| d;\nmatch e { _ => f,\n}.g(S { #[mutants::skip] h });\n}"
        ),
        [3, 4, 5]
    );
    assert_eq!(
        skipped("#![mutants::skip]\nfn a() {}"),
        Vec::from_iter(1..10)
    );
}
