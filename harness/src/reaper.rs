//! A second process, which ends the process groups that repok leaves behind if it is killed.

use std::collections::HashSet;
use std::io::{Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{ChildStdin, Command, Stdio};
use std::sync::OnceLock;

pub(crate) const NAME: &str = "repok-reaper";

/// The reaper sees this close when repok ends, however it ends.
static PIPE: OnceLock<Option<ChildStdin>> = OnceLock::new();

pub(crate) fn start() {
    PIPE.get_or_init(|| {
        let mut command = Command::new(std::env::current_exe().ok()?);
        command
            .arg0(NAME)
            .process_group(0)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.spawn().ok()?.stdin
    });
}

/// A write this short is never split, so threads need no lock.
pub(crate) fn tell(leader: u32, is_running: bool) {
    if let Some(mut pipe) = PIPE.get().and_then(Option::as_ref) {
        let _ = pipe.write_all(&(leader << 1 | u32::from(is_running)).to_ne_bytes());
    }
}

pub(crate) fn keep() {
    let (mut input, mut message, mut running) = (std::io::stdin().lock(), [0; 4], HashSet::new());
    while input.read_exact(&mut message).is_ok() {
        match u32::from_ne_bytes(message) {
            word if word & 1 == 1 => running.insert(word >> 1),
            word => running.remove(&(word >> 1)),
        };
    }
    running.into_iter().for_each(crate::process::end_group);
}
