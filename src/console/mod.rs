//! All printing. Results go to standard output; progress, warnings and errors to standard error.

mod progress;
mod screen;
mod tracker;
mod verbose;

pub use screen::Clock;

use crate::flags::{Global, MessageFormat};
use anstyle::{AnsiColor, Style};
use repok_engine::output::STANDARD_OUTPUT;
use repok_model::table::Table;
use repok_model::{Error, Location, Result};
use screen::screen;
use serde_json::{Map, Value, json};
use std::io::Write;
use tracker::Report;

/// How the user wants things printed. All copies write to the one screen.
#[derive(Clone, Copy)]
pub struct Console {
    quiet: bool,
    verbose: bool,
    json: bool,
    /// Whether results make way for something else on standard output.
    is_aside: bool,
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

    /// A console whose results leave standard output free.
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

    /// Writes to standard output as it is.
    pub fn raw(&self, text: &str) {
        screen().print(|| std::io::stdout().write_all(text.as_bytes()));
    }

    /// The same, piece by piece. The caller must report a failure.
    pub fn stdout(&self) -> impl Write + use<> {
        screen::Stdout
    }

    /// A result: `text` for people, or for programs the fields of an object of this kind.
    pub fn result(&self, kind: &str, text: &str, fields: Value) {
        if self.json {
            self.data(kind, fields);
        } else if !text.is_empty() {
            self.line(text);
        }
    }

    /// A result that only programs get.
    pub fn data(&self, kind: &str, fields: Value) {
        if !self.json {
            return;
        }
        let mut object = Map::new();
        object.insert("kind".into(), kind.into());
        if let Value::Object(fields) = fields {
            object.extend(fields);
        }
        self.raw(&format!("{}\n", Value::Object(object)));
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

    pub fn table(&self, table: &Table) {
        if self.json {
            let fields = json!({ "table": table.name, "rows": repok_reports::json(table) });
            self.data("table", fields);
        } else {
            self.say(repok_reports::text(table).trim_end());
        }
    }

    /// The same, but people see only these columns.
    pub fn narrow_table(&self, table: &Table, columns: &[&str]) {
        if self.json {
            self.table(table);
        } else {
            self.table(&table.only(columns));
        }
    }

    pub fn is_verbose(&self) -> bool {
        self.verbose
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

    pub fn warning(&self, text: &str, location: Option<&Location>) {
        let style = bold(AnsiColor::Yellow);
        let place = match location {
            Some(location) => format!("\n  --> {location}"),
            None => String::new(),
        };
        self.diagnose(
            &format!("{style}warning{style:#}: {text}{place}"),
            json!({ "kind": "warning", "text": text, "location": location }),
        );
    }

    pub fn error(&self, error: &Error) {
        let style = bold(AnsiColor::Red);
        let mut text = format!("{style}error{style:#}: {error}");
        let mut object = json!({
            "kind": "error",
            "text": error.message,
            "location": error.location,
            "help": error.help,
        });

        let causes = self.causes(error);
        for cause in &causes {
            text += &format!("\ncaused by: {cause}");
        }
        if !causes.is_empty() {
            object["causes"] = causes.into();
        }
        self.diagnose(&text, object);
    }

    fn line(&self, text: &str) {
        if self.is_aside {
            screen().write_stderr(text);
        } else {
            screen().print(|| writeln!(anstream::stdout(), "{text}"));
        }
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

    /// Writes to standard error: `text` for people, or `object` for programs.
    fn diagnose(&self, text: &str, object: Value) {
        if self.json {
            screen().write_stderr(&object.to_string());
        } else {
            screen().write_stderr(text);
        }
    }
}

/// Fails if a result could not be written, for any reason but that its reader has gone away.
pub fn check_results_were_written() -> Result<()> {
    let finished = screen().finish_stdout();
    finished.map_err(|error| Error::unwritten(STANDARD_OUTPUT, error))
}

/// Prints the help or the version that was asked for.
pub fn print_help(help: &clap::Error) -> Result<()> {
    screen().print(|| help.print());
    check_results_were_written()
}

fn status_text(verb: &str, text: &str) -> String {
    let style = bold(AnsiColor::Green);
    format!("{style}{verb:>12}{style:#} {text}")
}

fn bold(color: AnsiColor) -> Style {
    color.on_default().bold()
}
