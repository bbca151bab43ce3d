//! The command line that repok's three programs share: flags in, text out.
//!
//! [`cli`] parses the arguments, and a file in [`commands`] turns them into a job of the engine.
//! The [`reporter`] prints what the job finds, through the [`console`], and that decides the
//! [`exit`] code.
//!
//! This library is internal. The public interface is the commands, `repok.toml`, the exported files
//! and the database's views.

#![forbid(unsafe_code)]

mod cli;
mod commands;
mod console;
mod exit;
mod flags;
mod help;
mod reporter;

use clap::{ArgMatches, CommandFactory, FromArgMatches};
use cli::Cli;
use console::Console;
use exit::Exit;
use repok_engine::Context;
use repok_harness::{CargoOptions, Control};
use repok_model::Error;
use reporter::Reporter;
use std::ffi::OsString;
use std::io::Write;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Instant;

/// Syntax trees are walked recursively, and generated code can nest deeply.
const STACK: usize = 256 << 20;
/// The code of [`Exit::Incomplete`], for an interrupt that cannot wait for the job to stop.
const INTERRUPTED: i32 = 3;

#[doc(hidden)]
pub fn command() -> clap::Command {
    help::arrange(Cli::command())
}

/// The `arguments` are those after the program's name.
#[doc(hidden)]
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    // The harness starts this very program under other names, as in place of the compiler.
    if let Some(code) = repok_harness::suite::act_as_tool() {
        return code;
    }

    repok_harness::catch_interrupts(INTERRUPTED);

    let arguments = ["repok".into()].into_iter().chain(arguments);
    let matches = match command().try_get_matches_from(arguments) {
        Ok(matches) => matches,
        Err(mistake) if mistake.use_stderr() => mistake.exit(),
        Err(help) => return show_help(&help).into(),
    };
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());

    let thread = std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || run(cli, &matches));
    match thread.map(|thread| thread.join()) {
        Ok(Ok(exit)) => exit.into(),
        _ => {
            eprintln!(
                "error: {}",
                Error::bug("repok stopped on an internal error")
            );
            Exit::Bug.into()
        }
    }
}

fn show_help(help: &clap::Error) -> Exit {
    let Err(error) = console::print_help(help) else {
        return Exit::Done;
    };
    let _ = writeln!(std::io::stderr(), "error: {error}");
    error.kind.into()
}

fn run(cli: Cli, matches: &ArgMatches) -> Exit {
    let (name, arguments) = matches.subcommand().unwrap_or(("", matches));
    let started = Instant::now();
    let console = Console::new(&cli.global);
    let _clock = console.start_clock(name);

    let reporter = Arc::new(Reporter::new(console, cli.command.annotations()));
    let context = Context::new(name, control(&cli, arguments, started), reporter.clone());
    let outcome = context.end(cli.command.run(&context, console));
    let outcome = outcome.and(console::check_results_were_written());

    let mut exit = reporter.exit();
    if let Err(mut error) = outcome {
        // A signal also reaches the programs that repok has started. Their end is then no fault of
        // the crate, whatever error it has led to.
        if repok_harness::is_interrupted()
            && let Err(interrupted) = context.control.check()
        {
            error = interrupted;
        }
        console.error(&error);
        exit = exit.max(error.kind.into());
    }

    console.timing(&format!("`repok {name}`"), started.elapsed());
    exit
}

/// The limits of a command that has `started` then.
fn control(cli: &Cli, arguments: &ArgMatches, started: Instant) -> Control {
    let global = &cli.global;
    let jobs = match global.jobs {
        Some(jobs) => jobs.into(),
        None => std::thread::available_parallelism().map_or(1, usize::from),
    };

    Control {
        jobs,
        rerun: global.rerun,
        shard: cli.command.shard(),
        deadline: global
            .time_limit
            .and_then(|limit| started.checked_add(limit)),
        cargo: CargoOptions {
            locked: global.locked,
            offline: global.offline,
            frozen: global.frozen,
            names_manifest: matches!(arguments.try_contains_id("manifest_path"), Ok(true)),
        },
        ..Control::default()
    }
}
