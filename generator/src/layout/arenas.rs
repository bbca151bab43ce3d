//! Turns the integers that `link(…)` names into indices of their arena.

use super::nodes::{Builder, Integer};
use crate::bounds::{Bound, Link, Null};
use repok_model::Result;
use repok_model::schema::{Kind, integer_range};
use repok_model::space::{Arena, Node};
use repok_model::suite::is_called;
use repok_source::Crate;
use std::collections::BTreeSet;

/// What crates call the index that leads nowhere.
const NULL_NAMES: [&str; 9] = [
    "NIL",
    "NULL",
    "NONE",
    "INVALID",
    "SENTINEL",
    "END",
    "EMPTY",
    "NO_NODE",
    "NULL_INDEX",
];
/// What they call the fields that hold links.
const LINK_NAMES: &str =
    "child children first free head last left next parent prev previous right root sibling tail";

impl Builder<'_> {
    pub(super) fn link_arenas(&mut self) -> Result<()> {
        let integers = std::mem::take(&mut self.integers);
        let mut bounds: Vec<&Bound> = Vec::new();
        for integer in &integers {
            let Some((bound, link)) = integer
                .at
                .link
                .and_then(|bound| Some((bound, bound.link()?)))
            else {
                continue;
            };
            // A parameter that is a link has no arena beside it, and stays an integer.
            let is_named = |place: &super::Place| {
                place.name == link.arena.1
                    && place
                        .owners
                        .iter()
                        .any(|owner| is_called(owner, &link.arena.0))
            };
            let Some(&(_, node, _)) = self
                .containers
                .iter()
                .find(|container| is_named(&container.0))
            else {
                continue;
            };
            bound.mark_used();
            let arena = self
                .space
                .arenas
                .iter()
                .position(|arena| arena.node == node)
                .unwrap_or(bounds.len());
            if arena == bounds.len() {
                self.add_arena(node, bound)?;
                bounds.push(bound);
            }
            self.link(integer, arena, bound, link)?;
        }
        while let Some(number) = self.unentered_arena() {
            self.space.arenas[number].is_pinned = true;
            let (owner, field) = bounds[number]
                .link()
                .map(|link| link.arena.clone())
                .unwrap_or_default();
            self.findings.assumptions.push(format!(
                "the first item of `{owner}.{field}` as its root, because no link leads into it from outside"
            ));
        }
        self.suggest_links(&integers);
        Ok(())
    }

    fn add_arena(&mut self, node: u32, bound: &Bound) -> Result<()> {
        let (place, _, item) = self
            .containers
            .iter()
            .find(|container| container.1 == node)
            .cloned()
            .unwrap_or_default();
        let holders = (0..self.kinds.len() as u32)
            .filter(|&holder| holder != node && self.below(&[holder]).contains(&node));
        let is_once = |holder: u32| {
            let Node::Product { parts, .. } = &self.space.nodes[holder as usize] else {
                return false;
            };
            parts
                .fields
                .iter()
                .filter(|&&field| self.below(&[field]).contains(&node))
                .count()
                == 1
        };
        let is_shared = self
            .space
            .heaps
            .iter()
            .any(|heap| self.below(&[heap.item]).contains(&node));
        if is_shared || !holders.into_iter().all(is_once) {
            return Err(
                bound.refuse("a value must hold its arena exactly once, and not behind a pointer")
            );
        }
        if self
            .below(&[item])
            .iter()
            .any(|&part| matches!(self.space.nodes[part as usize], Node::Pointer { .. }))
        {
            return Err(
                bound.refuse("the items of an arena must not hold `Rc`, `Arc` or raw pointers")
            );
        }
        let has_length = self
            .limits
            .bounds
            .find(&place.owners, &[&place.name, "len"])
            .is_some();
        let item = self
            .users
            .iter()
            .find(|user| *user.1 == item)
            .map(|user| user.0.clone());
        if let (Some(item), Node::Sequence { .. }, false) =
            (item, &self.space.nodes[node as usize], has_length)
            && let Some(count) = self.take_count(&item)?
            && let Node::Sequence { min, max, .. } = &mut self.space.nodes[node as usize]
        {
            (*min, *max) = count;
        }
        self.space.arenas.push(Arena {
            node,
            is_pinned: false,
        });
        Ok(())
    }

    fn link(&mut self, integer: &Integer, arena: usize, bound: &Bound, link: &Link) -> Result<()> {
        let ((low, high), label) = (
            integer_range(&integer.ty).unwrap_or_default(),
            integer.at.place.label(),
        );
        let guess =
            null_constant(self.krate).filter(|_| link.null.is_none() && !integer.at.is_optional);
        let mut null = match link.null.or(guess.map(|guess| guess.1)) {
            Some(Null::Max) => Some(high),
            Some(Null::Value(null)) => Some(null),
            Some(Null::Never) | None => None,
        };
        if let Some((name, _)) = guess {
            self.findings.assumptions.push(format!(
                "`{name}` as the null of `{label}`; `null=` in its link overrides that"
            ));
        }
        let subtracts = || {
            self.krate
                .files
                .iter()
                .any(|file| file.text.contains("- 1]") || file.text.contains("- 1) as usize]"))
        };
        let base = link.base.unwrap_or(i128::from(
            integer.is_non_zero || (null == Some(0) && subtracts()),
        ));
        if link.base.is_none() && base == 1 {
            self.findings.assumptions.push(format!(
                "1 as the first index of `{label}`; `base=` in its link overrides that"
            ));
        }
        // The null is then the first item, which stands for all missing ones.
        if null.take_if(|null| *null == base).is_some() {
            self.space.arenas[arena].is_pinned = true;
        }
        let len = match &self.space.nodes[self.space.arenas[arena].node as usize] {
            Node::Sequence { max, .. } => i128::from(*max),
            array => array.children().len() as i128,
        };
        let is_held =
            |value: i128| (low..=high).contains(&value) && !(integer.is_non_zero && value == 0);
        if !(base..base + len).chain(null).all(is_held)
            || null.is_some_and(|null| (base..base + len).contains(&null))
        {
            return Err(bound.refuse(&format!(
                "`{label}` cannot hold a different value for its null and for each of {len} items"
            )));
        }
        self.space.nodes[integer.node as usize] = Node::Index {
            arena: arena as u32,
            base,
            null,
        };
        Ok(())
    }

    /// The first arena that no chain of links leads into, from outside the arenas or from a pinned item.
    fn unentered_arena(&self) -> Option<usize> {
        let arenas = &self.space.arenas;
        let pinned = arenas
            .iter()
            .filter(|arena| arena.is_pinned)
            .map(|arena| arena.node);
        let (mut queue, mut seen) = (
            Vec::from_iter(pinned.chain([self.space.root])),
            BTreeSet::new(),
        );
        while let Some(part) = queue.pop() {
            if seen.insert(part) {
                match &self.space.nodes[part as usize] {
                    Node::Index { arena, .. } => queue.push(arenas[*arena as usize].node),
                    Node::Pointer { heap, .. } => queue.push(self.space.heaps[*heap as usize].item),
                    other => queue.extend(
                        other
                            .children()
                            .into_iter()
                            .filter(|&child| arenas.iter().all(|arena| arena.node != child)),
                    ),
                }
            }
        }
        (0..arenas.len())
            .filter(|&number| !seen.contains(&arenas[number].node))
            .min_by_key(|&number| arenas[number].node)
    }

    fn suggest_links(&mut self, integers: &[Integer]) {
        let is_open = |integer: &&Integer| {
            let place = &integer.at.place;
            integer.at.link.is_none()
                && self
                    .limits
                    .bounds
                    .find(&place.owners, &[&place.name])
                    .is_none()
                && place
                    .name
                    .split('_')
                    .any(|word| LINK_NAMES.split(' ').any(|name| name == word))
        };
        let open: Vec<&Integer> = integers.iter().filter(is_open).collect();
        let holds_links = |&&(_, _, item): &&(super::Place, u32, u32)| {
            matches!(self.kinds[item as usize], Kind::Struct(_) | Kind::Enum(_))
                && open
                    .iter()
                    .any(|integer| self.below(&[item]).contains(&integer.node))
        };
        if let Some((arena, ..)) = self.containers.iter().find(holds_links) {
            let bound = |integer: &&Integer| {
                format!("{}=link({})", integer.at.place.label(), arena.label())
            };
            self.findings.likely_links = open.iter().map(bound).collect();
        }
    }
}

/// The crate's constant for a link that leads nowhere, if it has one by a usual name.
fn null_constant(krate: &Crate) -> Option<(&'static str, Null)> {
    NULL_NAMES.into_iter().find_map(|name| {
        let declared = krate
            .files
            .iter()
            .find_map(|file| Some(file.text.split_once(&format!("const {name}:"))?.1))?;
        let value = declared
            .split_once(';')?
            .0
            .split_once('=')?
            .1
            .trim()
            .trim_end_matches(')');
        let is_max = value.contains("MAX") || value.contains("max_value") || value.ends_with("!0");
        let number = || value.rsplit('(').next()?.parse().ok().map(Null::Value);
        Some((name, if is_max { Null::Max } else { number()? }))
    })
}
