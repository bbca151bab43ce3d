//! Shows live mutants as changes to the source, and what a matrix says of the tests.

use crate::Session;
use repok_data::Database;
use repok_engine::own::Stored;
use repok_model::mutant::{Mutant, Status};
use repok_model::suite::Filter;
use repok_model::{Result, counted};
use repok_reducer::Kills;
use repok_reports::shortened;
use serde_json::json;
use std::collections::BTreeMap;
use std::path::Path;

/// The most lines of each side of a change, and the most tests of a list.
const SHOWN_LINES: usize = 4;
const SHOWN_TESTS: usize = 10;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Annotations {
    /// Those of GitHub, in its Actions
    Auto,
    Github,
    None,
}

/// The lines that a mutant changes, before and after. Without its file, only the changed code.
fn diff(mutant: &Mutant, text: &str) -> String {
    let (before, after) = mutant.range_in(text).map_or(("", ""), |at| {
        (
            text[..at.start].rsplit('\n').next().unwrap_or_default(),
            text[at.end..].lines().next().unwrap_or_default(),
        )
    });
    let indent = &before[..before.len() - before.trim_start().len()];
    let side = |mark: char, code: &str| {
        let whole = format!("{before}{code}{after}");
        let lines = Vec::from_iter(
            whole
                .lines()
                .filter(|line| !line.trim().is_empty())
                .map(|line| line.strip_prefix(indent).unwrap_or(line)),
        );
        let rest = (lines.len() > SHOWN_LINES).then(|| {
            format!(
                "… and {}",
                counted((lines.len() - SHOWN_LINES + 1) as u64, "more line")
            )
        });
        let shown = lines
            .iter()
            .copied()
            .take(SHOWN_LINES - usize::from(rest.is_some()))
            .chain(rest.as_deref());
        String::from_iter(shown.map(|line| format!("\n{mark} {line}")))
    };
    side('-', &mutant.original) + &side('+', &mutant.replacement)
}

/// For people, a function that no test enters is named once, in place of its mutants.
pub fn show(
    context: &Session,
    root: &Path,
    all: &[(&Mutant, Status)],
    living: &[&(&Mutant, Status)],
    annotations: Annotations,
) {
    let console = &context.console;
    let annotates = annotations == Annotations::Github
        || (annotations == Annotations::Auto
            && !console.is_json()
            && std::env::var_os("GITHUB_ACTIONS").is_some_and(|set| set == "true"));
    let mut unreached: BTreeMap<(&str, &str), Option<u64>> = BTreeMap::new();
    for (mutant, status) in all.iter().filter(|own| own.1 <= Status::Unreached) {
        let count = unreached
            .entry((&mutant.location.file, &mutant.function))
            .or_insert(Some(0));
        *count = count
            .filter(|_| *status == Status::Unreached)
            .map(|count| count + 1);
    }
    for of_file in living.chunk_by(|a, b| a.0.location.file == b.0.location.file) {
        let path = root.join(&of_file[0].0.location.file);
        let text = std::fs::read_to_string(&path).unwrap_or_default();
        for &&(
            mutant @ Mutant {
                id,
                location,
                function,
                operator,
                ..
            },
            status,
        ) in of_file
        {
            let change = diff(mutant, &text);
            let words = match unreached
                .get_mut(&(&*location.file, &**function))
                .and_then(Option::as_mut)
                .map(std::mem::take)
            {
                None => format!(
                    "{location}: {} in `{function}`: {operator}, {id}{change}",
                    status.name()
                ),
                Some(0) => String::new(),
                Some(count) => {
                    format!(
                        "{location}: no test reaches `{function}`, with its {}",
                        counted(count, "mutant")
                    )
                }
            };
            let fields = json!({
                "id": id, "status": status.name(), "file": location.file, "line": location.line, "column": location.column,
                "function": function, "operator": operator, "original": mutant.original, "replacement": mutant.replacement, "diff": change.trim_start(),
            });
            console.result("mutant", &words, fields);
            if let Some((_, message)) = words.split_once(": ").filter(|_| annotates) {
                console.raw(&annotation(&path, root, mutant, message));
            }
        }
    }
}

