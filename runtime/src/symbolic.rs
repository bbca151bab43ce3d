//! The hooks by which a program that is being interpreted takes its inputs and tells what it does.
//!
//! For the solver, a worker is compiled to LLVM IR with `cfg(repok_symbolic)`. Its tapes, probes
//! and switch then call the functions that are declared here. Nothing defines them: the interpreter
//! knows them by name, and such a build is never linked. Any other build has `IS_ON` false, and
//! never calls them.

pub(crate) const IS_ON: bool = cfg!(repok_symbolic);

/// What the program is doing.
#[derive(Clone, Copy, PartialEq)]
pub enum Phase {
    /// Nothing that depends on the input matters, as when it is dropped.
    Idle,
    /// An input is being built.
    Making,
    /// A checker or the precondition runs on the input.
    Admitting,
    Routine,
    /// A checker or the postcondition runs on what the routine left.
    Judging,
}

impl Phase {
    /// By the number that the hook is given.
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
    /// A decision has had this outcome.
    pub(crate) safe fn repok_took(outcome: u32);
    /// The arm to take at a mutation site.
    pub(crate) safe fn repok_arm(site: u32) -> u8;
    safe fn repok_phase(phase: u32);
    safe fn repok_require(holds: u32);
    safe fn repok_number(out: &mut i128);
    safe fn repok_text(len: &mut usize) -> *const u8;
    /// Says where a place is, and gives the number of its parts that matter.
    pub(crate) safe fn repok_place(place: usize, address: *mut u8, size: usize) -> usize;
    /// The handle of one of those parts.
    pub(crate) safe fn repok_part(place: usize, position: usize) -> usize;
    safe fn repok_seen(address: *const u8, size: usize);
}

/// The next number of the parameter that is being read.
#[inline(always)]
pub(crate) fn number() -> i128 {
    let mut number = 0;
    repok_number(&mut number);
    number
}

/// The next text of the parameter that is being read.
#[inline(always)]
pub(crate) fn text() -> &'static str {
    let mut len = 0;
    let start = repok_text(&mut len);
    // SAFETY: the interpreter gives UTF-8 in a block that is never freed.
    unsafe { str::from_utf8_unchecked(std::slice::from_raw_parts(start, len)) }
}

/// The path ends here unless a check holds.
#[inline(always)]
pub(crate) fn require(phase: Phase, holds: impl FnOnce() -> bool) {
    phase.enter();
    repok_require(holds().into());
    Phase::Idle.enter();
}

/// Shows the interpreter a result that a test could assert on.
#[inline(always)]
pub(crate) fn seen<T: ?Sized>(result: &T) {
    repok_seen(std::ptr::from_ref(result).cast(), size_of_val(result));
}
