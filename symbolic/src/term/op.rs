//! The operations on integers of 1 to 128 bits, and their concrete results.
//!
//! An integer is kept in the low bits of a `u128`, and has no sign until an operation gives it one.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Op {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    And,
    Or,
    Xor,
    Shl,
    LShr,
    AShr,
    // All from here on give one bit, which `result_width` relies on.
    Eq,
    ULt,
    SLt,
    UAddOverflows,
    SAddOverflows,
    SSubOverflows,
    UMulOverflows,
    SMulOverflows,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Signedness {
    Unsigned,
    Signed,
}

/// The number whose lowest `width` bits are ones.
#[inline]
pub(crate) fn mask(width: u8) -> u128 {
    u128::MAX >> (128 - width)
}

/// Reads the lowest `width` bits as a number in two's complement.
#[inline]
pub(crate) fn signed(bits: u128, width: u8) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl Signedness {
    /// Widens a number of `width` bits to 128.
    #[inline]
    pub(crate) fn extend(self, bits: u128, width: u8) -> u128 {
        match self {
            Signedness::Unsigned => bits,
            Signedness::Signed => signed(bits, width) as u128,
        }
    }

    pub(crate) fn less_than(self) -> Op {
        match self {
            Signedness::Unsigned => Op::ULt,
            Signedness::Signed => Op::SLt,
        }
    }
}

impl Op {
    /// The width of the result, given that of the operands.
    pub(crate) fn result_width(self, width: u8) -> u8 {
        if self as u8 >= Op::Eq as u8 { 1 } else { width }
    }

    pub(crate) fn commutes(self) -> bool {
        use Op::*;
        matches!(
            self,
            Add | Mul
                | And
                | Or
                | Xor
                | Eq
                | UAddOverflows
                | SAddOverflows
                | UMulOverflows
                | SMulOverflows
        )
    }

    /// The result on two operands of `width` bits. It never panics, whatever their bits are.
    ///
    /// LLVM leaves open what a division by zero or a too long shift gives. Here it is what SMT-LIB
    /// defines, which is also what the solver's circuits compute.
    #[inline]
    pub(crate) fn apply(self, width: u8, a: u128, b: u128) -> u128 {
        let ones = mask(width);
        // These are closures so that the unsigned operations do not pay for them.
        let signed_a = || signed(a, width);
        let signed_b = || signed(b, width);
        let overflows_unsigned = |exact: Option<u128>| exact.is_none_or(|exact| exact > ones);
        let overflows_signed =
            |exact: Option<i128>| exact.is_none_or(|exact| signed(exact as u128, width) != exact);

        let unmasked = match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(ones),
            Op::URem => a.checked_rem(b).unwrap_or(a),
            Op::SDiv => match signed_b() {
                0 if signed_a() < 0 => 1,
                0 => ones,
                divisor => signed_a().wrapping_div(divisor) as u128,
            },
            Op::SRem => match signed_b() {
                0 => a,
                divisor => signed_a().wrapping_rem(divisor) as u128,
            },
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl | Op::LShr if b >= width.into() => 0,
            Op::Shl => a << b,
            Op::LShr => a >> b,
            Op::AShr => (signed_a() >> b.min(127)) as u128,
            Op::Eq => (a == b).into(),
            Op::ULt => (a < b).into(),
            Op::SLt => (signed_a() < signed_b()).into(),
            Op::UAddOverflows => overflows_unsigned(a.checked_add(b)).into(),
            Op::UMulOverflows => overflows_unsigned(a.checked_mul(b)).into(),
            Op::SAddOverflows => overflows_signed(signed_a().checked_add(signed_b())).into(),
            Op::SSubOverflows => overflows_signed(signed_a().checked_sub(signed_b())).into(),
            Op::SMulOverflows => overflows_signed(signed_a().checked_mul(signed_b())).into(),
        };
        unmasked & ones
    }
}
