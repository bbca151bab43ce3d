//! Notes which outcomes of decisions a test takes. In such a build, each is a site of the channel.

pub use crate::decision::*;

#[inline(never)]
pub fn took(outcome: u32) {
    super::switch::note(outcome, 0);
}
