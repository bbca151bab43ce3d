//! Shows what the solver has found: each test with its path condition, the failures, and the branches that are left.

use crate::Session;
use repok_data::{Database, Findings};
use repok_engine::failures::{self, Failures};
use repok_engine::program::Program;
use repok_engine::replay;
use repok_engine::stored::Tests;
use repok_model::suite::{Filter, TestSet};
use repok_model::table::Table;
use repok_model::{Result, counted};
use repok_reports::shortened;
use serde_json::json;

/// The most tests, and branches that are left, that people are shown of a routine.
const SHOWN: usize = 12;
const WIDEST: usize = 240;

fn rows_of(database: &Database, name: &str, set: &TestSet) -> Result<Table> {
    let (at, all) = (&set.setting, database.table(name, &Filter::default())?);
    let own = [
        ("subject", &at.subject),
        ("routine", &set.routine),
        ("scope", &at.scope.to_string()),
        ("bounds", &at.bounds),
        ("method", &at.method),
    ];
    let rows = all
        .rows
        .iter()
        .filter(|row| {
            own.iter()
                .all(|(column, text)| all.text(row, column) == **text)
        })
        .cloned()
        .collect();
    Ok(Table { rows, ..all })
}

pub(super) fn show_paths(context: &Session, database: &Database, set: &TestSet) -> Result<()> {
    let (console, conditions, branches) = (
        &context.console,
        rows_of(database, "conditions", set)?,
        rows_of(database, "branches", set)?,
    );
    let list = |lines: Vec<String>, table: &str| {
        let more = (lines.len() > SHOWN)
            .then(|| format!("  …; `repok report --table {table}` has them all"));
        Vec::from_iter(lines.into_iter().take(SHOWN).chain(more)).join("\n")
    };
    let test = |row: &Vec<_>| {
        format!(
            "  {}\n    if {}",
            shortened(&conditions.text(row, "input"), WIDEST),
            shortened(&conditions.text(row, "condition"), WIDEST)
        )
    };
    console.heading(&format!(
        "`{}`: {}",
        set.routine,
        counted(conditions.rows.len() as u64, "test")
    ));
    console.result(
        "conditions",
        &list(conditions.rows.iter().map(test).collect(), "conditions"),
        json!({ "rows": repok_reports::json(&conditions) }),
    );
    let [covered, infeasible, given_up] = ["covered", "infeasible", "given up"].map(|status| {
        branches
            .rows
            .iter()
            .filter(|row| branches.text(row, "status") == status)
            .count()
    });
    let branch = |row: &Vec<_>| {
        let [file, line, text, status, reason] =
            ["file", "line", "branch", "status", "reason"].map(|column| branches.text(row, column));
        (status != "covered").then(|| {
            format!(
                "  {file}:{line}: {text}: {status}{}{reason}",
                if reason.is_empty() { "" } else { ": " }
            )
        })
    };
    let left = list(
        branches.rows.iter().filter_map(branch).collect(),
        "branches",
    );
    let text = format!(
        "Branches: {covered} covered, {infeasible} infeasible within the bounds, {given_up} given up\n{left}"
    );
    console.result(
        "branches",
        text.trim_end(),
        json!({ "routine": set.routine, "covered": covered, "infeasible": infeasible, "given_up": given_up }),
    );
    Ok(())
}

pub(super) fn show_failures(
    context: &Session,
    database: &Database,
    program: &Program,
    set: &TestSet,
) -> Result<()> {
    let tests = Tests::load(database, set)?;
    let mut failed = Failures::new(&tests)?;
    replay::replay(context, program, &tests, &*tests.all(), |test, gave| {
        gave.err()
            .into_iter()
            .for_each(|fault| failed.add(test, fault))
    })?;
    let shown = failed.finish(context, program, &tests)?;
    failures::show(context, database.path(), &tests, &shown);
    database.put_findings(
        &set.id,
        &set.fingerprint,
        &Findings {
            failures: shown.into_iter().map(|own| own.failure).collect(),
            ..Findings::default()
        },
    )
}
