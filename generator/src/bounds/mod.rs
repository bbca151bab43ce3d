//! The bounds of `--bound`, each of which overrides the scope for one field, parameter or type.
//!
//! What a bound means depends on what it is found on: `Node=5` is a count of objects, and
//! `Node.key=5` is one value. So it is parsed without the crate, and a layout asks for it as a
//! count or as a domain. A bound that no layout asks for is most likely a typo, so each notes
//! whether it was used.

mod parse;

use repok_model::schema::integer_range;
use repok_model::space::{Domain, Interval, Pool};
use repok_model::suite::is_called;
use repok_model::{Error, Result};
use std::cell::Cell;
use std::collections::HashSet;

/// The most objects or items that a bound may ask for.
const MAX_COUNT: i128 = 1_000_000;
/// A range of whole floats is listed value by value, so it must be shorter than this.
const MAX_FLOAT_STEPS: u128 = 1 << 20;

#[derive(Default)]
pub struct Bounds(Vec<Bound>);

impl Bounds {
    /// Of two bounds on one thing, the later wins.
    pub fn parse(texts: &[String]) -> Result<Bounds> {
        let mut bounds: Vec<Bound> = Vec::new();
        for text in texts {
            let bound = parse::bound(text.trim()).map_err(|why| {
                Error::usage(format!("malformed bound `{text}`: {why}")).help(
                    "write it as Node=5, Node.key=1..=3, Node.key=[1,5,9], Heap.data.len=0..=4, \
                     insert.key=0..=3, u8=0..=2, Node.left=link(Tree.nodes) or \
                     Span=via(Span::new)",
                )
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
        let bounds = self.0.iter();
        bounds.map(|bound| (bound.text.as_str(), bound.is_used.get()))
    }

    /// Whether a bound says how a type is built, which its stored values depend on.
    pub fn is_via(text: &str) -> bool {
        parse::bound(text.trim()).is_ok_and(|bound| matches!(bound.values, Values::Via(_)))
    }

    /// Refuses an interval of floats, for a search that would try every value.
    pub fn check_countable(&self) -> Result<()> {
        match self
            .0
            .iter()
            .find(|bound| bound.values.interval().is_some())
        {
            Some(bound) => Err(bound
                .refuse("an interval has too many values to try them all")
                .help("give a list, or use --method symbolic or --method random")),
            None => Ok(()),
        }
    }

    /// The bounds that have a type built by a function.
    pub(crate) fn vias(&self) -> impl Iterator<Item = Via<'_>> {
        self.0.iter().filter_map(|bound| match &bound.values {
            Values::Via(function) => Some(Via {
                type_name: bound.target.join("."),
                function,
            }),
            _ => None,
        })
    }

    /// The last bound on one of `owners`, followed by exactly `path`. For `Heap.data.len`, the
    /// owner is `Heap` and the path is `data`, `len`.
    ///
    /// All bounds that fit are marked as used, except for links: one of those is of use only if
    /// its arena is found as well.
    pub(crate) fn find(&self, owners: &[String], path: &[&str]) -> Option<&Bound> {
        let mut last = None;
        for bound in self.0.iter().filter(|bound| bound.is_on(owners, path)) {
            if bound.link().is_none() {
                bound.mark_used();
            }
            last = Some(bound);
        }
        last
    }
}

pub(crate) struct Bound {
    /// What the user wrote, without needless spaces.
    text: String,
    /// The names before the equals sign, split at dots.
    target: Vec<String>,
    values: Values,
    is_used: Cell<bool>,
}

/// What follows the equals sign.
enum Values {
    One(Literal),
    /// Both ends are included.
    Range(Literal, Literal),
    List(Vec<Literal>),
    Link(Link),
    /// The path of the function.
    Via(String),
}

impl Values {
    /// The ends of a range of which at least one is written as a float.
    fn interval(&self) -> Option<[f64; 2]> {
        match *self {
            Values::Range(Literal::Float(low), Literal::Float(high)) => Some([low, high]),
            Values::Range(Literal::Integer(low), Literal::Float(high)) => Some([low as f64, high]),
            Values::Range(Literal::Float(low), Literal::Integer(high)) => Some([low, high as f64]),
            _ => None,
        }
    }
}

#[derive(Clone, Copy)]
enum Literal {
    Integer(i128),
    Float(f64),
    Char(char),
    Bool(bool),
}

/// `Span=via(Span::new)`: a type is built by a function.
pub(crate) struct Via<'a> {
    pub type_name: String,
    pub function: &'a str,
}

/// `link(Tree.nodes)`: an integer is an index into an arena.
pub(crate) struct Link {
    /// The type that has the arena.
    pub owner: String,
    /// The field that is the arena.
    pub field: String,
    pub null: Option<Null>,
    /// The index of the first item.
    pub base: Option<i128>,
}

/// The index that leads nowhere.
#[derive(Clone, Copy)]
pub(crate) enum Null {
    Never,
    /// The greatest value of the index's type.
    Max,
    Value(i128),
}

/// The least and the most objects or items.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Count {
    pub min: u32,
    pub max: u32,
}

impl Count {
    pub fn up_to(max: u32) -> Count {
        Count { min: 0, max }
    }
}

