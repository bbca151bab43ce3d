//! What each declared fact leaves of a choice, and whether it holds of a whole value.
//!
//! One function serves for both. A fact holds of a value if each of the value's choices lies in the
//! window that the fact gives it.

use super::window::{Window, bit};
use super::{Link, Narrowing};
use crate::running;
use crate::search::candidate::{Candidate, CellId, Flow, NONE};
use crate::shortcuts::{Fact, Field};
use crate::space::Node;
use std::iter::successors;

/// A field that is to be computed before it is chosen.
#[derive(Clone, Copy)]
pub(crate) struct Wanted {
    pub(crate) cell: CellId,
    /// The position of the user's function.
    pub(crate) function: u32,
    /// The address of the struct that has the field.
    pub(crate) owner: *const u8,
}

/// How much of the value has been decided.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Stage {
    Partial,
    Whole,
}

/// The fields of a [`Fact::Ascending`].
#[derive(Clone, Copy)]
struct KeyOrder {
    before: Option<Field>,
    key: Field,
    after: Option<Field>,
}

impl Candidate {
    /// The field that the last read stopped at, if it is to be computed.
    pub(crate) fn take_wanted(&mut self) -> Option<Wanted> {
        self.narrowing.as_mut()?.wanted.take()
    }

    /// Chooses a field's computed value.
    pub(crate) fn settle(&mut self, id: CellId, value: i128) -> Flow {
        self.decide_within(id, Window::only(self.alternative_of(id, value)))
    }

    /// The position of the first fact that does not hold. Everything must have been read.
    pub(crate) fn broken_fact(&self, compute: impl Fn(Wanted) -> Option<i128>) -> Option<u32> {
        let narrowing = self.narrowing.as_deref()?;
        let allows = |fact: &Fact, id: CellId| {
            let window = match self.as_computed(narrowing, fact, id) {
                Some(wanted) => {
                    Window::only(compute(wanted).and_then(|value| self.alternative_of(id, value)))
                }
                None => self.fact_window(narrowing, fact, id, Stage::Whole),
            };
            window.has(self.cells[id as usize].alternative)
        };

        let is_broken = |fact: &Fact| self.frames.iter().any(|frame| !allows(fact, frame.cell));
        let position = narrowing.shortcuts.facts.iter().position(is_broken)?;
        Some(position as u32)
    }

    pub(super) fn fact_window(
        &self,
        narrowing: &Narrowing,
        fact: &Fact,
        id: CellId,
        stage: Stage,
    ) -> Window {
        let is_link = self.cells[id as usize].role.is_link();
        match fact {
            Fact::Tree { links } if is_link && narrowing.is_in(id, links) => {
                self.tree_window(narrowing, links, id)
            }
            Fact::Inverse { link, of } if is_link && narrowing.is_in(id, &[*link]) => {
                self.back_link_window(narrowing, of, id, stage)
            }
            Fact::Inverse { link, of } if is_link && narrowing.is_in(id, of) => {
                self.forward_link_window(narrowing, *link, id)
            }
            &Fact::Ascending { before, key, after } if narrowing.is_in(id, &[key]) => {
                self.ascending_window(narrowing, KeyOrder { before, key, after }, id)
            }
            _ => Window::ALL,
        }
    }

    /// A field is computed when the checker reads it, if the function's own reads of the field's
    /// owner can be tracked. Otherwise it is chosen like any other.
    pub(super) fn wanted_for(&self, narrowing: &Narrowing, id: CellId) -> Option<Wanted> {
        let mut facts = narrowing.shortcuts.facts.iter();
        let wanted = facts.find_map(|fact| self.as_computed(narrowing, fact, id))?;

        let owner = &self.cells[narrowing.spot(id).owner as usize];
        let is_tracked = self.space.node(owner.node).is_sealed();
        (narrowing.is_enforced && is_tracked && running::is_under_way()).then_some(wanted)
    }

    /// A link of a tree may not lead to an object that another one leads to, nor close a cycle.
    fn tree_window(&self, narrowing: &Narrowing, fields: &[Field], id: CellId) -> Window {
        let is_edge = |link: &Link| {
            link.target.is_some() && link.cell != id && narrowing.is_in(link.cell, fields)
        };
        let edges = || self.decided_links().filter(is_edge);

        let targets = self.cells[id as usize].role.targets();
        let nulls = self.nulls(id);
        let mut taken = 0;
        for edge in edges() {
            let cell = &self.cells[edge.cell as usize];
            if cell.role.targets() == targets {
                taken |= bit(cell.alternative - self.nulls(edge.cell) + nulls);
            }
        }
        let window = Window::masked(!taken);
        if u64::from(taken.count_ones()) == self.drawn(id) {
            return window;
        }

        // Of the objects above the link, only the topmost has no edge to it, and so is still open.
        let parent = |&object: &CellId| {
            let edge = edges().find(|edge| edge.target == Some(object))?;
            Some(narrowing.spot(edge.cell).object)
        };
        let top = self.topmost(narrowing.spot(id).object, parent);
        match self.alternative_to(id, top) {
            Some(alternative) => window.without(alternative),
            None => window,
        }
    }

