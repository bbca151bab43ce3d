//! Draws a value as a tree or a graph: a box for each record, and an arrow for each link.

use askama::Template;
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};

/// A value with more records is drawn only in part.
const MOST_BOXES: usize = 60;
const CHAR_WIDTH: f64 = 6.7;
const LINE_HEIGHT: f64 = 14.0;
/// Between neighbours, and between levels.
const GAP: (f64, f64) = (14.0, 30.0);

/// For each field that is an index into an arena: the field that holds that, and the index of its first item.
pub type Links = BTreeMap<String, (String, i128)>;

#[derive(Template, Default)]
#[template(path = "picture.svg", escape = "html")]
pub struct Picture {
    words: String,
    boxes: Vec<Record>,
    arrows: Vec<Arrow>,
    width: f64,
    height: f64,
}

#[derive(Default)]
struct Record {
    lines: Vec<String>,
    /// The boxes that are first met through it.
    children: Vec<usize>,
    /// Its middle, its top and its size.
    x: f64,
    y: f64,
    width: f64,
    height: f64,
}

struct Arrow {
    from: usize,
    to: usize,
    label: String,
    /// Whether it leads to a box that another has led to.
    is_extra: bool,
}

struct Builder<'a> {
    picture: Picture,
    root: &'a Value,
    objects: &'a [Value],
    links: &'a Links,
    /// The box of each value that links can lead to, by its address.
    known: HashMap<*const Value, usize>,
}

fn holds_records(value: &Value) -> bool {
    value.is_object() || value.as_array().is_some_and(|items| items.iter().any(holds_records))
}

fn find<'a>(value: &'a Value, field: &str) -> Option<&'a Value> {
    value.get(field).or_else(|| value.as_object()?.values().find_map(|inner| find(inner, field)))
}

impl<'a> Builder<'a> {
    /// What a link leads to.
    fn target(&self, field: &str, value: &'a Value) -> Option<&'a Value> {
        if let Some(number) = value.get("ref").and_then(Value::as_u64) {
            return self.objects.get((number as usize).checked_sub(1)?);
        }
        let ((arena, base), index) =
            (self.links.get(field)?, value.get("0").unwrap_or(value).as_number()?.as_i128()?);
        find(self.root, arena)?.get(usize::try_from(index - base).ok()?)
    }

    /// Goes breadth first, so that a box hangs under its nearest link.
    fn build(&mut self, name: &str) {
        let mut queue = vec![self.root];
        self.picture.boxes.push(Record { lines: vec![name.into()], ..Record::default() });
        for own in 0.. {
            let Some(&value) = queue.get(own) else { break };
            let fields = value.as_object().map_or(vec![("", value)], |all| {
                all.iter().map(|(name, value)| (name.as_str(), value)).collect()
            });
            for (field, value) in
                fields.into_iter().filter(|(field, _)| self.links.values().all(|link| link.0 != *field))
            {
                let is_spread = value.is_array() && (holds_records(value) || self.links.contains_key(field));
                let items = value.as_array().filter(|items| is_spread && !items.is_empty());
                let parts = items.map_or(vec![(field.to_string(), value)], |items| {
                    items.iter().enumerate().map(|(n, item)| (format!("{field}[{n}]"), item)).collect()
                });
                for (label, part) in parts {
                    let Some(target) =
                        self.target(field, part).or(Some(part).filter(|part| holds_records(part)))
                    else {
                        let (text, is_null) = (
                            part.as_str()
                                .filter(|text| text.starts_with(char::is_uppercase))
                                .map_or(part.to_string(), String::from),
                            part.is_null(),
                        );
                        let line = crate::shortened(
                            &if label.is_empty() { text } else { format!("{label}: {text}") },
                            36,
                        );
                        self.picture.boxes[own].lines.extend((!is_null || label.is_empty()).then_some(line));
                        continue;
                    };
                    let (next, is_full) = (queue.len(), queue.len() == MOST_BOXES);
                    if is_full && !self.known.contains_key(&std::ptr::from_ref(target)) {
                        self.picture.boxes[own].lines.push(format!("{label}: …"));
                        continue;
                    }
                    let to = *self.known.entry(target).or_insert(next);
                    if to == next {
                        queue.push(target);
                        self.picture.boxes.push(Record::default());
                        self.picture.boxes[own].children.push(to);
                    }
                    self.picture.arrows.push(Arrow { from: own, to, label, is_extra: to != next });
                }
            }
        }
    }
}

impl Picture {
    /// `value` is as the export to JSON has it.
    pub fn of(name: &str, value: &Value, links: &Links) -> Picture {
        let (root, objects) = match (value.get("value"), value.get("objects").and_then(Value::as_array)) {
            (Some(root), Some(objects)) => (root, &objects[..]),
            _ => (value, &[][..]),
        };
        let mut builder =
            Builder { picture: Picture::default(), root, objects, links, known: HashMap::new() };
        builder.build(name);
        let mut picture =
            Picture { words: crate::shortened(&format!("{name} = {value}"), 400), ..builder.picture };
        for own in &mut picture.boxes {
            own.width = (own.lines.iter().map(|line| line.chars().count()).fold(2, usize::max) as f64
                * CHAR_WIDTH)
                .round()
                + 12.0;
            own.height = own.lines.len().max(1) as f64 * LINE_HEIGHT + 8.0;
        }
        let margin = if picture.arrows.iter().any(|arrow| arrow.is_extra) { 70.0 } else { 2.0 };
        picture.width = picture.place(0, 2.0, 2.0) + margin;
        picture.height = picture.boxes.iter().map(|own| own.y + own.height + 2.0).fold(0.0, f64::max);
        picture
    }

