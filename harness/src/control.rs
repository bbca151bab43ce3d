//! What the user has asked of a command, and what ends it early: its time limit, or a signal.

use crate::events::{Activity, Busy, Event, Observer};
use repok_model::{Error, ErrorKind, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// How long an interrupted command has to store what it has finished.
const GRACE: Duration = Duration::from_secs(5);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The limits that the user set on a command, and who is told how it goes.
#[derive(Clone, Default)]
pub struct Control {
    pub jobs: usize,
    pub deadline: Option<Instant>,
    /// Whether checkers are run from their start on every candidate.
    pub rerun: bool,
    pub shard: Option<repok_model::shard::Shard>,
    pub cargo: CargoOptions,
    pub observer: Option<Arc<dyn Observer>>,
}

/// Cargo's flags of the same names, which every call of cargo gets. They change no result.
#[derive(Clone, Copy, Default)]
pub struct CargoOptions {
    pub locked: bool,
    pub offline: bool,
    pub frozen: bool,
}

impl CargoOptions {
    pub(crate) fn flags(self) -> impl Iterator<Item = &'static str> {
        let all = [
            (self.locked, "--locked"),
            (self.offline, "--offline"),
            (self.frozen, "--frozen"),
        ];
        all.into_iter()
            .filter_map(|(is_given, flag)| is_given.then_some(flag))
    }
}

impl Control {
    pub(crate) fn notify(&self, event: Event) {
        if let Some(observer) = &self.observer {
            observer.notify(event);
        }
    }

    /// Reports an activity for as long as the result lives.
    pub(crate) fn busy(&self, activity: Activity) -> Busy<'_> {
        self.notify(Event::Busy(activity));
        Busy(self.observer.as_deref())
    }

    /// For a quick question, whose answer is needed even to show what was done before the time ran out.
    pub(crate) fn without_deadline(&self) -> Control {
        Control {
            deadline: None,
            ..self.clone()
        }
    }

    pub fn check(&self) -> Result<()> {
        if is_interrupted() {
            return Err(
                Error::new(ErrorKind::Incomplete, "the command was interrupted").help(
                    "any step that was finished is kept, and the same command does the others",
                ),
            );
        }
        if self
            .deadline
            .is_some_and(|deadline| Instant::now() >= deadline)
        {
            return Err(
                Error::new(ErrorKind::Incomplete, "the time limit was reached").help(
                    "any step that was finished is kept; raise --time-limit, or lower --scope",
                ),
            );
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
    let Ok(mut signals) = signal_hook::iterator::Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };
    std::thread::spawn(move || {
        for _ in signals.forever().filter(|&signal| signal != SIGXFSZ) {
            let wait = if INTERRUPTED.swap(true, Relaxed) {
                Duration::ZERO
            } else {
                GRACE
            };
            std::thread::spawn(move || {
                std::thread::sleep(wait);
                signal_hook::low_level::exit(code)
            });
        }
    });
}
