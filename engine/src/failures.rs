//! Collects the tests on which the unmutated routine fails, and shows the smallest of each kind.

use super::plan::Plan;
use super::program::Program;
use super::reach::{Sequences, own_parameters};
use super::shrink::shrink;
use super::stored::{Tests, on_one_line, written};
use crate::Context;
use crate::events::{Event, FailureFound};
use repok_generator::glue::Extra;
use repok_generator::layout::check_buildable;
use repok_generator::subject::{HELPER_FOLDER, closed_types};
use repok_model::doc::Doc;
use repok_model::id::TestId;
use repok_model::protocol::{Fault, Task};

use repok_model::Result;
use repok_model::space::Space;
use repok_model::suite::{Failure, Reach, TestSet};
use repok_model::values::Tapes;
use repok_model::wire::Wire;
use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

/// Of each kind of failure, calls are looked for that reach one of this many of the smallest tests.
const KEPT: usize = 20_000;

pub struct Failures<'a> {
    set: &'a TestSet,
    values: Vec<&'a Tapes>,
    kinds: BTreeMap<String, Kind>,
}

#[derive(Default)]
struct Kind {
    /// By the length of each test's tapes, their sum, and its index.
    smallest: BTreeMap<(usize, u64, u64), Fault>,
    count: u64,
}

/// One failing test, as its tapes.
struct Example {
    test: u64,
    tapes: Vec<Vec<u8>>,
    fault: Fault,
    is_shrunk: bool,
}

/// A failure, with its inputs as they are shown.
pub struct Shown {
    pub failure: Failure,
    pub is_shrunk: bool,
    pub inputs: String,
    /// What is known of the calls that reach them.
    pub reach: String,
}

/// Panics at one line are one kind, whatever their messages hold, except that each check of arithmetic is its own.
pub(super) fn kind_of(fault: &Fault) -> String {
    match fault {
        Fault::Panic {
            file,
            line,
            message,
        } if message.starts_with("attempt to ") => {
            format!("{file}:{line} {message}")
        }
        Fault::Panic { file, line, .. } => format!("{file}:{line}"),
        _ => format!("{fault:?}"),
    }
}

impl<'a> Failures<'a> {
    pub fn new(tests: &'a Tests) -> Result<Failures<'a>> {
        let values = (0..tests.generations.len())
            .map(|parameter| tests.tapes(parameter))
            .collect::<Result<_>>()?;
        Ok(Failures {
            set: &tests.set,
            values,
            kinds: BTreeMap::new(),
        })
    }

    fn tapes(&self, test: u64) -> Vec<&'a [u8]> {
        self.set
            .values_of(test)
            .into_iter()
            .zip(&self.values)
            .map(|(value, tapes)| tapes.get(value))
            .collect()
    }

    pub fn add(&mut self, test: u64, fault: Fault) {
        let bytes = self.tapes(test).into_iter().flatten();
        let size = (
            bytes.clone().count(),
            bytes.map(|&byte| u64::from(byte)).sum(),
            test,
        );
        let kind = self.kinds.entry(kind_of(&fault)).or_default();
        kind.count += 1;
        kind.smallest.insert(size, fault);
        if kind.smallest.len() > KEPT {
            kind.smallest.pop_last();
        }
    }

