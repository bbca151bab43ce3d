//! Parses one bound. What follows its equals sign is a Rust expression, so syn reads that.
//!
//! Each error here is a reason that completes "malformed bound `…`: ".

use super::{Bound, Link, Literal, Null, Values};
use repok_source::syntax::one_line;
use std::cell::Cell;
use syn::{Expr, Lit};

const MAX_LENGTH: usize = 100_000;
/// syn recurses into brackets, and too many would overflow the stack.
const MAX_BRACKETS: usize = 8;

pub(super) fn bound(text: &str) -> Result<Bound, String> {
    let (target, written) = text.split_once('=').ok_or("it has no `=`")?;

    let target: Vec<String> = target.split('.').map(|name| name.trim().into()).collect();
    if !target.iter().all(|name| is_name(name)) {
        return Err("what stands before `=` is not a name".into());
    }
    let values = values(written)?;

    // The text is stored, so two spellings of one bound should come out the same. But a space
    // between quotes is a value.
    let tidied = if written.contains('\'') || via_function(written).is_some() {
        written.trim().to_string()
    } else {
        written.replace(' ', "")
    };
    Ok(Bound {
        text: format!("{}={tidied}", target.join(".")),
        target,
        values,
        is_used: Cell::new(false),
    })
}

/// A name may be a path, as in `tree::Node`, or raw, as in `r#type`.
fn is_name(name: &str) -> bool {
    let is_allowed = |c: char| c.is_alphanumeric() || "_:#".contains(c);
    !name.is_empty() && name.chars().all(is_allowed)
}

fn values(text: &str) -> Result<Values, String> {
    if text.len() > MAX_LENGTH || text.matches(['(', '[', '{']).count() > MAX_BRACKETS {
        return Err("it is too long".into());
    }
    let expression =
        syn::parse_str(text).map_err(|_| "what follows `=` is not a number, a range or a list")?;

    match (&expression, via_function(text)) {
        (Expr::Call(_), Some(function)) => Ok(Values::Via(function.trim().into())),
        (Expr::Call(call), _) if one_line(&call.func) == "link" => link(call).map(Values::Link),
        (Expr::Range(written), _) => range(written),
        (Expr::Array(list), _) if list.elems.is_empty() => Err("the list is empty".into()),
        (Expr::Array(list), _) => {
            let literals: Result<_, _> = list.elems.iter().map(literal).collect();
            literals.map(Values::List)
        }
        _ => literal(&expression).map(Values::One),
    }
}

/// What stands between the brackets of `via(…)`.
fn via_function(text: &str) -> Option<&str> {
    text.trim().strip_prefix("via(")?.strip_suffix(')')
}

fn range(range: &syn::ExprRange) -> Result<Values, String> {
    let (Some(start), Some(end)) = (&range.start, &range.end) else {
        return Err("a range needs both ends".into());
    };

    let high = match (range.limits, literal(end)?) {
        (syn::RangeLimits::Closed(_), end) => end,
        (_, Literal::Integer(end)) => Literal::Integer(end.saturating_sub(1)),
        _ => return Err("write this range with `..=`".into()),
    };
    let low = literal(start)?;

    match (low, high) {
        (Literal::Integer(low), Literal::Integer(high)) if low > high => {
            Err("the range is empty".into())
        }
        _ => Ok(Values::Range(low, high)),
    }
}

/// Parses `link(Tree.nodes, null=MAX, base=1)`.
fn link(call: &syn::ExprCall) -> Result<Link, String> {
    let Some(Expr::Field(arena)) = call.args.first() else {
        return Err("a link names its arena by type and field".into());
    };
    let mut link = Link {
        owner: one_line(&arena.base).replace(' ', ""),
        field: one_line(&arena.member),
        null: None,
        base: None,
    };

    for option in call.args.iter().skip(1) {
        let Expr::Assign(option) = option else {
            return Err("a link takes only `null=` and `base=`".into());
        };

        let value = one_line(&option.right);
        match (one_line(&option.left).as_str(), literal(&option.right)) {
            ("null", _) if value == "none" => link.null = Some(Null::Never),
            ("null", _) if value.ends_with("MAX") => link.null = Some(Null::Max),
            ("null", Ok(Literal::Integer(null))) => link.null = Some(Null::Value(null)),
            // The limit leaves room to add the arena's length.
            ("base", Ok(Literal::Integer(base))) if base.abs() < 1 << 64 => link.base = Some(base),
            _ => {
                let why = "`null=` takes a number, MAX or none, and `base=` takes a number";
                return Err(why.into());
            }
        }
    }
    Ok(link)
}

fn literal(expression: &Expr) -> Result<Literal, String> {
    let found = match expression {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(integer) => integer.base10_parse().ok().map(Literal::Integer),
            Lit::Float(float) => float.base10_parse().ok().map(Literal::Float),
            Lit::Char(character) => Some(Literal::Char(character.value())),
            Lit::Byte(byte) => Some(Literal::Integer(byte.value().into())),
            Lit::Bool(boolean) => Some(Literal::Bool(boolean.value)),
            _ => None,
        },
        Expr::Unary(unary) if matches!(unary.op, syn::UnOp::Neg(_)) => {
            match literal(&unary.expr)? {
                Literal::Integer(integer) => Some(Literal::Integer(-integer)),
                Literal::Float(float) => Some(Literal::Float(-float)),
                _ => None,
            }
        }
        _ => None,
    };

    found.ok_or_else(|| {
        let written = one_line(expression);
        format!("`{written}` is not a number, a character or a boolean")
    })
}
