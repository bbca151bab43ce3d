//! Scores and classifies a crate's own tests: those that `cargo test` runs.
//!
//! `crates` seeds the mutants that `selection` wants, and `judging` builds them all at once and has
//! the tests judge them. `memory` keeps each verdict for as long as its code is unchanged, so that
//! a second run does little. `chance` repeats those that decide a `gate`, `remarks` says what the
//! live ones are worth, and `scoring` stores the result.

mod alone;
mod cargo_mutants;
mod chance;
mod changes;
mod classes;
mod crates;
mod dependencies;
mod diff;
mod gate;
mod judging;
mod ledger;
mod memory;
mod mentions;
mod patterns;
mod proofs;
mod remarks;
mod scoring;
mod selection;
mod shared;
mod since;
mod survey;
mod testbed;

pub use classes::classify;
pub use crates::Crates;
pub use gate::Gate;
pub use judging::{Options, judge};
pub use patterns::Patterns;
pub use scoring::Stored;

use crate::Context;
use crate::config::{self, Config};
use mentions::Mentions;
use repok_harness::is_rust;
use repok_harness::suite::Workspace;
use repok_model::cargo::Mutation;
use repok_model::settings::{Origin, Snapshot};
use repok_model::suite::TestSet;
use repok_model::{Error, Result};
use repok_source::{Crate, FunctionId};
use selection::Selection;
use std::path::{Path, PathBuf};

/// A workspace whose own tests are to be judged, and what is to be mutated in it.
pub struct OwnTests {
    pub workspace: Workspace,
    /// The verdicts that decide it are repeated, so that chance does not.
    pub gate: Gate,
    selection: Selection,
    mentions: Mentions,
    snapshot: Snapshot,
}

impl OwnTests {
    /// Opens a workspace with the settings of `repok.toml`, overridden by the `flags`.
    pub fn open(context: &Context, origin: &Origin, flags: Mutation) -> Result<OwnTests> {
        OwnTests::open_with(context, origin, |folders| {
            // Every file is read, so that a mistake in any of them shows.
            let configs: Vec<Config> = folders
                .iter()
                .map(|folder| Config::read(folder))
                .collect::<Result<_>>()?;
            let configured = configs.into_iter().find_map(|config| config.mutate);
            Ok(configured.unwrap_or_default().overridden_by(flags))
        })
    }

    /// Opens a workspace with the settings that these tests were last scored under.
    pub fn reopen(context: &Context, origin: &Origin, set: &TestSet) -> Result<OwnTests> {
        let settings = set.recipe.mutation.clone().unwrap_or_default();

        // A diff that came through `/dev/stdin` cannot be read a second time.
        if let Some(diff) = &settings.in_diff
            && (!diff.is_file() || diff.starts_with("/dev"))
        {
            let subject = &set.setting.subject;
            let message = format!("the tests of `{subject}` were scored on a diff that is gone");
            return Err(Error::usage(message).help(
                "run `repok mutate --suite cargo --matrix`, with --in-diff again or without it",
            ));
        }
        OwnTests::open_with(context, origin, |_| Ok(settings))
    }

    /// False for a function that the user has asked to skip.
    pub fn may_call(&self, krate: &Crate, function: FunctionId) -> bool {
        !self.selection.skips(krate, function)
    }

    /// `configure` gives the settings, from the folders that may hold a `repok.toml`.
    fn open_with(
        context: &Context,
        origin: &Origin,
        configure: impl FnOnce(&[&Path]) -> Result<Mutation>,
    ) -> Result<OwnTests> {
        // These files are repok's. No test depends on them, so a change must not void any verdict.
        let mut repok_files: Vec<PathBuf> = Vec::new();
        repok_files.extend(context.baseline.borrow().path().map(Path::to_path_buf));
        let mut workspace = Workspace::open(origin, &context.control, |folders| {
            repok_files.extend(folders.iter().map(|folder| folder.join(config::FILE)));
            configure(folders)
        })?;
        repok_files.extend(workspace.settings.in_diff.clone());
        for file in &repok_files {
            workspace.disregard(file);
        }

        let settings = &workspace.settings;
        if settings.since.is_some() && settings.in_diff.is_some() {
            let message = format!("`{}` sets both `since` and `in-diff`", config::FILE);
            return Err(Error::usage(message).help("leave out one of them"));
        }

        let mut own_tests = OwnTests {
            selection: Selection::new(context, &workspace)?,
            mentions: Mentions::of(&workspace),
            snapshot: snapshot(&workspace),
            workspace,
            gate: Gate::default(),
        };
        if let Some(revision) = &own_tests.workspace.settings.since {
            let since = since::find(context, &own_tests, revision, &repok_files)?;
            own_tests.selection.narrow(since.diff, since.spared);
        }
        Ok(own_tests)
    }
}

/// Notes the Rust files and the manifests, and the folders in which cargo finds tests by itself.
fn snapshot(workspace: &Workspace) -> Snapshot {
    let is_source = |path: &&PathBuf| path.ends_with("Cargo.toml") || is_rust(path);
    let sources = workspace.files().keys().filter(is_source).cloned();
    let test_folders = workspace.folders().map(|folder| folder.join("tests"));

    let root = &workspace.root;
    let manifest = workspace.origin.manifest_path.as_deref().unwrap_or(root);
    repok_harness::snapshot::take(root, manifest, sources.chain(test_folders))
}
