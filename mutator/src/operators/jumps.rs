//! The operator `jump`: `break` becomes `continue`, and `continue` becomes `break`.

use crate::change::Operator;
use crate::seeder::Seeder;
use syn::Expr;

pub(super) fn swap(seeder: &mut Seeder, expr: &Expr) {
    // Only the keyword is replaced, so that a label stays.
    let replacement = match expr {
        // `continue` cannot carry a value.
        Expr::Break(jump) if jump.expr.is_none() => {
            seeder.text_with(expr, &jump.break_token, "continue")
        }
        Expr::Continue(jump) => seeder.text_with(expr, &jump.continue_token, "break"),
        _ => return,
    };
    seeder.replace(expr, Operator::Jump, [replacement]);
}
