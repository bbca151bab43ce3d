//! Korat's search: run the checker on a candidate, then change the last choice that it read.

mod candidate;
pub(crate) mod estimate;
pub(crate) mod heap;
mod resume;
mod run;
pub(crate) mod sample;
pub(crate) mod shadow;
mod switch;

pub(crate) use run::{
    Check, Compute, Ending, end_run, is_resuming, is_running, lose_sight, note_overwritten,
    on_value, read_at, read_items, set_limits, while_changing,
};

use crate::observe::Sink;
use crate::probe::{self, Position};
use crate::protocol::{self, Choice, Goal, Patience, Trouble, Unit};
use crate::shape::Kind;
use crate::shortcuts::Shortcuts;
use crate::{allocator, clauses};
use candidate::Candidate;
use run::Way;
use std::cell::RefCell;
use std::rc::Rc;

/// A checker gets this many times the steps of its longest finished run, and at least `MIN_STEPS`.
const STEP_FACTOR: u64 = 100;
const MIN_STEPS: u64 = 20_000;
/// Until this many candidates have diverged, it gets `FIRST_STEPS` too.
const FIRST_DIVERGED: u32 = 8;
const FIRST_STEPS: u64 = 50_000_000;
/// A unit that is cut short gives up this many of its outermost choices as units of their own.
const PIECES: usize = 4;

/// The checkers of one type.
pub(crate) struct Checker {
    pub(crate) kind: &'static Kind,
    /// Runs them on the candidate at an address.
    pub(crate) on_candidate: Box<Check>,
    pub(crate) on_tape: Box<dyn Fn(&mut Inspection) -> bool>,
    pub(crate) computed: Vec<Compute>,
}

/// Writes the class of the candidate at an address to the sink beside it.
pub(crate) type Class = (Box<Check>, Rc<RefCell<Sink>>);

/// A search that a worker has been asked for.
pub(crate) struct Task<'a> {
    pub(crate) checker: &'a Checker,
    pub(crate) class: Option<&'a Class>,
    pub(crate) request: &'a protocol::Search,
    /// Those of the request, which has given them up.
    pub(crate) shortcuts: Rc<Shortcuts>,
}

/// A run of the checkers on an ordinary value.
pub(crate) struct Inspection<'a> {
    pub(crate) tape: &'a [u8],
    /// The user's `Drop` may not be safe on any graph of pointers, so those are never dropped.
    pub(crate) has_pointers: bool,
    pub(crate) is_traced: bool,
    /// Gets the value's tape as the checkers left it.
    pub(crate) after: Option<&'a mut Vec<u8>>,
}

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Answer {
    Accepted,
    Rejected,
    Diverged,
    /// The candidate is outside the bounds.
    Impossible,
}

pub(crate) struct Search<'a> {
    checker: &'a Checker,
    task: &'a Task<'a>,
    pub(crate) candidate: Candidate,
    /// Whether an accepted candidate is left with the fields that the checker did not read undecided.
    is_partial: bool,
    has_parts: bool,
    is_pruned: bool,
    is_resumed: bool,
    is_by_class: bool,
    /// The depth below which no change can alter the checker's run, and whether that accepted or went blind.
    settled: Option<(usize, bool)>,
    /// The choices above this depth belong to other units.
    floor: usize,
    pub(crate) patience: Patience,
    /// Whether to see that the checker leaves values as they were.
    is_watchful: bool,
    /// While resumed runs record their decisions: those of the last run that accepted.
    pub(crate) trace: Option<Vec<u32>>,
    /// The untracked functions that the checker entered.
    pub(crate) untracked: Vec<u32>,
    /// A value that the checker changed, before and after.
    pub(crate) changed: Option<(Vec<u8>, Vec<u8>)>,
}

