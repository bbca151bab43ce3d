//! Starts each program in a process group of its own, and lets no group outlive its limit or repok itself.

use crate::{Control, reaper};
use nix::libc;
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::io::{Read, Seek};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const POLL: Duration = Duration::from_millis(50);

/// When each group that is being waited for is to be ended, by its leader. One that has been ended is not listed.
static DEADLINES: Mutex<BTreeMap<u32, Option<Instant>>> = Mutex::new(BTreeMap::new());

fn deadlines() -> MutexGuard<'static, BTreeMap<u32, Option<Instant>>> {
    DEADLINES.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn end_group(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
}

fn watch() {
    loop {
        let (now, is_interrupted) = (Instant::now(), crate::control::is_interrupted());
        let is_due = |deadline: Option<Instant>| {
            is_interrupted || deadline.is_some_and(|deadline| deadline <= now)
        };
        deadlines()
            .extract_if(.., |_, deadline| is_due(*deadline))
            .for_each(|(leader, _)| end_group(leader));
        std::thread::sleep(POLL);
    }
}

pub(crate) fn start(command: &mut Command) -> Result<Child> {
    reaper::start();
    let child = command.process_group(0).spawn();
    child
        .inspect(|child| reaper::tell(child.id(), true))
        .map_err(|error| Error::io("run", command.get_program(), error))
}

/// Ends whatever is left of a child's group. Until the child is reaped here, its id cannot go to a stranger.
pub(crate) fn finish(child: &mut Child) -> std::io::Result<ExitStatus> {
    end_group(child.id());
    reaper::tell(child.id(), false);
    child.wait()
}

/// `None` if the limit was passed. At the user's own limit it is an error.
pub(crate) fn run(
    command: &mut Command,
    control: &Control,
    limit: Option<Duration>,
) -> Result<Option<ExitStatus>> {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(watch)));
    control.check()?;
    let mut child = start(command)?;
    deadlines().insert(
        child.id(),
        control
            .deadline
            .into_iter()
            .chain(limit.map(|limit| Instant::now() + limit))
            .min(),
    );
    has_ended(&child, true);
    let is_in_time = deadlines().remove(&child.id()).is_some();
    let status =
        finish(&mut child).map_err(|error| Error::io("wait for", command.get_program(), error))?;
    if is_in_time {
        Ok(Some(status))
    } else {
        control.check().map(|()| None)
    }
}

pub(crate) fn read_back(mut file: std::fs::File) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.rewind()
        .and_then(|()| file.read_to_end(&mut bytes))
        .map(|_| bytes)
}

/// It leaves the child to be reaped.
pub(crate) fn has_ended(child: &Child, waits: bool) -> bool {
    let mut info = std::mem::MaybeUninit::<libc::siginfo_t>::zeroed();
    let options = libc::WEXITED | libc::WNOWAIT | if waits { 0 } else { libc::WNOHANG };
    // SAFETY: `info` has room for all that the call writes.
    while unsafe { libc::waitid(libc::P_PID, child.id(), info.as_mut_ptr(), options) } != 0
        && nix::errno::Errno::last() == nix::errno::Errno::EINTR
    {}
    // SAFETY: it was zeroed, and the call writes a whole one or nothing.
    unsafe { info.assume_init().si_pid() != 0 }
}

/// Caps the memory of each process that a command starts. None leaves a core file.
pub(crate) fn cap_memory(command: &mut Command, bytes: u64) {
    use nix::sys::resource::{Resource, setrlimit};
    let limit = move || {
        // Either call fails only where a lower limit is in force already.
        let _ = (
            setrlimit(Resource::RLIMIT_DATA, bytes, bytes),
            setrlimit(Resource::RLIMIT_CORE, 0, 0),
        );
        Ok(())
    };
    // SAFETY: `setrlimit` is one system call, which takes no lock and allocates nothing.
    unsafe { command.pre_exec(limit) };
}
