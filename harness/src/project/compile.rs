//! A package's working copy, and one call of `cargo rustc` in it.
//!
//! `cargo rustc` hands flags to one crate alone. So the user's crate is optimised and given the
//! runtime, while its dependencies are built once, as they are.

use super::Project;
use crate::cargo::{self, Attempt, watch};
use crate::control::Control;
use crate::events::Activity;
use crate::working_copy::{self, Artifacts, Listing, WorkingCopy};
use cargo_metadata::{Artifact, CrateType, Message};
use repok_model::Result;
use repok_model::id::Digest;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// An attempt, and what it gave of the package itself.
pub(super) struct Compiled {
    pub(super) attempt: Attempt,
    /// The program, if all was built.
    pub(super) executable: Option<PathBuf>,
    /// The `cfg` options that the package's build script set.
    pub(super) options: Vec<String>,
}

impl Project {
    /// A copy of the workspace as it is now, with no edits, in the folder for this package.
    pub(super) fn working_copy<'a>(&self, control: &'a Control) -> Result<WorkingCopy<'a>> {
        let busy = control.busy(Activity::CopyingWorkspace);
        let adapt = |manifest: &mut Table, path: &Path| {
            if path == self.manifest {
                self.turn_off_test_harness(manifest);
            }
        };
        let listing = Listing::read(&self.workspace_root, &self.target_directory, adapt);
        drop(busy);

        let id: String = Digest::of([self.manifest.as_os_str().as_encoded_bytes()]).finish();
        let name = format!("{}-{id}", self.name);
        let folder = working_copy::work_folder(&self.target_directory).join(name);
        let mut copy = WorkingCopy::open(&folder, listing, Artifacts::BesideCopy, control)?;

        // A worker runs in the copy, and may read its files, even if it was built long ago.
        copy.sync()?;
        Ok(copy)
    }

    /// The path of the package's manifest below the workspace's root.
    pub(super) fn manifest_below_root(&self) -> &Path {
        let below_root = self.manifest.strip_prefix(&self.workspace_root);
        below_root.unwrap_or(&self.manifest)
    }

    pub(super) fn folder_below_root(&self) -> &Path {
        self.manifest_below_root().parent().unwrap_or(Path::new(""))
    }

    /// Builds the tested target as a program, whose `main` is the worker's.
    pub(super) fn compile_worker(
        &self,
        copy: &mut WorkingCopy,
        flags: &[String],
    ) -> Result<Compiled> {
        let mut flags = flags.to_vec();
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
        let manifest = copy.place_of(self.manifest_below_root());
        let mut command = copy.build_command("rustc", self.folder_below_root())?;
        command.arg("--manifest-path").arg(&manifest).args(target);
        command.args(cargo::feature_flags(&self.origin));
        command.args(["--", "--cap-lints=allow"]).args(flags);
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

        let output = watch::output(&mut command, Activity::Building, copy.control())?;
        let mut attempt = Attempt::default();
        for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
            attempt.note(message);
        }
        attempt.is_built = output.status.success();
        attempt.stderr = output.stderr;

        Ok(self.pick_results(attempt, &manifest))
    }

    /// Finds what belongs to the package, whose `manifest` this is, among all that cargo has built.
    fn pick_results(&self, attempt: Attempt, manifest: &Path) -> Compiled {
        let artifacts = || {
            let of_every_package = attempt.artifacts.iter();
            of_every_package.filter(|artifact| artifact.manifest_path == manifest)
        };

        let mut executable = None;
        if attempt.is_built {
            executable = artifacts().rev().find_map(|built| self.program_in(built));
        }

        let mut scripts = attempt.scripts.iter();
        let script =
            scripts.rfind(|script| artifacts().any(|built| built.package_id == script.package_id));
        let options = script.map(|script| script.cfgs.clone()).unwrap_or_default();

        Compiled {
            attempt,
            executable,
            options,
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

    /// Lets the tested target bring its own `main` under `cfg(test)`.
    fn turn_off_test_harness(&self, manifest: &mut Table) {
        let target = match &self.binary {
            None => Some(manifest.entry("lib").or_insert(Table::new().into())),
            Some(name) => self.declared_program(manifest, name),
        };
        if let Some(Value::Table(target)) = target {
            target.insert("harness".into(), false.into());
        }
    }

    /// The `[[bin]]` table of the tested program. One is added if cargo has found it by its file.
    fn declared_program<'m>(&self, manifest: &'m mut Table, name: &str) -> Option<&'m mut Value> {
        let programs = manifest.entry("bin").or_insert(Value::Array(Vec::new()));
        let programs = programs.as_array_mut()?;
        let has_name = |program: &Value| program.get("name").and_then(Value::as_str) == Some(name);
        if let Some(position) = programs.iter().position(has_name) {
            return programs.get_mut(position);
        }

        let file = self.workspace_root.join(&self.target.root);
        let path = file.strip_prefix(self.folder()).unwrap_or(&file);
        let mut program = Table::new();
        program.insert("name".into(), name.into());
        program.insert("path".into(), path.to_string_lossy().as_ref().into());
        programs.push(program.into());
        programs.last_mut()
    }
}
