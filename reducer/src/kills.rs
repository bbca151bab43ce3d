//! What follows from a kill matrix: the score of any part of its suite, and its dominator mutants.

use crate::Shuffled;
use crate::cover::minimal;
use repok_model::id::MutantId;
use repok_model::mutant::{Score, Status, Verdict};
use repok_model::suite::Sequence;
use std::collections::{BTreeMap, HashSet};

pub struct Kills<'a> {
    score: &'a Score,
    by_mutant: BTreeMap<&'a MutantId, Vec<&'a Verdict>>,
}

impl<'a> Kills<'a> {
    /// `None` if the score has no matrix.
    pub fn of(score: &'a Score) -> Option<Kills<'a>> {
        let mut by_mutant: BTreeMap<_, Vec<_>> = BTreeMap::new();
        score
            .matrix
            .as_ref()?
            .iter()
            .for_each(|kill| by_mutant.entry(&kill.mutant).or_default().push(kill));
        Some(Kills { score, by_mutant })
    }

    /// For each mutant that is killed, the positions of its killers among the suite's tests, which ascend.
    pub fn killers(&self, tests: &[u64]) -> Vec<Vec<u32>> {
        let positions = |kills: &Vec<&Verdict>| {
            let mut all: Vec<u32> = kills
                .iter()
                .filter_map(|kill| Some(tests.binary_search(&kill.test?).ok()? as u32))
                .collect();
            all.sort_unstable();
            all
        };
        self.by_mutant
            .values()
            .map(positions)
            .filter(|all| !all.is_empty())
            .collect()
    }

    /// The number of killed mutants that no other stands for: whichever tests kill those kill the rest.
    pub fn dominators(&self, tests: &[u64]) -> u64 {
        minimal(self.killers(tests)).len() as u64
    }

    /// The score of some of the tests, beside `draws` random suites of as many of them `all`.
    pub fn score(&self, kept: &dyn Sequence, all: &dyn Sequence, draws: u64) -> Score {
        let is_kept: HashSet<u64> = (0..kept.size())
            .map(|position| kept.test(position))
            .collect();
        let verdict = |whole: &Verdict| {
            let mut kills = self.by_mutant.get(&whole.mutant).into_iter().flatten();
            match kills.find(|kill| kill.test.is_some_and(|test| is_kept.contains(&test))) {
                Some(&kill) => kill.clone(),
                None if whole.status.is_killed() => Verdict {
                    status: Status::Alive,
                    test: None,
                    ..whole.clone()
                },
                None => whole.clone(),
            }
        };
        let drawn = |seed| {
            let order = Shuffled::new(all, seed);
            let is_drawn: HashSet<u64> = (0..kept.size())
                .map(|position| order.test(position))
                .collect();
            let is_killed = |kills: &&Vec<&Verdict>| {
                kills
                    .iter()
                    .any(|kill| kill.test.is_some_and(|test| is_drawn.contains(&test)))
            };
            self.by_mutant.values().filter(is_killed).count() as u64
        };
        Score {
            draws: (1..=draws).map(drawn).collect(),
            shard: self.score.shard,
            ..Score::new(
                self.score.oracle,
                self.score.verdicts.iter().map(verdict).collect(),
                None,
            )
        }
    }
}

#[test]
fn a_part_of_a_suite_is_scored_from_the_matrix() {
    let verdict = |mutant: &str, status, test| Verdict {
        mutant: MutantId(mutant.into()),
        status,
        test,
    };
    let kills = [("a", 2), ("a", 0), ("b", 0), ("c", 1)]
        .map(|(mutant, test)| verdict(mutant, Status::Killed, Some(test)));
    let verdicts = [&kills[1..], &[verdict("d", Status::Unreached, None)]].concat();
    let shard = "1/2".parse().ok();
    let whole = Score {
        shard,
        ..Score::new(
            repok_model::mutant::Oracle::Result,
            verdicts,
            Some(kills.into()),
        )
    };
    let kills = Kills::of(&whole).unwrap();
    assert_eq!(
        [kills.killers(&[0, 1, 2]), kills.killers(&[2])],
        [vec![vec![0, 2], vec![0], vec![1]], vec![vec![0]]]
    );
    assert_eq!(kills.dominators(&[0, 1, 2]), 2);

    let part = kills.score(&vec![2], &(0..3), 9);
    assert_eq!(
        Vec::from_iter(part.verdicts.iter().map(|own| (own.status, own.test))),
        [
            (Status::Killed, Some(2)),
            (Status::Alive, None),
            (Status::Alive, None),
            (Status::Unreached, None)
        ]
    );
    assert!(part.matrix.is_none());
    let drawn = (1..=9).map(|seed| [2, 1, 1][Shuffled::new(&(0..3), seed).test(0) as usize]);
    assert_eq!((part.draws, part.shard), (Vec::from_iter(drawn), shard));
}
