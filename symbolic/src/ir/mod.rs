//! Reads the text of LLVM IR.
//!
//! The text holds the whole standard library, and a run needs little of it. So it is read lazily:
//! [`Module::index`] only finds where things are, a function is compiled to [`Code`] when it is
//! first called, and a global is laid out in memory when it is first named.
//!
//! The text changes between versions of LLVM. So whatever is not understood is no error: it becomes
//! an instruction that ends the path, and only if a run comes to it.

mod code;
mod compile;
mod constants;
mod identity;
mod tokens;
mod types;

pub(crate) use code::{Call, Code, Instruction, Operand, Registers, Scalar, Widths};
pub(crate) use identity::{Definition, Identities};

use crate::memory::{Memory, Region};
use rustc_hash::FxHashMap;
use std::rc::Rc;
use tokens::{Parsed, Tokens};
use types::NamedTypes;

/// The distance between the addresses of two functions.
const FUNCTION_SPACING: usize = 16;

/// Names are without their `%` or `@`.
#[derive(Default)]
pub(crate) struct Module<'a> {
    pub(crate) functions: Vec<Function<'a>>,
    /// The position of each function, by its name.
    function_numbers: FxHashMap<&'a str, usize>,
    types: NamedTypes<'a>,
    /// What follows the equals sign of each global.
    globals: FxHashMap<&'a str, &'a str>,
    /// The address of each global that has been named so far.
    addresses: FxHashMap<&'a str, Parsed<u64>>,
}

pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    /// Whether it is one of the standard library's ways into a panic. A run ends at its call, and
    /// so needs neither the formatting of the message nor unwinding.
    pub(crate) panics: bool,
    /// Whether it is one of the standard library's that find the digits of a float. Their branches would
    /// take a whole search.
    pub(crate) writes_float: bool,
    /// From `define` up to the closing brace. Empty if it is only declared.
    text: &'a str,
    code: Option<Rc<Code>>,
}

impl<'a> Module<'a> {
    pub(crate) fn index(text: &'a str) -> Module<'a> {
        let mut module = Module::default();
        let mut rest = text;
        let mut previous_line = "";
        while !rest.is_empty() {
            let (line, mut after) = rest.split_once('\n').unwrap_or((rest, ""));
            let mut body = "";
            if line.starts_with("define ")
                && let Some(split) = rest.split_once("\n}\n")
            {
                (body, after) = split;
            }

            match line.bytes().next() {
                Some(b'%') => module.index_type(line),
                Some(b'@') => module.index_global(line),
                Some(b'd') => module.index_function(line, body, previous_line),
                _ => {}
            }
            previous_line = line;
            rest = after;
        }
        module
    }

    /// The first function without parameters that calls the one with this name.
    pub(crate) fn caller_of(&self, name: &str) -> Option<usize> {
        let call = format!("@{name}(");
        self.functions.iter().position(|function| {
            let head = function.text.lines().next().unwrap_or_default();
            head.contains("()") && function.text.contains(&call)
        })
    }

    /// The position of the function that has this address.
    #[inline]
    pub(crate) fn function_at(&self, address: u64) -> Option<usize> {
        let number = Region::Functions.offset(address)? / FUNCTION_SPACING;
        (number < self.functions.len()).then_some(number)
    }

    /// A function's code, which is compiled if it has not been. `None` if it is only declared.
    pub(crate) fn code(&mut self, function: usize, memory: &mut Memory) -> Option<Rc<Code>> {
        let Function { text, ref code, .. } = self.functions[function];
        if code.is_none() && !text.is_empty() {
            let code = compile::function(self, memory, text);
            self.functions[function].code = Some(code.into());
        }
        self.functions[function].code.clone()
    }

    /// `%Pair = type { i32, i32 }`
    fn index_type(&mut self, line: &'a str) {
        if let Some((_, definition)) = line.split_once(" = ")
            && let Some(definition) = definition.strip_prefix("type ")
            && let Some(name) = Tokens::new(line).name('%')
        {
            self.types.define(name, definition);
        }
    }

    /// `@COUNT = global i32 0, align 4`
    fn index_global(&mut self, line: &'a str) {
        if let Some((_, definition)) = line.split_once(" = ")
            && let Some(name) = Tokens::new(line).name('@')
        {
            self.globals.insert(name, definition);
        }
    }

    /// `declare ptr @malloc(i64)`, or `define` with a body.
    fn index_function(&mut self, head: &'a str, text: &'a str, previous_line: &str) {
        let Some(name) = head
            .find('@')
            .and_then(|at| Tokens::new(&head[at..]).name('@'))
        else {
            return;
        };
        let attributes = previous_line
            .strip_prefix("; Function Attrs:")
            .unwrap_or_default();

        self.function_numbers.insert(name, self.functions.len());
        self.functions.push(Function {
            name,
            panics: panics(name, attributes),
            writes_float: name.contains("3fmt5float") || name.contains("flt2dec"),
            text,
            code: None,
        });
    }
}

/// Whether a function is the standard library's, never returns, and is cold or named for a panic.
fn panics(name: &str, attributes: &str) -> bool {
    if !attributes.contains(" noreturn") {
        return false;
    }

    let path = format!("{:#}", rustc_demangle::demangle(name));
    let path = path.trim_start_matches('<');
    let is_standard = ["core::", "std::", "alloc::"]
        .iter()
        .any(|start| path.starts_with(start));
    is_standard && (attributes.contains(" cold") || path.contains("panic"))
}
