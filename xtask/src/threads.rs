//! `repok run --threads 2` on published crates with known faults, and on their fixed versions.

use crate::Result;
use crate::bench::Bench;
use crate::measure::measure_allowing;
use crate::published::Release;
use std::process::Stdio;

/// The flags name stm's type, which is private.
const RELEASES: [(Release, &str); 4] = [
    (Release::new("stm", "0.2.3"), "--type ControlBlock"),
    (Release::new("stm", "0.2.4"), "--type ControlBlock"),
    (Release::new("threadpool", "1.7.0"), ""),
    (Release::new("threadpool", "1.7.1"), ""),
];

pub fn threads(bench: &Bench) -> Result {
    for (release, flags) in &RELEASES {
        let folder = release.fetch(bench)?;
        let mut command = bench.command(&folder, &format!("run --threads 2 {flags}"));
        let usage = measure_allowing(command.stderr(Stdio::null()), &[1])?;

        let Release { name, version } = release;
        println!(
            "{name} {version}, in {:.0} CPU seconds:\n{}",
            usage.cpu_seconds, usage.output
        );
    }
    Ok(())
}
