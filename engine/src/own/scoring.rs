//! Stores the score of a crate's own tests, and reuses it while no file changes.

use super::OwnTests;
use super::crates::Crates;
use super::gate::Tally;
use super::judging::{Judged, Options, judge};
use crate::plan::identity;
use crate::scoring::DRAWS;
use crate::stored::Tests;
use crate::{Context, trust};
use repok_data::{Database, Findings};
use repok_model::cargo::{CARGO, Mutation, OwnTest};
use repok_model::id::{Digest, Fingerprint, MutantId};
use repok_model::mutant::{Mutant, Oracle, Score};
use repok_model::settings::Recipe;
use repok_model::suite::{ALL_ROUTINES, Filter, Suite, TestSet};
use repok_model::values::Setting;
use repok_model::{Error, Result};
use repok_reducer::Kills;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The stored score of all the tests of a set.
pub struct Stored {
    pub set: TestSet,
    pub mutants: Vec<Mutant>,
    pub score: Score,
}

impl Stored {
    /// `None` if the tests have no score.
    pub fn load(database: &Database, set: TestSet) -> Result<Option<Stored>> {
        let full = database.suites(&set.id)?.remove(0);
        let Some(score) = database.score(&full.id, Oracle::Result)? else {
            return Ok(None);
        };
        Ok(Some(Stored {
            mutants: database.mutants(&full.id)?,
            set,
            score,
        }))
    }

    /// Stores the score of a reduced suite, which follows from the matrix without running anything.
    /// `None` if there is no matrix.
    pub fn score_part(&self, database: &Database, suite: &Suite) -> Result<Option<Score>> {
        let tests = Tests::load(database, &self.set)?;
        let Some(kills) = Kills::of(&self.score) else {
            return Ok(None);
        };

        let kept = tests.sequence(suite)?;
        let seconds: f64 = (0..kept.size())
            .map(|position| tests.named[kept.test(position) as usize].seconds)
            .sum();
        // An imported matrix may have no times.
        database.put_costs(&suite.id, None, (seconds > 0.0).then_some(seconds))?;

        let score = kills.score(&*kept, &*tests.all(), DRAWS);
        let findings = Findings {
            scores: vec![(suite.id.clone(), score.clone())],
            ..Findings::default()
        };
        database.put_findings(&self.set.id, &self.set.fingerprint, &findings)?;
        Ok(Some(score))
    }
}

impl OwnTests {
    /// Scores all the tests, unless the database has that score of the same files.
    pub fn score(
        &self,
        context: &Context,
        database: &Database,
        mut options: Options,
    ) -> Result<Stored> {
        let fingerprint = self.fingerprint();
        if context.control.shard.is_some() {
            self.note_work(context, options)?;
        }

        if let Some(stored) = self.reusable(context, database, &fingerprint, options)? {
            let reruns = self.gate.reruns(&stored.score.verdicts, Tally::Final);
            if reruns.iter().all(|&count| count == 0) {
                context.status("Reusing", "every verdict, since no file has changed");
                return Ok(stored);
            }

            // The score is made again only for the gate's sake, which must not cost it its matrix.
            options.is_matrix |= stored.score.matrix.is_some();
        }

        let mut judged = judge(context, self, options)?;
        judged.score.shard = context.control.shard;
        let set = self.describe(&judged.tests, fingerprint);
        self.store(database, &set, judged)?;
        Stored::load(database, set)?.ok_or_else(|| Error::bug("a score was not stored"))
    }

    /// A digest of all that the score depends on.
    fn fingerprint(&self) -> Fingerprint {
        let workspace = &self.workspace;
        let mut digest = Digest::of(workspace.files().iter().map(|file| format!("{file:?}")));
        digest.add(format!(
            "{:?} {:?}",
            workspace.settings, workspace.origin.package
        ));
        digest.add(identity());
        digest.add(workspace.surroundings());
        digest.add(&self.mentions.digest);
        digest.add(self.selection.digest());
        digest.finish()
    }

