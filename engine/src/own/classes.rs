//! Sorts a crate's own tests into classes, by the decisions that they make its code take.

use super::OwnTests;
use super::crates::Crates;
use super::survey::survey;
use crate::Context;
use repok_data::Database;
use repok_generator::decisions::{Decisions, Detail};
use repok_harness::suite::{Builder, Edit, Sites, Surveyed};
use repok_model::cargo::OwnTest;
use repok_model::criterion::Aspect;
use repok_model::suite::{Labels, TestSet};
use repok_model::{Error, Result};
use repok_source::Crate;
use repok_source::scaffold::Editor;
use std::collections::HashMap;

/// Runs the tests with probes, and stores their labels under the criterion `routine`.
pub fn classify(
    context: &Context,
    database: &Database,
    own_tests: &OwnTests,
    set: &TestSet,
) -> Result<()> {
    let crates = Crates::read(context, own_tests)?;
    let mut decisions = Decisions::default();
    let mut edits = Vec::new();
    for krate in &crates.all {
        edits.push(add_probes(krate, &mut decisions));
    }

    let workspace = &own_tests.workspace;
    let text = format!("the tests of {} with probes", workspace.name);
    context.status("Building", &text);
    let mut builder = Builder::new(workspace, &context.control)?;
    let mut built = builder.build(&mut edits)?;
    let sites = Sites {
        count: decisions.outcomes.len() as u32,
        first_wanted: None,
    };
    let survey = survey(context, own_tests, &mut builder, &mut built, sites)?;

    // Labels go by the tests' numbers, so these must be the tests that are stored.
    let stored = database.own_tests(&set.id)?;
    let stored_names = stored.iter().map(OwnTest::full_name);
    if !stored_names.eq(built.tests.iter().map(OwnTest::full_name)) {
        let subject = &set.setting.subject;
        let message = format!("the tests of `{subject}` have changed since they were scored");
        return Err(Error::usage(message).help("run `repok mutate` again"));
    }

    let labels = labels(&survey, &decisions);
    database.put_labels(set, &Aspect::Routine.to_string(), &labels, &set.fingerprint)
}

fn add_probes<'a>(krate: &'a Crate, decisions: &mut Decisions) -> Edit<'a> {
    let mut editor = Editor::for_own_tests(krate, 0);
    let functions = krate
        .function_ids()
        .filter(|&id| krate.is_product(id))
        .collect();
    decisions.add(&mut editor, &functions, Detail::Decisions);
    // A function with no decision must still tell the tests that call it from those that do not.
    decisions.add_entries(&mut editor, &functions);
    Edit {
        krate,
        patch: editor.patch,
    }
}

/// Tests that take the same outcomes share a label, whose meaning has a line for each outcome.
fn labels(survey: &[Surveyed], decisions: &Decisions) -> Labels {
    let mut labels = Labels::default();
    let mut numbers = HashMap::new();
    for test in survey {
        let lines: Vec<String> = test
            .reached
            .iter()
            .map(|reached| &decisions.outcomes[reached.site as usize])
            .filter(|outcome| !outcome.operand)
            .map(|outcome| format!("{}: {}", outcome.location, outcome.text))
            .collect();

        let number = numbers
            .entry(lines.join("\n"))
            .or_insert_with_key(|meaning| {
                labels.meanings.push(meaning.clone());
                labels.meanings.len() as u32 - 1
            });
        labels.of_test.push(*number);
    }
    labels
}
