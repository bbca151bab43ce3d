//! Builds a wide table cell by cell, when neither its rows nor its columns are known beforehand.

use super::GROUP;
use repok_model::table::{Cell, Table};
use std::collections::{BTreeSet, HashMap};

/// A column of a wide table. Columns are ordered by these fields, in turn.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Column {
    pub rank: usize,
    /// It orders the groups that have the same rank.
    pub group: String,
    pub place_in_group: i64,
    pub name: String,
}

pub struct Pivot {
    /// The columns whose cells tell one row from another.
    key_columns: &'static [&'static str],
    columns: BTreeSet<Column>,
    /// In the order in which they first appeared.
    rows: Vec<Row>,
    /// The position of each row, by its [`Pivot::row_id`].
    positions: HashMap<String, usize>,
}

struct Row {
    key: Vec<Cell>,
    /// By the name of their column.
    cells: HashMap<String, Cell>,
}

impl Pivot {
    /// The `key_columns` start with those of [`GROUP`] that the table has.
    pub fn new(key_columns: &'static [&'static str]) -> Pivot {
        Pivot {
            key_columns,
            columns: BTreeSet::new(),
            rows: Vec::new(),
            positions: HashMap::new(),
        }
    }

    /// A text that is equal for the rows of a long table that go into the same wide row.
    pub fn row_id(&self, long: &Table, row: &[Cell]) -> String {
        // A cell may hold a float, which cannot be hashed.
        format!("{:?}", self.key(long, row))
    }

    /// Sets a cell of the wide row into which this `row` of a `long` table goes.
    pub fn set(&mut self, long: &Table, row: &[Cell], column: Column, cell: Cell) {
        let id = self.row_id(long, row);
        let position = *self.positions.entry(id).or_insert(self.rows.len());
        if position == self.rows.len() {
            self.rows.push(Row {
                key: self.key(long, row),
                cells: HashMap::new(),
            });
        }

        self.rows[position].cells.insert(column.name.clone(), cell);
        self.columns.insert(column);
    }

    /// The rows of a group come together, and keep their order within it.
    pub fn into_table(mut self, name: &str) -> Table {
        let names: Vec<&str> = self.columns.iter().map(|column| &column.name[..]).collect();
        let mut table = Table::new(name, &[self.key_columns, &names].concat());

        let group_columns = self
            .key_columns
            .iter()
            .filter(|column| GROUP.contains(column));
        let group_width = group_columns.count();
        self.rows.sort_by_cached_key(|row| -> Vec<String> {
            row.key[..group_width].iter().map(Cell::to_string).collect()
        });

        for Row { key, cells } in self.rows {
            let mut row = key;
            row.extend(
                names
                    .iter()
                    .map(|&name| Cell::from(cells.get(name).cloned())),
            );
            table.rows.push(row);
        }
        table
    }

    fn key(&self, long: &Table, row: &[Cell]) -> Vec<Cell> {
        let columns = self.key_columns.iter();
        columns
            .map(|column| long.cell(row, column).clone())
            .collect()
    }
}
