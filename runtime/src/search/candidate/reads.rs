//! Turns what the checker looks at into the choices that it has read.
//!
//! A tracked read gives an address, a size and a depth. The first two find the cell. The depth, one
//! of the shadow table's flags, says how much the code can learn from it: a call of `len` learns a
//! vector's `SHAPE`, whereas handing the vector to unknown code counts as reading its `CONTENTS`.
//! Contents stop at the next *sealed* type, since each read of that one's fields is tracked itself.

#![forbid(unsafe_code)]

use super::cells::{Cell, head};
use super::plan::Role;
use super::{Candidate, CellId, Checkpoint, Flow, Impossible, ROOT, Undo};
use crate::memory::shadow::{self, BASE, CONTENTS, SHAPE};
use crate::space::{Exposure, Node};
use std::iter::successors;
use std::ops::Range;

/// The pointers that are being followed, so that a cycle ends. The list lives on the stack, since a
/// read may own no memory.
struct Following<'a> {
    pointer: CellId,
    outer: Option<&'a Following<'a>>,
}

impl Candidate {
    /// Notes that code can now see `size` bytes at `offset`, to this depth.
    #[inline(always)]
    pub(crate) fn read_at(
        &mut self,
        offset: usize,
        size: usize,
        depth: u8,
    ) -> Result<Checkpoint, Impossible> {
        let mut id = head(offset);
        while let Some(cell) = self.cells.get(id as usize) {
            let mut next = cell.below;
            if cell.size as usize == size && cell.unread & depth != 0 {
                if cell.is_leaf && !cell.is_dormant {
                    let checkpoint = self.decide(id)?;
                    // If nothing else is unread here, the read is over and its caller takes that.
                    if shadow::unread(offset) & depth == 0 {
                        return Ok(checkpoint);
                    }
                    self.take_checkpoint(checkpoint);
                } else {
                    self.read(id, depth)?;
                    // A new part may have the same address and size. A rerun would find it, so this
                    // run must too.
                    next = head(offset);
                }
            }
            id = next;
        }
        Ok(Checkpoint::Needless)
    }

    /// Reads the items of a slice. Each is the largest part that starts at its address and fits.
    pub(crate) fn read_items(&mut self, mut range: Range<usize>) -> Flow {
        while range.start < range.end {
            let mut size = 1;
            let mut id = head(range.start);
            while let Some(cell) = self.cells.get(id as usize) {
                if cell.size as usize <= range.len() {
                    size = size.max(cell.size as usize);
                }
                id = cell.below;
            }

            let checkpoint = self.read_at(range.start, size, CONTENTS)?;
            self.take_checkpoint(checkpoint);
            range.start += size;
        }
        Ok(())
    }

    /// Reads what the checker can see of its parameter without a tracked read.
    pub(crate) fn read_root(&mut self) -> Flow {
        self.read_contents(ROOT, None)
    }

    /// Makes every choice that is still open.
    #[inline(always)]
    pub(crate) fn read_everything(&mut self) -> Flow {
        while !self.is_decided() {
            while !self.cells[self.live[self.cursor] as usize].is_undecided {
                self.cursor += 1;
            }
            self.decide_apart(self.live[self.cursor])?;
        }
        Ok(())
    }

    /// Whether code that has a place could move a struct whose fields are tracked: one that lies in
    /// the place, or in one of its containers.
    pub(crate) fn holds_struct(&self, offset: usize, size: usize) -> bool {
        let newest = self.cells.get(head(offset) as usize);
        let at_offset = successors(newest, |cell| self.cells.get(cell.below as usize));
        let mut stack: Vec<&Cell> = at_offset
            .filter(|cell| cell.size as usize == size)
            .collect();
        if stack.is_empty() {
            // A place that is no cell may be a slice of such structs.
            return size > 0;
        }

        while let Some(cell) = stack.pop() {
            let node = self.space.node(cell.node);
            if node.is_sealed() {
                return true;
            }

            // What a box or a pointer leads to stays where it is when that is moved.
            let is_container = matches!(node, Node::Sequence { .. } | Node::Keyed { .. });
            for child in cell.children.clone() {
                let part = &self.cells[child as usize];
                if is_container || cell.contains(part) {
                    stack.push(part);
                }
            }
        }
        false
    }

    /// Counts all of a decided candidate as unread again, to learn which choices some other code
    /// reads. Gives the height of the trail, for [`Candidate::unwatch`].
    pub(crate) fn watch(&mut self) -> usize {
        let height = self.trail.len();
        for cell in 0..self.cells.len() as CellId {
            let Cell { unread, marks, .. } = self.cells[cell as usize];
            self.trail.push(Undo::Marks { cell, unread });
            self.set_marks(cell, marks);
        }
        self.watched = Some(0);
        height
    }

    /// Gives the number of choices up to the last one that was read while they were watched.
    pub(crate) fn unwatch(&mut self, height: usize) -> usize {
        self.undo(height);
        self.watched.take().unwrap_or(self.frames.len())
    }

    #[cold]
    pub(super) fn note_watched(&mut self, id: CellId) {
        let depth = if self.cells[id as usize].is_undecided {
            // It lies in an item that is out of use, and that follows from all the links.
            Some(self.frames.len())
        } else {
            let position = self.frames.iter().position(|frame| frame.cell == id);
            position.map(|position| position + 1)
        };
        self.watched = self.watched.max(depth);
    }

    #[inline(never)]
    fn read(&mut self, id: CellId, depth: u8) -> Flow {
        match self.space.node(self.cells[id as usize].node) {
            // The length of a sequence, the keys of a map, or the variant of an `Option`.
            Node::Sequence { .. }
            | Node::Keyed { .. }
            | Node::Sum {
                exposure: Exposure::Container,
                ..
            } if depth == SHAPE => self.decide_apart(id)?,
            // The length of an array is no choice.
            Node::Product {
                exposure: Exposure::Container,
                ..
            } if depth == SHAPE => {}
            _ => self.read_contents(id, None)?,
        }
        self.mark_read(id, depth);
        Ok(())
    }

    /// Reads all that can be seen without tracked code: everything down to the next sealed type.
    fn read_contents(&mut self, id: CellId, following: Option<&Following>) -> Flow {
        let mut followed = successors(following, |step| step.outer);
        if self.cells[id as usize].unread & CONTENTS == 0 || followed.any(|step| step.pointer == id)
        {
            return Ok(());
        }
        self.decide_apart(id)?;

        let cell = &self.cells[id as usize];
        match (cell.role, self.space.node(cell.node)) {
            // An index shows nothing of its item, and a sealed enum only its variant.
            (Role::Index { .. }, _)
            | (
                _,
                Node::Sum {
                    exposure: Exposure::Sealed,
                    ..
                },
            ) => {}
            (Role::Pointer { .. }, _) => {
                let inner = Following {
                    pointer: id,
                    outer: following,
                };
                for object in cell.children.clone() {
                    self.read_contents(object, Some(&inner))?;
                }
            }
            _ => {
                for child in cell.children.clone() {
                    self.read_contents(child, following)?;
                }
            }
        }

        // The mark comes last on the trail, so going back to any choice above takes it off again,
        // and a rerun reads the rest of the cell anew.
        self.mark_read(id, SHAPE | CONTENTS | BASE);
        Ok(())
    }

    fn mark_read(&mut self, id: CellId, depths: u8) {
        let unread = self.cells[id as usize].unread;
        if unread & depths != 0 {
            self.trail.push(Undo::Marks { cell: id, unread });
            self.set_marks(id, unread & !depths);
        }
    }
}
