//! Generates a routine's tests by concolic execution.

mod confirming;

use super::listed::{self, Names};
use super::program::Probed;
use super::stored::Tests;
use crate::Context;
use confirming::Confirmed;
use repok_data::{Database, PathCondition};
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Layout, Limits, Place, widened};
use repok_harness::own_cpu_seconds;
use repok_model::id::Digest;
use repok_model::settings::Settings;
use repok_model::suite::{Filter, Parameter, TestSet};
use repok_model::symbolic::Reached;
use repok_model::values::{Generation, PARTIAL, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted};
use repok_source::ty::Style;
use repok_symbolic::{Exploration, Imprecision, Program};
use std::collections::{BTreeMap, BTreeSet};

/// Without `--scope`: the objects and the calls of a value, and the length of a text or of a list of scalars.
pub const SCOPE: u32 = 4;
const FLAT_LENGTH: u32 = 20;

pub(super) fn check_settings(settings: &Settings) -> Result<()> {
    let has_shortcut = settings.prune_by.is_some()
        || settings.structure.is_some()
        || settings.reorder
        || !(settings.facts.is_empty() && settings.parts.is_empty() && settings.choose.is_empty());
    let has_budget = settings.every_path
        || settings
            .max_queries
            .or(settings.max_steps)
            .or(settings.max_memory)
            .is_some();
    match settings.is_symbolic() {
        true if has_shortcut => Err(Error::usage(
            "the solver takes no --choose, and none of the shorter searches",
        )
        .help("leave those out")),
        false if has_budget => Err(Error::usage(
            "--every-path and the --max- budgets are for the solver",
        )
        .help("add --method symbolic")),
        _ => Ok(()),
    }
}

struct Solving<'a> {
    context: &'a Context,
    database: &'a Database,
    probed: &'a Probed<'a>,
    bounds: Bounds,
}

/// Solves for the tests of these routines, and stores each routine's as they are done.
pub(super) fn store(
    context: &Context,
    database: &Database,
    probed: &Probed,
    routines: &[usize],
) -> Result<(Vec<Generation>, Vec<TestSet>)> {
    let (program, plan) = (&probed.program, probed.program.plan);
    if routines.is_empty() {
        return Err(Error::usage(
            "the solver follows the branches of a routine, and there is none",
        )
        .help("name one with --routine"));
    }
    context.status("Building", &format!("{} for the solver", plan.project.name));
    let ir = plan.project.ir(
        &plan.krate,
        (&program.patch, &program.executable),
        repok_symbolic::LONGEST_IR,
        &context.control,
    )?;
    let (mut interpreted, solving) = (
        Program::new(&ir)?,
        Solving {
            context,
            database,
            probed,
            bounds: Bounds::parse(&plan.settings.bounds)?,
        },
    );
    let (mut generations, mut sets) = (Vec::new(), Vec::new());
    for &routine in routines {
        let step = plan.step(&plan.subject.routines[routine].name);
        let done = database.step((&plan.name, &step))?;
        if let Some(set) = database
            .test_sets(&Filter::default())?
            .into_iter()
            .find(|set| done.as_ref() == Some(&set.id.0))
        {
            generations.extend(Tests::load(database, &set)?.generations);
            sets.push(set);
            continue;
        }
        let (values, set) = context
            .control
            .check()
            .and_then(|()| solving.solve(&mut interpreted, routine))?;
        (!set.setting.is_partial())
            .then(|| database.put_step((&plan.name, &step), &set.id.0))
            .transpose()?;
        generations.extend(values);
        sets.push(set);
    }
    Ok((generations, sets))
}

