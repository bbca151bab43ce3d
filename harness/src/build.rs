//! Builds a patched crate, rolling back what the compiler refuses, and remembers the result.

use crate::cargo::{self, Attempt};
use crate::copy::{self, WorkingCopy};
use crate::dev_dependencies::{DevDependencies, build_with_fewest};
use crate::isolation::Isolation;
use crate::runtime::{self, Runtime};
use crate::{Control, Project};
use repok_model::{Error, ErrorKind, Result};
use repok_source::patch::{Diagnostic, Patch, Rendered};
use repok_source::{Crate, ROOT, RUNTIME};
use std::fs;
use std::path::{Path, PathBuf};

/// Each round moves at least one site, so this is only a backstop.
pub(crate) const MAX_ROUNDS: u32 = 60;
/// The builds of one package that are kept for reuse.
const KEPT_BUILDS: usize = 24;
const FLAGS: [&str; 4] = [
    "-Copt-level=3",
    "-Cdebuginfo=0",
    "-Cdebug-assertions=on",
    "-Coverflow-checks=on",
];
/// Up to this many bytes of source, a crate is optimised in one piece. Splitting it up, and then optimising across
/// the pieces, takes half as long again, which only a larger crate wins back on more cores.
const SMALL_CRATE: usize = 16 << 10;

/// A worker's program.
#[derive(Clone)]
pub struct Executable {
    pub(crate) path: PathBuf,
    /// The package's folder in the working copy.
    pub(crate) folder: PathBuf,
    pub(crate) isolation: Isolation,
    /// Changes with any file, dependency, feature or toolchain that the crate's own code is built from.
    pub inputs: String,
}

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
    /// Builds the crate with a patch, which is left as it stood when it compiled.
    pub fn build(
        &self,
        krate: &Crate,
        patch: &mut Patch,
        control: &Control,
    ) -> Result<Executable, BuildError> {
        let copy = WorkingCopy::update(self, control)?;
        let runtime = self.runtime(Runtime::Worker, control)?;
        let mut key = copy.stamp.clone();
        let rustflags = ["RUSTFLAGS", "CARGO_ENCODED_RUSTFLAGS"].map(std::env::var_os);
        key.add(format!(
            "{:?} {runtime:?} {rustflags:?} {FLAGS:?}",
            (&self.origin, self.is_test)
        ));
        let inputs = key.finish();
        key.add(format!("{patch:?}"));
        krate.files.iter().for_each(|file| key.add(&file.text));
        let kept = self
            .work_folder()
            .join("builds")
            .join(key.finish::<String>());
        let executable = Executable {
            path: kept.join("worker"),
            folder: copy.manifest.with_file_name(""),
            isolation: copy.isolation.clone(),
            inputs,
        };
        if let Some(states) = fs::read(kept.join("states.json"))
            .ok()
            .and_then(|bytes| serde_json::from_slice(&bytes).ok())
        {
            patch.states = states;
            let _ = fs::File::open(&kept)
                .and_then(|folder| folder.set_modified(std::time::SystemTime::now()));
            return Ok(executable);
        }

        let mut flags = Vec::from(FLAGS.map(String::from));
        flags.push(format!("--extern={RUNTIME}={}", runtime.display()));
        if krate
            .files
            .iter()
            .map(|file| file.text.len())
            .sum::<usize>()
            <= SMALL_CRATE
        {
            flags.push("-Ccodegen-units=1".into());
        }

        let first_states = patch.states.clone();
        let files = patch.render(krate);
        let attempt =
            build_with_fewest(self, &copy, &texts(&files), control, |dev_dependencies| {
                patch.states.clone_from(&first_states);
                self.roll_back_until_built(&copy, krate, patch, &flags, dev_dependencies, control)
            })?;
        if let Some(built) = attempt.executable {
            keep(&built, &executable.path, patch)?;
            return Ok(executable);
        }

        self.check_untouched(&copy, krate, control)?;
        Err(BuildError::Stuck(
            attempt.diagnostics.into_iter().next().unwrap_or_default(),
        ))
    }

    /// Gives the last attempt, which has failed if no rollback helps.
    fn roll_back_until_built(
        &self,
        copy: &WorkingCopy,
        krate: &Crate,
        patch: &mut Patch,
        flags: &[String],
        dev_dependencies: DevDependencies,
        control: &Control,
    ) -> Result<Attempt> {
        let mut attempt = Attempt::default();
        for _ in 0..MAX_ROUNDS {
            let files = patch.render(krate);
            write_files(copy, &files)?;
            attempt = cargo::build(self, copy, flags, control)?;

            // No site may be blamed for a crate that was left out.
            let may_lack_crate =
                dev_dependencies == DevDependencies::Fewer && attempt.has_unresolved_path();
            if attempt.executable.is_some()
                || may_lack_crate
                || !patch.roll_back(&files, &attempt.diagnostics)
            {
                break;
            }
        }
        Ok(attempt)
    }

    fn runtime(&self, runtime: Runtime, control: &Control) -> Result<PathBuf> {
        runtime::library(
            runtime,
            &self.workspace_root,
            &self.target_directory,
            &self.toolchain,
            control,
        )
    }

    /// The LLVM IR of a worker that has been built, with all that it calls, for the interpreter. It is refused past `longest` bytes.
    pub fn ir(
        &self,
        krate: &Crate,
        (patch, executable): (&Patch, &Executable),
        longest: u64,
        control: &Control,
    ) -> Result<String> {
        let (copy, path) = (
            WorkingCopy::update(self, control)?,
            executable.path.with_extension("ll"),
        );
        if !path.exists() {
            let runtime = self.runtime(Runtime::Symbolic, control)?;
            let unfinished = path.with_extension("unfinished");
            // It is never run, so `true` will do for a linker.
            let own = [
                &FLAGS[1..],
                &repok_model::symbolic::FLAGS,
                &["-Clto=fat", "-Cembed-bitcode=yes", "-Clinker=true"],
            ]
            .concat();
            let paths = [
                format!("--extern={RUNTIME}={}", runtime.display()),
                format!("--emit=llvm-ir={}", unfinished.display()),
            ];
            let flags = Vec::from_iter(own.into_iter().map(String::from).chain(paths));

            let files = patch.render(krate);
            write_files(&copy, &files)?;
            let attempt = build_with_fewest(self, &copy, &texts(&files), control, |_| {
                cargo::build(self, &copy, &flags, control)
            })?;
            if !attempt.is_built {
                let said = attempt.first_error();
                return Err(Error::usage(format!(
                    "`{}` does not build as one module for the solver:\n{}",
                    self.name,
                    said.trim_end()
                ))
                .help("use another --method"));
            }
            fs::rename(&unfinished, &path).map_err(|error| Error::io("write", &path, error))?;
        }
        if fs::metadata(&path).is_ok_and(|file| file.len() > longest) {
            return Err(Error::usage(format!(
                "`{}` compiles to more than {} MB of IR, which is too much to solve in",
                self.name,
                longest >> 20
            ))
            .help("name fewer routines with --routine"));
        }
        fs::read_to_string(&path).map_err(|error| Error::io("read", &path, error))
    }

    /// What the compiler says against a file in `tests`, beside the crate as it is.
    pub fn check_test_file(&self, text: &str, control: &Control) -> Result<Option<String>> {
        let copy = WorkingCopy::update(self, control)?;
        copy::write(
            &copy.manifest.with_file_name("tests/repok_exported.rs"),
            text,
        )?;
        let manifest = fs::read_to_string(&copy.manifest)
            .map_err(|error| Error::io("read", &copy.manifest, error))?;
        let mut manifest: toml::Table = manifest
            .parse()
            .map_err(|error| Error::io("read", &copy.manifest, error))?;
        manifest.insert(
            "test".into(),
            vec![toml::Table::from_iter([(
                "name".into(),
                "repok_exported".into(),
            )])]
            .into(),
        );
        copy::write(&copy.manifest, &manifest.to_string())?;
        let target = ["--profile=test", "--test=repok_exported"];
        let attempt = build_with_fewest(self, &copy, &[text], control, |_| {
            cargo::rustc(self, &copy, &target, &[], control)
        })?;
        let said = attempt.first_error();
        Ok(attempt.executable.is_none().then_some(said))
    }

    /// The `cfg` options that the package's build script sets.
    pub(crate) fn build_script_options(&self, control: &Control) -> Result<Vec<String>> {
        let copy = WorkingCopy::update(self, control)?;

        // Only the script's output is wanted, so the crate's own build is cut short, and reads no source.
        let flags = ["--print=crate-name".into()];
        let attempt = build_with_fewest(self, &copy, &[], control, |_| {
            cargo::build(self, &copy, &flags, control)
        })?;
        Ok(attempt.options)
    }

    /// Fails with the compiler's words if the crate does not build without any edit.
    fn check_untouched(&self, copy: &WorkingCopy, krate: &Crate, control: &Control) -> Result<()> {
        let has_main = krate
            .functions
            .iter()
            .any(|f| f.parent.is_none() && f.declared.module == ROOT && f.declared.name == "main");
        for (number, file) in krate.files.iter().enumerate() {
            let main = if number == 0 && !has_main {
                "\nfn main() {}\n"
            } else {
                ""
            };
            copy::write(&copy.root.join(&file.path), &format!("{}{main}", file.text))?;
        }
        let attempt = cargo::build(self, copy, &[], control)?;
        if attempt.executable.is_some() {
            return Ok(());
        }
        let said = attempt.first_error();
        Err(Error::new(
            ErrorKind::Build,
            format!("`{}` does not build:\n{}", self.name, said.trim_end()),
        )
        .help("fix it, so that `cargo test --no-run` passes"))
    }
}

