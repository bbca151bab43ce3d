//! Keeps panics quiet, and remembers the last one when its message is wanted.

use crate::allocator;
use crate::protocol::Fault;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

static WANTED: AtomicBool = AtomicBool::new(false);
static LAST: Mutex<Option<Fault>> = Mutex::new(None);

pub(crate) fn install_hook() {
    std::panic::set_hook(Box::new(|panic| {
        if WANTED.load(Relaxed)
            && let Ok(mut last) = LAST.lock()
        {
            let (file, line) = panic
                .location()
                .map_or(("", 0), |place| (place.file(), place.line()));
            let message = panic
                .payload_as_str()
                .unwrap_or("a panic that is not a string");
            *last = allocator::outside(|| {
                Some(Fault::Panic {
                    message: message.chars().take(400).collect(),
                    file: file.into(),
                    line,
                })
            });
        }
    }));
}

#[inline]
pub(crate) fn want_messages(wanted: bool) {
    WANTED.store(wanted, Relaxed);
}

pub(crate) fn take_last() -> Fault {
    let last = LAST.lock().ok().and_then(|mut last| last.take());
    last.unwrap_or(Fault::Panic {
        message: String::new(),
        file: String::new(),
        line: 0,
    })
}
