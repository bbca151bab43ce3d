//! The operator `condition` on an `if let` and a `while let`.
//!
//! No value can stand for such a condition, since the body needs its bindings. So the mutant that
//! never matches is the code without the branch, or without the loop:
//!
//! ```text
//! if let Some(a) = b { f(a) } else { g() }
//! if !switch::keep(7) { g() } else if let Some(a) = b { f(a) } else { g() }
//! ```

use super::conditions;
use crate::change::Operator;
use crate::forms;
use crate::seeder::{Seeder, SitePlan};
use crate::surroundings::Switching;
use repok_source::form;
use repok_source::patch::{Piece, Suspicion};
use repok_source::syntax::{extent, holds_let};
use syn::{BinOp, Expr, ExprIf};

/// In bytes. A longer `else` is not copied, so its mutant cannot share the build.
const LONGEST_ELSE: usize = 4096;

/// `whole` is the `if` or the `while` that has this `condition`.
pub(super) fn never_match(seeder: &mut Seeder, whole: &Expr, condition: &Expr) {
    if !seeder.mutates_let_conditions() || !holds_let(condition) {
        return;
    }

    seeder.context.is_let_condition = true;
    match whole {
        Expr::If(branch) if branch.attrs.is_empty() => remove_branch(seeder, whole, branch),
        Expr::While(repeated) if repeated.attrs.is_empty() => remove_loop(seeder, whole),
        _ => {}
    }
    force_other_links(seeder, condition);
    seeder.context.is_let_condition = false;
}

fn remove_branch(seeder: &mut Seeder, whole: &Expr, branch: &ExprIf) {
    let bytes = extent(whole);
    let otherwise = branch
        .else_branch
        .as_ref()
        .map(|(_, otherwise)| extent(otherwise));
    let (changed, replacement, left) = match otherwise {
        Some(otherwise) => (bytes.start..otherwise.start, "", seeder.source(otherwise)),
        None => (bytes.clone(), "{}", "{}"),
    };

    // After an `else`, the temporaries of the condition are dropped with the `if`.
    let keeps_temporaries = seeder.context.surroundings.switching(whole) == Switching::ByMatch;
    let mut forms = Vec::new();
    if keeps_temporaries && left.len() <= LONGEST_ELSE {
        let keep = forms::switch_keep(seeder.next_site());
        let left = forms::on_one_line(left.into());
        let block = if left.starts_with('{') {
            left
        } else {
            format!("{{ {left} }}")
        };
        forms.push(form![
            Piece::Arm(1, format!("if !{keep} {block} else ")),
            bytes.clone()
        ]);
    }

    let plan = SitePlan {
        range: bytes,
        forms,
        suspicion: Suspicion::Nearby,
    };
    seeder.change(
        changed,
        plan,
        Operator::Condition.changes([replacement.into()]),
    );
}

fn remove_loop(seeder: &mut Seeder, whole: &Expr) {
    let bytes = extent(whole);
    let keep = forms::switch_keep(seeder.next_site());
    let plan = SitePlan {
        range: bytes.clone(),
        forms: vec![form![format!("if {keep} {{ "), bytes.clone(), " }"]],
        suspicion: Suspicion::Nearby,
    };
    seeder.change(bytes, plan, Operator::Condition.changes(["{}".into()]));
}

/// In `let Some(a) = b && a > 0`, the `a > 0` is a condition like any other.
fn force_other_links(seeder: &mut Seeder, chain: &Expr) {
    match chain {
        Expr::Binary(links) if matches!(links.op, BinOp::And(_)) && holds_let(chain) => {
            force_other_links(seeder, &links.left);
            force_other_links(seeder, &links.right);
        }
        link => conditions::force(seeder, link),
    }
}
