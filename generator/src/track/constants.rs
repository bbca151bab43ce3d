//! Lets a type do without its derived `PartialEq`, although a constant of it is a pattern.
//!
//! Only a derive lets a constant be a pattern, and the derive's reads cannot be tracked. So the
//! constant is compared in a guard instead, by the impl that replaces the derive:
//!
//! ```text
//! Some(ORIGIN) => …      becomes      Some(ref __constant0) if *__constant0 == ORIGIN => …
//! ```
//!
//! Where a pattern can have no guard, or the guard does not compile, the compiler objects to the
//! constant. Its type then gets its derives back, and is open.

use repok_source::patch::{Form, Site, Suspicion};
use repok_source::scaffold::Editor;
use repok_source::syntax::{self, MacroInput, last_segment, one_line, range};
use repok_source::{Crate, FunctionId, TypeId, form};
use std::collections::BTreeSet;
use std::ops::Range;
use syn::visit::{self, Visit};
use syn::{Expr, Pat};

/// Rewrites the patterns that name a constant which may hold one of these types.
pub(super) fn compare_in_guards(editor: &mut Editor, types: impl Iterator<Item = TypeId>) {
    let krate = editor.krate;
    let constants = constants_holding(krate, types);
    if constants.is_empty() {
        return;
    }

    for function in krate.function_ids() {
        if krate[function].declared.is_active {
            let mut rewriter = Rewriter {
                editor,
                function,
                constants: &constants,
            };
            rewriter.visit_block(&krate[function].body);
        }
    }
}

/// The names of the constants whose values name one of the types, or another such constant.
fn constants_holding(krate: &Crate, types: impl Iterator<Item = TypeId>) -> BTreeSet<String> {
    let mut names: BTreeSet<String> = types.map(|id| krate[id].declared.name.clone()).collect();
    let mut found = BTreeSet::new();
    loop {
        let count = found.len();
        for constant in &krate.constants {
            let value = &constant.value;
            let mut words = BTreeSet::new();
            syntax::identifiers(quote::quote!(#value), &mut words);

            let owner = constant.parent.and_then(|parent| krate[parent].owner);
            if let Some(owner) = owner.filter(|_| words.contains("Self")) {
                words.insert(krate[owner].declared.name.clone());
            }
            if !words.is_disjoint(&names) {
                names.insert(constant.declared.name.clone());
                found.insert(constant.declared.name.clone());
            }
        }

        if found.len() == count {
            return found;
        }
    }
}

struct Rewriter<'a, 'b> {
    editor: &'a mut Editor<'b>,
    function: FunctionId,
    constants: &'a BTreeSet<String>,
}

impl Rewriter<'_, '_> {
    fn rewrite(&mut self, pattern: &Pat, guard: Option<&Expr>) {
        let mut finder = Finder {
            constants: self.constants,
            found: Vec::new(),
        };
        finder.visit_pat(pattern);
        if finder.found.is_empty() {
            return;
        }

        // Edition 2024 refuses `ref` where the binding is a reference already.
        let forms = ["ref ", ""].map(|mode| guarded(pattern, guard, &finder.found, mode));
        let end = guard.map_or(range(pattern).end, |guard| range(guard).end);
        let site = self
            .editor
            .site(self.function, range(pattern).start..end, forms.into());
        self.editor.patch.add(Site {
            suspicion: Suspicion::Nearby,
            ..site
        });
    }
}

impl Visit<'_> for Rewriter<'_, '_> {
    repok_source::skip_constant_code!();

    fn visit_arm(&mut self, arm: &syn::Arm) {
        self.rewrite(&arm.pat, arm.guard.as_ref().map(|(_, guard)| &**guard));
        visit::visit_arm(self, arm);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        if let MacroInput::Match { pattern, guard, .. } = syntax::macro_input(call) {
            self.rewrite(&pattern, guard.as_deref());
        }
        for argument in syntax::macro_expressions(call) {
            self.visit_expr(&argument);
        }
    }
}

/// A pattern that binds in place of the constants, and a guard that compares with them.
fn guarded(pattern: &Pat, guard: Option<&Expr>, constants: &[Constant], mode: &str) -> Form {
    let whole = range(pattern);
    let mut form = Form::new();
    let mut comparisons = Vec::new();
    let mut copied_to = whole.start;
    for (number, Constant { bytes, path }) in constants.iter().enumerate() {
        let binding = format!("({mode}__constant{number})");
        form.extend(form![copied_to..bytes.start, binding]);
        comparisons.push(format!("*__constant{number} == {path}"));
        copied_to = bytes.end;
    }

    let condition = format!(" if {}", comparisons.join(" && "));
    form.extend(form![copied_to..whole.end, condition]);
    if let Some(guard) = guard {
        form.extend(form![" && (", range(guard), ")"]);
    }
    form
}

/// A constant in a pattern.
struct Constant {
    bytes: Range<usize>,
    path: String,
}

struct Finder<'a> {
    constants: &'a BTreeSet<String>,
    found: Vec<Constant>,
}

impl Visit<'_> for Finder<'_> {
    fn visit_pat(&mut self, pattern: &Pat) {
        let name = match pattern {
            Pat::Ident(name) if name.subpat.is_none() => name.ident.to_string(),
            Pat::Path(path) => last_segment(&path.path),
            // One guard cannot speak for several alternatives.
            Pat::Or(_) => return,
            _ => return visit::visit_pat(self, pattern),
        };
        if self.constants.contains(&name) {
            self.found.push(Constant {
                bytes: range(pattern),
                path: one_line(pattern),
            });
        }
    }
}
