//! Picks rows of a database's report tables.

use repok_data::Database;
use repok_model::Result;
use repok_model::suite::{Filter, TestSet};
use repok_model::table::{Cell, Table};
use std::collections::BTreeSet;

/// The rows that have one of these ids in a column.
pub fn rows_with<T: ToString>(
    database: &Database,
    table: &str,
    column: &str,
    ids: impl IntoIterator<Item = T>,
) -> Result<Table> {
    let ids: BTreeSet<String> = ids.into_iter().map(|id| id.to_string()).collect();
    let all = database.table(table, &Filter::default())?;
    Ok(rows_where(&all, |row| {
        ids.contains(&all.cell(row, column).to_string())
    }))
}

/// The rows about one routine's tests.
pub(crate) fn rows_of(database: &Database, table: &str, set: &TestSet) -> Result<Table> {
    let setting = &set.setting;
    let wanted = [
        ("subject", &setting.subject),
        ("routine", &set.routine),
        ("scope", &setting.scope.to_string()),
        ("bounds", &setting.bounds),
        ("method", &setting.method),
    ];

    let all = database.table(table, &Filter::default())?;
    Ok(rows_where(&all, |row| {
        wanted
            .iter()
            .all(|(column, text)| all.text(row, column) == **text)
    }))
}

pub fn rows_where(table: &Table, is_kept: impl Fn(&[Cell]) -> bool) -> Table {
    Table {
        name: table.name.clone(),
        columns: table.columns.clone(),
        rows: table
            .rows
            .iter()
            .filter(|row| is_kept(row))
            .cloned()
            .collect(),
    }
}
