//! The `--baseline` file: the live mutants and the failures that a project has accepted, with its
//! reasons.

use crate::config::{self, FORMAT};
use repok_model::change::change;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::shard::Shard;
use repok_model::{Error, Result};
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

const HEADER: &str =
    "# The live mutants and the failures that repok accepts. Give each its reason.\n";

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
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    format: Option<u32>,
    #[serde(rename = "mutant", skip_serializing_if = "Vec::is_empty")]
    mutants: Vec<LiveMutant>,
    #[serde(rename = "failure", skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failure>,
    #[serde(rename = "failing-test", skip_serializing_if = "Vec::is_empty")]
    tests: Vec<FailingTest>,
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

impl Baseline {
    pub fn read(options: &BaselineOptions, shard: Option<Shard>) -> Result<Baseline> {
        if options.update && shard.is_some() {
            let message = "a shard has only some of the mutants, so it cannot update a baseline";
            return Err(Error::usage(message).help("leave out --shard"));
        }
        let Some(path) = &options.path else {
            return Ok(Baseline::default());
        };

        let help = "a baseline holds [[mutant]], [[failure]] and [[failing-test]] entries";
        let file = match config::read_text(path)? {
            Some(text) => config::parse(&path.to_string_lossy(), &text, help)?,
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

    /// The same for a live mutant.
    pub fn accepts(&mut self, mutant: &Mutant) -> bool {
        self.accepts_for(mutant, "")
    }

    /// An update lists an unsteady mutant too, since a later run may see it only live.
    pub fn note_unsteady(&mut self, mutant: &Mutant) {
        self.accepts_for(mutant, "unsteady: only chance kills it");
    }

    fn accepts_for(&mut self, mutant: &Mutant, reason: &str) -> bool {
        if self.file.mutants.iter().any(|entry| entry.id == mutant.id) {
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
