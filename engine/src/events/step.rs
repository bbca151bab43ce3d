//! The parts of a job that may take long.

use super::{Event, Observer};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// What an observer sees of one such part.
pub struct ProgressStep {
    pub verb: &'static str,
    pub text: String,
    pub started: Instant,
    /// The observer reads this when it likes, since an event for each test would be too slow.
    pub done: AtomicU64,
    /// `None` if its work cannot be counted. It may be only an estimate.
    pub total: Option<u64>,
}

/// A step that is under way, until this is dropped.
#[must_use]
pub struct Progress {
    observer: Arc<dyn Observer>,
    step: Arc<ProgressStep>,
}

impl Progress {
    pub(crate) fn begin(
        observer: Arc<dyn Observer>,
        verb: &'static str,
        text: &str,
        total: Option<u64>,
    ) -> Progress {
        let step = Arc::new(ProgressStep {
            verb,
            text: text.into(),
            started: Instant::now(),
            done: 0.into(),
            total,
        });
        observer.notify(Event::StepBegan(&step));
        Progress { observer, step }
    }

    /// It takes no lock, so it may be called for each test.
    #[inline]
    pub fn advance(&self, amount: u64) {
        self.step.done.fetch_add(amount, Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.observer.notify(Event::StepEnded(&self.step));
    }
}
