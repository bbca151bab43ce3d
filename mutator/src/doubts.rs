//! Knows the ways in which a live mutant is often equivalent, where that cannot be proved.

use crate::regions::Purpose;
use crate::{Seeded, Seen};
use repok_model::infect::fact;
use repok_model::mutant::Mutant;
use repok_source::Crate;
use repok_source::syntax::{one_line, without_parentheses};
use syn::{BinOp, Expr, Lit};

/// Why a live mutant may well be equivalent.
pub(crate) fn doubt(
    krate: &Crate,
    seeded: &Seeded,
    seen: Seen,
    purposes: &[Purpose],
) -> Option<&'static str> {
    let by_place = purposes.iter().find_map(|purpose| match purpose {
        Purpose::Defence => Some("it is in a guard that a test can hardly set off"),
        Purpose::EarlyResult => Some("the code after this exit may give the same result"),
        Purpose::Call(name) if name.contains("assert") => {
            Some("it weakens an assertion, which may never fail")
        }
        _ => None,
    });
    let by_change =
        || by_operators(krate, seeded).or_else(|| by_effect(&seeded.mutant, seen, purposes));
    by_place.or_else(|| seen.is_reached.then(by_change)?)
}

fn by_operators(krate: &Crate, seeded: &Seeded) -> Option<&'static str> {
    use BinOp::{BitOr, BitOrAssign, BitXor, BitXorAssign, Eq, Ge, Gt, Le, Lt, Ne};

    let original = binary(&seeded.mutant.original)?;
    if seeded.mutant.operator == "arithmetic"
        && matches!(binary(&seeded.mutant.replacement)?.op, BinOp::Rem(_))
    {
        return Some("a remainder is often the difference, or the operand itself");
    }

    match operators(seeded)? {
        (Eq(_), Le(_) | Ge(_))
        | (Ne(_), Lt(_) | Gt(_))
        | (Lt(_) | Gt(_), Ne(_))
        | (Le(_) | Ge(_), Eq(_)) => {
            Some("it differs only where the operands are in an order that the code may rule out")
        }
        (BitOr(_), BitXor(_)) | (BitXor(_), BitOr(_)) | (BitOrAssign(_), BitXorAssign(_)) => {
            Some("it differs only where the operands share a bit")
        }
        (Lt(_), Le(_)) | (Le(_), Lt(_)) | (Gt(_), Ge(_)) | (Ge(_), Gt(_)) => {
            let [left, right] = [&original.left, &original.right].map(one_line);
            let body = one_line(&krate[seeded.function?].body);
            let is_tested_apart = ["==", "!="]
                .iter()
                .any(|op| body.contains(&format!(" {left} {op} {right} ")));
            let is_float =
                matches!(&*original.right, Expr::Lit(it) if matches!(it.lit, Lit::Float(_)));
            (is_tested_apart || is_float)
                .then_some("it differs only for equal operands, which may never come here")
        }
        _ => None,
    }
}

/// The mutant has changed something in the tests, and they have passed.
fn by_effect(mutant: &Mutant, seen: Seen, purposes: &[Purpose]) -> Option<&'static str> {
    let has_seen = |fact| seen.facts & fact != 0;
    let is_kept = |purpose: &Purpose| {
        matches!(
            purpose,
            Purpose::Variable(_) | Purpose::Stored | Purpose::Filler
        )
    };
    let is_number = mutant
        .original
        .trim_start_matches('-')
        .starts_with(|c: char| c.is_ascii_digit());
    let is_exit = ["return", "break", "continue"]
        .iter()
        .any(|it| mutant.original.starts_with(it));

    match (mutant.operator.as_str(), mutant.replacement.as_str()) {
        ("literal", _) if purposes.last().is_some_and(is_kept) => {
            Some("the value may be replaced before it is read")
        }
        (operator, _) if (is_number || operator == "range") && purposes.iter().any(is_kept) => {
            Some("it changes a size or a first value, and another may do as well")
        }
        ("condition", "true") if has_seen(fact::WAS_FALSE) => Some(OTHER_BRANCH),
        ("condition", "false") if has_seen(fact::WAS_TRUE) => Some(OTHER_BRANCH),
        ("statement-deletion", _) if is_exit => {
            Some("the tests pass without this exit, so it may be a shortcut")
        }
        ("statement-deletion" | "assignment", _) if updates_local(&mutant.original) => {
            Some("the tests pass without this change of a variable, so it may only save work")
        }
        // With operands of another type, a mutant counts as infected without that being known.
        _ if seen.is_infected && has_seen(fact::SIGNED | fact::UNSIGNED) => {
            Some("it changes a value in the tests, and that may have no effect")
        }
        _ => None,
    }
}

const OTHER_BRANCH: &str = "the tests pass by the other branch too, so this one may be a shortcut";

/// The operators of the original and of the mutant, if one replaces the other.
pub(crate) fn operators(seeded: &Seeded) -> Option<(BinOp, BinOp)> {
    let mutant = &seeded.mutant;
    if !["relational", "bitwise", "assignment"].contains(&mutant.operator.as_str()) {
        return None;
    }
    Some((
        binary(&mutant.original)?.op,
        binary(&mutant.replacement)?.op,
    ))
}

fn binary(code: &str) -> Option<syn::ExprBinary> {
    match without_parentheses(&syn::parse_str(code).ok()?) {
        Expr::Binary(binary) => Some(binary.clone()),
        _ => None,
    }
}

/// Whether a statement is one such as `n += 1;` or `done = true;`.
fn updates_local(statement: &str) -> bool {
    match syn::parse_str(statement.trim_end_matches(';')) {
        Ok(Expr::Assign(assignment)) => matches!(*assignment.left, Expr::Path(_)),
        Ok(Expr::Binary(update)) => matches!(*update.left, Expr::Path(_)),
        _ => false,
    }
}
