//! The command line that repok's three programs share. This library is internal: the public interface is the
//! commands, `repok.toml`, the exported files and the database's views.

mod cli;
mod commands;
mod console;
mod exit;
mod help;
mod session;

use clap::{CommandFactory, FromArgMatches};
use cli::{Cli, Command};
use console::Console;
use exit::Exit;
use repok_harness::{CargoOptions, Control};
use repok_model::{Error, Result};
use session::Session;
use std::ffi::OsString;
use std::process::ExitCode;
use std::time::Instant;

/// Syntax trees are walked recursively, and generated code can nest deeply.
const STACK: usize = 256 << 20;

#[doc(hidden)]
pub fn command() -> clap::Command {
    help::arrange(Cli::command())
}

#[doc(hidden)]
pub fn main(arguments: impl Iterator<Item = OsString>) -> ExitCode {
    if let Some(code) = repok_harness::suite::act_as_tool() {
        return code;
    }
    let matches = command().get_matches_from(["repok".into()].into_iter().chain(arguments));
    let cli = Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    let name = matches.subcommand_name().unwrap_or_default().to_string();
    repok_harness::catch_interrupts(3);
    let thread = std::thread::Builder::new()
        .stack_size(STACK)
        .spawn(move || run(name, cli));
    let exit = thread
        .ok()
        .and_then(|thread| thread.join().ok())
        .unwrap_or_else(|| {
            eprintln!(
                "error: {}",
                Error::bug("repok stopped on an internal error")
            );
            Exit::Bug
        });
    exit.into()
}

fn run(name: String, Cli { command, global }: Cli) -> Exit {
    let started = Instant::now();
    let console = Console::new(&global);
    let _clock = console.start_clock(&name);

    let jobs = global.jobs.map_or_else(
        || std::thread::available_parallelism().map_or(1, usize::from),
        usize::from,
    );
    let control = Control {
        jobs,
        rerun: global.rerun,
        shard: command.shard(),
        deadline: global
            .time_limit
            .and_then(|limit| started.checked_add(limit)),
        cargo: CargoOptions {
            locked: global.locked,
            offline: global.offline,
            frozen: global.frozen,
        },
        observer: None,
    };
    let context = Session::new(&name, console, control);

    if let Err(error) = context.end(dispatch(&context, command)) {
        // A signal reaches the programs that repok has started too, and their end is no fault of the crate.
        let error = context
            .control
            .check()
            .err()
            .filter(|_| repok_harness::is_interrupted())
            .unwrap_or(error);
        context.console.error(&error);
        context.reporter.raise(error.kind.into());
    }

    console.timing(&format!("`repok {name}`"), started.elapsed());
    context.reporter.exit()
}

fn dispatch(context: &Session, command: Command) -> Result<()> {
    match command {
        Command::Run(arguments) => commands::run::run(context, arguments),
        Command::List(arguments) => commands::list::run(context, arguments),
        Command::Init(arguments) => commands::init::run(context, arguments),
        Command::Generate(arguments) => commands::generate::run(context, arguments),
        Command::Audit(arguments) => commands::audit::run(context, arguments),
        Command::Reduce(arguments) => commands::reduce::run(context, arguments),
        Command::Mutate(arguments) => commands::mutate::run(context, arguments),
        Command::Strengthen(arguments) => commands::strengthen::run(context, arguments),
        Command::Test(arguments) => commands::test::run(context, arguments),
        Command::Report(arguments) => commands::report::run(context, arguments),
        Command::Export(arguments) => commands::export::run(context, arguments),
        Command::Import(arguments) => commands::import::run(context, arguments),
        Command::Study(arguments) => commands::study::run(context, arguments),
        Command::Show(arguments) => commands::show::run(context, arguments),
        Command::Merge(arguments) => commands::merge::run(context, arguments),
        Command::Clean(arguments) => commands::clean::run(context, arguments),
        Command::Completions(arguments) => commands::completions::run(context, arguments),
    }
}
