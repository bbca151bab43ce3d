//! The functions of `runtime/src/symbolic.rs`, by which the program takes its inputs and tells what it does.

use super::{Ending, Flow, Machine};
use crate::inputs::Read;
use crate::memory::Region;
use crate::term::Value;
use repok_model::protocol::Switch;
use repok_model::symbolic::Phase;

/// A result is compared by at most this many bytes.
const LARGEST_RESULT: usize = 4096;
const LONGEST_TRACE: usize = 1 << 20;

pub(super) struct State {
    pub(super) phase: Phase,
    /// The last step, if no outcome has followed it yet.
    pub(super) undecided: Option<usize>,
    /// Whether the routine's own code is running, outside `debug_assert!`.
    is_recording: bool,
    mutant: Option<Switch>,
    /// The parameter that is being made, and its next read.
    reading: (usize, usize),
}

impl State {
    pub(super) fn new(mutant: Option<Switch>) -> State {
        State {
            phase: Phase::Idle,
            undecided: None,
            is_recording: false,
            mutant,
            reading: (0, 0),
        }
    }
}

impl<'b> Machine<'_, 'b> {
    /// `None` if there is no such hook.
    pub(super) fn hook(&mut self, name: &str, arguments: &[Value]) -> Flow<Option<Value>> {
        let bits = match (name, arguments) {
            ("routine", []) => self.routine as u128,
            ("open", [parameter]) => {
                self.state.reading = (parameter.bits as usize, 0);
                self.feed
                    .parameters
                    .get(parameter.bits as usize)
                    .map_or(0, |own| own.place as u128 + 1)
            }
            ("phase", [phase]) => {
                self.state.phase = *Phase::ALL
                    .get(phase.bits as usize)
                    .ok_or(Ending::Rejected)?;
                self.state.is_recording = self.state.phase == Phase::Routine;
                0
            }
            ("record", [is_on]) => {
                std::mem::replace(&mut self.state.is_recording, is_on.bits != 0).into()
            }
            ("require", &[holds]) => {
                let holds = self.resize((32, 1), false, holds);
                self.branch(holds)
                    .then_some(0)
                    .ok_or_else(|| self.failure(0))?
            }
            ("took", &[outcome]) => {
                let outcome = self.pin(outcome, 32) as u32;
                self.took(outcome);
                0
            }
            ("arm", [site]) => {
                let mutant = self
                    .state
                    .mutant
                    .filter(|own| self.state.is_recording && u128::from(own.site) == site.bits);
                self.run.at_mutant = self.run.at_mutant.or(mutant.map(|_| self.run.steps.len()));
                mutant.map_or(0, |own| own.arm.into())
            }
            ("number", &[out]) => match self.read()? {
                Read::Number(value) => self.store(out, 128, *value).map(|()| 0)?,
                Read::Text(_) => return Err(Ending::Rejected),
            },
            ("text", &[out]) => {
                let Read::Text(bytes) = self.read()? else {
                    return Err(Ending::Rejected);
                };
                let start = self.allocate(Region::Heap, bytes.len(), 1)?.bits;
                bytes
                    .iter()
                    .zip(start..)
                    .try_for_each(|(&byte, address)| self.store(Value::of(address), 8, byte))?;
                self.store(out, 64, Value::of(bytes.len() as u128))
                    .map(|()| start)?
            }
            ("place", [place, address, size]) => {
                let choice = self
                    .feed
                    .places
                    .get((place.bits as usize).wrapping_sub(1))
                    .and_then(|own| own.choice);
                choice.into_iter().for_each(|choice| {
                    self.program
                        .memory
                        .mark(address.bits as u64, size.bits as usize, choice as u32)
                });
                self.feed
                    .places
                    .get((place.bits as usize).wrapping_sub(1))
                    .map_or(0, |own| own.parts.len() as u128)
            }
            ("part", [place, position]) => {
                let parts = self
                    .feed
                    .places
                    .get((place.bits as usize).wrapping_sub(1))
                    .map(|own| &own.parts);
                parts
                    .and_then(|parts| parts.get(position.bits as usize))
                    .map_or(0, |&part| part as u128 + 1)
            }
            ("seen", [address, size]) => {
                self.see(address.bits as u64, size.bits as u64);
                0
            }
            _ => return Ok(None),
        };
        Ok(Some(Value::of(bits)))
    }

    fn read(&mut self) -> Flow<&'b Read> {
        let (parameter, position) = self.state.reading;
        let (read, choice) = self
            .feed
            .parameters
            .get(parameter)
            .and_then(|own| own.reads.get(position))
            .ok_or(Ending::Rejected)?;
        self.state.reading.1 += 1;
        choice.iter().for_each(|&choice| self.read_choice(choice));
        Ok(read)
    }

    fn took(&mut self, outcome: u32) {
        let run = &mut self.run;
        self.state
            .undecided
            .take()
            .into_iter()
            .for_each(|step| run.steps[step].outcome = Some(outcome));
        run.last_outcome = Some(outcome);
        if self.state.is_recording && run.trace.len() < LONGEST_TRACE {
            run.trace.push(outcome);
        } else if self.state.phase == Phase::Making {
            run.making = repok_model::rng::mix(run.making + 1) >> 1 ^ u64::from(outcome);
        }
    }

    /// Notes the bytes of a result, and of the blocks that it points to.
    fn see(&mut self, address: u64, size: u64) {
        let (mut blocks, mut next) = (
            Vec::from_iter(Some(address..address.saturating_add(size))),
            0,
        );
        while let Some(block) = blocks.get(next).cloned() {
            for at in block.take(LARGEST_RESULT.saturating_sub(self.run.seen.len())) {
                let memory = &self.program.memory;
                self.run.seen.extend(memory.load(at, 8, self.terms));
                let pointer = (at % 8 == 0)
                    .then(|| memory.load(at, 64, self.terms))
                    .flatten()
                    .filter(|own| !own.term.is_symbolic());
                let target = pointer
                    .map(|own| own.bits as u64)
                    .filter(|&own| Region::Heap.offset(own).is_some())
                    .and_then(|own| memory.block(own));
                blocks.extend(target.filter(|own| !blocks.contains(own)));
            }
            next += 1;
        }
    }
}
