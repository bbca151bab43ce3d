//! One worker process, under a memory cap.

use crate::{Control, Executable};
use nix::sys::resource::{Resource, setrlimit};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use repok_model::protocol::{Batch, Chunk, Event, Reply, Request, Search, Searched};
use repok_model::{Error, Result, wire};
use std::io::BufReader;
use std::os::unix::process::CommandExt;
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::time::{Duration, Instant};

/// The memory that a worker may use beyond the values that it is given.
const MEMORY_CAP: u64 = 400 << 20;
/// A search that reports nothing for this long is stuck in code that takes no steps.
const SEARCH_SILENCE: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(100);

pub struct Worker {
    child: Child,
    requests: ChildStdin,
    replies: Receiver<Reply>,
    control: Control,
}

impl Worker {
    /// `loaded` is the number of bytes that the worker will be given to keep.
    pub fn start(executable: &Executable, loaded: u64, control: &Control) -> Result<Worker> {
        let mut command = Command::new(&executable.path);
        command
            .current_dir(&executable.folder)
            .env("CARGO_MANIFEST_DIR", &executable.folder)
            .env_remove("RUST_BACKTRACE");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).process_group(0);
        let cap = MEMORY_CAP + loaded;
        // SAFETY: `setrlimit` is one system call, which takes no lock and allocates nothing.
        unsafe {
            command.pre_exec(move || {
                // Either call fails only where a lower limit is in force already.
                let _ = (setrlimit(Resource::RLIMIT_DATA, cap, cap), setrlimit(Resource::RLIMIT_CORE, 0, 0));
                Ok(())
            });
        }
        let mut child = command.spawn().map_err(|error| Error::io("run", &executable.path, error))?;
        let (Some(requests), Some(output)) = (child.stdin.take(), child.stdout.take()) else {
            return Err(Error::bug("a worker has no pipes"));
        };
        let (sender, replies) = sync_channel(4);
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while wire::receive(&mut output).is_ok_and(|reply| sender.send(reply).is_ok()) {}
        });
        Ok(Worker { child, requests, replies, control: control.clone() })
    }

    /// The candidates that a search is expected to explore, and the values that it is expected to find.
    pub fn estimate(&mut self, search: &Search) -> Result<(f64, f64)> {
        self.send(&Request::Estimate { search: search.clone() })?;
        match self.receive(Some(SEARCH_SILENCE))? {
            Reply::Estimate { explored, valid } => Ok((explored, valid)),
            _ => Err(out_of_turn()),
        }
    }

    /// Runs a search until it ends or passes one of the limits.
    pub fn generate(
        &mut self,
        search: &Search,
        max_explored: u64,
        max_valid: u64,
        mut found: impl FnMut(Chunk) -> Result<()>,
    ) -> Result<Searched> {
        self.send(&Request::Generate { search: search.clone(), max_explored, max_valid })?;
        loop {
            match self.receive(Some(SEARCH_SILENCE))? {
                Reply::Values { chunk } => found(chunk)?,
                Reply::Searched { summary } => return Ok(summary),
                _ => return Err(out_of_turn()),
            }
        }
    }

    pub(crate) fn run(&mut self, batch: Batch) -> Result<Vec<Event>> {
        self.send(&Request::Run { batch })?;
        match self.receive(None)? {
            Reply::Ran { events } => Ok(events),
            _ => Err(out_of_turn()),
        }
    }

    pub(crate) fn send(&mut self, request: &Request) -> Result<()> {
        wire::send(request, &mut self.requests).map_err(|_| self.death())
    }

    fn receive(&mut self, patience: Option<Duration>) -> Result<Reply> {
        let asked = Instant::now();
        loop {
            self.control.check()?;
            match self.replies.recv_timeout(POLL) {
                Ok(reply) => return Ok(reply),
                Err(RecvTimeoutError::Disconnected) => return Err(self.death()),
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

    fn death(&mut self) -> Error {
        let status = self.child.wait().map_or_else(|error| error.to_string(), |status| status.to_string());
        Error::usage(format!("the process that runs the crate's code ended early ({status})")).help(format!(
            "a checker must not exit, abort or use more than {} MB on any value within the bounds",
            MEMORY_CAP >> 20
        ))
    }
}

fn out_of_turn() -> Error {
    Error::bug("a worker answered out of turn")
}

impl Drop for Worker {
    /// Ends the worker's process group, and with it whatever the user's code started.
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            let _ = killpg(Pid::from_raw(self.child.id() as i32), Signal::SIGKILL);
            let _ = self.child.wait();
        }
    }
}
