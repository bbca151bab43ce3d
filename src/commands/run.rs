//! `repok run`: generates, reduces and scores tests, and advises a suite to keep.

use crate::console::Console;
use crate::flags::{BaselineFlags, OracleFlag, ShardFlag, SubjectFlags};
use clap::value_parser;
use repok_engine::Context;
use repok_engine::jobs::run::{self, Options, Search, ThreadBounds, Unwritten};
use repok_engine::shell::shell_word;
use repok_model::Result;
use repok_model::suite::RECOMMENDED;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// Write the recommended suite as tests; several types need a folder
    ///
    /// A path that does not end in .rs is a folder, which gets a file for each subject. The written
    /// tests are run against the mutants, to show that they keep the kills.
    #[arg(long, short, value_name = "FILE", conflicts_with = "shard")]
    output: Option<PathBuf>,
    /// What counts as a kill
    #[arg(long, default_value = "result")]
    oracle: OracleFlag,
    /// Call each type that can be shared from N threads, under every schedule
    ///
    /// It reports panics, deadlocks, and results that no order of the same calls gives.
    #[arg(long, value_name = "N", value_parser = value_parser!(u8).range(2..=4),
          conflicts_with_all = ["output", "shard", "from_tests"])]
    threads: Option<u8>,
    /// How often a schedule may interrupt a thread
    #[arg(long, value_name = "K", default_value = "2", requires = "threads",
          value_parser = value_parser!(u32).range(1..=8))]
    preemptions: u32,
    /// Start from the calls that the crate's own tests make, and change their arguments
    #[arg(long, conflicts_with_all = ["output", "shard"])]
    from_tests: bool,
    #[command(flatten)]
    pub shard: ShardFlag,
    #[command(flatten)]
    baseline: BaselineFlags,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let search = match arguments.threads {
        Some(threads) => Search::Threads(ThreadBounds {
            threads: threads.into(),
            preemptions: arguments.preemptions,
        }),
        None if arguments.from_tests => Search::FromTests,
        None => Search::Usual,
    };
    let options = Options {
        search,
        database: arguments.database,
        output: arguments.output,
        oracle: arguments.oracle.into(),
        baseline: arguments.baseline.options(),
        subject: arguments.subject.options(),
    };
    if let Some(unwritten) = run::run(context, &options)?.unwritten {
        advise(console, &unwritten);
    }
    Ok(())
}

/// Ends with the commands that are likely to come next.
fn advise(console: Console, unwritten: &Unwritten) {
    let path = shell_word(&unwritten.database);

    // Each subject needs a file of its own, and any folder takes those.
    let output = if unwritten.subjects > 1 {
        "src"
    } else if unwritten.is_for_tests_folder {
        "tests/repok.rs"
    } else {
        "src/repok_tests.rs"
    };
    let write = if unwritten.is_only_one {
        format!("repok export {path} --suite {RECOMMENDED} -o {output}")
    } else {
        format!("add -o {output} to this command")
    };

    console.say(&format!(
        "\nWrite it as tests: {write}\n\
         See the report:    repok report {path} --format html -o report.html\n\
         List the mutants:  repok report {path} --table mutants"
    ));
}
