//! Works out which verdicts are about to decide the exit code, and how often each must be repeated.
//!
//! A verdict that comes of chance is unsteady, and counts for neither `--baseline` nor
//! `--min-score`. Only reruns can show one, and they are dear. So they go where they can change the
//! result: to the live mutants of a gate that fails, and to the kills of one that passes.
//!
//! If the result changes only once ten verdicts prove unsteady, each needs a tenth of the reruns,
//! since all ten would have to hide.

use crate::baseline::Baseline;
use repok_model::criterion::Percent;
use repok_model::id::MutantId;
use repok_model::mutant::{Status, Verdict};
use std::collections::BTreeSet;

/// A gate is settled by this many reruns that bring no surprise. A verdict that comes out the other
/// way once in five times hides from them in one run of 7,500.
pub const RERUNS: usize = 40;

/// Under a baseline, each kill is repeated at least this often. A flaky test may have made it, and
/// would let a new live mutant pass.
const RERUNS_OF_KILL: usize = 2;

/// What the user requires of a score. The default requires nothing.
#[derive(Default)]
pub struct Gate {
    min_score: Option<Percent>,
    baseline: Option<Accepted>,
}

struct Accepted {
    listed: BTreeSet<MutantId>,
    /// A baseline that is being updated accepts the others too.
    accepts_all: bool,
}

/// Whether more verdicts will follow those that are at hand.
#[derive(Clone, Copy, PartialEq)]
pub enum Tally {
    Final,
    Partial,
}

impl Gate {
    pub fn new(min_score: Option<Percent>, baseline: &Baseline) -> Gate {
        Gate {
            min_score,
            baseline: baseline.path().map(|_| Accepted {
                listed: baseline.mutants().cloned().collect(),
                accepts_all: baseline.is_updating(),
            }),
        }
    }

    /// For each verdict, how often it must come out the same again before it is believed.
    pub(super) fn reruns(&self, verdicts: &[Verdict], tally: Tally) -> Vec<usize> {
        let mut plan = Plan {
            verdicts,
            reruns: vec![0; verdicts.len()],
        };
        if let Some(accepted) = &self.baseline {
            plan.add_baseline(accepted);
        }
        if let Some(least) = self.min_score {
            plan.add_min_score(least, tally);
        }
        plan.reruns
    }
}

struct Plan<'a> {
    verdicts: &'a [Verdict],
    reruns: Vec<usize>,
}

impl Plan<'_> {
    fn add_baseline(&mut self, accepted: &Accepted) {
        let is_listed = |verdict: &Verdict| accepted.listed.contains(&verdict.mutant);
        if !accepted.accepts_all {
            self.doubt_all(|verdict| verdict.status.is_alive() && !is_listed(verdict));
        }

        // A mutant that died by chance must enter the baseline, or stay there.
        self.doubt_all(|verdict| verdict.status.is_killed() && is_listed(verdict));

        // A timeout is slow to repeat, and no mere failure of a flaky test.
        let is_failure =
            |verdict: &Verdict| matches!(verdict.status, Status::Killed | Status::Crashed);
        self.doubt_all(is_failure);
        self.require(RERUNS_OF_KILL, is_failure);
    }

    fn add_min_score(&mut self, least: Percent, tally: Tally) {
        let is_killed = |verdict: &Verdict| verdict.status.is_killed();
        let is_alive = |verdict: &Verdict| verdict.status.is_alive();
        if tally == Tally::Partial {
            // The margin is not known yet, so any one verdict may decide.
            self.require(RERUNS, |verdict| is_killed(verdict) || is_alive(verdict));
            return;
        }

        let killed = self.count(is_killed);
        let alive = self.count(is_alive);
        let is_met =
            |killed: usize, alive: usize| least.is_met_by(killed as u64, (killed + alive) as u64);
        if is_met(killed, alive) {
            if let Some(margin) = (1..=killed).find(|lost| !is_met(killed - lost, alive)) {
                self.require(RERUNS.div_ceil(margin), is_killed);
            }
        } else if let Some(margin) = (1..=alive).find(|lost| is_met(killed, alive - lost)) {
            self.require(RERUNS.div_ceil(margin), is_alive);
        }
    }

    /// Shares the reruns out among some verdicts.
    fn doubt_all(&mut self, is_doubted: impl Fn(&Verdict) -> bool) {
        let doubted = self.count(&is_doubted).max(1);
        self.require(RERUNS.div_ceil(doubted), is_doubted);
    }

    fn require(&mut self, least: usize, is_doubted: impl Fn(&Verdict) -> bool) {
        for (verdict, reruns) in self.verdicts.iter().zip(&mut self.reruns) {
            if is_doubted(verdict) {
                *reruns = least.max(*reruns);
            }
        }
    }

    fn count(&self, is_counted: impl Fn(&Verdict) -> bool) -> usize {
        let verdicts = self.verdicts.iter();
        verdicts.filter(|verdict| is_counted(verdict)).count()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use Status::{Alive, Killed, Timeout, Unreached, Unsteady};

    /// Each mutant's id is its position.
    fn reruns(gate: &Gate, statuses: &[Status]) -> Vec<usize> {
        let verdict = |(position, &status): (usize, &Status)| Verdict {
            mutant: MutantId(position.to_string()),
            status,
            test: None,
        };
        let verdicts: Vec<Verdict> = statuses.iter().enumerate().map(verdict).collect();
        gate.reruns(&verdicts, Tally::Final)
    }

    #[test]
    fn a_score_repeats_the_side_that_could_turn_it_and_less_the_wider_its_margin() {
        let statuses = [Killed, Killed, Timeout, Alive, Unreached, Unsteady];
        let under = |least: &str| {
            let gate = Gate::new(least.parse().ok(), &Baseline::default());
            reruns(&gate, &statuses)
        };

        assert_eq!(under("none"), [0; 6]);
        assert_eq!(under("0"), [0; 6]);
        assert_eq!(under("50"), [20, 20, 20, 0, 0, 0]);
        assert_eq!(under("60"), [40, 40, 40, 0, 0, 0]);
        assert_eq!(under("61"), [0, 0, 0, 40, 40, 0]);
        assert_eq!(under("100"), [0, 0, 0, 20, 20, 0]);
    }

    #[test]
    fn a_baseline_repeats_new_live_mutants_and_those_that_it_would_drop() {
        let mut statuses = vec![Alive, Killed, Alive, Unreached, Timeout];
        statuses.extend([Killed; 100]);
        let under = |accepts_all| {
            let listed = ["0", "1"].map(|id| MutantId(id.into())).into();
            let gate = Gate {
                min_score: None,
                baseline: Some(Accepted {
                    listed,
                    accepts_all,
                }),
            };
            reruns(&gate, &statuses)
        };

        assert_eq!(under(false)[..6], [0, 40, 20, 20, 0, 2]);
        assert_eq!(under(true)[..6], [0, 40, 0, 0, 0, 2]);
    }
}
