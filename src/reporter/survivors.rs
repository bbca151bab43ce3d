//! Prints live and unsteady mutants as changes to the source, and marks them in a pull request.

use crate::console::Console;
use crate::flags::Annotations;
use repok_engine::events::{BestStatus, Survivors};
use repok_model::counted;
use repok_model::mutant::{Mutant, Status};
use serde_json::{Value, json};
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// The most lines of each side of a change.
const SHOWN_LINES: usize = 4;
/// The most bytes of its line that are shown on each side of a change. Generated code may have a
/// whole table on one line, with thousands of mutants.
const SHOWN_AROUND: usize = 200;

/// A function, by its file and its name.
type Function<'a> = (&'a str, &'a str);

/// For people, a function that no test enters is named once, in place of its mutants.
pub fn print(console: Console, survivors: &Survivors, annotations: Annotations) {
    let annotates = match annotations {
        Annotations::Github => true,
        Annotations::Auto => !console.is_json() && is_in_github_actions(),
        Annotations::None => false,
    };
    let unreached = unreached_functions(&survivors.all);
    let mut named = BTreeSet::new();

    let in_one_file =
        |a: &&BestStatus, b: &&BestStatus| a.mutant.location.file == b.mutant.location.file;
    let shown = [&survivors.unsteady[..], &survivors.new].concat();
    for of_file in shown.chunk_by(in_one_file) {
        let path = survivors.root.join(&of_file[0].mutant.location.file);
        let source = std::fs::read_to_string(&path).unwrap_or_default();

        for &BestStatus { mutant, status } in of_file {
            let Mutant {
                id,
                location,
                function,
                operator,
                ..
            } = mutant;
            let change = diff(mutant, &source);
            let fields = fields(mutant, *status, &change);

            let message = match unreached.get(&function_of(mutant)) {
                None => format!(
                    "{} in `{function}`: {operator}, {id}{change}",
                    status.name()
                ),
                Some(&count) if named.insert(function_of(mutant)) => {
                    format!(
                        "no test reaches `{function}`, with its {}",
                        counted(count, "mutant")
                    )
                }
                Some(_) => {
                    console.data("mutant", fields);
                    continue;
                }
            };
            console.result("mutant", &format!("{location}: {message}"), fields);
            if annotates && status.is_alive() {
                console.raw(&annotation(&path, survivors.root, mutant, &message));
            }
        }
    }
}

fn function_of(mutant: &Mutant) -> Function<'_> {
    (&mutant.location.file, &mutant.function)
}

/// The functions of whose mutants no test reaches any, each with the number of those.
fn unreached_functions<'a>(all: &[&'a BestStatus]) -> BTreeMap<Function<'a>, u64> {
    let mut counts = BTreeMap::new();
    for best in all.iter().filter(|best| best.status == Status::Unreached) {
        *counts.entry(function_of(&best.mutant)).or_default() += 1;
    }

    // Each better status takes a test that has run the mutant.
    for best in all.iter().filter(|best| best.status < Status::Unreached) {
        counts.remove(&function_of(&best.mutant));
    }
    counts
}

fn fields(mutant: &Mutant, status: Status, change: &str) -> Value {
    json!({
        "id": mutant.id,
        "status": status.name(),
        "file": mutant.location.file,
        "line": mutant.location.line,
        "column": mutant.location.column,
        "function": mutant.function,
        "operator": mutant.operator,
        "original": mutant.original,
        "replacement": mutant.replacement,
        "diff": change.trim_start(),
    })
}

/// The lines that a mutant changes, before and after. Without its `source`, only the changed code.
fn diff(mutant: &Mutant, source: &str) -> String {
    let mut before = "";
    let mut after = "";
    if let Some(range) = mutant.range_in(source) {
        let first = source.ceil_char_boundary(range.start.saturating_sub(SHOWN_AROUND));
        let last = source.floor_char_boundary(range.end + SHOWN_AROUND);
        before = source[first..range.start]
            .rsplit('\n')
            .next()
            .unwrap_or_default();
        after = source[range.end..last].lines().next().unwrap_or_default();
    }
    let indent = &before[..before.len() - before.trim_start().len()];

    let side = |mark: char, code: &str| {
        let whole = format!("{before}{code}{after}");
        let mut lines: Vec<String> = whole
            .lines()
            .filter(|line| !line.trim().is_empty())
            .map(|line| line.strip_prefix(indent).unwrap_or(line).into())
            .collect();
        if lines.len() > SHOWN_LINES {
            let rest = lines.split_off(SHOWN_LINES - 1);
            lines.push(format!("… and {}", counted(rest.len() as u64, "more line")));
        }
        lines
            .iter()
            .map(|line| format!("\n{mark} {line}"))
            .collect::<String>()
    };
    side('-', &mutant.original) + &side('+', &mutant.replacement)
}

fn is_in_github_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|value| value == "true")
}

/// The workflow command that has GitHub show a message beside the mutant's lines.
fn annotation(path: &Path, root: &Path, mutant: &Mutant, message: &str) -> String {
    let escaped = |text: &str| {
        text.replace('%', "%25")
            .replace('\r', "%0D")
            .replace('\n', "%0A")
    };
    let file = below_checkout(path, root).unwrap_or(Path::new(&mutant.location.file));
    let file = escaped(&file.to_string_lossy())
        .replace(':', "%3A")
        .replace(',', "%2C");

    format!(
        "::warning file={file},line={},col={},endLine={},title=Live mutant::{}\n",
        mutant.location.line,
        mutant.location.column,
        mutant.lines().end(),
        escaped(message)
    )
}

/// GitHub wants a path below its checkout, which may lie above the workspace's `root`.
fn below_checkout<'a>(path: &'a Path, root: &Path) -> Option<&'a Path> {
    if let Some(checkout) = std::env::var_os("GITHUB_WORKSPACE")
        && let Ok(below) = path.strip_prefix(checkout)
    {
        return Some(below);
    }
    let repository = root
        .ancestors()
        .find(|folder| folder.join(".git").exists())?;
    path.strip_prefix(repository).ok()
}
