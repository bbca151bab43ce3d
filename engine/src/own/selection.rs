//! Which mutants and which tests the user's filters leave.

use super::cargo_mutants::CargoMutants;
use super::diff::Diff;
use super::patterns::Patterns;
use crate::Context;
use repok_harness::suite::Workspace;
use repok_model::cargo::OwnTest;
use repok_model::id::{Digest, MutantId};
use repok_model::{Error, Result};
use repok_mutator::{OPERATORS, Regions, Seeded};
use repok_source::test_changes::TestChanges;
use repok_source::{Crate, Declaration, File, FunctionId, ImplId};
use std::collections::BTreeSet;
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

pub struct Selection {
    files: Filter,
    functions: Filter,
    operators: Filter,
    skipped_calls: Patterns,
    cargo_mutants: Option<CargoMutants>,
    /// If there is one, the lines that it has changed are mutated.
    diff: Option<Diff>,
    spared: Spared,
    pub skipped_tests: Patterns,
    /// The tests that the baseline knows to fail.
    failing_tests: Vec<String>,
    /// For an old version of the workspace: the only tests that run.
    changed_tests: Option<TestChanges>,
}

/// Which of the mutants outside a diff are left out.
#[derive(Debug)]
pub enum Spared {
    All,
    Only(BTreeSet<MutantId>),
}

impl Selection {
    pub fn new(context: &Context, workspace: &Workspace) -> Result<Selection> {
        let settings = &workspace.settings;
        let operators = Filter::new(&settings.operators, &settings.skip_operators)?;
        check_operators(&operators)?;

        let cargo_mutants = CargoMutants::read(context, workspace)?;
        let mut skipped_calls = settings.skip_calls.clone();
        skipped_calls.extend(
            cargo_mutants
                .iter()
                .flat_map(CargoMutants::skipped_calls)
                .cloned(),
        );

        Ok(Selection {
            files: Filter::new(&settings.files, &settings.skip_files)?,
            functions: Filter::new(&settings.functions, &settings.skip_functions)?,
            operators,
            skipped_calls: Patterns::new(&skipped_calls)?,
            cargo_mutants,
            diff: match &settings.in_diff {
                Some(path) => Some(read_diff(context, path, workspace)?),
                None => None,
            },
            skipped_tests: Patterns::new(&settings.skip_tests)?,
            spared: Spared::All,
            failing_tests: context.baseline.borrow().failing(),
            changed_tests: None,
        })
    }

    /// Leaves the mutants in the lines of a diff, and the others that are not spared.
    pub fn narrow(&mut self, diff: Diff, spared: Spared) {
        self.diff = Some(diff);
        self.spared = spared;
    }

    /// Makes this the selection for an old version of the workspace, where only some tests run.
    pub fn look_back(&mut self, today: &Selection, tests: TestChanges) {
        self.failing_tests.clone_from(&today.failing_tests);
        self.changed_tests = Some(tests);
    }

    pub fn is_looking_back(&self) -> bool {
        self.changed_tests.is_some()
    }

    /// A digest of what the selection depends on besides the settings.
    pub fn digest(&self) -> String {
        let facts = (
            &self.diff,
            &self.spared,
            &self.failing_tests,
            &self.cargo_mutants,
        );
        Digest::of([format!("{facts:?}")]).finish()
    }

    /// Fails on a filter that names nothing, and on a diff that is not of these files.
    pub fn check(&self, root: &Path, crates: &[Crate]) -> Result<()> {
        // The filters are written for today's code.
        if self.is_looking_back() {
            return Ok(());
        }
        let files = || crates.iter().flat_map(|krate| &krate.files);

        let names: Vec<String> = files().flat_map(file_names).collect();
        if let Some(glob) = self.files.only.unused(&names) {
            let message = format!("`{glob}` names no source file of the mutated packages");
            return Err(Error::usage(message).help(
                "give a path, a file's name or a folder; -p and --workspace choose the packages",
            ));
        }

        let names: Vec<String> = crates.iter().flat_map(all_item_names).collect();
        if let Some(glob) = self.functions.only.unused(&names) {
            let message = format!("`{glob}` names no function of the mutated packages");
            let help = "write it as `insert`, `Tree::insert` or 'tree::*'";
            return Err(Error::usage(message).help(help));
        }

        if let Some(diff) = &self.diff {
            for file in files() {
                check_diff_leads_to(diff, root, file)?;
            }
        }
        Ok(())
    }

    /// Whether a function or a constant, whose `code` is at these bytes, may have wanted mutants.
    pub fn wants_item(
        &self,
        root: &Path,
        krate: &Crate,
        declared: &Declaration,
        parent: Option<ImplId>,
        code: Range<usize>,
    ) -> bool {
        let file = &krate[declared.file];
        let lines = || file.location(code.start).line..=file.location(code.end).line;
        self.files.allows(&file_names(file))
            && self.functions.allows(&item_names(krate, declared, parent))
            && (matches!(self.spared, Spared::Only(_))
                || self.is_changed(root, &file.path, lines()))
    }

    /// Whether a mutant of an item that is wanted is wanted itself.
    pub fn wants(&self, root: &Path, regions: &mut Regions, seeded: &Seeded) -> bool {
        let mutant = &seeded.mutant;
        let is_spared = match &self.spared {
            Spared::All => true,
            Spared::Only(mutants) => mutants.contains(&mutant.id),
        };
        self.operators
            .allows(std::slice::from_ref(&mutant.operator))
            && (!is_spared || self.is_changed(root, &mutant.location.file, mutant.lines()))
            && (self.skipped_calls.is_empty()
                || !self.skipped_calls.fit(&regions.calls_around(seeded)))
            && (self.cargo_mutants.as_ref())
                .is_none_or(|filters| filters.want(regions.krate, seeded))
    }

