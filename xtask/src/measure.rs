//! The CPU time and the memory of a command, with all the processes that it starts. Needs Linux's `/proc`.

use crate::Result;
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub struct Usage {
    pub output: String,
    pub cpu_seconds: f64,
    pub wall_seconds: f64,
    /// The largest sum of resident sets that was sampled. Shared pages count once for each process.
    pub peak_megabytes: f64,
    /// That of the command's own process.
    pub own_megabytes: f64,
    /// Whether it stopped at a limit, with exit 3.
    pub is_partial: bool,
}

pub fn measure(command: &mut Command) -> Result<Usage> {
    measure_allowing(command, &[])
}

/// These exit `codes` are no errors.
pub fn measure_allowing(command: &mut Command, codes: &[i32]) -> Result<Usage> {
    let (before, started) = (children_seconds()?, Instant::now());
    let child = command.stdout(Stdio::piped()).spawn()?;
    let (id, waiting) = (
        child.id(),
        std::thread::spawn(move || child.wait_with_output()),
    );
    let (mut peak, mut own) = (0, 0);
    while !waiting.is_finished() {
        peak = peak.max(resident_kilobytes(&id.to_string()));
        own = own.max(kilobytes(&id.to_string(), "VmHWM:"));
        std::thread::sleep(Duration::from_millis(20));
    }
    let output = waiting
        .join()
        .map_err(|_| "the waiting thread panicked")??;
    if !output.status.success()
        && !output
            .status
            .code()
            .is_some_and(|code| codes.contains(&code))
    {
        return Err(format!("{command:?} ended with {}", output.status).into());
    }
    Ok(Usage {
        is_partial: output.status.code() == Some(3),
        output: String::from_utf8(output.stdout)?,
        cpu_seconds: children_seconds()? - before,
        wall_seconds: started.elapsed().as_secs_f64(),
        own_megabytes: own as f64 * 1024.0 / 1e6,
        peak_megabytes: peak as f64 * 1024.0 / 1e6,
    })
}

fn children_seconds() -> Result<f64> {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN)?;
    Ok((usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

fn kilobytes(process: &str, field: &str) -> u64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    status
        .lines()
        .find_map(|line| {
            line.strip_prefix(field)?
                .trim_end_matches("kB")
                .trim()
                .parse()
                .ok()
        })
        .unwrap_or(0)
}

fn resident_kilobytes(process: &str) -> u64 {
    let threads = fs::read_dir(format!("/proc/{process}/task"))
        .into_iter()
        .flatten()
        .flatten();
    let children: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok())
        .collect();
    kilobytes(process, "VmRSS:")
        + children
            .split_whitespace()
            .map(resident_kilobytes)
            .sum::<u64>()
}
