//! Makes a reduced suite, running whatever code its criterion needs.

use crate::builds::Builds;
use crate::covering::{self, Branches, Candidates, Known};
use crate::events::Event;
use crate::options::StoredOptions;
use crate::own::{self, OwnTests, Stored};
use crate::plan::{Plan, StoredPlan};
use crate::program::{Probed, Speed};
use crate::stored::Tests;
use crate::trust::{self, Trust};
use crate::whereabouts::Purpose;
use crate::{Context, labels};
use repok_api::code::Code;
use repok_data::Database;
use repok_generator::decisions::Detail;
use repok_harness::all_cpu_seconds;
use repok_model::criterion::{Aspect, Cover, Labelled, Rule};
use repok_model::suite::{Sequence, Suite, TestSet};
use repok_model::{Error, Result, counted, grouped};
use repok_reducer::Kills;

/// The order of a suite is stored as a list.
const MOST_ORDERED: u64 = 1_000_000;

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
            if aspect.labelled().is_some() {
                self.classify(sets, aspect, access)?;
            }
        }

        let mut suites = Vec::new();
        if !self.needs_requirements() {
            let _step = self.context.step("Reducing", "the tests, class by class");
            for set in sets {
                suites.push(Tests::load(self.database, set)?.reduce(self.rule, self.name)?);
            }
            return Ok(suites);
        }

        for StoredPlan { plan, sets } in access.plans(self.context, sets)? {
            let builds = Builds::new(self.context, &plan);
            for set in &sets {
                suites.push(self.of_classified(&builds, set)?);
            }
        }
        Ok(suites)
    }

    /// The same for one routine whose labels are stored.
    pub fn of_classified(&self, builds: &Builds, set: &TestSet) -> Result<Suite> {
        let context = self.context;
        let tests = Tests::load(self.database, set)?;
        let detail = match self.rule.criterion.0[..] {
            [Aspect::Coverage] => Detail::Decisions,
            [Aspect::Mcdc] => Detail::Combinations,
            _ => {
                return self.store(&tests, |from, cover| {
                    covering::by_kills(context, builds.mutated()?, &tests, from, cover)
                });
            }
        };

        let branches = Branches::run(context, builds.probed(detail)?, &tests)?;
        let suite = self.store(&tests, |from, cover| branches.candidates(from, cover))?;
        if detail == Detail::Combinations {
            let pairs = &branches.pairs(&*tests.sequence(&suite)?)?;
            self.database.put_pairs(&suite.id, pairs)?;
            let routine = &set.routine;
            context.emit(Event::PairsChosen { routine, pairs });
        }
        Ok(suite)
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
        let is_by_coverage = rule.criterion.0 == [Aspect::Coverage];

        let mut stored = Stored::load(database, set.clone())?;
        let has_matrix = stored
            .as_ref()
            .is_some_and(|stored| stored.score.matrix.is_some());
        if self.needs_requirements() && !is_by_coverage && set.is_cargo() && !has_matrix {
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

        let needs_branches =
            set.is_cargo() && (is_by_coverage || rule.criterion.0 == [Aspect::Routine]);
        if needs_branches && !self.is_classified(&set, &Aspect::Routine)? {
            own::classify(context, database, &access.workspace(context, &set)?, &set)?;
        }

        let tests = Tests::load(database, &set)?;
        let is_by_time = rule.cover.as_ref().is_some_and(|cover| cover.is_by_time);
        let mut untimed = tests.named.iter().filter(|test| test.seconds == 0.0);
        if is_by_time
            && !set.is_cargo()
            && let Some(test) = untimed.next()
        {
            let count = counted(1 + untimed.count() as u64, "test");
            let text = format!(
                "no time is known of {count}, such as `{}`; those count as the quickest",
                test.name
            );
            context.warning(&text, None);
        }

        let suite = self.store(&tests, |from, cover| {
            let known = match tests.labels.get(&Aspect::Routine.to_string()) {
                Some(branches) if is_by_coverage => Known::Branches(branches),
                None if is_by_coverage => Known::Requirements(database.requirements(&set)?),
                _ => Known::Kills(kills_of(stored.as_ref())?),
            };
            covering::of_named(&known, &tests, from, cover)
        })?;
        if let Some(stored) = &stored {
            stored.score_part(database, &suite)?;
        }
        Ok(suite)
    }

    /// The same for tests whose kills or coverage the database holds, so that no crate is built.
    pub fn of_stored(&self, set: TestSet) -> Result<Suite> {
        let access = Access {
            options: &StoredOptions::default(),
            trust: Trust::None,
        };
        self.of_named(set, access)
    }

    /// Whether tests are picked or sorted by what they kill or cover.
    fn needs_requirements(&self) -> bool {
        self.rule.cover.is_some() || self.rule.order.is_some()
    }

    /// Stores the rule's suite. `requirements` gives those of some of the tests, if they are needed.
    fn store(
        &self,
        tests: &Tests,
        requirements: impl Fn(&dyn Sequence, &Cover) -> Result<Candidates>,
    ) -> Result<Suite> {
        if !self.needs_requirements() {
            return tests.reduce(self.rule, self.name);
        }
        let started = all_cpu_seconds();
        let mut rule = self.rule.clone();

        let mut held_out = None;
        if let Some(cover) = &mut rule.cover {
            let set = &tests.set;
            let name = if set.listed.is_some() {
                &set.setting.subject
            } else {
                &set.routine
            };
            let is_by_kills = self.rule.criterion.0 == [Aspect::Mutation];
            let noun = if is_by_kills { "kill" } else { "requirement" };

            let from = tests.sequence(&tests.ancestors(self.rule)?[0])?;
            let candidates = requirements(&*from, cover)?;
            candidates.choose(self.context, name, noun, cover)?;
            held_out = is_by_kills.then(|| candidates.hold_out(self.context, &*from));
        }

        if rule.order.is_some() {
            let kept = tests.select(&rule)?;
            check_sortable(kept.size())?;
            let cover = rule.cover.clone().unwrap_or_default();
            rule.order = Some(requirements(&kept, &cover)?.sorted(&kept));
        }

        let suite = tests.reduce(&rule, self.name)?;
        self.database
            .put_costs(&suite.id, Some(all_cpu_seconds() - started), None)?;
        if let Some(held_out) = held_out {
            self.database.put_held_out(&suite.id, held_out)?;
        }
        Ok(suite)
    }

    /// Runs the code behind an aspect, on the tests that have no labels from it yet.
    fn classify(&self, sets: &[TestSet], aspect: &Aspect, access: Access) -> Result<()> {
        let Reduction {
            context, database, ..
        } = *self;
        let mut missing = Vec::new();
        for set in sets {
            if !self.is_classified(set, aspect)? {
                missing.push(set.clone());
            }
        }

        // The checker's other criteria need no crate, so it is said why these do.
        let explained = |error: Error| match aspect.labelled() {
            Some(Labelled::Values) => Error {
                message: format!(
                    "the database lacks what `{aspect}` needs, which takes a run of the checker: {}",
                    error.message
                ),
                ..error
            },
            _ => error,
        };
        for StoredPlan { mut plan, sets } in access.plans(context, &missing).map_err(explained)? {
            let function = match aspect {
                Aspect::Function(text) => Some(class_function(&mut plan, &sets, text)?),
                _ => None,
            };
            let probed = match labels::detail_of(aspect) {
                Detail::Decisions => Probed::build(context, &plan, function.as_ref())?,
                detail => Probed::in_detail(context, &plan, detail, Speed::for_tests(&sets))?,
            };
            for set in &sets {
                labels::classify(context, database, &probed, set, aspect)?;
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

fn kills_of(stored: Option<&Stored>) -> Result<Kills<'_>> {
    stored
        .and_then(|stored| Kills::of(&stored.score))
        .ok_or_else(|| {
            Error::usage("nothing is known of what these tests kill").help(
                "import their kills under the same --subject, or import them where their crate is",
            )
        })
}

fn check_sortable(tests: u64) -> Result<()> {
    if tests <= MOST_ORDERED {
        return Ok(());
    }
    let message = format!(
        "--order sorts up to {} tests, and not {}",
        grouped(MOST_ORDERED),
        grouped(tests)
    );
    Err(Error::usage(message).help("sort a reduced suite, by --criterion or --from"))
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
