//! Runs the user's code on every test, to learn what only code can tell: whether the precondition holds, and
//! the classes of `routine` and `fn:`.

use super::program::{Probed, Program};
use super::search::Need;
use super::stored::Tests;
use crate::Context;
use repok_data::Database;
use repok_model::criterion::Aspect;
use repok_model::observed::Observed;
use repok_model::protocol::Task;
use repok_model::suite::{Labels, TestSet};
use repok_model::symbolic::Reached;
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted};
use repok_reducer::MAX_LISTED;
use std::collections::HashMap;

/// What a task gave on a test, or `None` if the test failed.
type Answer = Option<Vec<u8>>;

/// The size of a routine's product, if each of its tests can be given a label.
fn listable(set: &TestSet) -> Result<u64> {
    let product = set.product().unwrap_or(u64::MAX);
    if product > MAX_LISTED {
        let (tests, most) = (counted(product, "test"), repok_model::grouped(MAX_LISTED));
        return Err(Error::usage(format!("this would look at each of the {tests} of `{}`, and the limit is {most}", set.routine))
            .help("lower --scope; a precondition, --prune-by order and the criteria `routine` and `fn:` need such a pass"));
    }
    Ok(product)
}

/// Labels the tests of the full suite. Equal answers get one number.
fn label(
    context: &Context,
    program: &Program,
    tests: &Tests,
    task: Task,
) -> Result<(Labels, Vec<Answer>)> {
    let mut members = tests.members.clone();
    members
        .iter_mut()
        .for_each(|members| members.sort_unstable());
    let (count, routine) = (
        members
            .as_ref()
            .map_or_else(|| listable(&tests.set), |own| Ok(own.len() as u64))?,
        &tests.set.routine,
    );
    let all = tests.all();
    let progress = context.progress("Classifying", routine, all.size());
    let (mut labels, mut numbers, mut done) = (
        Labels {
            of_test: vec![0; count as usize],
            meanings: Vec::new(),
            members,
        },
        HashMap::new(),
        0,
    );
    program
        .load(context, tests)?
        .pool
        .label(task, &*all, |test, answer| {
            let (next, position) = (numbers.len() as u32, labels.position(test));
            labels.of_test[position] = *numbers.entry(answer.ok()).or_insert(next);
            done += 1;
            if done % 4096 == 0 {
                progress.advance(4096);
            }
        })?;
    let mut answers = vec![None; numbers.len()];
    numbers
        .into_iter()
        .for_each(|(answer, number)| answers[number as usize] = answer);
    Ok((labels, answers))
}

/// 1 for each test that the precondition admits, and 0 for the others.
pub fn admit(
    context: &Context,
    database: &Database,
    program: &Program,
    set: &TestSet,
) -> Result<Labels> {
    let (Labels { mut of_test, .. }, answers) =
        label(context, program, &Tests::load(database, set)?, Task::Admit)?;
    let holds = |answer: &Answer| {
        answer
            .as_ref()
            .and_then(|bytes| Observed::decode(bytes, &[]))
            == Some(vec![Observed::Literal("true".into())])
    };
    let admits: Vec<u32> = answers.iter().map(|answer| holds(answer).into()).collect();
    of_test
        .iter_mut()
        .for_each(|label| *label = admits[*label as usize]);
    Ok(admission(of_test))
}

fn admission(of_test: Vec<u32>) -> Labels {
    Labels {
        of_test,
        meanings: vec!["rejected".into(), "admitted".into()],
        members: None,
    }
}

/// Admits one test of each order class: that whose keys are the first of their domain.
pub fn keep_least_keys(database: &Database, set: &TestSet, needs: &[Need]) -> Result<Labels> {
    let (tests, product) = (Tests::load(database, set)?, listable(set)?);
    let of_parameter = |(position, need): (usize, &Need)| {
        let tapes = tests.tapes(position)?;
        Ok((0..tapes.count())
            .map(|value| {
                need.keys
                    .as_ref()?
                    .positions(&need.layout.space, tapes.get(value))
            })
            .collect())
    };
    let positions = needs
        .iter()
        .enumerate()
        .map(of_parameter)
        .collect::<Result<Vec<Vec<Option<u128>>>>>()?;
    let is_kept = |test: u64| {
        let used = set
            .values_of(test)
            .into_iter()
            .zip(&positions)
            .try_fold(0, |used, (value, all)| Some(used | all[value as usize]?));
        used.is_some_and(|used| used & used.wrapping_add(1) == 0)
    };
    Ok(admission(
        (0..product).map(|test| is_kept(test).into()).collect(),
    ))
}

/// Classifies the tests by `routine`, or by the function that the program was built with, and stores that.
pub fn classify(
    context: &Context,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    aspect: &Aspect,
) -> Result<()> {
    let (program, tests) = (&probed.program, Tests::load(database, set)?);
    let (labels, answers) = label(
        context,
        program,
        &tests,
        if *aspect == Aspect::Routine {
            Task::Trace
        } else {
            Task::Classify
        },
    )?;
    let meaning = |answer: &Answer| {
        let Some(bytes) = answer else {
            return Ok("the run does not end normally".to_string());
        };
        if *aspect == Aspect::Routine {
            let outcomes = Vec::<u32>::from_bytes(bytes)
                .unwrap_or_default()
                .into_iter()
                .map(|number| &probed.decisions.outcomes[number as usize]);
            let mut outcomes: Vec<_> = outcomes.collect();
            outcomes.sort_by_key(|outcome| &outcome.location);
            return Ok(outcomes
                .iter()
                .map(|outcome| format!("{}: {}", outcome.location, outcome.text))
                .collect::<Vec<_>>()
                .join("\n"));
        }
        match Observed::decode(bytes, &program.glue.records).as_deref() {
            Some([result]) if *result != Observed::Opaque => Ok(format!(
                "the function gives {}",
                result.doc(&program.glue.records, false).flat()
            )),
            _ => Err(
                Error::usage(format!("the results of `{aspect}` cannot be compared"))
                    .help("return numbers, tuples, collections, or a type with `Debug`"),
            ),
        }
    };
    let labels = Labels {
        meanings: answers.iter().map(meaning).collect::<Result<_>>()?,
        ..labels
    };
    let fingerprint = program.fingerprint_of(set)?;
    if *aspect == Aspect::Routine && !set.setting.is_symbolic() {
        let (mut firsts, mut takers) =
            (vec![None; answers.len()], std::collections::BTreeMap::new());
        let all = tests.all();
        (0..all.size())
            .map(|position| all.test(position))
            .for_each(|test| _ = firsts[labels.of(test) as usize].get_or_insert(test));
        for (outcomes, test) in answers
            .iter()
            .zip(firsts)
            .filter_map(|(answer, first)| Vec::<u32>::from_bytes(answer.as_ref()?).zip(first))
        {
            outcomes
                .into_iter()
                .for_each(|outcome| _ = takers.entry(outcome).or_insert(test));
        }
        database.put_branches(
            &set.id,
            &fingerprint,
            &probed.branches(program.find(set)?, &takers, |_| Reached::Missed),
        )?;
    }
    database.put_labels(set, &aspect.to_string(), &labels, &fingerprint)
}
