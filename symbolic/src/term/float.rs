//! The operations on floats, and their concrete results. A float is held as its bits.

use super::op::{Signedness, mask, signed};
use std::cmp::Ordering;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum FloatOp {
    Function(Function),
    /// It holds of the orderings in this set of [`EQUAL`], [`GREATER`], [`LESS`] and [`UNORDERED`].
    Compare(u8),
    /// Between `f32` and `f64`.
    Resize,
    /// It saturates, as `as` does.
    ToInteger(Signedness),
    FromInteger(Signedness),
}

pub(crate) const EQUAL: u8 = 0b0001;
pub(crate) const GREATER: u8 = 0b0010;
pub(crate) const LESS: u8 = 0b0100;
pub(crate) const UNORDERED: u8 = 0b1000;

/// A position in [`FUNCTIONS`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Function(u8);

struct Definition {
    /// Those of its instruction, its intrinsic and its function in the C library.
    names: &'static [&'static str],
    /// Its operator or its method in Rust.
    written: &'static str,
    arity: usize,
    narrow: fn(f32, f32, f32) -> f32,
    wide: fn(f64, f64, f64) -> f64,
}

/// Each row gives one body for both widths.
macro_rules! functions {
    ($($($name:literal)|+ => $written:literal / $arity:literal, |$a:pat_param, $b:pat_param, $c:pat_param| $body:expr;)*) => {
        &[$(Definition {
            names: &[$($name),+],
            written: $written,
            arity: $arity,
            narrow: |$a, $b, $c| $body,
            wide: |$a, $b, $c| $body,
        }),*]
    };
}

const FUNCTIONS: &[Definition] = functions! {
    "fadd" => "+" / 2, |a, b, _| a + b;
    "fsub" => "-" / 2, |a, b, _| a - b;
    "fmul" => "*" / 2, |a, b, _| a * b;
    "fdiv" => "/" / 2, |a, b, _| a / b;
    "frem" | "fmod" => "%" / 2, |a, b, _| a % b;
    "fma" => "mul_add" / 3, |a, b, c| a.mul_add(b, c);
    "sqrt" => "sqrt" / 1, |a, _, _| a.sqrt();
    "cbrt" => "cbrt" / 1, |a, _, _| a.cbrt();
    "floor" => "floor" / 1, |a, _, _| a.floor();
    "ceil" => "ceil" / 1, |a, _, _| a.ceil();
    "trunc" => "trunc" / 1, |a, _, _| a.trunc();
    "round" => "round" / 1, |a, _, _| a.round();
    "rint" | "roundeven" | "nearbyint" => "round_ties_even" / 1, |a, _, _| a.round_ties_even();
    "sin" => "sin" / 1, |a, _, _| a.sin();
    "cos" => "cos" / 1, |a, _, _| a.cos();
    "tan" => "tan" / 1, |a, _, _| a.tan();
    "asin" => "asin" / 1, |a, _, _| a.asin();
    "acos" => "acos" / 1, |a, _, _| a.acos();
    "atan" => "atan" / 1, |a, _, _| a.atan();
    "atan2" => "atan2" / 2, |a, b, _| a.atan2(b);
    "sinh" => "sinh" / 1, |a, _, _| a.sinh();
    "cosh" => "cosh" / 1, |a, _, _| a.cosh();
    "tanh" => "tanh" / 1, |a, _, _| a.tanh();
    "exp" => "exp" / 1, |a, _, _| a.exp();
    "exp2" => "exp2" / 1, |a, _, _| a.exp2();
    "expm1" => "exp_m1" / 1, |a, _, _| a.exp_m1();
    "log" => "ln" / 1, |a, _, _| a.ln();
    "log2" => "log2" / 1, |a, _, _| a.log2();
    "log10" => "log10" / 1, |a, _, _| a.log10();
    "log1p" => "ln_1p" / 1, |a, _, _| a.ln_1p();
    "pow" => "powf" / 2, |a, b, _| a.powf(b);
    "powi" => "powi" / 2, |a, b, _| a.powi(b as i32);
    "hypot" => "hypot" / 2, |a, b, _| a.hypot(b);
    "minnum" | "minimumnum" | "fmin" => "min" / 2, |a, b, _| a.min(b);
    "maxnum" | "maximumnum" | "fmax" => "max" / 2, |a, b, _| a.max(b);
};

