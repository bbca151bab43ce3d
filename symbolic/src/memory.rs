//! The interpreted program's memory: its bytes, the terms that they are parts of, and the choices that they show.

use crate::term::{Term, Terms, Value, mask};
use std::ops::Range;

/// An address is its region's number above this bit, and an offset below.
const REGION_BITS: u32 = 40;
/// Nothing lies this close to a block, so an address just past it is in no other.
const GAP: usize = 8;
const LARGEST_GLOBALS: usize = 256 << 20;
const LARGEST_STACK: usize = 16 << 20;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Region {
    Globals = 1,
    Stack,
    Heap,
    /// It has no bytes.
    Functions,
}

#[derive(Default)]
struct Segment {
    bytes: Vec<u8>,
    /// A term's number times 16, plus which of its bytes this is. Both lists end where only zeros would follow.
    shadows: Vec<u32>,
    /// One more than the number of a choice that reading this byte looks at.
    marks: Vec<u32>,
    blocks: Vec<Range<usize>>,
}

#[derive(Default)]
pub(crate) struct Memory {
    segments: [Segment; 3],
    /// The old bytes of the globals that this run has written.
    undo: Vec<(usize, Vec<u8>)>,
    has_saved: rustc_hash::FxHashSet<(usize, usize)>,
    pub(crate) largest_heap: usize,
}

impl Region {
    pub(crate) fn address(self, offset: usize) -> u64 {
        (self as u64) << REGION_BITS | offset as u64
    }

    pub(crate) fn offset(self, address: u64) -> Option<usize> {
        (address >> REGION_BITS == self as u64).then_some((address % (1 << REGION_BITS)) as usize)
    }
}

/// The part of a range that a list has.
fn existing<T>(list: &[T], at: &Range<usize>) -> Range<usize> {
    at.start.min(list.len())..at.end.min(list.len())
}

/// Writes numbers over a range. Zeros stand for those that are lacking.
fn overwrite(list: &mut Vec<u32>, at: &Range<usize>, numbers: &[u32]) {
    let old = existing(list, at);
    list[old].fill(0);
    if numbers.iter().any(|&number| number != 0) {
        list.resize(list.len().max(at.end), 0);
        list[at.start..][..numbers.len()].copy_from_slice(numbers);
    }
}

impl Memory {
    /// Undoes all that a run has done.
    pub(crate) fn reset(&mut self) {
        let [globals, ..] = &mut self.segments;
        self.undo
            .drain(..)
            .rev()
            .for_each(|(at, old)| globals.bytes[at..][..old.len()].copy_from_slice(&old));
        (globals.shadows, globals.marks) = Default::default();
        self.has_saved.clear();
        [Region::Stack, Region::Heap]
            .into_iter()
            .for_each(|region| self.release(region, 0));
    }

    pub(crate) fn top(&self, region: Region) -> usize {
        self.segments[region as usize - 1].bytes.len()
    }

    pub(crate) fn release(&mut self, region: Region, top: usize) {
        let segment = &mut self.segments[region as usize - 1];
        segment.bytes.truncate(top);
        segment.shadows.truncate(top);
        segment.marks.truncate(top);
        while segment.blocks.pop_if(|last| last.start >= top).is_some() {}
    }

    /// A block of zeros. `None` past the region's limit. The heap is not used twice.
    pub(crate) fn allocate(&mut self, region: Region, size: usize, align: usize) -> Option<u64> {
        let (segment, limit) = (
            &mut self.segments[region as usize - 1],
            [LARGEST_GLOBALS, LARGEST_STACK, self.largest_heap][region as usize - 1],
        );
        let start = (segment.bytes.len() + GAP).checked_next_multiple_of(align.max(1))?;
        segment
            .bytes
            .resize(start.checked_add(size).filter(|&end| end <= limit)?, 0);
        segment.blocks.push(start..start + size);
        Some(region.address(start))
    }

    /// The addresses of the block around an address.
    pub(crate) fn block(&self, address: u64) -> Option<Range<u64>> {
        let (segment, at) = self.locate(address, 0)?;
        let blocks = &self.segments[segment].blocks;
        let block = blocks[..blocks.partition_point(|own| own.start <= at.start)]
            .last()
            .filter(|own| at.start <= own.end)?;
        Some(address - (at.start - block.start) as u64..address + (block.end - at.start) as u64)
    }

    #[inline]
    fn locate(&self, address: u64, size: usize) -> Option<(usize, Range<usize>)> {
        let (segment, start) = (
            ((address >> REGION_BITS) as usize).wrapping_sub(1),
            (address % (1 << REGION_BITS)) as usize,
        );
        let end = start.checked_add(size)?;
        (end <= self.segments.get(segment)?.bytes.len()).then_some((segment, start..end))
    }

    #[inline]
    fn writable(&mut self, address: u64, size: usize) -> Option<(&mut Segment, Range<usize>)> {
        let (segment, at) = self.locate(address, size)?;
        if segment == 0 && self.has_saved.insert((at.start, size)) {
            self.undo
                .push((at.start, self.segments[0].bytes[at.clone()].to_vec()));
        }
        Some((&mut self.segments[segment], at))
    }

