//! Writes the condition of a whole path for a reader, as in `text.chars().count() == 2 && n > 7`.

use crate::inputs::{Chosen, Typed};
use crate::machine::Literal;
use crate::term::{Condition, Term, Terms};

/// A condition is cut once it has more bytes.
const LONGEST_CONDITION: usize = 2000;

pub(super) fn written(path: &[Literal], terms: &Terms, inputs: &Typed) -> String {
    let mut literals = split_conjunctions(path, terms);
    drop_implied(&mut literals, terms);

    let parts = literals.into_iter().filter_map(|literal| match literal {
        Literal::Holds(condition) => Some(terms.written(condition)),
        Literal::Chose(slot, value) => inputs.written(Chosen { slot, value }),
        Literal::Equals(..) => None,
    });

    let mut text = String::new();
    for part in parts {
        if text.len() > LONGEST_CONDITION {
            return text + " && …";
        }
        if !text.is_empty() {
            text += " && ";
        }
        text += &part;
    }
    if text.is_empty() { "true".into() } else { text }
}

fn split_conjunctions(path: &[Literal], terms: &Terms) -> Vec<Literal> {
    let mut literals = Vec::new();
    for &literal in path {
        match literal {
            Literal::Holds(Condition { term, holds: true }) => {
                let parts = terms.conjuncts(term).into_iter().map(Condition::holding);
                literals.extend(parts.map(Literal::Holds));
            }
            _ => literals.push(literal),
        }
    }
    literals
}

/// Once a variable is known to have one value, nothing else needs saying of it alone. So this drops
/// the first half of `c != b'-' && c == b'7'`.
fn drop_implied(literals: &mut Vec<Literal>, terms: &Terms) {
    // With more variables than this, the set of those in a term is no longer exact.
    let sets_are_exact = terms.variables.len() <= u128::BITS as usize;
    let variables = |term: Term| terms.facts(term).variables;
    let fixed_by = |literal: &Literal| match *literal {
        Literal::Holds(Condition { term, holds: true }) if sets_are_exact => {
            terms.fixed_variable(term)
        }
        _ => None,
    };
    let fixed = literals
        .iter()
        .filter_map(fixed_by)
        .fold(0, |set, term| set | variables(term));

    literals.retain(|literal| match *literal {
        Literal::Holds(Condition { term, .. }) => {
            fixed_by(literal).is_some() || variables(term) & !fixed != 0
        }
        _ => true,
    });
}
