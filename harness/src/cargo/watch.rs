//! Runs cargo or the compiler, and reports how far it is while it runs.
//!
//! The tool's standard error goes to a temporary file. A second thread reads what is added there,
//! and turns cargo's status lines and its progress bar into an [`Activity`].

use crate::control::Control;
use crate::events::{Activity, Event};
use crate::{files, process};
use repok_model::{Error, ErrorKind, Result};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::process::{Command, ExitStatus};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

/// Has cargo draw its progress bar without a terminal. Nothing else tells how many units a build
/// has. A quiet cargo would draw none, and would have rustdoc print dots for the names of doctests.
pub(crate) const PROGRESS_FLAGS: [&str; 8] = [
    "--config",
    "term.quiet=false",
    "--config",
    "term.verbose=false",
    "--config",
    "term.progress.when=\"always\"",
    "--config",
    "term.progress.width=160",
];

const POLL: Duration = Duration::from_millis(100);

/// What cargo writes to wipe its bar.
const ERASE_LINE: &str = "\x1b[K";

pub(crate) struct Finished {
    pub(crate) status: ExitStatus,
    /// Without cargo's progress bar.
    pub(crate) stderr: String,
}

pub(crate) struct Output {
    pub(crate) status: ExitStatus,
    pub(crate) stdout: Vec<u8>,
    /// Without cargo's progress bar.
    pub(crate) stderr: String,
}

/// Runs a tool to its end, or to the user's limit, and gives all that it wrote.
pub(crate) fn output(
    command: &mut Command,
    activity: Activity,
    control: &Control,
) -> Result<Output> {
    let stdout = tempfile::tempfile().map_err(temporary_file_error)?;
    command.stdout(stdout.try_clone().map_err(temporary_file_error)?);

    let Some(Finished { status, stderr }) = run(command, activity, None, control)? else {
        return Err(Error::bug("a program with no limit was ended"));
    };
    Ok(Output {
        status,
        stdout: files::read_back(stdout).map_err(temporary_file_error)?,
        stderr,
    })
}

/// Runs a tool whose standard output the caller has directed. `None` if it passed `limit`.
pub(crate) fn run(
    command: &mut Command,
    activity: Activity,
    limit: Option<Duration>,
    control: &Control,
) -> Result<Option<Finished>> {
    let stderr = tempfile::tempfile().map_err(temporary_file_error)?;
    command.stderr(stderr.try_clone().map_err(temporary_file_error)?);

    let _busy = control.busy(activity);
    control.notify(Event::Starting(command));
    let started = Instant::now();
    let status = std::thread::scope(|scope| {
        let (_running, ended) = mpsc::channel();
        scope.spawn(|| follow(&stderr, ended, control));
        process::run(command, control, limit)
    });
    let status = status.map_err(|error| match error.kind {
        ErrorKind::Incomplete => error,
        _ => error.help("repok needs a Rust toolchain on the PATH"),
    })?;
    control.notify(Event::Ended {
        command,
        status,
        time: started.elapsed(),
    });

    let stderr = files::read_back(stderr).map_err(temporary_file_error)?;
    let stderr = without_bar(&String::from_utf8_lossy(&stderr));
    Ok(status.map(|status| Finished { status, stderr }))
}

fn temporary_file_error(error: std::io::Error) -> Error {
    Error::unwritten(std::env::temp_dir(), error)
}

/// Reports what a tool adds to its standard error, until the other end of `ended` is dropped.
fn follow(stderr: &File, ended: Receiver<()>, control: &Control) {
    let mut offset = 0;
    let mut buffer = vec![0; 1 << 16];
    while ended.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
        // The tool shares the file's cursor, so this must not move it.
        let length = stderr.read_at(&mut buffer, offset).unwrap_or(0);

        // Half a line is left for the next round, unless it alone fills the buffer.
        let is_line_end = |byte| b"\r\n".contains(byte);
        let taken = match buffer[..length].iter().rposition(is_line_end) {
            Some(last) => last + 1,
            None if length == buffer.len() => length,
            None => continue,
        };
        offset += taken as u64;

        let text = String::from_utf8_lossy(&buffer[..taken]);
        if let Some(latest) = text.rsplit(['\r', '\n']).find_map(activity_in) {
            control.notify(Event::Busy(latest));
        }
    }
}

/// What one line of cargo's shows it to be doing.
fn activity_in(line: &str) -> Option<Activity> {
    let (verb, rest) = line.trim_start_matches(ERASE_LINE).trim().split_once(' ')?;
    match verb {
        "Blocking" => Some(Activity::WaitingForCargo),
        "Updating" | "Locking" => Some(Activity::ResolvingDependencies),
        "Downloading" | "Downloaded" => Some(Activity::DownloadingDependencies),
        "Finished" => Some(Activity::Building),
        // The rest is like `[=====>      ] 12/45: syn, serde(build)`.
        "Building" => {
            let (_bar, progress) = rest.split_once("] ")?;
            let (counts, crates) = progress.split_once(": ")?;
            let (done, total) = counts.trim().split_once('/')?;
            Some(Activity::Compiling {
                crates: crates.into(),
                done: done.parse().ok()?,
                total: total.parse().ok()?,
            })
        }
        _ => None,
    }
}

/// The text as a terminal would be left showing it. Each drawing of the bar ends with a carriage
/// return.
fn without_bar(stderr: &str) -> String {
    let visible = stderr.lines().filter_map(|line| line.rsplit('\r').next());
    visible
        .map(|line| line.replace(ERASE_LINE, "") + "\n")
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cargos_lines_tell_what_it_is_doing() {
        assert_eq!(
            activity_in("    Building [=====>      ] 12/45: syn, serde(build)      "),
            Some(Activity::Compiling {
                crates: "syn, serde(build)".into(),
                done: 12,
                total: 45
            })
        );
        assert_eq!(
            activity_in("\x1b[K    Blocking waiting for file lock on package cache"),
            Some(Activity::WaitingForCargo)
        );
        assert_eq!(
            activity_in("  Downloaded syn v2.0.0"),
            Some(Activity::DownloadingDependencies)
        );
        assert_eq!(activity_in("Building a house"), None);
        assert_eq!(activity_in("warning: unused manifest key"), None);
    }

    #[test]
    fn an_error_that_follows_the_bar_starts_its_line() {
        let stderr = "   Compiling a\n    Building [ ] 0/2: a  \r    \
            Building [>] 1/2: b  \r\x1b[Kerror: no\n";
        assert_eq!(without_bar(stderr), "   Compiling a\nerror: no\n");
    }
}
