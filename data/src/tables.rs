//! Reads the report tables from their views.

use crate::Database;
use repok_model::suite::Filter;
use repok_model::table::{Cell, TABLES, Table};
use repok_model::{Error, Result};
use rusqlite::types::ValueRef;
use std::collections::BTreeSet;

impl Database {
    /// The rows of a report table that a filter allows.
    pub fn table(&self, name: &str, filter: &Filter) -> Result<Table> {
        if !TABLES.contains(&name) {
            return Err(Error::usage(format!("there is no table `{name}`"))
                .help(format!("the tables are: {}", TABLES.join(", "))));
        }
        let query = format!("SELECT * FROM {name}");
        let columns: Vec<String> = self.attempt(|sql| {
            Ok(sql
                .prepare(&query)?
                .column_names()
                .map(String::from)
                .collect())
        })?;
        let mut rows = self.rows(&query, [], |row| {
            (0..columns.len())
                .map(|column| Ok(cell(row.get_ref(column)?)))
                .collect::<Result<Vec<_>, _>>()
        })?;
        let table = Table {
            name: name.into(),
            columns,
            rows: Vec::new(),
        };
        if name == "mutants" {
            let verdicts = self.table("verdicts", filter)?;
            let judged: BTreeSet<String> = verdicts
                .rows
                .iter()
                .map(|row| verdicts.cell(row, "mutant").to_string())
                .collect();
            rows.retain(|row| judged.contains(&table.cell(row, "id").to_string()));
        } else {
            rows.retain(|row| {
                let routine = Some(table.cell(row, "routine").to_string())
                    .filter(|routine| !routine.is_empty());
                let scope = table
                    .cell(row, "scope")
                    .to_string()
                    .parse()
                    .unwrap_or_default();
                filter.allows(
                    &table.cell(row, "subject").to_string(),
                    routine.as_deref(),
                    scope,
                )
            });
        }
        Ok(Table { rows, ..table })
    }
}

fn cell(value: ValueRef) -> Cell {
    match value {
        ValueRef::Null => Cell::Empty,
        ValueRef::Integer(n) => Cell::Integer(n),
        ValueRef::Real(x) => Cell::Real(x),
        ValueRef::Text(text) | ValueRef::Blob(text) => {
            Cell::Text(String::from_utf8_lossy(text).into())
        }
    }
}
