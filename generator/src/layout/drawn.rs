//! Lays out the inputs of a subject whose values are drawn.
//!
//! Nothing bounds such values. An integer has its whole range. The domain of a character or a float
//! only says which are the plainest, for shrinking: any other may be drawn too.

use super::builder::Builder;
use super::wide::whole_range;
use super::{Layout, with_smallest_limits};
use crate::bounds::{float_code, is_float};
use repok_model::Result;
use repok_model::schema::Kind;
use repok_model::space::{Domain, Node};
use repok_source::Crate;
use repok_source::ty::Ty;

/// One layout for all the inputs, so that a part of one can be used in another. Its root is the
/// tuple of them.
pub fn drawn(krate: &Crate, inputs: Vec<Ty>) -> Result<Layout> {
    let mut layout = with_smallest_limits(|limits| {
        let builder = Builder::new(krate, limits).for_tests();
        builder.lay_out_drawn(&Ty::Tuple(inputs))
    })?;

    let schema = &layout.schema;
    for (id, node) in layout.space.nodes.iter_mut().enumerate() {
        match (node, &schema.nodes[id]) {
            (Node::Scalar { domain }, Kind::Scalar(ty)) if ty == "char" => *domain = plain_chars(),
            (Node::Scalar { domain }, Kind::Scalar(ty)) if is_float(ty) => {
                let values = vec![float_code(ty, 0.0), float_code(ty, 1.0)];
                *domain = Domain::List { values };
            }
            (_, Kind::Scalar(ty)) if ty == "bool" => {}
            (Node::Scalar { domain }, _) => {
                *domain = whole_range(schema, id).unwrap_or(domain.clone());
            }
            (Node::Text { chars, .. }, _) => *chars = plain_chars(),
            _ => {}
        }
    }
    Ok(layout)
}

/// A few that stand for letters and digits, and then the others that can be read.
fn plain_chars() -> Domain {
    let first = ['a', '1', 'x'];
    let others = ('!'..='~').filter(|c| !first.contains(c));
    let values = first.into_iter().chain(others).map(|c| c as i128);
    Domain::List {
        values: values.collect(),
    }
}
