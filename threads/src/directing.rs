//! Makes the calls of one run: those before, those of the threads, those after, and the drop.
//!
//! The director runs none of the crate's code itself, since any of that may block.

use crate::glue::{Caller, Code, SharedType, Value};
use crate::stage::{self, Job, Phase};
use repok_runtime::concurrent;
use repok_runtime::observe::Sink;
use repok_runtime::protocol::threads::{Action, Actor, Call, End, Scenario};
use repok_runtime::wire::Bytes;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;

thread_local! {
    /// What each task is to do, until it starts. Shuttle wants that to be `Send`, though all its tasks
    /// run on this thread.
    static JOBS: RefCell<Vec<Option<Job>>> = const { RefCell::new(Vec::new()) };
}

/// A scenario, with the code that it names.
pub(crate) struct Test {
    pub(crate) scenario: Scenario,
    pub(crate) ty: SharedType,
    pub(crate) routines: &'static [Code],
}

/// The values of one run.
struct Run {
    test: Rc<Test>,
    shared: Vec<Value>,
    /// The clones that the threads have used. To drop one sooner would be one more call.
    clones: RefCell<Vec<Value>>,
}

pub(crate) fn direct(test: Rc<Test>) {
    // Those of an earlier run hold values that must not be dropped now.
    JOBS.with_borrow_mut(|jobs| jobs.drain(..).for_each(std::mem::forget));
    let has_ended = run_phases(test).is_some();

    // Shuttle would take a task that is left for a deadlock. To abandon the run costs their stacks.
    let may_have_left_tasks = stage::with(|stage| {
        let is_stuck = stage.ends.all().any(|end| *end == End::NeverReturns);
        !has_ended || is_stuck || stage.own_threads > 0
    });
    if may_have_left_tasks {
        set_phase(Phase::Over);
        shuttle::thread::yield_now();
    }
}

/// `None` if the run ends early, because a call has panicked or has not returned.
fn run_phases(test: Rc<Test>) -> Option<()> {
    let scenario = &test.scenario;

    // If the run ends early, its values are leaked. A drop would run the crate's code on the director.
    let run = ManuallyDrop::new(Rc::new(Run::start(test.clone())?));
    for call in &scenario.before {
        has_returned(&run.call_alone(call)).then_some(())?;
    }

    run.run_threads()?;
    stage::with(|stage| stage.ends.all().all(has_returned)).then_some(())?;

    set_phase(Phase::Quiet);
    for call in &scenario.after {
        let end = run.call_alone(call);
        stage::with(|stage| stage.ends.after.push(end));
    }

    set_phase(Phase::Dropping);
    let dropped = alone(move || {
        stage::note(Action::Drops);
        drop(ManuallyDrop::into_inner(run));
    });
    let end = dropped.err().unwrap_or(End::Gives {
        seen: Bytes::default(),
    });
    stage::with(|stage| stage.ends.dropping = Some(end));
    Some(())
}

impl Run {
    fn start(test: Rc<Test>) -> Option<Run> {
        let make = move || {
            let values = 0..test.scenario.values();
            Run {
                shared: Vec::from_iter(values.map(|_| (test.ty.make)(&test.scenario.start))),
                clones: RefCell::default(),
                test,
            }
        };
        alone(make).ok()
    }

    /// `None` if the threads cannot be given their clones.
    fn run_threads(self: &Rc<Run>) -> Option<()> {
        let count = self.test.scenario.threads.len();
        let run = self.clone();
        let clones = alone(move || Vec::from_iter((0..count).map(|_| run.new_clones()))).ok()?;

        stage::with(|stage| {
            stage.ends.has_started = true;
            stage.ends.threads = vec![Vec::new(); count];
        });
        set_phase(Phase::Together);
        for (number, clones) in clones.into_iter().enumerate() {
            let run = self.clone();
            spawn(Actor::Thread { number }, move || {
                run.be_thread(number, clones)
            });
        }
        settle();
        Some(())
    }

    fn be_thread(&self, number: usize, mut clones: Vec<Value>) {
        for (position, call) in self.test.scenario.threads[number].iter().enumerate() {
            if position > 0 {
                stage::with_task(|task| task.is_between_calls = true);
                shuttle::thread::yield_now();
            }

            stage::note(Action::Calls { position });
            let begun = stage::with(|stage| {
                stage.ends.threads[number].push(End::NeverReturns);
                stage.calls_begun += 1;
                stage.calls_begun
            });

            let end = self.call(call, &mut clones);
            stage::with(|stage| {
                if matches!(end, End::Panics { .. }) {
                    stage
                        .panics_after_waiting
                        .get_or_insert(stage.calls_begun > begun);
                }
                stage.ends.threads[number][position] = end;
            });
            stage::note(Action::Ends { position });
        }
        self.clones.borrow_mut().extend(clones);
    }

    fn call_alone(self: &Rc<Run>, call: &Call) -> End {
        let run = self.clone();
        let call = call.clone();
        let ended = alone(move || {
            let mut clones = run.new_clones();
            let end = run.call(&call, &mut clones);
            run.clones.borrow_mut().extend(clones);
            end
        });
        ended.unwrap_or_else(|end| end)
    }

    fn call(&self, call: &Call, clones: &mut [Value]) -> End {
        let mut caller = Caller {
            sink: Sink::default(),
            arguments: &call.arguments,
            is_observed: call.is_observed,
            shared: &self.shared,
            clones,
        };

        stage::with_task(|task| task.start_call());
        let ended = catching(|| self.test.routines[call.routine](&mut caller));
        stage::with_task(|task| task.is_observing = false);

        let seen = concurrent::seen(caller.sink);
        ended.err().unwrap_or(End::Gives { seen })
    }

    fn new_clones(&self) -> Vec<Value> {
        self.shared.iter().filter_map(self.test.ty.clone).collect()
    }
}

fn has_returned(end: &End) -> bool {
    matches!(end, End::Gives { .. })
}

fn catching<R>(job: impl FnOnce() -> R) -> Result<R, End> {
    catch_unwind(AssertUnwindSafe(job)).map_err(|_| End::Panics {
        fault: concurrent::last_panic(),
    })
}

/// Does a job on a new task, and waits until nothing more happens.
fn alone<R: 'static>(job: impl FnOnce() -> R + 'static) -> Result<R, End> {
    let ended = Rc::new(Cell::new(None));
    let place = ended.clone();
    spawn(Actor::Main, move || place.set(Some(catching(job))));

    settle();
    ended.take().unwrap_or(Err(End::NeverReturns))
}

fn spawn(actor: Actor, job: impl FnOnce() + 'static) {
    let position = JOBS.with_borrow_mut(|jobs| {
        jobs.push(Some(Box::new(job)));
        jobs.len() - 1
    });
    let thread = shuttle::thread::spawn(move || {
        let job = JOBS.with_borrow_mut(|jobs| jobs[position].take());
        job.expect("each job is done once")();
    });
    stage::with(|stage| stage.cast(thread.thread().id().into(), actor));
}

/// Waits until every other task has ended or is blocked for good.
fn settle() {
    stage::with(|stage| stage.start_settling());
    shuttle::thread::yield_now();

    while let Some(end_wait) = stage::with(|stage| stage.time_out()) {
        end_wait();
        stage::with(|stage| stage.is_settling = true);
        shuttle::thread::yield_now();
    }
}

fn set_phase(phase: Phase) {
    stage::with(|stage| stage.phase = phase);
}