impl Solving<'_> {
    fn solve(&self, program: &mut Program, number: usize) -> Result<(Vec<Generation>, TestSet)> {
        let (context, plan) = (self.context, self.probed.program.plan);
        let (routine, settings, started) = (
            &plan.subject.routines[number],
            &plan.settings,
            own_cpu_seconds(),
        );
        let limits = Limits {
            scope: settings.scope.unwrap_or(SCOPE),
            bounds: &self.bounds,
            sealed: &BTreeSet::new(),
            made: &self.probed.program.glue.made,
        };
        let (mut layouts, mut parameters) = (Vec::new(), Vec::new());
        for own in &routine.parameters {
            let place = Place {
                owners: vec![plan.krate.full_name(routine.function)],
                name: own.name.clone(),
                location: None,
            };
            let (layout, space) = widened(
                &plan.krate,
                &plan.subject.inputs[own.input].ty,
                &place,
                &limits,
                settings.scope.is_none().then_some(FLAT_LENGTH),
            )?;
            parameters.push(repok_symbolic::Parameter {
                name: own.name.clone(),
                schema: layout.schema.clone(),
                space,
            });
            layouts.push(layout);
        }
        let (budget, progress) = (
            settings.budget(),
            context.progress("Solving", &routine.name, settings.budget().queries),
        );
        let is_stopped = || {
            progress.advance(1);
            context.control.check().is_err()
        };
        let found = repok_symbolic::explore(
            program,
            (number, &parameters),
            &budget,
            (!settings.every_path).then(|| self.probed.outcomes_of(number, &BTreeMap::new())),
            &is_stopped,
        );
        drop(progress);
        // What was found before the time limit is still confirmed and kept.
        let is_partial = found.doubts().contains_key(&Imprecision::Stopped);
        let unhurried = context.with_control(repok_harness::Control {
            deadline: None,
            ..context.control.clone()
        });
        let confirmed =
            confirming::confirm(&unhurried, &self.probed.program, number, &found.paths)?;
        let reasons = String::from_iter(found.doubts().keys().map(|doubt| format!("; {doubt}")));
        if confirmed.kept.is_empty() {
            return Err(Error::usage(format!(
                "the solver found no input of `{}` that its checkers and precondition accept{reasons}",
                routine.name
            ))
            .help("raise --scope or --max-queries"));
        }
        if is_partial {
            context.warning(
                &format!(
                    "the time limit was reached, so the tests of `{}` are a partial result",
                    routine.name
                ),
                None,
            );
            context.leave_incomplete();
        }
        let (tests, paths) = (
            counted(confirmed.kept.len() as u64, "test"),
            counted(found.paths.len() as u64, "path"),
        );
        context.status(
            "Solved",
            &format!(
                "`{}`: {tests} from {paths} and {} queries{reasons}",
                routine.name,
                found.queries()
            ),
        );
        let setting = self.setting(limits.scope, is_partial)?;
        let seconds = own_cpu_seconds() - started;
        self.database.atomically(|| {
            let stored = self.put(
                &unhurried,
                (number, &layouts),
                (&found, &confirmed),
                (setting, seconds),
            )?;
            self.database.drop_unused_values().map(|()| stored)
        })
    }

    fn setting(&self, scope: u32, is_partial: bool) -> Result<Setting> {
        let plan = self.probed.program.plan;
        let words = [
            ("calls+", plan.subject.calls.is_some()),
            ("symbolic", true),
            ("+paths", plan.settings.every_path),
            (PARTIAL, is_partial),
        ];
        let seed = plan
            .settings
            .seed
            .filter(|&seed| seed != 0)
            .map(|seed| format!(" seed={seed}"))
            .unwrap_or_default();
        let method = words
            .iter()
            .filter(|word| word.1)
            .map(|word| word.0)
            .collect();
        Ok(Setting {
            subject: plan.stored_name(self.database)?,
            scope,
            bounds: (self.bounds.describe() + &seed).trim().into(),
            method,
        })
    }

    fn put(
        &self,
        context: &Context,
        (number, layouts): (usize, &[Layout]),
        (found, confirmed): (&Exploration, &Confirmed),
        (setting, seconds): (Setting, f64),
    ) -> Result<(Vec<Generation>, TestSet)> {
        let (database, plan) = (self.database, self.probed.program.plan);
        let (routine, paths) = (
            &plan.subject.routines[number],
            Vec::from_iter(confirmed.kept.iter().map(|own| &found.paths[own.0])),
        );
        let (mut generations, mut parameters, mut rows) =
            (Vec::new(), Vec::new(), vec![Vec::new(); paths.len()]);
        for (position, (own, layout)) in routine.parameters.iter().zip(layouts).enumerate() {
            let (mut names, input) = (Names::default(), &plan.subject.inputs[own.input]);
            let numbers =
                Vec::from_iter(paths.iter().map(|path| names.number(&path.tapes[position])));
            rows.iter_mut()
                .zip(numbers)
                .for_each(|(row, value)| row.push((value.into(), names.all.count())));
            let described = Generation {
                id: Default::default(),
                setting: setting.clone(),
                ty: plan.krate.write(&input.ty, Style::Short),
                schema: layout.schema.clone(),
                space: layout.space.to_bytes(),
                checked: !input.checkers.is_empty(),
                outcomes: self.probed.decisions.outcomes.clone(),
                // The one search is charged to the first parameter.
                explored: if position == 0 {
                    found.queries() + 1
                } else {
                    0
                },
                valid: 0,
                diverged: 0,
                seconds: if position == 0 { seconds } else { 0.0 },
                fingerprint: plan.fingerprint.clone(),
            };
            let checked = listed::check(context, &self.probed.program, own.input, &names.all)?;
            let values = listed::store_values(
                database,
                described,
                (0..names.all.count())
                    .map(|value| (names.all.get(value), checked.trace(value as u32))),
                false,
            )?;
            parameters.push(Parameter {
                name: own.name.clone(),
                generation: values.id.clone(),
                values: values.valid,
            });
            generations.push(values);
        }
        let members = rows
            .into_iter()
            .map(|row| listed::product_index(row.into_iter()))
            .collect::<Result<Vec<u64>>>()?;
        let mut id = Digest::of([
            &setting.subject,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            &routine.name,
        ]);
        generations.iter().for_each(|values| id.add(&values.id.0));
        id.add(members.to_bytes());
        let set = TestSet {
            id: id.finish(),
            setting,
            routine: routine.name.clone(),
            parameters,
            listed: None,
            filtered: true,
            recipe: plan.recipe(),
            fingerprint: plan.routine_fingerprint(routine),
        };
        database.put_test_set(&set, members.len() as u64)?;
        database.put_members(&set.id, &members)?;
        let tests = Tests::load(database, &set)?;
        let condition = |(&test, path)| {
            Ok(PathCondition {
                test,
                input: tests.summary(test)?,
                text: found.condition(path),
            })
        };
        database.put_conditions(
            &set.id,
            &members
                .iter()
                .zip(paths)
                .map(condition)
                .collect::<Result<Vec<_>>>()?,
        )?;
        let takers = confirmed
            .kept
            .iter()
            .zip(&members)
            .rev()
            .flat_map(|(own, &test)| own.1.iter().map(move |&outcome| (outcome, test)));
        let untried = repok_generator::untried::untried(&plan.krate, routine.function, layouts);
        let excuse = |outcome| {
            self.doubt(found, confirmed, outcome)
                .or_else(|| untried.clone())
        };
        let branches = self
            .probed
            .branches(number, &BTreeMap::from_iter(takers), |outcome| {
                excuse(outcome).map_or(Reached::Infeasible, Reached::GivenUp)
            });
        database
            .put_branches(&set.id, &set.fingerprint, &branches)
            .map(|()| (generations, set))
    }

    /// The doubt that arose nearest to an outcome, if there is any.
    fn doubt(&self, found: &Exploration, confirmed: &Confirmed, outcome: u32) -> Option<String> {
        let decisions = &self.probed.decisions;
        let nearness = |&other: &u32| {
            let [a, b] = [outcome, other].map(|own| {
                (
                    decisions.functions[own as usize],
                    &decisions.outcomes[own as usize].location,
                )
            });
            u8::from(a.0 == b.0) + u8::from(a == b)
        };
        let nearest = found
            .doubts()
            .iter()
            .rev()
            .max_by_key(|(_, near)| near.iter().map(nearness).max().unwrap_or(0))
            .map(|own| own.0);
        nearest
            .or(confirmed.has_surprise.then_some(&Imprecision::Diverged))
            .map(Imprecision::to_string)
    }
}
