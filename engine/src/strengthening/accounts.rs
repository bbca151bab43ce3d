//! Says what was tried on a mutant that no test is written for, or why nothing was.

use crate::drawing::{Search, Tried};
use crate::plan::Plan;
use repok_generator::subject::Routine;
use repok_model::counted;
use repok_model::mutant::Mutant;
use repok_model::protocol::Switch;
use repok_mutator::Seeded;
use repok_source::FunctionId;
use std::collections::{BTreeMap, BTreeSet};

/// The most functions that an account names.
const NAMED_FUNCTIONS: usize = 3;

pub(super) struct Accounts<'a> {
    pub(super) plan: &'a Plan,
    pub(super) search: &'a Search,
    /// Those that were built.
    pub(super) mutants: &'a BTreeMap<Switch, &'a Seeded>,
    pub(super) solver_tried: &'a BTreeSet<Switch>,
}

impl Accounts<'_> {
    pub(super) fn of(&self, mutant: &Mutant) -> String {
        let mut built = self.mutants.iter();
        let Some((switch, seeded)) = built.find(|(_, seeded)| seeded.mutant.id == mutant.id) else {
            return "it is in a constant, in a macro, or in code that is not built with the functions \
                    that a test can call"
                .into();
        };
        if !self.search.live.contains(switch) {
            return "an input told it from the original, but that did not hold in every run and in \
                    the written test"
                .into();
        }

        let solver = if self.solver_tried.contains(switch) {
            ", and nor did the solver"
        } else {
            ""
        };
        if let Some(tests) = self.tests_of(|_, tried| tried.sites.contains(&switch.site)) {
            return format!("{tests}, did not tell it from the original{solver}");
        }

        let leads_to_it = |caller: FunctionId| {
            let named = self.plan.krate.named_by(caller, &BTreeSet::new());
            seeded
                .function
                .is_some_and(|function| named.contains(&function))
        };
        let could_reach =
            |routine: &Routine, tried: &Tried| tried.tests > 0 && leads_to_it(routine.function);
        if let Some(tests) = self.tests_of(could_reach) {
            return format!("{tests}, did not reach it{solver}");
        }

        // That a function is private says less than what is wrong with its public callers.
        let refusals = self
            .refusals()
            .filter(|&(function, _)| leads_to_it(function));
        let best = refusals.min_by_key(|&(function, reason)| {
            (
                reason.ends_with("private"),
                Some(function) != seeded.function,
            )
        });
        match best {
            Some((function, reason)) => {
                let name = self.plan.krate.short_name(function);
                format!("no input could be built for `{name}`: {reason}")
            }
            None => "no input could be built".into(),
        }
    }

    /// As in "7 inputs of `f`, with texts and lists of up to 3 items". `None` if no routine is wanted.
    fn tests_of(&self, is_wanted: impl Fn(&Routine, &Tried) -> bool) -> Option<String> {
        let mut names = BTreeSet::new();
        let mut tests = 0;
        let mut longest = None;
        for (routine, tried) in self.routines() {
            if is_wanted(routine, tried) {
                names.insert(format!(
                    "`{}`",
                    self.plan.krate.short_name(routine.function)
                ));
                tests += tried.tests;
                longest = longest.max(Some(tried.longest));
            }
        }

        let unnamed = names.len().saturating_sub(NAMED_FUNCTIONS);
        let named: Vec<String> = names.into_iter().take(NAMED_FUNCTIONS).collect();
        let mut functions = named.join(", ");
        if unnamed > 0 {
            functions += &format!(" and {unnamed} more");
        }

        let inputs = counted(tests, "input");
        let items = counted(longest? as u64, "item");
        Some(format!(
            "{inputs} of {functions}, with texts and lists of up to {items}"
        ))
    }

    /// For each function, why it would have had no test.
    fn refusals(&self) -> impl Iterator<Item = (FunctionId, &str)> {
        let called = self.routines().map(|(routine, tried)| {
            let reason = tried.refusal.as_deref();
            (
                routine.function,
                reason.unwrap_or("it failed on every input that was tried"),
            )
        });
        let skipped = self.plan.subject.skipped.iter();
        called.chain(skipped.map(|skipped| (skipped.function, skipped.reason.as_str())))
    }

    fn routines(&self) -> impl Iterator<Item = (&Routine, &Tried)> {
        self.plan.subject.routines.iter().zip(&self.search.tried)
    }
}
