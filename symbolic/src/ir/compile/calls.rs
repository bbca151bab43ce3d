//! Compiles calls. Those of intrinsics and of mathematical functions become plain instructions.

use super::{Compiler, Operands, Typed};
use crate::ir::code::{Call, Instruction, Operand, Widths};
use crate::ir::tokens::{Parsed, Tokens};
use crate::ir::types::Type;
use crate::term::FloatOp;
use crate::term::float::{Function, sign_bit};
use crate::term::{Op, Signedness};

/// How the names of those intrinsics start that only tell the optimiser something.
const HINTS: [&str; 9] = [
    "lifetime.",
    "dbg.",
    "assume",
    "experimental.noalias.",
    "sideeffect",
    "donothing",
    "prefetch",
    "x86.sse2.pause",
    "fake.use",
];

impl<'a> Compiler<'a, '_> {
    pub(super) fn call(&mut self, tokens: &mut Tokens<'a>) -> Parsed<Operands> {
        let result_type = self.ty(tokens)?;
        // A variadic function has the types of its parameters here.
        tokens.skip_brackets();
        if tokens.eat("asm") {
            return assembly(&result_type, tokens);
        }

        let name = tokens.peek().trim_start_matches('@');
        let intrinsic = tokens.peek().strip_prefix("@llvm.");
        if intrinsic.is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint))) {
            return Ok(Vec::new());
        }

        let callee = self.value(&Type::Pointer, tokens)?[0];
        tokens.expect("(")?;
        let arguments = tokens.list(")", |tokens| self.typed(tokens))?;

        // The machine does `memcpy`, `memmove` and `memset` itself, as it does the C library's.
        if let Some(intrinsic) = intrinsic
            && !intrinsic.starts_with("mem")
        {
            return Ok(self
                .intrinsic(intrinsic, &result_type, &arguments)
                .ok_or(name)?);
        }
        if let Some(value) = self.mathematics(name, &result_type, &arguments) {
            return Ok(value);
        }

        let result = self.fresh(result_type.leaves()?.len());
        let arguments = arguments
            .into_iter()
            .flat_map(|argument| argument.operands)
            .collect();
        self.emit(Instruction::Call(Box::new(Call {
            result,
            callee,
            arguments,
        })));
        Ok(result.operands())
    }

    /// A function of floats, as an intrinsic or from the C library. `None` for others.
    pub(super) fn mathematics(
        &mut self,
        name: &str,
        result_type: &Type,
        arguments: &[Typed],
    ) -> Option<Operands> {
        let function = Function::named(name);
        let is_of_sign = name.starts_with("fabs") || name.starts_with("copysign");
        if function.is_none() && !is_of_sign {
            return None;
        }
        let width = result_type
            .width()
            .ok()
            .filter(|it| matches!(it, 32 | 64))?;

        let mut lanes = Vec::new();
        for lane in 0..arguments.first()?.operands.len() {
            let mut operands = Vec::new();
            for Typed { ty, operands: all } in arguments {
                let operand = *all.get(lane).or(all.first())?;

                // The exponent of `powi` is an integer.
                operands.push(match *ty {
                    Type::Integer(from) => {
                        let op = FloatOp::FromInteger(Signedness::Signed);
                        self.convert(op, Widths::new(from, width), operand)
                    }
                    _ => operand,
                });
            }

            lanes.push(match function {
                Some(function) => {
                    let padded = [0, 1, 2].map(|at| operands[at.min(operands.len() - 1)]);
                    self.float_of_three(FloatOp::Function(function), Widths::same(width), padded)
                }
                None => self.with_sign(width, operands[0], operands.get(1).copied()),
            });
        }
        Some(lanes)
    }

    /// A float's magnitude, with the sign of another if there is one. As bits, that can be solved
    /// exactly.
    fn with_sign(&mut self, width: u8, float: Operand, signed: Option<Operand>) -> Operand {
        let magnitude = self.with_constant(Op::And, width, float, sign_bit(width) - 1);
        let Some(signed) = signed else {
            return magnitude;
        };
        let sign = self.with_constant(Op::And, width, signed, sign_bit(width));
        self.binary(Op::Or, width, magnitude, sign)
    }
}

/// Only empty assembly is supported, which is what `black_box` comes to.
fn assembly(result_type: &Type, tokens: &mut Tokens) -> Parsed<Operands> {
    tokens.skip_until(|token| token.starts_with('"'));
    let is_empty = tokens.take() == "\"\"" && result_type.size() == 0;
    if is_empty {
        Ok(Vec::new())
    } else {
        Err("asm!".into())
    }
}