    /// Whether the user has asked to skip a function, by its name or by its file.
    pub fn skips(&self, krate: &Crate, function: FunctionId) -> bool {
        let function = &krate[function];
        let names = item_names(krate, &function.declared, function.parent);
        let file = &krate[function.declared.file];
        self.functions.skipped.fit(&names) || self.files.skipped.fit(&file_names(file))
    }

    pub fn runs(&self, test: &OwnTest) -> bool {
        let names = test.names();
        let is_known_to_fail = self.failing_tests.iter().any(|name| names.contains(name));
        let changed_tests = self.changed_tests.as_ref();
        !self.skipped_tests.fit(&names)
            && !is_known_to_fail
            && changed_tests.is_none_or(|changed| is_among(test, changed))
    }

    /// Without a diff, every line counts as changed.
    fn is_changed(&self, root: &Path, file: &str, lines: RangeInclusive<u32>) -> bool {
        let Some(diff) = &self.diff else {
            return true;
        };
        let changes = diff.of(&root.join(file));
        changes.is_some_and(|changes| changes.touch(lines))
    }
}

/// A pair of flags, such as `--file` and `--skip-file`.
struct Filter {
    /// If it is empty, everything is wanted.
    only: Patterns,
    skipped: Patterns,
}

impl Filter {
    fn new(only: &[String], skipped: &[String]) -> Result<Filter> {
        Ok(Filter {
            only: Patterns::new(only)?,
            skipped: Patterns::new(skipped)?,
        })
    }

    fn allows(&self, names: &[String]) -> bool {
        (self.only.is_empty() || self.only.fit(names)) && !self.skipped.fit(names)
    }
}

fn is_among(test: &OwnTest, changed: &TestChanges) -> bool {
    if test.is_doctest {
        return changed.all || changed.doctests;
    }

    // A macro may make a module of tests out of one function.
    let mut names = test.name.split("::");
    changed.all || names.any(|name| changed.functions.contains(name))
}

fn check_operators(filter: &Filter) -> Result<()> {
    let operators = OPERATORS.map(String::from);
    for patterns in [&filter.only, &filter.skipped] {
        if let Some(name) = patterns.unused(&operators) {
            return Err(Error::usage(format!("there is no operator `{name}`"))
                .help(format!("the operators are: {}", operators.join(", "))));
        }
    }
    Ok(())
}

fn read_diff(context: &Context, path: &Path, workspace: &Workspace) -> Result<Diff> {
    let bytes = std::fs::read(path).map_err(|error| Error::io("read", path, error))?;
    let diff = Diff::parse(&bytes)?;
    if diff.is_empty() {
        let text = "the diff is empty, so no mutant is judged. If a command wrote it, that may \
                    have failed: --since REV asks git itself";
        context.warning(text, None);
    }

    // A diff does not say which folder its paths start from. These are tried, the likeliest first.
    let root = &workspace.root;
    let repository = repok_harness::repository_around(root);
    let mut bases: Vec<PathBuf> = Vec::new();
    bases.extend(repository.map(Path::to_path_buf));
    bases.extend(std::env::current_dir());
    bases.extend(root.ancestors().map(Path::to_path_buf));
    bases.extend(workspace.folders());

    Ok(diff.anchored(&bases, root, |file| {
        file.is_file().then(|| std::fs::read_to_string(file).ok())?
    }))
}

fn check_diff_leads_to(diff: &Diff, root: &Path, file: &File) -> Result<()> {
    if let Some(changes) = diff.of(&root.join(&file.path))
        && let Some(line) = changes.mismatch(&file.text)
    {
        let path = &file.path;
        let message =
            format!("the diff does not lead to `{path}` as it is now: line {line} differs");
        let help = "write the diff again, with today's files on its new side";
        return Err(Error::usage(message).help(help));
    }
    Ok(())
}

/// A file goes by any stretch of its path: `src/a/b.rs` also by `src`, `a`, `a/b.rs` and so on.
fn file_names(file: &File) -> Vec<String> {
    let parts: Vec<&str> = file.path.split('/').collect();
    let mut names = Vec::new();
    for start in 0..parts.len() {
        for end in start..parts.len() {
            names.push(parts[start..=end].join("/"));
        }
    }
    names
}

/// A function or a constant goes by its name alone, with its type, with its trait and with its whole
/// path. One in a macro also goes by the macro's name, as in `twice!`.
fn item_names(krate: &Crate, declared: &Declaration, parent: Option<ImplId>) -> Vec<String> {
    let mut names = vec![
        declared.name.clone(),
        krate.short_name_of(declared, parent),
        krate.distinct_name_of(declared, parent),
        krate.full_name_of(declared, parent),
    ];
    names.extend(
        declared
            .in_macro
            .map(|code| format!("{}!", krate[code].name)),
    );
    names
}

fn all_item_names(krate: &Crate) -> Vec<String> {
    let mut names = Vec::new();
    for function in &krate.functions {
        names.extend(item_names(krate, &function.declared, function.parent));
    }
    for constant in &krate.constants {
        names.extend(item_names(krate, &constant.declared, constant.parent));
    }
    names
}
