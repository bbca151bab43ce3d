//! Finds the code that its author has asked not to have mutated.
//!
//! An item, a statement or an arm is skipped if it has the attribute `#[mutants::skip]`, or the
//! comment `// repok: skip` above it. After code, that comment is about what starts on its own
//! line.

use quote::ToTokens;
use repok_source::syntax::one_line;
use repok_source::{Crate, Declaration, FileId};
use std::collections::HashMap;
use std::ops::RangeInclusive;
use syn::spanned::Spanned;
use syn::visit::{self, Visit};

const MARK: &str = "repok: skip";

/// Some lines of a file, counted from 1.
type Lines = RangeInclusive<u32>;

/// The skipped lines of a crate. Each file is searched when it is first asked about.
#[derive(Default)]
pub(crate) struct Skips {
    by_file: HashMap<FileId, Vec<Lines>>,
}

impl Skips {
    pub(crate) fn has_line(&mut self, krate: &Crate, file: FileId, line: u32) -> bool {
        let skipped = self
            .by_file
            .entry(file)
            .or_insert_with(|| skipped_lines(&krate[file].text));
        skipped.iter().any(|lines| lines.contains(&line))
    }

    /// Whether the `mod` item of any module around an item is skipped.
    pub(crate) fn has_module_around(&mut self, krate: &Crate, item: &Declaration) -> bool {
        krate
            .modules_around(item)
            .any(|module| self.has_line(krate, module.file, krate.location(module).line))
    }
}

fn skipped_lines(text: &str) -> Vec<Lines> {
    let marked = marked_lines(text);
    let mut finder = Finder {
        // A marked line is skipped even if nothing starts on it, as in the middle of a call.
        skipped: marked.iter().map(|&line| line..=line).collect(),
        marked,
        innermost: 1..=u32::MAX,
    };

    // Most files skip nothing, and need not be parsed.
    let may_skip = !finder.marked.is_empty() || text.contains("mutants");
    if may_skip && let Ok(file) = syn::parse_file(text) {
        finder.visit_file(&file);
    }
    finder.skipped
}

/// The line of code that each comment with the mark is about: its own, or else the next.
fn marked_lines(text: &str) -> Vec<u32> {
    let mut marked = Vec::new();
    let mut is_mark_pending = false;
    for (number, line) in (1..).zip(text.lines()) {
        is_mark_pending |= has_mark(line);

        let is_code = !line.trim().is_empty() && !line.trim_start().starts_with("//");
        if is_mark_pending && is_code {
            marked.push(number);
            is_mark_pending = false;
        }
    }
    marked
}

fn has_mark(line: &str) -> bool {
    line.match_indices("//")
        .any(|(at, slashes)| line[at + slashes.len()..].trim_start().starts_with(MARK))
}

/// Widens each mark and each attribute to all the lines of what it stands at.
struct Finder {
    marked: Vec<u32>,
    skipped: Vec<Lines>,
    /// The lines of the innermost thing that can be skipped. At first that is the file.
    innermost: Lines,
}

impl Finder {
    /// Visits something that can be skipped.
    fn enter(&mut self, node: &impl ToTokens, visit: impl FnOnce(&mut Self)) {
        let span = node.span();
        let lines = span.start().line as u32..=span.end().line as u32;

        if let Some(code_line) = line_after_attributes(node) {
            let head = *lines.start()..=code_line;
            if self.marked.iter().any(|line| head.contains(line)) {
                self.skipped.push(lines.clone());
            }
        }

        let outer = std::mem::replace(&mut self.innermost, lines);
        visit(self);
        self.innermost = outer;
    }
}

/// The line on which a node goes on after its attributes and its documentation.
fn line_after_attributes(node: &impl ToTokens) -> Option<u32> {
    let mut tokens = node.to_token_stream().into_iter();
    let mut token = tokens.next()?;
    // Each of those is two tokens: a `#`, and a group in brackets.
    while token.to_string() == "#" {
        token = tokens.nth(1)?;
    }
    Some(token.span().start().line as u32)
}

impl Visit<'_> for Finder {
    fn visit_item(&mut self, item: &syn::Item) {
        self.enter(item, |finder| visit::visit_item(finder, item));
    }

    fn visit_impl_item(&mut self, item: &syn::ImplItem) {
        self.enter(item, |finder| visit::visit_impl_item(finder, item));
    }

    fn visit_trait_item(&mut self, item: &syn::TraitItem) {
        self.enter(item, |finder| visit::visit_trait_item(finder, item));
    }

    fn visit_stmt(&mut self, statement: &syn::Stmt) {
        self.enter(statement, |finder| visit::visit_stmt(finder, statement));
    }

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.enter(arm, |finder| visit::visit_arm(finder, arm));
    }

    fn visit_attribute(&mut self, attribute: &syn::Attribute) {
        // A search of the text also finds `#[cfg_attr(test, mutants::skip)]`.
        let is_skip = !attribute.path().is_ident("doc")
            && one_line(attribute)
                .replace(' ', "")
                .contains("mutants::skip");
        if is_skip {
            self.skipped.push(self.innermost.clone());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Checks which of the lines up to 15 are skipped.
    #[track_caller]
    fn check(text: &str, expected: &[u32]) {
        let skipped = skipped_lines(text);
        let is_skipped = |line: &u32| skipped.iter().any(|lines| lines.contains(line));
        assert_eq!((0..=15).filter(is_skipped).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn a_mark_covers_what_it_stands_at_and_no_more() {
        let text = "// repok: skip
            /// Docs.
            fn a() {
            }
            fn b() {
                if x { // repok: skip, it only logs
                }
                y();
            }
            impl T {
                #[cfg_attr(test, mutants::skip)]
                fn c() {}
                /// Not mutants::skip.
                fn d() {}
            }";
        check(text, &[2, 3, 4, 6, 7, 11, 12]);
    }

    #[test]
    fn a_comment_is_about_the_code_on_its_line_or_else_the_next() {
        check("//repok: skip\n\nfn a() {\n}\nfn b() {}", &[3, 4]);
        check(
            "#[inline]\n#[cold]\nfn a() { // repok: skip\n}\nfn b() {}",
            &[1, 2, 3, 4],
        );
        check("fn a() {\ng(\n1, // repok: skip\n2);\n}", &[3]);
        check("a!(); // repok: skip\nfn b() {\n}", &[1]);
    }

    #[test]
    fn an_attribute_is_about_the_innermost_thing_that_can_be_skipped() {
        check("#[mutants::skip]\nfn a() {}\nfn b() {}", &[1, 2]);
        check("fn a() {\n#![mutants :: skip]\n}", &[1, 2, 3]);
        check("trait T {\n#[mutants::skip]\nfn a() {}\n}", &[2, 3]);
        check(
            "fn a() { match b {\n#[mutants::skip]\n_ => c,\n} }",
            &[2, 3],
        );

        let in_statements = "fn a() {
            b();
            |#[mutants::skip] c| d;
            match e { _ => f,
            }.g(S { #[mutants::skip] h });
        }";
        check(in_statements, &[3, 4, 5]);

        let every_line: Vec<u32> = (1..=15).collect();
        check("#![mutants::skip]\nfn a() {}", &every_line);
    }

    #[test]
    fn a_mark_is_a_comment_and_waits_for_the_next_line_of_code() {
        let text = "f(\"repok: skip\");\n// repok: skip\n  // repok: skip\n\ng();\nh();";
        assert_eq!(marked_lines(text), [5]);
    }
}
