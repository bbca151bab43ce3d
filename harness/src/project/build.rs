//! The builds of a package: a worker, a worker's IR, and an exported test file.
//!
//! A finished worker is kept under a digest of all that it was built from, together with how far
//! each site of its patch was rolled back. The same build then needs no call of cargo.

use super::Project;
use super::compile::Compiled;
use super::dev_dependencies::{DevDependencies, build_with_fewest};
use crate::cargo::{self, Compilation};
use crate::control::Control;
use crate::runtime::{self, Runtime};
use crate::workers::Executable;
use crate::working_copy::{Edit, WorkingCopy};
use crate::{files, scheduler};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use repok_source::patch::{Diagnostic, Patch, Rendered, State};
use repok_source::{Crate, RUNTIME};
use serde::Serialize;
use serde::de::DeserializeOwned;
use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// A worker is optimised, and still panics wherever a test would. The first flag is the optimising.
/// It keeps its symbols, which say where its statics lie.
const FLAGS: [&str; 5] = [
    "-Copt-level=3",
    "-Cdebuginfo=0",
    "-Cstrip=debuginfo",
    "-Cdebug-assertions=on",
    "-Coverflow-checks=on",
];

/// These merge a crate with all that it calls. It is never run, so `true` will do for a linker.
const ONE_MODULE_FLAGS: [&str; 3] = ["-Clto=fat", "-Cembed-bitcode=yes", "-Clinker=true"];

/// Up to this many bytes of source, a crate is optimised in one piece. Splitting it up, and then
/// optimising across the pieces, takes half as long again, which only a larger crate wins back on
/// more cores.
const SMALL_CRATE: usize = 16 << 10;

/// How many workers of one package are kept for reuse.
const KEPT_BUILDS: usize = 24;
/// The file beside a kept worker that has the states of its patch. It is written last.
const STATES: &str = "states.json";
/// The file beside it that has the variables which cargo gives to the crate.
const VARIABLES: &str = "variables.json";

/// What a file of written tests is called in a working copy.
pub(super) const WRITTEN_TESTS: &str = "repok_exported";

pub enum BuildError {
    /// The crate builds as it is, and no rollback makes it build with the patch.
    Stuck(Diagnostic),
    Other(Error),
}

impl From<Error> for BuildError {
    fn from(error: Error) -> BuildError {
        BuildError::Other(error)
    }
}

impl Project {
    /// Builds the crate as a worker. The patch is left as it stood when it compiled.
    pub fn build(
        &self,
        krate: &Crate,
        patch: &mut Patch,
        control: &Control,
    ) -> Result<Executable, BuildError> {
        self.build_with(krate, patch, &[], control)
    }

    /// The same for a worker that runs few tests, in a fraction of the time.
    pub fn build_unoptimised(
        &self,
        krate: &Crate,
        patch: &mut Patch,
        control: &Control,
    ) -> Result<Executable, BuildError> {
        self.build_with(krate, patch, &["-Copt-level=0"], control)
    }

    /// The `last_flags` win over a worker's usual ones.
    fn build_with(
        &self,
        krate: &Crate,
        patch: &mut Patch,
        last_flags: &[&str],
        control: &Control,
    ) -> Result<Executable, BuildError> {
        let mut copy = self.working_copy(control)?;
        let runtime = self.runtime(Runtime::Worker, control)?;

        let last_flags = self.toolchain.search_flags().iter().chain(last_flags);
        let mut last_flags = Vec::from_iter(last_flags.map(|flag| flag.to_string()));
        if self.is_scheduled {
            last_flags.extend(scheduler::flags(&runtime, &self.toolchain, control)?);
        }

        let mut inputs = self.digest_inputs(&copy, &runtime);
        for flag in &last_flags {
            inputs.add(flag);
        }
        let kept = folder_of_build(&copy, &inputs, krate, patch);
        let mut executable = Executable {
            path: kept.join("worker"),
            folder: copy.place_of(&self.folder_below_root()),
            variables: Vec::new(),
            isolation: copy.isolation().clone(),
            filters: Vec::new(),
            inputs: inputs.finish(),
        };
        if let Some(states) = reuse(&kept) {
            patch.states = states;
            executable.variables = read_json(&kept.join(VARIABLES)).unwrap_or_default();
            return Ok(executable);
        }

        let mut flags = worker_flags(krate, &runtime);
        flags.extend(last_flags);
        let compiled = self.compile_patched(&mut copy, krate, patch, &flags)?;
        let Some(built) = compiled.executable else {
            self.check_untouched(&mut copy)?;
            return Err(match compiled.attempt.diagnostics.first() {
                Some(first) => BuildError::Stuck(first.clone()),
                None => compiled.attempt.blame_repok(&self.name).into(),
            });
        };

        executable.variables = variables_of(compiled.compilation);
        keep(&built, &executable, patch)?;
        drop_least_used(&kept.join(".."));
        Ok(executable)
    }

