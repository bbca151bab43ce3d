//! Runs one cell of a study: its search, its reductions, their scores and their costs.

use super::grid::Cell;
use super::planner::Plans;
use super::real_fault;
use crate::builds::Builds;
use crate::events::Event;
use crate::exchange::Import;
use crate::generation::Generator;
use crate::jobs::generate::MAX_STORED;
use crate::plan::Plan;
use crate::program::Program;
use crate::reducing::Reduction;
use crate::scorer::Scorer;
use crate::stored::{StoredSubject, Tests};
use crate::{Context, labels, scoring};
use repok_data::{CellEnd, Database};
use repok_generator::decisions::Detail;
use repok_generator::glue::Extra;
use repok_harness::{Control, all_cpu_seconds, own_cpu_seconds};
use repok_model::criterion::{Aspect, Rule};
use repok_model::mutant::Oracle;
use repok_model::suite::{FULL, Filter, Suite, TestSet};
use repok_model::{ErrorKind, Result};
use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::time::Instant;

pub struct Ended {
    pub end: CellEnd,
    /// What was left out.
    pub note: String,
}

/// A limit of the cell only ends the cell. One of the whole `study` is an error.
pub fn run(study: &Context, database: &Database, cell: &Cell, plans: &Plans) -> Result<Ended> {
    let cell_deadline = cell
        .limit
        .and_then(|limit| Instant::now().checked_add(limit));
    let context = study.with_control(Control {
        deadline: cell_deadline
            .into_iter()
            .chain(study.control.deadline)
            .min(),
        // The shards of a study share out whole cells.
        shard: None,
        ..study.control.clone()
    });

    let mut running = Running {
        context: &context,
        database,
        cell,
        notes: Vec::new(),
    };
    study.emit(Event::CellBegan);
    let outcome = running.run_files().and_then(|()| {
        plans.tested.iter().try_for_each(|plan| {
            let fixed = plans.fixed.iter().find(|fixed| fixed.name == plan.name);
            running.run_subject(plan, fixed)
        })
    });
    study.emit(Event::CellEnded);
    study.control.check().map_err(|error| {
        error.help("the cells that have ended are kept, and the same command carries on")
    })?;

    let note = match outcome {
        Ok(()) if !context.is_incomplete() => {
            return Ok(Ended {
                end: CellEnd::Done,
                note: running.notes.join("; "),
            });
        }
        Ok(()) => "the search stopped at a limit".into(),
        Err(error) if matches!(error.kind, ErrorKind::Incomplete | ErrorKind::TooLarge) => {
            error.message
        }
        Err(error) => return Err(error),
    };
    study.leave_incomplete();
    Ok(Ended {
        end: CellEnd::Limit,
        note,
    })
}

struct Running<'a> {
    context: &'a Context,
    database: &'a Database,
    cell: &'a Cell,
    notes: Vec<String>,
}

