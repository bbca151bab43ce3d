//! Turns what the workers saw into a suite's score.

use crate::program::Mutated;
use repok_harness::Judged;
use repok_model::mutant::{Oracle, Score, Status, Verdict};
use repok_model::shard::Shard;
use repok_model::suite::{Sequence, Suite};
use repok_mutator::Seeded;

/// What the scores of one routine's suites have in common.
pub struct Verdicts<'a> {
    pub mutated: &'a Mutated<'a>,
    pub mutants: &'a [&'a Seeded],
    /// The kills of each random ordering of all the tests.
    pub draws: &'a [Judged],
    pub oracle: Oracle,
    pub shard: Option<Shard>,
}

impl Verdicts<'_> {
    /// `judged` is what running the suite's tests in `order` gave.
    pub fn score(&self, suite: &Suite, order: &dyn Sequence, judged: &Judged) -> Score {
        let verdicts = self
            .mutants
            .iter()
            .map(|seeded| self.verdict(seeded, order, judged))
            .collect();

        // The start of a random ordering is a random suite of any size.
        let kills_within = |draw: &Judged| {
            let kills = draw
                .kills
                .values()
                .filter(|kill| kill.position < suite.tests);
            kills.count() as u64
        };
        let draws = match suite.rule {
            Some(_) => self.draws.iter().map(kills_within).collect(),
            None => Vec::new(),
        };

        // The full suite is run in a shuffled order, which is not its own.
        let switches = self
            .mutants
            .iter()
            .filter_map(|seeded| self.mutated.switch(seeded));
        let positions = switches.filter_map(|switch| Some(judged.kills.get(&switch)?.position + 1));
        Score {
            kill_positions: suite.rule.is_some().then(|| positions.sum()),
            draws,
            shard: self.shard,
            ..Score::new(self.oracle, verdicts, None)
        }
    }

    fn verdict(&self, seeded: &Seeded, order: &dyn Sequence, judged: &Judged) -> Verdict {
        let (status, test) = match seeded.switch(&self.mutated.program.patch) {
            Err(status) => (status, None),
            Ok(switch) => match judged.kills.get(&switch) {
                Some(kill) => (Status::of(&kill.fault), Some(order.test(kill.position))),
                None if judged.has_met(switch.site) => (Status::Alive, None),
                None => (Status::Unreached, None),
            },
        };
        Verdict {
            mutant: seeded.mutant.id.clone(),
            status,
            test,
        }
    }
}
