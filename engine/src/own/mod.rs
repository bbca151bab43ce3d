//! A crate's own tests: their score, and their classes.

mod alone;
mod classes;
mod crates;
mod diff;
mod judging;
mod ledger;
mod memory;
mod selection;
mod survey;

pub use classes::classify;
pub use crates::Crates;
pub use judging::{Judged, Options, Trial, judge};
pub use selection::Patterns;

use super::scoring::DRAWS;
use super::stored::Tests;
use crate::Context;
use crate::config::{self, Config};
use repok_data::{Database, Findings};
use repok_harness::suite::Workspace;
use repok_model::cargo::{CARGO, Mutation};
use repok_model::id::{Digest, Fingerprint};
use repok_model::mutant::{Mutant, Oracle, Score};
use repok_model::settings::{Origin, Recipe, Snapshot};
use repok_model::suite::{Filter, Suite, TestSet};
use repok_model::values::Setting;
use repok_model::{Error, Result};
use repok_reducer::Kills;
use repok_source::{Crate, FunctionId};
use selection::Selection;
use std::path::{Path, PathBuf};

/// What stands in the `routine` column for a crate's own tests.
const ROUTINE: &str = "*";

/// A workspace, and what is to be mutated in it.
pub struct Own {
    pub workspace: Workspace,
    selection: Selection,
    snapshot: Snapshot,
}

/// The stored score of all the tests.
pub struct Stored {
    pub set: TestSet,

    pub mutants: Vec<Mutant>,
    pub score: Score,
}

impl Own {
    /// With the settings of `repok.toml` under those of the flags.
    pub fn open(context: &Context, origin: &Origin, flags: Mutation) -> Result<Own> {
        Own::configured(context, origin, |folders| {
            let configs = folders
                .iter()
                .map(|folder| Config::read(folder))
                .collect::<Result<Vec<_>>>()?;
            Ok(configs
                .into_iter()
                .find_map(|config| config.mutate)
                .unwrap_or_default()
                .overridden_by(flags))
        })
    }

    /// With the settings that these tests were last scored under.
    pub fn reopen(context: &Context, origin: &Origin, set: &TestSet) -> Result<Own> {
        let settings = set.recipe.mutation.clone().unwrap_or_default();
        if settings
            .in_diff
            .as_ref()
            .is_some_and(|diff| !diff.is_file() || diff.starts_with("/dev"))
        {
            return Err(Error::usage(format!(
                "the tests of `{}` were scored on a diff that is gone",
                set.setting.subject
            ))
            .help(
                "run `repok mutate --suite cargo --matrix`, with --in-diff again or without it",
            ));
        }
        Own::configured(context, origin, |_| Ok(settings))
    }

    fn configured(
        context: &Context,
        origin: &Origin,
        configure: impl FnOnce(&[&Path]) -> Result<Mutation>,
    ) -> Result<Own> {
        let mut files = Vec::from_iter(context.baseline.borrow().path().map(Path::to_path_buf));
        let mut workspace = Workspace::open(origin, &context.control, |folders| {
            files.extend(folders.iter().map(|folder| folder.join(config::FILE)));
            configure(folders)
        })?;
        files
            .iter()
            .chain(&workspace.settings.in_diff.clone())
            .for_each(|file| workspace.disregard(file));
        let selection = Selection::new(&workspace, context.baseline.borrow().failing())?;
        Ok(Own {
            snapshot: snapshot(&workspace),
            workspace,
            selection,
        })
    }

    /// False for a function that the user has asked to skip.
    pub fn may_call(&self, krate: &Crate, function: FunctionId) -> bool {
        !self.selection.skips(krate, function)
    }

    fn fingerprint(&self) -> Fingerprint {
        let mut digest = Digest::of(
            self.workspace
                .files()
                .iter()
                .map(|file| format!("{file:?}")),
        );
        digest.add(format!(
            "{:?} {:?}",
            self.workspace.settings, self.workspace.origin.package
        ));
        [
            super::plan::identity(),
            self.workspace.surroundings(),
            self.selection.digest(),
        ]
        .into_iter()
        .for_each(|part| digest.add(part));
        digest.finish()
    }

