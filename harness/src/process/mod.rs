//! Starts each program in a process group of its own, and lets no group outlive its time limit or
//! repok itself.
//!
//! The user's code may start programs of its own. They join its group, so one signal ends them all.
//! A group is named by the id of its *leader*, the child that we started. Three things end a group:
//!
//! - [`finish`], once the leader has ended or is no longer wanted;
//! - the watchdog, a thread that looks for deadlines that have passed;
//! - the [`reaper`], a process that outlasts repok if repok is killed.

mod limits;
pub(crate) mod reaper;

pub(crate) use limits::{cap_memory, has_ended, wait_for_end};

use crate::control::{Control, is_interrupted};
use nix::sys::signal::{Signal, killpg};
use nix::unistd::Pid;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const WATCHDOG_POLL: Duration = Duration::from_millis(50);

/// Runs a program to its end. `None` if it passed `limit`. To pass the user's own time limit is an
/// error.
pub(crate) fn run(
    command: &mut Command,
    control: &Control,
    limit: Option<Duration>,
) -> Result<Option<ExitStatus>> {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(end_overdue_groups)));
    control.check()?;

    let mut child = start(command)?;
    let end_of_limit = limit.map(|limit| Instant::now() + limit);
    let deadline = control.deadline.into_iter().chain(end_of_limit).min();
    deadlines().insert(child.id(), deadline);

    wait_for_end(&child);
    let is_in_time = deadlines().remove(&child.id()).is_some();
    let status =
        finish(&mut child).map_err(|error| Error::io("wait for", command.get_program(), error))?;

    if !is_in_time {
        control.check()?;
        return Ok(None);
    }
    Ok(Some(status))
}

/// Starts a program, which must later be given to [`finish`].
pub(crate) fn start(command: &mut Command) -> Result<Child> {
    reaper::start();
    let child = command
        .process_group(0)
        .spawn()
        .map_err(|error| Error::io("run", command.get_program(), error))?;
    reaper::note_start(child.id());
    Ok(child)
}

/// Ends whatever is left of a child's group, and collects the child's status.
///
/// The status is collected last and only here. Until then the system cannot give the child's id to
/// another process, so no signal can hit a stranger.
pub(crate) fn finish(child: &mut Child) -> std::io::Result<ExitStatus> {
    end_group(child.id());
    reaper::note_end(child.id());
    child.wait()
}

fn end_group(leader: u32) {
    let _ = killpg(Pid::from_raw(leader as i32), Signal::SIGKILL);
}

/// The deadline of each group that [`run`] is waiting for, by its leader. The watchdog removes
/// those that it ends, which is how `run` knows that a program was late.
fn deadlines() -> MutexGuard<'static, BTreeMap<u32, Option<Instant>>> {
    static DEADLINES: Mutex<BTreeMap<u32, Option<Instant>>> = Mutex::new(BTreeMap::new());
    DEADLINES.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The watchdog. After an interrupt every group is overdue.
fn end_overdue_groups() {
    loop {
        let now = Instant::now();
        let is_interrupted = is_interrupted();

        // The lock is held while the signal is sent, so `run` cannot have let the id go.
        deadlines().retain(|&leader, deadline| {
            let is_overdue = is_interrupted || deadline.is_some_and(|deadline| deadline <= now);
            if is_overdue {
                end_group(leader);
            }
            !is_overdue
        });
        std::thread::sleep(WATCHDOG_POLL);
    }
}
