//! One file for each command: its flags, and what it prints.

pub mod audit;
mod basis;
pub mod clean;
pub mod completions;
pub mod export;
mod export_data;
mod gallery;
pub mod generate;
pub mod import;
pub mod init;
pub mod list;
pub mod merge;
pub mod mutate;
mod output;
pub mod reduce;
pub mod report;
pub mod run;
mod scored;
pub mod show;
mod solved;
pub mod strengthen;
pub mod study;
mod survivors;
pub mod test;
mod verified;

use output::{check_output, write_output};
use repok_data::Database;
use repok_engine::shell::shell_word;
use repok_model::Result;
use repok_model::suite::Filter;
use repok_model::table::Table;

/// The rows of a report table that have one of these ids in a column.
fn rows_with<T: ToString>(
    database: &Database,
    table: &str,
    column: &str,
    ids: impl IntoIterator<Item = T>,
) -> Result<Table> {
    let ids: std::collections::BTreeSet<String> =
        ids.into_iter().map(|id| id.to_string()).collect();
    let all = database.table(table, &Filter::default())?;
    let rows = all
        .rows
        .iter()
        .filter(|row| ids.contains(&all.cell(row, column).to_string()))
        .cloned()
        .collect();
    Ok(Table { rows, ..all })
}
