//! Runs a search, confirms each value that it finds, and sends the values in chunks with their traces.

use super::Type;
use crate::protocol::{self, Chunk, End, Reply, Searched};
use crate::search::shadow::TooLarge;
use crate::search::{self, Answer, Search};
use crate::{arena, probe, read, steps, sys, wire};
use std::collections::HashMap;
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

const CHUNK_VALUES: usize = 8192;
/// A chunk is sent about this often even if it is empty, to show that the search is alive.
const CHUNK_INTERVAL: Duration = Duration::from_millis(200);
const CANDIDATES_BETWEEN_CLOCKS: u64 = 256;
const CONFIRM_STEPS: u64 = 100_000_000;

pub(super) fn estimate(ty: &Type, request: protocol::Search) -> Reply {
    let found = unless_too_large(|| {
        search::estimate::estimate(&mut Search::start(request.space, ty.kind, &ty.check, request.pruned))
    });
    let (explored, valid) = found.map_or((f64::INFINITY, 0.0), |found| (found.explored, found.valid));
    Reply::Estimate { explored, valid }
}

pub(super) fn generate(
    ty: &Type,
    request: protocol::Search,
    max_explored: u64,
    max_valid: u64,
    mut send: impl FnMut(Chunk) -> io::Result<()>,
) -> io::Result<Searched> {
    let started = sys::cpu_seconds();
    let (mut explored, mut valid, mut diverged) = (0, 0, 0);
    let mut found = Found::default();
    let mut sent = Instant::now();
    read::take_untracked();
    let end = unless_too_large(|| -> io::Result<End> {
        let mut search = Search::start(request.space, ty.kind, &ty.check, request.pruned);
        loop {
            let answer = search.judge();
            explored += u64::from(answer != Answer::Impossible);
            diverged += u64::from(answer == Answer::Diverged);
            if answer == Answer::Accepted {
                if !found.add(ty, &mut search) {
                    return Ok(End::Unconfirmed);
                }
                valid += 1;
            }
            if explored > max_explored || valid > max_valid {
                return Ok(End::Limit);
            }
            let is_due = explored % CANDIDATES_BETWEEN_CLOCKS == 0 && sent.elapsed() > CHUNK_INTERVAL;
            if is_due || found.chunk.traces.len() == CHUNK_VALUES {
                sent = Instant::now();
                send(Chunk { explored, ..std::mem::take(&mut found.chunk) })?;
            }
            if !search.advance() {
                return Ok(End::Exhausted);
            }
        }
    });
    send(Chunk { explored, ..found.chunk })?;
    let mut untracked = read::take_untracked();
    untracked.sort_unstable();
    let end = end.unwrap_or(Ok(End::TooLarge))?;
    Ok(Searched { explored, valid, diverged, end, untracked, cpu_seconds: sys::cpu_seconds() - started })
}

#[derive(Default)]
struct Found {
    chunk: Chunk,
    numbers: HashMap<Vec<u32>, u32>,
    /// The last value's trace, with its number. Neighbours mostly share it.
    last: Option<(Vec<u32>, u32)>,
    tape: Vec<u8>,
    trace: Vec<u32>,
}

impl Found {
    /// Adds the search's current value. False if the checker rejects it when it is built anew.
    fn add(&mut self, ty: &Type, search: &mut Search) -> bool {
        self.tape.clear();
        search.encode(&mut self.tape);
        steps::start(CONFIRM_STEPS);
        arena::set_open(true);
        let confirmed = catch_unwind(AssertUnwindSafe(|| (ty.confirm)(&self.tape))).unwrap_or(false);
        arena::set_open(false);
        steps::stop();
        probe::set_recording(false);
        probe::take(&mut self.trace);
        if confirmed {
            wire::put_bytes(&mut self.chunk.tapes.0, &self.tape);
            let number = self.trace_number();
            self.chunk.traces.push(number);
        }
        confirmed
    }

    fn trace_number(&mut self) -> u32 {
        if let Some((trace, number)) = &self.last
            && *trace == self.trace
        {
            return *number;
        }
        let next = self.numbers.len() as u32;
        let number = *self.numbers.entry(self.trace.clone()).or_insert(next);
        if number == next {
            self.chunk.new_traces.push(self.trace.clone());
        }
        self.last = Some((self.trace.clone(), number));
        number
    }
}

fn unless_too_large<R>(search: impl FnOnce() -> R) -> Option<R> {
    match catch_unwind(AssertUnwindSafe(search)) {
        Ok(result) => Some(result),
        Err(payload) if payload.is::<TooLarge>() => None,
        Err(payload) => resume_unwind(payload),
    }
}
