//! Runs each test on the unmutated code, to learn whether it can judge, what it costs and what it reaches.

use super::TestRunner;
use super::runner::{Ran, Run, Slot};
use repok_model::Result;
use repok_model::channel::WATCHING;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

/// An unmutated test that takes longer has failed.
const LONGEST_TEST: Duration = Duration::from_secs(600);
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

#[derive(Clone, Default)]
pub struct Surveyed {
    pub health: Health,
    /// The sites that it reaches in order, each with the arms that may change what it does.
    pub reached: Vec<(u32, u16)>,
    /// The least and the most of its runs.
    pub time: (Duration, Duration),
    pub(super) steps: u64,
    /// Whether its runs differ, as with threads, clocks or random numbers.
    pub(super) is_unsteady: bool,
    passes: u32,
    failures: u32,
    is_endless: bool,
}

impl Surveyed {
    pub fn can_judge(&self) -> bool {
        matches!(self.health, Health::Sound | Health::SoundAlone)
    }

    fn add(&mut self, ran: Ran, is_watched: bool) {
        if ran.failure.is_some() {
            (self.failures, self.is_endless) = (self.failures + 1, self.is_endless || ran.is_late);
            return;
        }
        self.is_unsteady |= self.passes > 0
            && (ran.steps != self.steps || (is_watched && ran.reached != self.reached));
        self.time = if self.passes == 0 {
            (ran.time, ran.time)
        } else {
            (self.time.0.min(ran.time), self.time.1.max(ran.time))
        };
        (self.steps, self.passes) = (self.steps.max(ran.steps), self.passes + 1);
        self.reached.extend(ran.reached);
        self.reached.sort_unstable();
        self.reached.dedup_by_key(|site| site.0);
        self.reached.shrink_to_fit();
        // Its next run may bring other values to each site.
        self.reached
            .iter_mut()
            .filter(|_| self.is_unsteady)
            .for_each(|site| site.1 = u16::MAX);
    }
}

impl TestRunner<'_> {
    /// `sites` is the number of the build's sites. `advanced` is called three times for each test.
    pub fn survey(&self, sites: u32, advanced: impl Fn() + Sync) -> Result<Vec<Surveyed>> {
        let count = self.built.tests.len();
        let all = Mutex::new(vec![Surveyed::default(); count]);
        let run = |slot: &Slot, test: usize, is_watched: bool, keeps_output| {
            let orders = if is_watched {
                self.orders(sites, WATCHING, u64::MAX)
            } else {
                self.orders(1, 0, u64::MAX)
            };
            let ran = self.run(
                slot,
                &Run {
                    tests: &[test as u32],
                    orders,
                    limit: LONGEST_TEST,
                    keeps_output,
                },
            )?;
            Ok(if is_watched {
                ran
            } else {
                Ran {
                    reached: Vec::new(),
                    ..ran
                }
            })
        };
        let locked = || all.lock().unwrap_or_else(PoisonError::into_inner);
        let note = |slot: &Slot, test: usize, is_watched| {
            if !locked()[test].is_endless {
                let ran = run(slot, test, is_watched, false)?;
                locked()[test].add(ran, is_watched);
            }
            advanced();
            Ok(())
        };
        // Files are not cleaned up between these runs, so that a test which remembers its last run shows. The
        // second pass runs each test beside itself.
        self.spread(count, true, |slot, test| note(slot, test, true))?;
        self.spread(2 * count, true, |slot, job| {
            note(slot, job / 2, job % 2 == 0)
        })?;
        let (mut all, slot) = (std::mem::take(&mut *locked()), self.slot(0, true)?);
        let has_written = self.restore()?;
        for (test, own) in all.iter_mut().enumerate() {
            if own.is_endless {
                own.health = Health::Failing(format!(
                    "it did not end in {} seconds",
                    LONGEST_TEST.as_secs()
                ));
            } else if own.failures > 0 {
                let (before, mut output) = (own.failures, String::new());
                for _ in 0..RETRIES {
                    let mut ran = run(&slot, test, true, true)?;
                    output = std::mem::take(&mut ran.output);
                    own.add(ran, true);
                }
                own.health = match (own.passes, own.failures - before) {
                    (0, _) => Health::Failing(output),
                    (_, 0) => Health::SoundAlone,
                    _ => Health::Flaky,
                };
                self.restore()?;
            } else if has_written {
                run(&slot, test, false, false)?;
                own.health = if self.restore()? {
                    Health::SoundAlone
                } else {
                    Health::Sound
                };
            }
        }
        Ok(all)
    }
}
