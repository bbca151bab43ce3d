//! Operations on values. Each gives its concrete result, and a term if an operand has one.

use super::{ALLOCATED_PER_INSTRUCTION, Ending, Flow, MOST_COUNTED_BYTES, Machine};
use crate::imprecision::Imprecision;
use crate::ir::{Scalar, Widths};
use crate::memory::Region;
use crate::term::{FloatOp, Op, Signedness, Term, Terms, Value, mask};

/// A value with a deeper term becomes concrete.
const DEEPEST_TERM: u32 = 3000;
/// A load from a symbolic address is one term if it has at most this many places to choose from.
const LARGEST_TABLE: u64 = 256;

impl Machine<'_, '_> {
    /// Ends the path unless each value has the width that its use states.
    ///
    /// Terms and circuits take the widths of their operands for granted, and in well-formed IR they
    /// are right. But nothing has verified the IR, and values also travel through calls by address.
    /// So every value of the program passes this check before a term is made of it. Values that are
    /// all concrete need none, since no concrete operation can panic.
    #[inline]
    pub(super) fn check_widths<const N: usize>(&self, values: [Value; N], widths: [u8; N]) -> Flow {
        if are_concrete(&values) || self.have_widths(values, widths) {
            Ok(())
        } else {
            Err(wrong_width())
        }
    }

    #[inline]
    pub(super) fn binary(&mut self, op: Op, width: u8, a: Value, b: Value) -> Value {
        let bits = op.apply(width, a.bits, b.bits);
        self.derive(bits, [a, b], [width, width], |terms, [a, b]| {
            terms.binary(op, a, b)
        })
    }

    #[inline]
    pub(super) fn select(&mut self, width: u8, condition: Value, a: Value, b: Value) -> Value {
        let chosen = if condition.bits == 1 { a } else { b };
        if !condition.term.is_symbolic() {
            return chosen;
        }
        self.derive(
            chosen.bits,
            [condition, a, b],
            [1, width, width],
            |terms, [condition, a, b]| terms.choose(condition, a, b),
        )
    }

    #[inline]
    pub(super) fn resize(&mut self, widths: Widths, signedness: Signedness, a: Value) -> Value {
        let Widths { from, to } = widths;
        let bits = signedness.extend(a.bits, from) & mask(to);
        self.derive(bits, [a], [from], |terms, [a]| {
            if to < from {
                terms.extract(a, 0, to)
            } else {
                terms.extend(a, to, signedness)
            }
        })
    }

    pub(super) fn float(&mut self, op: FloatOp, widths: Widths, operands: [Value; 3]) -> Value {
        let Widths { from, to } = widths;
        let bits = op.apply(from, to, operands.map(|operand| operand.bits));
        self.derive(bits, operands, [from; 3], |terms, operands| {
            terms.float(op, operands, to)
        })
    }

    /// Keeps the low `width` bits of an argument that is a C `int`.
    pub(super) fn narrow_int(&mut self, int: Value, width: u8) -> Flow<Value> {
        self.check_widths([int], [32])?;
        Ok(self.resize(Widths::new(32, width), Signedness::Unsigned, int))
    }

    pub(super) fn allocate(&mut self, region: Region, size: usize, align: usize) -> Flow<Value> {
        self.work += size.min(MOST_COUNTED_BYTES) as u64 / ALLOCATED_PER_INSTRUCTION;
        match self.program.memory.allocate(region, size, align) {
            Some(address) => Ok(Value::concrete(address.into())),
            None => Err(Ending::Abandoned(Imprecision::Memory)),
        }
    }

    #[inline]
    pub(super) fn load(&mut self, address: Value, width: u8, scalar: Scalar) -> Flow<Value> {
        if address.term.is_symbolic()
            && scalar == Scalar::Number
            && let Some(value) = self.load_from_table(address, width)?
        {
            return Ok(value);
        }

        let address = self.pin_word(address);
        self.load_at(address, width)
    }

