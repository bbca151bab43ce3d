//! The operators that delete a statement, or a field of a struct expression.
//!
//! A deleted statement needs no copy of its text. It is put under `if switch::keep(site)`.
//! The compiler then has to assume that it may not run, which can cause errors far from the site.
//! So these sites say what they may upset, in a [`Suspicion::Skips`].

use crate::change::Operator;
use crate::forms;
use crate::seeder::{Seeder, SitePlan};
use crate::surroundings::Switching;
use repok_model::switch::MAX_ARM;
use repok_source::form;
use repok_source::patch::Suspicion;
use repok_source::syntax::{self, range};
use syn::{Expr, ExprIf, ExprStruct, Stmt};

/// Deletes an assignment, a `for` loop, or a call whose value is not used.
pub(super) fn delete_statement(seeder: &mut Seeder, statement: &Stmt) {
    let Stmt::Expr(expr, semicolon) = statement else {
        return;
    };
    let is_deletable = match expr {
        Expr::Assign(_) | Expr::ForLoop(_) => true,
        Expr::Binary(binary) => syntax::is_assignment(&binary.op),
        Expr::Call(_) | Expr::MethodCall(_) | Expr::Try(_) => semicolon.is_some(),
        _ => false,
    };

    if is_deletable {
        let suspicion = Suspicion::Skips {
            place: assigned_or_dropped(seeder, expr),
            block: None,
        };
        delete(seeder, statement, suspicion);
    }
}

/// Deletes the `return`, `break` or `continue` that ends an `if` without an `else`. Anywhere else a
/// jump may be what gives its block a type, and then cannot go.
pub(super) fn delete_early_exit(seeder: &mut Seeder, branch: &ExprIf) {
    if branch.else_branch.is_none()
        && let Some(last) = branch.then_branch.stmts.last()
        && let Stmt::Expr(Expr::Return(_) | Expr::Break(_) | Expr::Continue(_), _) = last
    {
        let suspicion = Suspicion::Skips {
            place: None,
            block: Some(range(&branch.then_branch)),
        };
        delete(seeder, last, suspicion);
    }
}

/// Leaves each field of a struct expression in turn to its `..base`.
pub(super) fn delete_fields(seeder: &mut Seeder, expr: &Expr, record: &ExprStruct) {
    if record.rest.is_none() {
        return;
    }

    let replacements: Vec<String> = record
        .fields
        .pairs()
        .take(MAX_ARM.into())
        .map(|field_and_comma| seeder.text_with(expr, &field_and_comma, ""))
        .collect();
    seeder.replace(expr, Operator::FieldDeletion, replacements);
}

fn delete(seeder: &mut Seeder, statement: &Stmt, suspicion: Suspicion) {
    let bytes = range(statement);
    let keep = forms::switch_keep(seeder.next_site());

    // With no semicolon, its temporaries may outlive the variables of its block.
    let form = match statement {
        Stmt::Expr(tail, None)
            if seeder.context.surroundings.switching(tail) != Switching::ByMatch =>
        {
            seeder.blocks().only_if(&keep, bytes.clone())
        }
        _ => form![format!("if {keep} {{ "), bytes.clone(), " }"],
    };

    let plan = SitePlan {
        range: bytes.clone(),
        forms: vec![form],
        suspicion,
    };
    let changes = Operator::StatementDeletion.changes([String::new()]);
    seeder.change(bytes, plan, changes);
}

/// The `x` of `x = …` or of `drop(x)`. If the statement may not run, `x` may be unset or may live
/// on.
fn assigned_or_dropped(seeder: &Seeder, expr: &Expr) -> Option<String> {
    match expr {
        Expr::Assign(assignment) => Some(syntax::squeezed(seeder.text(&assignment.left))),
        Expr::Call(call) if seeder.text(&call.func).ends_with("drop") => {
            Some(seeder.text(call.args.first()?).into())
        }
        _ => None,
    }
}
