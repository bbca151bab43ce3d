//! The process's two output streams, and the clock that keeps them from falling silent.
//!
//! All writing goes through one lock, which takes the bar away first, so nothing is garbled by it.

use super::tracker::{Report, Tracker};
use super::{Console, bold};
use anstyle::AnsiColor;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::io::{self, IsTerminal, Write};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{LazyLock, Mutex, MutexGuard, PoisonError};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const TICK: Duration = Duration::from_millis(100);
/// The width of the gauge, in characters.
const GAUGE: usize = 16;

static SCREEN: LazyLock<Mutex<Screen>> = LazyLock::new(|| {
    Mutex::new(Screen {
        tracker: Tracker::new("", Instant::now()),
        bar: None,
        lost_output: None,
    })
});
static STDOUT_IS_TERMINAL: LazyLock<bool> = LazyLock::new(|| io::stdout().is_terminal());

pub struct Screen {
    pub tracker: Tracker,
    /// While it is shown.
    bar: Option<ProgressBar>,
    /// The first failure to write a result.
    lost_output: Option<io::Error>,
}

pub fn screen() -> MutexGuard<'static, Screen> {
    SCREEN.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Screen {
    pub fn write_stderr(&mut self, line: &str) {
        self.clear_bar();

        // One write, so that the lines of several programs in one log stay whole.
        let _ = io::stderr().write_all(for_stderr(&format!("{line}\n")).as_bytes());
        self.tracker.note_output(Instant::now());
    }

    /// Writes a result. Results are printed in the midst of a job, which is left to finish and store
    /// its work. So a failure is only kept, for [`Screen::finish_stdout`].
    pub fn print(&mut self, write: impl FnOnce() -> io::Result<()>) {
        // A reader that has gone away, as `head` does, has had all that it wanted.
        if let Err(error) = self.with_stdout(write)
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.lost_output.get_or_insert(error);
        }
    }

    /// Flushes standard output, and fails if any result was lost.
    pub fn finish_stdout(&mut self) -> io::Result<()> {
        self.print(|| io::stdout().flush());
        self.lost_output.take().map_or(Ok(()), Err)
    }

    /// Runs something that writes to standard output.
    fn with_stdout<T>(&mut self, write: impl FnOnce() -> T) -> T {
        // Through a pipe it may reach the terminal too, but it is not known to be seen.
        self.clear_bar();
        let written = write();
        if *STDOUT_IS_TERMINAL {
            self.tracker.note_output(Instant::now());
        }
        written
    }

    fn clear_bar(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
        }
    }

    fn draw_bar(&mut self, report: &Report) {
        // The line is set as one message, because each change of a bar draws it at once.
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template("{wide_msg}");
            ProgressBar::no_length()
                .with_style(style.unwrap_or_else(|_| ProgressStyle::default_spinner()))
        });
        bar.set_message(for_stderr(&bar_line(report)));
    }
}

fn bar_line(report: &Report) -> String {
    let style = bold(AnsiColor::Cyan);
    let gauge = match report.fraction {
        Some(fraction) => format!(
            " [{:GAUGE$}]",
            "=".repeat((fraction * GAUGE as f64) as usize)
        ),
        None => String::new(),
    };
    format!("{style}{:>12}{style:#}{gauge} {}", report.verb, report.text)
}

/// Drops the colours of a text, unless standard error is to have them.
fn for_stderr(text: &str) -> String {
    match anstream::AutoStream::choice(&io::stderr()) {
        anstream::ColorChoice::Never => anstream::adapter::strip_str(text).to_string(),
        _ => text.into(),
    }
}

/// Standard output, for what is too long to be held as one text.
pub struct Stdout;

impl Write for Stdout {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        screen().with_stdout(|| io::stdout().write(bytes))
    }

    fn flush(&mut self) -> io::Result<()> {
        screen().with_stdout(|| io::stdout().flush())
    }
}

/// Says what is going on whenever the command has been silent for too long, until it is dropped.
pub struct Clock {
    stop: Sender<()>,
    thread: Option<JoinHandle<()>>,
}

impl Clock {
    pub(super) fn start(console: Console, command: &str) -> Clock {
        screen().tracker = Tracker::new(command, Instant::now());

        // The target is hidden without a terminal, and on one that cannot redraw a line.
        let has_bar = !console.json && !ProgressDrawTarget::stderr().is_hidden();
        let (stop, stopped) = mpsc::channel();
        let keep_time = move || {
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                tick(console, has_bar);
            }
        };
        Clock {
            stop,
            thread: (!console.quiet).then(|| std::thread::spawn(keep_time)),
        }
    }
}

fn tick(console: Console, has_bar: bool) {
    let mut screen = screen();
    let now = Instant::now();

    if has_bar && screen.tracker.is_bar_due(now) {
        let report = screen.tracker.report(now);
        screen.draw_bar(&report);
    } else if !has_bar && screen.tracker.is_line_due(now) {
        let line = console.progress_line(&screen.tracker.report(now));
        screen.write_stderr(&line);
    }
}

impl Drop for Clock {
    fn drop(&mut self) {
        let _ = self.stop.send(());
        if let Some(thread) = self.thread.take() {
            let _ = thread.join();
        }
        screen().clear_bar();
    }
}
