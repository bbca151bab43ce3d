//! Calls `cargo test` so that it builds the tests and runs none.

use super::Stage;
use super::log::Log;
use super::program::filters_among;
use super::workspace::Workspace;
use crate::cargo::config::variable_for;
use crate::cargo::{PANIC_LINTS, watch};
use crate::events::Activity;
use crate::tools::{Lints, Recording, Runtimes, Tools};
use crate::working_copy::WorkingCopy;
use crate::{doctests, files, process};
use repok_model::{Error, Result, channel};
use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;
use std::time::Duration;

/// The memory of each process of a mutant's own build, which may run mutated macros.
const COMPILER_MEMORY: u64 = 4 << 30;

/// Source that has one of these words may depend on debug information.
const USES_DEBUG_INFO: [&str; 7] = [
    "backtrace",
    "Backtrace",
    "BACKTRACE",
    "addr2line",
    "gimli",
    "debuginfo",
    "\"DEBUG\"",
];

/// The calls of `cargo test` that make one build.
pub(super) struct CargoTest<'a> {
    pub(super) workspace: &'a Workspace,
    pub(super) runtimes: Runtimes,
    pub(super) mode: Mode,
}

#[derive(Clone, Copy)]
pub(super) enum Mode {
    Shared,
    /// The mutant may run in the compiler, so the build is under limits.
    Alone {
        lints: Lints,
        limit: Duration,
    },
}

/// How rustdoc is to build the doctests.
#[derive(Clone, Copy, PartialEq)]
enum Pace {
    /// As `cargo test` has it do: on several threads, and as one program where the edition allows.
    Together,
    OneByOne,
}

