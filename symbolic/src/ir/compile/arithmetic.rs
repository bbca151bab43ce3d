//! Compiles arithmetic, comparisons and casts. On a vector, each is done lane by lane.

use super::{Compiler, Operands, Typed};
use crate::ir::code::{Operand, Widths};
use crate::ir::tokens::{Parsed, Tokens};
use crate::term::FloatOp;
use crate::term::float::Function;
use crate::term::{Op, Signedness};

const INTEGER_PREDICATES: [&str; 10] = [
    "eq", "ne", "ult", "uge", "ugt", "ule", "slt", "sge", "sgt", "sle",
];
/// The position of each is its [`FloatOp::Compare`].
const FLOAT_PREDICATES: [&str; 16] = [
    "false", "oeq", "ogt", "oge", "olt", "ole", "one", "ord", "uno", "ueq", "ugt", "uge", "ult",
    "ule", "une", "true",
];

pub(super) fn integer_op(name: &str) -> Option<Op> {
    Some(match name {
        "add" => Op::Add,
        "sub" => Op::Sub,
        "mul" => Op::Mul,
        "udiv" => Op::UDiv,
        "sdiv" => Op::SDiv,
        "urem" => Op::URem,
        "srem" => Op::SRem,
        "and" => Op::And,
        "or" => Op::Or,
        "xor" => Op::Xor,
        "shl" => Op::Shl,
        "lshr" => Op::LShr,
        "ashr" => Op::AShr,
        _ => return None,
    })
}

impl<'a> Compiler<'a, '_> {
    pub(super) fn arithmetic(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        if let Some(op) = integer_op(opcode) {
            return self.lanes(tokens, |compiler, width, a, b| {
                compiler.binary(op, width, a, b)
            });
        }

        let op = FloatOp::Function(Function::named(opcode).ok_or(opcode)?);
        self.lanes(tokens, |compiler, width, a, b| {
            compiler.float(op, Widths::same(width), a, b)
        })
    }

    /// Every predicate is `==` or `<`, perhaps swapped or negated: `a <= b` is `!(b < a)`.
    pub(super) fn compare_integers(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.eat("samesign");
        let predicate = tokens.take();
        if !INTEGER_PREDICATES.contains(&predicate) {
            return Err("icmp".into());
        }

        let (op, relation) = match predicate.split_at(1) {
            ("u", relation) => (Op::ULt, relation),
            ("s", relation) => (Op::SLt, relation),
            _ => (Op::Eq, predicate),
        };
        self.lanes(tokens, |compiler, width, a, b| {
            let holds = match relation {
                "gt" | "le" => compiler.binary(op, width, b, a),
                _ => compiler.binary(op, width, a, b),
            };
            match relation {
                "ne" | "ge" | "le" => compiler.with_constant(Op::Xor, 1, holds, 1),
                _ => holds,
            }
        })
    }

    pub(super) fn compare_floats(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        tokens.skip_until(|token| FLOAT_PREDICATES.contains(&token));
        let predicate = tokens.take();
        let position = FLOAT_PREDICATES.iter().position(|&name| name == predicate);

        let op = FloatOp::Compare(position.ok_or("fcmp")? as u8);
        self.lanes(tokens, |compiler, width, a, b| {
            compiler.float(op, Widths::new(width, 1), a, b)
        })
    }

    pub(super) fn negate_float(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let Typed { ty, operands } = self.typed(tokens)?;
        let width = ty.width()?;
        let flip_sign = |lane| self.with_constant(Op::Xor, width, lane, 1 << (width - 1));
        Ok(operands.into_iter().map(flip_sign).collect())
    }

    pub(super) fn cast(&mut self, opcode: &str, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let source = self.typed(tokens)?;
        let target = self.ty(tokens)?;
        let widths = Widths::new(source.ty.width()?, target.width()?);
        if opcode == "bitcast" && widths.from != widths.to {
            return self.repack(&source.operands, widths);
        }

        let signedness = match opcode {
            "sext" | "fptosi" | "sitofp" => Signedness::Signed,
            _ => Signedness::Unsigned,
        };
        let cast_lane = |lane| match opcode {
            "fpext" | "fptrunc" => self.convert(FloatOp::Resize, widths, lane),
            "fptosi" | "fptoui" => self.convert(FloatOp::ToInteger(signedness), widths, lane),
            "sitofp" | "uitofp" => self.convert(FloatOp::FromInteger(signedness), widths, lane),
            _ => self.resize(widths, signedness, lane),
        };
        Ok(source.operands.into_iter().map(cast_lane).collect())
    }

    /// Reads two values of one type, and combines each pair of their lanes.
    fn lanes(
        &mut self,
        tokens: &mut Tokens<'a>,
        combine: impl Fn(&mut Self, u8, Operand, Operand) -> Operand,
    ) -> Parsed<Operands> {
        let Typed { ty, operands: left } = self.typed(tokens)?;
        let right = self.value(&ty, tokens)?;
        let width = ty.width()?;

        let pairs = left.into_iter().zip(right);
        Ok(pairs.map(|(a, b)| combine(self, width, a, b)).collect())
    }

    /// The same bits in lanes of another width, as from `<16 x i1>` to `i16`.
    fn repack(&mut self, lanes: &[Operand], widths: Widths) -> Parsed<Operands> {
        let Widths { from, to } = widths;
        let mut repacked = Vec::new();
        if from.is_multiple_of(to) {
            for &lane in lanes {
                for low in (0..from).step_by(to.into()) {
                    let shifted = self.with_constant(Op::LShr, from, lane, low.into());
                    repacked.push(self.resize(widths, Signedness::Unsigned, shifted));
                }
            }
        } else if to.is_multiple_of(from) {
            for group in lanes.chunks((to / from).into()) {
                let mut joined = self.constant(0, to);
                for (&lane, low) in group.iter().zip((0..to).step_by(from.into())) {
                    let wide = self.resize(widths, Signedness::Unsigned, lane);
                    let shifted = self.with_constant(Op::Shl, to, wide, low.into());
                    joined = self.binary(Op::Or, to, joined, shifted);
                }
                repacked.push(joined);
            }
        } else {
            return Err("bitcast".into());
        }
        Ok(repacked)
    }
}
