//! Charts as SVG: kills against the size of a suite, and growth by scope.
//!
//! The colours are attributes, so that a chart stands alone as a file. The page overrides them by class when it is dark.

mod axis;
mod growth;
mod kills;

pub use growth::growth;
pub use kills::{kills, overview};

use crate::wide::LongTables;
use askama::Template;
use axis::{Axis, Label, Span};
use repok_model::suite::{NO_ROUTINE, RECOMMENDED, is_whole};
use std::collections::BTreeMap;

const WIDTH: f64 = 440.0;
/// The pixels of the vertical axis, which runs upwards.
const VERTICAL: Span = Span {
    start: 236.0,
    end: 40.0,
};
const CHAR_WIDTH: f64 = 7.0;
const LINE_HEIGHT: f64 = 17.0;

/// The first five are Okabe and Ito's, which most colour-blind readers can tell apart. Each also gets a shape.
const COLOURS: [&str; 7] = [
    "#0072b2", "#d55e00", "#cc79a7", "#e69f00", "#56b4e9", "#8e6bd6", "#a07d4c",
];
const SHAPES: [&str; 4] = [
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5l-5 5l-5-5z",
];
const FULL_MARKER: Marker = Marker {
    colour: "#7a828c",
    shape: "m-5-2h3v-3h4v3h3v4h-3v3h-4v-3h-3z",
};
const RECOMMENDED_MARKER: Marker = Marker {
    colour: "#009e73",
    shape: "m0-8l2.2 5.2l5.6.4l-4.3 3.7l1.3 5.5l-4.8-3l-4.8 3l1.3-5.5l-4.3-3.7l5.6-.4z",
};

/// Every chart of the page.
pub fn all(long: &LongTables) -> Vec<Chart> {
    let mut charts = kills(&long.scores);
    charts.extend(growth(&long.sizes));

    // With one routine, the overview is that routine's chart.
    let overview = overview(&long.scores);
    charts.extend(overview.filter(|new| {
        !charts
            .iter()
            .any(|old| old.kind == new.kind && old.title == new.title)
    }));
    charts
}

#[derive(Template)]
#[template(path = "chart.svg", escape = "html")]
pub struct Chart {
    pub title: String,
    /// What it shows, as in `kills`.
    kind: &'static str,
    x: Axis,
    y: Axis,
    /// By name.
    series: BTreeMap<String, Vec<Point>>,
    chance: Chance,
}

#[derive(Clone)]
struct Point {
    x: f64,
    y: f64,
    /// Shown when the pointer rests on it.
    words: String,
}

/// What random suites kill.
enum Chance {
    Unknown,
    /// The corners of the band that holds 95% of them.
    Band(Vec<Point>),
    Mean(Vec<Point>),
}

#[derive(Clone, Copy)]
struct Marker {
    colour: &'static str,
    /// A path around the current point.
    shape: &'static str,
}

/// A series as it is drawn.
struct Entry<'a> {
    name: String,
    marker: Marker,
    points: &'a [Point],
    legend_x: f64,
    legend_y: f64,
}

impl Chart {
    pub fn svg(&self) -> String {
        self.render().unwrap_or_default()
    }

    /// A name for its file, as in `kills-searchtree-searchtree-insert`.
    pub fn file_stem(&self) -> String {
        let words = self
            .title
            .split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
        let words: Vec<&str> = words.filter(|word| !word.is_empty()).collect();
        format!("{}-{}", self.kind, words.join("-").to_lowercase())
    }

    /// The pixels of the horizontal axis, which leaves room for the longest labels.
    fn horizontal(&self) -> Span {
        Span {
            start: 34.0 + CHAR_WIDTH * self.y.label_length() as f64,
            end: WIDTH - 8.0 - CHAR_WIDTH * self.x.label_length() as f64 / 2.0,
        }
    }

    fn x_labels(&self) -> Vec<Label> {
        self.x.labels(
            self.horizontal(),
            CHAR_WIDTH * (self.x.label_length() + 1) as f64,
        )
    }

    fn y_labels(&self) -> Vec<Label> {
        self.y.labels(VERTICAL, LINE_HEIGHT)
    }

    /// A point's pixels, as `x,y`.
    fn place(&self, point: &Point) -> String {
        format!(
            "{},{}",
            self.x.pixel(point.x, self.horizontal()),
            self.y.pixel(point.y, VERTICAL)
        )
    }

    fn line(&self, points: &[Point]) -> String {
        points
            .iter()
            .map(|point| self.place(point))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let mut series: Vec<_> = self.series.iter().collect();
        series.sort_by_key(|(name, _)| (*name != RECOMMENDED, !is_whole(name)));

        let mut entries = Vec::new();
        let mut criteria = 0;
        for (position, (name, points)) in series.into_iter().enumerate() {
            let marker = if name == RECOMMENDED {
                RECOMMENDED_MARKER
            } else if is_whole(name) {
                FULL_MARKER
            } else {
                let marker = Marker {
                    colour: COLOURS[criteria % COLOURS.len()],
                    shape: SHAPES[criteria % SHAPES.len()],
                };
                criteria += 1;
                marker
            };
            entries.push(Entry {
                name: crate::shortened(name, self.legend_length()),
                marker,
                points,
                legend_x: 18.0
                    + (WIDTH - 20.0) / self.legend_columns() as f64
                        * (position % self.legend_columns()) as f64,
                legend_y: legend_row(position / self.legend_columns()),
            });
        }
        entries
    }

    fn legend_columns(&self) -> usize {
        let has_long_name = self.series.keys().any(|name| name.chars().count() > 17);
        if has_long_name { 2 } else { 3 }
    }

    /// The most characters of a name in the legend.
    fn legend_length(&self) -> usize {
        52 / self.legend_columns()
    }

    /// The line of the legend that follows those of the series.
    fn chance_row(&self) -> f64 {
        legend_row(self.series.len().div_ceil(self.legend_columns()))
    }

    fn height(&self) -> f64 {
        match self.chance {
            Chance::Unknown => self.chance_row(),
            Chance::Band(_) | Chance::Mean(_) => self.chance_row() + LINE_HEIGHT,
        }
    }
}

fn legend_row(row: usize) -> f64 {
    VERTICAL.start + 56.0 + LINE_HEIGHT * row as f64
}

/// Tests that belong to no routine have only their subject as a title.
fn title(subject: &str, routine: &str) -> String {
    // A sum over all routines has an empty name, and a crate's own tests have `*`.
    if ["", "*", NO_ROUTINE].contains(&routine) {
        subject.into()
    } else {
        format!("{subject}, {routine}")
    }
}
