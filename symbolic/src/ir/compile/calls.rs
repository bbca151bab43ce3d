//! Compiles calls. Those of intrinsics and of mathematical functions become plain instructions.

use super::{Compiler, Operands, Typed};
use crate::ir::code::{Call, FloatOp, Instruction, Widths};
use crate::ir::tokens::{Parsed, Tokens};
use crate::ir::types::Type;
use crate::term::Signedness;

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

    /// A function of one or two floats, as an intrinsic or from the C library. `None` for others.
    pub(super) fn mathematics(
        &mut self,
        name: &str,
        result_type: &Type,
        arguments: &[Typed],
    ) -> Option<Operands> {
        let op = FloatOp::Arithmetic(mathematical_function(name)?);
        let &Type::Float(width) = result_type else {
            return None;
        };

        // Every float operation takes two operands, so a function of one gets it twice.
        let a = *arguments.first()?.operands.first()?;
        let last = arguments.last()?;
        let mut b = *last.operands.first()?;

        // The exponent of `powi` is an integer.
        if let Type::Integer(from) = last.ty {
            b = self.convert(
                FloatOp::FromInteger(Signedness::Signed),
                Widths::new(from, width),
                b,
            );
        }
        Some(vec![self.float(op, Widths::same(width), a, b)])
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

fn mathematical_function(name: &str) -> Option<fn(f64, f64) -> f64> {
    Some(match name {
        "sqrt" => |a, _| a.sqrt(),
        "fabs" => |a, _| a.abs(),
        "floor" => |a, _| a.floor(),
        "ceil" => |a, _| a.ceil(),
        "trunc" => |a, _| a.trunc(),
        "round" => |a, _| a.round(),
        "rint" | "roundeven" => |a, _| a.round_ties_even(),
        "sin" => |a, _| a.sin(),
        "cos" => |a, _| a.cos(),
        "tan" => |a, _| a.tan(),
        "exp" => |a, _| a.exp(),
        "exp2" => |a, _| a.exp2(),
        "log" => |a, _| a.ln(),
        "log2" => |a, _| a.log2(),
        "log10" => |a, _| a.log10(),
        "pow" => f64::powf,
        "powi" => |a, b| a.powi(b as i32),
        "atan2" => f64::atan2,
        "hypot" => f64::hypot,
        "copysign" => f64::copysign,
        "minnum" | "minimumnum" => f64::min,
        "maxnum" | "maximumnum" => f64::max,
        "fmod" => |a, b| a % b,
        _ => return None,
    })
}
