//! Runs programs under a time limit, and leaves none of their children behind.

use crate::Control;
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use repok_model::{Error, Result};
use std::collections::HashMap;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitStatus};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(50);

/// When each process group is to be ended, by its leader. One that has been ended is no longer listed.
type Deadlines = Mutex<HashMap<u32, Instant>>;

pub(super) struct Watchdog {
    deadlines: Arc<Deadlines>,
    control: Control,
}

fn locked(deadlines: &Deadlines) -> MutexGuard<'_, HashMap<u32, Instant>> {
    deadlines.lock().unwrap_or_else(PoisonError::into_inner)
}

fn end_group(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
}

impl Watchdog {
    pub(super) fn new(control: &Control) -> Watchdog {
        let deadlines = Arc::new(Deadlines::default());
        let watched = Arc::downgrade(&deadlines);
        std::thread::spawn(move || {
            while let Some(deadlines) = watched.upgrade() {
                let now = Instant::now();
                locked(&deadlines)
                    .extract_if(|_, deadline| *deadline <= now)
                    .for_each(|(leader, _)| end_group(leader));
                std::thread::sleep(POLL);
            }
        });
        Watchdog { deadlines, control: control.clone() }
    }

    /// `None` if the limit was passed. At the user's own limit it is an error.
    pub(super) fn run(&self, command: &mut Command, limit: Duration) -> Result<Option<ExitStatus>> {
        self.control.check()?;
        let program = command.get_program().to_os_string();
        let mut child =
            command.process_group(0).spawn().map_err(|error| Error::io("run", &program, error))?;
        let deadline = self.control.deadline.into_iter().fold(Instant::now() + limit, Instant::min);
        locked(&self.deadlines).insert(child.id(), deadline);
        wait_without_reaping(child.id());
        let is_in_time = locked(&self.deadlines).remove(&child.id()).is_some();
        end_group(child.id());
        let status = child.wait().map_err(|error| Error::io("wait for", &program, error))?;
        if is_in_time { Ok(Some(status)) } else { self.control.check().map(|()| None) }
    }
}

/// Until a process is reaped, its id cannot go to a stranger.
fn wait_without_reaping(child: u32) {
    let mut info = std::mem::MaybeUninit::<libc::siginfo_t>::zeroed();
    // SAFETY: `info` has room for all that the call writes.
    while unsafe { libc::waitid(libc::P_PID, child, info.as_mut_ptr(), libc::WEXITED | libc::WNOWAIT) } != 0
        && nix::errno::Errno::last() == nix::errno::Errno::EINTR
    {}
}

/// Caps the memory of each process that a command starts.
pub(super) fn cap_memory(command: &mut Command, bytes: u64) {
    use nix::sys::resource::{Resource, setrlimit};
    // SAFETY: `setrlimit` is one system call, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(move || setrlimit(Resource::RLIMIT_DATA, bytes, bytes).or(Ok(()))) };
}
