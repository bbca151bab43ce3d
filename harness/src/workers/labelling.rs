//! Has workers label each test of a sequence, as with its trace or its result, and delivers the
//! labels in order.

use super::pool::{Assignment, Pool, Schedule, batch_at, tests_at};
use repok_model::Result;
use repok_model::protocol::{Event, Fault, Task};
use repok_model::suite::Sequence;
use std::collections::BTreeMap;
use std::ops::Range;

impl Pool {
    /// Does a labelling task, and calls `deliver` with every test in order. A test that fails has
    /// its fault in place of a label, except under [`Task::Trace`].
    pub fn label(
        &mut self,
        task: Task,
        tests: &dyn Sequence,
        deliver: impl FnMut(u64, Result<Vec<u8>, Fault>) + Send,
    ) -> Result<()> {
        self.drive(Labelling {
            task,
            tests,
            deliver,
            started: 0,
            delivered: 0,
            waiting: BTreeMap::new(),
        })?;
        Ok(())
    }
}

struct Labelling<'a, F> {
    task: Task,
    tests: &'a dyn Sequence,
    deliver: F,
    /// How many tests have been handed out.
    started: u64,
    delivered: u64,
    /// The batches that have come back before an earlier one, by their first positions.
    waiting: BTreeMap<u64, Finished>,
}

struct Finished {
    positions: Range<u64>,
    events: Vec<Event>,
}

impl<F: FnMut(u64, Result<Vec<u8>, Fault>) + Send> Schedule for Labelling<'_, F> {
    /// The positions of the batch's tests.
    type Ticket = Range<u64>;

    fn next(&mut self) -> Option<Assignment<Range<u64>>> {
        let positions = batch_at(self.started, self.tests.size());
        if positions.is_empty() {
            return None;
        }

        self.started = positions.end;
        Some(Assignment {
            ticket: positions.clone(),
            task: self.task.clone(),
            tests: tests_at(self.tests, positions),
        })
    }

    fn done(&mut self, positions: Range<u64>, events: Vec<Event>) {
        self.waiting
            .insert(positions.start, Finished { positions, events });

        while let Some(Finished { positions, events }) = self.waiting.remove(&self.delivered) {
            self.delivered = positions.end;
            let labels = labels_in(events, positions.size() as usize);
            for (position, label) in positions.zip(labels) {
                (self.deliver)(self.tests.test(position), label);
            }
        }
    }
}

/// The label of each of a batch's `count` tests. One that no event speaks of counts as crashed.
fn labels_in(events: Vec<Event>, count: usize) -> Vec<Result<Vec<u8>, Fault>> {
    let mut labels = vec![Err(Fault::Crash { signal: 0 }); count];
    for event in events {
        match event {
            Event::Label { at, label } => labels[at as usize] = Ok(label.0),
            Event::Failure { at, fault } => labels[at as usize] = Err(fault),
            _ => {}
        }
    }
    labels
}
