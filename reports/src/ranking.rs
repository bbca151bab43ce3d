//! Ranks the reduced suites against chance, over all routines.

use crate::wide::Long;
use repok_model::suite::{RECOMMENDED, is_whole};
use repok_model::table::{Cell, Table};
use std::collections::BTreeMap;

/// One reduced suite of one routine.
struct Entry {
    /// Of the full suite's tests.
    share: f64,
    /// The kills of the full suite, of this one, and of random ones.
    kills: [f64; 3],
    /// Whether it kills more or fewer than 95% of those.
    is_above: bool,
    is_below: bool,
}

/// The rows of the `scores` table for each routine's largest scored full suite, that one first.
pub fn largest(scores: &Table) -> Vec<Vec<&Vec<Cell>>> {
    let mut sets: BTreeMap<[String; 6], Vec<&Vec<Cell>>> = BTreeMap::new();
    for row in &scores.rows {
        sets.entry(
            ["subject", "routine", "scope", "bounds", "method", "oracle"]
                .map(|column| scores.text(row, column)),
        )
        .or_default()
        .push(row);
    }
    let mut best = BTreeMap::<_, Vec<_>>::new();
    for ([subject, routine, ..], rows) in sets
        .into_iter()
        .filter(|(_, rows)| is_whole(&scores.text(rows[0], "suite")))
    {
        let (known, size) = (
            best.entry((subject, routine)).or_default(),
            |rows: &[&Vec<Cell>]| {
                (
                    rows.len() > 1,
                    rows.first().and_then(|row| scores.number(row, "tests")),
                )
            },
        );
        if size(&rows) > size(known) {
            *known = rows;
        }
    }
    best.into_values().collect()
}

/// The suite that `run` picks keeps every kill by construction, and is judged on no other mutants.
fn is_recommended(long: &Long, score: &[Cell]) -> bool {
    let Long { scores, sizes, .. } = long;
    let size = sizes
        .rows
        .iter()
        .find(|size| sizes.cell(size, "suite_id") == scores.cell(score, "suite_id"));
    let has_classes = size.is_some_and(|size| sizes.number(size, "classes").is_some());
    scores.text(score, "suite").starts_with(RECOMMENDED) && !has_classes
}

/// From the suites that gain most on chance. A suite that was chosen by its kills is judged on other mutants.
pub fn ranking(long: &Long) -> Table {
    let (scores, held_out, mut entries) = (
        &long.scores,
        &long.held_out,
        BTreeMap::<String, Vec<Entry>>::new(),
    );
    for rows in largest(scores) {
        let number = |row: &[Cell], column| scores.number(row, column).unwrap_or_default();
        for row in rows[1..].iter().filter(|row| {
            number(rows[0], "killed") > 0.0 && scores.number(row, "random_mean").is_some()
        }) {
            let (share, killed) = (
                number(row, "tests") / number(rows[0], "tests"),
                number(row, "killed"),
            );
            let (name, entry) = match held_out
                .rows
                .iter()
                .find(|own| held_out.cell(own, "suite_id") == scores.cell(row, "suite_id"))
            {
                Some(own) => {
                    let kills = ["mutants", "killed", "random_mean"]
                        .map(|column| 2.0 * held_out.number(own, column).unwrap_or_default());
                    (
                        scores.text(row, "suite") + " (held out)",
                        Entry {
                            share,
                            kills,
                            is_above: false,
                            is_below: false,
                        },
                    )
                }
                None if is_recommended(long, row) => continue,
                None => {
                    let kills = [
                        number(rows[0], "killed"),
                        killed,
                        number(row, "random_mean"),
                    ];
                    (
                        scores.text(row, "suite"),
                        Entry {
                            share,
                            kills,
                            is_above: killed > number(row, "random_high"),
                            is_below: killed < number(row, "random_low"),
                        },
                    )
                }
            };
            entries.entry(name).or_default().push(entry);
        }
    }
    let mut table = Table::new(
        "ranking",
        &[
            "suite",
            "routines",
            "one_test_in",
            "kept",
            "random_kept",
            "gain",
            "lossless",
            "above_chance",
            "below_chance",
        ],
    );
    for (suite, all) in entries {
        let mean = |of: &dyn Fn(&Entry) -> f64| all.iter().map(of).sum::<f64>() / all.len() as f64;
        let [kept, random] = [1, 2].map(|at| mean(&|own| 100.0 * own.kills[at] / own.kills[0]));
        let count = |is: fn(&Entry) -> bool| Some(all.iter().filter(|own| is(own)).count() as u64);
        let [above, below] = [count(|own| own.is_above), count(|own| own.is_below)]
            .map(|count| count.filter(|_| !suite.ends_with("(held out)")).into());
        let start = [
            suite.into(),
            (all.len() as u64).into(),
            ((-mean(&|own| own.share.ln())).exp().round() as u64).into(),
        ];
        let percents = [kept, random, kept - random]
            .map(|percent| Cell::Real((percent * 10.0).round() / 10.0 + 0.0));
        table.rows.push(
            start
                .into_iter()
                .chain(percents)
                .chain([
                    count(|own| own.kills[1] >= own.kills[0]).into(),
                    above,
                    below,
                ])
                .collect(),
        );
    }
    let gains = table.clone();
    table.rows.sort_by(|a, b| {
        gains
            .number(b, "gain")
            .unwrap_or_default()
            .total_cmp(&gains.number(a, "gain").unwrap_or_default())
    });
    table
}
