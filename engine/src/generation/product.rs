//! Stores the tests of one routine: the product of its parameters' values, less what is filtered.

use crate::program::Program;
use crate::search::Need;
use crate::too_large::too_large;
use crate::{Context, labels};
use repok_data::Database;
use repok_model::id::Digest;
use repok_model::suite::{Labels, PRECONDITION, Parameter, TestSet};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};

/// A routine, with the need and the values of each parameter.
pub struct Product<'a> {
    pub context: &'a Context,
    pub program: &'a Program<'a>,
    pub routine: usize,
    pub needs: &'a [Need],
    pub values: Vec<&'a Generation>,
}

impl Product<'_> {
    pub fn store(&self, database: &Database, setting: &Setting, max_tests: u64) -> Result<TestSet> {
        let mut set = self.describe(setting);
        let Some(inputs) = set.product().filter(|&inputs| inputs <= max_tests) else {
            return Err(too_large(format!(
                "at scope {}, `{}` has more than {}",
                set.setting.scope,
                set.routine,
                counted(max_tests, "test")
            )));
        };

        let mut id = product_id(&set);
        let mut tests = inputs;
        let admitted = self.admitted(database, &set)?;
        if let Some(labels) = &admitted {
            id.add(labels.of_test.to_bytes());
            tests = count_admitted(labels);
        }
        set.id = id.finish();

        if tests == 0 {
            let error = Error::usage(format!(
                "the precondition of `{}` holds for none of its {}",
                set.routine,
                counted(inputs, "input")
            ));
            return Err(
                error.help("raise --scope, or give a --bound with the values that it needs")
            );
        }

        database.atomically(|| {
            database.put_test_set(&set, tests)?;
            if let Some(labels) = &admitted {
                database.put_labels(&set, PRECONDITION, labels, &set.fingerprint)?;
            }
            Ok(())
        })?;
        Ok(set)
    }

    /// The set, but for its id.
    fn describe(&self, setting: &Setting) -> TestSet {
        let plan = self.program.plan;
        let routine = &plan.subject.routines[self.routine];

        // The tests are partial if any of their values are.
        let mut settings = self.values.iter().map(|values| &values.setting);
        let partial = settings.find(|setting| setting.is_partial());

        let parameters = routine.parameters.iter().zip(&self.values);
        let parameters = parameters.map(|(parameter, values)| Parameter {
            name: parameter.name.clone(),
            generation: values.id.clone(),
            values: values.valid,
        });
        TestSet {
            id: Default::default(),
            setting: partial.unwrap_or(setting).clone(),
            routine: routine.name.clone(),
            parameters: parameters.collect(),
            listed: None,
            filtered: routine.pre.is_some() || self.is_pruned_by_order(),
            recipe: plan.recipe(),
            fingerprint: plan.routine_fingerprint(routine),
        }
    }

    /// Which inputs the precondition admits, or `--prune-by order` wants. `None` if all are tests.
    fn admitted(&self, database: &Database, set: &TestSet) -> Result<Option<Labels>> {
        if self.is_pruned_by_order() {
            return Ok(Some(labels::keep_least_keys(database, set, self.needs)?));
        }
        if !set.filtered {
            return Ok(None);
        }

        let labels = labels::admit(self.context, database, self.program, set)?;
        let text = format!(
            "{} of the {} of `{}` by its precondition",
            grouped(count_admitted(&labels)),
            counted(labels.of_test.len() as u64, "input"),
            set.routine
        );
        self.context.status("Admitted", &text);
        Ok(Some(labels))
    }

    fn is_pruned_by_order(&self) -> bool {
        self.needs.iter().any(|need| need.keys.is_some())
    }
}

/// The digest that names a product of values. The labels that filter it are yet to be added.
pub fn product_id(set: &TestSet) -> Digest {
    let setting = &set.setting;
    let mut id = Digest::of([
        &setting.subject,
        &setting.scope.to_string(),
        &setting.bounds,
        &set.routine,
        &setting.method,
    ]);
    for parameter in &set.parameters {
        id.add(&parameter.generation.0);
    }
    id
}

fn count_admitted(labels: &Labels) -> u64 {
    labels.of_test.iter().filter(|&&label| label != 0).count() as u64
}
