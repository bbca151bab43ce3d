//! Narrows each choice to the alternatives that the search's shortcuts and limits leave it.
//!
//! When a choice is read, each shortcut gives a [`Window`] of the alternatives that it allows in
//! view of the choices made so far, and the choice takes only those that are in all of them. If
//! `left` and `right` are declared to form a tree, for instance, each may be null or lead to a new
//! node, and the checker never sees the many candidates in which two of them share one.
//!
//! A search with no shortcuts has no [`Narrowing`], and pays nothing for all this.

#![forbid(unsafe_code)]

mod facts;
mod limits;
mod listed;
mod parts;
mod tight;
mod window;

pub(crate) use facts::Wanted;

use super::{Candidate, CellId, Flow, Impossible, NONE};
use crate::protocol::Goal;
use crate::shortcuts::{Field, Shortcuts};
use crate::space::{Node, NodeId, Space};
use listed::Measured;
use std::ops::Range;
use std::rc::Rc;
use window::Window;

pub(crate) struct Narrowing {
    shortcuts: Rc<Shortcuts>,
    /// False while the facts are only being verified.
    is_enforced: bool,
    /// By node: whether a fact names one of its fields.
    is_owner: Vec<bool>,
    /// By node: the strings or the sets within the limit.
    lists: Vec<Option<Vec<Measured>>>,
    /// By cell.
    spots: Vec<Spot>,
    /// By depth.
    allowed: Vec<Allowed>,
    /// What is known in advance of the next choice, as when a path is replayed.
    given: Option<Window>,
    /// The computed field at which the last read stopped.
    wanted: Option<Wanted>,
    /// Whether a limit has left out an alternative.
    has_cut: bool,
}

/// The alternatives of a choice that has been read.
struct Allowed {
    window: Window,
    /// If its node has a list, it takes only the alternatives in that which fit.
    list: Option<ListBudget>,
}

#[derive(Clone, Copy)]
struct ListBudget {
    node: NodeId,
    /// What is left of the limit.
    left: u64,
}

/// Where a cell stands in the value.
#[derive(Clone, Copy)]
struct Spot {
    /// [`NONE`] for the root and for a pointer's object.
    parent: CellId,
    /// Among the parent's children.
    position: u32,
    /// The pointer's object or the arena's item that it lies in.
    object: CellId,
    /// The nearest field around it in that object, of a type that a fact names.
    field: Option<Field>,
    /// The cell that has that field.
    owner: CellId,
    /// Its place in the tight bounds, once it has been read.
    place: u32,
    /// How much of a limit on depth is spent above it.
    depth: u32,
}

/// A link that has been decided.
#[derive(Clone, Copy)]
struct Link {
    cell: CellId,
    /// `None` if it is null.
    target: Option<CellId>,
}

impl Narrowing {
    /// `None` if the search can do without one.
    pub(crate) fn if_needed(
        space: &Space,
        shortcuts: &Rc<Shortcuts>,
        goal: &Goal,
    ) -> Option<Narrowing> {
        // Finding tight bounds needs to know where each cell stands, though it narrows nothing.
        if !shortcuts.narrow_choices() && *goal != Goal::Bounds {
            return None;
        }

        let mut is_owner = vec![false; space.nodes.len()];
        for field in shortcuts.facts.iter().flat_map(|fact| fact.fields()) {
            is_owner[field.owner as usize] = true;
        }
        let list = |node| listed::within(space, node, shortcuts.limit?);

        Some(Narrowing {
            shortcuts: shortcuts.clone(),
            is_enforced: *goal != Goal::Facts,
            is_owner,
            lists: (0..space.nodes.len() as NodeId).map(list).collect(),
            spots: vec![Spot::at_top_of(NONE)],
            allowed: Vec::new(),
            given: None,
            wanted: None,
            has_cut: false,
        })
    }

    /// The first alternative from `first` on that the choice at a depth may take.
    #[inline(always)]
    pub(super) fn next(&self, depth: usize, first: u64) -> Option<u64> {
        let Allowed { window, list } = &self.allowed[depth];
        if let Some(ListBudget { node, left }) = *list {
            if let Some(list) = &self.lists[node as usize] {
                let later = &list[list.partition_point(|entry| entry.alternative < first)..];
                let fits =
                    |entry: &&Measured| entry.measure <= left && window.has(entry.alternative);
                return later.iter().find(fits).map(|entry| entry.alternative);
            }
        }
        window.next_from(first)
    }

    /// Says that the next choice has no alternative from `end` on.
    pub(super) fn end_at(&mut self, end: u64) {
        self.given = Some(Window::range(0, end));
    }

    /// Notes a pointer's new object.
    pub(super) fn note_object(&mut self, id: CellId) {
        self.note(id, Spot::at_top_of(id));
    }

    /// Notes the newest cell. The spots of cells that have been removed are dropped only here.
    fn note(&mut self, id: CellId, spot: Spot) {
        self.spots.truncate(id as usize);
        self.spots.push(spot);
    }

    #[inline(always)]
    fn spot(&self, id: CellId) -> &Spot {
        &self.spots[id as usize]
    }

    /// Whether a cell is one of these fields, or lies in one.
    #[inline(always)]
    fn is_in(&self, id: CellId, fields: &[Field]) -> bool {
        self.spot(id)
            .field
            .is_some_and(|field| fields.contains(&field))
    }
}

