//! What each thread of the current run is doing, and which of them may run next.
//!
//! Shuttle calls a thread a *task*. Task 0 is the director, which never blocks. It runs only when no
//! other can, so it sees each deadlock before shuttle would panic at it.
//!
//! Time passes only when nothing else can happen. A task that waits with a timeout, or that spins,
//! therefore *rests*: it makes way for all others. One that has rested often counts as blocked.

use repok_runtime::protocol::threads::{Action, Actor, Ends, History, Operation, Step};
use std::cell::RefCell;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::panic::Location;

pub(crate) const DIRECTOR: usize = 0;

/// A task spins if it comes to one operation on one object this often in a call.
const LAPS: u32 = 10;
/// Where calls are run one at a time, a task goes straight on after this many of its rests. A short loop
/// or a `sleep` is part of one call, and must not let another in.
const RESTS_IGNORED: u32 = 40;
const MOST_RESTS: u32 = 60;
/// After this many operations, whatever still runs counts as blocked.
const MOST_POINTS: u32 = 50_000;

pub(crate) type Job = Box<dyn FnOnce()>;

thread_local! {
    static STAGE: RefCell<Stage> = RefCell::default();
}

#[derive(Default)]
pub(crate) struct Stage {
    pub(crate) phase: Phase,
    /// Whether the director is waiting for the others to end or to block.
    pub(crate) is_settling: bool,
    /// Whether the run is one of the orders, in which a call is interrupted only where it must wait.
    pub(crate) is_in_order: bool,
    pub(crate) calls_begun: usize,
    /// Of the first call of a thread to panic: whether another began while it was waiting.
    pub(crate) panics_after_waiting: Option<bool>,
    pub(crate) ends: Ends,
    pub(crate) own_threads: usize,
    pub(crate) was_contended: bool,
    /// The tasks that wait on a condition with a timeout, each with what ends that wait.
    pub(crate) timed_waits: Vec<(usize, Job)>,
    tasks: Vec<Task>,
    log: Vec<Entry>,
    points: u32,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Phase {
    /// One call runs at a time, under one schedule.
    #[default]
    Quiet,
    Together,
    /// The values are dropped, which the crate's own threads may take part in.
    Dropping,
    /// The tasks that are left are abandoned.
    Over,
}

pub(crate) struct Task {
    actor: Actor,
    pub(crate) is_between_calls: bool,
    pub(crate) is_observing: bool,
    pub(crate) has_timed_out: bool,
    is_resting: bool,
    rests: u32,
    /// How often it has come to each operation since it last rested.
    laps: Vec<(Op, u32)>,
    /// The operation that it is in.
    pending: Option<Op>,
}

/// An [`Operation`] that costs nothing to note.
#[derive(Clone, Copy, PartialEq)]
struct Op {
    name: &'static str,
    place: &'static Location<'static>,
    /// The address of the lock or the atomic.
    object: usize,
}

struct Entry {
    actor: Actor,
    phase: Phase,
    event: Event,
}

enum Event {
    Does(Op),
    Other(Action),
}

/// A task that may run next.
#[derive(Clone, Copy)]
pub(crate) struct Candidate {
    pub(crate) task: usize,
    pub(crate) is_preemption: bool,
}

pub(crate) fn with<R>(action: impl FnOnce(&mut Stage) -> R) -> R {
    STAGE.with_borrow_mut(action)
}

pub(crate) fn current_task() -> usize {
    shuttle::current::me().into()
}

pub(crate) fn with_task<R>(action: impl FnOnce(&mut Task) -> R) -> R {
    let task = current_task();
    with(|stage| action(stage.task(task)))
}

/// Adds what the current task does to the history.
pub(crate) fn note(action: Action) {
    let task = current_task();
    with(|stage| stage.note(task, Event::Other(action)));
}

/// Does one of shuttle's operations on an object, and notes the caller's line for it.
#[track_caller]
pub(crate) fn operate<T: ?Sized, R>(name: &'static str, object: &T, act: impl FnOnce() -> R) -> R {
    let op = Op {
        name,
        place: Location::caller(),
        object: std::ptr::from_ref(object).addr(),
    };
    if with_task(|task| task.begin(op)) {
        rest();
    }

    let result = act();
    let task = current_task();
    with(|stage| {
        stage.task(task).pending = None;
        stage.note(task, Event::Does(op));
    });
    result
}

/// Makes way for the other tasks. True if none of them had anything to do.
pub(crate) fn rest() -> bool {
    let is_alone = with(|stage| stage.is_in_order && stage.own_threads == 0);
    let makes_way = with_task(|task| {
        task.rests += 1;
        task.laps.clear();
        task.is_resting = !is_alone || task.rests > RESTS_IGNORED;
        task.is_resting
    });
    if !makes_way {
        return false;
    }

    shuttle::thread::yield_now();
    with_task(|task| std::mem::take(&mut task.has_timed_out))
}

impl Task {
    pub(crate) fn start_call(&mut self) {
        self.is_between_calls = false;
        self.is_observing = false;
        self.rests = 0;
        self.laps.clear();
    }

    /// True if it spins.
    fn begin(&mut self, op: Op) -> bool {
        self.pending = Some(op);
        let Some((_, laps)) = self.laps.iter_mut().find(|(known, _)| *known == op) else {
            self.laps.push((op, 1));
            return false;
        };
        *laps += 1;
        *laps > LAPS
    }
}

impl Stage {
    /// Says who a task is that the director has just started.
    pub(crate) fn cast(&mut self, task: usize, actor: Actor) {
        self.task(task - 1);
        self.add_task(actor);
    }

