//! Charts as SVG: kills against the size of a suite, and growth by scope.

use crate::ranking::largest;
use askama::Template;
use repok_model::table::{Cell, Table};
use std::collections::BTreeMap;

/// The edges of the plot, in a picture that is 420 wide.
const LEFT: f64 = 52.0;
const RIGHT: f64 = 404.0;
const TOP: f64 = 34.0;
const BOTTOM: f64 = 214.0;
/// Okabe and Ito's colours, which most colour-blind readers can tell apart. Each also gets a shape.
const COLOURS: [&str; 7] = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"];
const SHAPES: [&str; 4] =
    ["m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z", "m0-5l4.5 8h-9z", "m0-5l5 5l-5 5l-5-5z"];

#[derive(Template)]
#[template(path = "chart.svg", escape = "html")]
pub struct Chart {
    pub title: String,
    /// What it shows, as in `kills`.
    pub kind: &'static str,
    x_label: &'static str,
    y_label: &'static str,
    x_ticks: Vec<(f64, String)>,
    y_ticks: Vec<(f64, String)>,
    /// The points of a polygon.
    band: String,
    series: Vec<Series>,
}

struct Series {
    name: String,
    colour: &'static str,
    shape: &'static str,
    /// Each with its words.
    points: Vec<Point>,
    line: String,
    /// Its place in the legend.
    legend: (f64, f64),
}

impl Chart {
    fn height(&self) -> f64 {
        self.series.last().map_or(BOTTOM, |last| last.legend.1)
            + if self.band.is_empty() { 12.0 } else { 30.0 }
    }

    pub fn svg(&self) -> String {
        self.render().unwrap_or_default()
    }
}

/// Maps values to pixels, between two round numbers.
struct Axis {
    ticks: Vec<f64>,
    is_logarithmic: bool,
    pixels: (f64, f64),
}

impl Axis {
    fn new(values: impl Iterator<Item = f64>, is_logarithmic: bool, pixels: (f64, f64)) -> Axis {
        let scaled = values.map(|value| if is_logarithmic { value.max(1.0).log10() } else { value });
        let (low, high) =
            scaled.fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let mut steps = (0..19).flat_map(|power| [1.0, 2.0, 5.0].map(|step| step * 10f64.powi(power)));
        let step = steps.find(|step| (high - low) / step <= 6.0).unwrap_or(1.0);
        let (first, last) = ((low / step).floor() as i64, (high / step).ceil() as i64);
        Axis {
            ticks: (first..=last.max(first + 1)).map(|n| n as f64 * step).collect(),
            is_logarithmic,
            pixels,
        }
    }

    fn place(&self, scaled: f64) -> f64 {
        let share = (scaled - self.ticks[0]) / (self.ticks[self.ticks.len() - 1] - self.ticks[0]);
        ((self.pixels.0 + share * (self.pixels.1 - self.pixels.0)) * 10.0).round() / 10.0
    }

    fn at(&self, value: f64) -> f64 {
        self.place(if self.is_logarithmic { value.max(1.0).log10() } else { value })
    }

    fn labels(&self) -> Vec<(f64, String)> {
        let label = |tick: f64| match ["", "k", "M", "G", "T", "P", "E"]
            .get(tick as usize / 3)
            .filter(|_| self.is_logarithmic)
        {
            Some(prefix) => format!("{}{prefix}", 10u32.pow(tick as u32 % 3)),
            None => tick.to_string(),
        };
        self.ticks.iter().map(|&tick| (self.place(tick), label(tick))).collect()
    }
}

/// Across, up, and in words.
type Point = (f64, f64, String);
type Points = BTreeMap<String, Vec<Point>>;

fn series(points: Points, (x, y): (&Axis, &Axis)) -> Vec<Series> {
    let one = |(number, (name, mut points)): (usize, (String, Vec<Point>))| {
        points.sort_by(|a, b| a.0.total_cmp(&b.0));
        let points =
            Vec::from_iter(points.into_iter().map(|(across, up, words)| (x.at(across), y.at(up), words)));
        let line = Vec::from_iter(points.iter().map(|own| format!("{},{}", own.0, own.1))).join(" ");
        let legend = (LEFT + 180.0 * (number % 2) as f64, BOTTOM + 52.0 + 17.0 * (number / 2) as f64);
        Series {
            name: crate::shortened(&name, 26),
            colour: COLOURS[number % COLOURS.len()],
            shape: SHAPES[number % SHAPES.len()],
            points,
            line,
            legend,
        }
    };
    points.into_iter().enumerate().map(one).collect()
}

