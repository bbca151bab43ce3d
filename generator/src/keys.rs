//! Finds the keys in a routine's parameters, so that one test of each order class can be generated
//! directly.
//!
//! Code that only compares its keys cannot tell two tests apart whose keys are in the same order.
//! The test that stands for such a class is the one whose keys, over all its parameters, are the
//! first of their domain with none left out. With the keys `0..=9`, inserting 1 into `{0, 2}`
//! stands for inserting 5 into `{3, 8}` too.
//!
//! Each parameter's values are searched for separately. So a value may leave *gaps* among its
//! keys, as `{0, 2}` does, but no more than the other parameters have keys to fill.

use crate::layout::{Layout, Place};
use repok_model::shortcuts;
use repok_model::space::{Domain, Node, Parts, Space};
use repok_model::value::{Head, Value};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

/// The keys of one parameter.
#[derive(Clone, PartialEq)]
pub struct Keys {
    nodes: Vec<u32>,
    /// The most keys that the other parameters hold.
    pub gaps: u32,
    /// What the search can be told, unless some keys are no choices of their own.
    pub shortcut: Option<shortcuts::Keys>,
}

/// Whether a name of `--keys`, such as `u8` or `Node.key`, stands for an integer of this type at
/// this place.
pub fn is_named(name: &str, ty: &str, place: &Place) -> bool {
    match name.rsplit_once('.') {
        Some((owner, field)) => place.is_called(&owner.replace('.', "::"), field),
        None => name == ty,
    }
}

impl Keys {
    /// The keys of each parameter of one routine. With no `names`, they are the generic ones.
    pub fn of_parameters(layouts: &[&Layout], names: &[String]) -> Result<Vec<Keys>> {
        let parameters: Vec<KeyNodes> = layouts
            .iter()
            .map(|layout| KeyNodes::of(layout, names))
            .collect();

        let domain_size = common_domain_size(&parameters)?;
        if parameters.iter().any(KeyNodes::may_have_hidden_keys) {
            let message = "--prune-by order cannot see the keys in a value that a function makes";
            return Err(Error::usage(message)
                .help("generate all tests, and use `repok reduce --criterion order`"));
        }

        // The keys of a test are held as the bits of a `u128`.
        let distinct = |parameter: &KeyNodes| u64::from(parameter.most()).min(domain_size);
        let in_a_test: u64 = parameters.iter().map(distinct).sum();
        if in_a_test.min(domain_size) > u128::BITS.into() {
            let error = Error::usage("--prune-by order takes tests of up to 128 keys");
            return Err(error.help("lower --scope"));
        }

        let keys = parameters.into_iter().map(|parameter| {
            let gaps = (in_a_test - distinct(&parameter)) as u32;
            Keys {
                shortcut: parameter.shortcut(gaps),
                nodes: parameter.nodes,
                gaps,
            }
        });
        Ok(keys.collect())
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// A bit for the position that each of a value's keys has in their domain. `None` if one lies
    /// too far on to be in any wanted test.
    pub fn positions(&self, space: &Space, tape: &[u8]) -> Option<u128> {
        let mut positions = Some(0);
        Value::read(space, tape)?.for_each_term(|term| {
            if let Head::Number(key) = term.head
                && self.nodes.contains(&term.node)
            {
                let bit = position_bit(space, term.node, key);
                positions = positions.zip(bit).map(|(positions, bit)| positions | bit);
            }
        });
        positions
    }

    /// Whether the other parameters could fill the gaps between a value's keys.
    pub fn are_wanted(&self, space: &Space, tape: &[u8]) -> bool {
        self.positions(space, tape).is_some_and(|positions| {
            let gaps = positions.count_zeros() - positions.leading_zeros();
            gaps <= self.gaps
        })
    }

    /// The number of values within the bounds that have their keys in the same order as this one.
    /// That is the number of ways to pick as many distinct keys from their domain.
    pub fn class_size(&self, space: &Space, tape: &[u8]) -> Option<u128> {
        let key_domain = self.nodes.first().and_then(|&node| domain(space, node));
        let domain_size = u128::from(key_domain.map_or(0, Domain::size));
        let distinct = u128::from(self.positions(space, tape)?.count_ones());

        let mut ways: u128 = 1;
        for picked in 0..distinct {
            ways = ways.checked_mul(domain_size - picked)? / (picked + 1);
        }
        Some(ways)
    }

    /// The tape with each key's rank in its place, which is the same for a whole class.
    pub fn ranked(&self, space: &Space, tape: &[u8]) -> Option<Vec<u8>> {
        let mut value = Value::read(space, tape)?;

        let mut keys = BTreeSet::new();
        self.for_each_key(&mut value, |key| {
            keys.insert(*key);
        });
        self.for_each_key(&mut value, |key| *key = keys.range(..*key).count() as i128);

        Some(value.tape(space))
    }

    fn for_each_key(&self, value: &mut Value, mut visit: impl FnMut(&mut i128)) {
        value.for_each_term(|term| {
            if let Head::Number(key) = &mut term.head
                && self.nodes.contains(&term.node)
            {
                visit(key);
            }
        });
    }
}

/// The nodes of one parameter's space that hold keys.
struct KeyNodes<'a> {
    space: &'a Space,
    nodes: Vec<u32>,
}

