//! Compiles calls.

use super::function::{Compiler, Operands};
use super::tokens::Tokens;
use super::types::Type;
use super::{Call, Instruction, Operand, Parsed};

/// The intrinsics that only tell the optimiser something.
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
        let result = self.ty(tokens)?;
        tokens.skip_brackets();
        if tokens.eat("asm") {
            tokens.skip_until(|token| token.starts_with('"'));
            // `black_box` has no code.
            let is_empty = tokens.take() == "\"\"" && result.size() == 0;
            return if is_empty {
                Ok(Vec::new())
            } else {
                Err("asm!".into())
            };
        }
        let intrinsic = tokens.peek().strip_prefix("@llvm.");
        if intrinsic.is_some_and(|name| HINTS.iter().any(|hint| name.starts_with(hint))) {
            return Ok(Vec::new());
        }
        let (name, callee) = (
            tokens.peek().trim_start_matches('@'),
            self.value(&Type::Pointer, tokens)?[0],
        );
        tokens.expect("(")?;
        let arguments = tokens.list(")", |tokens| self.typed(tokens))?;
        if let Some(intrinsic) = intrinsic.filter(|name| !name.starts_with("mem")) {
            return self
                .intrinsic(intrinsic, &result, &arguments)
                .ok_or(name.into());
        }
        if let Some(value) = self.mathematics(name, &result, &arguments) {
            return Ok(value);
        }
        let count = result.leaves()?.len() as u32;
        let to = self.fresh(count);
        self.emit(Instruction::Call(
            Call {
                to: (to, count),
                callee,
                arguments: arguments.into_iter().flat_map(|own| own.1).collect(),
            }
            .into(),
        ));
        Ok((to..to + count).map(Operand).collect())
    }
}
