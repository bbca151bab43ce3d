//! Runs the stored tests of findings again, on the code as it is today.

use super::storing::example;
use crate::drawing::{Finding, Outcome, Runner};
use crate::loading::translated;
use crate::program::Program;
use crate::stored::Tests;
use crate::whereabouts::Whereabouts;
use crate::{Context, failures, threading};
use repok_data::Database;
use repok_model::Result;
use repok_model::suite::TestSet;
use repok_model::values::Test;

/// Reports what the tests with these numbers still show, and counts those findings for each set.
pub fn replay(
    context: &Context,
    database: &Database,
    sets: &[(&TestSet, Vec<u64>)],
    mut whereabouts: Whereabouts,
) -> Result<Vec<u64>> {
    let mut counts = Vec::new();
    for of_package in sets.chunk_by(|(a, _), (b, _)| a.recipe == b.recipe) {
        let (first, _) = &of_package[0];
        if let Some(outline) = &first.recipe.threads {
            for (set, _) in of_package {
                let fails = threading::replay(context, database, set, outline, &mut whereabouts)?;
                counts.push(fails.into());
            }
            continue;
        }

        let plan = super::stored_plan(context, first, &mut whereabouts)?;

        let program = Program::quick(context, &plan)?;
        let runner = Runner {
            context,
            program: &program,
            inputs: &program.drawn_inputs()?,
            library: plan.project.library.as_deref(),
        };
        for (set, numbers) in of_package {
            counts.push(replay_set(&runner, database, set, numbers)?);
        }
    }
    Ok(counts)
}

fn replay_set(runner: &Runner, database: &Database, set: &TestSet, numbers: &[u64]) -> Result<u64> {
    let stored = Tests::load(database, set)?;
    let routine = runner.program.find(set)?;
    let mut values = Vec::new();
    for (position, schema) in runner.inputs.schemas(routine).iter().enumerate() {
        values.push(translated(&stored, position, schema)?);
    }

    let mut tests = Vec::new();
    for &number in numbers {
        let chosen = set.values_of(number).into_iter().zip(&values);
        let tapes = chosen
            .map(|(value, tapes)| tapes.get(value).to_vec())
            .collect();
        tests.push(Test { routine, tapes });
    }

    let mut examples = Vec::new();
    for ((test, outcome), &number) in tests.iter().zip(runner.outcomes(&tests)?).zip(numbers) {
        if let Outcome::Fails(fault) = outcome
            && let Some(finding) = Finding::of(runner, test, &fault)?
        {
            examples.push(example(&finding, number, 1));
        }
    }
    failures::report(runner.context, database.path(), set, &examples);
    Ok(examples.len() as u64)
}
