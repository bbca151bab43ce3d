//! Turns the events of a job into text, and keeps the exit code that they call for.

use super::Console;
use super::screen::screen;
use super::tracker::describe;
use crate::exit::Exit;
use repok_engine::events::{Cost, CoverChosen, Event, FailureFound, Observer, RejectedRow, Step};
use repok_engine::shell::shell_word;
use repok_harness::Activity;
use repok_model::counted;
use repok_model::suite::{HeldOut, Reach};
use serde_json::json;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

/// People see this many of the rows that an import rejects.
const SHOWN_ROWS: usize = 20;

pub struct Reporter {
    console: Console,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    exit: Exit,
    /// Whether a failure has been shown that no calls are known to reach.
    may_blame_checker: bool,
    /// A study has too many cells to show the details of each.
    is_in_cell: bool,
}

impl Reporter {
    pub fn new(console: Console) -> Reporter {
        Reporter {
            console,
            state: Mutex::default(),
        }
    }

    pub fn exit(&self) -> Exit {
        self.state().exit
    }

    /// Makes this the exit code, unless a graver one has been called for.
    pub fn raise(&self, exit: Exit) {
        let mut state = self.state();
        state.exit = state.exit.max(exit);
    }

    /// Says what to keep in mind about the failures that were shown, if there were any.
    pub fn advise_on_failures(&self) {
        if self.exit() != Exit::FailureFound {
            return;
        }

        let mut advice = String::from("\n");
        if self.state().may_blame_checker {
            advice += "If no sequence of public calls can build such an input, the checker is too \
                       weak: see `repok audit`, and add a --checker.\n";
        }
        advice += "If a routine is meant to refuse its input, give a --pre, or --may-panic. \
                   Failing tests take no part in scoring.";
        self.console.say(&advice);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn shows_details(&self) -> bool {
        !self.state().is_in_cell
    }
}

impl Observer for Reporter {
    fn notify(&self, event: Event) {
        let console = &self.console;
        match event {
            Event::Harness(event) => self.harness(event),
            Event::StepBegan(step) => screen().tracker.begin(step.clone()),
            Event::StepEnded(step) => self.step_ended(step),
            Event::Status { verb, text } => {
                if self.shows_details() {
                    console.status(verb, text);
                }
            }
            Event::Note(text) => console.note(text),
            Event::Warning { text, location } => console.warning(text, location),
            Event::SearchStopped(error) => console.error(error),
            Event::LeftIncomplete => self.raise(Exit::Incomplete),
            Event::FailureFound(found) => self.failure(&found),
            Event::CoverChosen(cover) => self.cover(&cover),
            Event::HeldOut { score, kills } => self.held_out(score, kills),
            Event::RowsRejected { rejected, rows } => self.rejected(rejected, rows),
            Event::CellBegan => self.state().is_in_cell = true,
            Event::CellEnded => self.state().is_in_cell = false,
            Event::ShardStored { database, shard } => console.say(&format!(
                "{} holds shard {shard}. `repok merge` joins it with the others.",
                shell_word(database)
            )),
        }
    }
}

impl Reporter {
    fn harness(&self, event: repok_harness::Event) {
        use repok_harness::Event;

        match event {
            Event::Busy(activity) => {
                // These delays are no part of an ordinary build, so they are explained at once.
                if let Activity::CompilingRuntime | Activity::WaitingForFolder(_) = activity {
                    let report = describe(&activity);
                    self.console.status(report.verb, &report.text);
                }
                screen()
                    .tracker
                    .set_activity(Some(activity), Instant::now());
            }
            Event::Idle => screen().tracker.set_activity(None, Instant::now()),
            Event::Starting(command) => self.console.command_started(command),
            Event::Ended {
                command,
                status,
                time,
            } => self.console.command_ended(command, status, time),
        }
    }

    fn step_ended(&self, step: &Arc<Step>) {
        screen().tracker.end(step);

        let what = format!("{} {}", step.verb.to_lowercase(), step.text);
        self.console.timing(&what, step.started.elapsed());
    }

