//! Notes which value the user's code is working on, where repok can read it if the worker dies.
//!
//! A search runs in the worker's own process, so a crash or a hang leaves nobody to report it. The
//! journal is a file that the worker maps, and a note in it costs a few stores:
//!
//! ```text
//! stage, or 0 | the number of the value's node | the length of its tape | the tape
//! ```

use crate::global::Global;
use crate::protocol::{Activity, Stage};
use crate::sys;
use crate::wire::{Bytes, Wire};
use std::fs::File;
use std::io;

/// The size of the file. A tape that does not fit is noted as empty.
pub const SIZE: usize = 1 << 16;
const NODE: usize = 1;
const LENGTH: usize = NODE + size_of::<u32>();
const TAPE: usize = LENGTH + size_of::<u32>();

/// Stands in for the file where there is none.
static PRIVATE: Global<[u8; SIZE]> = Global::new([0; SIZE]);
static PAGE: Global<*mut [u8; SIZE]> = Global::new(PRIVATE.get());

/// What a journal says was being done.
pub fn read(journal: &[u8]) -> Option<Activity> {
    let number = |at| Some(u32::from_ne_bytes(*journal.get(at..)?.first_chunk()?));
    let tape = journal.get(TAPE..)?.get(..number(LENGTH)? as usize)?;
    Some(Activity {
        stage: Stage::from_bytes(&journal[..NODE])?,
        node: number(NODE)?,
        tape: Bytes(tape.to_vec()),
    })
}

/// Writes to this file from now on. Its name is removed, so that no end of repok leaves it behind.
pub(crate) fn open(path: &str) -> io::Result<()> {
    let file = File::options().read(true).write(true).open(path)?;
    let memory = sys::shared_file(&file, SIZE)?;
    // SAFETY: as in `with_page`.
    unsafe { *PAGE.get() = memory.cast() };
    std::fs::remove_file(path)
}

#[inline(always)]
fn with_page<R>(action: impl FnOnce(&mut [u8; SIZE]) -> R) -> R {
    // SAFETY: only the worker's main thread comes here, and no action calls this again. The memory
    // is never unmapped.
    let result = action(unsafe { &mut **PAGE.get() });

    // To the optimiser, a note that is overwritten before any function reads it is needless.
    std::hint::black_box(PAGE.get());
    result
}

/// Says which value the next stages are of.
#[inline]
pub(crate) fn begin(node: u32, tape: &[u8]) {
    let tape = if tape.len() <= SIZE - TAPE { tape } else { &[] };
    with_page(|page| {
        page[NODE..LENGTH].copy_from_slice(&node.to_ne_bytes());
        page[LENGTH..TAPE].copy_from_slice(&(tape.len() as u32).to_ne_bytes());
        page[TAPE..][..tape.len()].copy_from_slice(tape);
    });
}

#[inline]
pub(crate) fn enter(stage: Stage) {
    // These are the stages' tags on the wire, which `read` decodes.
    let tag = match stage {
        Stage::Making => 1,
        Stage::Comparing => 2,
        Stage::Building => 3,
        Stage::Checking => 4,
        Stage::Dropping => 5,
    };
    with_page(|page| page[0] = tag);
}

/// Says that the value is done with.
#[inline]
pub(crate) fn end() {
    with_page(|page| page[0] = 0);
}

pub(crate) fn current() -> Option<Activity> {
    with_page(|page| read(page))
}

#[test]
fn each_stage_is_read_as_it_was_noted() {
    use Stage::*;

    begin(7, b"tape");
    for stage in [Making, Comparing, Building, Checking, Dropping] {
        enter(stage);
        let tape = Bytes(b"tape".into());
        let node = 7;
        assert_eq!(current(), Some(Activity { stage, node, tape }));
    }

    end();
    assert_eq!(current(), None);
}