    fn breadth(&self, at: usize) -> f64 {
        let label = self
            .arrows
            .iter()
            .find(|arrow| arrow.to == at)
            .map_or(0.0, |arrow| arrow.label.len() as f64 * CHAR_WIDTH);
        self.boxes[at].width.max(label).max(
            self.boxes[at].children.iter().map(|&child| self.breadth(child) + GAP.0).sum::<f64>() - GAP.0,
        )
    }

    /// Puts a box over the middle of all that hangs under it, and gives the right edge of those.
    fn place(&mut self, at: usize, left: f64, top: f64) -> f64 {
        let (breadth, children) = (self.breadth(at), self.boxes[at].children.clone());
        let mut next = left
            + (breadth - (children.iter().map(|&child| self.breadth(child) + GAP.0).sum::<f64>() - GAP.0))
                / 2.0;
        (self.boxes[at].x, self.boxes[at].y) = ((left + breadth / 2.0).round(), top);
        for child in children {
            next = self.place(child, next, top + self.boxes[at].height + GAP.1) + GAP.0;
        }
        left + breadth
    }

    /// An arrow's path, and where its label stands. An extra one curves round on the right.
    fn route(&self, arrow: &Arrow) -> (String, f64, f64) {
        let (from, to) = (&self.boxes[arrow.from], &self.boxes[arrow.to]);
        if !arrow.is_extra {
            return (
                format!("M{} {}L{} {}", from.x, from.y + from.height, to.x, to.y),
                (from.x + 3.0 * to.x) / 4.0,
                to.y - 12.0,
            );
        }
        let (start, end) = (
            (from.x + from.width / 2.0, from.y + from.height / 3.0),
            (to.x + to.width / 2.0, to.y + to.height * 2.0 / 3.0),
        );
        let bend = start.0.max(end.0) + 24.0 + ((start.1 - end.1).abs() / 8.0).min(24.0);
        (
            format!(
                "M{:.0} {:.0}C{bend:.0} {1:.0} {bend:.0} {3:.0} {:.0} {:.0}",
                start.0, start.1, end.0, end.1
            ),
            bend.round(),
            ((start.1 + end.1) / 2.0).round(),
        )
    }
}

#[test]
fn pointers_and_indices_become_arrows() {
    let shape = |picture: Picture| {
        (
            picture.boxes.len(),
            Vec::from_iter(picture.arrows.iter().map(|own| (own.from, own.to, own.is_extra))),
        )
    };
    let ring = serde_json::json!({ "value": { "head": { "ref": 1 } }, "objects": [{ "next": { "ref": 2 } }, { "next": { "ref": 1 } }] });
    let arena = serde_json::json!({ "head": 1, "nodes": [{ "next": 1 }, { "next": 0 }, { "next": null }] });
    let links = Links::from(["head", "next"].map(|field| (field.into(), ("nodes".into(), 0))));
    let expected = (3, vec![(0, 1, false), (1, 2, false), (2, 1, true)]);
    assert_eq!(
        [shape(Picture::of("list", &ring, &Links::new())), shape(Picture::of("list", &arena, &links))],
        [expected.clone(), expected]
    );
}
