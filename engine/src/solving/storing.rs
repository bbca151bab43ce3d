//! Stores the tests that the solver has found, with their path conditions and the routine's
//! branches.

use super::Solved;
use super::confirming::Confirmed;
use crate::names::Names;
use crate::program::Probed;
use crate::stored::Tests;
use crate::value_store::store_values;
use crate::{Context, listed};
use repok_data::{Database, PathCondition, Retention};
use repok_generator::layout::Layout;
use repok_generator::untried::untried;
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::suite::TestSet;
use repok_model::symbolic::{Branch, Reached};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_source::ty::Style;
use repok_symbolic::{Exploration, Imprecision, Path};
use std::collections::BTreeMap;

/// All that was found for one routine.
pub struct Solution<'a> {
    pub probed: &'a Probed<'a>,
    pub routine: usize,
    pub layouts: &'a [Layout],
    pub found: &'a Exploration<'a>,
    pub confirmed: &'a Confirmed,
    pub setting: Setting,
    pub seconds: f64,
}

impl Solution<'_> {
    pub(super) fn store(&self, context: &Context, database: &Database) -> Result<Solved> {
        // For each test, the number of its value of each parameter.
        let mut rows = vec![Vec::new(); self.confirmed.kept.len()];
        let mut values = Vec::new();
        for parameter in 0..self.layouts.len() {
            let mut distinct = Names::default();
            for (row, path) in rows.iter_mut().zip(self.paths()) {
                row.push(distinct.number(&path.tapes[parameter]));
            }
            values.push(self.store_parameter(context, database, parameter, &distinct)?);
        }

        let counts: Vec<u64> = values.iter().map(|values| values.valid).collect();
        let members: Vec<u64> = rows
            .into_iter()
            .map(|row| listed::product_index(row, &counts))
            .collect::<Result<_>>()?;
        let set = self.describe(&values, &members);
        database.put_test_set(&set, members.len() as u64)?;
        database.put_members(&set.id, &members)?;

        let tests = Tests::load(database, &set)?;
        database.put_conditions(&set.id, &self.conditions(&tests, &members)?)?;
        database.put_branches(&set.id, &set.fingerprint, &self.branches(&members))?;
        Ok(Solved { values, set })
    }

    /// The path of each test.
    fn paths(&self) -> impl Iterator<Item = &Path> {
        let kept = self.confirmed.kept.iter();
        kept.map(|kept| &self.found.paths[kept.path])
    }

    /// Stores the distinct values of the parameter at `position`, with their checker's traces.
    fn store_parameter(
        &self,
        context: &Context,
        database: &Database,
        position: usize,
        values: &Names,
    ) -> Result<Generation> {
        let program = &self.probed.program;
        let plan = program.plan;
        let input_number = plan.subject.routines[self.routine].parameters[position].input;
        let input = &plan.subject.inputs[input_number];
        let layout = &self.layouts[position];

        let mut described = Generation {
            id: Default::default(),
            setting: self.setting.clone(),
            ty: plan.krate.write(&input.ty, Style::Short),
            schema: layout.schema.clone(),
            space: layout.space.to_bytes(),
            checked: !input.checkers.is_empty(),
            outcomes: self.probed.decisions.outcomes.clone(),
            explored: 0,
            valid: 0,
            diverged: 0,
            seconds: 0.0,
            fingerprint: plan.fingerprint.clone(),
        };
        // One search finds all the parameters. It is charged to the first.
        if position == 0 {
            described.explored = self.found.queries() + 1;
            described.seconds = self.seconds;
        }

        let checked = listed::check(context, program, input_number, values.tapes())?;
        let traced =
            (0..values.count() as u32).map(|value| (values.get(value), checked.trace(value)));
        store_values(database, described, traced, Retention::WhileUsed)
    }

    fn describe(&self, values: &[Generation], members: &Vec<u64>) -> TestSet {
        let plan = self.probed.program.plan;
        let routine = &plan.subject.routines[self.routine];
        let setting = &self.setting;

        let id = Digest::of([
            &setting.subject,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            &routine.name,
        ]);
        plan.sparse_tests(id, setting.clone(), routine, values, members)
    }

    fn conditions(&self, tests: &Tests, members: &[u64]) -> Result<Vec<PathCondition>> {
        let mut conditions = Vec::new();
        for (&test, path) in members.iter().zip(self.paths()) {
            conditions.push(PathCondition {
                test,
                input: tests.summary(test)?,
                text: self.found.condition(path),
            });
        }
        Ok(conditions)
    }

    /// Each branch with the first test that takes it. One that no test takes is infeasible only if
    /// nothing casts doubt on that.
    fn branches(&self, members: &[u64]) -> Vec<Branch> {
        let mut first_takers = BTreeMap::new();
        for (kept, &test) in self.confirmed.kept.iter().zip(members) {
            for &outcome in &kept.outcomes {
                first_takers.entry(outcome).or_insert(test);
            }
        }

        let plan = self.probed.program.plan;
        let function = plan.subject.routines[self.routine].function;
        let untried_inputs = untried(&plan.krate, function, self.layouts);
        self.probed
            .branches(self.routine, &first_takers, |outcome| {
                match self.imprecision_near(outcome).or(untried_inputs.clone()) {
                    Some(reason) => Reached::GivenUp(reason),
                    None => Reached::Infeasible,
                }
            })
    }

    /// The imprecision that most likely kept the solver from an outcome: one that arose at the same
    /// decision, or else in the same function, or else anywhere.
    fn imprecision_near(&self, outcome: u32) -> Option<String> {
        let decisions = &self.probed.decisions;
        let nearness = |&other: &u32| {
            let [this, other] = [outcome as usize, other as usize];
            if decisions.functions[this] != decisions.functions[other] {
                0
            } else if decisions.outcomes[this].location != decisions.outcomes[other].location {
                1
            } else {
                2
            }
        };

        // `max_by_key` takes the last of equals, so going backwards it takes the first.
        let imprecisions = self.found.imprecisions().iter().rev();
        match imprecisions.max_by_key(|(_, near)| near.iter().map(nearness).max().unwrap_or(0)) {
            Some((nearest, _)) => Some(nearest.to_string()),
            None if self.confirmed.has_surprise => Some(Imprecision::Diverged.to_string()),
            None => None,
        }
    }
}
