//! Runs the user's code on every test, to learn what only code can tell: whether the precondition
//! holds, and the classes of `routine` and `fn:`.

use crate::Context;
use crate::program::{Probed, Program};
use crate::search::Need;
use crate::stored::Tests;
use repok_data::Database;
use repok_model::criterion::Aspect;
use repok_model::observed::Observed;
use repok_model::protocol::Task;
use repok_model::suite::{Labels, TestSet};
use repok_model::symbolic::Reached;
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};
use repok_reducer::MAX_LISTED;
use std::collections::{BTreeMap, HashMap};

/// Progress is told once for this many tests.
const STRIDE: u64 = 4096;

/// 1 for each test that the precondition admits, and 0 for the others.
pub fn admit(
    context: &Context,
    database: &Database,
    program: &Program,
    set: &TestSet,
) -> Result<Labels> {
    let tests = Tests::load(database, set)?;
    let Answered { labels, answers } = run(context, program, &tests, Task::Admit)?;

    let holds = |answer: &Answer| {
        let observed = answer
            .as_ref()
            .and_then(|bytes| Observed::decode(bytes, &[]));
        observed == Some(vec![Observed::Literal("true".into())])
    };
    let admits: Vec<u32> = answers.iter().map(|answer| holds(answer).into()).collect();
    Ok(admission(
        labels
            .of_test
            .into_iter()
            .map(|label| admits[label as usize])
            .collect(),
    ))
}

/// Admits one test of each order class: that whose keys are the first of their domain.
///
/// Of the tests with the keys {0, 1}, {0, 2} and {1, 2} in the same places, that is the first.
pub fn keep_least_keys(database: &Database, set: &TestSet, needs: &[Need]) -> Result<Labels> {
    let tests = Tests::load(database, set)?;
    let product = listable(set)?;

    // For each value of each parameter, a bit for each key of the domain that it holds.
    let mut key_bits: Vec<Vec<Option<u128>>> = Vec::new();
    for (position, need) in needs.iter().enumerate() {
        let tapes = tests.tapes(position)?;
        let bits = |value| {
            need.keys
                .as_ref()?
                .positions(&need.layout.space, tapes.get(value))
        };
        key_bits.push((0..tapes.count()).map(bits).collect());
    }

    let is_kept = |test: u64| {
        let mut used = 0;
        for (value, bits) in set.values_of(test).into_iter().zip(&key_bits) {
            match bits[value as usize] {
                Some(bits) => used |= bits,
                None => return false,
            }
        }
        // Only a run of ones from the lowest bit shares no bit with the number after it.
        used & used.wrapping_add(1) == 0
    };
    Ok(admission(
        (0..product).map(|test| is_kept(test).into()).collect(),
    ))
}

/// Classifies the tests by `routine`, or by the function that the program was built with, and
/// stores that.
pub fn classify(
    context: &Context,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    aspect: &Aspect,
) -> Result<()> {
    let program = &probed.program;
    let tests = Tests::load(database, set)?;
    let is_by_routine = *aspect == Aspect::Routine;
    let task = if is_by_routine {
        Task::Trace
    } else {
        Task::Classify
    };
    let Answered {
        mut labels,
        answers,
    } = run(context, program, &tests, task)?;

    for answer in &answers {
        labels.meanings.push(match answer {
            None => "the run does not end normally".into(),
            Some(trace) if is_by_routine => describe_trace(probed, trace),
            Some(result) => describe_result(program, aspect, result)?,
        });
    }

    // The solver stores the branches of its tests itself, with what it knows of those that are
    // left.
    let fingerprint = program.fingerprint_of(set)?;
    if is_by_routine && !set.setting.is_symbolic() {
        let takers = takers(&tests, &labels, &answers);
        let branches = probed.branches(program.find(set)?, &takers, |_| Reached::Missed);
        database.put_branches(&set.id, &fingerprint, &branches)?;
    }
    database.put_labels(set, &aspect.to_string(), &labels, &fingerprint)
}

