//! Compiles the instructions that pick among the parts of structs and vectors. Each part is in
//! registers of its own, so most of them only rearrange a list of operands, and emit nothing.

use super::{Compiler, Operands, Typed};
use crate::ir::code::Instruction;
use crate::ir::tokens::{Parsed, Tokens};
use crate::ir::types::{Leaf, Type};
use std::ops::Range;

impl<'a> Compiler<'a, '_> {
    /// `select` has one condition for the whole value, or one for each lane.
    pub(super) fn select_value(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let conditions = self.typed(tokens)?.operands.into_iter().cycle();
        let Typed {
            ty,
            operands: if_true,
        } = self.typed(tokens)?;
        let if_false = self.typed(tokens)?.operands;

        let mut result = Vec::new();
        let pairs = if_true.into_iter().zip(if_false);
        for ((leaf, condition), (a, b)) in ty.leaves()?.into_iter().zip(conditions).zip(pairs) {
            let Leaf { width, scalar, .. } = leaf;
            result.push(self.compute(|to| Instruction::Select {
                to,
                width,
                scalar,
                condition,
                a,
                b,
            }));
        }
        Ok(result)
    }

    pub(super) fn extract_value(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let whole = self.typed(tokens)?;
        let member = member(&whole.ty, tokens)?;
        Ok(whole.operands[member].to_vec())
    }

    pub(super) fn insert_value(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let mut whole = self.typed(tokens)?;
        let inserted = self.typed(tokens)?.operands;
        let member = member(&whole.ty, tokens)?;
        whole.operands.splice(member, inserted);
        Ok(whole.operands)
    }

    /// `extractelement`, `insertelement` or `shufflevector`, whose positions must be constants.
    pub(super) fn shuffle(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let mut lanes = self.typed(tokens)?.operands;
        if opcode != "extractelement" {
            lanes.extend(self.typed(tokens)?.operands);
        }

        let mut positions = Vec::new();
        for operand in self.typed(tokens)?.operands {
            match self.as_constant(operand) {
                Some(position) if position < lanes.len() as u128 => {
                    positions.push(position as usize)
                }
                _ => return Err(opcode.into()),
            }
        }

        if let ("insertelement", &[position]) = (opcode, &positions[..]) {
            // The new element is the last of `lanes`, and so takes the place of the removed one.
            lanes.swap_remove(position);
            return Ok(lanes);
        }
        Ok(positions
            .into_iter()
            .map(|position| lanes[position])
            .collect())
    }
}

/// Reads a path of positions such as `, 1, 0`, and gives the scalars of the member at its end.
fn member(whole: &Type, tokens: &mut Tokens) -> Parsed<Range<usize>> {
    let mut ty = whole;
    let mut start = 0;
    while tokens.eat(",")
        && let Ok(position) = tokens.number()
    {
        let part = ty.part(position).ok_or("a missing field")?;
        for earlier in (0..position).filter_map(|earlier| ty.part(earlier)) {
            start += earlier.leaves()?.len();
        }
        ty = part;
    }
    Ok(start..start + ty.leaves()?.len())
}