    /// Of each kind the smallest test that calls reach, or else the smallest. A random one is shrunk.
    pub fn finish(self, context: &Context, program: &Program, tests: &Tests) -> Result<Vec<Shown>> {
        let (plan, routine) = (program.plan, program.find(&tests.set)?);
        let mut kinds: Vec<&Kind> = self.kinds.values().collect();
        kinds.sort_by_key(|kind| kind.smallest.keys().next());
        let example = |(&(.., test), fault): (&(usize, u64, u64), &Fault)| Example {
            test,
            tapes: self.tapes(test).into_iter().map(Vec::from).collect(),
            fault: fault.clone(),
            is_shrunk: false,
        };
        let mut examples: Vec<Vec<Example>> = kinds
            .iter()
            .map(|kind| kind.smallest.iter().map(example).collect())
            .collect();
        // After the time limit, failures are still shown as they were found.
        let has_time = || !kinds.is_empty() && context.control.check().is_ok();
        if let Some(spaces) = shrinkable(plan, routine, tests).filter(|_| has_time()) {
            for own in &mut examples {
                let start = (own[0].tapes.clone(), own[0].fault.clone());
                let (tapes, fault) =
                    shrink(context, program, routine, &spaces, start.clone()).unwrap_or(start);
                own.insert(
                    0,
                    Example {
                        is_shrunk: tapes != own[0].tapes,
                        tapes,
                        fault,
                        test: own[0].test,
                    },
                );
            }
        }
        let listed: Vec<_> = examples
            .iter()
            .flatten()
            .map(|example| example.tapes.clone())
            .collect();
        // Nothing is known of how users come by another parameter with private fields.
        let others = plan.subject.routines[routine]
            .parameters
            .iter()
            .filter(|each| each.input != 0);
        let is_open = others
            .map(|each| &plan.subject.inputs[each.input].ty)
            .all(|ty| closed_types(&plan.krate, ty).is_empty());
        let sequences = (has_time() && is_open)
            .then(|| Sequences::for_tests(context, plan, routine, tests, &listed).ok())
            .flatten()
            .flatten();
        let own = own_parameters(plan, routine);
        let doubted = sequences.as_ref().and_then(|sequences| {
            unconfirmed(context, plan, tests, sequences, &examples).transpose()
        });
        let doubted = doubted.unwrap_or(Ok(BTreeSet::new()));
        let by_calls = |example: &Example| {
            doubted
                .as_ref()
                .ok()
                .filter(|doubted| !doubted.contains(&example.tapes))?;
            let mut inputs = tests.written(&example.tapes).ok()?;
            for &position in own.iter().filter(|_| plan.subject.calls.is_none()) {
                let sequences = sequences.as_ref()?;
                inputs[position].1 =
                    sequences.expression(&sequences.calls(&example.tapes[position])?)?;
            }
            Some(inputs).filter(|_| !own.is_empty() && is_open)
        };
        let shown = |(kind, examples): (&&Kind, &Vec<Example>)| {
            let reached = examples
                .iter()
                .find_map(|example| Some((example, by_calls(example)?)));
            let example = reached.as_ref().map_or(&examples[0], |reached| reached.0);
            let (inputs, calls): (Vec<(&str, Doc)>, _) = (
                tests.written(&example.tapes)?,
                reached.map(|reached| reached.1),
            );
            let (reach, words) = match (calls, &sequences) {
                (Some(calls), None) => (Reach::By(on_one_line(&calls)), String::new()),
                (Some(calls), _) => (
                    Reach::By(on_one_line(&calls)),
                    format!("\n  public calls reach it:\n{}", written(&calls, 4)),
                ),
                (None, Some(sequences))
                    if sequences.reached.is_cut
                        || !doubted.as_ref().is_ok_and(BTreeSet::is_empty) =>
                {
                    (
                        Reach::Unknown,
                        "\n  no public calls were found that reach it, and not all could be tried"
                            .into(),
                    )
                }
                (None, Some(_)) => {
                    let untried = plan
                        .subject
                        .left_out(&plan.krate)
                        .map(|ways| format!("; not tried: {ways}"))
                        .unwrap_or_default();
                    (
                        Reach::NotWithinBounds,
                        format!("\n  public calls do not reach it within the bounds{untried}"),
                    )
                }
                (None, None) => (Reach::Unknown, String::new()),
            };
            let (input, description) = (on_one_line(&inputs), describe(plan, &example.fault));
            let failure = Failure {
                test: example.test,
                input,
                description,
                count: kind.count,
                reach,
            };
            Ok(Shown {
                failure,
                is_shrunk: example.is_shrunk,
                inputs: written(&inputs, 4),
                reach: words,
            })
        };
        kinds.iter().zip(&examples).map(shown).collect()
    }
}

