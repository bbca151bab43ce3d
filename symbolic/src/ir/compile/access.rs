//! Compiles the instructions that use memory or compute addresses.

use super::arithmetic::integer_op;
use super::{Compiler, Operands, Single, Typed};
use crate::ir::code::{Instruction, Operand, Scalar, Widths};
use crate::ir::tokens::{Parsed, Tokens};
use crate::ir::types::{Leaf, Type};
use crate::term::{Op, Signedness, signed};

impl<'a> Compiler<'a, '_> {
    pub(super) fn alloca(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let ty = self.ty(tokens)?;
        let size = ty.size() as u32;
        let align = if !tokens.eat(",") {
            ty.align() as u32
        } else if tokens.eat("align")
            && let Ok(align) = tokens.number()
        {
            align as u32
        } else {
            // It has a count of items, which may only be known when it runs.
            return Err("alloca".into());
        };
        Ok(vec![self.compute(|to| Instruction::Allocate {
            to,
            size,
            align,
        })])
    }

    pub(super) fn load(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let ty = self.ty(tokens)?;
        let base = self.single(tokens)?.operand;

        let mut loaded = Vec::new();
        for Leaf {
            offset,
            width,
            scalar,
        } in leaves_in_memory(&ty)?
        {
            let address = self.offset(base, offset as i128);
            loaded.push(self.compute(|to| Instruction::Load {
                to,
                width,
                scalar,
                address,
            }));
        }
        Ok(loaded)
    }

    pub(super) fn store(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let Typed { ty, operands } = self.typed(tokens)?;
        let base = self.single(tokens)?.operand;

        for (Leaf { offset, width, .. }, value) in leaves_in_memory(&ty)?.into_iter().zip(operands)
        {
            let address = self.offset(base, offset as i128);
            self.emit(Instruction::Store {
                width,
                value,
                address,
            });
        }
        Ok(Vec::new())
    }

    /// `getelementptr`. Its first index counts whole items, as if the base were an array of them,
    /// and each later index goes into a part.
    pub(super) fn element_address(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let item = self.ty(tokens)?.into();
        let mut ty = &Type::Array {
            item,
            len: 0,
            is_vector: false,
        };
        let mut address = self.single(tokens)?.operand;

        while tokens.eat(",") && !tokens.peek().starts_with('!') {
            let index = self.single(tokens)?;
            if let Type::Array { item, .. } = ty {
                address = self.item_address(address, index, item.size());
                ty = item;
            } else {
                let position = self.as_constant(index.operand).ok_or("getelementptr")? as usize;
                let field = ty.part(position).ok_or("getelementptr")?;
                address = self.offset(address, ty.offset(position) as i128);
                ty = field;
            }
        }
        Ok(vec![address])
    }

    /// `atomicrmw` or `cmpxchg`. There is one thread, so either is a load and then a store.
    pub(super) fn atomic(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.eat("volatile");
        let operation = tokens.peek();
        let address = self.single(tokens)?.operand;
        let Single {
            operand: given,
            width,
        } = self.single(tokens)?;

        let scalar = Scalar::Number;
        let old = self.compute(|to| Instruction::Load {
            to,
            width,
            scalar,
            address,
        });
        let mut result = vec![old];
        let value = if opcode == "cmpxchg" {
            let new = self.single(tokens)?.operand;
            let is_expected = self.binary(Op::Eq, width, old, given);
            result.push(is_expected);
            self.select(width, is_expected, new, old)
        } else if let Some(op) = integer_op(operation) {
            self.binary(op, width, old, given)
        } else if operation == "xchg" {
            given
        } else {
            return Err(format!("atomicrmw {operation}").into());
        };

        self.emit(Instruction::Store {
            width,
            value,
            address,
        });
        Ok(result)
    }

    fn item_address(&mut self, base: Operand, index: Single, item_size: usize) -> Operand {
        if let Some(bits) = self.as_constant(index.operand) {
            return self.offset(
                base,
                signed(bits, index.width).wrapping_mul(item_size as i128),
            );
        }

        let index = self.resize(
            Widths::new(index.width, 64),
            Signedness::Signed,
            index.operand,
        );
        let distance = match item_size {
            1 => index,
            _ => self.with_constant(Op::Mul, 64, index, item_size as u128),
        };
        self.binary(Op::Add, 64, base, distance)
    }

    fn offset(&mut self, address: Operand, by: i128) -> Operand {
        match by {
            0 => address,
            _ => self.with_constant(Op::Add, 64, address, by as u128),
        }
    }
}

fn leaves_in_memory(ty: &Type) -> Parsed<Vec<Leaf>> {
    // LLVM packs such lanes without gaps, where `Type` gives each whole bytes.
    if let Type::Array {
        item,
        is_vector: true,
        ..
    } = ty
        && !item.width()?.is_multiple_of(8)
    {
        return Err("a vector of bits in memory".into());
    }
    ty.leaves()
}
