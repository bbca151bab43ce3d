//! Parses `--bound`, and keeps track of which bounds were used.

use repok_model::schema::integer_range;
use repok_model::space::Domain;
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use repok_source::syntax::one_line;
use std::cell::Cell;
use syn::{Expr, Lit};

/// The most objects or items that a bound may ask for.
const MAX_COUNT: i128 = 1_000_000;

#[derive(Default)]
pub struct Bounds(Vec<Bound>);

pub(crate) struct Bound {
    text: String,
    /// The names before the equals sign, split at dots.
    target: Vec<String>,
    values: Values,
    used: Cell<bool>,
}

#[derive(Debug, PartialEq)]
enum Values {
    One(Literal),
    Range(Literal, Literal),
    List(Vec<Literal>),
    Link(Link),
    /// The code of the function.
    Via(String),
}

/// An index into an arena.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Link {
    /// The arena's type, then its field.
    pub(crate) arena: (String, String),
    pub(crate) null: Option<Null>,
    /// The index of the first item.
    pub(crate) base: Option<i128>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Null {
    Never,
    /// The greatest value of the index's type.
    Max,
    Value(i128),
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Literal {
    Integer(i128),
    Float(f64),
    Char(char),
    Bool(bool),
}

impl Bounds {
    /// Of two bounds on one thing, the later wins.
    pub fn parse(texts: &[String]) -> Result<Bounds> {
        let mut bounds: Vec<Bound> = Vec::new();
        for text in texts {
            let bound = Bound::parse(text.trim()).map_err(|why| {
                Error::usage(format!("malformed bound `{text}`: {why}"))
                    .help("write it as Node=5, Node.key=1..=3, Node.key=[1,5,9], Heap.data.len=0..=4, insert.key=0..=3, u8=0..=2, Node.left=link(Tree.nodes) or Span=via(Span::new)")
            })?;
            bounds.retain(|earlier| earlier.target != bound.target);
            bounds.push(bound);
        }
        Ok(Bounds(bounds))
    }

    /// The bounds in sorted order, separated by spaces.
    pub fn describe(&self) -> String {
        let mut texts: Vec<&str> = self.0.iter().map(|bound| bound.text.as_str()).collect();
        texts.sort_unstable();
        texts.join(" ")
    }

    /// Each bound, and whether a layout has asked for it.
    pub fn usage(&self) -> impl Iterator<Item = (&str, bool)> {
        self.0
            .iter()
            .map(|bound| (bound.text.as_str(), bound.used.get()))
    }

    /// Each type that is to be built by a function, with the code of that.
    pub(crate) fn functions(&self) -> impl Iterator<Item = (String, &str)> {
        self.0.iter().filter_map(|bound| match &bound.values {
            Values::Via(code) => Some((bound.target.join("."), code.as_str())),
            _ => None,
        })
    }

    /// Whether a bound says how a type is built, which its stored values depend on.
    pub fn is_via(text: &str) -> bool {
        Bound::parse(text.trim()).is_ok_and(|bound| matches!(bound.values, Values::Via(_)))
    }

    /// The last bound on one of `owners`, followed by exactly `path`. A link counts as used only once its arena
    /// has been found.
    pub(crate) fn find(&self, owners: &[String], path: &[&str]) -> Option<&Bound> {
        let is_on = |bound: &&Bound| {
            let Some(split) = bound
                .target
                .len()
                .checked_sub(path.len())
                .filter(|&split| split > 0)
            else {
                return false;
            };
            bound.target[split..] == *path
                && owners
                    .iter()
                    .any(|owner| is_called(owner, &bound.target[..split].join("::")))
        };
        self.0
            .iter()
            .filter(is_on)
            .inspect(|bound| bound.used.set(bound.used.get() || bound.link().is_none()))
            .last()
    }
}

impl Bound {
    fn parse(text: &str) -> Result<Bound, String> {
        let (target, values) = text.split_once('=').ok_or("it has no `=`")?;
        let target: Vec<String> = target
            .split('.')
            .map(|name| name.trim().to_string())
            .collect();
        let is_name = |name: &String| {
            !name.is_empty()
                && name
                    .chars()
                    .all(|c| c.is_alphanumeric() || "_:#".contains(c))
        };
        if !target.iter().all(is_name) {
            return Err("what stands before `=` is not a name".into());
        }
        if values.len() > 100_000 || values.matches(['(', '[', '{']).count() > 8 {
            return Err("it is too long".into());
        }
        let via = values
            .trim()
            .strip_prefix("via(")
            .and_then(|rest| rest.strip_suffix(')'));
        let parsed = match syn::parse_str(values)
            .map_err(|_| "what follows `=` is not a number, a range or a list")?
        {
            Expr::Call(_) if via.is_some() => Values::Via(via.unwrap_or_default().trim().into()),
            Expr::Call(call) if one_line(&call.func) == "link" => Values::Link(link(&call)?),
            Expr::Range(range) => {
                let (Some(low), Some(high)) = (&range.start, &range.end) else {
                    return Err("a range needs both ends".into());
                };
                let is_open = matches!(range.limits, syn::RangeLimits::HalfOpen(_));
                let high = match literal(high)? {
                    Literal::Integer(high) => Literal::Integer(high.saturating_sub(is_open.into())),
                    _ if is_open => return Err("write this range with `..=`".into()),
                    high => high,
                };
                Values::Range(literal(low)?, high)
            }
            Expr::Array(list) if list.elems.is_empty() => return Err("the list is empty".into()),
            Expr::Array(list) => {
                Values::List(list.elems.iter().map(literal).collect::<Result<_, _>>()?)
            }
            other => Values::One(literal(&other)?),
        };
        if matches!(parsed, Values::Range(Literal::Integer(low), Literal::Integer(high)) if low > high)
        {
            return Err("the range is empty".into());
        }
        let values = if values.contains('\'') || via.is_some() {
            values.trim().to_string()
        } else {
            values.replace(' ', "")
        };
        Ok(Bound {
            text: format!("{}={values}", target.join(".")),
            target,
            values: parsed,
            used: Cell::new(false),
        })
    }

    pub(crate) fn link(&self) -> Option<&Link> {
        if let Values::Link(link) = &self.values {
            Some(link)
        } else {
            None
        }
    }

    /// The text after the equals sign.
    pub(crate) fn values(&self) -> &str {
        self.text.split_once('=').map_or("", |(_, values)| values)
    }

    pub(crate) fn mark_used(&self) {
        self.used.set(true);
    }

    /// The least and the most objects or items. One number is the most.
    pub(crate) fn count(&self) -> Result<(u32, u32)> {
        match self.values {
            Values::One(Literal::Integer(most @ 0..=MAX_COUNT)) => Ok((0, most as u32)),
            Values::Range(
                Literal::Integer(least @ 0..),
                Literal::Integer(most @ 0..=MAX_COUNT),
            ) => Ok((least as u32, most as u32)),
            _ => Err(self.refuse(&format!(
                "a count must be a number or a range, from 0 to {MAX_COUNT}"
            ))),
        }
    }

    /// The values, for a scalar of this type.
    pub(crate) fn domain(&self, ty: &str) -> Result<Domain> {
        let code = |literal: &Literal| {
            let code = match (*literal, ty) {
                (Literal::Bool(value), "bool") => Some(value.into()),
                (Literal::Char(value), "char") => Some(value as i128),
                (Literal::Float(value), "f32" | "f64") => Some(float_code(ty, value)),
                (Literal::Integer(value), "f32" | "f64") => Some(float_code(ty, value as f64)),
                (Literal::Integer(value), _) => integer_range(ty)
                    .and_then(|(low, high)| (low..=high).contains(&value).then_some(value)),
                _ => None,
            };
            code.ok_or_else(|| {
                self.refuse(&format!("not all of its values are of the type `{ty}`"))
            })
        };
        let literals = match &self.values {
            Values::One(only) => vec![*only],
            Values::List(all) => all.clone(),
            Values::Range(Literal::Integer(low), Literal::Integer(high))
                if ty.starts_with('f') && high.abs_diff(*low) < 1 << 20 =>
            {
                (*low..=*high).map(Literal::Integer).collect()
            }
            Values::Range(Literal::Char(low), Literal::Char(high)) if low <= high => {
                (*low..=*high).map(Literal::Char).collect()
            }
            Values::Range(low, high) if !ty.starts_with('f') && code(low)? <= code(high)? => {
                return Ok(Domain::Range {
                    low: code(low)?,
                    high: code(high)?,
                });
            }
            Values::Link(_) | Values::Via(_) => {
                return Err(self.refuse(&format!("it cannot give the values of a `{ty}`")));
            }
            Values::Range(..) => {
                return Err(self.refuse("the range is empty, or has no whole steps; give a list"));
            }
        };
        let mut seen = std::collections::HashSet::new();
        let mut values = literals.iter().map(code).collect::<Result<Vec<_>>>()?;
        values.retain(|&value| seen.insert(value));
        Ok(Domain::List { values })
    }

    pub(crate) fn refuse(&self, why: &str) -> Error {
        Error::usage(format!("the bound `{}` does not fit: {why}", self.text))
            .help("see the forms of --bound in `repok run --help`")
    }
}

pub(crate) fn float_code(ty: &str, value: f64) -> i128 {
    if ty == "f32" {
        (value as f32).to_bits().into()
    } else {
        value.to_bits().into()
    }
}

fn link(call: &syn::ExprCall) -> Result<Link, String> {
    let Some(Expr::Field(arena)) = call.args.first() else {
        return Err("a link names its arena by type and field".into());
    };
    let owner = one_line(&arena.base).replace(' ', "");
    let mut link = Link {
        arena: (owner, one_line(&arena.member)),
        null: None,
        base: None,
    };
    for option in call.args.iter().skip(1) {
        let Expr::Assign(option) = option else {
            return Err("a link takes only `null=` and `base=`".into());
        };
        match (
            one_line(&option.left).as_str(),
            one_line(&option.right).as_str(),
            literal(&option.right),
        ) {
            ("null", "none", _) => link.null = Some(Null::Never),
            ("null", text, _) if text.ends_with("MAX") => link.null = Some(Null::Max),
            ("null", _, Ok(Literal::Integer(null))) => link.null = Some(Null::Value(null)),
            ("base", _, Ok(Literal::Integer(base))) if base.abs() < 1 << 64 => {
                link.base = Some(base)
            }
            _ => {
                return Err(
                    "`null=` takes a number, MAX or none, and `base=` takes a number".into(),
                );
            }
        }
    }
    Ok(link)
}

fn literal(expr: &Expr) -> Result<Literal, String> {
    let found = match expr {
        Expr::Lit(literal) => match &literal.lit {
            Lit::Int(n) => n.base10_parse().ok().map(Literal::Integer),
            Lit::Float(x) => x.base10_parse().ok().map(Literal::Float),
            Lit::Char(c) => Some(Literal::Char(c.value())),
            Lit::Byte(b) => Some(Literal::Integer(b.value().into())),
            Lit::Bool(b) => Some(Literal::Bool(b.value)),
            _ => None,
        },
        Expr::Unary(syn::ExprUnary {
            op: syn::UnOp::Neg(_),
            expr,
            ..
        }) => match literal(expr)? {
            Literal::Integer(n) => Some(Literal::Integer(-n)),
            Literal::Float(x) => Some(Literal::Float(-x)),
            _ => None,
        },
        _ => None,
    };
    found.ok_or_else(|| {
        format!(
            "`{}` is not a number, a character or a boolean",
            one_line(expr)
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(text: &str) -> Bound {
        Bound::parse(text).unwrap()
    }

    #[test]
    fn one_number_is_a_maximum_for_a_count_and_a_value_for_a_field() {
        assert_eq!(bound("Node=5").count().unwrap(), (0, 5));
        assert_eq!(bound("Node = 5..=5").count().unwrap(), (5, 5));
        assert_eq!(
            bound("Node.key=5").domain("u8").unwrap(),
            Domain::List { values: vec![5] }
        );
        assert_eq!(
            bound("Node.key=-1..3").domain("i8").unwrap(),
            Domain::Range { low: -1, high: 2 }
        );
        assert_eq!(
            bound("Node.key=[9, 1, 9]").domain("u8").unwrap(),
            Domain::List { values: vec![9, 1] }
        );
    }

    #[test]
    fn values_outside_the_type_are_refused() {
        assert!(bound("u8=0..=256").domain("u8").is_err());
        assert!(bound("N.k='a'").domain("u8").is_err());
        assert!(bound("Node=-1").count().is_err());
    }

    #[test]
    fn malformed_bounds_are_refused() {
        for text in [
            "Node",
            "=3",
            "Node=",
            "Node=3..=1",
            "Node=1..",
            "Node.=3",
            "Node=[]",
            "Node=many",
            "N.l=link()",
            "N.l=link(nodes)",
            "N.l=link(T.n, nil=0)",
            "N.l=link(T.n, base=MAX)",
            "N..k=1",
        ] {
            assert!(Bound::parse(text).is_err(), "{text}");
        }
    }
}
