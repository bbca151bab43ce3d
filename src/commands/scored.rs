//! The scores of one command: how they are shown, and which exit code they give.

use super::rows_with;
use super::survivors::{self, Annotations};
use crate::{Exit, Session};
use repok_data::{Database, Findings};
use repok_engine::own::Stored;
use repok_engine::program::Mutated;
use repok_engine::recommending::{self, Recommended};
use repok_engine::stored::Tests;
use repok_engine::{failures, scoring};
use repok_model::criterion::Percent;
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Oracle, Score, Status};
use repok_model::suite::{FULL, Filter, Suite, TestSet};
use repok_model::table::Table;
use repok_model::{Result, counted};
use repok_reports::summary::{self, Comparison};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The scores of one command, stored routine by routine.
#[derive(Default)]
pub struct Scored {
    /// Each suite's id, with the oracle that it was scored under.
    suites: BTreeMap<String, &'static str>,
    /// By the suites' name: whether the tests of any routine kill each mutant.
    distinct: BTreeMap<String, BTreeMap<MutantId, bool>>,
    notes: Vec<String>,
    /// Each mutant, with the best status that any suite gave it.
    mutants: BTreeMap<MutantId, (Mutant, Status)>,
    /// The folder that their files are below.
    root: PathBuf,
    /// The files of which every mutant is among them.
    whole_files: BTreeSet<String>,
    pub is_matrix: bool,
}

/// Whether a command has scored all that it set out to.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Complete,
    Stopped,
}

impl Ending {
    pub fn of(context: &Session, outcome: &Result<()>) -> Ending {
        if outcome.is_ok() && !context.is_incomplete() {
            Ending::Complete
        } else {
            Ending::Stopped
        }
    }
}

impl Scored {
    /// Scores some suites of a routine, stores the findings, and shows its failures at once.
    pub fn add(
        &mut self,
        context: &repok_engine::Context,
        database: &Database,
        mutated: &Mutated,
        set: &TestSet,
        suites: &[Suite],
        oracle: Oracle,
    ) -> Result<()> {
        let (tests, plan) = (Tests::load(database, set)?, mutated.program.plan);
        let fingerprint = mutated.program.fingerprint_of(set)?;
        if fingerprint != set.fingerprint {
            let text = format!(
                "the code has changed since the tests of `{}` were generated and reduced, so a new `repok run` may choose others",
                set.routine
            );
            context.warning(&text, None);
        }
        let job = format!(
            "{:?}",
            (
                &set.id,
                Vec::from_iter(suites.iter().map(|suite| &suite.id)),
                oracle,
                self.is_matrix
            )
        );
        context.works_on(&fingerprint.0, &job);
        let step = plan.step((job, &fingerprint, context.control.shard));
        if let Some(used) = database.step((&plan.name, &step))? {
            let (source, mut findings) = database.findings(set)?;
            findings.scores.retain(|(id, score)| {
                score.oracle.name() == used
                    && score.shard == context.control.shard
                    && suites.iter().any(|suite| suite.id == *id)
            });
            if source == fingerprint && findings.scores.len() == suites.len() {
                context.status(
                    "Reusing",
                    &format!(
                        "the scores of `{}`, from before the command was stopped",
                        set.routine
                    ),
                );
                failures::show(
                    context,
                    database.path(),
                    &tests,
                    &failures::stored(&findings.failures),
                );
                self.add_findings(&plan.project.workspace_root, set, suites, &findings);
                return Ok(());
            }
        }
        plan.note_source(database)?;
        let found = |shown: Vec<failures::Shown>| {
            failures::show(context, database.path(), &tests, &shown);
            let failures = Vec::from_iter(shown.into_iter().map(|shown| shown.failure));
            // What all the tests no longer show came from outside the code, as a stall on a busy machine does.
            if suites.iter().any(|suite| suite.rule.is_none()) && context.control.check().is_ok() {
                database.keep_failures(
                    &set.id,
                    &Vec::from_iter(failures.iter().map(|own| own.test)),
                )?;
            }
            database.put_findings(
                &set.id,
                &fingerprint,
                &Findings {
                    failures,
                    ..Findings::default()
                },
            )
        };
        let mut findings = scoring::score(context, mutated, &tests, suites, oracle, &found)?;
        for (suite, (_, score)) in suites
            .iter()
            .zip(&mut findings.scores)
            .filter(|_| self.is_matrix)
        {
            scoring::add_matrix(context, mutated, &tests, suite, score)?;
        }
        let used = findings.scores.first().map_or(oracle, |own| own.1.oracle);
        database.atomically(|| {
            database
                .put_findings(&set.id, &fingerprint, &findings)
                .and_then(|()| database.put_step((&plan.name, &step), used.name()))
        })?;
        self.add_findings(&plan.project.workspace_root, set, suites, &findings);
        Ok(())
    }

