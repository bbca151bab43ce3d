//! The two builds of a subject: one with probes, for generating and classifying, and one with mutants.

use super::listed::{self, Rejection};
use super::plan::Plan;
use super::stored::Tests;
use crate::Context;
use repok_generator::clauses::Conjunctions;
use repok_generator::decisions::Decisions;
use repok_generator::glue::{Extra, Glue};
use repok_generator::layout::check_buildable;
use repok_generator::subject::{Code, HELPER_FOLDER};
use repok_generator::track::Tracking;
use repok_harness::{BuildError, Executable, Pool};
use repok_model::id::{Fingerprint, TestSetId};
use repok_model::mutant::Score;
use repok_model::protocol::Switch;
use repok_model::schema::Schema;
use repok_model::suite::TestSet;
use repok_model::symbolic::{Branch, Reached};
use repok_model::values::{Outcome, Tapes};
use repok_model::{Error, Result};
use repok_mutator::Seeded;
use repok_source::patch::{Diagnostic, Patch};
use repok_source::scaffold::Editor;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};

pub struct Program<'a> {
    pub plan: &'a Plan,
    pub executable: Executable,
    pub patch: Patch,
    pub glue: Glue,
    /// The stored tests whose values today's checkers have been seen to accept.
    accepted: RefCell<BTreeSet<TestSetId>>,
}

pub struct Probed<'a> {
    pub program: Program<'a>,
    pub decisions: Decisions,
    pub conjunctions: Conjunctions,
    /// `None` if the crate would not build with its reads tracked.
    pub tracking: Option<Tracking>,
}

pub struct Mutated<'a> {
    pub program: Program<'a>,
    pub mutants: Vec<Seeded>,
}

impl<'a> Probed<'a> {
    /// `class` is the function of the `fn:` criterion, if one is to be run.
    pub fn build(context: &Context, plan: &'a Plan, class: Option<&Code>) -> Result<Probed<'a>> {
        context.status(
            "Building",
            &format!("{} with probes for `{}`", plan.project.name, plan.name),
        );
        let attempt = |is_tracked: bool| {
            let (krate, subject) = (&plan.krate, &plan.subject);
            let mut editor = Editor::new(krate);
            let glue = Glue::add(
                &mut editor,
                subject,
                class.map_or(Extra::Nothing, Extra::Class),
            )?;
            let conjunctions = if subject.shortcuts.reorders {
                Conjunctions::add(&mut editor, subject)
            } else {
                Conjunctions::default()
            };
            let decisions = Decisions::probe(
                &mut editor,
                &(&subject.reached_by_checkers(krate) | &subject.reached_by_routines(krate)),
            );
            let tracking = is_tracked.then(|| Tracking::add(&mut editor, subject, &glue));
            Ok(Probed {
                program: Program::build(context, plan, editor.patch, glue)?,
                decisions,
                conjunctions,
                tracking,
            })
        };
        // The solver has no use for tracked reads.
        match attempt(!plan.settings.is_symbolic()) {
            Err(BuildError::Stuck(diagnostic)) if !is_in_helpers(&diagnostic) => {
                let why = format!(
                    "the checker's reads cannot be tracked, so every candidate is tried: {}",
                    diagnostic.message
                );
                context.warning(&why, None);
                attempt(false).map_err(explain)
            }
            other => other.map_err(explain),
        }
    }
}

impl Probed<'_> {
    /// Those of the decisions in the functions that a routine names, or that `takers` show it to enter.
    pub fn outcomes_of(&self, routine: usize, takers: &BTreeMap<u32, u64>) -> BTreeSet<u32> {
        let (
            plan,
            Decisions {
                outcomes,
                functions,
                ..
            },
        ) = (self.program.plan, &self.decisions);
        let mut own = plan.krate.named_by(
            plan.subject.routines[routine].function,
            &plan.subject.checker_functions(),
        );
        own.extend(takers.keys().map(|&outcome| functions[outcome as usize]));
        (0..)
            .zip(outcomes.iter().zip(functions))
            .filter(|(_, (outcome, function))| !outcome.operand && own.contains(function))
            .map(|own| own.0)
            .collect()
    }

    /// `takers` has a test for each outcome that one takes.
    pub fn branches(
        &self,
        routine: usize,
        takers: &BTreeMap<u32, u64>,
        otherwise: impl Fn(u32) -> Reached,
    ) -> Vec<Branch> {
        let lost = self.decisions.lost(&self.program.patch);
        let branch = |(number, outcome): (u32, &Outcome)| Branch {
            location: outcome.location.clone(),
            text: outcome.text.clone(),
            reached: match takers.get(&number) {
                Some(&test) => Reached::Covered(test),
                None if lost.iter().any(|own| own.file == outcome.location.file)
                    && otherwise(number) == Reached::Infeasible =>
                {
                    Reached::GivenUp("some decisions of its file cannot be probed".into())
                }
                None => otherwise(number),
            },
        };
        self.outcomes_of(routine, takers)
            .into_iter()
            .map(|number| branch((number, &self.decisions.outcomes[number as usize])))
            .collect()
    }
}

