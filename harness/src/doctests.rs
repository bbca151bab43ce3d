//! Records the programs of doctests while rustdoc builds them on several threads.
//!
//! Rustdoc gives the runner a program and no name. It prints the name only when the runner has ended:
//!
//! ```text
//! test src/lib.rs - add (line 3) ... ok
//! ```
//!
//! So the runners take turns, and each waits until the one before it has been named. The records are
//! then in the order of those lines.
//!
//! From edition 2024, rustdoc builds most doctests as one *merged* program. That starts another program
//! for each doctest, with the doctest's number in a variable, and here that is the runner once more.

use crate::libtest::ResultLine;
use crate::tools::Record;
use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::time::{Duration, Instant};

/// The file with a record on each line.
const RECORDS: &str = "records";
/// Rustdoc's variable for the program that a merged one is to start. Only a merged one holds this text.
const STARTED_PROGRAM: &str = "RUSTDOC_DOCTEST_BIN_PATH";
/// Our variable for the merged program itself.
const MERGED_PROGRAM: &str = "REPOK_MERGED_DOCTESTS";

/// A name comes at once. If none does, no record is written, and their reader sees that one is missing.
const LONGEST_WAIT: Duration = Duration::from_secs(5);

/// Adds a record to those in `folder`, and keeps its program there, since rustdoc deletes it. `log` is
/// what rustdoc prints to. `runner` is this program, as cargo has started it.
pub(crate) fn record(
    mut record: Record,
    folder: &Path,
    log: &Path,
    runner: &Path,
) -> io::Result<()> {
    let path = folder.join(RECORDS);
    let mut records = File::options().append(true).create(true).open(&path)?;
    records.lock()?;

    let is_ours = |(name, _): &mut (OsString, OsString)| name == MERGED_PROGRAM;
    let merged = record.variables.extract_if(.., is_ours).next();
    if let Some((_, program)) = merged {
        record.path = program.into();
    } else {
        let kept = folder.join(fs::read_dir(folder)?.count().to_string());
        if fs::hard_link(&record.path, &kept).is_err() {
            fs::copy(&record.path, &kept)?;
        }
        record.path = kept;

        if memchr::memmem::find(&fs::read(&record.path)?, STARTED_PROGRAM.as_bytes()).is_some() {
            drop(records);
            let mut merged = record.command();
            merged
                .env(STARTED_PROGRAM, runner)
                .env(MERGED_PROGRAM, &record.path);
            return Err(merged.exec());
        }
    }

    let earlier = fs::read_to_string(&path)?.lines().count();
    let started = Instant::now();
    while named(log)? < earlier {
        if started.elapsed() > LONGEST_WAIT {
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(1));
    }
    records.write_all(format!("{}\n", serde_json::to_string(&record)?).as_bytes())
}

pub(crate) fn records_in(folder: &Path) -> Vec<Record> {
    let text = fs::read_to_string(folder.join(RECORDS)).unwrap_or_default();
    text.lines().flat_map(serde_json::from_str).collect()
}

/// How many of the doctests that are to be run have a verdict.
fn named(log: &Path) -> io::Result<usize> {
    let output = fs::read(log)?;
    let output = String::from_utf8_lossy(&output);
    let verdicts = output.lines().filter_map(ResultLine::parse);
    Ok(verdicts.filter(|it| !it.is_only_compiled()).count())
}