fn title(table: &Table, row: &[Cell]) -> String {
    Vec::from_iter(
        ["subject", "routine"]
            .map(|column| table.text(row, column))
            .into_iter()
            .filter(|text| text.len() > 1),
    )
    .join(", ")
}

/// For each routine at its largest scope: each suite's kills, in the band of random suites.
pub fn kills(scores: &Table) -> Vec<Chart> {
    let chart = |mut rows: Vec<&Vec<Cell>>| {
        let (number, title) = (
            |row: &[Cell], column| {
                scores.number(row, column).or(scores.number(row, "killed")).unwrap_or_default()
            },
            title(scores, rows[0]),
        );
        rows.sort_by(|a, b| number(a, "tests").total_cmp(&number(b, "tests")));
        let x = Axis::new(rows.iter().map(|row| number(row, "tests")), true, (LEFT, RIGHT));
        let y = Axis::new(
            rows.iter()
                .flat_map(|row| ["killed", "random_low", "random_high"].map(|column| number(row, column))),
            false,
            (BOTTOM, TOP),
        );
        let edge = |row: &&Vec<Cell>, column| {
            format!("{},{}", x.at(number(row, "tests")), y.at(number(row, column)))
        };
        let band = Vec::from_iter(
            rows.iter()
                .map(|row| edge(row, "random_high"))
                .chain(rows.iter().rev().map(|row| edge(row, "random_low"))),
        )
        .join(" ");
        let mut points = Points::new();
        for row in &rows {
            let (suite, tests, killed) =
                (scores.text(row, "suite"), number(row, "tests"), number(row, "killed"));
            let words = format!("{suite}: {} kill {killed}", repok_model::counted(tests as u64, "test"));
            points
                .entry(suite.split('@').next().unwrap_or_default().into())
                .or_default()
                .push((tests, killed, words));
        }
        let (x_label, y_label) = ("tests in the suite", "mutants killed");
        Chart {
            title,
            kind: "kills",
            x_label,
            y_label,
            x_ticks: x.labels(),
            y_ticks: y.labels(),
            band,
            series: series(points, (&x, &y)),
        }
    };
    largest(scores).into_iter().filter(|rows| rows.len() > 1).map(chart).collect()
}

/// For each routine with several scopes: the sizes of the full suite, and of those with one test a class.
pub fn growth(sizes: &Table) -> Vec<Chart> {
    let mut routines: BTreeMap<String, Points> = BTreeMap::new();
    for row in sizes.rows.iter().filter(|row| !sizes.text(row, "suite").contains('@')) {
        let [scope, tests] = ["scope", "tests"].map(|column| sizes.number(row, column).unwrap_or_default());
        let (suite, method) = (sizes.text(row, "suite"), sizes.text(row, "method"));
        let name = if method == "fields" {
            suite
        } else {
            format!("{suite} by {}", method.trim_start_matches("fields+"))
        };
        let words = format!(
            "{name} at scope {scope} {}: {}",
            sizes.text(row, "bounds"),
            repok_model::counted(tests as u64, "test")
        );
        routines.entry(title(sizes, row)).or_default().entry(name).or_default().push((scope, tests, words));
    }
    let chart = |(title, mut points): (String, Points)| {
        points.values_mut().for_each(|own| own.sort_by(|a, b| a.1.total_cmp(&b.1)));
        let all = || points.values().flatten();
        all().find(|own| Some(own.0) != all().next().map(|first| first.0))?;
        let (x, y) = (
            Axis::new(all().map(|own| own.0), false, (LEFT, RIGHT)),
            Axis::new(all().map(|own| own.1), true, (BOTTOM, TOP)),
        );
        Some(Chart {
            title,
            kind: "growth",
            x_label: "scope",
            y_label: "tests",
            x_ticks: x.labels(),
            y_ticks: y.labels(),
            band: String::new(),
            series: series(points, (&x, &y)),
        })
    };
    routines.into_iter().filter_map(chart).collect()
}
