//! One routine's stored tests and suites. Nothing here needs the crate.
//!
//! A generated test is a number. Written with one digit for each parameter, it picks a value from
//! that parameter's stored ones, and each value is a *tape* of bytes.

mod finding;
mod suites;

pub use finding::{SuitesOfSet, describe, named_suites, one_suite_each, set_of_test, test_sets};
pub use suites::order_promise;

pub use repok_emit::laid_out;

use repok_data::Database;
use repok_model::cargo::OwnTest;
use repok_model::suite::{Labels, NO_ROUTINE, TestSet};
use repok_model::values::{Generation, Tapes};
use repok_model::{Error, Result};
use repok_reducer::Contents;
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// The type of the names of tests that came with their traces.
pub const TRACED: &str = "traced test";

pub struct Tests<'a> {
    database: &'a Database,
    pub set: TestSet,
    /// For each parameter.
    pub generations: Vec<Generation>,
    /// For each parameter. They can be large, so they are read when they are first needed.
    tapes: Vec<OnceCell<Tapes>>,
    /// What code has said of each test, by the name of the aspect or the precondition.
    pub labels: BTreeMap<String, Labels>,
    /// Set where a file or the solver gave only some of the combinations of the values.
    pub members: Option<Vec<u64>>,
    /// Empty unless the tests are known by name.
    pub named: Vec<OwnTest>,
}

/// What generating one subject has stored.
#[derive(Default)]
pub(crate) struct StoredSubject {
    /// The sets of values.
    pub generations: Vec<Generation>,
    /// The tests of each routine.
    pub sets: Vec<TestSet>,
}

impl<'a> Tests<'a> {
    pub fn load(database: &'a Database, set: &TestSet) -> Result<Tests<'a>> {
        let generations = set
            .parameters
            .iter()
            .map(|parameter| database.generation(&parameter.generation))
            .collect::<Result<_>>()?;
        Ok(Tests {
            database,
            set: set.clone(),
            generations,
            tapes: set.parameters.iter().map(|_| OnceCell::new()).collect(),
            labels: database.labels(set)?,
            named: database.own_tests(&set.id)?,
            members: database.members(set)?,
        })
    }

    /// All values of a parameter.
    pub fn tapes(&self, parameter: usize) -> Result<&Tapes> {
        if let Some(tapes) = self.tapes[parameter].get() {
            return Ok(tapes);
        }
        let tapes = self.database.tapes(&self.generations[parameter])?;
        Ok(self.tapes[parameter].get_or_init(|| tapes))
    }

    /// The value of each parameter in one test.
    pub fn tapes_of(&self, test: u64) -> Result<Vec<Vec<u8>>> {
        let values = self.set.values_of(test).into_iter().enumerate();
        values
            .map(|(position, value)| Ok(self.tapes(position)?.get(value).to_vec()))
            .collect()
    }

    /// The values of each parameter, for the criteria that look inside them.
    pub fn contents(&self) -> Result<Vec<Contents<'_>>> {
        let mut contents = Vec::new();
        for (position, values) in self.generations.iter().enumerate() {
            contents.push(Contents {
                parameter: (&self.set.routine, &self.set.parameters[position].name),
                schema: &values.schema,
                tapes: self.tapes(position)?,
            });
        }
        Ok(contents)
    }

    /// Whether they came from a table of traces. Their only parameter is then their name.
    pub fn has_traces(&self) -> bool {
        self.set.routine == NO_ROUTINE
            && self
                .generations
                .first()
                .is_some_and(|values| values.ty == TRACED)
    }

    /// Each parameter's name, with its value in a test as Rust.
    pub fn inputs(&self, test: u64) -> Result<Vec<(&str, String)>> {
        self.written(&self.tapes_of(test)?)
    }

    /// The same for a test that is given as its tapes.
    pub fn written(&self, tapes: &[Vec<u8>]) -> Result<Vec<(&str, String)>> {
        let mut inputs = Vec::new();
        for (position, tape) in tapes.iter().enumerate() {
            let value = self.generations[position].schema.expression(tape);
            let name = self.set.parameters[position].name.as_str();
            inputs.push((name, value.ok_or_else(|| self.misfit())?));
        }
        Ok(inputs)
    }

    /// Each parameter's name, with its value in a test as JSON.
    pub fn json(&self, test: u64) -> Result<Vec<(String, serde_json::Value)>> {
        let mut inputs = Vec::new();
        for (position, tape) in self.tapes_of(test)?.iter().enumerate() {
            let value = self.generations[position].schema.json(tape);
            let name = self.set.parameters[position].name.clone();
            inputs.push((name, value.ok_or_else(|| self.misfit())?));
        }
        Ok(inputs)
    }

    /// A test's name if it has one, and else its inputs on one line.
    pub fn summary(&self, test: u64) -> Result<String> {
        if self.has_traces() {
            let (_, name) = &self.json(test)?[0];
            return Ok(repok_data::rows::text(name));
        }
        match self.named.get(test as usize) {
            Some(named) => Ok(named.full_name()),
            None => Ok(on_one_line(&self.inputs(test)?)),
        }
    }

    /// The same as the summary, on indented lines.
    pub fn listing(&self, test: u64) -> Result<String> {
        match self.named.get(test as usize) {
            Some(named) => Ok(format!("    {}", named.full_name())),
            None => Ok(written(&self.inputs(test)?, 4)),
        }
    }

    fn misfit(&self) -> Error {
        let why = "a stored value does not fit its type";
        Error::io("use the database", self.database.path(), why)
    }
}

/// A test's inputs as Rust, with each parameter on lines of its own.
pub fn written(inputs: &[(&str, String)], indent: usize) -> String {
    let margin = " ".repeat(indent);
    if inputs.is_empty() {
        return format!("{margin}(no parameters)");
    }

    let assignment = |(name, value): &(&str, String)| {
        margin.clone() + &laid_out(&format!("{name} = {value}"), indent)
    };
    inputs.iter().map(assignment).collect::<Vec<_>>().join("\n")
}

pub fn on_one_line(inputs: &[(&str, String)]) -> String {
    let assignment = |(name, value): &(&str, String)| format!("{name} = {value}");
    inputs.iter().map(assignment).collect::<Vec<_>>().join("; ")
}
