//! The operator `condition`, which forces the condition of an `if`, a `while` or a guard.

use crate::change::Operator;
use crate::forms;
use crate::seeder::Seeder;
use repok_model::infect::condition::{FALSE, NEGATE, TRUE};
use repok_source::patch::Form;
use repok_source::syntax::{self, range, without_parentheses};
use repok_source::{RUNTIME, form};
use syn::{BinOp, Expr, UnOp};

/// Replaces a condition by `true`, by `false`, and by its negation.
pub(super) fn force(seeder: &mut Seeder, condition: &Expr) {
    // A `let` is no value, and `while true` is left to the operator `literal`.
    if syntax::holds_let(condition) || matches!(condition, Expr::Lit(_)) {
        return;
    }

    let mut changes = vec![
        Operator::Condition.change(TRUE, "true"),
        Operator::Condition.change(FALSE, "false"),
    ];
    if !is_negated_elsewhere(condition) {
        let negation = format!("!{}", seeder.as_operand(condition));
        changes.push(Operator::UnaryInsertion.change(NEGATE, negation));
    }

    let form = preferred_form(seeder, condition);
    seeder.change_expression(condition, Some(form), changes);
}

/// Whether another operator gives the negation already, as in `a < b` to `a >= b`, or `!a` to `a`.
fn is_negated_elsewhere(condition: &Expr) -> bool {
    match without_parentheses(condition) {
        Expr::Binary(binary) => !matches!(binary.op, BinOp::And(_) | BinOp::Or(_)),
        Expr::Unary(unary) => matches!(unary.op, UnOp::Not(_)),
        _ => false,
    }
}

/// A forced condition is not evaluated. Otherwise its value goes through `decide`, which may negate
/// it.
fn preferred_form(seeder: &Seeder, condition: &Expr) -> Form {
    let site = seeder.next_site();
    let is_pure = seeder.is_pure(condition);
    form![
        format!("(match {RUNTIME}::infect::begin({site}, {is_pure}) {{ "),
        forms::arm(TRUE, "true"),
        forms::arm(FALSE, "false"),
        forms::runtime_arm(NEGATE),
        format!(" _ => {RUNTIME}::infect::decide({site}, "),
        range(condition),
        ") })",
    ]
}
