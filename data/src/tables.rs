//! Reads the tables of a report. Each is the view of the same name, as the latest `format-N.sql`
//! that has it defines it.
//!
//! A filter goes by the columns `subject`, `routine` and `scope`, so every view but `mutants` must
//! use those names. A row with no routine passes any filter on routines.

use crate::Database;
use repok_model::suite::Filter;
use repok_model::table::{Cell, TABLES, Table};
use repok_model::{Error, Result};
use rusqlite::types::ValueRef;
use std::collections::BTreeSet;

impl Database {
    /// The rows of a report's table that a filter allows.
    pub fn table(&self, name: &str, filter: &Filter) -> Result<Table> {
        if !TABLES.contains(&name) {
            return Err(Error::usage(format!("there is no table `{name}`"))
                .help(format!("the tables are: {}", TABLES.join(", "))));
        }

        let mut table = self.view(name)?;
        let mut rows = std::mem::take(&mut table.rows);
        if name == "mutants" {
            // A mutant belongs to no subject or routine, so it is filtered by its verdicts.
            let judged = self.judged_mutants(filter)?;
            rows.retain(|row| judged.contains(&table.text(row, "id")));
        } else {
            rows.retain(|row| allows(filter, &table, row));
        }
        Ok(Table { rows, ..table })
    }

    /// The name is written into the query, so it must be one of [`TABLES`].
    fn view(&self, name: &str) -> Result<Table> {
        let query = format!("SELECT * FROM {name}");
        let columns: Vec<String> = self.attempt(|sql| {
            let statement = sql.prepare(&query)?;
            Ok(statement.column_names().map(String::from).collect())
        })?;

        let rows = self.rows(&query, [], |row| {
            (0..columns.len())
                .map(|column| Ok(cell(row.get_ref(column)?)))
                .collect()
        })?;
        Ok(Table {
            name: name.into(),
            columns,
            rows,
        })
    }

    /// The ids of the mutants that have a verdict which the filter allows.
    fn judged_mutants(&self, filter: &Filter) -> Result<BTreeSet<String>> {
        let verdicts = self.table("verdicts", filter)?;
        let ids = verdicts.rows.iter().map(|row| verdicts.text(row, "mutant"));
        Ok(ids.collect())
    }
}

fn allows(filter: &Filter, table: &Table, row: &[Cell]) -> bool {
    let subject = table.text(row, "subject");
    let routine = Some(table.text(row, "routine")).filter(|routine| !routine.is_empty());
    let scope = table.text(row, "scope").parse().unwrap_or_default();
    filter.allows(&subject, routine.as_deref(), scope)
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Empty,
        ValueRef::Integer(number) => Cell::Integer(number),
        ValueRef::Real(number) => Cell::Real(number),
        ValueRef::Text(text) | ValueRef::Blob(text) => {
            Cell::Text(String::from_utf8_lossy(text).into())
        }
    }
}
