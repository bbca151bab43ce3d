//! Operations on floats. Their results stay concrete, since their circuits would be too large.

use super::Machine;
use crate::imprecision::Imprecision;
use crate::ir::{FloatOp, Widths};
use crate::term::{Signedness, Value, mask, signed};
use std::cmp::Ordering;

impl Machine<'_, '_> {
    pub(super) fn float(&mut self, op: FloatOp, widths: Widths, a: Value, b: Value) -> Value {
        if a.term.is_symbolic() || b.term.is_symbolic() {
            self.run.note_imprecision(Imprecision::Float);
        }
        Value::concrete(apply(op, widths, a.bits, b.bits) & mask(widths.to))
    }
}

fn apply(op: FloatOp, Widths { from, to }: Widths, a: u128, b: u128) -> u128 {
    // An `f32` is computed as an `f64`. That has over twice the digits, so rounding the basic
    // operations twice does no harm.
    let [x, y] = [a, b].map(|bits| match from {
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    });
    let encode = |narrow: f32, wide: f64| match to {
        32 => narrow.to_bits().into(),
        _ => wide.to_bits().into(),
    };

    match op {
        FloatOp::Arithmetic(function) => {
            let result = function(x, y);
            encode(result as f32, result)
        }
        FloatOp::Compare(holds_when) => {
            let bit = match x.partial_cmp(&y) {
                Some(Ordering::Equal) => 0,
                Some(Ordering::Greater) => 1,
                Some(Ordering::Less) => 2,
                None => 3,
            };
            u128::from(holds_when >> bit)
        }
        FloatOp::ToInteger(Signedness::Signed) => {
            let most = (mask(to) >> 1) as i128;
            (x as i128).clamp(-most - 1, most) as u128
        }
        FloatOp::ToInteger(Signedness::Unsigned) => (x as u128).min(mask(to)),
        FloatOp::FromInteger(Signedness::Signed) => {
            let integer = signed(a, from);
            encode(integer as f32, integer as f64)
        }
        FloatOp::FromInteger(Signedness::Unsigned) => encode(a as f32, a as f64),
    }
}
