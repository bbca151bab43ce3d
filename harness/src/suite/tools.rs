//! repok as cargo calls it back: around the compiler, around rustdoc, and as the runner of tests.
//!
//! Each tool is a link to repok's own program, which tells by the name that it was started under
//! what it is to do. Shell scripts would not do, because a shell may drop variables such as
//! `CARGO_BIN_EXE_my-tool`.

use crate::files;
use crate::process::reaper;
use repok_model::{Error, Result};
use repok_source::RUNTIME;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::fs::symlink;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const RUSTC: &str = "repok-rustc";
const RUSTDOC: &str = "repok-rustdoc";
const RECORD: &str = "repok-record";
const TOOLS: [&str; 3] = [RUSTC, RUSTDOC, RECORD];

/// The variable that holds the [`Setup`], as JSON.
const SETUP: &str = "REPOK_SETUP";
/// What stands before a [`Record`] in the log.
pub(super) const MARK: &str = "<repok-record>";

/// Does the work of a tool or of the reaper, if this process was started under the name of one.
/// Any program that uses the harness must call this first.
pub fn act_as_tool() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let started_as = PathBuf::from(arguments.next()?);
    if started_as.ends_with(reaper::NAME) {
        reaper::serve();
        return Some(ExitCode::SUCCESS);
    }

    let tool = TOOLS.into_iter().find(|tool| started_as.ends_with(tool))?;
    let outcome = match Setup::inherited() {
        None => Err(io::Error::other(format!("{SETUP} is not set"))),
        Some(setup) => match tool {
            // Cargo gives a wrapper the real compiler first, and a runner the program.
            RUSTC => Err(setup.exec(&arguments.next()?, arguments, setup.lints)),
            RUSTDOC => Err(setup.exec(&setup.rustdoc, arguments, Lints::Allowed)),
            _ => setup.record(arguments.next()?.into()),
        },
    };

    if let Err(error) = outcome {
        eprintln!("{tool}: {error}");
        return Some(ExitCode::FAILURE);
    }
    Some(ExitCode::SUCCESS)
}

/// What the tools must know of the build that they are part of.
#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    /// The root of the working copy.
    pub(super) copy: PathBuf,
    pub(super) runtime: PathBuf,
    /// The real rustdoc.
    pub(super) rustdoc: OsString,
    pub(super) lints: Lints,
    /// Where records go. It is cargo's standard output too.
    pub(super) log: PathBuf,
    /// Where programs are kept, if they are doctests, which rustdoc deletes.
    pub(super) keep_in: Option<PathBuf>,
}

/// Whether a lint can fail a crate of the working copy.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub(super) enum Lints {
    AsWritten,
    Allowed,
}

/// How cargo would have run a program.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) path: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) variables: Vec<(OsString, OsString)>,
}

impl Record {
    /// The name of the package that the program belongs to.
    pub(super) fn package(&self) -> Option<&str> {
        let mut variables = self.variables.iter();
        let (_, package) = variables.find(|(name, _)| name == "CARGO_PKG_NAME")?;
        package.to_str()
    }
}

impl Setup {
    /// Links the tools into a folder, and has a call of cargo use them on the platform `host`.
    pub(super) fn install(&self, folder: &Path, host: &str, cargo: &mut Command) -> Result<()> {
        for tool in TOOLS {
            let link = folder.join(tool);
            files::make_way(&link)
                .and_then(|()| symlink(env::current_exe()?, &link))
                .map_err(|error| Error::io("create", &link, error))?;
        }

        // As a list of one word, the path may have spaces in it.
        let runner = toml::Value::from(vec![folder.join(RECORD).to_string_lossy().to_string()]);
        let setup = serde_json::to_string(self).map_err(|error| Error::io("use", folder, error))?;
        cargo
            .arg("--config")
            .arg(format!("target.{host}.runner={runner}"))
            .env("RUSTC_WRAPPER", folder.join(RUSTC))
            .env("RUSTDOC", folder.join(RUSTDOC))
            .env(SETUP, setup);
        Ok(())
    }

    fn inherited() -> Option<Setup> {
        serde_json::from_str(&env::var(SETUP).ok()?).ok()
    }

    /// Becomes the real compiler or rustdoc, and returns only if that fails.
    ///
    /// The crates of the copy may name the runtime. Any other crate must be able to find it, since
    /// it may depend on one of those.
    fn exec(&self, tool: &OsString, arguments: env::ArgsOs, lints: Lints) -> io::Error {
        let arguments: Vec<OsString> = arguments.collect();
        let is_in_copy = env::var_os("CARGO_MANIFEST_DIR")
            .is_some_and(|folder| Path::new(&folder).starts_with(&self.copy));

        let mut command = Command::new(tool);
        let runtime_folder = self.runtime.with_file_name("");
        command.arg(format!("-Ldependency={}", runtime_folder.display()));
        if is_in_copy {
            command.arg(format!("--extern={RUNTIME}={}", self.runtime.display()));
        }
        command.args(&arguments);

        // The compiler refuses to be given this flag twice.
        let caps_lints = |flag: &OsString| flag.as_encoded_bytes().starts_with(b"--cap-lints");
        if is_in_copy && lints == Lints::Allowed && !arguments.iter().any(caps_lints) {
            command.arg("--cap-lints=allow");
        }
        command.exec()
    }

    /// Adds a [`Record`] to the log, in place of running a program.
    fn record(&self, mut program: PathBuf) -> io::Result<()> {
        if let Some(folder) = &self.keep_in {
            // Doctests come one at a time, so their count is a new name.
            let kept = folder.join(fs::read_dir(folder)?.count().to_string());
            if fs::hard_link(&program, &kept).is_err() {
                fs::copy(&program, &kept)?;
            }
            program = kept;
        }

        let record = Record {
            path: program,
            folder: env::current_dir()?,
            variables: env::vars_os().collect(),
        };
        let line = format!("{MARK}{}\n", serde_json::to_string(&record)?);
        let mut log = fs::File::options().append(true).open(&self.log)?;
        log.write_all(line.as_bytes())
    }
}
