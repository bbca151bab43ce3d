//! Sums up the scores of one job over its routines: what survives, and what each suite kills.

use crate::baseline::Acceptance;
use crate::events::{
    BaselineChecked, BestStatus, Event, OwnTestsScored, Redundancy, Scores, Shortfall, Survivors,
    Total, Twin,
};
use crate::own::Stored;
use crate::tables::{rows_where, rows_with};
use crate::{Context, caveats};
use repok_data::{Database, Findings};
use repok_model::Result;
use repok_model::criterion::Percent;
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Oracle, Score, Status};
use repok_model::remark::{Remark, Worth};
use repok_model::suite::{Filter, Suite, TestSet};
use repok_reducer::Kills;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

#[derive(Default)]
pub struct Scoreboard {
    /// By each suite's id, the oracle that it was scored under.
    oracles: BTreeMap<String, Oracle>,
    /// By the suites' name: whether the tests of any routine kill each mutant.
    kills: BTreeMap<String, BTreeMap<MutantId, bool>>,
    mutants: BTreeMap<MutantId, BestStatus>,
    /// The folder that their files are below.
    root: PathBuf,
    /// The files of which every mutant is among them.
    whole_files: BTreeSet<String>,
    notes: Vec<String>,
    pub has_least_score: bool,
}

/// Whether a job has scored all that it set out to.
#[derive(Clone, Copy, PartialEq)]
pub enum Completeness {
    Complete,
    Stopped,
}

impl Completeness {
    pub fn of(context: &Context, outcome: &Result<()>) -> Completeness {
        if outcome.is_ok() && !context.is_incomplete() {
            Completeness::Complete
        } else {
            Completeness::Stopped
        }
    }
}

impl Scoreboard {
    /// Adds scores that are stored. `root` is the folder that the mutants' files are below.
    pub fn add(&mut self, root: &Path, set: &TestSet, suites: &[Suite], findings: &Findings) {
        for (id, score) in &findings.scores {
            for suite in suites.iter().filter(|suite| suite.id == *id) {
                self.add_score(root, suite, score, &findings.mutants);
            }
        }

        for note in &findings.notes {
            self.notes.push(if set.is_cargo() {
                note.clone()
            } else {
                format!("for `{}`, {note}", set.routine)
            });
        }
    }

    /// Adds suites of a crate's own tests. A reduced one gets its score from the kill matrix.
    pub fn add_own_tests(
        &mut self,
        database: &Database,
        root: &Path,
        stored: &Stored,
        suites: &[Suite],
    ) -> Result<()> {
        let Stored {
            set,
            mutants,
            score,
            ..
        } = stored;
        for suite in suites {
            if suite.rule.is_none() {
                self.add_score(root, suite, score, mutants);
            } else if let Some(score) = stored.score_part(database, suite)? {
                self.add_score(root, suite, &score, mutants);
            }
        }

        // The bounds of a crate's own tests are the options that narrow what is mutated.
        if set.setting.bounds.is_empty() && score.shard.is_none() {
            let files = mutants.iter().map(|mutant| mutant.location.file.clone());
            self.whole_files.extend(files);
        }

        let filter = Filter {
            subjects: vec![set.setting.subject.clone()],
            routines: vec![set.routine.clone()],
            scope: None,
        };
        let notes = database.table("notes", &filter)?;
        self.notes.extend(
            notes
                .rows
                .iter()
                .map(|row| notes.cell(row, "note").to_string()),
        );
        Ok(())
    }

    /// Reports the live mutants that the baseline does not accept, and updates that if it was
    /// asked.
    pub fn report_survivors(&self, context: &Context) -> Result<()> {
        let mut all: Vec<&BestStatus> = self.mutants.values().collect();
        all.sort_by_key(|BestStatus { mutant, .. }| {
            (&mutant.location, &mutant.operator, &mutant.replacement)
        });

        let mut baseline = context.baseline.borrow_mut();
        let mut checked = BaselineChecked::default();
        let mut new = Vec::new();
        for &best in all.iter().filter(|best| best.status.is_alive()) {
            match baseline.judge(&self.root, &best.mutant, &best.remark) {
                Acceptance::Accepted => checked.accepted += 1,
                Acceptance::Excused => checked.excused += 1,
                Acceptance::New => new.push(best),
            }
        }
        checked.new = new.len();

        let mut unsteady = all.clone();
        unsteady.retain(|best| best.status == Status::Unsteady);
        for best in &unsteady {
            baseline.note_unsteady(&self.root, &best.mutant);
        }
        context.emit(Event::Survivors(Survivors {
            root: &self.root,
            all,
            new,
            unsteady,
            is_gated: self.has_least_score || baseline.path().is_some(),
        }));

        // A mutant that was not judged is known to be gone only if all of its file's were.
        let is_stale = |id: &MutantId, file: &str| match self.mutants.get(id) {
            Some(best) => best.status.is_killed(),
            None => self.whole_files.contains(file),
        };
        checked.stale = baseline.finish(is_stale)?;
        if baseline.path().is_some() {
            context.emit(Event::BaselineChecked(checked));
        }
        Ok(())
    }

