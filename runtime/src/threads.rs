//! What the worker can learn of the threads that the user's code starts. It starts none itself.

use crate::sys::{self, confinement};
use std::sync::atomic::{AtomicPtr, AtomicU8, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long a thread that outlives its routine is given to finish its work.
const SETTLING_TIME: Duration = Duration::from_millis(50);
const SETTLING_NAP: Duration = Duration::from_micros(100);

const TASKS: &str = "/proc/self/task";

static ALWAYS: AtomicU8 = AtomicU8::new(1);
static NEVER: AtomicU8 = AtomicU8::new(0);
/// Points to a byte that is 0 once a thread may have been started.
static IS_ALONE: AtomicPtr<AtomicU8> = AtomicPtr::new((&raw const ALWAYS).cast_mut());

/// For a program that has the code to start threads. glibc keeps a flag for this purpose. With
/// another C library, any run may have started one.
pub(crate) fn watch() {
    let flag = sys::library_symbol(c"__libc_single_threaded");
    let flag = flag.map_or((&raw const NEVER).cast_mut(), |flag| flag.as_ptr().cast());
    IS_ALONE.store(flag, Relaxed);
}

/// Whether this process may have started a thread, even one that has ended.
#[inline(always)]
pub(crate) fn were_started() -> bool {
    // SAFETY: the pointer is always to a static byte.
    unsafe { &*IS_ALONE.load(Relaxed) }.load(Relaxed) == 0
}

/// A thread beside the main one, by the name of its folder in [`TASKS`].
pub(crate) struct Thread(String);

/// `None` if the system does not tell.
pub(crate) fn others() -> Option<Vec<Thread>> {
    if !were_started() {
        return Some(Vec::new());
    }

    let main = std::process::id().to_string();
    let names = confinement::list(TASKS)?.into_iter();
    Some(names.filter(|name| *name != main).map(Thread).collect())
}

/// Waits a little for the other threads to end or to block. Otherwise what a detached thread is
/// seen to reach would depend on how far it had come.
pub(crate) fn let_settle() {
    let started = Instant::now();
    while others().is_some_and(|others| others.iter().any(Thread::is_busy))
        && started.elapsed() < SETTLING_TIME
    {
        std::thread::sleep(SETTLING_NAP);
    }
}

impl Thread {
    fn is_busy(&self) -> bool {
        // The state follows the thread's name, which is in parentheses and may hold any character.
        let stat = confinement::read(&format!("{TASKS}/{}/stat", self.0)).unwrap_or_default();
        stat.rsplit_once(") ")
            .is_some_and(|(_, rest)| rest.starts_with(['R', 'D']))
    }
}