    /// The LLVM IR of a worker that has been built, with all that it calls, for the interpreter. It
    /// is refused past `longest` bytes.
    pub fn ir(
        &self,
        krate: &Crate,
        patch: &Patch,
        executable: &Executable,
        longest: u64,
        control: &Control,
    ) -> Result<String> {
        let mut copy = self.working_copy(control)?;
        let path = executable.path.with_extension("ll");
        if !path.exists() {
            self.emit_ir(&mut copy, &patch.render(krate), &path)?;
        }

        if fs::metadata(&path).is_ok_and(|file| file.len() > longest) {
            let message = format!(
                "`{}` compiles to more than {} MB of IR, which is too much to solve in",
                self.name,
                longest >> 20
            );
            return Err(Error::usage(message).help("name fewer routines with --routine"));
        }
        fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))
    }

    /// What the compiler says against a file in `tests`, beside the crate as it is.
    pub fn check_test_file(&self, text: &str, control: &Control) -> Result<Option<String>> {
        let mut copy = self.working_copy(control)?;
        self.add_test_target(&mut copy, text)?;
        let target = ["--profile=test", &format!("--test={WRITTEN_TESTS}")];

        // A test target has the dev-dependencies, whether or not this project's workers do.
        let tested = Project {
            is_test: true,
            ..self.clone()
        };
        let compiled = build_with_fewest(&tested, &mut copy, &[text], |copy, _| {
            self.compile(copy, &target, &[])
        })?;
        match compiled.executable {
            Some(_) => Ok(None),
            None => Ok(Some(compiled.attempt.first_error())),
        }
    }

    /// Adds a file of written tests to a copy's `tests`.
    pub(super) fn add_test_target(&self, copy: &mut WorkingCopy, text: &str) -> Result<()> {
        let file = format!("tests/{WRITTEN_TESTS}.rs");
        copy.edit(self.folder_below_root().join(file), text.into());

        let manifest = copy.text(&self.manifest_below_root())?;
        copy.edit(
            self.manifest_below_root(),
            cargo::with_test_declared(&manifest, WRITTEN_TESTS),
        );
        Ok(())
    }

    /// The `cfg` options that a worker is compiled with, but for `test`. `None` if cargo does not
    /// get as far as the crate, which the real build will explain.
    pub(super) fn real_options(&self, control: &Control) -> Result<Option<BTreeSet<String>>> {
        let mut copy = self.working_copy(control)?;

        // With the last flag the crate's own build ends at once, and reads no source.
        let flags = FLAGS.into_iter().chain(["--print=crate-name"]);
        let flags: Vec<String> = flags.map(String::from).collect();
        let compiled = build_with_fewest(self, &mut copy, &[], |copy, _| {
            self.compile_worker(copy, &flags)
        })?;

        let Some(compilation) = compiled.compilation else {
            return Ok(None);
        };
        let mut options = compilation.options(&self.toolchain, control)?;
        options.remove("test");
        Ok(Some(options))
    }

    fn runtime(&self, runtime: Runtime, control: &Control) -> Result<PathBuf> {
        runtime::library(
            runtime,
            self.toolchain.platform(),
            &self.target_directory,
            &self.toolchain,
            control,
        )
    }

    /// See [`Executable::inputs`]. The runtime's path stands for its source and the toolchain.
    fn digest_inputs(&self, copy: &WorkingCopy, runtime: &Path) -> Digest {
        let choices = (&self.origin, self.is_test);
        let toolchain = &self.toolchain;
        let rustflags = toolchain
            .config
            .rustflags(toolchain.platform(), &toolchain.options);

        let mut digest = copy.original().digest();
        digest.add(format!("{choices:?} {runtime:?} {rustflags:?} {FLAGS:?}"));
        digest
    }

    /// Gives the last attempt, which has failed if no rollback helps.
    fn compile_patched(
        &self,
        copy: &mut WorkingCopy,
        krate: &Crate,
        patch: &mut Patch,
        flags: &[String],
    ) -> Result<Compiled> {
        let files = patch.render(krate);
        let first_states = patch.states.clone();

        build_with_fewest(self, copy, &texts(&files), |copy, dev_dependencies| {
            let errors = |Compiled { attempt, .. }: &Compiled| {
                // No site may be blamed for a crate that was left out.
                if dev_dependencies == DevDependencies::Fewer && attempt.has_unresolved_path() {
                    return Vec::new();
                }
                attempt.diagnostics.clone()
            };

            // What was rolled back with fewer dev-dependencies may well compile with all of them.
            patch.states.clone_from(&first_states);
            let mut edit = Edit {
                krate,
                patch: std::mem::take(patch),
            };
            let compiled = copy.build_with_rollback(
                std::slice::from_mut(&mut edit),
                |copy| self.compile_worker(copy, flags),
                errors,
            );
            *patch = edit.patch;
            compiled
        })
    }

    /// Fails with the compiler's words if plain cargo cannot build the tested target either.
    fn check_untouched(&self, copy: &mut WorkingCopy) -> Result<()> {
        let mut flags = vec!["--no-run".to_string()];
        flags.push(match &self.binary {
            Some(name) => format!("--bin={name}"),
            None => "--lib".into(),
        });
        flags.extend(
            cargo::feature_flags(&self.origin)
                .into_iter()
                .map(String::from),
        );

        let plain = copy.build_plainly(&self.manifest_below_root(), &flags)?;
        if !plain.is_built {
            return Err(plain.blame_user(&self.name));
        }
        Ok(())
    }

    /// Compiles the patched `files` to one module of IR at `path`.
    fn emit_ir(&self, copy: &mut WorkingCopy, files: &[Rendered], path: &Path) -> Result<()> {
        let runtime = self.runtime(Runtime::Symbolic, copy.control())?;
        let unfinished = path.with_extension("unfinished");

        // The interpreter's flags say how far the code is optimised.
        let fixed = [
            &FLAGS[1..],
            &repok_model::symbolic::FLAGS,
            &ONE_MODULE_FLAGS,
        ]
        .concat();
        let mut flags: Vec<String> = fixed.into_iter().map(String::from).collect();
        flags.push(extern_flag(&runtime));
        flags.push(format!("--emit=llvm-ir={}", unfinished.display()));

        for file in files {
            copy.instrument(&file.path, file.text.clone());
        }
        let Compiled { attempt, .. } = build_with_fewest(self, copy, &texts(files), |copy, _| {
            self.compile_worker(copy, &flags)
        })?;
        if !attempt.is_built {
            let message = format!(
                "`{}` does not build as one module for the solver:\n{}",
                self.name,
                attempt.first_error().trim_end()
            );
            return Err(Error::usage(message).help("use another --method"));
        }

        fs::rename(&unfinished, path).map_err(|error| Error::unwritten(path, error))
    }
}

