//! Prints the tests that a job has solved for, imported, chosen or written.

use super::Detail;
use crate::console::Console;
use repok_engine::events::{
    Cost, CoverChosen, Hookup, PathsSolved, RejectedRow, TestsExported, TestsVerified,
};
use repok_engine::shell::shell_word;
use repok_model::counted;
use repok_model::criterion::Algorithm;
use repok_model::mutant::Mutant;
use repok_model::suite::{HeldOut, OperandPair};
use repok_model::table::Table;
use repok_reports::shortened;
use serde_json::json;

/// The most solved tests, and branches that are left, that people are shown of a routine.
const SHOWN_PATHS: usize = 12;
/// Longer inputs and path conditions are cut.
const WIDEST: usize = 240;
/// People see this many of the rows that an import rejects.
const SHOWN_ROWS: usize = 20;

/// Prints each test with its path condition, and then the branches that are left.
pub fn paths(console: Console, solved: &PathsSolved) {
    let PathsSolved {
        routine,
        conditions,
        branches,
    } = solved;

    let mut tests = Vec::new();
    for row in &conditions.rows {
        let cell = |column| shortened(&conditions.text(row, column), WIDEST);
        tests.push(format!("  {}\n    if {}", cell("input"), cell("condition")));
    }
    let fields = json!({ "rows": repok_reports::json(conditions) });
    console.heading(&format!(
        "`{routine}`: {}",
        counted(tests.len() as u64, "test")
    ));
    console.result("conditions", &first_lines(tests, "conditions"), fields);

    let [covered, infeasible, given_up] = ["covered", "infeasible", "given up"].map(|status| {
        branches
            .rows
            .iter()
            .filter(|row| branches.text(row, "status") == status)
            .count()
    });
    let text = format!(
        "Branches: {covered} covered, {infeasible} infeasible within the bounds, {given_up} given \
         up\n{}",
        first_lines(branches_left(branches), "branches")
    );
    let fields = json!({
        "routine": routine,
        "covered": covered,
        "infeasible": infeasible,
        "given_up": given_up,
    });
    console.result("branches", text.trim_end(), fields);
}

pub fn rejected_rows(console: Console, rejected: &[RejectedRow], rows: usize) {
    for (position, RejectedRow { line, reason }) in rejected.iter().enumerate() {
        let fields = json!({ "line": line, "reason": reason });
        if position < SHOWN_ROWS {
            console.result("rejected", &format!("line {line}: {reason}"), fields);
        } else {
            console.data("rejected", fields);
        }
    }

    let more = if rejected.len() > SHOWN_ROWS {
        "; --message-format json lists them all"
    } else {
        ""
    };
    let count = counted(rejected.len() as u64, "rejected row");
    console.say(&format!("Left out {count} of {rows}{more}."));
}

pub fn cover(console: Console, cover: &CoverChosen, detail: Detail) {
    let words = |cost: Cost| match cost {
        Cost::Tests(tests) => counted(tests, "test"),
        Cost::Seconds(seconds) => format!("{seconds:.4} s"),
    };
    let number = |cost: Cost| match cost {
        Cost::Tests(tests) => tests as f64,
        Cost::Seconds(seconds) => seconds,
    };

    let time = match cover.cost {
        Cost::Tests(_) => String::new(),
        Cost::Seconds(_) => format!(", in {}", words(cover.cost)),
    };
    let proof = match cover.cost {
        cost if cost != cover.lower_bound && cover.algorithm != Algorithm::Exact => format!(
            "That is by `{}`; no such suite takes less than {}",
            cover.algorithm.name(),
            words(cover.lower_bound)
        ),
        cost if cost != cover.lower_bound => format!(
            "The search stopped at its limit; no such suite takes less than {}",
            words(cover.lower_bound)
        ),
        Cost::Tests(_) => "No such suite is smaller".into(),
        Cost::Seconds(_) => "No such suite is quicker".into(),
    };
    let text = format!(
        "`{}` keeps all {} with {}{time}. {proof}.",
        cover.of,
        counted(cover.kept as u64, cover.noun),
        counted(cover.tests as u64, "test")
    );

    let fields = json!({
        "of": cover.of,
        "tests": cover.tests,
        "algorithm": cover.algorithm.name(),
        format!("{}s", cover.noun): cover.kept,
        "cost": number(cover.cost),
        "lower_bound": number(cover.lower_bound),
    });
    match detail {
        Detail::Full => console.result("cover", &text, fields),
        Detail::Brief => console.data("cover", fields),
    }
}

