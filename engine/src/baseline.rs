//! The `--baseline` file: the live mutants and the failures that a project has accepted, with its reasons.

use crate::config::{self, FORMAT};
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
    mutants: Vec<Living>,
    #[serde(rename = "failure", skip_serializing_if = "Vec::is_empty")]
    failures: Vec<Failing>,
    #[serde(rename = "failing-test", skip_serializing_if = "Vec::is_empty")]
    tests: Vec<FailingTest>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Living {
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
struct Failing {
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
    pub fn read(flags: &BaselineOptions, shard: Option<Shard>) -> Result<Baseline> {
        if flags.update && shard.is_some() {
            return Err(Error::usage(
                "a shard has only some of the mutants, so it cannot update a baseline",
            )
            .help("leave out --shard"));
        }
        Baseline::from_file(flags.path.as_deref(), flags.update)
    }

    pub fn from_file(path: Option<&Path>, is_updating: bool) -> Result<Baseline> {
        let Some(path) = path else {
            return Ok(Baseline::default());
        };
        let text = config::read_text(path)?.or(is_updating.then(String::new));
        let text = text.ok_or_else(|| {
            Error::usage(format!("there is no baseline at `{}`", path.display()))
                .help("--update-baseline writes one")
        })?;
        let file = config::parse(
            &path.to_string_lossy(),
            &text,
            "a baseline holds [[mutant]], [[failure]] and [[failing-test]] entries",
        )?;
        Ok(Baseline {
            path: Some(path.into()),
            is_updating,
            file,
        })
    }

    pub fn path(&self) -> Option<&Path> {
        self.path.as_deref()
    }

    /// The names of the crate's own tests that are known to fail.
    pub fn failing(&self) -> Vec<String> {
        self.file
            .tests
            .iter()
            .map(|test| test.name.clone())
            .collect()
    }

    pub fn accepts_failure(&mut self, routine: &str, description: &str) -> bool {
        let failure = without_lines(description);
        let is_known = self
            .file
            .failures
            .iter()
            .any(|own| own.routine == routine && without_lines(&own.failure) == failure);
        if !is_known && self.is_updating {
            self.file.failures.push(Failing {
                routine: routine.into(),
                failure,
                reason: String::new(),
            });
        }
        is_known || self.is_updating
    }

    pub fn accepts(&mut self, mutant: &Mutant) -> bool {
        let is_known = self.file.mutants.iter().any(|own| own.id == mutant.id);
        if !is_known && self.is_updating {
            let change = format!(
                "in `{}`, {}",
                mutant.function,
                repok_model::change::change(mutant)
            );
            self.file.mutants.push(Living {
                id: mutant.id.clone(),
                file: mutant.location.file.clone(),
                change,
                reason: String::new(),
            });
        }
        is_known || self.is_updating
    }

    /// Drops the mutants that `is_stale`, by their id and their file, and counts them. If the user asked for it,
    /// the file is then written.
    pub fn finish(&mut self, is_stale: impl Fn(&MutantId, &str) -> bool) -> Result<usize> {
        let stale = self
            .file
            .mutants
            .extract_if(.., |own| is_stale(&own.id, &own.file))
            .count();
        let Some(path) = self.path.as_ref().filter(|_| self.is_updating) else {
            return Ok(stale);
        };
        self.file.format = Some(FORMAT);
        self.file
            .mutants
            .sort_by(|a, b| (&a.file, &a.change, &a.id).cmp(&(&b.file, &b.change, &b.id)));
        let text =
            toml::to_string_pretty(&self.file).map_err(|error| Error::bug(error.to_string()))?;
        // The reasons are the user's work, so the old file stays until the new one is whole.
        let unfinished = path.with_added_extension("new");
        let written = std::fs::write(&unfinished, format!("{HEADER}{text}"))
            .and_then(|()| std::fs::rename(&unfinished, path));
        written
            .map(|()| 0)
            .map_err(|error| Error::io("write", path, error))
    }
}

/// A failure stays the same when its code moves.
fn without_lines(description: &str) -> String {
    let mut pieces = description.split(".rs:");
    let first = pieces.next().unwrap_or_default().to_string();
    pieces.fold(first, |text, piece| {
        format!(
            "{text}.rs:{}",
            piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':')
        )
    })
}
