//! The one candidate of a search, changed in place, with the stack of choices that the checker has read.
//!
//! Every part of the candidate has a cell. A choice that has not been read holds its first alternative, and
//! has no cells below it. Reading it pushes a frame and adds those cells. All of this is undone last in,
//! first out, so cells, memory and marks are plain stacks.

mod cells;
mod encode;
mod links;
mod narrow;
mod plan;
mod reads;

use super::{resume, run, shadow};
use crate::protocol::Choice;
use crate::shape::{Kind, Place};
use crate::shortcuts::Shortcuts;
use crate::space::{Node, NodeId, Space};
use cells::{Cell, copy_small};
use plan::{Class, Image, Plan};
use std::mem::MaybeUninit;
use std::rc::Rc;

pub(crate) use narrow::Wanted;

const NONE: u32 = u32::MAX;

/// A choice has no alternative that fits the bounds.
pub(crate) struct Impossible;
pub(crate) type Flow = Result<(), Impossible>;

pub(crate) struct Candidate {
    space: Space,
    plans: Vec<Plan>,
    cells: Vec<Cell>,
    frames: Vec<Frame>,
    trail: Vec<Undo>,
    /// The choices that are part of the value, in the order in which they became so.
    live: Vec<u32>,
    /// All of `live` before this has been decided.
    cursor: usize,
    /// The objects drawn from each pool.
    counts: Vec<u32>,
    links: links::Links,
    /// For the frames that need it: the bytes of the first alternative, then those of the whole candidate.
    saved: Vec<MaybeUninit<u8>>,
    /// Whether going back to a choice restores the candidate's memory, because the checker writes to it.
    is_restored: bool,
    /// Whether the checker has looked at an arena's item that no link leads to.
    pub(crate) has_read_unreached: bool,
    /// While reads are watched: the number of choices up to the last one that has been read.
    watched: Option<usize>,
    narrowing: Option<Box<narrow::Narrowing>>,
    encoder: encode::Encoder,
    places: Vec<Place>,
    tape: Vec<u8>,
}

/// A choice that has been read, with the heights of the other stacks at that moment.
struct Frame {
    cell: u32,
    has_snapshot: bool,
    alternatives: u64,
    cells: u32,
    trail: u32,
    cursor: u32,
    memory: u32,
    saved: u32,
    /// The bytes of the first alternative, if they are few.
    first: Image,
}

#[derive(Clone, Copy)]
enum Undo {
    Marks { cell: u32, unread: u8 },
    Live,
    Pool(u32),
    Link(links::Undo),
}

impl Candidate {
    /// The least candidate, unless that is outside the bounds. Only one may exist at a time, because they
    /// share their memory. Shortcuts come with whether they are enforced.
    pub(crate) fn new(
        space: &Space,
        kind: &'static Kind,
        is_restored: bool,
        shortcuts: Option<(Rc<Shortcuts>, bool)>,
    ) -> Option<Candidate> {
        shadow::release(0);
        let mut candidate = Candidate {
            plans: plan::plans(space),
            cells: Vec::new(),
            frames: Vec::new(),
            trail: Vec::new(),
            live: Vec::new(),
            cursor: 0,
            counts: vec![0; space.pools.len()],
            links: links::Links::new(space),
            saved: Vec::new(),
            is_restored,
            has_read_unreached: false,
            watched: None,
            narrowing: shortcuts.map(|(shortcuts, is_enforced)| {
                narrow::Narrowing::new(space, shortcuts, is_enforced).into()
            }),
            encoder: encode::Encoder::default(),
            places: Vec::new(),
            tape: Vec::new(),
            space: space.clone(),
        };
        candidate.add(
            Place {
                address: shadow::allocate(kind.layout),
                kind,
            },
            space.root,
            NONE,
        );
        let is_written = candidate.write(0);
        candidate.grow(0);
        (is_written && candidate.enliven(0)).then_some(candidate)
    }

    #[inline]
    pub(crate) fn root(&self) -> *const u8 {
        self.cells[0].place.address
    }

    /// The number of choices that have been read.
    #[inline]
    pub(crate) fn depth(&self) -> usize {
        self.frames.len()
    }

    pub(crate) fn alternatives(&self, depth: usize) -> u64 {
        self.frames[depth].alternatives
    }

    pub(crate) fn path(&self) -> Vec<Choice> {
        let choice = |frame: &Frame| Choice {
            cell: frame.cell,
            alternative: self.cells[frame.cell as usize].alternative,
            end: frame.alternatives,
        };
        self.frames.iter().map(choice).collect()
    }

    /// Makes a choice of a path again.
    pub(crate) fn replay(&mut self, choice: &Choice) -> Flow {
        self.narrowing
            .iter_mut()
            .for_each(|narrowing| narrowing.end_at(choice.end));
        self.push(choice.cell, choice.alternative)
    }

    /// The nodes whose domains have played a part.
    pub(crate) fn read_nodes(&self) -> impl Iterator<Item = NodeId> {
        self.plans
            .iter()
            .zip(0..)
            .filter(|(plan, _)| plan.is_read)
            .map(|(_, node)| node)
    }