impl From<Count> for Pool {
    fn from(Count { min, max }: Count) -> Pool {
        Pool { min, max }
    }
}

impl Bound {
    pub fn link(&self) -> Option<&Link> {
        match &self.values {
            Values::Link(link) => Some(link),
            _ => None,
        }
    }

    /// The text after the equals sign.
    pub fn values(&self) -> &str {
        self.text.split_once('=').map_or("", |(_, values)| values)
    }

    pub fn mark_used(&self) {
        self.is_used.set(true);
    }

    /// The bound as a number of objects or items. One number is the most.
    pub fn count(&self) -> Result<Count> {
        use Literal::Integer;

        match self.values {
            Values::One(Integer(max @ 0..=MAX_COUNT)) => Ok(Count::up_to(max as u32)),
            Values::Range(Integer(min @ 0..), Integer(max @ 0..=MAX_COUNT)) => Ok(Count {
                min: min as u32,
                max: max as u32,
            }),
            _ => Err(self.refuse(&format!(
                "a count must be a number or a range, from 0 to {MAX_COUNT}"
            ))),
        }
    }

    /// The bound as the values of a scalar of this type.
    pub fn domain(&self, ty: &str) -> Result<Domain> {
        match &self.values {
            Values::One(only) => self.list([*only], ty),
            Values::List(literals) => self.list(literals.iter().copied(), ty),
            Values::Range(low, high) => self.range(*low, *high, ty),
            Values::Link(_) | Values::Via(_) => {
                Err(self.refuse(&format!("it cannot give the values of a `{ty}`")))
            }
        }
    }

    pub fn refuse(&self, why: &str) -> Error {
        Error::usage(format!("the bound `{}` does not fit: {why}", self.text))
            .help("see the forms of --bound in `repok run --help`")
    }

    fn is_on(&self, owners: &[String], path: &[&str]) -> bool {
        if self.target.len() <= path.len() {
            return false;
        }

        let (owner, rest) = self.target.split_at(self.target.len() - path.len());
        rest == path && owners.iter().any(|name| is_called(name, &owner.join("::")))
    }

    /// The codes of floats are not evenly spaced, and those of characters have a gap. So a range
    /// of either becomes a list.
    fn range(&self, low: Literal, high: Literal, ty: &str) -> Result<Domain> {
        match (low, high) {
            (Literal::Integer(low), Literal::Integer(high))
                if is_float(ty) && high.abs_diff(low) < MAX_FLOAT_STEPS =>
            {
                return self.list((low..=high).map(Literal::Integer), ty);
            }
            (Literal::Char(low), Literal::Char(high)) if low <= high => {
                return self.list((low..=high).map(Literal::Char), ty);
            }
            _ => {}
        }

        if !is_float(ty) {
            let low = self.code(low, ty)?;
            let high = self.code(high, ty)?;
            if low <= high {
                return Ok(Domain::Range { low, high });
            }
        }
        if let (Some([low, high]), true) = (self.values.interval(), is_float(ty))
            && low <= high
        {
            let interval = Interval {
                low: low.to_bits(),
                high: high.to_bits(),
                is_narrow: ty == "f32",
            };
            return Ok(Domain::Reals { interval });
        }
        Err(self.refuse("the range is empty, or has too many steps; give a list"))
    }

    /// The values keep the user's order. One that is repeated counts once.
    fn list(&self, literals: impl IntoIterator<Item = Literal>, ty: &str) -> Result<Domain> {
        let mut seen = HashSet::new();
        let mut values = Vec::new();
        for literal in literals {
            let code = self.code(literal, ty)?;
            if seen.insert(code) {
                values.push(code);
            }
        }
        Ok(Domain::List { values })
    }

    /// The integer that stands for a literal of this type in a domain.
    fn code(&self, literal: Literal, ty: &str) -> Result<i128> {
        let fits =
            |value| integer_range(ty).is_some_and(|(low, high)| (low..=high).contains(&value));

        match (literal, ty) {
            (Literal::Bool(value), "bool") => Ok(value.into()),
            (Literal::Char(value), "char") => Ok(value as i128),
            (Literal::Float(value), "f32" | "f64") => Ok(float_code(ty, value)),
            (Literal::Integer(value), "f32" | "f64") => Ok(float_code(ty, value as f64)),
            (Literal::Integer(value), _) if fits(value) => Ok(value),
            _ => Err(self.refuse(&format!("not all of its values are of the type `{ty}`"))),
        }
    }
}

/// Whether the name of a primitive is that of a float.
pub(crate) fn is_float(ty: &str) -> bool {
    ty.starts_with('f')
}

/// The bits of a float of this type, which stand for it in a domain.
pub(crate) fn float_code(ty: &str, value: f64) -> i128 {
    if ty == "f32" {
        (value as f32).to_bits().into()
    } else {
        value.to_bits().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(text: &str) -> Bound {
        parse::bound(text).unwrap()
    }

    #[test]
    fn one_number_is_a_maximum_for_a_count_and_a_value_for_a_field() {
        assert_eq!(bound("Node=5").count().unwrap(), Count { min: 0, max: 5 });
        assert_eq!(
            bound("Node = 5..=5").count().unwrap(),
            Count { min: 5, max: 5 }
        );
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
            assert!(parse::bound(text).is_err(), "{text}");
        }
    }
}
