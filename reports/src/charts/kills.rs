//! Each suite's kills against its size, beside those of random suites.

use super::axis::{Axis, Scale};
use super::{Chance, Chart, Point, title};
use crate::ranking::largest;
use crate::scores::{self, SuiteScore};
use repok_model::table::Table;
use repok_model::{counted, grouped};
use std::collections::BTreeMap;

/// A chart for each routine, at its largest scope.
pub fn kills(scores: &Table) -> Vec<Chart> {
    let mut charts = Vec::new();
    for rows in largest(scores).into_iter().filter(|rows| rows.len() > 1) {
        let title = title(
            &scores.text(rows[0], "subject"),
            &scores.text(rows[0], "routine"),
        );
        let suites = rows
            .iter()
            .map(|row| SuiteScore::read(scores, row))
            .collect();
        charts.push(chart(title, suites));
    }
    charts
}

/// One chart over all routines of the subject with the most tests. `None` if no suites can be compared.
pub fn overview(scores: &Table) -> Option<Chart> {
    let experiments = scores::experiments(scores);
    let mut compared = scores::leading(&experiments);
    compared.retain(|experiment| experiment.totals().len() > 1);
    let experiment = compared
        .into_iter()
        .max_by_key(|experiment| experiment.tests_run())?;

    let routines = match &experiment.routines[..] {
        [only] => only.name.clone(),
        all => format!("all {}", counted(all.len() as u64, "routine")),
    };
    Some(chart(
        title(&experiment.setting.subject, &routines),
        experiment.totals(),
    ))
}

fn chart(title: String, mut suites: Vec<SuiteScore>) -> Chart {
    suites.sort_by_key(|suite| suite.tests);

    let mut sizes = Vec::new();
    let mut kills = Vec::new();
    let mut series: BTreeMap<String, Vec<Point>> = BTreeMap::new();
    for suite in &suites {
        sizes.push(suite.tests);
        kills.push(suite.killed);
        kills.extend(
            suite
                .random
                .iter()
                .flat_map(|random| [random.low, random.high]),
        );
        kills.extend(
            suite
                .random_mean
                .iter()
                .flat_map(|mean| [mean.floor() as u64, mean.ceil() as u64]),
        );

        // The quotas of one criterion, such as `path@10%`, make one line.
        let criterion = suite.name.split('@').next().unwrap_or_default();
        let words = format!(
            "{}: {}, {} killed",
            suite.name,
            counted(suite.tests, "test"),
            grouped(suite.killed)
        );
        series.entry(criterion.into()).or_default().push(Point {
            words,
            ..point(suite, suite.killed as f64)
        });
    }

    Chart {
        title,
        kind: "kills",
        x: Axis::new("tests in the suite", Scale::Logarithmic, &sizes),
        y: Axis::new("mutants killed", Scale::Linear, &kills),
        series,
        chance: chance(&suites),
    }
}

/// Means add up over routines and ranges do not, so a sum gets a line where one routine gets a band.
fn chance(suites: &[SuiteScore]) -> Chance {
    let mut means = Vec::new();
    let mut highs = Vec::new();
    let mut lows = Vec::new();
    for suite in suites {
        if suite.is_whole() {
            // The only random suite of this size is the suite itself.
            for edge in [&mut means, &mut highs, &mut lows] {
                edge.push(point(suite, suite.killed as f64));
            }
            continue;
        }
        means.extend(suite.random_mean.map(|mean| point(suite, mean)));
        highs.extend(suite.random.map(|random| point(suite, random.high as f64)));
        lows.extend(suite.random.map(|random| point(suite, random.low as f64)));
    }

    if highs.len() > 1 {
        Chance::Band(highs.into_iter().chain(lows.into_iter().rev()).collect())
    } else if means.len() > 1 {
        Chance::Mean(means)
    } else {
        Chance::Unknown
    }
}

fn point(suite: &SuiteScore, kills: f64) -> Point {
    Point {
        x: suite.tests as f64,
        y: kills,
        words: String::new(),
    }
}
