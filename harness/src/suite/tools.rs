//! repok as cargo calls it back: around the compiler, around rustdoc, and as the runner of tests.
//!
//! Shell scripts would not do, because a shell may drop variables such as `CARGO_BIN_EXE_my-tool`.

use repok_model::{Error, Result};
use repok_source::RUNTIME;
use serde::{Deserialize, Serialize};
use std::ffi::OsString;
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs, io};

const RUSTC: &str = "repok-rustc";
const RUSTDOC: &str = "repok-rustdoc";
const RECORD: &str = "repok-record";
/// The variable that holds the [`Setup`].
const SETUP: &str = "REPOK_SETUP";
/// What stands before a [`Record`] in the log.
pub(super) const MARK: &str = "<repok-record>";

#[derive(Serialize, Deserialize)]
pub(super) struct Setup {
    pub(super) copy: PathBuf,
    pub(super) runtime: PathBuf,
    pub(super) rustdoc: OsString,
    pub(super) caps_lints: bool,
    /// Cargo's standard output goes here too, so a record follows the name of its doctest.
    pub(super) log: PathBuf,
    /// Where programs are kept, if they are doctests, which rustdoc deletes.
    pub(super) keep_in: Option<PathBuf>,
}

/// How cargo would have run a program.
#[derive(Serialize, Deserialize)]
pub(super) struct Record {
    pub(super) path: PathBuf,
    pub(super) folder: PathBuf,
    pub(super) variables: Vec<(OsString, OsString)>,
}

impl Setup {
    /// Links the tools into a folder, and has a call of cargo use them.
    pub(super) fn install(&self, folder: &Path, host: &str, cargo: &mut Command) -> Result<()> {
        for tool in [RUSTC, RUSTDOC, RECORD].map(|name| folder.join(name)) {
            let linked = crate::copy::make_way(&tool)
                .and_then(|()| std::os::unix::fs::symlink(env::current_exe()?, &tool));
            linked.map_err(|error| Error::io("create", &tool, error))?;
        }
        let runner = toml::Value::from(vec![folder.join(RECORD).to_string_lossy().to_string()]);
        cargo
            .arg("--config")
            .arg(format!("target.{host}.runner={runner}"));
        cargo
            .env("RUSTC_WRAPPER", folder.join(RUSTC))
            .env("RUSTDOC", folder.join(RUSTDOC));
        cargo.env(
            SETUP,
            serde_json::to_string(self).map_err(|error| Error::io("use", folder, error))?,
        );
        Ok(())
    }

    /// Runs the real tool. Every crate must be able to find the runtime, and those of the copy can name it.
    fn compile(
        &self,
        tool: OsString,
        arguments: impl Iterator<Item = OsString>,
        caps_lints: bool,
    ) -> io::Error {
        let mut command = Command::new(tool);
        command.arg(format!(
            "-Ldependency={}",
            self.runtime.with_file_name("").display()
        ));
        if env::var_os("CARGO_MANIFEST_DIR")
            .is_some_and(|folder| Path::new(&folder).starts_with(&self.copy))
        {
            command.arg(format!("--extern={RUNTIME}={}", self.runtime.display()));
            let arguments = Vec::from_iter(arguments);
            let is_capped = arguments
                .iter()
                .any(|own| own.as_encoded_bytes().starts_with(b"--cap-lints"));
            return command
                .args(arguments)
                .args((caps_lints && !is_capped).then_some("--cap-lints=allow"))
                .exec();
        }
        command.args(arguments).exec()
    }

    fn record(&self, mut path: PathBuf) -> io::Result<()> {
        if let Some(folder) = &self.keep_in {
            let kept = folder.join(fs::read_dir(folder)?.count().to_string());
            fs::hard_link(&path, &kept).or_else(|_| fs::copy(&path, &kept).map(drop))?;
            path = kept;
        }
        let record = Record {
            path,
            folder: env::current_dir()?,
            variables: env::vars_os().collect(),
        };
        let line = format!("{MARK}{}\n", serde_json::to_string(&record)?);
        fs::File::options()
            .append(true)
            .open(&self.log)?
            .write_all(line.as_bytes())
    }
}

/// Does the work of a tool, if this process was started under the name of one.
pub fn act_as_tool() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let name = PathBuf::from(arguments.next()?);
    if name.ends_with(crate::reaper::NAME) {
        crate::reaper::keep();
        return Some(ExitCode::SUCCESS);
    }
    let name = [RUSTC, RUSTDOC, RECORD]
        .into_iter()
        .find(|tool| name.ends_with(tool))?;
    let setup: Option<Setup> = env::var(SETUP)
        .ok()
        .and_then(|text| serde_json::from_str(&text).ok());
    let done = match (name, setup) {
        (RUSTC, Some(setup)) => Err(setup.compile(arguments.next()?, arguments, setup.caps_lints)),
        (RUSTDOC, Some(setup)) => Err(setup.compile(setup.rustdoc.clone(), arguments, true)),
        (_, Some(setup)) => setup.record(arguments.next()?.into()),
        (_, None) => Err(io::Error::other(format!("{SETUP} is not set"))),
    };
    Some(
        done.inspect_err(|error| eprintln!("{name}: {error}"))
            .map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS),
    )
}
