//! The memory of exporting and importing a million rows.

use crate::{Bench, Result};
use std::io::Write;

const ROWS: u64 = 1_000_000;

pub fn rows(bench: &Bench) -> Result {
    let study = bench.study("search-tree")?;
    bench.repok(
        &study,
        "generate suite.db --routine insert --scope 8 --bound i32=1..=12 --bound insert.key=1",
    )?;
    let step = |name: &str, line: String| {
        let usage = bench.repok(&study, &line)?;
        println!(
            "  {name:22} {:5.1} CPU s, {:3.0} MB, {:3.0} MB with its workers",
            usage.cpu_seconds, usage.own_megabytes, usage.peak_megabytes
        );
        Result::Ok(())
    };
    // The files stand outside the crate, so that they are not copied with it.
    let round_trip = |kind: &str, database: &str, format: &str| {
        let (first, again) = (format!("../{kind}.{format}"), format!("../again.{format}"));
        step(
            &format!("export {first}"),
            format!("export {database} --suite full --format {format} -o {first}"),
        )?;
        step(
            &format!("import {first}"),
            format!("import {first}.db {first}"),
        )?;
        bench.repok(
            &study,
            &format!("export {first}.db --suite full --format {format} -o {again}"),
        )?;
        let bytes = std::fs::read(study.join(first))?;
        println!(
            "  {} lines",
            bytes.iter().filter(|&&byte| byte == b'\n').count()
        );
        if bytes == std::fs::read(study.join(again))? {
            Result::Ok(())
        } else {
            Err("the second export differs".into())
        }
    };
    ["jsonl", "csv"]
        .into_iter()
        .try_for_each(|format| round_trip("tests", "suite.db", format))?;

    let write = |name: &str, header: &str, row: &dyn Fn(u64) -> String| {
        let mut file = std::io::BufWriter::new(std::fs::File::create(study.join(name))?);
        writeln!(file, "{header}")
            .and_then(|()| (0..ROWS).try_for_each(|n| writeln!(file, "{}", row(n))))
    };
    write("m.csv", "test,mutant", &|n| {
        format!("test_{},mutant_{}", n / 200, n * 7919 % 20_011)
    })?;
    write("t.csv", "test,trace", &|n| {
        format!("test_{n},a{} b{} c{} a{}", n % 7, n % 101, n % 13, n % 2)
    })?;
    for (kind, file) in [("matrix", "m.csv"), ("traces", "t.csv")] {
        bench.repok(&study, &format!("import {file}.db {file}"))?;
        round_trip(kind, &format!("{file}.db"), "csv")?;
    }
    Ok(())
}
