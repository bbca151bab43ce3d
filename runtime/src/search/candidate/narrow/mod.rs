//! Narrows each choice to the alternatives that the search's shortcuts and limits leave it.
//!
//! A choice's window is worked out once, when it is read, from the choices made before it.

mod facts;
mod limits;
mod listed;
mod parts;
mod tight;

use super::{Candidate, Flow, Impossible, NONE};
use crate::shortcuts::{Field, Shortcuts};
use crate::space::{Node, Space};
use std::rc::Rc;

pub(crate) use facts::Wanted;

pub(super) struct Narrowing {
    shortcuts: Rc<Shortcuts>,
    /// False while the facts are only being verified.
    is_enforced: bool,
    /// By node: whether a fact names one of its fields.
    is_owner: Vec<bool>,
    /// By cell.
    spots: Vec<Spot>,
    /// By depth, each with its node and what is left of the limit if it has a list.
    windows: Vec<(Window, Option<(usize, u64)>)>,
    /// By node: the strings or the sets within the limit.
    lists: Vec<Option<Vec<(u64, u64)>>>,
    /// What the caller knows of the next choice.
    given: Option<Window>,
    wanted: Option<Wanted>,
    /// Whether a limit has left out an alternative.
    has_cut: bool,
}

/// Where a cell stands in the value.
#[derive(Clone, Copy)]
struct Spot {
    /// `NONE` for the root and for a pointer's object.
    parent: u32,
    position: u32,
    /// The pointers' object or the arena's item that it lies in.
    object: u32,
    /// The nearest field around it in that object whose type a fact names, and the cell that has the field.
    field: Option<Field>,
    owner: u32,
    /// Its place in the tight bounds, once it has been read.
    place: u32,
    /// The depth that has been spent above it.
    depth: u32,
}

/// A set of alternatives. `mask` has a bit for each of the first 64.
#[derive(Clone, Copy)]
struct Window {
    first: u64,
    end: u64,
    mask: u64,
}

impl Window {
    const ALL: Window = Window::masked(u64::MAX);

    const fn masked(mask: u64) -> Window {
        Window {
            first: 0,
            end: u64::MAX,
            mask,
        }
    }

    fn range(first: u64, end: u64) -> Window {
        Window {
            first,
            end,
            mask: u64::MAX,
        }
    }

    fn only(alternative: Option<u64>) -> Window {
        alternative.map_or(Window::range(0, 0), |only| Window::range(only, only + 1))
    }

    fn and(self, other: Window) -> Window {
        Window {
            first: self.first.max(other.first),
            end: self.end.min(other.end),
            mask: self.mask & other.mask,
        }
    }

    fn without(self, alternative: u64) -> Window {
        Window {
            mask: self.mask & !bit(alternative),
            ..self
        }
    }

    #[inline(always)]
    fn from(&self, first: u64) -> Option<u64> {
        let first = first.max(self.first);
        let next = if first < 64 {
            (self.mask & u64::MAX << first).trailing_zeros().into()
        } else {
            first
        };
        (next < self.end).then_some(next)
    }

    fn has(&self, alternative: u64) -> bool {
        self.from(alternative) == Some(alternative)
    }

    /// The same set, starting and ending at members.
    fn trimmed(mut self) -> Window {
        let low = self.mask & bit(self.first).wrapping_neg() & bit(self.end).wrapping_sub(1);
        if self.first < 64 {
            self.first = low.trailing_zeros().into();
        }
        if self.end <= 64 {
            self.end = (64 - low.leading_zeros()).into();
        }
        self
    }
}

fn bit(alternative: u64) -> u64 {
    if alternative < 64 {
        1 << alternative
    } else {
        0
    }
}

impl Narrowing {
    pub(super) fn new(space: &Space, shortcuts: Rc<Shortcuts>, is_enforced: bool) -> Narrowing {
        let mut is_owner = vec![false; space.nodes.len()];
        shortcuts
            .facts
            .iter()
            .flat_map(|fact| fact.fields())
            .for_each(|field| is_owner[field.owner as usize] = true);
        let list = |node| listed::within(space, node, shortcuts.limit?);
        Narrowing {
            lists: (0..space.nodes.len() as u32).map(list).collect(),
            shortcuts,
            is_enforced,
            is_owner,
            spots: vec![Spot::alone(NONE)],
            windows: Vec::new(),
            given: None,
            wanted: None,
            has_cut: false,
        }
    }

    #[inline(always)]
    pub(super) fn next(&self, depth: usize, first: u64) -> Option<u64> {
        let (window, list) = &self.windows[depth];
        let Some((Some(list), left)) = list.map(|(node, left)| (&self.lists[node], left)) else {
            return window.from(first);
        };
        let later = list[list.partition_point(|each| each.0 < first)..].iter();
        later
            .filter(|each| each.1 <= left)
            .map(|each| each.0)
            .find(|&alternative| window.has(alternative))
    }

    /// The next choice has no alternative from `end` on.
    pub(super) fn end_at(&mut self, end: u64) {
        self.given = Some(Window::range(0, end));
    }

