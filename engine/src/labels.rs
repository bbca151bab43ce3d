//! Runs the user's code on every test, to learn what only code can tell: whether the precondition
//! holds, and the classes of criteria such as `routine`, `statement` and `fn:`.

use crate::loading::Loaded;
use crate::program::{Probed, Program};
use crate::search::Need;
use crate::stored::Tests;
use crate::{Context, listed};
use repok_data::Database;
use repok_generator::decisions::Detail;
use repok_model::criterion::Aspect;
use repok_model::observed::Observed;
use repok_model::protocol::Task;
use repok_model::suite::{Labels, Sequence, TestSet};
use repok_model::symbolic::Reached;
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};
use repok_reducer::MAX_LISTED;
use std::collections::{BTreeMap, HashMap};

/// Progress is told once for this many tests.
const STRIDE: u64 = 4096;

const NO_NORMAL_END: &str = "the run does not end normally";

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

/// The probes that the classes of an aspect come from.
pub fn detail_of(aspect: &Aspect) -> Detail {
    match aspect {
        Aspect::Statement => Detail::Statements,
        Aspect::MultipleCondition => Detail::Combinations,
        Aspect::Boundary => Detail::Comparisons,
        _ => Detail::Decisions,
    }
}

/// Classifies the tests by an aspect, and stores that. The build has the [detail](detail_of) for it,
/// or the function of `fn:`.
pub fn classify(
    context: &Context,
    database: &Database,
    probed: &Probed,
    set: &TestSet,
    aspect: &Aspect,
) -> Result<()> {
    let program = &probed.program;
    let tests = Tests::load(database, set)?;
    let fingerprint = program.fingerprint_of(set)?;

    let labels = match aspect {
        Aspect::Function(_) => by_result(context, program, &tests, aspect)?,
        Aspect::Statement | Aspect::MultipleCondition => of_values(context, probed, &tests)?,
        _ => {
            let traced = trace(context, program, &tests)?;

            // The solver stores the branches of its tests itself, with what it knows of those that are
            // left.
            if *aspect == Aspect::Routine && !set.setting.is_symbolic() {
                let takers = traced.takers(&*tests.all());
                let branches = probed.branches(program.find(set)?, &takers, |_| Reached::Missed);
                database.put_branches(&set.id, &fingerprint, &branches)?;
            }
            traced.described(probed)
        }
    };
    database.put_labels(set, &aspect.to_string(), &labels, &fingerprint)
}

/// The outcomes that the routine takes on each test.
pub struct Traced {
    /// They have no meanings yet.
    pub labels: Labels,
    /// By label, in ascending order. `None` if the run does not end normally.
    pub outcomes: Vec<Option<Vec<u32>>>,
}

pub fn trace(context: &Context, program: &Program, tests: &Tests) -> Result<Traced> {
    let Answered { labels, answers } = run(context, program, tests, Task::Trace)?;
    let decoded = |answer: Answer| Vec::from_bytes(&answer?);
    Ok(Traced {
        labels,
        outcomes: answers.into_iter().map(decoded).collect(),
    })
}

impl Traced {
    /// For each outcome that some of these tests take, the first test of the first class that does.
    pub fn takers(&self, tests: &dyn Sequence) -> BTreeMap<u32, u64> {
        let mut first_of_class = vec![None; self.outcomes.len()];
        for position in 0..tests.size() {
            let test = tests.test(position);
            first_of_class[self.labels.of(test) as usize].get_or_insert(test);
        }

        let mut takers = BTreeMap::new();
        for (outcomes, first) in self.outcomes.iter().zip(first_of_class) {
            let (Some(outcomes), Some(test)) = (outcomes, first) else {
                continue;
            };
            for &outcome in outcomes {
                takers.entry(outcome).or_insert(test);
            }
        }
        takers
    }

    fn described(self, probed: &Probed) -> Labels {
        let meaning = |outcomes: &Option<Vec<u32>>| match outcomes {
            Some(outcomes) => describe_trace(probed, outcomes),
            None => NO_NORMAL_END.into(),
        };
        Labels {
            meanings: self.outcomes.iter().map(meaning).collect(),
            ..self.labels
        }
    }
}

fn by_result(
    context: &Context,
    program: &Program,
    tests: &Tests,
    aspect: &Aspect,
) -> Result<Labels> {
    let Answered {
        mut labels,
        answers,
    } = run(context, program, tests, Task::Classify)?;
    for answer in &answers {
        labels.meanings.push(match answer {
            Some(result) => describe_result(program, aspect, result)?,
            None => NO_NORMAL_END.into(),
        });
    }
    Ok(labels)
}

/// Labels each value of each parameter by the set of outcomes that its checkers take.
fn of_values(context: &Context, probed: &Probed, tests: &Tests) -> Result<Labels> {
    let program = &probed.program;
    let Loaded {
        routine, values, ..
    } = program.load(context, tests)?;
    let parameters = &program.plan.subject.routines[routine].parameters;
    let _step = context.step(
        "Classifying",
        &format!("the values of `{}`", tests.set.routine),
    );

    let mut labels = Labels {
        meanings: vec![String::new()],
        ..Labels::default()
    };
    let mut by_outcomes = HashMap::from([(Vec::new(), 0)]);
    for ((parameter, values), generation) in parameters.iter().zip(&values).zip(&tests.generations)
    {
        if !generation.checked {
            labels.of_test.extend((0..values.count()).map(|_| 0));
            continue;
        }

        let checked = listed::check(context, program, parameter.input, values)?;
        for value in 0..values.count() as u32 {
            let mut outcomes = Vec::<u32>::from_bytes(&checked.trace(value).0).unwrap_or_default();
            outcomes.sort_unstable();
            outcomes.dedup();

            let label = by_outcomes.entry(outcomes).or_insert_with_key(|outcomes| {
                labels.meanings.push(describe_trace(probed, outcomes));
                labels.meanings.len() as u32 - 1
            });
            labels.of_test.push(*label);
        }
    }
    Ok(labels)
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
        "lower --scope; a precondition, --prune-by order and the criteria that run the routine \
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
fn describe_trace(probed: &Probed, numbers: &[u32]) -> String {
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
