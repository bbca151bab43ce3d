//! Tests that come as a list, from a file or from the solver, and not as a product of values.

use super::program::Program;
use super::values::Store;
use crate::Context;
use repok_data::Database;
use repok_harness::Pool;
use repok_model::id::Digest;
use repok_model::packing::Packer;
use repok_model::protocol::{Fault, Found, Task};
use repok_model::values::{Generation, Tapes};
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result};

/// The values that are written at a time.
const CHUNK: usize = 4096;
/// The values that workers hold at a time, so that a large file takes them no more memory.
const CHECKED: usize = 16_384;

/// Stores tapes with their traces. `described` has all that does not follow from those, and every outcome.
pub(super) fn store_values<'v>(
    database: &Database,
    described: Generation,
    values: impl Iterator<Item = (&'v [u8], Bytes)>,
    is_standalone: bool,
) -> Result<Generation> {
    let (mut store, mut values, mut count) = (
        Store::new(database, &described.outcomes)?,
        values.peekable(),
        0,
    );
    while values.peek().is_some() {
        let (mut packer, mut found) = (Packer::default(), Found::default());
        for (tape, trace) in values.by_ref().take(CHUNK) {
            packer.push(tape);
            found.trace_of_value.push(found.traces.len() as u32);
            found.traces.push(trace);
        }
        (found.valid, found.tapes) = (found.traces.len() as u64, Bytes(packer.bytes));
        count += found.valid;
        store.add(&found)?;
    }
    let id = store.id(&described.setting, &described.ty, &described.schema);
    let generation = Generation {
        id,
        outcomes: store.outcomes,
        valid: count,
        explored: described.explored.max(count),
        ..described.clone()
    };
    store
        .writer
        .finish(&generation, is_standalone)
        .map(|()| generation)
}

fn no_trace() -> Bytes {
    Bytes(Vec::<u32>::new().to_bytes())
}

/// Numbers names as they first appear.
#[derive(Default)]
pub(super) struct Names {
    pub(super) numbers: std::collections::HashMap<[u64; 2], u32>,
    pub(super) all: repok_model::values::Tapes,
}

impl Names {
    pub(super) fn number(&mut self, name: &[u8]) -> u32 {
        let hash = Digest::wide(name);
        *self
            .numbers
            .entry([hash as u64, (hash >> 64) as u64])
            .or_insert_with(|| {
                self.all.push(name);
                self.all.count() as u32 - 1
            })
    }

    pub(super) fn texts(&self) -> impl Iterator<Item = String> {
        (0..self.all.count()).map(|number| String::from_utf8_lossy(self.all.get(number)).into())
    }
}

#[derive(Clone, Copy)]
pub(super) enum Rejection {
    Checker,
    Fault,
    Precondition,
}

pub(super) struct Checked {
    pub(super) traces: Names,
    /// For each value.
    pub(super) trace_of: Vec<Result<u32, Rejection>>,
}

/// Runs the checkers of one of the subject's inputs.
pub(super) fn check(
    context: &Context,
    program: &Program,
    input: usize,
    tapes: &Tapes,
) -> Result<Checked> {
    let subject = &program.plan.subject;
    program
        .glue
        .input_error(&program.plan.krate, subject, input, &program.patch)
        .map_or(Ok(()), Err)?;
    let (mut traces, mut trace_of) = (Names::default(), Vec::new());
    for first in (0..tapes.count()).step_by(CHECKED) {
        let mut part = Tapes::default();
        (first..tapes.count())
            .take(CHECKED)
            .for_each(|value| part.push(tapes.get(value)));
        Pool::start(
            &program.executable,
            subject.routines.len() + input,
            &[&part],
            &context.control,
        )?
        .label(Task::Path, &(0..part.count()), |_, answer| {
            let rejection = |fault| {
                if matches!(fault, Fault::Checker { .. }) {
                    Rejection::Checker
                } else {
                    Rejection::Fault
                }
            };
            trace_of.push(answer.map(|trace| traces.number(&trace)).map_err(rejection));
        })?;
    }
    Ok(Checked { traces, trace_of })
}

/// From each parameter's value, and its number of values.
pub(super) fn product_index(mut values: impl Iterator<Item = (u64, u64)>) -> Result<u64> {
    let size = values.try_fold((0u64, 1i64), |(index, size), (value, count)| {
        Some((
            index.checked_mul(count)? + value,
            size.checked_mul(count as i64)?,
        ))
    });
    size.map(|own| own.0).ok_or_else(|| {
        Error::usage("these tests have too many different values to be stored as one set")
            .help("split an imported file, or lower --max-queries")
    })
}

impl Checked {
    pub(super) fn trace(&self, value: u32) -> Bytes {
        self.trace_of[value as usize].map_or_else(
            |_| no_trace(),
            |trace| Bytes(self.traces.all.get(trace.into()).into()),
        )
    }
}
