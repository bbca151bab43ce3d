//! The operations on integers of up to 128 bits, and their concrete results.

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
    // The rest give one bit.
    Eq,
    ULt,
    SLt,
    UAddOverflows,
    SAddOverflows,
    SSubOverflows,
    UMulOverflows,
    SMulOverflows,
}

#[inline]
pub(crate) fn mask(width: u8) -> u128 {
    u128::MAX >> (128 - width)
}

#[inline]
pub(crate) fn signed(bits: u128, width: u8) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

impl Op {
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

    /// Where LLVM leaves the result open, it is that of SMT-LIB, as the circuits have it too.
    #[inline]
    pub(crate) fn apply(self, width: u8, a: u128, b: u128) -> u128 {
        let (x, y, all) = (|| signed(a, width), || signed(b, width), mask(width));
        let leaves_signed = |exact: Option<i128>| {
            exact
                .is_none_or(|exact| signed(exact as u128, width) != exact)
                .into()
        };
        let leaves_unsigned = |exact: Option<u128>| exact.is_none_or(|exact| exact > all).into();
        all & match self {
            Op::Add => a.wrapping_add(b),
            Op::Sub => a.wrapping_sub(b),
            Op::Mul => a.wrapping_mul(b),
            Op::UDiv => a.checked_div(b).unwrap_or(all),
            Op::SDiv if b == 0 => {
                if x() < 0 {
                    1
                } else {
                    all
                }
            }
            Op::SDiv => x().wrapping_div(y()) as u128,
            Op::URem | Op::SRem if b == 0 => a,
            Op::URem => a % b,
            Op::SRem => x().wrapping_rem(y()) as u128,
            Op::And => a & b,
            Op::Or => a | b,
            Op::Xor => a ^ b,
            Op::Shl | Op::LShr if b >= width.into() => 0,
            Op::Shl => a << b,
            Op::LShr => a >> b,
            Op::AShr => (x() >> b.min(127)) as u128,
            Op::Eq => (a == b).into(),
            Op::ULt => (a < b).into(),
            Op::SLt => (x() < y()).into(),
            Op::UAddOverflows => leaves_unsigned(a.checked_add(b)),
            Op::UMulOverflows => leaves_unsigned(a.checked_mul(b)),
            Op::SAddOverflows => leaves_signed(x().checked_add(y())),
            Op::SSubOverflows => leaves_signed(x().checked_sub(y())),
            Op::SMulOverflows => leaves_signed(x().checked_mul(y())),
        }
    }
}
