//! Keeps the smallest test for each sort of difference between two versions.
//!
//! That two runs differ is only a lead. The difference may have come in with a call that made an
//! argument, and is then that call's. Or it may be chance, as the order of a `HashMap` is. So each
//! lead is [examined](Differences::examine) before it is kept.

use super::behaviour::{Behaviour, Reader};
use super::runner::Runner;
use super::versions::{Effort, Versions};
use super::workers::Outcome;
use crate::shrinking::Batch;
use repok_generator::fuzz::HUGE;
use repok_model::Result;
use repok_model::difference::Aspect;
use repok_model::protocol::Fault;
use repok_model::values::Test;
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet};

/// Each version must do the same in this many runs. Of two orders that are equally likely, one lead in
/// two thousand million then passes for a difference.
const REPEATS: usize = 16;
/// No more examples than this are shrunk. Each is the smallest of many tests already.
const MOST_SHRUNK: usize = 100;

#[derive(Default)]
pub struct Differences {
    best: BTreeMap<Sort, Example>,
    /// The functions whose results vary from run to run in the base, by more than their order.
    pub unsteady: BTreeSet<FunctionId>,
    /// The functions that have given another result on an argument which already differed.
    pub misled: BTreeSet<FunctionId>,
    /// The routines whose items come in another order each time.
    unordered: BTreeSet<usize>,
    /// The routines that are not compared, even to lay blame.
    refused: BTreeSet<usize>,
}

/// Tests of one sort are taken to show one difference.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Sort {
    function: FunctionId,
    /// The routine, if it is a law.
    law: Option<usize>,
    aspect: Aspect,
    gists: [&'static str; 2],
}

#[derive(Clone)]
pub struct Example {
    pub test: Test,
    pub size: u64,
    /// Those of the base and of the new version.
    pub outcomes: [Outcome; 2],
    /// Whether the new version does something else in each run, where the base does not.
    pub varies: bool,
    sort: Sort,
}

impl Differences {
    pub(super) fn refuse(&mut self, routine: usize) {
        self.refused.insert(routine);
    }

    pub(super) fn retain(&mut self, is_kept: impl Fn(&Test) -> bool) {
        self.best.retain(|_, example| is_kept(&example.test));
    }

    /// The functions that give another result.
    pub fn functions(&self) -> BTreeSet<FunctionId> {
        let sorts = self
            .best
            .keys()
            .filter(|sort| sort.aspect == Aspect::Result);
        sorts.map(|sort| sort.function).collect()
    }

    /// Examines the best leads among some tests, which have had these outcomes.
    pub(super) fn note(
        &mut self,
        versions: &Versions,
        tests: &[Test],
        before: &[Outcome],
        after: &[Outcome],
    ) -> Result<()> {
        let inputs = versions.new.inputs;
        let differing = self.functions();
        let are_read_alike =
            versions.base.program.glue.records == versions.new.program.glue.records;

        let mut leads = BTreeMap::new();
        for (test, outcomes) in tests.iter().zip(before.iter().zip(after)) {
            let outcomes = <[&Outcome; 2]>::from(outcomes);
            if are_read_alike && outcomes[0] == outcomes[1] {
                continue;
            }

            // If only one version has made the arguments, one of those calls differs.
            let sort = self.sort_of(versions, test, outcomes);
            if sort.is_none() && outcomes[0].is_made() == outcomes[1].is_made() {
                continue;
            }
            let size = inputs.measure(test).size;
            if sort
                .as_ref()
                .is_some_and(|sort| !self.is_better(sort, size))
            {
                continue;
            }

            // A lead that owes nothing to a known difference is the likelier to be a new one.
            let rank = (
                inputs.makers(test).iter().any(|it| differing.contains(it)),
                size,
            );
            let lead = leads.entry((test.routine, sort)).or_insert((rank, test));
            *lead = (rank, test).min(*lead);
        }
        self.examine(versions, leads.into_values().map(|(_, test)| test))
    }

