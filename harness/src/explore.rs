//! Spreads one search over worker processes.
//!
//! A worker explores a unit up to a quota, and hands back the rest as several units. Those take its place in one
//! ordered list, and results leave that list at the front. So the values come in the same order, however many
//! workers there are.

use crate::worker::Worker;
use crate::{Control, Executable};
use repok_model::Result;
use repok_model::id::Digest;
use repok_model::protocol::{Found, ReachQuery, Reached, Request, Search, Trouble, Unit};
use repok_model::shard::Shard;
use repok_model::wire::Wire;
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

/// A search is cut into about this many segments for each shard, since their sizes differ widely.
const SEGMENTS_EACH: usize = 1024;
const MOST_SEGMENTS: usize = 1 << 16;

/// The segments of a search that are to be explored, each with its number.
pub struct Cut {
    slots: VecDeque<(u32, Slot)>,
    /// Of all the segments, those of other shards included.
    pub digest: String,
}

enum Slot {
    Waiting(Unit, u64),
    /// On this worker, with this quota.
    Running(usize, u64),
    Done(Found),
}

/// Finds the calls that lead to some values. `None` if calls cannot make the type, or end the process or hang.
pub fn reach(
    executable: &Executable,
    query: ReachQuery,
    control: &Control,
) -> Result<Option<Reached>> {
    let loaded = query
        .targets
        .iter()
        .map(|target| target.0.len() as u64 + 128)
        .sum();
    Worker::start(executable, loaded, control)?.reach(query)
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
    pub fn estimate(&mut self, search: &Search, width: u32) -> Result<Result<(f64, f64), Trouble>> {
        self.workers[0].estimate(search, width)
    }

    /// Without a shard, the search is one segment. With one, every machine cuts it at the same places: the units that
    /// keep the fewest choices are split, one candidate at a time.
    pub fn cut(&mut self, search: &Search, shard: Option<Shard>) -> Result<Cut> {
        let mut slots = vec![Slot::Waiting(Unit::default(), FIRST_QUOTA)];
        let mut spare = shard.map_or(0, |shard| {
            MOST_SEGMENTS.min(SEGMENTS_EACH * shard.count as usize)
        });
        let floor = |slot: &Slot| {
            if let Slot::Waiting(unit, _) = slot {
                Some(unit.floor)
            } else {
                None
            }
        };
        shard.inspect(|_| {
            self.workers[0].send(&Request::Open {
                search: search.clone(),
            })
        });
        while let Some(lowest) = slots.iter().filter_map(floor).min().filter(|_| spare > 0) {
            for slot in std::mem::take(&mut slots) {
                match slot {
                    Slot::Waiting(unit, _) if unit.floor == lowest && spare > 0 => {
                        let (found, rest) = self.workers[0].explore(unit, 1)?;
                        if found.trouble.is_some() {
                            return Ok(Cut {
                                slots: [(0, Slot::Done(found))].into(),
                                digest: String::new(),
                            });
                        }
                        spare = spare.saturating_sub(rest.len().max(1));
                        slots.push(Slot::Done(found));
                        slots.extend(
                            rest.into_iter()
                                .map(|unit| Slot::Waiting(unit, FIRST_QUOTA)),
                        );
                    }
                    other => slots.push(other),
                }
            }
        }
        let digest = Digest::of(slots.iter().map(|slot| {
            if let Slot::Waiting(unit, _) = slot {
                unit.to_bytes()
            } else {
                Vec::new()
            }
        }))
        .finish();
        let is_own =
            |(number, _): &(u32, Slot)| shard.is_none_or(|shard| shard.has(number.to_le_bytes()));
        Ok(Cut {
            slots: (0..).zip(slots).filter(is_own).collect(),
            digest,
        })
    }

    /// Calls `take` with what each unit found and its segment, in order, until the search ends or `take` breaks off.
    pub fn explore<B>(
        &mut self,
        search: &Search,
        Cut { mut slots, .. }: Cut,
        mut take: impl FnMut(u32, Found) -> Result<ControlFlow<B>>,
    ) -> Result<ControlFlow<B>> {
        std::thread::scope(|scope| {
            let ((results, finished), mut inboxes) = (channel(), Vec::new());
            for (number, worker) in self.workers.iter_mut().enumerate() {
                let ((inbox, units), results) = (channel(), results.clone());
                scope.spawn(move || {
                    for (position, (unit, quota)) in units.into_iter().enumerate() {
                        if position == 0 {
                            worker.send(&Request::Open {
                                search: search.clone(),
                            });
                        }
                        let _ = results.send((number, worker.explore(unit, quota)));
                    }
                });
                inboxes.push(inbox);
            }
            drop(results);
            let mut idle: Vec<usize> = (0..inboxes.len()).rev().collect();

            loop {
                hand_out(&mut slots, &mut idle, &inboxes);
                let (worker, result) = match slots.pop_front() {
                    None => return Ok(ControlFlow::Continue(())),
                    Some((segment, Slot::Done(found))) => match take(segment, found)? {
                        ControlFlow::Continue(()) => continue,
                        stop => return Ok(stop),
                    },
                    Some(unfinished) => {
                        slots.push_front(unfinished);
                        finished
                            .recv()
                            .map_err(|_| repok_model::Error::bug("a search lost its workers"))?
                    }
                };
                let (found, rest) = result?;
                idle.push(worker);
                let own = |(at, (_, slot)): (usize, &(u32, Slot))| match *slot {
                    Slot::Running(running, quota) if running == worker => Some((at, quota)),
                    _ => None,
                };
                let (at, quota) = slots
                    .iter()
                    .enumerate()
                    .find_map(own)
                    .expect("the worker had a unit");
                slots[at].1 = Slot::Done(found);
                for unit in rest.into_iter().rev() {
                    slots.insert(
                        at + 1,
                        (
                            slots[at].0,
                            Slot::Waiting(unit, LARGEST_QUOTA.min(2 * quota)),
                        ),
                    );
                }
            }
        })
    }
}

/// Gives the earliest units to the idle workers.
fn hand_out(
    slots: &mut VecDeque<(u32, Slot)>,
    idle: &mut Vec<usize>,
    inboxes: &[Sender<(Unit, u64)>],
) {
    let size = |(_, slot): &(u32, Slot)| match slot {
        Slot::Done(found) => {
            let traces = found
                .traces
                .iter()
                .map(|trace| trace.0.len() + size_of_val(trace));
            size_of::<Slot>()
                + found.tapes.0.len()
                + 4 * found.trace_of_value.len()
                + traces.sum::<usize>()
        }
        _ => 0,
    };
    let is_crowded = slots.iter().map(size).sum::<usize>() > WAITING_BYTES;
    let open = slots
        .iter_mut()
        .map(|own| &mut own.1)
        .filter(|slot| !matches!(slot, Slot::Done(_)));
    for slot in open.take(if is_crowded { 1 } else { usize::MAX }) {
        if let Slot::Waiting(unit, quota) = slot {
            let Some(worker) = idle.pop() else { return };
            let _ = inboxes[worker].send((std::mem::take(unit), *quota));
            *slot = Slot::Running(worker, *quota);
        }
    }
}
