//! Lists every call that a test can make of a crate, and every way to make its arguments.
//!
//! Each is one [`Template`] of code. A worker runs those templates, and tests are written from
//! them, so what is judged is what is written. For `Counter::apply(&mut self, step: Step)`:
//!
//! | Entry | Template | Shapes of the holes |
//! |---|---|---|
//! | a [`Callable`] | `□.apply(□)` | `Counter`, `Step` |
//! | a [`Maker`] of `Counter` | `Counter::new()` | |
//! | a [`Maker`] of `Step` | `Step::Up(□)` | `u8` |
//!
//! Inputs name entries by their positions, so the order of each list decides what a seed draws.

mod callables;
mod shapes;

use crate::call::Passing;
use crate::functions::shipped_functions;
use crate::io::does_io;
use crate::makers::Yields;
use crate::paths::Paths;
use repok_source::ty::Ty;
use repok_source::{Crate, FunctionId};
use std::collections::{BTreeMap, BTreeSet};

/// Stands on both sides of a hole's number. No code holds this character.
const HOLE_MARK: char = '\0';

pub struct Catalog<'a> {
    pub krate: &'a Crate,
    /// The library's name, if the tests are another crate. Otherwise they are a module of its root.
    pub library: Option<&'a str>,
    pub shapes: Vec<Shape>,
    pub makers: Vec<Maker>,
    pub callables: Vec<Callable>,
    /// Why each other function is not called.
    pub refusals: BTreeMap<FunctionId, String>,
    paths: Paths<'a>,
    /// The shape of each type that has been met, or why it has none.
    shape_ids: BTreeMap<Ty, Result<ShapeId, String>>,
    does_io: BTreeSet<FunctionId>,
}

/// A position in [`Catalog::shapes`].
pub type ShapeId = usize;

/// A type whose values are arguments.
pub struct Shape {
    /// The type, as code.
    pub ty: String,
    pub kind: Kind,
}

pub enum Kind {
    /// With the least and the greatest.
    Integer(i128, i128),
    Bool,
    Char,
    Float,
    Text {
        is_owned: bool,
    },
    List(ShapeId),
    /// By any of these in [`Catalog::makers`].
    Made(Vec<usize>),
}

/// One way to make a value of a shape.
pub struct Maker {
    pub template: Template,
    pub yields: Yields,
}

/// One way to call a function for its result.
pub struct Callable {
    pub function: FunctionId,
    pub is_public: bool,
    /// Whether its documentation says that it panics, so that a test may expect that.
    pub may_panic: bool,
    pub template: Template,
    /// Whether the `Debug` text of what is [observed](Callable::observed) is code for that value.
    pub is_literal: bool,
    /// Code that makes the result fit to compare, with a [`HOLE_MARK`] for the call.
    adapter: &'static str,
}

/// Code with a hole for each argument.
pub struct Template {
    pub code: String,
    pub arguments: Vec<Argument>,
}

#[derive(Clone)]
pub struct Argument {
    pub name: String,
    pub shape: ShapeId,
    pub passing: Passing,
}

impl<'a> Catalog<'a> {
    /// Only the functions that `may_call` accepts are called, for their results or to make values.
    pub fn new(
        krate: &'a Crate,
        library: Option<&'a str>,
        may_call: impl Fn(FunctionId) -> bool,
    ) -> Catalog<'a> {
        let (allowed, skipped): (Vec<_>, Vec<_>) =
            shipped_functions(krate).partition(|&id| may_call(id));
        let refusals = skipped.into_iter().map(|id| (id, "it is skipped".into()));

        let mut catalog = Catalog {
            krate,
            library,
            shapes: Vec::new(),
            makers: Vec::new(),
            callables: Vec::new(),
            refusals: refusals.collect(),
            paths: Paths::new(krate, library),
            shape_ids: BTreeMap::new(),
            does_io: does_io(krate, |id| !may_call(id)),
        };
        for id in allowed {
            match catalog.callables_of(id) {
                Ok(callables) => catalog.callables.extend(callables),
                Err(why) => {
                    catalog.refusals.insert(id, why);
                }
            }
        }
        catalog
    }

    /// The path of the crate's root file.
    pub fn root(&self) -> &str {
        &self.krate.files[0].path
    }

    /// The paths of the types and the free functions that the templates name.
    pub fn paths(&self) -> &BTreeSet<String> {
        &self.paths.written
    }
}

impl Callable {
    /// The expression whose value a test asserts, given the code of the call.
    pub fn observed(&self, call: &str) -> String {
        self.adapter.replace(HOLE_MARK, call)
    }
}

impl Argument {
    /// Whether the call may change it.
    pub fn can_change(&self) -> bool {
        self.passing == Passing::Mutable
    }
}

/// The code of a template, with these expressions in its holes.
pub fn fill(code: &str, arguments: &[String]) -> String {
    let mut filled = String::new();
    for (index, piece) in code.split(HOLE_MARK).enumerate() {
        // Code and the numbers of holes take turns.
        match piece.parse::<usize>() {
            Ok(position) if index % 2 == 1 => filled += &arguments[position],
            _ => filled += piece,
        }
    }
    filled
}

fn hole(position: usize) -> String {
    format!("{HOLE_MARK}{position}{HOLE_MARK}")
}
