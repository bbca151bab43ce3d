//! Finds, for sequences of tests, the first test of each that kills each mutant.

use crate::Pool;
use crate::pool::{Schedule, batch_at};
use repok_model::Result;
use repok_model::mutant::Status;
use repok_model::protocol::{Event, Fault, Switch, Task};
use repok_model::suite::Sequence;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

pub struct Job<'a> {
    pub tests: &'a dyn Sequence,
    /// How many of the tests are run.
    pub count: u64,
    pub mutants: &'a [Switch],
    /// Whether to go on once every mutant is dead, so that every failure is found.
    pub exhaustive: bool,
}

#[derive(Default)]
pub struct Judged {
    /// The position of the first test that kills each mutant, and how.
    pub kills: BTreeMap<Switch, (u64, Fault)>,
    /// The sites that a test reached.
    pub reached: BTreeSet<u32>,
    /// Whether the original gave different results on one test.
    pub unstable: bool,
    /// The types in results that could not be compared.
    pub opaque: BTreeSet<String>,
}

impl Pool {
    /// `failed` is called with the job, the test and the fault wherever the original fails, in no set order.
    /// `advanced` is called with the number of tests that no longer have to run.
    pub fn judge(
        &mut self,
        jobs: &[Job],
        compare_results: bool,
        failed: impl FnMut(usize, u64, Fault) + Send,
        advanced: impl FnMut(u64) + Send,
    ) -> Result<Vec<Judged>> {
        let states = jobs.iter().map(|_| State::default()).collect();
        let finished = self.drive(Judging {
            jobs,
            states,
            compare_results,
            failed,
            advanced,
        })?;
        Ok(finished
            .states
            .into_iter()
            .map(|state| state.judged)
            .collect())
    }

    /// Calls `each` with every test that kills a mutant, and with all its kills in order. Tests come in no set order.
    /// False if the original gave different results on one test.
    pub fn matrix(
        &mut self,
        job: &Job,
        compare_results: bool,
        each: impl FnMut(u64, &[(Switch, Status)]) + Send,
        advanced: impl FnMut(u64) + Send,
    ) -> Result<bool> {
        Ok(self
            .drive(Crossing {
                job,
                compare_results,
                each,
                advanced,
                started: 0,
                is_stable: true,
            })?
            .is_stable)
    }

    /// Which of these sites the first `count` tests reach.
    pub fn reach(
        &mut self,
        tests: &dyn Sequence,
        count: u64,
        sites: BTreeSet<u32>,
    ) -> Result<BTreeSet<u32>> {
        // Arm 0 is the original, so no mutant is run.
        let mutants: Vec<Switch> = sites
            .into_iter()
            .map(|site| Switch { site, arm: 0 })
            .collect();
        let job = Job {
            tests,
            count: count.min(tests.size()),
            mutants: &mutants,
            exhaustive: false,
        };
        Ok(self
            .judge(&[job], false, |_, _, _| {}, |_| {})?
            .remove(0)
            .reached)
    }
}

#[derive(Default)]
struct State {
    judged: Judged,
    started: u64,
    running: u32,
}

struct Judging<'a, F, A> {
    jobs: &'a [Job<'a>],
    states: Vec<State>,
    compare_results: bool,
    failed: F,
    advanced: A,
}

impl<F: FnMut(usize, u64, Fault) + Send, A: FnMut(u64) + Send> Schedule for Judging<'_, F, A> {
    type Ticket = (usize, Range<u64>);

    fn next(&mut self) -> Option<(Self::Ticket, Task, Vec<u64>)> {
        for (job, state) in self.jobs.iter().zip(&mut self.states) {
            if !job.exhaustive && state.judged.kills.len() == job.mutants.len() {
                (self.advanced)(job.count - std::mem::replace(&mut state.started, job.count));
            }
        }
        // A second batch of one job repeats the work of killing what the first kills, so an idle job goes first.
        let open = (0..self.jobs.len())
            .filter(|&number| self.states[number].started < self.jobs[number].count);
        let number = open.min_by_key(|&number| self.states[number].running)?;
        let (job, state) = (&self.jobs[number], &mut self.states[number]);
        let positions = batch_at(state.started, job.count);
        state.started = positions.end;
        state.running += 1;
        let mutants = job
            .mutants
            .iter()
            .copied()
            .filter(|mutant| !state.judged.kills.contains_key(mutant))
            .collect();
        let task = Task::Judge {
            mutants,
            compare_results: self.compare_results,
            is_matrix: false,
        };
        Some((
            (number, positions.clone()),
            task,
            positions.map(|position| job.tests.test(position)).collect(),
        ))
    }

    fn done(&mut self, (number, positions): Self::Ticket, events: Vec<Event>) {
        let State {
            judged, running, ..
        } = &mut self.states[number];
        *running -= 1;
        for event in events {
            match event {
                Event::Kill { at, mutant, fault } => {
                    let position = positions.start + u64::from(at);
                    if judged
                        .kills
                        .get(&mutant)
                        .is_none_or(|known| position < known.0)
                    {
                        judged.kills.insert(mutant, (position, fault));
                    }
                    judged.reached.insert(mutant.site);
                }
                Event::Failure { at, fault } => (self.failed)(
                    number,
                    self.jobs[number]
                        .tests
                        .test(positions.start + u64::from(at)),
                    fault,
                ),
                Event::Reached { site } => drop(judged.reached.insert(site)),
                Event::Unstable { .. } => judged.unstable = true,
                Event::Opaque { ty } => drop(judged.opaque.insert(ty)),
                Event::Label { .. } => {}
            }
        }
        (self.advanced)(positions.size());
    }
}

/// The tests of one batch of a matrix. Each may give an event for every mutant.
const MATRIX_BATCH: u64 = 256;

struct Crossing<'a, E, A> {
    job: &'a Job<'a>,
    compare_results: bool,
    advanced: A,
    started: u64,
    each: E,
    is_stable: bool,
}

impl<E: FnMut(u64, &[(Switch, Status)]) + Send, A: FnMut(u64) + Send> Schedule
    for Crossing<'_, E, A>
{
    type Ticket = Vec<u64>;

    fn next(&mut self) -> Option<(Vec<u64>, Task, Vec<u64>)> {
        let positions = Some(self.started..self.job.count.min(self.started + MATRIX_BATCH))
            .filter(|all| !all.is_empty())?;
        self.started = positions.end;
        let tests: Vec<u64> = positions
            .map(|position| self.job.tests.test(position))
            .collect();
        let task = Task::Judge {
            mutants: self.job.mutants.to_vec(),
            compare_results: self.compare_results,
            is_matrix: true,
        };
        Some((tests.clone(), task, tests))
    }

    fn done(&mut self, tests: Vec<u64>, events: Vec<Event>) {
        let mut rows: BTreeMap<u32, BTreeMap<Switch, Status>> = BTreeMap::new();
        for event in events {
            self.is_stable &= !matches!(event, Event::Unstable { .. });
            if let Event::Kill { at, mutant, fault } = event {
                rows.entry(at)
                    .or_default()
                    .insert(mutant, Status::of(&fault));
            }
        }
        rows.into_iter()
            .for_each(|(at, kills)| (self.each)(tests[at as usize], &Vec::from_iter(kills)));
        (self.advanced)(tests.len() as u64);
    }
}
