//! Makes a reduced suite, running whatever code its criterion needs.

use super::covering::{self, Chosen};
use super::labels;
use super::own::{self, Options, Own, Stored};
use super::plan::Plan;
use super::program::{Mutated, Probed};
use super::stored::Tests;
use super::trust::{self, Trust};
use crate::Context;
use crate::options::StoredOptions;
use repok_data::Database;
use repok_generator::subject::Code;
use repok_harness::all_cpu_seconds;
use repok_model::criterion::{Aspect, Cover, Rule};
use repok_model::id::SuiteId;
use repok_model::suite::{Sequence, Suite, TestSet};
use repok_model::{Error, Result};

/// How the crate of stored tests is found, and whether it may be built.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub flags: &'a StoredOptions,
    pub trust: Trust,
}

impl Access<'_> {
    fn allowed(self, set: &TestSet) -> Result<TestSet> {
        Ok(TestSet {
            recipe: trust::allowed(&set.recipe, self.trust)?,
            ..set.clone()
        })
    }

    fn plans(self, context: &Context, sets: Vec<TestSet>) -> Result<Vec<(Plan, Vec<TestSet>)>> {
        Plan::from_stored(
            context,
            sets.iter()
                .map(|set| self.allowed(set))
                .collect::<Result<_>>()?,
            &self.flags.whereabouts(),
        )
    }

    fn own(self, context: &Context, set: &TestSet) -> Result<Own> {
        let set = &self.allowed(set)?;
        let origin = self.flags.origin(Some(set));
        self.flags.whereabouts().announce(context, &origin);
        Own::reopen(context, &origin, set)
    }
}

/// Stores a rule's suite. For `mutation`, `choose` takes its tests from the suite that it reduces.
fn store(
    database: &Database,
    tests: &Tests,
    (rule, name): (&Rule, &str),
    choose: impl FnOnce(&dyn Sequence, &Cover) -> Result<Chosen>,
) -> Result<Suite> {
    let Some(cover) = &rule.cover else {
        return tests.reduce(rule, name);
    };
    let started = all_cpu_seconds();
    let (kept, held_out) = choose(&*tests.sequence(&tests.ancestors(rule)?[0])?, cover)?;
    let suite = tests.reduce(
        &Rule {
            cover: Some(Cover {
                tests: kept,
                ..cover.clone()
            }),
            ..rule.clone()
        },
        name,
    )?;
    database.put_costs(&suite.id, Some(all_cpu_seconds() - started), None)?;
    database.put_held_out(&suite.id, held_out).map(|()| suite)
}

/// With any labels stored, and the build that `mutation` needs at hand.
pub fn one(
    context: &Context,
    database: &Database,
    mutated: &Mutated,
    set: &TestSet,
    rule: (&Rule, &str),
) -> Result<Suite> {
    let tests = Tests::load(database, set)?;
    store(database, &tests, rule, |from, cover| {
        covering::of_generated(context, mutated, &tests, from, cover)
    })
}

/// Reduces tests that are made of values.
pub fn generated(
    context: &Context,
    database: &Database,
    sets: &[TestSet],
    (rule, name): (&Rule, &str),
    access: Access,
) -> Result<Vec<SuiteId>> {
    for aspect in rule
        .criterion
        .0
        .iter()
        .filter(|aspect| matches!(aspect, Aspect::Routine | Aspect::Function(_)))
    {
        classify(context, database, sets, aspect, access)?;
    }
    if rule.cover.is_none() {
        let _step = context.step("Reducing", "the tests, class by class");
        return sets
            .iter()
            .map(|set| Ok(Tests::load(database, set)?.reduce(rule, name)?.id))
            .collect();
    }
    let mut suites = Vec::new();
    for (plan, sets) in access.plans(context, sets.to_vec())? {
        let mutated = Mutated::build(context, &plan)?;
        for set in sets {
            suites.push(one(context, database, &mutated, &set, (rule, name))?.id);
        }
    }
    Ok(suites)
}

/// Reduces tests that are names. The crate is needed only for a matrix or for classes that the database does not hold.
pub fn named(
    context: &Context,
    database: &Database,
    mut set: TestSet,
    (rule, name): (&Rule, &str),
    access: Access,
) -> Result<SuiteId> {
    let mut stored = Stored::load(database, set.clone())?;
    if rule.cover.is_some()
        && set.is_cargo()
        && stored
            .as_ref()
            .is_none_or(|stored| stored.score.matrix.is_none())
    {
        let options = Options {
            is_matrix: true,
            reuses: true,
            only: None,
        };
        set = stored
            .insert(
                access
                    .own(context, &set)?
                    .score(context, database, options)?,
            )
            .set
            .clone();
    }
    if rule.criterion.0 == [Aspect::Routine]
        && !database
            .label_names(&set.id)?
            .contains(&Aspect::Routine.to_string())
    {
        own::classify(context, database, &access.own(context, &set)?, &set)?;
    }
    let tests = Tests::load(database, &set)?;
    let unscored = || {
        Error::usage("nothing is known of what these tests kill")
            .help("import them where their crate is")
    };
    let suite = store(database, &tests, (rule, name), |from, cover| {
        covering::of_own(
            context,
            stored.as_ref().ok_or_else(unscored)?,
            &tests,
            from,
            cover,
        )
    })?;
    stored
        .iter()
        .try_for_each(|stored| stored.score_part(database, &suite).map(drop))
        .map(|()| suite.id)
}

/// Runs the code behind an aspect on the tests that have not been classified by it since they were generated.
fn classify(
    context: &Context,
    database: &Database,
    sets: &[TestSet],
    aspect: &Aspect,
    access: Access,
) -> Result<()> {
    let mut missing = Vec::new();
    for set in sets {
        if !database.label_names(&set.id)?.contains(&aspect.to_string()) {
            missing.push(set.clone());
        }
    }
    for (plan, sets) in access.plans(context, missing)? {
        let class = match aspect {
            Aspect::Function(text) => {
                Some(Code::parse(&plan.krate, plan.subject.home, "fn:", text)?)
            }
            _ => None,
        };
        let mut plan = plan;
        if let Some(class) = &class {
            // One function need not fit the subject's other routines.
            plan.subject
                .routines
                .retain(|routine| sets.iter().any(|set| set.routine == routine.name));
            for routine in &plan.subject.routines {
                let hint = |error: Error| Error {
                    message: format!("for `{}`, {}", routine.name, error.message),
                    ..error
                };
                class
                    .expect_parameters(&routine.parameter_names())
                    .map_err(hint)?;
            }
        }
        let probed = Probed::build(context, &plan, class.as_ref())?;
        sets.iter()
            .try_for_each(|set| labels::classify(context, database, &probed, set, aspect))?;
    }
    Ok(())
}
