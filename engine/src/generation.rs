//! Generates the values of each parameter, and stores each routine's tests as their product.

mod announcing;
mod product;
mod sharding;

pub use crate::needs::check_bounds;
pub(crate) use product::product_id;

use crate::needs::Needs;
use crate::plan::Plan;
use crate::program::Probed;
use crate::search::{Key, Need, Searched, Searcher};
use crate::stored::StoredSubject;
use crate::values::ValueSearch;
use crate::{Context, scope, solving};
use repok_data::{Database, Retention};
use repok_generator::bounds::Bounds;
use repok_generator::choices::{Choice, Choices};
use repok_generator::layout::Limits;
use repok_generator::subject::Skipped;
use repok_model::table::{Cell, Table};
use repok_model::values::{Generation, Setting};
use repok_model::{Error, Result};
use repok_source::TypeId;
use std::collections::BTreeSet;

/// Generates the tests of one subject.
pub struct Generator<'a> {
    context: &'a Context,
    probed: &'a Probed<'a>,
    searcher: Searcher<'a>,
    bounds: Bounds,
    choices: Choices,
    /// The types whose every read is tracked.
    sealed: BTreeSet<TypeId>,
    /// `None` while it is yet to be chosen.
    scope: Option<u32>,
    /// The routines that can be run. If there are none, only the type's values are generated.
    pub routines: Vec<usize>,
}

/// A scope, and what is needed at it.
struct Scoped {
    scope: u32,
    /// A list for each routine. If there is no routine, one list for the type's values.
    needs: Vec<Vec<Need>>,
}

/// The values that have been generated so far, in that order. Routines share them.
#[derive(Default)]
struct Generated(Vec<(Key, Generation)>);

impl<'a> Generator<'a> {
    /// Starts the workers, and tells the user what is used and what is skipped.
    pub fn new(context: &'a Context, probed: &'a Probed<'a>) -> Result<Generator<'a>> {
        let program = &probed.program;
        let plan = program.plan;
        if plan.subject.ty.is_some()
            && let Some(error) =
                program
                    .glue
                    .input_error(&plan.krate, &plan.subject, 0, &program.patch)
        {
            return Err(error);
        }

        announcing::checkers(context, plan);
        announcing::calls(context, plan);
        let routines = runnable_routines(context, probed)?;
        announcing::pruning(context, plan, &routines);
        announcing::lost_decisions(context, probed);

        let sealed = match &probed.tracking {
            Some(tracking) => tracking.sealed(&program.patch),
            None => BTreeSet::new(),
        };
        Ok(Generator {
            context,
            probed,
            searcher: Searcher::start(context, probed)?,
            bounds: Bounds::parse(&plan.settings.bounds)?,
            choices: Choices::parse(&plan.settings.choose)?,
            sealed,
            scope: plan.settings.scope,
            routines,
        })
    }

    /// The scope that the user gave, or else the largest that is cheap.
    pub fn scope(&mut self) -> Result<u32> {
        let settings = &self.plan().settings;
        if settings.is_symbolic() {
            return Ok(settings.scope.unwrap_or(solving::SCOPE));
        }
        Ok(self.settle_scope()?.scope)
    }

    /// Adds a row to `counts` for each set of values, and stores nothing.
    pub fn count(&mut self, counts: &mut Table) -> Result<()> {
        if self.plan().settings.is_symbolic() {
            let error = Error::usage("the solver finds tests, so it has no values to count");
            return Err(error.help("leave out --count"));
        }

        let Scoped { scope, needs } = self.prepare(u64::MAX, None)?;
        let mut seen = BTreeSet::new();
        for need in needs.iter().flatten() {
            if seen.insert(need.key()) {
                let searched = self.search(need, scope).count()?;
                counts.rows.push(self.count_row(need, scope, &searched));
            }
        }
        Ok(())
    }

    /// Generates and stores all of the subject, with up to `max_tests` for each routine. At a
    /// limit, the routines that are finished are kept.
    pub fn store(&mut self, database: &Database, max_tests: u64) -> Result<StoredSubject> {
        database.gradually(|| {
            self.note_work();
            self.plan().note_source(database)?;
            if self.plan().settings.is_symbolic() {
                solving::store(self.context, database, self.probed, &self.routines)
            } else {
                self.store_products(database, max_tests)
            }
        })
    }

    fn store_products(&mut self, database: &Database, max_tests: u64) -> Result<StoredSubject> {
        let scoped = self.prepare(max_tests, Some(database))?;
        let setting = self.setting(database, &scoped)?;

        let mut generated = Generated::default();
        let mut sets = Vec::new();
        for (position, needs) in scoped.needs.iter().enumerate() {
            self.generate(database, needs, &setting, &mut generated)?;
            if let Some(&routine) = self.routines.get(position) {
                let product = product::Product {
                    context: self.context,
                    program: &self.probed.program,
                    routine,
                    needs,
                    values: needs.iter().flat_map(|need| generated.get(need)).collect(),
                };
                sets.push(product.store(database, &setting, max_tests)?);
            }
        }
        Ok(StoredSubject {
            generations: generated.into_generations(),
            sets,
        })
    }

    /// Generates the values of those `needs` that no earlier routine had.
    fn generate(
        &mut self,
        database: &Database,
        needs: &[Need],
        setting: &Setting,
        generated: &mut Generated,
    ) -> Result<()> {
        let retention = if self.routines.is_empty() {
            Retention::Standalone
        } else {
            Retention::WhileUsed
        };

        // Searches with a checker are the long ones. They come last, so that when a limit ends one,
        // the other values that its tests need are there.
        let mut needs: Vec<&Need> = needs.iter().collect();
        needs.sort_by_key(|need| need.has_checker(self.plan()));
        for need in needs {
            if generated.get(need).is_none() {
                let search = self.search(need, setting.scope);
                generated.add(need, search.generate(database, setting, retention)?);
            }
        }
        Ok(())
    }

    /// Settles the scope, works out the shortcuts of each search, and refuses what is hopeless.
    fn prepare(&mut self, max_tests: u64, database: Option<&Database>) -> Result<Scoped> {
        let scoped = self.settle_scope()?;
        for need in scoped.needs.iter().flatten() {
            self.searcher.prepare(need, database)?;
        }
        for needs in &scoped.needs {
            scope::refuse_hopeless(&mut self.searcher, needs, scoped.scope, max_tests)?;
        }
        Ok(scoped)
    }

    /// Chooses the scope unless it is given, and tells the user what was chosen and assumed.
    fn settle_scope(&mut self) -> Result<Scoped> {
        let program = &self.probed.program;
        let needs_at = |scope| {
            let limits = Limits {
                scope,
                bounds: &self.bounds,
                sealed: &self.sealed,
                made: &program.glue.made,
            };
            let needs = Needs {
                plan: program.plan,
                limits: &limits,
                choices: &self.choices,
            };
            needs.of(&self.routines)
        };

        let smallest = needs_at(1)?.concat();
        announcing::assumptions(self.context, &smallest);
        announcing::likely_links(self.context, &smallest);

        let scope = match self.scope {
            Some(scope) => scope,
            None => {
                let text = format!("a scope for `{}`", program.plan.name);
                let _step = self.context.step("Choosing", &text);
                let scope = scope::choose(&mut self.searcher, needs_at)?;
                announcing::chosen_scope(self.context, program.plan, scope);
                scope
            }
        };
        Ok(Scoped {
            scope,
            needs: needs_at(scope)?,
        })
    }

    /// What the results are stored under. Its method names all that changes which values are
    /// found, or what finding them costs, as in `fields+facts`.
    fn setting(&self, database: &Database, scoped: &Scoped) -> Result<Setting> {
        let plan = self.plan();
        let mut needs = scoped.needs.iter().flatten();
        let is_random = needs.any(|need| matches!(need.choice, Choice::Random(_)));

        let mut method = Vec::new();
        if plan.subject.calls.is_some() {
            method.push("calls");
        } else if !is_random {
            method.push("fields");
        }
        if is_random {
            method.push("random");
        }
        method.extend(plan.settings.shortcuts());

        let mut bounds = vec![self.bounds.describe()];
        bounds.extend(self.choices.usage().map(|(choice, _)| choice.to_string()));
        if is_random && let Some(seed @ 1..) = plan.settings.seed {
            bounds.push(format!("seed={seed}"));
        }
        bounds.retain(|text| !text.is_empty());

        Ok(Setting {
            subject: plan.stored_name(database)?,
            scope: scoped.scope,
            bounds: bounds.join(" "),
            method: method.join("+"),
        })
    }

    fn count_row(&self, need: &Need, scope: u32, searched: &Searched) -> Vec<Cell> {
        let extent = match searched.stop {
            Some(_) => "partial",
            None => "whole",
        };
        vec![
            self.plan().name.clone().into(),
            self.searcher.type_name(need).into(),
            u64::from(scope).into(),
            searched.cost.explored.into(),
            searched.valid.into(),
            searched.diverged.into(),
            Cell::Real((searched.cost.cpu_seconds * 1e3).round() / 1e3),
            searched.way.name().into(),
            extent.into(),
        ]
    }

    fn search<'s>(&'s mut self, need: &'s Need, scope: u32) -> ValueSearch<'s, 'a> {
        ValueSearch {
            context: self.context,
            probed: self.probed,
            searcher: &mut self.searcher,
            need,
            scope,
        }
    }

