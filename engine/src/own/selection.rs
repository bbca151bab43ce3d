//! Which mutants and which tests the user's filters leave.

use super::diff::Diff;
use glob::Pattern;
use repok_harness::suite::Workspace;
use repok_model::cargo::OwnTest;
use repok_model::id::Digest;
use repok_model::mutant::Mutant;
use repok_model::{Error, Result};
use repok_mutator::OPERATORS;
use repok_source::{Crate, Declaration, File, FunctionId, ImplId};
use std::ops::{Range, RangeInclusive};
use std::path::{Path, PathBuf};

pub struct Patterns(Vec<Pattern>);

impl Patterns {
    pub fn new(globs: &[String]) -> Result<Patterns> {
        let parse = |glob: &String| {
            Pattern::new(glob.trim_start_matches("./").trim_end_matches('/')).map_err(|error| {
                Error::usage(format!("`{glob}` is not a pattern: {}", error.msg))
                    .help("`*` stands for any text, as in 'src/parse*' or 'Tree::*'")
            })
        };
        globs.iter().map(parse).collect::<Result<_>>().map(Patterns)
    }

    pub fn fit(&self, names: &[String]) -> bool {
        self.0.iter().any(|pattern| fits(pattern, names))
    }

    /// The first that fits none of the names.
    pub fn unused(&self, names: &[String]) -> Option<&str> {
        self.0
            .iter()
            .find(|pattern| !fits(pattern, names))
            .map(Pattern::as_str)
    }
}

fn fits(pattern: &Pattern, names: &[String]) -> bool {
    names
        .iter()
        .any(|name| pattern.as_str() == name || pattern.matches(name))
}

/// A file goes by any stretch of its path, so by its name and by its folders.
fn file_names(file: &File) -> Vec<String> {
    let parts = &Vec::from_iter(file.path.split('/'));
    (0..parts.len())
        .flat_map(|start| (start..parts.len()).map(move |end| parts[start..=end].join("/")))
        .collect()
}

fn function_names(krate: &Crate, declared: &Declaration, parent: Option<ImplId>) -> Vec<String> {
    vec![
        declared.name.clone(),
        krate.short_name_of(declared, parent),
        krate.full_name_of(declared, parent),
    ]
}

struct Filter {
    only: Patterns,
    skipped: Patterns,
}

impl Filter {
    fn allows(&self, names: &[String]) -> bool {
        (self.only.0.is_empty() || self.only.fit(names)) && !self.skipped.fit(names)
    }
}

pub(super) struct Selection {
    files: Filter,
    functions: Filter,
    operators: Filter,
    diff: Option<Diff>,
    pub(super) skipped_tests: Patterns,
    /// The tests that are known to fail.
    failing: Vec<String>,
}

impl Selection {
    pub(super) fn new(workspace: &Workspace, failing: Vec<String>) -> Result<Selection> {
        let settings = &workspace.settings;
        let filter = |only, skipped| {
            Ok::<_, Error>(Filter {
                only: Patterns::new(only)?,
                skipped: Patterns::new(skipped)?,
            })
        };
        let (operators, known) = (
            filter(&settings.operators, &settings.skip_operators)?,
            OPERATORS.map(String::from),
        );
        if let Some(name) = operators
            .only
            .unused(&known)
            .or(operators.skipped.unused(&known))
        {
            return Err(Error::usage(format!("there is no operator `{name}`"))
                .help(format!("the operators are: {}", known.join(", "))));
        }
        let read = |path: &PathBuf| {
            let diff =
                Diff::parse(&std::fs::read(path).map_err(|error| Error::io("read", path, error))?)?;
            let repository = workspace
                .root
                .ancestors()
                .find(|folder| folder.join(".git").exists());
            let mut bases = Vec::from_iter(
                repository
                    .map(Path::to_path_buf)
                    .into_iter()
                    .chain(std::env::current_dir()),
            );
            bases.extend(
                workspace
                    .root
                    .ancestors()
                    .map(Path::to_path_buf)
                    .chain(workspace.folders()),
            );
            Ok(diff.anchored(&bases, &workspace.root, |file| {
                file.is_file().then(|| std::fs::read_to_string(file).ok())?
            }))
        };
        Ok(Selection {
            files: filter(&settings.files, &settings.skip_files)?,
            functions: filter(&settings.functions, &settings.skip_functions)?,
            operators,
            diff: settings.in_diff.as_ref().map(read).transpose()?,
            skipped_tests: Patterns::new(&settings.skip_tests)?,
            failing,
        })
    }

