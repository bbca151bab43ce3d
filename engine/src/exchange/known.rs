//! Joins what several files say of the same named tests, and stores that.
//!
//! The *parts* of such knowledge are the kills, the coverage and the times. A file adds its parts to those
//! that its subject has, and replaces one only with the user's leave.

use super::{Destination, Import, foreign_set, named_suite};
use crate::own::Stored;
use crate::stored::Tests;
use repok_data::{Database, Findings};
use repok_model::cargo::OwnTest;
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::{Mutant, Score, Status};
use repok_model::suite::{Filter, Requirement, Suite, TestSet};
use repok_model::{Error, Location, Result, counted};
use std::collections::{BTreeSet, HashMap};

/// Times are stored to a ten-thousandth of a second.
const ROUNDING: f64 = 0.6e-4;

pub struct Known {
    /// The time of a test is 0 if it is not known.
    pub tests: Vec<OwnTest>,
    pub score: Option<Score>,
    pub requirements: Vec<Requirement>,
}

/// The tests that a subject has been given, if any.
pub(super) fn imported_set(
    database: &Database,
    destination: &Destination,
) -> Result<Option<TestSet>> {
    let setting = destination.setting("matrix");
    let sets = database.test_sets(&Filter::default())?;
    Ok(sets.into_iter().find(|set| set.setting == setting))
}

impl Known {
    /// `content` is a digest of the file's rows.
    pub(super) fn store(
        mut self,
        import: &Import,
        database: &Database,
        destination: &Destination,
        mut content: Digest,
    ) -> Result<Suite> {
        let mut lasting = Vec::new();
        if let Some((earlier_set, earlier)) = self.earlier_to_join(import, database, destination)? {
            self.number_after(import, &earlier.tests)?;

            // After a contradiction the earlier set stays, so that `identify` asks for leave to replace it.
            if !self.contradicts(&earlier) {
                if !self.adds_to(&earlier) {
                    return named_suite(database, &earlier_set, &destination.suite);
                }
                lasting = lasting_suites(database, &earlier_set, self.tests.len())?;
                database.drop_test_set(&earlier_set.id)?;
            }
            content.add(&earlier_set.id.0);
            self.keep_parts_of(earlier);
        }

        let mut set = TestSet {
            listed: Some(self.tests.len() as u64),
            ..foreign_set(destination.setting("matrix"))
        };
        import.identify(database, &mut set, &destination.suite, content)?;
        self.put(database, set, &destination.suite, lasting)
    }

    /// What the subject has already, if some of that must be kept beside this file.
    fn earlier_to_join(
        &self,
        import: &Import,
        database: &Database,
        destination: &Destination,
    ) -> Result<Option<(TestSet, Known)>> {
        let Some(set) = imported_set(database, destination)? else {
            return Ok(None);
        };
        let earlier = Known::load(database, &set)?;

        let starts_afresh = import.replaces && !self.shares_a_test_with(&earlier);
        let is_joined = self.lacks_part_of(&earlier) && !starts_afresh;
        Ok(is_joined.then_some((set, earlier)))
    }

    /// Stores the tests as the suite `name`, and makes the `lasting` suites of an earlier set again.
    fn put(
        self,
        database: &Database,
        set: TestSet,
        name: &str,
        lasting: Vec<Suite>,
    ) -> Result<Suite> {
        database.put_own_tests(&set, &self.tests)?;
        database.put_requirements(&set.id, &self.requirements)?;
        let named = named_suite(database, &set, name)?;

        let tests = Tests::load(database, &set)?;
        let mut suites = vec![named.clone()];
        for Suite { rule, name, .. } in lasting {
            if let Some(rule) = rule {
                suites.push(tests.reduce(&rule, &name)?);
            }
        }

        // Any suite but the full one is a part of that, and needs its own score.
        if let Some(score) = self.score {
            let stored = put_score(database, set, score)?;
            for part in suites.iter().filter(|suite| suite.rule.is_some()) {
                stored.score_part(database, part)?;
            }
        }
        Ok(named)
    }

    fn load(database: &Database, set: &TestSet) -> Result<Known> {
        let score = Stored::load(database, set.clone())?.map(|stored| stored.score);
        Ok(Known {
            tests: database.own_tests(&set.id)?,
            score: score.filter(|score| !score.verdicts.is_empty()),
            requirements: database.requirements(set)?,
        })
    }

    fn lacks_part_of(&self, other: &Known) -> bool {
        (self.score.is_none() && other.score.is_some())
            || (self.requirements.is_empty() && !other.requirements.is_empty())
            || (other.has_times() && !self.has_times())
    }

    fn shares_a_test_with(&self, other: &Known) -> bool {
        let names = BTreeSet::from_iter(other.tests.iter().map(|test| &test.name));
        self.tests.iter().any(|test| names.contains(&test.name))
    }

    fn has_times(&self) -> bool {
        self.tests.iter().any(|test| test.seconds > 0.0)
    }

