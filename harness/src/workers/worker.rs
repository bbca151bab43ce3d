//! One worker process, under a memory cap: its start, its requests and replies, and its end.

use super::statics;
use crate::control::Control;
use crate::working_copy::Isolation;
use crate::{events, process};
use repok_model::protocol::{
    Activity, Batch, Event, Filter, Found, ReachQuery, Reached, Reply, Request, Search, Statics,
    Trouble, Unit,
};
use repok_model::wire::Wire;
use repok_model::{Error, Result, wire};
use repok_runtime::journal;
use std::ffi::{OsStr, OsString};
use std::io::{BufReader, Read, Seek, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

/// The memory that a worker may use beyond the values that it is given.
pub const MEMORY_CAP: u64 = 400 << 20;
/// A search that reports nothing for this long is stuck in code that takes no steps.
const SEARCH_SILENCE: Duration = Duration::from_secs(60);
const REACH_SILENCE: Duration = Duration::from_secs(300);

/// The variable that names a *runner*: a program such as valgrind, under which workers are run.
const RUNNER: &str = "REPOK_RUNNER";
/// How long a runner has to write its report, once the worker has been told to end.
const RUNNER_GRACE: Duration = Duration::from_secs(10);

const POLL: Duration = Duration::from_millis(100);

/// A worker's program.
#[derive(Clone)]
pub struct Executable {
    pub(crate) path: PathBuf,
    /// The package's folder in the working copy, where the program is run.
    pub(crate) folder: PathBuf,
    /// What cargo would add to the environment of a test of the crate.
    pub(crate) variables: Vec<(OsString, OsString)>,
    pub(crate) isolation: Isolation,
    /// What its system calls must pass. There are none unless it is [confined](Self::confine).
    pub(crate) filters: Vec<Filter>,
    /// Changes with any file, dependency, feature or toolchain that the crate's own code is built
    /// from.
    pub inputs: String,
}

impl Executable {
    /// Keeps its workers from files, the network and other processes. A run that reaches for one
    /// of those ends there, and its test fails with `Fault::Forbidden`, even if a mutant made it.
    ///
    /// The error says why that cannot be done here. The workers then run as they would have.
    pub fn confine(&mut self) -> Result<(), String> {
        // The filters would bind the runner too, which has files of its own to write.
        if !runner().trim().is_empty() {
            return Err(format!("{RUNNER} is set"));
        }
        self.filters = process::filters::filters()?;
        Ok(())
    }

    fn statics(&self) -> Statics {
        // If the program cannot be read, the attempt to start it says why.
        statics::find(&std::fs::read(&self.path).unwrap_or_default())
    }
}

/// The error for a worker that ended with this status, between the runs of tests.
fn death(status: &str) -> Error {
    let message = format!("the process that starts the crate's tests ended early ({status})");
    Error::usage(message).help("see that the machine has memory and processes to spare")
}

pub(super) struct Worker {
    child: Child,
    /// `None` once the worker has been told to end.
    requests: Option<ChildStdin>,
    replies: Receiver<Reply>,
    /// Where it notes the value that it is working on. `None` if no file could be made.
    journal: Option<NamedTempFile>,
    has_runner: bool,
    /// How it ended, once that is known.
    status: Option<String>,
    control: Control,
}

/// The candidates that a search is expected to try, and the values that it is expected to find.
pub struct Estimate {
    pub explored: f64,
    pub valid: f64,
}

/// What a worker made of a unit within its quota.
pub(super) struct Explored {
    pub(super) found: Found,
    /// What is left of the unit, in the order of the search.
    pub(super) rest: Vec<Unit>,
}

impl Wire for Explored {
    fn put(&self, out: &mut Vec<u8>) {
        self.found.put(out);
        self.rest.put(out);
    }

    fn get(input: &mut wire::Reader) -> Option<Explored> {
        Some(Explored {
            found: Wire::get(input)?,
            rest: Wire::get(input)?,
        })
    }
}

enum Answer {
    Reply(Reply),
    /// It died, or has been silent for too long.
    None(Trouble),
}

impl Worker {
    /// Starts as many workers as the user allows.
    pub(super) fn start_many(
        executable: &Executable,
        loaded: u64,
        control: &Control,
    ) -> Result<Vec<Worker>> {
        let statics = executable.statics();
        (0..control.jobs)
            .map(|_| Worker::start_with(executable, statics.clone(), loaded, control))
            .collect()
    }

    /// `loaded` is the number of bytes that the worker will be given to keep.
    pub(super) fn start(executable: &Executable, loaded: u64, control: &Control) -> Result<Worker> {
        Worker::start_with(executable, executable.statics(), loaded, control)
    }

    fn start_with(
        executable: &Executable,
        statics: Statics,
        loaded: u64,
        control: &Control,
    ) -> Result<Worker> {
        let runner = runner();
        let mut command = command(executable, &runner);
        process::cap_memory(&mut command, MEMORY_CAP + loaded);

        control.notify(events::Event::Starting(&command));
        let mut child = process::start(&mut command)?;
        let (Some(requests), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Error::bug("a worker has no pipes"));
        };

        let mut worker = Worker {
            child,
            requests: Some(requests),
            replies: read_replies(output),
            journal: new_journal(),
            has_runner: !runner.trim().is_empty(),
            status: None,
            control: control.clone(),
        };

        let path = worker
            .journal
            .as_ref()
            .and_then(|file| file.path().to_str());
        let journal = path.map(String::from);
        worker.send(&Request::Prepare {
            statics,
            journal,
            filters: executable.filters.clone(),
        });
        Ok(worker)
    }

    /// Sends a request without waiting. If the worker has died, the next that waits finds out.
    pub(super) fn send(&mut self, request: &Request) {
        if let Some(requests) = &mut self.requests {
            let _ = wire::send(request, requests);
        }
    }

    /// Makes this the search that later units belong to.
    pub(super) fn open(&mut self, search: &Search) {
        let search = search.clone();
        self.send(&Request::Open { search });
    }

    /// See [`super::Explorers::estimate`].
    pub(super) fn estimate(
        &mut self,
        search: &Search,
        width: u32,
    ) -> Result<Result<Estimate, Trouble>> {
        let search = search.clone();
        match self.ask(&Request::Estimate { search, width }, Some(SEARCH_SILENCE))? {
            Answer::Reply(Reply::Estimate { explored, valid }) => {
                Ok(Ok(Estimate { explored, valid }))
            }
            Answer::Reply(_) => Err(out_of_turn()),
            Answer::None(trouble) => Ok(Err(trouble)),
        }
    }

    /// Tries up to `quota` candidates of a unit of the open search.
    pub(super) fn explore(&mut self, unit: Unit, quota: u64) -> Result<Explored> {
        match self.ask(&Request::Explore { unit, quota }, Some(SEARCH_SILENCE))? {
            Answer::Reply(Reply::Explored { found, rest }) => Ok(Explored {
                found: *found,
                rest,
            }),
            Answer::Reply(_) => Err(out_of_turn()),
            Answer::None(trouble) => Ok(Explored {
                found: Found {
                    trouble: Some(trouble),
                    ..Found::default()
                },
                rest: Vec::new(),
            }),
        }
    }

    /// See [`super::reach`].
    pub(super) fn reach(&mut self, query: ReachQuery) -> Result<Result<Option<Reached>, Trouble>> {
        match self.ask(&Request::Reach { query }, Some(REACH_SILENCE))? {
            Answer::Reply(Reply::Reached { reached }) => Ok(Ok(reached)),
            Answer::Reply(_) => Err(out_of_turn()),
            Answer::None(trouble) => Ok(Err(trouble)),
        }
    }

    /// The worker itself ends a test that hangs, so this waits for as long as it takes.
    pub(super) fn run(&mut self, batch: Batch) -> Result<Vec<Event>> {
        match self.ask(&Request::Run { batch }, None)? {
            Answer::Reply(Reply::Ran { events }) => Ok(events),
            Answer::None(Trouble::Died { status, .. }) => Err(death(&status)),
            _ => Err(out_of_turn()),
        }
    }

    fn ask(&mut self, request: &Request, patience: Option<Duration>) -> Result<Answer> {
        self.send(request);

        let asked = Instant::now();
        loop {
            self.control.check()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(Answer::Reply(reply)),
                Err(RecvTimeoutError::Disconnected) => {
                    // A dying process closes its pipes first. To end its group at once would put
                    // our signal in the place of its own status.
                    if self.status.is_none() {
                        process::wait_for_end(&self.child);
                    }
                    let status = self.finish();
                    let activity = self.activity();
                    return Ok(Answer::None(Trouble::Died { status, activity }));
                }
                Err(RecvTimeoutError::Timeout) => {
                    if let Some(patience) = patience
                        && asked.elapsed() > patience
                    {
                        self.finish();
                        return Ok(Answer::None(Trouble::Silent {
                            seconds: patience.as_secs(),
                            activity: self.activity(),
                        }));
                    }
                }
            }
        }
    }

    /// What it was doing when it ended.
    fn activity(&mut self) -> Option<Box<Activity>> {
        let file = self.journal.as_mut()?;
        let mut notes = Vec::new();
        file.rewind().ok()?;
        file.read_to_end(&mut notes).ok()?;
        journal::read(&notes).map(Box::new)
    }

    /// Ends its process group, and with it whatever the user's code started. Gives its status.
    fn finish(&mut self) -> String {
        let finish = || match process::finish(&mut self.child) {
            Ok(status) => status.to_string(),
            Err(error) => error.to_string(),
        };
        self.status.get_or_insert_with(finish).clone()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A worker ends by itself at the end of its input.
        self.requests = None;

        if self.has_runner && self.status.is_none() {
            let asked = Instant::now();
            while asked.elapsed() < RUNNER_GRACE && !process::has_ended(&self.child) {
                std::thread::sleep(POLL);
            }
        }
        self.finish();
    }
}

