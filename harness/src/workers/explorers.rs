//! Spreads one search over workers, and over the shards of a command.
//!
//! A search is first *cut* into segments, of which a shard keeps its own. Then the segments are
//! explored by all the workers at once, while an [`Agenda`] keeps their results in order.

use super::agenda::{Agenda, FIRST_QUOTA, Finished, Order, Slot, State};
use super::checkpoint::{Checkpoint, Checkpoints};
use super::worker::{Estimate, Executable, Explored, Worker};
use crate::control::Control;
use repok_model::id::Digest;
use repok_model::protocol::{Found, ReachQuery, Reached, Search, Trouble, Unit};
use repok_model::shard::Shard;
use repok_model::wire::Wire;
use repok_model::{Error, Result};
use std::collections::VecDeque;
use std::ops::ControlFlow;
use std::sync::mpsc::{Receiver, Sender, channel};

/// A search is cut into about this many segments for each shard, since their sizes differ widely.
const SEGMENTS_PER_SHARD: usize = 1024;
const MOST_SEGMENTS: usize = 1 << 16;

/// The bytes that a worker needs for each value that it is to reach, beyond the value's own.
const TARGET_OVERHEAD: u64 = 128;

/// Workers that search for values.
pub struct Explorers {
    workers: Vec<Worker>,
    checkpoints: Checkpoints,
}

/// The segments of a search that are to be explored here.
pub struct Cut {
    slots: VecDeque<Slot>,
    /// The digest of all the segments, those of other shards included. Shards that agree on it have
    /// cut the search at the same places.
    pub digest: String,
}

/// Finds the calls that lead to some values. `None` if calls cannot make the type, and a trouble if
/// they end the process or stall.
pub fn reach(
    executable: &Executable,
    query: ReachQuery,
    control: &Control,
) -> Result<Result<Option<Reached>, Trouble>> {
    let targets = query.targets.iter();
    let loaded = targets
        .map(|target| target.0.len() as u64 + TARGET_OVERHEAD)
        .sum();
    Worker::start(executable, loaded, control)?.reach(query)
}

impl Explorers {
    pub fn start(executable: &Executable, control: &Control) -> Result<Explorers> {
        let workers = Worker::start_many(executable, 0, control)?;
        let checkpoints = Checkpoints::of(executable, control);
        Ok(Explorers {
            workers,
            checkpoints,
        })
    }

    /// Estimates the size of a search without running it.
    pub fn estimate(&mut self, search: &Search, width: u32) -> Result<Result<Estimate, Trouble>> {
        self.workers[0].estimate(search, width)
    }

    /// Without a shard, the search is one segment. With one, it is cut in a way that no clock and
    /// no number of workers affects, so every machine cuts it at the same places.
    pub fn cut(&mut self, search: &Search, shard: Option<Shard>) -> Result<Cut> {
        let mut segments = vec![waiting(Unit::default())];
        if let Some(shard) = shard {
            let worker = &mut self.workers[0];
            worker.open(search);

            let wanted = MOST_SEGMENTS.min(SEGMENTS_PER_SHARD * shard.count as usize);
            if let Some(trouble) = split(worker, &mut segments, wanted)? {
                return Ok(Cut::of_trouble(trouble));
            }
        }

        let units = segments.iter().map(|state| match state {
            State::Waiting(order) => order.unit.to_bytes(),
            _ => Vec::new(),
        });
        let digest = Digest::of(units).finish();

        let slots = (0u32..)
            .zip(segments)
            .map(|(segment, state)| Slot { segment, state })
            .filter(|slot| shard.is_none_or(|shard| shard.has(slot.segment.to_le_bytes())))
            .collect();
        Ok(Cut { slots, digest })
    }

    /// Calls `take` with the segment of each unit and what was found in it, in the order of the
    /// search, until the search ends or `take` breaks off.
    pub fn explore<B>(
        &mut self,
        search: &Search,
        cut: Cut,
        take: impl FnMut(u32, Found) -> Result<ControlFlow<B>>,
    ) -> Result<ControlFlow<B>> {
        let checkpoint = &self
            .checkpoints
            .open(&Digest::of([search.to_bytes(), cut.name()]));
        std::thread::scope(|scope| {
            let (outbox, reports) = channel();
            let mut inboxes = Vec::new();
            for (number, worker) in self.workers.iter_mut().enumerate() {
                let (inbox, orders) = channel();
                let outbox = outbox.clone();
                scope.spawn(move || serve(worker, number, search, checkpoint, orders, outbox));
                inboxes.push(inbox);
            }
            drop(outbox);

            // The threads end when the inboxes are dropped, after this.
            direct(Agenda::new(cut.slots), &inboxes, &reports, take)
        })
    }
}

