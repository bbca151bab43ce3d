//! Finds the mutants that the work since a revision bears on, for `--since`.
//!
//! Those are the mutants in changed lines, and those that a test killed which has since changed or
//! gone. No earlier run need be at hand to know the second kind: the old version is built, and just
//! those tests judge its mutants.
//!
//! Taking a test for changed when it is not only costs time. What it killed then still dies.

use super::OwnTests;
use super::changes::Changes;
use super::diff::Diff;
use super::judging::{Options, judge};
use super::selection::Spared;
use crate::Context;
use repok_harness::suite::Workspace;
use repok_harness::{Control, OldCommit, is_rust, real_path};
use repok_model::cargo::Mutation;
use repok_model::id::MutantId;
use repok_model::settings::Origin;
use repok_model::{ErrorKind, Result};
use repok_source::Crate;
use repok_source::cfg::Cfg;
use repok_source::test_changes::{FileRole, TestChanges};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

pub struct Since {
    pub diff: Diff,
    pub spared: Spared,
}

/// A file that differs from its old version. `None` stands for one that does not exist.
struct Changed {
    /// It is absolute.
    path: PathBuf,
    old: Option<String>,
    new: Option<String>,
}

/// `repok_files` are those that may hold settings or a baseline.
pub fn find(
    context: &Context,
    today: &OwnTests,
    revision: &str,
    repok_files: &[PathBuf],
) -> Result<Since> {
    let base = OldCommit::merge_base(&today.workspace, revision, &context.control)?;
    let changed = changed_files(today, &base);
    let skipping = repok_files.iter().find(|it| skips_more_tests(it, &base));
    if changed.is_empty() && skipping.is_none() {
        let text = format!("no file of the workspace has changed since `{revision}`");
        context.warning(&text, None);
    }

    let mut diff = Diff::default();
    for file in changed.iter().filter(|file| is_rust(&file.path)) {
        diff.add(&file.path, Changes::between(file.old(), file.new_text()));
    }

    let rebuilding = changed
        .iter()
        .find(|it| changes_build(&today.workspace, it));
    if let Some(file) = skipping.or(rebuilding.map(|file| &file.path)) {
        let text = format!("every mutant, as `{}` has changed", file.display());
        context.status("Choosing", &text);
        let spared = Spared::Only(BTreeSet::new());
        return Ok(Since { diff, spared });
    }

    let tests = changed_tests(today, &changed)?;
    if tests.is_empty() {
        let spared = Spared::All;
        return Ok(Since { diff, spared });
    }

    let name = &base.name;
    let text = format!("what the tests that changed or went had killed, at {name}");
    context.status("Finding", &text);
    let spared = match spared_at(context, today, &base, tests) {
        Ok(spared) => spared,
        Err(error) if matches!(error.kind, ErrorKind::Incomplete | ErrorKind::Storage) => {
            return Err(error);
        }
        Err(error) => {
            let why = error.message;
            let text = format!("every mutant is judged, as the tests cannot run at {name}: {why}");
            context.warning(&text, None);
            BTreeSet::new()
        }
    };
    let spared = Spared::Only(spared);
    Ok(Since { diff, spared })
}

impl Changed {
    fn old(&self) -> &str {
        self.old.as_deref().unwrap_or_default()
    }

    fn new_text(&self) -> &str {
        self.new.as_deref().unwrap_or_default()
    }
}

fn changed_files(today: &OwnTests, base: &OldCommit) -> Vec<Changed> {
    let root = &today.workspace.root;
    let listed = today.workspace.files().keys();
    let mut paths: BTreeSet<PathBuf> = listed.map(|path| root.join(path)).collect();
    paths.extend(base.deleted(root));

    let mut changed = Vec::new();
    for path in paths {
        let Some(old_place) = base.place_of(&path) else {
            continue;
        };
        let old = fs::read(old_place).ok();
        let new = fs::read(&path).ok();
        if old == new {
            continue;
        }

        // Only the text of code is looked into, and data may be large.
        let is_parsed = is_rust(&path);
        let text = |bytes: Vec<u8>| match String::from_utf8(bytes) {
            Ok(text) if is_parsed => text,
            _ => String::new(),
        };
        changed.push(Changed {
            old: old.map(text),
            new: new.map(text),
            path,
        });
    }
    changed
}

