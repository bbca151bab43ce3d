//! The comparison that `run` prints: each suite beside the full one and beside chance.

use repok_model::cargo::CARGO;
use repok_model::counted;
use repok_model::suite::is_whole;
use repok_model::table::{Cell, Table};
use std::collections::BTreeMap;

/// The scores of one subject at one scope, under one oracle.
pub struct Comparison {
    pub title: String,
    pub subject: String,
    /// Of its largest suite, over all routines.
    pub tests: u64,
    /// A row for each routine and suite.
    pub by_routine: Table,
    /// A row for each suite, summed over the routines. Empty if there is one routine.
    pub totals: Table,
    /// The smallest reduced suite that kills all that the full suite does, in every routine.
    pub best: Option<String>,
    /// Says so in words, if the full suite was scored.
    pub conclusion: Option<String>,
}

impl Comparison {
    pub fn text(&self) -> String {
        let tables = [&self.by_routine, &self.totals]
            .into_iter()
            .filter(|table| !table.rows.is_empty())
            .map(crate::text);
        tables.chain(self.conclusion.clone()).collect::<Vec<_>>().join("\n").trim_end().into()
    }
}

#[derive(Clone, Default)]
struct Line {
    subject: String,
    routine: String,
    suite: String,
    tests: u64,
    killed: u64,
    alive: u64,
    random_mean: Option<f64>,
    random_range: Option<(u64, u64)>,
}

impl Line {
    fn is_whole(&self) -> bool {
        is_whole(&self.suite)
    }
}

/// One comparison for each subject, scope and oracle in the `scores` table.
pub fn compare(scores: &Table) -> Vec<Comparison> {
    let mut groups: Vec<(String, Vec<Line>)> = Vec::new();
    for row in &scores.rows {
        let text = |column| scores.cell(row, column).to_string();
        let number = |column| text(column).parse::<u64>().ok();
        let parts = [
            text("subject"),
            format!("scope {}", text("scope")),
            text("bounds"),
            Some(text("method"))
                .filter(|method| !["", "fields"].contains(&method.as_str()))
                .map_or(String::new(), |method| format!("by {method}")),
            format!("{} oracle", text("oracle")),
        ];
        // A crate's own tests have no scope, and bring their own oracle.
        let parts = if text("method") == CARGO {
            vec![format!("the tests of {}", text("subject")), text("bounds")]
        } else {
            parts.into()
        };
        let title = parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(", ");
        let line = Line {
            subject: text("subject"),
            routine: text("routine"),
            suite: text("suite"),
            tests: number("tests").unwrap_or_default(),
            killed: number("killed").unwrap_or_default(),
            alive: number("alive").unwrap_or_default(),
            random_mean: text("random_mean").parse().ok(),
            random_range: number("random_low").zip(number("random_high")),
        };
        match groups.iter_mut().find(|group| group.0 == title) {
            Some(group) => group.1.push(line),
            None => groups.push((title, vec![line])),
        }
    }
    groups.into_iter().map(|(title, lines)| comparison(title, lines)).collect()
}

