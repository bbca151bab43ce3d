//! Compiles the text of one function to [`Code`].
//!
//! LLVM has dozens of instructions and intrinsics, on structs and vectors as well as scalars. All
//! are spelled out here in the few kinds of [`Instruction`], so that only those need rules for
//! terms. A struct or a vector takes one register for each of its scalars:
//!
//! ```text
//! %r = call { i8, i1 } @llvm.uadd.with.overflow.i8(i8 %a, i8 %b)
//! ```
//!
//! becomes an `Add` and a `UAddOverflows`, whose results go into the two registers of `%r`.
//!
//! The search tells branches apart by their positions in the code, and budgets count instructions.
//! So compiling the same IR to other instructions can change which inputs are found.

mod access;
mod aggregates;
mod arithmetic;
mod blocks;
mod calls;
mod emit;
mod intrinsics;
mod jumps;

use super::Module;
use super::code::{Code, Instruction, Operand, Registers};
use super::constants::{Evaluator, starts_value};
use super::tokens::{Parsed, Tokens, Unreadable};
use super::types::{Type, starts_type};
use crate::memory::Memory;
use rustc_hash::FxHashMap;

/// `text` runs from `define` up to the closing brace.
pub(super) fn function<'a>(module: &mut Module<'a>, memory: &mut Memory, text: &'a str) -> Code {
    let (head, body) = text.split_once('\n').unwrap_or((text, ""));
    let blocks = blocks::split(body);
    let mut compiler = Compiler {
        module,
        memory,
        code: Code::default(),
        registers: FxHashMap::default(),
        labels: blocks.iter().map(|block| block.label).zip(0..).collect(),
        edge_moves: FxHashMap::default(),
        block: 0,
    };

    if let Err(what) = compiler.parameters(head) {
        compiler.unsupported(what);
    }

    // A jump hands values to the `phi`s of its target, so all of those are read first.
    let numbered = blocks.iter().zip(0..);
    let phis: Vec<_> = numbered
        .map(|(block, number)| compiler.phis(block, number))
        .collect();
    for (block, phis) in blocks.iter().zip(phis) {
        let lines = &block.lines[phis.len()..];
        compiler.block(phis, lines);
    }

    compiler.emit(Instruction::Trap);
    compiler.code
}

struct Compiler<'a, 'b> {
    module: &'b mut Module<'a>,
    memory: &'b mut Memory,
    code: Code,
    /// The registers of each `%name`.
    registers: FxHashMap<&'a str, Registers>,
    /// The number of each block.
    labels: FxHashMap<&'a str, u32>,
    /// What a jump along each edge must do for the `phi`s at its end.
    edge_moves: FxHashMap<Edge, Vec<Instruction>>,
    /// The block that is being compiled.
    block: u32,
}

/// From one block to another.
#[derive(PartialEq, Eq, Hash)]
struct Edge {
    from: u32,
    to: u32,
}

/// A value, as one operand for each of its scalars.
type Operands = Vec<Operand>;

/// A value with its type.
struct Typed {
    ty: Type,
    operands: Operands,
}

/// A value that is one scalar.
struct Single {
    operand: Operand,
    width: u8,
}

/// Lines.
impl<'a> Compiler<'a, '_> {
    /// Reading each parameter names it, which gives it the next registers.
    fn parameters(&mut self, head: &'a str) -> Parsed<()> {
        let name_at = head.find('@').unwrap_or(head.len());
        let mut tokens = Tokens::new(&head[name_at..]);
        tokens.take();
        tokens.expect("(")?;

        // Such a parameter would need a copy of what it points to.
        if head.contains(" byval(") {
            return Err("byval".into());
        }
        tokens.list(")", |tokens| self.typed(tokens)).map(drop)
    }

    /// Compiles the next block: the moves of its `phi`s, and then its other lines.
    fn block(&mut self, phis: Vec<Parsed<Vec<Instruction>>>, lines: &[&'a str]) {
        self.block = self.code.blocks.len() as u32;
        self.code.blocks.push(self.code.instructions.len() as u32);

        for phi in phis {
            match phi {
                Ok(moves) => self.code.instructions.extend(moves),
                Err(what) => self.unsupported(what),
            }
        }
        for line in lines {
            if let Err(what) = self.line(line) {
                self.unsupported(what);
            }
        }
        self.emit(Instruction::Trap);
    }

    fn line(&mut self, line: &'a str) -> Parsed<()> {
        let mut tokens = Tokens::new(line);
        let name = result_name(&mut tokens);
        tokens.skip_until(|token| !["tail", "musttail", "notail"].contains(&token));
        let opcode = tokens.take();
        if opcode == "br" || opcode == "switch" {
            return self.jump(opcode, &mut tokens);
        }

        let first_new_register = self.code.registers;
        let result = self.instruction(opcode, &mut tokens)?;
        if let Some(name) = name {
            self.bind(name, result, first_new_register)?;
        }

        // A panic ends the run, so an `invoke` never goes to its second label.
        if opcode == "invoke" {
            tokens.skip_until(|token| token == "label");
            self.jump_to_label(&mut tokens)?;
        }
        Ok(())
    }

    fn instruction(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        match opcode {
            "call" | "invoke" => self.call(tokens),
            "ret" => self.ret(tokens),
            "icmp" => self.compare_integers(tokens),
            "fcmp" => self.compare_floats(tokens),
            "fneg" => self.negate_float(tokens),
            "select" => self.select_value(tokens),
            "freeze" => Ok(self.typed(tokens)?.operands),
            "zext" | "sext" | "trunc" | "ptrtoint" | "ptrtoaddr" | "inttoptr" | "bitcast"
            | "fpext" | "fptrunc" | "fptosi" | "fptoui" | "sitofp" | "uitofp" => {
                self.cast(opcode, tokens)
            }
            "extractvalue" => self.extract_value(tokens),
            "insertvalue" => self.insert_value(tokens),
            "extractelement" | "insertelement" | "shufflevector" => self.shuffle(opcode, tokens),
            "alloca" => self.alloca(tokens),
            "load" => self.load(tokens),
            "store" => self.store(tokens),
            "getelementptr" => self.element_address(tokens),
            "atomicrmw" | "cmpxchg" => self.atomic(opcode, tokens),
            // There is one thread, and the `Trap` at the end of a block serves for `unreachable`.
            "fence" | "unreachable" => Ok(Vec::new()),
            _ => self.arithmetic(opcode, tokens),
        }
    }

    fn unsupported(&mut self, Unreadable(what): Unreadable) {
        self.emit(Instruction::Unsupported(what));
    }
}

