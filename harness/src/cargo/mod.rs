//! Runs cargo and rustc, and reads what they say.
//!
//! A call of cargo that compiles must come from a working copy, which keeps its output apart from
//! the user's. The calls that are made from here only ask questions.

mod attempt;
pub(crate) mod metadata;
pub(crate) mod toolchain;
pub(crate) mod watch;

pub(crate) use attempt::Attempt;

use crate::control::Control;
use crate::events::Activity;
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use std::path::Path;
use std::process::{Command, Stdio};

/// The most lines of cargo's output that an error repeats.
const ERROR_LINES: usize = 20;

/// A call of cargo with the flags that every call has.
pub(crate) fn command(subcommand: &str, control: &Control) -> Command {
    let mut command = tool("CARGO", "cargo");
    command
        .args([subcommand, "--color=never"])
        .args(control.cargo.flags());
    command
}

/// A call of cargo that compiles nothing.
pub(crate) fn query_command(subcommand: &str, control: &Control) -> Command {
    let mut command = command(subcommand, control);
    // Cargo would keep what it learns of the compiler in the user's build folder.
    command.env("CARGO_CACHE_RUSTC_INFO", "0");
    command
}

/// The user's choice of features, as cargo takes it.
pub(crate) fn feature_flags(origin: &Origin) -> Vec<&str> {
    let mut flags = Vec::new();
    for features in &origin.features {
        flags.extend(["--features", features]);
    }
    if origin.all_features {
        flags.push("--all-features");
    }
    if origin.no_default_features {
        flags.push("--no-default-features");
    }
    flags
}

/// Under `--locked` or `--frozen`, fails where cargo would on the user's own files.
///
/// The builds cannot be left to find that out: one may be reused, and a working copy keeps the lock
/// file that it has made.
pub(crate) fn check_lock_file(manifest: &Path, control: &Control) -> Result<()> {
    let flag = if control.cargo.frozen {
        "--frozen"
    } else if control.cargo.locked {
        "--locked"
    } else {
        return Ok(());
    };

    let mut tree = query_command("tree", control);
    tree.args(["--depth=0", "--edges=no-dev", "--manifest-path"])
        .arg(manifest);
    let output = watch::output(&mut tree, Activity::ResolvingDependencies, control)?;
    if output.status.success() {
        return Ok(());
    }

    let said = first_error_in(&output.stderr);
    let message = format!("cargo cannot use the dependencies under {flag}:\n{said}");
    Err(Error::new(ErrorKind::Build, message).help(format!(
        "bring Cargo.lock and the downloads up to date with `cargo fetch`, or leave out {flag}"
    )))
}

/// The program that a variable names, as `CARGO` does, or else the one on the `PATH`.
fn tool(variable: &str, name: &str) -> Command {
    let program = std::env::var_os(variable).unwrap_or(name.into());
    let mut command = Command::new(program);
    command.stdin(Stdio::null());
    command
}

/// Cargo's output from its first error on.
fn first_error_in(stderr: &str) -> String {
    let lines: Vec<&str> = stderr
        .lines()
        .skip_while(|line| !line.starts_with("error"))
        .take(ERROR_LINES)
        .collect();
    lines.join("\n")
}
