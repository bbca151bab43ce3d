//! The interpreted program's memory.
//!
//! An address is a plain number, so the program can do any arithmetic on it. Its high bits name a
//! [`Region`], and its low bits are an offset there. A region hands out *blocks* one after another.
//! The stack takes them back when a function returns; the heap never uses an address twice.
//!
//! Beside its concrete value, a byte may have two notes:
//!
//! - Its *shadow* says which byte of which term it is. Storing a `u32` with the term `t` leaves the
//!   shadows `t[0] t[1] t[2] t[3]`. Loading those four gives `t` again. Any other load gives the
//!   parts that it covers, joined, so the program may split, copy and pack values as it likes.
//! - Its *mark* says that it shows a choice of the input, such as the length of a `Vec`. The first
//!   load of a marked byte tells the machine that the path depends on that choice. A copy takes the
//!   marks along, since moving a value looks at nothing, and a store wipes them.
//!
//! Most bytes have neither, so each list of notes ends where only zeros would follow.

use crate::term::{Signedness, Term, Terms, Value, mask};
use rustc_hash::FxHashSet;
use std::ops::Range;

/// An address has its region's number above this bit, and an offset below.
const REGION_BITS: u32 = 40;
/// Blocks lie at least this far apart, so an address just past one is in no other.
const GAP: usize = 8;
const LARGEST_GLOBALS: usize = 256 << 20;
const LARGEST_STACK: usize = 16 << 20;

/// No region has the number 0, so null leads nowhere.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Region {
    Globals = 1,
    Stack,
    Heap,
    /// It gives functions addresses, and has no bytes.
    Functions,
}

/// An access gives `None` if it leaves its region. The program would then have crashed.
#[derive(Default)]
pub(crate) struct Memory {
    /// One for each region that has bytes.
    segments: [Segment; 3],
    /// Globals are laid out once for all runs, so what a run writes over is saved and put back.
    overwritten: Vec<Overwritten>,
    /// The offsets that `overwritten` covers, so that a loop saves its global only once.
    saved: FxHashSet<Range<usize>>,
    pub(crate) largest_heap: usize,
}

#[derive(Default)]
struct Segment {
    bytes: Vec<u8>,
    /// See [`shadow`]. A concrete byte has 0.
    shadows: Vec<u32>,
    /// One more than the number of a choice. An unmarked byte has 0.
    marks: Vec<u32>,
    /// In the order of their offsets.
    blocks: Vec<Range<usize>>,
}

struct Overwritten {
    offset: usize,
    bytes: Vec<u8>,
}

/// Some bytes that exist.
struct Span {
    segment: usize,
    offsets: Range<usize>,
}

impl Region {
    pub(crate) fn address(self, offset: usize) -> u64 {
        (self as u64) << REGION_BITS | offset as u64
    }

    /// `None` if the address is not in this region.
    pub(crate) fn offset(self, address: u64) -> Option<usize> {
        (address >> REGION_BITS == self as u64).then_some(offset_of(address))
    }

    pub(crate) fn contains(self, address: u64) -> bool {
        self.offset(address).is_some()
    }

    #[inline]
    fn segment(self) -> usize {
        self as usize - 1
    }
}

