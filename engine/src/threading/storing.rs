//! Stores the test of a finding, and replays it on the code as it is today.
//!
//! No schedule is stored but as text. Exploring is deterministic, so the same code gives the same one
//! again, and changed code is given every schedule, which one that merely moved the fault would not be.

use super::explorer::Explorer;
use super::findings::{Cause, Finding};
use super::table::Page;
use crate::drawing::Runner;
use crate::events::{CallSearch, FailureExample};
use crate::loading::translated;
use crate::program::{Program, outdated};
use crate::stored::Tests;
use crate::sweeping::store_parameter;
use crate::whereabouts::{Purpose, Whereabouts};
use crate::{Context, failures, trust};
use repok_data::{Database, Findings};
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::protocol::threads::{Argument, Call, Scenario};
use repok_model::settings::{Outline, OutlinedCall, Recipe};
use repok_model::suite::{DRAWN, Failure, Parameter, Reach, TestSet};
use repok_model::values::Setting;
use repok_model::wire::Bytes;

/// A set has only this test.
const TEST: u64 = 0;

pub(super) fn store_and_report(
    runner: &Runner,
    database: &Database,
    finding: &Finding,
) -> Result<()> {
    let plan = runner.program.plan;
    let scenario = &finding.scenario;
    let example = example(runner, finding);
    let setting = Setting {
        subject: plan.name.clone(),
        scope: 0,
        bounds: example.failure.input.clone(),
        method: DRAWN.into(),
    };

    let mut values = vec![(scenario.threads[0][0].routine, 0, &scenario.start)];
    for call in scenario.calls() {
        for (position, argument) in call.arguments.iter().enumerate() {
            if let Argument::Own { tape } = argument {
                values.push((call.routine, position, tape));
            }
        }
    }
    let mut parameters = Vec::new();
    for (routine, position, tape) in values {
        let tapes = [&tape.0[..]].into_iter();
        let generation = store_parameter(runner, database, &setting, routine, position, tapes)?;
        parameters.push(Parameter {
            name: plan.subject.routines[routine].parameters[position]
                .name
                .clone(),
            generation: generation.id,
            values: 1,
        });
    }

    let set = TestSet {
        id: Digest::of([&setting.subject, &setting.bounds]).finish(),
        setting,
        routine: plan.subject.routines[finding.routine()].name.clone(),
        parameters,
        listed: None,
        filtered: true,
        recipe: trust::sealed(Recipe {
            threads: Some(outline(runner, scenario)),
            seal: String::new(),
            ..plan.recipe()
        }),
        fingerprint: plan.fingerprint.clone(),
    };
    let findings = Findings {
        failures: vec![example.failure.clone()],
        ..Findings::default()
    };
    database.put_test_set(&set, 1)?;
    database.put_members(&set.id, &vec![TEST])?;
    database.put_findings(&set.id, &set.fingerprint, &findings)?;

    failures::report(runner.context, database.path(), &set, &[example]);
    Ok(())
}

/// Reports what a stored test still shows. False if it passes.
pub fn replay(
    context: &Context,
    database: &Database,
    set: &TestSet,
    outline: &Outline,
    whereabouts: &mut Whereabouts,
) -> Result<bool> {
    let located = whereabouts.locate(context, Some(&set.recipe), Purpose::GeneratedTests)?;
    let plan = super::plan(&located.into_project(context)?, &set.recipe.settings)?;
    if plan.subject.shared.is_empty() {
        return Err(outdated(set, "its functions are gone"));
    }

    let program = Program::quick(context, &plan).map_err(super::blame_shuttle)?;
    let runner = Runner {
        context,
        program: &program,
        inputs: &program.drawn_inputs()?,
        library: None,
    };
    let mut reader = Reader {
        runner: &runner,
        stored: &Tests::load(database, set)?,
        next_parameter: 1,
    };
    let scenario = reader.scenario(outline)?;

    let answer = Explorer::start(&runner)?.run_one(&scenario)?;
    if Cause::of(&answer).is_none() {
        let has_run = answer.is_ok_and(|it| it.is_steady && it.sequential[0].ends.has_started);
        return has_run
            .then_some(false)
            .ok_or_else(|| outdated(set, "its calls can no longer be scheduled"));
    }

    let finding = Finding {
        scenario,
        answer,
        count: 1,
    };
    failures::report(context, database.path(), set, &[example(&runner, &finding)]);
    Ok(true)
}

