//! Reading a sandbox's results, through the reports that a user would ask for.

use super::Sandbox;
use repok_model::table::unguarded;
use serde_json::{Map, Value};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Index;

impl Sandbox {
    /// A table of the report. Flags, or another database, may follow its name.
    #[track_caller]
    pub fn table(&self, name: &str) -> Vec<Row> {
        let ran = self.run(&format!("report --format csv --table {name}"));
        parse_csv(&ran.out)
    }

    /// One column of a table of the report.
    #[track_caller]
    pub fn column(&self, table: &str, column: &str) -> Vec<String> {
        let rows = self.table(table);
        rows.iter().map(|row| row[column].to_string()).collect()
    }

    /// The only row of a table that has these cells, each given by its column and its value.
    #[track_caller]
    pub fn row(&self, table: &str, cells: &[(&str, &str)]) -> Row {
        let mut rows = self.table(table);
        rows.retain(|row| cells.iter().all(|&(column, value)| &row[column] == value));
        assert_eq!(rows.len(), 1, "{cells:?} in {:#?}", self.table(table));
        rows.remove(0)
    }

    /// The one mutant that makes this change.
    #[track_caller]
    pub fn mutant(&self, original: &str, replacement: &str) -> Row {
        let change = [("original", original), ("replacement", replacement)];
        self.row("mutants", &change)
    }

    /// The distinct statuses of a function's mutants that compile, sorted, as in `alive killed`.
    #[track_caller]
    pub fn statuses(&self, function: &str) -> String {
        let mutants = self.table("mutants");
        let statuses: BTreeSet<&str> = mutants
            .iter()
            .filter(|mutant| &mutant["function"] == function)
            .map(|mutant| &mutant["status"])
            .filter(|&status| status != "unviable")
            .collect();
        statuses.into_iter().collect::<Vec<_>>().join(" ")
    }

    /// One column of the listing of a suite's tests.
    pub fn listed(&self, flags: &str, column: &str) -> Vec<String> {
        let ran = self.run(&format!("show --message-format json {flags}"));
        let listing: Value = serde_json::from_str(&ran.out).unwrap();

        let rows = listing["rows"].as_array().unwrap();
        rows.iter()
            .map(|row| row[column].as_str().unwrap().to_string())
            .collect()
    }

    /// The distinct cells in one column of `mutate --list`, sorted.
    pub fn listed_mutants(&self, flags: &str, column: &str) -> String {
        let ran = self.run(&format!("mutate --list --message-format json {flags}"));
        let table: Value = serde_json::from_str(&ran.out).unwrap();

        let rows = table["rows"].as_array().unwrap().iter();
        let cells: BTreeSet<&str> = rows.map(|row| row[column].as_str().unwrap()).collect();
        cells.into_iter().collect::<Vec<_>>().join(" ")
    }

    /// Searches for the values of a type, and stores none.
    #[track_caller]
    pub fn count(&self, flags: &str) -> Count {
        let ran = self.run(&format!("generate --count --message-format json {flags}"));
        let table: Value = serde_json::from_str(&ran.out).unwrap();

        let row = &table["rows"][0];
        Count {
            explored: row["explored"].as_u64().unwrap(),
            valid: row["valid"].as_u64().unwrap(),
            search: row["search"].as_str().unwrap().into(),
        }
    }

    /// Every table of a database by its name, as text, without the columns of timings.
    #[track_caller]
    pub fn tables(&self, database: &str) -> BTreeMap<String, String> {
        let ran = self.run(&format!("report {database} --format json"));
        let report: Map<String, Value> = serde_json::from_str(&ran.out).unwrap();
        report
            .into_iter()
            .map(|(name, rows)| (name, text_without_timings(&rows)))
            .collect()
    }

    /// Compares a database with the [`Sandbox::tables`] of another. The tables can be long, so a
    /// failure shows only the first row that differs.
    #[track_caller]
    pub fn check_same_tables(&self, database: &str, expected: &BTreeMap<String, String>) {
        for (name, text) in self.tables(database) {
            let rows: Vec<&str> = text.lines().collect();
            let expected_rows: Vec<&str> = expected[&name].lines().collect();

            for (row, expected_row) in rows.iter().zip(&expected_rows) {
                assert_eq!(row, expected_row, "`{name}` of {database}");
            }
            assert_eq!(rows.len(), expected_rows.len(), "`{name}` of {database}");
        }
    }
}

/// A row of a table. Its cells are indexed by the names of their columns.
#[derive(Clone, Debug, PartialEq)]
pub struct Row(BTreeMap<String, String>);

impl Row {
    pub fn number(&self, column: &str) -> u64 {
        self[column].parse().unwrap()
    }
}

impl Index<&str> for Row {
    type Output = str;

    fn index(&self, column: &str) -> &str {
        &self.0[column]
    }
}

/// What a search found.
#[derive(Debug, PartialEq)]
pub struct Count {
    /// The candidates that it tried.
    pub explored: u64,
    /// The candidates that the checker accepted.
    pub valid: u64,
    /// How it ran the checker, such as `resume` or `rerun`.
    pub search: String,
}

impl Count {
    /// The count of a search that resumed the checker from saved states.
    pub fn resumed(explored: u64, valid: u64) -> Count {
        Count {
            explored,
            valid,
            search: "resume".into(),
        }
    }

    /// The count of a search that ran the checker from the top on each candidate.
    pub fn rerun(explored: u64, valid: u64) -> Count {
        Count {
            explored,
            valid,
            search: "rerun".into(),
        }
    }
}

/// Reads a table, without the marks that keep a spreadsheet from taking a cell for a formula.
pub fn parse_csv(text: &str) -> Vec<Row> {
    let mut rows = Vec::new();
    for record in csv::Reader::from_reader(text.as_bytes()).into_deserialize() {
        let mut cells: BTreeMap<String, String> = record.unwrap();
        for cell in cells.values_mut() {
            *cell = unguarded(cell).to_string();
        }
        rows.push(Row(cells));
    }
    rows
}

/// A line of `column=cell` pairs for each row.
fn text_without_timings(rows: &Value) -> String {
    let mut text = String::new();
    for row in rows.as_array().unwrap() {
        for (column, cell) in row.as_object().unwrap() {
            if !column.ends_with("seconds") {
                text += &format!("{column}={cell} ");
            }
        }
        text.push('\n');
    }
    text
}