    /// Scores all the tests, unless the database has that score of the same files.
    pub fn score(
        &self,
        context: &Context,
        database: &Database,
        options: Options,
    ) -> Result<Stored> {
        let (workspace, fingerprint) = (&self.workspace, self.fingerprint());
        if context.control.shard.is_some() {
            let Origin {
                package,
                features,
                all_features,
                no_default_features,
                ..
            } = &workspace.origin;
            let mutants = Vec::from_iter(
                Crates::read(context, self)?
                    .list()
                    .into_iter()
                    .map(|mutant| mutant.id),
            );
            let settings = (
                Mutation {
                    in_diff: None,
                    ..workspace.settings.clone()
                },
                package,
                features,
                all_features,
                no_default_features,
                options.is_matrix,
                mutants,
            );
            context.works_on(
                &String::from_iter(self.snapshot.files.values().map(String::as_str)),
                &format!("{settings:?}"),
            );
        }
        let sets = database.test_sets(&Filter::default())?;
        let known = sets.into_iter().find(|set| {
            set.is_cargo()
                && set.fingerprint == fingerprint
                && set.setting.subject == workspace.name
        });
        let known = known
            .filter(|_| options.reuses)
            .map(|set| Stored::load(database, set))
            .transpose()?
            .flatten();
        if let Some(stored) = known.filter(|stored| {
            (stored.score.matrix.is_some() || !options.is_matrix)
                && stored.score.shard == context.control.shard
        }) {
            context.status("Reusing", "every verdict, since no file has changed");
            return Ok(stored);
        }
        let Judged {
            tests,
            mutants,
            score,
            notes,
        } = judge(context, self, options)?;
        let setting = Setting {
            subject: workspace.name.clone(),
            scope: 0,
            bounds: workspace.settings.describe(),
            method: CARGO.into(),
        };
        let names = tests.iter().map(|test| test.full_name());
        let set = TestSet {
            id: Digest::of(
                [
                    CARGO.into(),
                    setting.subject.clone(),
                    setting.bounds.clone(),
                ]
                .into_iter()
                .chain(names),
            )
            .finish(),
            setting,
            routine: ROUTINE.into(),
            parameters: Vec::new(),
            listed: Some(tests.len() as u64),
            filtered: false,
            recipe: super::trust::sealed(Recipe {
                package: workspace.name.clone(),
                origin: workspace.origin.clone(),
                mutation: Some(workspace.settings.clone()),
                ..Recipe::default()
            }),
            fingerprint,
        };
        let files = std::collections::BTreeSet::from_iter(
            mutants.iter().map(|mutant| mutant.location.file.clone()),
        );
        let sources = files
            .into_iter()
            .filter_map(|file| workspace.text(Path::new(&file)).map(|text| (file, text)))
            .collect();
        database.atomically(|| {
            database.put_own_tests(&set, &tests)?;
            let scores = vec![(
                database.suites(&set.id)?.remove(0).id,
                Score {
                    shard: context.control.shard,
                    ..score
                },
            )];
            database.put_snapshot(&set.fingerprint, &self.snapshot)?;
            database.drop_findings(&set.id)?;
            database.put_costs(
                &scores[0].0,
                None,
                Some(tests.iter().map(|test| test.seconds).sum()),
            )?;
            database.put_findings(
                &set.id,
                &set.fingerprint,
                &Findings {
                    mutants,
                    sources,
                    scores,
                    notes,
                    failures: Vec::new(),
                },
            )
        })?;
        Stored::load(database, set)?.ok_or_else(|| Error::bug("a score was not stored"))
    }
}

impl Stored {
    /// `None` if the tests have no score.
    pub fn load(database: &Database, set: TestSet) -> Result<Option<Stored>> {
        let suite = database.suites(&set.id)?.remove(0);
        let Some(score) = database.score(&suite.id, Oracle::Result)? else {
            return Ok(None);
        };
        Ok(Some(Stored {
            mutants: database.mutants(&suite.id)?,
            set,
            score,
        }))
    }

    /// Stores the score of a reduced suite, which follows from the matrix. `None` if there is no matrix.
    pub fn score_part(&self, database: &Database, suite: &Suite) -> Result<Option<Score>> {
        let (Some(kills), tests) = (Kills::of(&self.score), Tests::load(database, &self.set)?)
        else {
            return Ok(None);
        };
        let kept = tests.sequence(suite)?;
        let seconds = (0..kept.size())
            .map(|position| tests.own[kept.test(position) as usize].seconds)
            .sum();
        database.put_costs(
            &suite.id,
            None,
            Some(seconds).filter(|&seconds| seconds > 0.0),
        )?;
        let score = kills.score(&*kept, &*tests.all(), DRAWS);
        let findings = Findings {
            scores: vec![(suite.id.clone(), score.clone())],
            ..Findings::default()
        };
        database
            .put_findings(&self.set.id, &self.set.fingerprint, &findings)
            .map(|()| Some(score))
    }
}

/// Its Rust files and its manifests, and the folders in which cargo finds tests by itself.
fn snapshot(workspace: &Workspace) -> Snapshot {
    let is_source = |path: &&PathBuf| {
        path.ends_with("Cargo.toml") || path.extension().is_some_and(|own| own == "rs")
    };
    let paths = workspace
        .files()
        .keys()
        .filter(is_source)
        .cloned()
        .chain(workspace.folders().map(|folder| folder.join("tests")));
    repok_harness::snapshot::take(
        &workspace.root,
        workspace
            .origin
            .manifest_path
            .as_deref()
            .unwrap_or(&workspace.root),
        paths,
    )
}
