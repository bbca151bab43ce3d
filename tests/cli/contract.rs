//! What a released repok has promised: its command line, and the databases that it wrote.

use crate::sandbox::{REPOK, Sandbox, repository};
use std::collections::BTreeSet;
use std::fs;

/// Each command, and each of its arguments and flags with the values that it takes.
fn command_line() -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let mut root = repok::command();
    root.build();
    for command in root
        .get_subcommands()
        .filter(|command| command.get_name() != "help")
    {
        for argument in command.get_arguments() {
            let position = argument.get_index().map(|index| format!("<{index}>"));
            let names = argument
                .get_long()
                .map(|long| format!("--{long}"))
                .into_iter()
                .chain(argument.get_short().map(|short| format!("-{short}")))
                .chain(position);
            let owner = if argument.is_global_set() || argument.get_id() == "help" {
                "*"
            } else {
                command.get_name()
            };
            let values = Vec::from_iter(
                argument
                    .get_possible_values()
                    .into_iter()
                    .filter(|_| argument.get_action().takes_values()),
            );
            for name in names {
                lines.extend(
                    values
                        .iter()
                        .map(|value| format!("{owner} {name} {}", value.get_name())),
                );
                lines.insert(format!("{owner} {name}"));
            }
        }
    }
    lines
}

#[test]
fn no_command_flag_or_value_is_removed() {
    let (text, now) = (
        fs::read_to_string(repository("tests/fixtures/command-line.txt")).unwrap(),
        command_line(),
    );
    let promised = BTreeSet::from_iter(text.lines().map(String::from));
    assert_eq!(
        Vec::from_iter(promised.difference(&now)),
        [""; 0],
        "scripts may rely on these"
    );
    let new = String::from_iter(now.difference(&promised).map(|line| format!("{line}\n")));
    assert!(
        new.is_empty(),
        "add these to tests/fixtures/command-line.txt:\n{new}"
    );
}

#[test]
fn a_database_of_format_1_opens_whole() {
    let sandbox = Sandbox::study("search-tree");
    fs::copy(
        repository("tests/fixtures/format-1.db"),
        sandbox.root.join("suite.db"),
    )
    .unwrap();
    let read = |text: &str| serde_json::from_str::<serde_json::Map<_, _>>(text).unwrap();
    let now = read(&sandbox.run("report --format json").out);
    // A later repok may add tables and columns.
    for (name, rows) in
        read(&fs::read_to_string(repository("tests/fixtures/format-1.json")).unwrap())
    {
        let (rows, now) = (rows.as_array().unwrap(), now[&name].as_array().unwrap());
        assert!(!rows.is_empty() && rows.len() == now.len(), "{name}");
        for (row, now) in rows.iter().zip(now) {
            row.as_object()
                .unwrap()
                .iter()
                .for_each(|(column, cell)| assert_eq!(now[column], *cell, "{column} of {name}"));
        }
    }
    let exported = sandbox
        .run("export --suite path --format jsonl --subject tree")
        .out;
    assert_eq!(
        exported,
        fs::read_to_string(repository("tests/fixtures/format-1.jsonl")).unwrap()
    );
    sandbox.run("reduce -c counting --subject tree");
    assert_eq!(
        sandbox
            .row("sizes --subject tree", &[("suite", "counting")])
            .number("classes"),
        7
    );
    sandbox
        .run("test --suite path --subject tree --manifest-path Cargo.toml")
        .never_says("--bless");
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
