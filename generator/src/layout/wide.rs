//! The space of a symbolic search, in which the scope bounds no integer and no character.

use super::{Layout, Limits, Place, layout};
use repok_model::Result;
use repok_model::schema::{Kind, integer_range};
use repok_model::space::{Domain, Node, Space};
use repok_source::Crate;
use repok_source::ty::Ty;

/// What the scope bounds is what differs between two scopes. `flat` is the length of the texts and of the lists of
/// scalars that have no bound, if that is not the scope.
pub fn widened(
    krate: &Crate,
    ty: &Ty,
    place: &Place,
    limits: &Limits,
    flat: Option<u32>,
) -> Result<(Layout, Space)> {
    let at = |scope| layout(krate, ty, place, &Limits { scope, ..*limits });
    let (own, first, second) = (at(limits.scope)?, at(1)?.space, at(2)?.space);
    let (mut space, kinds, chars) = (
        own.space.clone(),
        &own.schema.nodes,
        Domain::Range {
            low: 0,
            high: char::MAX as i128,
        },
    );
    for ((node, kind), pair) in space
        .nodes
        .iter_mut()
        .zip(kinds)
        .zip(first.nodes.iter().zip(&second.nodes))
    {
        // A `NonZero` names its integer by its argument.
        let kind = if let Kind::Call(step) = kind {
            step.arguments
                .first()
                .map_or(kind, |own| &kinds[own.1 as usize])
        } else {
            kind
        };
        match (node, kind, pair) {
            (Node::Scalar { domain }, Kind::Scalar(ty), _)
                if pair.0 != pair.1 && !ty.starts_with('f') =>
            {
                *domain = integer_range(ty)
                    .map_or(chars.clone(), |(low, high)| Domain::Range { low, high });
            }
            (
                Node::Text {
                    chars: own, max, ..
                },
                _,
                (
                    Node::Text {
                        chars: a, max: x, ..
                    },
                    Node::Text {
                        chars: b, max: y, ..
                    },
                ),
            ) => {
                *own = if a == b { own.clone() } else { chars.clone() };
                *max = flat.filter(|_| x != y).unwrap_or(*max);
            }
            (Node::Sequence { item, max, .. }, _, (a, b))
                if a != b && matches!(own.space.nodes[*item as usize], Node::Scalar { .. }) =>
            {
                *max = flat.unwrap_or(*max);
            }
            _ => {}
        }
    }
    Ok((own, space))
}
