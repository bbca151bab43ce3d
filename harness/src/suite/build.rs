//! Has cargo build the tests of the copy, rolling back the edits that the compiler refuses.

use super::log::Log;
use super::programs::Built;
use super::tools::Setup;
use super::{Unit, Workspace};
use crate::build::MAX_ROUNDS;
use crate::events::Activity;
use crate::isolation::Isolation;
use crate::listing::{Listing, TARGET};
use crate::runtime::{self, Runtime};
use crate::{Control, cargo, copy, process, watch};
use repok_model::id::Digest;
use repok_model::{Error, ErrorKind, Result};
use repok_source::Crate;
use repok_source::patch::{Diagnostic, Patch, Rendered};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// A mutant's own build may take this many times as long as the shared one, and `SPARE_TIME`.
const TIME_FACTOR: u32 = 5;
const SPARE_TIME: Duration = Duration::from_secs(120);
/// The memory of each of its processes, which may run mutated macros.
const COMPILER_MEMORY: u64 = 4 << 30;

/// Holds the copy against other processes for as long as it lives.
pub struct Builder<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) control: &'a Control,

    pub(super) copy: PathBuf,
    /// With the edits of the last build.
    pub(super) listing: Listing,
    folder: PathBuf,
    isolation: Isolation,
    runtime: PathBuf,
    shared_time: Duration,
    _lock: File,
}

pub struct Edit<'a> {
    pub krate: &'a Crate,
    pub patch: Patch,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Examples,
    Programs,
    Doctests,
}

/// What became of a mutant's own build.
pub enum Alone {
    Built(Built),
    /// Its crate compiles, and these programs of tests do not.
    Breaks(Vec<String>),
    Unviable,
    /// The build passed its time limit, which says nothing sure of the mutant.
    Unfinished,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Shared,
    Alone { caps_lints: bool },
}

