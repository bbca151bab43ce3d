//! Runs the tests of a round against the mutants that are still alive.

use super::Search;
use crate::drawing::runner::Runner;
use crate::drawing::workers::Outcome;
use repok_generator::fuzz::Measure;
use repok_harness::{Job, Judged, Pool};
use repok_model::Result;
use repok_model::protocol::Switch;
use repok_model::values::Test;
use std::collections::BTreeSet;

impl Search {
    /// Runs the live mutants on those of the tests that can be written.
    pub(super) fn kill_mutants(
        &mut self,
        runner: &Runner,
        pool: &mut Pool,
        tests: &[Test],
        measures: &[Measure],
        outcomes: &[Outcome],
    ) -> Result<()> {
        let is_sound = |&position: &u64| outcomes[position as usize].is_worth_asserting();
        let sound: Vec<u64> = (0..tests.len() as u64).filter(is_sound).collect();

        // Each routine is a job of its own, to learn which sites it reaches.
        let routine_of = |&position: &u64| tests[position as usize].routine;
        let mut groups: Vec<Vec<u64>> = sound
            .chunk_by(|a, b| routine_of(a) == routine_of(b))
            .map(Vec::from)
            .collect();

        // A text of `Debug` is the last thing that a test should assert.
        groups.sort_by_key(|group| runner.shows_debug(&tests[group[0] as usize]));

        // Jobs that run together each kill the same mutants, and one that hangs or fills memory is slow
        // to kill. So few run together for as long as mutants die.
        let mut waiting = &groups[..];
        let mut together = 1;
        while !waiting.is_empty() {
            let (now, later) = waiting.split_at(together.min(waiting.len()));
            let live_before = self.live.len();
            self.judge(runner, pool, tests, measures, now)?;

            together = if self.live.len() < live_before {
                1
            } else {
                together * 2
            };
            waiting = later;
        }
        Ok(())
    }

    /// Runs the live mutants on some groups of tests. Each has the positions of one routine's.
    fn judge(
        &mut self,
        runner: &Runner,
        pool: &mut Pool,
        tests: &[Test],
        measures: &[Measure],
        groups: &[Vec<u64>],
    ) -> Result<()> {
        let live: Vec<Switch> = self.live.iter().copied().collect();
        let jobs: Vec<Job> = groups.iter().map(|group| job(group, &live)).collect();

        let results = pool.judge(&jobs, true, |_, _, _| {}, |_| {})?;
        for (group, judged) in groups.iter().zip(results) {
            let lengths = group
                .iter()
                .map(|&position| measures[position as usize].longest);
            let first = &tests[group[0] as usize];
            if judged.forbidden || self.barred.contains(&runner.routine(first).function) {
                self.bar(runner, runner.routine(first).function);
                continue;
            }

            let tried = &mut self.tried[first.routine];
            if tried.add(group.len(), lengths.max().unwrap_or(0), &judged) {
                self.add_kills(&judged, |position| tests[group[position] as usize].clone());
            }
        }
        Ok(())
    }

    /// `test_at` gives the test at a position of the job.
    fn add_kills(&mut self, judged: &Judged, test_at: impl Fn(usize) -> Test) {
        let kills = judged.kills.values();
        let positions: BTreeSet<usize> = kills.map(|kill| kill.position as usize).collect();

        self.killers.extend(positions.into_iter().map(test_at));
        self.live
            .retain(|mutant| !judged.kills.contains_key(mutant));
    }
}

/// The job of running some tests until these mutants are dead.
pub fn job<'a>(tests: &'a Vec<u64>, mutants: &'a [Switch]) -> Job<'a> {
    Job {
        tests,
        count: tests.len() as u64,
        mutants,
        exhaustive: false,
    }
}