    /// A back link, such as `parent`, must lead to whatever holds a forward link to its own object.
    fn back_link_window(
        &self,
        narrowing: &Narrowing,
        forward: &[Field],
        id: CellId,
        stage: Stage,
    ) -> Window {
        let object = narrowing.spot(id).object;
        let window = self
            .decided_links()
            .filter(|link| link.target == Some(object) && narrowing.is_in(link.cell, forward))
            .map(|link| self.leading_to(id, narrowing.spot(link.cell).object))
            .reduce(Window::and);

        match (window, stage) {
            (Some(window), _) => window,
            // A forward link that is read later may still lead here.
            (None, Stage::Partial) => Window::ALL,
            (None, Stage::Whole) => self.leading_to(id, NONE),
        }
    }

    /// A forward link may not lead to an object whose back link leads elsewhere.
    fn forward_link_window(&self, narrowing: &Narrowing, back: Field, id: CellId) -> Window {
        let holder = narrowing.spot(id).object;
        let mut window = Window::ALL;
        for link in self.decided_links() {
            if narrowing.is_in(link.cell, &[back]) && link.target.unwrap_or(NONE) != holder {
                let object = narrowing.spot(link.cell).object;
                if let Some(alternative) = self.alternative_to(id, object) {
                    window = window.without(alternative);
                }
            }
        }
        window
    }

    /// The alternatives by which a link leads to an object, or for [`NONE`] is null.
    fn leading_to(&self, id: CellId, object: CellId) -> Window {
        if object == NONE {
            Window::range(0, self.nulls(id))
        } else {
            Window::only(self.alternative_to(id, object))
        }
    }

    /// Leaves room in a key's domain for each key that is known to come before it, and after it.
    ///
    /// With the domain `0..10` and the keys `[?, 3, ?, this, ?]`, that is `5..9`.
    fn ascending_window(&self, narrowing: &Narrowing, order: KeyOrder, id: CellId) -> Window {
        let mut keys = Vec::new();
        self.list_keys(self.top_of_order(narrowing, order, id), order, &mut keys, 0);
        let Some(rank) = keys.iter().position(|&key| key == id) else {
            return Window::ALL;
        };

        let keys_after = keys.len() - rank - 1;
        let mut first = rank as u64;
        let mut end = self.domain_size(id).saturating_sub(keys_after as u64);
        for (position, &key) in keys.iter().enumerate() {
            let cell = &self.cells[key as usize];
            let distance = position.abs_diff(rank) as u64;
            if !cell.is_undecided && position < rank {
                first = first.max(cell.alternative + distance);
            } else if !cell.is_undecided && position > rank {
                end = end.min((cell.alternative + 1).saturating_sub(distance));
            }
        }
        Window::range(first, end)
    }

    /// The top node of the ordered structure that a key lies in.
    fn top_of_order(&self, narrowing: &Narrowing, order: KeyOrder, key: CellId) -> CellId {
        let sides: Vec<Field> = order.before.into_iter().chain(order.after).collect();
        let parent = |&node: &CellId| {
            // A boxed node lies in its parent's field. To any other, a link in that field leads.
            let mut in_parent = node;
            if !narrowing.is_in(node, &sides) {
                let object = narrowing.spot(node).object;
                let leads_here =
                    |link: &Link| link.target == Some(object) && narrowing.is_in(link.cell, &sides);
                in_parent = self.decided_links().find(leads_here)?.cell;
            }
            Some(narrowing.spot(in_parent).owner)
        };
        self.topmost(narrowing.spot(key).owner, parent)
    }

    /// Goes up from a cell as far as it can. The steps are counted, since links may form a cycle.
    fn topmost(&self, start: CellId, parent: impl FnMut(&CellId) -> Option<CellId>) -> CellId {
        successors(Some(start), parent)
            .take(self.cells.len())
            .last()
            .unwrap_or(start)
    }

    /// Lists the keys at and below a cell in order, as far as the structure is decided.
    fn list_keys(&self, id: CellId, order: KeyOrder, keys: &mut Vec<CellId>, depth: usize) {
        let cell = &self.cells[id as usize];
        let is_cyclic = depth > self.cells.len() || keys.len() > self.cells.len();
        if cell.children.is_empty() || is_cyclic {
            return;
        }
        if cell.node != order.key.owner {
            // An `Option`, a box or a link, on the way to the next node.
            return self.list_keys(cell.children.start, order, keys, depth + 1);
        }
        if let Node::Sum { variants, .. } = self.space.node(cell.node) {
            if variants[cell.alternative as usize].index != order.key.variant {
                return;
            }
        }

        let cell_of = |field: Field| cell.children.start + field.position;
        if let Some(before) = order.before {
            self.list_keys(cell_of(before), order, keys, depth + 1);
        }
        keys.push(cell_of(order.key));
        if let Some(after) = order.after {
            self.list_keys(cell_of(after), order, keys, depth + 1);
        }
    }

    /// How to compute a cell, if it is the field that a fact computes.
    fn as_computed(&self, narrowing: &Narrowing, fact: &Fact, id: CellId) -> Option<Wanted> {
        let &Fact::Computed { field, function } = fact else {
            return None;
        };
        if !narrowing.is_in(id, &[field]) {
            return None;
        }

        let owner = self.cells[narrowing.spot(id).owner as usize].place.address;
        Some(Wanted {
            cell: id,
            function,
            owner,
        })
    }

    fn alternative_of(&self, id: CellId, value: i128) -> Option<u64> {
        match self.space.node(self.cells[id as usize].node) {
            Node::Scalar { domain } => domain.position(value),
            _ => None,
        }
    }
}