    /// Of what the settings do not say.
    pub(super) fn digest(&self) -> String {
        Digest::of([format!("{:?} {:?}", self.diff, self.failing)]).finish()
    }

    /// Fails on a filter that names nothing, and on a diff that is not of these files.
    pub(super) fn check(&self, root: &Path, crates: &[Crate]) -> Result<()> {
        let files = || crates.iter().flat_map(|krate| &krate.files);
        if let Some(glob) = self
            .files
            .only
            .unused(&Vec::from_iter(files().flat_map(file_names)))
        {
            return Err(Error::usage(format!(
                "`{glob}` names no source file of the mutated packages"
            ))
            .help(
                "give a path, a file's name or a folder; -p and --workspace choose the packages",
            ));
        }
        let names = crates.iter().flat_map(|krate| {
            let items = krate
                .functions
                .iter()
                .map(|own| (&own.declared, own.parent))
                .chain(
                    krate
                        .constants
                        .iter()
                        .map(|own| (&own.declared, own.parent)),
                );
            items.flat_map(|(declared, parent)| function_names(krate, declared, parent))
        });
        if let Some(glob) = self.functions.only.unused(&Vec::from_iter(names)) {
            return Err(Error::usage(format!(
                "`{glob}` names no function of the mutated packages"
            ))
            .help("write it as `insert`, `Tree::insert` or 'tree::*'"));
        }
        let mismatch = |file: &File| {
            Some((
                self.diff
                    .as_ref()?
                    .of(&root.join(&file.path))?
                    .mismatch(&file.text)?,
                file.path.clone(),
            ))
        };
        files().find_map(mismatch).map_or(Ok(()), |(line, path)| {
            Err(Error::usage(format!(
                "the diff does not lead to `{path}` as it is now: line {line} differs"
            ))
            .help("write the diff again, with today's files on its new side"))
        })
    }

    fn is_changed(&self, root: &Path, file: &str, lines: RangeInclusive<u32>) -> bool {
        self.diff.as_ref().is_none_or(|diff| {
            diff.of(&root.join(file))
                .is_some_and(|changes| changes.touch(lines))
        })
    }

    pub(super) fn wants_item(
        &self,
        root: &Path,
        krate: &Crate,
        declared: &Declaration,
        parent: Option<ImplId>,
        code: Range<usize>,
    ) -> bool {
        let file = &krate[declared.file];
        self.files.allows(&file_names(file))
            && self
                .functions
                .allows(&function_names(krate, declared, parent))
            && self.is_changed(
                root,
                &file.path,
                file.location(code.start).line..=file.location(code.end).line,
            )
    }

    pub(super) fn skips(&self, krate: &Crate, function: FunctionId) -> bool {
        let function = &krate[function];
        self.functions
            .skipped
            .fit(&function_names(krate, &function.declared, function.parent))
            || self
                .files
                .skipped
                .fit(&file_names(&krate[function.declared.file]))
    }

    pub(super) fn wants(&self, root: &Path, mutant: &Mutant) -> bool {
        self.operators
            .allows(std::slice::from_ref(&mutant.operator))
            && self.is_changed(root, &mutant.location.file, mutant.lines())
    }

    pub(super) fn runs(&self, test: &OwnTest) -> bool {
        let names = test.names();
        !self.skipped_tests.fit(&names) && !self.failing.iter().any(|name| names.contains(name))
    }
}
