//! What cargo's JSON messages say of a build: its errors, its artifacts and how the compiler was
//! called.

use super::toolchain::{self, Toolchain};
use super::{check_writes, first_error_in, watch};
use crate::control::Control;
use crate::events::Activity;
use cargo_metadata::diagnostic::{self as rustc, DiagnosticLevel};
use cargo_metadata::{Artifact, BuildScript, Message, Target};
use repok_model::{Error, ErrorKind, Result};
use repok_source::patch::{Diagnostic, Span};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

/// The compiler's codes for an import, a path and a crate that it cannot find.
const UNRESOLVED: [&str; 3] = ["E0432", "E0433", "E0463"];

/// The lints by which the compiler refuses code that is certain to panic, such as `x / 0`.
pub(crate) const PANIC_LINTS: [&str; 2] = ["arithmetic_overflow", "unconditional_panic"];

/// What stands before a [`Compilation`] in a note of the compiler's.
const MARK: &str = "<repok-compilation>";

/// One try at a build.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) is_built: bool,
    /// The compiler's errors. Warnings are left out.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The target in which each of those errors was found.
    pub(crate) refused: Vec<Target>,
    /// The warnings of [`PANIC_LINTS`].
    pub(crate) certain_panics: Vec<Diagnostic>,
    /// All other warnings that have a name.
    pub(crate) lints: Vec<Diagnostic>,
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) scripts: Vec<BuildScript>,
    /// How each target of the packages under test was compiled, now or in an earlier build.
    pub(crate) compilations: Vec<(Target, Compilation)>,
    pub(crate) stderr: String,
}

/// One call of the compiler, as its wrapper has seen it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Compilation {
    /// The program, and then its arguments.
    pub(crate) words: Vec<String>,
    pub(crate) folder: PathBuf,
    /// The variables that cargo has added to repok's own.
    pub(crate) variables: Vec<(OsString, OsString)>,
}

impl Attempt {
    /// Runs a cargo that prints JSON messages.
    pub(crate) fn make(cargo: &mut Command, control: &Control) -> Result<Attempt> {
        let output = watch::output(cargo, Activity::Building, control)?;
        let mut attempt = Attempt::default();
        for message in Message::parse_stream(output.stdout.as_slice()).flatten() {
            attempt.note(message);
        }
        attempt.is_built = output.status.success();
        attempt.stderr = output.stderr;

        attempt.check_writes(output.status)?;
        Ok(attempt)
    }

    pub(crate) fn note(&mut self, message: Message) {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                self.refused.push(said.target);
                self.diagnostics.push(diagnostic(said.message));
            }
            Message::CompilerMessage(said) if is_certain_panic(&said.message) => {
                self.certain_panics.push(diagnostic(said.message));
            }
            Message::CompilerMessage(said) if said.message.code.is_some() => {
                self.lints.push(diagnostic(said.message));
            }
            Message::CompilerMessage(said) => {
                let json = said.message.message.strip_prefix(MARK);
                if let Some(Ok(compilation)) = json.map(serde_json::from_str::<Compilation>)
                    && !self
                        .compilations
                        .iter()
                        .any(|(_, known)| known.words == compilation.words)
                {
                    self.compilations.push((said.target, compilation));
                }
            }
            Message::CompilerArtifact(artifact) => self.artifacts.push(artifact),
            Message::BuildScriptExecuted(script) => self.scripts.push(script),
            Message::BuildFinished(end) => self.is_built = end.success,
            _ => {}
        }
    }

    pub(crate) fn compilations_of(&self, wanted: &Target) -> impl Iterator<Item = &Compilation> {
        let all = self.compilations.iter();
        all.filter_map(move |(target, call)| (target == wanted).then_some(call))
    }

    /// Fails if cargo, which has ended with this status, was stopped by a lack of room.
    pub(crate) fn check_writes(&self, status: ExitStatus) -> Result<()> {
        if self.is_built {
            return Ok(());
        }
        for error in &self.diagnostics {
            // An error at a place in the source is about that source, whatever its words.
            if error.spans.is_empty() {
                check_writes(&error.rendered)?;
            }
        }
        check_writes(&format!("{}\n{status}", self.stderr))
    }

    /// The compiler's first error, or cargo's own if the compiler had none.
    pub(crate) fn first_error(&self) -> String {
        match self.diagnostics.first() {
            Some(first) => first.rendered.clone(),
            None => first_error_in(&self.stderr),
        }
    }

    /// Whether the compiler could not find a crate, or something else that a path starts with.
    pub(crate) fn has_unresolved_path(&self) -> bool {
        self.diagnostics
            .iter()
            .any(|diagnostic| UNRESOLVED.contains(&diagnostic.code.as_str()))
    }

    /// The error for a failed attempt of plain cargo's, at code with no edit of ours.
    pub(crate) fn blame_user(&self, package: &str) -> Error {
        let said = self.first_error();
        let message = format!(
            "`{package}` does not build, even unedited and with plain cargo:\n{}",
            said.trim_end()
        );
        Error::new(ErrorKind::Build, message).help(
            "run `cargo test --no-run` to see the error. If that passes, the build depends on \
             something that repok's copy of the workspace lacks: see docs/reference/builds.md",
        )
    }

    /// The error for a failed attempt of ours, at code that plain cargo builds.
    pub(crate) fn blame_repok(&self, package: &str) -> Error {
        Error::bug(format!(
            "plain cargo builds `{package}`, but repok cannot:\n{}",
            self.first_error().trim_end()
        ))
    }
}