impl<'a> Mutated<'a> {
    pub fn build(context: &Context, plan: &'a Plan) -> Result<Mutated<'a>> {
        let mut editor = Editor::new(&plan.krate);
        let glue = Glue::add(&mut editor, &plan.subject, Extra::Nothing)?;
        let mutants = repok_mutator::seed(
            &mut editor,
            &plan.subject.reached_by_routines(&plan.krate),
            &plan.subject.checker_functions(),
        );
        context.status(
            "Building",
            &format!(
                "{} with {}",
                plan.project.name,
                repok_model::counted(mutants.len() as u64, "mutant")
            ),
        );
        Ok(Mutated {
            program: Program::build(context, plan, editor.patch, glue).map_err(explain)?,
            mutants,
        })
    }

    /// The switch of each mutant that a score has killed, with the test that killed it.
    pub fn killers(&self, score: &Score) -> BTreeMap<Switch, u64> {
        let by_mutant: BTreeMap<_, u64> = score
            .verdicts
            .iter()
            .filter_map(|verdict| Some((&verdict.mutant, verdict.test?)))
            .collect();
        let killer = |seeded: &Seeded| {
            let switch = seeded.switch(&self.program.patch).ok()?;
            Some((switch, *by_mutant.get(&seeded.mutant.id)?))
        };
        self.mutants.iter().filter_map(killer).collect()
    }
}

/// A stored routine, ready to run on today's code.
pub struct Loaded {
    /// Its position in the subject.
    pub routine: usize,
    /// The values of each parameter, for today's types.
    pub values: Vec<(Schema, Tapes)>,
    pub pool: Pool,
}

impl<'a> Program<'a> {
    fn build(
        context: &Context,
        plan: &'a Plan,
        mut patch: Patch,
        glue: Glue,
    ) -> Result<Program<'a>, BuildError> {
        let executable = plan
            .project
            .build(&plan.krate, &mut patch, &context.control)?;
        glue.check_code(&patch)?;
        Ok(Program {
            plan,
            executable,
            patch,
            glue,
            accepted: RefCell::default(),
        })
    }