    /// Whether the last alternative of the choice at a depth tends to make the value larger than the others do.
    pub(crate) fn grows(&self, depth: usize) -> bool {
        let cell = &self.cells[self.frames[depth].cell as usize];
        cell.class.is_link()
            || (cell.class == Class::Other
                && matches!(self.space.node(cell.node), Node::Sum { .. }))
    }

    /// The objects that are in use.
    pub(crate) fn objects(&self) -> u64 {
        self.counts
            .iter()
            .map(|&count| u64::from(count))
            .sum::<u64>()
            + self.links.objects()
    }

    /// Whether the checker can go on from the last choice.
    #[inline]
    pub(crate) fn has_snapshot(&self) -> bool {
        self.frames.last().is_some_and(|frame| frame.has_snapshot)
    }

    #[inline]
    pub(crate) fn has_pointers(&self) -> bool {
        !self.space.heaps.is_empty()
    }

    /// Whether a checker could change a value, and its tape would show that.
    pub(crate) fn can_change(&self) -> bool {
        (self.space.is_mutable || self.has_pointers())
            && !self
                .space
                .nodes
                .iter()
                .any(|node| matches!(node, Node::Made { .. }))
    }

    /// Whether there are as many objects as the bounds ask for, each with an owner. Everything must have been read.
    #[inline]
    pub(crate) fn is_whole(&mut self) -> bool {
        self.space
            .pools
            .iter()
            .zip(&self.counts)
            .all(|(pool, &count)| count >= pool.min)
            && self.links.are_whole(&self.space)
    }

    /// Makes the choice of a cell, unless it is made already or the cell is no part of the value.
    #[inline(always)]
    fn decide(&mut self, id: u32) -> Flow {
        let cell = &self.cells[id as usize];
        if cell.is_undecided && (cell.is_dormant || matches!(cell.class, Class::Index { .. })) {
            self.prepare(id)?;
        }
        let cell = &self.cells[id as usize];
        if cell.is_undecided && !cell.is_dormant {
            return self.push(id, 0);
        }
        if self.watched.is_some() {
            self.note_watched(id);
        }
        Ok(())
    }

    /// Adds a choice, with its first alternative from `first` on that fits.
    #[inline(always)]
    fn push(&mut self, id: u32, mut first: u64) -> Flow {
        let mut alternatives = self.count_alternatives(id);
        if self.narrowing.is_some() {
            self.plans[self.cells[id as usize].node as usize].is_read = true;
            (first, alternatives) = self.open_window(id, first, alternatives)?;
        }
        let cell = &mut self.cells[id as usize];
        cell.is_undecided = false;
        let (address, size, class) = (cell.place.address, cell.size as usize, cell.class);
        if cell.is_leaf {
            self.set_marks(id, 0);
        }
        let mut frame = Frame {
            cell: id,
            has_snapshot: false,
            alternatives,
            cells: self.cells.len() as u32,
            trail: self.trail.len() as u32,
            cursor: self.cursor as u32,
            memory: shadow::top() as u32,
            saved: self.saved.len() as u32,
            first: [MaybeUninit::uninit(); _],
        };
        // SAFETY: the place is that large, the memory in use is mapped, and any byte may be uninitialised.
        unsafe {
            if size <= size_of::<Image>() {
                copy_small(address, frame.first.as_mut_ptr().cast(), size);
            } else {
                self.saved
                    .extend_from_slice(std::slice::from_raw_parts(address.cast(), size));
            }
            if self.is_restored && alternatives > 1 {
                self.saved.extend_from_slice(&*shadow::used());
            }
        }
        self.frames.push(frame);
        let is_set = first == 0 && alternatives > 0 && class == Class::Plain;
        if !is_set && !self.take_from(first) {
            self.pop();
            return Err(Impossible);
        }
        if self.cells[id as usize].alternative + 1 < alternatives && run::can_checkpoint() {
            self.frames
                .last_mut()
                .expect("the frame was pushed")
                .has_snapshot = true;
            // The candidate changes before this returns again, so nothing read from it may be kept.
            std::hint::black_box(&mut *self);
            resume::checkpoint();
        }
        Ok(())
    }

    /// Moves to the next candidate that differs in a choice from `floor` on. False when there is none.
    #[inline(always)]
    pub(crate) fn advance(&mut self, floor: usize) -> bool {
        while let Some(frame) = self.frames.last().filter(|_| self.frames.len() > floor) {
            let next = self.cells[frame.cell as usize].alternative + 1;
            if next < frame.alternatives {
                self.rewind();
                if self.is_restored {
                    self.restore();
                }
                if self.take_from(next) {
                    self.encoder.note_change(self.frames.len() - 1);
                    return true;
                }
            }
            self.pop();
        }
        false
    }

