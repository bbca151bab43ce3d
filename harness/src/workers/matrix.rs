//! Runs every test on every mutant, to find all the kills of each test.

use super::judging::Job;
use super::pool::{Assignment, Pool, Schedule, tests_at};
use repok_model::Result;
use repok_model::mutant::Status;
use repok_model::protocol::{Event, Switch, Task};
use std::collections::BTreeMap;

/// Batches stay small, since each test may give an event for every mutant. A worker holds those, and
/// takes the longer to fork the more it holds. So a batch has about this many pairs of the two.
const PAIRS_A_BATCH: u64 = 16_384;
const LARGEST_BATCH: u64 = 256;

impl Pool {
    /// Calls `deliver` with every test that kills a mutant, and with all its kills in order. Tests
    /// come in no set order. False if the original gave different results on one test.
    /// `compare_results` is as for [`Pool::judge`].
    ///
    /// A test kills nothing if it makes a forbidden call, even as one mutant.
    pub fn matrix(
        &mut self,
        job: &Job,
        compare_results: bool,
        deliver: impl FnMut(u64, &[(Switch, Status)]) + Send,
        advanced: impl FnMut(u64) + Send,
    ) -> Result<bool> {
        let finished = self.drive(Matrix {
            job,
            compare_results,
            deliver,
            advanced,
            started: 0,
            is_stable: true,
        })?;
        Ok(finished.is_stable)
    }
}

struct Matrix<'a, D, A> {
    job: &'a Job<'a>,
    compare_results: bool,
    deliver: D,
    advanced: A,
    /// How many tests have been handed out.
    started: u64,
    is_stable: bool,
}

impl<D, A> Schedule for Matrix<'_, D, A>
where
    D: FnMut(u64, &[(Switch, Status)]) + Send,
    A: FnMut(u64) + Send,
{
    /// The batch's tests.
    type Ticket = Vec<u64>;

    fn next(&mut self) -> Option<Assignment<Vec<u64>>> {
        let size = (PAIRS_A_BATCH / (self.job.mutants.len() as u64 + 1)).clamp(1, LARGEST_BATCH);
        let positions = self.started..self.job.count.min(self.started + size);
        if positions.is_empty() {
            return None;
        }

        self.started = positions.end;
        let tests = tests_at(self.job.tests, positions);
        Some(Assignment {
            ticket: tests.clone(),
            task: Task::Judge {
                mutants: self.job.mutants.to_vec(),
                compare_results: self.compare_results,
                is_matrix: true,
            },
            tests,
        })
    }

    fn done(&mut self, tests: Vec<u64>, events: Vec<Event>) {
        let mut rows: BTreeMap<u32, BTreeMap<Switch, Status>> = BTreeMap::new();
        for event in events {
            match event {
                Event::Kill { at, mutant, fault } => {
                    let row = rows.entry(at).or_default();
                    row.insert(mutant, Status::of(&fault));
                }
                // That ends the test, so its kills have all come before.
                Event::Failure { at, fault } if fault.is_forbidden_call() => {
                    rows.remove(&at);
                }
                Event::Unstable { .. } => self.is_stable = false,
                _ => {}
            }
        }

        for (at, row) in rows {
            let kills: Vec<(Switch, Status)> = row.into_iter().collect();
            (self.deliver)(tests[at as usize], &kills);
        }
        (self.advanced)(tests.len() as u64);
    }
}
