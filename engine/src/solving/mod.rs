//! Generates a routine's tests by concolic execution.
//!
//! The worker is compiled once more, to LLVM IR, and `repok_symbolic` explores the paths of each
//! routine in that. The interpreter may be wrong, so `confirming` runs every input natively before
//! `storing` keeps it.

mod confirming;
mod storing;

use crate::Context;
use crate::plan::Plan;
use crate::program::Probed;
use crate::stored::{StoredSubject, Tests};
use repok_data::Database;
use repok_generator::bounds::Bounds;
use repok_generator::layout::{Layout, Limits, Place, Widened, widened};
use repok_harness::{Control, own_cpu_seconds};
use repok_model::suite::{Filter, TestSet};
use repok_model::values::{Generation, PARTIAL, Setting};
use repok_model::{Error, Result, counted};
use repok_symbolic::{Exploration, Imprecision, Program};
use std::collections::{BTreeMap, BTreeSet};
use storing::Solution;

/// Without `--scope`, a value has up to this many objects and calls.
pub const SCOPE: u32 = 4;
/// Without `--scope`, a text or a list of scalars has up to this length.
const FLAT_LENGTH: u32 = 20;

/// Solves for the tests of these routines, and stores those of each as soon as it is done.
pub(super) fn store(
    context: &Context,
    database: &Database,
    probed: &Probed,
    routines: &[usize],
) -> Result<StoredSubject> {
    if routines.is_empty() {
        let message = "the solver follows the branches of a routine, and there is none";
        return Err(Error::usage(message).help("name one with --routine"));
    }

    let program = &probed.program;
    let plan = program.plan;
    context.status("Building", &format!("{} for the solver", plan.project.name));
    let ir = plan.project.ir(
        &plan.krate,
        &program.patch,
        &program.executable,
        repok_symbolic::LONGEST_IR,
        &context.control,
    )?;
    let mut interpreted = Program::new(&ir)?;

    let solver = Solver {
        context,
        database,
        probed,
        plan,
        bounds: Bounds::parse(&plan.settings.bounds)?,
    };
    let mut generations = Vec::new();
    let mut sets = Vec::new();
    for &routine in routines {
        let solved = solver.reuse_or_solve(&mut interpreted, routine)?;
        generations.extend(solved.values);
        sets.push(solved.set);
    }
    Ok(StoredSubject { generations, sets })
}

/// The stored tests of one routine.
struct Solved {
    /// Those of each parameter.
    values: Vec<Generation>,
    set: TestSet,
}

struct Solver<'a> {
    context: &'a Context,
    database: &'a Database,
    probed: &'a Probed<'a>,
    plan: &'a Plan,
    bounds: Bounds,
}

/// The parameters of a routine, as the worker lays them out and as the solver sees them.
#[derive(Default)]
struct Parameters {
    layouts: Vec<Layout>,
    symbolic: Vec<repok_symbolic::Parameter>,
}

