//! Runs cargo and rustc, and reads what they say.

use crate::copy::WorkingCopy;
use crate::isolation::Isolation;
use crate::{Control, Project, process};
use cargo_metadata::diagnostic::{Diagnostic, DiagnosticLevel};
use cargo_metadata::{CrateType, Message};
use repok_model::settings::Origin;
use repok_model::{Error, Result};
use repok_source::patch::{Complaint, Span};
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};

/// What one call of cargo gave.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) is_built: bool,
    pub(crate) executable: Option<PathBuf>,
    pub(crate) complaints: Vec<Complaint>,
    /// The `cfg` options that the package's build script set.
    pub(crate) options: Vec<String>,
    pub(crate) stderr: String,
}

fn tool(variable: &str, name: &str, folder: &Path) -> Command {
    let mut command = Command::new(std::env::var_os(variable).unwrap_or(name.into()));
    command.current_dir(folder).stdin(Stdio::null());
    command
}

/// A call of cargo that compiles. Every such call is made here, so that none shares an artifact with the user's.
pub(crate) fn build_command(subcommand: &str, folder: &Path, isolation: &Isolation) -> Command {
    let mut command = tool("CARGO", "cargo", folder);
    command.args([subcommand, "--message-format=json", "--color=never"]);
    isolation.confine_cargo(&mut command);
    command
}

fn output(command: &mut Command, control: &Control) -> Result<Output> {
    process::output(command, control).map_err(|error| match error.help {
        None => error.help("repok needs a Rust toolchain on the PATH"),
        Some(_) => error,
    })
}

pub(crate) fn rustc_output(folder: &Path, arguments: &[&str]) -> Result<String> {
    let output = output(tool("RUSTC", "rustc", folder).args(arguments), &Control::default())?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(Error::usage(format!("rustc failed: {}", said.trim())).help(concat!(
            "the crate's toolchain must be Rust ",
            env!("CARGO_PKG_RUST_VERSION"),
            " or later"
        )));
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
    let flags = Vec::from_iter(flags.iter().cloned().chain(is_implied.then(|| "--crate-type=bin".into())));
    rustc(project, copy, &target, &flags, control)
}

pub(crate) fn feature_flags(origin: &Origin) -> impl Iterator<Item = &str> {
    (origin.features.iter().flat_map(|features| ["--features", features]))
        .chain(origin.all_features.then_some("--all-features"))
        .chain(origin.no_default_features.then_some("--no-default-features"))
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
    let mut command = build_command("rustc", copy.package_folder(), &copy.isolation);
    command.arg("--manifest-path").arg(manifest).args(target);
    command.args(feature_flags(&project.origin));
    command.envs([
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_PROFILE_TEST_DEBUG", "0"),
        ("CARGO_PROFILE_DEV_DEBUG", "0"),
    ]);
    // Cargo then keeps the code of the dependencies in a form that can be merged.
    if flags.iter().any(|flag| flag.starts_with("-Clto")) {
        command.envs([("CARGO_PROFILE_TEST_LTO", "fat"), ("CARGO_PROFILE_DEV_LTO", "fat")]);
    }
    let output = output(command.args(["--", "--cap-lints=allow"]).args(flags), control)?;

    let mut attempt = Attempt {
        is_built: output.status.success(),
        stderr: String::from_utf8_lossy(&output.stderr).into(),
        ..Attempt::default()
    };
    let mut script_of = None;
    for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                attempt.complaints.push(complaint(said.message))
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
                attempt.executable =
                    program.filter(|_| output.status.success()).map(PathBuf::from).or(attempt.executable);
            }
            Message::BuildScriptExecuted(script) if Some(&script.package_id) == script_of.as_ref() => {
                attempt.options = script.cfgs
            }
            _ => {}
        }
    }
    Ok(attempt)
}

pub(crate) fn complaint(mut diagnostic: Diagnostic) -> Complaint {
    diagnostic.spans.sort_by_key(|span| !span.is_primary);
    let mut spans = Vec::new();
    for span in &diagnostic.spans {
        // An error inside a macro is also at each call that led there.
        for site in
            std::iter::successors(Some(span), |span| span.expansion.as_ref().map(|expansion| &expansion.span))
        {
            let range = site.byte_start as usize..site.byte_end as usize;
            spans.push(Span {
                file: site.file_name.clone(),
                range,
                label: span.label.clone().unwrap_or_default(),
            });
        }
    }
    let label = spans.first().map(|span| &span.label).filter(|label| label.starts_with("expected"));
    Complaint {
        code: diagnostic.code.map(|code| code.code).unwrap_or_default(),
        message: label.map_or(diagnostic.message.clone(), |label| format!("{}: {label}", diagnostic.message)),
        rendered: diagnostic.rendered.unwrap_or(diagnostic.message),
        spans,
    }
}