impl Compilation {
    /// A line for the compiler's standard error. Cargo passes it on as a message, and keeps it to
    /// pass it on again for as long as the crate needs no new build.
    pub(crate) fn to_note(&self) -> serde_json::Result<String> {
        let note = serde_json::json!({
            "message": format!("{MARK}{}", serde_json::to_string(self)?),
            "level": "note",
            "spans": [],
            "children": [],
            "rendered": "",
        });
        Ok(note.to_string())
    }

    /// Asks the compiler which `cfg` options it has had.
    pub(crate) fn options(
        &self,
        toolchain: &Toolchain,
        control: &Control,
    ) -> Result<BTreeSet<String>> {
        let mut rustc = Command::new(&self.words[0]);
        rustc
            .args(&self.words[1..])
            .arg("--print=cfg")
            .current_dir(&self.folder)
            .envs(self.variables.iter().cloned());
        toolchain.pin(&mut rustc);

        let printed = toolchain::run(&mut rustc, Activity::Building, control)?;
        Ok(printed.lines().map(String::from).collect())
    }
}

/// The errors among what a compiler has printed that cargo has not started.
pub(crate) fn errors_in(stderr: &str) -> Vec<Diagnostic> {
    let said = stderr
        .lines()
        .flat_map(serde_json::from_str::<rustc::Diagnostic>);
    said.filter(|it| it.level == DiagnosticLevel::Error)
        .map(diagnostic)
        .collect()
}

fn is_certain_panic(warning: &rustc::Diagnostic) -> bool {
    let code = warning.code.as_ref();
    code.is_some_and(|code| PANIC_LINTS.contains(&code.code.as_str()))
}

/// An error in the form that a patch can blame on one of its sites.
fn diagnostic(mut error: rustc::Diagnostic) -> Diagnostic {
    error.spans.sort_by_key(|span| !span.is_primary);

    let mut spans = Vec::new();
    for span in &error.spans {
        // An error inside a macro is also at each call that led there.
        let places = std::iter::successors(Some(span), |inner| {
            inner.expansion.as_ref().map(|expansion| &expansion.span)
        });
        for place in places {
            spans.push(Span {
                file: place.file_name.clone(),
                range: place.byte_start as usize..place.byte_end as usize,
                label: span.label.clone().unwrap_or_default(),
            });
        }
    }

    // "mismatched types" says little without its label, "expected `u8`, found `bool`".
    let message = match spans.first() {
        Some(span) if span.label.starts_with("expected") => {
            format!("{}: {}", error.message, span.label)
        }
        _ => error.message.clone(),
    };
    Diagnostic {
        code: error.code.map(|code| code.code).unwrap_or_default(),
        message,
        rendered: error.rendered.unwrap_or(error.message),
        spans,
    }
}
