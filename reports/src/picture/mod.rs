//! Draws a value as a tree or a graph: a box for each record, and an arrow for each link.

mod graph;
mod layout;

use askama::Template;
use graph::Graph;
use serde_json::Value;
use std::collections::BTreeMap;

/// For each field that is an index into an arena: the field that holds that, and the index of its first item.
pub type Links = BTreeMap<String, (String, i128)>;

#[derive(Template)]
#[template(path = "picture.svg", escape = "html")]
pub struct Picture {
    /// For those who cannot see it.
    words: String,
    pub(crate) drawing: Drawing,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Drawing {
    pub width: i64,
    pub height: i64,
    /// Each box, followed by the arrows that leave it.
    pub parts: Vec<Placed>,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(crate) struct Placed {
    pub x: i64,
    pub y: i64,
    pub part: Part,
}

/// A part does not know its place, so that a page can hold it once for all pictures that have it.
#[derive(Template, Clone, PartialEq, Eq, Hash)]
#[template(path = "part.svg", escape = "html")]
pub(crate) enum Part {
    /// Its origin is the middle of its top.
    Record {
        lines: Vec<String>,
        width: i64,
        height: i64,
    },
    /// Its origin is its tail.
    Arrow {
        path: String,
        label: String,
        label_x: i64,
        label_y: i64,
        is_extra: bool,
    },
}

impl Picture {
    /// `value` is as the export to JSON has it.
    pub fn of(name: &str, value: &Value, links: &Links) -> Picture {
        let words = format!("{name} = {value}").replace('"', "");
        Picture {
            words: crate::shortened(&words, 400),
            drawing: layout::draw(&Graph::of(name, value, links)),
        }
    }
}