    /// Each with the simplest test of its sort.
    pub fn shrunk(&mut self, versions: &Versions) -> Result<Vec<Example>> {
        let _step = versions
            .new
            .context
            .step("Shrinking", "the inputs that differ");
        let mut examples: Vec<&Example> = self.best.values().collect();
        examples.sort_by_key(|it| (it.sort.aspect != Aspect::Result, it.size));

        let mut simpler = Vec::new();
        for example in examples.into_iter().take(MOST_SHRUNK) {
            // Each run of such a test takes as long as its limit of time allows.
            if !example.outcomes.contains(&Outcome::Fails(Fault::Wall)) {
                simpler.push(self.simplest_like(versions, example)?);
            }
        }
        self.examine(versions, simpler.iter())?;
        Ok(self.best.values().cloned().collect())
    }

    fn simplest_like(&self, versions: &Versions, example: &Example) -> Result<Test> {
        let Versions { base, new, .. } = versions;
        let mut workers = [base.workers(&[])?, new.workers(&[])?];
        let first_alike = |tests: &[Test]| {
            let [before, after] = workers.each_mut().map(|workers| {
                let numbers = workers.add(tests);
                workers.outcomes(tests, numbers)
            });
            let runs: Vec<_> = tests.iter().zip(before?.into_iter().zip(after?)).collect();
            Ok(Batch::first_good(&runs, |(test, (before, after))| {
                self.sort_of(versions, test, [before, after]).as_ref() == Some(&example.sort)
            }))
        };

        let is_cheap = new.as_cheap_as(&example.test);
        new.shrink(
            &example.test,
            |test| is_cheap(test) && base.inputs.has(test),
            first_alike,
        )
    }

