//! Makes a reduced suite, running whatever code its criterion needs.

use crate::covering::{self, Chosen};
use crate::options::StoredOptions;
use crate::own::{self, OwnTests, Stored};
use crate::plan::{Plan, StoredPlan};
use crate::program::{Mutated, Probed};
use crate::stored::Tests;
use crate::trust::{self, Trust};
use crate::whereabouts::Purpose;
use crate::{Context, labels};
use repok_api::code::Code;
use repok_data::Database;
use repok_harness::all_cpu_seconds;
use repok_model::criterion::{Aspect, Cover, Rule};
use repok_model::suite::{Sequence, Suite, TestSet};
use repok_model::{Error, Result};

/// A rule, and the name under which its suites are stored.
#[derive(Clone, Copy)]
pub struct Reduction<'a> {
    pub context: &'a Context,
    pub database: &'a Database,
    pub rule: &'a Rule,
    pub name: &'a str,
}

/// How the crate of stored tests is found, and whether it may be built.
#[derive(Clone, Copy)]
pub struct Access<'a> {
    pub options: &'a StoredOptions,
    pub trust: Trust,
}

impl Reduction<'_> {
    /// Reduces tests that are made of values.
    pub fn of_generated(&self, sets: &[TestSet], access: Access) -> Result<Vec<Suite>> {
        for aspect in &self.rule.criterion.0 {
            if let Aspect::Routine | Aspect::Function(_) = aspect {
                self.classify(sets, aspect, access)?;
            }
        }

        let mut suites = Vec::new();
        if self.rule.cover.is_none() {
            let _step = self.context.step("Reducing", "the tests, class by class");
            for set in sets {
                suites.push(Tests::load(self.database, set)?.reduce(self.rule, self.name)?);
            }
            return Ok(suites);
        }

        for StoredPlan { plan, sets } in access.plans(self.context, sets)? {
            let mutated = Mutated::build(self.context, &plan)?;
            for set in &sets {
                suites.push(self.of_classified(&mutated, set)?);
            }
        }
        Ok(suites)
    }

    /// The same for one routine whose labels are stored, with the build that `mutation` needs.
    pub fn of_classified(&self, mutated: &Mutated, set: &TestSet) -> Result<Suite> {
        let tests = Tests::load(self.database, set)?;
        self.store(&tests, |from, cover| {
            covering::of_generated(self.context, mutated, &tests, from, cover)
        })
    }

    /// Reduces tests that are names. The crate is needed only for a kill matrix, or for classes,
    /// that the database does not hold.
    pub fn of_named(&self, mut set: TestSet, access: Access) -> Result<Suite> {
        let Reduction {
            context,
            database,
            rule,
            ..
        } = *self;

        let mut stored = Stored::load(database, set.clone())?;
        let has_matrix = stored
            .as_ref()
            .is_some_and(|stored| stored.score.matrix.is_some());
        if rule.cover.is_some() && set.is_cargo() && !has_matrix {
            let options = own::Options {
                is_matrix: true,
                reuses: true,
            };
            let scored = access
                .workspace(context, &set)?
                .score(context, database, options)?;
            set = scored.set.clone();
            stored = Some(scored);
        }
        if rule.criterion.0 == [Aspect::Routine] && !self.is_classified(&set, &Aspect::Routine)? {
            own::classify(context, database, &access.workspace(context, &set)?, &set)?;
        }

        let tests = Tests::load(database, &set)?;
        let suite = self.store(&tests, |from, cover| match &stored {
            Some(stored) => covering::of_named(context, stored, &tests, from, cover),
            None => Err(Error::usage("nothing is known of what these tests kill")
                .help("import them where their crate is")),
        })?;
        if let Some(stored) = &stored {
            stored.score_part(database, &suite)?;
        }
        Ok(suite)
    }

    /// Stores the rule's suite. For `mutation`, `choose` takes its tests from the suite reduced.
    fn store(
        &self,
        tests: &Tests,
        choose: impl FnOnce(&dyn Sequence, &Cover) -> Result<Chosen>,
    ) -> Result<Suite> {
        let Some(cover) = &self.rule.cover else {
            return tests.reduce(self.rule, self.name);
        };

        let started = all_cpu_seconds();
        let from = tests.sequence(&tests.ancestors(self.rule)?[0])?;
        let chosen = choose(&*from, cover)?;
        let rule = Rule {
            cover: Some(Cover {
                tests: chosen.tests,
                ..cover.clone()
            }),
            ..self.rule.clone()
        };
        let suite = tests.reduce(&rule, self.name)?;

        self.database
            .put_costs(&suite.id, Some(all_cpu_seconds() - started), None)?;
        self.database.put_held_out(&suite.id, chosen.held_out)?;
        Ok(suite)
    }

    /// Runs the code behind an aspect, on the tests that have no labels from it yet.
    fn classify(&self, sets: &[TestSet], aspect: &Aspect, access: Access) -> Result<()> {
        let mut missing = Vec::new();
        for set in sets {
            if !self.is_classified(set, aspect)? {
                missing.push(set.clone());
            }
        }

        for StoredPlan { mut plan, sets } in access.plans(self.context, &missing)? {
            let function = match aspect {
                Aspect::Function(text) => Some(class_function(&mut plan, &sets, text)?),
                _ => None,
            };
            let probed = Probed::build(self.context, &plan, function.as_ref())?;
            for set in &sets {
                labels::classify(self.context, self.database, &probed, set, aspect)?;
            }
        }
        Ok(())
    }

    fn is_classified(&self, set: &TestSet, aspect: &Aspect) -> Result<bool> {
        Ok(self
            .database
            .label_names(&set.id)?
            .contains(&aspect.to_string()))
    }
}

impl Access<'_> {
    fn plans(self, context: &Context, sets: &[TestSet]) -> Result<Vec<StoredPlan>> {
        let allowed: Vec<_> = sets
            .iter()
            .map(|set| self.allowed(set))
            .collect::<Result<_>>()?;
        Plan::from_stored(context, &allowed, self.options.whereabouts())
    }

    /// The workspace that a crate's own tests came from.
    fn workspace(self, context: &Context, set: &TestSet) -> Result<OwnTests> {
        let set = self.allowed(set)?;
        let mut whereabouts = self.options.whereabouts();
        let located = whereabouts.locate(context, Some(&set.recipe), Purpose::OwnTests)?;
        OwnTests::reopen(context, &located.origin, &set)
    }

    fn allowed(self, set: &TestSet) -> Result<TestSet> {
        Ok(TestSet {
            recipe: trust::allowed(&set.recipe, self.trust)?,
            ..set.clone()
        })
    }
}

/// Reads the function of `fn:`. The plan keeps only the routines of `sets`, since one function need
/// not fit the subject's others.
fn class_function(plan: &mut Plan, sets: &[TestSet], text: &str) -> Result<Code> {
    let function = Code::parse(&plan.krate, plan.subject.home, "fn:", text)?;

    let routines = &mut plan.subject.routines;
    routines.retain(|routine| sets.iter().any(|set| set.routine == routine.name));
    for routine in routines {
        let for_routine = |error: Error| Error {
            message: format!("for `{}`, {}", routine.name, error.message),
            ..error
        };
        function
            .expect_parameters(&routine.parameter_names())
            .map_err(for_routine)?;
    }
    Ok(function)
}
