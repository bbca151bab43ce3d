//! Runs cargo and rustc, and reads what they say.

use crate::copy::WorkingCopy;
use crate::events::Activity;
use crate::isolation::Isolation;
use crate::{Control, Project, watch};
use cargo_metadata::diagnostic::{self as rustc, DiagnosticLevel};
use cargo_metadata::{CrateType, Message};
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use repok_source::patch::{Diagnostic, Span};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// What one call of cargo gave.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) is_built: bool,
    pub(crate) executable: Option<PathBuf>,
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The `cfg` options that the package's build script set.
    pub(crate) options: Vec<String>,
    pub(crate) stderr: String,
}

impl Attempt {
    pub(crate) fn first_error(&self) -> String {
        self.diagnostics.first().map_or_else(
            || first_error_in(&self.stderr),
            |first| first.rendered.clone(),
        )
    }

    /// Whether the compiler could not find a crate, or something else that a path starts with.
    pub(crate) fn has_unresolved_path(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| ["E0432", "E0433", "E0463"].contains(&diagnostic.code.as_str()))
    }
}

fn tool(variable: &str, name: &str) -> Command {
    let mut command = Command::new(std::env::var_os(variable).unwrap_or(name.into()));
    command.stdin(Stdio::null());
    command
}

fn cargo_command(subcommand: &str, control: &Control) -> Command {
    let mut command = tool("CARGO", "cargo");
    command
        .args([subcommand, "--color=never"])
        .args(control.cargo.flags());
    command
}

/// A call of cargo that compiles. Every such call is made here, so that none shares an artifact with the user's.
pub(crate) fn build_command(
    subcommand: &str,
    folder: &Path,
    isolation: &Isolation,
    control: &Control,
) -> Command {
    let mut command = cargo_command(subcommand, control);
    command
        .current_dir(folder)
        .arg("--message-format=json")
        .args(watch::PROGRESS_FLAGS);
    isolation.confine_cargo(&mut command);
    command
}

/// A call of cargo that compiles nothing.
pub(crate) fn query_command(subcommand: &str, control: &Control) -> Command {
    let mut command = cargo_command(subcommand, control);
    // Cargo would keep what it learns of the compiler in the user's build folder.
    command.env("CARGO_CACHE_RUSTC_INFO", "0");
    command
}

/// Under `--locked` or `--frozen`, fails where cargo would on the user's own files.
///
/// The builds cannot be left to find that out: one may be reused, and a copy keeps the lock file that it has made.
pub(crate) fn check_lock_file(manifest: &Path, control: &Control) -> Result<()> {
    if !control.cargo.locked && !control.cargo.frozen {
        return Ok(());
    }

    let mut tree = query_command("tree", control);
    tree.args(["--depth=0", "--edges=no-dev", "--manifest-path"])
        .arg(manifest);
    let output = watch::output(&mut tree, Activity::ResolvingDependencies, control)?;
    if output.status.success() {
        return Ok(());
    }

    let said = first_error_in(&String::from_utf8_lossy(&output.stderr));
    let flag = if control.cargo.frozen {
        "--frozen"
    } else {
        "--locked"
    };
    Err(Error::new(
        ErrorKind::Build,
        format!("cargo cannot use the dependencies under {flag}:\n{said}"),
    )
    .help(format!(
        "bring Cargo.lock and the downloads up to date with `cargo fetch`, or leave out {flag}"
    )))
}

/// Cargo's output from its first error on.
pub(crate) fn first_error_in(stderr: &str) -> String {
    stderr
        .lines()
        .skip_while(|line| !line.starts_with("error"))
        .take(20)
        .collect::<Vec<_>>()
        .join("\n")
}

pub(crate) fn rustc_command(folder: &Path) -> Command {
    let mut command = tool("RUSTC", "rustc");
    command.current_dir(folder);
    command
}

/// What the toolchain of a folder prints for a question such as `-vV`.
pub(crate) fn ask_rustc(folder: &Path, arguments: &[&str], control: &Control) -> Result<String> {
    run_rustc(
        rustc_command(folder).args(arguments),
        Activity::ReadingWorkspace,
        &control.without_deadline(),
    )
}

pub(crate) fn run_rustc(
    command: &mut Command,
    activity: Activity,
    control: &Control,
) -> Result<String> {
    let output = watch::output(command, activity, control)?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(
            Error::usage(format!("rustc failed: {}", said.trim())).help(concat!(
                "the crate's toolchain must be Rust ",
                env!("CARGO_PKG_RUST_VERSION"),
                " or later"
            )),
        );
    }
    Ok(String::from_utf8_lossy(&output.stdout).into())
}

