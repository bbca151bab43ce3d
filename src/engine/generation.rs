//! Chooses a scope, generates each parameter's values, and stores each routine's tests as their product.

use super::labels;
use super::plan::Plan;
use super::program::Probed;
use super::search::Searcher;
use crate::Context;
use repok_data::Database;
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Layout, Limits, Place, layout};
use repok_model::id::Digest;
use repok_model::protocol::{Chunk, End};
use repok_model::suite::{PRECONDITION, Parameter, TestSet};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, ErrorKind, Result, counted, grouped};
use repok_source::TypeId;
use repok_source::ty::Style;
use std::collections::{BTreeMap, BTreeSet};

/// Without `--scope`, the largest scope is taken that stays within these.
const CHOSEN_TESTS: u64 = 100_000;
const CHOSEN_CANDIDATES: u64 = 3_000_000;
const CHOSEN_SCOPE: u32 = 12;
/// A search that is expected to pass one of these is refused. A time limit lifts the first.
const MAX_CANDIDATES: u64 = 5_000_000_000;
const MAX_VALUES: u64 = 200_000_000;
const MAX_SCOPE: u32 = 100_000;

/// One set of values that is needed: a position in the subject's inputs, and its layout.
type Need = (usize, Layout);

/// Fails on bounds that are malformed, do not fit or name nothing, before anything is built.
pub fn check_bounds(plans: &[Plan]) -> Result<()> {
    let mut is_used: BTreeMap<String, bool> = BTreeMap::new();
    for plan in plans {
        if let Some(scope) = plan.settings.scope.filter(|&scope| scope > MAX_SCOPE) {
            return Err(too_large(format!("scope {scope} is far too large")));
        }
        let bounds = Bounds::parse(&plan.settings.bounds)?;
        let limits = Limits { scope: 1, bounds: &bounds, sealed: &BTreeSet::new() };
        needs(plan, &(0..plan.subject.routines.len()).collect::<Vec<_>>(), &limits)?;
        needs(plan, &[], &limits)?;
        bounds.usage().for_each(|(bound, used)| *is_used.entry(bound.into()).or_default() |= used);
    }
    is_used.iter().find(|(_, used)| !**used).map_or(Ok(()), |(bound, _)| {
        Err(Error::usage(format!("the bound `{bound}` names nothing that is generated"))
            .help("name a struct or an enum, a field or parameter that holds scalars, a container's `.len`, or a primitive type"))
    })
}

