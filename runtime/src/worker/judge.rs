//! Finds the mutants that a test kills.
//!
//! The original runs first, with the sites of the live mutants watched. That gives the expected
//! result, and the few mutants that could change it. Only those are then run.
//!
//! If the original changes a static, the test is judged as a whole: see [`Extent::Whole`]. What only
//! the whole reaches is logged apart, since it does not decide which mutants are the routine's.

#![forbid(unsafe_code)]

use super::progress::Restart;
use super::runner::Runner;
use crate::panics;
use crate::protocol::{Event, Fault, Switch, Task};
use crate::switch::{self, ALL, Arms, Extent, Mode, Visit};
use std::collections::BTreeSet;

/// The original is run this many more times when a mutant's result differs, to see that its own
/// result is always the same.
const STABILITY_RUNS: u32 = 3;
/// Arm 0 is no mutant, so its bit is free to say that a site has not been reached yet.
const UNREACHED: Arms = 1;

#[derive(Default)]
pub(super) struct Judge {
    /// By site, the arms that no test has killed yet, and [`UNREACHED`].
    live: Vec<Arms>,
    /// In a matrix, a mutant that has been killed still meets the later tests.
    is_matrix: bool,
    /// Whether a different result kills, or only a broken contract.
    compares_results: bool,
    /// For this child's first test: the mutant to run before any other.
    suspect: Option<Switch>,
    /// For this child's first test: the mutants that it has killed under earlier children.
    already_killed: Vec<Switch>,
    /// The sites that the original reached on the current test.
    visits: Vec<Visit>,
    /// The sites that have been logged as reached by a whole test.
    reached_in_whole: BTreeSet<u32>,
    /// The original's result on the current test.
    expected: Vec<u8>,
}

/// How the original ran on the current test.
#[derive(Clone, Copy)]
struct Original {
    steps: u64,
    panicked: bool,
}

impl Judge {
    /// For any other task than [`Task::Judge`], it has no mutants.
    pub(super) fn new(task: &Task, restart: &Restart) -> Judge {
        let Task::Judge {
            mutants,
            compare_results,
            is_matrix,
        } = task
        else {
            return Judge::default();
        };
        let mut judge = Judge {
            is_matrix: *is_matrix,
            compares_results: *compare_results,
            suspect: restart.suspect,
            ..Judge::default()
        };

        for mutant in mutants {
            let site = mutant.site as usize;
            if site >= judge.live.len() {
                judge.live.resize(site + 1, 0);
            }
            judge.live[site] |= 1 << mutant.arm | UNREACHED;
            switch::set_watched(mutant.site, true);
        }

        for kill in &restart.kills {
            judge.retire(kill.mutant);
            if kill.at == restart.at {
                judge.already_killed.push(kill.mutant);
            }
        }
        judge
    }

    /// Logs the kills of the runner's current test, and the sites that it is the first to reach.
    pub(super) fn test(&mut self, runner: &mut Runner) {
        let Some(mut steps) = self.watch_original(runner) else {
            return;
        };
        self.log_newly_reached(runner);

        if runner.changed_statics && !self.live.is_empty() {
            runner.trial.extent = Extent::Whole;
            match self.watch_original(runner) {
                Some(of_whole) => steps = of_whole,
                None => return,
            }
            self.log_reached_in_whole(runner);
        }

        let original = Original {
            steps,
            panicked: runner.trial.panicked(),
        };
        std::mem::swap(&mut self.expected, &mut runner.trial.sink.bytes);

        let suspect = self.suspect.take();
        let already_killed = std::mem::take(&mut self.already_killed);
        if let Some(mutant) = suspect {
            self.attempt(runner, mutant, original);
        }

        for index in 0..self.visits.len() {
            let Visit { site, infected } = self.visits[index];
            let live = self.live[site as usize] & !UNREACHED;

            // A site that a panic cut short has not said what its mutants would change.
            let mut arms = live & if original.panicked { ALL } else { infected };
            for done in suspect.iter().chain(&already_killed) {
                if done.site == site {
                    arms &= !(1 << done.arm);
                }
            }

            while arms != 0 {
                let arm = arms.trailing_zeros() as u8;
                self.attempt(runner, Switch { site, arm }, original);
                arms &= arms - 1;
            }
        }
    }

    /// Gives the original's steps, unless it fails.
    #[inline]
    fn watch_original(&mut self, runner: &mut Runner) -> Option<u64> {
        let steps = runner.run_original(runner.routine.run, Mode::Watched);
        switch::take_visits(&mut self.visits);
        steps
    }

    #[inline]
    fn log_newly_reached(&mut self, runner: &Runner) {
        for &Visit { site, .. } in &self.visits {
            let live = &mut self.live[site as usize];
            if *live & UNREACHED != 0 {
                *live &= !UNREACHED;
                switch::set_watched(site, *live != 0);
                runner.log(Event::Reached { site });
            }
        }
    }

    fn log_reached_in_whole(&mut self, runner: &Runner) {
        for &Visit { site, .. } in &self.visits {
            let is_unreached = self.live[site as usize] & UNREACHED != 0;
            if is_unreached && self.reached_in_whole.insert(site) {
                runner.log(Event::ReachedInWhole { site });
            }
        }
    }

    /// Runs one mutant, and logs it if the test kills it.
    fn attempt(&mut self, runner: &mut Runner, mutant: Switch, original: Original) {
        let fault = match runner.run_again(Some(mutant), original.steps) {
            Some(fault) => fault,
            None if runner.trial.panicked() && !original.panicked => panics::take_last(),
            None if !self.compares_results || runner.trial.sink.bytes == self.expected => return,
            None => Fault::Differs,
        };

        let at = runner.at;
        if fault == Fault::Differs && !self.is_stable(runner, original) {
            runner.log(Event::Unstable { at });
        }
        runner.log(Event::Kill { at, mutant, fault });
        self.retire(mutant);
    }

    /// Whether the original keeps giving the expected result.
    fn is_stable(&self, runner: &mut Runner, original: Original) -> bool {
        (0..STABILITY_RUNS).all(|_| {
            let fault = runner.run_again(None, original.steps);
            fault.is_none() && runner.trial.sink.bytes == self.expected
        })
    }

    /// Runs a killed mutant no more. A site that has nothing left to tell runs at full speed.
    fn retire(&mut self, mutant: Switch) {
        if self.is_matrix {
            return;
        }

        let live = &mut self.live[mutant.site as usize];
        *live &= !(1 << mutant.arm);
        switch::set_watched(mutant.site, *live != 0);
    }
}
