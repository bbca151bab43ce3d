//! What the user has asked of a command, and what ends it early: its time limit, or a signal.

use crate::events::{Activity, Busy, Event, Observer};
use repok_model::shard::Shard;
use repok_model::{Error, ErrorKind, Result};
use signal_hook::consts::{SIGINT, SIGTERM, SIGXFSZ};
use signal_hook::iterator::Signals;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

/// How long an interrupted command has to store what it has finished.
const GRACE: Duration = Duration::from_secs(5);

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

/// The limits that the user set on a command, and who is told how it goes.
#[derive(Clone, Default)]
pub struct Control {
    /// How many processes may run the user's code at once.
    pub jobs: usize,
    pub deadline: Option<Instant>,
    /// Whether checkers are run from their start on every candidate.
    pub rerun: bool,
    pub shard: Option<Shard>,
    pub cargo: CargoOptions,
    pub observer: Option<Arc<dyn Observer>>,
}

/// How the user would have called cargo. Every call of it gets the flags of the first three names.
#[derive(Clone, Copy, Default)]
pub struct CargoOptions {
    pub locked: bool,
    pub offline: bool,
    pub frozen: bool,
    /// Whether the user has given `--manifest-path`, rather than a database that remembers one.
    pub names_manifest: bool,
}

impl Control {
    /// Fails if the command must stop. Anything that takes long calls this often.
    pub fn check(&self) -> Result<()> {
        if is_interrupted() {
            let error = Error::new(ErrorKind::Incomplete, "the command was interrupted");
            return Err(error
                .help("any step that was finished is kept, and the same command does the others"));
        }

        if let Some(deadline) = self.deadline
            && Instant::now() >= deadline
        {
            let error = Error::new(ErrorKind::Incomplete, "the time limit was reached");
            return Err(error
                .help("any step that was finished is kept; raise --time-limit, or lower --scope"));
        }
        Ok(())
    }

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

    /// For a quick question, whose answer is needed even to show what was done before the time ran
    /// out.
    pub(crate) fn without_deadline(&self) -> Control {
        Control {
            deadline: None,
            ..self.clone()
        }
    }
}

impl CargoOptions {
    pub(crate) fn flags(self) -> impl Iterator<Item = &'static str> {
        let flags = [
            self.locked.then_some("--locked"),
            self.offline.then_some("--offline"),
            self.frozen.then_some("--frozen"),
        ];
        flags.into_iter().flatten()
    }
}

pub fn is_interrupted() -> bool {
    INTERRUPTED.load(Relaxed)
}

/// Makes Ctrl-C and `SIGTERM` fail [`Control::check`].
///
/// After a second signal, or if the command has not stopped by itself in a few seconds, the process
/// ends with `code`. SQLite then undoes what was half written.
pub fn catch_interrupts(code: i32) {
    // `SIGXFSZ` would end the process when a file grows past its limit. Caught, it leaves a failed
    // write, which is reported like any other.
    let Ok(mut signals) = Signals::new([SIGINT, SIGTERM, SIGXFSZ]) else {
        return;
    };

    thread::spawn(move || {
        for signal in signals.forever() {
            if signal == SIGXFSZ {
                continue;
            }

            let is_repeated = INTERRUPTED.swap(true, Relaxed);
            let wait = if is_repeated { Duration::ZERO } else { GRACE };
            thread::spawn(move || {
                thread::sleep(wait);
                signal_hook::low_level::exit(code)
            });
        }
    });
}
