//! Has cargo build a workspace's tests: once with all the mutants that can share a build, and once
//! more for each mutant that cannot.

use super::Stage;
use super::built::{Built, compilation_of, options_of};
use super::cargo_test::{CargoTest, Mode};
use super::log::Log;
use super::program::program_name;
use super::workspace::{Unit, Workspace};
use crate::cargo::{Attempt, PANIC_LINTS};
use crate::control::Control;
use crate::runtime::{self, Runtime};
use crate::tools::{Lints, Runtimes};
use crate::working_copy::{Artifacts, Edit, WorkingCopy};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use repok_source::patch::{Diagnostic, State};
use std::ffi::OsStr;
use std::time::{Duration, Instant};

/// A mutant's own build may take this many times as long as the shared one, plus `SPARE_TIME`.
const TIME_FACTOR: u32 = 5;
const SPARE_TIME: Duration = Duration::from_secs(120);

/// The file that remembers how far the patches of the last shared build were rolled back.
const STATES: &str = "states.json";

/// Holds the working copy against other processes for as long as it lives.
pub struct Builder<'a> {
    pub(super) workspace: &'a Workspace,
    /// It has the edits of the last build.
    pub(super) copy: WorkingCopy<'a>,
    runtimes: Runtimes,
    /// How long the shared build took.
    shared_time: Duration,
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

impl<'a> Builder<'a> {
    pub fn new(workspace: &'a Workspace, control: &'a Control) -> Result<Builder<'a>> {
        let folder = workspace.folder();
        let listing = workspace.listing.clone();
        let toolchain = &workspace.toolchain;
        let copy = WorkingCopy::open(&folder, listing, Artifacts::InsideCopy, toolchain, control)?;

        let target_directory = &workspace.target_directory;
        let runtime = |platform| {
            runtime::library(
                Runtime::Suite,
                platform,
                target_directory,
                toolchain,
                control,
            )
        };
        let runtimes = Runtimes {
            host: runtime(toolchain.host())?,
            target: runtime(toolchain.platform())?,
        };

