//! Explores one unit of a search: it confirms each value that it finds, and notes the checker's trace.

use crate::packing::Packer;
use crate::protocol::{self, Found, Goal, Remark, Reply, Trouble, Unit};
use crate::search::shadow::TooLarge;
use crate::search::{self, Answer, Search, Task};
use crate::shortcuts::TightBounds;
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
/// The attempts at a random value in one go.
const ATTEMPTS: u32 = 16;

pub(super) fn estimate(task: &Task, width: u32) -> Reply {
    let request = protocol::Search {
        resumed: false,
        ..task.request.clone()
    };
    let task = Task {
        request: &request,
        shortcuts: task.shortcuts.clone(),
        ..*task
    };
    let found = within_memory(|| {
        let search = Search::start(&task, &Unit::default())?;
        Ok(search
            .map(|mut search| search::estimate::estimate(&mut search, width))
            .unwrap_or_default())
    });
    let (explored, valid) =
        found.map_or((f64::INFINITY, 0.0), |found| (found.explored, found.valid));
    Reply::Estimate { explored, valid }
}

pub(super) fn explore(task: &Task, unit: &Unit, quota: u64) -> (Found, Vec<Unit>) {
    let (started, mut values) = (sys::cpu_seconds(), Values::default());
    let rest = within_memory(|| {
        let Some(mut search) = Search::start(task, unit)? else {
            return Ok(Vec::new());
        };
        let rest = match task.request.goal {
            Goal::Sample { seed } => values.sample(&mut search, seed, unit),
            _ => values.find(&mut search, task, quota),
        };
        if task.request.goal == Goal::Bounds {
            values.answers.insert(Bytes(values.bounds.to_bytes()));
            values
                .found
                .read_nodes
                .extend(search.candidate.read_nodes());
        }
        let remarks = &mut values.found.remarks;
        remarks.extend(
            search
                .candidate
                .has_read_unreached
                .then_some(Remark::Unreached),
        );
        remarks.extend(search.candidate.has_cut().then_some(Remark::Limited));
        remarks.extend(
            search
                .untracked
                .iter()
                .map(|&function| Remark::Untracked { function }),
        );
        remarks.extend(search.changed.map(|(before, after)| Remark::Changed {
            before: Bytes(before),
            after: Bytes(after),
        }));
        rest
    });
    let (tapes, trouble, cpu_seconds) = (
        Bytes(values.tapes.bytes),
        rest.clone().err(),
        sys::cpu_seconds() - started,
    );
    let answers = Vec::from_iter(values.answers);
    (
        Found {
            tapes,
            answers,
            trouble,
            cpu_seconds,
            ..values.found
        },
        rest.unwrap_or_default(),
    )
}

#[derive(Default)]
struct Values {
    found: Found,
    tapes: Packer,
    answers: BTreeSet<Bytes>,
    bounds: TightBounds,
    /// The position of each trace in `found`.
    numbers: HashMap<Bytes, u32>,
    trace_bytes: usize,
    trace: Vec<u32>,
    /// The last value's trace. Neighbours mostly share it.
    last: Vec<u32>,
}

impl Values {
    /// Gives the units that are left.
    fn find(&mut self, search: &mut Search, task: &Task, quota: u64) -> Result<Vec<Unit>, Trouble> {
        let (started, mut tried, mut next_look) = (Instant::now(), 0, 1);
        let (goal, has_class) = (&task.request.goal, task.class.is_some());
        loop {
            let answer = search.judge()?;
            self.found.explored += u64::from(answer != Answer::Impossible);
            match (answer, goal) {
                (Answer::Rejected | Answer::Impossible, _) => {}
                (Answer::Accepted, Goal::Count | Goal::Trial) => self.found.valid += 1,
                (Answer::Accepted, Goal::Values) => self.add(search)?,
                (Answer::Accepted, Goal::Prefix) => {
                    self.found.explored_at.push(self.found.explored);
                    self.add(search)?
                }
                (Answer::Accepted, _) => self.answer(search, goal),
                (Answer::Diverged, Goal::Trial) => {
                    self.found.diverged += 1;
                    return Ok(Vec::new());
                }
                (Answer::Diverged, _) => self.add_diverged(search),
            }
            if has_class && answer == Answer::Accepted {
                self.answers.extend(search.classify().map(Bytes));
            }
            if !search.advance() {
                return Ok(Vec::new());
            }
            tried += 1;
            if tried == next_look {
                let is_full = self.found.trace_of_value.len() as u64 >= MOST_VALUES
                    || self.tapes.bytes.len() + self.trace_bytes >= MOST_BYTES;
                if is_full || tried >= quota || started.elapsed() > LONGEST_GO {
                    return Ok(search.rest(
                        self.found.trace_of_value.len() as u64 >= DENSE_VALUES.max(tried / 8),
                    ));
                }
                next_look += tried.min(1024);
            }
        }
    }

    fn sample(
        &mut self,
        search: &mut Search,
        seed: u64,
        unit: &Unit,
    ) -> Result<Vec<Unit>, Trouble> {
        for number in unit.floor..unit.floor + ATTEMPTS {
            let count = |search: &mut Search, answer| {
                self.found.explored += u64::from(answer != Answer::Impossible);
                if answer == Answer::Diverged {
                    self.add_diverged(search);
                }
            };
            if search::sample::attempt(search, seed, number.into(), count) {
                self.add(search)?;
            }
        }
        Ok(vec![Unit {
            floor: unit.floor + ATTEMPTS,
            patience: search.patience,
            ..Unit::default()
        }])
    }

    /// Notes what a goal other than the values asks of an accepted candidate.
    #[inline(never)]
    fn answer(&mut self, search: &mut Search, goal: &Goal) {
        self.found.valid += 1;
        match goal {
            Goal::Bounds => search.candidate.widen(&mut self.bounds),
            Goal::Part { fields } => self.answers.extend(
                search
                    .candidate
                    .script(fields)
                    .ok()
                    .map(|script| Bytes(script.to_bytes())),
            ),
            Goal::Fields => {
                self.answers.insert(Bytes(
                    search
                        .candidate
                        .describe_fields(search.read_depth())
                        .to_bytes(),
                ));
            }
            _ if self
                .found
                .remarks
                .iter()
                .any(|remark| matches!(remark, Remark::Contradiction { .. })) => {}
            _ => {
                self.found
                    .remarks
                    .extend(search.broken_fact().map(|fact| Remark::Contradiction {
                        fact,
                        tape: Bytes(search.tape().to_vec()),
                    }))
            }
        }
    }

    #[cold]
    fn add_diverged(&mut self, search: &mut Search) {
        self.found.diverged += 1;
        if self.found.diverged == 1 {
            self.found.remarks.extend(
                search
                    .example()
                    .map(|tape| Remark::Diverged { tape: Bytes(tape) }),
            );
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
            if self.trace != self.last
                && !matches!(self.found.remarks.last(), Some(Remark::Unsteady { .. }))
            {
                self.found.remarks.push(Remark::Unsteady {
                    tape: Bytes(search.tape().to_vec()),
                });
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
            Err(Trouble::Unconfirmed {
                tape: Bytes(search.tape().to_vec()),
            })
        }
    }

    fn number_trace(&mut self) -> u32 {
        std::mem::swap(&mut self.trace, &mut self.last);
        *self
            .numbers
            .entry(Bytes(self.last.to_bytes()))
            .or_insert_with_key(|trace| {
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