    /// Keeps the first call of each lead that differs, if it does so in every run.
    fn examine<'t>(
        &mut self,
        versions: &Versions,
        leads: impl Iterator<Item = &'t Test>,
    ) -> Result<()> {
        let mut lengths = Vec::new();
        let mut calls = Vec::new();
        for lead in leads {
            let making = versions.new.inputs.calls_within(lead);
            lengths.push(making.len() + 1);
            calls.extend(making.into_iter().chain([lead.clone()]));
        }
        let outcomes =
            (versions.base.outcomes(&calls)?.into_iter()).zip(versions.new.outcomes(&calls)?);
        let examples: Vec<Option<Example>> = (calls.into_iter().zip(outcomes))
            .map(|(test, outcomes)| self.example(versions, test, outcomes.into()))
            .collect();

        let mut blamed = BTreeMap::new();
        let mut rest = &examples[..];
        for length in lengths {
            let calls = rest.split_off(..length).unwrap_or_default();
            for example in self.lay_blame(versions, calls) {
                blamed.insert(&example.test, example);
            }
        }

        for example in blamed.into_values() {
            // A shrunk test may be plainer and yet no smaller.
            if self.is_better(&example.sort, example.size.saturating_sub(1))
                && let Some(example) = self.repeated(versions, example)?
            {
                self.best.insert(example.sort.clone(), example);
            }
        }
        Ok(())
    }

    /// `calls` has what differs in each call of a lead, with its own last.
    fn lay_blame<'e>(
        &mut self,
        versions: &Versions,
        calls: &'e [Option<Example>],
    ) -> Vec<&'e Example> {
        let Some((own, making)) = calls.split_last() else {
            return Vec::new();
        };

        // A call is larger than those that make its arguments, so the smallest is the first. One
        // that only words something otherwise explains no other result.
        let explaining = making
            .iter()
            .flatten()
            .filter(|it| it.sort.aspect >= Aspect::Order);
        let Some(first) = explaining.min_by_key(|it| it.size) else {
            return Vec::from_iter(own);
        };

        // If every value differs from its constructor on, a change in a method would never be seen.
        match own {
            Some(own) if versions.stakes[own.test.routine].effort == Effort::Changed => {
                return vec![first, own];
            }
            Some(own) if own.sort.aspect == Aspect::Result => {
                _ = self.misled.insert(own.sort.function)
            }
            _ => {}
        }
        vec![first]
    }

    /// The example, unless more runs show that it came of chance or of a limit. They also show which
    /// routines are `unordered` or `unsteady`.
    fn repeated(&mut self, versions: &Versions, example: &Example) -> Result<Option<Example>> {
        let Example { test, sort, .. } = example;
        let runners = [&versions.base, &versions.new];
        let readers = versions.readers(test.routine);

        let mut variations = Vec::new();
        for ((runner, reader), outcome) in runners.into_iter().zip(readers).zip(&example.outcomes) {
            if *outcome == Outcome::Fails(Fault::Steps)
                && runner.workers(&[])?.is_only_slow(test)?
            {
                return Ok(None);
            }
            variations.push(variation(runner, reader, test, outcome)?);
        }
        let [of_base, of_new] = [variations[0], variations[1]];

        match of_base {
            Some(Aspect::Result) => _ = self.unsteady.insert(sort.function),
            Some(Aspect::Order) => _ = self.unordered.insert(test.routine),
            _ => {}
        }

        // What was learnt may make it no difference after all.
        let example = self.example(versions, test.clone(), example.outcomes.clone());
        let varies = of_new >= Some(Aspect::Order);
        Ok(example
            .filter(|it| of_base < Some(it.sort.aspect))
            .map(|it| Example { varies, ..it }))
    }

    fn is_better(&self, sort: &Sort, size: u64) -> bool {
        self.best.get(sort).is_none_or(|known| size < known.size)
    }

    fn example(&self, versions: &Versions, test: Test, outcomes: [Outcome; 2]) -> Option<Example> {
        Some(Example {
            sort: self.sort_of(versions, &test, outcomes.each_ref())?,
            size: versions.new.inputs.measure(&test).size,
            test,
            outcomes,
            varies: false,
        })
    }

    /// `None` if these outcomes are no difference.
    fn sort_of(&self, versions: &Versions, test: &Test, outcomes: [&Outcome; 2]) -> Option<Sort> {
        if self.refused.contains(&test.routine) {
            return None;
        }
        let [before, after] = versions.behaviours(test.routine, outcomes)?;
        let aspect = match before.gap_to(&after)? {
            Aspect::Order if self.unordered.contains(&test.routine) => return None,
            Aspect::Order if !versions.stakes[test.routine].has_fixed_hashes => Aspect::Result,
            aspect => aspect,
        };

        // How much time and memory a huge size takes is no part of the behaviour.
        let is_out_of_room = |behaviour: &Behaviour| match behaviour {
            Behaviour::Panics(message) => message.to_lowercase().contains("capacity overflow"),
            other => matches!(other, Behaviour::NeverReturns(_)),
        };
        if (is_out_of_room(&before) || is_out_of_room(&after))
            && versions.new.inputs.measure(test).largest >= HUGE
        {
            return None;
        }

        let routine = versions.new.routine(test);
        Some(Sort {
            function: routine.function,
            law: routine.law.as_ref().map(|_| test.routine),
            aspect,
            gists: [before.gist(), after.gist()],
        })
    }
}

impl Example {
    pub fn aspect(&self) -> Aspect {
        self.sort.aspect
    }

    /// What the base does and what the new version does, in words.
    pub fn in_words(&self, versions: &Versions) -> [String; 2] {
        let behaviours = versions.behaviours(self.test.routine, self.outcomes.each_ref());
        let [before, after] =
            behaviours.map_or_else(Default::default, |it| it.map(|it| it.to_string()));
        [
            before,
            if self.varies {
                "varies from run to run".into()
            } else {
                after
            },
        ]
    }
}

/// The most by which other runs of a test differ from one `outcome` of it.
fn variation(
    runner: &Runner,
    reader: Reader,
    test: &Test,
    outcome: &Outcome,
) -> Result<Option<Aspect>> {
    let repeats = if outcome.is_costly() { 1 } else { REPEATS };
    let first = reader.read(outcome);

    let gap = |other: Outcome| match (&first, reader.read(&other)) {
        (Some(first), Some(other)) => first.gap_to(&other),
        _ => Some(Aspect::Result),
    };
    let others = runner.outcomes(&vec![test.clone(); repeats])?;
    Ok(others.into_iter().filter_map(gap).max())
}
