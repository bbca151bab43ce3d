//! Spells out LLVM's intrinsics in plain instructions, so that terms need no rules for them.

use super::arithmetic::integer_op;
use super::{Compiler, Operands, Typed};
use crate::ir::code::{Instruction, Operand, Widths};
use crate::ir::types::Type;
use crate::term::FloatOp;
use crate::term::Signedness::{self, Signed, Unsigned};
use crate::term::{Op, mask};

impl Compiler<'_, '_> {
    /// `name` is without `llvm.`, as in `uadd.with.overflow.i32`. `None` if it is not supported.
    pub(super) fn intrinsic(
        &mut self,
        name: &str,
        result_type: &Type,
        arguments: &[Typed],
    ) -> Option<Operands> {
        let words: Vec<&str> = name.split('.').collect();
        if let ["trap" | "ubsantrap" | "debugtrap"] = words[..] {
            self.emit(Instruction::Trap);
            return Some(Vec::new());
        }

        let first = arguments.first()?;
        let width = first.ty.width().ok()?;
        match words[..] {
            [
                "vector",
                "reduce",
                operation @ ("add" | "or" | "and" | "xor"),
                _,
            ] => {
                let op = integer_op(operation)?;
                let lanes = first.operands.iter().copied();
                Some(vec![lanes.reduce(|a, b| self.binary(op, width, a, b))?])
            }
            [operation, "with", "overflow", _] => {
                let a = *first.operands.first()?;
                let b = *arguments.get(1)?.operands.first()?;
                Some(self.overflowing(operation, width, a, b)?.into())
            }
            _ if let Some(value) = self.mathematics(words[0], result_type, arguments) => {
                Some(value)
            }
            _ => {
                let widths = Widths::new(width, result_type.width().ok()?);
                let lanes = 0..first.operands.len();
                lanes
                    .map(|lane| self.lane(&words, widths, &lane_of(arguments, lane)?))
                    .collect()
            }
        }
    }

    /// One lane of an intrinsic that treats each lane by itself.
    fn lane(&mut self, words: &[&str], widths: Widths, operands: &[Operand]) -> Option<Operand> {
        let width = widths.from;
        Some(match (words, operands) {
            (["expect" | "threadlocal" | "launder" | "strip", ..], &[a, ..]) => a,
            (["is", "constant", ..], _) => self.constant(0, 1),
            (["ptrmask", ..], &[a, b]) => self.binary(Op::And, width, a, b),
            (["fptosi", "sat", ..], &[a]) => self.convert(FloatOp::ToInteger(Signed), widths, a),
            (["fptoui", "sat", ..], &[a]) => self.convert(FloatOp::ToInteger(Unsigned), widths, a),
            ([name @ ("umin" | "umax" | "smin" | "smax"), _], &[a, b]) => {
                self.extreme(name, width, a, b)
            }
            (["ucmp", ..], &[a, b]) => self.ordering(Unsigned, widths, a, b),
            (["scmp", ..], &[a, b]) => self.ordering(Signed, widths, a, b),
            (["abs", _], &[a, _]) => self.absolute(width, a),
            ([operation, "sat", _], &[a, b]) => self.saturating(operation, width, a, b)?,
            ([name @ ("fshl" | "fshr"), _], &[high, low, by]) => {
                self.funnel_shift(name, width, high, low, by)
            }
            (["cttz", _], &[a, _]) => self.count_zeros(width, a, |count| count),
            (["ctlz", _], &[a, _]) => self.count_zeros(width, a, |count| width - 1 - count),
            (["ctpop", _], &[a]) => self.count_ones(width, a),
            (["bswap", _], &[a]) => self.reverse(width, a, width.min(8)),
            (["bitreverse", _], &[a]) => self.reverse(width, a, 1),
            _ => return None,
        })
    }

    /// The wrapped result, and whether that is not the exact one.
    fn overflowing(
        &mut self,
        operation: &str,
        width: u8,
        a: Operand,
        b: Operand,
    ) -> Option<[Operand; 2]> {
        let ops = match operation {
            "uadd" => [Op::Add, Op::UAddOverflows],
            "sadd" => [Op::Add, Op::SAddOverflows],
            "usub" => [Op::Sub, Op::ULt],
            "ssub" => [Op::Sub, Op::SSubOverflows],
            "umul" => [Op::Mul, Op::UMulOverflows],
            "smul" => [Op::Mul, Op::SMulOverflows],
            _ => return None,
        };
        Some(ops.map(|op| self.binary(op, width, a, b)))
    }

