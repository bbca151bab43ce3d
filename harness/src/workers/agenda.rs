//! The ordered list that keeps a search's values in one order, however many workers explore it.
//!
//! A *unit* is a stretch of the search tree. A worker explores one up to a quota of candidates, and
//! hands back what it found and the rest of the stretch, as further units. Those take the unit's
//! place in the list, so the list is always in the order of a search by one worker. Results leave
//! it only at the front. Here B ends before A, and has to wait for it:
//!
//! ```text
//! A running   B running                              C waiting
//! A running   B done   B1 waiting   B2 waiting       C waiting    B's worker is given B1
//! A done      B done   B1 running   B2 waiting       C waiting    A leaves the list, then B
//! ```

use super::worker::Explored;
use repok_model::protocol::{Found, Unit};
use std::collections::VecDeque;

/// Quotas start small, so that every worker soon has a unit. The units that are left of one get
/// twice its quota.
pub(super) const FIRST_QUOTA: u64 = 4096;
const LARGEST_QUOTA: u64 = 1 << 20;

/// Workers do not run ahead while results of this size wait for an earlier unit.
const WAITING_BYTES: usize = 64 << 20;

pub(super) struct Agenda {
    slots: VecDeque<Slot>,
}

pub(super) struct Slot {
    /// The part of the search that it stems from. Shards deal out a search by segments.
    pub(super) segment: u32,
    pub(super) state: State,
}

pub(super) enum State {
    Waiting(Order),
    Running { worker: usize, quota: u64 },
    Done(Found),
}

/// A unit, and how many of its candidates a worker is to try.
pub(super) struct Order {
    pub(super) unit: Unit,
    pub(super) quota: u64,
}

/// A slot that has left the list.
pub(super) struct Finished {
    pub(super) segment: u32,
    pub(super) found: Found,
}

impl Agenda {
    pub(super) fn new(slots: VecDeque<Slot>) -> Agenda {
        Agenda { slots }
    }

    /// Gives the earliest waiting units to the `idle` workers, through `send`.
    pub(super) fn hand_out(&mut self, idle: &mut Vec<usize>, send: impl Fn(usize, Order)) {
        // When too much is waiting, only the unit that holds it up may start.
        let waiting_bytes: usize = self.slots.iter().map(Slot::bytes_held).sum();
        let is_crowded = waiting_bytes > WAITING_BYTES;

        for slot in &mut self.slots {
            match &mut slot.state {
                State::Done(_) => continue,
                State::Running { .. } => {}
                State::Waiting(order) => {
                    let Some(worker) = idle.pop() else { return };
                    let unit = std::mem::take(&mut order.unit);
                    let quota = order.quota;
                    send(worker, Order { unit, quota });
                    slot.state = State::Running { worker, quota };
                }
            }
            if is_crowded {
                return;
            }
        }
    }

    /// Takes the first slot off the list if it is done.
    pub(super) fn take_front(&mut self) -> Option<Finished> {
        let Slot { segment, state } = self.slots.pop_front()?;
        if let State::Done(found) = state {
            return Some(Finished { segment, found });
        }

        self.slots.push_front(Slot { segment, state });
        None
    }

    pub(super) fn is_empty(&self) -> bool {
        self.slots.is_empty()
    }

    /// Puts what a worker has found, and the units that it has left, in the place of its unit.
    pub(super) fn finish(&mut self, worker: usize, explored: Explored) {
        let mut slots = self.slots.iter().enumerate();
        let (position, quota) = slots
            .find_map(|(position, slot)| Some((position, slot.quota_on(worker)?)))
            .expect("the worker had a unit");

        let segment = self.slots[position].segment;
        self.slots[position].state = State::Done(explored.found);

        let quota = LARGEST_QUOTA.min(2 * quota);
        for unit in explored.rest.into_iter().rev() {
            let state = State::Waiting(Order { unit, quota });
            self.slots.insert(position + 1, Slot { segment, state });
        }
    }
}

impl Slot {
    /// Its quota, if it is running on this worker.
    fn quota_on(&self, wanted: usize) -> Option<u64> {
        match self.state {
            State::Running { worker, quota } if worker == wanted => Some(quota),
            _ => None,
        }
    }

    /// Roughly the memory that its results take.
    fn bytes_held(&self) -> usize {
        let State::Done(found) = &self.state else {
            return 0;
        };
        let traces = found.traces.iter();
        let traces: usize = traces.map(|trace| trace.0.len() + size_of_val(trace)).sum();
        size_of::<State>() + found.tapes.0.len() + 4 * found.trace_of_value.len() + traces
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::cell::RefCell;

    /// Units and results are told apart by a number.
    fn unit(floor: u32) -> Unit {
        Unit {
            floor,
            ..Unit::default()
        }
    }

    fn explored(mark: u32, rest: &[u32]) -> Explored {
        Explored {
            found: Found {
                trace_of_value: vec![mark],
                ..Found::default()
            },
            rest: rest.iter().copied().map(unit).collect(),
        }
    }

    fn agenda(floors: &[u32]) -> Agenda {
        let slot = |&floor: &u32| Slot {
            segment: floor,
            state: State::Waiting(Order {
                unit: unit(floor),
                quota: 1,
            }),
        };
        Agenda::new(floors.iter().map(slot).collect())
    }

    /// The worker, the unit and the quota of each order.
    fn hand_out(agenda: &mut Agenda, mut idle: Vec<usize>) -> Vec<(usize, u32, u64)> {
        let sent = RefCell::new(Vec::new());
        agenda.hand_out(&mut idle, |worker, order| {
            let floor = order.unit.floor;
            sent.borrow_mut().push((worker, floor, order.quota));
        });
        sent.into_inner()
    }

    fn take_marks(agenda: &mut Agenda) -> Vec<u32> {
        let mut marks = Vec::new();
        while let Some(Finished { found, .. }) = agenda.take_front() {
            marks.extend(found.trace_of_value);
        }
        marks
    }

    #[test]
    fn a_result_waits_for_those_before_it_and_its_rest_comes_next() {
        let mut agenda = agenda(&[1, 2, 3]);
        assert_eq!(hand_out(&mut agenda, vec![1, 0]), [(0, 1, 1), (1, 2, 1)]);

        agenda.finish(1, explored(2, &[21, 22]));
        assert!(take_marks(&mut agenda).is_empty());
        assert_eq!(hand_out(&mut agenda, vec![1]), [(1, 21, 2)]);

        agenda.finish(0, explored(1, &[]));
        assert_eq!(take_marks(&mut agenda), [1, 2]);
        assert_eq!(hand_out(&mut agenda, vec![0]), [(0, 22, 2)]);
    }
}
