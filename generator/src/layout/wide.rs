//! Makes the space of a symbolic search, in which the scope bounds no number and no character.
//!
//! The solver does not try values one by one, so they can have their whole range. The user's
//! bounds must still hold, though, and a layout does not say where a domain came from. So the type
//! is laid out at scopes 1 and 2: what differs between those is what the scope bounds.

use super::{Layout, Limits, Place, layout};
use repok_model::Result;
use repok_model::schema::{Kind, Schema, integer_range};
use repok_model::space::{Domain, Node, Space};
use repok_source::Crate;
use repok_source::ty::Ty;

const ANY_CHAR: Domain = Domain::Range {
    low: 0,
    high: char::MAX as i128,
};

pub struct Widened {
    /// The type's layout at the scope, as any other search has it.
    pub usual: Layout,
    /// The space of that layout, without the scope's bounds on scalars.
    pub wide: Space,
}

/// `flat_length` is the greatest length of the texts and of the lists of scalars that have no
/// bound, if that is not to be the scope.
pub fn widened(
    krate: &Crate,
    ty: &Ty,
    place: &Place,
    limits: &Limits,
    flat_length: Option<u32>,
) -> Result<Widened> {
    let at_scope = |scope| layout(krate, ty, place, &Limits { scope, ..*limits });
    let usual = at_scope(limits.scope)?;
    let at_one = at_scope(1)?.space;
    let at_two = at_scope(2)?.space;

    let mut wide = usual.space.clone();
    let probes = at_one.nodes.iter().zip(&at_two.nodes);
    for (id, (node, (one, two))) in wide.nodes.iter_mut().zip(probes).enumerate() {
        let by_scope = ByScope::between(one, two);
        let flat_length = flat_length.filter(|_| by_scope.length);

        match node {
            Node::Scalar { domain } if by_scope.values => {
                if let Some(whole) = whole_range(&usual.schema, id) {
                    *domain = whole;
                }
            }
            Node::Text { chars, max, .. } => {
                if by_scope.values {
                    *chars = ANY_CHAR;
                }
                *max = flat_length.unwrap_or(*max);
            }
            Node::Sequence { item, max, .. }
                if matches!(usual.space.nodes[*item as usize], Node::Scalar { .. }) =>
            {
                *max = flat_length.unwrap_or(*max);
            }
            _ => {}
        }
    }
    Ok(Widened { usual, wide })
}

/// What the scope bounds of one node.
struct ByScope {
    values: bool,
    length: bool,
}

impl ByScope {
    /// Compares the node as it is at two scopes.
    fn between(one: &Node, two: &Node) -> ByScope {
        match (one, two) {
            (
                Node::Text { chars, max, .. },
                Node::Text {
                    chars: other_chars,
                    max: other_max,
                    ..
                },
            ) => ByScope {
                values: chars != other_chars,
                length: max != other_max,
            },
            // Any other node has values or a length, and not both.
            _ => ByScope {
                values: one != two,
                length: one != two,
            },
        }
    }
}

/// All the values of a scalar's type. Those of a float are all its bits.
pub(super) fn whole_range(schema: &Schema, node: usize) -> Option<Domain> {
    let mut kind = &schema.nodes[node];
    // A `NonZero` names its integer type by its argument.
    if let Kind::Call(step) = kind
        && let Some(&(_, argument)) = step.arguments.first()
    {
        kind = &schema.nodes[argument as usize];
    }

    match kind {
        Kind::Scalar(ty) => Some(match integer_range(&ty.replace('f', "u")) {
            Some((low, high)) => Domain::Range { low, high },
            None => ANY_CHAR,
        }),
        _ => None,
    }
}
