//! Compares two versions of a file, and says which of the old tests may now check less.
//!
//! The test code of a file is cut into *pieces*: tests, examples in its documentation, and what
//! supports them, such as helpers and macros. A piece that has changed or gone counts. One that is
//! new counts only if it may shadow a name that was in use.

use crate::cfg::Cfg;
use crate::outline::{is_called, tokens};
use crate::parse::parse;
use crate::syntax::{identifiers, last_segment, one_line};
use quote::ToTokens;
use std::collections::BTreeSet;
use syn::visit::Visit;
use syn::{Attribute, ImplItem, Item, UseTree};

/// The name that stands for whatever a glob imports.
const GLOB: &str = "*";

/// The tests that a change may have weakened or removed.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TestChanges {
    /// The names of test functions, without their modules.
    pub functions: BTreeSet<String>,
    pub doctests: bool,
    /// Whether something has changed that any test may use.
    pub all: bool,
}

/// What a file is for.
#[derive(Clone, Copy)]
pub enum FileRole<'a> {
    /// It is mutated, but for what these options show to be for tests.
    Product(&'a Cfg),
    Support,
}

impl TestChanges {
    pub fn is_empty(&self) -> bool {
        *self == TestChanges::default()
    }

    /// Adds the change of one file. A file that does not exist has the empty text.
    pub fn add_file(&mut self, old: &str, new: &str, role: FileRole) {
        let (Some(before), Some(after)) = (Pieces::of(old, role), Pieces::of(new, role)) else {
            self.all = true;
            return;
        };

        let old_code = tokens(old);
        for gone in before.pieces.difference(&after.pieces) {
            match gone.kind {
                Kind::Test if !is_called(&gone.name, &old_code) => {
                    self.functions.insert(gone.name.clone());
                }
                Kind::Doctest => self.doctests = true,
                Kind::Import => self.all |= after.names.contains(&gone.name),
                Kind::Test | Kind::Support => self.all = true,
            }
        }

        for added in after.pieces.difference(&before.pieces) {
            let may_shadow = matches!(added.kind, Kind::Import | Kind::Support);
            self.all |= may_shadow && before.names.contains(&added.name);
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Piece {
    kind: Kind,
    /// The inline modules that it is in.
    modules: Vec<String>,
    /// Empty if it has none.
    name: String,
    code: String,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    Test,
    Doctest,
    Import,
    Support,
}

#[derive(Default)]
struct Pieces {
    pieces: BTreeSet<Piece>,
    /// Every identifier of the file.
    names: BTreeSet<String>,
    /// The inline modules that are being read.
    modules: Vec<String>,
}

impl Pieces {
    /// `None` if the text is not Rust.
    fn of(text: &str, role: FileRole) -> Option<Pieces> {
        let file = parse(text, 2015).or_else(|_| parse(text, 2024)).ok()?;
        let mut pieces = Pieces::default();
        identifiers(file.to_token_stream(), &mut pieces.names);

        // A `cfg` at the top can turn a whole file off.
        let is_condition = |it: &&Attribute| it.path().is_ident("cfg");
        let conditions = file.attrs.iter().filter(is_condition).map(one_line);
        pieces.add(Kind::Support, "", conditions.collect());
        pieces.add_items(&file.items, role.within(&file.attrs));

        let mut documentation = Documentation::default();
        documentation.visit_file(&file);
        for example in documentation.examples() {
            pieces.add(Kind::Doctest, "", example);
        }
        Some(pieces)
    }

    fn add_items(&mut self, items: &[Item], around: FileRole) {
        for item in items {
            let (attributes, name) = heading(item);
            let role = around.within(attributes);
            let is_test = attributes
                .iter()
                .any(|it| last_segment(it.path()) == "test");

            match (item, role) {
                (Item::Mod(module), _) => {
                    let is_code = |it: &&Attribute| !it.path().is_ident("doc");
                    let header = attributes.iter().filter(is_code).map(one_line);
                    self.add(Kind::Support, &name, header.collect());

                    if let Some((_, items)) = &module.content {
                        self.modules.push(name);
                        self.add_items(items, role);
                        self.modules.pop();
                    }
                }
                (Item::Fn(_), _) if is_test => self.add(Kind::Test, &name, one_line(item)),
                (Item::Use(import), FileRole::Support) => self.add_imports(&import.tree, ""),
                // A macro may write tests, and has no mutants that would show a change in it.
                (Item::Macro(_), _) | (_, FileRole::Support) => {
                    self.add(Kind::Support, &name, one_line(item));
                }
                (Item::Impl(block), _) => self.add_methods(&block.items, role),
                _ => {}
            }
        }
    }

    /// Adds the methods of a product's type that only tests have.
    fn add_methods(&mut self, items: &[ImplItem], around: FileRole) {
        for item in items {
            if let ImplItem::Fn(method) = item
                && let FileRole::Support = around.within(&method.attrs)
            {
                let name = method.sig.ident.to_string();
                self.add(Kind::Support, &name, one_line(method));
            }
        }
    }

    /// Each name is a piece, so that importing one more changes nothing.
    fn add_imports(&mut self, tree: &UseTree, path: &str) {
        let name = match tree {
            UseTree::Path(step) => {
                return self.add_imports(&step.tree, &format!("{path}{}::", step.ident));
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(tree, path);
                }
                return;
            }
            UseTree::Name(leaf) => leaf.ident.to_string(),
            UseTree::Rename(leaf) => leaf.rename.to_string(),
            UseTree::Glob(_) => {
                self.names.insert(GLOB.into());
                GLOB.into()
            }
        };
        self.add(Kind::Import, &name, format!("{path}{}", one_line(tree)));
    }

    fn add(&mut self, kind: Kind, name: &str, code: String) {
        self.pieces.insert(Piece {
            kind,
            modules: self.modules.clone(),
            name: name.into(),
            code,
        });
    }
}

impl FileRole<'_> {
    /// The role of an item here that has these attributes.
    fn within(self, attributes: &[Attribute]) -> Self {
        match self {
            FileRole::Product(cfg) if !cfg.is_test_only(attributes) => self,
            _ => FileRole::Support,
        }
    }
}

/// An item's attributes, and its name if it has one.
fn heading(item: &Item) -> (&[Attribute], String) {
    let (attributes, name) = match item {
        Item::Const(it) => (&it.attrs, Some(&it.ident)),
        Item::Enum(it) => (&it.attrs, Some(&it.ident)),
        Item::ExternCrate(it) => (&it.attrs, Some(&it.ident)),
        Item::Fn(it) => (&it.attrs, Some(&it.sig.ident)),
        Item::Impl(it) => (&it.attrs, None),
        Item::Macro(it) => (&it.attrs, it.ident.as_ref()),
        Item::Mod(it) => (&it.attrs, Some(&it.ident)),
        Item::Static(it) => (&it.attrs, Some(&it.ident)),
        Item::Struct(it) => (&it.attrs, Some(&it.ident)),
        Item::Trait(it) => (&it.attrs, Some(&it.ident)),
        Item::Type(it) => (&it.attrs, Some(&it.ident)),
        Item::Use(it) => (&it.attrs, None),
        _ => return (&[], String::new()),
    };
    (
        attributes,
        name.map(ToString::to_string).unwrap_or_default(),
    )
}

/// All documentation of a file.
#[derive(Default)]
struct Documentation {
    text: String,
    /// The attributes whose text cannot be seen here, such as `#[doc = include_str!(…)]`.
    hidden: Vec<String>,
}

impl Visit<'_> for Documentation {
    fn visit_attribute(&mut self, attribute: &Attribute) {
        match crate::items::documentation(attribute) {
            Some(text) => self.text += &format!("{text}\n"),
            None => {
                let code = one_line(attribute);
                if code.contains("doc =") {
                    self.hidden.push(code);
                }
            }
        }
    }
}

