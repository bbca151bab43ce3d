//! A routine's tests, and the suites drawn from them.
//!
//! No test is stored. A test is a number: its position in the product of its parameters' values.
//! With 5 trees and 3 keys, test 7 of `insert(tree, key)` is tree 2 with key 1.

pub use crate::names::{FULL, RECOMMENDED, is_whole};

use crate::criterion::{Aspect, Cover, Rule};
use crate::error::Location;
use crate::finding::Nature;
use crate::id::{Digest, Fingerprint, GenerationId, SuiteId, TestSetId};
use crate::names::CARGO;
use crate::settings::Recipe;
use crate::values::Setting;
use std::ops::Range;

/// What stands for the routine of tests that repok cannot run.
pub const NO_ROUTINE: &str = "-";
/// Starts the last word of the method of tests that came from a file.
pub const IMPORTED: &str = "imported";

/// What stands for the routine of tests that may call any.
pub const ALL_ROUTINES: &str = "*";

/// The method of tests whose values were drawn for a function that nobody named.
pub const DRAWN: &str = "drawn";

/// The method of the tests from several threads that have been scored.
pub const THREADS: &str = "threads";

/// The method of tests that come of a JSON Schema. Their routine is the command that ran them, if any.
pub const SCHEMA: &str = "schema";

/// All tests of one routine: the product of its parameters' values. The last parameter varies
/// fastest.
#[derive(Clone, Debug)]
pub struct TestSet {
    pub id: TestSetId,
    pub setting: Setting,
    pub routine: String,
    pub parameters: Vec<Parameter>,
    /// The number of tests, if they are a list of names and have no parameters.
    pub listed: Option<u64>,
    /// Whether a precondition admits only part of the product.
    pub filtered: bool,
    pub recipe: Recipe,
    pub fingerprint: Fingerprint,
}

/// A parameter of a routine, and the values that it is tested on.
#[derive(Clone, Debug)]
pub struct Parameter {
    pub name: String,
    pub generation: GenerationId,
    /// How many values the generation has.
    pub values: u64,
}

impl TestSet {
    /// Whether these are a crate's own tests.
    pub fn is_cargo(&self) -> bool {
        self.setting.method == CARGO
    }

    /// Whether these are the drawn tests on which a function was found to fail.
    pub fn is_drawn(&self) -> bool {
        self.setting.method == DRAWN && self.listed.is_none()
    }

    /// Whether these are the passing ones that `run` has picked. They are stored as a written file.
    pub fn is_written(&self) -> bool {
        self.setting.method == DRAWN && self.listed.is_some()
    }

    pub fn is_of_schema(&self) -> bool {
        self.setting.method == SCHEMA
    }

    /// Whether its tests can be scored and exported.
    pub fn has_routine(&self) -> bool {
        self.listed.is_none()
            && self.routine != NO_ROUTINE
            && !self.is_drawn()
            && !self.is_of_schema()
    }

    /// The name of the suite of all its tests.
    pub fn whole(&self) -> &'static str {
        if self.is_cargo() {
            CARGO
        } else if self.is_written() {
            RECOMMENDED
        } else {
            FULL
        }
    }

    /// The size of the product, if it can be counted in a database.
    pub fn product(&self) -> Option<u64> {
        if self.listed.is_some() {
            return self.listed;
        }

        let mut product: u64 = 1;
        for parameter in &self.parameters {
            product = product.checked_mul(parameter.values)?;
        }

        // SQLite's integers are signed.
        i64::try_from(product).is_ok().then_some(product)
    }

    /// The position of each of a test's values.
    pub fn values_of(&self, mut test: u64) -> Vec<u64> {
        let mut values = vec![0; self.parameters.len()];
        for (value, parameter) in values.iter_mut().zip(&self.parameters).rev() {
            *value = test % parameter.values;
            test /= parameter.values;
        }
        values
    }
}

/// Some or all of the tests of a [`TestSet`], under a name.
#[derive(Clone, Debug, PartialEq)]
pub struct Suite {
    pub id: SuiteId,
    pub set: TestSetId,
    pub name: String,
    /// `None` for the full suite.
    pub rule: Option<Rule>,
    /// How many classes its criterion has found, if that has classes.
    pub classes: Option<u64>,
    /// How many tests it has.
    pub tests: u64,
}

impl Suite {
    pub fn new(
        set: &TestSetId,
        name: &str,
        rule: Option<Rule>,
        classes: Option<u64>,
        tests: u64,
    ) -> Suite {
        let described = rule.as_ref().map(Rule::default_name).unwrap_or_default();
        let mut id = Digest::of([&set.0, name, &described]);
        if let Some(rule) = &rule {
            // The tests of a cover, and their order, do not follow from the description.
            let covering = rule.cover.iter().flat_map(|cover| &cover.tests);
            for test in covering.chain(rule.order.iter().flatten()) {
                id.add(test.to_le_bytes());
            }
        }

        Suite {
            id: id.finish(),
            set: set.clone(),
            name: name.into(),
            rule,
            classes,
            tests,
        }
    }

