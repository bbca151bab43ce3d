//! Sets a file of written tests beside the stored suites that it came from.

use super::rows_with;
use crate::{Exit, Session};
use repok_data::Database;
use repok_emit::Exported;
use repok_engine::failures;
use repok_engine::plan::Plan;
use repok_engine::verify::{self, Verified};
use repok_model::Result;
use repok_model::mutant::Mutant;
use repok_model::suite::{Suite, TestSet};
use repok_model::table::Table;
use std::collections::{BTreeMap, BTreeSet};

pub struct Verification {
    verified: Verified,
    /// The routines whose suites kill each mutant, by its id. `None` if the suites have not been scored.
    stored_kills: Option<BTreeMap<String, BTreeSet<String>>>,
}

impl Verification {
    /// Builds the file as cargo will, and runs it against the mutants.
    pub fn run(
        context: &Session,
        database: &Database,
        plan: &Plan,
        suites: &[(&TestSet, &Suite)],
        exported: &Exported,
        library: Option<&str>,
    ) -> Result<Verification> {
        let routines: Vec<&str> = suites.iter().map(|(set, _)| set.routine.as_str()).collect();
        let verified = verify::verify(context, plan, &routines, exported, library)?;

        let verdicts = rows_with(
            database,
            "verdicts",
            "suite_id",
            suites.iter().map(|(_, suite)| &suite.id),
        )?;
        let mut kills: BTreeMap<String, BTreeSet<String>> = BTreeMap::new();
        for row in verdicts
            .rows
            .iter()
            .filter(|row| !verdicts.text(row, "test").is_empty())
        {
            kills
                .entry(verdicts.text(row, "mutant"))
                .or_default()
                .insert(verdicts.text(row, "routine"));
        }
        Ok(Verification {
            verified,
            stored_kills: (!verdicts.rows.is_empty()).then_some(kills),
        })
    }

    /// The mutants that the stored suites kill and the written tests do not.
    pub fn lost(&self) -> Vec<&Mutant> {
        let alive = self
            .verified
            .mutants
            .iter()
            .filter(|(_, is_killed)| !is_killed);
        alive
            .map(|(mutant, _)| mutant)
            .filter(|mutant| self.killers(mutant).is_some())
            .collect()
    }

    /// For each lost mutant, one routine whose stored tests kill it.
    pub fn routines_that_lose(&self) -> BTreeSet<String> {
        self.lost()
            .into_iter()
            .filter_map(|mutant| self.killers(mutant)?.first().cloned())
            .collect()
    }

    fn killers(&self, mutant: &Mutant) -> Option<&BTreeSet<String>> {
        self.stored_kills.as_ref()?.get(&mutant.id.0)
    }

    pub fn print(&self, context: &Session, plan: &Plan) {
        let console = &context.console;
        for (test, fault) in &self.verified.failed {
            context.reporter.raise(Exit::FailureFound);
            let description = failures::describe(plan, fault);
            let text = format!("`{test}` fails where it was written: it {description}");
            console.result(
                "failure",
                &text,
                serde_json::json!({ "test": test, "failure": description }),
            );
        }

        console.heading("The written tests, as they will be built");
        console.table(&self.counts(&plan.name), &[]);

        let lost = self.lost();
        if !lost.is_empty() {
            console.heading("Killed by the stored suite, and not by the written tests");
            console.table(&table_of(&lost), &[]);
            console.say(
                "Tests by public calls see only what the public methods show. `repok export --style fields`, to a file \
                 below `src`, compares every field.",
            );
        }
    }

    fn counts(&self, subject: &str) -> Table {
        let mutants = self.verified.mutants.len() as u64;
        let killed = self
            .verified
            .mutants
            .iter()
            .filter(|(_, is_killed)| *is_killed)
            .count() as u64;
        let lost = self.stored_kills.as_ref().map(|_| self.lost().len() as u64);

        let mut table = Table::new(
            "verified",
            &["subject", "failed", "mutants", "killed", "alive", "lost"],
        );
        table.rows.push(vec![
            subject.into(),
            (self.verified.failed.len() as u64).into(),
            mutants.into(),
            killed.into(),
            (mutants - killed).into(),
            lost.into(),
        ]);
        table
    }
}

fn table_of(lost: &[&Mutant]) -> Table {
    let mut table = Table::new("lost", &["mutant", "place", "original", "replacement"]);
    for mutant in lost {
        table.rows.push(vec![
            mutant.id.0.as_str().into(),
            mutant.location.to_string().into(),
            mutant.original.as_str().into(),
            mutant.replacement.as_str().into(),
        ]);
    }
    table
}
