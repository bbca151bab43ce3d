//! Runs the program on one input, and notes the conditions of the path that it takes.

mod floats;
mod hooks;
mod library;
mod path;
mod values;

pub(crate) use path::{Literal, Run, Step};

use crate::Imprecision;
use crate::inputs::Feed;
use crate::ir::{Call, Code, Instruction, Module, Operand};
use crate::memory::{Memory, Region};
use crate::term::{Terms, Value};
use repok_model::protocol::Switch;
use repok_model::symbolic::{Budget, Phase};
use repok_model::{Error, Result};
use std::rc::Rc;

const DEEPEST_CALLS: usize = 5000;
const MOST_REGISTERS: usize = 1 << 21;

pub struct Program<'a> {
    module: Module<'a>,
    memory: Memory,
    registers: Vec<Value>,
    entry: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Returned,
    /// The input cannot be made, or a checker or the precondition does not accept it.
    Rejected,
    /// It panics, crashes or breaks a contract. The number tells the places apart.
    Failed(u64),
    Abandoned(Imprecision),
}

/// How a part of a run ends, if the run does not go on.
type Flow<T = ()> = std::result::Result<T, Ending>;

struct Frame {
    function: usize,
    code: Rc<Code>,
    next: usize,
    /// Its first register, and the top of the stack before it.
    base: usize,
    stack: usize,
    /// Where the caller wants the result.
    to: (u32, u32),
}

pub(crate) struct Machine<'a, 'b> {
    program: &'b mut Program<'a>,
    terms: &'b mut Terms,
    feed: &'b Feed,
    budget: &'b Budget,
    routine: usize,
    pub(crate) run: Run,
    state: hooks::State,
    /// The function and the position of the instruction that is running.
    site: u64,
    steps: u64,
}

impl<'a> Program<'a> {
    pub fn new(ir: &'a str) -> Result<Program<'a>> {
        let module = Module::index(ir);
        let entry = module
            .caller_of("repok_routine")
            .ok_or_else(|| Error::bug("the compiled program has no entry that repok can find"))?;
        Ok(Program {
            module,
            memory: Memory::default(),
            registers: Vec::new(),
            entry,
        })
    }
}

impl<'a, 'b> Machine<'a, 'b> {
    pub(crate) fn new(
        program: &'b mut Program<'a>,
        terms: &'b mut Terms,
        feed: &'b Feed,
        routine: usize,
        budget: &'b Budget,
    ) -> Self {
        // A byte may come to have a term and a mark of four bytes each, and lists grow by doubling.
        program.memory.largest_heap = (budget.bytes() / 40) as usize;
        Machine {
            program,
            terms,
            feed,
            budget,
            routine,
            run: Run::new(feed),
            state: hooks::State::new(None),
            site: 0,
            steps: 0,
        }
    }

    /// Runs the program once more. The conditions add to those of earlier runs.
    pub(crate) fn execute(&mut self, mutant: Option<Switch>) -> Ending {
        self.program.memory.reset();
        (self.state, self.steps) = (hooks::State::new(mutant), 0);
        let ending = self.interpret().err().unwrap_or(Ending::Returned);
        if let Ending::Abandoned(doubt) = &ending {
            self.run.doubt(doubt.clone());
        }
        ending
    }

    /// Adds a condition on the results, once the program has ended.
    pub(crate) fn conclude(&mut self, condition: Value) {
        (self.state.phase, self.site) = (Phase::Judging, 0);
        self.branch(condition);
    }

    /// `detail` tells apart failures at one instruction.
    fn failure(&self, detail: u64) -> Ending {
        match self.state.phase {
            Phase::Making | Phase::Admitting => Ending::Rejected,
            _ => Ending::Failed(repok_model::rng::mix(self.site) ^ detail),
        }
    }

    #[inline]
    fn get(&self, frame: &Frame, operand: Operand) -> Value {
        match operand.0.checked_sub(Operand::CONSTANT) {
            Some(at) => Value::of(frame.code.constants[at as usize]),
            None => self.program.registers[frame.base + operand.0 as usize],
        }
    }

    fn frame(
        &mut self,
        function: usize,
        base: usize,
        to: (u32, u32),
        arguments: &[Value],
    ) -> Flow<Option<Frame>> {
        let Program {
            module,
            memory,
            registers,
            ..
        } = &mut *self.program;
        let Some(code) = module.code(function, memory) else {
            return Ok(None);
        };
        let end = base + arguments.len().max(code.registers as usize);
        if end > MOST_REGISTERS {
            return Err(Ending::Abandoned(Imprecision::Memory));
        }
        registers.resize(registers.len().max(end), Value::of(0));
        registers[base..][..arguments.len()].copy_from_slice(arguments);
        Ok(Some(Frame {
            function,
            code,
            next: 0,
            base,
            stack: memory.top(Region::Stack),
            to,
        }))
    }

