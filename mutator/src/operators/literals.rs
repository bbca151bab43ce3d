//! The operator `literal`, which replaces a literal by values near it.

use crate::change::Operator;
use crate::seeder::Seeder;
use repok_source::syntax::without_parentheses;
use syn::{Expr, ExprUnary, Lit, LitFloat, LitInt, UnOp};

/// Whether a literal has a minus before it. To syn, that is an operator and no part of the literal.
#[derive(Clone, Copy)]
pub(super) enum Sign {
    Plus,
    Minus,
}

/// The `5` of `-5`.
pub(crate) fn negated_literal(unary: &ExprUnary) -> Option<&Lit> {
    match (unary.op, without_parentheses(&unary.expr)) {
        (UnOp::Neg(_), Expr::Lit(literal)) => Some(&literal.lit),
        _ => None,
    }
}

/// Replaces `expr`, which is a literal with its sign.
pub(super) fn replace(seeder: &mut Seeder, expr: &Expr, literal: &Lit, sign: Sign) {
    let mut replacements = Vec::new();
    for code in other_values(literal, sign) {
        if code.starts_with('-') {
            replacements.push(seeder.in_place_of(expr, code));
        } else {
            replacements.push(code);
        }
    }
    seeder.replace(expr, Operator::Literal, replacements);
}

fn other_values(literal: &Lit, sign: Sign) -> Vec<String> {
    match literal {
        Lit::Bool(flag) => vec![(!flag.value).to_string()],
        // To syn, `1f64` is an integer.
        Lit::Int(integer) if !integer.suffix().starts_with('f') => other_integers(integer, sign),
        Lit::Float(float) => other_floats(float, sign),
        Lit::Str(text) if text.value().is_empty() => vec![r#""xyzzy""#.into()],
        Lit::Str(_) => vec![r#""""#.into()],
        Lit::Char(character) => match (character.value()..=char::MAX).nth(1) {
            Some(next) => vec![format!("{next:?}")],
            None => Vec::new(),
        },
        Lit::Byte(byte) => {
            let next = byte.value().wrapping_add(1);
            vec![format!("b'{}'", next.escape_ascii())]
        }
        _ => Vec::new(),
    }
}

/// Zero, the two neighbours, and for a negative number its opposite: `-5` gives `0`, `-4`, `-6`,
/// `5`.
fn other_integers(literal: &LitInt, sign: Sign) -> Vec<String> {
    let Ok(magnitude) = literal.base10_parse::<i128>() else {
        return Vec::new();
    };
    let value = match sign {
        Sign::Plus => magnitude,
        Sign::Minus => -magnitude,
    };

    let mut others = vec![0, value - value.signum()];
    others.retain(|&other| other != value);
    others.dedup();
    if !is_extreme(value) {
        match sign {
            Sign::Plus => others.push(value + 1),
            Sign::Minus => others.extend([value - 1, magnitude]),
        }
    }

    let suffix = literal.suffix();
    others
        .iter()
        .map(|other| format!("{other}{suffix}"))
        .collect()
}

/// Whether a number is the largest or the least of some integer type. The literal's type is not
/// known, so a number further from zero might not fit it.
fn is_extreme(value: i128) -> bool {
    let is_end_of = |bits: u32| value == (1 << bits) - 1 || value == -(1 << bits);
    value == i128::MAX || [7, 8, 15, 16, 31, 32, 63, 64].into_iter().any(is_end_of)
}

/// Zero, and one more than the value.
fn other_floats(literal: &LitFloat, sign: Sign) -> Vec<String> {
    let magnitude: f64 = literal.base10_parse().unwrap_or_default();
    let value = match sign {
        Sign::Plus => magnitude,
        Sign::Minus => -magnitude,
    };

    // One more than -1 would be zero again.
    let greater = if value == -1.0 { 1.0 } else { value + 1.0 };
    [0.0, greater]
        .into_iter()
        .filter(|&other| other != value)
        .map(|other| format!("{other:?}{}", literal.suffix()))
        .collect()
}
