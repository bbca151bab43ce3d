//! What cargo's JSON messages say of a build: its errors, its artifacts and its build scripts.

use super::first_error_in;
use cargo_metadata::diagnostic::{self as rustc, DiagnosticLevel};
use cargo_metadata::{Artifact, BuildScript, Message, Target};
use repok_model::{Error, ErrorKind};
use repok_source::patch::{Diagnostic, Span};

/// The compiler's codes for an import, a path and a crate that it cannot find.
const UNRESOLVED: [&str; 3] = ["E0432", "E0433", "E0463"];

/// One try at a build.
#[derive(Default)]
pub(crate) struct Attempt {
    pub(crate) is_built: bool,
    /// The compiler's errors. Warnings are left out.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// The target in which each of those errors was found.
    pub(crate) refused: Vec<Target>,
    pub(crate) artifacts: Vec<Artifact>,
    pub(crate) scripts: Vec<BuildScript>,
    pub(crate) stderr: String,
}

impl Attempt {
    pub(crate) fn note(&mut self, message: Message) {
        match message {
            Message::CompilerMessage(said) if said.message.level == DiagnosticLevel::Error => {
                self.refused.push(said.target);
                self.diagnostics.push(diagnostic(said.message));
            }
            Message::CompilerArtifact(artifact) => self.artifacts.push(artifact),
            Message::BuildScriptExecuted(script) => self.scripts.push(script),
            Message::BuildFinished(end) => self.is_built = end.success,
            _ => {}
        }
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

    /// The error for a failed attempt at the user's code with no edit of ours.
    pub(crate) fn blame_user(&self, package: &str) -> Error {
        let said = self.first_error();
        let message = format!("`{package}` does not build:\n{}", said.trim_end());
        Error::new(ErrorKind::Build, message).help("fix it, so that `cargo test --no-run` passes")
    }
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