fn example(runner: &Runner, finding: &Finding) -> FailureExample {
    let scenario = &finding.scenario;
    let page = Page { runner, scenario };
    let (description, nature) = finding.in_words(runner);

    let explored = finding.answer.as_ref().ok();
    let shown = match explored.and_then(|it| Some((it, it.unexplained.as_ref()?))) {
        Some((explored, history)) => page.of_schedule(explored, history).join("\n"),
        None => page.on_one_line(),
    };
    let indented = shown
        .lines()
        .map(|line| format!("    {line}").trim_end().to_string());

    FailureExample {
        inputs: Vec::from_iter(indented).join("\n"),
        failure: Failure {
            test: TEST,
            input: page.on_one_line(),
            description,
            count: finding.count,
            reach: Reach::By(shown),
            nature,
        },
        is_shrunk: finding.count > 1,
        calls: CallSearch::NotRun,
    }
}

fn outline(runner: &Runner, scenario: &Scenario) -> Outline {
    let plan = runner.program.plan;
    let shared = |argument: &Argument| match argument {
        Argument::Shared { value } => Some(*value),
        Argument::Own { .. } => None,
    };
    let outlined = |calls: &Vec<Call>| {
        let call = |call: &Call| OutlinedCall {
            function: plan.subject.routines[call.routine].variant(&plan.krate),
            shared: call.arguments.iter().map(shared).collect(),
            is_observed: call.is_observed,
        };
        calls.iter().map(call).collect()
    };

    Outline {
        before: outlined(&scenario.before),
        threads: scenario.threads.iter().map(outlined).collect(),
        after: outlined(&scenario.after),
        preemptions: scenario.preemptions,
    }
}

/// Joins an outline and its stored values.
struct Reader<'a> {
    runner: &'a Runner<'a>,
    stored: &'a Tests<'a>,
    next_parameter: usize,
}

impl Reader<'_> {
    fn scenario(&mut self, outline: &Outline) -> Result<Scenario> {
        let before = self.calls(&outline.before)?;
        let threads = outline.threads.iter().map(|calls| self.calls(calls));
        let threads: Vec<Vec<Call>> = threads.collect::<Result<_>>()?;
        let after = self.calls(&outline.after)?;

        let first = threads.first().and_then(|calls| calls.first());
        let routine = first
            .ok_or_else(|| self.outdated("it has no call"))?
            .routine;
        let mut types = self.runner.program.plan.subject.shared.iter();
        Ok(Scenario {
            ty: types
                .position(|it| it.routines.contains(&routine))
                .unwrap_or(0),
            start: self.value(0, routine, 0)?,
            before,
            threads,
            after,
            preemptions: outline.preemptions,
        })
    }

    fn calls(&mut self, calls: &[OutlinedCall]) -> Result<Vec<Call>> {
        calls.iter().map(|call| self.call(call)).collect()
    }

    fn call(&mut self, call: &OutlinedCall) -> Result<Call> {
        let program = self.runner.program;
        let mut routines = program.plan.subject.routines.iter().enumerate();
        let found = routines.find(|(number, routine)| {
            let sharing = (0..routine.parameters.len()).map(|it| routine.is_shared(it));
            routine.variant(&program.plan.krate) == call.function
                && sharing.eq(call.shared.iter().map(Option::is_some))
                && program.refusal(*number).is_none()
        });
        let Some((routine, _)) = found else {
            let function = &call.function;
            return Err(self.outdated(&format!("`{function}` is gone, or takes other parameters")));
        };

        let mut arguments = Vec::new();
        for (position, shared) in call.shared.iter().enumerate() {
            arguments.push(match *shared {
                Some(value) => Argument::Shared {
                    value: value.min(1),
                },
                None => {
                    self.next_parameter += 1;
                    let tape = self.value(self.next_parameter - 1, routine, position)?;
                    Argument::Own { tape }
                }
            });
        }
        Ok(Call {
            routine,
            arguments,
            is_observed: call.is_observed,
        })
    }

    /// The stored value of a parameter, as a routine takes it today at a position.
    fn value(&self, parameter: usize, routine: usize, position: usize) -> Result<Bytes> {
        if parameter >= self.stored.generations.len() {
            return Err(self.outdated("some of its values are missing"));
        }
        let schema = &self.runner.inputs.schemas(routine)[position];
        Ok(Bytes(
            translated(self.stored, parameter, schema)?.get(0).to_vec(),
        ))
    }

    fn outdated(&self, why: &str) -> repok_model::Error {
        outdated(&self.stored.set, why)
    }
}
