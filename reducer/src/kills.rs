//! What follows from a kill matrix: the score of any part of its suite, and its dominator mutants.

use crate::cover::minimal_sets;
use crate::permutation::Shuffled;
use repok_model::id::MutantId;
use repok_model::mutant::{Score, Status, Verdict};
use repok_model::suite::Sequence;
use std::collections::{BTreeMap, HashMap, HashSet};

/// A suite's kill matrix, indexed by mutant.
pub struct Kills<'a> {
    score: &'a Score,
    /// For each killed mutant, one verdict for each test that kills it.
    by_mutant: BTreeMap<&'a MutantId, Vec<&'a Verdict>>,
}

impl<'a> Kills<'a> {
    /// `None` if the score has no matrix.
    pub fn of(score: &'a Score) -> Option<Kills<'a>> {
        let mut by_mutant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for kill in score.matrix.as_ref()? {
            by_mutant.entry(&kill.mutant).or_default().push(kill);
        }
        Some(Kills { score, by_mutant })
    }

    /// For each mutant that `tests` kill, the positions of its killers among them, in ascending
    /// order. `tests` must ascend too.
    pub fn killers(&self, tests: &[u64]) -> Vec<Vec<u32>> {
        let mut killers = Vec::new();
        for kills in self.by_mutant.values() {
            let mut positions: Vec<u32> = kills
                .iter()
                .filter_map(|kill| tests.binary_search(&kill.test?).ok())
                .map(|position| position as u32)
                .collect();
            if !positions.is_empty() {
                positions.sort_unstable();
                killers.push(positions);
            }
        }
        killers
    }

    /// The number of killed mutants that no harder one stands for. Whichever tests kill those also
    /// kill the rest.
    pub fn dominators(&self, tests: &[u64]) -> u64 {
        minimal_sets(self.killers(tests)).len() as u64
    }

    /// The score that the tests in `kept` would get by themselves. It comes with the kills of
    /// `draws` random suites of that size, which are drawn from `parent`.
    pub fn score(&self, kept: &dyn Sequence, parent: &dyn Sequence, draws: u64) -> Score {
        let kept_tests = first_tests(kept, kept.size());
        let verdicts = self.score.verdicts.iter();
        let verdicts = verdicts.map(|verdict| self.verdict_within(verdict, &kept_tests));

        let random_kills = (1..=draws).map(|seed| {
            let drawn = first_tests(&Shuffled::new(parent, seed), kept.size());
            self.count_killed(&drawn)
        });

        let positions: HashMap<u64, u64> =
            (0..kept.size()).map(|at| (kept.test(at), at + 1)).collect();
        let first_killer = |kills: &Vec<&Verdict>| {
            kills
                .iter()
                .filter_map(|kill| positions.get(&kill.test?))
                .min()
        };

        Score {
            kill_positions: Some(self.by_mutant.values().filter_map(first_killer).sum()),
            draws: random_kills.collect(),
            shard: self.score.shard,
            ..Score::new(self.score.oracle, verdicts.collect(), None)
        }
    }

    /// What becomes of the whole suite's verdict on a mutant when only `tests` run.
    fn verdict_within(&self, whole: &Verdict, tests: &HashSet<u64>) -> Verdict {
        let mut kills = self.by_mutant.get(&whole.mutant).into_iter().flatten();
        match kills.find(|kill| is_by_any(kill, tests)) {
            Some(&kill) => kill.clone(),
            None if whole.status.is_killed() => Verdict {
                status: Status::Alive,
                test: None,
                ..whole.clone()
            },
            None => whole.clone(),
        }
    }

    fn count_killed(&self, tests: &HashSet<u64>) -> u64 {
        self.by_mutant
            .values()
            .filter(|kills| kills.iter().any(|kill| is_by_any(kill, tests)))
            .count() as u64
    }
}

fn first_tests(suite: &dyn Sequence, count: u64) -> HashSet<u64> {
    (0..count).map(|position| suite.test(position)).collect()
}

fn is_by_any(kill: &Verdict, tests: &HashSet<u64>) -> bool {
    kill.test.is_some_and(|test| tests.contains(&test))
}

#[cfg(test)]
mod tests {
    use super::*;
    use repok_model::mutant::Oracle;

    fn verdict(mutant: &str, status: Status, test: Option<u64>) -> Verdict {
        Verdict {
            mutant: MutantId(mutant.into()),
            status,
            test,
        }
    }

    /// Test 0 kills `a` and `b`, test 1 kills `c`, test 2 kills `a`, and none reaches `d`.
    fn whole_score() -> Score {
        let matrix = [("a", 2), ("a", 0), ("b", 0), ("c", 1)]
            .map(|(mutant, test)| verdict(mutant, Status::Killed, Some(test)));
        let mut verdicts = matrix[1..].to_vec();
        verdicts.push(verdict("d", Status::Unreached, None));
        Score {
            shard: "1/2".parse().ok(),
            ..Score::new(Oracle::Result, verdicts, Some(matrix.into()))
        }
    }

    #[test]
    fn killers_are_positions_among_the_given_tests() {
        let whole = whole_score();
        let kills = Kills::of(&whole).unwrap();

        assert_eq!(kills.killers(&[0, 1, 2]), [vec![0, 2], vec![0], vec![1]]);
        assert_eq!(kills.killers(&[2]), [[0]]);
        assert_eq!(kills.dominators(&[0, 1, 2]), 2);
    }

    #[test]
    fn a_part_of_a_suite_is_scored_from_the_matrix() {
        let whole = whole_score();
        let part = Kills::of(&whole).unwrap().score(&vec![2], &(0..3), 9);

        let verdicts = part.verdicts.iter();
        let found: Vec<_> = verdicts.map(|kill| (kill.status, kill.test)).collect();
        let expected = [
            (Status::Killed, Some(2)),
            (Status::Alive, None),
            (Status::Alive, None),
            (Status::Unreached, None),
        ];
        assert_eq!(found, expected);
        assert!(part.matrix.is_none());
        assert_eq!(part.shard, whole.shard);

        let kills_of_test = [2, 1, 1];
        let drawn = (1..=9).map(|seed| Shuffled::new(&(0..3), seed).test(0));
        let drawn_kills: Vec<u64> = drawn.map(|test| kills_of_test[test as usize]).collect();
        assert_eq!(part.draws, drawn_kills);
    }
}