impl<'a> Search<'a> {
    /// `None` if the unit has no candidate.
    pub(crate) fn start(task: &'a Task, unit: &Unit) -> Result<Option<Self>, Trouble> {
        let Task {
            checker,
            request,
            shortcuts,
            ..
        } = task;
        let (space, is_resumed) = (&request.space, request.resumed && !request.goal.jumps());
        let has_maps = space
            .nodes
            .iter()
            .any(|node| matches!(node, crate::space::Node::Keyed { value: Some(_), .. }));
        // Another allocator would put a map's values where their reads cannot be seen.
        let is_pruned = request.pruned && (!has_maps || allocator::is_installed());
        if is_resumed && !resume::set_up() {
            return Err(Trouble::Unsupported);
        }
        clauses::set(&shortcuts.orders);
        run::set_computed(&checker.computed);
        let Shortcuts {
            facts,
            bounds,
            orders,
            parts,
            keys,
            limit,
        } = &**shortcuts;
        let narrows = !facts.is_empty()
            || !parts.is_empty()
            || bounds.is_some()
            || keys.is_some()
            || limit.is_some();
        let narrowing = (narrows || request.goal == Goal::Bounds)
            .then(|| (shortcuts.clone(), request.goal != Goal::Facts));
        let candidate = Candidate::new(
            space,
            checker.kind,
            is_resumed && space.is_mutable,
            narrowing,
        );
        let Some(candidate) = candidate else {
            return Ok(None);
        };
        let mut patience = unit.patience;
        if request.goal == Goal::Trial {
            patience.diverged = FIRST_DIVERGED;
        }
        let mut search = Search {
            checker,
            task,
            is_partial: matches!(request.goal, Goal::Bounds | Goal::Part { .. }),
            has_parts: !parts.is_empty(),
            is_watchful: candidate.can_change(),
            candidate,
            is_pruned,
            is_resumed,
            is_by_class: request.by_class && is_pruned,
            settled: None,
            floor: unit.floor as usize,
            patience,
            trace: (is_resumed && unit.is_dense && orders.is_empty()).then(Vec::new),
            untracked: Vec::new(),
            changed: None,
        };
        let is_there = unit
            .path
            .iter()
            .all(|choice| search.candidate.replay(choice).is_ok());
        Ok((is_there || search.advance()).then_some(search))
    }

    /// Judges the current candidate. If it is accepted, all of it that the goal needs has been read.
    #[inline(always)]
    pub(crate) fn judge(&mut self) -> Result<Answer, Trouble> {
        let is_blind = match self.settled {
            Some((_, is_blind)) => is_blind,
            None => {
                let ending = self.run_checker();
                match ending {
                    Ending::Rejected => return Ok(Answer::Rejected),
                    Ending::Diverged => return Ok(Answer::Diverged),
                    Ending::Impossible => return Ok(Answer::Impossible),
                    Ending::TooLarge => return Err(Trouble::TooLarge),
                    Ending::Unresumable(function) => return Err(Trouble::Unresumable { function }),
                    Ending::Untracked(function) if !self.untracked.contains(&function) => {
                        self.untracked.push(function)
                    }
                    Ending::Accepted | Ending::Blind | Ending::Untracked(_) => {}
                }
                self.settled
                    .insert((self.candidate.depth(), ending != Ending::Accepted))
                    .1
            }
        };
        if self.is_partial && !is_blind {
            return Ok(Answer::Accepted);
        }
        Ok(match self.candidate.read_everything() {
            Err(_) => Answer::Impossible,
            Ok(()) if !self.candidate.is_whole() => Answer::Rejected,
            Ok(()) if is_blind => self.inspect(false, true),
            Ok(()) => Answer::Accepted,
        })
    }

    /// Moves to the next candidate. False when the unit has none.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> bool {
        let more = self.candidate.advance(self.floor);
        if self
            .settled
            .is_some_and(|(depth, _)| self.candidate.depth() <= depth)
        {
            self.settled = None;
        }
        more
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

    /// Gives the class of a candidate that has been accepted, unless the function that gives it does not finish.
    /// When pruning by class, this also forgets the choices after the last one that the function read: changing
    /// those cannot change its result.
    #[cold]
    pub(crate) fn classify(&mut self) -> Option<Vec<u8>> {
        let (class, sink) = self.task.class?;
        sink.borrow_mut().clear();
        let height = self.candidate.watch();
        let ending = run::on_candidate(&mut self.candidate, &**class, Way::Watch, FIRST_STEPS).0;
        let depth = self.candidate.unwatch(height);
        probe::take(&mut Vec::new());
        match ending {
            Ending::Accepted if self.is_by_class => self.candidate.truncate(depth),
            Ending::Accepted => {}
            Ending::Untracked(function) if !self.untracked.contains(&function) => {
                self.untracked.push(function)
            }
            _ => self.candidate.renew(),
        }
        (ending == Ending::Accepted).then(|| sink.borrow().bytes.clone())
    }

    /// The position of the first fact that does not hold of a candidate that has been accepted.
    pub(crate) fn broken_fact(&mut self) -> Option<u32> {
        let (root, computed) = (self.candidate.root(), &self.checker.computed);
        self.candidate.broken_fact(|wanted| {
            let mut value = None;
            run::on_value(FIRST_STEPS, || {
                value = Some(computed[wanted.function as usize](root, wanted.owner));
                true
            });
            value
        })
    }

    /// The number of choices that the checker read of a candidate that has been accepted.
    pub(crate) fn read_depth(&self) -> usize {
        self.settled.map_or(0, |(depth, _)| depth)
    }

