//! Compiles jumps, returns and `phi`s.
//!
//! `%x = phi i32 [ 0, %start ], [ %y, %again ]` gives `%x` a value that depends on where the run
//! came from. Each such `phi` gets a spare register. A jump to its block fills the spare, and the
//! block starts by moving the spare into `%x`. Writing `%x` at the jump would be wrong: all `phi`s
//! of a block take their values at once, and a conditional jump may yet go the other way.

use super::blocks::Block;
use super::{Compiler, Edge, Operands, Single, result_name};
use crate::ir::code::Instruction;
use crate::ir::tokens::{Parsed, Tokens};
use crate::term::Op;

impl<'a> Compiler<'a, '_> {
    /// Reads the `phi`s that a block starts with, and gives the moves of each.
    pub(super) fn phis(&mut self, block: &Block<'a>, number: u32) -> Vec<Parsed<Vec<Instruction>>> {
        let mut phis = Vec::new();
        for line in &block.lines {
            let mut tokens = Tokens::new(line);
            match result_name(&mut tokens) {
                Some(name) if tokens.eat("phi") => phis.push(self.phi(name, number, &mut tokens)),
                _ => break,
            }
        }
        phis
    }

    /// `br` or `switch`.
    pub(super) fn jump(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<()> {
        if tokens.peek() == "label" {
            return self.jump_to_label(tokens);
        }

        let Single { operand, width } = self.single(tokens)?;
        let first = self.target(tokens)?;
        if opcode == "br" {
            self.emit(Instruction::JumpIf {
                condition: operand,
                block: first,
            });
            return self.jump_to_label(tokens);
        }

        // The cases of a `switch` are tested in turn. Its first label is the default.
        tokens.expect("[")?;
        while !tokens.eat("]") {
            let case = self.single(tokens)?.operand;
            let condition = self.binary(Op::Eq, width, operand, case);
            let block = self.target(tokens)?;
            self.emit(Instruction::JumpIf { condition, block });
        }
        self.emit(Instruction::Jump { block: first });
        Ok(())
    }

    pub(super) fn jump_to_label(&mut self, tokens: &mut Tokens<'a>) -> Parsed<()> {
        let block = self.target(tokens)?;
        self.emit(Instruction::Jump { block });
        Ok(())
    }

    pub(super) fn ret(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let result = if tokens.eat("void") {
            Vec::new()
        } else {
            self.typed(tokens)?.operands
        };
        self.emit(Instruction::Return(result.into()));
        Ok(Vec::new())
    }

    fn phi(
        &mut self,
        name: &'a str,
        block: u32,
        tokens: &mut Tokens<'a>,
    ) -> Parsed<Vec<Instruction>> {
        let ty = self.ty(tokens)?;
        let count = ty.leaves()?.len();
        let result = self.named(name, count)?;
        let spare = self.fresh(count);

        while tokens.eat("[") {
            let value = self.value(&ty, tokens)?;
            tokens.expect(",")?;
            // Only the first block can lack a label.
            let from = self.label(tokens).unwrap_or(0);

            let edge = self.edge_moves.entry(Edge { from, to: block }).or_default();
            edge.extend(moves(spare.numbers(), value));
            if tokens.eat("]") {
                tokens.eat(",");
            }
        }
        Ok(moves(result.numbers(), spare.operands()).collect())
    }

    /// Reads `label %name`, and fills the spare registers of that block's `phi`s.
    fn target(&mut self, tokens: &mut Tokens<'a>) -> Parsed<u32> {
        tokens.eat(",");
        tokens.expect("label")?;
        let block = self.label(tokens).ok_or("an unknown label")?;

        // If a later case of a `switch` has the same target, the spares are still filled then.
        let edge = Edge {
            from: self.block,
            to: block,
        };
        let moves = self.edge_moves.remove(&edge).unwrap_or_default();
        self.code.instructions.extend(moves);
        Ok(block)
    }

    fn label(&self, tokens: &mut Tokens<'a>) -> Option<u32> {
        self.labels.get(tokens.name('%')?).copied()
    }
}

fn moves(to: impl Iterator<Item = u32>, from: Operands) -> impl Iterator<Item = Instruction> {
    to.zip(from)
        .map(|(to, from)| Instruction::Move { to, from })
}
