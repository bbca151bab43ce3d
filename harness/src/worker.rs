//! One worker process, under a memory cap.

use crate::{Control, Executable, process};
use repok_model::protocol::{
    Batch, Event, Found, ReachQuery, Reached, Reply, Request, Search, Trouble, Unit,
};
use repok_model::{Error, Result, wire};
use std::ffi::OsStr;
use std::io::BufReader;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

/// The memory that a worker may use beyond the values that it is given.
const MEMORY_CAP: u64 = 400 << 20;
/// A search that reports nothing for this long is stuck in code that takes no steps.
const SEARCH_SILENCE: Duration = Duration::from_secs(60);
const REACH_SILENCE: Duration = Duration::from_secs(300);
const RUNNER_GRACE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(100);

pub(crate) struct Worker {
    child: Child,
    /// `None` once the worker has been told to end.
    requests: Option<ChildStdin>,
    has_runner: bool,
    /// Once it has been reaped.
    status: Option<String>,
    replies: Receiver<Reply>,
    control: Control,
}

impl Worker {
    /// `loaded` is the number of bytes that the worker will be given to keep.
    pub(crate) fn start(executable: &Executable, loaded: u64, control: &Control) -> Result<Worker> {
        let runner = std::env::var("REPOK_RUNNER").unwrap_or_default();
        let mut words = runner
            .split_whitespace()
            .map(OsStr::new)
            .chain([executable.path.as_os_str()]);
        let mut command = Command::new(words.next().unwrap_or_default());
        command.args(words);
        command
            .current_dir(&executable.folder)
            .env("CARGO_MANIFEST_DIR", &executable.folder)
            .env_remove("RUST_BACKTRACE");
        executable.isolation.confine_descendants(&mut command);
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        process::cap_memory(&mut command, MEMORY_CAP + loaded);
        control.notify(crate::Event::Starting(&command));
        let mut child = process::start(&mut command)?;
        let (Some(requests), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Error::bug("a worker has no pipes"));
        };
        let (sender, replies) = sync_channel(4);
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while wire::receive(&mut output).is_ok_and(|reply| sender.send(reply).is_ok()) {}
        });
        Ok(Worker {
            child,
            requests: Some(requests),
            has_runner: !runner.trim().is_empty(),
            status: None,
            replies,
            control: control.clone(),
        })
    }

    pub(crate) fn estimate(
        &mut self,
        search: &Search,
        width: u32,
    ) -> Result<Result<(f64, f64), Trouble>> {
        match self.ask(
            &Request::Estimate {
                search: search.clone(),
                width,
            },
            Some(SEARCH_SILENCE),
        )? {
            Ok(Reply::Estimate { explored, valid }) => Ok(Ok((explored, valid))),
            Ok(_) => Err(out_of_turn()),
            Err(status) => Ok(Err(Trouble::Died { status })),
        }
    }

    /// Has a go at a unit of the open search, and gives the units that are left of it.
    pub(crate) fn explore(&mut self, unit: Unit, quota: u64) -> Result<(Found, Vec<Unit>)> {
        match self.ask(&Request::Explore { unit, quota }, Some(SEARCH_SILENCE))? {
            Ok(Reply::Explored { found, rest }) => Ok((*found, rest)),
            Ok(_) => Err(out_of_turn()),
            Err(status) => Ok((
                Found {
                    trouble: Some(Trouble::Died { status }),
                    ..Found::default()
                },
                Vec::new(),
            )),
        }
    }

    /// `None` if calls cannot make the type, or if they end the process.
    pub(crate) fn reach(&mut self, query: ReachQuery) -> Result<Option<Reached>> {
        match self.ask(&Request::Reach { query }, Some(REACH_SILENCE)) {
            Ok(Ok(Reply::Reached { reached })) => Ok(reached),
            Ok(Ok(_)) => Err(out_of_turn()),
            _ => self.control.check().map(|()| None),
        }
    }

    pub(crate) fn run(&mut self, batch: Batch) -> Result<Vec<Event>> {
        match self.ask(&Request::Run { batch }, None)? {
            Ok(Reply::Ran { events }) => Ok(events),
            Ok(_) => Err(out_of_turn()),
            Err(status) => Err(death(&status)),
        }
    }

    /// If the worker has died, the next request that is answered says so.
    pub(crate) fn send(&mut self, request: &Request) {
        let _ = self
            .requests
            .as_mut()
            .map(|requests| wire::send(request, requests));
    }

    /// Ends its process group, and with it whatever the user's code started.
    fn finish(&mut self) -> String {
        let finish = || {
            process::finish(&mut self.child)
                .map_or_else(|error| error.to_string(), |status| status.to_string())
        };
        self.status.get_or_insert_with(finish).clone()
    }

    /// The reply, or else the status that the worker ended with.
    fn ask(
        &mut self,
        request: &Request,
        patience: Option<Duration>,
    ) -> Result<Result<Reply, String>> {
        self.send(request);
        let asked = Instant::now();
        loop {
            self.control.check()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(Ok(reply)),
                Err(RecvTimeoutError::Disconnected) => {
                    if self.status.is_none() {
                        process::has_ended(&self.child, true);
                    }
                    return Ok(Err(self.finish()));
                }
                Err(RecvTimeoutError::Timeout)
                    if patience.is_some_and(|patience| asked.elapsed() > patience) =>
                {
                    return Err(Error::usage(format!(
                        "the checker gave no answer in {} seconds",
                        SEARCH_SILENCE.as_secs()
                    ))
                    .help("make it return on every value within the bounds, valid or not"));
                }
                Err(RecvTimeoutError::Timeout) => {}
            }
        }
    }
}

/// The error for a worker that ended with this status.
pub fn death(status: &str) -> Error {
    Error::usage(format!("the process that runs the crate's code ended early ({status})")).help(format!(
        "a checker must not exit, crash or use more than {} MB on any value within the bounds, valid or not",
        MEMORY_CAP >> 20
    ))
}

fn out_of_turn() -> Error {
    Error::bug("a worker answered out of turn")
}

impl Drop for Worker {
    fn drop(&mut self) {
        // A runner gets time to write its report, once the worker has ended at the end of its input.
        let asked = Instant::now();
        self.requests = None;
        while self.has_runner
            && self.status.is_none()
            && asked.elapsed() < RUNNER_GRACE
            && !process::has_ended(&self.child, false)
        {
            std::thread::sleep(POLL);
        }
        self.finish();
    }
}