    /// Notes what all shards must agree on. Unlike the fingerprint, it is the same on every
    /// machine.
    fn note_work(&self, context: &Context, options: Options) -> Result<()> {
        let mutants = Crates::read(context, self)?.list();
        let mutants: Vec<MutantId> = mutants.into_iter().map(|mutant| mutant.id).collect();

        // Machines may name a diff or a revision differently. The mutants that it leaves stand for it.
        let mutation = Mutation {
            in_diff: None,
            since: None,
            ..self.workspace.settings.clone()
        };
        let origin = &self.workspace.origin;
        let settings = (
            mutation,
            &origin.package,
            &origin.features,
            origin.all_features,
            origin.no_default_features,
            options.is_matrix,
            mutants,
        );

        let code: String = self.snapshot.files.values().map(String::as_str).collect();
        context.works_on(&code, &format!("{settings:?}"));
        Ok(())
    }

    /// The stored score of the same files, if it has all that is asked for.
    fn reusable(
        &self,
        context: &Context,
        database: &Database,
        fingerprint: &Fingerprint,
        options: Options,
    ) -> Result<Option<Stored>> {
        let same = database
            .test_sets(&Filter::default())?
            .into_iter()
            .find(|set| {
                set.is_cargo()
                    && set.fingerprint == *fingerprint
                    && set.setting.subject == self.workspace.name
            });
        let stored = match same {
            Some(set) if options.reuses => Stored::load(database, set)?,
            _ => None,
        };

        Ok(stored.filter(|Stored { score, .. }| {
            let lacks_matrix = options.is_matrix && score.matrix.is_none();
            !lacks_matrix && score.shard == context.control.shard
        }))
    }

    fn describe(&self, tests: &[OwnTest], fingerprint: Fingerprint) -> TestSet {
        let workspace = &self.workspace;
        let setting = Setting {
            subject: workspace.name.clone(),
            scope: 0,
            bounds: workspace.settings.describe(),
            method: CARGO.into(),
        };

        let mut id = Digest::of([CARGO, &setting.subject, &setting.bounds]);
        for test in tests {
            id.add(test.full_name());
        }

        TestSet {
            id: id.finish(),
            setting,
            routine: ALL_ROUTINES.into(),
            parameters: Vec::new(),
            listed: Some(tests.len() as u64),
            filtered: false,
            recipe: trust::sealed(Recipe {
                package: workspace.name.clone(),
                origin: workspace.origin.clone(),
                mutation: Some(workspace.settings.clone()),
                ..Recipe::default()
            }),
            fingerprint,
        }
    }

    fn store(&self, database: &Database, set: &TestSet, judged: Judged) -> Result<()> {
        let sources = self.sources_of(&judged.mutants);
        let seconds = judged.tests.iter().map(|test| test.seconds).sum();

        database.atomically(|| {
            database.put_own_tests(set, &judged.tests)?;
            let full = database.suites(&set.id)?.remove(0);
            database.put_snapshot(&set.fingerprint, &self.snapshot)?;

            // The scores of reduced suites followed from the matrix that is being replaced.
            database.drop_findings(&set.id)?;
            database.put_costs(&full.id, None, Some(seconds))?;

            let findings = Findings {
                mutants: judged.mutants,
                sources,
                scores: vec![(full.id, judged.score)],
                notes: judged.notes,
                failures: Vec::new(),
            };
            database.put_findings(&set.id, &set.fingerprint, &findings)
        })
    }

    /// The text of the files that these mutants are in, by path.
    fn sources_of(&self, mutants: &[Mutant]) -> BTreeMap<String, String> {
        let files: BTreeSet<&String> = mutants.iter().map(|mutant| &mutant.location.file).collect();
        files
            .into_iter()
            .filter_map(|file| Some((file.clone(), self.workspace.text(Path::new(file))?)))
            .collect()
    }
}
