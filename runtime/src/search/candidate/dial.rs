//! The commonest move of a search: a choice gets its next value, and nothing has to be undone.
//!
//! That is so of a scalar, and of an index as long as it leads to items that are in use already.

use super::cells::{Cell, copy_small};
use super::plan::{Image, Role};
use super::{Candidate, CellId, Frame, NONE, Snapshot};

/// Takes a choice through its next alternatives, with all that this needs looked up once.
pub(crate) struct Dial {
    /// How often it may still be turned.
    pub(crate) turns: u64,
    /// The bytes of the next alternative, which those of the later ones follow.
    next: *const Image,
    cell: *mut Cell,
    /// The item that the next alternative leads to, or [`NONE`] for a scalar.
    item: CellId,
}

impl Dial {
    pub(crate) const STOPPED: Dial = Dial {
        turns: 0,
        next: std::ptr::null(),
        cell: std::ptr::null_mut(),
        item: NONE,
    };

    /// # Safety
    ///
    /// A turn must be left, and nothing else may have changed the candidate since this was made.
    #[inline(always)]
    pub(crate) unsafe fn turn(&mut self) {
        // SAFETY: the cells are where they were.
        let cell = unsafe { &mut *self.cell };
        cell.alternative += 1;
        if self.item != NONE {
            cell.children = self.item..self.item + 1;
            self.item += 1;
        }

        let image = self.next;
        self.next = image.wrapping_add(1);
        self.turns -= 1;
        // SAFETY: so are the images, each of which was copied from a place of this kind.
        unsafe { copy_small(image.cast(), cell.place.address, cell.size as usize) };
    }
}

impl Candidate {
    /// The number of a new choice's first alternatives that a dial can go through.
    #[inline(always)]
    pub(super) fn dial_length(&self, id: CellId) -> u32 {
        if self.narrowing.is_some() || self.is_restored {
            return 0;
        }

        let cell = &self.cells[id as usize];
        let alternatives = self.plans[cell.node as usize].alternatives;
        match cell.role {
            Role::Plain => alternatives.try_into().unwrap_or(u32::MAX),
            // No turn may end at a null.
            Role::Index { arena } if alternatives <= 1 => {
                alternatives as u32 + self.links.arenas[arena as usize].drawn
            }
            _ => 0,
        }
    }

    /// Whether the last choice is one that a dial can serve.
    #[inline(always)]
    pub(crate) fn ends_in_dial(&self) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| frame.dial_length > 0)
    }

    /// A dial for the last choice, if its next move is of that kind.
    #[inline(always)]
    pub(super) fn dial(&mut self) -> Option<Dial> {
        let depth = self.frames.len().checked_sub(1)?;
        let turns = self.turns_at(depth, self.trail.len() as u32);
        (turns > 0).then(|| self.last_dial(turns))
    }

    /// Undoes the last choices that are at their ends, and gives a dial for the choice before them.
    /// Nothing is undone unless that has a dial, and a snapshot that goes on in the user's code.
    ///
    /// The choices that a unit fixes are safe from this, since they are made with no snapshot.
    #[inline(always)]
    pub(crate) fn go_back_to_dial(&mut self) -> Option<Dial> {
        let is_at_end = |frame: &Frame| {
            frame.dial_length > 0
                && self.cells[frame.cell as usize].alternative + 1 == frame.alternatives
        };
        let mut depth = self.frames.len().checked_sub(1)?;
        let mut trail = self.trail.len() as u32;
        while is_at_end(&self.frames[depth]) {
            trail = self.frames[depth].trail;
            depth = depth.checked_sub(1)?;
        }

        let turns = self.turns_at(depth, trail);
        if turns == 0 || self.frames[depth].snapshot != Some(Snapshot::AfterRead) {
            return None;
        }

        while self.frames.len() > depth + 1 {
            self.pop();
        }
        self.encoder.note_change(depth);
        Some(self.last_dial(turns))
    }

    /// The turns that a dial has at a depth, if that choice is the last and the trail is so high.
    #[inline(always)]
    fn turns_at(&self, depth: usize, trail: u32) -> u64 {
        let frame = &self.frames[depth];
        if frame.dial_length == 0 || trail > frame.trail {
            return 0;
        }

        let cell = &self.cells[frame.cell as usize];
        let images = self.plans[cell.node as usize].images.len() as u64;
        let end = images.min(frame.dial_length.into());
        end.saturating_sub(cell.alternative + 1)
    }

    #[inline(always)]
    fn last_dial(&mut self, turns: u64) -> Dial {
        let frame = self.frames.last().expect("a choice was read");
        let cell = &self.cells[frame.cell as usize];
        let plan = &self.plans[cell.node as usize];
        let next = cell.alternative + 1;

        let item = match cell.role {
            Role::Index { arena } => {
                let items = &self.cells[self.links.arenas[arena as usize].cell as usize];
                items.children.start + (next - plan.alternatives) as CellId
            }
            _ => NONE,
        };
        Dial {
            turns,
            next: plan.images.as_ptr().wrapping_add(next as usize),
            cell: &raw mut self.cells[frame.cell as usize],
            item,
        }
    }
}