impl CargoTest<'_> {
    /// Builds the stages in order, up to the first that fails.
    pub(super) fn run(&self, copy: &mut WorkingCopy, stages: &[Stage]) -> Result<Log> {
        let mut stages = stages.to_vec();

        // The stage of examples also builds the library that doctests need, beside its unit tests.
        let is_in_a_hurry =
            self.workspace.settings.follows_diff() && stages.contains(&Stage::Doctests);
        if (self.workspace.has_examples || is_in_a_hurry) && stages.contains(&Stage::Programs) {
            stages.insert(0, Stage::Examples);
        }

        let mut log = Log::default();
        for stage in stages {
            if stage == Stage::Doctests {
                self.build_doctests(copy, &mut log)?;
            } else {
                self.call(copy, stage, Pace::Together, &mut log)?;
            }

            log.check_writes()?;
            if !log.attempt.is_built {
                break;
            }
        }
        Ok(log)
    }

    fn build_doctests(&self, copy: &mut WorkingCopy, log: &mut Log) -> Result<()> {
        for pace in [Pace::Together, Pace::OneByOne] {
            log.forget_doctests();
            self.call(copy, Stage::Doctests, pace, log)?;
            let is_matched = log.name_doctests(doctests::records_in(&doctests_folder(copy)));

            // A broken doctest has a name and no record, which may have let a runner go out of turn.
            let is_in_order = log.broken.is_empty() || pace == Pace::OneByOne;
            if !log.attempt.is_built || (is_matched && is_in_order) {
                return Ok(());
            }
        }
        Err(Error::bug(
            "rustdoc has not named the doctests that it has built",
        ))
    }

    fn call(&self, copy: &mut WorkingCopy, stage: Stage, pace: Pace, log: &mut Log) -> Result<()> {
        let control = copy.control();
        control.check()?;
        let limit = match self.mode {
            Mode::Shared => None,
            Mode::Alone { limit, .. } => Some(limit),
        };

        let mut command = self.command(copy, stage, pace)?;
        let Some(finished) = watch::run(&mut command, Activity::Building, limit, control)? else {
            *log = Log::unfinished();
            return Ok(());
        };

        let file = log_file(copy);
        let output = fs::read(&file).map_err(|error| Error::io("read", &file, error))?;
        log.read(stage, &String::from_utf8_lossy(&output), finished.stderr);
        log.attempt.check_writes(finished.status)
    }

    fn command(&self, copy: &mut WorkingCopy, stage: Stage, pace: Pace) -> Result<Command> {
        let mut command = copy.build_command("test", &self.workspace.build_manifest())?;
        self.install_tools(&mut command, copy, stage)?;
        self.choose_packages_and_profile(&mut command);
        match stage {
            Stage::Examples => _ = command.arg("--no-run"),
            Stage::Programs => _ = command.arg("--tests"),
            Stage::Doctests => self.choose_doctests(&mut command, pace, copy.control().jobs),
        }
        clean_environment(&mut command);

        if let Mode::Alone { .. } = self.mode {
            process::cap_memory(&mut command, COMPILER_MEMORY);
        }

        // The runner adds its records to this file too, so both must append.
        let log_file = &log_file(copy);
        let log = files::make_way(log_file)
            .and_then(|()| File::options().create(true).append(true).open(log_file))
            .map_err(|error| Error::unwritten(log_file, error))?;
        command.stdout(log);
        Ok(command)
    }

    fn install_tools(&self, command: &mut Command, copy: &WorkingCopy, stage: Stage) -> Result<()> {
        let mut doctests = None;
        if stage == Stage::Doctests {
            let folder = doctests_folder(copy);
            let _ = fs::remove_dir_all(&folder);
            fs::create_dir(&folder).map_err(|error| Error::unwritten(&folder, error))?;
            doctests = Some(folder);
        }

        let folders = self.workspace.built_folders();
        let tools = Tools {
            packages: folders.map(|folder| copy.place_of(folder)).collect(),
            lints: match self.mode {
                // A forced warning would overrule an `#[allow(…)]`.
                Mode::Shared if self.workspace.listing.mentions(&PANIC_LINTS) => Lints::Allowed,
                Mode::Shared => Lints::WarnOfPanics,
                Mode::Alone { lints, .. } => lints,
            },
            runtimes: Some(self.runtimes.clone()),
            recording: Some(Recording {
                log: log_file(copy),
                doctests,
            }),
        };
        tools.install(copy, command)
    }

    fn choose_packages_and_profile(&self, command: &mut Command) {
        let workspace = self.workspace;
        command.arg("--no-fail-fast").args(workspace.build_flags());

        // Debug information makes each build much slower, and few tests can tell that it is gone.
        let variable = variable_for(&["profile", workspace.profile(), "debug"]);
        let is_asked_for = std::env::var_os(&variable).is_some()
            || workspace.toolchain.config.sets_variable("RUST_BACKTRACE");
        if !is_asked_for && !workspace.listing.mentions(&USES_DEBUG_INFO) {
            command.env(variable, "0");
        }

        // The builds of single mutants differ little from each other, and so do those for two diffs.
        let is_incremental = match self.mode {
            Mode::Shared => workspace.settings.follows_diff(),
            Mode::Alone { .. } => true,
        };
        command.env("CARGO_INCREMENTAL", u8::from(is_incremental).to_string());
    }

    fn choose_doctests(&self, command: &mut Command, pace: Pace, jobs: usize) {
        command.args(["--doc", "--"]);
        match pace {
            Pace::Together => command.arg(format!("--test-threads={jobs}")),
            // With this flag, rustdoc builds each doctest as a program of its own.
            Pace::OneByOne => command.args(["--test-threads=1", "--show-output"]),
        };
        command.args(filters_among(&self.workspace.settings.test_arguments));
    }
}

fn log_file(copy: &WorkingCopy) -> PathBuf {
    copy.folder().join("log")
}

fn doctests_folder(copy: &WorkingCopy) -> PathBuf {
    copy.folder().join("doctests")
}

/// Cargo's environment is recorded, and every run of a test gets it.
fn clean_environment(command: &mut Command) {
    // With any other value rustdoc would print in another way. This one outranks the table `[env]`.
    command
        .env("RUST_TEST_NOCAPTURE", "0")
        .env_remove(channel::VARIABLE);
}
