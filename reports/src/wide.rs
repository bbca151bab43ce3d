//! The tables of the thesis: a row for each scope, and criteria or methods across.

use repok_model::suite::{FULL, RECOMMENDED, is_whole};
use repok_model::table::{Cell, Table};
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub const NAMES: [&str; 5] = [
    "thesis-sizes",
    "thesis-mutants",
    "thesis-random",
    "thesis-search",
    "ranking",
];
/// The columns that say which rows belong together, and then those that name a row.
pub const GROUP: [&str; 3] = ["subject", "routine", "method"];
const ROW: [&str; 2] = ["scope", "bounds"];
/// The usual criteria, in the order of the thesis.
const ORDER: [&str; 5] = ["decision", "condition", "counting", "simple-path", "path"];

/// The long tables that the wide ones are made from.
pub struct Long {
    pub generation: Table,
    pub sizes: Table,
    pub scores: Table,
    pub costs: Table,
    pub held_out: Table,
    pub cells: Table,
}

pub fn caption(name: &str) -> &'static str {
    match name {
        "thesis-sizes" => {
            "Tests in each suite. With one test a class, that is the number of classes"
        }
        "thesis-mutants" => "Live mutants of each suite",
        "thesis-random" => {
            "Live mutants of random suites of the same size: the mean, and the range of 95% of the draws"
        }
        "thesis-search" => {
            "Candidates explored, valid tests, CPU seconds and live mutants of each search"
        }
        "ranking" => "The criteria against chance, over every routine at its largest scope",
        _ => "",
    }
}

/// A column's place: by its group, and within that.
type Place = (usize, String, i64);

/// Cells by their row and their column. A column's name is its group, an `@`, and its own name.
#[derive(Default)]
struct Pivot {
    keys: Vec<Vec<Cell>>,
    rows: HashMap<String, (usize, HashMap<String, Cell>)>,
    columns: BTreeSet<(Place, String)>,
}

impl Pivot {
    fn set(&mut self, key: Vec<Cell>, column: (Place, String), cell: Cell) {
        let next = self.keys.len();
        let (position, row) = self
            .rows
            .entry(format!("{key:?}"))
            .or_insert((next, HashMap::new()));
        self.keys.extend((*position == next).then_some(key));
        row.insert(column.1.clone(), cell);
        self.columns.insert(column);
    }

    fn table(mut self, name: &str, key_columns: &[&str]) -> Table {
        let names = Vec::from_iter(self.columns.iter().map(|column| column.1.as_str()));
        let mut table = Table::new(name, &[key_columns, &names].concat());
        let group = key_columns.len() - ROW.len();
        self.keys
            .sort_by_cached_key(|key| Vec::from_iter(key[..group].iter().map(Cell::to_string)));
        for key in self.keys {
            let row = &self.rows[&format!("{key:?}")].1;
            table.rows.push(
                key.into_iter()
                    .chain(
                        names
                            .iter()
                            .map(|name| row.get(*name).cloned().unwrap_or(Cell::Empty)),
                    )
                    .collect(),
            );
        }
        table
    }
}

fn key(table: &Table, row: &[Cell], columns: &[&str]) -> Vec<Cell> {
    columns
        .iter()
        .map(|column| table.cell(row, column).clone())
        .collect()
}

/// The full suite comes first. Each criterion's shares descend, and end with one test a class.
fn suite_column(suite: &str) -> (Place, String) {
    let (criterion, level) = suite.rsplit_once('@').unwrap_or((suite, "one"));
    let rank = ORDER
        .iter()
        .position(|own| *own == criterion)
        .unwrap_or(ORDER.len());
    let share = level
        .strip_suffix('%')
        .and_then(|share| share.parse::<f64>().ok())
        .map_or(0, |share| (share * 1e9) as i64);
    if is_whole(suite) {
        ((1, String::new(), 0), FULL.into())
    } else {
        (
            (2 + rank, criterion.into(), -share),
            format!("{criterion}@{level}"),
        )
    }
}

impl Long {
    /// `None` if there is no wide table of that name.
    pub fn wide(&self, name: &str) -> Option<Table> {
        let columns = [&GROUP[..], &ROW].concat();
        let by_suite = |table: &Table, cell: &dyn Fn(&[Cell]) -> Option<Cell>| {
            // These tables compare criteria, and the recommended suite comes from none.
            let rows = || {
                table
                    .rows
                    .iter()
                    .filter(|row| table.text(row, "suite") != RECOMMENDED)
            };
            let id = |row: &[Cell]| format!("{:?}", key(table, row, &columns));
            let reduced = BTreeSet::from_iter(
                rows()
                    .filter(|row| table.text(row, "suite") != FULL)
                    .map(|row| id(row)),
            );
            let mut pivot = Pivot::default();
            for row in rows().filter(|row| reduced.contains(&id(row)) || reduced.is_empty()) {
                let (own, mut column) = (
                    key(table, row, &columns),
                    suite_column(&table.text(row, "suite")),
                );
                if table.text(row, "oracle") == "contract" {
                    column.1 += " (contract)";
                }
                table.number(row, "mutants").into_iter().for_each(|_| {
                    pivot.set(
                        own.clone(),
                        (Place::default(), "mutants".into()),
                        table.cell(row, "mutants").clone(),
                    )
                });
                cell(row)
                    .into_iter()
                    .for_each(|cell| pivot.set(own.clone(), column.clone(), cell));
            }
            pivot.table(name, &columns)
        };
        let scores = &self.scores;
        Some(match name {
            "thesis-sizes" => by_suite(&self.sizes, &|row| {
                Some(self.sizes.cell(row, "tests").clone())
            }),
            "thesis-mutants" => by_suite(scores, &|row| Some(scores.cell(row, "alive").clone())),
            "thesis-random" => by_suite(scores, &|row| {
                let [mean, low, high] =
                    ["random_mean", "random_high", "random_low"].map(|column| {
                        Some(scores.number(row, "mutants")? - scores.number(row, column)?)
                    });
                Some(format!("{:.1} ({}–{})", mean?, low?, high?).into())
            }),
            "thesis-search" => self.searches(name),
            "ranking" => crate::ranking::ranking(self),
            _ => return None,
        })
    }