    #[inline]
    pub(super) fn load_at(&mut self, address: u64, width: u8) -> Flow<Value> {
        self.look_at(address, width.div_ceil(8).into());
        let value = self.program.memory.load(address, width, self.terms);
        value.ok_or_else(|| self.failure())
    }

    #[inline]
    pub(super) fn store(&mut self, address: Value, width: u8, value: Value) -> Flow {
        self.check_widths([value], [width])?;
        let address = self.pin_word(address);
        let stored = self.program.memory.store(address, width, value, self.terms);
        stored.ok_or_else(|| self.failure())
    }

    /// It stays out of line, to keep the interpreter's loop small.
    #[inline(never)]
    fn have_widths<const N: usize>(&self, values: [Value; N], widths: [u8; N]) -> bool {
        values.iter().zip(widths).all(|(value, width)| {
            if value.term.is_symbolic() {
                self.terms.width(value.term) == width
            } else {
                value.bits <= mask(width)
            }
        })
    }

    /// The result of an operation, whose term `make` builds from those of the operands.
    #[inline]
    fn derive<const N: usize>(
        &mut self,
        bits: u128,
        operands: [Value; N],
        widths: [u8; N],
        make: impl FnOnce(&mut Terms, [Term; N]) -> Term,
    ) -> Value {
        if are_concrete(&operands) {
            return Value::concrete(bits);
        }
        if self.concrete_from.is_some() {
            self.run.note_imprecision(Imprecision::Digits);
            return Value::concrete(bits);
        }
        if operands.iter().any(|operand| operand.term == Term::OPAQUE) {
            if operands.iter().any(|operand| operand.term.is_symbolic()) {
                self.run.note_imprecision(Imprecision::Hash);
            }
            return Value::opaque(bits);
        }

        let operands = std::array::from_fn(|at| self.terms.of_value(operands[at], widths[at]));
        let term = make(self.terms, operands);

        let is_too_deep = self.terms.facts(term).depth > DEEPEST_TERM;
        if is_too_deep || self.terms.bytes() > self.budget.bytes() / 2 {
            self.run.note_imprecision(Imprecision::LongPath);
            return Value::concrete(bits);
        }
        self.terms.value(bits, term)
    }

    /// Loads `table[i]` as `if i == 2 { table[2] } else if i == 1 { … }`. Pinning the address
    /// would make a path of each entry instead. `None` if the address is not in a small table.
    fn load_from_table(&mut self, address: Value, width: u8) -> Flow<Option<Value>> {
        self.check_widths([address], [64])?;
        let Some(places) = self.table(address, width) else {
            return Ok(None);
        };

        let mut value = self.load_at(places[0], width)?;
        for &place in &places[1..] {
            let is_here = self.binary(Op::Eq, 64, address, Value::concrete(place.into()));
            let entry = self.load_at(place, width)?;
            value = self.select(width, is_here, entry, value);
        }
        Ok(Some(value))
    }

    /// The places that a symbolic address may stand for, which include its present one.
    fn table(&self, address: Value, width: u8) -> Option<Vec<u64>> {
        let present = address.bits as u64;
        let facts = self.terms.facts(address.term);

        // Safe code has checked its bounds, so any other input stays within the same block.
        let block = self.program.memory.block(present)?;
        let low = block.start.max(facts.least as u64);
        let high = (block.end - u64::from(width.div_ceil(8))).min(facts.most as u64);
        if !(low..=high).contains(&present) {
            return None;
        }

        let stride = facts.stride.max(1);
        let first = low + (present - low) % stride;
        if (high - first) / stride >= LARGEST_TABLE {
            return None;
        }

        // Reading every entry must not make the path depend on choices that the program never read.
        if self.unread_choice(low, (high - low) as usize).is_some() {
            return None;
        }
        Some((first..=high).step_by(stride as usize).collect())
    }
}

#[inline]
fn are_concrete(values: &[Value]) -> bool {
    values.iter().all(|value| value.term == Term::NONE)
}

#[cold]
fn wrong_width() -> Ending {
    Ending::Abandoned(Imprecision::Unsupported("a value of two types".into()))
}
