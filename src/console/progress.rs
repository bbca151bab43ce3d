//! How the steps of a job and the events of the harness reach the screen.

use super::Console;
use super::screen::screen;
use super::tracker::describe;
use repok_engine::events::ProgressStep;
use repok_harness::{Activity, Event};
use std::sync::Arc;
use std::time::Instant;

impl Console {
    /// The step is shown only if it takes long.
    pub fn step_began(&self, step: &Arc<ProgressStep>) {
        screen().tracker.begin(step.clone());
    }

    pub fn step_ended(&self, step: &Arc<ProgressStep>) {
        screen().tracker.end(step);

        let what = format!("{} {}", step.verb.to_lowercase(), step.text);
        self.timing(&what, step.started.elapsed());
    }

    pub fn harness_event(&self, event: Event) {
        match event {
            Event::Busy(activity) => {
                // These delays are no part of an ordinary build, so they are explained at once.
                if let Activity::CompilingRuntime | Activity::WaitingForFolder(_) = activity {
                    let report = describe(&activity);
                    self.status(report.verb, &report.text);
                }
                screen()
                    .tracker
                    .set_activity(Some(activity), Instant::now());
            }
            Event::Idle => screen().tracker.set_activity(None, Instant::now()),
            Event::Resuming => {
                self.status("Resuming", "the work that was stopped, from its last chunk")
            }
            Event::Starting(command) => self.command_started(command),
            Event::Ended {
                command,
                status,
                time,
            } => self.command_ended(command, status, time),
        }
    }
}