    /// The plain search comes first. A routine with no other search is left out, unless none has one.
    fn searches(&self, name: &str) -> Table {
        let (costs, columns, mut pivot) = (
            &self.costs,
            ["subject", "routine", "scope", "bounds"],
            Pivot::default(),
        );
        let full = |table: &'_ Table| {
            Vec::from_iter(
                table
                    .rows
                    .iter()
                    .filter(|row| table.text(row, "suite") == FULL)
                    .cloned(),
            )
        };
        let alive = BTreeMap::from_iter(full(&self.scores).iter().map(|row| {
            (
                self.scores.text(row, "suite_id"),
                self.scores.cell(row, "alive").clone(),
            )
        }));
        let mut add = |key: Vec<Cell>, method: String, cells: [Cell; 4]| {
            for ((measure, cell), place) in ["explored", "valid", "seconds", "alive"]
                .into_iter()
                .zip(cells)
                .zip(0..)
                .filter(|own| own.0.1 != Cell::Empty)
            {
                pivot.set(
                    key.clone(),
                    (
                        (usize::from(method != "fields"), method.clone(), place),
                        format!("{method}@{measure}"),
                    ),
                    cell,
                );
            }
        };
        let (searches, subject) = (full(costs), |row: &Vec<Cell>| {
            (costs.text(row, "subject"), costs.text(row, "routine"))
        });
        let compared = BTreeSet::from_iter(
            searches
                .iter()
                .filter(|row| costs.text(row, "method") != "fields")
                .map(subject),
        );
        for row in searches.iter().filter(|row| {
            (compared.is_empty() || compared.contains(&subject(row)))
                && costs.number(row, "explored").is_some()
        }) {
            let [explored, tests, seconds] = ["explored", "tests", "generate_seconds"]
                .map(|column| costs.cell(row, column).clone());
            add(
                key(costs, row, &columns),
                costs.text(row, "method"),
                [
                    explored,
                    tests,
                    seconds,
                    alive
                        .get(&costs.text(row, "suite_id"))
                        .cloned()
                        .unwrap_or(Cell::Empty),
                ],
            );
        }
        let (values, tested) = (
            &self.generation,
            BTreeSet::from_iter(
                self.sizes
                    .rows
                    .iter()
                    .map(|row| self.sizes.text(row, "subject")),
            ),
        );
        for row in values
            .rows
            .iter()
            .filter(|row| !tested.contains(&values.text(row, "subject")))
        {
            let [explored, valid, seconds] =
                ["explored", "valid", "seconds"].map(|column| values.cell(row, column).clone());
            add(
                key(values, row, &columns),
                values.text(row, "method"),
                [explored, valid, seconds, Cell::Empty],
            );
        }
        pivot.table(name, &columns)
    }
}

/// A wide table cut into one for each subject, routine and method, each with its title and only its own columns.
/// Any other table stays whole.
pub fn parts(table: &Table) -> Vec<(String, Table)> {
    if !table.name.starts_with("thesis-") {
        return vec![(String::new(), table.clone())];
    }
    let title = |row: &[Cell]| {
        Vec::from_iter(
            GROUP
                .iter()
                .map(|column| table.text(row, column))
                .filter(|text| !["", "fields", "-", "*"].contains(&text.as_str())),
        )
        .join(", ")
    };
    let part = |rows: &[Vec<Cell>]| {
        let is_used = |name: &&String| {
            !GROUP.contains(&name.as_str())
                && rows.iter().any(|row| !table.text(row, name).is_empty())
        };
        let columns = Vec::from_iter(table.columns.iter().filter(is_used).map(String::as_str));
        let mut part = Table {
            rows: rows.to_vec(),
            ..Table::new(
                &table.name,
                &Vec::from_iter(table.columns.iter().map(String::as_str)),
            )
        }
        .only(&columns);
        // The bounds that all rows have say nothing about any.
        let bounds = Vec::from_iter(rows.iter().map(|row| table.text(row, "bounds")));
        let is_own = |word: &&str| {
            rows.len() == 1
                || !bounds
                    .iter()
                    .all(|all| all.split(' ').any(|other| other == *word))
        };
        if let Some(at) = columns.iter().position(|name| *name == "bounds") {
            part.rows.iter_mut().zip(&bounds).for_each(|(row, all)| {
                row[at] = Vec::from_iter(all.split(' ').filter(is_own))
                    .join(" ")
                    .into()
            });
        }
        (title(&rows[0]), part)
    };
    table
        .rows
        .chunk_by(|a, b| title(a) == title(b))
        .map(part)
        .collect()
}
