//! `repok strengthen`: writes tests for the mutants that the crate's own tests miss.

use crate::console::Console;
use crate::flags::{CargoFlags, MutationFlags};
use repok_engine::Context;
use repok_engine::jobs::strengthen::{
    Finding, NewTests, Options, Standing, Strengthened, TestFile, strengthen,
};
use repok_engine::output::write_output;
use repok_engine::shell::shell_word;
use repok_model::finding::Kind;
use repok_model::mutant::Mutant;
use repok_model::symbolic::Budget;
use repok_model::{Result, counted};
use serde_json::json;
use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database [default: repok/suite.db under cargo's target directory]
    #[arg(value_name = "DB")]
    database: Option<PathBuf>,
    /// The file to write. Below `src` it is a module of the crate, and may call private functions
    /// [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// How many inputs to try
    #[arg(long, value_name = "N", default_value = "1000000")]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    inputs: u64,
    /// The seed of the inputs
    #[arg(long, value_name = "N", default_value = "0")]
    seed: u64,
    /// The branches that the solver may flip for each mutant that those leave; 0 turns it off
    #[arg(long, value_name = "N", default_value = "150")]
    max_queries: u64,
    /// A file of accepted live mutants, which need no tests
    #[arg(long, value_name = "FILE")]
    baseline: Option<PathBuf>,
    #[command(flatten)]
    cargo: CargoFlags,
    #[command(flatten)]
    mutation: MutationFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = Options {
        database: arguments.database,
        output: arguments.output,
        inputs: arguments.inputs,
        budget: Budget {
            queries: arguments.max_queries,
            seed: arguments.seed,
            ..Budget::default()
        },
        baseline: arguments.baseline,
        origin: arguments.cargo.origin(),
        mutation: arguments.mutation.settings(),
    };
    let Some(NewTests {
        survivors,
        strengthened: done,
        file,
    }) = strengthen(context, &options)?
    else {
        console.say("No mutant is left alive, so there is nothing to write.");
        return Ok(());
    };

    // Without a file, standard output is for the tests alone.
    let aside = if file.is_none() && !console.is_json() {
        console.on_standard_error()
    } else {
        console
    };
    print_left(aside, &survivors, &done);
    print_findings(aside, &done);

    let tests = counted(done.tests, "test");
    let alive = counted(survivors.len() as u64, "live mutant");
    let mut effect = format!("kill {} of the {alive}", done.killed.len());
    if done.solved > 0 {
        effect += &format!(", {} of them through the solver", done.solved);
    }
    effect += ", and record what the code does today";

    let text = if done.tests == 0 {
        format!("\nNo input killed any of the {alive}, so nothing was written.")
    } else if let Some(file) = &file {
        write_output(&file.path, &done.text)?;
        let path = shell_word(&file.path);
        format!(
            "\nWrote {tests} to {path}. They {effect}.\n{}",
            how_to_run(file)
        )
    } else {
        console.result("source", done.text.trim_end(), json!({ "text": done.text }));
        format!("\nThe {tests} {effect}. -o writes them to a file.")
    };
    let fields = json!({
        "tests": done.tests,
        "killed": done.killed.len(),
        "solved": done.solved,
        "alive": survivors.len(),
        "text": done.text,
    });
    aside.result("strengthened", &text, fields);
    Ok(())
}

fn how_to_run(file: &TestFile) -> String {
    let name = file.path.file_stem().unwrap_or_default().display();
    match file.standing {
        Standing::Module => {
            format!("To run them, the crate's root needs: #[cfg(test)] mod {name};")
        }
        Standing::Misplaced => "To run them, move the file to the package's `tests`.".into(),
        Standing::Target => format!("To run them: cargo test --test {name}"),
        Standing::Undeclared => format!(
            "The manifest has `autotests = false`, so add this to it:\n\n    \
             [[test]]\n    name = \"{name}\""
        ),
    }
}

/// Each mutant that is left, under what was tried on it.
fn print_left(console: Console, survivors: &[Mutant], done: &Strengthened) {
    let mut by_file_and_reason: BTreeMap<(&str, &str), Vec<&Mutant>> = BTreeMap::new();
    for mutant in survivors {
        let reason = done.left.get(&mutant.id);
        let killer = done.killed.get(&mutant.id);
        console.data(
            "mutant",
            json!({ "id": mutant.id, "killed_by": killer, "left": reason }),
        );

        if let Some(reason) = reason {
            by_file_and_reason
                .entry((&mutant.location.file, reason))
                .or_default()
                .push(mutant);
        }
    }
    if console.is_json() {
        return;
    }

    for ((_, reason), mutants) in by_file_and_reason {
        console.heading(&format!(
            "{} left: {reason}",
            counted(mutants.len() as u64, "mutant")
        ));
        for mutant in mutants {
            console.say(&format!(
                "  {}: {}",
                mutant.location,
                repok_reports::change(mutant)
            ));
        }
    }
}

fn print_findings(console: Console, done: &Strengthened) {
    for finding in &done.findings {
        let Finding {
            function,
            failure,
            nature,
            code,
        } = finding;
        let mut text = format!("    {}", code.replace('\n', "\n    "));
        if nature.kind == Kind::Panic {
            text += "\n  No test expects that, since neither the code nor its documentation promises it.";
        }

        console.heading(&format!("note: `{function}` {failure}"));
        let fields = json!({ "function": function, "failure": failure, "input": code });
        console.result("panic", &text, fields);
    }
}
