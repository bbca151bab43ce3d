//! Korat's search: run the checker on a candidate, then change the last choice that it read.
//!
//! A *choice* is a part of a value that could be otherwise: a number, a length, a variant, a link.
//! The search notes which choices the checker reads, and in what order. If the checker rejects, it
//! would reject every candidate that agrees on those, so the others need never be varied:
//!
//! ```text
//! fn rep_ok(&self) -> bool { self.a != 0 && self.b == self.c }       each field is 0 or 1
//!
//! a b c   choices read   answer
//! 0 . .   a              rejected, and with it all four candidates that have a = 0
//! 1 0 0   a b c          accepted
//! 1 0 1   a b c          rejected; c has no alternative left, so b changes and c is unread again
//! 1 1 0   a b c          rejected
//! 1 1 1   a b c          accepted
//! ```
//!
//! When the checker accepts, the choices that it did not read are enumerated too, without running
//! it again. The caller drives all this by turns of [`Search::judge`] and [`Search::advance`].
//!
//! [`candidate`] keeps the value and its stack of choices, and [`run`] runs the checker on it.
//! [`sweep`] tallies the dullest candidates. [`estimate`] and [`sample`] walk the same tree at
//! random.

mod candidate;
pub(crate) mod estimate;
mod patience;
mod run;
pub(crate) mod sample;
mod sweep;
mod task;
mod units;

pub(crate) use run::{
    Mishaps, lose_sight, note_overwritten, on_tape, read_at, read_items, set_limits, while_changing,
};
pub(crate) use sweep::{Allowance, Tally};
pub(crate) use task::{Check, Checker, Classifier, Compute, Inspection, Task};

use crate::ending::Ending;
use crate::memory::shadow;
use crate::probe::{self, Position};
use crate::protocol::{Goal, Patience, Remark, Trouble, Unit};
use crate::space::{Node, Space};
use crate::wire::Bytes;
use crate::{allocator, clauses, resume};
use candidate::{Candidate, Narrowing, Setup};
use patience::GENEROUS_STEPS;
use run::{Ran, Way};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Accepted,
    Rejected,
    Diverged,
    /// The candidate is outside the bounds.
    Impossible,
}

/// What [`Search::inspect`] looks for, beside the checker's answer.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scrutiny {
    /// The checker's decisions, which are left with the probes.
    Trace,
    /// Whether the checker changes the value.
    Changes,
    TraceAndChanges,
}

/// One unit of a search, as it is being explored.
pub(crate) struct Search<'a> {
    checker: &'a Checker,
    task: &'a Task<'a>,
    pub(crate) candidate: Candidate,
    /// The first choices, up to this depth, are fixed: their alternatives belong to other units.
    floor: usize,
    pub(crate) patience: Patience,
    /// The last run of the checker, as long as the choices that it read have not changed.
    settled: Option<Settled>,

    /// Whether the choices that the checker did not read stay open in an accepted candidate.
    is_partial: bool,
    has_parts: bool,
    is_pruned: bool,
    is_resumed: bool,
    is_by_class: bool,
    /// Whether the checker could change a value, so that this is worth looking for.
    looks_for_changes: bool,

    /// The decisions of the last run that accepted. `None` unless resumed runs are being traced.
    pub(crate) trace: Option<Vec<u32>>,
    /// The candidates before the one that was last judged, which the caller has to take.
    pub(crate) swept: Tally,
    /// The untracked functions that the checker entered.
    untracked: Vec<u32>,
    /// The first value that the checker changed.
    change: Option<Change>,
    mishaps: Mishaps,
}

/// A run that did not reject. It stands for every candidate that agrees on the choices it read.
#[derive(Clone, Copy)]
struct Settled {
    /// The number of those choices.
    depth: usize,
    /// Whether it ended with no answer, so that each of those candidates has to be judged whole.
    is_blind: bool,
}

/// The tapes of one value.
struct Change {
    before: Vec<u8>,
    after: Vec<u8>,
}

