//! The stack of choices: pushing one when it is read, moving it to its next alternative, and
//! undoing it.
//!
//! This is the search's inner loop. The `inline(never)` functions keep the rare cases out of it.

use super::cells::copy_small;
use super::plan::{Image, Role};
use super::{Candidate, CellId, Checkpoint, Flow, Frame, Impossible, ROOT, Snapshot, Undo};
use crate::memory::shadow;
use crate::protocol::Choice;
use crate::space::Node;
use crate::{resume, running};
use std::mem::MaybeUninit;

impl Candidate {
    /// Moves to the next candidate that differs in a choice from `floor` on, if there is one.
    #[inline(always)]
    pub(crate) fn advance(&mut self, floor: usize) -> bool {
        while let Some(frame) = self.frames.last().filter(|_| self.frames.len() > floor) {
            let next = self.cells[frame.cell as usize].alternative + 1;
            if next < frame.alternatives && self.move_on(next) {
                self.encoder.note_change(self.frames.len() - 1);
                return true;
            }
            self.pop();
        }
        false
    }

    /// Takes the last choice from its alternative to `next`, or to the first after that which fits.
    #[inline(always)]
    fn move_on(&mut self, next: u64) -> bool {
        if let Some(mut dial) = self.dial() {
            // SAFETY: the dial is new.
            unsafe { dial.turn() };
            return true;
        }

        self.rewind();
        if self.is_restored {
            self.restore();
        }
        self.take_from(next)
    }

    /// Gives the last choice another alternative. False if that does not fit the bounds.
    pub(crate) fn choose(&mut self, alternative: u64) -> bool {
        self.encoder.forget();
        let id = self.rewind();
        self.next_allowed(alternative) == Some(alternative) && self.apply(id, alternative)
    }

    /// Forgets all but the first `depth` choices. The others hold their first alternative again.
    pub(crate) fn truncate(&mut self, depth: usize) {
        self.encoder.forget();
        while self.frames.len() > depth {
            self.pop();
        }
    }

    /// Makes a choice of a path again.
    pub(crate) fn replay(&mut self, choice: &Choice) -> Flow {
        if let Some(narrowing) = &mut self.narrowing {
            narrowing.end_at(choice.end);
        }
        // No checker is running, so no checkpoint is due.
        self.push(choice.cell, choice.alternative).map(drop)
    }

    /// Builds the candidate again with the same choices, if a panic could have poisoned a lock.
    #[cold]
    pub(crate) fn renew(&mut self) {
        if !self.space.is_mutable {
            return;
        }

        let path = self.path();
        self.truncate(0);
        // SAFETY: the root is written anew, without a look at what it held. The same allocations
        // follow in the same order, so every cell keeps its address.
        unsafe { shadow::release(self.cells[ROOT as usize].size as usize) };
        self.write(ROOT);

        let is_same = path.iter().all(|choice| self.replay(choice).is_ok());
        assert!(is_same, "the choices were made before");
    }

    /// Makes the choice of a cell, unless it is made already or the cell is no part of the value.
    #[inline(always)]
    pub(super) fn decide(&mut self, id: CellId) -> Result<Checkpoint, Impossible> {
        let cell = &self.cells[id as usize];
        if cell.is_undecided && (cell.is_dormant || matches!(cell.role, Role::Index { .. })) {
            self.prepare(id)?;
        }

        let cell = &self.cells[id as usize];
        if cell.is_undecided && !cell.is_dormant {
            return self.push(id, 0);
        }
        if self.watched.is_some() {
            self.note_watched(id);
        }
        Ok(Checkpoint::Needless)
    }

    /// [`Candidate::decide`] with its checkpoint, for callers that are too rare to deserve a copy of
    /// it. Under a resumed checker this returns again for each later alternative.
    #[inline(never)]
    pub(super) fn decide_apart(&mut self, id: CellId) -> Flow {
        let checkpoint = self.decide(id)?;
        self.take_checkpoint(checkpoint);
        Ok(())
    }

    /// Takes a checkpoint in the middle of a read.
    #[inline(always)]
    pub(super) fn take_checkpoint(&mut self, checkpoint: Checkpoint) {
        if checkpoint == Checkpoint::Needless {
            return;
        }
        let frame = self.frames.last_mut().expect("a choice was read");
        frame.snapshot = Some(Snapshot::WithinRead);

        // The candidate changes before this returns again, so the optimiser may keep nothing that
        // it has read from it.
        std::hint::black_box(&mut *self);
        checkpoint.take();
    }

