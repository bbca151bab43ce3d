//! The hooks by which a program that is being interpreted takes its inputs and tells what it does.
//!
//! Only the interpreter defines them. A build with `cfg(repok_symbolic)` is never linked, and any other never calls them.

use crate::shape::{Place, Shape};

pub(crate) const IS_ON: bool = cfg!(repok_symbolic);

/// What the program is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Nothing that depends on the input matters, as when it is dropped.
    Idle,
    Making,
    /// A checker or the precondition runs on the input.
    Admitting,
    Routine,
    /// A checker or the postcondition runs on what the routine left.
    Judging,
}

impl Phase {
    pub const ALL: [Phase; 5] = [
        Phase::Idle,
        Phase::Making,
        Phase::Admitting,
        Phase::Routine,
        Phase::Judging,
    ];

    #[inline(always)]
    pub(crate) fn enter(self) {
        repok_phase(self as u32);
    }
}

// SAFETY: the interpreter writes only through the references that it is given.
unsafe extern "C" {
    /// The position of the routine that is to run.
    pub(crate) safe fn repok_routine() -> usize;
    /// Starts reading a parameter, and gives the handle of its place.
    pub(crate) safe fn repok_open(parameter: usize) -> usize;
    /// Whether decisions count and mutants are on. It gives what that was.
    pub(crate) safe fn repok_record(is_on: u32) -> u32;
    pub(crate) safe fn repok_took(outcome: u32);
    pub(crate) safe fn repok_arm(site: u32) -> u8;
    safe fn repok_phase(phase: u32);
    safe fn repok_require(holds: u32);
    safe fn repok_number(out: &mut i128);
    safe fn repok_text(len: &mut usize) -> *const u8;
    /// Says where a place is, and gives the number of its parts that matter.
    safe fn repok_place(place: usize, address: *mut u8, size: usize) -> usize;
    safe fn repok_part(place: usize, position: usize) -> usize;
    safe fn repok_seen(address: *const u8, size: usize);
}

#[inline(always)]
pub(crate) fn number() -> i128 {
    let mut number = 0;
    repok_number(&mut number);
    number
}

#[inline(always)]
pub(crate) fn text() -> &'static str {
    let mut len = 0;
    // SAFETY: the interpreter gives UTF-8 in a block that is never freed.
    unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(repok_text(&mut len), len)) }
}

/// The path ends here unless a check holds.
#[inline(always)]
pub(crate) fn require(phase: Phase, holds: impl FnOnce() -> bool) {
    phase.enter();
    repok_require(holds().into());
    Phase::Idle.enter();
}

#[inline(always)]
pub(crate) fn seen<T: ?Sized>(result: &T) {
    repok_seen(std::ptr::from_ref(result).cast(), size_of_val(result));
}

/// Builds a parameter, and shows the interpreter where its lengths, variants and pointers lie.
pub(crate) fn input<T: Shape<M>, M>(parameter: usize) -> T {
    let root = repok_open(parameter);
    Phase::Making.enter();
    let mut value = crate::shape::build::<T, M>(&[], crate::shape::Purpose::Test);
    Phase::Idle.enter();
    let mut places = vec![(root, Place::of::<T, M>(&value))];
    while let Some((handle, place)) = places.pop() {
        if repok_place(handle, place.address, place.kind.layout.size()) > 0 {
            let mut parts = Vec::new();
            // SAFETY: the place is one of the value's, which is still here.
            unsafe { (place.kind.parts)(place.address, &mut parts) };
            places.extend(
                parts
                    .into_iter()
                    .enumerate()
                    .map(|(position, part)| (repok_part(handle, position), part)),
            );
        }
    }
    Phase::Making.enter();
    // Otherwise the optimiser could use what it knows of the value, and never read it.
    std::hint::black_box(&mut value);
    value
}