/// Lists the operands that have no pair.
pub fn pairs(console: Console, routine: &str, pairs: &[OperandPair], detail: Detail) {
    let unpaired = pairs.iter().filter(|pair| pair.tests.is_none());
    let line =
        |it: &OperandPair| format!("  {}: `{}` in `{}`", it.location, it.operand, it.decision);
    let lines: Vec<String> = unpaired.map(line).collect();

    let paired = pairs.len() - lines.len();
    let operands = counted(pairs.len() as u64, "operand");
    let mut text = format!("`{routine}`: {paired} of {operands} shown to decide alone.");
    if !lines.is_empty() {
        text += &format!(" No two tests show these:\n{}", first_lines(lines, "pairs"));
    }

    let fields = json!({ "routine": routine, "operands": pairs.len(), "paired": paired });
    match detail {
        Detail::Full => console.result("pairs", &text, fields),
        Detail::Brief => console.data("pairs", fields),
    }
}

pub fn held_out(console: Console, score: HeldOut, kills: usize, detail: Detail) {
    let HeldOut {
        mutants,
        killed,
        random,
        ..
    } = score;
    let text = format!(
        "Chosen on half of the mutants, such a suite kills {killed:.1} of the other \
             {mutants:.0}. Random ones of its size kill {random:.1}."
    );
    let fields = json!({ "mutants": mutants, "killed": killed, "random_mean": random });

    if kills > 1 && detail == Detail::Full {
        console.result("held_out", &text, fields);
    } else {
        console.data("held_out", fields);
    }
}

/// Prints the tests if they have no file, and says how to run them.
pub fn exported(console: Console, exported: &TestsExported) {
    let tests = counted(exported.tests, "test");
    let module = exported.module;
    let advice = match &exported.hookup {
        Hookup::Target(target) => format!("use `cargo test --test {target}`"),
        Hookup::Module {
            parent,
            inline_module,
            path,
        } => {
            let place = match inline_module {
                Some(name) => format!("the module `{name}` in {}", shell_word(parent)),
                None => shell_word(parent),
            };
            format!("add this to {place}:\n\n    #[cfg(test)] #[path = {path:?}] mod {module};")
        }
    };

    if let Some(file) = exported.file {
        console.say(&format!(
            "Wrote {tests} to {}. To run them, {advice}",
            shell_word(file)
        ));
    } else {
        console.raw(exported.source);
        let text = format!("{tests}. Save them as {module}.rs beside the type, and {advice}");
        console.status("Exported", &text);
    }
}

pub fn verified(console: Console, verified: &TestsVerified) {
    for (test, failure) in &verified.failed {
        let text = format!("`{test}` fails where it was written: it {failure}");
        console.result(
            "failure",
            &text,
            json!({ "test": test, "failure": failure }),
        );
    }

    let columns = ["subject", "failed", "mutants", "killed", "alive", "lost"];
    let mut counts = Table::new("verified", &columns);
    counts.rows.push(vec![
        verified.subject.into(),
        (verified.failed.len() as u64).into(),
        verified.mutants.into(),
        verified.killed.into(),
        (verified.mutants - verified.killed).into(),
        verified.lost.as_ref().map(|lost| lost.len() as u64).into(),
    ]);
    console.heading("The written tests, as they will be built");
    console.table(&counts);

    if let Some(lost) = &verified.lost
        && !lost.is_empty()
    {
        console.heading("Killed by the stored suite, and not by the written tests");
        console.table(&lost_table(lost));
        console.say(
            "Tests by public calls see only what the public methods show. `repok export --style \
             fields`, to a file below `src`, compares every field.",
        );
    }
}

fn lost_table(lost: &[&Mutant]) -> Table {
    let mut table = Table::new("lost", &["mutant", "place", "original", "replacement"]);
    for mutant in lost {
        table.rows.push(vec![
            mutant.id.0.as_str().into(),
            mutant.location.to_string().into(),
            mutant.original.as_str().into(),
            mutant.replacement.as_str().into(),
        ]);
    }
    table
}

/// A line for each branch that no test takes.
fn branches_left(branches: &Table) -> Vec<String> {
    let mut lines = Vec::new();
    for row in &branches.rows {
        let [file, line, branch, status, reason] =
            ["file", "line", "branch", "status", "reason"].map(|column| branches.text(row, column));
        if status != "covered" {
            let colon = if reason.is_empty() { "" } else { ": " };
            lines.push(format!(
                "  {file}:{line}: {branch}: {status}{colon}{reason}"
            ));
        }
    }
    lines
}

/// If there are too many, the last line names the `table` that has them all.
fn first_lines(mut lines: Vec<String>, table: &str) -> String {
    if lines.len() > SHOWN_PATHS {
        lines.truncate(SHOWN_PATHS);
        lines.push(format!("  …; `repok report --table {table}` has them all"));
    }
    lines.join("\n")
}
