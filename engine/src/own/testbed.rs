//! What mutants are judged with: the tests that were built, and what they did unmutated.

use super::crates::Seeding;
use crate::Context;
use repok_harness::suite::{Built, Surveyed, Until, Verdicts, Workspace};
use repok_model::id::MutantId;
use repok_model::mutant::{Status, Verdict};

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

impl Testbed<'_> {
    pub fn until(&self) -> Until {
        if self.is_matrix {
            Until::LastTest
        } else {
            Until::FirstKill
        }
    }
}

/// What became of one mutant.
pub enum Judgement {
    Tested(Verdicts),
    /// No test has run on it, for this reason.
    Untested(Status),
}

impl Judgement {
    /// The number of each test that kills the mutant, and how it does.
    pub fn kills(&self) -> impl Iterator<Item = (u32, Status)> {
        let verdicts = match self {
            Judgement::Tested(verdicts) => Some(verdicts),
            Judgement::Untested(_) => None,
        };
        verdicts.into_iter().flat_map(Verdicts::kills)
    }

    pub fn status(&self) -> Status {
        match (self.plainest_kill(), self) {
            (Some((_, status)), _) => status,
            (None, Judgement::Tested(verdicts)) if verdicts.wavering.is_empty() => Status::Alive,
            (None, Judgement::Tested(_)) => Status::Unsteady,
            (None, Judgement::Untested(status)) => *status,
        }
    }

    pub fn verdict(&self, mutant: &MutantId) -> Verdict {
        Verdict {
            mutant: mutant.clone(),
            status: self.status(),
            test: self.plainest_kill().map(|(test, _)| test.into()),
        }
    }

    /// A failed assertion is a plainer kill than a timeout or a crash.
    fn plainest_kill(&self) -> Option<(u32, Status)> {
        self.kills()
            .min_by_key(|&(_, status)| status != Status::Killed)
    }
}