/// Names and operands.
impl<'a> Compiler<'a, '_> {
    /// Makes a name stand for the result of the line that was just compiled.
    fn bind(&mut self, name: &'a str, result: Operands, first_new_register: u32) -> Parsed<()> {
        // Most lines leave one scalar in a new register, which can simply be the name's. That is
        // not so if an earlier line, such as a `phi`, has already given the name a register.
        if let [only] = result[..]
            && let Some(first) = self.last_written()
            && first == only.number()
            && first >= first_new_register
            && !self.registers.contains_key(name)
        {
            self.registers.insert(name, Registers { first, count: 1 });
            return Ok(());
        }

        let registers = self.named(name, result.len())?;
        for (to, from) in registers.numbers().zip(result) {
            self.emit(Instruction::Move { to, from });
        }
        Ok(())
    }

    fn last_written(&self) -> Option<u32> {
        use Instruction::*;
        match *self.code.instructions.last()? {
            Binary { to, .. }
            | Select { to, .. }
            | Resize { to, .. }
            | Load { to, .. }
            | Allocate { to, .. } => Some(to),
            _ => None,
        }
    }

    /// The registers of a name with `count` scalars, which it gets when it is first mentioned.
    fn named(&mut self, name: &'a str, count: usize) -> Parsed<Registers> {
        match self.registers.get(name) {
            Some(&registers) if registers.count as usize == count => Ok(registers),
            Some(_) => Err("a value of two types".into()),
            None => {
                let registers = self.fresh(count);
                self.registers.insert(name, registers);
                Ok(registers)
            }
        }
    }

    /// Reads a type, after any flags.
    fn ty(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Type> {
        tokens.skip_until(starts_type);
        self.module.types.parse(tokens)
    }

    /// Reads a name or a constant, after any comma and attributes.
    fn value(&mut self, ty: &Type, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.eat(",");
        tokens.skip_until(starts_value);
        let leaves = ty.leaves()?;
        if let Some(name) = tokens.name('%') {
            return Ok(self.named(name, leaves.len())?.operands());
        }

        // A constant is laid out as in memory, with room to read a `u128` at any of its scalars.
        let mut bytes = vec![0; ty.size() + size_of::<u128>()];
        let mut evaluator = Evaluator {
            module: self.module,
            memory: self.memory,
        };
        evaluator.write(ty, tokens, &mut bytes, 0)?;

        let constants = leaves.iter().map(|leaf| {
            let bits = u128::from_le_bytes(std::array::from_fn(|at| bytes[leaf.offset + at]));
            self.constant(bits, leaf.width)
        });
        Ok(constants.collect())
    }

    /// Reads a type and a value, as in `i32 %x`.
    fn typed(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Typed> {
        let ty = self.ty(tokens)?;
        let operands = self.value(&ty, tokens)?;
        Ok(Typed { ty, operands })
    }

    fn single(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Single> {
        let Typed { ty, operands } = self.typed(tokens)?;
        let [operand] = operands[..] else {
            return Err("a vector of addresses".into());
        };
        Ok(Single {
            operand,
            width: ty.width()?,
        })
    }
}

/// Reads the `%name =` that a line may start with.
fn result_name<'a>(tokens: &mut Tokens<'a>) -> Option<&'a str> {
    let name = tokens.name('%')?;
    tokens.eat("=").then_some(name)
}