impl Spot {
    fn at_top_of(object: CellId) -> Spot {
        Spot {
            parent: NONE,
            position: 0,
            object,
            field: None,
            owner: NONE,
            place: NONE,
            depth: 0,
        }
    }
}

impl Candidate {
    /// Whether a limit has left out some value.
    pub(crate) fn has_cut(&self) -> bool {
        self.narrowing
            .as_ref()
            .is_some_and(|narrowing| narrowing.has_cut)
    }

    /// The first alternative that the choice at a depth may take.
    pub(crate) fn first_alternative(&self, depth: usize) -> u64 {
        match &self.narrowing {
            Some(narrowing) => narrowing.allowed[depth].window.first,
            None => 0,
        }
    }

    /// Notes where the children that a cell has just been given stand.
    #[inline(never)]
    pub(super) fn note_children(&mut self, parent: CellId) {
        let Some(narrowing) = &mut self.narrowing else {
            return;
        };
        let cell = &self.cells[parent as usize];
        let above = *narrowing.spot(parent);
        let node = self.space.node(cell.node);
        let variant = match node {
            Node::Sum { variants, .. } => variants[cell.alternative as usize].index,
            _ => 0,
        };

        for (id, position) in cell.children.clone().zip(0..) {
            let depth = above.depth + limits::depth_cost(node, position);
            let mut spot = Spot {
                parent,
                position,
                place: NONE,
                depth,
                ..above
            };
            if self.plans[cell.node as usize].arena.is_some() {
                spot.object = id;
                spot.field = None;
            } else if narrowing.is_owner[cell.node as usize] {
                spot.field = Some(Field {
                    owner: cell.node,
                    variant,
                    position,
                });
                spot.owner = parent;
            }
            narrowing.note(id, spot);
        }
    }

    /// Works out what a new choice is allowed, and cuts a range of its alternatives down to that.
    ///
    /// This also fails if the choice is a field that has to be computed first. The read then
    /// returns to `run`, which calls the user's function and tries again.
    #[inline(never)]
    pub(super) fn open_window(
        &mut self,
        id: CellId,
        alternatives: Range<u64>,
    ) -> Result<Range<u64>, Impossible> {
        let Some(mut narrowing) = self.narrowing.take() else {
            return Ok(alternatives);
        };

        let given = narrowing.given.take();
        narrowing.wanted = match given {
            Some(_) => None,
            None => self.wanted_for(&narrowing, id),
        };
        let end = if narrowing.wanted.is_some() {
            0
        } else {
            alternatives.end
        };
        let mut window = Window::range(0, end).and(given.unwrap_or(Window::ALL));

        let mut list = None;
        if narrowing.is_enforced {
            window = self.enforce(&mut narrowing, id, window);
            list = self.list_budget(&mut narrowing, id, alternatives.end);
        }

        let depth = self.frames.len();
        narrowing.allowed.truncate(depth);
        narrowing.allowed.push(Allowed { window, list });
        let first = narrowing.next(depth, alternatives.start);
        self.narrowing = Some(narrowing);
        Ok(first.ok_or(Impossible)?..window.end)
    }

    /// What all the shortcuts leave of a window.
    #[inline(always)]
    fn enforce(&self, narrowing: &mut Narrowing, id: CellId, mut window: Window) -> Window {
        for fact in &narrowing.shortcuts.facts {
            window = window.and(self.fact_window(narrowing, fact, id, facts::Stage::Partial));
        }
        window = window.and(self.tight_window(narrowing, id));
        window = window.and(self.key_window(narrowing, id));

        let limited = window.and(self.limit_window(narrowing, id));
        narrowing.has_cut |= limited.end < window.end;
        limited.trimmed()
    }

    /// What the limit leaves for a string or a set that has this many alternatives.
    #[inline(always)]
    fn list_budget(
        &self,
        narrowing: &mut Narrowing,
        id: CellId,
        alternatives: u64,
    ) -> Option<ListBudget> {
        let node = self.cells[id as usize].node;
        let list = narrowing.lists[node as usize].as_ref()?;
        let left = self.left_of_limit(narrowing, id)?;

        let fitting = list.iter().filter(|entry| entry.measure <= left).count();
        narrowing.has_cut |= (fitting as u64) < alternatives;
        Some(ListBudget { node, left })
    }

    /// Makes a cell's choice, among these alternatives only.
    fn decide_within(&mut self, id: CellId, window: Window) -> Flow {
        self.prepare(id)?;
        if let Some(narrowing) = &mut self.narrowing {
            narrowing.given = Some(window);
        }
        let checkpoint = self.push(id, 0)?;
        self.take_checkpoint(checkpoint);
        Ok(())
    }

    /// The number of a link's alternatives that are null. They come first.
    fn nulls(&self, link: CellId) -> u64 {
        self.domain_size(link)
    }

    /// The number of a scalar's alternatives.
    fn domain_size(&self, id: CellId) -> u64 {
        self.plans[self.cells[id as usize].node as usize].alternatives
    }

    fn decided_links(&self) -> impl Iterator<Item = Link> + use<'_> {
        self.frames.iter().filter_map(|frame| {
            let cell = &self.cells[frame.cell as usize];
            cell.role.is_link().then(|| Link {
                cell: frame.cell,
                target: cell.target(),
            })
        })
    }
}