    /// Gives the last choice read another alternative. False if that does not fit the bounds.
    pub(crate) fn choose(&mut self, alternative: u64) -> bool {
        self.encoder.forget();
        let id = self.rewind();
        self.next_allowed(alternative) == Some(alternative) && self.apply(id, alternative)
    }

    /// The first alternative from this one on that the shortcuts leave the last choice.
    #[inline(always)]
    fn next_allowed(&self, first: u64) -> Option<u64> {
        self.narrowing.as_ref().map_or(Some(first), |narrowing| {
            narrowing.next(self.frames.len() - 1, first)
        })
    }

    /// Forgets all but the first `depth` choices, and gives the others their first alternative again.
    pub(crate) fn truncate(&mut self, depth: usize) {
        self.encoder.forget();
        while self.frames.len() > depth {
            self.pop();
        }
    }

    /// Builds the candidate again with the same choices, if a panic could have poisoned a lock in it.
    #[cold]
    pub(crate) fn renew(&mut self) {
        if self.space.is_mutable {
            let path = self.path();
            self.truncate(0);
            // The same allocations follow in the same order, so every cell keeps its address.
            shadow::release(self.cells[0].size as usize);
            self.write(0);
            let is_same = path.iter().all(|choice| self.replay(choice).is_ok());
            assert!(is_same, "the choices were made before");
        }
    }

    #[inline(always)]
    fn take_from(&mut self, first: u64) -> bool {
        let &Frame {
            cell, alternatives, ..
        } = self.frames.last().expect("a choice was read");
        let mut next = first;
        while let Some(alternative) = self
            .next_allowed(next)
            .filter(|&alternative| alternative < alternatives)
        {
            next = alternative + 1;
            if self.apply(cell, alternative) {
                return true;
            }
            self.rewind();
            // A longer sequence draws no fewer objects than a shorter one.
            if let Node::Sequence { .. } = self.space.node(self.cells[cell as usize].node) {
                break;
            }
        }
        false
    }

    #[inline(always)]
    fn apply(&mut self, id: u32, alternative: u64) -> bool {
        let cell = &mut self.cells[id as usize];
        cell.alternative = alternative;
        match cell.class {
            Class::Plain => self.write_plain(id),
            Class::Index { arena } => self.link_index(id, arena),
            Class::Pointer { heap, hold } => self.link_pointer(id, heap, hold),
            Class::Product | Class::Other => self.rebuild(id),
        }
    }

    #[inline(never)]
    fn rebuild(&mut self, id: u32) -> bool {
        self.write(id) && {
            self.add_children(id);
            self.enliven_children(id)
        }
    }

    #[inline(always)]
    fn pop(&mut self) {
        let id = self.rewind();
        let frame = self.frames.last().expect("a choice was read");
        let cell = &mut self.cells[id as usize];
        let (address, size) = (cell.place.address, cell.size as usize);
        // SAFETY: these bytes were copied from this place, and nothing borrows the candidate.
        unsafe {
            if size <= size_of::<Image>() {
                copy_small(frame.first.as_ptr().cast(), address, size);
            } else {
                address.copy_from_nonoverlapping(
                    self.saved[frame.saved as usize..].as_ptr().cast(),
                    size,
                );
            }
        }
        self.saved.truncate(frame.saved as usize);
        if frame.has_snapshot {
            resume::keep(resume::count() - 1);
        }
        (cell.alternative, cell.is_undecided, cell.children) = (0, true, 0..0);
        if cell.is_leaf {
            let marks = cell.marks;
            self.set_marks(id, marks);
        }
        self.frames.truncate(self.frames.len() - 1);
    }

    /// Undoes all that followed the reading of the last choice, and returns its cell.
    #[inline(always)]
    fn rewind(&mut self) -> u32 {
        let &Frame {
            cell,
            cells,
            trail,
            cursor,
            memory,
            ..
        } = self.frames.last().expect("a choice was read");
        if self.trail.len() > trail as usize {
            self.undo(trail as usize);
        }
        if self.cells.len() > cells as usize {
            self.remove_cells(cells as usize);
        }
        shadow::release(memory as usize);
        self.cursor = cursor as usize;
        cell
    }

    fn undo(&mut self, keep: usize) {
        while self.trail.len() > keep {
            match self.trail.pop().expect("the trail is not empty") {
                Undo::Marks { cell, unread } => self.set_marks(cell, unread),
                Undo::Live => {
                    self.cells[self.live.pop().expect("a cell is live") as usize].is_dormant = true
                }
                Undo::Pool(pool) => self.counts[pool as usize] -= 1,
                Undo::Link(undo) => self.links.undo(undo),
            }
        }
    }

    /// Puts the memory back as it was when the last choice was read.
    fn restore(&mut self) {
        let memory = shadow::used();
        // SAFETY: the frame's copy of this range ends `saved`, and nothing borrows the candidate.
        unsafe { (*memory).copy_from_slice(&self.saved[self.saved.len() - memory.len()..]) };
    }
}

impl Drop for Candidate {
    fn drop(&mut self) {
        self.remove_cells(0);
    }
}