/// Builds the project's target in a copy, as a program. The flags go to that one crate.
pub(crate) fn build(
    project: &Project,
    copy: &WorkingCopy,
    flags: &[String],
    control: &Control,
) -> Result<Attempt> {
    let target = match &project.binary {
        Some(name) => vec!["--profile=test", "--bin", name],
        None if project.is_test => vec!["--profile=test", "--lib"],
        None => vec!["--lib", "--crate-type=bin"],
    };
    // This wins over a `#![crate_type]` in the source.
    let is_implied = project.binary.is_none() && project.is_test;
    let flags = Vec::from_iter(
        flags
            .iter()
            .cloned()
            .chain(is_implied.then(|| "--crate-type=bin".into())),
    );
    rustc(project, copy, &target, &flags, control)
}

pub(crate) fn feature_flags(origin: &Origin) -> impl Iterator<Item = &str> {
    (origin
        .features
        .iter()
        .flat_map(|features| ["--features", features]))
    .chain(origin.all_features.then_some("--all-features"))
    .chain(
        origin
            .no_default_features
            .then_some("--no-default-features"),
    )
}

/// Runs `cargo rustc` on one target of the package in a copy.
pub(crate) fn rustc(
    project: &Project,
    copy: &WorkingCopy,
    target: &[&str],
    flags: &[String],
    control: &Control,
) -> Result<Attempt> {
    let manifest = copy.manifest.as_path();
    let mut command = build_command("rustc", copy.package_folder(), &copy.isolation, control);
    command.arg("--manifest-path").arg(manifest).args(target);
    command.args(feature_flags(&project.origin));
    command.envs([
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_TEST_DEBUG", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "0"),
    ]);
    // Cargo then keeps the code of the dependencies in a form that can be merged.
    if flags.iter().any(|flag| flag.starts_with("-Clto")) {
        command.envs([
            ("CARGO_PROFILE_TEST_LTO", "fat"),
            ("CARGO_PROFILE_DEV_LTO", "fat"),
        ]);
    }
    command.args(["--", "--cap-lints=allow"]).args(flags);
    let output = watch::output(&mut command, Activity::Building, control)?;

    let mut attempt = Attempt {
        is_built: output.status.success(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
        ..Attempt::default()
    };
    let mut script_of = None;
    for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                attempt.diagnostics.push(diagnostic(said.message))
            }
            Message::CompilerArtifact(artifact) if artifact.manifest_path == manifest => {
                script_of = Some(artifact.package_id);
                let is_program = !project.is_test
                    && artifact.target.crate_types.contains(&CrateType::Bin)
                    && !artifact.target.is_custom_build();
                let program = if is_program {
                    artifact.filenames.into_iter().next()
                } else {
                    artifact.executable.filter(|_| artifact.profile.test)
                };
                attempt.executable = program
                    .filter(|_| output.status.success())
                    .map(PathBuf::from)
                    .or(attempt.executable);
            }
            Message::BuildScriptExecuted(script)
                if Some(&script.package_id) == script_of.as_ref() =>
            {
                attempt.options = script.cfgs
            }
            _ => {}
        }
    }
    Ok(attempt)
}

pub(crate) fn diagnostic(mut diagnostic: rustc::Diagnostic) -> Diagnostic {
    diagnostic.spans.sort_by_key(|span| !span.is_primary);
    let mut spans = Vec::new();
    for span in &diagnostic.spans {
        // An error inside a macro is also at each call that led there.
        for site in std::iter::successors(Some(span), |span| {
            span.expansion.as_ref().map(|expansion| &expansion.span)
        }) {
            let range = site.byte_start as usize..site.byte_end as usize;
            spans.push(Span {
                file: site.file_name.clone(),
                range,
                label: span.label.clone().unwrap_or_default(),
            });
        }
    }
    let label = spans
        .first()
        .map(|span| &span.label)
        .filter(|label| label.starts_with("expected"));
    Diagnostic {
        code: diagnostic.code.map(|code| code.code).unwrap_or_default(),
        message: label.map_or(diagnostic.message.clone(), |label| {
            format!("{}: {label}", diagnostic.message)
        }),
        rendered: diagnostic.rendered.unwrap_or(diagnostic.message),
        spans,
    }
}
