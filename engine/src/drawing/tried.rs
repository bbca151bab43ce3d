//! Counts what a search has done with one routine, and decides when that is enough.

use super::runner::Runner;
use repok_harness::Judged;
use repok_model::finding::Exhausted;
use std::collections::BTreeSet;

/// A routine is given up once this many of its tests have hung or crashed, since each is slow.
const MOST_CRASHES: u32 = 50;

/// In a search for faults, a routine gets this many tests a round, and more while it finds new ways.
const TESTS_A_ROUND: usize = 300;
/// It is left alone after this many rounds without one.
const IDLE_ROUNDS: u64 = 6;
/// A law is broken by values that take no new way, so it is given longer.
const IDLE_ROUNDS_OF_LAW: u64 = 18;

/// What has been done with one routine.
#[derive(Default)]
pub struct Tried {
    /// How many tests have called it.
    pub calls: u64,
    /// How many tests have met the mutants.
    pub tests: u64,
    /// The length of their longest text or list.
    pub longest: usize,
    /// The sites that they reached.
    pub sites: BTreeSet<u32>,
    /// The outcomes of decisions that its tests have taken, in making their arguments too.
    pub outcomes: BTreeSet<u32>,
    /// Why it is not called, or no longer.
    pub refusal: Option<String>,
    /// How far all of its inputs have been tried.
    pub exhausted: Option<Exhausted>,
    crashes: u32,
    is_law: bool,
    /// The rounds since `outcomes` last grew.
    idle_rounds: u64,
}

impl Tried {
    pub(super) fn new(runner: &Runner, routine: usize) -> Tried {
        let mut refusal = runner.program.refusal(routine).map(|error| error.message);
        if !runner.inputs.can_call(routine) {
            refusal.get_or_insert("its arguments cannot be made".into());
        }
        Tried {
            refusal,
            is_law: runner.program.plan.subject.routines[routine].law.is_some(),
            ..Tried::default()
        }
    }

    /// Its tests in the next round of a search for faults.
    pub(super) fn next_share(&mut self) -> usize {
        self.idle_rounds += 1;
        match self.idle_rounds {
            _ if self.refusal.is_some() => 0,
            1 => 2 * TESTS_A_ROUND,
            2..=IDLE_ROUNDS => TESTS_A_ROUND,
            ..=IDLE_ROUNDS_OF_LAW if self.is_law => TESTS_A_ROUND,
            _ => 0,
        }
    }

    pub(super) fn count_crash(&mut self) {
        self.crashes += 1;
        if self.crashes > MOST_CRASHES {
            self.refusal
                .get_or_insert_with(|| "it hangs or crashes on many inputs".into());
        }
    }

    /// Adds a job of the routine's tests, and says whether its kills can be trusted.
    pub(super) fn add(&mut self, tests: usize, longest: usize, judged: &Judged) -> bool {
        if judged.unstable {
            self.refusal = Some("its results differ from run to run".into());
            return false;
        }

        self.tests += tests as u64;
        self.longest = self.longest.max(longest);
        self.sites.extend(&judged.reached);
        true
    }

    /// Adds the outcomes of decisions that a test took, and says whether any is new.
    pub(super) fn take(&mut self, outcomes: Vec<u32>) -> bool {
        let known = self.outcomes.len();
        self.outcomes.extend(outcomes);

        let has_new = self.outcomes.len() > known;
        if has_new {
            self.idle_rounds = 0;
        }
        has_new
    }

    /// Forgets all that was tried, since none of it may be kept.
    pub(super) fn refuse(&mut self, reason: &str) {
        *self = Tried {
            refusal: Some(reason.into()),
            ..Tried::default()
        };
    }
}