/// What a task gave on a test, or `None` if the test failed.
type Answer = Option<Vec<u8>>;

struct Answered {
    /// They have no meanings yet.
    labels: Labels,
    /// By label.
    answers: Vec<Answer>,
}

/// Runs a task on the tests of the full suite. Equal answers get one label.
fn run(context: &Context, program: &Program, tests: &Tests, task: Task) -> Result<Answered> {
    let mut members = tests.members.clone();
    let count = match &mut members {
        Some(members) => {
            members.sort_unstable();
            members.len()
        }
        None => listable(&tests.set)? as usize,
    };
    let all = tests.all();
    let progress = context.progress("Classifying", &tests.set.routine, all.size());

    let mut labels = Labels {
        of_test: vec![0; count],
        meanings: Vec::new(),
        members,
    };
    let mut by_answer = HashMap::new();
    let mut done = 0;
    program
        .load(context, tests)?
        .pool
        .label(task, &*all, |test, answer| {
            let unused = by_answer.len() as u32;
            let position = labels.position(test);
            labels.of_test[position] = *by_answer.entry(answer.ok()).or_insert(unused);

            done += 1;
            if done % STRIDE == 0 {
                progress.advance(STRIDE);
            }
        })?;

    let mut answers = vec![None; by_answer.len()];
    for (answer, label) in by_answer {
        answers[label as usize] = answer;
    }
    Ok(Answered { labels, answers })
}

/// The size of a routine's product, if each of its tests can be given a label.
fn listable(set: &TestSet) -> Result<u64> {
    let product = set.product().unwrap_or(u64::MAX);
    if product <= MAX_LISTED {
        return Ok(product);
    }

    let message = format!(
        "this would look at each of the {} of `{}`, and the limit is {}",
        counted(product, "test"),
        set.routine,
        grouped(MAX_LISTED)
    );
    Err(Error::usage(message).help(
        "lower --scope; a precondition, --prune-by order and the criteria `routine` and `fn:` \
         need such a pass",
    ))
}

fn admission(of_test: Vec<u32>) -> Labels {
    Labels {
        of_test,
        meanings: vec!["rejected".into(), "admitted".into()],
        members: None,
    }
}

/// A line for each outcome that a run has taken, in the order of the source.
fn describe_trace(probed: &Probed, trace: &[u8]) -> String {
    let numbers = Vec::<u32>::from_bytes(trace).unwrap_or_default();
    let mut outcomes: Vec<_> = numbers
        .iter()
        .map(|&number| &probed.decisions.outcomes[number as usize])
        .collect();
    outcomes.sort_by_key(|outcome| &outcome.location);

    let lines = outcomes
        .iter()
        .map(|outcome| format!("{}: {}", outcome.location, outcome.text));
    lines.collect::<Vec<_>>().join("\n")
}

fn describe_result(program: &Program, aspect: &Aspect, result: &[u8]) -> Result<String> {
    let records = &program.glue.records;
    match Observed::decode(result, records).as_deref() {
        Some([result]) if *result != Observed::Opaque => Ok(format!(
            "the function gives {}",
            result.text(records, false)
        )),
        _ => Err(
            Error::usage(format!("the results of `{aspect}` cannot be compared"))
                .help("return numbers, tuples, collections, or a type with `Debug`"),
        ),
    }
}

/// For each outcome that is taken, the first test of the first class that takes it.
fn takers(tests: &Tests, labels: &Labels, traces: &[Answer]) -> BTreeMap<u32, u64> {
    let all = tests.all();
    let mut first_of_class = vec![None; traces.len()];
    for position in 0..all.size() {
        let test = all.test(position);
        first_of_class[labels.of(test) as usize].get_or_insert(test);
    }

    let mut takers = BTreeMap::new();
    for (trace, first) in traces.iter().zip(first_of_class) {
        let (Some(trace), Some(test)) = (trace, first) else {
            continue;
        };
        for outcome in Vec::<u32>::from_bytes(trace).unwrap_or_default() {
            takers.entry(outcome).or_insert(test);
        }
    }
    takers
}
