//! Operations on values: each gives its concrete result, and its term if it has one.

use super::{Ending, Flow, Machine};
use crate::Imprecision;
use crate::memory::Region;
use crate::term::{Op, Term, Terms, Value, mask, signed};

/// A deeper term stays concrete.
const DEEPEST_TERM: u32 = 3000;
/// A load from a symbolic address is one term if it has at most this many places to choose from.
const LARGEST_TABLE: u64 = 256;

impl Machine<'_, '_> {
    /// `make` gets the term of each operand, which is given with its width.
    #[inline]
    fn derived<const N: usize>(
        &mut self,
        bits: u128,
        operands: [(Value, u8); N],
        make: impl FnOnce(&mut Terms, [Term; N]) -> Term,
    ) -> Value {
        if operands.iter().all(|own| own.0.term == Term::NONE) {
            return Value::of(bits);
        }
        if operands.iter().any(|own| own.0.term == Term::OPAQUE) {
            operands
                .iter()
                .filter(|own| own.0.term.is_symbolic())
                .for_each(|_| self.run.doubt(Imprecision::Hash));
            return Value {
                bits,
                term: Term::OPAQUE,
            };
        }
        let operands = operands.map(|(value, width)| self.terms.of(value, width));
        let term = make(self.terms, operands);
        if self.terms.facts(term).depth > DEEPEST_TERM
            || self.terms.count() * Terms::BYTES_EACH > self.budget.bytes() / 2
        {
            self.run.doubt(Imprecision::LongPath);
            return Value::of(bits);
        }
        self.terms.value(bits, term)
    }

    #[inline]
    pub(crate) fn binary(&mut self, op: Op, width: u8, a: Value, b: Value) -> Value {
        self.derived(
            op.apply(width, a.bits, b.bits),
            [(a, width), (b, width)],
            |terms, [a, b]| terms.binary(op, a, b),
        )
    }

    pub(super) fn select(&mut self, width: u8, condition: Value, a: Value, b: Value) -> Value {
        let chosen = if condition.bits == 1 { a } else { b };
        if !condition.term.is_symbolic() {
            return chosen;
        }
        self.derived(
            chosen.bits,
            [(condition, 1), (a, width), (b, width)],
            |terms, [condition, a, b]| terms.choose(condition, a, b),
        )
    }

    pub(super) fn resize(&mut self, (width, result): (u8, u8), is_signed: bool, a: Value) -> Value {
        let bits = mask(result)
            & if is_signed {
                signed(a.bits, width) as u128
            } else {
                a.bits
            };
        self.derived(bits, [(a, width)], |terms, [a]| {
            if result < width {
                terms.extract(a, 0, result)
            } else {
                terms.extend(a, result, is_signed)
            }
        })
    }

    pub(super) fn allocate(&mut self, region: Region, size: usize, align: usize) -> Flow<Value> {
        self.steps += size.min(1 << 30) as u64 / 256;
        Ok(Value::of(
            self.program
                .memory
                .allocate(region, size, align)
                .ok_or(Ending::Abandoned(Imprecision::Memory))?
                .into(),
        ))
    }

    #[inline]
    pub(super) fn load(&mut self, address: Value, width: u8, is_pointer: bool) -> Flow<Value> {
        if address.term.is_symbolic()
            && !is_pointer
            && let Some(places) = self.table(address, width)
        {
            let mut value = self.load(Value::of(places[0].into()), width, false)?;
            for place in places[1..].iter().map(|&place| Value::of(place.into())) {
                let (is_here, own) = (
                    self.binary(Op::Eq, 64, address, place),
                    self.load(place, width, false)?,
                );
                value = self.select(width, is_here, own, value);
            }
            return Ok(value);
        }
        let address = self.pin(address, 64) as u64;
        self.look_at(address, width.div_ceil(8).into());
        self.program
            .memory
            .load(address, width, self.terms)
            .ok_or_else(|| self.failure(0))
    }

    /// The places that a symbolic address may stand for. Safe code stays within the block that it is in now.
    fn table(&self, address: Value, width: u8) -> Option<Vec<u64>> {
        let (now, facts) = (address.bits as u64, self.terms.facts(address.term));
        let (block, stride) = (self.program.memory.block(now)?, facts.stride.max(1));
        let (low, high) = (
            block.start.max(facts.least as u64),
            (block.end - u64::from(width.div_ceil(8))).min(facts.most as u64),
        );
        let first = low + now.checked_sub(low)? % stride;
        let is_unmarked = || {
            self.program
                .memory
                .marks(low, (high - low) as usize)
                .iter()
                .all(|&mark| self.run.has_seen(mark))
        };
        (now <= high && (high - first) / stride < LARGEST_TABLE && is_unmarked())
            .then(|| (first..=high).step_by(stride as usize).collect())
    }

    #[inline]
    pub(super) fn store(&mut self, address: Value, width: u8, value: Value) -> Flow {
        let address = self.pin(address, 64) as u64;
        self.program
            .memory
            .store(address, width, value, self.terms)
            .ok_or_else(|| self.failure(0))
    }
}
