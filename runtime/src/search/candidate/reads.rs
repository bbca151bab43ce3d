//! Turns what the checker looks at into the choices that it has read.

use super::cells::head;
use super::plan::Class;
use super::{Candidate, Flow, Undo};
use crate::search::shadow::{BASE, CONTENTS, SHAPE};
use crate::space::{Exposure, Node};
use std::ops::Range;

/// The pointers that are being followed, so that a cycle ends.
struct Following<'a> {
    cell: u32,
    outer: Option<&'a Following<'a>>,
}

impl Candidate {
    /// Notes that code can now see `size` bytes at `offset`, to this depth.
    #[inline(always)]
    pub(crate) fn read_at(&mut self, offset: usize, size: usize, depth: u8) -> Flow {
        let mut id = head(offset);
        while let Some(cell) = self.cells.get(id as usize) {
            let mut next = cell.below;
            if cell.size as usize == size && cell.unread & depth != 0 {
                if cell.is_leaf && !cell.is_dormant {
                    self.decide(id)?;
                } else {
                    self.read(id, depth)?;
                    // A new part may have the same address and size. A rerun would find it, so this run must too.
                    next = head(offset);
                }
            }
            id = next;
        }
        Ok(())
    }

    /// Reads the items of a slice. Each is the largest part that starts at its address and fits.
    pub(crate) fn read_items(&mut self, mut range: Range<usize>) -> Flow {
        while range.start < range.end {
            let (mut size, mut id) = (1, head(range.start));
            while let Some(cell) = self.cells.get(id as usize) {
                if cell.size as usize <= range.len() {
                    size = size.max(cell.size as usize);
                }
                id = cell.below;
            }
            self.read_at(range.start, size, CONTENTS)?;
            range.start += size;
        }
        Ok(())
    }

    /// Reads what the checker can see of its parameter without a tracked read.
    pub(crate) fn read_root(&mut self) -> Flow {
        self.read_contents(0, None)
    }

    #[inline(always)]
    pub(crate) fn read_everything(&mut self) -> Flow {
        while self.frames.len() < self.live.len() {
            while !self.cells[self.live[self.cursor] as usize].is_undecided {
                self.cursor += 1;
            }
            self.decide_apart(self.live[self.cursor])?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn decide_apart(&mut self, id: u32) -> Flow {
        self.decide(id)
    }

    #[inline(never)]
    fn read(&mut self, id: u32, depth: u8) -> Flow {
        let cell = &self.cells[id as usize];
        match (depth, self.space.node(cell.node)) {
            // The length of a sequence, the keys of a map, or the variant of an `Option`.
            (
                SHAPE,
                Node::Sequence { .. }
                | Node::Keyed { .. }
                | Node::Sum {
                    exposure: Exposure::Container,
                    ..
                },
            ) => {
                self.decide_apart(id)?;
            }
            (
                SHAPE,
                Node::Product {
                    exposure: Exposure::Container,
                    ..
                },
            ) => {}
            _ => self.read_contents(id, None)?,
        }
        self.mark(id, depth);
        Ok(())
    }

    /// Reads all that can be seen without the user's tracked code: everything down to the next sealed type.
    fn read_contents(&mut self, id: u32, following: Option<&Following>) -> Flow {
        let is_followed =
            || std::iter::successors(following, |each| each.outer).any(|each| each.cell == id);
        if self.cells[id as usize].unread & CONTENTS == 0 || is_followed() {
            return Ok(());
        }
        self.decide_apart(id)?;
        let cell = &self.cells[id as usize];
        let inner = Following {
            cell: id,
            outer: following,
        };
        match (cell.class, self.space.node(cell.node)) {
            (Class::Index { .. }, _)
            | (
                _,
                Node::Sum {
                    exposure: Exposure::Sealed,
                    ..
                },
            ) => {}
            (Class::Pointer { .. }, _) => {
                cell.children
                    .clone()
                    .try_for_each(|object| self.read_contents(object, Some(&inner)))?;
            }
            _ => cell
                .children
                .clone()
                .try_for_each(|child| self.read_contents(child, following))?,
        }
        // A rerun may stop at any choice above, so the cell counts as read only now.
        self.mark(id, SHAPE | CONTENTS | BASE);
        Ok(())
    }

    /// Whether code that has a place could move a struct whose fields are tracked: one that lies in it, or in one
    /// of its containers. A place that is no cell may be a slice of them.
    pub(crate) fn holds_struct(&self, offset: usize, size: usize) -> bool {
        let here = std::iter::successors(self.cells.get(head(offset) as usize), |cell| {
            self.cells.get(cell.below as usize)
        });
        let mut stack: Vec<_> = here.filter(|cell| cell.size as usize == size).collect();
        let is_unknown = stack.is_empty() && size > 0;
        while let Some(cell) = stack.pop() {
            let node = self.space.node(cell.node);
            if let Node::Product {
                exposure: Exposure::Sealed,
                ..
            }
            | Node::Sum {
                exposure: Exposure::Sealed,
                ..
            } = node
            {
                return true;
            }
            let is_inside = |part: &&super::Cell| {
                part.place
                    .address
                    .addr()
                    .wrapping_sub(cell.place.address.addr())
                    < cell.size as usize
            };
            let parts = cell
                .children
                .clone()
                .map(|child| &self.cells[child as usize]);
            stack.extend(parts.filter(|part| {
                is_inside(part) || matches!(node, Node::Sequence { .. } | Node::Keyed { .. })
            }));
        }
        is_unknown
    }

    /// Counts all of a candidate that has been read as unread again, until [`Candidate::unwatch`] gets the result.
    pub(crate) fn watch(&mut self) -> usize {
        let height = self.trail.len();
        for cell in 0..self.cells.len() as u32 {
            self.trail.push(Undo::Marks {
                cell,
                unread: self.cells[cell as usize].unread,
            });
            self.set_marks(cell, self.cells[cell as usize].marks);
        }
        self.watched = Some(0);
        height
    }

    #[cold]
    pub(super) fn note_watched(&mut self, id: u32) {
        let cell = &self.cells[id as usize];
        // That an item is out of use follows from all the links.
        let own = || {
            self.frames
                .iter()
                .position(|frame| frame.cell == id)
                .map(|depth| depth + 1)
        };
        self.watched = self.watched.max(if cell.is_undecided {
            Some(self.frames.len())
        } else {
            own()
        });
    }

    /// The number of choices up to the last one that was read.
    pub(crate) fn unwatch(&mut self, height: usize) -> usize {
        self.undo(height);
        self.watched.take().unwrap_or(self.frames.len())
    }

    fn mark(&mut self, id: u32, read: u8) {
        let unread = self.cells[id as usize].unread;
        if unread & read != 0 {
            self.trail.push(Undo::Marks { cell: id, unread });
            self.set_marks(id, unread & !read);
        }
    }
}
