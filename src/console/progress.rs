//! How the steps of a command and the events of the harness reach the screen.

use super::Console;
use super::screen::screen;
use super::tracker::{Step, describe};
use repok_harness::{Activity, Event, Observer};
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

/// A step that is under way, until this is dropped.
#[must_use]
pub struct Progress {
    console: Console,
    step: Arc<Step>,
}

impl Progress {
    pub(super) fn begin(
        console: Console,
        verb: &'static str,
        text: &str,
        total: Option<u64>,
    ) -> Progress {
        let step = Arc::new(Step {
            verb,
            text: text.into(),
            started: Instant::now(),
            done: 0.into(),
            total,
        });
        screen().tracker.begin(step.clone());
        Progress { console, step }
    }

    /// It takes no lock, so it may be called for each test.
    pub fn advance(&self, amount: u64) {
        self.step.done.fetch_add(amount, Relaxed);
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        screen().tracker.end(&self.step);

        let Step {
            verb,
            text,
            started,
            ..
        } = &*self.step;
        self.console.timing(
            &format!("{} {text}", verb.to_lowercase()),
            started.elapsed(),
        );
    }
}

impl Observer for Console {
    fn notify(&self, event: Event) {
        match event {
            Event::Busy(activity) => {
                // These delays are no part of an ordinary build, so they are explained at once.
                if matches!(
                    activity,
                    Activity::CompilingRuntime | Activity::WaitingForFolder(_)
                ) {
                    let report = describe(&activity);
                    self.status(report.verb, &report.text);
                }
                screen()
                    .tracker
                    .set_activity(Some(activity), Instant::now());
            }
            Event::Idle => screen().tracker.set_activity(None, Instant::now()),
            Event::Starting(command) => self.command_started(command),
            Event::Ended {
                command,
                status,
                time,
            } => self.command_ended(command, status, time),
        }
    }
}