/// Calls may build a value that differs in what its tape does not show, or in how its arena is numbered. Where
/// that can be, this gives the examples that are not seen to fail on the value which their calls build.
fn unconfirmed(
    context: &Context,
    plan: &Plan,
    tests: &Tests,
    sequences: &Sequences,
    examples: &[Vec<Example>],
) -> Result<Option<BTreeSet<Vec<Vec<u8>>>>> {
    if sequences.is_exact {
        return Ok(None);
    }
    let by_calls = plan.by_calls(context)?;
    let program = Program::plain(context, &by_calls, Extra::Nothing)?;
    let routine = program.find(&tests.set)?;
    let own = own_parameters(&by_calls, routine);
    let reached = examples
        .iter()
        .flatten()
        .filter_map(|example| Some((example, sequences.test(&own, &example.tapes)?)));
    let (examples, listed): (Vec<&Example>, Vec<_>) = reached.unzip();
    let ((mut pool, numbers), mut examples) = (
        program.load_listed(context, routine, &listed)?,
        examples.into_iter(),
    );
    let mut doubted = BTreeSet::new();
    pool.label(Task::Observe, &numbers, |_, answer| {
        let kind = answer.err().map(|fault| kind_of(&fault));
        doubted.extend(
            examples
                .next()
                .filter(|own| kind != Some(kind_of(&own.fault)))
                .map(|own| own.tapes.clone()),
        );
    })?;
    Ok(Some(doubted))
}

/// The spaces of a routine's parameters, if its tests are random and their types have not changed.
fn shrinkable(plan: &Plan, routine: usize, tests: &Tests) -> Option<Vec<Space>> {
    let parameters = plan.subject.routines[routine]
        .parameters
        .iter()
        .zip(&tests.generations);
    let spaces = parameters.map(|(parameter, values)| {
        let today = check_buildable(
            &plan.krate,
            &plan.subject.inputs[parameter.input].ty,
            &parameter.name,
        )
        .ok()?;
        Space::from_bytes(&values.space).filter(|_| today.schema == values.schema)
    });
    tests
        .set
        .setting
        .is_random()
        .then(|| spaces.collect())
        .flatten()
}

pub fn describe(plan: &Plan, fault: &Fault) -> String {
    match fault {
        Fault::Panic { message, file, .. } if file.is_empty() => {
            format!("panics {message}").trim().into()
        }
        Fault::Panic {
            message,
            file,
            line,
        } => {
            // The standard library's paths hold the compiler's hash.
            let file = file
                .split_once("/library/")
                .filter(|_| file.starts_with('/'))
                .map_or(file.as_str(), |(_, inside)| inside);
            let with = plan
                .settings
                .with
                .as_deref()
                .filter(|_| file.ends_with(&format!("{HELPER_FOLDER}/with.rs")));
            let file = with
                .and_then(Path::file_name)
                .map_or(file.into(), |name| name.to_string_lossy());
            format!("panics at {file}:{line}: {message}")
        }
        Fault::Checker { checker } => {
            format!(
                "breaks the checker `{}`",
                plan.subject.checkers[*checker as usize].name
            )
        }
        Fault::Postcondition => "breaks its postcondition".into(),
        Fault::Differs => "gives another result".into(),
        Fault::Steps => "does not end within its step budget".into(),
        Fault::Wall => "does not end within its time limit".into(),
        Fault::Stack => "overflows the stack".into(),
        Fault::Crash { signal: 0 } => "ends the process".into(),
        Fault::Crash { signal } => format!("crashes with signal {signal}, or runs out of memory"),
    }
}

/// Failures that were found earlier.
pub fn stored(failures: &[Failure]) -> Vec<Shown> {
    let shown = |failure: &Failure| Shown {
        failure: failure.clone(),
        is_shrunk: false,
        inputs: format!("    {}", failure.input),
        reach: String::new(),
    };
    failures.iter().map(shown).collect()
}

/// Reports the failures that the baseline does not accept.
pub fn show(context: &Context, database: &Path, tests: &Tests, failures: &[Shown]) {
    let routine = &tests.set.routine;
    for shown in failures {
        let description = &shown.failure.description;
        if context
            .baseline
            .borrow_mut()
            .accepts_failure(routine, description)
        {
            let text = format!("`{routine}` {description}, as the baseline says");
            context.status("Accepted", &text);
            continue;
        }

        let test = TestId {
            set: tests.set.id.clone(),
            index: shown.failure.test,
        };
        context.emit(Event::FailureFound(FailureFound {
            routine,
            test,
            database,
            shown,
        }));
    }
}
