//! Starts the workers of a [`Program`] on tests: on stored ones, or on a list.

use crate::Context;
use crate::listed::{self, Rejection};
use crate::plan::Plan;
use crate::program::{Program, outdated};
use crate::stored::Tests;
use repok_generator::layout::check_buildable;
use repok_harness::{Control, Executable, Pool};
use repok_model::schema::Schema;
use repok_model::suite::TestSet;
use repok_model::values::Tapes;
use repok_model::{Error, Result, counted};
use std::collections::HashMap;

/// Workers that hold a list of tests.
pub struct LoadedList {
    pub pool: Pool,
    /// The number by which the workers know each test of the list.
    pub numbers: Vec<u64>,
}

/// A stored routine, ready to run on today's code.
pub struct Loaded {
    /// Its position in the subject.
    pub routine: usize,
    /// The stored values of each parameter, for its type as it is today.
    pub values: Vec<Tapes>,
    pub pool: Pool,
}

impl LoadedList {
    /// Starts workers of any build of a subject, for a routine that has `count` parameters.
    pub fn start(
        executable: &Executable,
        routine: usize,
        count: usize,
        tests: &[Vec<Vec<u8>>],
        control: &Control,
    ) -> Result<LoadedList> {
        let mut parameters = vec![Distinct::default(); count];
        for test in tests {
            for (tape, values) in test.iter().zip(&mut parameters) {
                values.add(tape);
            }
        }

        let numbers = tests.iter().map(|test| number_of(test, &parameters));
        let numbers = numbers.collect::<Option<_>>().ok_or_else(|| {
            Error::usage("these tests have too many parameters to be run as one list")
        })?;

        let tapes: Vec<&Tapes> = parameters.iter().map(|values| &values.tapes).collect();
        let pool = Pool::start(executable, routine, &tapes, control)?;
        Ok(LoadedList { pool, numbers })
    }
}

impl Program<'_> {
    /// Starts workers that hold a stored routine's values.
    pub fn load(&self, context: &Context, tests: &Tests) -> Result<Loaded> {
        let Plan { krate, subject, .. } = self.plan;
        let routine = self.find(&tests.set)?;

        let mut values = Vec::new();
        for (position, parameter) in subject.routines[routine].parameters.iter().enumerate() {
            let ty = &subject.inputs[parameter.input].ty;
            let schema = check_buildable(krate, ty, &parameter.name)?.schema;
            values.push(translated(tests, position, &schema)?);
        }
        self.check_still_valid(context, &tests.set, routine, &values)?;

        let tapes: Vec<&Tapes> = values.iter().collect();
        let pool = Pool::start(&self.executable, routine, &tapes, &context.control)?;
        Ok(Loaded {
            routine,
            values,
            pool,
        })
    }

    /// Starts workers that hold a list of tests, each as its tapes.
    ///
    /// Workers know only the product of each parameter's values. So they get the distinct values
    /// of the list, and each test is then one of those combinations.
    pub fn load_listed(
        &self,
        context: &Context,
        routine: usize,
        tests: &[Vec<Vec<u8>>],
    ) -> Result<LoadedList> {
        let count = self.plan.subject.routines[routine].parameters.len();
        LoadedList::start(&self.executable, routine, count, tests, &context.control)
    }

    /// Fails if a checker has become stricter, since the routine would be blamed for the values
    /// that it rejects. Values that calls make are the code's own doing, and are not checked.
    fn check_still_valid(
        &self,
        context: &Context,
        set: &TestSet,
        routine: usize,
        values: &[Tapes],
    ) -> Result<()> {
        let subject = &self.plan.subject;
        let routine = &subject.routines[routine];
        if subject.calls.is_some() || self.plan.routine_fingerprint(routine) == set.fingerprint {
            return Ok(());
        }
        let is_first_time = self.rechecked.borrow_mut().insert(set.id.clone());
        if !is_first_time {
            return Ok(());
        }

        for (parameter, values) in routine.parameters.iter().zip(values) {
            if subject.inputs[parameter.input].checkers.is_empty() {
                continue;
            }
            let checked = listed::check(context, self, parameter.input, values)?;
            let is_rejected = |trace: &&_| matches!(trace, Err(Rejection::Checker));
            let rejected = checked.trace_of.iter().filter(is_rejected).count();
            if rejected > 0 {
                let values = counted(rejected as u64, "value");
                let why = format!("the checker now rejects {values} of `{}`", parameter.name);
                return Err(outdated(set, &why));
            }
        }
        Ok(())
    }
}

/// A parameter's stored values, laid out for `today`, whose fields may be in another order.
pub fn translated(tests: &Tests, parameter: usize, today: &Schema) -> Result<Tapes> {
    let stored_schema = &tests.generations[parameter].schema;
    let stored = tests.tapes(parameter)?;
    if stored_schema == today {
        return Ok(stored.clone());
    }

    let mut tapes = Tapes::default();
    for value in 0..stored.count() {
        let tape = stored_schema.translate(stored.get(value), today);
        tapes.push(&tape.map_err(|why| outdated(&tests.set, &why))?);
    }
    Ok(tapes)
}

/// The distinct values of one parameter, numbered as they first appear.
#[derive(Clone, Default)]
struct Distinct<'a> {
    tapes: Tapes,
    numbers: HashMap<&'a [u8], u64>,
}

impl<'a> Distinct<'a> {
    fn add(&mut self, tape: &'a [u8]) {
        self.numbers.entry(tape).or_insert_with(|| {
            self.tapes.push(tape);
            self.tapes.count() - 1
        });
    }
}

/// A test's number has one digit for each parameter. `None` if it is too large.
fn number_of(test: &[Vec<u8>], parameters: &[Distinct]) -> Option<u64> {
    let mut number: u64 = 0;
    for (tape, values) in test.iter().zip(parameters) {
        let digit = values.numbers[&tape[..]];
        number = number
            .checked_mul(values.tapes.count())?
            .checked_add(digit)?;
    }
    Some(number)
}