fn texts(files: &[Rendered]) -> Vec<&str> {
    files.iter().map(|file| file.text.as_str()).collect()
}

fn write_files(copy: &WorkingCopy, files: &[Rendered]) -> Result<()> {
    for file in files {
        copy::write(&copy.root.join(&file.path), &file.text)?;
    }
    Ok(())
}

/// Stores a finished build, and drops the least recently used.
fn keep(built: &Path, destination: &Path, patch: &Patch) -> Result<()> {
    let folder = destination.with_file_name("");
    let stored = fs::create_dir_all(&folder).and_then(|()| fs::rename(built, destination));
    stored.map_err(|error| Error::io("write", destination, error))?;
    copy::write(
        &folder.join("states.json"),
        &serde_json::to_string(&patch.states).map_err(|error| Error::bug(error.to_string()))?,
    )?;
    let mut builds: Vec<_> = fs::read_dir(folder.join(".."))
        .into_iter()
        .flatten()
        .flatten()
        .collect();
    builds.sort_by_cached_key(|build| {
        std::cmp::Reverse(
            build
                .metadata()
                .and_then(|metadata| metadata.modified())
                .ok(),
        )
    });
    builds
        .iter()
        .skip(KEPT_BUILDS)
        .for_each(|old| drop(fs::remove_dir_all(old.path())));
    Ok(())
}