impl Function {
    /// In the C library, the name of an `f32`'s function ends in `f`.
    pub(crate) fn named(name: &str) -> Option<Function> {
        let position = |name| FUNCTIONS.iter().position(|it| it.names.contains(&name));
        let position = position(name).or_else(|| position(name.strip_suffix('f')?))?;
        Some(Function(position as u8))
    }

    pub(crate) fn written(self) -> &'static str {
        self.definition().written
    }

    pub(crate) fn arity(self) -> usize {
        self.definition().arity
    }

    fn definition(self) -> &'static Definition {
        &FUNCTIONS[usize::from(self.0)]
    }
}

impl FloatOp {
    /// The result of `to` bits, on operands of `from` bits. An operation ignores those that it lacks.
    #[inline]
    pub(crate) fn apply(self, from: u8, to: u8, operands: [u128; 3]) -> u128 {
        let [a, b, _] = operands;
        let unmasked = match self {
            FloatOp::Function(function) if from == 32 => {
                let [x, y, z] = operands.map(|bits| f32::from_bits(bits as u32));
                (function.definition().narrow)(x, y, z).to_bits().into()
            }
            FloatOp::Function(function) => {
                let [x, y, z] = operands.map(|bits| f64::from_bits(bits as u64));
                (function.definition().wide)(x, y, z).to_bits().into()
            }
            FloatOp::Compare(orderings) => {
                let ordering = match decoded(a, from).partial_cmp(&decoded(b, from)) {
                    Some(Ordering::Equal) => EQUAL,
                    Some(Ordering::Greater) => GREATER,
                    Some(Ordering::Less) => LESS,
                    None => UNORDERED,
                };
                (orderings & ordering != 0).into()
            }
            FloatOp::Resize => encoded(decoded(a, from), to),
            FloatOp::ToInteger(Signedness::Signed) => {
                let most = (mask(to) >> 1) as i128;
                (decoded(a, from) as i128).clamp(-most - 1, most) as u128
            }
            FloatOp::ToInteger(Signedness::Unsigned) => (decoded(a, from) as u128).min(mask(to)),

            // To go by way of an `f64` would round twice.
            FloatOp::FromInteger(Signedness::Signed) if to == 32 => {
                (signed(a, from) as f32).to_bits().into()
            }
            FloatOp::FromInteger(Signedness::Unsigned) if to == 32 => (a as f32).to_bits().into(),
            FloatOp::FromInteger(Signedness::Signed) => encoded(signed(a, from) as f64, to),
            FloatOp::FromInteger(Signedness::Unsigned) => encoded(a as f64, to),
        };
        unmasked & mask(to)
    }
}

#[inline]
pub(crate) fn decoded(bits: u128, width: u8) -> f64 {
    match width {
        32 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits as u64),
    }
}

pub(crate) fn encoded(value: f64, width: u8) -> u128 {
    match width {
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    }
}

#[inline]
pub(crate) fn sign_bit(width: u8) -> u128 {
    1 << (width - 1)
}

/// How many floats lie between zero and this one, with its sign. Neighbours differ by one, both zeros
/// have 0, and the NaNs lie beyond the infinities.
#[inline]
pub(crate) fn rank(bits: u128, width: u8) -> i128 {
    let magnitude = (bits & !sign_bit(width)) as i128;
    if bits & sign_bit(width) == 0 {
        magnitude
    } else {
        -magnitude
    }
}

/// The float of a [`rank`], or the nearest one that is no NaN.
pub(crate) fn of_rank(rank: i128, width: u8) -> u128 {
    let magnitude = rank.unsigned_abs().min(encoded(f64::INFINITY, width));
    if rank < 0 {
        magnitude | sign_bit(width)
    } else {
        magnitude
    }
}