impl<'a> Builder<'a> {
    pub fn new(workspace: &'a Workspace, control: &'a Control) -> Result<Builder<'a>> {
        let folder = workspace.folder();
        let _lock = copy::lock(&folder, control)?;
        let folder = folder
            .canonicalize()
            .map_err(|error| Error::io("use", &folder, error))?;
        let copy = folder.join("copy");
        Ok(Builder {
            isolation: Isolation::new(&copy, &workspace.listing, copy.join(TARGET)),
            runtime: runtime::library(
                Runtime::Suite,
                &workspace.root,
                &workspace.target_directory,
                &workspace.toolchain,
                control,
            )?,

            listing: workspace.listing.clone(),
            copy,
            shared_time: Duration::ZERO,
            workspace,
            control,
            folder,
            _lock,
        })
    }

    pub fn stages(&self) -> Vec<Stage> {
        [Stage::Programs]
            .into_iter()
            .chain(self.workspace.has_doctests.then_some(Stage::Doctests))
            .collect()
    }

    /// Builds every test. The patches are left as they stood when all compiled.
    pub fn build(&mut self, edits: &mut [Edit]) -> Result<Built> {
        let (started, key) = (Instant::now(), self.key(edits));
        let known = self
            .workspace
            .recall("states.json")
            .and_then(|text| serde_json::from_str::<(String, Vec<_>)>(&text).ok());
        let known = known
            .filter(|known| known.0 == key)
            .into_iter()
            .flat_map(|known| known.1);
        edits
            .iter_mut()
            .zip(known)
            .for_each(|(edit, states)| edit.patch.states = states);
        self.listing = self.workspace.listing.clone();
        let mut refused = Log::default();
        for _ in 0..MAX_ROUNDS as usize * edits.len().max(1) {
            let files: Vec<Vec<Rendered>> = edits
                .iter()
                .map(|edit| edit.patch.render(edit.krate))
                .collect();
            files
                .iter()
                .flatten()
                .for_each(|file| self.listing.set(&file.path, file.text.clone()));
            let log = self.attempt(&self.stages(), Mode::Shared)?;
            // A doctest that needs a function at compile time shows only as one that fails.
            if keep_const(edits, &log.doctest_diagnostics()) {
                continue;
            }
            if log.is_built {
                let states = Vec::from_iter(edits.iter().map(|edit| &edit.patch.states));
                self.workspace
                    .remember("states.json", &serde_json::json!([key, states]).to_string())?;
                self.shared_time = started.elapsed();
                return Built::new(self, log);
            }
            let has_moved = roll_back(edits, &files, &log.diagnostics);
            refused = log;
            if !has_moved {
                break;
            }
        }
        Err(self.explain(&refused)?)
    }

    /// Builds one stage of the tests with one file changed and no other edit.
    pub fn build_alone(
        &mut self,
        unit: &Unit,
        (path, text): (&str, String),
        stage: Stage,
    ) -> Result<Alone> {
        self.listing = self.workspace.listing.clone();
        self.listing.set(path, text);
        // With lints capped, the compiler would go on for ever with a constant that loops.
        let mut log = self.attempt(&[stage], Mode::Alone { caps_lints: false })?;
        let is_lint = |own: &Diagnostic| {
            own.code.starts_with(char::is_lowercase) && own.code != "long_running_const_eval"
        };
        if !log.is_built
            && log.diagnostics.iter().any(is_lint)
            && log
                .diagnostics
                .iter()
                .all(|own| is_lint(own) || own.spans.is_empty())
        {
            log = self.attempt(&[stage], Mode::Alone { caps_lints: true })?;
        }
        if log.is_built {
            return Built::new(self, log).map(Alone::Built);
        }
        if log.is_unfinished {
            return Ok(Alone::Unfinished);
        }
        // What a macro writes, or the value of a constant, may compile in one crate and not in the next.
        let programs = log.refused_programs(self);
        let is_own = |(_, root): &(String, PathBuf)| *root == self.copy.join(&unit.target.root);
        Ok(if programs.is_empty() || programs.iter().any(is_own) {
            Alone::Unviable
        } else {
            Alone::Breaks(programs.into_iter().map(|own| own.0).collect())
        })
    }

    /// Of all that decides how far the compiler pushes each site.
    fn key(&self, edits: &[Edit]) -> String {
        let mut key = Digest::of([
            self.workspace.surroundings(),
            format!("{:?}", self.stages().len()),
        ]);
        let is_source = |path: &Path| {
            path.extension()
                .is_some_and(|own| own == "rs" || own == "toml" || own == "lock")
        };
        self.workspace
            .files()
            .iter()
            .filter(|file| is_source(file.0))
            .for_each(|file| key.add(file.1.to_le_bytes()));
        edits.iter().for_each(|edit| key.add(edit.patch.digest()));
        key.finish()
    }

    /// Blames the crate if it does not build untouched, and else repok.
    fn explain(&mut self, refused: &Log) -> Result<Error> {
        let said = |log: &Log| {
            log.diagnostics.first().map_or_else(
                || cargo::first_error_in(&log.stderr),
                |first| first.rendered.clone(),
            )
        };
        self.listing = self.workspace.listing.clone();
        let untouched = self.attempt(&self.stages(), Mode::Shared)?;
        Ok(if untouched.is_built {
            Error::bug(format!(
                "the crate builds, but not with repok's edits:\n{}",
                said(refused).trim_end()
            ))
        } else {
            Error::new(
                ErrorKind::Build,
                format!(
                    "`{}` does not build:\n{}",
                    self.workspace.name,
                    said(&untouched).trim_end()
                ),
            )
            .help("fix it, so that `cargo test --no-run` passes")
        })
    }

    fn attempt(&self, stages: &[Stage], mode: Mode) -> Result<Log> {
        self.listing.copy_to(&self.copy)?;
        let mut log = Log::default();
        let examples = (self.workspace.has_examples && stages.contains(&Stage::Programs))
            .then_some(&Stage::Examples);
        for &stage in examples.into_iter().chain(stages) {
            self.control.check()?;
            let Some((output, stderr)) = self.cargo(stage, mode)? else {
                return Ok(Log::unfinished());
            };
            log.read(stage, &output, stderr);
            if !log.is_built {
                break;
            }
        }
        Ok(log)
    }

    /// The standard output with the records, and the standard error. `None` if it took too long.
    fn cargo(&self, stage: Stage, mode: Mode) -> Result<Option<(String, String)>> {
        let (workspace, settings) = (self.workspace, &self.workspace.settings);
        let [log, doctests] = ["log", "doctests"].map(|name| self.folder.join(name));
        let mut command = cargo::build_command("test", &self.copy, &self.isolation, self.control);
        let setup = Setup {
            copy: self.copy.clone(),
            runtime: self.runtime.clone(),
            rustdoc: std::env::var_os("RUSTDOC").unwrap_or("rustdoc".into()),
            caps_lints: mode != Mode::Alone { caps_lints: false },
            log: log.clone(),
            keep_in: (stage == Stage::Doctests).then(|| doctests.clone()),
        };
        let host = workspace
            .toolchain
            .lines()
            .find_map(|line| line.strip_prefix("host: "))
            .unwrap_or_default();
        setup.install(&self.folder.join("tools"), host, &mut command)?;
        command.arg("--no-fail-fast");
        command
            .args(
                workspace
                    .packages
                    .iter()
                    .flat_map(|name| ["--package", name]),
            )
            .args(cargo::feature_flags(&workspace.origin));
        let profile = settings.profile.as_deref().unwrap_or("test");
        command.args(["--profile", profile]).env(
            format!(
                "CARGO_PROFILE_{}_DEBUG",
                profile.to_uppercase().replace('-', "_")
            ),
            "0",
        );
        command.env(
            "CARGO_INCREMENTAL",
            if mode == Mode::Shared { "0" } else { "1" },
        );
        command
            .env_remove("RUST_TEST_NOCAPTURE")
            .env_remove(repok_model::channel::VARIABLE);
        // The copy lies inside the user's repository, which a test that runs git must not find.
        command.env("GIT_CEILING_DIRECTORIES", &self.folder);
        for variable in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE"] {
            command.env_remove(variable);
        }
        if stage == Stage::Doctests {
            let _ = fs::remove_dir_all(&doctests);
            fs::create_dir(&doctests).map_err(|error| Error::io("create", &doctests, error))?;
            // With --show-output, rustdoc builds each doctest as a program of its own.
            command
                .args(["--doc", "--", "--test-threads=1", "--show-output"])
                .args(super::programs::choosing(&settings.test_arguments));
        } else {
            command.arg(if stage == Stage::Examples {
                "--no-run"
            } else {
                "--tests"
            });
        }
        let opened = copy::make_way(&log)
            .and_then(|()| File::options().create(true).append(true).open(&log));
        command.stdout(opened.map_err(|error| Error::io("write", &log, error))?);
        if mode != Mode::Shared {
            process::cap_memory(&mut command, COMPILER_MEMORY);
        }
        let limit = (mode != Mode::Shared).then(|| self.shared_time * TIME_FACTOR + SPARE_TIME);
        let Some(finished) = watch::run(&mut command, Activity::Building, limit, self.control)?
        else {
            return Ok(None);
        };

        let output = fs::read(&log).map_err(|error| Error::io("read", &log, error))?;
        Ok(Some((
            String::from_utf8_lossy(&output).into(),
            finished.stderr,
        )))
    }
}

