//! Draws a fresh value for a node.

use super::Fuzzer;
use crate::bounds::float_code;
use repok_model::space::{Domain, Node, NodeId, Variant};
use repok_model::value::{Head, Term};
use std::iter::repeat_n;

/// A fresh collection has fewer items than this. Changes make longer ones.
const FRESH_ITEMS: usize = 5;

impl Fuzzer<'_> {
    /// Calls nest no deeper than `depth` in the value, unless they must. The node must have a value.
    pub(super) fn fresh(&mut self, node: NodeId, depth: u32) -> Term {
        if let Some(kept) = self.reused(node) {
            return kept;
        }

        let inputs = self.inputs;
        let depth = depth.max(inputs.depth(node).unwrap_or(0));
        let term = |head, parts| Term { node, head, parts };
        match inputs.node(node) {
            Node::Scalar { domain } => term(Head::Number(self.scalar(node, domain)), Vec::new()),
            Node::Text { .. } => term(Head::Text(self.scalars.text()), Vec::new()),
            Node::Product { parts, .. } => term(
                Head::Product,
                self.fresh_parts(parts.fields.iter().copied(), depth),
            ),
            Node::Sum { variants, .. } => {
                let Variant { index, parts } = self.fitting_variant(variants, depth);
                let fields = parts.fields.iter().copied();
                term(Head::Variant(*index), self.fresh_parts(fields, depth))
            }
            Node::Optional { item, .. } => {
                let count = self.below(2);
                let parts = self.fresh_parts(repeat_n(*item, count), depth);
                term(Head::Variant(count as u32), parts)
            }
            Node::Sequence { item, .. } => term(Head::Items, self.fresh_items(*item, depth)),
            Node::Keyed { key, value, .. } => {
                let sides: Vec<NodeId> = [*key].into_iter().chain(*value).collect();
                let count = self.item_count(&sides, depth);
                let nodes = sides.iter().flat_map(|&side| repeat_n(side, count));
                term(
                    Head::Items,
                    self.fresh_parts(nodes, depth.saturating_sub(1)),
                )
            }
            Node::Calls { first, later, .. } => {
                term(Head::Calls, self.fresh_calls(*first, *later, depth))
            }
            Node::Payload { .. }
            | Node::Index { .. }
            | Node::Pointer { .. }
            | Node::Made { .. } => {
                unreachable!("only the space of a search has such a node")
            }
        }
    }

    pub(super) fn fresh_parts(
        &mut self,
        nodes: impl Iterator<Item = NodeId>,
        depth: u32,
    ) -> Vec<Term> {
        nodes.map(|node| self.fresh(node, depth)).collect()
    }

    /// A part of a kept test, some of the time.
    fn reused(&mut self, node: NodeId) -> Option<Term> {
        let times_in_four = match self.inputs.node(node) {
            // Most fresh arguments of a constructor are refused.
            Node::Calls { .. } => 3,
            Node::Scalar { .. } | Node::Text { .. } | Node::Sequence { .. } => 1,
            _ => 0,
        };

        let kept = self.kept_parts.get(&node)?;
        let is_reused = self.scalars.below(4) < times_in_four;
        is_reused.then(|| kept[self.scalars.below(kept.len())].clone())
    }

    fn scalar(&mut self, node: NodeId, domain: &Domain) -> i128 {
        match (self.inputs.primitive(node), domain) {
            (Some("bool"), _) => self.below(2) as i128,
            (Some("char"), _) => self.scalars.char() as i128,
            (Some("usize"), &Domain::Range { low, high }) => self.scalars.size(low, high),
            (_, &Domain::Range { low, high }) => self.scalars.integer(low, high),
            (float, _) => float_code(float.unwrap_or_default(), self.scalars.float()),
        }
    }

    /// One of the variants that have a value within this depth.
    fn fitting_variant<'v>(&mut self, variants: &'v [Variant], depth: u32) -> &'v Variant {
        let fits = |variant: &&Variant| self.fit(&variant.parts.fields, depth);
        let fitting: Vec<&Variant> = variants.iter().filter(fits).collect();
        fitting[self.below(fitting.len())]
    }

    fn fresh_items(&mut self, item: NodeId, depth: u32) -> Vec<Term> {
        // Bytes are often text.
        if self.inputs.primitive(item) == Some("u8") && self.one_in(2) {
            let byte_term = |byte: u8| Term {
                node: item,
                head: Head::Number(byte.into()),
                parts: Vec::new(),
            };
            return self.scalars.text().bytes().map(byte_term).collect();
        }

        let count = self.item_count(&[item], depth);
        self.fresh_parts(repeat_n(item, count), depth.saturating_sub(1))
    }

    /// How many items a collection gets, each of which is made of these nodes.
    fn item_count(&mut self, nodes: &[NodeId], depth: u32) -> usize {
        if self.fit(nodes, depth.saturating_sub(1)) {
            self.below(FRESH_ITEMS)
        } else {
            0
        }
    }

    /// A constructor, and then methods for as long as a coin says so and the depth allows.
    fn fresh_calls(&mut self, constructor: NodeId, method: NodeId, depth: u32) -> Vec<Term> {
        let mut calls = vec![self.fresh(constructor, depth - 1)];
        for depth_left in (1..depth).rev() {
            if !self.fit(&[method], depth_left - 1) || self.one_in(3) {
                break;
            }
            calls.push(self.fresh(method, depth_left - 1));
        }
        calls
    }

    /// Whether each node has a value within this depth.
    fn fit(&self, nodes: &[NodeId], depth: u32) -> bool {
        let needed = self.inputs.depth_of_all(nodes);
        needed.is_some_and(|needed| needed <= depth)
    }
}