    /// Whether it was picked by the mutants that it kills. Its score then says little about other
    /// faults.
    pub fn is_picked_by_kills(&self) -> bool {
        (self.rule.as_ref()).is_some_and(|rule| rule.criterion.0 == [Aspect::Mutation])
    }

    /// Whether `run` picked it. Its name does not tell, since a user may give a suite any name.
    pub fn is_recommended(&self) -> bool {
        self.cover().is_some_and(|cover| cover.keeps_branches)
    }

    fn cover(&self) -> Option<&Cover> {
        self.rule.as_ref()?.cover.as_ref()
    }
}

/// How suites that are chosen on half of the mutants do on the other half. Each number is a mean
/// over the splits.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct HeldOut {
    pub tests: f64,
    pub mutants: f64,
    pub killed: f64,
    /// The kills of random suites of the same size.
    pub random: f64,
}

/// Tests in an order, which may be far too many to list.
pub trait Sequence: Sync {
    fn size(&self) -> u64;

    /// The test at a position, as its index in the product of the parameters' values.
    fn test(&self, position: u64) -> u64;
}

impl Sequence for Vec<u64> {
    fn size(&self) -> u64 {
        self.len() as u64
    }

    fn test(&self, position: u64) -> u64 {
        self[position as usize]
    }
}

impl Sequence for Range<u64> {
    fn size(&self) -> u64 {
        self.end - self.start
    }

    fn test(&self, position: u64) -> u64 {
        self.start + position
    }
}

/// A number for each test of a product, where only running code can tell it: the answer of the
/// precondition, or a class under `routine` or `fn:`.
///
/// Where [values are labelled](crate::criterion::Labelled::Values), `of_test` has those of the first
/// parameter, then those of the second, and so on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Labels {
    pub of_test: Vec<u32>,
    /// What each number means.
    pub meanings: Vec<String>,
    /// Where a set has only some tests of its product: those, in order. `of_test` then goes by
    /// their positions.
    pub members: Option<Vec<u64>>,
}

impl Labels {
    /// Where a test's label is in `of_test`.
    pub fn position(&self, test: u64) -> usize {
        match &self.members {
            Some(members) => members.partition_point(|&member| member < test),
            None => test as usize,
        }
    }

    pub fn of(&self, test: u64) -> u32 {
        self.of_test.get(self.position(test)).copied().unwrap_or(0)
    }
}

/// Something that an imported file says some tests cover, such as a line.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Requirement {
    pub name: String,
    /// In ascending order.
    pub tests: Vec<u32>,
}

/// An operand of a decision, with the tests in which it decides that alone.
#[derive(Clone, Debug, PartialEq)]
pub struct OperandPair {
    pub location: Location,
    pub decision: String,
    pub operand: String,
    /// The test in which it is true, and the one in which it is false. `None` if the suite lacks either.
    pub tests: Option<[u64; 2]>,
}

/// The name under which the precondition's labels are stored. A test that it rejects has the
/// label 0.
pub const PRECONDITION: &str = "precondition";

/// The tests of one routine that fail in one way.
#[derive(Clone, Debug, PartialEq)]
pub struct Failure {
    /// The smallest of them.
    pub test: u64,
    pub input: String,
    pub description: String,
    pub count: u64,
    pub reach: Reach,
    pub nature: Nature,
}

/// Whether public calls can build a failing input.
#[derive(Clone, Debug, PartialEq)]
pub enum Reach {
    /// The input has no type that calls are known to make.
    Unknown,
    /// The same input, written as those calls.
    By(String),
    NotWithinBounds,
}

/// Narrows a command to some of what the database holds. An empty list allows all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub subjects: Vec<String>,
    pub routines: Vec<String>,
    pub scope: Option<u32>,
}

impl Filter {
    pub fn allows(&self, subject: &str, routine: Option<&str>, scope: u32) -> bool {
        let is_among = |name: &str, wanted: &[String]| {
            wanted.is_empty() || wanted.iter().any(|wanted| is_called(name, wanted))
        };
        is_among(subject, &self.subjects)
            && routine.is_none_or(|routine| is_among(routine, &self.routines))
            && self.scope.is_none_or(|wanted| wanted == scope)
    }
}

/// Whether `wanted` may mean `name`. Either may have more segments in front than the other, and
/// `wanted` may leave out the generic arguments: `Tree` and `trees::Tree` both mean `Tree<u8>`.
pub fn is_called(name: &str, wanted: &str) -> bool {
    let ends_with_segments = |long: &str, short: &str| {
        long.strip_suffix(short)
            .is_some_and(|front| front.ends_with("::"))
    };
    let fits = |name: &str| {
        name == wanted || ends_with_segments(name, wanted) || ends_with_segments(wanted, name)
    };

    let without_arguments = name.split('<').next().unwrap_or(name).trim_end_matches(':');
    fits(name) || fits(without_arguments)
}
