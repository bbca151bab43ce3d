//! All printing. Results go to standard output; progress, warnings and errors to standard error.

mod reporter;
mod screen;
mod tracker;
mod verbose;

pub use reporter::Reporter;
pub use screen::Clock;

use crate::cli::{Global, MessageFormat};
use anstyle::{AnsiColor, Style};
use repok_model::table::Table;
use repok_model::{Error, Location};
use screen::screen;
use serde_json::{Value, json};
use std::io::Write;
use tracker::Report;

#[derive(Clone, Copy)]
pub struct Console {
    quiet: bool,
    verbose: bool,
    json: bool,
    /// Whether results make way for something else on standard output.
    is_aside: bool,
}

fn bold(color: AnsiColor) -> Style {
    color.on_default().bold()
}

impl Console {
    pub fn new(global: &Global) -> Console {
        match global.color {
            clap::ColorChoice::Auto => {}
            clap::ColorChoice::Always => anstream::ColorChoice::Always.write_global(),
            clap::ColorChoice::Never => anstream::ColorChoice::Never.write_global(),
        }
        Console {
            quiet: global.quiet,
            verbose: global.verbose,
            json: global.message_format == MessageFormat::Json,
            is_aside: false,
        }
    }

    pub fn on_standard_error(self) -> Console {
        Console {
            is_aside: true,
            ..self
        }
    }

    /// Keeps a command from being silent for long, for as long as the result lives.
    pub fn start_clock(self, command: &str) -> Clock {
        Clock::start(self, command)
    }

    fn line(&self, text: &str) {
        if self.is_aside {
            screen().write_stderr(text);
        } else {
            let _ = screen().with_stdout(|| writeln!(anstream::stdout(), "{text}"));
        }
    }

    /// Writes to standard output as it is. A reader that has gone away is no error.
    pub fn raw(&self, text: &str) {
        let _ = self.stdout().write_all(text.as_bytes());
    }

    /// The same, piece by piece.
    pub fn stdout(&self) -> impl Write + use<> {
        screen::Stdout
    }

    /// A result: `text` for people, or for programs the fields of an object of this kind.
    pub fn result(&self, kind: &str, text: &str, fields: Value) {
        if self.json {
            let mut object = json!({ "kind": kind });
            object
                .as_object_mut()
                .into_iter()
                .zip(fields.as_object())
                .for_each(|(object, fields)| object.extend(fields.clone()));
            self.raw(&format!("{object}\n"));
        } else if !text.is_empty() {
            self.line(text);
        }
    }

    /// A result that is only words.
    pub fn say(&self, text: &str) {
        self.result("message", text, json!({ "text": text.trim() }));
    }

    /// Words that programs have no use for, such as a title.
    pub fn heading(&self, text: &str) {
        if !self.json {
            let style = Style::new().bold();
            self.line(&format!("\n{style}{text}{style:#}"));
        }
    }

    /// Prints a table. People see only the `columns`, if any are given.
    pub fn table(&self, table: &Table, columns: &[&str]) {
        let narrow = table.only(columns);
        let text = if self.json {
            String::new()
        } else {
            repok_reports::text(if columns.is_empty() { table } else { &narrow })
        };
        self.result(
            "table",
            text.trim_end(),
            json!({ "table": table.name, "rows": repok_reports::json(table) }),
        );
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// What is being done, or was chosen.
    pub fn status(&self, verb: &str, text: &str) {
        if !self.quiet {
            self.diagnose(
                &status_text(verb, text),
                json!({ "kind": "status", "step": verb, "text": text }),
            );
        }
    }

    /// Something that is no fault, but that the user must not miss. `--quiet` leaves it.
    pub fn note(&self, text: &str) {
        let style = bold(AnsiColor::Cyan);
        self.diagnose(
            &format!("{style}note{style:#}: {text}"),
            json!({ "kind": "note", "text": text }),
        );
    }

    /// The line that stands in for the bar.
    fn progress_line(&self, report: &Report) -> String {
        if !self.json {
            return status_text(report.verb, &report.text);
        }
        let object = json!({
            "kind": "status",
            "step": report.verb,
            "text": report.text,
            "fraction": report.fraction,
            "seconds_left": report.time_left.map(|left| left.as_secs()),
        });
        object.to_string()
    }

    pub fn warning(&self, text: &str, location: Option<&Location>) {
        let (style, place) = (
            bold(AnsiColor::Yellow),
            location
                .map(|location| format!("\n  --> {location}"))
                .unwrap_or_default(),
        );
        self.diagnose(
            &format!("{style}warning{style:#}: {text}{place}"),
            json!({ "kind": "warning", "text": text, "location": location }),
        );
    }

    pub fn error(&self, error: &Error) {
        let style = bold(AnsiColor::Red);
        let mut text = format!("{style}error{style:#}: {error}");
        let mut object = json!({ "kind": "error", "text": error.message, "location": error.location, "help": error.help });

        let causes = self.causes(error);
        for cause in &causes {
            text += &format!("\ncaused by: {cause}");
        }
        if !causes.is_empty() {
            object["causes"] = causes.into();
        }
        self.diagnose(&text, object);
    }

    fn diagnose(&self, text: &str, object: Value) {
        if self.json {
            screen().write_stderr(&object.to_string());
        } else {
            screen().write_stderr(text);
        }
    }
}

fn status_text(verb: &str, text: &str) -> String {
    let style = bold(AnsiColor::Green);
    format!("{style}{verb:>12}{style:#} {text}")
}
