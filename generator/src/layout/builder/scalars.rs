//! Adds the nodes of scalars and texts, with the values that each may take.

use super::{At, Builder, Integer, MAX_TAPES, as_link, call_on};
use crate::bounds::{Count, float_code};
use crate::layout::Place;
use repok_model::Result;
use repok_model::schema::{Kind, integer_range};
use repok_model::space::{Domain, Node};
use repok_source::ty::{SMALL_INTEGER, Ty};
use std::collections::BTreeSet;

/// The first payload inside a value. Each further position gets the next number.
const FIRST_PAYLOAD: i128 = 10;
/// The most values that an argument takes over from one field.
const MAX_HELD: u64 = 64;

impl<'a> Builder<'a> {
    /// `name` is that of the primitive that `ty` is written as.
    pub(super) fn add_scalar(&mut self, ty: &Ty, name: &str, at: &At<'a>) -> Result<u32> {
        // With a bound on it, a payload is an integer like any other.
        if *ty == Ty::Payload && self.bound_on(&at.place).is_none() {
            let payload = Node::Payload {
                first: FIRST_PAYLOAD,
            };
            return Ok(self.push(Kind::Scalar(SMALL_INTEGER.into()), payload));
        }

        let domain = self.domain(name, &at.place)?;
        let node = self.push(Kind::Scalar(name.into()), Node::Scalar { domain });

        if matches!(ty, Ty::Key(_)) {
            self.keys.push(node);
        }
        if integer_range(name).is_some() {
            self.integers.push(self.integer(node, name, at));
        }
        Ok(node)
    }

    /// The `NonZero` itself is the choice. Its argument is there only to name the integer type.
    pub(super) fn add_non_zero(&mut self, name: &str, at: &At<'a>) -> Result<u32> {
        let argument = self.push_product(Kind::Scalar(name.into()), Vec::new());

        let Some(domain) = without_zero(self.domain(name, &at.place)?) else {
            return Err(at.place.unbuildable("its bound must leave out 0".into()));
        };
        let kind = call_on("NonZero::new", argument, ".unwrap()");
        let node = self.push(kind, Node::Scalar { domain });

        if integer_range(name).is_some() {
            self.integers.push(Integer {
                is_non_zero: true,
                ..self.integer(node, name, at)
            });
        }
        Ok(node)
    }

    pub(super) fn add_text(&mut self, kind: Kind, at: &At<'a>) -> Result<u32> {
        let Count { min, max } = self.lengths(at)?;
        let chars = self.domain("char", &at.place)?;
        Ok(self.push(kind, Node::Text { chars, min, max }))
    }

    /// `u32=link(Tree.nodes)` makes a link of each `u32` that has no bound of its own.
    fn integer(&self, node: u32, ty: &str, at: &At<'a>) -> Integer<'a> {
        let mut at = at.clone();
        if at.link.is_none() && self.bound_on(&at.place).is_none() {
            at.link = as_link(self.bound_on_type(ty));
        }

        Integer {
            node,
            ty: ty.into(),
            at,
            is_non_zero: false,
        }
    }

    /// A bound on the place wins over one on the type, and that over the scope.
    fn domain(&self, ty: &str, place: &Place) -> Result<Domain> {
        // Both are looked up, so that a bound on the type counts as used even where it is
        // overridden.
        let on_type = self.bound_on_type(ty);
        if let Some(bound) = self.bound_on(place).or(on_type)
            && bound.link().is_none()
        {
            return bound.domain(ty);
        }

        let held = self.held_values(ty);
        Ok(held.unwrap_or_else(|| within_scope(ty, self.limits.scope.into())))
    }

    /// When calls are to reach values of the fields: the values of this type that those hold.
    fn held_values(&self, ty: &str) -> Option<Domain> {
        let mut values: Option<BTreeSet<i128>> = None;
        for (held_ty, domain) in self.held.as_ref()? {
            if held_ty == ty {
                let first_values = (0..domain.size().min(MAX_HELD)).map(|n| domain.nth(n));
                values.get_or_insert_default().extend(first_values);
            }
        }

        Some(Domain::List {
            values: values?.into_iter().collect(),
        })
    }
}

/// At scope 3, the numbers are 0 to 3 and the characters are `a` to `c`.
fn within_scope(ty: &str, scope: i128) -> Domain {
    if let Some((_, greatest)) = integer_range(ty) {
        return Domain::Range {
            low: 0,
            high: greatest.min(scope),
        };
    }

    match ty {
        "bool" => Domain::Range { low: 0, high: 1 },
        "char" => Domain::Range {
            low: 'a' as i128,
            high: 'a' as i128 + (scope - 1).clamp(0, 'z' as i128 - 'a' as i128),
        },
        _ => Domain::List {
            values: (0..=scope).map(|n| float_code(ty, n as f64)).collect(),
        },
    }
}

/// `None` if no value would be left, or if there are too many to list.
fn without_zero(domain: Domain) -> Option<Domain> {
    match domain {
        Domain::Range { low: 0, high } => Some(Domain::Range {
            low: 1,
            high: high.max(1),
        }),
        Domain::Range { low, high } if low > 0 || high < 0 => Some(domain),
        _ if domain.size() > MAX_TAPES as u64 => None,
        _ => {
            let listed = (0..domain.size()).map(|n| domain.nth(n));
            let values: Vec<i128> = listed.filter(|&value| value != 0).collect();
            (!values.is_empty()).then_some(Domain::List { values })
        }
    }
}
