//! The mutation operators, and which of them each kind of node is offered to.
//!
//! An operator is a function that looks at one node, writes the text of its replacements, and gives
//! them to [`Seeder::replace`]. [`jumps`] is the shortest. CONTRIBUTING.md has the steps to add
//! one.
//!
//! Some operators also write a *preferred form* of their site. Such a form evaluates the operands
//! once, before the switch, and shows them to the runtime's `infect` module. While a test runs on
//! the original code, that notes which mutants would have changed the value, and the test is not
//! run on the others. A preferred form saves time, and no operator has to have one.

mod arms;
mod binary;
mod conditions;
mod deletions;
mod jumps;
mod lets;
mod literals;
mod locks;
mod returns;
mod swaps;
mod unary;

pub(crate) use literals::negated_literal;

use crate::seeder::Seeder;
use syn::{Arm, Block, Expr, Signature, Stmt};

/// Adds the mutants of an expression. Those of the expressions inside it are added afterwards.
pub(crate) fn mutate_expression(seeder: &mut Seeder, expr: &Expr) {
    match expr {
        Expr::Binary(binary) => binary::mutate(seeder, expr, binary),
        Expr::Unary(unary) => match negated_literal(unary) {
            Some(literal) => literals::replace(seeder, expr, literal, literals::Sign::Minus),
            None => unary::delete(seeder, expr, unary),
        },
        Expr::Lit(literal) => literals::replace(seeder, expr, &literal.lit, literals::Sign::Plus),
        Expr::Range(range) => unary::move_bounds(seeder, range),
        Expr::If(branch) => {
            conditions::force(seeder, &branch.cond);
            lets::never_match(seeder, expr, &branch.cond);
            deletions::delete_early_exit(seeder, branch);
        }
        Expr::While(while_loop) => {
            conditions::force(seeder, &while_loop.cond);
            lets::never_match(seeder, expr, &while_loop.cond);
        }
        Expr::Match(choice) => arms::delete(seeder, choice),
        Expr::Struct(record) => deletions::delete_fields(seeder, expr, record),
        Expr::Break(_) | Expr::Continue(_) => jumps::swap(seeder, expr),
        Expr::MethodCall(call) => swaps::swap_method(seeder, expr, call),
        Expr::Call(call) => swaps::swap_function(seeder, expr, call),
        Expr::Path(value) => swaps::swap_value(seeder, expr, &value.path),
        _ => {}
    }
}

/// Adds the mutants of a statement as a whole.
pub(crate) fn mutate_statement(seeder: &mut Seeder, statement: &Stmt) {
    deletions::delete_statement(seeder, statement);
}

/// Adds the mutants that lie between the statements of a block.
pub(crate) fn mutate_block(seeder: &mut Seeder, block: &Block) {
    if seeder.mutates_locks() {
        locks::unlock_early(seeder, block);
    }
}

/// Adds the mutants of one arm of a `match`.
pub(crate) fn mutate_arm(seeder: &mut Seeder, arm: &Arm) {
    if let Some((_, guard)) = &arm.guard {
        conditions::force(seeder, guard);
    }
}

/// Adds the mutants of a function as a whole.
pub(crate) fn mutate_function(seeder: &mut Seeder, signature: &Signature, body: &Block) {
    returns::replace_body(seeder, signature, body);
}
