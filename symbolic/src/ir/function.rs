//! Compiles one function: its registers, its blocks and the jumps between them.

use super::constants::starts_value;
use super::tokens::Tokens;
use super::types::{Type, starts_type};
use super::{Code, Instruction, Module, Operand, Parsed};
use crate::memory::Memory;
use crate::term::{Op, mask};
use rustc_hash::FxHashMap;

pub(super) struct Compiler<'a, 'b> {
    pub(super) module: &'b mut Module<'a>,
    memory: &'b mut Memory,
    pub(super) code: Code,
    /// The first register of each name, and their number.
    registers: FxHashMap<&'a str, (u32, u32)>,
    labels: FxHashMap<&'a str, u32>,
    /// For each edge between two blocks: what its `phi`s take, each into a register of its own.
    arriving: FxHashMap<(u32, u32), Vec<(u32, Operand)>>,
    block: u32,
}

/// An operand for each scalar.
pub(super) type Operands = Vec<Operand>;

/// Each block's label and instructions. An instruction may take several lines.
fn blocks(body: &str) -> Vec<(&str, Vec<&str>)> {
    let (mut blocks, mut start) = (Vec::<(&str, Vec<&str>)>::new(), 0);
    for (line, end) in body.split_inclusive('\n').scan(0, |end, line| {
        *end += line.len();
        Some((line, *end))
    }) {
        let text = line.trim_start();
        if text.is_empty() || text.starts_with([';', '#']) {
            continue;
        }
        if text.len() == line.len() || blocks.is_empty() {
            blocks.push((
                if text.len() == line.len() {
                    Tokens::new(line).take()
                } else {
                    ""
                },
                Vec::new(),
            ));
        }
        if let Some((_, instructions)) = blocks.last_mut().filter(|_| text.len() < line.len()) {
            if !(line.starts_with("   ") || text.starts_with(']')) || instructions.pop().is_none() {
                start = end - line.len();
            }
            instructions.push(&body[start..end]);
        }
    }
    blocks
}

pub(super) fn compile<'a>(module: &mut Module<'a>, memory: &mut Memory, text: &'a str) -> Code {
    let (code, registers, labels, arriving) = Default::default();
    let mut compiler = Compiler {
        module,
        memory,
        code,
        registers,
        labels,
        arriving,
        block: 0,
    };
    let (head, body) = text.split_once('\n').unwrap_or((text, ""));
    let blocks = blocks(body);
    compiler.labels.extend(
        blocks
            .iter()
            .zip(0..)
            .map(|(block, number)| (block.0, number)),
    );
    compiler.guarded(|compiler| compiler.parameters(head));
    let mut phis = Vec::new();
    for ((_, instructions), block) in blocks.iter().zip(0..) {
        phis.push(Vec::from_iter(
            instructions
                .iter()
                .map_while(|line| compiler.phi(line, block).transpose()),
        ));
    }
    for (((_, instructions), phis), block) in blocks.iter().zip(phis).zip(0..) {
        compiler.block = block;
        compiler
            .code
            .blocks
            .push(compiler.code.instructions.len() as u32);
        let rest = &instructions[phis.len()..];
        phis.into_iter().for_each(|moves| {
            compiler.guarded(|compiler| moves.map(|moves| compiler.code.instructions.extend(moves)))
        });
        rest.iter()
            .for_each(|line| compiler.guarded(|compiler| compiler.line(line)));
        compiler.emit(Instruction::Trap);
    }
    compiler.emit(Instruction::Trap);
    compiler.code
}

