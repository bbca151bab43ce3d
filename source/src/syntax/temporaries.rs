//! Tells which temporaries an expression leaves behind.
//!
//! A value that is borrowed where it is made, such as the guard in `m.lock().n`, is a *temporary*.
//! It lives to the end of the statement, the condition or the arm around it. So an edit that puts
//! an expression into a `match` arm or under an `if` drops its temporaries too early.
//!
//! No types are known, so any such value is taken to have a destructor.

use super::{holds_let, is_assignment, last_segment};
use syn::{BinOp, Block, Expr, Stmt, UnOp};

/// The temporaries of an expression that outlive it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Temporaries {
    /// Whether one may live to the end of the statement, or whatever else is around it.
    pub has_ordinary: bool,
    /// Whether a `let` may keep one to the end of its block, as in `let a = Some(&lock());`.
    pub has_extended: bool,
}

/// Whether a `let` keeps what an expression borrows.
#[derive(Clone, Copy, PartialEq)]
pub enum Position {
    Ordinary,
    /// It is the value of a `let`, or one of the [`extending_parts`] of such an expression.
    Extending,
}

impl Temporaries {
    pub fn of(expr: &Expr, position: Position) -> Temporaries {
        let mut temporaries = Temporaries::default();
        temporaries.add_value(expr, position);
        temporaries
    }

    /// Adds those of an expression whose value is moved or copied.
    fn add_value(&mut self, expr: &Expr, position: Position) {
        match expr {
            Expr::Reference(reference) => self.add_borrowed(&reference.expr, position),
            Expr::Field(_) | Expr::Index(_) => self.add_borrowed(expr, Position::Ordinary),
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.add_borrowed(expr, Position::Ordinary);
            }
            Expr::Unary(syn::ExprUnary { expr: operand, .. })
            | Expr::Try(syn::ExprTry { expr: operand, .. })
            | Expr::Repeat(syn::ExprRepeat { expr: operand, .. })
            | Expr::Await(syn::ExprAwait { base: operand, .. }) => {
                self.add_value(operand, Position::Ordinary);
            }
            Expr::Binary(binary) => self.add_operands(binary),
            Expr::Assign(assignment) => {
                self.add_borrowed(&assignment.left, Position::Ordinary);
                self.add_value(&assignment.right, Position::Ordinary);
            }
            Expr::MethodCall(call) => {
                self.add_borrowed(&call.receiver, Position::Ordinary);
                self.add_values(&call.args, Position::Ordinary);
            }
            Expr::Call(call) if !is_constructor(&call.func) => {
                if !matches!(*call.func, Expr::Path(_)) {
                    self.add_borrowed(&call.func, Position::Ordinary);
                }
                self.add_values(&call.args, Position::Ordinary);
            }
            Expr::Return(syn::ExprReturn { expr: value, .. })
            | Expr::Break(syn::ExprBreak { expr: value, .. }) => {
                self.add_values(value.as_deref(), Position::Ordinary);
            }
            Expr::Struct(record) => {
                self.add_values(extending_parts(expr), position);
                if let Some(base) = &record.rest {
                    self.add_borrowed(base, Position::Ordinary);
                }
            }
            Expr::If(branch) => {
                self.has_ordinary |= holds_let(&branch.cond);
                self.add_branches(expr, position);
            }
            Expr::Match(choice) => {
                self.add_borrowed(&choice.expr, Position::Ordinary);
                self.add_branches(expr, position);
            }
            Expr::Macro(call) => {
                self.has_ordinary = true;
                let extends = matches!(&*last_segment(&call.mac.path), "pin" | "format_args");
                self.has_extended |= extends && position == Position::Extending;
            }
            Expr::RawAddr(_) | Expr::Let(_) | Expr::Verbatim(_) => self.has_ordinary = true,
            // What has no such parts is a name or a literal, or drops its own temporaries as a
            // loop and a closure do.
            _ => self.add_values(extending_parts(expr), position),
        }
    }

    fn add_values<'a>(&mut self, all: impl IntoIterator<Item = &'a Expr>, position: Position) {
        for expr in all {
            self.add_value(expr, position);
        }
    }

    /// Adds those of an expression that may be borrowed, which is itself one unless it is a place.
    fn add_borrowed(&mut self, expr: &Expr, position: Position) {
        match expr {
            Expr::Lit(_) => {}
            Expr::Path(_) if !is_constructor(expr) => {}
            Expr::Paren(inner) => self.add_borrowed(&inner.expr, position),
            Expr::Field(field) => self.add_borrowed(&field.base, position),
            Expr::Index(index) => {
                self.add_borrowed(&index.expr, position);
                self.add_value(&index.index, Position::Ordinary);
            }
            Expr::Unary(unary) if matches!(unary.op, UnOp::Deref(_)) => {
                self.add_borrowed(&unary.expr, position);
            }
            _ if position == Position::Extending => {
                self.has_extended = true;
                self.add_value(expr, position);
            }
            _ => self.has_ordinary = true,
        }
    }

    /// The operands of `&&` and `||` drop their own temporaries. They count all the same, since an
    /// operand that a mutant leaves alone does not.
    fn add_operands(&mut self, binary: &syn::ExprBinary) {
        use BinOp::{Eq, Ge, Gt, Le, Lt, Ne};
        let is_comparison = matches!(binary.op, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_));

        if is_comparison {
            self.add_borrowed(&binary.right, Position::Ordinary);
        } else {
            self.add_value(&binary.right, Position::Ordinary);
        }
        if is_comparison || is_assignment(&binary.op) {
            self.add_borrowed(&binary.left, Position::Ordinary);
        } else {
            self.add_value(&binary.left, Position::Ordinary);
        }
    }

    /// A branch drops its ordinary temporaries itself.
    fn add_branches(&mut self, choice: &Expr, position: Position) {
        if position == Position::Extending {
            for branch in extending_parts(choice) {
                self.has_extended |= Temporaries::of(branch, position).has_extended;
            }
        }
    }
}