    /// A build with neither probes nor mutants.
    pub fn plain(context: &Context, plan: &'a Plan, extra: Extra) -> Result<Program<'a>> {
        let how = if matches!(extra, Extra::Reach) {
            "find the calls that make"
        } else {
            "run the tests of"
        };
        context.status(
            "Building",
            &format!("{} to {how} `{}`", plan.project.name, plan.name),
        );
        let mut editor = Editor::new(&plan.krate);
        let glue = Glue::add(&mut editor, &plan.subject, extra)?;
        Program::build(context, plan, editor.patch, glue).map_err(explain)
    }

    /// Why the compiler would not let a routine be called, if it would not.
    pub fn refusal(&self, routine: usize) -> Option<Error> {
        self.glue
            .routine_error(&self.plan.krate, &self.plan.subject, routine, &self.patch)
    }

    /// The position of a stored routine in the subject.
    pub fn find(&self, set: &TestSet) -> Result<usize> {
        let routines = &self.plan.subject.routines;
        let found = routines.iter().position(|routine| {
            routine.name == set.routine && routine.parameters.len() == set.parameters.len()
        });
        let routine =
            found.ok_or_else(|| outdated(set, "the routine is gone, or takes other parameters"))?;
        self.refusal(routine)
            .map_or(Ok(routine), |error| Err(outdated(set, &error.message)))
    }

    /// Of all that decides what a stored routine's tests give today.
    pub fn fingerprint_of(&self, set: &TestSet) -> Result<Fingerprint> {
        Ok(self
            .plan
            .routine_fingerprint(&self.plan.subject.routines[self.find(set)?]))
    }

    /// Starts workers that hold a list of tests, each as its tapes, and gives the tests' numbers.
    pub fn load_listed(
        &self,
        context: &Context,
        routine: usize,
        tests: &[Vec<Vec<u8>>],
    ) -> Result<(Pool, Vec<u64>)> {
        let mut values = vec![
            (Tapes::default(), HashMap::new());
            self.plan.subject.routines[routine].parameters.len()
        ];
        for test in tests {
            for (tape, (tapes, numbers)) in test.iter().zip(&mut values) {
                numbers.entry(tape).or_insert_with(|| {
                    tapes.push(tape);
                    tapes.count() - 1
                });
            }
        }
        let number = |test: &Vec<Vec<u8>>| {
            let mut each = test.iter().zip(&values);
            each.try_fold(0u64, |number, (tape, (tapes, numbers))| {
                number
                    .checked_mul(tapes.count())?
                    .checked_add(numbers[tape])
            })
        };
        let numbers = tests.iter().map(number).collect::<Option<_>>();
        let numbers = numbers.ok_or_else(|| {
            Error::usage("these tests have too many parameters to be run as one list")
        })?;
        let tapes: Vec<&Tapes> = values.iter().map(|each| &each.0).collect();
        Ok((
            Pool::start(&self.executable, routine, &tapes, &context.control)?,
            numbers,
        ))
    }

    /// A routine would be blamed for a value that a stricter checker rejects. Values that calls make are its own doing.
    fn check_still_valid(
        &self,
        context: &Context,
        set: &TestSet,
        routine: usize,
        values: &[(Schema, Tapes)],
    ) -> Result<()> {
        let (subject, routine) = (&self.plan.subject, &self.plan.subject.routines[routine]);
        if subject.calls.is_some()
            || self.plan.routine_fingerprint(routine) == set.fingerprint
            || !self.accepted.borrow_mut().insert(set.id.clone())
        {
            return Ok(());
        }
        for (parameter, (_, tapes)) in routine
            .parameters
            .iter()
            .zip(values)
            .filter(|own| !subject.inputs[own.0.input].checkers.is_empty())
        {
            let rejected = listed::check(context, self, parameter.input, tapes)?
                .trace_of
                .iter()
                .filter(|own| matches!(own, Err(Rejection::Checker)))
                .count();
            if rejected > 0 {
                return Err(outdated(
                    set,
                    &format!(
                        "the checker now rejects {} of `{}`",
                        repok_model::counted(rejected as u64, "value"),
                        parameter.name
                    ),
                ));
            }
        }
        Ok(())
    }

    /// Starts workers that hold a stored routine's values.
    pub fn load(&self, context: &Context, tests: &Tests) -> Result<Loaded> {
        let (routine, subject) = (self.find(&tests.set)?, &self.plan.subject);
        let mut values = Vec::new();
        for (position, parameter) in subject.routines[routine].parameters.iter().enumerate() {
            let today = check_buildable(
                &self.plan.krate,
                &subject.inputs[parameter.input].ty,
                &parameter.name,
            )?
            .schema;
            let (stored, mut tapes) = (
                &tests.generations[position].schema,
                tests.tapes(position)?.clone(),
            );
            if *stored != today {
                let old = std::mem::take(&mut tapes);
                for value in 0..old.count() {
                    tapes.push(
                        &stored
                            .translate(old.get(value), &today)
                            .map_err(|why| outdated(&tests.set, &why))?,
                    );
                }
            }
            values.push((today, tapes));
        }
        self.check_still_valid(context, &tests.set, routine, &values)?;
        let pool = Pool::start(
            &self.executable,
            routine,
            &values.iter().map(|each| &each.1).collect::<Vec<_>>(),
            &context.control,
        )?;
        Ok(Loaded {
            routine,
            values,
            pool,
        })
    }
}

fn outdated(set: &TestSet, why: &str) -> Error {
    Error::usage(format!(
        "the stored tests of `{}` no longer fit the code: {why}",
        set.routine
    ))
    .help("make them again with `repok generate`")
}

fn is_in_helpers(diagnostic: &Diagnostic) -> bool {
    diagnostic
        .spans
        .iter()
        .any(|span| span.file.contains(&format!("{HELPER_FOLDER}/")))
}

pub(super) fn explain(error: BuildError) -> Error {
    match error {
        BuildError::Other(error) => error,
        BuildError::Stuck(diagnostic) if is_in_helpers(&diagnostic) => {
            let what = if diagnostic
                .spans
                .iter()
                .any(|span| span.file.ends_with("with.rs"))
            {
                "the --with file"
            } else if diagnostic
                .spans
                .iter()
                .any(|span| span.file.ends_with("class.rs"))
            {
                "--prune-by"
            } else if diagnostic
                .spans
                .iter()
                .any(|span| span.file.contains("/computed-"))
            {
                "the code of a `computed` fact"
            } else {
                "a --checker closure"
            };
            Error::usage(format!("{what} does not compile: {}", diagnostic.message))
                .help("it is compiled in the type's module and takes references; a checker returns `bool`, `()` or a `Result`, and a fact an integer")
        }
        BuildError::Stuck(diagnostic) => Error::bug(format!(
            "the crate builds, but not with repok's edits:\n{}",
            diagnostic.rendered.trim_end()
        )),
    }
}