impl Solver<'_> {
    /// Solves a routine, unless a stopped run of the same command has done so.
    fn reuse_or_solve(&self, program: &mut Program, routine: usize) -> Result<Solved> {
        let database = self.database;
        let step = self.plan.step(&self.plan.subject.routines[routine].name);
        let finished = database.step(&self.plan.name, &step)?;
        let mut sets = database.test_sets(&Filter::default())?.into_iter();
        if let Some(set) = sets.find(|set| finished.as_ref() == Some(&set.id.0)) {
            let values = Tests::load(database, &set)?.generations;
            return Ok(Solved { values, set });
        }

        self.context.control.check()?;
        let solved = self.solve(program, routine)?;
        if !solved.set.setting.is_partial() {
            database.put_step(&self.plan.name, &step, &solved.set.id.0)?;
        }
        Ok(solved)
    }

    fn solve(&self, program: &mut Program, routine: usize) -> Result<Solved> {
        let context = self.context;
        let name = &self.plan.subject.routines[routine].name;
        let started = own_cpu_seconds();

        let parameters = self.lay_out(routine)?;
        let found = self.explore(program, routine, &parameters.symbolic);

        // What was found before the time limit is still confirmed and kept.
        let unhurried = context.with_control(Control {
            deadline: None,
            ..context.control.clone()
        });
        let confirmed =
            confirming::confirm(&unhurried, &self.probed.program, routine, &found.paths)?;

        let imprecisions = found.imprecisions().keys();
        let reasons: String = imprecisions.map(|reason| format!("; {reason}")).collect();
        if confirmed.kept.is_empty() {
            let error = Error::usage(format!(
                "the solver found no input of `{name}` that its checkers and precondition \
                 accept{reasons}"
            ));
            return Err(error.help("raise --scope or --max-queries"));
        }

        let mut method = self.method();
        if found.imprecisions().contains_key(&Imprecision::Stopped) {
            let text = format!(
                "the time limit was reached, so the tests of `{name}` are a partial result"
            );
            context.warning(&text, None);
            context.leave_incomplete();
            method += PARTIAL;
        }

        let tests = counted(confirmed.kept.len() as u64, "test");
        let paths = counted(found.paths.len() as u64, "path");
        let queries = found.queries();
        let text = format!("`{name}`: {tests} from {paths} and {queries} queries{reasons}");
        context.status("Solved", &text);

        let solution = Solution {
            probed: self.probed,
            routine,
            layouts: &parameters.layouts,
            found: &found,
            confirmed: &confirmed,
            setting: self.setting(method)?,
            seconds: own_cpu_seconds() - started,
        };
        self.database.atomically(|| {
            let solved = solution.store(&unhurried, self.database)?;
            self.database.drop_unused_values()?;
            Ok(solved)
        })
    }

    fn lay_out(&self, routine: usize) -> Result<Parameters> {
        let plan = self.plan;
        let routine = &plan.subject.routines[routine];
        let limits = Limits {
            scope: self.scope(),
            bounds: &self.bounds,
            sealed: &BTreeSet::new(),
            made: &self.probed.program.glue.made,
        };
        let flat_length = plan.settings.scope.is_none().then_some(FLAT_LENGTH);

        let mut parameters = Parameters::default();
        for parameter in &routine.parameters {
            let ty = &plan.subject.inputs[parameter.input].ty;
            let place = Place {
                owners: vec![plan.krate.full_name(routine.function)],
                name: parameter.name.clone(),
                location: None,
            };
            let Widened {
                usual: layout,
                wide: space,
            } = widened(&plan.krate, ty, &place, &limits, flat_length)?;

            parameters.symbolic.push(repok_symbolic::Parameter {
                name: parameter.name.clone(),
                schema: layout.schema.clone(),
                space,
            });
            parameters.layouts.push(layout);
        }
        Ok(parameters)
    }

    fn explore<'p>(
        &self,
        program: &mut Program,
        routine: usize,
        parameters: &'p [repok_symbolic::Parameter],
    ) -> Exploration<'p> {
        let settings = &self.plan.settings;
        let budget = settings.budget();
        let name = &self.plan.subject.routines[routine].name;
        let progress = self.context.progress("Solving", name, budget.queries);

        // This is asked before each query, so it can count them too.
        let is_stopped = || {
            progress.advance(1);
            self.context.control.check().is_err()
        };
        let outcomes_to_cover =
            (!settings.every_path).then(|| self.probed.outcomes_of(routine, &BTreeMap::new()));
        repok_symbolic::explore(
            program,
            routine,
            parameters,
            &budget,
            outcomes_to_cover,
            &is_stopped,
        )
    }

    fn scope(&self) -> u32 {
        self.plan.settings.scope.unwrap_or(SCOPE)
    }

    fn method(&self) -> String {
        let mut method = String::new();
        if self.plan.subject.calls.is_some() {
            method += "calls+";
        }
        method += "symbolic";
        if self.plan.settings.every_path {
            method += "+paths";
        }
        method
    }

    fn setting(&self, method: String) -> Result<Setting> {
        let mut bounds = self.bounds.describe();
        if let Some(seed @ 1..) = self.plan.settings.seed {
            bounds += &format!(" seed={seed}");
        }
        Ok(Setting {
            subject: self.plan.stored_name(self.database)?,
            scope: self.scope(),
            bounds: bounds.trim().into(),
            method,
        })
    }
}
