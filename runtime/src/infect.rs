//! Sites that can tell, while the original runs, which of their mutants would change a value.
//!
//! At `a + b` with `b = 0`, the mutants `a - b`, `a | b` and plain `a` all give what the original
//! gives, so this evaluation does not *infect* them. A test is run only against the mutants that it
//! infects at least once. To call a mutant infected when it is not only costs a run, so every doubt
//! is settled that way.
//!
//! These functions put no bounds on their operands, so they cannot disturb type inference. They
//! recognise the primitive integers once the type is known. With any other type, every mutant
//! counts as infected.
//!
//! A worker and a crate's own tests share this file, and each has a `switch` of its own. Those
//! tests are mostly built without optimisation, where inlining would only make them slow to build.

use crate::switch::{ALL, Arms, on_noting, pending, settled, with_fact};
use std::cmp::Ordering;

/// The arms of an arithmetic, bitwise or shift site.
pub mod arithmetic {
    pub const ADD: u8 = 1;
    pub const SUB: u8 = 2;
    pub const MUL: u8 = 3;
    pub const DIV: u8 = 4;
    pub const REM: u8 = 5;
    pub const AND: u8 = 6;
    pub const OR: u8 = 7;
    pub const XOR: u8 = 8;
    pub const SHL: u8 = 9;
    pub const SHR: u8 = 10;
    /// The left operand alone.
    pub const LEFT: u8 = 11;
    pub const RIGHT: u8 = 12;
}

/// The arms of a comparison.
pub mod relation {
    pub const LT: u8 = 1;
    pub const LE: u8 = 2;
    pub const GT: u8 = 3;
    pub const GE: u8 = 4;
    pub const EQ: u8 = 5;
    pub const NE: u8 = 6;
}

/// The arms of a condition.
pub mod condition {
    pub const TRUE: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const NEGATE: u8 = 3;
}

/// The arms of `&&` and `||`.
pub mod logical {
    /// `||` for `&&`, or the other way round.
    pub const OTHER: u8 = 1;
    pub const LEFT: u8 = 2;
    pub const RIGHT: u8 = 3;

    /// Whether an arm evaluates the right operand. The left one may have decided the original's value.
    #[inline(always)]
    pub const fn needs_right(arm: u8, is_decided: bool) -> bool {
        match arm {
            OTHER => is_decided,
            LEFT => false,
            _ => !is_decided,
        }
    }
}

/// What a crate's own tests note of a site beside its arms, one bit each.
pub mod fact {
    /// The left operand has been an unsigned integer.
    pub const UNSIGNED: u8 = 1;
    pub const SIGNED: u8 = 2;
    /// An operand has been something else.
    pub const NO_INTEGER: u8 = 4;
    /// The condition has had this value.
    pub const WAS_TRUE: u8 = 8;
    pub const WAS_FALSE: u8 = 16;
}

/// The arm to take at an arithmetic site. `original` is the arm of the operator as it is written.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn calculate<L, R>(site: u32, original: u8, left: &L, right: &R) -> u8 {
    if let Some(arm) = settled(site) {
        return arm;
    }

    let operands = integer(left).zip(integer(right));
    on_noting(site, move || match operands {
        Some((left, right)) => with_fact(calculation_changes(original, left, right), left.kind),
        None => with_fact(ALL, fact::NO_INTEGER),
    })
}

/// The arm to take at a comparison. `original` is the arm of the operator as it is written.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn compare<L: ?Sized, R: ?Sized>(site: u32, original: u8, left: &L, right: &R) -> u8 {
    if let Some(arm) = settled(site) {
        return arm;
    }

    let operands = integer(left).zip(integer(right));
    on_noting(site, move || match operands {
        Some((left, right)) => with_fact(comparison_changes(original, left, right), left.kind),
        None => with_fact(ALL, fact::NO_INTEGER),
    })
}

/// The arm to take at a site that inserts or deletes a minus sign.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn negate<T>(site: u32, operand: &T) -> u8 {
    if let Some(arm) = settled(site) {
        return arm;
    }

    let operand = integer(operand);
    on_noting(site, move || {
        let is_zero = operand.is_some_and(|operand| operand.value == 0);
        if is_zero { 0 } else { ALL }
    })
}

/// The arm to take at a condition or a logical operator, before any operand is evaluated. What is
/// infected is noted later, by [`decide`], or by [`needs_right`] and [`right`].
///
/// Some of these mutants skip an operand. Unless that is `pure`, skipping it is itself a change.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn begin(site: u32, pure: bool) -> u8 {
    pending(site, 1);
    on_noting(site, move || if pure { 0 } else { ALL })
}

/// The value of a condition that no mutant has replaced with a constant.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn decide(site: u32, value: bool) -> bool {
    use condition::*;
    pending(site, -1);
    let arm = on_noting(site, move || {
        let opposite = if value { FALSE } else { TRUE };
        let fact = if value {
            fact::WAS_TRUE
        } else {
            fact::WAS_FALSE
        };
        with_fact(1 << NEGATE | 1 << opposite, fact)
    });
    value != (arm == NEGATE)
}

/// Whether the right operand of `&&` (if `and`) or of `||` is evaluated, given the left one.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn needs_right(site: u32, and: bool, left: bool) -> bool {
    use logical::*;
    // `false && _` and `true || _` are decided already, which ends the site's evaluation.
    let is_decided = left != and;
    pending(site, -i32::from(is_decided));

    let arm = on_noting(site, move || {
        if is_decided {
            1 << OTHER | 1 << RIGHT
        } else {
            0
        }
    });
    logical::needs_right(arm, is_decided)
}

