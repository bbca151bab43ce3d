//! Gives each record and arrow of a graph its place, in whole pixels.

use super::graph::{Arrow, Graph, Record};
use super::{Drawing, Part, Placed};

const CHAR_WIDTH: f64 = 6.7;
const LINE_HEIGHT: i64 = 14;
const NEIGHBOUR_GAP: i64 = 10;
const LEVEL_GAP: i64 = 26;
const MARGIN: i64 = 2;
/// The room on the right for arrows that curve round.
const CURVE_MARGIN: i64 = 70;

/// The box of a record.
#[derive(Clone, Copy)]
struct Frame {
    middle: i64,
    top: i64,
    width: i64,
    height: i64,
}

pub fn draw(graph: &Graph) -> Drawing {
    let mut layout = Layout {
        graph,
        frames: graph.records.iter().map(unplaced_frame).collect(),
    };
    let right = layout.place(0, MARGIN, MARGIN);
    let frames = layout.frames;

    let mut parts = Vec::new();
    for (number, (record, frame)) in graph.records.iter().zip(&frames).enumerate() {
        let part = Part::Record {
            lines: record.lines.clone(),
            width: frame.width,
            height: frame.height,
        };
        parts.push(Placed {
            x: frame.middle,
            y: frame.top,
            part,
        });

        for arrow in graph.arrows.iter().filter(|arrow| arrow.from == number) {
            let route = if arrow.is_extra {
                curved_arrow
            } else {
                straight_arrow
            };
            parts.push(route(arrow, *frame, frames[arrow.to]));
        }
    }

    let has_curves = graph.arrows.iter().any(|arrow| arrow.is_extra);
    let bottom = frames
        .iter()
        .map(|frame| frame.top + frame.height)
        .max()
        .unwrap_or_default();
    Drawing {
        width: right + if has_curves { CURVE_MARGIN } else { MARGIN },
        height: bottom + MARGIN,
        parts,
    }
}

struct Layout<'a> {
    graph: &'a Graph,
    frames: Vec<Frame>,
}

impl Layout<'_> {
    /// Puts a record over the middle of all that hangs under it, and gives the right edge of those.
    fn place(&mut self, record: usize, left: i64, top: i64) -> i64 {
        let breadth = self.breadth(record);
        self.frames[record].middle = left + breadth / 2;
        self.frames[record].top = top;

        let below = top + self.frames[record].height + LEVEL_GAP;
        let mut next = left + (breadth - self.breadth_of_children(record)) / 2;
        for &child in &self.graph.records[record].children {
            next = self.place(child, next, below) + NEIGHBOUR_GAP;
        }
        left + breadth
    }

    /// The room for a record, the label of its arrow, and all that hangs under it.
    fn breadth(&self, record: usize) -> i64 {
        let arrow = self.graph.arrows.iter().find(|arrow| arrow.to == record);
        let label = arrow.map_or(0, |arrow| text_width(&arrow.label));
        self.frames[record]
            .width
            .max(label)
            .max(self.breadth_of_children(record))
    }

    fn breadth_of_children(&self, record: usize) -> i64 {
        let children = &self.graph.records[record].children;
        children
            .iter()
            .map(|&child| self.breadth(child) + NEIGHBOUR_GAP)
            .sum::<i64>()
            - NEIGHBOUR_GAP
    }
}

fn text_width(text: &str) -> i64 {
    (text.chars().count() as f64 * CHAR_WIDTH).round() as i64
}

fn unplaced_frame(record: &Record) -> Frame {
    let text = record
        .lines
        .iter()
        .map(|line| text_width(line))
        .fold(text_width("  "), i64::max);
    let lines = record.lines.len().max(1) as i64;
    Frame {
        middle: 0,
        top: 0,
        width: text + 12,
        height: lines * LINE_HEIGHT + 8,
    }
}

/// From the bottom of a record to the top of its child.
fn straight_arrow(arrow: &Arrow, from: Frame, to: Frame) -> Placed {
    let bottom = from.top + from.height;
    let across = to.middle - from.middle;
    let down = to.top - bottom;

    let part = Part::Arrow {
        path: format!("M0 0L{across} {down}"),
        label: arrow.label.clone(),
        label_x: across * 2 / 3,
        label_y: down - 11,
        is_extra: false,
    };
    Placed {
        x: from.middle,
        y: bottom,
        part,
    }
}

/// From the right side of one record round to that of another.
fn curved_arrow(arrow: &Arrow, from: Frame, to: Frame) -> Placed {
    let x = from.middle + from.width / 2;
    let y = from.top + from.height / 3;
    let across = to.middle + to.width / 2 - x;
    let down = to.top + to.height * 2 / 3 - y;
    let bend = across.max(0) + 24 + (down.abs() / 8).min(24);

    let part = Part::Arrow {
        path: format!("M0 0C{bend} 0 {bend} {down} {across} {down}"),
        label: arrow.label.clone(),
        label_x: bend,
        label_y: down / 2,
        is_extra: true,
    };
    Placed { x, y, part }
}