    /// Counts the subject among what all shards of the command must agree on.
    fn note_work(&self) {
        let plan = self.plan();
        self.context
            .works_on(&plan.fingerprint.0, &plan.described());
    }

    fn plan(&self) -> &'a Plan {
        self.probed.program.plan
    }
}

impl Generated {
    fn get(&self, need: &Need) -> Option<&Generation> {
        let wanted = need.key();
        let (_, generation) = self.0.iter().find(|(key, _)| *key == wanted)?;
        Some(generation)
    }

    fn add(&mut self, need: &Need, generation: Generation) {
        self.0.push((need.key(), generation));
    }

    fn into_generations(self) -> Vec<Generation> {
        let entries = self.0.into_iter();
        entries.map(|(_, generation)| generation).collect()
    }
}

/// The routines that the worker can call. The others are skipped, unless the user asked for them.
fn runnable_routines(context: &Context, probed: &Probed) -> Result<Vec<usize>> {
    let subject = &probed.program.plan.subject;
    let mut routines = Vec::new();
    let mut skipped = subject.skipped.clone();
    for (number, routine) in subject.routines.iter().enumerate() {
        match probed.program.refusal(number) {
            None => routines.push(number),
            Some(error) if subject.named_routines || routine.post.is_some() => {
                return Err(Error {
                    message: format!("cannot test `{}`: {}", routine.name, error.message),
                    ..error
                });
            }
            Some(error) => skipped.push(Skipped {
                function: routine.function,
                routine: routine.name.clone(),
                reason: error.message,
            }),
        }
    }

    for Skipped {
        routine, reason, ..
    } in skipped
    {
        context.status("Skipping", &format!("`{routine}`: {reason}"));
    }
    Ok(routines)
}
