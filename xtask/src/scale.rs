//! Each command on a job of its usual size, and on one of ten times that.

use crate::Result;
use crate::bench::Bench;
use crate::measure::Usage;
use std::fs;
use std::path::{Path, PathBuf};

/// A type whose number of tests grows in step with the bound on `high`.
const PAIR: &str = "pub struct Pair { low: u32, high: u32 }
impl Pair {
    fn rep_ok(&self) -> bool { if self.low % 2 == 0 { self.low <= self.high } else { self.high > 9 } }
    pub fn widen(&mut self, by: u8) { if by > 4 && self.high % 3 == 0 { self.high += u32::from(by) } }
}";

/// The commands whose work grows with the number of tests. Each builds on the ones before it.
const TEST_COMMANDS: [&str; 13] = [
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

/// The commands whose work grows with the size of the crate.
const FUNCTION_COMMANDS: [&str; 5] = [
    "mutate --list",
    "mutate own.db --matrix --no-reuse",
    "reduce own.db -c mutation",
    "report own.db --format html",
    "strengthen own.db --inputs 20000 --max-queries 0 --message-format json",
];

pub fn scale(bench: &Bench) -> Result {
    println!("CPU seconds and megabytes of repok's own process, at 100,000 tests and at 1,000,000");
    let usual = with_many_tests(bench, 1)?;
    let large = with_many_tests(bench, 10)?;
    print_comparison(&TEST_COMMANDS, &usual, &large);

    println!("The same with the builds, at 50 functions with a test each and at 500");
    let usual = with_many_functions(bench, 1)?;
    let large = with_many_functions(bench, 10)?;
    print_comparison(&FUNCTION_COMMANDS, &usual, &large);
    Ok(())
}

/// Measures each of [`TEST_COMMANDS`] on `factor` times 100,000 tests.
fn with_many_tests(bench: &Bench, factor: u32) -> Result<Vec<Usage>> {
    let folder = write_crate(bench, &format!("pair-{factor}"), PAIR)?;
    let end = 10 + 1000 * factor;
    let subject = format!("--scope 9 --bound Pair.low=0..=9 --bound Pair.high=10..{end}");
    let commands = TEST_COMMANDS.map(|command| command.replace("SUBJECT", &subject));

    // The builds are the same at both sizes, so a first pass gets them out of the way.
    run_each(bench, &folder, &commands)?;
    remove_databases(&folder)?;

    run_each(bench, &folder, &commands)
}

/// Measures each of [`FUNCTION_COMMANDS`] on `factor` times 50 functions.
fn with_many_functions(bench: &Bench, factor: u32) -> Result<Vec<Usage>> {
    let source: String = (2..2 + 50 * factor).map(function_with_test).collect();
    let folder = write_crate(bench, &format!("many-{factor}"), &source)?;
    run_each(bench, &folder, &FUNCTION_COMMANDS.map(String::from))
}

/// The test takes only one of the branches, which leaves work for `strengthen`.
fn function_with_test(n: u32) -> String {
    format!(
        "pub fn f{n}(x: u32) -> u32 {{ if x > {n} {{ x - {n} }} else {{ x + 1 }} }}\n\
         #[test] fn t{n}() {{ assert_eq!(f{n}({n} + 7), 7) }}\n"
    )
}

fn write_crate(bench: &Bench, name: &str, source: &str) -> Result<PathBuf> {
    let folder = bench.scratch().join(name);
    let manifest = "[package]\nname = \"subject\"\nedition = \"2024\"\n";

    fs::create_dir_all(folder.join("src"))?;
    fs::write(folder.join("Cargo.toml"), manifest)?;
    fs::write(folder.join("src/lib.rs"), source)?;
    Ok(folder)
}

fn run_each(bench: &Bench, folder: &Path, commands: &[String]) -> Result<Vec<Usage>> {
    commands
        .iter()
        .map(|command| bench.repok(folder, command))
        .collect()
}

fn remove_databases(folder: &Path) -> Result {
    for file in fs::read_dir(folder)?.flatten() {
        let path = file.path();
        if path.extension().is_some_and(|extension| extension == "db") {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

fn print_comparison(commands: &[&str], usual: &[Usage], large: &[Usage]) {
    for ((command, usual), large) in commands.iter().zip(usual).zip(large) {
        let seconds = [usual.cpu_seconds, large.cpu_seconds];
        let growth = large.cpu_seconds / usual.cpu_seconds;
        let megabytes = [usual.main_megabytes, large.main_megabytes];
        println!("  {command:58.58} {seconds:6.2?} {growth:4.1} times {megabytes:4.0?}");
    }
}