    /// Gives each of the `earlier` tests the number that it has there. Any others follow.
    fn number_after(&mut self, import: &Import, earlier: &[OwnTest]) -> Result<()> {
        let known: HashMap<&str, u32> =
            earlier.iter().map(|test| &test.name[..]).zip(0..).collect();
        let untimed = |test: &OwnTest| OwnTest {
            seconds: 0.0,
            ..test.clone()
        };
        let mut tests: Vec<OwnTest> = earlier.iter().map(untimed).collect();

        let mut numbers = Vec::new();
        for test in self.tests.drain(..) {
            let number = known
                .get(&test.name[..])
                .copied()
                .unwrap_or(tests.len() as u32);
            match tests.get_mut(number as usize) {
                Some(place) => *place = test,
                None => tests.push(test),
            }
            numbers.push(number);
        }
        check_shared(import, &tests[earlier.len()..], numbers.len())?;
        self.tests = tests;

        for requirement in &mut self.requirements {
            requirement
                .tests
                .iter_mut()
                .for_each(|test| *test = numbers[*test as usize]);
            requirement.tests.sort_unstable();
        }
        if let Some(score) = &mut self.score {
            for verdict in score
                .verdicts
                .iter_mut()
                .chain(score.matrix.iter_mut().flatten())
            {
                verdict.test = verdict.test.map(|test| numbers[test as usize].into());
            }
        }
        Ok(())
    }

    /// Whether a part that both have differs. Their tests are numbered alike.
    fn contradicts(&self, other: &Known) -> bool {
        let scores = self.score.as_ref().zip(other.score.as_ref());
        let kills_differ = scores.is_some_and(|(ours, theirs)| kills(ours) != kills(theirs));

        let [ours, theirs] = [self, other].map(|it| BTreeSet::from_iter(&it.requirements));
        let coverage_differs = !ours.is_empty() && !theirs.is_empty() && ours != theirs;

        let mut times = self
            .tests
            .iter()
            .zip(&other.tests)
            .map(|(a, b)| (a.seconds, b.seconds));
        let times_differ = times.any(|(a, b)| a > 0.0 && b > 0.0 && (a - b).abs() > ROUNDING);
        kills_differ || coverage_differs || times_differ
    }

    fn adds_to(&self, other: &Known) -> bool {
        let mut tests = self.tests.iter().zip(&other.tests);
        self.tests.len() > other.tests.len()
            || (self.score.is_some() && other.score.is_none())
            || (!self.requirements.is_empty() && other.requirements.is_empty())
            || tests.any(|(ours, theirs)| ours.seconds > ROUNDING && theirs.seconds == 0.0)
    }

    fn keep_parts_of(&mut self, earlier: Known) {
        self.score = self.score.take().or(earlier.score);
        if self.requirements.is_empty() {
            self.requirements = earlier.requirements;
        }
        for (test, earlier) in self.tests.iter_mut().zip(earlier.tests) {
            if test.seconds == 0.0 {
                test.seconds = earlier.seconds;
            }
        }
    }
}

/// Files that spell their tests differently would give a suite that seems to lose every fault.
fn check_shared(import: &Import, unknown: &[OwnTest], in_file: usize) -> Result<()> {
    let Some(OwnTest { name, .. }) = unknown.first() else {
        return Ok(());
    };
    if unknown.len() == in_file {
        let message =
            format!("no test of this file, such as `{name}`, is among those that the subject has");
        return Err(Error::usage(message)
            .help("name the tests alike in each file, give another --subject, or --replace all that it has"));
    }

    let tests = counted(unknown.len() as u64, "test");
    let text =
        format!("the subject's earlier files say nothing of {tests} of this one, such as `{name}`");
    import.context.warning(&text, None);
    Ok(())
}

/// Every kill and every verdict, whatever their order.
fn kills(score: &Score) -> BTreeSet<(&MutantId, Status, Option<u64>)> {
    let kills = score
        .matrix
        .iter()
        .flatten()
        .map(|it| (&it.mutant, it.status, it.test));
    kills
        .chain(
            score
                .verdicts
                .iter()
                .map(|it| (&it.mutant, it.status, None)),
        )
        .collect()
}

/// The suites that stay what they are once a set has so many `tests`, each after its parent.
fn lasting_suites(database: &Database, set: &TestSet, tests: usize) -> Result<Vec<Suite>> {
    let mut left = database.suites(&set.id)?;
    let mut lasting = vec![left.remove(0)];
    let has_grown = Some(tests as u64) != set.listed;

    let mut parents = 0;
    while let Some(parent) = lasting.get(parents).map(|suite| suite.name.clone()) {
        let lasts = |suite: &mut Suite| {
            let rule = suite.rule.as_ref();
            rule.is_some_and(|rule| rule.from == parent && (rule.cover.is_some() || !has_grown))
        };
        lasting.extend(left.extract_if(.., lasts));
        parents += 1;
    }
    Ok(lasting)
}

fn put_score(database: &Database, set: TestSet, score: Score) -> Result<Stored> {
    let full = database.suites(&set.id)?.remove(0);
    let mut findings = Findings {
        mutants: score
            .verdicts
            .iter()
            .map(|it| placeless_mutant(&it.mutant))
            .collect(),
        scores: vec![(full.id, score)],
        ..Findings::default()
    };
    database.put_findings(&set.id, &set.fingerprint, &findings)?;

    let (_, score) = findings.scores.remove(0);
    let mutants = findings.mutants;
    Ok(Stored {
        set,
        mutants,
        score,
    })
}

/// A mutant of which only the name is known.
fn placeless_mutant(id: &MutantId) -> Mutant {
    Mutant {
        id: id.clone(),
        location: Location {
            file: String::new(),
            line: 0,
            column: 0,
        },
        function: String::new(),
        operator: String::new(),
        original: String::new(),
        replacement: String::new(),
    }
}