/// Blocks.
impl Memory {
    /// Undoes all that a run has done.
    pub(crate) fn reset(&mut self) {
        let globals = &mut self.segments[Region::Globals.segment()];
        for Overwritten { offset, bytes } in self.overwritten.drain(..).rev() {
            globals.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        globals.shadows = Vec::new();
        globals.marks = Vec::new();
        self.saved.clear();

        self.release(Region::Stack, 0);
        self.release(Region::Heap, 0);
    }

    /// The address of a new block of zeros. `None` past the region's limit.
    pub(crate) fn allocate(&mut self, region: Region, size: usize, align: usize) -> Option<u64> {
        let limit = match region {
            Region::Globals => LARGEST_GLOBALS,
            Region::Stack => LARGEST_STACK,
            Region::Heap => self.largest_heap,
            Region::Functions => return None,
        };
        let segment = &mut self.segments[region.segment()];
        let start = (segment.bytes.len() + GAP).checked_next_multiple_of(align.max(1))?;
        let end = start.checked_add(size)?;
        if end > limit {
            return None;
        }

        segment.bytes.resize(end, 0);
        segment.blocks.push(start..end);
        Some(region.address(start))
    }

    /// The offset at which a region's blocks end.
    pub(crate) fn top(&self, region: Region) -> usize {
        self.segments[region.segment()].bytes.len()
    }

    /// Frees every block that was allocated since the region had this [`top`](Self::top).
    pub(crate) fn release(&mut self, region: Region, top: usize) {
        let segment = &mut self.segments[region.segment()];
        segment.bytes.truncate(top);
        segment.shadows.truncate(top);
        segment.marks.truncate(top);
        while segment.blocks.pop_if(|last| last.start >= top).is_some() {}
    }

    /// The addresses of the block that an address is in, or is just past.
    pub(crate) fn block(&self, address: u64) -> Option<Range<u64>> {
        let span = self.locate(address, 0)?;
        let offset = span.offsets.start;

        let blocks = &self.segments[span.segment].blocks;
        let started = blocks.partition_point(|block| block.start <= offset);
        let block = blocks[..started].last()?;

        let base = address - offset as u64;
        (offset <= block.end).then_some(base + block.start as u64..base + block.end as u64)
    }
}

/// Reading and writing.
impl Memory {
    #[inline]
    pub(crate) fn load(&self, address: u64, width: u8, terms: &mut Terms) -> Option<Value> {
        let Span { segment, offsets } = self.locate(address, width.div_ceil(8).into())?;
        let segment = &self.segments[segment];

        let mut bytes = [0; 16];
        bytes[..offsets.len()].copy_from_slice(&segment.bytes[offsets.clone()]);
        let bits = u128::from_le_bytes(bytes) & mask(width);

        let shadows = notes(&segment.shadows, &offsets);
        if shadows.iter().all(|&shadow| shadow == 0) {
            return Some(Value::concrete(bits));
        }
        if shadows
            .iter()
            .any(|&shadow| term_of(shadow) == Term::OPAQUE)
        {
            return Some(Value::opaque(bits));
        }

        let whole_bytes = assemble(&bytes[..offsets.len()], shadows, terms);
        let term = terms.extract(whole_bytes, 0, width);
        Some(terms.value(bits, term))
    }

    /// A term that the value has must be `width` bits wide.
    #[inline]
    pub(crate) fn store(
        &mut self,
        address: u64,
        width: u8,
        value: Value,
        terms: &mut Terms,
    ) -> Option<()> {
        let Span { segment, offsets } = self.locate_to_write(address, width.div_ceil(8).into())?;
        let segment = &mut self.segments[segment];
        let size = offsets.len();
        segment.bytes[offsets.clone()].copy_from_slice(&value.bits.to_le_bytes()[..size]);

        // Shadows are of whole bytes, so the term of a `bool` is widened.
        let mut term = value.term;
        if term.is_symbolic() {
            term = terms.extend(term, width.next_multiple_of(8), Signedness::Unsigned);
        }
        let shadows: [u32; 16] = std::array::from_fn(|byte| shadow(term, byte));
        let shadowed = if term == Term::NONE { 0 } else { size };

        set_notes(&mut segment.shadows, &offsets, &shadows[..shadowed]);
        set_notes(&mut segment.marks, &offsets, &[]);
        Some(())
    }

    /// Copies bytes with their shadows and marks. The two ranges may overlap.
    pub(crate) fn copy(&mut self, to: u64, from: u64, size: usize) -> Option<()> {
        // An empty slice may have any address.
        if size == 0 {
            return Some(());
        }

        let Span { segment, offsets } = self.locate(from, size)?;
        let source = &self.segments[segment];
        let shadows = notes(&source.shadows, &offsets).to_vec();
        let marks = notes(&source.marks, &offsets).to_vec();
        let bytes = source.bytes[offsets].to_vec();

        let Span { segment, offsets } = self.locate_to_write(to, size)?;
        let target = &mut self.segments[segment];
        target.bytes[offsets.clone()].copy_from_slice(&bytes);
        set_notes(&mut target.shadows, &offsets, &shadows);
        set_notes(&mut target.marks, &offsets, &marks);
        Some(())
    }

    /// Repeats one byte. A term that it has must be eight bits wide.
    pub(crate) fn fill(&mut self, address: u64, size: usize, byte: Value) -> Option<()> {
        if size == 0 {
            return Some(());
        }

        let Span { segment, offsets } = self.locate_to_write(address, size)?;
        let segment = &mut self.segments[segment];
        segment.bytes[offsets.clone()].fill(byte.bits as u8);

        let shadowed = if byte.term == Term::NONE { 0 } else { size };
        set_notes(
            &mut segment.shadows,
            &offsets,
            &vec![shadow(byte.term, 0); shadowed],
        );
        set_notes(&mut segment.marks, &offsets, &[]);
        Some(())
    }

