//! What `--verbose` adds: the commands that are run, timings, and the causes of an error.

use super::Console;
use repok_engine::shell::quoted;
use repok_model::Error;
use serde_json::{Value, json};
use std::error::Error as _;
use std::ffi::OsStr;
use std::path::Path;
use std::process::{Command, ExitStatus};
use std::time::Duration;

impl Console {
    pub fn timing(&self, what: &str, time: Duration) {
        let seconds = time.as_secs_f64();
        let object = json!({ "kind": "timing", "text": what, "seconds": seconds });
        self.detail("Finished", &format!("{what} in {seconds:.2} s"), object);
    }

    pub(super) fn command_started(&self, command: &Command) {
        if self.verbose {
            let line = shell_line(command);
            self.detail(
                "Running",
                &format!("`{line}`"),
                json!({ "kind": "command", "text": line }),
            );
        }
    }

    pub(super) fn command_ended(
        &self,
        command: &Command,
        status: Option<ExitStatus>,
        time: Duration,
    ) {
        let program = Path::new(command.get_program())
            .file_name()
            .unwrap_or_default()
            .display();
        let first_argument = command.get_args().next().unwrap_or_default().display();
        let outcome = match status {
            Some(status) if status.success() => String::new(),
            Some(status) => format!(" ({status})"),
            None => " (stopped at its limit)".into(),
        };
        self.timing(&format!("`{program} {first_argument}`{outcome}"), time);
    }

    /// What led to an error, the nearest cause first. Without `--verbose` there is none.
    pub(super) fn causes(&self, error: &Error) -> Vec<String> {
        let first = error.source().filter(|_| self.verbose);
        std::iter::successors(first, |&cause| cause.source())
            .map(ToString::to_string)
            .collect()
    }

    fn detail(&self, verb: &str, text: &str, object: Value) {
        if self.verbose {
            let style = anstyle::Style::new().dimmed();
            self.diagnose(&format!("{style}{verb:>12}{style:#} {text}"), object);
        }
    }
}

/// A line that has a shell do the same.
fn shell_line(command: &Command) -> String {
    let word = |text: &OsStr| {
        if text.is_empty() {
            "''".into()
        } else {
            quoted(&text.to_string_lossy())
        }
    };

    let mut words = Vec::new();
    if let Some(folder) = command.get_current_dir() {
        words.push(format!("cd {} &&", word(folder.as_os_str())));
    }

    let mut removed = Vec::new();
    let mut assigned = Vec::new();
    for (name, value) in command.get_envs() {
        match value {
            Some(value) => assigned.push(format!("{}={}", name.display(), word(value))),
            None if std::env::var_os(name).is_some() => {
                removed.push(format!("-u {}", name.display()))
            }
            None => {}
        }
    }
    if !removed.is_empty() {
        words.push(format!("env {}", removed.join(" ")));
    }
    words.extend(assigned);

    words.push(word(command.get_program()));
    words.extend(command.get_args().map(word));
    words.join(" ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_command_is_written_as_a_shell_takes_it() {
        let mut command = Command::new("cargo");
        command
            .current_dir("/my crate")
            .args(["test", "it's", "", "$HOME"]);
        command
            .env("FLAGS", "-a -b")
            .env_remove("PATH")
            .env_remove("NEVER_SET_ANYWHERE");

        assert_eq!(
            shell_line(&command),
            r"cd '/my crate' && env -u PATH FLAGS='-a -b' cargo test 'it'\''s' '' '$HOME'"
        );
    }
}
