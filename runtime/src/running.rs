//! Says whether the user's code is running on a search's candidate, and in which way.
//!
//! The same instrumented functions run on candidates and on ordinary values, and cannot be handed
//! an argument that tells which. So the calls that they make into the runtime ask here.

#![forbid(unsafe_code)]

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

#[derive(Clone, Copy)]
pub(crate) enum Mode {
    Idle,
    /// The code runs on the search's own stack, from its start.
    Rerunning,
    /// The code runs on a stack of its own, which is copied at each choice.
    Resuming,
}

const NO_PANIC: usize = usize::MAX;

static MODE: AtomicU8 = AtomicU8::new(Mode::Idle as u8);
/// The number of choices that had been read when the checker began to panic.
static DEPTH_AT_PANIC: AtomicUsize = AtomicUsize::new(NO_PANIC);

#[inline(always)]
pub(crate) fn set(mode: Mode) {
    MODE.store(mode as u8, Relaxed);
}

#[inline(always)]
pub(crate) fn is_on_candidate() -> bool {
    MODE.load(Relaxed) != Mode::Idle as u8
}

#[inline(always)]
pub(crate) fn is_resuming() -> bool {
    MODE.load(Relaxed) == Mode::Resuming as u8
}

/// Whether code is running on a candidate, and is not on its way out by a panic.
#[inline]
pub(crate) fn is_under_way() -> bool {
    is_on_candidate() && !std::thread::panicking()
}

/// Whether a choice that is read at this moment can be gone back to. One that is read during a
/// panic cannot, since a part of the panic's state lies outside the snapshot.
#[inline(always)]
pub(crate) fn can_checkpoint() -> bool {
    is_resuming() && !has_read_in_panic()
}

#[inline(always)]
pub(crate) fn has_read_in_panic() -> bool {
    DEPTH_AT_PANIC.load(Relaxed) != NO_PANIC
}

/// Notes a read that is made during a panic, as by a destructor, after `depth` choices.
#[inline(always)]
pub(crate) fn note_read_in_panic(depth: usize) {
    if !has_read_in_panic() {
        DEPTH_AT_PANIC.store(depth, Relaxed);
    }
}

/// The depth of the first such read since the last call.
#[inline(always)]
pub(crate) fn take_depth_at_panic() -> Option<usize> {
    let depth = DEPTH_AT_PANIC.load(Relaxed);
    DEPTH_AT_PANIC.store(NO_PANIC, Relaxed);
    (depth != NO_PANIC).then_some(depth)
}

/// While it lives, the user's code counts as running on ordinary values.
pub(crate) struct Paused {
    mode: u8,
}

/// For code of the user's that is no part of the checker's run, such as a key's `cmp`.
pub(crate) fn pause() -> Paused {
    let mode = MODE.load(Relaxed);
    set(Mode::Idle);
    Paused { mode }
}

impl Drop for Paused {
    fn drop(&mut self) {
        MODE.store(self.mode, Relaxed);
    }
}