impl Documentation {
    /// Each stretch of lines that is fenced or indented as code.
    fn examples(self) -> Vec<String> {
        let mut examples = self.hidden;
        let mut example = String::new();
        let mut is_fenced = false;
        for line in self.text.lines() {
            let start = line.trim_start_matches([' ', '\t', '*', '>']);
            let is_fence = start.starts_with("```") || start.starts_with("~~~");
            is_fenced ^= is_fence;

            let is_indented = line.starts_with("    ") || line.contains('\t');
            if is_fence || is_fenced || is_indented {
                example += &format!("{}\n", line.trim());
            }
            if !is_fenced && (is_fence || !is_indented) && !example.is_empty() {
                examples.push(std::mem::take(&mut example));
            }
        }
        examples.extend((!example.is_empty()).then_some(example));
        examples
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const OLD: &str = "
        /// Adds one.
        /// ```
        /// assert_eq!(next(1), 2);
        /// ```
        pub fn next(x: u8) -> u8 { x + 1 }
        impl T { #[cfg(test)] fn verify(&self) { assert!(self.ok) } }
        #[cfg(test)]
        mod tests {
            use super::{next, T};
            fn check(x: u8) { assert!(next(x) > x) }
            #[test] fn low() { check(0) }
            #[test] fn high() { check(9); inner() }
            #[test] fn inner() {}
        }";

    fn changes(from: &str, to: &str) -> String {
        assert!(OLD.contains(from));
        let cfg = Cfg(BTreeSet::from(["test".into()]));
        let mut changes = TestChanges::default();
        changes.add_file(OLD, &OLD.replacen(from, to, 1), FileRole::Product(&cfg));

        match changes {
            TestChanges { all: true, .. } => "all".into(),
            TestChanges { doctests: true, .. } => "doctests".into(),
            _ => Vec::from_iter(changes.functions).join(" "),
        }
    }

    #[test]
    fn product_code_prose_and_additions_weaken_no_test() {
        for (from, to) in [
            ("x + 1", "1 + x"),
            ("Adds one.", "Counts up."),
            ("{ check(0) }", "{\n// Zero.\ncheck(0) }"),
            ("{next, T}", "{last, next, T}"),
            ("fn check", "#[test] fn more() {} fn aid() {} fn check"),
        ] {
            assert_eq!(changes(from, to), "", "{to}");
        }
    }

    #[test]
    fn a_change_is_pinned_on_the_tests_that_it_can_reach() {
        for (from, to, expected) in [
            ("#[test] fn low() { check(0) }", "", "low"),
            ("#[test] fn low", "#[test] #[ignore] fn low", "low"),
            ("#[test] fn low", "fn lower", "low"),
            ("/// ```", "/// ```no_run", "doctests"),
            ("assert_eq!(next(1), 2)", "next(1)", "doctests"),
            ("fn inner() {}", "fn inner() { exit() }", "all"),
            ("> x", ">= x", "all"),
            ("assert!(self.ok)", "", "all"),
            ("mod tests", "#[cfg(any())] mod tests", "all"),
            ("/// Adds", "#![cfg(any())] /// Adds", "all"),
            ("super::{next, T}", "{fake::next, super::T}", "all"),
            ("fn check", "macro_rules! assert {} fn check", "all"),
        ] {
            assert_eq!(changes(from, to), expected, "{to}");
        }
    }
}