impl<'a> KeyNodes<'a> {
    fn of(layout: &'a Layout, names: &[String]) -> Self {
        let mut nodes = Vec::new();
        if names.is_empty() {
            nodes.clone_from(&layout.schema.keys);
        }
        for (node, ty, place) in &layout.findings.integers {
            if names.iter().any(|name| is_named(name, ty, place)) {
                nodes.push(*node);
            }
        }

        // An integer that has become a link has no domain, and is no key.
        let space = &layout.space;
        nodes.retain(|&node| domain(space, node).is_some());
        KeyNodes { space, nodes }
    }

    fn domains(&self) -> impl Iterator<Item = &Domain> {
        let nodes = self.nodes.iter();
        nodes.filter_map(|&node| domain(self.space, node))
    }

    fn may_have_hidden_keys(&self) -> bool {
        let is_made = |node: &Node| matches!(node, Node::Made { .. } | Node::Calls { .. });
        !self.nodes.is_empty() && self.space.nodes.iter().any(is_made)
    }

    /// The search can narrow a key only if that is a choice by itself. A whole set is one choice,
    /// and so is an `Option` of a key.
    fn shortcut(&self, gaps: u32) -> Option<shortcuts::Keys> {
        let may_absorb_a_key = |node: &Node| match node {
            Node::Optional { item, .. } => self.nodes.contains(item),
            Node::Keyed { .. } => true,
            _ => false,
        };
        if self.nodes.is_empty() || self.space.nodes.iter().any(may_absorb_a_key) {
            return None;
        }

        Some(shortcuts::Keys {
            nodes: self.nodes.clone(),
            most: self.most(),
            gaps,
        })
    }

    /// At least as many as the keys that one value can hold.
    fn most(&self) -> u32 {
        let space = self.space;
        let mut most = self.most_below(space.root);

        for (pool, number) in space.pools.iter().zip(0..) {
            let in_each = self.most_in_pooled_object(number);
            most = most.saturating_add(in_each.saturating_mul(pool.max));
        }
        for heap in &space.heaps {
            let in_each = self.most_below(heap.item);
            most = most.saturating_add(in_each.saturating_mul(heap.count.max));
        }
        most
    }

    fn most_in_pooled_object(&self, pool: u32) -> u32 {
        let records = self.space.nodes.iter().flat_map(records);
        let pooled = records.filter(|parts| parts.pool == Some(pool));
        pooled.map(|parts| self.most_in(parts)).max().unwrap_or(0)
    }

    /// The most keys at and below a node, outside the objects of pools and heaps.
    fn most_below(&self, id: u32) -> u32 {
        let node = &self.space.nodes[id as usize];
        match node {
            Node::Product { .. } | Node::Sum { .. } => {
                let records = records(node).into_iter();
                let unpooled = records.filter(|parts| parts.pool.is_none());
                unpooled.map(|parts| self.most_in(parts)).max().unwrap_or(0)
            }
            Node::Optional { item, .. } => self.most_below(*item),
            Node::Sequence { item, max, .. } => self.most_below(*item).saturating_mul(*max),
            Node::Keyed {
                key, value, max, ..
            } => {
                let in_value = value.map_or(0, |value| self.most_below(value));
                let in_entry = self.most_below(*key).saturating_add(in_value);
                in_entry.saturating_mul(*max)
            }
            _ => self.nodes.contains(&id).into(),
        }
    }

    fn most_in(&self, parts: &Parts) -> u32 {
        let in_fields = parts.fields.iter().map(|&field| self.most_below(field));
        in_fields.fold(0, u32::saturating_add)
    }
}

/// Positions in a domain stand for the order of keys only if all keys share one sorted domain.
fn common_domain_size(parameters: &[KeyNodes]) -> Result<u64> {
    let mut domains = parameters.iter().flat_map(KeyNodes::domains);
    let Some(first) = domains.next() else {
        return Ok(0);
    };

    let is_unsorted = matches!(first, Domain::List { values } if !values.is_sorted());
    if is_unsorted || domains.any(|other| other != first) {
        let message = "--prune-by order needs all keys to have the same values, in ascending order";
        return Err(Error::usage(message).help("bound their type, as in --bound i32=1..=14"));
    }
    Ok(first.size())
}

/// The fields of a struct, or those of each variant of an enum.
fn records(node: &Node) -> Vec<&Parts> {
    match node {
        Node::Product { parts, .. } => vec![parts],
        Node::Sum { variants, .. } => variants.iter().map(|variant| &variant.parts).collect(),
        _ => Vec::new(),
    }
}

fn position_bit(space: &Space, node: u32, key: i128) -> Option<u128> {
    let position = domain(space, node)?.position(key)?;
    1u128.checked_shl(position.try_into().ok()?)
}

fn domain(space: &Space, node: u32) -> Option<&Domain> {
    match &space.nodes[node as usize] {
        Node::Scalar { domain } => Some(domain),
        _ => None,
    }
}