/// The needs of each routine's parameters. With no routines, one list with the subject's own type.
fn needs(plan: &Plan, routines: &[usize], limits: &Limits) -> Result<Vec<Vec<Need>>> {
    let (krate, subject) = (&plan.krate, &plan.subject);
    let need =
        |input: usize, place: Place| Ok((input, layout(krate, &subject.inputs[input].ty, &place, limits)?));
    if let (Some(ty), []) = (&subject.ty, routines) {
        return Ok(vec![vec![need(0, Place { name: krate.write(ty, Style::Short), ..Place::default() })?]]);
    }
    let of_routine = |&number: &usize| {
        let routine = &subject.routines[number];
        let (owners, location) = (
            vec![krate.full_name(routine.function)],
            Some(krate.location(&krate[routine.function].declared)),
        );
        let place =
            |name: &String| Place { owners: owners.clone(), name: name.clone(), location: location.clone() };
        routine.parameters.iter().map(|parameter| need(parameter.input, place(&parameter.name))).collect()
    };
    routines.iter().map(of_routine).collect()
}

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
        let Plan { krate, subject, settings, name, .. } = program.plan;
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

    fn needs(&self, scope: u32) -> Result<Vec<Vec<Need>>> {
        needs(
            self.probed.program.plan,
            &self.routines,
            &Limits { scope, bounds: &self.bounds, sealed: &self.sealed },
        )
    }

    /// The scope that the user gave, or else the largest that is cheap.
    pub fn scope(&mut self) -> Result<u32> {
        let plan = self.probed.program.plan;
        if let Some(scope) = plan.settings.scope {
            return Ok(scope);
        }
        // A stored length or height must be able to reach what the bounds allow.
        let mut scope = self.needs(1)?.iter().flatten().map(|need| need.1.largest_bound).fold(1, u32::max);
        let spaces =
            |needs: &[Vec<Need>]| needs.iter().flatten().map(|need| need.1.space.clone()).collect::<Vec<_>>();
        while scope < CHOSEN_SCOPE
            && spaces(&self.needs(scope)?) != spaces(&self.needs(scope + 1)?)
            && self.is_cheap(scope + 1)?
        {
            scope += 1;
        }
        let why = format!(
            "the largest up to {CHOSEN_SCOPE} with at most {} tests a routine and a short search",
            grouped(CHOSEN_TESTS)
        );
        self.context.console.status("Choosing", &format!("scope {scope} for `{}`, {why}", plan.name));
        Ok(scope)
    }

    fn is_cheap(&mut self, scope: u32) -> Result<bool> {
        for needs in self.needs(scope)? {
            let mut tests: u64 = 1;
            for (input, layout) in needs {
                let Some(values) =
                    self.searcher.count(input, &layout.space, CHOSEN_CANDIDATES, CHOSEN_TESTS)?
                else {
                    return Ok(false);
                };
                tests = tests.saturating_mul(values);
            }
            if tests > CHOSEN_TESTS {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// Generates and stores all of the subject. At a limit the finished routines are kept, and on any other error
    /// nothing is. A routine may have up to `max_tests`.
    pub fn store(&mut self, database: &Database, max_tests: u64) -> Result<(Vec<Generation>, Vec<TestSet>)> {
        let (scope, plan) = (self.scope()?, self.probed.program.plan);
        let setting = Setting {
            subject: plan.stored_name(database)?,
            scope,
            bounds: self.bounds.describe(),
            method: "fields".into(),
        };
        let needs = self.needs(scope)?;
        let defaults: BTreeSet<String> = needs
            .iter()
            .flatten()
            .flat_map(|need| &need.1.defaults)
            .map(|(place, _)| place.label())
            .collect();
        defaults.iter().for_each(|place| {
            self.context
                .console
                .status("Using", &format!("the `Default` of another crate's type in `{place}`"))
        });
        for needs in &needs {
            self.refuse_hopeless(needs, scope, max_tests)?;
        }
        let (mut generations, mut sets) = (Vec::<(&Need, Generation)>::new(), Vec::new());
        let mut store_one = |position: usize| {
            let mut parameters = Vec::new();
            for need in &needs[position] {
                let known = generations
                    .iter()
                    .position(|(known, _)| known.0 == need.0 && known.1.space == need.1.space);
                if known.is_none() {
                    generations.push((need, self.generate(database, need, &setting)?));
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

    fn refuse_hopeless(&mut self, needs: &[Need], scope: u32, max_tests: u64) -> Result<()> {
        let mut tests = 1.0;
        for (input, layout) in needs {
            let (explored, valid) = self.searcher.estimate(*input, &layout.space)?;
            let is_endless = explored > MAX_CANDIDATES as f64
                && (self.context.control.deadline.is_none() || explored.is_infinite());
            if is_endless || valid > 10.0 * MAX_VALUES as f64 {
                let size =
                    if explored < 1e16 { format!("about {explored:.0e}") } else { "more than 1e16".into() };
                return Err(too_large(format!(
                    "scope {scope} is far too large: `{}` has {size} candidates to try",
                    self.searcher.type_name(*input)
                )));
            }
            tests *= valid;
        }
        if tests > 100.0 * max_tests as f64 {
            return Err(too_large(format!(
                "scope {scope} is far too large: one routine would have about {tests:.0e} tests"
            )));
        }
        Ok(())
    }

    fn generate(
        &mut self,
        database: &Database,
        (input, layout): &Need,
        setting: &Setting,
    ) -> Result<Generation> {
        let (ty, plan) = (self.searcher.type_name(*input), self.probed.program.plan);
        let progress = self.context.console.progress(
            "Generating",
            &ty,
            self.searcher.estimate(*input, &layout.space)?.0 as u64,
        );
        let mut writer = database.begin_values()?;
        let (mut tapes, mut numbers, mut traces, mut explored) =
            (Digest::default(), Digest::default(), Vec::new(), 0);
        let store = |chunk: Chunk| {
            progress.advance(chunk.explored - std::mem::replace(&mut explored, chunk.explored));
            tapes.extend(&chunk.tapes.0);
            numbers.extend(&chunk.traces.iter().flat_map(|number| number.to_le_bytes()).collect::<Vec<_>>());
            traces.extend(chunk.new_traces);
            writer.add(&chunk.tapes.0, chunk.traces)
        };
        let searched = self.searcher.run(*input, &layout.space, u64::MAX, MAX_VALUES, store)?;
        drop(progress);
        let Some(searched) = searched else {
            writer.discard()?;
            self.refuse_hopeless(std::slice::from_ref(&(*input, layout.clone())), setting.scope, u64::MAX)?;
            return self.generate(database, &(*input, layout.clone()), setting);
        };
        match searched.end {
            End::TooLarge => {
                return Err(too_large(format!(
                    "one `{ty}` of scope {} does not fit in the search's memory",
                    setting.scope
                )));
            }
            End::Limit => {
                return Err(Error {
                    kind: ErrorKind::Incomplete,
                    ..too_large(format!("`{ty}` has more than {}", counted(MAX_VALUES, "value")))
                });
            }
            _ if searched.valid == 0 => {
                let stuck = if searched.diverged > 0 {
                    format!(", and did not return on {}", grouped(searched.diverged))
                } else {
                    String::new()
                };
                return Err(Error::usage(format!(
                    "no value of `{ty}` is valid at scope {}: the checker accepted none of {}{stuck}",
                    setting.scope,
                    counted(searched.explored, "candidate")
                ))
                .help("raise --scope, or give a --bound with the values that the checker needs"));
            }
            _ => {}
        }
        if searched.diverged > 0 {
            let why = format!(
                "the checker of `{ty}` did not return on {}, which count as invalid; it is likely to loop for ever",
                counted(searched.diverged, "candidate")
            );
            self.context.console.warning(&why, None);
        }

        // Outcomes are numbered as they first appear, so that unrelated code does not change the traces.
        let (mut outcomes, mut renumbered) = (Vec::new(), BTreeMap::new());
        for outcome in traces.iter_mut().flatten() {
            *outcome = *renumbered.entry(*outcome).or_insert_with(|| {
                outcomes.push(self.probed.decisions.outcomes[*outcome as usize].clone());
                outcomes.len() as u32 - 1
            });
        }
        let described = [
            &setting.subject,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            &ty,
            &format!("{:?}", layout.schema),
        ];
        let mut id =
            Digest::of(described.into_iter().chain([&tapes.finish::<String>(), &numbers.finish::<String>()]));
        id.add(traces.to_bytes());
        id.add(outcomes.iter().map(|outcome| u8::from(outcome.operand)).collect::<Vec<_>>());
        let generation = Generation {
            id: id.finish(),
            setting: setting.clone(),
            ty,
            schema: layout.schema.clone(),
            space: layout.space.to_bytes(),
            checked: !plan.subject.inputs[*input].checkers.is_empty(),
            outcomes,
            explored: searched.explored,
            valid: searched.valid,
            diverged: searched.diverged,
            seconds: searched.cpu_seconds,
            fingerprint: plan.fingerprint.clone(),
        };
        writer.finish(&generation, traces, self.routines.is_empty())?;
        if generation.checked {
            let (values, candidates) =
                (counted(generation.valid, "value"), counted(generation.explored, "candidate"));
            self.context
                .console
                .status("Generated", &format!("{values} of `{}` from {candidates}", generation.ty));
        }
        Ok(generation)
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

fn too_large(message: String) -> Error {
    Error::usage(message)
        .help("lower --scope, leave it out to have one chosen, or narrow some fields with --bound")
}
