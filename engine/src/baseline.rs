//! The `--baseline` file: the live mutants, the failures and the differences that a project has
//! accepted, with its reasons.

use crate::config;
use glob::Pattern;
use repok_model::change::change;
use repok_model::difference::{Comparison, Difference, Verdict};
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::remark::{Remark, Worth};
use repok_model::shard::Shard;
use repok_model::{Error, Result};
use repok_source::syntax::squeezed;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// Format 2 can accept a line, a function or a difference, and its gate covers the [recent](Remark::is_recent) mutants.
const FORMAT: u32 = 2;

const HEADER: &str = "# What repok accepts. Give each entry its reason.\n";

#[derive(Clone, Default)]
pub struct BaselineOptions {
    pub path: Option<PathBuf>,
    /// Whether to accept all that the job finds, and write the file.
    pub update: bool,
}

/// The default one has no file, and accepts nothing.
#[derive(Default)]
pub struct Baseline {
    path: Option<PathBuf>,
    is_updating: bool,
    file: File,
    /// The lines of the source files that entries name, by path.
    sources: BTreeMap<String, Vec<String>>,
}

/// What a baseline makes of a live mutant.
#[derive(Clone, Copy, PartialEq)]
pub enum Acceptance {
    Accepted,
    /// The file was written before repok made such mutants, so the gate lets it pass.
    Excused,
    New,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    format: Option<u32>,
    #[serde(rename = "mutant", skip_serializing_if = "Vec::is_empty")]
    mutants: Vec<LiveMutant>,
    #[serde(rename = "line", skip_serializing_if = "Vec::is_empty")]
    lines: Vec<Line>,
    #[serde(rename = "function", skip_serializing_if = "Vec::is_empty")]
    functions: Vec<Function>,
    #[serde(rename = "failure", skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failure>,
    #[serde(rename = "failing-test", skip_serializing_if = "Vec::is_empty")]
    tests: Vec<FailingTest>,
    #[serde(rename = "difference", skip_serializing_if = "Vec::is_empty")]
    differences: Vec<MeantDifference>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct LiveMutant {
    id: MutantId,
    #[serde(default)]
    file: String,
    /// For people. It has no line, so that it stays the same when code moves.
    #[serde(default)]
    change: String,
    #[serde(default)]
    reason: String,
}

/// It accepts the mutants that start on each line of the file which is this `code`.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Line {
    file: String,
    code: String,
    #[serde(default)]
    reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Function {
    /// A glob.
    name: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    file: Option<String>,
    #[serde(default)]
    reason: String,
}

impl Function {
    fn has(&self, mutant: &Mutant) -> bool {
        is_named(&self.name, &mutant.function)
            && self
                .file
                .as_ref()
                .is_none_or(|file| *file == mutant.location.file)
    }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Failure {
    routine: String,
    failure: String,
    #[serde(default)]
    reason: String,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct FailingTest {
    name: String,
    #[serde(default)]
    reason: String,
}

/// What it leaves out may be anything.
#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct MeantDifference {
    routine: String,
    input: Option<String>,
    before: Option<String>,
    after: Option<String>,
    #[serde(default)]
    reason: String,
}

impl MeantDifference {
    fn has(&self, difference: &Difference) -> bool {
        let fits = |meant: &Option<String>, found| meant.as_ref().is_none_or(|it| it == found);
        is_named(&self.routine, &difference.routine)
            && fits(&self.input, &difference.input)
            && fits(&self.before, &difference.before)
            && fits(&self.after, &difference.after)
    }
}

fn is_named(glob: &str, function: &str) -> bool {
    glob == function || Pattern::new(glob).is_ok_and(|glob| glob.matches(function))
}

impl Baseline {
    pub fn read(options: &BaselineOptions, shard: Option<Shard>) -> Result<Baseline> {
        if options.update && shard.is_some() {
            let message = "a shard has only some of the mutants, so it cannot update a baseline";
            return Err(Error::usage(message).help("leave out --shard"));
        }
        let Some(path) = &options.path else {
            return Ok(Baseline::default());
        };

        let help = "a baseline holds [[mutant]], [[line]], [[function]], [[failure]], [[failing-test]] and [[difference]] entries";
        let file = match config::read_text(path)? {
            Some(text) => config::parse_up_to(FORMAT, &path.to_string_lossy(), &text, help)?,
            None if options.update => File::default(),
            None => {
                return Err(
                    Error::usage(format!("there is no baseline at `{}`", path.display()))
                        .help("--update-baseline writes one"),
                );
            }
        };
        Ok(Baseline {
            path: Some(path.clone()),
            is_updating: options.update,
            file,
            sources: BTreeMap::new(),
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    pub fn is_updating(&self) -> bool {
        self.is_updating
    }

    /// The live mutants that it lists.
    pub fn mutants(&self) -> impl Iterator<Item = &MutantId> {
        self.file.mutants.iter().map(|entry| &entry.id)
    }

    /// The names of the crate's own tests that are known to fail.
    pub fn failing(&self) -> Vec<String> {
        self.file
            .tests
            .iter()
            .map(|test| test.name.clone())
            .collect()
    }

    /// A baseline that is being updated accepts every failure, and adds those that are new.
    pub fn accepts_failure(&mut self, routine: &str, description: &str) -> bool {
        let failure = without_lines(description);
        let is_same =
            |entry: &Failure| entry.routine == routine && without_lines(&entry.failure) == failure;
        if self.file.failures.iter().any(is_same) {
            return true;
        }

        if self.is_updating {
            self.file.failures.push(Failure {
                routine: routine.into(),
                failure,
                reason: String::new(),
            });
        }
        self.is_updating
    }

    /// The same for a difference between two versions. One that is shown apart needs no entry.
    pub fn accepts_difference(&mut self, difference: &Difference) -> bool {
        if self
            .file
            .differences
            .iter()
            .any(|entry| entry.has(difference))
        {
            return true;
        }

        let is_added = self.is_updating && difference.is_alarming();
        if is_added {
            self.file.differences.push(MeantDifference {
                routine: difference.routine.clone(),
                input: Some(difference.input.clone()),
                before: Some(difference.before.clone()),
                after: Some(difference.after.clone()),
                reason: String::new(),
            });
        }
        is_added
    }

    /// Writes the file if it is being updated, without the inputs on which a function that was compared
    /// no longer differs.
    pub fn finish_comparison(&mut self, comparison: &Comparison) -> Result<()> {
        self.file.differences.retain(|entry| {
            let mut functions =
                (comparison.functions.iter()).filter(|it| it.verdict != Verdict::Skipped);
            entry.input.is_none()
                || !functions.any(|function| function.tested.name == entry.routine)
                || comparison.differences.iter().any(|it| entry.has(it))
        });
        self.finish(|_, _| false).map(drop)
    }

    /// What it makes of a live mutant, whose file is below `root`. An update lists an equivalent one too,
    /// since a later run may not come to its proof.
    pub fn judge(&mut self, root: &Path, mutant: &Mutant, remark: &Remark) -> Acceptance {
        let is_equivalent = remark.worth == Worth::Equivalent;
        let reason = match is_equivalent {
            true => format!("equivalent: {}", remark.reason),
            false => String::new(),
        };

        if self.accepts(root, mutant, &reason) || (is_equivalent && self.path.is_some()) {
            Acceptance::Accepted
        } else if remark.is_recent && self.file.format == Some(1) {
            Acceptance::Excused
        } else {
            Acceptance::New
        }
    }

    /// An update lists an unsteady mutant too, since a later run may see it only live.
    pub fn note_unsteady(&mut self, root: &Path, mutant: &Mutant) {
        self.accepts(root, mutant, "unsteady: only chance kills it");
    }

    /// Whether it has an entry for a mutant, for its line or for its function.
    pub fn lists(&mut self, root: &Path, mutant: &Mutant) -> bool {
        let path = &mutant.location.file;
        let is_on_line = |entry: &Line| {
            let lines = self.sources.entry(path.clone()).or_insert_with(|| {
                let text = std::fs::read_to_string(root.join(path)).unwrap_or_default();
                text.lines().map(squeezed).collect()
            });
            lines.get(mutant.location.line as usize - 1) == Some(&squeezed(&entry.code))
        };

        self.file.mutants.iter().any(|entry| entry.id == mutant.id)
            || self.file.functions.iter().any(|entry| entry.has(mutant))
            || self
                .file
                .lines
                .iter()
                .filter(|entry| entry.file == *path)
                .any(is_on_line)
    }

    fn accepts(&mut self, root: &Path, mutant: &Mutant, reason: &str) -> bool {
        if self.lists(root, mutant) {
            return true;
        }

        if self.is_updating {
            self.file.mutants.push(LiveMutant {
                id: mutant.id.clone(),
                file: mutant.location.file.clone(),
                change: format!("in `{}`, {}", mutant.function, change(mutant)),
                reason: reason.into(),
            });
        }
        self.is_updating
    }

    /// Drops each mutant that `is_stale` by its id and its file, and writes the file if it is being
    /// updated. Gives the number of stale mutants that the file still lists.
    pub fn finish(&mut self, is_stale: impl Fn(&MutantId, &str) -> bool) -> Result<usize> {
        let mutants = &mut self.file.mutants;
        let stale = mutants
            .extract_if(.., |entry| is_stale(&entry.id, &entry.file))
            .count();

        match &self.path {
            Some(path) if self.is_updating => {
                self.file.write(path)?;
                Ok(0)
            }
            _ => Ok(stale),
        }
    }
}

impl File {
    fn write(&mut self, path: &Path) -> Result<()> {
        self.format = Some(FORMAT);
        self.mutants
            .sort_by(|a, b| (&a.file, &a.change, &a.id).cmp(&(&b.file, &b.change, &b.id)));
        let text = toml::to_string_pretty(self).map_err(|error| Error::bug(error.to_string()))?;

        // The reasons are the user's work, so the old file stays until the new one is whole.
        let unfinished = path.with_added_extension("new");
        std::fs::write(&unfinished, format!("{HEADER}{text}"))
            .and_then(|()| std::fs::rename(&unfinished, path))
            .map_err(|error| {
                let _ = std::fs::remove_file(&unfinished);
                Error::unwritten(path, error)
            })
    }
}

/// Drops the line and the column after each `.rs:`, so that a failure stays the same when its code
/// moves.
fn without_lines(description: &str) -> String {
    let mut pieces = description.split(".rs:");
    let mut text = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        text += ".rs:";
        text += piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':');
    }
    text
}
