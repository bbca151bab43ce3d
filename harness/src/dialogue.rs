//! Talks to a program of the user's that answers each line with a line.

use crate::control::Control;
use crate::events::Event;
use crate::process;
use repok_model::{Error, Result};
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

/// The first answer may wait for a compiler or a virtual machine.
const FIRST_PATIENCE: Duration = Duration::from_secs(60);
const PATIENCE: Duration = Duration::from_secs(10);
/// How long a program is given to end by itself.
const GRACE: Duration = Duration::from_secs(2);
const POLL: Duration = Duration::from_millis(50);
const LONGEST_LINE: u64 = 16 << 20;
/// The characters of an answer that an error shows.
const SHOWN: usize = 200;

pub struct Dialogue<'a> {
    /// What errors call the program.
    title: String,
    control: &'a Control,
    child: Option<Child>,
    /// A thread does the writing and the reading, since either may block for ever.
    questions: Option<Sender<String>>,
    answers: Receiver<Vec<u8>>,
    patience: Duration,
}

impl<'a> Dialogue<'a> {
    /// `role` is as in "the checker". The shell runs the command, whose standard error is repok's.
    pub fn start(role: &str, command: &str, control: &'a Control) -> Result<Dialogue<'a>> {
        if command.trim().is_empty() {
            return Err(Error::usage(format!("the command of {role} is empty")));
        }

        let mut shell = Command::new("sh");
        shell
            .args(["-c", command])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped());
        control.notify(Event::Starting(&shell));
        let mut child = process::start(&mut shell)?;

        let input = child.stdin.take().expect("it is piped");
        let output = child.stdout.take().expect("it is piped");
        let (questions, asked) = channel();
        let (answered, answers) = channel();
        std::thread::spawn(move || relay(input, output, asked, answered));

        Ok(Dialogue {
            title: format!("{role} `{command}`"),
            control,
            child: Some(child),
            questions: Some(questions),
            answers,
            patience: FIRST_PATIENCE,
        })
    }

    /// `parse` gives `None` for an answer that is not what was `expected`.
    pub fn ask<T>(
        &mut self,
        line: &str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<T> {
        if let Some(questions) = &self.questions {
            let _ = questions.send(format!("{line}\n"));
        }

        let patience = std::mem::replace(&mut self.patience, PATIENCE);
        let (what, help) = match self.wait(patience)? {
            Ok(answer) => match std::str::from_utf8(&answer).ok().and_then(&parse) {
                Some(parsed) => return Ok(parsed),
                None => (
                    format!("answers `{}`", shown(&answer)),
                    format!(
                        "it must answer each line with one line, {expected}, and print all else to standard error"
                    ),
                ),
            },
            Err(RecvTimeoutError::Timeout) => (
                format!("gives no answer in {} seconds", patience.as_secs()),
                "if it does not hang, it must flush its output after each line".into(),
            ),
            Err(RecvTimeoutError::Disconnected) => {
                let status = self.finish()?;
                let help = if status.success() {
                    "it must keep reading lines until its input ends"
                } else {
                    "what it printed above may say why"
                };
                (format!("ends with {status} and no answer"), help.into())
            }
        };
        Err(Error::usage(format!("{} {what}, on\n  {line}", self.title)).help(help))
    }

    /// Fails if the program has more to say. Each answer may then have been taken for another line's.
    pub fn end(mut self) -> Result<()> {
        self.questions = None;
        match self.wait(GRACE)? {
            Ok(more) => {
                let message = format!(
                    "{} gives more lines than it was given, such as `{}`",
                    self.title,
                    shown(&more)
                );
                Err(Error::usage(message).help("it must answer each line with one line"))
            }
            Err(_) => Ok(()),
        }
    }

    fn wait(&self, patience: Duration) -> Result<Result<Vec<u8>, RecvTimeoutError>> {
        let started = Instant::now();
        loop {
            self.control.check()?;
            match self.answers.recv_timeout(POLL) {
                Err(RecvTimeoutError::Timeout) if started.elapsed() < patience => {}
                other => return Ok(other),
            }
        }
    }

    fn finish(&mut self) -> Result<ExitStatus> {
        let mut child = self.child.take().expect("a program ends only once");

        // Its output closes just before it has a status of its own.
        let started = Instant::now();
        while !process::has_ended(&child) && started.elapsed() < GRACE {
            std::thread::sleep(POLL / 10);
        }
        process::finish(&mut child)
            .map_err(|error| Error::usage(format!("{} cannot be waited for: {error}", self.title)))
    }
}

impl Drop for Dialogue<'_> {
    fn drop(&mut self) {
        if let Some(child) = &mut self.child {
            let _ = process::finish(child);
        }
    }
}

/// Passes on each question and its answer. When the questions end, so does the program's input.
fn relay(
    mut input: ChildStdin,
    output: ChildStdout,
    asked: Receiver<String>,
    answered: Sender<Vec<u8>>,
) {
    let mut output = BufReader::new(output);
    let mut pass_on_line = || loop {
        let mut line = Vec::new();
        output
            .by_ref()
            .take(LONGEST_LINE)
            .read_until(b'\n', &mut line)
            .ok()
            .filter(|&read| read > 0)?;
        if !line.trim_ascii().is_empty() {
            return answered.send(line).ok();
        }
    };

    for question in asked {
        // A program that has ended may still have answered.
        let _ = input.write_all(question.as_bytes());
        if pass_on_line().is_none() {
            return;
        }
    }
    drop(input);
    pass_on_line();
}

fn shown(answer: &[u8]) -> String {
    let text = String::from_utf8_lossy(answer.trim_ascii());
    text.chars()
        .take(SHOWN)
        .map(|c| if c.is_control() { ' ' } else { c })
        .collect()
}