/// Passes on the right operand of `&&` (if `and`) or of `||`.
#[cfg_attr(not(repok_suite), inline(always))]
pub fn right(site: u32, and: bool, right: bool) -> bool {
    pending(site, -1);
    on_noting(site, move || {
        // `true && true` and `false || false` are the same under every arm.
        if right == and {
            0
        } else {
            1 << logical::OTHER | 1 << logical::LEFT
        }
    });
    right
}

#[derive(Clone, Copy)]
pub(crate) struct Integer {
    pub(crate) value: i128,
    bits: u32,
    /// Its [`fact`].
    kind: u8,
}

/// The value of a primitive integer of up to 64 bits, or of a reference to one.
///
/// The type is told by its name, since `TypeId` would need a `'static` bound. The names are
/// constants, so the optimiser leaves only the one load.
#[cfg_attr(not(repok_suite), inline(always))]
pub(crate) fn integer<T: ?Sized>(operand: &T) -> Option<Integer> {
    let name = std::any::type_name::<T>();
    let address = (operand as *const T).cast::<u8>();
    macro_rules! recognise {
        ($($ty:ident)*) => {$(
            let kind = const { if $ty::MIN == 0 { fact::UNSIGNED } else { fact::SIGNED } };
            // A user's type has its crate in its name, so it cannot pass for a primitive.
            if name == stringify!($ty) {
                // SAFETY: `T` is this type.
                let value = unsafe { *address.cast::<$ty>() };
                return Some(Integer { value: value as i128, bits: $ty::BITS, kind });
            }
            if name == concat!("&", stringify!($ty)) {
                // SAFETY: `T` is a reference to this type.
                let value = unsafe { **address.cast::<&$ty>() };
                return Some(Integer { value: value as i128, bits: $ty::BITS, kind });
            }
        )*};
    }
    recognise!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);
    None
}

/// The arms whose answer is not the original's.
#[inline]
fn comparison_changes(original: u8, left: Integer, right: Integer) -> Arms {
    use relation::*;
    let holding: Arms = match left.value.cmp(&right.value) {
        Ordering::Less => 1 << LT | 1 << LE | 1 << NE,
        Ordering::Equal => 1 << LE | 1 << GE | 1 << EQ,
        Ordering::Greater => 1 << GT | 1 << GE | 1 << NE,
    };

    let original_holds = holding & 1 << original != 0;
    if original_holds { !holding } else { holding }
}

/// The arms whose exact result is not the original's. Where the two are equal, either both overflow
/// the operands' type or neither does.
fn calculation_changes(original: u8, left: Integer, right: Integer) -> Arms {
    use arithmetic::*;
    let l = left.value;
    let r = right.value;
    let shift = u32::try_from(r).ok().filter(|&by| by < left.bits);
    let result = |arm| match arm {
        ADD => Some(l + r),
        SUB => Some(l - r),
        MUL => l.checked_mul(r),
        DIV => l.checked_div(r),
        // The least signed value overflows in `% -1`, although the remainder fits.
        REM if r == -1 => None,
        REM => l.checked_rem(r),
        AND => Some(l & r),
        OR => Some(l | r),
        XOR => Some(l ^ r),
        SHL => shift.map(|by| l << by),
        SHR => shift.map(|by| l >> by),
        LEFT => Some(l),
        _ => Some(r),
    };

    let Some(expected) = result(original) else {
        return ALL;
    };
    (ADD..=RIGHT)
        .filter(|&arm| result(arm) != Some(expected))
        .fold(0, |arms, arm| arms | 1 << arm)
}

#[cfg(test)]
mod tests {
    use super::arithmetic::*;
    use super::*;

    #[test]
    fn an_arm_that_is_skipped_gives_the_original_result_on_every_pair_of_bytes() {
        let native = |arm, l: i8, r: i8| match arm {
            ADD => l.checked_add(r),
            SUB => l.checked_sub(r),
            MUL => l.checked_mul(r),
            DIV => l.checked_div(r),
            REM => l.checked_rem(r),
            AND => Some(l & r),
            OR => Some(l | r),
            XOR => Some(l ^ r),
            SHL => l.checked_shl(r as u32),
            SHR => l.checked_shr(r as u32),
            LEFT => Some(l),
            _ => Some(r),
        };
        let mut skipped = 0;
        for (l, r) in (i8::MIN..=i8::MAX).flat_map(|l| (i8::MIN..=i8::MAX).map(move |r| (l, r))) {
            for original in (ADD..=SHR).filter(|&original| native(original, l, r).is_some()) {
                let changes =
                    calculation_changes(original, integer(&l).unwrap(), integer(&&r).unwrap());
                // Shifts are only ever replaced by shifts, or by their left operand.
                let family =
                    |arm| arm == LEFT || matches!(arm, SHL | SHR) == matches!(original, SHL | SHR);
                for arm in (ADD..=RIGHT).filter(|&arm| family(arm) && changes & 1 << arm == 0) {
                    assert_eq!(
                        native(arm, l, r),
                        native(original, l, r),
                        "{l} {original}->{arm} {r}"
                    );
                    skipped += usize::from(arm != original);
                }
            }
        }
        assert!(skipped > 10_000);
    }

    #[test]
    fn a_type_named_like_a_primitive_is_not_taken_for_one() {
        #[allow(non_camel_case_types)]
        struct u64;
        assert!(integer(&u64).is_none());
    }
}
