//! Works out what a search can be told beforehand: facts, an order of clauses, tight bounds, the
//! values of parts, and the other arguments of a routine that classes are taken from.

use super::Searcher;
use super::need::Need;
use super::searched::{Caps, Cost, Way};
use crate::too_large::too_large;
use repok_data::Database;
use repok_generator::facts;
use repok_model::protocol::{Branches, Goal, Search};
use repok_model::shortcuts::{Fact, Shortcuts};
use repok_model::wire::Bytes;
use repok_model::{Result, counted};

/// A search for tight bounds or for a part stops here, unless it has a time limit.
pub(super) const MAX_EXPLORED: u64 = 2_000_000_000;

/// The most lists of other arguments that `--prune-by routine` runs a routine with on each value.
const MAX_ARGUMENTS: u64 = 100_000;

/// All shortcuts of a need, and what it took to work them out.
pub(super) struct Prepared {
    pub shortcuts: Shortcuts,
    pub cost: Cost,
}

impl Searcher<'_> {
    pub(super) fn prepare_shortcuts(
        &mut self,
        need: &Need,
        database: Option<&Database>,
    ) -> Result<Prepared> {
        let plan = self.plan();
        let mut shortcuts = self.free_shortcuts(need)?;
        let mut cost = Cost::default();

        if need.is_of_subject() && plan.subject.ty.is_some() {
            if self.reorders {
                shortcuts.orders = self.choose_orders(need, &mut cost)?;
            }
            if let Some(structure) = &plan.settings.structure {
                shortcuts.bounds = Some(self.tight_bounds(need, structure, database, &mut cost)?);
            }
            shortcuts.parts = self.parts(need, &mut cost)?;
        }
        Ok(Prepared { shortcuts, cost })
    }

    /// The shortcuts that take no search to work out.
    pub(super) fn free_shortcuts(&self, need: &Need) -> Result<Shortcuts> {
        Ok(Shortcuts {
            facts: self.facts(need)?,
            keys: need.keys.as_ref().and_then(|keys| keys.shortcut.clone()),
            ..Shortcuts::default()
        })
    }

    /// The facts about a need's values.
    pub(super) fn facts(&self, need: &Need) -> Result<Vec<Fact>> {
        let (facts, _) = self.facts_with_declarations(need)?;
        Ok(facts)
    }

    /// The same, and for each the position of the `--fact` that it comes from.
    pub(super) fn facts_with_declarations(&self, need: &Need) -> Result<(Vec<Fact>, Vec<usize>)> {
        let declared = &self.plan().subject.shortcuts.facts;
        let applying: &[_] = if need.is_of_subject() { declared } else { &[] };
        facts::resolve(applying, &need.layout)
    }

    /// The caps of a search that prepares another.
    pub(super) fn preparation_caps(&self) -> Caps {
        if self.has_deadline() {
            Caps::NONE
        } else {
            Caps::candidates(MAX_EXPLORED)
        }
    }

    /// A search of a need's space, with its facts, by the checker of a structure or of a part. The
    /// worker has such a checker as a further input of the same type, and `by_other` is its need.
    pub(super) fn search_by_other(
        &self,
        need: &Need,
        by_other: &Need,
        goal: Goal,
    ) -> Result<Search> {
        let mut search = by_other.plain_search(Way::Resume, goal);
        search.shortcuts.facts = self.facts(need)?;
        Ok(search)
    }

    /// The routine that gives a need's values their class, with all values of its other parameters.
    pub(super) fn branches(&mut self, need: &Need) -> Result<Option<Branches>> {
        let watcher = match &need.watcher {
            Some(watcher) if self.trusts_classes => watcher,
            _ => return Ok(None),
        };

        // The routine runs on every combination, so each parameter leaves less room for the next.
        let mut caps = Caps {
            valid: MAX_ARGUMENTS,
            ..Caps::NONE
        };
        let mut arguments = Vec::new();
        for argument in &watcher.arguments {
            let Some(other) = argument else {
                // The value that is watched goes here.
                arguments.push(vec![Bytes::default()]);
                continue;
            };

            let search = other.plain_search(Way::Resume, Goal::Values);
            let found = self.collect(other, search, caps)?;
            if !found.searched.is_complete {
                return Err(too_large(format!(
                    "--prune-by routine would run `{}` more than {} on each value",
                    self.plan().subject.routines[watcher.routine].name,
                    counted(MAX_ARGUMENTS, "time")
                )));
            }
            caps.valid /= found.searched.valid.max(1);
            arguments.push(found.tapes.into_iter().map(Bytes).collect());
        }

        Ok(Some(Branches {
            routine: watcher.routine,
            arguments,
        }))
    }
}
