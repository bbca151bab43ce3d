//! Explores one unit of a search, and gathers what the search's goal asks for.
//!
//! A value that is to be stored is first *confirmed*: it is built from its tape as an ordinary
//! value, and the checker runs on that. This guards against any fault in tracking or resuming, and
//! gives the checker's trace, by which suites are reduced.

#![forbid(unsafe_code)]

use crate::memory::shadow::TooLarge;
use crate::packing::Packer;
use crate::protocol::{self, Found, Goal, Remark, Reply, Trouble, Unit};
use crate::search::estimate::Estimate;
use crate::search::{self, Allowance, Answer, Scrutiny, Search, Task};
use crate::shortcuts::TightBounds;
use crate::wire::{Bytes, Wire};
use crate::{panics, probe, sys};
use std::collections::{BTreeSet, HashMap};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::{Duration, Instant};

// A go at a unit ends at its quota of candidates, or sooner at one of these limits.
const MOST_VALUES: u64 = 65_536;
const MOST_BYTES: usize = 2 << 20;
const LONGEST_GO: Duration = Duration::from_secs(1);
/// The most candidates between two looks at those limits.
const LONGEST_STRIDE: u64 = 1024;

/// The checker is run a second time on this many values at the start of each go, to see that it is
/// deterministic and changes nothing. After those, it is on one in `RECHECK_ONE_IN`.
const RECHECK_FIRST: u64 = 32;
const RECHECK_ONE_IN: u64 = 256;

/// A go that finds this many values, at one in eight candidates or more, leaves *dense* units.
/// There, confirming would cost more than searching. So a value that differs from the one before
/// only in small scalars keeps the trace of the run that accepted it, and only one in
/// `DENSE_CONFIRM_ONE_IN` such values is confirmed.
const DENSE_VALUES: u64 = 16_384;
const DENSE_CONFIRM_ONE_IN: u64 = 16;

/// The attempts at a random value in one go.
const ATTEMPTS: u32 = 16;

/// The result of one go at a unit.
pub(super) struct Explored {
    pub(super) found: Found,
    /// What is left of the unit.
    pub(super) rest: Vec<Unit>,
}

pub(super) fn explore(task: &Task, unit: &Unit, quota: u64) -> Explored {
    let started = sys::cpu_seconds();
    let mut harvest = Harvest::default();
    let rest = within_memory(|| harvest.explore(task, unit, quota));

    let mut found = Found {
        cpu_seconds: sys::cpu_seconds() - started,
        tapes: Bytes(harvest.tapes.bytes),
        answers: harvest.answers.into_iter().collect(),
        ..harvest.found
    };
    let rest = rest.unwrap_or_else(|trouble| {
        found.trouble = Some(trouble);
        Vec::new()
    });
    Explored { found, rest }
}

pub(super) fn estimate(task: &Task, width: u32) -> Reply {
    // An estimate jumps about the tree, where snapshots are of no use.
    let request = protocol::Search {
        resumed: false,
        ..task.request.clone()
    };
    let task = Task {
        request: &request,
        shortcuts: task.shortcuts.clone(),
        ..*task
    };

    let estimate = within_memory(|| match Search::start(&task, &Unit::default())? {
        Some(mut search) => Ok(search::estimate::estimate(&mut search, width)),
        None => Ok(Estimate::default()),
    });
    match estimate {
        Ok(Estimate { explored, valid }) => Reply::Estimate { explored, valid },
        Err(_) => Reply::Estimate {
            explored: f64::INFINITY,
            valid: 0.0,
        },
    }
}

/// What one go has found so far.
#[derive(Default)]
struct Harvest {
    found: Found,
    tapes: Packer,
    answers: BTreeSet<Bytes>,
    bounds: TightBounds,
    /// The position of each trace in `found`.
    trace_numbers: HashMap<Bytes, u32>,
    /// The size of all those traces.
    trace_bytes: usize,
    /// The trace of the value that is being added.
    trace: Vec<u32>,
    /// The trace of the last value that was added. Neighbours mostly share it.
    last_trace: Vec<u32>,
}