/// GitHub wants a path below its checkout.
fn annotation(path: &Path, root: &Path, mutant: &Mutant, message: &str) -> String {
    let checkout =
        std::env::var_os("GITHUB_WORKSPACE").and_then(|folder| path.strip_prefix(folder).ok());
    let repository = || {
        path.strip_prefix(
            root.ancestors()
                .find(|folder| folder.join(".git").exists())?,
        )
        .ok()
    };
    let file = checkout
        .or_else(repository)
        .unwrap_or(Path::new(&mutant.location.file))
        .to_string_lossy();
    let data = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let (file, at) = (
        data(&file).replace(':', "%3A").replace(',', "%2C"),
        &mutant.location,
    );
    format!(
        "::warning file={file},line={},col={},endLine={},title=Live mutant::{}\n",
        at.line,
        at.column,
        mutant.lines().end(),
        data(message)
    )
}

/// Counts the mutants by their status. With a matrix, it names the tests that add nothing.
pub fn summarise(
    context: &Session,
    database: &Database,
    Stored { set, score, .. }: &Stored,
) -> Result<()> {
    let mut counts: BTreeMap<Status, u64> = BTreeMap::new();
    score
        .verdicts
        .iter()
        .for_each(|verdict| *counts.entry(verdict.status).or_default() += 1);
    let words = Vec::from_iter(
        counts
            .iter()
            .map(|(status, count)| format!("{count} {}", status.name())),
    )
    .join(", ");
    let text = if words.is_empty() {
        words
    } else {
        format!(
            "\n{}: {words}",
            counted(score.verdicts.len() as u64, "mutant")
        )
    };
    context.console.result(
        "statuses",
        &text,
        counts
            .iter()
            .map(|(status, count)| (status.name(), *count))
            .collect(),
    );
    let Some(kills) = Kills::of(score).filter(|_| !counts.is_empty()) else {
        return Ok(());
    };
    let (dominators, alive) = (
        kills.dominators(&Vec::from_iter(0..set.listed.unwrap_or(0))),
        score.count(Status::is_alive),
    );
    let percent = (1000.0 * dominators as f64 / (dominators + alive).max(1) as f64).round() / 10.0;
    let text = format!(
        "Killing {} kills every other that dies. Without those easier ones, and with the {alive} that live, the score is {percent:.1}.",
        counted(dominators, "dominator mutant")
    );
    context.console.result(
        "dominators",
        &text,
        json!({ "dominators": dominators, "alive": alive, "score": percent }),
    );
    let table = database.table(
        "tests",
        &Filter {
            subjects: vec![set.setting.subject.clone()],
            ..Filter::default()
        },
    )?;
    let cell = |row: &[_], column| table.cell(row, column).to_string();
    let idle = table
        .rows
        .iter()
        .filter(|row| cell(row, "kills") == "0")
        .map(|row| cell(row, "test"));
    let twins = table
        .rows
        .iter()
        .filter(|row| !cell(row, "same_as").is_empty())
        .map(|row| format!("{}, as {}", cell(row, "test"), cell(row, "same_as")));
    for (title, tests) in [
        ("Tests that kill nothing", Vec::from_iter(idle)),
        (
            "Tests with the same kills as another",
            Vec::from_iter(twins),
        ),
    ] {
        let lines = String::from_iter(
            tests
                .iter()
                .take(SHOWN_TESTS)
                .map(|test| format!("\n  {}", shortened(test, 200))),
        );
        let more = if tests.len() > SHOWN_TESTS {
            "\n  …; `repok report --table tests` has them all"
        } else {
            ""
        };
        context
            .console
            .say(&format!("{title}: {}{lines}{more}", tests.len()));
    }
    Ok(())
}
