//! Reads what cargo, rustdoc and the recording runner print while the tests are built.
//!
//! All three append to one file:
//!
//! ```text
//! {"reason":"compiler-artifact",…}             a message of cargo's
//! <repok-record>{"path":…}                     a program of tests
//! test src/lib.rs - add (line 3) ... ok        a doctest, whose record is in another file
//! ```

use super::Stage;
use crate::cargo::{Attempt, check_writes};
use crate::libtest::ResultLine;
use crate::tools::{MARK, Record};
use repok_model::Result;
use repok_source::patch::Diagnostic;

/// What rustdoc says of a program that should have panicked.
const NO_PANIC: &str = "Test executable succeeded";

/// What the calls of cargo for one build have given.
#[derive(Default)]
pub(super) struct Log {
    pub(super) attempt: Attempt,
    /// Whether a call was ended at its time limit.
    pub(super) is_unfinished: bool,
    pub(super) programs: Vec<Record>,
    pub(super) doctests: Vec<Doctest>,
    /// The names of the doctests that do not compile, or that do and should not.
    pub(super) broken: Vec<String>,
    /// All other lines, among them what rustdoc says of the broken doctests.
    report: String,
}

pub(super) struct Doctest {
    pub(super) name: String,
    pub(super) record: Record,
    pub(super) should_panic: bool,
}

impl Log {
    pub(super) fn unfinished() -> Log {
        Log {
            is_unfinished: true,
            ..Log::default()
        }
    }

    /// Adds the output of one call of cargo. Whether all is built is then up to that call.
    pub(super) fn read(&mut self, stage: Stage, output: &str, stderr: String) {
        self.attempt.is_built = false;
        self.attempt.stderr = stderr;

        for line in output.lines() {
            match line.split_once(MARK) {
                Some((_, json)) => self.programs.extend(serde_json::from_str(json)),
                None => self.read_other(line),
            }
        }

        // Cargo reports its build as finished before rustdoc starts, which may yet fail.
        if stage == Stage::Doctests {
            self.attempt.is_built &= output.lines().any(|line| line.starts_with("test result:"));
        }
    }

    /// Gives each of the doctests in the output its record. False if their numbers differ.
    pub(super) fn name_doctests(&mut self, records: Vec<Record>) -> bool {
        let mut broken = Vec::new();
        let mut recorded = Vec::new();
        for verdict in self.report.lines().filter_map(ResultLine::parse) {
            // The runner always succeeds, which fails just those that should panic.
            let should_panic = verdict.has_failed
                && (verdict.should_panic || self.report_on(verdict.name).contains(NO_PANIC));

            if verdict.has_failed && !should_panic {
                broken.push(verdict.name.to_string());
            } else if !verdict.is_only_compiled() {
                recorded.push((verdict.name.to_string(), should_panic));
            }
        }

        let is_matched = recorded.len() == records.len();
        let doctests = recorded.into_iter().zip(records);
        self.doctests = doctests
            .map(|((name, should_panic), record)| Doctest {
                name,
                record,
                should_panic,
            })
            .collect();
        self.broken = broken;
        is_matched
    }

    /// Forgets what rustdoc has printed, so that it can be called again.
    pub(super) fn forget_doctests(&mut self) {
        self.report.clear();
    }

    /// Fails if a doctest is broken only because its program could not be written.
    pub(super) fn check_writes(&self) -> Result<()> {
        check_writes(&self.report)
    }

    /// The errors that a rollback might mend.
    ///
    /// Cargo reports none of those in doctests. An edit can cause two kinds there, which rustdoc's text
    /// tells: a call at compile time of a function that has lost its `const`, and any in a macro.
    pub(super) fn errors(&self) -> Vec<Diagnostic> {
        let mut errors = self.attempt.diagnostics.clone();
        for doctest in &self.broken {
            errors.push(Diagnostic {
                rendered: self.report_on(doctest).into(),
                ..Diagnostic::default()
            });
            for line in self.report_on(doctest).lines() {
                if let Some(message) = line.strip_prefix("error[E0015]: ") {
                    errors.push(Diagnostic {
                        code: "E0015".into(),
                        message: message.into(),
                        ..Diagnostic::default()
                    });
                }
            }
        }
        errors
    }

    /// What rustdoc has said of a broken doctest.
    pub(super) fn report_on(&self, doctest: &str) -> &str {
        let name = doctest
            .trim_end_matches(" - compile fail")
            .trim_end_matches(" - compile");
        let heading = format!("---- {name} stdout ----\n");
        let Some((_, mut report)) = self.report.split_once(&heading) else {
            return "";
        };

        for next_heading in ["\n---- ", "\nfailures:"] {
            if let Some(end) = report.find(next_heading) {
                report = &report[..end];
            }
        }
        report
    }

    fn read_other(&mut self, line: &str) {
        if !line.starts_with("{\"reason\"") {
            self.report += line;
            self.report += "\n";
        } else if let Ok(message) = serde_json::from_str(line) {
            self.attempt.note(message);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doctest_gets_its_record_or_else_is_broken() {
        let output = "{\"reason\":\"build-finished\",\"success\":true}\n\
             test a.rs - calm (line 1) ... ok\n\
             test a.rs - unrun (line 4) - compile ... ok\n\
             test a.rs - panics (line 2) ... FAILED\n\
             test a.rs - merged (line 5) - should panic ... FAILED\n\
             test a.rs - early (line 3) - compile ... FAILED\n\
             ---- a.rs - panics (line 2) stdout ----\nTest executable succeeded, but\n\
             ---- a.rs - early (line 3) stdout ----\nerror[E0015]: cannot call `f`\n\
             failures:\ntest result: FAILED\n";
        let record =
            |_| serde_json::from_str(r#"{"path":"/p","folder":"/","variables":[]}"#).unwrap();
        let mut log = Log::default();
        log.read(Stage::Doctests, output, String::new());

        assert!(!log.name_doctests((0..2).map(record).collect()));
        assert!(log.name_doctests((0..3).map(record).collect()));
        let doctests = log.doctests.iter();
        let panics: Vec<bool> = doctests.map(|doctest| doctest.should_panic).collect();
        assert!(log.attempt.is_built);
        assert_eq!(panics, [false, true, true]);
        assert_eq!(log.broken, ["a.rs - early (line 3) - compile"]);
        assert_eq!(log.errors()[1].message, "cannot call `f`");
    }
}