    /// Reports all the scores, and gives them.
    pub fn report(
        &self,
        context: &Context,
        database: &Database,
        completeness: Completeness,
    ) -> Result<Scores> {
        // A suite may also have an earlier score, under the other oracle.
        let all = rows_with(database, "scores", "suite_id", self.oracles.keys())?;
        let table = rows_where(&all, |row| {
            let oracle = self.oracles.get(&all.text(row, "suite_id"));
            oracle.is_some_and(|oracle| oracle.name() == all.text(row, "oracle"))
        });

        // The database is no help here, since it counts this very job as one that has not ended.
        let unfinished = match completeness {
            Completeness::Complete => BTreeSet::new(),
            Completeness::Stopped => table
                .rows
                .iter()
                .map(|row| table.text(row, "subject"))
                .collect(),
        };

        let scores = Scores {
            table,
            suites: caveats::suites_as_they_stand(database)?,
            unfinished,
            totals: self.totals(),
            has_several_routines: self.oracles.len() > self.kills.len(),
            notes: self.notes.clone(),
            shard: context.control.shard,
        };
        context.emit(Event::SuitesScored(&scores));
        Ok(scores)
    }

    /// Reports each suite that kills a smaller share of its mutants than `least`.
    pub fn require(&self, context: &Context, least: Percent) {
        let totals = self.totals();
        let has_skipped = self
            .mutants
            .values()
            .any(|best| best.status == Status::Skipped);
        if has_skipped && totals.iter().all(|total| total.mutants == 0) {
            context.emit(Event::ScoreMissed(Shortfall::NothingJudged { least }));
        }

        for total in totals {
            if !least.is_met_by(total.killed, total.mutants) {
                context.emit(Event::ScoreMissed(Shortfall::TooFewKills { total, least }));
            }
        }
    }

    fn add_score(&mut self, root: &Path, suite: &Suite, score: &Score, mutants: &[Mutant]) {
        root.clone_into(&mut self.root);
        self.oracles.insert(suite.id.0.clone(), score.oracle);

        let kills = self.kills.entry(suite.name.clone()).or_default();
        let by_id: BTreeMap<_, _> = mutants.iter().map(|mutant| (&mutant.id, mutant)).collect();
        for verdict in &score.verdicts {
            let status = verdict.status;
            if status.is_killed() || status.is_alive() {
                *kills.entry(verdict.mutant.clone()).or_default() |= status.is_killed();
            }

            if let Some(&mutant) = by_id.get(&verdict.mutant) {
                let first = || BestStatus {
                    mutant: mutant.clone(),
                    status,
                    remark: Remark::default(),
                };
                let best = self.mutants.entry(mutant.id.clone()).or_insert_with(first);
                best.status = best.status.min(status);
                if let Some(remark) = score.remarks.get(&mutant.id) {
                    best.remark = remark.clone();
                }
            }
        }
    }

    fn totals(&self) -> Vec<Total> {
        let total = |(suite, kills): (&String, &BTreeMap<MutantId, bool>)| Total {
            suite: suite.clone(),
            killed: kills.values().filter(|&&is_killed| is_killed).count() as u64,
            mutants: kills.len() as u64,
        };
        self.kills.iter().map(total).collect()
    }
}

/// Counts the mutants of a crate's own tests by their status, and finds the tests that add nothing.
pub fn report_own_tests(context: &Context, database: &Database, stored: &Stored) -> Result<()> {
    let mut statuses = BTreeMap::new();
    for verdict in &stored.score.verdicts {
        *statuses.entry(verdict.status).or_default() += 1;
    }

    let redundancy = match Kills::of(&stored.score) {
        Some(kills) if !statuses.is_empty() => Some(redundancy(database, stored, &kills)?),
        _ => None,
    };
    context.emit(Event::OwnTestsScored(OwnTestsScored {
        statuses,
        equivalent: stored
            .score
            .remarks
            .values()
            .filter(|it| it.worth == Worth::Equivalent)
            .count() as u64,
        redundancy,
    }));
    Ok(())
}

fn redundancy(database: &Database, stored: &Stored, kills: &Kills) -> Result<Redundancy> {
    let all_tests: Vec<u64> = (0..stored.set.listed.unwrap_or(0)).collect();
    let mut redundancy = Redundancy {
        dominators: kills.dominators(&all_tests),
        alive: stored.score.count(Status::is_alive),
        idle: Vec::new(),
        twins: Vec::new(),
    };

    let filter = Filter {
        subjects: vec![stored.set.setting.subject.clone()],
        ..Filter::default()
    };
    let table = database.table("tests", &filter)?;
    for row in &table.rows {
        let test = table.text(row, "test");
        if table.text(row, "kills") == "0" {
            redundancy.idle.push(test.clone());
        }

        let same_as = table.text(row, "same_as");
        if !same_as.is_empty() {
            redundancy.twins.push(Twin { test, same_as });
        }
    }
    Ok(redundancy)
}
