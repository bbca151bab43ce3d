//! The operators that do one thing more or less to a single value: `unary-deletion`,
//! `unary-insertion` and `range`.
//!
//! Their preferred form binds the value to `__v`, so that its code is written only once:
//!
//! ```text
//! (match (a) { __v => (match switch::on(7) { 0 => !__v, 1 => __v, … }) })
//! ```

use crate::change::Operator;
use crate::forms;
use crate::seeder::Seeder;
use repok_source::patch::Form;
use repok_source::syntax::{range, without_parentheses};
use repok_source::{RUNTIME, form};
use syn::{Expr, ExprRange, ExprUnary, UnOp};

/// An operator that can stand before a value.
#[derive(Clone, Copy)]
pub(super) enum Prefix {
    Minus,
    Not,
}

/// Deletes the `-` of `-a`, or the `!` of `!a`.
pub(super) fn delete(seeder: &mut Seeder, expr: &Expr, unary: &ExprUnary) {
    let prefix = match unary.op {
        UnOp::Neg(_) => Prefix::Minus,
        UnOp::Not(_) => Prefix::Not,
        _ => return,
    };

    let selector = prefix.selector(seeder.next_site());
    let form = preferred_form(&unary.expr, &selector, &prefix.before("__v"), &["__v"]);
    let changes = Operator::UnaryDeletion.changes([seeder.text(&unary.expr).into()]);
    let form = seeder.can_bind_operands(expr).then_some(form);
    seeder.change_expression(expr, form, changes);
}

/// Puts `-` or `!` before an operand, if that is a variable or a field.
pub(super) fn prefix_variable(seeder: &mut Seeder, operand: &Expr, prefix: Prefix) {
    if matches!(operand, Expr::Path(_) | Expr::Field(_)) {
        insert(seeder, operand, prefix);
    }
}

/// Negates an operand of `&&` or `||`, unless it is of a kind that other operators change.
pub(super) fn negate_operand(seeder: &mut Seeder, operand: &Expr) {
    match without_parentheses(operand) {
        Expr::Binary(_) | Expr::Unary(_) | Expr::Lit(_) => {}
        _ => insert(seeder, operand, Prefix::Not),
    }
}

/// Moves each end of a range up by one, and down by one.
pub(super) fn move_bounds(seeder: &mut Seeder, bounds: &ExprRange) {
    for bound in bounds.start.iter().chain(&bounds.end) {
        // The operator `literal` gives these mutants already.
        if matches!(**bound, Expr::Lit(_)) {
            continue;
        }

        let selector = forms::switch_on(seeder.next_site());
        let form = preferred_form(bound, &selector, "__v", &["__v + 1", "__v - 1"]);
        let text = seeder.as_operand(bound);
        let changes = Operator::Range.changes([format!("{text} + 1"), format!("{text} - 1")]);
        seeder.change_expression(bound, Some(form), changes);
    }
}

fn insert(seeder: &mut Seeder, operand: &Expr, prefix: Prefix) {
    let selector = prefix.selector(seeder.next_site());
    let form = preferred_form(operand, &selector, "__v", &[&prefix.before("__v")]);
    let changes = Operator::UnaryInsertion.changes([prefix.before(&seeder.as_operand(operand))]);
    seeder.change_expression(operand, Some(form), changes);
}

/// Binds `value` to `__v`, and then chooses between the original and the mutants, which use that
/// name.
fn preferred_form(value: &Expr, selector: &str, original: &str, mutants: &[&str]) -> Form {
    let arms = (1..).zip(mutants).map(|(arm, code)| forms::arm(arm, code));
    forms::binding(
        form!["(match (", range(value), ") { __v => "],
        forms::choice(selector, original, arms),
    )
}

impl Prefix {
    fn before(self, code: &str) -> String {
        match self {
            Prefix::Minus => format!("-{code}"),
            Prefix::Not => format!("!{code}"),
        }
    }

    /// The call that gives the arm to take. A minus changes nothing about 0, which `negate` looks
    /// for.
    fn selector(self, site: u32) -> String {
        match self {
            Prefix::Minus => format!("{RUNTIME}::infect::negate({site}, &__v)"),
            Prefix::Not => forms::switch_on(site),
        }
    }
}
