//! A report table, between the database and the formats.

/// The report tables. Each is a view of the same name in the database.
pub const TABLES: [&str; 11] = [
    "generation",
    "sizes",
    "scores",
    "mutants",
    "verdicts",
    "lost",
    "kills",
    "failures",
    "notes",
    "tests",
    "matrix",
];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub name: String,
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Empty,
    Integer(i64),
    Real(f64),
    Text(String),
}

impl Table {
    pub fn new(name: &str, columns: &[&str]) -> Table {
        Table {
            name: name.into(),
            columns: columns.iter().map(|column| column.to_string()).collect(),
            rows: Vec::new(),
        }
    }

    /// The table with only these columns.
    pub fn only(&self, columns: &[&str]) -> Table {
        let rows =
            self.rows.iter().map(|row| columns.iter().map(|column| self.cell(row, column).clone()).collect());
        Table { rows: rows.collect(), ..Table::new(&self.name, columns) }
    }

    /// A row's cell in the column of this name. Empty if there is no such column.
    pub fn cell<'a>(&self, row: &'a [Cell], column: &str) -> &'a Cell {
        self.columns.iter().position(|name| name == column).map_or(&Cell::Empty, |index| &row[index])
    }
}

impl std::fmt::Display for Cell {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Cell::Empty => Ok(()),
            Cell::Integer(n) => write!(f, "{n}"),
            Cell::Real(x) => write!(f, "{x:?}"),
            Cell::Text(text) => f.write_str(text),
        }
    }
}

impl From<u64> for Cell {
    fn from(n: u64) -> Cell {
        Cell::Integer(i64::try_from(n).unwrap_or(i64::MAX))
    }
}

impl From<&str> for Cell {
    fn from(text: &str) -> Cell {
        Cell::Text(text.into())
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Cell {
        Cell::Text(text)
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Cell {
        value.map_or(Cell::Empty, Into::into)
    }
}