/// False if no function got its `const` back.
fn keep_const(edits: &mut [Edit], diagnostics: &[Diagnostic]) -> bool {
    let each = edits.iter_mut().map(|edit| {
        diagnostics
            .iter()
            .filter(|own| edit.patch.keep_const(own))
            .count()
    });
    each.sum::<usize>() > 0
}

/// Gives each error to the patch of the first file that it points into.
fn roll_back(edits: &mut [Edit], files: &[Vec<Rendered>], diagnostics: &[Diagnostic]) -> bool {
    let (at_compile_time, others): (Vec<_>, Vec<_>) = diagnostics
        .iter()
        .cloned()
        .partition(|own| own.code == "E0015");
    let has_moved = keep_const(edits, &at_compile_time);
    let diagnostics = if has_moved { &others } else { diagnostics };
    let owner = |own: &Diagnostic| {
        own.spans.iter().find_map(|span| {
            files
                .iter()
                .position(|files| files.iter().any(|file| span.is_in(file)))
        })
    };
    let moved = edits.iter_mut().enumerate().map(|(number, edit)| {
        let own = diagnostics
            .iter()
            .filter(|own| owner(own) == Some(number))
            .cloned();
        edit.patch.roll_back(&files[number], &Vec::from_iter(own))
    });
    moved.fold(has_moved, |any, moved| any | moved)
}
