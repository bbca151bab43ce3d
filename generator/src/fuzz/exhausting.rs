//! Lists every small test of a routine. These are run before any is drawn.
//!
//! At the scope `n`, an integer goes from 0 up to `n`, and a signed one from -1. A text or a
//! collection has up to `n` items, and a value is made by a constructor and up to `n` methods.

use super::Inputs;
use repok_model::finding::Exhausted;
use repok_model::space::{Domain, Node, NodeId};
use repok_model::value::{Head, Term};
use repok_model::values::Test;
use std::collections::HashMap;

/// The scope is the largest at which a routine has no more tests than this.
const MOST_TESTS: usize = 1000;
const LARGEST_SCOPE: u32 = 8;

/// A text at the scope `n` is made of the first `n` of these.
const CHARS: &str = "a1 -.b0é";

/// Lists the values of nodes, and remembers those lists. `None` stands for too many.
pub struct Lister<'a> {
    inputs: &'a Inputs,
    lists: HashMap<(NodeId, Bounds), Option<Vec<Term>>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Bounds {
    /// `None` for no bound at all.
    scope: Option<u32>,
    /// How deep the calls that make the arguments of calls may nest.
    depth: u32,
}

impl<'a> Lister<'a> {
    pub fn new(inputs: &'a Inputs) -> Lister<'a> {
        Lister {
            inputs,
            lists: HashMap::new(),
        }
    }

    /// As many of a routine's tests as can be listed whole, and how far that is.
    pub fn small_tests(&mut self, routine: usize) -> Option<(Vec<Test>, Exhausted)> {
        if let Some(all) = self.tests(routine, None) {
            return Some((all, Exhausted::AllInputs));
        }

        let scopes = 0..=LARGEST_SCOPE;
        let listed = |scope| Some((self.tests(routine, Some(scope))?, Exhausted::Scope(scope)));
        scopes.map_while(listed).last()
    }

    /// The tapes of a routine's parameter at a scope, smallest first. `None` if they are too many.
    pub fn small_values(
        &mut self,
        routine: usize,
        parameter: usize,
        scope: u32,
    ) -> Option<Vec<Vec<u8>>> {
        let (node, bounds) = self.at_scope(routine, parameter, scope)?;
        let values = self.values(node, bounds)?;
        Some(self.tapes(values))
    }

    /// The same, but only those that one call makes, where calls make them.
    pub fn new_values(
        &mut self,
        routine: usize,
        parameter: usize,
        scope: u32,
    ) -> Option<Vec<Vec<u8>>> {
        let (node, bounds) = self.at_scope(routine, parameter, scope)?;
        let &Node::Calls { first, .. } = self.inputs.node(node) else {
            return self.small_values(routine, parameter, scope);
        };

        let depth = self.inputs.depth(first)?;
        let constructors = self.product(&[first], Bounds { depth, ..bounds })?;
        let values = constructors.into_iter().map(|parts| Term {
            node,
            head: Head::Calls,
            parts,
        });
        Some(self.tapes(values.collect()))
    }

    fn at_scope(&self, routine: usize, parameter: usize, scope: u32) -> Option<(NodeId, Bounds)> {
        let node = self.inputs.parameters(routine)[parameter];
        let bounds = Bounds {
            scope: Some(scope),
            depth: self.inputs.depth(node)?,
        };
        Some((node, bounds))
    }

    fn tapes(&self, mut values: Vec<Term>) -> Vec<Vec<u8>> {
        let inputs = self.inputs;
        values.sort_by_cached_key(|value| inputs.measure_terms(std::slice::from_ref(value)).size);
        values
            .iter()
            .map(|value| value.tape(&inputs.space))
            .collect()
    }

    fn tests(&mut self, routine: usize, scope: Option<u32>) -> Option<Vec<Test>> {
        let inputs = self.inputs;
        let nodes = inputs.parameters(routine);
        let least_depth = inputs.depth_of_all(nodes)?;
        let depth = least_depth.max(scope.unwrap_or(LARGEST_SCOPE));

        let all = self.product(nodes, Bounds { scope, depth })?;
        Some(all.iter().map(|it| inputs.test(routine, it)).collect())
    }

    fn values(&mut self, node: NodeId, bounds: Bounds) -> Option<Vec<Term>> {
        if let Some(known) = self.lists.get(&(node, bounds)) {
            return known.clone();
        }

        let list = self.list(node, bounds);
        let list = list.filter(|list| list.len() <= MOST_TESTS);
        self.lists.insert((node, bounds), list.clone());
        list
    }

    fn list(&mut self, node: NodeId, bounds: Bounds) -> Option<Vec<Term>> {
        let term = |head, parts| Term { node, head, parts };
        let headed = |head: Head, all: Vec<Vec<Term>>| {
            Vec::from_iter(all.into_iter().map(|parts| term(head.clone(), parts)))
        };

        let mut list = Vec::new();
        match self.inputs.node(node) {
            Node::Scalar { domain } => {
                let numbers = self.numbers(node, domain, bounds.scope)?.into_iter();
                list.extend(numbers.map(|number| term(Head::Number(number), Vec::new())));
            }
            Node::Text { .. } => {
                let texts = texts(bounds.scope?)?.into_iter();
                list.extend(texts.map(|text| term(Head::Text(text), Vec::new())));
            }
            Node::Product { parts, .. } => {
                list = headed(Head::Product, self.product(&parts.fields, bounds)?);
            }
            Node::Sum { variants, .. } => {
                for variant in variants {
                    let all = self.product(&variant.parts.fields, bounds)?;
                    list.extend(headed(Head::Variant(variant.index), all));
                }
            }
            Node::Optional { item, .. } => {
                list.push(term(Head::Variant(0), Vec::new()));
                list.extend(headed(Head::Variant(1), self.product(&[*item], bounds)?));
            }
            Node::Sequence { item, .. } => {
                for count in 0..=bounds.scope? as usize {
                    list.extend(headed(
                        Head::Items,
                        self.product(&vec![*item; count], bounds)?,
                    ));
                }
            }
            Node::Keyed { key, value, .. } => {
                for count in 0..=bounds.scope? as usize {
                    let sides = [key].into_iter().chain(value);
                    let nodes: Vec<NodeId> = sides.flat_map(|&side| vec![side; count]).collect();
                    list.extend(headed(Head::Items, self.product(&nodes, bounds)?));
                }
            }
            Node::Calls { first, later, .. } => {
                list = headed(Head::Calls, self.sequences(*first, *later, bounds)?);
            }
            _ => return None,
        }
        Some(list)
    }

    /// Each constructor, alone and with methods after it.
    fn sequences(
        &mut self,
        first: NodeId,
        later: NodeId,
        bounds: Bounds,
    ) -> Option<Vec<Vec<Term>>> {
        let Some(depth) = bounds.depth.checked_sub(1) else {
            return bounds.scope.map(|_| Vec::new());
        };
        let most_methods = match self.inputs.depth(later) {
            Some(_) => bounds.scope?,
            None => 0,
        };

        let mut all = Vec::new();
        for count in 0..=most_methods as usize {
            let nodes = [vec![first], vec![later; count]].concat();
            all.extend(self.product(&nodes, Bounds { depth, ..bounds })?);
        }
        Some(all)
    }

    /// Each way to pick one value of each node.
    fn product(&mut self, nodes: &[NodeId], bounds: Bounds) -> Option<Vec<Vec<Term>>> {
        let lists = nodes.iter().map(|&node| self.values(node, bounds));
        let lists: Vec<Vec<Term>> = lists.collect::<Option<_>>()?;
        let sizes = lists.iter().map(Vec::len);
        match sizes.fold(1, usize::saturating_mul) {
            0 => return Some(Vec::new()),
            count if count > MOST_TESTS => return None,
            _ => {}
        }

        let mut all = vec![Vec::new()];
        for list in lists {
            let longer = |start: &Vec<Term>| {
                Vec::from_iter(
                    list.iter()
                        .map(|last| [&start[..], std::slice::from_ref(last)].concat()),
                )
            };
            all = all.iter().flat_map(longer).collect();
        }
        Some(all)
    }

    fn numbers(&self, node: NodeId, domain: &Domain, scope: Option<u32>) -> Option<Vec<i128>> {
        match (self.inputs.primitive(node), domain, scope) {
            (Some("bool"), _, _) => Some(vec![0, 1]),
            (_, &Domain::Range { low, high }, None) => {
                (high.abs_diff(low) < MOST_TESTS as u128).then(|| (low..=high).collect())
            }
            (_, &Domain::Range { low, high }, Some(scope)) => {
                let least = low.max(-i128::from(scope.min(1)));
                Some((least..=high.min(i128::from(scope).max(least))).collect())
            }

            // These are the plainest characters or floats, and there are many more.
            (_, Domain::List { values }, scope) => {
                Some(values.iter().take(scope? as usize + 1).copied().collect())
            }
            (_, Domain::Reals { .. }, _) => None,
        }
    }
}

fn texts(scope: u32) -> Option<Vec<String>> {
    let chars = || CHARS.chars().take(scope as usize);
    let mut all = vec![String::new()];
    let mut longest = all.clone();
    for _ in 0..scope {
        let longer = |text: &String| Vec::from_iter(chars().map(|c| format!("{text}{c}")));
        longest = longest.iter().flat_map(longer).collect();
        all.extend(longest.clone());
        if all.len() > MOST_TESTS {
            return None;
        }
    }
    Some(all)
}
