//! What a function is compiled to: instructions on scalars. Structs and vectors take a register for each of theirs.

use crate::term::Op;

#[derive(Default)]
pub(crate) struct Code {
    pub(crate) instructions: Vec<Instruction>,
    pub(crate) constants: Vec<u128>,
    /// Where each block starts.
    pub(crate) blocks: Vec<u32>,
    /// The parameters are the first.
    pub(crate) registers: u32,
}

/// A register, or with the highest bit a position among the constants.
#[derive(Clone, Copy)]
pub(crate) struct Operand(pub(crate) u32);

impl Operand {
    pub(crate) const CONSTANT: u32 = 1 << 31;
}

/// `to` is a register, and `width` that of the operands.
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
        is_pointer: bool,
        condition: Operand,
        a: Operand,
        b: Operand,
    },
    Resize {
        to: u32,
        width: u8,
        result: u8,
        is_signed: bool,
        a: Operand,
    },
    Float {
        to: u32,
        op: Float,
        width: u8,
        result: u8,
        a: Operand,
        b: Operand,
    },
    Allocate {
        to: u32,
        size: u32,
        align: u32,
    },
    Load {
        to: u32,
        width: u8,
        is_pointer: bool,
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
    Unsupported(Box<str>),
}

pub(crate) struct Call {
    /// The first register of the result, and their number.
    pub(crate) to: (u32, u32),
    pub(crate) callee: Operand,
    pub(crate) arguments: Vec<Operand>,
}

#[derive(Clone, Copy)]
pub(crate) enum Float {
    Arithmetic(fn(f64, f64) -> f64),
    /// A bit for each of equal, greater, less and unordered, under which it holds.
    Compare(u8),
    /// It saturates.
    ToInteger {
        is_signed: bool,
    },
    FromInteger {
        is_signed: bool,
    },
}
