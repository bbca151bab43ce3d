//! The CPU time and the memory of a command, with all the processes that it starts.
//!
//! Memory is sampled from `/proc` while the command runs, so this needs Linux.

use crate::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::process::{Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// The exit code with which repok says that it stopped at a limit.
pub const EXIT_PARTIAL: i32 = 3;

const SAMPLING_INTERVAL: Duration = Duration::from_millis(20);

/// What a command printed, and what it took.
pub struct Usage {
    pub output: String,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The largest sum of resident sets that was sampled. Shared pages count once for each process.
    pub peak_megabytes: f64,
    /// The largest resident set of the command's main process, without its children.
    pub main_megabytes: f64,
    pub status: ExitStatus,
}

impl Usage {
    /// Whether the command stopped at a limit.
    pub fn is_partial(&self) -> bool {
        self.status.code() == Some(EXIT_PARTIAL)
    }
}

/// Runs a command that has to succeed.
pub fn measure(command: &mut Command) -> Result<Usage> {
    measure_allowing(command, &[])
}

/// Runs a command that has to succeed, or to exit with one of `allowed_codes`.
pub fn measure_allowing(command: &mut Command, allowed_codes: &[i32]) -> Result<Usage> {
    let usage = measure_regardless(command)?;

    let code = usage.status.code();
    let is_allowed = code.is_some_and(|code| allowed_codes.contains(&code));
    if !usage.status.success() && !is_allowed {
        return Err(format!("{command:?} ended with {}", usage.status).into());
    }
    Ok(usage)
}

/// Runs a command that may end in any way.
pub fn measure_regardless(command: &mut Command) -> Result<Usage> {
    let cpu_seconds_before = children_cpu_seconds()?;
    let started = Instant::now();
    let child = command.stdout(Stdio::piped()).spawn()?;
    let process = child.id().to_string();

    // Another thread drains the output and waits, which leaves this one free to take samples.
    let waiting = thread::spawn(move || child.wait_with_output());
    let mut peak_kilobytes = 0;
    let mut main_kilobytes = 0;
    while !waiting.is_finished() {
        peak_kilobytes = peak_kilobytes.max(resident_kilobytes(&process));
        main_kilobytes = main_kilobytes.max(status_kilobytes(&process, "VmHWM:"));
        thread::sleep(SAMPLING_INTERVAL);
    }
    let output = waiting
        .join()
        .map_err(|_| "the waiting thread panicked")??;

    Ok(Usage {
        output: String::from_utf8(output.stdout)?,
        cpu_seconds: children_cpu_seconds()? - cpu_seconds_before,
        wall_seconds: started.elapsed().as_secs_f64(),
        peak_megabytes: megabytes(peak_kilobytes),
        main_megabytes: megabytes(main_kilobytes),
        status: output.status,
    })
}

/// The CPU time of all the processes that have been started from this one and have ended.
fn children_cpu_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    let time = usage.user_time() + usage.system_time();
    Ok(time.num_microseconds() as f64 / 1e6)
}

/// The resident sets of a process and of all its descendants, added up.
fn resident_kilobytes(process: &str) -> u64 {
    // Linux lists a child under the thread that started it.
    let mut children = String::new();
    if let Ok(threads) = fs::read_dir(format!("/proc/{process}/task")) {
        for thread in threads.flatten() {
            children += &fs::read_to_string(thread.path().join("children")).unwrap_or_default();
        }
    }

    let of_process = status_kilobytes(process, "VmRSS:");
    let of_children: u64 = children.split_whitespace().map(resident_kilobytes).sum();
    of_process + of_children
}

/// The number in a line such as `VmRSS:  1234 kB`, or 0 if the process has ended.
fn status_kilobytes(process: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    status
        .lines()
        .filter_map(|line| line.strip_prefix(field))
        .find_map(|size| size.trim_end_matches("kB").trim().parse().ok())
        .unwrap_or(0)
}

/// A kilobyte of `/proc` is 1,024 bytes, and a megabyte of the figures is a million.
fn megabytes(kilobytes: u64) -> f64 {
    kilobytes as f64 * 1024.0 / 1e6
}
