//! Keeps panics quiet, and remembers the last one when its message is wanted.
//!
//! Panics are routine in a worker: checkers reject by them, and mutants are killed by them.
//! Printing each one would cost far more than the run that it ends.

#![forbid(unsafe_code)]

use crate::protocol::{Fault, NO_STRING};
use crate::{allocator, running};
use std::panic::PanicHookInfo;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// In characters.
const LONGEST_MESSAGE: usize = 400;

static IS_WANTED: AtomicBool = AtomicBool::new(false);
static LAST: Mutex<Option<Fault>> = Mutex::new(None);

pub(crate) fn install_hook() {
    std::panic::set_hook(Box::new(|panic| {
        if !IS_WANTED.load(Relaxed) || running::is_on_candidate() {
            return;
        }
        if let Ok(mut last) = LAST.lock() {
            *last = Some(allocator::outside(|| describe(panic)));
        }
    }));
}

#[inline]
pub(crate) fn want_messages(is_wanted: bool) {
    IS_WANTED.store(is_wanted, Relaxed);
}

/// The last panic that was remembered, or else one with no message and no place.
pub(crate) fn take_last() -> Fault {
    let last = LAST.lock().ok().and_then(|mut last| last.take());
    last.unwrap_or(Fault::Panic {
        message: String::new(),
        file: String::new(),
        line: 0,
    })
}

fn describe(panic: &PanicHookInfo) -> Fault {
    let message = panic.payload_as_str().unwrap_or(NO_STRING);
    let location = panic.location();
    Fault::Panic {
        message: message.chars().take(LONGEST_MESSAGE).collect(),
        file: location.map_or("", |location| location.file()).into(),
        line: location.map_or(0, |location| location.line()),
    }
}