    pub(crate) fn start_settling(&mut self) {
        self.is_settling = true;
        self.tasks.iter_mut().for_each(|task| task.rests = 0);
    }

    /// Lets the first wait time out that still may, and gives what ends it.
    pub(crate) fn time_out(&mut self) -> Option<Job> {
        let mut waits = self.timed_waits.iter();
        let first = waits.position(|(task, _)| self.tasks[*task].rests < MOST_RESTS)?;
        let (task, end) = self.timed_waits.remove(first);

        self.tasks[task].has_timed_out = true;
        self.tasks[task].rests += 1;
        Some(end)
    }

    /// Those of the `runnable` tasks that may follow the `current` one. The first is no preemption.
    pub(crate) fn candidates(&mut self, runnable: &[usize], current: usize) -> Vec<Candidate> {
        let only = |task| {
            vec![Candidate {
                task,
                is_preemption: false,
            }]
        };
        self.task(runnable.last().copied().unwrap_or(DIRECTOR));
        self.points += 1;
        if !self.is_settling || self.points > MOST_POINTS {
            self.is_settling = false;
            return only(DIRECTOR);
        }

        let mut awake = runnable.to_vec();
        awake.retain(|&task| task != DIRECTOR && !self.tasks[task].is_resting);
        let can_go_on = awake.contains(&current);
        awake.sort_by_key(|&task| task != current);
        let Some(&first) = awake.first() else {
            return only(self.when_idle(runnable));
        };

        // All tasks share one count of panics, so another would seem to be panicking too.
        let running = &self.tasks[current];
        let must_go_on = can_go_on && (running.is_observing || std::thread::panicking());
        if must_go_on || self.phase == Phase::Quiet {
            return only(first);
        }

        // Each order of the calls is free. The crate's own threads are mostly alike, and every order
        // of those would multiply the schedules.
        let is_open = !can_go_on || running.is_between_calls;
        let is_own = |task: usize| matches!(self.tasks[task].actor, Actor::Own { .. });
        let first_own = awake.iter().copied().find(|&task| is_own(task));
        let candidate = |&task: &usize| {
            let is_free = is_open && (!is_own(task) || Some(task) == first_own);
            Candidate {
                task,
                is_preemption: task != first && !is_free,
            }
        };
        awake.iter().map(candidate).collect()
    }

    pub(crate) fn switch(&mut self, current: usize, next: Candidate) {
        if next.is_preemption && current != DIRECTOR {
            self.note(current, Event::Other(Action::IsPreempted));
        }

        // It may do what a resting task is waiting for, unless it is only spinning itself.
        if next.task != DIRECTOR && self.tasks[next.task].rests == 0 {
            let others = self.tasks.iter_mut();
            others.for_each(|task| task.is_resting = false);
        }
    }

    pub(crate) fn into_history(self) -> History {
        let mut objects = Vec::new();
        let mut footprint = DefaultHasher::new();
        let mut steps = Vec::new();
        for Entry {
            actor,
            phase,
            event,
        } in self.log
        {
            let action = match event {
                Event::Does(op) => {
                    // Addresses differ from run to run, and the order of first use does not.
                    if !objects.contains(&op.object) {
                        objects.push(op.object);
                    }
                    let object = objects.iter().position(|&it| it == op.object);
                    (op.place, object).hash(&mut footprint);

                    let operation = op.into();
                    Action::Does { operation }
                }
                Event::Other(action) => action,
            };
            if phase != Phase::Quiet {
                steps.push(Step { actor, action });
            }
        }

        for Task { actor, pending, .. } in self.tasks {
            if let Some(operation) = pending.map(Operation::from) {
                let action = Action::Waits { operation };
                steps.push(Step { actor, action });
            }
        }
        History {
            ends: self.ends,
            steps,
            footprint: footprint.finish(),
            was_contended: self.was_contended,
        }
    }

    /// The task that has rested least, or else the director.
    fn when_idle(&mut self, runnable: &[usize]) -> usize {
        let resting = (runnable.iter().copied())
            .filter(|&task| task != DIRECTOR && self.tasks[task].rests < MOST_RESTS);
        let Some(task) = resting.min_by_key(|&task| self.tasks[task].rests) else {
            self.is_settling = false;
            return DIRECTOR;
        };

        self.tasks[task].is_resting = false;
        self.tasks[task].has_timed_out = true;
        task
    }

    /// A task that the director has not cast is one of the crate's own.
    fn task(&mut self, task: usize) -> &mut Task {
        if self.tasks.is_empty() {
            self.add_task(Actor::Main);
        }
        while self.tasks.len() <= task {
            let number = self.own_threads;
            self.own_threads += 1;
            self.add_task(Actor::Own { number });
        }
        &mut self.tasks[task]
    }

    fn add_task(&mut self, actor: Actor) {
        self.tasks.push(Task {
            actor,
            is_between_calls: false,
            is_observing: false,
            has_timed_out: false,
            is_resting: false,
            rests: 0,
            laps: Vec::new(),
            pending: None,
        });
    }

    fn note(&mut self, task: usize, event: Event) {
        let actor = self.task(task).actor;
        self.log.push(Entry {
            actor,
            phase: self.phase,
            event,
        });
    }
}

impl From<Op> for Operation {
    fn from(op: Op) -> Operation {
        Operation {
            name: op.name.into(),
            file: op.place.file().into(),
            line: op.place.line(),
        }
    }
}
