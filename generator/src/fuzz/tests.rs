//! What is drawn for small crates, as a test would write it.

mod calling;

use super::{Fuzzer, Inputs, Literals};
use crate::subject::{Laws, Subject};
use repok_api::paths::Viewpoint;
use repok_model::values::Test;
use repok_source::Crate;
use std::collections::BTreeSet;

struct Drawing {
    subject: Subject,
    inputs: Inputs,
}

impl Drawing {
    fn of(source: &str) -> Drawing {
        let mut krate = Crate::parse(source).unwrap();
        krate.expand_macros();
        let subject = Subject::whole_crate(
            &mut krate,
            Viewpoint::Outside("lib"),
            BTreeSet::new(),
            Laws::LeftOut,
        );
        let inputs = Inputs::new(&krate, &subject, &[]).unwrap();
        Drawing { subject, inputs }
    }

    /// Tests of one routine, each of which is built on by the later ones.
    fn tests(&self, name: &str, count: usize) -> Vec<Test> {
        let mut routines = self.subject.routines.iter();
        let routine = routines.position(|routine| routine.name == name).unwrap();
        let mut fuzzer = Fuzzer::new(&self.inputs, Literals::default(), Literals::default(), 7);

        let mut tests = Vec::new();
        while tests.len() < count {
            if let Some((test, _)) = fuzzer.draw(routine) {
                fuzzer.keep(&test);
                tests.push(test);
            }
        }
        tests
    }

    /// As in `name(1, "a")`. It panics if a tape does not fit its type.
    fn written(&self, test: &Test) -> String {
        let schemas = self.inputs.schemas(test.routine);
        let arguments: Vec<String> = (schemas.iter().zip(&test.tapes))
            .map(|(schema, tape)| schema.expression(tape).unwrap())
            .collect();
        let name = &self.subject.routines[test.routine].name;
        format!("{name}({})", arguments.join(", "))
    }

    fn reason_for(&self, name: &str) -> &str {
        let mut skipped = self.subject.skipped.iter();
        &skipped
            .find(|skipped| skipped.routine == name)
            .unwrap()
            .reason
    }
}

const SHAPES: &str = "
    use std::collections::BTreeMap;
    pub enum Tree { Leaf, Node(Box<Tree>, Option<u8>) }
    #[derive(Clone)]
    pub struct Name(String);
    pub struct Refused;
    impl Name {
        pub const EMPTY: Name = Name(String::new());
        pub fn parse(text: &str) -> Result<Name, Refused> {}
        pub fn join(self, other: &Name) -> Name {}
        pub fn push(&mut self, letter: char) {}
    }
    pub fn take(tree: Tree, name: Name, map: BTreeMap<i8, f32>, wait: std::time::Duration) {}";

#[test]
fn values_are_made_in_every_public_way() {
    let drawing = Drawing::of(SHAPES);
    let tests = drawing.tests("take", 400);
    let written: String = tests.iter().map(|test| drawing.written(test)).collect();

    for way in [
        "crate::Tree::Node(Box::new(crate::Tree::Leaf), Some(",
        "crate::Name::EMPTY",
        "crate::Name::parse(\"\").ok().unwrap()",
        "crate::Name::clone(&",
        "value = value.join(&",
        "value.push('a');",
        ")].into_iter().collect()",
        "std::time::Duration::new(",
    ] {
        assert!(written.contains(way), "{way}");
    }
}

#[test]
fn each_call_that_makes_an_argument_is_a_test_of_its_own() {
    let drawing = Drawing::of(
        "pub struct Sum(u8);
         impl Sum {
             pub fn new() -> Sum {}
             pub fn bump(&mut self) {}
             pub fn get(&self) -> u8 {}
         }",
    );
    let twice =
        "Sum::get({ let mut value = crate::Sum::new(); value.bump(); value.bump(); value })";
    let mut tests = drawing.tests("Sum::get", 50).into_iter();
    let test = tests.find(|test| drawing.written(test) == twice).unwrap();

    let calls = drawing.inputs.calls_within(&test);
    assert_eq!(
        calls
            .iter()
            .map(|call| drawing.written(call))
            .collect::<Vec<_>>(),
        [
            "Sum::new()",
            "Sum::bump(crate::Sum::new())",
            "Sum::bump({ let mut value = crate::Sum::new(); value.bump(); value })",
        ]
    );
}

#[test]
fn a_function_that_cannot_be_called_has_its_reason() {
    let drawing = Drawing::of(
        "pub struct Closed(u8);
         mod sealed { pub trait Secret { fn tell(&self); } }
         impl sealed::Secret for u8 { fn tell(&self) {} }
         pub fn open(closed: &Closed) {}
         pub fn erase(path: &str) { std::fs::remove_file(path); }
         fn hidden() {}",
    );

    assert_eq!(
        drawing.reason_for("open"),
        "`closed` cannot be made: no function that can be called gives values of `Closed`"
    );
    assert_eq!(drawing.reason_for("u8::tell"), "`Secret` is private");
    assert_eq!(drawing.reason_for("hidden"), "it is private");
    assert!(drawing.reason_for("erase").contains("may touch files"));
}

#[test]
fn types_that_are_made_only_from_each_other_have_no_value() {
    let drawing = Drawing::of(
        "pub struct Hen(u8);
         pub struct Egg(u8);
         pub fn lay(hen: Hen) -> Egg {}
         pub fn hatch(egg: Egg) -> Hen {}",
    );

    let routines = 0..drawing.subject.routines.len();
    assert!(!routines.is_empty());
    assert!(
        !routines
            .into_iter()
            .any(|routine| drawing.inputs.can_call(routine))
    );
}
