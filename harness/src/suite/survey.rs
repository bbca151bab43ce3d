//! Runs each test on the unmutated code, to learn whether it can judge, what it costs and what it
//! reaches.
//!
//! Each test runs three times, and nothing is cleaned up in between. That shows up a test which
//! remembers its last run, or which cannot run beside itself. Any test that has failed is then
//! tried alone, to tell whether it is broken, flaky, or only needs to be alone.

use super::runner::{Ran, Run, Slot, TemporaryFiles, TestRunner};
use repok_model::Result;
use repok_model::channel::{Orders, ReachedSite, WATCHING};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// An unmutated test that takes longer has failed.
pub(super) const LONGEST_TEST: Duration = Duration::from_secs(600);
/// A test that has failed is run this many more times, alone.
const RETRIES: usize = 4;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Health {
    #[default]
    Sound,
    /// It fails beside other runs, or it writes to the crate's folder.
    SoundAlone,
    Flaky,
    /// With its output.
    Failing(String),
}

/// What the survey has found of one test.
#[derive(Clone, Default)]
pub struct Surveyed {
    pub health: Health,
    /// In the order of the sites.
    pub reached: Vec<ReachedSite>,
    /// That of its quickest run.
    pub shortest_time: Duration,
    pub(super) longest_time: Duration,
    /// The most steps that a run took.
    pub(super) steps: u64,
    /// The most bytes that one of its processes was seen to use.
    pub(super) memory: u64,
    /// Whether its runs differ, as with threads, clocks or random numbers.
    pub(super) is_unsteady: bool,
    passes: u32,
    failures: u32,
    is_endless: bool,
}

/// The sites of a build.
#[derive(Clone, Copy)]
pub struct Sites {
    pub count: u32,
    /// If there is one, a test that passes and reaches none from this one on is not run again.
    pub first_wanted: Option<u32>,
}

/// What a run of the survey takes note of.
#[derive(Clone, Copy, PartialEq)]
enum Notes {
    /// Only its steps and its time. Watching sites slows a test down, and this run shows its pace.
    Pace,
    Sites,
    SitesAndOutput,
}

impl Surveyed {
    pub fn can_judge(&self) -> bool {
        matches!(self.health, Health::Sound | Health::SoundAlone)
    }

    /// The arms that may change what the test does at a site. `None` if it does not reach the site.
    pub fn arms_at(&self, site: u32) -> Option<u16> {
        let found = self.reached.binary_search_by_key(&site, |it| it.site);
        Some(self.reached[found.ok()?].arms)
    }

    fn add(&mut self, ran: Ran, notes: Notes) {
        if ran.failure.is_some() {
            self.failures += 1;
            self.is_endless |= ran.is_late;
            return;
        }

        let has_sites = notes != Notes::Pace;
        if self.passes == 0 {
            self.shortest_time = ran.time;
            self.longest_time = ran.time;
        } else {
            self.shortest_time = self.shortest_time.min(ran.time);
            self.longest_time = self.longest_time.max(ran.time);
            self.is_unsteady |= ran.steps != self.steps;
            self.is_unsteady |= has_sites && ran.reached != self.reached;
        }
        self.steps = self.steps.max(ran.steps);
        self.memory = self.memory.max(ran.memory);
        self.passes += 1;

        if has_sites {
            self.reached.extend(ran.reached);
            self.reached.sort_unstable();
            self.reached.dedup_by_key(|reached| reached.site);
            self.reached.shrink_to_fit();
        }
        if self.is_unsteady {
            // Its next run may bring other values to each site, so any arm may matter.
            for reached in &mut self.reached {
                reached.arms = u16::MAX;
            }
        }
    }
}

impl TestRunner<'_> {
    /// `advanced` is called three times for each test.
    pub fn survey(&self, sites: Sites, advanced: impl Fn() + Sync) -> Result<Vec<Surveyed>> {
        let surveyor = Surveyor {
            runner: self,
            sites,
        };
        let mut survey = surveyor.run_together(advanced)?;

        let slot = self.slot(0, TemporaryFiles::Shared)?;
        let has_any_written = self.restore()?;
        for (test, surveyed) in survey.iter_mut().enumerate() {
            surveyed.health = if surveyed.is_endless {
                let seconds = LONGEST_TEST.as_secs();
                Health::Failing(format!("it did not end in {seconds} seconds"))
            } else if surveyed.failures > 0 {
                surveyor.retry_alone(&slot, test, surveyed)?
            } else if has_any_written && surveyor.writes_to_copy(&slot, test)? {
                Health::SoundAlone
            } else {
                Health::Sound
            };
        }
        Ok(survey)
    }
}

struct Surveyor<'a> {
    runner: &'a TestRunner<'a>,
    sites: Sites,
}

impl Surveyor<'_> {
    /// Runs each test three times, among the others.
    fn run_together(&self, advanced: impl Fn() + Sync) -> Result<Vec<Surveyed>> {
        let count = self.runner.built.tests.len();
        let survey = Mutex::new(vec![Surveyed::default(); count]);
        let locked = || survey.lock().unwrap_or_else(PoisonError::into_inner);
        let run_and_add = |slot: &Slot, test: usize, notes: Notes| {
            let is_done = self.is_done(&locked()[test]);
            if !is_done {
                let ran = self.run(slot, test, notes)?;
                locked()[test].add(ran, notes);
            }
            advanced();
            Ok(())
        };

        let files = TemporaryFiles::Shared;
        self.runner.spread(count, files, |slot, test| {
            run_and_add(slot, test, Notes::Sites)
        })?;

        // Neighbouring jobs go to different threads, so here each test runs beside itself.
        self.runner.spread(2 * count, files, |slot, job| {
            let notes = [Notes::Sites, Notes::Pace][job % 2];
            run_and_add(slot, job / 2, notes)
        })?;

        Ok(survey.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    fn is_done(&self, test: &Surveyed) -> bool {
        let last_site = test.reached.last().map(|reached| reached.site);
        test.is_endless || (test.passes > 0 && last_site < self.sites.first_wanted)
    }

    /// Finds out what is wrong with a test that has failed among the others.
    fn retry_alone(&self, slot: &Slot, test: usize, surveyed: &mut Surveyed) -> Result<Health> {
        let failures_together = surveyed.failures;
        let mut output = String::new();
        for _ in 0..RETRIES {
            let mut ran = self.run(slot, test, Notes::SitesAndOutput)?;
            output = std::mem::take(&mut ran.output);
            surveyed.add(ran, Notes::SitesAndOutput);
        }
        self.runner.restore()?;

        Ok(if surveyed.passes == 0 {
            Health::Failing(output)
        } else if surveyed.failures == failures_together {
            Health::SoundAlone
        } else {
            Health::Flaky
        })
    }

    fn writes_to_copy(&self, slot: &Slot, test: usize) -> Result<bool> {
        self.run(slot, test, Notes::Pace)?;
        self.runner.restore()
    }

    fn run(&self, slot: &Slot, test: usize, notes: Notes) -> Result<Ran> {
        let mut orders = Orders {
            watched: self.sites.count.into(),
            mutant: WATCHING,
            budget: u64::MAX,
            memory: self.runner.memory(),
        };
        if notes == Notes::Pace {
            // With no site watched at all, the runner would take this for a build with no runtime.
            orders.watched = 1;
            orders.mutant = 0;
        }

        let run = Run {
            tests: &[test as u32],
            orders,
            limit: LONGEST_TEST,
            usual_memory: None,
            keeps_output: notes == Notes::SitesAndOutput,
        };
        self.runner.run(slot, &run)
    }
}
