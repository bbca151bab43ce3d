//! Spreads batches of tests over worker processes. Results do not depend on how many there are.

use crate::worker::Worker;
use crate::{Control, Executable};
use repok_model::Result;
use repok_model::protocol::{Batch, Event, Fault, Request, Task};
use repok_model::suite::Sequence;
use repok_model::values::Tapes;
use repok_model::wire::Bytes;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Mutex;

/// Batches start small, because most mutants die on the first few tests, and grow to save on messages.
const FIRST_BATCH: u64 = 256;
const LARGEST_BATCH: u64 = 32_768;
const TAPES_A_MESSAGE: usize = 65_536;

/// Workers that hold the values of one routine's parameters.
pub struct Pool {
    workers: Vec<Worker>,
    routine: usize,
}

/// Hands out batches and takes their events. Its methods are never called at the same time.
pub(crate) trait Schedule: Send {
    type Ticket;

    fn next(&mut self) -> Option<(Self::Ticket, Task, Vec<u64>)>;
    fn done(&mut self, ticket: Self::Ticket, events: Vec<Event>);
}

/// The positions of the batch that starts at `start`.
pub(crate) fn batch_at(start: u64, end: u64) -> Range<u64> {
    start..end.min(start + (start * 3).clamp(FIRST_BATCH, LARGEST_BATCH))
}

impl Pool {
    /// `routine` is a position in the executable's list.
    pub fn start(
        executable: &Executable,
        routine: usize,
        values: &[&Tapes],
        control: &Control,
    ) -> Result<Pool> {
        let size = |tapes: &&Tapes| {
            tapes
                .chunks(usize::MAX / 2)
                .map(|bytes| bytes.len() as u64)
                .sum::<u64>()
                + tapes.count() * 8
        };
        let loaded = 2 * values.iter().map(size).sum::<u64>();
        let mut workers = (0..control.jobs)
            .map(|_| Worker::start(executable, loaded, control))
            .collect::<Result<Vec<_>>>()?;
        for (parameter, tapes) in values.iter().enumerate() {
            for chunk in tapes.chunks(TAPES_A_MESSAGE) {
                let request = Request::Load {
                    parameter,
                    tapes: Bytes(chunk.to_vec()),
                };
                workers.iter_mut().for_each(|worker| worker.send(&request));
            }
        }
        Ok(Pool { workers, routine })
    }

    /// Does a labelling task, and calls `each` with every test in order. A test that fails has no label,
    /// except under [`Task::Trace`].
    pub fn label(
        &mut self,
        task: Task,
        tests: &dyn Sequence,
        each: impl FnMut(u64, Result<Vec<u8>, Fault>) + Send,
    ) -> Result<()> {
        self.drive(Labelling {
            task,
            tests,
            each,
            started: 0,
            delivered: 0,
            early: BTreeMap::new(),
        })
        .map(drop)
    }

    pub(crate) fn drive<S: Schedule>(&mut self, schedule: S) -> Result<S> {
        let (shared, routine) = (Mutex::new((schedule, Ok(()))), self.routine);
        let lock = || {
            shared
                .lock()
                .unwrap_or_else(|poisoned| poisoned.into_inner())
        };
        let next = || {
            Some(lock())
                .filter(|state| state.1.is_ok())
                .and_then(|mut state| state.0.next())
        };
        std::thread::scope(|scope| {
            for worker in &mut self.workers {
                scope.spawn(|| {
                    while let Some((ticket, task, tests)) = next() {
                        match worker.run(Batch {
                            routine,
                            task,
                            tests,
                        }) {
                            Ok(events) => lock().0.done(ticket, events),
                            Err(error) => lock().1 = Err(error),
                        }
                    }
                });
            }
        });
        let (schedule, result) = shared
            .into_inner()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        result.map(|()| schedule)
    }
}

struct Labelling<'a, F> {
    task: Task,
    tests: &'a dyn Sequence,
    each: F,
    started: u64,
    delivered: u64,
    /// The batches that came back before an earlier one, by their start.
    early: BTreeMap<u64, (Range<u64>, Vec<Event>)>,
}

impl<F: FnMut(u64, Result<Vec<u8>, Fault>) + Send> Schedule for Labelling<'_, F> {
    type Ticket = Range<u64>;

    fn next(&mut self) -> Option<(Range<u64>, Task, Vec<u64>)> {
        let positions = Some(batch_at(self.started, self.tests.size()))
            .filter(|positions| !positions.is_empty())?;
        self.started = positions.end;
        Some((
            positions.clone(),
            self.task.clone(),
            positions
                .map(|position| self.tests.test(position))
                .collect(),
        ))
    }

    fn done(&mut self, positions: Range<u64>, events: Vec<Event>) {
        self.early.insert(positions.start, (positions, events));
        while let Some((positions, events)) = self.early.remove(&self.delivered) {
            self.delivered = positions.end;
            let mut labels = vec![Err(Fault::Crash { signal: 0 }); positions.size() as usize];
            for event in events {
                match event {
                    Event::Label { at, label } => labels[at as usize] = Ok(label.0),
                    Event::Failure { at, fault } => labels[at as usize] = Err(fault),
                    _ => {}
                }
            }
            positions
                .zip(labels)
                .for_each(|(position, label)| (self.each)(self.tests.test(position), label));
        }
    }
}
