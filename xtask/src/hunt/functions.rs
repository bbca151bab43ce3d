//! How much of a mature crate is tested, and what is said to be wrong with it.
//!
//! Each finding is printed, since only a reader can tell a bug from a false alarm.

use super::{described, hunt, is_wanted, lay_out};
use crate::Result;
use crate::bench::Bench;
use crate::published::{HUMANTIME, Release, SEMVER, STRSIM};

const CRATES: [Release; 10] = [
    Release::new("arrayvec", "0.7.6"),
    Release::new("bit-vec", "0.8.0"),
    Release::new("bytesize", "1.3.3"),
    Release::new("hex", "0.4.3"),
    HUMANTIME,
    Release::new("lru", "0.12.5"),
    Release::new("num-integer", "0.1.46"),
    SEMVER,
    Release::new("shlex", "1.3.0"),
    STRSIM,
];

pub fn functions(bench: &Bench) -> Result {
    for release in CRATES.iter().filter(|release| is_wanted(release.name)) {
        let label = format!("{} {}", release.name, release.version);
        let hunted = lay_out(bench, release, |_| {}).and_then(|folder| hunt(bench, &folder));
        let hunted = match hunted {
            Ok(hunted) => hunted,
            Err(error) => {
                println!("{label}: {error}");
                continue;
            }
        };

        let [tested, functions, covered, branches] =
            ["tested", "functions", "covered", "branches"].map(|key| &hunted.summary[key]);
        println!(
            "{label}: {tested} of {functions} functions, {covered} of {branches} branches, {:.0} s",
            hunted.summary["seconds"].as_f64().unwrap_or_default()
        );
        for finding in &hunted.findings {
            println!("{}", described(finding));
        }
    }
    Ok(())
}
