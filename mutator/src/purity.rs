//! Tells whether an expression does anything besides giving a value.
//!
//! If it does not, it is *pure*: a site may evaluate it in another order, and a mutant that skips
//! it differs from the original only if the value does. No types are known, so a call is judged by
//! its name, and any doubt counts as an effect. To call a pure expression impure only costs time.

use repok_source::syntax::{self, MacroInput, last_segment};
use repok_source::{Crate, Function};
use std::collections::BTreeSet;
use syn::visit::{self, Visit};
use syn::{Expr, ExprCall, ExprMethodCall, UnOp};

/// Functions of the standard library that change nothing.
const READERS: &str = "abs and_then as_deref as_ref as_slice as_str as_bytes checked_add \
    checked_sub cmp contains contains_key copied count_ones ends_with eq expect first ge get gt \
    is_empty is_err is_none is_none_or is_ok is_some is_some_and iter le len lt map map_or max min \
    ne partial_cmp pow saturating_add saturating_sub starts_with unwrap unwrap_or windows \
    wrapping_add wrapping_sub";

/// Methods of the standard library that change something. The crate's own method of such a name may
/// be pure, but a call could be to either.
const WRITERS: &str = "insert remove push pop take replace swap next next_back set borrow_mut lock \
    read write clear append drain retain extend truncate sort reverse send recv store peek find \
    position nth entry get_or_insert_with";

/// Methods that advance an iterator, which matters only if the iterator is kept.
const CONSUMERS: [&str; 5] = ["all", "any", "last", "count", "sum"];

/// What is known of the effects of a crate's functions.
pub(crate) struct Purity {
    /// The names that only pure functions have.
    pure_names: BTreeSet<String>,
    /// The types that have a `Drop` of their own, and their variants. To make such a value is an
    /// effect, since it will be dropped.
    dropping_names: BTreeSet<String>,
}

impl Purity {
    /// Starts by trusting every function of the crate, and strikes out those with effects until
    /// none is left. So functions that only call each other, or themselves, stay pure.
    pub(crate) fn of(krate: &Crate) -> Purity {
        let mut pure_names: BTreeSet<_> = READERS.split_whitespace().map(String::from).collect();
        for function in &krate.functions {
            pure_names.insert(function.declared.name.clone());
        }
        for name in WRITERS.split_whitespace() {
            pure_names.remove(name);
        }

        let mut purity = Purity {
            pure_names,
            dropping_names: dropping_names(krate),
        };
        loop {
            let mut impure_names = Vec::new();
            for function in &krate.functions {
                let name = &function.declared.name;
                if purity.pure_names.contains(name) && purity.has_effects(krate, function) {
                    impure_names.push(name);
                }
            }

            if impure_names.is_empty() {
                return purity;
            }
            for name in impure_names {
                purity.pure_names.remove(name);
            }
        }
    }

    /// Whether an expression is known to change nothing. It may still panic.
    pub(crate) fn is_pure(&self, expr: &Expr) -> bool {
        let mut effects = Effects::new(self, Extent::Expression);
        effects.visit_expr(expr);
        !effects.found
    }

    fn has_effects(&self, krate: &Crate, function: &Function) -> bool {
        let owner = function.parent.and_then(|parent| krate[parent].owner);
        let mut effects = Effects::new(self, Extent::Function);
        effects.is_self_dropping = owner.is_some_and(|owner| krate.implements(owner, "Drop"));
        effects.visit_block(&function.body);

        let signature = &function.signature;
        effects.found
            || signature.unsafety.is_some()
            || syntax::one_line(&signature.inputs).contains("mut ")
    }
}

fn dropping_names(krate: &Crate) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for id in krate.type_ids().filter(|&id| krate.implements(id, "Drop")) {
        names.insert(krate[id].declared.name.clone());
        names.extend(krate[id].variants().iter().filter_map(|it| it.name.clone()));
    }
    names
}

/// Whether an expression holds a macro, or borrows a value that it makes as `m.lock().n` does.
pub(crate) fn borrows_from_call(expr: &Expr) -> bool {
    let mut borrows = Borrows { found: false };
    borrows.visit_expr(expr);
    borrows.found
}

/// How much code is searched for effects.
#[derive(PartialEq)]
enum Extent {
    Expression,
    /// To its callers, a function's jumps and its assignments to variables are no effects.
    Function,
}

/// A search for effects.
struct Effects<'a> {
    purity: &'a Purity,
    extent: Extent,
    /// Whether `Self` may be a type with a `Drop`.
    is_self_dropping: bool,
    found: bool,
}