        Ok(Builder {
            workspace,
            copy,
            runtimes,
            shared_time: Duration::ZERO,
        })
    }

    /// The stages that have tests in them.
    pub fn stages(&self) -> Vec<Stage> {
        let mut stages = vec![Stage::Programs];
        if !self.workspace.doctested.is_empty() {
            stages.push(Stage::Doctests);
        }
        stages
    }

    /// Builds every test. The patches are left as they stood when all compiled.
    pub fn build(&mut self, edits: &mut [Edit]) -> Result<Built> {
        let started = Instant::now();
        let key = self.key(edits);
        self.recall_states(&key, edits);

        let stages = self.stages();
        let cargo_test = self.cargo_test(Mode::Shared);
        self.copy.reset();
        let attempt = |copy: &mut WorkingCopy| cargo_test.run(copy, &stages);
        let log = self.copy.build_with_rollback(edits, attempt, Log::errors)?;
        if !log.attempt.is_built {
            return Err(self.explain(&log.attempt)?);
        }

        self.remember_states(&key, edits)?;
        self.shared_time = started.elapsed();

        // This follows the remembering, so that the next run writes the files that were built.
        self.copy.note_warnings(edits, &log.attempt);

        let units = self.workspace.units.iter();
        let options = units
            .clone()
            .map(|unit| options_of(unit, &self.copy, &log.attempt));
        let compilations = units.map(|unit| compilation_of(unit, &self.copy, &log.attempt));
        Ok(Built {
            options: options.collect::<Result<_>>()?,
            compilations: compilations.collect(),
            ..Built::new(self.workspace, &self.copy, log)?
        })
    }

    /// Builds one stage of the tests with one file of a unit changed, and no other edit.
    pub fn build_alone(
        &mut self,
        unit: &Unit,
        path: &str,
        text: String,
        stage: Stage,
    ) -> Result<Alone> {
        self.copy.reset();
        self.copy.edit(path, text);

        // Lints stay on at first, since one of them is all that stops a constant that loops.
        let mut log = self.attempt_alone(stage, Lints::AsWritten)?;
        if fails_only_by_lints(&log.attempt) {
            log = self.attempt_alone(stage, Lints::Allowed)?;
        }

        if log.attempt.is_built {
            return Built::new(self.workspace, &self.copy, log).map(Alone::Built);
        }
        if log.is_unfinished {
            return Ok(Alone::Unfinished);
        }
        Ok(self.classify_refusal(unit, &log.attempt))
    }

    fn cargo_test(&self, mode: Mode) -> CargoTest<'a> {
        CargoTest {
            workspace: self.workspace,
            runtimes: self.runtimes.clone(),
            mode,
        }
    }

    /// How long any build may take, once the shared one is done.
    pub(super) fn build_time_limit(&self) -> Duration {
        self.shared_time * TIME_FACTOR + SPARE_TIME
    }

    fn attempt_alone(&mut self, stage: Stage, lints: Lints) -> Result<Log> {
        let limit = self.build_time_limit();
        self.cargo_test(Mode::Alone { lints, limit })
            .run(&mut self.copy, &[stage])
    }

    /// What a macro writes, or the value of a constant, may compile in one crate and not in the
    /// next. Such a mutant is viable, and the tests that it breaks have noticed it.
    fn classify_refusal(&self, mutated: &Unit, attempt: &Attempt) -> Alone {
        let mut broken = Vec::new();
        for target in &attempt.refused {
            let root_file = target.src_path.as_std_path();
            let Some(root_file) = self.copy.origin_of(root_file) else {
                continue;
            };
            let Some(package) = self.workspace.package_of(&root_file) else {
                continue;
            };

            if root_file == mutated.target.root {
                return Alone::Unviable;
            }
            broken.push(program_name(package, target));
        }

        if broken.is_empty() {
            return Alone::Unviable;
        }
        Alone::Breaks(broken)
    }

    /// The error for a build that no rollback could mend. It blames the crate only if plain cargo
    /// fails too.
    fn explain(&mut self, refused: &Attempt) -> Result<Error> {
        let workspace = self.workspace;
        for stage in self.stages() {
            let mut flags = workspace.build_flags();
            match stage {
                Stage::Doctests => flags.extend(["--doc", "--", "--list"].map(String::from)),
                _ => flags.push("--no-run".into()),
            }

            let plain = self
                .copy
                .build_plainly(&workspace.build_manifest(), &flags)?;
            if !plain.is_built {
                return Ok(plain.blame_user(&workspace.name));
            }
        }
        Ok(refused.blame_repok(&workspace.name))
    }

    /// The digest of all that decides how far the compiler pushes each site.
    fn key(&self, edits: &[Edit]) -> String {
        let stages = self.stages().len().to_string();
        let mut key = Digest::of([self.workspace.surroundings(), stages]);
        for (path, digest) in self.workspace.files() {
            if let Some("rs" | "toml" | "lock") = path.extension().and_then(OsStr::to_str) {
                key.add(digest.to_le_bytes());
            }
        }
        for edit in edits {
            key.add(edit.patch.digest());
        }
        key.finish()
    }

    /// Starts the patches where the last build with this key has left them. They then give the
    /// files that cargo has built already.
    fn recall_states(&self, key: &str, edits: &mut [Edit]) {
        let text = self.workspace.recall(STATES).unwrap_or_default();
        if let Ok((last_key, states)) = serde_json::from_str::<(String, Vec<Vec<State>>)>(&text)
            && last_key == key
        {
            for (edit, states) in edits.iter_mut().zip(states) {
                edit.patch.states = states;
            }
        }
    }

    fn remember_states(&self, key: &str, edits: &[Edit]) -> Result<()> {
        let states: Vec<_> = edits.iter().map(|edit| &edit.patch.states).collect();
        let text = serde_json::json!([key, states]).to_string();
        self.workspace.remember(STATES, &text)
    }
}

/// Whether a build might pass with lints allowed. A mutant often leaves a variable unused, which
/// `#![deny(warnings)]` refuses.
fn fails_only_by_lints(attempt: &Attempt) -> bool {
    // A lint has a name where an error has a code such as `E0308`.
    let is_lint = |error: &Diagnostic| {
        let code = error.code.as_str();
        let is_kept = code == "long_running_const_eval" || PANIC_LINTS.contains(&code);
        code.starts_with(char::is_lowercase) && !is_kept
    };
    // "aborting due to 2 previous errors" is such a one.
    let is_summary = |error: &Diagnostic| error.spans.is_empty();

    let errors = || attempt.diagnostics.iter();
    !attempt.is_built
        && errors().any(is_lint)
        && errors().all(|error| is_lint(error) || is_summary(error))
}
