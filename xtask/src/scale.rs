//! Each command on a job of its usual size, and on one of ten times that.

use crate::measure::Usage;
use crate::{Bench, Result};
use std::fs;
use std::path::Path;

const PAIR: &str = "pub struct Pair { low: u32, high: u32 }
impl Pair {
    fn rep_ok(&self) -> bool { if self.low % 2 == 0 { self.low <= self.high } else { self.high > 9 } }
    pub fn widen(&mut self, by: u8) { if by > 4 && self.high % 3 == 0 { self.high += u32::from(by) } }
}";
/// Each builds on the ones before it.
const OF_TESTS: [&str; 13] = [
    "run run.db SUBJECT",
    "generate suite.db SUBJECT",
    "generate 1.db SUBJECT --shard 1/1",
    "merge merged.db 1.db",
    "reduce suite.db -c counting+args --keep 10%",
    "reduce suite.db -c routine",
    "reduce suite.db -c mutation",
    "mutate suite.db",
    "test suite.db",
    "show suite.db --suite routine",
    "report suite.db --format html",
    "export suite.db --suite full --format jsonl -o all.jsonl",
    "import imported.db all.jsonl",
];
const OF_FUNCTIONS: [&str; 5] = [
    "mutate --list",
    "mutate own.db --matrix --no-reuse",
    "reduce own.db -c mutation",
    "report own.db --format html",
    "strengthen own.db --inputs 20000 --max-queries 0 --message-format json",
];

pub fn scale(bench: &Bench) -> Result {
    println!("CPU seconds and megabytes of repok's own process, at 100,000 tests and at 1,000,000");
    compare(&OF_TESTS, |factor| {
        let subject = format!(
            "--scope 9 --bound Pair.low=0..=9 --bound Pair.high=10..{}",
            10 + 1000 * factor
        );
        let (folder, lines) = (
            write(bench, &format!("pair-{factor}"), PAIR)?,
            OF_TESTS.map(|line| line.replace("SUBJECT", &subject)),
        );
        // The builds are the same at both sizes, and are left out.
        run(bench, &folder, &lines)?;
        fs::read_dir(&folder)?
            .flatten()
            .filter(|file| file.path().extension().is_some_and(|own| own == "db"))
            .try_for_each(|file| fs::remove_file(file.path()))?;
        run(bench, &folder, &lines)
    })?;
    println!("The same with the builds, at 50 functions with a test each and at 500");
    compare(&OF_FUNCTIONS, |factor| {
        let function = |n| {
            format!(
                "pub fn f{n}(x: u32) -> u32 {{ if x > {n} {{ x - {n} }} else {{ x + 1 }} }}\n#[test] fn t{n}() {{ assert_eq!(f{n}({n} + 7), 7) }}\n"
            )
        };
        let source = String::from_iter((2..2 + 50 * factor).map(function));
        run(
            bench,
            &write(bench, &format!("many-{factor}"), &source)?,
            &OF_FUNCTIONS.map(String::from),
        )
    })
}

fn write(bench: &Bench, name: &str, source: &str) -> Result<std::path::PathBuf> {
    let folder = bench.scratch.path().join(name);
    fs::create_dir_all(folder.join("src"))?;
    fs::write(
        folder.join("Cargo.toml"),
        "[package]\nname = \"subject\"\nedition = \"2024\"\n",
    )?;
    fs::write(folder.join("src/lib.rs"), source)?;
    Ok(folder)
}

fn run(bench: &Bench, folder: &Path, lines: &[String]) -> Result<Vec<Usage>> {
    lines.iter().map(|line| bench.repok(folder, line)).collect()
}

fn compare(lines: &[&str], at: impl Fn(u32) -> Result<Vec<Usage>>) -> Result {
    for ((line, usual), large) in lines.iter().zip(at(1)?).zip(at(10)?) {
        let (seconds, megabytes) = (
            [usual.cpu_seconds, large.cpu_seconds],
            [usual.own_megabytes, large.own_megabytes],
        );
        println!(
            "  {line:58.58} {seconds:6.2?} {:4.1} times {megabytes:4.0?}",
            seconds[1] / seconds[0]
        );
    }
    Ok(())
}
