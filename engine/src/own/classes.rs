//! Sorts a crate's own tests by the decisions that they make its code take.

use super::{Crates, Own, survey};
use crate::Context;
use repok_data::Database;
use repok_generator::decisions::Decisions;
use repok_harness::suite::{Builder, Edit};
use repok_model::criterion::Aspect;
use repok_model::suite::{Labels, TestSet};
use repok_model::{Error, Result};
use repok_source::scaffold::Editor;
use std::collections::HashMap;

/// Stores the labels of the criterion `routine`.
pub fn classify(context: &Context, database: &Database, own: &Own, set: &TestSet) -> Result<()> {
    let (crates, mut decisions, mut edits) = (
        Crates::read(context, own)?,
        Decisions::default(),
        Vec::new(),
    );
    for krate in &crates.all {
        let (mut editor, functions) = (
            Editor::for_own_tests(krate, 0),
            krate
                .function_ids()
                .filter(|&id| krate.is_product(id))
                .collect(),
        );
        decisions.add(&mut editor, &functions);
        // A function with no decision must still tell the tests that call it from those that do not.
        decisions.add_entries(&mut editor, &functions);
        edits.push(Edit {
            krate,
            patch: editor.patch,
        });
    }
    context.status(
        "Building",
        &format!("the tests of {} with probes", own.workspace.name),
    );
    let mut builder = Builder::new(&own.workspace, &context.control)?;
    let mut built = builder.build(&mut edits)?;
    let survey = survey::survey(
        context,
        own,
        &builder,
        &mut built,
        decisions.outcomes.len() as u32,
    )?;
    if !built.tests.iter().map(|test| test.full_name()).eq(database
        .own_tests(&set.id)?
        .iter()
        .map(|test| test.full_name()))
    {
        return Err(Error::usage(format!(
            "the tests of `{}` have changed since they were scored",
            set.setting.subject
        ))
        .help("run `repok mutate` again"));
    }
    let (mut labels, mut numbers) = (Labels::default(), HashMap::new());
    for test in &survey {
        let taken = test
            .reached
            .iter()
            .map(|site| &decisions.outcomes[site.0 as usize])
            .filter(|outcome| !outcome.operand);
        let meaning =
            Vec::from_iter(taken.map(|outcome| format!("{}: {}", outcome.location, outcome.text)))
                .join("\n");
        let number = numbers.entry(meaning).or_insert_with_key(|meaning| {
            labels.meanings.push(meaning.clone());
            labels.meanings.len() as u32 - 1
        });
        labels.of_test.push(*number);
    }
    database.put_labels(set, &Aspect::Routine.to_string(), &labels, &set.fingerprint)
}