fn comparison(title: String, mut lines: Vec<Line>) -> Comparison {
    let order = |line: &Line| (line.routine.clone(), !line.is_whole(), line.tests, line.suite.clone());
    lines.sort_by_key(order);
    let routines = lines.chunk_by(|a, b| a.routine == b.routine).count();
    let mut sums: BTreeMap<&str, (usize, Line)> = BTreeMap::new();
    for line in &lines {
        let (count, sum) = sums.entry(&line.suite).or_default();
        let random_mean = line.random_mean.map(|mean| mean + sum.random_mean.unwrap_or_default());
        let (tests, killed, alive) =
            (sum.tests + line.tests, sum.killed + line.killed, sum.alive + line.alive);
        *sum = Line {
            subject: line.subject.clone(),
            routine: format!("all {routines}"),
            suite: line.suite.clone(),
            tests,
            killed,
            alive,
            random_mean,
            random_range: None,
        };
        *count += 1;
    }
    let mut totals: Vec<Line> =
        sums.into_values().filter(|(count, _)| *count == routines).map(|(_, sum)| sum).collect();
    totals.sort_by_key(order);

    let full = totals.first().filter(|first| first.is_whole() && totals.iter().any(|own| !own.is_whole()));
    // A reduced suite kills no mutant that the full one does not, so equal counts mean equal sets.
    // One that was chosen by its kills loses nothing by construction, so it wins only if no other does.
    let lossless = |full: &Line| {
        totals[1..]
            .iter()
            .filter(|suite| suite.killed == full.killed && !suite.is_whole())
            .min_by_key(|suite| suite.suite.starts_with("mutation"))
    };
    let best = full.and_then(lossless);
    let conclusion = full.map(|full| match best {
        _ if full.killed == 0 => "The full suite kills no mutant, so the suites cannot be compared.".into(),
        Some(best) => format!("Smallest suite that lost nothing: `{}`, with {} of {}.", best.suite, repok_model::grouped(best.tests), counted(full.tests, "test")),
        None => {
            let closest = totals.iter().filter(|suite| !suite.is_whole()).min_by_key(|suite| full.killed.abs_diff(suite.killed)).unwrap_or(full);
            let (tests, lost) = (counted(closest.tests, "test"), counted(full.killed.abs_diff(closest.killed), "kill"));
            format!("Smallest suite that lost nothing: `{}`. The closest other is `{}`, with {tests} and {lost} lost.", full.suite, closest.suite)
        }
    });
    let best = best.map(|best| best.suite.clone());
    Comparison {
        title,
        subject: lines[0].subject.clone(),
        tests: totals.iter().map(|own| own.tests).max().unwrap_or(0),
        by_routine: table(&lines),
        totals: table(if routines > 1 { &totals } else { &[] }),
        best,
        conclusion,
    }
}

fn table(lines: &[Line]) -> Table {
    let mut table = Table::new(
        "scores",
        &["routine", "suite", "tests", "killed", "alive", "lost", "score", "random suites kill"],
    );
    for group in lines.chunk_by(|a, b| a.routine == b.routine) {
        let full = group.first().filter(|first| first.is_whole());
        for (position, line) in group.iter().enumerate() {
            let mutants = line.killed + line.alive;
            let score = if mutants == 0 {
                Cell::Empty
            } else {
                Cell::Real((1000.0 * line.killed as f64 / mutants as f64).round() / 10.0)
            };
            let range =
                line.random_range.map(|(low, high)| format!(" ({low} to {high})")).unwrap_or_default();
            table.rows.push(vec![
                (position == 0).then(|| line.routine.clone()).into(),
                line.suite.clone().into(),
                line.tests.into(),
                line.killed.into(),
                line.alive.into(),
                full.filter(|_| position > 0).map(|full| full.killed.saturating_sub(line.killed)).into(),
                score,
                line.random_mean.map(|mean| format!("{mean:.1}{range}")).into(),
            ]);
        }
    }
    table
}

#[test]
fn the_best_suite_loses_nothing_in_any_routine() {
    let mut scores = Table::new("scores", &["subject", "routine", "suite", "tests", "killed"]);
    let rows = [
        ("a", "full", 90, 9),
        ("a", "small", 2, 9),
        ("a", "large", 8, 9),
        ("b", "full", 10, 5),
        ("b", "small", 2, 4),
        ("b", "large", 4, 5),
    ];
    scores.rows = rows
        .map(|(routine, suite, tests, killed)| {
            vec!["S".into(), routine.into(), suite.into(), tests.into(), killed.into()]
        })
        .into();
    assert_eq!(
        compare(&scores)[0].conclusion.as_deref(),
        Some("Smallest suite that lost nothing: `large`, with 12 of 100 tests.")
    );
}
