//! What a function is compiled to: a few kinds of instruction, each on scalars in registers.

use crate::term::{FloatOp, Op, Signedness};
use std::ops::Range;

#[derive(Default)]
pub(crate) struct Code {
    /// Every block ends in a `Trap`, so a run never passes the end.
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) constants: Vec<u128>,
    /// The position of each block's first instruction.
    pub(crate) blocks: Vec<u32>,
    /// How many registers a call needs. The parameters are the first.
    pub(crate) registers: u32,
}

/// The number of a register, or with the highest bit set a position in [`Code::constants`].
#[derive(Clone, Copy)]
pub(crate) struct Operand(u32);

/// Neighbouring registers, which hold the scalars of one value.
#[derive(Clone, Copy, Default)]
pub(crate) struct Registers {
    pub(crate) first: u32,
    pub(crate) count: u32,
}

/// The width of an operand, and that of the result.
#[derive(Clone, Copy)]
pub(crate) struct Widths {
    pub(crate) from: u8,
    pub(crate) to: u8,
}

/// A pointer is kept concrete where a number would become a choice among terms, since every access
/// through such a choice would have to fix it again.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Scalar {
    Number,
    Pointer,
}

/// `to` is the register of the result, and `width` is that of the operands.
pub(crate) enum Instruction {
    Move {
        to: u32,
        from: Operand,
    },
    Binary {
        to: u32,
        op: Op,
        width: u8,
        a: Operand,
        b: Operand,
    },
    Select {
        to: u32,
        width: u8,
        scalar: Scalar,
        condition: Operand,
        a: Operand,
        b: Operand,
    },
    /// Widens or truncates.
    Resize {
        to: u32,
        widths: Widths,
        signedness: Signedness,
        a: Operand,
    },
    /// An operation with fewer operands has its last one again.
    Float {
        to: u32,
        op: FloatOp,
        widths: Widths,
        operands: [Operand; 3],
    },
    /// Makes a block on the stack.
    Allocate {
        to: u32,
        size: u32,
        align: u32,
    },
    Load {
        to: u32,
        width: u8,
        scalar: Scalar,
        address: Operand,
    },
    Store {
        width: u8,
        value: Operand,
        address: Operand,
    },
    Jump {
        block: u32,
    },
    /// If the condition does not hold, the next instruction follows.
    JumpIf {
        condition: Operand,
        block: u32,
    },
    Call(Box<Call>),
    Return(Box<[Operand]>),
    /// The program has broken a rule of the language, or aborts.
    Trap,
    /// Stands for IR that could not be read, and names it.
    Unsupported(Box<str>),
}

pub(crate) struct Call {
    pub(crate) result: Registers,
    /// The address of the function.
    pub(crate) callee: Operand,
    pub(crate) arguments: Vec<Operand>,
}

impl Operand {
    const CONSTANT: u32 = 1 << 31;

    pub(super) fn register(number: u32) -> Operand {
        Operand(number)
    }

    pub(super) fn constant(position: usize) -> Operand {
        Operand(Operand::CONSTANT | position as u32)
    }

    /// Its position among the constants, if it is one.
    #[inline]
    pub(crate) fn as_constant(self) -> Option<usize> {
        self.0
            .checked_sub(Operand::CONSTANT)
            .map(|position| position as usize)
    }

    /// The number of its register. It must be no constant.
    #[inline]
    pub(crate) fn number(self) -> u32 {
        self.0
    }
}

impl Registers {
    #[inline]
    pub(crate) fn numbers(self) -> Range<u32> {
        self.first..self.first + self.count
    }

    pub(super) fn operands(self) -> Vec<Operand> {
        self.numbers().map(Operand::register).collect()
    }
}

impl Widths {
    pub(crate) fn new(from: u8, to: u8) -> Widths {
        Widths { from, to }
    }

    pub(super) fn same(width: u8) -> Widths {
        Widths::new(width, width)
    }
}
