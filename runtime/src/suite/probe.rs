//! Notes which outcomes of decisions a test takes. In such a build, each is a site of the channel.

// The same text as in a worker, where it calls that one's `took`.
#[allow(clippy::duplicate_mod)]
#[path = "../probe/decision.rs"]
mod decision;

pub use decision::*;

#[inline(never)]
pub fn took(outcome: u32) {
    super::switch::note(outcome, 0);
}

/// The same at the start of a function that stands in a macro. The compiler warns of each call that
/// it compiles, which tells repok whether the function is in the build.
#[deprecated]
#[inline(never)]
pub fn took_in_macro(outcome: u32) {
    took(outcome);
}
