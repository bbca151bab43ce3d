//! Runs cargo and rustc, and reads what they say.
//!
//! A call of cargo that compiles must come from a working copy, which keeps its output apart from
//! the user's. The calls that are made from here only ask questions.

mod attempt;
pub(crate) mod config;
pub(crate) mod metadata;
pub(crate) mod toolchain;
pub(crate) mod watch;

pub(crate) use attempt::{Attempt, Compilation, PANIC_LINTS, errors_in};

use crate::control::Control;
use crate::events::Activity;
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use std::path::Path;
use std::process::{Command, Stdio};

/// The most lines of cargo's output that an error repeats.
const ERROR_LINES: usize = 20;

const DISK_FULL: &str = "the disk is full";
const TOO_LARGE: &str = "a file would pass the limit on its size";

/// What the system, or a program that it has ended, says when a write fails, and what that means.
const FAILED_WRITES: [(&str, &str); 7] = [
    ("No space left on device", DISK_FULL),
    // A linker maps its output, and gets this signal at the first page that has no room.
    ("ld terminated with signal 7", DISK_FULL),
    ("Disk quota exceeded", "the quota of the disk is used up"),
    ("File too large", TOO_LARGE),
    ("File size limit exceeded", TOO_LARGE),
    // This is SIGXFSZ, for which cargo has no name.
    ("signal: 25", TOO_LARGE),
    ("Input/output error", "the disk has failed"),
];

/// A call of cargo with the flags that every call has.
pub(crate) fn command(subcommand: &str, control: &Control) -> Command {
    let mut command = Command::new(std::env::var_os("CARGO").unwrap_or("cargo".into()));
    command
        .stdin(Stdio::null())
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

/// Fails if what a failed tool has `said` shows that it could not write, which is no fault of the
/// code. Cargo, the compiler and the linker each have one exit code, so only their words tell.
pub(crate) fn check_writes(said: &str) -> Result<()> {
    // The compiler quotes the user's source, in lines like `12 | let a = b;`.
    let is_quote = |line: &str| {
        let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || c == ' ');
        rest.starts_with('|')
    };
    let failure = said
        .lines()
        .filter(|line| !is_quote(line))
        .find_map(|line| {
            let mut known = FAILED_WRITES.iter();
            known.find(|(words, _)| line.contains(words))
        });
    let Some((_, reason)) = failure else {
        return Ok(());
    };

    let message = format!("the build cannot write its files: {reason}");
    Err(Error::new(ErrorKind::Storage, message).help(
        "make room in the target directory and in TMPDIR, or raise the limit on the size of a file",
    ))
}

/// Declares an integration test in a manifest, since a package may have told cargo not to look for
/// tests. The text stays as it is where it can, because the crate may read it.
pub(crate) fn with_test_declared(manifest: &str, name: &str) -> String {
    let appended = format!("{manifest}\n[[test]]\nname = {}\n", toml::Value::from(name));
    if appended.parse::<toml::Table>().is_ok() {
        return appended;
    }

    // Nothing can be appended to `test = […]`.
    let mut table: toml::Table = manifest.parse().unwrap_or_default();
    if let Some(toml::Value::Array(tests)) = table.get_mut("test") {
        tests.push(toml::Table::from_iter([("name".into(), name.into())]).into());
    }
    table.to_string()
}

/// Cargo's output from its first error on.
pub(crate) fn first_error_in(stderr: &str) -> String {
    let lines: Vec<&str> = stderr
        .lines()
        .skip_while(|line| !line.starts_with("error"))
        .take(ERROR_LINES)
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_is_told_from_source_that_speaks_of_one() {
        for said in [
            "error: failed to write `a.rmeta`: No space left on device (os error 28)",
            "Caused by:\n  process didn't exit successfully: `rustc a.rs` (signal: 25)",
        ] {
            assert_eq!(check_writes(said).unwrap_err().kind, ErrorKind::Storage);
        }
        assert!(check_writes("error: no\n12 | f(\"No space left on device\")").is_ok());
    }

    #[test]
    fn a_test_is_declared_beside_those_that_a_manifest_has() {
        let kept = "# A remark.\n[[test]]\nname = 'old'";
        assert!(with_test_declared(kept, "new").starts_with(kept));

        for manifest in [kept, "test = [{ name = 'old' }]"] {
            let table: toml::Table = with_test_declared(manifest, "new").parse().unwrap();
            assert_eq!(table["test"][0]["name"].as_str(), Some("old"));
            assert_eq!(table["test"][1]["name"].as_str(), Some("new"));
        }
    }
}
