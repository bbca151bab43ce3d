//! A package's working copy, and one call of `cargo rustc` in it.
//!
//! `cargo rustc` hands flags to one crate alone. So the user's crate is optimised and given the
//! runtime, while its dependencies are built once, as they are.

use super::Project;
use crate::cargo::{self, Attempt, Compilation};
use crate::control::Control;
use crate::events::Activity;
use crate::files;
use crate::tools::{Lints, NO_HARNESS, Tools};
use crate::working_copy::{self, Artifacts, Listing, WorkingCopy};
use cargo_metadata::{Artifact, CrateType};
use repok_model::Result;
use repok_model::id::Digest;
use std::path::{Path, PathBuf};

/// An attempt, and what it gave of the package itself.
pub(super) struct Compiled {
    pub(super) attempt: Attempt,
    /// The program, if all was built.
    pub(super) executable: Option<PathBuf>,
    /// How the compiler was called for the worker, if it came to that.
    pub(super) compilation: Option<Compilation>,
}

impl Project {
    /// A copy of the workspace as it is now, with no edits, in the folder for this package.
    pub(super) fn working_copy<'a>(&self, control: &'a Control) -> Result<WorkingCopy<'a>> {
        let busy = control.busy(Activity::CopyingWorkspace);
        let listing = Listing::read(
            &self.workspace_root,
            &self.target_directory,
            &self.toolchain,
        );
        drop(busy);

        let id: String = Digest::of([self.manifest.as_os_str().as_encoded_bytes()]).finish();
        let name = format!("{}-{id}", self.name);
        let folder = working_copy::work_folder(&self.target_directory).join(name);
        let artifacts = Artifacts::BesideCopy;
        let mut copy = WorkingCopy::open(&folder, listing, artifacts, &self.toolchain, control)?;

        // A worker runs in the copy, and may read its files, even if it was built long ago.
        copy.sync()?;
        Ok(copy)
    }

    /// The path of the package's manifest, as seen from the workspace's root.
    pub(super) fn manifest_below_root(&self) -> PathBuf {
        files::seen_from(&self.workspace_root, &self.manifest)
    }

    pub(super) fn folder_below_root(&self) -> PathBuf {
        files::seen_from(&self.workspace_root, self.folder())
    }

    /// Builds the tested target as a program, whose `main` is the worker's.
    pub(super) fn compile_worker(
        &self,
        copy: &mut WorkingCopy,
        flags: &[String],
    ) -> Result<Compiled> {
        let mut flags = flags.to_vec();
        flags.push(NO_HARNESS.into());
        let target = match &self.binary {
            Some(name) => vec!["--profile=test", "--bin", name],
            None if self.is_test => {
                // This wins over a `#![crate_type]` in the source.
                flags.push("--crate-type=bin".into());
                vec!["--profile=test", "--lib"]
            }
            None => vec!["--lib", "--crate-type=bin"],
        };
        self.compile(copy, &target, &flags)
    }

    /// Builds the target that cargo's flags `target` choose. The `flags` go to that one crate.
    pub(super) fn compile(
        &self,
        copy: &mut WorkingCopy,
        target: &[&str],
        flags: &[String],
    ) -> Result<Compiled> {
        let manifest = copy.place_of(&self.manifest_below_root());
        let mut command = copy.build_command("rustc", &self.manifest_below_root())?;
        let tools = Tools {
            packages: vec![copy.place_of(&self.folder_below_root())],
            lints: Lints::Allowed,
            runtimes: None,
            recording: None,
        };
        tools.install(copy, &mut command)?;

        command
            .args(target)
            .args(cargo::feature_flags(&self.origin));
        command.arg("--").args(flags);
        command
            .env("CARGO_INCREMENTAL", "0")
            .env("CARGO_PROFILE_TEST_DEBUG", "0")
            .env("CARGO_PROFILE_DEV_DEBUG", "0");
        if flags.iter().any(|flag| flag.starts_with("-Clto")) {
            // Cargo then keeps the code of the dependencies in a form that can be merged.
            command
                .env("CARGO_PROFILE_TEST_LTO", "fat")
                .env("CARGO_PROFILE_DEV_LTO", "fat");
        }

        let attempt = Attempt::make(&mut command, copy.control())?;
        Ok(self.pick_results(attempt, &manifest))
    }

    /// Finds what belongs to the package, whose `manifest` this is, among all that cargo has built.
    fn pick_results(&self, mut attempt: Attempt, manifest: &Path) -> Compiled {
        let artifacts = || {
            let of_every_package = attempt.artifacts.iter();
            of_every_package.filter(|artifact| artifact.manifest_path == manifest)
        };

        let mut executable = None;
        if attempt.is_built {
            executable = artifacts().rev().find_map(|built| self.program_in(built));
        }

        let mut compilations = attempt.compilations.drain(..).map(|(_, call)| call);
        let compilation =
            compilations.find(|call| call.words.iter().any(|word| word == NO_HARNESS));
        drop(compilations);

        Compiled {
            attempt,
            executable,
            compilation,
        }
    }

    fn program_in(&self, artifact: &Artifact) -> Option<PathBuf> {
        // Cargo does not call a library an executable, even when it has been built as a program.
        let is_library_as_program = !self.is_test
            && artifact.target.crate_types.contains(&CrateType::Bin)
            && !artifact.target.is_custom_build();

        let program = if is_library_as_program {
            artifact.filenames.first()
        } else if artifact.profile.test {
            artifact.executable.as_ref()
        } else {
            None
        };
        program.map(PathBuf::from)
    }
}
