//! `repok export`: writes a suite as `#[test]` functions, as data, or for nextest.

use crate::console::Console;
use crate::flags::StoredFlags;
use repok_data::rows;
use repok_engine::Context;
use repok_engine::jobs::export::{self, Destination, Options, Sink, Style};
use repok_engine::output::write_output;
use repok_engine::shell::shell_word;
use repok_model::cargo::OwnTest;
use repok_model::{Result, counted};
use serde_json::json;
use std::path::{Path, PathBuf};

#[derive(clap::Args)]
pub struct Arguments {
    /// The suite to write
    #[arg(long, value_name = "NAME")]
    suite: String,
    /// What to write it as
    #[arg(long, default_value = "rust")]
    format: Format,
    /// The file to write; for Rust, also a folder that gets a file for each subject [default:
    /// standard output]
    #[arg(long, short, value_name = "PATH")]
    output: Option<PathBuf>,
    /// How values are built and states compared
    #[arg(long, default_value = "auto")]
    style: StyleFlag,
    /// Then run the written tests as they will be built, against the routines' mutants
    #[arg(long, requires = "output")]
    verify: bool,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// Plain #[test] functions that need no dependency
    Rust,
    /// A filter for `cargo nextest run -E`, which selects a suite of the crate's own tests
    Nextest,
    /// One JSON object for each test
    Jsonl,
    /// One row for each test
    Csv,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum StyleFlag {
    /// By public calls wherever those reach a test's values, and else by fields
    Auto,
    /// Only the tests that public calls reach
    Calls,
    /// Build values and compare states by their fields
    Fields,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        suite: arguments.suite,
        stored: arguments.stored.options(),
    };
    let output = arguments.output.as_deref();

    match arguments.format {
        Format::Rust => {
            let destination = Destination {
                output: arguments.output,
                style: arguments.style.into(),
                verifies: arguments.verify,
            };
            export::as_rust(context, &options, &destination)
        }
        Format::Nextest => write_filter(console, export::own_tests(context, &options)?, output),
        Format::Jsonl => write_rows(context, console, &options, rows::Format::Jsonl, output),
        Format::Csv => write_rows(context, console, &options, rows::Format::Csv, output),
    }
}

fn write_rows(
    context: &Context,
    console: Console,
    options: &Options,
    format: rows::Format,
    output: Option<&Path>,
) -> Result<()> {
    let Some(file) = output else {
        export::as_rows(
            context,
            options,
            format,
            Sink::Stream(&mut console.stdout()),
        )?;
        return Ok(());
    };

    let rows = export::as_rows(context, options, format, Sink::File(file))?;
    console.say(&format!(
        "Wrote {} to {}",
        counted(rows, "row"),
        shell_word(file)
    ));
    Ok(())
}

/// nextest runs no doctests, so those are listed apart.
fn write_filter(console: Console, tests: Vec<OwnTest>, output: Option<&Path>) -> Result<()> {
    let (doctests, others): (Vec<_>, Vec<_>) = tests.into_iter().partition(|test| test.is_doctest);
    let filter = repok_reports::nextest(&others);
    let doctests: Vec<String> = doctests.iter().map(OwnTest::full_name).collect();
    let left_out = format!(
        "{}, which nextest does not run:\n  {}",
        counted(doctests.len() as u64, "doctest"),
        doctests.join("\n  ")
    );

    let Some(file) = output else {
        console.raw(&filter);
        if !doctests.is_empty() {
            console.warning(&format!("the suite also has {left_out}"), None);
        }
        return Ok(());
    };

    write_output(file, &filter)?;
    let file = shell_word(file);
    console.say(&format!(
        "Wrote a filter for {} to {file}. To run them: cargo nextest run -E \"$(cat {file})\"",
        counted(others.len() as u64, "test")
    ));

    let fields = json!({ "tests": doctests });
    if doctests.is_empty() {
        console.data("doctests", fields);
    } else {
        console.result(
            "doctests",
            &format!("The suite also has {left_out}"),
            fields,
        );
    }
    Ok(())
}

impl From<StyleFlag> for Style {
    fn from(flag: StyleFlag) -> Style {
        match flag {
            StyleFlag::Auto => Style::Auto,
            StyleFlag::Calls => Style::Calls,
            StyleFlag::Fields => Style::Fields,
        }
    }
}