fn worker_flags(krate: &Crate, runtime: &Path) -> Vec<String> {
    let mut flags = Vec::from(FLAGS.map(String::from));
    flags.push(extern_flag(runtime));

    let size: usize = krate.files.iter().map(|file| file.text.len()).sum();
    if size <= SMALL_CRATE {
        flags.push("-Ccodegen-units=1".into());
    }
    flags
}

fn extern_flag(runtime: &Path) -> String {
    format!("--extern={RUNTIME}={}", runtime.display())
}

fn texts(files: &[Rendered]) -> Vec<&str> {
    files.iter().map(|file| file.text.as_str()).collect()
}

/// Where the worker for this source and this patch is kept.
fn folder_of_build(copy: &WorkingCopy, inputs: &Digest, krate: &Crate, patch: &Patch) -> PathBuf {
    let mut key = inputs.clone();
    key.add(format!("{patch:?}"));
    for file in &krate.files {
        key.add(&file.text);
    }
    copy.folder().join("builds").join(key.finish::<String>())
}

/// The states of the patch that a kept worker was built with, if the folder has one.
fn reuse(folder: &Path) -> Option<Vec<State>> {
    let states = read_json(&folder.join(STATES))?;

    // The folder's time says when it was last used.
    let _ = File::open(folder).and_then(|folder| folder.set_modified(SystemTime::now()));
    Some(states)
}

fn keep(built: &Path, executable: &Executable, patch: &Patch) -> Result<()> {
    let destination = &executable.path;
    let folder = destination.with_file_name("");
    fs::create_dir_all(&folder)
        .and_then(|()| fs::rename(built, destination))
        .map_err(|error| Error::unwritten(destination, error))?;

    write_json(&folder.join(VARIABLES), &executable.variables)?;
    write_json(&folder.join(STATES), &patch.states)
}

fn read_json<T: DeserializeOwned>(path: &Path) -> Option<T> {
    serde_json::from_slice(&fs::read(path).ok()?).ok()
}

fn write_json(path: &Path, value: &impl Serialize) -> Result<()> {
    let json = serde_json::to_string(value)
        .map_err(|error| Error::bug(error.to_string()).caused_by(error))?;
    files::write(path, &json)
}

/// Cargo gives a test what it gives the compiler: the package's name and folder, the table `[env]`,
/// and what the build script has set.
fn variables_of(compilation: Option<Compilation>) -> Vec<(OsString, OsString)> {
    compilation.map(|call| call.variables).unwrap_or_default()
}

fn drop_least_used(folder: &Path) {
    let last_use = |build: &DirEntry| build.metadata().ok()?.modified().ok();
    let mut builds: Vec<DirEntry> = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    builds.sort_by_cached_key(|build| Reverse(last_use(build)));

    for build in builds.iter().skip(KEPT_BUILDS) {
        let _ = fs::remove_dir_all(build.path());
    }
}
