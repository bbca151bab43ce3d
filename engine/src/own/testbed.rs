//! What mutants are judged with: the tests that were built, and what they did unmutated.

use super::crates::Seeding;
use crate::Context;
use repok_harness::suite::{Built, Surveyed, Verdicts, Workspace};
use repok_model::mutant::Status;

pub struct Testbed<'a> {
    pub context: &'a Context,
    pub workspace: &'a Workspace,
    pub seeding: &'a Seeding<'a>,
    /// The one build that holds all the mutants.
    pub built: &'a Built,
    /// What each of its tests did with no mutant switched on.
    pub survey: &'a [Surveyed],
    /// Whether every test is run on every mutant. Otherwise a mutant's first kill is its last run.
    pub is_matrix: bool,
}

/// What became of one mutant.
pub enum Outcome {
    Tested(Verdicts),
    /// No test has run on it, for this reason.
    Untested(Status),
}

impl Outcome {
    /// The number of each test that kills the mutant, and how it does.
    pub fn kills(&self) -> impl Iterator<Item = (u32, Status)> {
        let verdicts = match self {
            Outcome::Tested(verdicts) => Some(verdicts),
            Outcome::Untested(_) => None,
        };
        verdicts.into_iter().flat_map(Verdicts::kills)
    }
}
