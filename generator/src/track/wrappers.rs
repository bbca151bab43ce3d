//! The text that goes around a place to report that it is read.
//!
//! Each wrapper stands for the very same place or value, so the code around it compiles and behaves
//! as it did. The examples leave out the path of the runtime.
//!
//! Types are not known here. Where a function gives several forms, they are tried in order, and the
//! first that compiles is kept. A *probe* here is that of a pattern, as `patterns` makes it.

use super::patterns::HOLE;
use repok_source::patch::Form;
use repok_source::{RUNTIME, form};
use std::ops::Range;

/// What may become of the candidate while a function runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// It is only looked at, as by a checker.
    Reading,
    /// A routine whose branches prune the search may change it.
    Changing,
}

/// How much of a place is read. The less is reported, the more the search can skip.
#[derive(Clone, Copy)]
pub(super) enum Depth {
    /// All of it, down to the next sealed type.
    Contents,
    /// Only the length of a sequence, or the variant of an `Option`.
    Shape,
    /// Only what it takes to go on to a field: the pointer, if the place is one.
    Base,
}

impl Mode {
    /// The module of the runtime that reads are reported to.
    pub(super) fn module(self) -> &'static str {
        match self {
            Mode::Reading => "read",
            Mode::Changing => "changing",
        }
    }
}

impl Depth {
    fn function(self) -> &'static str {
        match self {
            Depth::Contents => "contents",
            Depth::Shape => "shape",
            Depth::Base => "base",
        }
    }
}

/// `node.key` becomes `(*contents(&node.key))`.
pub(super) fn read_place(mode: Mode, depth: Depth, place: Range<usize>) -> Form {
    let module = mode.module();
    let function = depth.function();
    form![format!("(*{RUNTIME}::{module}::{function}(&"), place, "))"]
}

/// A variable `key` that holds a reference becomes `(&*contents_behind(&key))`.
///
/// A type error at this call is taken to mean that the variable is no reference, and so needs no
/// tracking. The `&*` keeps the type that is expected of the variable from reaching the call, where
/// it could cause such an error for another reason.
pub(super) fn read_behind(mode: Mode, depth: Depth, variable: Range<usize>) -> Form {
    let module = mode.module();
    let function = depth.function();
    let open = format!("(&*{RUNTIME}::{module}::{function}_behind(&");
    form![open, variable, "))"]
}

/// `node.key` becomes `(*contents_mut(&mut node.key))`, which can be assigned to.
pub(super) fn change_place(depth: Depth, place: Range<usize>) -> Form {
    let function = depth.function();
    let open = format!("(*{RUNTIME}::changing::{function}_mut(&mut ");
    form![open, place, "))"]
}

/// The `*node` of `*node = other` becomes `(*overwritten(&mut *node))`.
pub(super) fn overwrite_place(place: Range<usize>) -> Form {
    let open = format!("(*{RUNTIME}::changing::overwritten(&mut ");
    form![open, place, "))"]
}

/// The `node` of `mem::take(node)` becomes `overwritten(&mut *node)`.
pub(super) fn overwrite_behind(reference: Range<usize>) -> Form {
    let open = format!("{RUNTIME}::changing::overwritten(&mut *");
    form![open, reference, ")"]
}

/// Wraps an iterator over a sequence, so that each item is read when it is yielded.
pub(super) fn read_each(iterator: Form) -> Form {
    let open = format!("{RUNTIME}::read::each(");
    [form![open], iterator, form![")"]].concat()
}

/// Wraps the `Option` that a method such as `get` returns, so that the item in it is read.
pub(super) fn read_found(item: Form) -> Form {
    let open = format!("{RUNTIME}::read::found(");
    [form![open], item, form![")"]].concat()
}

/// The forms that run the probes of a match on a place, and then stand for that place.
///
/// None moves or copies it, which would change when it is dropped and what `ref mut` refers to. A
/// `match` keeps the temporaries of what it binds alive, as `let` would not.
pub(super) fn probe_place(mode: Mode, probes: &[String], place: Range<usize>) -> Vec<Form> {
    // The last way is for a variable that holds a `&mut`, and is not itself mutable.
    let ways = [
        ("(*match &(", "*__whole"),
        ("(*match &mut (", "*__whole"),
        ("(match &mut *(", "__whole"),
    ];

    let mut forms = Vec::new();
    for (open, scrutinee) in ways {
        forms.extend(probe(mode, probes, open, place.clone(), scrutinee));
    }
    forms
}

/// The same for a value, which is moved.
pub(super) fn probe_value(mode: Mode, probes: &[String], value: Range<usize>) -> Vec<Form> {
    probe(mode, probes, "(match (", value, "__whole").into()
}

/// The forms that bind `code` to `__whole`, probe `scrutinee`, and give `__whole`.
fn probe(
    mode: Mode,
    probes: &[String],
    open: &str,
    code: Range<usize>,
    scrutinee: &str,
) -> [Form; 2] {
    PROBE_BINDINGS.map(|binding| {
        let probing = probing(mode, probes, scrutinee, binding);
        let close = format!(") {{ __whole => {{ {probing} __whole }} }})");
        form![open, code.clone(), close]
    })
}

/// The ways to bind a probed field. Edition 2024 refuses `ref` where it is a reference already.
const PROBE_BINDINGS: [&str; 2] = ["ref __part", "__part"];

/// The statements that match `scrutinee` with each probe in turn, and read the field that it binds.
///
/// A read may give the field another value. So `__whole` is hidden from the optimiser after each,
/// lest it go on with what it had loaded before.
fn probing(mode: Mode, probes: &[String], scrutinee: &str, binding: &str) -> String {
    let read = format!("{RUNTIME}::{}::contents(__part);", mode.module());
    let mut statements = String::new();
    for probe in probes {
        let pattern = probe.replace(HOLE, binding);
        statements += &format!("match {scrutinee} {{ {pattern} => {{ {read} }} _ => {{}} }} ");
        statements += &format!("let mut __whole = {RUNTIME}::read::afresh(__whole);");
    }
    statements
}
