//! The literals of a crate, its tests and its documentation, which inputs are made from.

use proc_macro2::{TokenStream, TokenTree};
use std::collections::BTreeSet;
use syn::Lit;

const LONGEST_TEXT: usize = 80;

#[derive(Default)]
pub struct Literals {
    pub(super) numbers: BTreeSet<i128>,
    pub(super) floats: BTreeSet<String>,
    pub(super) chars: BTreeSet<char>,
    pub(super) texts: BTreeSet<String>,
}

impl Literals {
    pub fn add(&mut self, code: &str) {
        self.add_tokens(code.parse().unwrap_or_default());
    }

    fn add_tokens(&mut self, tokens: TokenStream) {
        let mut is_doc = false;
        for token in tokens {
            match token {
                TokenTree::Group(group) => self.add_tokens(group.stream()),
                TokenTree::Ident(name) => is_doc = name == "doc",
                TokenTree::Literal(literal) => match Lit::new(literal) {
                    // Of documentation, only what it quotes is an input.
                    Lit::Str(line) if is_doc => line
                        .value()
                        .split('"')
                        .skip(1)
                        .step_by(2)
                        .for_each(|text| self.add_text(text)),
                    Lit::Str(text) => self.add_text(&text.value()),
                    Lit::ByteStr(bytes) => self.add_text(&String::from_utf8_lossy(&bytes.value())),
                    Lit::Char(c) => drop(self.chars.insert(c.value())),
                    Lit::Byte(byte) => drop((
                        self.chars.insert(byte.value().into()),
                        self.numbers.insert(byte.value().into()),
                    )),
                    Lit::Int(n) => self.numbers.extend(n.base10_parse::<i128>()),
                    Lit::Float(x) => self.floats.extend(
                        x.base10_parse::<f32>()
                            .ok()
                            .filter(|x| x.is_finite())
                            .map(|_| format!("{:?}", x.base10_parse::<f64>().unwrap_or_default())),
                    ),
                    _ => {}
                },
                TokenTree::Punct(_) => {}
            }
        }
    }

    fn add_text(&mut self, text: &str) {
        self.texts
            .extend((text.len() <= LONGEST_TEXT).then(|| text.to_string()));
    }
}
