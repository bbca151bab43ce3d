//! Ranks the criteria against chance: does a reduced suite keep more kills than a random suite of
//! its size? Each routine counts once, at its largest scope.

use crate::long::LongTables;
use repok_model::suite::{RECOMMENDED, is_whole};
use repok_model::table::{Cell, Table};
use std::collections::BTreeMap;

const COLUMNS: [&str; 9] = [
    "suite",
    "routines",
    "one_test_in",
    "kept",
    "random_kept",
    "gain",
    "lossless",
    "above_chance",
    "below_chance",
];

/// A row for each name of a suite, from the one that gains most on chance.
pub fn ranking(long: &LongTables) -> Table {
    let mut by_name: BTreeMap<String, Vec<Entry>> = BTreeMap::new();
    for rows in largest(&long.scores) {
        let full = rows[0];
        for reduced in &rows[1..] {
            if let Some(entry) = Entry::of(long, full, reduced) {
                let mut name = long.scores.text(reduced, "suite");
                if entry.standing == Standing::HeldOut {
                    name += " (held out)";
                }
                by_name.entry(name).or_default().push(entry);
            }
        }
    }

    let mut rows: Vec<Vec<Cell>> = by_name
        .into_iter()
        .map(|(name, entries)| summary(name, &entries))
        .collect();
    let table = Table::new("ranking", &COLUMNS);
    let gain = |row: &[Cell]| table.number(row, "gain").unwrap_or_default();
    rows.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    Table { rows, ..table }
}

/// For each routine, the rows of `scores` for its largest full suite: that one first, and then
/// those reduced from it. A full suite that has reduced ones goes before a larger one that has
/// none.
pub fn largest(scores: &Table) -> Vec<Vec<&Vec<Cell>>> {
    let mut sets: BTreeMap<[String; 6], Vec<&Vec<Cell>>> = BTreeMap::new();
    for row in &scores.rows {
        let columns = ["subject", "routine", "scope", "bounds", "method", "oracle"];
        let set = columns.map(|column| scores.text(row, column));
        sets.entry(set).or_default().push(row);
    }

    let merit = |rows: &[&Vec<Cell>]| {
        let has_reduced_suites = rows.len() > 1;
        let tests = rows.first().and_then(|full| scores.number(full, "tests"));
        (has_reduced_suites, tests)
    };
    let mut by_routine: BTreeMap<_, Vec<&Vec<Cell>>> = BTreeMap::new();
    for ([subject, routine, ..], rows) in sets {
        if is_whole(&scores.text(rows[0], "suite")) {
            let best = by_routine.entry((subject, routine)).or_default();
            if merit(&rows) > merit(best) {
                *best = rows;
            }
        }
    }
    by_routine.into_values().collect()
}

/// One reduced suite of one routine.
struct Entry {
    /// Its share of the full suite's tests.
    share: f64,
    full_kills: f64,
    kills: f64,
    /// The mean of random suites of its size.
    random_kills: f64,
    standing: Standing,
}

/// Where a suite's kills lie against the range of 95% of the random suites.
#[derive(Clone, Copy, PartialEq)]
enum Standing {
    Above,
    Within,
    Below,
    /// The suite was chosen by its kills, and so is judged on other mutants, which have no range.
    HeldOut,
}

impl Entry {
    /// From two rows of `scores`. `None` if the reduced suite cannot be compared with chance.
    fn of(long: &LongTables, full: &[Cell], reduced: &[Cell]) -> Option<Entry> {
        let scores = &long.scores;
        let number = |row: &[Cell], column| scores.number(row, column).unwrap_or_default();
        let random_kills = scores.number(reduced, "random_mean")?;
        let full_kills = number(full, "killed");
        if full_kills <= 0.0 {
            return None;
        }

        let share = number(reduced, "tests") / number(full, "tests");
        let suite_id = scores.cell(reduced, "suite_id");
        if let Some(row) = row_of_suite(&long.held_out, suite_id) {
            // Its figures are for half of the mutants.
            let scaled_up = |column| 2.0 * long.held_out.number(row, column).unwrap_or_default();
            return Some(Entry {
                share,
                full_kills: scaled_up("mutants"),
                kills: scaled_up("killed"),
                random_kills: scaled_up("random_mean"),
                standing: Standing::HeldOut,
            });
        }
        if is_recommended(long, reduced) {
            return None;
        }

        let kills = number(reduced, "killed");
        let standing = if kills > number(reduced, "random_high") {
            Standing::Above
        } else if kills < number(reduced, "random_low") {
            Standing::Below
        } else {
            Standing::Within
        };
        Some(Entry {
            share,
            full_kills,
            kills,
            random_kills,
            standing,
        })
    }
}

/// The suite that `run` picks keeps every kill by construction, and is judged on no other mutants.
/// Unlike a suite that the user gave such a name, it has no classes.
fn is_recommended(long: &LongTables, score: &[Cell]) -> bool {
    let LongTables { scores, sizes, .. } = long;
    let size = row_of_suite(sizes, scores.cell(score, "suite_id"));
    let has_classes = size.is_some_and(|size| sizes.number(size, "classes").is_some());
    scores.text(score, "suite").starts_with(RECOMMENDED) && !has_classes
}

fn row_of_suite<'a>(table: &'a Table, suite_id: &Cell) -> Option<&'a Vec<Cell>> {
    let mut rows = table.rows.iter();
    rows.find(|row| table.cell(row, "suite_id") == suite_id)
}

/// The cells of [`COLUMNS`] for the suites of one name.
fn summary(name: String, entries: &[Entry]) -> Vec<Cell> {
    let mean = |of: fn(&Entry) -> f64| entries.iter().map(of).sum::<f64>() / entries.len() as f64;
    let kept = mean(|entry| 100.0 * entry.kills / entry.full_kills);
    let random_kept = mean(|entry| 100.0 * entry.random_kills / entry.full_kills);
    // Shares differ by orders of magnitude, so their mean is the geometric one.
    let one_test_in = (-mean(|entry| entry.share.ln())).exp().round() as u64;

    let lossless = entries
        .iter()
        .filter(|entry| entry.kills >= entry.full_kills);
    let count = |standing: Standing| -> Cell {
        if entries[0].standing == Standing::HeldOut {
            return Cell::Empty;
        }
        let alike = entries.iter().filter(|entry| entry.standing == standing);
        (alike.count() as u64).into()
    };
    vec![
        name.into(),
        (entries.len() as u64).into(),
        one_test_in.into(),
        percent(kept),
        percent(random_kept),
        percent(kept - random_kept),
        (lossless.count() as u64).into(),
        count(Standing::Above),
        count(Standing::Below),
    ]
}

/// Rounded to one decimal. Adding zero turns `-0.0` into `0.0`.
fn percent(value: f64) -> Cell {
    Cell::Real((value * 10.0).round() / 10.0 + 0.0)
}
