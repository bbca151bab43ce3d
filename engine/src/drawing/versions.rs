//! The builds of two versions of a crate, which take the same tests.

use super::behaviour::{Alike, Behaviour, ErrorTypes, Reader};
use super::runner::Runner;
use super::workers::Outcome;
use repok_api::view::{forwards_capacity, tells_capacity};
use repok_generator::subject::Routine;
use repok_source::ty::{Style, Ty};

/// The search is shared out as if this many routines reached changed code, so fewer get more each.
const USUAL_ROUTINES: usize = 120;
const MOST_FOCUS: usize = 6;

pub struct Versions<'a> {
    pub base: Runner<'a>,
    pub new: Runner<'a>,
    /// Whether their dependencies, their features or their build scripts may differ.
    pub are_built_otherwise: bool,
    /// Those of the base and of the new version.
    pub errors: [ErrorTypes; 2],
    /// One for each routine.
    pub stakes: Vec<Stake>,
    /// The outcomes of the base's decisions are numbered from here, after those of the new version.
    pub first_base_outcome: u32,
}

/// What is known of one routine before it is run.
pub struct Stake {
    pub effort: Effort,
    /// Whether it may give items in the order of hashes that are the same in every run.
    pub has_fixed_hashes: bool,
}

/// How much of the search a routine gets, by how near it is to the change.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effort {
    /// The user has named others.
    Unwanted,
    /// It seems to reach no changed code. A few tests guard against that being wrong.
    Sample,
    /// The calls that make its arguments may reach some.
    ThroughArguments,
    Reaching,
    /// Its own code has changed, or that of a function which it plainly calls.
    Changed,
}

impl<'a> Versions<'a> {
    /// Why a routine cannot be compared, though the new version can run it.
    pub(super) fn refusal(&self, routine: usize) -> Option<String> {
        let tells = |runner: &Runner| {
            let plan = runner.program.plan;
            let routine = &plan.subject.routines[routine];
            routine.law.is_none()
                && (tells_capacity(&plan.krate, routine.function)
                    || forwards_capacity(&plan.krate, routine.function))
        };
        if tells(&self.base) || tells(&self.new) {
            return Some("it tells a capacity, which may change".into());
        }

        let mut programs = [self.new.program, self.base.program].into_iter();
        programs.find_map(|program| Some(program.refusal(routine)?.message))
    }

    /// How many times its usual tests each routine gets that may reach changed code.
    pub(super) fn focus(&self) -> usize {
        let searched = self.stakes.iter().filter(|it| it.effort > Effort::Sample);
        (USUAL_ROUTINES / searched.count().max(1)).clamp(1, MOST_FOCUS)
    }

    /// What the base and the new version do, if both runs say that.
    pub(super) fn behaviours(
        &self,
        routine: usize,
        outcomes: [&Outcome; 2],
    ) -> Option<[Behaviour; 2]> {
        let [base, new] = self.readers(routine);
        Some([base.read(outcomes[0])?, new.read(outcomes[1])?])
    }

    pub(super) fn readers(&self, routine: usize) -> [Reader<'_>; 2] {
        let runners = [&self.base, &self.new];
        let [old_error, error] = runners.map(|runner| {
            let plan = runner.program.plan;
            let error = error_type(&plan.subject.routines[routine]);
            error.map(|ty| plan.krate.write(ty, Style::Short))
        });
        let alike = Alike {
            error_type: old_error == error,
            dependencies: !self.are_built_otherwise,
        };
        [0, 1].map(|side| Reader::new(runners[side], &self.errors[side], routine, alike))
    }
}

fn error_type(routine: &Routine) -> Option<&Ty> {
    match routine.call.output.as_std()? {
        ("Result", [_, error]) => Some(error),
        _ => None,
    }
}
