//! Scores the suites of one build's routines, and stores each routine's findings as they come.

use crate::events::FailureExample;
use crate::program::Mutated;
use crate::recommending::{self, Recommended};
use crate::scoring::{self, Scoring};
use crate::stored::Tests;
use crate::{Context, failures};
use repok_data::{Database, Findings, StoredFindings};
use repok_model::Result;
use repok_model::id::Fingerprint;
use repok_model::mutant::Oracle;
use repok_model::suite::{Suite, TestSet};

pub struct Scorer<'a> {
    pub context: &'a Context,
    pub database: &'a Database,
    pub mutated: &'a Mutated<'a>,
    pub oracle: Oracle,
    /// Whether to find every test that kills each mutant, and not only one.
    pub wants_matrix: bool,
}

impl Scorer<'_> {
    /// Scores some suites of a routine, stores the findings, and reports its failures at once.
    ///
    /// The database notes each such call as a finished step until the command ends. So a command
    /// that was stopped, and is run again, takes the stored findings.
    pub fn score(&self, set: &TestSet, suites: &[Suite]) -> Result<Findings> {
        let Scorer {
            context,
            database,
            mutated,
            oracle,
            ..
        } = *self;
        let plan = mutated.program.plan;
        let tests = Tests::load(database, set)?;
        let fingerprint = mutated.program.fingerprint_of(set)?;
        if fingerprint != set.fingerprint {
            let text = format!(
                "the code has changed since the tests of `{}` were generated and reduced, so a \
                 new `repok run` may choose others",
                set.routine
            );
            context.warning(&text, None);
        }

        let suite_ids: Vec<_> = suites.iter().map(|suite| &suite.id).collect();
        let work = format!("{:?}", (&set.id, suite_ids, oracle, self.wants_matrix));
        context.works_on(&fingerprint.0, &work);
        let step = plan.step((work, &fingerprint, context.control.shard));
        if let Some(findings) = self.finished_earlier(&step, set, suites, &fingerprint)? {
            let routine = &set.routine;
            let text = format!("the scores of `{routine}`, from before the command was stopped");
            context.status("Reusing", &text);
            failures::report(
                context,
                database.path(),
                set,
                &failures::stored(&findings.failures),
            );
            return Ok(findings);
        }

        plan.note_source(database)?;
        let on_failures = |examples| self.store_failures(set, suites, &fingerprint, examples);
        let scoring = Scoring {
            context,
            mutated,
            tests: &tests,
            oracle,
        };
        let mut findings = scoring.score(suites, &on_failures)?;
        if self.wants_matrix {
            for (suite, (_, score)) in suites.iter().zip(&mut findings.scores) {
                scoring::add_matrix(context, mutated, &tests, suite, score)?;
            }
        }

        // Scoring falls back to contracts where results differ from run to run.
        let used_oracle = findings
            .scores
            .first()
            .map_or(oracle, |(_, score)| score.oracle);
        database.atomically(|| {
            database.put_findings(&set.id, &fingerprint, &findings)?;
            database.put_step(&plan.name, &step, used_oracle.name())
        })?;
        Ok(findings)
    }

    /// Picks and scores the recommended suite of a routine whose full suite has just been scored.
    pub fn recommend(&self, set: &TestSet) -> Result<(Suite, Findings)> {
        let Scorer {
            context,
            database,
            mutated,
            oracle,
            ..
        } = *self;
        let Recommended { suite, full } =
            recommending::pick(context, database, mutated, set, oracle)?;
        let scoring = Scoring {
            context,
            mutated,
            tests: &Tests::load(database, set)?,
            oracle: full.oracle,
        };
        let score = scoring.score_beside(&suite, &full)?;

        // Its mutants are those of the full suite, which are stored already.
        let findings = Findings {
            scores: vec![(suite.id.clone(), score)],
            ..Findings::default()
        };
        database.put_findings(&set.id, &set.fingerprint, &findings)?;
        Ok((suite, findings))
    }

    /// The findings of this step, if it was finished before and all its scores are still there.
    fn finished_earlier(
        &self,
        step: &str,
        set: &TestSet,
        suites: &[Suite],
        fingerprint: &Fingerprint,
    ) -> Result<Option<Findings>> {
        let subject = &self.mutated.program.plan.name;
        let Some(used_oracle) = self.database.step(subject, step)? else {
            return Ok(None);
        };

        let StoredFindings {
            fingerprint: scored_on,
            mut findings,
        } = self.database.findings(set)?;
        findings.scores.retain(|(id, score)| {
            score.oracle.name() == used_oracle
                && score.shard == self.context.control.shard
                && suites.iter().any(|suite| suite.id == *id)
        });
        let is_whole = scored_on == *fingerprint && findings.scores.len() == suites.len();
        Ok(is_whole.then_some(findings))
    }

    fn store_failures(
        &self,
        set: &TestSet,
        suites: &[Suite],
        fingerprint: &Fingerprint,
        examples: Vec<FailureExample>,
    ) -> Result<()> {
        failures::report(self.context, self.database.path(), set, &examples);
        let failures: Vec<_> = examples
            .into_iter()
            .map(|example| example.failure)
            .collect();

        // If every test has run, a stored failure that did not show again came from outside the
        // code, as a stall on a busy machine does.
        let has_full_suite = suites.iter().any(|suite| suite.rule.is_none());
        if has_full_suite && self.context.control.check().is_ok() {
            let failing: Vec<u64> = failures.iter().map(|failure| failure.test).collect();
            self.database.keep_failures(&set.id, &failing)?;
        }

        let findings = Findings {
            failures,
            ..Findings::default()
        };
        self.database.put_findings(&set.id, fingerprint, &findings)
    }
}