impl<'a> Search<'a> {
    /// Goes to the unit's first candidate. `None` if it has none.
    pub(crate) fn start(task: &'a Task, unit: &Unit) -> Result<Option<Self>, Trouble> {
        let Task {
            checker,
            request,
            shortcuts,
            ..
        } = task;
        let space = &request.space;
        // Another allocator would put a map's values where their reads cannot be seen.
        let is_pruned = request.pruned && (!has_maps(space) || allocator::is_installed());
        let is_resumed = request.resumed && !request.goal.jumps();
        if is_resumed && !resume::set_up() {
            return Err(Trouble::Unsupported);
        }

        clauses::set(&shortcuts.orders);
        // SAFETY: the search borrows the task, and so its checker, for as long as it makes runs.
        unsafe { run::set_computed(&checker.computed) };

        let setup = Setup {
            space,
            kind: checker.kind,
            is_restored: is_resumed && space.is_mutable,
            narrowing: Narrowing::if_needed(space, shortcuts, &request.goal),
        };
        let Some(candidate) = Candidate::new(setup) else {
            return Ok(None);
        };

        let patience = match request.goal {
            Goal::Trial => unit.patience.exhausted(),
            _ => unit.patience,
        };
        // With its clauses in another order, a run does not have the trace of an ordinary one.
        let is_traced = is_resumed && unit.is_dense && shortcuts.orders.is_empty();
        let mut search = Search {
            checker,
            task,
            looks_for_changes: candidate.can_change(),
            candidate,
            floor: unit.floor as usize,
            patience,
            settled: None,
            is_partial: matches!(request.goal, Goal::Bounds | Goal::Part { .. }),
            has_parts: !shortcuts.parts.is_empty(),
            is_pruned,
            is_resumed,
            is_by_class: request.by_class && is_pruned,
            trace: is_traced.then(Vec::new),
            swept: Tally::default(),
            untracked: Vec::new(),
            change: None,
            mishaps: Mishaps::default(),
        };

        // The path's last alternative may not fit the bounds. The unit then starts after it.
        let is_on_path = unit
            .path
            .iter()
            .all(|choice| search.candidate.replay(choice).is_ok());
        Ok((is_on_path || search.advance()).then_some(search))
    }

    /// Judges the current candidate, or a later one if a [`sweep`] tallies those before it. If
    /// it is accepted, all that the goal needs has been read.
    #[inline(always)]
    pub(crate) fn judge(&mut self, allowance: Allowance) -> Result<Answer, Trouble> {
        let is_blind = match self.settled {
            Some(settled) => settled.is_blind,
            None => {
                let is_blind = match self.run_checker(allowance) {
                    Ending::Rejected => return Ok(Answer::Rejected),
                    Ending::Accepted => false,
                    ending => match self.answer_if_cut_short(ending)? {
                        Some(answer) => return Ok(answer),
                        None => true,
                    },
                };
                self.settled = Some(Settled {
                    depth: self.candidate.depth(),
                    is_blind,
                });
                is_blind
            }
        };
        if self.is_partial && !is_blind {
            return Ok(Answer::Accepted);
        }

        Ok(match self.candidate.read_everything() {
            Err(_) => Answer::Impossible,
            Ok(()) if !self.candidate.is_whole() => Answer::Rejected,
            Ok(()) if is_blind => self.inspect(Scrutiny::Changes),
            Ok(()) => Answer::Accepted,
        })
    }

    /// What follows from a run that the checker did not finish. `None` if it needs a whole value.
    #[inline(never)]
    fn answer_if_cut_short(&mut self, ending: Ending) -> Result<Option<Answer>, Trouble> {
        match ending {
            Ending::Diverged => return Ok(Some(Answer::Diverged)),
            Ending::Impossible => return Ok(Some(Answer::Impossible)),
            Ending::TooLarge => return Err(Trouble::TooLarge),
            Ending::Unresumable(function) => return Err(Trouble::Unresumable { function }),
            Ending::Untracked(function) if !self.untracked.contains(&function) => {
                self.untracked.push(function)
            }
            _ => {}
        }
        Ok(None)
    }