fn runner() -> String {
    std::env::var(RUNNER).unwrap_or_default()
}

/// `runner` is the words that go before the program, of which there are usually none.
fn command(executable: &Executable, runner: &str) -> Command {
    let runner = runner.split_whitespace().map(OsStr::new);
    let mut words = runner.chain([executable.path.as_os_str()]);

    let mut command = Command::new(words.next().unwrap_or_default());
    command
        .args(words)
        .current_dir(&executable.folder)
        .envs(executable.variables.iter().cloned())
        .env_remove("RUST_BACKTRACE")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    executable.isolation.confine_descendants(&mut command);

    // Harmless code must not open files behind its back. glibc reads the system's settings to
    // manage a heap for each thread, and a backtrace reads the program.
    if !executable.filters.is_empty() {
        command
            .env("MALLOC_ARENA_MAX", "1")
            .env_remove("RUST_LIB_BACKTRACE");
    }
    command
}

/// Reads replies on a thread of their own, so that a wait for one can be cut short.
fn read_replies(output: ChildStdout) -> Receiver<Reply> {
    let (sender, replies) = sync_channel(4);
    std::thread::spawn(move || {
        let mut output = BufReader::new(output);
        while let Ok(reply) = wire::receive(&mut output) {
            if sender.send(reply).is_err() {
                break;
            }
        }
    });
    replies
}

/// Its bytes are written out, since a full disk would end a worker that wrote to a hole in it.
fn new_journal() -> Option<NamedTempFile> {
    let mut file = NamedTempFile::with_prefix("repok-journal-").ok()?;
    file.write_all(&[0; journal::SIZE]).ok()?;
    Some(file)
}

fn out_of_turn() -> Error {
    Error::bug("a worker answered out of turn")
}
