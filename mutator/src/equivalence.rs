//! Proves a mutant equivalent from the types of its operands, or from what a name must mean.

use crate::Seeded;
use repok_model::infect::fact;
use repok_source::syntax::{last_segment, one_line, without_parentheses};
use repok_source::{Crate, Function};
use syn::visit::Visit;
use syn::{BinOp, Expr, Lit};

/// None of these lets a type be compared with an integer, or be added to one.
const PLAIN_TRAITS: &str = "AsMut AsRef Borrow BorrowMut BuildHasher Clone Copy Debug Default Display \
    DoubleEndedIterator Eq ExactSizeIterator Fn FnMut FnOnce From Hash Hasher Into IntoIterator Iterator \
    Ord Read Send Sized Sync Unpin Write";

/// The reason, if the mutant is equivalent. `facts` are those that the tests have seen at its site.
pub(crate) fn by_types(krate: &Crate, seeded: &Seeded, facts: u8) -> Option<&'static str> {
    let original = syn::parse_str(&seeded.mutant.original).ok()?;
    let replacement = syn::parse_str(&seeded.mutant.replacement).ok()?;
    let [original, replacement] = [&original, &replacement].map(without_parentheses);
    if is_default(krate, original) && one_line(replacement) == "{ Default :: default () }" {
        return Some("both call the type's `Default`");
    }

    // The tests have seen only some of the types that a macro or a generic function can have.
    let function = &krate[seeded.function?];
    let is_only_integers =
        facts & fact::NO_INTEGER == 0 && facts & (fact::SIGNED | fact::UNSIGNED) != 0;
    if !is_only_integers
        || function.declared.in_macro.is_some()
        || !has_only_plain_bounds(krate, function)
    {
        return None;
    }

    let is_unsigned = facts & fact::SIGNED == 0;
    let both = [original, replacement];
    if is_unsigned
        && let [Some(before), Some(after)] = both.map(compared_with_zero)
        && before == after
    {
        return Some("the operand is unsigned, and so is never below 0");
    }
    let [before, after] = both.map(without_neutral_operand);
    (before != original && one_line(before) == one_line(after))
        .then_some("both give the integer as it is")
}

/// Whether a body is one call that is sure to be that of `Default::default`.
fn is_default(krate: &Crate, body: &Expr) -> bool {
    let code = one_line(body).replace(' ', "");
    let Some(ty) = code
        .strip_prefix('{')
        .and_then(|it| it.strip_suffix("::default()}"))
    else {
        return false;
    };

    let is_own = krate.types.iter().any(|own| own.declared.name == ty);
    let has_inherent_default = krate
        .function_ids()
        .any(|id| krate[id].declared.name == "default" && krate.trait_of(id).is_none());
    !has_inherent_default && (ty == "Self" || is_own)
}

/// What meets an integer's literal is an integer in every call, unless a bound such as
/// `T: PartialOrd<usize>` lets it be something else. Any trait may have that among its own bounds.
fn has_only_plain_bounds(krate: &Crate, function: &Function) -> bool {
    struct Bounds {
        are_plain: bool,
    }
    impl Visit<'_> for Bounds {
        fn visit_trait_bound(&mut self, bound: &syn::TraitBound) {
            let name = last_segment(&bound.path);
            self.are_plain &= PLAIN_TRAITS.split(' ').any(|plain| plain == name);
            syn::visit::visit_trait_bound(self, bound);
        }
    }

    let mut bounds = Bounds { are_plain: true };
    bounds.visit_signature(&function.signature);
    if let Some(block) = function.parent.map(|block| &krate[block]) {
        // In a trait's own method, `Self` may be any type.
        bounds.are_plain &= block.owner.is_some();
        bounds.visit_generics(&block.generics);
    }
    bounds.are_plain
}

/// What a comparison of an unsigned operand with 0 gives: if the operand is 0, and if it is more.
fn compared_with_zero(expr: &Expr) -> Option<[bool; 2]> {
    let Expr::Binary(comparison) = expr else {
        return None;
    };
    let pairs = match (integer(&comparison.left), integer(&comparison.right)) {
        (None, Some(0)) => [(0, 0), (1, 0)],
        (Some(0), None) => [(0, 0), (0, 1)],
        _ => return None,
    };
    let holds = match comparison.op {
        BinOp::Lt(_) => i32::lt,
        BinOp::Le(_) => i32::le,
        BinOp::Gt(_) => i32::gt,
        BinOp::Ge(_) => i32::ge,
        BinOp::Eq(_) => i32::eq,
        BinOp::Ne(_) => i32::ne,
        _ => return None,
    };
    Some(pairs.map(|(left, right)| holds(&left, &right)))
}

/// The `a` of `a + 0`, `a * 1` and their like, or else the expression.
fn without_neutral_operand(expr: &Expr) -> &Expr {
    use BinOp::{Add, BitOr, BitXor, Div, Mul, Shl, Shr, Sub};

    let Expr::Binary(operation) = expr else {
        return expr;
    };
    without_parentheses(
        match (
            integer(&operation.left),
            operation.op,
            integer(&operation.right),
        ) {
            (_, Add(_) | Sub(_) | BitOr(_) | BitXor(_) | Shl(_) | Shr(_), Some(0))
            | (_, Mul(_) | Div(_), Some(1)) => &operation.left,
            (Some(0), Add(_) | BitOr(_) | BitXor(_), _) | (Some(1), Mul(_), _) => &operation.right,
            _ => expr,
        },
    )
}

fn integer(expr: &Expr) -> Option<u128> {
    match without_parentheses(expr) {
        Expr::Lit(syn::ExprLit {
            lit: Lit::Int(number),
            ..
        }) => number.base10_parse().ok(),
        _ => None,
    }
}
