//! All printing. Results go to standard output; progress, warnings and errors to standard error.

use crate::cli::{Global, MessageFormat};
use anstyle::{AnsiColor, Style};
use indicatif::{HumanDuration, ProgressBar, ProgressDrawTarget, ProgressStyle};
use repok_model::table::Table;
use repok_model::{Error, Location};
use serde_json::{Value, json};
use std::io::{IsTerminal, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

/// Without a terminal, a long step writes a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(15);

#[derive(Clone, Copy)]
pub struct Console {
    quiet: bool,
    json: bool,
    /// Whether results make way for something else on standard output.
    is_aside: bool,
    /// Whether only progress, warnings and errors are shown of each step.
    is_brief: bool,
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
            json: global.message_format == MessageFormat::Json,
            is_aside: false,
            is_brief: false,
        }
    }

    /// For one of many steps.
    pub fn quieter(self) -> Console {
        Console { is_brief: true, ..self }
    }

    pub fn on_standard_error(self) -> Console {
        Console { is_aside: true, ..self }
    }

    fn line(&self, text: &str) {
        let _ = if self.is_aside {
            writeln!(anstream::stderr(), "{text}")
        } else {
            writeln!(anstream::stdout(), "{text}")
        };
    }

    /// Writes to standard output as it is. A reader that has gone away is no error.
    pub fn raw(&self, text: &str) {
        let _ = std::io::stdout().write_all(text.as_bytes());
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

    pub fn is_brief(&self) -> bool {
        self.is_brief
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// What is being done, or was chosen.
    pub fn status(&self, verb: &str, text: &str) {
        if !self.quiet && !self.is_brief {
            let style = bold(AnsiColor::Green);
            self.diagnose(
                &format!("{style}{verb:>12}{style:#} {text}"),
                json!({ "kind": "status", "step": verb, "text": text }),
            );
        }
    }

    /// Something that is no fault, but that the user must not miss. `--quiet` leaves it.
    pub fn note(&self, text: &str) {
        let style = bold(AnsiColor::Cyan);
        self.diagnose(&format!("{style}note{style:#}: {text}"), json!({ "kind": "note", "text": text }));
    }

    pub fn warning(&self, text: &str, location: Option<&Location>) {
        let (style, place) = (
            bold(AnsiColor::Yellow),
            location.map(|location| format!("\n  --> {location}")).unwrap_or_default(),
        );
        self.diagnose(
            &format!("{style}warning{style:#}: {text}{place}"),
            json!({ "kind": "warning", "text": text, "location": location }),
        );
    }

    pub fn error(&self, error: &Error) {
        let (style, Error { message, location, help, .. }) = (bold(AnsiColor::Red), error);
        self.diagnose(
            &format!("{style}error{style:#}: {error}"),
            json!({ "kind": "error", "text": message, "location": location, "help": help }),
        );
    }

    fn diagnose(&self, text: &str, object: Value) {
        let _ = if self.json {
            writeln!(std::io::stderr(), "{object}")
        } else {
            writeln!(anstream::stderr(), "{text}")
        };
    }

    /// Shows how far a step has come, until the result is dropped.
    pub fn progress(&self, verb: &'static str, text: &str, total: u64) -> Progress {
        let is_drawn = !self.quiet && !self.json && std::io::stderr().is_terminal();
        let bar = ProgressBar::with_draw_target(
            Some(total),
            if is_drawn { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() },
        );
        let style = ProgressStyle::with_template(
            "{prefix:>12.cyan.bold} [{bar:24}] {percent:>2}%, {eta} left: {wide_msg}",
        );
        bar.set_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("=> "));
        let bar = bar.with_prefix(verb).with_message(text.to_string());
        Progress {
            console: Console { is_brief: false, ..*self },
            bar,
            logged: (!is_drawn).then(|| Mutex::new(Instant::now())),
        }
    }
}

pub struct Progress {
    console: Console,
    bar: ProgressBar,
    /// When the last line was written, if lines stand in for the bar.
    logged: Option<Mutex<Instant>>,
}

impl Progress {
    /// A total that was only an estimate grows when it is passed.
    pub fn advance(&self, amount: u64) {
        let (bar, position) = (&self.bar, self.bar.position() + amount);
        if bar.length().is_some_and(|total| position > total) {
            bar.set_length(position + position / 4);
        }
        bar.set_position(position);
        if let Some(mut logged) = self
            .logged
            .as_ref()
            .and_then(|logged| logged.lock().ok())
            .filter(|logged| logged.elapsed() > LOG_INTERVAL)
        {
            *logged = Instant::now();
            let percent = 100.0 * position as f64 / bar.length().unwrap_or(1) as f64;
            self.console.status(
                &bar.prefix(),
                &format!("{}: {percent:.0}%, about {} left", bar.message(), HumanDuration(bar.eta())),
            );
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.bar.finish_and_clear();
    }
}
