//! Appends instructions to the code. Each method that computes something gives its new register.

use super::Compiler;
use crate::ir::code::{Instruction, Operand, Registers, Scalar, Widths};
use crate::term::FloatOp;
use crate::term::{Op, Signedness, mask};

impl Compiler<'_, '_> {
    pub(super) fn emit(&mut self, instruction: Instruction) {
        self.code.instructions.push(instruction);
    }

    pub(super) fn fresh(&mut self, count: usize) -> Registers {
        let registers = Registers {
            first: self.code.registers,
            count: count as u32,
        };
        self.code.registers += registers.count;
        registers
    }

    /// Emits the instruction that `make` gives for a new register.
    pub(super) fn compute(&mut self, make: impl FnOnce(u32) -> Instruction) -> Operand {
        let to = self.fresh(1).first;
        self.emit(make(to));
        Operand::register(to)
    }

    pub(super) fn constant(&mut self, bits: u128, width: u8) -> Operand {
        self.code.constants.push(bits & mask(width));
        Operand::constant(self.code.constants.len() - 1)
    }

    pub(super) fn as_constant(&self, operand: Operand) -> Option<u128> {
        Some(self.code.constants[operand.as_constant()?])
    }

    pub(super) fn binary(&mut self, op: Op, width: u8, a: Operand, b: Operand) -> Operand {
        self.compute(|to| Instruction::Binary {
            to,
            op,
            width,
            a,
            b,
        })
    }

    pub(super) fn with_constant(&mut self, op: Op, width: u8, a: Operand, bits: u128) -> Operand {
        let b = self.constant(bits, width);
        self.binary(op, width, a, b)
    }

    pub(super) fn select(
        &mut self,
        width: u8,
        condition: Operand,
        a: Operand,
        b: Operand,
    ) -> Operand {
        let scalar = Scalar::Number;
        self.compute(|to| Instruction::Select {
            to,
            width,
            scalar,
            condition,
            a,
            b,
        })
    }

    pub(super) fn resize(&mut self, widths: Widths, signedness: Signedness, a: Operand) -> Operand {
        if widths.from == widths.to {
            return a;
        }
        self.compute(|to| Instruction::Resize {
            to,
            widths,
            signedness,
            a,
        })
    }

    pub(super) fn float(&mut self, op: FloatOp, widths: Widths, a: Operand, b: Operand) -> Operand {
        self.float_of_three(op, widths, [a, b, b])
    }

    pub(super) fn float_of_three(
        &mut self,
        op: FloatOp,
        widths: Widths,
        operands: [Operand; 3],
    ) -> Operand {
        self.compute(|to| Instruction::Float {
            to,
            op,
            widths,
            operands,
        })
    }

    pub(super) fn convert(&mut self, op: FloatOp, widths: Widths, a: Operand) -> Operand {
        self.float(op, widths, a, a)
    }
}
