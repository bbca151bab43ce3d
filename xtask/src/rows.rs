//! The memory of exporting and importing a million rows.

use crate::Result;
use crate::bench::Bench;
use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

const ROWS: u64 = 1_000_000;

pub fn rows(bench: &Bench) -> Result {
    let study = bench.study("search-tree")?;
    bench.repok(
        &study,
        "generate suite.db --routine insert --scope 8 --bound i32=1..=12 --bound insert.key=1",
    )?;
    for format in ["jsonl", "csv"] {
        round_trip(bench, &study, "suite.db", "tests", format)?;
    }

    // These stand for what another tool might write: a kill matrix, and traces.
    write_csv(&study.join("m.csv"), "test,mutant", |n| {
        format!("test_{},mutant_{}", n / 200, n * 7919 % 20_011)
    })?;
    write_csv(&study.join("t.csv"), "test,trace", |n| {
        format!("test_{n},a{} b{} c{} a{}", n % 7, n % 101, n % 13, n % 2)
    })?;
    for (kind, file) in [("matrix", "m.csv"), ("traces", "t.csv")] {
        let database = format!("{file}.db");
        bench.repok(&study, &format!("import {database} {file}"))?;
        round_trip(bench, &study, &database, kind, "csv")?;
    }
    Ok(())
}

/// Measures an export to a file named after `kind`, and the import of that file. Then checks that
/// nothing was lost, by exporting once more.
fn round_trip(bench: &Bench, study: &Path, database: &str, kind: &str, format: &str) -> Result {
    // The files stand outside the crate, so that they are not copied with it.
    let first = format!("../{kind}.{format}");
    let second = format!("../again.{format}");
    let imported = format!("{first}.db");
    let export = |database: &str, file: &str| {
        format!("export {database} --suite full --format {format} -o {file}")
    };

    let steps = [
        (format!("export {first}"), export(database, &first)),
        (
            format!("import {first}"),
            format!("import {imported} {first}"),
        ),
    ];
    for (name, command) in steps {
        let usage = bench.repok(study, &command)?;
        println!(
            "  {name:22} {:5.1} CPU s, {:3.0} MB, {:3.0} MB with its workers",
            usage.cpu_seconds, usage.main_megabytes, usage.peak_megabytes
        );
    }
    bench.repok(study, &export(&imported, &second))?;

    let bytes = fs::read(study.join(first))?;
    let lines = bytes.iter().filter(|&&byte| byte == b'\n').count();
    println!("  {lines} lines");
    if bytes != fs::read(study.join(second))? {
        return Err("the second export differs".into());
    }
    Ok(())
}

fn write_csv(path: &Path, header: &str, row: impl Fn(u64) -> String) -> Result {
    let mut file = BufWriter::new(File::create(path)?);
    writeln!(file, "{header}")?;
    for n in 0..ROWS {
        writeln!(file, "{}", row(n))?;
    }
    Ok(file.flush()?)
}
