//! Calls rustc itself. Each call is made in the user's workspace, since rustup picks the toolchain
//! by the folder.

use super::{tool, watch};
use crate::control::Control;
use crate::events::Activity;
use repok_model::{Error, Result};
use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;

/// What `rustc -vV` prints.
pub(crate) fn version(workspace: &Path, control: &Control) -> Result<String> {
    ask(workspace, &["-vV"], control)
}

/// The name of the platform that the toolchain runs on, from its [`version`].
pub(crate) fn host(version: &str) -> &str {
    version
        .lines()
        .find_map(|line| line.strip_prefix("host: "))
        .unwrap_or_default()
}

/// The `cfg` options that the toolchain sets in a build of tests.
pub(crate) fn options(workspace: &Path, control: &Control) -> Result<BTreeSet<String>> {
    let printed = ask(workspace, &["--print", "cfg"], control)?;
    let options = printed.lines().chain(["debug_assertions"]);
    Ok(options.map(String::from).collect())
}

pub(crate) fn rustc_command(workspace: &Path) -> Command {
    let mut command = tool("RUSTC", "rustc");
    command.current_dir(workspace);
    command
}

/// Gives what rustc prints. It is given none of the user's code, so a failure is the toolchain's.
pub(crate) fn run(rustc: &mut Command, activity: Activity, control: &Control) -> Result<String> {
    let output = watch::output(rustc, activity, control)?;
    if !output.status.success() {
        let oldest = env!("CARGO_PKG_RUST_VERSION");
        let help = format!("the crate's toolchain must be Rust {oldest} or later");
        return Err(Error::usage(format!("rustc failed: {}", output.stderr.trim())).help(help));
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

fn ask(workspace: &Path, question: &[&str], control: &Control) -> Result<String> {
    run(
        rustc_command(workspace).args(question),
        Activity::ReadingWorkspace,
        &control.without_deadline(),
    )
}