    /// Runs the checker from its start, after the choices have been changed at will.
    fn judge_afresh(&mut self) -> Answer {
        self.settled = None;
        // The only trouble that a rerun can meet is a candidate too large for its memory.
        self.judge()
            .unwrap_or_else(|_| std::panic::resume_unwind(Box::new(shadow::TooLarge)))
    }

    /// Gives the choice at a depth another alternative, forgets the later ones, and judges that.
    fn take(&mut self, depth: usize, alternative: u64) -> Option<Answer> {
        self.candidate.truncate(depth + 1);
        self.candidate
            .choose(alternative)
            .then(|| self.judge_afresh())
    }

    /// The tape of one value that agrees with the choices read so far.
    pub(crate) fn example(&mut self) -> Option<Vec<u8>> {
        let depth = self.candidate.depth();
        let tape = self
            .candidate
            .read_everything()
            .ok()
            .map(|()| self.candidate.encode().to_vec());
        self.candidate.truncate(depth);
        tape
    }

    /// Builds the candidate as an ordinary value, and runs the checker on that. All of it must have been read.
    pub(crate) fn inspect(&mut self, is_traced: bool, is_thorough: bool) -> Answer {
        let (budget, has_pointers, mut after) =
            (self.budget(), self.candidate.has_pointers(), Vec::new());
        let (tape, memory) = (self.candidate.encode(), shadow::top());
        let is_watched = is_thorough && self.is_watchful && self.changed.is_none();
        let mut inspection = Inspection {
            tape,
            has_pointers,
            is_traced,
            after: is_watched.then_some(&mut after),
        };
        let answer = run::on_value(budget, || (self.checker.on_tape)(&mut inspection));
        probe::set_recording(false);
        shadow::release(memory);
        if !after.is_empty() && after != tape {
            self.changed = Some((tape.to_vec(), after));
        }
        self.patience.note(answer.map(|(_, steps)| steps));
        answer.map_or(Answer::Diverged, |(accepted, _)| {
            if accepted {
                Answer::Accepted
            } else {
                Answer::Rejected
            }
        })
    }

    /// The rest of the unit, from the current candidate on, as several units in order.
    pub(crate) fn rest(&self, is_dense: bool) -> Vec<Unit> {
        let path = self.candidate.path();
        let unit = |path: Vec<Choice>, floor: usize| Unit {
            path,
            floor: floor as u32,
            patience: self.patience,
            is_dense,
        };
        let has_more =
            |&depth: &usize| path[depth].alternative + 1 < self.candidate.alternatives(depth);
        let cuts: Vec<usize> = (self.floor..path.len())
            .filter(has_more)
            .take(if self.is_by_class { 0 } else { PIECES })
            .collect();
        let later = |&depth: &usize| {
            let mut path = path[..=depth].to_vec();
            path[depth].alternative += 1;
            unit(path, depth)
        };
        let first = unit(
            path.clone(),
            cuts.last().map_or(self.floor, |depth| depth + 1),
        );
        [first]
            .into_iter()
            .chain(cuts.iter().rev().map(later))
            .collect()
    }

    #[inline(always)]
    fn run_checker(&mut self) -> Ending {
        let way = match self.is_resumed {
            true if self.candidate.has_snapshot() => Way::Resume,
            _ if self.has_parts
                && self
                    .candidate
                    .read_parts(&self.task.shortcuts.parts)
                    .is_err() =>
            {
                return Ending::Impossible;
            }
            _ if !self.is_pruned => return Ending::Blind,
            _ if self.candidate.read_root().is_err() => return Ending::Impossible,
            true => {
                self.trace.iter().for_each(|_| Position::START.set());
                Way::Start
            }
            false => Way::Rerun,
        };
        let budget = self.budget();
        let (ending, steps) = run::on_candidate(
            &mut self.candidate,
            &*self.checker.on_candidate,
            way,
            budget,
        );
        self.patience
            .note((ending != Ending::Diverged).then_some(steps));
        if let Some(trace) = &mut self.trace {
            match ending {
                Ending::Accepted => probe::take(trace),
                Ending::Rejected | Ending::Impossible => {}
                _ => self.trace = None,
            }
            self.trace.take_if(|_| probe::has_overflowed());
        }
        Position::OFF.set();
        ending
    }

    #[inline(always)]
    fn budget(&self) -> u64 {
        let least = if self.patience.diverged < FIRST_DIVERGED {
            FIRST_STEPS
        } else {
            MIN_STEPS
        };
        least.max(self.patience.longest * STEP_FACTOR)
    }
}

impl Patience {
    #[inline(always)]
    fn note(&mut self, steps: Option<u64>) {
        match steps {
            Some(steps) => self.longest = self.longest.max(steps),
            None => self.diverged = self.diverged.saturating_add(1),
        }
    }
}
