//! What ends a command early: its time limit, or a signal.

use repok_model::{Error, ErrorKind, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long an interrupted command has to store what it has finished.
const GRACE: Duration = Duration::from_secs(5);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The limits that the user set on a command.
#[derive(Clone, Default)]
pub struct Control {
    pub jobs: usize,
    pub deadline: Option<Instant>,
    /// Whether checkers are run from their start on every candidate.
    pub rerun: bool,
    pub shard: Option<repok_model::shard::Shard>,
}

impl Control {
    pub fn check(&self) -> Result<()> {
        if is_interrupted() {
            return Err(Error::new(ErrorKind::Incomplete, "the command was interrupted")
                .help("any step that was finished is kept, and the same command does the others"));
        }
        if self.deadline.is_some_and(|deadline| Instant::now() >= deadline) {
            return Err(Error::new(ErrorKind::Incomplete, "the time limit was reached")
                .help("any step that was finished is kept; raise --time-limit, or lower --scope"));
        }
        Ok(())
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// Makes Ctrl-C and its relatives fail [`Control::check`]. After a second one, or if nothing checks, the process ends
/// with `code`, and SQLite undoes what was half written.
pub fn catch_interrupts(code: i32) {
    // With the last of these caught, a file that grows past its limit is a failed write.
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else { return };
    std::thread::spawn(move || {
        for _ in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let wait = if INTERRUPTED.swap(true, Relaxed) { Duration::ZERO } else { GRACE };
            std::thread::spawn(move || {
                std::thread::sleep(wait);
                signal_hook::low_level::exit(code)
            });
        }
    });
}
