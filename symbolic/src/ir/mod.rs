//! Reads the text of LLVM IR lazily: a function when it is first called, and a global when it is first named.
//!
//! The text is not stable, so whatever is not understood becomes an instruction that ends the path.

mod calls;
mod code;
mod constants;
mod function;
mod instructions;
mod intrinsics;
mod tokens;
mod types;

pub(crate) use code::{Call, Code, Float, Instruction, Operand};

use crate::memory::Memory;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// What could not be read.
type Parsed<T> = Result<T, String>;

pub(crate) struct Module<'a> {
    /// What follows the equals sign.
    types: FxHashMap<&'a str, &'a str>,
    globals: FxHashMap<&'a str, &'a str>,
    addresses: FxHashMap<&'a str, Parsed<u64>>,
    numbers: FxHashMap<&'a str, usize>,
    pub(crate) functions: Vec<Function<'a>>,
}

pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    /// From `define` to the closing brace. Empty if it is only declared.
    text: &'a str,
    /// Whether it is one of the standard library's ways into a panic.
    pub(crate) panics: bool,
    code: Option<Rc<Code>>,
}

impl<'a> Module<'a> {
    pub(crate) fn index(text: &'a str) -> Module<'a> {
        let (types, globals, addresses, numbers, functions) = Default::default();
        let mut module = Module {
            types,
            globals,
            addresses,
            numbers,
            functions,
        };
        let (mut rest, mut attributes) = (text, "");
        while !rest.is_empty() {
            let (line, after) = rest.split_once('\n').unwrap_or((rest, ""));
            let (body, after) = match line
                .starts_with("define ")
                .then(|| rest.find("\n}\n"))
                .flatten()
            {
                Some(end) => (&rest[..end], &rest[end + 3..]),
                None => ("", after),
            };
            let name = |sigil| {
                line.find(sigil)
                    .and_then(|at| tokens::Tokens::new(&line[at..]).name(sigil))
            };
            match (line.split_once(" = "), line.bytes().next()) {
                (Some((_, definition)), Some(b'%')) => module
                    .types
                    .extend(name('%').zip(definition.strip_prefix("type "))),
                (Some((_, definition)), Some(b'@')) => module
                    .globals
                    .extend(name('@').map(|name| (name, definition))),
                (_, Some(b'd')) if let Some(name) = name('@') => {
                    let panics = attributes.contains(" noreturn")
                        && is_panic(name, attributes.contains(" cold"));
                    module.numbers.insert(name, module.functions.len());
                    module.functions.push(Function {
                        name,
                        text: body,
                        panics,
                        code: None,
                    });
                }
                _ => {}
            }
            (rest, attributes) = (
                after,
                if line.starts_with("; Function Attrs:") {
                    line
                } else {
                    ""
                },
            );
        }
        module
    }

    /// The function with no parameters that calls this one.
    pub(crate) fn caller_of(&self, name: &str) -> Option<usize> {
        let call = format!("@{name}(");
        self.functions.iter().position(|own| {
            own.text.contains(&call)
                && own
                    .text
                    .lines()
                    .next()
                    .is_some_and(|head| head.contains("()"))
        })
    }

    /// `None` if it is only declared.
    pub(crate) fn code(&mut self, function: usize, memory: &mut Memory) -> Option<Rc<Code>> {
        let Function { text, code, .. } = &self.functions[function];
        if code.is_none() && !text.is_empty() {
            let text = *text;
            self.functions[function].code = Some(function::compile(self, memory, text).into());
        }
        self.functions[function].code.clone()
    }
}

/// Of a function that never returns.
fn is_panic(name: &str, is_cold: bool) -> bool {
    let path = format!("{:#}", rustc_demangle::demangle(name));
    ["core::", "std::", "alloc::"]
        .iter()
        .any(|start| path.trim_start_matches('<').starts_with(start))
        && (is_cold || path.contains("panic"))
}
