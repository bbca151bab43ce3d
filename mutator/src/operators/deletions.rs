//! The operators that delete a statement, an arm of a `match`, or a field of a struct expression.
//!
//! A deleted statement or arm needs no copy of its text. It is put under `if switch::keep(site)`.
//! The compiler then has to assume that it may not run, which can cause errors far from the site.
//! So these sites say what they may upset, in a [`Suspicion::Skips`].

use crate::change::Operator;
use crate::seeder::{Seeder, SitePlan};
use repok_source::patch::Suspicion;
use repok_source::syntax::{self, range};
use repok_source::{RUNTIME, form};
use syn::{Expr, ExprIf, ExprMatch, ExprStruct, Pat, Stmt};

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

/// Deletes each arm that a final catch-all can stand in for.
pub(super) fn delete_arms(seeder: &mut Seeder, choice: &ExprMatch) {
    let Some((last, others)) = choice.arms.split_last() else {
        return;
    };
    if !matches_anything(&last.pat) || last.guard.is_some() {
        return;
    }

    for arm in others {
        // To force a guard to `false` deletes its arm already, and an attribute may be a `cfg`.
        if arm.guard.is_some() || !arm.attrs.is_empty() {
            continue;
        }

        let arrow = range(&arm.fat_arrow_token);
        let guard = format!(" if {} ", keep(seeder));
        let plan = SitePlan {
            range: arrow.clone(),
            forms: vec![form![guard, arrow]],
            suspicion: Suspicion::Skips {
                place: None,
                block: None,
            },
        };
        let changes = Operator::ArmDeletion.changes([String::new()]);
        seeder.change(range(arm), plan, changes);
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
        .map(|field_and_comma| seeder.text_with(expr, &field_and_comma, ""))
        .collect();
    seeder.replace(expr, Operator::FieldDeletion, replacements);
}

fn delete(seeder: &mut Seeder, statement: &Stmt, suspicion: Suspicion) {
    let statement = range(statement);
    let opening = format!("if {} {{ ", keep(seeder));
    let plan = SitePlan {
        range: statement.clone(),
        forms: vec![form![opening, statement.clone(), " }"]],
        suspicion,
    };
    let changes = Operator::StatementDeletion.changes([String::new()]);
    seeder.change(statement, plan, changes);
}

/// A condition that holds unless the next site's mutant is on.
fn keep(seeder: &Seeder) -> String {
    format!("{RUNTIME}::switch::keep({})", seeder.next_site())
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

/// Whether a pattern is `_` or a variable. A name with a capital is taken for a variant or a
/// constant.
fn matches_anything(pattern: &Pat) -> bool {
    match pattern {
        Pat::Wild(_) => true,
        Pat::Ident(name) => {
            name.subpat.is_none() && !name.ident.to_string().starts_with(char::is_uppercase)
        }
        _ => false,
    }
}

#[test]
fn a_literal_does_not_match_anything() {
    assert!(!matches_anything(&syn::parse_quote!(1)));
}
