//! The loop over instructions, with calls and returns. Nearly all of a run's time is spent here.

use super::{Ending, Flow, Machine, Program};
use crate::imprecision::Imprecision;
use crate::ir::{Call, Code, Instruction, Operand, Registers, Scalar};
use crate::memory::Region;
use crate::term::Value;
use std::rc::Rc;

/// Deeper recursion counts as endless.
const DEEPEST_CALLS: usize = 5000;
const MOST_REGISTERS: usize = 1 << 21;

/// A call that is under way.
struct Frame {
    function: usize,
    code: Rc<Code>,
    /// The position of its next instruction.
    next: usize,
    /// The position of its first register among the program's.
    base: usize,
    /// The top of the stack before the call.
    stack_top: usize,
    /// The caller's registers for the result.
    result: Registers,
}

impl Machine<'_, '_> {
    /// Runs until the entry function returns.
    pub(super) fn interpret(&mut self) -> Flow {
        let entry = self.enter(self.program.entry, 0, Registers::default(), &[])?;
        let mut frame = entry.ok_or(Ending::Rejected)?;
        // A second handle on the code lets an instruction be borrowed while the frame changes.
        let mut code = frame.code.clone();
        let mut callers = Vec::new();
        let mut arguments = Vec::new();

        loop {
            let position = frame.next;
            frame.next += 1;
            self.site = (frame.function as u64) << 32 | position as u64;
            self.work += 1;
            if self.work > self.budget.steps {
                return Err(Ending::Abandoned(Imprecision::Steps));
            }

            // An instruction gives a register and its new value, or else continues the loop.
            let (to, value) = match code.instructions[position] {
                Instruction::Move { to, from } => (to, self.get(&frame, from)),
                Instruction::Binary {
                    to,
                    op,
                    width,
                    a,
                    b,
                } => {
                    let a = self.get(&frame, a);
                    let b = self.get(&frame, b);
                    self.check_widths([a, b], [width, width])?;
                    (to, self.binary(op, width, a, b))
                }
                Instruction::Select {
                    to,
                    width,
                    scalar,
                    condition,
                    a,
                    b,
                } => {
                    let mut condition = self.get(&frame, condition);
                    let a = self.get(&frame, a);
                    let b = self.get(&frame, b);
                    self.check_widths([condition, a, b], [1, width, width])?;
                    if scalar == Scalar::Pointer {
                        condition = Value::concrete(self.branch(condition).into());
                    }
                    (to, self.select(width, condition, a, b))
                }
                Instruction::Resize {
                    to,
                    widths,
                    signedness,
                    a,
                } => {
                    let a = self.get(&frame, a);
                    self.check_widths([a], [widths.from])?;
                    (to, self.resize(widths, signedness, a))
                }
                Instruction::Float {
                    to,
                    op,
                    widths,
                    operands,
                } => {
                    let operands = operands.map(|operand| self.get(&frame, operand));
                    self.check_widths(operands, [widths.from; 3])?;
                    (to, self.float(op, widths, operands))
                }
                Instruction::Allocate { to, size, align } => (
                    to,
                    self.allocate(Region::Stack, size as usize, align as usize)?,
                ),
                Instruction::Load {
                    to,
                    width,
                    scalar,
                    address,
                } => (to, self.load(self.get(&frame, address), width, scalar)?),
                Instruction::Store {
                    width,
                    value,
                    address,
                } => {
                    self.store(self.get(&frame, address), width, self.get(&frame, value))?;
                    continue;
                }
                Instruction::Jump { block } => {
                    frame.next = code.blocks[block as usize] as usize;
                    continue;
                }
                Instruction::JumpIf { condition, block } => {
                    let condition = self.get(&frame, condition);
                    self.check_widths([condition], [1])?;
                    if self.branch(condition) {
                        frame.next = code.blocks[block as usize] as usize;
                    }
                    continue;
                }
                Instruction::Call(ref call) => {
                    arguments.clear();
                    arguments.extend(
                        call.arguments
                            .iter()
                            .map(|&operand| self.get(&frame, operand)),
                    );
                    if let Some(callee) = self.call(&frame, call, &arguments)? {
                        callers.push(std::mem::replace(&mut frame, callee));
                        code = frame.code.clone();
                        if self.program.module.functions[frame.function].writes_float {
                            self.concrete_from.get_or_insert(callers.len());
                        }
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
                    self.leave(&frame, &caller, result);
                    self.concrete_from.take_if(|depth| *depth > callers.len());
                    frame = caller;
                    code = frame.code.clone();
                    continue;
                }
                Instruction::Trap => return Err(self.failure()),
                Instruction::Unsupported(ref what) => {
                    return Err(Ending::Abandoned(Imprecision::Unsupported(
                        what.to_string(),
                    )));
                }
            };

            #[cfg(test)]
            if value.term.is_symbolic() {
                self.run.computed.push(value);
            }
            self.set(&frame, to, value);
        }
    }

    #[inline]
    fn get(&self, frame: &Frame, operand: Operand) -> Value {
        match operand.as_constant() {
            Some(position) => Value::concrete(frame.code.constants[position]),
            None => self.program.registers[frame.base + operand.number() as usize],
        }
    }

    #[inline]
    fn set(&mut self, frame: &Frame, register: u32, value: Value) {
        self.program.registers[frame.base + register as usize] = value;
    }

    /// Gives the callee's frame. A function that is only declared is done at once, and has none.
    fn call(&mut self, caller: &Frame, call: &Call, arguments: &[Value]) -> Flow<Option<Frame>> {
        let address = self.pin_word(self.get(caller, call.callee));
        let function = self
            .program
            .module
            .function_at(address)
            .ok_or_else(|| self.failure())?;
        if self.program.module.functions[function].panics {
            return Err(self.failure_with(panic_location(arguments)));
        }

        let base = caller.base + caller.code.registers as usize;
        let callee = self.enter(function, base, call.result, arguments)?;
        if callee.is_none() {
            let name = self.program.module.functions[function].name;
            let result = self.call_declared(name, arguments)?;
            for register in call.result.numbers() {
                self.set(caller, register, result);
            }
        }
        Ok(callee)
    }

    /// Makes a frame with its registers from `base` on. `None` if the function is only declared.
    fn enter(
        &mut self,
        function: usize,
        base: usize,
        result: Registers,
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
        registers.resize(registers.len().max(end), Value::concrete(0));
        registers[base..][..arguments.len()].copy_from_slice(arguments);

        let stack_top = memory.top(Region::Stack);
        Ok(Some(Frame {
            function,
            code,
            next: 0,
            base,
            stack_top,
            result,
        }))
    }

    /// Hands a result to the caller, and frees the callee's part of the stack.
    #[inline]
    fn leave(&mut self, callee: &Frame, caller: &Frame, result: &[Operand]) {
        for (&operand, register) in result.iter().zip(callee.result.numbers()) {
            self.set(caller, register, self.get(callee, operand));
        }
        self.program.memory.release(Region::Stack, callee.stack_top);
    }
}

/// The last argument of a panic is the address of its place in the source, or else this gives 0.
/// That tells apart the panics that the optimiser has merged into one call.
fn panic_location(arguments: &[Value]) -> u64 {
    match arguments.last() {
        Some(last) if Region::Globals.contains(last.bits as u64) => last.bits as u64,
        _ => 0,
    }
}