impl Harvest {
    /// Gives the units that are left.
    fn explore(&mut self, task: &Task, unit: &Unit, quota: u64) -> Result<Vec<Unit>, Trouble> {
        let Some(mut search) = Search::start(task, unit)? else {
            return Ok(Vec::new());
        };

        let rest = match task.request.goal {
            Goal::Sample { seed } => self.sample(&mut search, seed, unit),
            _ => self.enumerate(&mut search, task, quota),
        };

        if task.request.goal == Goal::Bounds {
            self.answers.insert(Bytes(self.bounds.to_bytes()));
            self.found.read_nodes.extend(search.candidate.read_nodes());
        }
        self.found.remarks.extend(search.into_remarks());
        rest
    }

    /// Judges the candidates in order. This is the search's main loop.
    #[inline(never)]
    fn enumerate(
        &mut self,
        search: &mut Search,
        task: &Task,
        quota: u64,
    ) -> Result<Vec<Unit>, Trouble> {
        let started = Instant::now();
        let goal = &task.request.goal;
        let only_counts = matches!(goal, Goal::Count | Goal::Trial) && task.classifier.is_none();
        let mut tried = 0;
        let mut next_look = 1;

        loop {
            let answer = search.judge(Allowance {
                most: next_look - tried - 1,
                includes_accepted: only_counts,
            });
            let swept = std::mem::take(&mut search.swept);
            tried += swept.explored;
            self.found.explored += swept.explored;
            self.found.valid += swept.valid;

            let answer = answer?;
            self.found.explored += u64::from(answer != Answer::Impossible);
            match answer {
                Answer::Rejected | Answer::Impossible => {}
                Answer::Accepted if only_counts => self.found.valid += 1,
                Answer::Accepted => self.add_accepted(search, task)?,
                Answer::Diverged if *goal == Goal::Trial => {
                    self.found.diverged += 1;
                    return Ok(Vec::new());
                }
                Answer::Diverged => self.add_diverged(search),
            }

            if !search.advance() {
                return Ok(Vec::new());
            }

            // Reading the clock costs more than a candidate, so the looks grow further apart.
            tried += 1;
            if tried == next_look {
                let values = self.found.trace_of_value.len() as u64;
                let bytes = self.tapes.bytes.len() + self.trace_bytes;
                let is_full = values >= MOST_VALUES || bytes >= MOST_BYTES;
                if is_full || tried >= quota || started.elapsed() > LONGEST_GO {
                    let is_dense = values >= DENSE_VALUES.max(tried / 8);
                    return Ok(search.rest(is_dense));
                }
                next_look += tried.min(LONGEST_STRIDE);
            }
        }
    }

    /// Gathers what the task asks of a candidate that has been accepted.
    #[inline(never)]
    fn add_accepted(&mut self, search: &mut Search, task: &Task) -> Result<(), Trouble> {
        match &task.request.goal {
            Goal::Count | Goal::Trial => self.found.valid += 1,
            Goal::Values => self.add_value(search)?,
            Goal::Prefix => {
                self.found.explored_at.push(self.found.explored);
                self.add_value(search)?
            }
            goal => self.add_answer(search, goal),
        }

        if task.classifier.is_some() {
            self.answers.extend(search.classify().map(Bytes));
        }
        Ok(())
    }

    /// Makes some attempts at a random value. The unit's `floor` is the number of the first.
    fn sample(
        &mut self,
        search: &mut Search,
        seed: u64,
        unit: &Unit,
    ) -> Result<Vec<Unit>, Trouble> {
        let end = unit.floor + ATTEMPTS;
        for number in unit.floor..end {
            let count = |search: &mut Search, answer| {
                self.found.explored += u64::from(answer != Answer::Impossible);
                if answer == Answer::Diverged {
                    self.add_diverged(search);
                }
            };
            if search::sample::attempt(search, seed, number.into(), count) {
                self.add_value(search)?;
            }
        }

        Ok(vec![Unit {
            floor: end,
            patience: search.patience,
            ..Unit::default()
        }])
    }

    /// Notes what a goal other than the values asks of an accepted candidate.
    fn add_answer(&mut self, search: &mut Search, goal: &Goal) {
        self.found.valid += 1;
        match goal {
            Goal::Bounds => search.candidate.widen(&mut self.bounds),
            Goal::Part { fields } => {
                if let Ok(script) = search.candidate.script(fields) {
                    self.answers.insert(Bytes(script.to_bytes()));
                }
            }
            Goal::Fields => {
                let notes = search.candidate.describe_fields(search.read_depth());
                self.answers.insert(Bytes(notes.to_bytes()));
            }
            _ => self.verify_facts(search),
        }
    }