    /// Picks and scores the recommended suite of a routine whose full suite has just been scored.
    pub fn recommend(
        &mut self,
        context: &Session,
        database: &Database,
        mutated: &Mutated,
        set: &TestSet,
        oracle: Oracle,
    ) -> Result<Suite> {
        let Recommended { suite, full } =
            recommending::pick(context, database, mutated, set, oracle)?;
        let score = scoring::score_beside(
            context,
            mutated,
            &Tests::load(database, set)?,
            &suite,
            &full,
        )?;

        // Its mutants are those of the full suite, which are stored and noted already.
        let findings = Findings {
            scores: vec![(suite.id.clone(), score)],
            ..Findings::default()
        };
        database.put_findings(&set.id, &set.fingerprint, &findings)?;
        let root = &mutated.program.plan.project.workspace_root;
        self.add_findings(root, set, std::slice::from_ref(&suite), &findings);
        Ok(suite)
    }

    /// Adds scores that are stored. `root` is the folder that the mutants' files are below.
    pub fn add_findings(
        &mut self,
        root: &Path,
        set: &TestSet,
        suites: &[Suite],
        findings: &Findings,
    ) {
        for (id, score) in &findings.scores {
            suites
                .iter()
                .filter(|suite| suite.id == *id)
                .for_each(|suite| self.note(root, suite, score, &findings.mutants));
        }
        let whose = if set.is_cargo() {
            String::new()
        } else {
            format!("for `{}`, ", set.routine)
        };
        self.notes.extend(
            findings
                .notes
                .iter()
                .map(|note| format!("note: {whose}{note}")),
        );
    }

    /// Adds those of a crate's own suites.
    pub fn add_own(
        &mut self,
        database: &Database,
        root: &Path,
        stored: &Stored,
        suites: &[Suite],
    ) -> Result<()> {
        for suite in suites {
            let score = if suite.rule.is_some() {
                stored.score_part(database, suite)?
            } else {
                Some(stored.score.clone())
            };
            score
                .iter()
                .for_each(|score| self.note(root, suite, score, &stored.mutants));
        }
        if stored.set.setting.bounds.is_empty() && stored.score.shard.is_none() {
            self.whole_files.extend(
                stored
                    .mutants
                    .iter()
                    .map(|mutant| mutant.location.file.clone()),
            );
        }
        let filter = Filter {
            subjects: vec![stored.set.setting.subject.clone()],
            routines: vec![stored.set.routine.clone()],
            scope: None,
        };
        let notes = database.table("notes", &filter)?;
        self.notes.extend(
            notes
                .rows
                .iter()
                .map(|row| format!("note: {}", notes.cell(row, "note"))),
        );
        Ok(())
    }

    fn note(&mut self, root: &Path, suite: &Suite, score: &Score, mutants: &[Mutant]) {
        root.clone_into(&mut self.root);
        self.suites.insert(suite.id.0.clone(), score.oracle.name());
        let (distinct, by_id) = (
            self.distinct.entry(suite.name.clone()).or_default(),
            BTreeMap::from_iter(mutants.iter().map(|own| (&own.id, own))),
        );
        for verdict in &score.verdicts {
            if verdict.status.is_killed() || verdict.status.is_alive() {
                *distinct.entry(verdict.mutant.clone()).or_default() |= verdict.status.is_killed();
            }
            if let Some(&mutant) = by_id.get(&verdict.mutant) {
                let (_, best) = self
                    .mutants
                    .entry(verdict.mutant.clone())
                    .or_insert_with(|| (mutant.clone(), verdict.status));
                *best = verdict.status.min(*best);
            }
        }
    }

