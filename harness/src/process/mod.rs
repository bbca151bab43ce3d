//! Starts each program in a process group of its own, and lets no group outlive its time limit or
//! repok itself.
//!
//! The user's code may start programs of its own. They join its group, so one signal ends them all.
//! A group is named by the id of its *leader*, the child that we started. Three things end a group:
//!
//! - [`finish`], once the leader has ended or is no longer wanted;
//! - the watchdog, a thread that looks for deadlines that have passed, and for too much memory;
//! - the [`reaper`], a process that outlasts repok if repok is killed.

#[cfg(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
pub(crate) mod filters;
#[cfg(not(all(
    target_os = "linux",
    any(target_arch = "x86_64", target_arch = "aarch64")
)))]
pub(crate) mod filters {
    pub(crate) fn filters() -> Result<Vec<repok_model::protocol::Filter>, String> {
        Err("that takes Linux on x86-64 or 64-bit ARM".into())
    }
}
pub(crate) mod cores;
mod limits;
pub(crate) mod reaper;
pub(crate) mod resident;

pub(crate) use limits::{cap_memory, has_ended, wait_for_end};

use crate::control::{Control, is_interrupted};
use cores::Core;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use repok_model::{Error, Result};
use resident::Census;
use std::collections::BTreeMap;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitStatus};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, Once, PoisonError};
use std::time::{Duration, Instant};

const WATCHDOG_POLL: Duration = Duration::from_millis(50);

/// How a program has ended.
pub(crate) struct Ended {
    /// `None` if it passed its limit of time.
    pub(crate) status: Option<ExitStatus>,
    /// The most memory that one of its processes was seen to use, in bytes.
    pub(crate) memory: u64,
}

/// What the watchdog knows of a group.
struct Watched {
    /// When its own limit ends.
    deadline: Option<Instant>,
    /// When that of the user's whole command does.
    last_moment: Option<Instant>,
    /// The bytes that each of its processes may use.
    memory_limit: Option<u64>,
    most_memory: u64,
    /// Most programs end before the watchdog comes by a second time, and need no measuring.
    was_seen: bool,
    /// It is given back once none of the group's threads wants to run.
    core: Option<Arc<Core>>,
}

/// What a program may use beside time.
#[derive(Default)]
pub(crate) struct Allowance {
    /// The bytes of each of its processes.
    pub(crate) memory: Option<u64>,
    pub(crate) core: Option<Arc<Core>>,
}

/// Runs a program to its end. `None` if it passed `limit`. To pass the user's own time limit is an
/// error.
pub(crate) fn run(
    command: &mut Command,
    control: &Control,
    limit: Option<Duration>,
) -> Result<Option<ExitStatus>> {
    Ok(run_measured(command, control, limit, Allowance::default())?.status)
}

/// As [`run`], but the program is also killed if one of its processes uses more memory than it may.
pub(crate) fn run_measured(
    command: &mut Command,
    control: &Control,
    limit: Option<Duration>,
    allowance: Allowance,
) -> Result<Ended> {
    static WATCHDOG: Once = Once::new();
    WATCHDOG.call_once(|| drop(std::thread::spawn(watch_groups)));
    control.check()?;

    let mut child = start(command)?;
    let watched = Watched {
        deadline: limit.map(|limit| Instant::now() + limit),
        last_moment: control.deadline,
        memory_limit: allowance.memory,
        core: allowance.core,
        most_memory: 0,
        was_seen: false,
    };
    groups().insert(child.id(), watched);

    wait_for_end(&child);
    let in_time = groups().remove(&child.id());
    let status =
        finish(&mut child).map_err(|error| Error::io("wait for", command.get_program(), error))?;

    if in_time.is_none() {
        control.check()?;
    }
    Ok(Ended {
        status: in_time.is_some().then_some(status),
        memory: in_time.map_or(0, |watched| watched.most_memory),
    })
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

/// Each group that [`run`] is waiting for, by its leader. The watchdog removes those that are
/// overdue, which is how `run` knows that a program was late.
fn groups() -> MutexGuard<'static, BTreeMap<u32, Watched>> {
    static GROUPS: Mutex<BTreeMap<u32, Watched>> = Mutex::new(BTreeMap::new());
    GROUPS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The watchdog. It holds the lock while it sends a signal, so `run` cannot have let the id go.
fn watch_groups() {
    let mut census = Census::default();
    loop {
        end_overdue_groups();
        look_at_usage(&mut census);
        std::thread::sleep(WATCHDOG_POLL);
    }
}

/// After an interrupt every group is overdue.
fn end_overdue_groups() {
    let now = Instant::now();
    let is_interrupted = is_interrupted();
    groups().retain(|&leader, watched| {
        let deadline = watched
            .deadline
            .into_iter()
            .chain(watched.last_moment)
            .min();
        let is_overdue = is_interrupted || deadline.is_some_and(|deadline| deadline <= now);
        if is_overdue {
            end_group(leader);
        }
        !is_overdue
    });
}

/// Ends the groups that use too much memory, and takes the core from those that only wait.
fn look_at_usage(census: &mut Census) {
    let mut is_census_new = false;
    let mut groups = groups();
    let mut busy = Vec::new();
    for (&leader, watched) in groups.iter_mut() {
        let was_seen = std::mem::replace(&mut watched.was_seen, true);
        let Some(limit) = watched.memory_limit.filter(|_| was_seen) else {
            continue;
        };
        if !std::mem::replace(&mut is_census_new, true) {
            census.renew();
        }

        match &watched.core {
            Some(core) if census.family(leader).all(resident::is_waiting) => core.give_back(),
            Some(_) => busy.push(&mut watched.deadline),
            None => {}
        }

        for process in census.family(leader) {
            let used = resident::bytes_used(process);
            watched.most_memory = watched.most_memory.max(used);
            if used > limit {
                let _ = kill(Pid::from_raw(process as i32), Signal::SIGKILL);
                end_group(leader);
            }
        }
    }
    make_up_for_crowding(busy);
}

/// Programs that have waited may all wake at once. Each then gets only a share of a core, and its clock
/// must run slower by as much.
fn make_up_for_crowding(deadlines: Vec<&mut Option<Instant>>) {
    static CORES: LazyLock<usize> =
        LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

    let count = deadlines.len();
    let without_core = count.saturating_sub(*CORES);
    for deadline in deadlines.into_iter().flatten() {
        *deadline += WATCHDOG_POLL * without_core as u32 / count as u32;
    }
}
