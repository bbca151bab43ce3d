//! Gives each comparison an outcome for each way in which its sides can lie.

use super::Prober;
use repok_source::syntax::{extent, range};
use repok_source::{RUNTIME, form};
use syn::{BinOp, Expr};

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
        // An operator borrows its right side, and a method is given it borrowed.
        let (left, borrow, right, answer) = match expr {
            Expr::Binary(binary) if is_comparison(&binary.op) => {
                let operator = &self.file.text[range(&binary.op)];
                (
                    &*binary.left,
                    "&",
                    &*binary.right,
                    format!("*__l {operator} *__r"),
                )
            }
            Expr::MethodCall(call) if is_comparing_method(call) => {
                let answer = format!("(*__l).{}(__r)", call.method);
                (&*call.receiver, "", &call.args[0], answer)
            }
            _ => return,
        };

        let first = self.add_outcomes(extent(expr), &SIDES);
        let between = format!("), {borrow}(");
        let end = format!(
            ")) {{ (__l, __r) => {RUNTIME}::probe::compared({first}, __l, __r, {answer}) }})"
        );
        let mut forms = vec![form![
            "(match (&(",
            extent(left),
            between,
            extent(right),
            end
        ]];

        // An iterator's `cmp` uses up both sides, so they cannot be borrowed. Its answer says all.
        if matches!(expr, Expr::MethodCall(_)) {
            let open = format!("{RUNTIME}::probe::answered({first}, ");
            forms.push(form![open, extent(expr), ")"]);
        }
        self.add_ladder(extent(expr), forms);
    }
}

fn is_comparison(operator: &BinOp) -> bool {
    use BinOp::*;
    matches!(operator, Eq(_) | Ne(_) | Lt(_) | Le(_) | Gt(_) | Ge(_))
}

fn is_comparing_method(call: &syn::ExprMethodCall) -> bool {
    call.args.len() == 1 && (call.method == "cmp" || call.method == "partial_cmp")
}