/// The parts of an expression that are in an extending position if it is.
pub fn extending_parts(expr: &Expr) -> Vec<&Expr> {
    match expr {
        Expr::Paren(syn::ExprParen { expr: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. })
        | Expr::Reference(syn::ExprReference { expr: inner, .. }) => vec![inner],
        Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
            elems.iter().collect()
        }
        Expr::Call(call) if is_constructor(&call.func) => call.args.iter().collect(),
        Expr::Struct(record) => record.fields.iter().map(|field| &field.expr).collect(),
        Expr::Range(bounds) => {
            let ends = bounds.start.iter().chain(&bounds.end);
            ends.map(|end| &**end).collect()
        }
        Expr::Block(syn::ExprBlock { block, .. }) | Expr::Unsafe(syn::ExprUnsafe { block, .. }) => {
            tail_of(block).into_iter().collect()
        }
        Expr::If(branch) => {
            let mut branches = Vec::from_iter(tail_of(&branch.then_branch));
            if let Some((_, otherwise)) = &branch.else_branch {
                branches.push(otherwise);
            }
            branches
        }
        Expr::Match(choice) => choice.arms.iter().map(|arm| &*arm.body).collect(),
        _ => Vec::new(),
    }
}

/// The expression that gives a block its value.
pub fn tail_of(block: &Block) -> Option<&Expr> {
    match block.stmts.last()? {
        Stmt::Expr(tail, None) => Some(tail),
        _ => None,
    }
}

/// Whether an expression names a struct, a variant or a constant, going by its capital. Each use of
/// such a name makes a new value.
fn is_constructor(expr: &Expr) -> bool {
    matches!(expr, Expr::Path(path) if last_segment(&path.path).starts_with(char::is_uppercase))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(code: &str, position: Position) -> Temporaries {
        Temporaries::of(&syn::parse_str(code).unwrap(), position)
    }

    #[test]
    fn a_temporary_is_what_is_borrowed_and_is_no_place() {
        let has = |code| of(code, Position::Ordinary).has_ordinary;
        for code in [
            "g().a",
            "f(&g())",
            "m!()",
            "v[g().a]",
            "*g() += 1",
            "a == g()",
            "g()()",
            "GUARD.f()",
            "S { a, ..g() }",
            "match g() { _ => 1 }",
            "unsafe { g().a }",
            "return g().a?",
        ] {
            assert!(has(code), "{code}");
        }
        for code in [
            "a.b(g(&c)) + -g() + *a.b[1]",
            "a == 1",
            "if g().a { g().b } else { 1 }",
            "|| g().a",
            "{ g().a; 1 }",
        ] {
            assert!(!has(code), "{code}");
        }
    }

    #[test]
    fn a_let_extends_what_it_borrows_through_constructors_and_branches() {
        let extended = Temporaries {
            has_ordinary: false,
            has_extended: true,
        };
        for code in ["Some(&g())", "(1, &g().a)", "if a { b } else { &g() }"] {
            assert_eq!(of(code, Position::Extending), extended, "{code}");
        }
        for code in ["f(&g())", "Some(&a)", "Some(g().a)"] {
            assert!(!of(code, Position::Extending).has_extended, "{code}");
        }
    }
}
