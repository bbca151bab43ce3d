//! Pictures of one test of each class.

use super::data::{Interner, script_data};
use crate::picture::{Drawing, Part, Picture};
use serde_json::{Value, json};

/// The most classes that the top of the page shows.
const FEATURED_CLASSES: usize = 8;

/// The classes of one suite.
pub struct Gallery {
    pub subject: String,
    pub routine: String,
    pub scope: u32,
    pub suite: String,
    /// With a dot and a class's number, this is the id of that class.
    pub suite_id: String,
    /// From the first.
    pub classes: Vec<Class>,
    /// The number of those that there was no room for.
    pub left_out: u64,
}

pub struct Class {
    /// The number of its tests.
    pub size: u64,
    /// The inputs of the test that stands for it.
    pub pictures: Vec<Picture>,
}

impl Gallery {
    pub(super) fn total(&self) -> u64 {
        self.classes.len() as u64 + self.left_out
    }

    pub(super) fn featured_classes(&self) -> &[Class] {
        &self.classes[..self.classes.len().min(FEATURED_CLASSES)]
    }
}

/// The gallery for the top of the page: the one whose size is nearest to the room there, and that fits it if any does.
pub fn featured(galleries: &[Gallery]) -> Option<&Gallery> {
    let room = FEATURED_CLASSES as u64;
    galleries.iter().min_by_key(|gallery| {
        let total = gallery.total();
        (total < 3, total > room, total.abs_diff(room))
    })
}

/// All galleries, in the form from which `classes.js` draws one when it is opened.
///
/// Written out as SVG they take megabytes, though they are made of few different boxes and arrows.
pub struct Catalogue<'a> {
    pub parts: Vec<&'a Part>,
    /// Has each different picture as the numbers and places of its parts, and each class as the numbers of its pictures.
    pub json: String,
}

impl<'a> Catalogue<'a> {
    pub fn of(galleries: &'a [Gallery]) -> Catalogue<'a> {
        let mut drawings = Interner::new();
        let mut numbered = Vec::new();
        for gallery in galleries {
            let classes = gallery
                .classes
                .iter()
                .map(|class| class_json(class, &mut drawings));
            numbered.push(classes.collect::<Value>());
        }

        let mut parts = Interner::new();
        let pictures: Value = drawings
            .values
            .iter()
            .map(|drawing| drawing_json(drawing, &mut parts))
            .collect();

        let json = script_data(&json!({ "pictures": pictures, "galleries": numbered }));
        Catalogue {
            parts: parts.values,
            json,
        }
    }
}

/// `[size, picture, …]`
fn class_json<'a>(class: &'a Class, drawings: &mut Interner<&'a Drawing>) -> Value {
    let mut numbers = vec![class.size];
    numbers.extend(
        class
            .pictures
            .iter()
            .map(|picture| drawings.number(&picture.drawing) as u64),
    );
    numbers.into()
}

/// `[width, height, part, x, y, part, x, y, …]`
fn drawing_json<'a>(drawing: &'a Drawing, parts: &mut Interner<&'a Part>) -> Value {
    let mut numbers = vec![drawing.width, drawing.height];
    for placed in &drawing.parts {
        numbers.extend([parts.number(&placed.part) as i64, placed.x, placed.y]);
    }
    numbers.into()
}
