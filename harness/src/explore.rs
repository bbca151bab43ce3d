//! Spreads one search over worker processes.
//!
//! A worker explores a unit up to a quota, and hands back the rest as several units. Those take its place in one
//! ordered list, and results leave that list at the front. So the values come in the same order, however many
//! workers there are.

use crate::worker::Worker;
use crate::{Control, Executable};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use repok_model::Result;
use repok_model::protocol::{Found, Quest, Reached, Request, Search, Trouble, Unit};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::{Sender, channel};

/// Quotas start small, so that every worker soon has a unit, and double down each line of units.
const FIRST_QUOTA: u64 = 4096;
const LARGEST_QUOTA: u64 = 1 << 20;
/// Workers do not run ahead while this much waits for an earlier unit.
const WAITING_BYTES: usize = 64 << 20;

pub struct Explorers {
    workers: Vec<Worker>,
}

enum Slot {
    Waiting(Unit, u64),
    /// On this worker, with this quota.
    Running(usize, u64),
    Done(Found),
}

/// The CPU time of this process, without its workers.
pub fn own_cpu_seconds() -> f64 {
    getrusage(UsageWho::RUSAGE_SELF)
        .map_or(0.0, |usage| (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}

/// Finds the calls that lead to some values. `None` if calls cannot make the type, or end the process or hang.
pub fn reach(executable: &Executable, quest: Quest, control: &Control) -> Result<Option<Reached>> {
    let loaded = quest.targets.iter().map(|target| target.0.len() as u64 + 128).sum();
    Worker::start(executable, loaded, control)?.reach(quest)
}

impl Explorers {
    pub fn start(executable: &Executable, control: &Control) -> Result<Explorers> {
        Ok(Explorers {
            workers: (0..control.jobs)
                .map(|_| Worker::start(executable, 0, control))
                .collect::<Result<_>>()?,
        })
    }

    /// The candidates that a search is expected to explore, and the values that it is expected to find.
    pub fn estimate(&mut self, search: &Search) -> Result<Result<(f64, f64), Trouble>> {
        self.workers[0].estimate(search)
    }

    /// Calls `take` with what each unit found, in order, until the search ends or `take` breaks off.
    pub fn explore<B>(
        &mut self,
        search: &Search,
        mut take: impl FnMut(Found) -> Result<ControlFlow<B>>,
    ) -> Result<ControlFlow<B>> {
        std::thread::scope(|scope| {
            let ((results, finished), mut inboxes) = (channel(), Vec::new());
            for (number, worker) in self.workers.iter_mut().enumerate() {
                let ((inbox, units), results) = (channel(), results.clone());
                scope.spawn(move || {
                    for (position, (unit, quota)) in units.into_iter().enumerate() {
                        if position == 0 {
                            worker.send(&Request::Open { search: search.clone() });
                        }
                        let _ = results.send((number, worker.explore(unit, quota)));
                    }
                });
                inboxes.push(inbox);
            }
            drop(results);
            let mut idle: Vec<usize> = (0..inboxes.len()).rev().collect();
            let mut slots = VecDeque::from([Slot::Waiting(Unit::default(), FIRST_QUOTA)]);
            loop {
                hand_out(&mut slots, &mut idle, &inboxes);
                let (worker, result) = match slots.pop_front() {
                    None => return Ok(ControlFlow::Continue(())),
                    Some(Slot::Done(found)) => match take(found)? {
                        ControlFlow::Continue(()) => continue,
                        stop => return Ok(stop),
                    },
                    Some(unfinished) => {
                        slots.push_front(unfinished);
                        finished.recv().map_err(|_| repok_model::Error::bug("a search lost its workers"))?
                    }
                };
                let (found, rest) = result?;
                idle.push(worker);
                let own = |(at, slot): (usize, &Slot)| match *slot {
                    Slot::Running(running, quota) if running == worker => Some((at, quota)),
                    _ => None,
                };
                let (at, quota) = slots.iter().enumerate().find_map(own).expect("the worker had a unit");
                slots[at] = Slot::Done(found);
                for unit in rest.into_iter().rev() {
                    slots.insert(at + 1, Slot::Waiting(unit, LARGEST_QUOTA.min(2 * quota)));
                }
            }
        })
    }
}

/// Gives the earliest units to the idle workers.
fn hand_out(slots: &mut VecDeque<Slot>, idle: &mut Vec<usize>, inboxes: &[Sender<(Unit, u64)>]) {
    let size = |slot: &Slot| match slot {
        Slot::Done(found) => {
            let traces = found.traces.iter().map(|trace| trace.0.len() + size_of_val(trace));
            size_of::<Slot>() + found.tapes.0.len() + 4 * found.trace_of_value.len() + traces.sum::<usize>()
        }
        _ => 0,
    };
    let is_crowded = slots.iter().map(size).sum::<usize>() > WAITING_BYTES;
    let open = slots.iter_mut().filter(|slot| !matches!(slot, Slot::Done(_)));
    for slot in open.take(if is_crowded { 1 } else { usize::MAX }) {
        if let Slot::Waiting(unit, quota) = slot {
            let Some(worker) = idle.pop() else { return };
            let _ = inboxes[worker].send((std::mem::take(unit), *quota));
            *slot = Slot::Running(worker, *quota);
        }
    }
}

/// With that of the processes which have ended.
pub fn all_cpu_seconds() -> f64 {
    use nix::sys::time::TimeValLike;
    let children = nix::sys::resource::getrusage(nix::sys::resource::UsageWho::RUSAGE_CHILDREN);
    own_cpu_seconds()
        + children
            .map_or(0.0, |usage| (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6)
}
