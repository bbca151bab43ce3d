//! Generates each parameter's values, and stores each routine's tests as their product.

use super::program::Probed;
use super::scope::{self, CHOSEN, CHOSEN_SCOPE, too_large};
use super::search::{Key, Need, Searcher};
use super::{labels, values};
use crate::Context;
use repok_data::{Database, Draft, Piece};
use repok_generator::bounds::Bounds;
use repok_generator::choices::{Choice, Choices};
use repok_generator::layout::Limits;
use repok_model::id::Digest;
use repok_model::settings::{BY_ORDER, Method};
use repok_model::shard::Shard;
use repok_model::suite::{Labels, PRECONDITION, Parameter, TestSet};
use repok_model::table::{Cell, Table};
use repok_model::values::{Generation, Setting};
use repok_model::wire::Wire;
use repok_model::{Error, Result, counted, grouped};
use repok_source::TypeId;
use repok_source::ty::Style;
use std::collections::BTreeSet;

pub use super::scope::{check_bounds, is_too_large};

/// The sets of values, and the tests of each routine.
pub type Stored = (Vec<Generation>, Vec<TestSet>);

pub struct Generator<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    searcher: Searcher<'a>,
    bounds: Bounds,
    choices: Choices,
    sealed: BTreeSet<TypeId>,
    /// Unless it is yet to be chosen.
    scope: Option<u32>,
    /// The routines that can be run. If there are none, only the type's values are generated.
    pub routines: Vec<usize>,
}

