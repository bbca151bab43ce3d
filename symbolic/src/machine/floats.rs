//! Floats, which stay concrete.

use super::Machine;
use crate::Imprecision;
use crate::ir::Float;
use crate::term::{Value, mask, signed};

impl Machine<'_, '_> {
    pub(super) fn float(
        &mut self,
        op: Float,
        (width, result): (u8, u8),
        a: Value,
        b: Value,
    ) -> Value {
        if a.term.is_symbolic() || b.term.is_symbolic() {
            self.run.doubt(Imprecision::Float);
        }
        // An `f64` has over twice the digits of an `f32`, so rounding the basic operations twice does no harm.
        let [x, y] = [a, b].map(|own| {
            if width == 32 {
                f32::from_bits(own.bits as u32).into()
            } else {
                f64::from_bits(own.bits as u64)
            }
        });
        let bits = |narrow: f32, wide: f64| {
            if result == 32 {
                narrow.to_bits().into()
            } else {
                wide.to_bits().into()
            }
        };
        Value::of(
            mask(result)
                & match op {
                    Float::Arithmetic(function) => bits(function(x, y) as f32, function(x, y)),
                    Float::Compare(when) => {
                        u128::from(when)
                            >> [x == y, x > y, x < y]
                                .iter()
                                .position(|&holds| holds)
                                .unwrap_or(3)
                    }
                    Float::ToInteger { is_signed: true } => (x as i128).clamp(
                        signed(1 << (result - 1), result),
                        (mask(result) >> 1) as i128,
                    ) as u128,
                    Float::ToInteger { .. } => (x as u128).min(mask(result)),
                    Float::FromInteger { is_signed: true } => {
                        bits(signed(a.bits, width) as f32, signed(a.bits, width) as f64)
                    }
                    Float::FromInteger { .. } => bits(a.bits as f32, a.bits as f64),
                },
        )
    }
}
