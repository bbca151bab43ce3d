//! Tests a subject whose values are drawn: the whole crate, for `run`, `strengthen` and `compare`.
//!
//! `search` draws tests in rounds, `workers` run them, and `tried` counts what each routine has had.
//! `solving` gets past the comparisons that no draw meets.
//! `faults` keeps the tests on which the unmutated code fails, and `grading` says how grave each is.
//! `blame` finds the functions that must get no more calls, or no more huge numbers.
//!
//! Where a test runs on two `versions`, `differences` keeps those on which their `behaviour` differs.

mod behaviour;
mod blame;
mod differences;
mod faults;
mod grading;
mod runner;
mod search;
mod solving;
mod tried;
mod versions;
mod workers;

pub use behaviour::ErrorTypes;
pub use differences::Example;
pub use faults::{Finding, Found};
pub use runner::Runner;
pub use search::{Aim, Search, job};
pub use solving::{intermediate_code, spread};
pub use tried::Tried;
pub use versions::{Effort, Stake, Versions};
pub use workers::{Duty, Outcome};

use repok_generator::fuzz::Literals;
use repok_source::syntax::range;
use repok_source::{Crate, FunctionId};
use std::collections::BTreeSet;

/// Those of some functions, and of the crate's constants.
pub fn literals_near(krate: &Crate, functions: &BTreeSet<FunctionId>) -> Literals {
    let mut literals = Literals::default();
    for &id in functions {
        let function = &krate[id];
        literals.add(&krate[function.declared.file].text[range(&function.body)]);
    }
    for constant in &krate.constants {
        literals.add(&krate[constant.declared.file].text[range(&constant.value)]);
    }
    literals
}

/// Those of all the crate's files, with its tests and its documentation.
pub fn all_literals(krate: &Crate) -> Literals {
    let mut literals = Literals::default();
    for file in &krate.files {
        literals.add(&file.text);
    }
    literals
}
