//! Explores one unit of a search: it confirms each value that it finds, and notes the checker's trace.

use super::Type;
use crate::packing::Packer;
use crate::protocol::{self, Found, Remark, Reply, Trouble, Unit};
use crate::search::shadow::TooLarge;
use crate::search::{self, Answer, Search};
use crate::wire::{Bytes, Wire};
use crate::{probe, sys};
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::time::{Duration, Instant};

/// A go at a unit ends at its quota of candidates, or sooner at one of these.
const MOST_VALUES: u64 = 65_536;
const MOST_BYTES: usize = 2 << 20;
const LONGEST_GO: Duration = Duration::from_secs(1);
/// The checker is run a second time on the first values of each go, and then on one in this many.
const SAMPLE: u64 = 256;
/// A go with this many values, and one in eight candidates among them, leaves dense units. In those, a value
/// that differs from the one before only in small scalars keeps the trace of the run that accepted it, and only
/// one in `DENSE_SAMPLE` such values is built anew.
const DENSE_VALUES: u64 = 16_384;
const DENSE_SAMPLE: u64 = 16;

pub(super) fn estimate(ty: &Type, request: &protocol::Search) -> Reply {
    let found = within_memory(|| {
        let search =
            Search::start(&ty.0, &protocol::Search { resumed: false, ..request.clone() }, &Unit::default())?;
        Ok(search.map(|mut search| search::estimate::estimate(&mut search)).unwrap_or_default())
    });
    let (explored, valid) = found.map_or((f64::INFINITY, 0.0), |found| (found.explored, found.valid));
    Reply::Estimate { explored, valid }
}

pub(super) fn explore(ty: &Type, request: &protocol::Search, unit: &Unit, quota: u64) -> Reply {
    let (started, mut values) = (sys::cpu_seconds(), Values::default());
    let rest = within_memory(|| {
        let Some(mut search) = Search::start(&ty.0, request, unit)? else { return Ok(Vec::new()) };
        let rest = values.find(&mut search, request.counts_only, ty.0.class.is_some(), quota);
        let remarks = &mut values.found.remarks;
        remarks.extend(search.has_read_unreached().then_some(Remark::Unreached));
        remarks.extend(search.untracked.iter().map(|&function| Remark::Untracked { function }));
        remarks.extend(
            search
                .changed
                .map(|(before, after)| Remark::Changed { before: Bytes(before), after: Bytes(after) }),
        );
        rest
    });
    let (tapes, trouble, cpu_seconds) =
        (Bytes(values.tapes.bytes), rest.clone().err(), sys::cpu_seconds() - started);
    Reply::Explored {
        found: Found { tapes, classes: Vec::from_iter(values.classes), trouble, cpu_seconds, ..values.found }
            .into(),
        rest: rest.unwrap_or_default(),
    }
}

#[derive(Default)]
struct Values {
    found: Found,
    tapes: Packer,
    classes: BTreeSet<Bytes>,
    /// The position of each trace in `found`.
    numbers: HashMap<Bytes, u32>,
    trace_bytes: usize,
    trace: Vec<u32>,
    /// The last value's trace. Neighbours mostly share it.
    last: Vec<u32>,
}

impl Values {
    /// Gives the units that are left.
    fn find(
        &mut self,
        search: &mut Search,
        counts_only: bool,
        has_class: bool,
        quota: u64,
    ) -> Result<Vec<Unit>, Trouble> {
        let (started, mut tried, mut next_look) = (Instant::now(), 0, 1);
        loop {
            let answer = search.judge()?;
            self.found.explored += u64::from(answer != Answer::Impossible);
            match answer {
                Answer::Accepted if counts_only => self.found.valid += 1,
                Answer::Accepted => self.add(search)?,
                Answer::Diverged => self.add_diverged(search),
                Answer::Rejected | Answer::Impossible => {}
            }
            if has_class && answer == Answer::Accepted {
                self.classes.extend(search.classify().map(Bytes));
            }
            if !search.advance() {
                return Ok(Vec::new());
            }
            tried += 1;
            if tried == next_look {
                let is_full = self.found.trace_of_value.len() as u64 >= MOST_VALUES
                    || self.tapes.bytes.len() + self.trace_bytes >= MOST_BYTES;
                if is_full || tried >= quota || started.elapsed() > LONGEST_GO {
                    return Ok(
                        search.rest(self.found.trace_of_value.len() as u64 >= DENSE_VALUES.max(tried / 8))
                    );
                }
                next_look += tried.min(1024);
            }
        }
    }

    #[cold]
    fn add_diverged(&mut self, search: &mut Search) {
        self.found.diverged += 1;
        if self.found.diverged == 1 {
            self.found.remarks.extend(search.example().map(|tape| Remark::Diverged { tape: Bytes(tape) }));
        }
    }

    #[inline(never)]
    fn add(&mut self, search: &mut Search) -> Result<(), Trouble> {
        let is_trusted = search.has_same_shape() && !self.found.valid.is_multiple_of(DENSE_SAMPLE);
        match &search.trace {
            Some(trace) if is_trusted => self.trace.clone_from(trace),
            _ => self.confirm(search, false)?,
        }
        self.tapes.push(search.tape());
        let number = match self.found.trace_of_value.last() {
            Some(&number) if self.trace == self.last => number,
            _ => self.number_trace(),
        };
        self.found.trace_of_value.push(number);
        if self.found.valid < SAMPLE / 8 || self.found.valid.is_multiple_of(SAMPLE) {
            self.confirm(search, true)?;
            if self.trace != self.last && !matches!(self.found.remarks.last(), Some(Remark::Unsteady { .. }))
            {
                self.found.remarks.push(Remark::Unsteady { tape: Bytes(search.tape().to_vec()) });
            }
        }
        self.found.valid += 1;
        Ok(())
    }

    /// Builds the value anew, and takes the trace of the checker accepting it.
    fn confirm(&mut self, search: &mut Search, is_thorough: bool) -> Result<(), Trouble> {
        let answer = search.inspect(true, is_thorough);
        probe::take(&mut self.trace);
        search.trace.take_if(|trace| *trace != self.trace);
        if answer == Answer::Accepted {
            Ok(())
        } else {
            Err(Trouble::Unconfirmed { tape: Bytes(search.tape().to_vec()) })
        }
    }

    fn number_trace(&mut self) -> u32 {
        std::mem::swap(&mut self.trace, &mut self.last);
        *self.numbers.entry(Bytes(self.last.to_bytes())).or_insert_with_key(|trace| {
            self.trace_bytes += trace.0.len();
            self.found.traces.push(trace.clone());
            self.found.traces.len() as u32 - 1
        })
    }
}

fn within_memory<R>(search: impl FnOnce() -> Result<R, Trouble>) -> Result<R, Trouble> {
    match catch_unwind(AssertUnwindSafe(search)) {
        Ok(result) => result,
        Err(payload) if payload.is::<TooLarge>() => Err(Trouble::TooLarge),
        Err(payload) => resume_unwind(payload),
    }
}
