//! Writes a set of values and their traces to the database, and makes the id of the set.
//!
//! The id must be the same however the search was cut into batches, and whatever other code the
//! crate has. So traces are numbered as they first appear, and so are the outcomes in them: if the
//! first two values take the program's outcomes `[40, 7]` and `[40, 9]`, the stored traces are
//! `[0, 1]` and `[0, 2]`.

use crate::found::{each_tape, malformed};
use repok_data::{Database, Retention, ValueWriter};
use repok_model::Result;
use repok_model::id::{Digest, GenerationId};
use repok_model::packing::Packer;
use repok_model::protocol::Found;
use repok_model::values::{Generation, Outcome};
use repok_model::wire::{Bytes, Wire};
use std::collections::HashMap;

/// How many listed values are written at a time.
const CHUNK: usize = 4096;

/// Stores values that come as a list, each as its tape and its encoded trace.
///
/// `described` has every outcome of the program. Its id and its number of values are filled in.
pub fn store_values<'v>(
    database: &Database,
    described: Generation,
    values: impl Iterator<Item = (&'v [u8], Bytes)>,
    retention: Retention,
) -> Result<Generation> {
    let mut store = ValueStore::begin(database, &described.outcomes)?;
    let mut values = values.peekable();
    let mut count = 0;
    while values.peek().is_some() {
        let batch = as_batch(values.by_ref().take(CHUNK));
        count += batch.valid;
        store.add(&batch)?;
    }

    let mut generation = Generation {
        valid: count,
        explored: described.explored.max(count),
        ..described.clone()
    };
    store.finish(&mut generation, retention)?;
    Ok(generation)
}

/// Takes values batch by batch. Its memory grows only with the number of distinct traces.
pub struct ValueStore<'a> {
    database: &'a Database,
    writer: ValueWriter<'a>,
    /// Every outcome of the program.
    program_outcomes: &'a [Outcome],
    /// For each outcome of the program, its stored number, once it has appeared.
    stored_numbers: Vec<Option<u32>>,
    /// For each stored number, the program's number.
    program_numbers: Vec<u32>,
    /// The number of each distinct trace, by its hash. Two halves need less alignment than a
    /// `u128`.
    trace_numbers: HashMap<[u64; 2], u32>,
    tapes_digest: Digest,
    trace_numbers_digest: Digest,
    traces_digest: Digest,
}

impl<'a> ValueStore<'a> {
    pub fn begin(database: &'a Database, program_outcomes: &'a [Outcome]) -> Result<Self> {
        Ok(ValueStore {
            database,
            writer: database.begin_values()?,
            program_outcomes,
            stored_numbers: vec![None; program_outcomes.len()],
            program_numbers: Vec::new(),
            trace_numbers: HashMap::new(),
            tapes_digest: Digest::default(),
            trace_numbers_digest: Digest::default(),
            traces_digest: Digest::default(),
        })
    }

    /// Discards all that was added, and begins again.
    pub fn restart(self) -> Result<Self> {
        self.writer.discard()?;
        ValueStore::begin(self.database, self.program_outcomes)
    }

    pub fn add(&mut self, found: &Found) -> Result<()> {
        if found.valid == 0 {
            return Ok(());
        }
        each_tape(found, |tape| self.tapes_digest.extend(tape))?;

        // A batch lists its distinct traces, and gives each value a position in that list.
        let mut new_traces = Vec::new();
        let mut numbers = Vec::with_capacity(found.traces.len());
        for trace in &found.traces {
            numbers.push(self.number_trace(trace, &mut new_traces)?);
        }
        let positions = found.trace_of_value.iter();
        let of_value: Vec<u32> = positions.map(|&at| numbers[at as usize]).collect();

        let bytes: Vec<u8> = of_value.iter().flat_map(|n| n.to_le_bytes()).collect();
        self.trace_numbers_digest.extend(&bytes);
        self.traces_digest.extend(&new_traces);
        self.writer.add(&found.tapes.0, of_value, &new_traces)
    }

    /// The program's number for each stored outcome.
    pub fn program_numbers(&self) -> &[u32] {
        &self.program_numbers
    }

    /// Fills in the id and the outcomes of `generation`, and stores the values under it.
    pub fn finish(self, generation: &mut Generation, retention: Retention) -> Result<()> {
        let numbers = self.program_numbers.iter();
        generation.outcomes = numbers
            .map(|&number| self.program_outcomes[number as usize].clone())
            .collect();
        generation.id = self.id(generation);
        self.writer.finish(generation, retention)
    }

    fn id(&self, generation: &Generation) -> GenerationId {
        let setting = &generation.setting;
        let mut id = Digest::of([
            &setting.subject,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            &generation.ty,
            &format!("{:?}", generation.schema),
        ]);
        id.add(self.tapes_digest.finish::<String>());
        id.add(self.trace_numbers_digest.finish::<String>());
        id.add(self.traces_digest.finish::<String>());

        // Criteria treat the outcomes of operands apart, so that much of an outcome is in the id.
        let outcomes = generation.outcomes.iter();
        let operands: Vec<u8> = outcomes.map(|outcome| outcome.operand.into()).collect();
        id.add(operands);
        id.finish()
    }

    /// The number of a trace. One that is new is also appended to `new_traces`, renumbered.
    fn number_trace(&mut self, trace: &Bytes, new_traces: &mut Vec<u8>) -> Result<u32> {
        let hash = Digest::wide(&trace.0);
        let halves = [hash as u64, (hash >> 64) as u64];
        let next = self.trace_numbers.len() as u32;
        let number = *self.trace_numbers.entry(halves).or_insert(next);

        if number == next {
            let mut outcomes = Vec::<u32>::from_bytes(&trace.0).ok_or_else(malformed)?;
            for outcome in &mut outcomes {
                *outcome = self.stored_number(*outcome);
            }
            outcomes.put(new_traces);
        }
        Ok(number)
    }

    fn stored_number(&mut self, outcome: u32) -> u32 {
        *self.stored_numbers[outcome as usize].get_or_insert_with(|| {
            self.program_numbers.push(outcome);
            self.program_numbers.len() as u32 - 1
        })
    }
}

/// Listed values in the form in which a worker sends them.
fn as_batch<'v>(values: impl Iterator<Item = (&'v [u8], Bytes)>) -> Found {
    let mut batch = Found::default();
    let mut packer = Packer::default();
    for (tape, trace) in values {
        packer.push(tape);
        batch.trace_of_value.push(batch.traces.len() as u32);
        batch.traces.push(trace);
    }

    batch.valid = batch.traces.len() as u64;
    batch.tapes = Bytes(packer.bytes);
    batch
}