    /// Shows the mutants that no suite kills and the baseline does not accept. Under a baseline, they fail the run.
    pub fn show_survivors(&self, context: &Session, annotations: Annotations) -> Result<()> {
        let mut accepted = context.baseline.borrow_mut();
        let mut all = Vec::from_iter(
            self.mutants
                .values()
                .map(|(mutant, status)| (mutant, *status)),
        );
        all.sort_by_key(|(mutant, _)| (&mutant.location, &mutant.operator, &mutant.replacement));
        let (known, new): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|own| own.1.is_alive())
            .partition(|own| accepted.accepts(own.0));
        survivors::show(context, &self.root, &all, &new, annotations);
        let is_stale = |id: &MutantId, file: &str| {
            self.mutants
                .get(id)
                .map_or(self.whole_files.contains(file), |own| own.1.is_killed())
        };
        let stale = accepted.finish(is_stale)? as u64;
        if accepted.path().is_some() {
            let stale = if stale > 0 {
                format!(
                    " It lists {} that died or went; --update-baseline drops those.",
                    counted(stale, "mutant")
                )
            } else {
                String::new()
            };
            context.console.say(&format!(
                "\nThe baseline accepts {}; new ones: {}.{stale}",
                counted(known.len() as u64, "live mutant"),
                new.len()
            ));
            context.reporter.raise(if new.is_empty() {
                Exit::Done
            } else {
                Exit::ScoreMissed
            });
        }
        Ok(())
    }

    /// Prints the comparison of the suites.
    pub fn print(&self, context: &Session, database: &Database, ending: Ending) -> Result<()> {
        context.reporter.advise_on_failures();
        let all = rows_with(database, "scores", "suite_id", self.suites.keys())?;
        let is_new = |row: &&Vec<_>| {
            self.suites.get(&all.cell(row, "suite_id").to_string())
                == Some(&all.cell(row, "oracle").to_string().as_str())
        };
        let scores = Table {
            rows: all.rows.iter().filter(is_new).cloned().collect(),
            ..all.clone()
        };
        if context.control.shard.is_some() {
            return Ok(());
        }

        // The database counts this very command as one that has not ended.
        let mut basis = super::basis::basis(database)?;
        basis.unfinished = match ending {
            Ending::Complete => BTreeSet::new(),
            Ending::Stopped => scores
                .rows
                .iter()
                .map(|row| scores.text(row, "subject"))
                .collect(),
        };
        let comparisons = summary::compare(&scores, &basis);
        print_comparisons(context, &scores, &comparisons);

        if let Some((_, killed, mutants)) = self
            .totals()
            .find(|total| total.0 == FULL && self.suites.len() > self.distinct.len())
        {
            context.console.say(&format!(
                "The tables count a mutant once for each routine that has it. Of the {}, `{FULL}` kills {killed}.",
                counted(mutants, "distinct mutant")
            ));
        }
        self.notes.iter().for_each(|note| context.console.say(note));
        Ok(())
    }

    /// Each name of a suite, with the distinct mutants that it kills and that it has.
    fn totals(&self) -> impl Iterator<Item = (&str, u64, u64)> {
        let killed = |mutants: &BTreeMap<MutantId, bool>| {
            mutants.values().filter(|&&is_killed| is_killed).count() as u64
        };
        self.distinct
            .iter()
            .map(move |(suite, mutants)| (suite.as_str(), killed(mutants), mutants.len() as u64))
    }

    pub fn gate(&self, context: &Session, least: Percent) {
        if self.totals().all(|total| total.2 == 0)
            && self.mutants.values().any(|own| own.1 == Status::Skipped)
        {
            context.console.say(&format!(
                "No mutant was judged, so there is no score for --min-score {least}."
            ));
            context.reporter.raise(Exit::ScoreMissed);
        }
        for (suite, killed, mutants) in self
            .totals()
            .filter(|&(_, killed, mutants)| !least.is_met_by(killed, mutants))
        {
            context.console.say(&format!(
                "`{suite}` kills {killed} of {mutants} mutants, which is less than --min-score {least}."
            ));
            context.reporter.raise(Exit::ScoreMissed);
        }
    }
}

/// Prints rows of the `scores` table: as they are for programs, and as comparisons for people.
fn print_comparisons(context: &Session, scores: &Table, comparisons: &[Comparison]) {
    if context.console.is_json() {
        context.console.table(scores, &[]);
    }
    for comparison in comparisons {
        let Comparison {
            title,
            best,
            recommended,
            ..
        } = comparison;
        let fields =
            serde_json::json!({ "title": title, "best": best, "recommended": recommended });
        context.console.heading(title);
        context
            .console
            .result("comparison", &comparison.text(), fields);
    }
}