    /// Remarks on the first value of which a fact does not hold.
    fn verify_facts(&mut self, search: &mut Search) {
        let remarks = &mut self.found.remarks;
        if remarks
            .iter()
            .any(|remark| matches!(remark, Remark::Contradiction { .. }))
        {
            return;
        }

        if let Some(fact) = search.broken_fact() {
            let tape = Bytes(search.tape().to_vec());
            remarks.push(Remark::Contradiction { fact, tape });
        }
    }

    /// Counts a candidate on which the checker diverged, and keeps the first as an example.
    #[cold]
    fn add_diverged(&mut self, search: &mut Search) {
        self.found.diverged += 1;
        if self.found.diverged > 1 {
            return;
        }
        if let Some(tape) = search.example() {
            self.found
                .remarks
                .push(Remark::Diverged { tape: Bytes(tape) });
        }
    }

    /// Stores an accepted candidate, with its trace.
    fn add_value(&mut self, search: &mut Search) -> Result<(), Trouble> {
        let earlier_values = self.found.valid;
        let is_trusted =
            search.has_same_shape() && !earlier_values.is_multiple_of(DENSE_CONFIRM_ONE_IN);
        match &search.trace {
            Some(trace) if is_trusted => self.trace.clone_from(trace),
            _ => self.confirm(search, Scrutiny::Trace)?,
        }

        self.tapes.push(search.tape());
        let trace_number = match self.found.trace_of_value.last() {
            Some(&number) if self.trace == self.last_trace => number,
            _ => self.number_trace(),
        };
        self.found.trace_of_value.push(trace_number);

        if earlier_values < RECHECK_FIRST || earlier_values.is_multiple_of(RECHECK_ONE_IN) {
            self.recheck(search)?;
        }
        self.found.valid += 1;
        Ok(())
    }

    /// Runs the checker once more on the last value, and remarks on it if it goes another way.
    fn recheck(&mut self, search: &mut Search) -> Result<(), Trouble> {
        self.confirm(search, Scrutiny::TraceAndChanges)?;

        let is_reported = matches!(self.found.remarks.last(), Some(Remark::Unsteady { .. }));
        if self.trace != self.last_trace && !is_reported {
            let tape = Bytes(search.tape().to_vec());
            self.found.remarks.push(Remark::Unsteady { tape });
        }
        Ok(())
    }

    /// Builds the value anew, and takes the trace of the checker accepting it.
    fn confirm(&mut self, search: &mut Search, scrutiny: Scrutiny) -> Result<(), Trouble> {
        let answer = search.inspect(scrutiny);
        probe::take(&mut self.trace);

        // After one disagreement, the traces of the search's own runs are not trusted again.
        if search
            .trace
            .as_ref()
            .is_some_and(|trace| *trace != self.trace)
        {
            search.trace = None;
        }

        if answer != Answer::Accepted {
            let tape = Bytes(search.tape().to_vec());
            return Err(Trouble::Unconfirmed { tape });
        }
        Ok(())
    }

    /// Makes the current trace the last one, and gives its position in `found`.
    fn number_trace(&mut self) -> u32 {
        std::mem::swap(&mut self.trace, &mut self.last_trace);

        let entry = self.trace_numbers.entry(Bytes(self.last_trace.to_bytes()));
        *entry.or_insert_with_key(|trace| {
            self.trace_bytes += trace.0.len();
            self.found.traces.push(trace.clone());
            self.found.traces.len() as u32 - 1
        })
    }
}

/// Turns an unwinding into a trouble: a candidate has outgrown its memory, or the user's code has
/// panicked as a part of one was built.
fn within_memory<R>(search: impl FnOnce() -> Result<R, Trouble>) -> Result<R, Trouble> {
    match catch_unwind(AssertUnwindSafe(search)) {
        Ok(result) => result,
        Err(payload) if payload.is::<TooLarge>() => Err(Trouble::TooLarge),
        Err(_) => Err(Trouble::Panicked {
            fault: Box::new(panics::take_last()),
        }),
    }
}