    /// Prints a failure with its input and the command that replays it.
    fn failure(&self, found: &FailureFound) {
        let FailureFound {
            routine,
            test,
            database,
            shown,
        } = found;
        let failure = &shown.failure;
        self.raise(Exit::FailureFound);
        self.state().may_blame_checker |= !matches!(failure.reach, Reach::By(_));

        let tests = counted(failure.count, "test");
        let which = match failure.count {
            _ if shown.is_shrunk => format!("on {tests}; shrunk, the smallest is"),
            1 => "on this test".into(),
            _ => format!("on {tests}; the smallest is"),
        };
        let replay = format!("repok test {} --test {test}", shell_word(database));
        let text = format!(
            "  {which}\n{}{}\n  replay: {replay}",
            shown.inputs, shown.reach
        );

        let (is_reachable, calls) = match &failure.reach {
            Reach::Unknown => (None, None),
            Reach::By(calls) => (Some(true), Some(calls)),
            Reach::NotWithinBounds => (Some(false), None),
        };
        let fields = json!({
            "routine": routine,
            "test": test.to_string(),
            "input": failure.input,
            "failure": failure.description,
            "tests": failure.count,
            "replay": replay,
            "reachable": is_reachable,
            "calls": calls,
        });

        let title = format!("failure: `{routine}` {}", failure.description);
        self.console.heading(&title);
        self.console.result("failure", &text, fields);
    }

    fn cover(&self, cover: &CoverChosen) {
        let words = |cost: Cost| match cost {
            Cost::Tests(tests) => counted(tests, "test"),
            Cost::Seconds(seconds) => format!("{seconds:.4} s"),
        };
        let number = |cost: Cost| match cost {
            Cost::Tests(tests) => tests as f64,
            Cost::Seconds(seconds) => seconds,
        };

        let time = match cover.cost {
            Cost::Tests(_) => String::new(),
            Cost::Seconds(_) => format!(", in {}", words(cover.cost)),
        };
        let proof = match cover.cost {
            cost if cost != cover.lower_bound => format!(
                "The search stopped at its limit; no such suite takes less than {}",
                words(cover.lower_bound)
            ),
            Cost::Tests(_) => "No such suite is smaller".into(),
            Cost::Seconds(_) => "No such suite is quicker".into(),
        };
        let text = format!(
            "`{}` keeps all {} with {}{time}. {proof}.",
            cover.of,
            counted(cover.kills as u64, "kill"),
            counted(cover.tests as u64, "test")
        );

        let fields = json!({
            "of": cover.of,
            "tests": cover.tests,
            "kills": cover.kills,
            "cost": number(cover.cost),
            "lower_bound": number(cover.lower_bound),
        });
        let text = if self.shows_details() { &text } else { "" };
        self.console.result("cover", text, fields);
    }

    fn held_out(&self, score: HeldOut, kills: usize) {
        let HeldOut {
            mutants,
            killed,
            random,
            ..
        } = score;
        let text = format!(
            "Chosen on half of the mutants, such a suite kills {killed:.1} of the other \
             {mutants:.0}. Random ones of its size kill {random:.1}."
        );
        let fields = json!({ "mutants": mutants, "killed": killed, "random_mean": random });

        let is_shown = kills > 1 && self.shows_details();
        let text = if is_shown { &text } else { "" };
        self.console.result("held_out", text, fields);
    }

    fn rejected(&self, rejected: &[RejectedRow], rows: usize) {
        for (position, RejectedRow { line, reason }) in rejected.iter().enumerate() {
            let text = format!("line {line}: {reason}");
            let text = if position < SHOWN_ROWS { &text } else { "" };
            let fields = json!({ "line": line, "reason": reason });
            self.console.result("rejected", text, fields);
        }

        let more = if rejected.len() > SHOWN_ROWS {
            "; --message-format json lists them all"
        } else {
            ""
        };
        let count = counted(rejected.len() as u64, "rejected row");
        self.console
            .say(&format!("Left out {count} of {rows}{more}."));
    }
}