impl Running<'_> {
    /// Imports the cell's files, if it has any, in place of what its subject had. Then it reduces them.
    fn run_files(&self) -> Result<()> {
        let Running {
            context,
            database,
            cell,
            ..
        } = *self;
        let mut suites = Vec::new();
        for (items, path) in &cell.files {
            let import = Import {
                context,
                path,
                origin: Default::default(),
                settings: Default::default(),
                subject: Some(cell.subject.clone()),
                items: Some(*items),
                name: Some(FULL.into()),
                replaces: false,
            };
            if suites.is_empty() {
                import.forget_subject(database)?;
            }
            (_, suites) = import.run(|| Ok(database))?;
        }

        let mut sets = database.test_sets(&Filter::default())?;
        sets.retain(|set| set.listed.is_some() && suites.iter().any(|suite| suite.set == set.id));
        for set in sets {
            for (rule, name) in &cell.rules {
                Reduction {
                    context,
                    database,
                    rule,
                    name,
                }
                .of_stored(set.clone())?;
            }
        }
        Ok(())
    }

    fn run_subject(&mut self, plan: &Plan, fixed: Option<&Plan>) -> Result<()> {
        let Running {
            context,
            database,
            cell,
            ..
        } = *self;
        let builds = Builds::new(context, plan);
        let probed = builds.probed(Detail::Decisions)?;
        let StoredSubject { sets, .. } =
            Generator::new(context, probed)?.store(database, MAX_STORED)?;
        if sets.is_empty() || sets.iter().any(|set| set.setting.is_partial()) {
            return Ok(());
        }

        let mutated = builds.mutated()?;
        let scorer = Scorer {
            context,
            database,
            mutated,
            oracle: Oracle::Result,
            wants_matrix: false,
        };
        let fixed = fixed.map(|fixed| Program::plain(context, fixed, Extra::Nothing));
        let fixed = fixed.transpose()?;
        for set in &sets {
            let mut suites = self.reduce(&builds, set)?;
            if let Some(fixed) = &fixed {
                self.try_real_fault([&probed.program, fixed], set, &suites)?;
            }

            for large in suites.extract_if(.., |suite| suite.tests > cell.most_scored) {
                let note = format!(
                    "`{}` of `{}` is too large to score",
                    large.name, set.routine
                );
                self.notes.push(note);
            }

            scorer.score(set, &suites)?;
            scoring::time(
                context,
                database,
                mutated,
                &Tests::load(database, set)?,
                &suites,
            )?;
        }
        Ok(())
    }

    /// Tests that do not fit the fixed version cost only their own rows.
    fn try_real_fault(
        &mut self,
        versions: [&Program; 2],
        set: &TestSet,
        suites: &[Suite],
    ) -> Result<()> {
        let tests = Tests::load(self.database, set)?;
        match real_fault::measure(self.context, self.database, versions, &tests, suites) {
            Err(error) if error.kind == ErrorKind::Usage => {
                let why = error.message;
                let note = format!("`{}` is not compared with its fix: {why}", set.routine);
                self.notes.push(note);
                Ok(())
            }
            other => other,
        }
    }

    /// The full suite, and those of the rules that can be applied to so many tests.
    fn reduce(&mut self, builds: &Builds, set: &TestSet) -> Result<Vec<Suite>> {
        let Running {
            context,
            database,
            cell,
            ..
        } = *self;
        let mut suites = vec![database.suites(&set.id)?.remove(0)];
        let mut labelling_seconds = BTreeMap::new();

        for (rule, name) in &cell.rules {
            if self.has_too_many_tests(rule, set, &suites[0]) {
                self.notes
                    .push(format!("`{}` has too many tests for `{name}`", set.routine));
                continue;
            }

            let mut charged = None;
            for aspect in rule.criterion.0.iter().filter(|it| it.labelled().is_some()) {
                let seconds = match labelling_seconds.entry(aspect.to_string()) {
                    Entry::Occupied(known) => *known.get(),
                    Entry::Vacant(place) => {
                        let probed = builds.probed(labels::detail_of(aspect))?;
                        let started = all_cpu_seconds();
                        labels::classify(context, database, probed, set, aspect)?;
                        *place.insert(all_cpu_seconds() - started)
                    }
                };
                *charged.get_or_insert(0.0) += seconds;
            }

            let started = own_cpu_seconds();
            let suite = Reduction {
                context,
                database,
                rule,
                name,
            }
            .of_classified(builds, set)?;

            // Each suite is charged for the labels that it needs, as if it were the only one.
            let seconds = charged.map(|labelling| labelling + own_cpu_seconds() - started);
            database.put_costs(&suite.id, seconds, None)?;
            suites.push(suite);
        }
        Ok(suites)
    }

    fn has_too_many_tests(&self, rule: &Rule, set: &TestSet, full: &Suite) -> bool {
        let looks_at_each_test = rule.criterion.runs_tests() || rule.criterion.reads_values();
        (looks_at_each_test && set.product() > Some(repok_reducer::MAX_LISTED))
            || (rule.criterion.0 == [Aspect::Mutation] && full.tests > self.cell.most_covered)
    }
}