    pub(super) fn note_object(&mut self, id: u32) {
        self.note(id, Spot::alone(id));
    }

    fn note(&mut self, id: u32, spot: Spot) {
        self.spots.truncate(id as usize);
        self.spots.push(spot);
    }

    #[inline(always)]
    fn spot(&self, id: u32) -> &Spot {
        &self.spots[id as usize]
    }
}

impl Spot {
    fn alone(object: u32) -> Spot {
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
    /// Notes where the children that a cell has just been given stand.
    #[inline(never)]
    pub(super) fn note_children(&mut self, parent: u32) {
        let Some(narrowing) = &mut self.narrowing else {
            return;
        };
        let (cell, above) = (&self.cells[parent as usize], *narrowing.spot(parent));
        let node = self.space.node(cell.node);
        let variant = match node {
            Node::Sum { variants, .. } => variants[cell.alternative as usize].index,
            _ => 0,
        };
        for (id, position) in cell.children.clone().zip(0..) {
            let depth = above.depth + limits::cost(node, position);
            let mut spot = Spot {
                parent,
                position,
                place: NONE,
                depth,
                ..above
            };
            if self.plans[cell.node as usize].arena.is_some() {
                (spot.object, spot.field) = (id, None);
            } else if narrowing.is_owner[cell.node as usize] {
                (spot.field, spot.owner) = (
                    Some(Field {
                        owner: cell.node,
                        variant,
                        position,
                    }),
                    parent,
                );
            }
            narrowing.note(id, spot);
        }
    }

    /// The first alternative of a new choice from `first` on, and the end of its alternatives.
    #[inline(never)]
    pub(super) fn open_window(
        &mut self,
        id: u32,
        first: u64,
        end: u64,
    ) -> Result<(u64, u64), Impossible> {
        let Some(mut narrowing) = self.narrowing.take() else {
            return Ok((first, end));
        };
        let given = narrowing.given.take();
        narrowing.wanted = given
            .is_none()
            .then(|| self.wanted_for(&narrowing, id))
            .flatten();
        let mut window = Window::range(0, if narrowing.wanted.is_some() { 0 } else { end });
        window = window.and(given.unwrap_or(Window::ALL));
        let mut list = None;
        if narrowing.is_enforced {
            for fact in &narrowing.shortcuts.facts {
                window = window.and(self.fact_window(&narrowing, fact, id, false));
            }
            window = window
                .and(self.tight_window(&mut narrowing, id))
                .and(self.key_window(&narrowing, id));
            let limited = window.and(self.limit_window(&narrowing, id));
            narrowing.has_cut |= limited.end < window.end;
            window = limited.trimmed();
            let node = self.cells[id as usize].node as usize;
            if let (Some(all), Some(left)) = (&narrowing.lists[node], self.left(&narrowing, id)) {
                narrowing.has_cut |=
                    (all.iter().filter(|each| each.1 <= left).count() as u64) < end;
                list = Some((node, left));
            }
        }
        narrowing.windows.truncate(self.frames.len());
        narrowing.windows.push((window, list));
        let first = narrowing.next(self.frames.len(), first);
        self.narrowing = Some(narrowing);
        first.map(|first| (first, window.end)).ok_or(Impossible)
    }

    fn decide_within(&mut self, id: u32, window: Window) -> Flow {
        self.prepare(id)?;
        self.narrowing
            .iter_mut()
            .for_each(|narrowing| narrowing.given = Some(window));
        self.push(id, 0)
    }

    pub(crate) fn has_cut(&self) -> bool {
        self.narrowing
            .as_ref()
            .is_some_and(|narrowing| narrowing.has_cut)
    }

    /// The first alternative that the choice at a depth may take.
    pub(crate) fn first_alternative(&self, depth: usize) -> u64 {
        self.narrowing
            .as_ref()
            .map_or(0, |narrowing| narrowing.windows[depth].0.first)
    }

    /// The number of a link's alternatives that are null.
    fn nulls(&self, id: u32) -> u64 {
        self.plans[self.cells[id as usize].node as usize].alternatives
    }

    /// The links that have been decided, each with the object that it leads to.
    fn links(&self) -> impl Iterator<Item = (u32, Option<u32>)> {
        let decided = self
            .frames
            .iter()
            .map(|frame| (frame.cell, &self.cells[frame.cell as usize]));
        decided
            .filter(|(_, cell)| cell.class.is_link())
            .map(|(id, cell)| (id, cell.children.clone().next()))
    }
}

#[test]
fn a_trimmed_window_has_the_same_members_and_ends_at_them() {
    let mut rng = crate::rng::Rng(1);
    for _ in 0..2000 {
        let window = Window {
            first: rng.below(70),
            end: rng.below(70),
            mask: rng.bits() & rng.bits() & rng.bits(),
        };
        let members =
            |window: Window| Vec::from_iter((0..80).filter(|&alternative| window.has(alternative)));
        let (all, trimmed) = (members(window), window.trimmed());
        assert_eq!(members(trimmed), all);
        assert!(all.is_empty() || (trimmed.first, trimmed.end) == (all[0], all[all.len() - 1] + 1));
    }
}
