//! Generates each parameter's values, and stores each routine's tests as their product.

use super::program::Probed;
use super::scope::{self, CHOSEN, CHOSEN_SCOPE, too_large};
use super::search::{Need, Searcher};
use super::{labels, values};
use crate::Context;
use repok_data::Database;
use repok_generator::bounds::Bounds;
use repok_generator::layout::Limits;
use repok_model::id::Digest;
use repok_model::settings::Method;
use repok_model::suite::{PRECONDITION, Parameter, TestSet};
use repok_model::table::{Cell, Table};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted, grouped};
use repok_source::TypeId;
use repok_source::ty::Style;
use std::collections::BTreeSet;

pub use super::scope::check_bounds;

pub struct Generator<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    searcher: Searcher<'a>,
    bounds: Bounds,
    sealed: BTreeSet<TypeId>,
    /// The routines that can be run. If there are none, only the type's values are generated.
    pub routines: Vec<usize>,
}

impl<'a> Generator<'a> {
    /// Says what was chosen and what is skipped.
    pub fn new(context: &'a Context, probed: &'a Probed<'a>) -> Result<Generator<'a>> {
        let (program, console) = (&probed.program, &context.console);
        let super::plan::Plan { krate, subject, settings, name, .. } = program.plan;
        if let Some(error) =
            subject.ty.as_ref().and_then(|_| program.glue.input_error(krate, subject, 0, &program.patch))
        {
            return Err(error);
        }
        for input in subject.inputs.iter().filter(|input| !input.checkers.is_empty()) {
            let checkers: Vec<String> =
                input.checkers.iter().map(|&number| format!("`{}`", subject.checkers[number].name)).collect();
            console.status(
                "Using",
                &format!("{} to check `{}`", checkers.join(" and "), krate.write(&input.ty, Style::Short)),
            );
        }
        if let Some(calls) = &subject.calls {
            let why = calls.why.as_ref().map(|why| format!(", because {why}")).unwrap_or_default();
            console.status("Using", &format!("calls of {} to make `{name}`{why}", calls.names.join(", ")));
        }
        let (mut routines, mut skipped) = (Vec::new(), subject.skipped.clone());
        for (number, routine) in subject.routines.iter().enumerate() {
            match program.refusal(number) {
                None => routines.push(number),
                Some(error) if subject.named_routines || routine.post.is_some() => {
                    return Err(Error {
                        message: format!("cannot test `{}`: {}", routine.name, error.message),
                        ..error
                    });
                }
                Some(error) => skipped.push((routine.name.clone(), error.message)),
            }
        }
        skipped.iter().for_each(|(routine, why)| console.status("Skipping", &format!("`{routine}`: {why}")));
        if let Some(location) = probed.decisions.lost(&program.patch).first() {
            console.warning(
                &format!("some decisions of `{name}` cannot be probed, and tell no classes apart"),
                Some(location),
            );
        }
        let sealed =
            probed.tracking.as_ref().map(|tracking| tracking.sealed(&program.patch)).unwrap_or_default();
        Ok(Generator {
            context,
            probed,
            searcher: Searcher::start(context, probed)?,
            bounds: Bounds::parse(&settings.bounds)?,
            sealed,
            routines,
        })
    }

    /// The scope that the user gave, or else the largest that is cheap.
    pub fn scope(&mut self) -> Result<u32> {
        Ok(self.needs()?.0)
    }

    /// The scope, and at that the needs of each routine. Says what was chosen and assumed.
    fn needs(&mut self) -> Result<(u32, Vec<Vec<Need>>)> {
        let (program, console) = (&self.probed.program, &self.context.console);
        let at = |scope| {
            let limits =
                Limits { scope, bounds: &self.bounds, sealed: &self.sealed, made: &program.glue.made };
            scope::needs(program.plan, &self.routines, &limits)
        };
        let all: Vec<_> = at(1)?.into_iter().flatten().map(|need| need.layout.findings).collect();
        let defaults = all.iter().flat_map(|findings| &findings.defaults);
        let defaults = defaults
            .map(|(place, _)| format!("the `Default` of another crate's type in `{}`", place.label()));
        let assumed: BTreeSet<String> =
            defaults.chain(all.iter().flat_map(|findings| findings.assumptions.clone())).collect();
        assumed.iter().for_each(|assumption| console.status("Using", assumption));
        let links: BTreeSet<_> = all
            .iter()
            .flat_map(|findings| &findings.likely_links)
            .map(|link| format!(" --bound '{link}'"))
            .collect();
        if !links.is_empty() {
            let advice = "some integers look like links into an arena. If they are, this finds each structure once, and far sooner";
            console.warning(&format!("{advice}:\n   {}", String::from_iter(links)), None);
        }
        if let Some(scope) = program.plan.settings.scope {
            return Ok((scope, at(scope)?));
        }
        let scope = scope::choose(&mut self.searcher, at)?;
        let why = format!(
            "the largest up to {CHOSEN_SCOPE} with at most {} tests a routine and a short search",
            grouped(CHOSEN.valid)
        );
        console.status("Choosing", &format!("scope {scope} for `{}`, {why}", program.plan.name));
        Ok((scope, at(scope)?))
    }

    fn affordable_needs(&mut self, max_tests: u64) -> Result<(u32, Vec<Vec<Need>>)> {
        let ((scope, all), has_deadline) = (self.needs()?, self.context.control.deadline.is_some());
        all.iter().try_for_each(|needs| {
            scope::refuse_hopeless(&mut self.searcher, needs, scope, max_tests, has_deadline)
        })?;
        Ok((scope, all))
    }

    /// Adds a row to `counts` for each set of values, and stores nothing.
    pub fn count(&mut self, counts: &mut Table) -> Result<()> {
        let (scope, all) = self.affordable_needs(u64::MAX)?;
        let all = all.concat();
        for (position, need) in all.iter().enumerate() {
            if !all[..position].iter().any(|earlier| is_same(earlier, need)) {
                let searched = values::count(self.context, &mut self.searcher, need, scope)?;
                let mut row: Vec<Cell> =
                    vec![self.probed.program.plan.name.clone().into(), self.searcher.type_name(need).into()];
                row.extend(
                    [scope.into(), searched.explored, searched.valid, searched.diverged].map(Cell::from),
                );
                row.extend([
                    Cell::Real((searched.cpu_seconds * 1e3).round() / 1e3),
                    searched.way.name().into(),
                ]);
                counts.rows.push(row);
            }
        }
        Ok(())
    }

    /// Generates and stores all of the subject. At a limit the finished routines are kept, and on any other error
    /// nothing is. A routine may have up to `max_tests`.
    pub fn store(&mut self, database: &Database, max_tests: u64) -> Result<(Vec<Generation>, Vec<TestSet>)> {
        let ((scope, needs), plan) = (self.affordable_needs(max_tests)?, self.probed.program.plan);
        let setting = Setting {
            subject: plan.stored_name(database)?,
            scope,
            bounds: self.bounds.describe(),
            method: plan.settings.method.unwrap_or(Method::Fields).name().to_string()
                + plan.settings.prune_by.as_ref().map_or("", |_| "+classes"),
        };
        let (mut generations, mut sets) = (Vec::<(&Need, Generation)>::new(), Vec::new());
        let mut store_one = |position: usize| {
            let mut parameters = Vec::new();
            for need in &needs[position] {
                let known = generations.iter().position(|(known, _)| is_same(known, need));
                if known.is_none() {
                    let (searcher, standalone) = (&mut self.searcher, self.routines.is_empty());
                    generations.push((
                        need,
                        values::generate(
                            self.context,
                            searcher,
                            self.probed,
                            database,
                            need,
                            &setting,
                            standalone,
                        )?,
                    ));
                }
                parameters.push(generations[known.unwrap_or(generations.len() - 1)].1.clone());
            }
            if let Some(&routine) = self.routines.get(position) {
                sets.push(self.store_tests(database, routine, &parameters, &setting, max_tests)?);
            }
            Ok(())
        };
        database.atomically(|| {
            let stopped = (0..needs.len())
                .find_map(|position| Some((position, database.atomically(|| store_one(position)).err()?)));
            database.drop_unused_values()?;
            match stopped {
                Some((1.., error)) if error.kind == ErrorKind::Incomplete => Ok(Err(error)),
                Some((_, error)) => Err(error),
                None => Ok(Ok(())),
            }
        })??;
        Ok((generations.into_iter().map(|(_, generation)| generation).collect(), sets))
    }

    fn store_tests(
        &self,
        database: &Database,
        number: usize,
        values: &[Generation],
        setting: &Setting,
        max_tests: u64,
    ) -> Result<TestSet> {
        let (program, routine) = (&self.probed.program, &self.probed.program.plan.subject.routines[number]);
        let parameter = |(name, values): (&String, &Generation)| Parameter {
            name: name.clone(),
            generation: values.id.clone(),
            values: values.valid,
        };
        let mut set = TestSet {
            id: Default::default(),
            setting: setting.clone(),
            routine: routine.name.clone(),
            parameters: routine
                .parameters
                .iter()
                .map(|parameter| &parameter.name)
                .zip(values)
                .map(parameter)
                .collect(),
            filtered: routine.pre.is_some(),
            recipe: program.plan.recipe(),
            fingerprint: program.plan.routine_fingerprint(routine),
        };
        let product = set.product().filter(|&tests| tests <= max_tests);
        let product = product.ok_or_else(|| {
            too_large(format!(
                "at scope {}, `{}` has more than {}",
                setting.scope,
                set.routine,
                counted(max_tests, "test")
            ))
        })?;
        let mut id =
            Digest::of([&setting.subject, &setting.scope.to_string(), &setting.bounds, &set.routine]);
        id.add(&setting.method);
        values.iter().for_each(|values| id.add(&values.id.0));
        let admitted =
            set.filtered.then(|| labels::admit(self.context, database, program, &set)).transpose()?;
        admitted.iter().for_each(|labels| id.add(labels.of_test.to_bytes()));
        set.id = id.finish();
        let tests = admitted
            .as_ref()
            .map_or(product, |labels| labels.of_test.iter().filter(|&&label| label != 0).count() as u64);
        if tests == 0 {
            return Err(Error::usage(format!(
                "the precondition of `{}` holds for none of its {}",
                set.routine,
                counted(product, "input")
            ))
            .help("raise --scope, or give a --bound with the values that it needs"));
        }
        database.put_test_set(&set, tests)?;
        admitted
            .iter()
            .try_for_each(|labels| database.put_labels(&set, PRECONDITION, labels, &set.fingerprint))?;
        Ok(set)
    }
}

fn is_same(one: &Need, other: &Need) -> bool {
    one.input == other.input && one.layout.space == other.layout.space
}
