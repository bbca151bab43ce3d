//! Gives each comparison an outcome for each way in which its sides can lie.

use super::Prober;
use repok_source::patch::Form;
use repok_source::syntax::{extent, range};
use repok_source::{RUNTIME, form};
use syn::{BinOp, Expr, ExprBinary, ExprMethodCall};

/// In the order of the runtime's `Sides`.
const SIDES: [&str; 7] = [
    "is below",
    "is just below",
    "is equal",
    "is just above",
    "is above",
    "holds",
    "does not hold",
];

impl Prober<'_, '_> {
    pub(super) fn probe_comparison(&mut self, expr: &Expr) {
        match expr {
            Expr::Binary(binary) if is_comparison(&binary.op) => self.probe_operator(expr, binary),
            Expr::MethodCall(call) if is_comparing_method(call) => self.probe_method(expr, call),
            _ => {}
        }
    }

    fn probe_operator(&mut self, expr: &Expr, binary: &ExprBinary) {
        let first = self.add_outcomes(extent(expr), &SIDES);

        let operator = &self.file.text[range(&binary.op)];
        let comparison = Comparison {
            left: &binary.left,
            right: &binary.right,
            right_borrow: "&",
            answer: format!("*__l {operator} *__r"),
        };
        self.add(extent(expr), comparison.watched_by_sides(first));
    }

    fn probe_method(&mut self, expr: &Expr, call: &ExprMethodCall) {
        let first = self.add_outcomes(extent(expr), &SIDES);

        let comparison = Comparison {
            left: &call.receiver,
            right: &call.args[0],
            right_borrow: "",
            answer: format!("(*__l).{}(__r)", call.method),
        };
        let by_sides = comparison.watched_by_sides(first);

        // An iterator's `cmp` uses up both sides, so they cannot be borrowed. Its answer says all.
        let open = format!("{RUNTIME}::probe::answered({first}, ");
        let by_answer = form![open, extent(expr), ")"];

        self.add_ladder(extent(expr), vec![by_sides, by_answer]);
    }
}

/// A comparison, taken apart so that its sides can be looked at.
struct Comparison<'e> {
    left: &'e Expr,
    right: &'e Expr,
    /// An operator borrows its right side, and a method is given it borrowed.
    right_borrow: &'static str,
    /// The code that compares the sides, once they are bound to `__l` and `__r`.
    answer: String,
}

impl Comparison<'_> {
    /// Code that evaluates each side once, and reports one of the outcomes from `first` on.
    fn watched_by_sides(&self, first: usize) -> Form {
        let between = format!("), {}(", self.right_borrow);
        let probe = format!(
            "{RUNTIME}::probe::compared({first}, __l, __r, {})",
            self.answer
        );
        let end = format!(")) {{ (__l, __r) => {probe} }})");

        form![
            "(match (&(",
            extent(self.left),
            between,
            extent(self.right),
            end
        ]
    }
}

fn is_comparison(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

fn is_comparing_method(call: &ExprMethodCall) -> bool {
    call.args.len() == 1 && (call.method == "cmp" || call.method == "partial_cmp")
}
