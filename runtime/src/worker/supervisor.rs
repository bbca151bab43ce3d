//! Runs a batch of tests in a forked child, and carries on in a new one whenever the child dies.
//!
//! Tests take well under a microsecond, so a process for each is out of the question. Yet any of
//! them may crash or hang. One child therefore runs as many as it can, and keeps its position in
//! shared memory. When it dies, that position names the run that is to blame:
//!
//! ```text
//! child 1   test 0 .. test 41, mutant A: crash
//!                     The damage may be an earlier mutant's, so nothing is recorded yet.
//! child 2   test 41, mutant A first: crash
//!                     A is killed by test 41.
//! child 3   test 41 without A .. test 97, mutant B: out of steps
//!                     Steps are exact, so B is killed at once.
//! child 4   test 97 without A and B .. the end
//! ```
//!
//! A child inherits the loaded values from the worker, so starting one costs only the fork. The
//! user's code never runs in the worker itself, so each child starts with untouched statics. Within
//! a child, `runner` keeps one run from affecting the next.

use super::batch;
use super::glue::Routine;
use super::parameters::Parameters;
use super::progress::{self, Farewell, Kill, Progress, Restart};
use crate::protocol::{Batch, Event, Fault, Switch, Task};
use crate::steps::{self, Policy};
use crate::sys::{Child, confinement};
use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::time::{Duration, Instant};

const POLL_MILLISECONDS: i32 = 50;

// The time limits on one run. They are the backstop for code that hangs without taking steps, as in
// a deadlock.
const ORIGINAL_WALL: Duration = Duration::from_secs(10);
const MUTANT_WALL: Duration = Duration::from_secs(3);
/// In place of `MUTANT_WALL`, for a mutant that has already run into that.
const REPEAT_WALL: Duration = Duration::from_millis(300);
/// A mutant also gets this many times the longest that the original was seen to take.
const WALL_FACTOR: u32 = 20;

pub(super) struct Supervisor {
    progress: &'static Progress,
    slowest_original: Duration,
    /// The mutants that have run into their time limit.
    stalled: HashSet<Switch>,
    /// A worker runs one routine, so a test that has hung need not be waited for again.
    hung_tests: HashMap<u64, Fault>,
}

/// One run of the routine: on the test at a position, as a mutant or else as the original.
#[derive(Clone, Copy, PartialEq)]
struct Run {
    at: u32,
    mutant: Option<Switch>,
}

impl Supervisor {
    pub(super) fn new() -> io::Result<Supervisor> {
        Ok(Supervisor {
            progress: Progress::map()?,
            slowest_original: Duration::ZERO,
            stalled: HashSet::new(),
            hung_tests: HashMap::new(),
        })
    }

    pub(super) fn run(
        &mut self,
        routine: Routine,
        parameters: &Parameters,
        batch: &Batch,
    ) -> io::Result<Vec<Event>> {
        let progress = self.progress;
        progress.set_longest(0);
        let mut events = Vec::new();
        let mut restart = Restart {
            hung_tests: std::mem::take(&mut self.hung_tests),
            ..Restart::default()
        };
        let mut last_repeated = None;

        while (restart.at as usize) < batch.tests.len() {
            progress.reset(restart.at);
            let child = Child::spawn(|| {
                steps::set_policy(Policy {
                    is_out_of_memory: || false,
                    on_exceeded: progress::give_up,
                });
                batch::run(routine, parameters, batch, &restart, progress);
                progress.finish();
            })?;
            let fault = self.watch(child)?;

            let first_new = events.len();
            // SAFETY: `watch` returns only when the child has ended.
            unsafe { progress.take_events(&mut events) };
            let last_run = Run {
                at: progress.at(),
                mutant: progress.mutant(),
            };
            restart.at = last_run.at;
            restart.suspect = None;

            if let Some(fault) = fault {
                // An earlier mutant may have damaged the process, or the machine may have been
                // busy. So these count only once a new process repeats them.
                let is_doubtful = matches!(fault, Fault::Crash { .. } | Fault::Wall);
                if is_doubtful && last_repeated != Some(last_run) {
                    last_repeated = Some(last_run);
                    restart.suspect = last_run.mutant;
                } else {
                    events.push(self.blame(last_run, fault, batch, &mut restart));
                }
            }
            note_kills(&events[first_new..], &batch.task, &mut restart);
        }

        self.hung_tests = restart.hung_tests;
        Ok(events)
    }

    /// Makes an event of the fault that ended a child. If the original failed, the next child skips
    /// that test.
    fn blame(&mut self, run: Run, fault: Fault, batch: &Batch, restart: &mut Restart) -> Event {
        let Run { at, mutant } = run;

        // A forbidden call is no kill. Whoever ran that test on that mutant would really make it.
        if let Some(mutant) = mutant.filter(|_| !fault.is_forbidden_call()) {
            if fault == Fault::Wall {
                self.stalled.insert(mutant);
            }
            return Event::Kill { at, mutant, fault };
        }

        if fault == Fault::Steps {
            restart.hangs += 1;
        }
        if matches!(fault, Fault::Steps | Fault::Wall | Fault::Stack) {
            restart
                .hung_tests
                .insert(batch.tests[at as usize], fault.clone());
        }
        restart.at += 1;
        Event::Failure { at, fault }
    }

    /// Waits for the child to end, and says what ended it early.
    fn watch(&mut self, child: Child) -> io::Result<Option<Fault>> {
        let progress = self.progress;
        let mut runs = 0;
        let mut last_change = Instant::now();

        let status = loop {
            if let Some(status) = child.wait(POLL_MILLISECONDS) {
                break status;
            }
            if progress.runs() != runs {
                runs = progress.runs();
                last_change = Instant::now();
                continue;
            }

            // The child is still in the run that it was in at the last look.
            let mutant = progress.mutant();
            let elapsed = last_change.elapsed();
            if elapsed > self.time_limit(mutant) {
                child.kill();
                return Ok(Some(Fault::Wall));
            }
            if mutant.is_none() {
                self.slowest_original = self.slowest_original.max(elapsed.min(REPEAT_WALL));
            }
        };

        Ok(match progress.take_farewell() {
            Farewell::Finished => None,
            Farewell::GaveUp(fault) => Some(fault),
            Farewell::CouldNotFork => return Err(io::Error::other("cannot start a process")),
            Farewell::Nothing if status.signal().is_some_and(confinement::is_refusal) => {
                Some(Fault::Forbidden)
            }
            Farewell::Nothing => Some(Fault::Crash {
                signal: status.signal().unwrap_or(0) as u32,
            }),
        })
    }

    fn time_limit(&self, mutant: Option<Switch>) -> Duration {
        let allowance = self.slowest_original * WALL_FACTOR;
        match mutant {
            Some(mutant) if self.stalled.contains(&mutant) => REPEAT_WALL + allowance,
            Some(_) => MUTANT_WALL + allowance,
            None => ORIGINAL_WALL,
        }
    }
}

/// Tells the next child of the kills among these events, so that it does not run them again.
fn note_kills(events: &[Event], task: &Task, restart: &mut Restart) {
    for event in events {
        if let Event::Kill { at, mutant, .. } = *event {
            restart.kills.push(Kill { at, mutant });
        }
    }

    // In a matrix every mutant meets every test, so only the unfinished test's kills matter.
    if let Task::Judge {
        is_matrix: true, ..
    } = task
    {
        restart.kills.retain(|kill| kill.at == restart.at);
    }
}