    /// Moves to the next candidate. False when the unit has none.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> bool {
        let has_next = self.candidate.advance(self.floor);
        if self
            .settled
            .is_some_and(|settled| self.candidate.depth() <= settled.depth)
        {
            self.settled = None;
        }
        has_next
    }

    /// The tape of a candidate that has been accepted.
    #[inline]
    pub(crate) fn tape(&mut self) -> &[u8] {
        self.candidate.encode()
    }

    /// Whether the candidate differs from the last that was encoded only in small scalars.
    #[inline]
    pub(crate) fn has_same_shape(&self) -> bool {
        self.candidate.has_same_shape()
    }

    /// The number of choices that the checker read of a candidate that has been accepted.
    pub(crate) fn read_depth(&self) -> usize {
        self.settled.map_or(0, |settled| settled.depth)
    }

    /// The class of a candidate that has been accepted, unless the classifier does not finish.
    ///
    /// When pruning by class, this also forgets the choices after the last one that the classifier
    /// read: changing those cannot give another class.
    #[cold]
    pub(crate) fn classify(&mut self) -> Option<Vec<u8>> {
        let classifier = self.task.classifier?;
        classifier.result.borrow_mut().clear();

        let trail_height = self.candidate.watch();
        // SAFETY: a task's classifier is for the type that it searches.
        let Ran { ending, .. } = unsafe {
            run::on_candidate(
                &mut self.candidate,
                &classifier.run,
                Way::Watch,
                GENEROUS_STEPS,
            )
        };
        let read_depth = self.candidate.unwatch(trail_height);
        // A run that was cut short leaves its decisions behind.
        probe::take(&mut Vec::new());

        match ending {
            Ending::Accepted if self.is_by_class => self.candidate.truncate(read_depth),
            Ending::Accepted => {}
            Ending::Untracked(function) if !self.untracked.contains(&function) => {
                self.untracked.push(function)
            }
            _ => self.candidate.renew(),
        }
        (ending == Ending::Accepted).then(|| classifier.result.borrow().bytes.clone())
    }

    /// The position of the first fact that does not hold of a candidate that has been accepted.
    pub(crate) fn broken_fact(&mut self) -> Option<u32> {
        let root = self.candidate.root();
        self.candidate.broken_fact(|wanted| {
            let mut value = None;
            run::on_value(GENEROUS_STEPS, || {
                let compute = &self.checker.computed[wanted.function as usize];
                // SAFETY: these are the candidate, and the owner of the field that the fact names.
                value = Some(unsafe { compute.call(root, wanted.owner) });
                true
            });
            value
        })
    }

    /// The tape of one value that agrees with the choices read so far.
    pub(crate) fn example(&mut self) -> Option<Vec<u8>> {
        let depth = self.candidate.depth();
        let is_possible = self.candidate.read_everything().is_ok();
        let tape = is_possible.then(|| self.candidate.encode().to_vec());
        self.candidate.truncate(depth);
        tape
    }

    /// Builds the candidate as an ordinary value, and runs the checker on that. All of the
    /// candidate must have been read.
    pub(crate) fn inspect(&mut self, scrutiny: Scrutiny) -> Answer {
        let budget = self.patience.budget();
        let has_pointers = self.candidate.has_pointers();
        let looks_for_changes =
            scrutiny != Scrutiny::Trace && self.looks_for_changes && self.change.is_none();

        let tape = self.candidate.encode();
        let mut after = Vec::new();
        let mut inspection = Inspection {
            tape,
            has_pointers,
            is_traced: scrutiny != Scrutiny::Changes,
            after: looks_for_changes.then_some(&mut after),
        };

        let memory = shadow::top();
        let root = self.task.request.space.root;
        let finished = run::on_tape(root, tape, budget, &mut self.mishaps, || {
            (self.checker.on_tape)(&mut inspection)
        });
        // A checker that panics has left recording on.
        probe::set_recording(false);
        // SAFETY: only the value that was just inspected lies above the candidate.
        unsafe { shadow::release(memory) };

        if !after.is_empty() && after != tape {
            self.change = Some(Change {
                before: tape.to_vec(),
                after,
            });
        }

        self.patience.note(finished.map(|run| run.steps));
        match finished {
            Some(run) if run.is_accepted => Answer::Accepted,
            Some(_) => Answer::Rejected,
            None => Answer::Diverged,
        }
    }

    /// What the user should know of how the search has gone.
    pub(crate) fn into_remarks(self) -> Vec<Remark> {
        let mut remarks = Vec::new();
        if self.candidate.has_read_unreached {
            remarks.push(Remark::Unreached);
        }
        if self.candidate.has_cut() {
            remarks.push(Remark::Limited);
        }
        for mishap in self.mishaps.into_iter() {
            remarks.push(Remark::LeftOut { mishap });
        }
        for function in self.untracked {
            remarks.push(Remark::Untracked { function });
        }
        if let Some(Change { before, after }) = self.change {
            remarks.push(Remark::Changed {
                before: Bytes(before),
                after: Bytes(after),
            });
        }
        remarks
    }

    /// Gives the choice at a depth another alternative, forgets the later choices, and judges that.
    /// `None` if the alternative does not fit the bounds.
    fn take(&mut self, depth: usize, alternative: u64) -> Option<Answer> {
        self.candidate.truncate(depth + 1);
        self.candidate
            .choose(alternative)
            .then(|| self.judge_afresh())
    }

    /// Runs the checker from its start, after the choices have been changed at will.
    fn judge_afresh(&mut self) -> Answer {
        self.settled = None;
        // The only trouble that a rerun can meet is a candidate too large for its memory.
        self.judge(Allowance::default())
            .unwrap_or_else(|_| std::panic::resume_unwind(Box::new(shadow::TooLarge)))
    }

    #[inline(always)]
    fn run_checker(&mut self, allowance: Allowance) -> Ending {
        sweep::begin(allowance, self.patience.longest);
        let ending = if self.candidate.has_snapshot() {
            self.run_checker_by(Way::Resume)
        } else {
            self.start_checker()
        };
        self.swept = sweep::end();
        ending
    }

    /// Few runs of a resumed search come here, so this stays out of its loop.
    #[inline(never)]
    fn start_checker(&mut self) -> Ending {
        match self.prepare_start() {
            Ok(way) => self.run_checker_by(way),
            Err(ending) => ending,
        }
    }

    #[inline(always)]
    fn run_checker_by(&mut self, way: Way) -> Ending {
        let budget = self.patience.budget();
        // SAFETY: the candidate was made from this checker's kind. A resumed search has been set
        // up, and goes back only to the snapshots of its own choices.
        let Ran { ending, steps } = unsafe {
            run::on_candidate(&mut self.candidate, &self.checker.on_candidate, way, budget)
        };
        self.patience
            .note((ending != Ending::Diverged).then_some(steps));

        if let Some(trace) = &mut self.trace {
            match ending {
                Ending::Accepted => probe::take(trace),
                Ending::Rejected | Ending::Impossible => {}
                _ => self.trace = None,
            }
            if self.trace.is_some() && probe::has_overflowed() {
                self.trace = None;
            }
        }
        Position::OFF.set();
        ending
    }

    /// Makes the choices that come before the checker's own. An error is how the run would end.
    #[inline(always)]
    fn prepare_start(&mut self) -> Result<Way, Ending> {
        if self.has_parts
            && self
                .candidate
                .read_parts(&self.task.shortcuts.parts)
                .is_err()
        {
            return Err(Ending::Impossible);
        }
        if !self.is_pruned {
            return Err(Ending::NeedsWholeValue);
        }
        if self.candidate.read_root().is_err() {
            return Err(Ending::Impossible);
        }

        if !self.is_resumed {
            return Ok(Way::Rerun);
        }
        if self.trace.is_some() {
            Position::START.set();
        }
        Ok(Way::Start)
    }
}

fn has_maps(space: &Space) -> bool {
    space.nodes.iter().any(Node::is_map)
}
