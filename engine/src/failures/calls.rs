//! Looks for public calls that build the inputs of failing tests.

use super::{Example, kind_of};
use crate::Context;
use crate::events::CallSearch;
use crate::loading::LoadedList;
use crate::plan::Plan;
use crate::program::Program;
use crate::reach::{Sequences, subject_parameters};
use crate::stored::{Tests, on_one_line, written};
use repok_generator::glue::Extra;
use repok_generator::subject::closed_types;
use repok_model::Result;
use repok_model::protocol::Task;
use repok_model::suite::Reach;
use std::collections::BTreeSet;

/// What is known of the calls that reach some examples.
pub struct Calls<'a> {
    plan: &'a Plan,
    tests: &'a Tests<'a>,
    /// The parameters that have the subject's type.
    positions: Vec<usize>,
    /// Whether a user can write down the values of all other parameters.
    are_others_open: bool,
    /// `None` if there was no search.
    sequences: Option<Sequences>,
    /// The tapes of the examples that are not seen to fail once calls build them. `None` if that
    /// could not be tried, so that all are in doubt.
    doubted: Option<BTreeSet<Vec<Vec<u8>>>>,
}

/// The example to show of one kind of failure.
pub struct Choice<'a> {
    pub example: &'a Example,
    pub reach: Reach,
    pub search: CallSearch,
}

impl<'a> Calls<'a> {
    /// The failures matter more than their calls, so an error here only leaves those unknown.
    pub fn search(
        context: &Context,
        plan: &'a Plan,
        routine: usize,
        tests: &'a Tests,
        examples: &[Vec<Example>],
    ) -> Calls<'a> {
        let examples: Vec<&Example> = examples.iter().flatten().collect();

        // Nothing is known of how users come by another parameter with private fields.
        let are_others_open = plan.subject.routines[routine]
            .parameters
            .iter()
            .filter(|parameter| parameter.input != 0)
            .map(|parameter| &plan.subject.inputs[parameter.input].ty)
            .all(|ty| closed_types(&plan.krate, ty).is_empty());

        let mut sequences = None;
        if are_others_open && context.control.check().is_ok() {
            let listed = examples.iter().map(|example| &example.tapes[..]);
            sequences = Sequences::for_tests(context, plan, routine, tests, listed).unwrap_or(None);
        }
        let doubted = match &sequences {
            Some(sequences) if !sequences.is_exact => {
                unconfirmed(context, plan, tests, sequences, &examples).ok()
            }
            _ => Some(BTreeSet::new()),
        };

        let positions = subject_parameters(plan, routine);
        Calls {
            plan,
            tests,
            positions,
            are_others_open,
            sequences,
            doubted,
        }
    }

    /// The first of the examples that calls reach, or else the first.
    pub fn choose<'e>(&self, examples: &'e [Example]) -> Choice<'e> {
        for example in examples {
            let Some(inputs) = self.inputs_by_calls(example) else {
                continue;
            };
            let search = match self.sequences {
                Some(_) => CallSearch::Found(written(&inputs, 4)),
                None => CallSearch::NotRun,
            };
            return Choice {
                example,
                reach: Reach::By(on_one_line(&inputs)),
                search,
            };
        }

        let has_doubts = !self.doubted.as_ref().is_some_and(BTreeSet::is_empty);
        let search = match &self.sequences {
            None => CallSearch::NotRun,
            Some(sequences) if sequences.reached.is_cut || has_doubts => CallSearch::Inconclusive,
            Some(_) => CallSearch::NotFound {
                untried: self.plan.subject.left_out(&self.plan.krate),
            },
        };
        let reach = match search {
            CallSearch::NotFound { .. } => Reach::NotWithinBounds,
            _ => Reach::Unknown,
        };
        Choice {
            example: &examples[0],
            reach,
            search,
        }
    }

    /// Each parameter's name and value, with calls for those of the subject's type.
    fn inputs_by_calls(&self, example: &Example) -> Option<Vec<(&str, String)>> {
        let is_doubted = self.doubted.as_ref()?.contains(&example.tapes);
        if is_doubted || self.positions.is_empty() || !self.are_others_open {
            return None;
        }

        let mut inputs = self.tests.written(&example.tapes).ok()?;
        if self.plan.subject.calls.is_none() {
            let sequences = self.sequences.as_ref()?;
            for &position in &self.positions {
                let (_, value) = &mut inputs[position];
                *value = sequences.expression(&sequences.calls(&example.tapes[position])?)?;
            }
        }
        Some(inputs)
    }
}

/// The tapes of the examples that do not fail in the same way on the value which their calls build.
///
/// That value may differ in what its tape does not show, or in how its arena is numbered.
fn unconfirmed(
    context: &Context,
    plan: &Plan,
    tests: &Tests,
    sequences: &Sequences,
    examples: &[&Example],
) -> Result<BTreeSet<Vec<Vec<u8>>>> {
    let by_calls = plan.by_calls(context)?;
    let program = Program::plain(context, &by_calls, Extra::Nothing)?;
    let routine = program.find(&tests.set)?;
    let positions = subject_parameters(&by_calls, routine);

    let (reached, listed): (Vec<&Example>, Vec<_>) = examples
        .iter()
        .filter_map(|&example| Some((example, sequences.test(&positions, &example.tapes)?)))
        .unzip();
    let LoadedList { mut pool, numbers } = program.load_listed(context, routine, &listed)?;

    // The answers come in the order of the tests.
    let mut reached = reached.into_iter();
    let mut doubted = BTreeSet::new();
    pool.label(Task::Observe, &numbers, |_, answer| {
        let kind = answer.err().map(|fault| kind_of(&fault));
        if let Some(example) = reached.next()
            && kind != Some(kind_of(&example.fault))
        {
            doubted.insert(example.tapes.clone());
        }
    })?;
    Ok(doubted)
}
