//! The inputs of a routine, from the types of its parameters and their bounds.
//!
//! Choices are *lazy*. One that the assignment does not make takes its least alternative, and the
//! others are tried only once a run has read it. So a routine that looks only at the root of a tree
//! has a few paths, and not one for every tree.

mod alternatives;
mod encoding;
mod feeder;
mod naming;
mod slots;
mod stretching;

pub(crate) use stretching::Stretched;

use super::feed::Feed;
use super::variables::Variables;
use super::{Alternatives, Assignment, Chosen, InputMaker, Slot};
use crate::term::Terms;
use repok_model::schema::{Kind, Schema};
use repok_model::space::{Node, Space};
use slots::Slots;

/// One parameter of a routine. The nodes of its schema and of its space have the same numbers.
pub struct Parameter {
    pub name: String,
    /// Its type.
    pub schema: Schema,
    /// Its bounds.
    pub space: Space,
}

pub(crate) struct Typed<'a> {
    parameters: &'a [Parameter],
    /// The [`eager_nodes`] of each parameter.
    is_eager: Vec<Vec<bool>>,
    slots: Slots<'a>,
    variables: Variables,
    /// Whether the last input, if it passed a bound, might not with other values of its unread
    /// parts. If so, leaving it out may lose a path.
    pub(crate) may_fit_otherwise: bool,
}

impl<'a> Typed<'a> {
    pub(crate) fn new(parameters: &'a [Parameter]) -> Typed<'a> {
        Typed {
            parameters,
            is_eager: parameters.iter().map(eager_nodes).collect(),
            slots: Slots::new(parameters),
            variables: Variables::default(),
            may_fit_otherwise: false,
        }
    }

    /// A choice as a condition. `None` if it would say nothing to a reader.
    pub(crate) fn written(&self, chosen: Chosen) -> Option<String> {
        naming::written(&self.slots, chosen)
    }
}

impl InputMaker for Typed<'_> {
    fn feed(&mut self, assignment: &mut Assignment, terms: &mut Terms) -> Option<Feed> {
        self.may_fit_otherwise = false;

        let mut feed = Feed::default();
        for parameter in 0..self.parameters.len() {
            feeder::add_parameter(self, &mut feed, parameter, assignment, terms)?;
        }
        Some(feed)
    }

    fn alternatives(&self, slot: Slot, earlier: &[Chosen]) -> Alternatives {
        alternatives::of(&self.slots, slot, earlier)
    }
}

/// For each node, whether code looks at such a value while it is being built, as a set does at its
/// keys. That is before any byte is marked, so the choices of those nodes cannot be lazy.
fn eager_nodes(Parameter { schema, space, .. }: &Parameter) -> Vec<bool> {
    let is_looked_at = |(kind, node): (&Kind, &Node)| match (kind, node) {
        (_, Node::Keyed { .. } | Node::Made { .. } | Node::Calls { .. }) => true,
        (Kind::Call(_), Node::Scalar { .. }) => true,
        (Kind::Scalar(ty), _) => ty == "char",
        _ => false,
    };
    let mut is_eager: Vec<bool> = schema
        .nodes
        .iter()
        .zip(&space.nodes)
        .map(is_looked_at)
        .collect();

    // Whatever can hold an eager node is eager too, since it decides whether that code runs.
    let parts = |holder: usize| match &space.nodes[holder] {
        Node::Pointer { heap, .. } => vec![space.heaps[*heap as usize].item],
        node => node.children(),
    };
    loop {
        let holds_eager = |node| parts(node).iter().any(|&part| is_eager[part as usize]);
        match (0..is_eager.len()).find(|&node| !is_eager[node] && holds_eager(node)) {
            Some(holder) => is_eager[holder] = true,
            None => return is_eager,
        }
    }
}