impl<'a> Generator<'a> {
    /// Says what was chosen and what is skipped.
    pub fn new(context: &'a Context, probed: &'a Probed<'a>) -> Result<Generator<'a>> {
        let program = &probed.program;
        let super::plan::Plan {
            krate,
            subject,
            settings,
            name,
            ..
        } = program.plan;
        if let Some(error) = subject
            .ty
            .as_ref()
            .and_then(|_| program.glue.input_error(krate, subject, 0, &program.patch))
        {
            return Err(error);
        }
        let own = subject
            .inputs
            .iter()
            .enumerate()
            .filter(|(number, _)| !subject.shortcuts.owns(*number));
        for input in own
            .map(|(_, input)| input)
            .filter(|input| !input.checkers.is_empty())
        {
            let checkers: Vec<String> = input
                .checkers
                .iter()
                .map(|&number| format!("`{}`", subject.checkers[number].name))
                .collect();
            context.status(
                "Using",
                &format!(
                    "{} to check `{}`",
                    checkers.join(" and "),
                    krate.write(&input.ty, Style::Short)
                ),
            );
        }
        if let Some(calls) = &subject.calls {
            let why = calls
                .why
                .as_ref()
                .map(|why| format!(", because {why}"))
                .unwrap_or_default();
            context.status(
                "Using",
                &format!("calls of {} to make `{name}`{why}", calls.names.join(", ")),
            );
            subject.left_out(krate).inspect(|ways| {
                context.status("Skipping", &format!("other ways to make it: {ways}"))
            });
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
        skipped
            .iter()
            .for_each(|(routine, why)| context.status("Skipping", &format!("`{routine}`: {why}")));
        for routine in routines
            .iter()
            .map(|&number| &subject.routines[number])
            .filter(|_| subject.shortcuts.by_branches)
        {
            if let Err(why) = subject.watched_parameter(routine) {
                context.status(
                    "Keeping",
                    &format!("all values for `{}`, because {why}", routine.name),
                );
            }
        }
        if settings.is_pruned_by(BY_ORDER) {
            context.status("Ordering", super::stored::order_promise(&settings.keys));
        }
        if let Some(location) = probed.decisions.lost(&program.patch).first() {
            context.warning(
                &format!("some decisions of `{name}` cannot be probed, and tell no classes apart"),
                Some(location),
            );
        }
        let sealed = probed
            .tracking
            .as_ref()
            .map(|tracking| tracking.sealed(&program.patch))
            .unwrap_or_default();
        Ok(Generator {
            context,
            probed,
            searcher: Searcher::start(context, probed)?,
            bounds: Bounds::parse(&settings.bounds)?,
            choices: Choices::parse(&settings.choose)?,
            sealed,
            scope: settings.scope,
            routines,
        })
    }

    /// The scope that the user gave, or else the largest that is cheap.
    pub fn scope(&mut self) -> Result<u32> {
        if self.probed.program.plan.settings.is_symbolic() {
            return Ok(self
                .probed
                .program
                .plan
                .settings
                .scope
                .unwrap_or(super::solving::SCOPE));
        }
        Ok(self.needs()?.0)
    }

    /// The scope, and at that the needs of each routine. Says what was chosen and assumed.
    fn needs(&mut self) -> Result<(u32, Vec<Vec<Need>>)> {
        let program = &self.probed.program;
        let context = self.context;
        let at = |scope| {
            let limits = Limits {
                scope,
                bounds: &self.bounds,
                sealed: &self.sealed,
                made: &program.glue.made,
            };
            scope::needs(program.plan, &self.routines, &limits, &self.choices)
        };
        let all: Vec<_> = at(1)?
            .into_iter()
            .flatten()
            .map(|need| need.layout.findings)
            .collect();
        let defaults = all.iter().flat_map(|findings| &findings.defaults);
        let defaults = defaults.map(|(place, _)| {
            format!(
                "the `Default` of another crate's type in `{}`",
                place.label()
            )
        });
        let assumed: BTreeSet<String> = defaults
            .chain(all.iter().flat_map(|findings| findings.assumptions.clone()))
            .collect();
        assumed
            .iter()
            .for_each(|assumption| context.status("Using", assumption));
        let links: BTreeSet<_> = all
            .iter()
            .flat_map(|findings| &findings.likely_links)
            .map(|link| format!(" --bound '{link}'"))
            .collect();
        if !links.is_empty() {
            let advice = "some integers look like links into an arena. If they are, this finds each structure once, and far sooner";
            context.warning(&format!("{advice}:\n   {}", String::from_iter(links)), None);
        }
        if let Some(scope) = self.scope {
            return Ok((scope, at(scope)?));
        }
        let _step = context.step("Choosing", &format!("a scope for `{}`", program.plan.name));
        let scope = scope::choose(&mut self.searcher, at)?;
        let why = format!(
            "the largest up to {CHOSEN_SCOPE} with at most {} tests a routine and a short search",
            grouped(CHOSEN.valid)
        );
        context.status(
            "Choosing",
            &format!("scope {scope} for `{}`, {why}", program.plan.name),
        );
        Ok((scope, at(scope)?))
    }

    fn affordable_needs(
        &mut self,
        max_tests: u64,
        database: Option<&Database>,
    ) -> Result<(u32, Vec<Vec<Need>>)> {
        let ((scope, all), has_deadline) = (self.needs()?, self.context.control.deadline.is_some());
        all.iter()
            .flatten()
            .try_for_each(|need| self.searcher.prepare(need, database))?;
        all.iter().try_for_each(|needs| {
            scope::refuse_hopeless(&mut self.searcher, needs, scope, max_tests, has_deadline)
        })?;
        Ok((scope, all))
    }

    /// Adds a row to `counts` for each set of values, and stores nothing.
    pub fn count(&mut self, counts: &mut Table) -> Result<()> {
        if self.probed.program.plan.settings.is_symbolic() {
            return Err(
                Error::usage("the solver finds tests, so it has no values to count")
                    .help("leave out --count"),
            );
        }
        let (scope, all) = self.affordable_needs(u64::MAX, None)?;
        let all = all.concat();
        for (position, need) in all.iter().enumerate() {
            if !all[..position]
                .iter()
                .any(|earlier| earlier.key() == need.key())
            {
                let searched = values::count(
                    self.context,
                    &mut self.searcher,
                    need,
                    scope,
                    self.probed.program.plan.settings.seed.unwrap_or(0),
                )?;
                let mut row: Vec<Cell> = vec![
                    self.probed.program.plan.name.clone().into(),
                    self.searcher.type_name(need).into(),
                ];
                row.extend(
                    [
                        scope.into(),
                        searched.cost.explored,
                        searched.valid,
                        searched.diverged,
                    ]
                    .map(Cell::from),
                );
                row.extend([
                    Cell::Real((searched.cost.cpu_seconds * 1e3).round() / 1e3),
                    searched.way.name().into(),
                    Cell::from(if searched.stop.is_some() {
                        "partial"
                    } else {
                        "whole"
                    }),
                ]);
                counts.rows.push(row);
            }
        }
        Ok(())
    }

    /// Generates and stores all of the subject. At a limit, the finished routines are kept. A routine may have up
    /// to `max_tests`.
    pub fn store(&mut self, database: &Database, max_tests: u64) -> Result<Stored> {
        database.gradually(|| self.store_each(database, max_tests))
    }

    fn store_each(&mut self, database: &Database, max_tests: u64) -> Result<Stored> {
        let plan = self.probed.program.plan;
        self.context
            .works_on(&plan.fingerprint.0, &plan.described());
        plan.note_source(database)?;
        if plan.settings.is_symbolic() {
            return super::solving::store(self.context, database, self.probed, &self.routines);
        }
        let (scope, needs) = self.affordable_needs(max_tests, Some(database))?;
        let (setting, mut found, mut sets) = (
            self.setting(database, scope, &needs.concat())?,
            Vec::new(),
            Vec::new(),
        );
        for (position, needs) in needs.iter().enumerate() {
            let values = self.values(database, needs, &setting, &mut found)?;
            if let Some(&routine) = self.routines.get(position) {
                sets.push(self.store_tests(
                    database,
                    routine,
                    (needs, &values),
                    &setting,
                    max_tests,
                )?);
            }
        }
        Ok((
            found
                .into_iter()
                .map(|(_, generation)| generation)
                .collect(),
            sets,
        ))
    }

    /// Stores a shard's part of the subject: a slice of each search, or else some of the routines. It is given
    /// the subject's position among those of the command.
    pub fn store_shard(
        &mut self,
        database: &Database,
        shard: Shard,
        subject: usize,
    ) -> Result<Stored> {
        let (plan, settings) = (self.probed.program.plan, &self.probed.program.plan.settings);
        // Each of these needs all the values of a search at once, or finds them in another way.
        let is_whole = plan.subject.calls.is_some()
            || settings
                .method
                .is_some_and(|method| method != Method::Fields)
            || settings.prune_by.is_some()
            || !settings.choose.is_empty()
            || self
                .routines
                .iter()
                .any(|&routine| plan.subject.routines[routine].pre.is_some());
        if is_whole {
            let (mut positions, is_alone) = (subject.., self.routines.is_empty());
            // The scope that is chosen depends on all the routines.
            self.scope = Some(self.scope()?);
            self.routines.retain(|_| {
                positions
                    .next()
                    .is_some_and(|position| shard.has_position(position))
            });
            if !self.routines.is_empty() || (is_alone && shard.has_position(subject)) {
                return self.store(database, i64::MAX as u64);
            }
        }
        self.context
            .works_on(&plan.fingerprint.0, &plan.described());
        if is_whole {
            return Ok(Stored::default());
        }
        plan.note_source(database)?;
        let (scope, mut needs) = self.affordable_needs(i64::MAX as u64, Some(database))?;
        needs
            .iter_mut()
            .flatten()
            .for_each(|need| need.shard = Some(shard));
        let (setting, mut found) = (self.setting(database, scope, &needs.concat())?, Vec::new());
        for (position, needs) in needs.iter().enumerate() {
            self.values(database, needs, &setting, &mut found)?;
            if let Some(routine) = self
                .routines
                .get(position)
                .map(|&routine| &plan.subject.routines[routine])
            {
                let parameters = routine
                    .parameters
                    .iter()
                    .zip(needs)
                    .map(|(own, need)| (own.name.clone(), values::key(need, &setting)))
                    .collect();
                let draft = Draft {
                    setting: setting.clone(),
                    routine: routine.name.clone(),
                    parameters,
                    recipe: plan.recipe(),
                    fingerprint: plan.routine_fingerprint(routine),
                };
                database.put_piece(
                    &format!("{setting:?} {}", routine.name),
                    (shard, &setting.subject, &plan.fingerprint),
                    &Piece::Draft(draft.into()),
                )?;
            }
        }
        Ok((
            found
                .into_iter()
                .map(|(_, generation)| generation)
                .collect(),
            Vec::new(),
        ))
    }

    /// Those of each need. `found` has the ones that earlier routines needed.
    fn values(
        &mut self,
        database: &Database,
        needs: &[Need],
        setting: &Setting,
        found: &mut Vec<(Key, Generation)>,
    ) -> Result<Vec<Generation>> {
        // The long searches come last, so that a limit which ends one leaves all that its tests need.
        let mut order = Vec::from_iter(needs);
        order.sort_by_key(|need| {
            !self.probed.program.plan.subject.inputs[need.input]
                .checkers
                .is_empty()
        });
        for need in order {
            if found.iter().all(|known| known.0 != need.key()) {
                let is_standalone = self.routines.is_empty();
                found.push((
                    need.key(),
                    values::generate(
                        self.context,
                        &mut self.searcher,
                        self.probed,
                        database,
                        need,
                        setting,
                        is_standalone,
                    )?,
                ));
            }
        }
        Ok(needs
            .iter()
            .filter_map(|need| found.iter().find(|known| known.0 == need.key()))
            .map(|known| known.1.clone())
            .collect())
    }

    /// Its method names each thing that changes which values are found, or what finding them costs.
    fn setting(&self, database: &Database, scope: u32, needs: &[Need]) -> Result<Setting> {
        let (plan, settings) = (self.probed.program.plan, &self.probed.program.plan.settings);
        let is_random = needs
            .iter()
            .any(|need| matches!(need.choice, Choice::Random(_)));
        let words = [
            ("calls", plan.subject.calls.is_some()),
            ("fields", plan.subject.calls.is_none() && !is_random),
            ("random", is_random),
        ];
        let seed = settings
            .seed
            .filter(|&seed| seed != 0 && is_random)
            .map(|seed| format!("seed={seed}"));
        let bounds = [self.bounds.describe()]
            .into_iter()
            .chain(self.choices.usage().map(|choice| choice.0.into()))
            .chain(seed);
        Ok(Setting {
            subject: plan.stored_name(database)?,
            scope,
            bounds: bounds
                .filter(|text| !text.is_empty())
                .collect::<Vec<_>>()
                .join(" "),
            method: words
                .iter()
                .filter(|word| word.1)
                .map(|word| word.0)
                .chain(settings.shortcuts())
                .collect::<Vec<_>>()
                .join("+"),
        })
    }

    /// Which tests of the product the precondition admits, or --prune-by order wants.
    fn admitted(
        &self,
        database: &Database,
        set: &TestSet,
        needs: &[Need],
    ) -> Result<Option<Labels>> {
        if needs.iter().any(|need| need.keys.is_some()) {
            return labels::keep_least_keys(database, set, needs).map(Some);
        }
        let admitted = set
            .filtered
            .then(|| labels::admit(self.context, database, &self.probed.program, set))
            .transpose()?;
        if let Some(labels) = &admitted {
            let passed = labels.of_test.iter().filter(|&&label| label != 0).count() as u64;
            let inputs = counted(labels.of_test.len() as u64, "input");
            self.context.status(
                "Admitted",
                &format!(
                    "{} of the {inputs} of `{}` by its precondition",
                    grouped(passed),
                    set.routine
                ),
            );
        }
        Ok(admitted)
    }

    fn store_tests(
        &self,
        database: &Database,
        number: usize,
        (needs, values): (&[Need], &[Generation]),
        setting: &Setting,
        max_tests: u64,
    ) -> Result<TestSet> {
        let setting = values
            .iter()
            .map(|values| &values.setting)
            .find(|own| own.is_partial())
            .unwrap_or(setting);
        let (program, routine) = (
            &self.probed.program,
            &self.probed.program.plan.subject.routines[number],
        );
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
            listed: None,
            filtered: routine.pre.is_some() || needs.iter().any(|need| need.keys.is_some()),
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
        let mut id = product_id(&set);
        let admitted = self.admitted(database, &set, needs)?;
        admitted
            .iter()
            .for_each(|labels| id.add(labels.of_test.to_bytes()));
        set.id = id.finish();
        let tests = admitted.as_ref().map_or(product, |labels| {
            labels.of_test.iter().filter(|&&label| label != 0).count() as u64
        });
        if tests == 0 {
            return Err(Error::usage(format!(
                "the precondition of `{}` holds for none of its {}",
                set.routine,
                counted(product, "input")
            ))
            .help("raise --scope, or give a --bound with the values that it needs"));
        }
        database.atomically(|| {
            database.put_test_set(&set, tests)?;
            admitted.iter().try_for_each(|labels| {
                database.put_labels(&set, PRECONDITION, labels, &set.fingerprint)
            })
        })?;
        Ok(set)
    }
}

/// The id of tests that are a product of values, but for what filters them.
pub(super) fn product_id(
    TestSet {
        setting,
        routine,
        parameters,
        ..
    }: &TestSet,
) -> Digest {
    let mut id = Digest::of([
        &setting.subject,
        &setting.scope.to_string(),
        &setting.bounds,
        routine,
        &setting.method,
    ]);
    parameters
        .iter()
        .for_each(|parameter| id.add(&parameter.generation.0));
    id
}
