//! Runs a test under every schedule with up to so many preemptions, depth first.

use crate::directing::{Test, direct};
use crate::stage::{self, DIRECTOR, Phase};
use repok_runtime::concurrent;
use repok_runtime::protocol::threads::History;
use shuttle::scheduler::{Schedule, Scheduler, Task, TaskId};
use shuttle::{Config, FailurePersistence, MaxSteps, Runner};
use std::cell::RefCell;
use std::panic::catch_unwind;
use std::rc::Rc;
use std::sync::Once;

/// Of one test, at one bound.
const MOST_SCHEDULES: u64 = 4000;
const STACK_SIZE: usize = 1 << 20;

thread_local! {
    /// Shuttle wants to own its scheduler, and is lost with it when a thread of the crate panics.
    static SEARCH: RefCell<Option<Search>> = const { RefCell::new(None) };
}

/// Each choice of a schedule, where there was more than one task to choose.
#[derive(Clone, Default)]
pub(crate) struct Path {
    preemptions: u32,
    choices: Vec<Choice>,
}

#[derive(Clone, Copy)]
struct Choice {
    taken: usize,
    count: usize,
}

#[derive(Default)]
pub(crate) struct Found {
    /// The first schedule to have each of the ends.
    pub(crate) distinct: Vec<(History, Path)>,
    pub(crate) schedules: u64,
    pub(crate) is_whole: bool,
    pub(crate) has_own_threads: bool,
    /// Whether some run has a panic that does not follow a wait for another call.
    pub(crate) panics_alone: bool,
}

struct Search {
    test: Rc<Test>,
    path: Path,
    most_schedules: u64,
    found: Found,
    /// How far the current run has come. `None` before the first.
    progress: Option<Progress>,
}

#[derive(Default)]
struct Progress {
    choices: usize,
    preemptions: u32,
}

pub(crate) fn all(test: &Rc<Test>, preemptions: u32) -> Found {
    let first = Path {
        preemptions,
        choices: Vec::new(),
    };
    search(test, first, MOST_SCHEDULES)
}

pub(crate) fn replay(test: &Rc<Test>, path: &Path) -> History {
    let (history, _) = search(test, path.clone(), 1).distinct.remove(0);
    history
}

fn search(test: &Rc<Test>, path: Path, most_schedules: u64) -> Found {
    keep_panic_hook();
    SEARCH.set(Some(Search {
        test: test.clone(),
        path,
        most_schedules,
        found: Found::default(),
        progress: None,
    }));

    let run_one = || direct(with_search(|search| search.test.clone()));
    while catch_unwind(|| Runner::new(Bounded, config()).run(run_one)).is_err() {
        stage::with(|stage| stage.ends.own_panic = Some(concurrent::last_panic()));
    }
    with_search(|search| std::mem::take(&mut search.found))
}

fn config() -> Config {
    let mut config = Config::new();
    config.stack_size = STACK_SIZE;
    config.failure_persistence = FailurePersistence::None;
    config.max_steps = MaxSteps::None;
    config.silence_warnings = true;
    config
}

/// Shuttle's first run wraps the hook in one that prints a report of each panic.
fn keep_panic_hook() {
    static KEPT: Once = Once::new();
    KEPT.call_once(|| {
        let hook = std::panic::take_hook();
        Runner::new(shuttle::scheduler::RoundRobinScheduler::new(1), config()).run(|| {});
        std::panic::set_hook(hook);
    });
}

fn with_search<R>(action: impl FnOnce(&mut Search) -> R) -> R {
    SEARCH.with_borrow_mut(|search| action(search.as_mut().expect("a search is under way")))
}

struct Bounded;

impl Scheduler for Bounded {
    fn new_execution(&mut self) -> Option<Schedule> {
        with_search(Search::move_on)?;
        let is_in_order = with_search(|search| search.path.preemptions == 0);
        stage::with(|stage| stage.is_in_order = is_in_order);

        // SAFETY: shuttle has ended the last run, and its tasks are gone.
        unsafe { concurrent::start_afresh() };
        Some(Schedule::new(0))
    }

    fn next_task(&mut self, tasks: &[&Task], current: Option<TaskId>, _: bool) -> Option<TaskId> {
        // Shuttle also offers the tasks that might wake for no reason.
        let runnable = tasks.iter().filter(|task| task.runnable());
        let runnable: Vec<usize> = runnable.map(|task| task.id().into()).collect();
        let current = current.map_or(DIRECTOR, usize::from);

        stage::with(|stage| {
            if stage.phase == Phase::Over {
                return None;
            }
            let candidates = stage.candidates(&runnable, current);
            let next = with_search(|search| search.choose(candidates));
            stage.switch(current, next);
            Some(next.task.into())
        })
    }

    fn next_u64(&mut self) -> u64 {
        0
    }
}

impl Search {
    /// Takes in the run that has ended. `None` if no other is to follow.
    fn move_on(&mut self) -> Option<()> {
        let Some(progress) = self.progress.replace(Progress::default()) else {
            return Some(());
        };
        self.path.choices.truncate(progress.choices);

        let stage = stage::with(std::mem::take);
        let found = &mut self.found;
        found.schedules += 1;
        found.has_own_threads |= stage.own_threads > 0;
        found.panics_alone |=
            stage.ends.panic().is_some() && stage.panics_after_waiting != Some(true);
        if (found.distinct.iter()).all(|(known, _)| known.ends != stage.ends) {
            (found.distinct).push((stage.into_history(), self.path.clone()));
        }

        found.is_whole = !self.path.advance();
        (!found.is_whole && found.schedules < self.most_schedules).then_some(())
    }

    fn choose(&mut self, mut candidates: Vec<stage::Candidate>) -> stage::Candidate {
        let progress = self.progress.get_or_insert_default();
        if progress.preemptions == self.path.preemptions {
            candidates.retain(|candidate| !candidate.is_preemption);
        }
        let count = candidates.len();
        if count == 1 {
            return candidates[0];
        }

        if progress.choices == self.path.choices.len() {
            self.path.choices.push(Choice { taken: 0, count });
        }
        // Code that depends on addresses or on hashes may offer other choices than it did before.
        let chosen = candidates[self.path.choices[progress.choices].taken.min(count - 1)];
        progress.choices += 1;
        progress.preemptions += u32::from(chosen.is_preemption);
        chosen
    }
}

impl Path {
    /// Moves to the start of the next schedule. False if there is none.
    fn advance(&mut self) -> bool {
        while let Some(Choice { taken, count }) = self.choices.pop() {
            if taken + 1 < count {
                let taken = taken + 1;
                self.choices.push(Choice { taken, count });
                return true;
            }
        }
        false
    }
}