impl<'a> Compiler<'a, '_> {
    fn guarded(&mut self, compile: impl FnOnce(&mut Self) -> Parsed<()>) {
        if let Err(what) = compile(self) {
            self.emit(Instruction::Unsupported(what.into()));
        }
    }

    fn parameters(&mut self, head: &'a str) -> Parsed<()> {
        let mut tokens = Tokens::new(head.find('@').map_or("", |at| &head[at..]));
        tokens.take();
        tokens.expect("(")?;
        let parameter = |tokens: &mut Tokens<'a>| {
            if head.contains(" byval(") {
                Err("byval".into())
            } else {
                self.typed(tokens)
            }
        };
        tokens.list(")", parameter).map(drop)
    }

    /// The moves that start the block. `None` if the line is no `phi`.
    fn phi(&mut self, line: &'a str, block: u32) -> Parsed<Option<Vec<Instruction>>> {
        let mut tokens = Tokens::new(line);
        let Some(name) = tokens
            .name('%')
            .filter(|_| tokens.eat("=") && tokens.eat("phi"))
        else {
            return Ok(None);
        };
        let ty = self.ty(&mut tokens)?;
        let count = ty.leaves()?.len() as u32;
        let (own, spare) = (self.named(name, count)?, self.fresh(count));
        while tokens.eat("[") {
            let (value, ()) = (self.value(&ty, &mut tokens)?, tokens.expect(",")?);
            // Only the first block can lack a label.
            let from = tokens
                .name('%')
                .and_then(|label| self.labels.get(label))
                .copied()
                .unwrap_or(0);
            self.arriving
                .entry((from, block))
                .or_default()
                .extend((spare..).zip(value));
            let _ = tokens.eat("]") && tokens.eat(",");
        }
        Ok(Some(
            (0..count)
                .map(|leaf| Instruction::Move {
                    to: own + leaf,
                    from: Operand(spare + leaf),
                })
                .collect(),
        ))
    }

    fn line(&mut self, line: &'a str) -> Parsed<()> {
        let mut tokens = Tokens::new(line);
        let name = tokens.name('%').filter(|_| tokens.eat("="));
        tokens.skip_until(|token| !["tail", "musttail", "notail"].contains(&token));
        let (opcode, first) = (tokens.take(), self.code.registers);
        let result = match opcode {
            "br" | "switch" => return self.branch(opcode, &mut tokens),
            "call" | "invoke" => self.call(&mut tokens)?,
            _ => self.instruction(opcode, &mut tokens)?,
        };
        if let Some(name) = name {
            let count = result.len() as u32;
            // A result that was made in new registers, and has not been named before, stays there.
            let start = result.first().map_or(0, |own| own.0);
            let is_own = start >= first
                && start < Operand::CONSTANT
                && result.iter().zip(start..).all(|(own, next)| own.0 == next);
            if is_own
                && !self.registers.contains_key(name)
                && result.len() == 1
                && self.wrote_last(start)
            {
                self.registers.insert(name, (start, count));
            } else {
                let to = self.named(name, count)?;
                result
                    .into_iter()
                    .zip(to..)
                    .for_each(|(from, to)| self.emit(Instruction::Move { to, from }));
            }
        }
        if opcode == "invoke" {
            tokens.skip_until(|token| token == "label");
            let block = self.target(&mut tokens)?;
            self.emit(Instruction::Jump { block });
        }
        Ok(())
    }

    fn wrote_last(&self, register: u32) -> bool {
        use Instruction::*;
        matches!(self.code.instructions.last(), Some(Binary { to, .. } | Select { to, .. } | Resize { to, .. } | Load { to, .. } | Allocate { to, .. }) if *to == register)
    }

    fn branch(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<()> {
        let block = if tokens.peek() == "label" {
            self.target(tokens)?
        } else {
            let (value, width) = self.one(tokens)?;
            let first = self.target(tokens)?;
            if opcode == "br" {
                self.emit(Instruction::JumpIf {
                    condition: value,
                    block: first,
                });
                self.target(tokens)?
            } else {
                tokens.expect("[")?;
                while !tokens.eat("]") {
                    let (case, _) = self.one(tokens)?;
                    let (condition, block) = (
                        self.binary(Op::Eq, width, value, case),
                        self.target(tokens)?,
                    );
                    self.emit(Instruction::JumpIf { condition, block });
                }
                first
            }
        };
        self.emit(Instruction::Jump { block });
        Ok(())
    }

    /// Reads a label, and hands that block's `phi`s their values.
    fn target(&mut self, tokens: &mut Tokens<'a>) -> Parsed<u32> {
        tokens.eat(",");
        tokens.expect("label")?;
        let block = *tokens
            .name('%')
            .and_then(|label| self.labels.get(label))
            .ok_or("an unknown label")?;
        for (to, from) in self
            .arriving
            .remove(&(self.block, block))
            .unwrap_or_default()
        {
            self.emit(Instruction::Move { to, from });
        }
        Ok(block)
    }

    pub(super) fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn fresh(&mut self, count: u32) -> u32 {
        self.code.registers += count;
        self.code.registers - count
    }

    /// Emits an instruction that writes a new register.
    pub(super) fn made(&mut self, make: impl FnOnce(u32) -> Instruction) -> Operand {
        let to = self.fresh(1);
        self.emit(make(to));
        Operand(to)
    }

    fn named(&mut self, name: &'a str, count: u32) -> Parsed<u32> {
        let known = self
            .registers
            .get(name)
            .copied()
            .unwrap_or_else(|| (self.fresh(count), count));
        self.registers.insert(name, known);
        if known.1 == count {
            Ok(known.0)
        } else {
            Err("a value of two types".into())
        }
    }

    pub(super) fn constant(&mut self, bits: u128, width: u8) -> Operand {
        self.code.constants.push(bits & mask(width));
        Operand(Operand::CONSTANT | (self.code.constants.len() as u32 - 1))
    }

    pub(super) fn as_constant(&self, operand: Operand) -> Option<u128> {
        operand
            .0
            .checked_sub(Operand::CONSTANT)
            .map(|at| self.code.constants[at as usize])
    }

    /// After any flags.
    pub(super) fn ty(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Type> {
        tokens.skip_until(starts_type);
        self.module.ty(tokens, 0)
    }

    pub(super) fn value(&mut self, ty: &Type, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.eat(",");
        tokens.skip_until(starts_value);
        let leaves = ty.leaves()?;
        if let Some(name) = tokens.name('%') {
            return Ok((self.named(name, leaves.len() as u32)?..)
                .take(leaves.len())
                .map(Operand)
                .collect());
        }
        let mut bytes = vec![0; ty.size() + 16];
        self.module.write(ty, tokens, &mut bytes, self.memory, 0)?;
        Ok(leaves
            .iter()
            .map(|leaf| {
                self.constant(
                    u128::from_le_bytes(std::array::from_fn(|at| bytes[leaf.offset + at])),
                    leaf.width,
                )
            })
            .collect())
    }

    pub(super) fn typed(&mut self, tokens: &mut Tokens<'a>) -> Parsed<(Type, Operands)> {
        let ty = self.ty(tokens)?;
        self.value(&ty, tokens).map(|value| (ty, value))
    }

    /// A scalar, and its width.
    pub(super) fn one(&mut self, tokens: &mut Tokens<'a>) -> Parsed<(Operand, u8)> {
        let (ty, value) = self.typed(tokens)?;
        if let [only] = value[..] {
            Ok((only, ty.width()?))
        } else {
            Err("a vector of addresses".into())
        }
    }
}
