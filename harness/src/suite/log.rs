//! Reads what cargo and rustdoc say while they build the tests.

use super::programs::program_name;
use super::tools::{MARK, Record};
use super::{Builder, Stage};
use crate::cargo;
use cargo_metadata::diagnostic::DiagnosticLevel;
use cargo_metadata::{Artifact, BuildScript, Message, Target};
use repok_source::patch::Diagnostic;
use std::path::PathBuf;

/// What the calls of cargo gave.
#[derive(Default)]
pub(super) struct Log {
    pub(super) is_built: bool,
    pub(super) is_unfinished: bool,
    pub(super) diagnostics: Vec<Diagnostic>,
    pub(super) stderr: String,
    /// The target of each diagnostic.
    refused: Vec<Target>,
    pub(super) artifacts: Vec<Artifact>,
    pub(super) scripts: Vec<BuildScript>,
    pub(super) programs: Vec<Record>,
    /// Each with its name, and whether it should panic.
    pub(super) doctests: Vec<(String, Record, bool)>,
    /// The names of those that do not compile, or that do and should not.
    pub(super) broken: Vec<String>,
    /// What rustdoc said of them.
    report: String,
}

impl Log {
    pub(super) fn unfinished() -> Log {
        Log {
            is_unfinished: true,
            ..Log::default()
        }
    }

    pub(super) fn read(&mut self, stage: Stage, output: &str, stderr: String) {
        (self.is_built, self.stderr) = (false, stderr);
        let (mut lines, mut has_run) = (output.lines(), false);
        while let Some(line) = lines.next() {
            let (before, record) = line
                .split_once(MARK)
                .map_or((line, None), |(before, json)| {
                    (before, serde_json::from_str(json).ok())
                });
            match (
                before
                    .strip_prefix("test ")
                    .and_then(|rest| rest.rsplit_once(" ... ")),
                record,
            ) {
                // The runner always succeeds, which fails a doctest that should panic.
                (Some((name, _)), Some(record)) => {
                    self.doctests
                        .push((name.into(), record, lines.next() != Some("ok")))
                }
                (Some((name, "FAILED")), None) => self.broken.push(name.into()),
                (None, Some(record)) => self.programs.push(record),
                _ if line.starts_with("{\"reason\"") => serde_json::from_str(line)
                    .into_iter()
                    .for_each(|message| self.note(message)),
                _ => self.report += &format!("{line}\n"),
            }
            has_run |= line.starts_with("test result:");
        }
        self.is_built &= stage != Stage::Doctests || has_run;
    }

    fn note(&mut self, message: Message) {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                self.refused.push(said.target);
                self.diagnostics.push(cargo::diagnostic(said.message))
            }
            Message::CompilerArtifact(artifact) => self.artifacts.push(artifact),
            Message::BuildScriptExecuted(script) => self.scripts.push(script),
            Message::BuildFinished(end) => self.is_built = end.success,
            _ => {}
        }
    }

    /// The name and the root file of each target that does not compile.
    pub(super) fn refused_programs(&self, builder: &Builder) -> Vec<(String, PathBuf)> {
        let program = |target: &Target| {
            let package = builder.workspace.package_of(
                target
                    .src_path
                    .as_std_path()
                    .strip_prefix(&builder.copy)
                    .ok()?,
            )?;
            Some((
                program_name(package, target),
                target.src_path.clone().into(),
            ))
        };
        self.refused.iter().filter_map(program).collect()
    }

    /// The calls in doctests that need a function at compile time.
    pub(super) fn doctest_diagnostics(&self) -> Vec<Diagnostic> {
        let reports = self.broken.iter().map(|name| self.report_on(name));
        let messages = reports.flat_map(|report| {
            report
                .lines()
                .filter_map(|line| line.strip_prefix("error[E0015]: "))
        });
        messages
            .map(|message| Diagnostic {
                code: "E0015".into(),
                message: message.into(),
                ..Diagnostic::default()
            })
            .collect()
    }

    pub(super) fn report_on(&self, doctest: &str) -> &str {
        let start = format!(
            "---- {} stdout ----\n",
            doctest
                .trim_end_matches(" - compile fail")
                .trim_end_matches(" - compile")
        );
        let rest = self.report.split_once(&start).map_or("", |(_, rest)| rest);
        ["\n---- ", "\nfailures:"]
            .into_iter()
            .fold(rest, |rest, end| rest.split(end).next().unwrap_or_default())
    }
}
