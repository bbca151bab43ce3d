//! Finds the keys in a routine's parameters, so that one test of each order class can be generated directly.
//!
//! That test is the one whose keys, over all its parameters, are the first of their domain with none left out.

use crate::layout::{Layout, Place};
use repok_model::shortcuts;
use repok_model::space::{Domain, Node, Parts, Space};
use repok_model::suite::is_called;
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

/// Whether a name of `--keys` stands for an integer of this type at this place.
pub fn is_named(name: &str, ty: &str, place: &Place) -> bool {
    let is_field = |(owner, field): (&str, &str)| {
        field == place.name
            && place
                .owners
                .iter()
                .any(|own| is_called(own, &owner.replace('.', "::")))
    };
    name.rsplit_once('.').map_or(name == ty, is_field)
}

impl Keys {
    /// With no names, the keys are the generic ones.
    pub fn of_parameters(layouts: &[&Layout], names: &[String]) -> Result<Vec<Keys>> {
        let nodes_of = |layout: &&Layout| -> Vec<u32> {
            let named = layout
                .findings
                .integers
                .iter()
                .filter(|(_, ty, place)| names.iter().any(|name| is_named(name, ty, place)));
            let all = if names.is_empty() {
                layout.schema.keys.clone()
            } else {
                named.map(|each| each.0).collect()
            };
            all.into_iter()
                .filter(|&node| domain(&layout.space, node).is_some())
                .collect()
        };
        let nodes: Vec<Vec<u32>> = layouts.iter().map(nodes_of).collect();
        let each = || layouts.iter().map(|layout| &layout.space).zip(&nodes);
        let mut domains =
            each().flat_map(|(space, nodes)| nodes.iter().filter_map(|&node| domain(space, node)));
        let first = domains
            .next()
            .cloned()
            .unwrap_or(Domain::List { values: Vec::new() });
        if domains.any(|other| *other != first)
            || matches!(&first, Domain::List { values } if !values.is_sorted())
        {
            return Err(Error::usage(
                "--prune-by order needs all keys to have the same values, in ascending order",
            )
            .help("bound their type, as in --bound i32=1..=14"));
        }
        if each().any(|(space, nodes)| {
            !nodes.is_empty()
                && space
                    .nodes
                    .iter()
                    .any(|node| matches!(node, Node::Made { .. } | Node::Calls { .. }))
        }) {
            return Err(Error::usage(
                "--prune-by order cannot see the keys in a value that a function makes",
            )
            .help("generate all tests, and use `repok reduce --criterion order`"));
        }
        let most: Vec<u32> = each().map(|(space, nodes)| most(space, nodes)).collect();
        let distinct = |most: &u32| u64::from(*most).min(first.size());
        let all: u64 = most.iter().map(distinct).sum();
        if all.min(first.size()) > u128::BITS.into() {
            return Err(
                Error::usage("--prune-by order takes tests of up to 128 keys")
                    .help("lower --scope"),
            );
        }
        let keys = |((space, nodes), most): ((&Space, &Vec<u32>), &u32)| {
            let is_inside = |node: &Node| match *node {
                Node::Optional { item, .. } => nodes.contains(&item),
                _ => matches!(node, Node::Keyed { .. }),
            };
            let shortcut = shortcuts::Keys {
                nodes: nodes.clone(),
                most: *most,
                gaps: (all - distinct(most)) as u32,
            };
            Keys {
                nodes: nodes.clone(),
                gaps: shortcut.gaps,
                shortcut: (!nodes.is_empty() && !space.nodes.iter().any(is_inside))
                    .then_some(shortcut),
            }
        };
        Ok(each().zip(&most).map(keys).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.nodes.is_empty()
    }

    /// A bit for the position of each of a value's keys. `None` if one lies too far on to be in any wanted test.
    pub fn positions(&self, space: &Space, tape: &[u8]) -> Option<u128> {
        let mut positions = Some(0);
        Value::read(space, tape)?.for_each_term(|term| {
            if let (true, Head::Number(key)) = (self.nodes.contains(&term.node), &term.head) {
                let bit = domain(space, term.node)
                    .and_then(|domain| 1u128.checked_shl(domain.position(*key)?.try_into().ok()?));
                positions = positions.zip(bit).map(|(positions, bit)| positions | bit);
            }
        });
        positions
    }

    /// Whether the other parameters could fill the gaps between a value's keys.
    pub fn are_wanted(&self, space: &Space, tape: &[u8]) -> bool {
        self.positions(space, tape)
            .is_some_and(|used| used.count_zeros() - used.leading_zeros() <= self.gaps)
    }

    /// The number of values within the bounds that have their keys in the same order as this one.
    pub fn class_size(&self, space: &Space, tape: &[u8]) -> Option<u128> {
        let all = self
            .nodes
            .first()
            .and_then(|&node| domain(space, node))
            .map_or(0, Domain::size);
        let mut keys = 0..u128::from(self.positions(space, tape)?.count_ones());
        keys.try_fold(1u128, |ways, n| {
            Some(ways.checked_mul(u128::from(all) - n)? / (n + 1))
        })
    }

    /// The tape with each key's rank in its place.
    pub fn ranked(&self, space: &Space, tape: &[u8]) -> Option<Vec<u8>> {
        let (mut value, mut keys) = (Value::read(space, tape)?, BTreeSet::new());
        for is_known in [false, true] {
            value.for_each_term(|term| match &mut term.head {
                _ if !self.nodes.contains(&term.node) => {}
                Head::Number(key) if is_known => *key = keys.range(..*key).count() as i128,
                Head::Number(key) => _ = keys.insert(*key),
                _ => {}
            });
        }
        Some(value.tape(space))
    }
}

fn domain(space: &Space, node: u32) -> Option<&Domain> {
    if let Node::Scalar { domain } = &space.nodes[node as usize] {
        Some(domain)
    } else {
        None
    }
}

/// At least as many as the keys that one value can hold.
fn most(space: &Space, keys: &[u32]) -> u32 {
    /// Those at and below a node, outside the objects of pools and heaps.
    fn direct(space: &Space, keys: &[u32], id: u32) -> u32 {
        let unpooled = |parts: &Parts| {
            if parts.pool.is_some() {
                0
            } else {
                within(space, keys, parts)
            }
        };
        match &space.nodes[id as usize] {
            Node::Product { parts, .. } => unpooled(parts),
            Node::Sum { variants, .. } => variants
                .iter()
                .map(|variant| unpooled(&variant.parts))
                .max()
                .unwrap_or(0),
            Node::Optional { item, .. } => direct(space, keys, *item),
            Node::Sequence { item, max, .. } => direct(space, keys, *item).saturating_mul(*max),
            Node::Keyed {
                key, value, max, ..
            } => {
                let sides = [*key]
                    .into_iter()
                    .chain(*value)
                    .map(|side| direct(space, keys, side));
                sides.fold(0, u32::saturating_add).saturating_mul(*max)
            }
            _ => keys.contains(&id).into(),
        }
    }
    fn within(space: &Space, keys: &[u32], parts: &Parts) -> u32 {
        parts
            .fields
            .iter()
            .map(|&field| direct(space, keys, field))
            .fold(0, u32::saturating_add)
    }
    let records = space.nodes.iter().flat_map(|node| match node {
        Node::Product { parts, .. } => vec![parts],
        Node::Sum { variants, .. } => variants.iter().map(|variant| &variant.parts).collect(),
        _ => Vec::new(),
    });
    let pooled = space.pools.iter().zip(0..).map(|(pool, number)| {
        let own = records.clone().filter(|parts| parts.pool == Some(number));
        own.map(|parts| within(space, keys, parts))
            .max()
            .unwrap_or(0)
            .saturating_mul(pool.max)
    });
    let shared = space
        .heaps
        .iter()
        .map(|heap| direct(space, keys, heap.item).saturating_mul(heap.count.max));
    pooled
        .chain(shared)
        .fold(direct(space, keys, space.root), u32::saturating_add)
}
