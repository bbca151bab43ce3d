//! Checks and numbers tests that come as a list, from a file or from the solver.
//!
//! Generated tests are the whole product of their parameters' values. Listed tests are stored in
//! the same way: as the product of the values that occur in them, narrowed to its *members*.

use crate::Context;
use crate::names::Names;
use crate::program::Program;
use repok_harness::Pool;
use repok_model::protocol::{Fault, Task};
use repok_model::values::Tapes;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result};

/// Workers get this many values at a time, so that a large file takes them no more memory.
const BATCH: usize = 16_384;

/// Why a listed test is none.
#[derive(Clone, Copy)]
pub enum Rejection {
    Checker,
    /// A value cannot be built, or its checker does not return.
    Fault,
    Precondition,
}

/// What the checkers made of some values.
pub struct Checked {
    traces: Names,
    /// For each value, the number of its trace.
    pub trace_of: Vec<Result<u32, Rejection>>,
}

impl Checked {
    /// The encoded trace of a value. That of a rejected one is empty.
    pub fn trace(&self, value: u32) -> Bytes {
        match self.trace_of[value as usize] {
            Ok(trace) => Bytes(self.traces.get(trace).into()),
            Err(_) => Bytes(Vec::<u32>::new().to_bytes()),
        }
    }
}

/// Runs the checkers of one of the subject's inputs on these values.
pub fn check(context: &Context, program: &Program, input: usize, tapes: &Tapes) -> Result<Checked> {
    let krate = &program.plan.krate;
    let subject = &program.plan.subject;
    if let Some(error) = program
        .glue
        .input_error(krate, subject, input, &program.patch)
    {
        return Err(error);
    }

    // After the routines, the worker has one for each input, which only builds and checks a value.
    let routine = subject.routines.len() + input;
    let mut traces = Names::default();
    let mut trace_of = Vec::new();
    for first in (0..tapes.count()).step_by(BATCH) {
        let mut batch = Tapes::default();
        for value in (first..tapes.count()).take(BATCH) {
            batch.push(tapes.get(value));
        }

        let mut pool = Pool::start(&program.executable, routine, &[&batch], &context.control)?;
        pool.label(Task::Path, &(0..batch.count()), |_, answer| {
            trace_of.push(match answer {
                Ok(trace) => Ok(traces.number(&trace)),
                Err(Fault::Checker { .. }) => Err(Rejection::Checker),
                Err(_) => Err(Rejection::Fault),
            });
        })?;
    }
    Ok(Checked { traces, trace_of })
}

/// The number of a test in a product, from the number of each of its `values` and the `counts` of
/// its parameters' values. The last parameter varies fastest: with counts 3 and 10, the values 2
/// and 7 are test 27.
pub fn product_index(values: impl IntoIterator<Item = u32>, counts: &[u64]) -> Result<u64> {
    let too_many = || {
        Error::usage("these tests have too many different values to be stored as one set")
            .help("split an imported file, or lower --max-queries")
    };

    let mut index = 0;
    // The size of the whole product must fit the database's signed integers.
    let mut size: i64 = 1;
    for (value, &count) in values.into_iter().zip(counts) {
        size = size.checked_mul(count as i64).ok_or_else(too_many)?;
        index = index * count + u64::from(value);
    }
    Ok(index)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_parameter_varies_fastest() {
        assert_eq!(product_index([2, 7], &[3, 10]).unwrap(), 27);
    }

    #[test]
    fn a_product_that_the_database_cannot_count_is_refused() {
        assert!(product_index([0, 0], &[1 << 32, 1 << 31]).is_err());
    }
}
