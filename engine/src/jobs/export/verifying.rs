//! Compares the kills of written tests with those of the stored suites that they came from.

use crate::events::{Event, TestsVerified};
use crate::plan::Plan;
use crate::tables::rows_with;
use crate::verify::{self, Verified};
use crate::{Context, failures};
use repok_data::Database;
use repok_emit::Exported;
use repok_model::Result;
use repok_model::mutant::Mutant;
use repok_model::suite::{Suite, TestSet};
use std::collections::{BTreeMap, BTreeSet};

/// By a mutant's id, the routines whose suites kill it.
type Killers = BTreeMap<String, BTreeSet<String>>;

pub struct Verification {
    verified: Verified,
    /// `None` if the suites have not been scored.
    stored_killers: Option<Killers>,
}

impl Verification {
    /// Builds the file as cargo will, and runs it against the mutants.
    pub fn run(
        context: &Context,
        database: &Database,
        plan: &Plan,
        suites: &[(&TestSet, &Suite)],
        exported: &Exported,
        library: Option<&str>,
    ) -> Result<Verification> {
        let routines: Vec<&str> = suites.iter().map(|(set, _)| set.routine.as_str()).collect();
        Ok(Verification {
            verified: verify::verify(context, plan, &routines, exported, library)?,
            stored_killers: stored_killers(database, suites)?,
        })
    }

    /// For each lost mutant, one routine whose stored tests kill it.
    pub fn routines_that_lose(&self) -> BTreeSet<String> {
        self.lost()
            .filter_map(|mutant| self.killers(mutant)?.first().cloned())
            .collect()
    }

    pub fn report(&self, context: &Context, plan: &Plan) {
        let Verified {
            failed,
            killed,
            alive,
        } = &self.verified;
        let failed = failed
            .iter()
            .map(|(test, fault)| (test.as_str(), failures::describe(plan, fault)))
            .collect();

        context.emit(Event::TestsVerified(TestsVerified {
            subject: &plan.name,
            failed,
            mutants: (killed.len() + alive.len()) as u64,
            killed: killed.len() as u64,
            lost: self.stored_killers.is_some().then(|| self.lost().collect()),
        }));
    }

    /// The mutants that the stored suites kill and the written tests do not.
    fn lost(&self) -> impl Iterator<Item = &Mutant> {
        self.verified
            .alive
            .iter()
            .filter(|mutant| self.killers(mutant).is_some())
    }

    fn killers(&self, mutant: &Mutant) -> Option<&BTreeSet<String>> {
        self.stored_killers.as_ref()?.get(&mutant.id.0)
    }
}

fn stored_killers(database: &Database, suites: &[(&TestSet, &Suite)]) -> Result<Option<Killers>> {
    let suite_ids = suites.iter().map(|(_, suite)| &suite.id);
    let verdicts = rows_with(database, "verdicts", "suite_id", suite_ids)?;
    if verdicts.rows.is_empty() {
        return Ok(None);
    }

    let mut killers = Killers::new();
    for row in &verdicts.rows {
        if !verdicts.text(row, "test").is_empty() {
            let routines = killers.entry(verdicts.text(row, "mutant")).or_default();
            routines.insert(verdicts.text(row, "routine"));
        }
    }
    Ok(Some(killers))
}
