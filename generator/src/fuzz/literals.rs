//! Collects the literals of a crate, its tests and its documentation, which inputs are made from.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeSet;
use syn::Lit;

/// A longer text is a message or a table, and no input.
const LONGEST_TEXT: usize = 80;

#[derive(Default)]
pub struct Literals {
    pub(super) numbers: BTreeSet<i128>,
    /// Of each as an `f64`.
    pub(super) float_bits: BTreeSet<u64>,
    pub(super) chars: BTreeSet<char>,
    pub(super) texts: BTreeSet<String>,
}

impl Literals {
    /// Adds those of some Rust, which need only be made of tokens.
    pub fn add(&mut self, code: &str) {
        self.add_tokens(code.parse().unwrap_or_default());
    }

    pub fn joined(mut self, other: Literals) -> Literals {
        self.numbers.extend(other.numbers);
        self.float_bits.extend(other.float_bits);
        self.chars.extend(other.chars);
        self.texts.extend(other.texts);
        self
    }

    fn add_tokens(&mut self, tokens: TokenStream) {
        // A doc comment comes as `#[doc = "…"]`.
        let mut is_doc = false;
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Ident(name) => is_doc = name == "doc",
                TokenTree::Literal(literal) => match Lit::new(literal) {
                    Lit::Str(line) if is_doc => self.add_quoted(&line.value()),
                    other => self.add_literal(other),
                },
                TokenTree::Punct(_) => {}
            }
        }
    }

    /// Of documentation, only what it quotes is an input.
    fn add_quoted(&mut self, line: &str) {
        for quoted in line.split('"').skip(1).step_by(2) {
            self.add_text(quoted);
        }
    }

    fn add_literal(&mut self, literal: Lit) {
        match literal {
            Lit::Str(text) => self.add_text(&text.value()),
            Lit::ByteStr(bytes) => self.add_text(&String::from_utf8_lossy(&bytes.value())),
            Lit::Char(c) => self.chars.extend([c.value()]),
            Lit::Byte(byte) => {
                self.chars.insert(byte.value().into());
                self.numbers.insert(byte.value().into());
            }
            Lit::Int(number) => self.numbers.extend(number.base10_parse::<i128>()),
            Lit::Float(number) => self
                .float_bits
                .extend(number.base10_parse().map(f64::to_bits)),
            _ => {}
        }
    }

    fn add_text(&mut self, text: &str) {
        if text.len() <= LONGEST_TEXT {
            self.texts.insert(text.into());
        }
    }
}