    /// Gives a global the bytes that every run starts with.
    pub(crate) fn initialise(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        let Span { segment, offsets } = self.locate(address, bytes.len())?;
        self.segments[segment].bytes[offsets].copy_from_slice(bytes);
        Some(())
    }

    /// Notes that these bytes show the choice with this number.
    pub(crate) fn mark(&mut self, address: u64, size: usize, choice: usize) {
        if let Some(Span { segment, offsets }) = self.locate(address, size) {
            let marks = vec![choice as u32 + 1; size];
            set_notes(&mut self.segments[segment].marks, &offsets, &marks);
        }
    }

    /// The number of the choice that each marked byte among these shows.
    #[inline]
    pub(crate) fn marked_choices(&self, address: u64, size: usize) -> impl Iterator<Item = usize> {
        let marks = match self.locate(address, size) {
            Some(Span { segment, offsets }) => notes(&self.segments[segment].marks, &offsets),
            None => &[],
        };
        marks
            .iter()
            .filter_map(|&mark| (mark as usize).checked_sub(1))
    }

    #[inline]
    fn locate(&self, address: u64, size: usize) -> Option<Span> {
        let segment = ((address >> REGION_BITS) as usize).wrapping_sub(1);
        let start = offset_of(address);
        let end = start.checked_add(size)?;

        let exists = end <= self.segments.get(segment)?.bytes.len();
        exists.then_some(Span {
            segment,
            offsets: start..end,
        })
    }

    /// Locates bytes that are about to change, and saves them if they are a global's.
    #[inline]
    fn locate_to_write(&mut self, address: u64, size: usize) -> Option<Span> {
        let span = self.locate(address, size)?;
        if span.segment == Region::Globals.segment() && self.saved.insert(span.offsets.clone()) {
            self.overwritten.push(Overwritten {
                offset: span.offsets.start,
                bytes: self.segments[span.segment].bytes[span.offsets.clone()].to_vec(),
            });
        }
        Some(span)
    }
}

#[inline]
fn offset_of(address: u64) -> usize {
    (address % (1 << REGION_BITS)) as usize
}

/// The shadow of one byte of a term: the term's number times 16, plus the byte's position in it.
#[inline]
fn shadow(term: Term, byte: usize) -> u32 {
    term.0 << 4 | byte as u32
}

#[inline]
fn term_of(shadow: u32) -> Term {
    Term(shadow >> 4)
}

fn byte_of(shadow: u32) -> usize {
    (shadow % 16) as usize
}

/// The part of a range that a list of notes reaches.
#[inline]
fn clipped(list: &[u32], offsets: &Range<usize>) -> Range<usize> {
    offsets.start.min(list.len())..offsets.end.min(list.len())
}

/// The notes of some bytes. Zeros at the end may be missing.
#[inline]
fn notes<'a>(list: &'a [u32], offsets: &Range<usize>) -> &'a [u32] {
    &list[clipped(list, offsets)]
}

/// Replaces the notes of some bytes. Where `new` is too short, zeros follow it.
#[inline]
fn set_notes(list: &mut Vec<u32>, offsets: &Range<usize>, new: &[u32]) {
    let old = clipped(list, offsets);
    list[old].fill(0);

    if new.iter().any(|&note| note != 0) {
        list.resize(list.len().max(offsets.end), 0);
        list[offsets.start..][..new.len()].copy_from_slice(new);
    }
}

/// The term of some bytes. Each stretch of concrete bytes becomes a constant, each stretch of one
/// term's bytes becomes that part of the term, and the stretches are joined.
fn assemble(bytes: &[u8], shadows: &[u32], terms: &mut Terms) -> Term {
    let shadow_at = |at: usize| shadows.get(at).copied().unwrap_or(0);

    let mut joined = None;
    let mut start = 0;
    while start < bytes.len() {
        let term = term_of(shadow_at(start));
        let first_byte = byte_of(shadow_at(start));
        let continues = |&at: &usize| {
            let next = shadow_at(at);
            let is_in_order = term == Term::NONE || byte_of(next) == first_byte + (at - start);
            term_of(next) == term && is_in_order
        };
        let len = (start..bytes.len()).take_while(continues).count();

        let width = 8 * len as u8;
        let part = if term == Term::NONE {
            let from_highest = bytes[start..][..len].iter().rev();
            let bits = from_highest.fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            terms.constant(bits, width)
        } else {
            terms.extract(term, 8 * first_byte as u8, width)
        };

        joined = Some(match joined {
            Some(lower) => terms.concat(part, lower),
            None => part,
        });
        start += len;
    }
    joined.unwrap_or(Term::NONE)
}