    fn saturating(
        &mut self,
        operation: &str,
        width: u8,
        a: Operand,
        b: Operand,
    ) -> Option<Operand> {
        let [wrapped, overflows] = self.overflowing(operation, width, a, b)?;
        let sign = self.with_constant(Op::AShr, width, a, (width - 1).into());
        let limit = match operation {
            "uadd" => self.constant(u128::MAX, width),
            "usub" => self.constant(0, width),
            // This is the greatest number if `a` is positive, and the least if it is negative.
            _ => self.with_constant(Op::Xor, width, sign, mask(width) >> 1),
        };
        Some(self.select(width, overflows, limit, wrapped))
    }

    /// `umin`, `umax`, `smin` or `smax`.
    fn extreme(&mut self, name: &str, width: u8, a: Operand, b: Operand) -> Operand {
        let less_than = if name.starts_with('u') {
            Op::ULt
        } else {
            Op::SLt
        };
        let is_less = self.binary(less_than, width, a, b);
        if name.ends_with("min") {
            self.select(width, is_less, a, b)
        } else {
            self.select(width, is_less, b, a)
        }
    }

    /// -1, 0 or 1, as in an `Ordering`.
    fn ordering(
        &mut self,
        signedness: Signedness,
        widths: Widths,
        a: Operand,
        b: Operand,
    ) -> Operand {
        let [less, equal, greater] = [u128::MAX, 0, 1].map(|bits| self.constant(bits, widths.to));
        let is_less = self.binary(signedness.less_than(), widths.from, a, b);
        let is_equal = self.binary(Op::Eq, widths.from, a, b);

        let unequal = self.select(widths.to, is_less, less, greater);
        self.select(widths.to, is_equal, equal, unequal)
    }

    fn absolute(&mut self, width: u8, a: Operand) -> Operand {
        let zero = self.constant(0, width);
        let is_negative = self.binary(Op::SLt, width, a, zero);
        let negated = self.binary(Op::Sub, width, zero, a);
        self.select(width, is_negative, negated, a)
    }

    /// Shifts two numbers as one, and keeps one half. With the same number twice, it rotates.
    fn funnel_shift(
        &mut self,
        name: &str,
        width: u8,
        high: Operand,
        low: Operand,
        by: Operand,
    ) -> Operand {
        let whole = self.constant(width.into(), width);
        let by = match self.as_constant(by) {
            Some(by) => self.constant(by % u128::from(width), width),
            None => self.binary(Op::URem, width, by, whole),
        };
        let rest = self.binary(Op::Sub, width, whole, by);

        let (up, down) = if name == "fshl" {
            (by, rest)
        } else {
            (rest, by)
        };
        let high = self.binary(Op::Shl, width, high, up);
        let low = self.binary(Op::LShr, width, low, down);
        self.binary(Op::Or, width, high, low)
    }

    /// The zeros at one end of a number. `bit_after` gives the bit that follows so many of them.
    fn count_zeros(&mut self, width: u8, a: Operand, bit_after: impl Fn(u8) -> u8) -> Operand {
        // Going from the far end, the set bit that is nearest has the last word.
        let mut result = self.constant(width.into(), width);
        for count in (0..width).rev() {
            let bit = self.with_constant(Op::And, width, a, 1 << bit_after(count));
            let is_clear = self.with_constant(Op::Eq, width, bit, 0);
            let count = self.constant(count.into(), width);
            result = self.select(width, is_clear, result, count);
        }
        result
    }

    fn count_ones(&mut self, width: u8, a: Operand) -> Operand {
        let mut count = self.constant(0, width);
        for at in 0..width {
            let bit = self.bit_field(width, a, at, 1);
            count = self.binary(Op::Add, width, count, bit);
        }
        count
    }

    /// Reverses the order of the groups of `size` bits.
    fn reverse(&mut self, width: u8, a: Operand, size: u8) -> Operand {
        let last = width - size;
        let mut reversed = self.constant(0, width);
        for at in (0..=last).step_by(size.into()) {
            let group = self.bit_field(width, a, at, size);
            let moved = self.with_constant(Op::Shl, width, group, (last - at).into());
            reversed = self.binary(Op::Or, width, reversed, moved);
        }
        reversed
    }

    fn bit_field(&mut self, width: u8, a: Operand, low: u8, size: u8) -> Operand {
        let shifted = self.with_constant(Op::LShr, width, a, low.into());
        self.with_constant(Op::And, width, shifted, mask(size))
    }
}

/// One lane of each argument. An argument that is no vector, such as a flag, serves every lane.
fn lane_of(arguments: &[Typed], lane: usize) -> Option<Operands> {
    let pick = |Typed { operands, .. }: &Typed| operands.get(lane).or(operands.first()).copied();
    arguments.iter().map(pick).collect()
}
