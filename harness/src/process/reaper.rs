//! A second process, which ends the process groups that repok leaves behind if it is killed.
//!
//! Nothing can run in repok after a `SIGKILL`, and a mutant that loops would then spin for ever. So
//! repok starts its own program once more, under the name [`NAME`], with a pipe for its input. It
//! sends a message whenever a group starts or ends. However repok ends, the system closes the pipe,
//! and the reaper ends the groups that it has seen start and not end.
//!
//! A message is one `u32`: the id of the group's leader, shifted left, with [`STARTED`] or without.

use super::end_group;
use std::collections::HashSet;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::OnceLock;

pub(crate) const NAME: &str = "repok-reaper";
const STARTED: u32 = 1;

/// It holds `None` if the reaper could not be started. repok then works without one.
static PIPE: OnceLock<Option<ChildStdin>> = OnceLock::new();

/// The reaper's own `main`.
pub(crate) fn serve() {
    let mut input = std::io::stdin().lock();
    let mut running = HashSet::new();
    let mut bytes = [0; 4];
    while input.read_exact(&mut bytes).is_ok() {
        let message = u32::from_ne_bytes(bytes);
        let leader = message >> 1;
        if message & STARTED != 0 {
            running.insert(leader);
        } else {
            running.remove(&leader);
        }
    }

    for leader in running {
        end_group(leader);
    }
}

/// Starts the reaper, unless that has been done.
pub(super) fn start() {
    PIPE.get_or_init(|| {
        let mut command = Command::new(std::env::current_exe().ok()?);
        // In a group of its own, it is spared the signal that a terminal sends to repok's.
        command
            .arg0(NAME)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().ok()?.stdin
    });
}

pub(super) fn note_start(leader: u32) {
    send(leader << 1 | STARTED);
}

pub(super) fn note_end(leader: u32) {
    send(leader << 1);
}

/// A pipe never splits a write this short, so threads need no lock.
fn send(message: u32) {
    if let Some(mut pipe) = PIPE.get().and_then(Option::as_ref) {
        let _ = pipe.write_all(&message.to_ne_bytes());
    }
}
