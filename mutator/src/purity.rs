//! Tells whether skipping an expression can be noticed, other than by its value.
//!
//! It goes by names, and says no when in doubt. A wrong no only costs time.

use repok_source::Crate;
use repok_source::syntax::{self, MacroInput, last_segment};
use std::collections::BTreeSet;
use syn::Expr;
use syn::visit::{self, Visit};

/// Functions of the standard library that change nothing.
const READERS: &str = "abs and_then as_deref as_ref as_slice as_str as_bytes checked_add checked_sub cmp contains \
    contains_key copied count_ones ends_with eq expect first ge get gt is_empty is_err is_none is_none_or is_ok is_some \
    is_some_and iter le len lt map map_or max min ne partial_cmp pow saturating_add saturating_sub starts_with \
    unwrap unwrap_or windows wrapping_add wrapping_sub";
/// These advance an iterator, which matters only if it is kept.
const CONSUMERS: [&str; 5] = ["all", "any", "last", "count", "sum"];

pub(crate) struct Purity {
    /// The names that only functions without effects have.
    names: BTreeSet<String>,
}

impl Purity {
    pub(crate) fn of(krate: &Crate) -> Purity {
        let own = krate
            .functions
            .iter()
            .map(|function| function.declared.name.clone());
        let mut purity = Purity {
            names: READERS
                .split_whitespace()
                .map(String::from)
                .chain(own)
                .collect(),
        };
        purity.names.retain(|name| !is_mutator(name));
        loop {
            let has_effects = |function: &&repok_source::Function| {
                let mut effects = Effects {
                    purity: &purity,
                    owns_locals: true,
                    found: false,
                };
                effects.visit_block(&function.body);
                effects.found
                    || function.signature.unsafety.is_some()
                    || syntax::one_line(&function.signature.inputs).contains("mut ")
            };
            let suspects = krate
                .functions
                .iter()
                .filter(|function| purity.names.contains(&function.declared.name));
            let impure: Vec<&String> = suspects
                .filter(has_effects)
                .map(|function| &function.declared.name)
                .collect();
            if impure.is_empty() {
                return purity;
            }
            purity.names.retain(|name| !impure.contains(&name));
        }
    }

    /// Whether an expression changes nothing. It may still panic.
    pub(crate) fn holds(&self, expr: &Expr) -> bool {
        let mut effects = Effects {
            purity: self,
            owns_locals: false,
            found: false,
        };
        effects.visit_expr(expr);
        !effects.found
    }
}

/// Names of the standard library's changing methods. The crate's own method of such a name may be pure, but a
/// call could be to either.
fn is_mutator(name: &str) -> bool {
    "insert remove push pop take replace swap next next_back set borrow_mut lock read write clear append drain retain \
     extend truncate sort reverse send recv store peek find position nth entry get_or_insert_with"
        .split_whitespace()
        .any(|known| known == name)
}

/// Whether an expression may borrow a value that it makes, which then lives to the end of the statement.
pub(crate) fn has_temporaries(expr: &Expr) -> bool {
    struct Finder(bool);
    impl Visit<'_> for Finder {
        fn visit_expr(&mut self, expr: &Expr) {
            self.0 |= match expr {
                Expr::MethodCall(syn::ExprMethodCall {
                    receiver: inner, ..
                })
                | Expr::Field(syn::ExprField { base: inner, .. })
                | Expr::Index(syn::ExprIndex { expr: inner, .. })
                | Expr::Reference(syn::ExprReference { expr: inner, .. })
                | Expr::Unary(syn::ExprUnary {
                    op: syn::UnOp::Deref(_),
                    expr: inner,
                    ..
                }) => !syntax::is_place(inner),
                Expr::Macro(_) => true,
                _ => false,
            };
            visit::visit_expr(self, expr);
        }
    }
    let mut finder = Finder(false);
    finder.visit_expr(expr);
    finder.0
}

struct Effects<'a> {
    purity: &'a Purity,
    /// In a whole function, returning and assigning to a variable stay inside.
    owns_locals: bool,
    found: bool,
}

impl Visit<'_> for Effects<'_> {
    fn visit_expr(&mut self, expr: &Expr) {
        let is_local = |place: &Expr| self.owns_locals && matches!(place, Expr::Path(_));
        self.found |= match expr {
            Expr::Assign(assignment) => !is_local(&assignment.left),
            Expr::Binary(binary) => syntax::is_assignment(&binary.op) && !is_local(&binary.left),
            Expr::Return(_) | Expr::Break(_) | Expr::Continue(_) | Expr::Try(_) => {
                !self.owns_locals
            }
            Expr::Unsafe(_) | Expr::Await(_) => true,
            Expr::Reference(reference) => reference.mutability.is_some(),
            Expr::MethodCall(call) => {
                let name = call.method.to_string();
                let is_fresh = matches!(*call.receiver, Expr::MethodCall(_) | Expr::Paren(_));
                if CONSUMERS.contains(&name.as_str()) {
                    !is_fresh
                } else {
                    !self.purity.names.contains(&name)
                }
            }
            Expr::Call(call) => match &*call.func {
                Expr::Path(function) => {
                    let name = last_segment(&function.path);
                    !name.starts_with(char::is_uppercase) && !self.purity.names.contains(&name)
                }
                _ => true,
            },
            _ => false,
        };
        visit::visit_expr(self, expr);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        let name = last_segment(&call.path);
        let is_quiet = name == "matches" || name.contains("assert") || syntax::is_panic(call);
        self.found |= !is_quiet || matches!(syntax::macro_input(call), MacroInput::Unknown);
        syntax::macro_expressions(call)
            .iter()
            .for_each(|argument| self.visit_expr(argument));
    }
}

#[test]
fn effects_are_followed_through_calls() {
    let krate = Crate::parse(
        "fn red(n: &N) -> bool { n.c.is_some() } fn bump(c: &C) -> bool { c.set(1); true } fn outer(c: &C) -> bool { bump(c) }
        fn local() -> u8 { let mut a; a = 1; a += 1; loop { break } a?; return a } fn field() { a.b = 1 } fn adds() { *a += 1 }
        unsafe fn raw() {} fn changes(a: &mut u8) {} fn pop() {}",
    )
    .unwrap();
    let holds = |code| Purity::of(&krate).holds(&syn::parse_str(code).unwrap());
    for code in [
        "red(&n) && v.iter().all(|x| *x > 0)",
        "local()",
        "Some(a + b)",
        "(a..b).any(f) | v.iter().last() | v.iter().count() | v.iter().sum()",
        "matches!(a, B)",
        "assert!(a)",
        "panic!()",
    ] {
        assert!(holds(code), "{code}");
    }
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
        assert!(!holds(code), "{code}");
    }
}

#[test]
fn a_temporary_is_what_is_borrowed_and_is_no_place() {
    let has = |code| has_temporaries(&syn::parse_str(code).unwrap());
    assert_eq!(
        ["g().a + h().b", "&g() + a", "a + m!()", "a.b() + g(&c)"].map(has),
        [true, true, true, false]
    );
}
