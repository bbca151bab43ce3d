//! Turns the integers that `link(…)` names into indices of their arena.
//!
//! With `Node.left=link(Tree.nodes)`, a search does not try each number for `left`. It treats
//! the field as it does a pointer, so that values which differ only in the order of the arena's
//! items are tried once.
//!
//! An arena's first item may be *pinned*: it keeps its place, and is in use even if no link leads
//! to it. That is so for a sentinel, and for a root that the code knows to be the first item.

use super::{At, Builder, Container, Integer, reachable};
use crate::bounds::{Bound, Link, Null};
use repok_model::Result;
use repok_model::schema::{Kind, integer_range};
use repok_model::space::{Arena, Node};
use repok_source::Crate;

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
/// The words in the names of fields that hold links.
const LINK_WORDS: &str =
    "child children first free head last left next parent prev previous right root sibling tail";

impl Builder<'_> {
    pub(super) fn link_arenas(&mut self) -> Result<()> {
        let integers = std::mem::take(&mut self.integers);

        // The first link into each arena, which has its name.
        let mut first_links: Vec<&Link> = Vec::new();
        for integer in &integers {
            let Some(bound) = integer.at.link else {
                continue;
            };
            let Some(link) = bound.link() else { continue };
            // A parameter that is a link has no arena beside it, and stays an integer.
            let Some(container) = self.container_of(link) else {
                continue;
            };
            bound.mark_used();

            let mut arenas = self.space.arenas.iter();
            let arena = match arenas.position(|arena| arena.node == container.node) {
                Some(arena) => arena,
                None => {
                    first_links.push(link);
                    self.add_arena(&container, bound)?
                }
            };
            self.make_index(integer, arena, bound, link)?;
        }

        // Pinning one arena may give a way into others, so they are pinned one at a time.
        while let Some(arena) = self.unentered_arena() {
            self.space.arenas[arena].is_pinned = true;

            let Link { owner, field, .. } = first_links[arena];
            self.findings.assumptions.push(format!(
                "the first item of `{owner}.{field}` as its root, because no link leads into it \
                 from outside"
            ));
        }

        self.findings.likely_links = self.likely_links(&integers);
        Ok(())
    }

    fn container_of(&self, link: &Link) -> Option<Container> {
        let mut containers = self.containers.iter();
        containers
            .find(|container| container.place.is_called(&link.owner, &link.field))
            .cloned()
    }

    /// Gives the position of the new arena. `bound` is the link that asks for it.
    fn add_arena(&mut self, container: &Container, bound: &Bound) -> Result<usize> {
        if !self.is_held_once(container.node) {
            let why = "a value must hold its arena exactly once, and not behind a pointer";
            return Err(bound.refuse(why));
        }
        let mut parts = self.below(&[container.item]).into_iter();
        if parts.any(|part| matches!(self.node(part), Node::Pointer { .. })) {
            let why = "the items of an arena must not hold `Rc`, `Arc` or raw pointers";
            return Err(bound.refuse(why));
        }

        self.take_length_from_items(container)?;
        self.space.arenas.push(Arena {
            node: container.node,
            is_pinned: false,
        });
        Ok(self.space.arenas.len() - 1)
    }

    /// Whether every value holds exactly one of a node, so that it is clear which one an index is
    /// into. That is so if only structs and tuples lie around it, each with it in one field.
    fn is_held_once(&self, node: u32) -> bool {
        let holds_it_once = |holder: u32| match self.node(holder) {
            Node::Product { parts, .. } => {
                let fields = parts.fields.iter();
                fields.filter(|&&field| self.holds(field, node)).count() == 1
            }
            _ => false,
        };

        let mut heaps = self.space.heaps.iter();
        let is_behind_pointer = heaps.any(|heap| self.holds(heap.item, node));

        let nodes = 0..self.kinds.len() as u32;
        let mut holders = nodes.filter(|&holder| holder != node && self.holds(holder, node));
        !is_behind_pointer && holders.all(holds_it_once)
    }

    /// `Node=5` bounds the length of a `Vec<Node>` that is an arena, unless its `len` has a bound.
    fn take_length_from_items(&mut self, container: &Container) -> Result<()> {
        let has_length = self.bound_on_length(&container.place).is_some();
        if has_length || !matches!(self.node(container.node), Node::Sequence { .. }) {
            return Ok(());
        }

        if let Some(item) = self.findings.user_at(container.item).cloned()
            && let Some(count) = self.take_count(&item)?
            && let Node::Sequence { min, max, .. } = self.node_mut(container.node)
        {
            *min = count.min;
            *max = count.max;
        }
        Ok(())
    }

    fn make_index(
        &mut self,
        integer: &Integer,
        arena: usize,
        bound: &Bound,
        link: &Link,
    ) -> Result<()> {
        let (least, greatest) = integer_range(&integer.ty).unwrap_or_default();
        let mut null = match link.null.or_else(|| self.assume_null(integer)) {
            Some(Null::Max) => Some(greatest),
            Some(Null::Value(null)) => Some(null),
            Some(Null::Never) | None => None,
        };
        let base = link.base.unwrap_or_else(|| self.assume_base(integer, null));

        // A null that is the first item's index is a sentinel: a real item that stands for all the
        // missing ones.
        if null == Some(base) {
            null = None;
            self.space.arenas[arena].is_pinned = true;
        }

        let len = self.greatest_length(arena);
        let indices = base..base + len;
        let fits = |value: i128| {
            (least..=greatest).contains(&value) && !(integer.is_non_zero && value == 0)
        };
        let is_null_an_index = null.is_some_and(|null| indices.contains(&null));
        if is_null_an_index || !indices.chain(null).all(fits) {
            let label = integer.at.place.label();
            return Err(bound.refuse(&format!(
                "`{label}` cannot hold a different value for its null and for each of {len} items"
            )));
        }

        *self.node_mut(integer.node) = Node::Index {
            arena: arena as u32,
            base,
            null,
        };
        Ok(())
    }

    /// The null of a link that declares none: the crate's constant for it, unless an `Option`
    /// around the link does that job.
    fn assume_null(&mut self, integer: &Integer) -> Option<Null> {
        if integer.at.is_optional {
            return None;
        }

        let (name, null) = NULL_NAMES
            .into_iter()
            .find_map(|name| Some((name, null_constant(self.krate, name)?)))?;
        let label = integer.at.place.label();
        self.findings.assumptions.push(format!(
            "`{name}` as the null of `{label}`; `null=` in its link overrides that"
        ));
        Some(null)
    }

    /// The first index of a link that declares none. It is 1 if the link cannot be 0, or if 0 is
    /// its null and the crate subtracts 1 where it indexes.
    fn assume_base(&mut self, integer: &Integer, null: Option<i128>) -> i128 {
        let subtracts = |text: &str| text.contains("- 1]") || text.contains("- 1) as usize]");
        let mut files = self.krate.files.iter();
        let starts_at_one =
            integer.is_non_zero || (null == Some(0) && files.any(|file| subtracts(&file.text)));
        if !starts_at_one {
            return 0;
        }

        let label = integer.at.place.label();
        self.findings.assumptions.push(format!(
            "1 as the first index of `{label}`; `base=` in its link overrides that"
        ));
        1
    }

    fn greatest_length(&self, arena: usize) -> i128 {
        match self.node(self.space.arenas[arena].node) {
            Node::Sequence { max, .. } => i128::from(*max),
            array => array.children().len() as i128,
        }
    }

    /// The first arena that no chain of links leads into, from outside the arenas or from a pinned
    /// item. None of its items would ever be in use.
    fn unentered_arena(&self) -> Option<usize> {
        let arenas = &self.space.arenas;
        let is_arena = |node: u32| arenas.iter().any(|arena| arena.node == node);

        let pinned = arenas.iter().filter(|arena| arena.is_pinned);
        let starts = pinned.map(|arena| arena.node).chain([self.space.root]);
        let entered = reachable(starts.collect(), |part| match self.node(part) {
            Node::Index { arena, .. } => vec![arenas[*arena as usize].node],
            Node::Pointer { heap, .. } => vec![self.space.heaps[*heap as usize].item],
            node => {
                let children = node.children().into_iter();
                children.filter(|&child| !is_arena(child)).collect()
            }
        });

        (0..arenas.len())
            .filter(|&arena| !entered.contains(&arenas[arena].node))
            .min_by_key(|&arena| arenas[arena].node)
    }

    /// The bounds to suggest, if a container's items hold unbounded integers with the names of
    /// links.
    fn likely_links(&self, integers: &[Integer]) -> Vec<String> {
        let is_likely = |integer: &&Integer| {
            let At { place, link, .. } = &integer.at;
            link.is_none() && self.bound_on(place).is_none() && is_link_name(&place.name)
        };
        let links: Vec<&Integer> = integers.iter().filter(is_likely).collect();

        let holds_links = |container: &&Container| {
            let item = container.item;
            matches!(self.kinds[item as usize], Kind::Struct(_) | Kind::Enum(_))
                && links.iter().any(|link| self.holds(item, link.node))
        };
        let Some(arena) = self.containers.iter().find(holds_links) else {
            return Vec::new();
        };

        let arena = arena.place.label();
        links
            .iter()
            .map(|link| format!("{}=link({arena})", link.at.place.label()))
            .collect()
    }
}

fn is_link_name(name: &str) -> bool {
    name.split('_')
        .any(|word| LINK_WORDS.split(' ').any(|usual| usual == word))
}

/// The value of the crate's first constant of this name, as in `const NIL: Id = Id(u32::MAX);`.
/// It is read from the text, so that associated constants are found too.
fn null_constant(krate: &Crate, name: &str) -> Option<Null> {
    let start = format!("const {name}:");
    let mut files = krate.files.iter();
    let (_, rest) = files.find_map(|file| file.text.split_once(&start))?;
    let (declaration, _) = rest.split_once(';')?;
    let (_, value) = declaration.split_once('=')?;

    let value = value.trim().trim_end_matches(')');
    if value.contains("MAX") || value.contains("max_value") || value.ends_with("!0") {
        return Some(Null::Max);
    }
    value.rsplit('(').next()?.parse().ok().map(Null::Value)
}
