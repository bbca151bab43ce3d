//! Finds, for sequences of tests, the first test of each that kills each mutant.
//!
//! A batch is run on the mutants that no finished batch has killed. Batches are handed out in
//! order, so a mutant is left out only of tests that come after a killer. Two batches that run at
//! once may both kill a mutant, and then the earlier position is kept. So the killer is always the
//! first in the sequence, however the batches were timed.

use super::pool::{Assignment, Pool, Schedule, batch_at, tests_at};
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::protocol::{Event, Fault, Switch, Task};
use repok_model::suite::Sequence;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

/// Some tests, and the mutants to run them on.
pub struct Job<'a> {
    pub tests: &'a dyn Sequence,
    /// How many of the tests are run.
    pub count: u64,
    pub mutants: &'a [Switch],
    /// Whether to go on once every mutant is dead, so that every failure is found.
    pub exhaustive: bool,
}

/// A test that kills a mutant, and how.
pub struct Kill {
    /// That of the test, among those of its job.
    pub position: u64,
    pub fault: Fault,
}

/// What came of a [`Job`].
#[derive(Default)]
pub struct Judged {
    /// The first kill of each mutant.
    pub kills: BTreeMap<Switch, Kill>,
    /// The sites that the routine reached.
    pub reached: BTreeSet<u32>,
    /// Further sites whose mutants were on, in tests that change statics: those that an assertion
    /// reached, or the code that builds the inputs.
    pub reached_in_whole: BTreeSet<u32>,
    /// Whether the original gave different results on one test.
    pub unstable: bool,
    /// Whether a test made a forbidden call, as the original or as a mutant.
    pub forbidden: bool,
    /// The types in results that could not be compared.
    pub opaque: BTreeSet<String>,
}

impl Pool {
    /// Does the jobs side by side, and gives their results in the same order. With
    /// `compare_results` a different result kills, and without it only a broken contract does.
    ///
    /// Wherever the original fails, `failed` is called with the job's position, the test and the
    /// fault, in no set order. `advanced` is called with each number of tests that have run or need
    /// not run.
    pub fn judge(
        &mut self,
        jobs: &[Job],
        compare_results: bool,
        failed: impl FnMut(usize, u64, Fault) + Send,
        advanced: impl FnMut(u64) + Send,
    ) -> Result<Vec<Judged>> {
        let finished = self.drive(Judging {
            jobs,
            progress: jobs.iter().map(|_| Progress::default()).collect(),
            compare_results,
            failed,
            advanced,
        })?;

        let progress = finished.progress.into_iter();
        Ok(progress.map(|progress| progress.judged).collect())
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

        let mut judged = self.judge(&[job], false, |_, _, _| {}, |_| {})?;
        Ok(judged.remove(0).reached)
    }
}

struct Judging<'a, F, A> {
    jobs: &'a [Job<'a>],
    /// That of each job.
    progress: Vec<Progress>,
    compare_results: bool,
    failed: F,
    advanced: A,
}

#[derive(Default)]
struct Progress {
    judged: Judged,
    /// How many tests have been handed out, or passed over.
    started: u64,
    running_batches: u32,
}

struct Ticket {
    job: usize,
    positions: Range<u64>,
}

impl<F: FnMut(usize, u64, Fault) + Send, A: FnMut(u64) + Send> Schedule for Judging<'_, F, A> {
    type Ticket = Ticket;

    fn next(&mut self) -> Option<Assignment<Ticket>> {
        self.close_jobs_without_survivors();
        let number = self.least_busy_job()?;
        let job = &self.jobs[number];
        let progress = &mut self.progress[number];

        let positions = batch_at(progress.started, job.count);
        progress.started = positions.end;
        progress.running_batches += 1;

        let survivors = progress.judged.survivors(job.mutants);
        Some(Assignment {
            task: Task::Judge {
                mutants: survivors,
                compare_results: self.compare_results,
                is_matrix: false,
            },
            tests: tests_at(job.tests, positions.clone()),
            ticket: Ticket {
                job: number,
                positions,
            },
        })
    }

    /// The mutants of a batch depend on the timing. But each that it lacks has died in an earlier batch,
    /// which the checkpoint has or which is run again.
    fn name(ticket: &Ticket) -> Option<Digest> {
        Some(Digest::of(
            [ticket.job as u64, ticket.positions.start].map(u64::to_le_bytes),
        ))
    }

    fn done(&mut self, Ticket { job, positions }: Ticket, events: Vec<Event>) {
        let progress = &mut self.progress[job];
        progress.running_batches -= 1;

        let judged = &mut progress.judged;
        let position = |in_batch: u32| positions.start + u64::from(in_batch);
        for event in events {
            match event {
                Event::Kill { at, mutant, fault } => judged.note_kill(mutant, position(at), fault),
                Event::Failure { at, fault } => {
                    judged.forbidden |= fault.is_forbidden_call();
                    let test = self.jobs[job].tests.test(position(at));
                    (self.failed)(job, test, fault);
                }
                Event::Reached { site } => {
                    judged.reached.insert(site);
                }
                Event::ReachedInWhole { site } => {
                    judged.reached_in_whole.insert(site);
                }
                Event::Opaque { ty } => {
                    judged.opaque.insert(ty);
                }
                Event::Unstable { .. } => judged.unstable = true,
                Event::Label { .. } => {}
            }
        }
        (self.advanced)(positions.size());
    }
}

impl<F, A: FnMut(u64)> Judging<'_, F, A> {
    fn close_jobs_without_survivors(&mut self) {
        for (job, progress) in self.jobs.iter().zip(&mut self.progress) {
            if !job.exhaustive && progress.judged.kills.len() == job.mutants.len() {
                (self.advanced)(job.count - progress.started);
                progress.started = job.count;
            }
        }
    }

    /// Of the jobs that have tests left, the first with the fewest batches running. A second batch
    /// of one job repeats the work of killing what the first kills.
    fn least_busy_job(&self) -> Option<usize> {
        (0..self.jobs.len())
            .filter(|&job| self.progress[job].started < self.jobs[job].count)
            .min_by_key(|&job| self.progress[job].running_batches)
    }
}

impl Judged {
    /// Whether any test came to a site while its mutants were on.
    pub fn has_met(&self, site: u32) -> bool {
        self.reached.contains(&site) || self.reached_in_whole.contains(&site)
    }

    /// A mutant can die in the code that builds a test's inputs, before the routine has been seen to
    /// reach its site. Arm 0 then stands in for it, so that the site is still watched.
    fn survivors(&self, mutants: &[Switch]) -> Vec<Switch> {
        let mut survivors = Vec::new();
        for &mutant in mutants {
            if !self.kills.contains_key(&mutant) {
                survivors.push(mutant);
            } else if !self.reached.contains(&mutant.site) {
                survivors.push(Switch { arm: 0, ..mutant });
            }
        }
        survivors
    }

    fn note_kill(&mut self, mutant: Switch, position: u64, fault: Fault) {
        let earlier = self.kills.get(&mutant);
        if earlier.is_none_or(|kill| position < kill.position) {
            self.kills.insert(mutant, Kill { position, fault });
        }
    }
}
