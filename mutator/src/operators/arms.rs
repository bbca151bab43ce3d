//! The operator `arm-deletion`, which leaves the values of one arm of a `match` to a catch-all.
//!
//! An arm is deleted by a guard, `if switch::keep(site)`. But the compiler's memory grows with the
//! number of guards times the size of the function. So far down in a long `match`, which is usually
//! a table of literals, the arm is still taken and then does what the catch-all does.

use crate::change::Operator;
use crate::forms;
use crate::seeder::{Seeder, SitePlan};
use repok_source::form;
use repok_source::patch::Suspicion;
use repok_source::syntax::range;
use std::ops::RangeInclusive;
use syn::{Arm, ExprMatch, Lit, Pat, RangeLimits};

/// This many guards cost the compiler about 20 MB, and six times as many cost it 600 MB.
const MOST_GUARDS: usize = 1000;
/// In bytes. A longer catch-all is not copied into the arms of a table.
const LONGEST_CATCH_ALL: usize = 256;

/// Deletes each arm that a final catch-all can stand in for.
pub(super) fn delete(seeder: &mut Seeder, choice: &ExprMatch) {
    let Some((last, others)) = choice.arms.split_last() else {
        return;
    };
    if !matches_anything(&last.pat) || last.guard.is_some() {
        return;
    }

    let catch_all = match others.get(MOST_GUARDS..) {
        Some(table) => catch_all_of_table(seeder, table, last),
        None => None,
    };
    for (position, arm) in others.iter().enumerate() {
        // To force a guard to `false` deletes its arm already, and an attribute may be a `cfg`.
        if arm.guard.is_some() || !arm.attrs.is_empty() {
            continue;
        }

        let plan = if position < MOST_GUARDS {
            by_guard(seeder, arm)
        } else {
            by_body(seeder, arm, catch_all.as_deref())
        };
        let changes = Operator::ArmDeletion.changes([String::new()]);
        seeder.change(range(arm), plan, changes);
    }
}

fn by_guard(seeder: &Seeder, arm: &Arm) -> SitePlan {
    let arrow = range(&arm.fat_arrow_token);
    let guard = format!(" if {} ", forms::switch_keep(seeder.next_site()));
    SitePlan {
        range: arrow.clone(),
        forms: vec![form![guard, arrow]],
        suspicion: Suspicion::Skips {
            place: None,
            block: None,
        },
    }
}

/// With no `catch_all` to copy, the mutant cannot share the build.
fn by_body(seeder: &Seeder, arm: &Arm, catch_all: Option<&str>) -> SitePlan {
    let body = range(&arm.body);
    let keep = forms::switch_keep(seeder.next_site());
    let form = |catch_all| {
        let otherwise = format!(") }} else {{ ({catch_all}) }}");
        form![format!("if {keep} {{ ("), body.clone(), otherwise]
    };
    SitePlan {
        forms: catch_all.map(form).into_iter().collect(),
        range: body,
        suspicion: Suspicion::Nearby,
    }
}

/// The code of the `last` arm, if it is short and is sure to get the values of each of the others
/// when that is deleted.
fn catch_all_of_table(seeder: &Seeder, others: &[Arm], last: &Arm) -> Option<String> {
    let code = seeder.text(&last.body);
    let is_plain = matches!(last.pat, Pat::Wild(_)) && last.attrs.is_empty();
    if !is_plain || code.len() > LONGEST_CATCH_ALL {
        return None;
    }

    let mut spans = Vec::new();
    for arm in others {
        add_spans(&arm.pat, &mut spans)?;
    }
    spans.sort_by(|a, b| a.start().cmp(b.start()));
    let are_apart = spans.windows(2).all(|pair| pair[0].end() < pair[1].start());
    are_apart.then(|| forms::on_one_line(code.into()))
}

/// The value of a literal pattern.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum Value {
    Number(i128),
    Text(String),
}

/// Adds the values that a pattern matches. `None` if it is not made of literals alone.
fn add_spans(pattern: &Pat, spans: &mut Vec<RangeInclusive<Value>>) -> Option<()> {
    match pattern {
        Pat::Lit(literal) => {
            let value = value_of(&literal.lit)?;
            spans.push(value.clone()..=value);
        }
        Pat::Range(bounds) if matches!(bounds.limits, RangeLimits::Closed(_)) => {
            let end_of = |end: &Option<Box<syn::Expr>>| match end.as_deref()? {
                syn::Expr::Lit(literal) => value_of(&literal.lit),
                _ => None,
            };
            spans.push(end_of(&bounds.start)?..=end_of(&bounds.end)?);
        }
        Pat::Or(alternatives) => {
            for case in &alternatives.cases {
                add_spans(case, spans)?;
            }
        }
        _ => return None,
    }
    Some(())
}

fn value_of(literal: &Lit) -> Option<Value> {
    Some(match literal {
        Lit::Int(integer) => Value::Number(integer.base10_parse().ok()?),
        Lit::Byte(byte) => Value::Number(byte.value().into()),
        Lit::Char(character) => Value::Number(u32::from(character.value()).into()),
        Lit::Str(text) => Value::Text(text.value()),
        _ => return None,
    })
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
