//! Reads what cargo, rustdoc and the recording runner print while the tests are built.
//!
//! All three append to one file. Rustdoc prints a doctest's name, calls the runner, and then ends
//! the line with its verdict. So a doctest's record lands right after its name:
//!
//! ```text
//! {"reason":"compiler-artifact",…}                     a message of cargo's
//! <repok-record>{"path":…}                             a program of tests
//! test src/lib.rs - add (line 3) ... <repok-record>{"path":…}
//! ok                                                   the verdict on that doctest
//! test src/lib.rs - sub (line 9) ... FAILED            a doctest that never got to run
//! ```

use super::Stage;
use crate::cargo::{Attempt, check_writes};
use crate::tools::{MARK, Record};
use repok_model::Result;
use repok_source::patch::Diagnostic;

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

        let mut lines = output.lines();
        while let Some(text) = lines.next() {
            let line = Line::parse(text);
            match (line.doctest, line.record) {
                (Some(name), Some(record)) => self.doctests.push(Doctest {
                    name: name.into(),
                    record,
                    // The runner always succeeds, which fails just those that should panic.
                    should_panic: lines.next() != Some("ok"),
                }),
                (Some(name), None) if line.has_failed => self.broken.push(name.into()),
                (None, Some(record)) => self.programs.push(record),
                (_, None) => self.read_other(text),
            }
        }

        // Cargo reports its build as finished before rustdoc starts, which may yet fail.
        if stage == Stage::Doctests {
            self.attempt.is_built &= output.lines().any(|line| line.starts_with("test result:"));
        }
    }

    /// Fails if a doctest is broken only because its program could not be written.
    pub(super) fn check_writes(&self) -> Result<()> {
        check_writes(&self.report)
    }

    /// The errors that a rollback might mend.
    ///
    /// Cargo reports none of those in doctests. The only one there that an edit can cause is a call
    /// at compile time of a function that has lost its `const`, which rustdoc's text tells.
    pub(super) fn errors(&self) -> Vec<Diagnostic> {
        let mut errors = self.attempt.diagnostics.clone();
        for doctest in &self.broken {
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

/// What rustdoc and the runner have put on one line.
struct Line<'a> {
    doctest: Option<&'a str>,
    has_failed: bool,
    record: Option<Record>,
}

impl Line<'_> {
    fn parse(text: &str) -> Line<'_> {
        let (start, record) = match text.split_once(MARK) {
            Some((start, json)) => (start, serde_json::from_str(json).ok()),
            None => (text, None),
        };
        let announced = start.strip_prefix("test ");
        let name_and_verdict = announced.and_then(|rest| rest.rsplit_once(" ... "));

        Line {
            doctest: name_and_verdict.map(|(name, _)| name),
            has_failed: matches!(name_and_verdict, Some((_, "FAILED"))),
            record,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_doctest_is_recorded_after_its_name_or_else_is_broken() {
        let record = format!(r#"{MARK}{{"path":"/p","folder":"/","variables":[]}}"#);
        let output = format!(
            "{{\"reason\":\"build-finished\",\"success\":true}}\n\
             test a.rs - calm (line 1) ... {record}\nok\n\
             test a.rs - panics (line 2) ... {record}\nFAILED\n\
             test a.rs - early (line 3) - compile ... FAILED\n\
             ---- a.rs - early (line 3) stdout ----\nerror[E0015]: cannot call `f`\n\
             failures:\ntest result: FAILED\n"
        );
        let mut log = Log::default();
        log.read(Stage::Doctests, &output, String::new());

        let doctests = log.doctests.iter();
        let panics: Vec<bool> = doctests.map(|doctest| doctest.should_panic).collect();
        assert!(log.attempt.is_built);
        assert_eq!(panics, [false, true]);
        assert_eq!(log.broken, ["a.rs - early (line 3) - compile"]);
        assert_eq!(log.errors()[0].message, "cannot call `f`");
    }
}
