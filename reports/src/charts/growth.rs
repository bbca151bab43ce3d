//! The size of each suite against the scope.

use super::axis::{Axis, Scale};
use super::{Chance, Chart, Point, title};
use crate::scores;
use repok_model::counted;
use repok_model::table::Table;
use std::collections::BTreeMap;

type Series = BTreeMap<String, Vec<Point>>;

/// For each routine with several scopes: the sizes of the full suite, and of those with one test a class.
pub fn growth(sizes: &Table) -> Vec<Chart> {
    let mut routines: BTreeMap<String, Series> = BTreeMap::new();
    for row in &sizes.rows {
        let suite = sizes.text(row, "suite");
        if suite.contains('@') {
            continue;
        }

        let setting = scores::setting(sizes, row);
        let name = match setting.method.as_str() {
            "fields" => suite,
            method => format!("{suite} by {}", method.trim_start_matches("fields+")),
        };
        let tests = scores::count(sizes, row, "tests");
        let place = format!("scope {} {}", setting.scope, setting.bounds);
        let words = format!("{name} at {}: {}", place.trim_end(), counted(tests, "test"));

        let series = routines
            .entry(title(&setting.subject, &sizes.text(row, "routine")))
            .or_default();
        series.entry(name).or_default().push(Point {
            x: setting.scope.into(),
            y: tests as f64,
            words,
        });
    }
    routines
        .into_iter()
        .filter_map(|(title, series)| chart(title, series))
        .collect()
}

/// `None` if all points are at one scope.
fn chart(title: String, mut series: Series) -> Option<Chart> {
    for points in series.values_mut() {
        points.sort_by(|a, b| a.x.total_cmp(&b.x).then(a.y.total_cmp(&b.y)));
    }

    let scopes: Vec<u64> = series
        .values()
        .flatten()
        .map(|point| point.x as u64)
        .collect();
    let sizes: Vec<u64> = series
        .values()
        .flatten()
        .map(|point| point.y as u64)
        .collect();
    if scopes.iter().all(|&scope| scope == scopes[0]) {
        return None;
    }

    Some(Chart {
        title,
        kind: "growth",
        x: Axis::new("scope", Scale::Linear, &scopes),
        y: Axis::new("tests", Scale::Logarithmic, &sizes),
        series,
        chance: Chance::Unknown,
    })
}
