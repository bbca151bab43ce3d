//! What a released repok has promised: its command line, and the databases that it wrote.

use crate::sandbox::{REPOK, Sandbox, repository};
use serde_json::{Map, Value};
use std::collections::BTreeSet;
use std::fs;

#[test]
fn no_command_flag_or_value_is_removed() {
    let promised = fixture("command-line.txt");
    let promised: BTreeSet<String> = promised.lines().map(String::from).collect();
    let current = command_line();

    let removed: Vec<&String> = promised.difference(&current).collect();
    assert!(
        removed.is_empty(),
        "scripts may rely on these: {removed:#?}"
    );

    // What is added becomes a promise too.
    let added: Vec<&str> = current.difference(&promised).map(String::as_str).collect();
    assert!(
        added.is_empty(),
        "add these to tests/fixtures/command-line.txt:\n{}",
        added.join("\n")
    );
}

#[test]
fn a_database_of_format_1_opens_whole() {
    let sandbox = Sandbox::study("search-tree");
    let database = repository("tests/fixtures/format-1.db");
    fs::copy(database, sandbox.root.join("suite.db")).unwrap();

    let report = sandbox.run("report --format json").out;
    check_report_includes(&report, &fixture("format-1.json"));

    let exported = sandbox.run("export --suite path --format jsonl --subject tree");
    assert_eq!(exported.out, fixture("format-1.jsonl"));

    // Its traces can still be classified, and its tests still give their recorded results.
    sandbox.run("reduce -c counting --subject tree");
    let counting = sandbox.row("sizes --subject tree", &[("suite", "counting")]);
    assert_eq!(counting.number("classes"), 7);
    sandbox
        .run("test --suite path --subject tree --manifest-path Cargo.toml")
        .never_says("--bless");
}

#[test]
fn a_database_of_format_2_opens_whole() {
    let sandbox = Sandbox::empty("database");
    let database = repository("tests/fixtures/format-2.db");
    fs::copy(database, sandbox.root.join("suite.db")).unwrap();

    let report = sandbox.run("report --format json").out;
    check_report_includes(&report, &fixture("format-2.json"));

    // Its unsteady mutant has no cells, and a cover can do without them.
    assert_eq!(sandbox.statuses("lucky"), "unsteady");
    assert_eq!(sandbox.table("matrix").len(), 2);
    sandbox.run("reduce -c mutation");
}

#[test]
fn a_database_of_format_3_opens_whole() {
    let sandbox = Sandbox::empty("database");
    let database = repository("tests/fixtures/format-3.db");
    fs::copy(database, sandbox.root.join("suite.db")).unwrap();

    let report = sandbox.run("report --format json").out;
    check_report_includes(&report, &fixture("format-3.json"));

    // The input of a finding can still be read.
    let test = &sandbox.column("suspicions", "test")[0];
    sandbox
        .run(&format!("show --test {test}"))
        .says("count = 0")
        .says("divide by zero");
}

#[test]
fn completions_know_the_commands() {
    for shell in ["bash", "zsh", "fish"] {
        Sandbox::empty("nothing")
            .program(REPOK, &format!("completions {shell}"))
            .says("strengthen")
            .says("min-score");
    }
}

fn fixture(name: &str) -> String {
    fs::read_to_string(repository("tests/fixtures").join(name)).unwrap()
}

/// A line for each way to write an argument, such as `report --format`, and one for each of its
/// listed values, such as `report --format csv`. A `*` stands for every command.
fn command_line() -> BTreeSet<String> {
    let mut repok = repok::command();
    repok.build();

    let mut lines = BTreeSet::new();
    for command in repok.get_subcommands() {
        if command.get_name() == "help" {
            continue;
        }
        for argument in command.get_arguments() {
            let is_global = argument.is_global_set() || argument.get_id() == "help";
            let owner = if is_global { "*" } else { command.get_name() };

            for spelling in spellings(argument) {
                lines.insert(format!("{owner} {spelling}"));
                if argument.get_action().takes_values() {
                    for value in argument.get_possible_values() {
                        lines.insert(format!("{owner} {spelling} {}", value.get_name()));
                    }
                }
            }
        }
    }
    lines
}

/// An argument's long flag, its short flag and its position, as far as it has them.
fn spellings(argument: &clap::Arg) -> Vec<String> {
    let long = argument.get_long().map(|long| format!("--{long}"));
    let short = argument.get_short().map(|short| format!("-{short}"));
    let position = argument.get_index().map(|index| format!("<{index}>"));
    [long, short, position].into_iter().flatten().collect()
}

/// Checks that a JSON report has every cell of the promised one. It may have more tables and more
/// columns, but no more rows.
#[track_caller]
fn check_report_includes(report: &str, promised: &str) {
    let report: Map<String, Value> = serde_json::from_str(report).unwrap();
    let promised: Map<String, Value> = serde_json::from_str(promised).unwrap();

    for (table, promised_rows) in &promised {
        let promised_rows = promised_rows.as_array().unwrap();
        let rows = report[table].as_array().unwrap();
        assert!(!promised_rows.is_empty(), "{table}");
        assert_eq!(rows.len(), promised_rows.len(), "{table}");

        for (row, promised_row) in rows.iter().zip(promised_rows) {
            for (column, cell) in promised_row.as_object().unwrap() {
                assert_eq!(row[column], *cell, "{column} of {table}");
            }
        }
    }
}