    /// Gives a global the bytes that every run starts with.
    pub(crate) fn initialise(&mut self, address: u64, bytes: &[u8]) -> Option<()> {
        self.locate(address, bytes.len())
            .map(|(segment, at)| self.segments[segment].bytes[at].copy_from_slice(bytes))
    }

    pub(crate) fn marks(&self, address: u64, size: usize) -> &[u32] {
        self.locate(address, size).map_or(&[], |(segment, at)| {
            &self.segments[segment].marks[existing(&self.segments[segment].marks, &at)]
        })
    }

    pub(crate) fn mark(&mut self, address: u64, size: usize, choice: u32) {
        if let Some((segment, at)) = self.locate(address, size) {
            overwrite(
                &mut self.segments[segment].marks,
                &at,
                &vec![choice + 1; size],
            );
        }
    }

    #[inline]
    pub(crate) fn load(&self, address: u64, width: u8, terms: &mut Terms) -> Option<Value> {
        let (segment, at) = self.locate(address, width.div_ceil(8).into())?;
        let (segment, mut bytes) = (&self.segments[segment], [0; 16]);
        bytes[..at.len()].copy_from_slice(&segment.bytes[at.clone()]);
        let (bits, shadows) = (
            u128::from_le_bytes(bytes) & mask(width),
            &segment.shadows[existing(&segment.shadows, &at)],
        );
        if shadows.iter().all(|&shadow| shadow == 0) {
            return Some(Value::of(bits));
        }
        if shadows
            .iter()
            .any(|&shadow| Term(shadow >> 4) == Term::OPAQUE)
        {
            return Some(Value {
                bits,
                term: Term::OPAQUE,
            });
        }
        let term = assemble(&bytes[..at.len()], shadows, terms);
        let term = terms.extract(term, 0, width);
        Some(terms.value(bits, term))
    }

    #[inline]
    pub(crate) fn store(
        &mut self,
        address: u64,
        width: u8,
        value: Value,
        terms: &mut Terms,
    ) -> Option<()> {
        let (segment, at) = self.writable(address, width.div_ceil(8).into())?;
        segment.bytes[at.clone()].copy_from_slice(&value.bits.to_le_bytes()[..at.len()]);
        let term = if value.term.is_symbolic() {
            terms.extend(value.term, width.next_multiple_of(8), false)
        } else {
            value.term
        };
        let shadows: [u32; 16] = std::array::from_fn(|byte| term.0 << 4 | byte as u32);
        overwrite(
            &mut segment.shadows,
            &at,
            &shadows[..if term == Term::NONE { 0 } else { at.len() }],
        );
        overwrite(&mut segment.marks, &at, &[]);
        Some(())
    }

    /// A move looks at no choice, so the marks go along.
    pub(crate) fn copy(&mut self, to: u64, from: u64, size: usize) -> Option<()> {
        if size > 0 {
            let (source, at) = self.locate(from, size)?;
            let source = &self.segments[source];
            let [shadows, marks] =
                [&source.shadows, &source.marks].map(|list| list[existing(list, &at)].to_vec());
            let bytes = source.bytes[at].to_vec();
            let (segment, at) = self.writable(to, size)?;
            segment.bytes[at.clone()].copy_from_slice(&bytes);
            overwrite(&mut segment.shadows, &at, &shadows);
            overwrite(&mut segment.marks, &at, &marks);
        }
        Some(())
    }

    pub(crate) fn fill(&mut self, address: u64, size: usize, byte: Value) -> Option<()> {
        if size > 0 {
            let (segment, at) = self.writable(address, size)?;
            segment.bytes[at.clone()].fill(byte.bits as u8);
            overwrite(
                &mut segment.shadows,
                &at,
                &vec![byte.term.0 << 4; if byte.term == Term::NONE { 0 } else { size }],
            );
            overwrite(&mut segment.marks, &at, &[]);
        }
        Some(())
    }
}

/// Joins the runs of bytes that belong together.
fn assemble(bytes: &[u8], shadows: &[u32], terms: &mut Terms) -> Term {
    let (shadow, mut whole, mut start) =
        (|at: usize| shadows.get(at).copied().unwrap_or(0), None, 0);
    while start < bytes.len() {
        let first = shadow(start);
        let goes_on = |&at: &usize| {
            if first == 0 {
                shadow(at) == 0
            } else {
                shadow(at) == first + (at - start) as u32 && shadow(at) >> 4 == first >> 4
            }
        };
        let len = (start..bytes.len()).take_while(goes_on).count();
        let part = match first {
            0 => terms.constant(
                bytes[start..][..len]
                    .iter()
                    .rev()
                    .fold(0, |bits, &byte| bits << 8 | u128::from(byte)),
                8 * len as u8,
            ),
            _ => terms.extract(Term(first >> 4), 8 * (first % 16) as u8, 8 * len as u8),
        };
        (whole, start) = (
            Some(whole.map_or(part, |low| terms.concat(part, low))),
            start + len,
        );
    }
    whole.unwrap_or(Term::NONE)
}
