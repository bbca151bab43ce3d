//! The runtime as a `const fn` can call it, for those functions that the compiler evaluates too.
//!
//! At compile time each site takes the original. At run time these do what their namesakes do, within
//! what `const` allows. They cannot look at an operand, so every mutant that is reached counts as
//! infected. Nor can they use an atomic operation, so threads that race may lose a few steps.

pub use crate::block;

/// Stable Rust has no way to ask this. But the compiler drops the payload of a NaN in arithmetic, and
/// these processors keep it.
///
/// Where this is wrongly false, the compiler comes to read a static and refuses, so the site goes.
#[inline]
const fn is_compile_time() -> bool {
    const NAN_WITH_PAYLOAD: u32 = 0x7fc0_0001;

    let sum = std::hint::black_box(f32::from_bits(NAN_WITH_PAYLOAD)) + 1.0;
    cfg!(any(target_arch = "x86_64", target_arch = "aarch64")) && sum.to_bits() != NAN_WITH_PAYLOAD
}

pub mod switch {
    use super::super::{channel, switch::ALL};

    #[inline(never)]
    pub const fn on(site: u32) -> u8 {
        if super::is_compile_time() {
            return 0;
        }
        let Some(header) = channel::header_in_const() else {
            return 0;
        };

        let mutant = header.orders.mutant;
        let is_on = mutant != channel::WATCHING && mutant >> 8 == site as u64;
        if is_on || mutant == channel::WATCHING {
            channel::note_in_const(site, ALL);
        }
        if is_on { mutant as u8 } else { 0 }
    }

    pub const fn keep(site: u32) -> bool {
        on(site) == 0
    }

    pub const fn no_arm() -> ! {
        panic!("the switch chose an arm that was not built")
    }

    pub const fn unwatched() {}
}

pub mod infect {
    use super::switch::on;
    use crate::infect::{condition, logical};

    pub const fn calculate<L, R>(site: u32, _original: u8, _left: &L, _right: &R) -> u8 {
        on(site)
    }

    pub const fn compare<L: ?Sized, R: ?Sized>(site: u32, _original: u8, _: &L, _: &R) -> u8 {
        on(site)
    }

    pub const fn negate<T>(site: u32, _operand: &T) -> u8 {
        on(site)
    }

    pub const fn begin(site: u32, _pure: bool) -> u8 {
        on(site)
    }

    pub const fn decide(site: u32, value: bool) -> bool {
        value != (on(site) == condition::NEGATE)
    }

    pub const fn needs_right(site: u32, and: bool, left: bool) -> bool {
        logical::needs_right(on(site), left != and)
    }

    pub const fn right(_site: u32, _and: bool, right: bool) -> bool {
        right
    }
}

pub mod probe {
    pub const fn took(outcome: u32) {
        if !super::is_compile_time() {
            super::super::channel::note_in_const(outcome, 1);
        }
    }

    #[deprecated]
    pub const fn took_in_macro(outcome: u32) {
        took(outcome);
    }
}

pub mod steps {
    /// It cannot end the process. repok sees from the count why the test has failed.
    #[inline(never)]
    pub const fn step() {
        if super::is_compile_time() {
            return;
        }
        let Some(header) = super::super::channel::header_in_const() else {
            return;
        };

        let steps = header.steps.as_ptr();
        // SAFETY: the count is an aligned word of the mapping, and only ever compared with a limit.
        let taken = unsafe {
            *steps += 1;
            *steps
        };
        assert!(
            taken <= header.orders.budget,
            "the test has run out of steps"
        );
    }
}

#[test]
fn compile_time_is_told_from_run_time() {
    const AT_COMPILE_TIME: bool = is_compile_time();

    let is_supported = cfg!(any(target_arch = "x86_64", target_arch = "aarch64"));
    assert_eq!([AT_COMPILE_TIME, is_compile_time()], [is_supported, false]);
}