    /// Adds a choice, with its first alternative from `first` on that fits.
    #[inline(always)]
    pub(super) fn push(&mut self, id: CellId, mut first: u64) -> Result<Checkpoint, Impossible> {
        let mut alternatives = self.count_alternatives(id);
        if self.narrowing.is_some() {
            self.plans[self.cells[id as usize].node as usize].is_read = true;
            let allowed = self.open_window(id, first..alternatives)?;
            first = allowed.start;
            alternatives = allowed.end;
        }

        let cell = &mut self.cells[id as usize];
        cell.is_undecided = false;
        let address = cell.place.address;
        let size = cell.size as usize;
        let role = cell.role;
        if cell.is_leaf {
            self.set_marks(id, 0);
        }

        self.frames.push(Frame {
            cell: id,
            snapshot: None,
            dial_length: self.dial_length(id),
            alternatives,
            cells: self.cells.len() as u32,
            trail: self.trail.len() as u32,
            cursor: self.cursor as u32,
            memory: shadow::top() as u32,
            saved: self.saved.len() as u32,
            first: [MaybeUninit::uninit(); _],
        });
        let frame = self.frames.last_mut().expect("the frame was pushed");
        // SAFETY: the place has that size, the memory in use is mapped, and any byte of the copies
        // may be uninitialised.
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

        // An unread choice holds its first alternative, and a plain one needs nothing else.
        let is_in_place = first == 0 && alternatives > 0 && role == Role::Plain;
        if !is_in_place && !self.take_from(first) {
            self.pop();
            return Err(Impossible);
        }

        let is_last = self.cells[id as usize].alternative + 1 >= alternatives;
        if is_last || !running::can_checkpoint() {
            return Ok(Checkpoint::Needless);
        }
        let frame = self.frames.last_mut().expect("the frame was pushed");
        frame.snapshot = Some(Snapshot::AfterRead);
        Ok(Checkpoint::Due)
    }

    /// Gives the last choice its first alternative from this one on that fits. False if none does.
    #[inline(always)]
    fn take_from(&mut self, first: u64) -> bool {
        let &Frame {
            cell, alternatives, ..
        } = self.frames.last().expect("a choice was read");

        let mut next = first;
        while let Some(alternative) = self.next_allowed(next).filter(|&it| it < alternatives) {
            if self.apply(cell, alternative) {
                return true;
            }
            self.rewind();

            // A longer sequence draws no fewer objects than a shorter one.
            if let Node::Sequence { .. } = self.space.node(self.cells[cell as usize].node) {
                break;
            }
            next = alternative + 1;
        }
        false
    }

    /// The first alternative from this one on that the shortcuts leave the last choice.
    #[inline(always)]
    fn next_allowed(&self, first: u64) -> Option<u64> {
        match &self.narrowing {
            Some(narrowing) => narrowing.next(self.frames.len() - 1, first),
            None => Some(first),
        }
    }

    /// Writes an alternative to the value. If it does not fit the bounds, the caller has to rewind.
    #[inline(always)]
    fn apply(&mut self, id: CellId, alternative: u64) -> bool {
        let cell = &mut self.cells[id as usize];
        cell.alternative = alternative;
        match cell.role {
            Role::Plain => self.write_plain(id),
            Role::Index { arena } => self.link_index(id, arena),
            Role::Pointer { heap, hold } => self.link_pointer(id, heap, hold),
            Role::Product | Role::Other => self.rebuild(id),
        }
    }

    #[inline(never)]
    fn rebuild(&mut self, id: CellId) -> bool {
        if !self.write(id) {
            return false;
        }
        self.add_children(id);
        self.enliven_children(id)
    }

    /// Undoes the last choice, and leaves its cell as it was before it was read.
    #[inline(always)]
    pub(super) fn pop(&mut self) {
        let id = self.rewind();
        let frame = self.frames.last().expect("a choice was read");
        let cell = &mut self.cells[id as usize];

        let address = cell.place.address;
        let size = cell.size as usize;
        // SAFETY: these bytes were copied from this place, and what they point to is older than the
        // frame, so it is still there.
        unsafe {
            if size <= size_of::<Image>() {
                copy_small(frame.first.as_ptr().cast(), address, size);
            } else {
                let first = self.saved[frame.saved as usize..].as_ptr();
                address.copy_from_nonoverlapping(first.cast(), size);
            }
        }
        self.saved.truncate(frame.saved as usize);
        if frame.snapshot.is_some() {
            resume::drop_last();
        }

        cell.alternative = 0;
        cell.is_undecided = true;
        cell.children = 0..0;
        if cell.is_leaf {
            let marks = cell.marks;
            self.set_marks(id, marks);
        }
        self.frames.truncate(self.frames.len() - 1);
    }

    /// Undoes all that followed the reading of the last choice, and returns its cell.
    #[inline(always)]
    fn rewind(&mut self) -> CellId {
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
        // SAFETY: only the choice's own place leads into the freed memory, and every caller writes
        // that place before the value is looked at again.
        unsafe { shadow::release(memory as usize) };
        self.cursor = cursor as usize;
        cell
    }

    /// Undoes the trail down to a height.
    pub(super) fn undo(&mut self, height: usize) {
        while self.trail.len() > height {
            match self.trail.pop().expect("the trail is not empty") {
                Undo::Marks { cell, unread } => self.set_marks(cell, unread),
                Undo::Live => {
                    let cell = self.live.pop().expect("a cell is live");
                    self.cells[cell as usize].is_dormant = true;
                }
                Undo::Pool(pool) => self.counts[pool as usize] -= 1,
                Undo::Link(undo) => self.links.undo(undo),
            }
        }
    }

    /// Puts the memory back as it was when the last choice was read.
    fn restore(&mut self) {
        let memory = shadow::used();
        let copy = &self.saved[self.saved.len() - memory.len()..];
        // SAFETY: the frame's copy of this range ends `saved`, and no checker is running.
        unsafe { (*memory).copy_from_slice(copy) };
    }
}
