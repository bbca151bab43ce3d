//! The functions by which the program takes its inputs and tells what it does. They are declared,
//! each with its meaning, in `runtime/src/symbolic.rs`.
//!
//! To make a parameter, the program calls `open`, and then `number` and `text` as it would read a
//! tape. Afterwards it walks the finished value with `place` and `part`, to say at which address
//! each part has come to lie. That is how choices get their marks with no layout being known.

use super::{Ending, Flow, Machine};
use crate::inputs::{Answer, Place};
use crate::memory::Region;
use crate::term::Value;
use repok_model::protocol::Switch;
use repok_model::rng::mix;
use repok_model::symbolic::Phase;
use std::ops::Range;

/// A result is compared by at most this many bytes.
const LARGEST_RESULT: usize = 4096;
const LONGEST_TRACE: usize = 1 << 20;

/// What the hooks remember during one execution.
pub(super) struct State {
    pub(super) phase: Phase,
    /// The last step, if no outcome has followed it yet.
    pub(super) undecided_step: Option<usize>,
    /// Whether the routine's own code is running, outside `debug_assert!`.
    is_recording: bool,
    mutant: Option<Switch>,
    /// The parameter that is being made, and the position of its next read.
    parameter: usize,
    next_read: usize,
}

impl State {
    pub(super) fn new(mutant: Option<Switch>) -> State {
        State {
            phase: Phase::Idle,
            undecided_step: None,
            is_recording: false,
            mutant,
            parameter: 0,
            next_read: 0,
        }
    }
}

impl<'b> Machine<'_, 'b> {
    /// `name` is without `repok_`. `None` if there is no such hook.
    pub(super) fn hook(&mut self, name: &str, arguments: &[Value]) -> Flow<Option<Value>> {
        let mut result = 0;
        match (name, arguments) {
            ("routine", []) => result = self.routine as u128,
            ("open", &[parameter]) => result = self.open(parameter.bits as usize),
            ("number", &[out]) => self.give_number(out)?,
            ("text", &[len_out]) => result = self.give_text(len_out)?,
            ("place", &[handle, address, size]) => {
                result = self.mark_place(handle, address.bits as u64, size.bits as usize);
            }
            ("part", &[handle, position]) => result = self.part(handle, position.bits as usize),
            ("phase", &[phase]) => {
                self.state.phase = *Phase::ALL
                    .get(phase.bits as usize)
                    .ok_or(Ending::Rejected)?;
                self.state.is_recording = self.state.phase == Phase::Routine;
            }
            ("record", &[is_on]) => {
                result = self.state.is_recording.into();
                self.state.is_recording = is_on.bits != 0;
            }
            ("require", &[holds]) => {
                let holds = self.narrow_int(holds, 1)?;
                if !self.branch(holds) {
                    return Err(self.failure());
                }
            }
            ("took", &[outcome]) => self.took(outcome),
            ("arm", &[site]) => result = self.arm(site.bits).into(),
            ("seen", &[address, size]) => self.note_result(address.bits as u64, size.bits as u64),
            _ => return Ok(None),
        }
        Ok(Some(Value::concrete(result)))
    }

    fn open(&mut self, parameter: usize) -> u128 {
        self.state.parameter = parameter;
        self.state.next_read = 0;
        handle(self.feed.parameters.get(parameter).map(|reads| reads.root))
    }

    fn next_answer(&mut self) -> Flow<&'b Answer> {
        let parameter = self
            .feed
            .parameters
            .get(self.state.parameter)
            .ok_or(Ending::Rejected)?;
        let read = parameter
            .reads
            .get(self.state.next_read)
            .ok_or(Ending::Rejected)?;
        self.state.next_read += 1;

        if let Some(choice) = read.shows {
            self.read_choice(choice);
        }
        Ok(&read.answer)
    }

    fn give_number(&mut self, out: Value) -> Flow {
        match self.next_answer()? {
            Answer::Number(value) => self.store(out, 128, *value),
            Answer::Text(_) => Err(Ending::Rejected),
        }
    }

    /// Puts a text on the heap, and gives its address.
    fn give_text(&mut self, len_out: Value) -> Flow<u128> {
        let Answer::Text(bytes) = self.next_answer()? else {
            return Err(Ending::Rejected);
        };

        let start = self.allocate(Region::Heap, bytes.len(), 1)?.bits;
        for (&byte, address) in bytes.iter().zip(start..) {
            self.store(Value::concrete(address), 8, byte)?;
        }
        self.store(len_out, 64, Value::concrete(bytes.len() as u128))?;
        Ok(start)
    }

    /// Marks the bytes of a place with its choice, and gives the number of its parts.
    fn mark_place(&mut self, handle: Value, address: u64, size: usize) -> u128 {
        let Some(place) = self.place(handle) else {
            return 0;
        };
        if let Some(choice) = place.choice {
            self.program.memory.mark(address, size, choice);
        }
        place.parts.len() as u128
    }

    fn part(&self, whole: Value, position: usize) -> u128 {
        handle(
            self.place(whole)
                .and_then(|place| place.parts.get(position).copied()),
        )
    }

    fn place(&self, handle: Value) -> Option<&'b Place> {
        self.feed.places.get((handle.bits as usize).checked_sub(1)?)
    }

    fn took(&mut self, outcome: Value) {
        let outcome = self.pin(outcome) as u32;

        let run = &mut self.run;
        if let Some(step) = self.state.undecided_step.take() {
            run.steps[step].outcome = Some(outcome);
        }
        run.last_outcome = Some(outcome);

        if self.state.is_recording && run.trace.len() < LONGEST_TRACE {
            run.trace.push(outcome);
        } else if self.state.phase == Phase::Making {
            run.making = mix(run.making + 1) >> 1 ^ u64::from(outcome);
        }
    }

    /// The arm that is switched on at a site. The original's is 0.
    fn arm(&mut self, site: u128) -> u8 {
        match self.state.mutant {
            Some(mutant) if self.state.is_recording && u128::from(mutant.site) == site => {
                self.run
                    .steps_before_mutant
                    .get_or_insert(self.run.steps.len());
                mutant.arm
            }
            _ => 0,
        }
    }

    /// Notes the bytes of a result, and of the blocks on the heap that it leads to.
    fn note_result(&mut self, address: u64, size: u64) {
        let result = address..address.saturating_add(size);
        let mut blocks = vec![result];
        let mut next = 0;
        while let Some(block) = blocks.get(next).cloned() {
            let room = LARGEST_RESULT.saturating_sub(self.run.result_bytes.len());
            for address in block.take(room) {
                let byte = self.program.memory.load(address, 8, self.terms);
                self.run.result_bytes.extend(byte);

                if let Some(target) = self.block_pointed_to(address)
                    && !blocks.contains(&target)
                {
                    blocks.push(target);
                }
            }
            next += 1;
        }
    }

    /// With no types to go by, any aligned word that holds an address in the heap is a pointer.
    fn block_pointed_to(&mut self, address: u64) -> Option<Range<u64>> {
        if !address.is_multiple_of(8) {
            return None;
        }

        let word = self.program.memory.load(address, 64, self.terms)?;
        if word.term.is_symbolic() || !Region::Heap.contains(word.bits as u64) {
            return None;
        }
        self.program.memory.block(word.bits as u64)
    }
}

/// The program knows a place by its position plus one, and 0 stands for none.
fn handle(place: Option<usize>) -> u128 {
    place.map_or(0, |place| place as u128 + 1)
}