impl Effects<'_> {
    fn new(purity: &Purity, extent: Extent) -> Effects<'_> {
        Effects {
            purity,
            extent,
            is_self_dropping: !purity.dropping_names.is_empty(),
            found: false,
        }
    }

    /// Whether an expression has an effect besides those of its parts.
    fn is_effect(&self, expr: &Expr) -> bool {
        match expr {
            Expr::Assign(assignment) => !self.is_local(&assignment.left),
            Expr::Binary(binary) => {
                syntax::is_assignment(&binary.op) && !self.is_local(&binary.left)
            }
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Try(_) => {
                self.extent == Extent::Expression
            }
            Expr::Unsafe(_) | Expr::Await(_) => true,
            Expr::Reference(reference) => reference.mutability.is_some(),
            Expr::MethodCall(call) => !self.is_pure_method(call),
            Expr::Call(call) => !self.is_pure_function(call),
            Expr::Path(syn::ExprPath { path, .. }) | Expr::Struct(syn::ExprStruct { path, .. }) => {
                let name = last_segment(path);
                self.purity.dropping_names.contains(&name)
                    || (name == "Self" && self.is_self_dropping)
            }
            _ => false,
        }
    }

    fn is_local(&self, place: &Expr) -> bool {
        self.extent == Extent::Function && matches!(place, Expr::Path(_))
    }

    fn is_pure_method(&self, call: &ExprMethodCall) -> bool {
        let name = call.method.to_string();
        if CONSUMERS.contains(&name.as_str()) {
            // The iterators of `v.iter().any(…)` and `(a..b).any(…)` are made on the spot.
            return matches!(*call.receiver, Expr::MethodCall(_) | Expr::Paren(_));
        }
        self.purity.pure_names.contains(&name)
    }

    fn is_pure_function(&self, call: &ExprCall) -> bool {
        let Expr::Path(function) = &*call.func else {
            return false;
        };
        let name = last_segment(&function.path);
        let is_constructor = name.starts_with(char::is_uppercase);
        is_constructor || self.purity.pure_names.contains(&name)
    }
}

impl Visit<'_> for Effects<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        self.found |= self.is_effect(expr);
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_segment(&call.path);
        let is_pure = name == "matches" || name.contains("assert") || syntax::is_panic(call);
        let is_understood = !matches!(syntax::macro_input(call), MacroInput::Unknown);
        self.found |= !(is_pure && is_understood);

        for argument in syntax::macro_expressions(call) {
            self.visit_expr(&argument);
        }
    }
}

/// A search for values that are made and then borrowed.
struct Borrows {
    found: bool,
}

impl Visit<'_> for Borrows {
    fn visit_expr(&mut self, expr: &Expr) {
        let is_made = |borrowed: &Expr| !syntax::is_place(borrowed);
        self.found |= match expr {
            Expr::MethodCall(call) => is_made(&call.receiver),
            Expr::Field(field) => is_made(&field.base),
            Expr::Index(index) => is_made(&index.expr),
            Expr::Reference(reference) => is_made(&reference.expr),
            Expr::Unary(unary) => matches!(unary.op, UnOp::Deref(_)) && is_made(&unary.expr),
            Expr::Macro(_) => true,
            _ => false,
        };
        visit::visit_expr(self, expr);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTIONS: &str = "
        fn red(n: &N) -> bool { n.c.is_some() }
        fn bump(c: &C) -> bool { c.set(1); true }
        fn outer(c: &C) -> bool { bump(c) }
        fn local() -> u8 { let mut a; a = 1; a += 1; loop { break } a?; return a }
        fn field() { a.b = 1 }
        fn adds() { *a += 1 }
        unsafe fn raw() {}
        fn changes(a: &mut u8) {}
        fn pop() {}
        struct Guard(u8);
        impl Drop for Guard { fn drop(&mut self) {} }
        impl Guard { fn make() -> Self { Self(1) } }";

    fn is_pure(code: &str) -> bool {
        let krate = Crate::parse(FUNCTIONS).unwrap();
        Purity::of(&krate).is_pure(&syn::parse_str(code).unwrap())
    }

    #[test]
    fn code_that_only_reads_is_pure() {
        for code in [
            "red(&n) && v.iter().all(|x| *x > 0)",
            "local()",
            "Some(a + b)",
            "(a..b).any(f) | v.iter().last() | v.iter().count() | v.iter().sum()",
            "matches!(a, B)",
            "assert!(a)",
            "panic!()",
        ] {
            assert!(is_pure(code), "{code}");
        }
    }

    #[test]
    fn effects_are_followed_through_calls() {
        for code in [
            "outer(&c)",
            "seen.insert(n)",
            "it.all(|x| x)",
            "len()?",
            "{ n += 1; true }",
            "n = 1",
            "field()",
            "adds()",
            "raw()",
            "changes(a)",
            "pop()",
            "Guard(1).0",
            "Guard::make().0",
            "unsafe { a }",
            "a.await",
            "&mut a",
            "(a.b)()",
            "println!()",
            "assert!(g())",
            "assert!(a b)",
            "(g(), a)",
            "g(h())",
            "(g(), println!())",
            "(g(), assert!(a))",
        ] {
            assert!(!is_pure(code), "{code}");
        }
    }

    #[test]
    fn what_is_borrowed_and_is_no_place_is_from_a_call() {
        let has = |code| borrows_from_call(&syn::parse_str(code).unwrap());
        for code in ["g().a + h().b", "&g() + a", "a + m!()", "g()[0]", "*g()"] {
            assert!(has(code), "{code}");
        }
        assert!(has("g().h()"));
        assert!(!has("a.b() + g(&c) + -g() + *a"));
    }
}