fn changed_tests(today: &OwnTests, changed: &[Changed]) -> Result<TestChanges> {
    let workspace = &today.workspace;
    let product = product_files(workspace)?;

    let mut tests = TestChanges::default();
    for file in changed {
        let path = file.path.strip_prefix(&workspace.root);
        let path = path.unwrap_or(&file.path);
        let is_mentioned = today.mentions.has(path);
        if file.old.is_none() || !is_mentioned && workspace.is_apart(path) {
            continue;
        }

        if let Some(cfg) = product.get(path) {
            tests.add_file(file.old(), file.new_text(), FileRole::Product(cfg));
        } else if is_rust(path) {
            tests.add_file(file.old(), file.new_text(), FileRole::Support);
        } else {
            tests.all |= is_mentioned || may_be_data(path);
        }
    }
    Ok(tests)
}

/// The files that are mutated, each with the options of its crate.
fn product_files(workspace: &Workspace) -> Result<BTreeMap<PathBuf, &Cfg>> {
    let read = |path: &Path| workspace.text(path).ok_or(io::ErrorKind::NotFound.into());

    let mut files = BTreeMap::new();
    for unit in &workspace.units {
        let krate = Crate::load_with_macros(&unit.target, &read)?;
        for module in &krate.modules {
            if !module.declared.is_test_only {
                files.insert(PathBuf::from(&krate[module.file].path), &unit.target.cfg);
            }
        }
    }
    Ok(files)
}

/// Whether a change may alter how everything is built. The old version cannot show what that does,
/// since cargo would build it under today's settings.
fn changes_build(workspace: &Workspace, file: &Changed) -> bool {
    let is_cargos = file.path.ends_with("Cargo.toml") || file.path.ends_with("Cargo.lock");
    (is_cargos && file.old.is_some()) || workspace.is_cargo_setting(&file.path)
}

/// Whether a `repok.toml` or a baseline leaves out a test that its old version did not.
fn skips_more_tests(file: &Path, base: &OldCommit) -> bool {
    let Some(old_place) = base.place_of(&real_path(file)) else {
        return false;
    };
    !tests_skipped_by(file).is_subset(&tests_skipped_by(&old_place))
}

fn tests_skipped_by(file: &Path) -> BTreeSet<String> {
    let text = fs::read_to_string(file).unwrap_or_default();
    let table: toml::Table = text.parse().unwrap_or_default();
    let skipped = table.get("mutate").and_then(|it| it.get("skip-tests"));

    let lists = [skipped, table.get("failing-test")].into_iter().flatten();
    let entries = lists.filter_map(toml::Value::as_array).flatten();
    let names = entries.filter_map(|entry| entry.get("name").unwrap_or(entry).as_str());
    names.map(String::from).collect()
}

/// A test may read any file without naming it, as libraries for snapshots do. Only prose
/// and the settings of other tools are taken to be no data.
fn may_be_data(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let is_prose = name.ends_with(".md") || name.starts_with("LICENSE");
    let is_hidden = path.to_string_lossy().starts_with('.');

    path.iter().any(|part| part == "tests") || !(is_prose || is_hidden)
}

/// The mutants of the old version that none of these tests killed.
fn spared_at(
    context: &Context,
    today: &OwnTests,
    base: &OldCommit,
    tests: TestChanges,
) -> Result<BTreeSet<MutantId>> {
    // Every shard has to come to the same mutants.
    let context = context.with_control(Control {
        shard: None,
        ..context.control.clone()
    });

    let workspace = &today.workspace;
    let manifest = workspace.origin.manifest_path.as_deref();
    let origin = Origin {
        manifest_path: manifest.and_then(|manifest| base.place_of(manifest)),
        ..workspace.origin.clone()
    };
    let settings = Mutation {
        since: None,
        no_doctests: workspace.settings.no_doctests || !(tests.all || tests.doctests),
        ..workspace.settings.clone()
    };
    let mut old = OwnTests::open_with(&context, &origin, |_| Ok(settings))?;
    old.selection.look_back(&today.selection, tests);

    let options = Options {
        is_matrix: false,
        reuses: false,
    };
    let verdicts = judge(&context, &old, options)?.score.verdicts.into_iter();
    let spared = verdicts.filter(|verdict| !verdict.status.is_killed());
    Ok(spared.map(|verdict| verdict.mutant).collect())
}