impl Cut {
    /// What tells it from the cuts of other shards.
    fn name(&self) -> Vec<u8> {
        let segments: Vec<u32> = self.slots.iter().map(|slot| slot.segment).collect();
        segments.to_bytes()
    }

    /// A cut that only reports what went wrong while cutting, on every shard.
    fn of_trouble(found: Found) -> Cut {
        let slot = Slot {
            segment: 0,
            state: State::Done(found),
        };
        Cut {
            slots: [slot].into(),
            digest: String::new(),
        }
    }
}

/// What a worker's thread sends back for each order.
struct Report {
    worker: usize,
    explored: Result<Explored>,
}

fn waiting(unit: Unit) -> State {
    State::Waiting(Order {
        unit,
        quota: FIRST_QUOTA,
    })
}

/// Splits `segments` until there are about `wanted` more. If the worker meets trouble, that ends
/// the splitting, and its result is given.
///
/// A unit is split by exploring one candidate of it, which leaves the rest as several units. Those
/// with the lowest floor go first: they have the fewest choices fixed, so they tend to be largest.
fn split(worker: &mut Worker, segments: &mut Vec<State>, wanted: usize) -> Result<Option<Found>> {
    let floor = |state: &State| match state {
        State::Waiting(order) => Some(order.unit.floor),
        _ => None,
    };

    let mut missing = wanted;
    while missing > 0
        && let Some(lowest) = segments.iter().filter_map(floor).min()
    {
        for state in std::mem::take(segments) {
            match state {
                State::Waiting(Order { unit, .. }) if unit.floor == lowest && missing > 0 => {
                    let Explored { found, rest } = worker.explore(unit, 1)?;
                    if found.trouble.is_some() {
                        return Ok(Some(found));
                    }

                    missing = missing.saturating_sub(rest.len().max(1));
                    segments.push(State::Done(found));
                    segments.extend(rest.into_iter().map(waiting));
                }
                other => segments.push(other),
            }
        }
    }
    Ok(None)
}

/// The thread of one worker. A small search never needs some workers, so the search is opened only
/// with the first order.
fn serve(
    worker: &mut Worker,
    number: usize,
    search: &Search,
    checkpoint: &Checkpoint,
    orders: Receiver<Order>,
    outbox: Sender<Report>,
) {
    for (position, Order { unit, quota }) in orders.into_iter().enumerate() {
        if position == 0 {
            worker.open(search);
        }
        let _ = outbox.send(Report {
            worker: number,
            explored: explore_once(worker, checkpoint, unit, quota),
        });
    }
}

/// Explores a unit, unless an earlier command has.
fn explore_once(
    worker: &mut Worker,
    checkpoint: &Checkpoint,
    unit: Unit,
    quota: u64,
) -> Result<Explored> {
    let request = Digest::of([unit.to_bytes(), quota.to_bytes()]);
    if let Some(explored) = checkpoint.recall(&request) {
        return Ok(explored);
    }

    let explored = worker.explore(unit, quota)?;
    // A stall may be the machine's doing, or the signal's.
    if explored.found.trouble.is_none() {
        checkpoint.note(&request, &explored);
    }
    Ok(explored)
}

/// Keeps the workers busy, and passes each result to `take` once those before it have been passed.
fn direct<B>(
    mut agenda: Agenda,
    inboxes: &[Sender<Order>],
    reports: &Receiver<Report>,
    mut take: impl FnMut(u32, Found) -> Result<ControlFlow<B>>,
) -> Result<ControlFlow<B>> {
    // Workers are taken from the end, so the first is used first.
    let mut idle: Vec<usize> = (0..inboxes.len()).rev().collect();
    while !agenda.is_empty() {
        agenda.hand_out(&mut idle, |worker, order| {
            let _ = inboxes[worker].send(order);
        });

        if let Some(Finished { segment, found }) = agenda.take_front() {
            let flow = take(segment, found)?;
            if flow.is_break() {
                return Ok(flow);
            }
            continue;
        }

        let Ok(report) = reports.recv() else {
            return Err(Error::bug("a search lost its workers"));
        };
        agenda.finish(report.worker, report.explored?);
        idle.push(report.worker);
    }
    Ok(ControlFlow::Continue(()))
}
