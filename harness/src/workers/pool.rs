//! Spreads batches of tests over workers.
//!
//! Every worker is first given all the values of a routine's parameters. From then on a test is
//! just a number, its position in their product, and a *batch* is a task with a list of numbers.
//!
//! One thread for each worker takes a batch from a shared [`Schedule`], waits for the worker to run
//! it, and hands back the events. Batches end in no set order, so it is for each schedule to make
//! its result independent of that order. There are three: `labelling`, `judging` and `matrix`.

use super::checkpoint::{Checkpoint, Checkpoints};
use super::worker::{Executable, Worker};
use crate::control::Control;
use repok_model::id::Digest;
use repok_model::protocol::{Batch, Event, Fault, Request, Task};
use repok_model::suite::Sequence;
use repok_model::values::Tapes;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};

/// Batches start small, because most mutants die on the first few tests. They grow to save on
/// messages.
const FIRST_BATCH: u64 = 256;
const LARGEST_BATCH: u64 = 32_768;

/// How many of a parameter's values are sent to a worker at a time.
const TAPES_PER_MESSAGE: usize = 65_536;

/// Workers that hold the values of one routine's parameters.
pub struct Pool {
    workers: Vec<Worker>,
    routine: usize,
    checkpoints: Checkpoints,
    checkpoint: Option<Checkpoint>,
    /// How many schedules it has run.
    schedules: u64,
}

/// Hands out batches and takes their events. Its methods are never called at the same time.
pub(super) trait Schedule: Send {
    /// What the schedule must remember of a batch to make sense of its events.
    type Ticket;

    /// `None` once all has been handed out, though some batches may still be running.
    fn next(&mut self) -> Option<Assignment<Self::Ticket>>;
    fn done(&mut self, ticket: Self::Ticket, events: Vec<Event>);

    /// What tells a batch from the schedule's others, in every run. Only such a batch is kept in the checkpoint.
    fn name(_ticket: &Self::Ticket) -> Option<Digest> {
        None
    }
}

/// One batch, for whichever worker has asked.
pub(super) struct Assignment<Ticket> {
    pub(super) ticket: Ticket,
    pub(super) task: Task,
    pub(super) tests: Vec<u64>,
}

impl Pool {
    /// `routine` is a position in the executable's list. `values` has those of each parameter.
    pub fn start(
        executable: &Executable,
        routine: usize,
        values: &[&Tapes],
        control: &Control,
    ) -> Result<Pool> {
        // A worker's lists may have twice the room that they use.
        let loaded: u64 = values.iter().map(|tapes| 2 * size_in_memory(tapes)).sum();
        let workers = Worker::start_many(executable, loaded, control)?;

        let mut pool = Pool {
            workers,
            routine,
            checkpoints: Checkpoints::of(executable, control),
            checkpoint: None,
            schedules: 0,
        };
        for (parameter, tapes) in values.iter().enumerate() {
            pool.add_values(parameter, tapes);
        }
        Ok(pool)
    }

    /// Lets the judging from here on be stopped, and carried on by a pool that is given the same `work`.
    /// That must name the values, and all that will be asked of the pool.
    pub fn keep_checkpoint(&mut self, work: &str) {
        self.checkpoint = Some(self.checkpoints.open(&Digest::of([work])));
    }

    /// Gives a parameter more values. Earlier tests keep their numbers only if it is the first one.
    pub fn add_values(&mut self, parameter: usize, tapes: &Tapes) {
        for chunk in tapes.chunks(TAPES_PER_MESSAGE) {
            let tapes = Bytes(chunk.to_vec());
            let request = Request::Load { parameter, tapes };
            for worker in &mut self.workers {
                worker.send(&request);
            }
        }
    }

    /// Runs all the batches of a schedule, and gives it back. After an error no batch is started.
    pub(super) fn drive<S: Schedule>(&mut self, schedule: S) -> Result<S> {
        self.schedules += 1;
        let runner = Runner {
            routine: self.routine,
            checkpoint: self.checkpoint.as_ref(),
            schedule: self.schedules,
        };
        let shared = Mutex::new(Shared {
            schedule,
            error: None,
        });

        std::thread::scope(|scope| {
            for worker in &mut self.workers {
                scope.spawn(|| keep_busy(worker, &runner, &shared));
            }
        });

        let shared = shared.into_inner().unwrap_or_else(PoisonError::into_inner);
        match shared.error {
            Some(error) => Err(error),
            None => Ok(shared.schedule),
        }
    }
}

/// The positions of the batch that starts at `start`, in a sequence that stops at `end`.
pub(super) fn batch_at(start: u64, end: u64) -> Range<u64> {
    let size = (start * 3).clamp(FIRST_BATCH, LARGEST_BATCH);
    start..end.min(start + size)
}

pub(super) fn tests_at(tests: &dyn Sequence, positions: Range<u64>) -> Vec<u64> {
    positions.map(|position| tests.test(position)).collect()
}

/// What the threads of [`Pool::drive`] share.
struct Shared<S> {
    schedule: S,
    error: Option<Error>,
}

/// Runs the batches of one schedule.
struct Runner<'a> {
    routine: usize,
    checkpoint: Option<&'a Checkpoint>,
    /// The number of the schedule, among those of its pool.
    schedule: u64,
}

impl Runner<'_> {
    fn run(&self, worker: &mut Worker, batch: Batch, name: Option<Digest>) -> Result<Vec<Event>> {
        let Some((checkpoint, mut request)) = self.checkpoint.zip(name) else {
            return worker.run(batch);
        };
        request.add(self.schedule.to_bytes());
        if let Some(events) = checkpoint.recall(&request) {
            return Ok(events);
        }

        let events = worker.run(batch)?;
        // A stall may be the machine's doing.
        let is_stall = |event: &Event| {
            matches!(
                event,
                Event::Kill {
                    fault: Fault::Wall,
                    ..
                } | Event::Failure {
                    fault: Fault::Wall,
                    ..
                }
            )
        };
        if !events.iter().any(is_stall) {
            checkpoint.note(&request, &events);
        }
        Ok(events)
    }
}

/// Gives a worker one batch after another. The lock is not held while a batch runs.
fn keep_busy<S: Schedule>(worker: &mut Worker, runner: &Runner, shared: &Mutex<Shared<S>>) {
    let lock = || shared.lock().unwrap_or_else(PoisonError::into_inner);
    let next = || {
        let mut shared = lock();
        if shared.error.is_some() {
            return None;
        }
        shared.schedule.next()
    };

    while let Some(assignment) = next() {
        let batch = Batch {
            routine: runner.routine,
            task: assignment.task,
            tests: assignment.tests,
        };
        match runner.run(worker, batch, S::name(&assignment.ticket)) {
            Ok(events) => lock().schedule.done(assignment.ticket, events),
            Err(error) => lock().error = Some(error),
        }
    }
}

/// The bytes of the tapes, and an offset for each.
fn size_in_memory(tapes: &Tapes) -> u64 {
    let bytes: usize = tapes.chunks(usize::MAX / 2).map(|chunk| chunk.len()).sum();
    bytes as u64 + tapes.count() * 8
}