    /// The frame of the callee, unless the call is over already.
    fn call(&mut self, frame: &Frame, call: &Call, arguments: &[Value]) -> Flow<Option<Frame>> {
        let address = self.pin(self.get(frame, call.callee), 64) as u64;
        let function = Region::Functions
            .offset(address)
            .map(|offset| offset / 16)
            .filter(|&own| own < self.program.module.functions.len());
        let function = function.ok_or_else(|| self.failure(0))?;
        if self.program.module.functions[function].panics {
            // The last argument is where in the source it happens.
            return Err(self.failure(
                arguments
                    .last()
                    .filter(|own| Region::Globals.offset(own.bits as u64).is_some())
                    .map_or(0, |own| own.bits as u64),
            ));
        }
        let callee = self.frame(
            function,
            frame.base + frame.code.registers as usize,
            call.to,
            arguments,
        )?;
        if callee.is_none() {
            let result = self.outside(self.program.module.functions[function].name, arguments)?;
            (0..call.to.1).for_each(|leaf| {
                self.program.registers[frame.base + (call.to.0 + leaf) as usize] = result
            });
        }
        Ok(callee)
    }

    fn interpret(&mut self) -> Flow {
        let mut frame = self
            .frame(self.program.entry, 0, (0, 0), &[])?
            .ok_or(Ending::Rejected)?;
        let (mut code, mut callers, mut values) = (frame.code.clone(), Vec::new(), Vec::new());
        loop {
            (self.steps, self.site, frame.next) = (
                self.steps + 1,
                (frame.function as u64) << 32 | frame.next as u64,
                frame.next + 1,
            );
            if self.steps > self.budget.steps {
                return Err(Ending::Abandoned(Imprecision::Steps));
            }
            let (to, value) = match code.instructions[frame.next - 1] {
                Instruction::Move { to, from } => (to, self.get(&frame, from)),
                Instruction::Binary {
                    to,
                    op,
                    width,
                    a,
                    b,
                } => (
                    to,
                    self.binary(op, width, self.get(&frame, a), self.get(&frame, b)),
                ),
                Instruction::Select {
                    to,
                    width,
                    is_pointer,
                    condition,
                    a,
                    b,
                } => {
                    let condition = self.get(&frame, condition);
                    let condition = if is_pointer {
                        Value::of(self.branch(condition).into())
                    } else {
                        condition
                    };
                    (
                        to,
                        self.select(width, condition, self.get(&frame, a), self.get(&frame, b)),
                    )
                }
                Instruction::Resize {
                    to,
                    width,
                    result,
                    is_signed,
                    a,
                } => (
                    to,
                    self.resize((width, result), is_signed, self.get(&frame, a)),
                ),
                Instruction::Float {
                    to,
                    op,
                    width,
                    result,
                    a,
                    b,
                } => (
                    to,
                    self.float(
                        op,
                        (width, result),
                        self.get(&frame, a),
                        self.get(&frame, b),
                    ),
                ),
                Instruction::Allocate { to, size, align } => (
                    to,
                    self.allocate(Region::Stack, size as usize, align as usize)?,
                ),
                Instruction::Load {
                    to,
                    width,
                    is_pointer,
                    address,
                } => (to, self.load(self.get(&frame, address), width, is_pointer)?),
                Instruction::Store {
                    width,
                    value,
                    address,
                } => {
                    self.store(self.get(&frame, address), width, self.get(&frame, value))?;
                    continue;
                }
                Instruction::JumpIf { condition, .. }
                    if !self.branch(self.get(&frame, condition)) =>
                {
                    continue;
                }
                Instruction::Jump { block } | Instruction::JumpIf { block, .. } => {
                    frame.next = code.blocks[block as usize] as usize;
                    continue;
                }
                Instruction::Call(ref call) => {
                    values.clear();
                    values.extend(call.arguments.iter().map(|&own| self.get(&frame, own)));
                    if let Some(callee) = self.call(&frame, call, &values)? {
                        callers.push(std::mem::replace(&mut frame, callee));
                        code = frame.code.clone();
                    }
                    if callers.len() > DEEPEST_CALLS {
                        return Err(Ending::Abandoned(Imprecision::Steps));
                    }
                    continue;
                }
                Instruction::Return(ref result) => {
                    let Some(caller) = callers.pop() else {
                        return Ok(());
                    };
                    for (&own, to) in result.iter().zip(frame.to.0..frame.to.0 + frame.to.1) {
                        self.program.registers[caller.base + to as usize] = self.get(&frame, own);
                    }
                    self.program.memory.release(Region::Stack, frame.stack);
                    (code, frame) = (caller.code.clone(), caller);
                    continue;
                }
                Instruction::Trap => return Err(self.failure(0)),
                Instruction::Unsupported(ref what) => {
                    return Err(Ending::Abandoned(Imprecision::Unsupported(
                        what.to_string(),
                    )));
                }
            };
            #[cfg(test)]
            self.run
                .results
                .extend(value.term.is_symbolic().then_some(value));
            self.program.registers[frame.base + to as usize] = value;
        }
    }
}
