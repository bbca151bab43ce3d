//! Constants, and the globals that they name.

use super::tokens::Tokens;
use super::types::{DEEPEST, Type, starts_type};
use super::{Module, Parsed};
use crate::memory::{Memory, Region};
use crate::term::{Op, mask, signed};

/// A chain of globals that name each other is no longer.
const LONGEST_CHAIN: u32 = 16 * DEEPEST;
const WORDS: [&str; 16] = [
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "splat",
    "getelementptr",
    "inttoptr",
    "ptrtoint",
    "bitcast",
    "trunc",
    "add",
    "sub",
    "xor",
    "asm",
];

pub(super) fn starts_value(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit() || "%@-{[<,)".contains(c))
        || token.starts_with("c\"")
        || WORDS.contains(&token)
}

impl<'a> Module<'a> {
    /// Of a function or a global, which is laid out if it has not been.
    pub(super) fn address(
        &mut self,
        name: &'a str,
        memory: &mut Memory,
        depth: u32,
    ) -> Parsed<u64> {
        if let Some(&number) = self.numbers.get(name) {
            return Ok(Region::Functions.address(16 * number));
        }
        if !self.addresses.contains_key(name) {
            let address = self.lay_out(name, memory, depth);
            self.addresses.insert(name, address);
        }
        self.addresses[name].clone()
    }

    fn lay_out(&mut self, name: &'a str, memory: &mut Memory, depth: u32) -> Parsed<u64> {
        let text = *self.globals.get(name).ok_or(name)?;
        let mut tokens = Tokens::new(text);
        tokens.skip_until(|token| ["global", "constant", "alias"].contains(&token));
        if tokens.take() == "alias" {
            tokens.skip_until(|token| token.starts_with('@'));
            return Ok(self.scalar(&Type::Pointer, &mut tokens, memory, depth + 1)? as u64);
        }
        // A weak symbol that nothing defines is null.
        if text.starts_with("extern") {
            return if text.starts_with("extern_weak") {
                Ok(0)
            } else {
                Err(format!("the foreign variable {name}"))
            };
        }
        let ty = self.ty(&mut tokens, 0)?;
        let align = text
            .rsplit_once(", align ")
            .and_then(|(_, rest)| Tokens::new(rest).number().ok());
        let address = memory
            .allocate(Region::Globals, ty.size(), align.unwrap_or(16))
            .ok_or("a very large global")?;
        self.addresses.insert(name, Ok(address));
        let mut bytes = vec![0; ty.size()];
        self.write(&ty, &mut tokens, &mut bytes, memory, depth + 1)?;
        Ok(memory
            .initialise(address, &bytes)
            .map(|()| address)
            .ok_or(name)?)
    }

    /// Writes a constant as it lies in memory, over zeros.
    pub(super) fn write(
        &mut self,
        ty: &Type,
        tokens: &mut Tokens<'a>,
        out: &mut [u8],
        memory: &mut Memory,
        depth: u32,
    ) -> Parsed<()> {
        if matches!(ty, Type::Integer(_) | Type::Float(_) | Type::Pointer) {
            let bytes = self.scalar(ty, tokens, memory, depth)?.to_le_bytes();
            out[..ty.size()].copy_from_slice(&bytes[..ty.size()]);
            return Ok(());
        }
        let (token, mut position) = (tokens.take(), 0);
        let mut part = |tokens: &mut Tokens<'a>| {
            let (own, offset) = (self.ty(tokens, 0)?, ty.offset(position));
            let own = ty
                .part(position)
                .filter(|part| **part == own)
                .ok_or("a constant of another type")?;
            position += 1;
            self.write(own, tokens, &mut out[offset..], memory, depth + 1)
        };
        match (token, ty) {
            ("zeroinitializer" | "undef" | "poison", _) => Ok(()),
            ("splat", Type::Array { len, .. }) => {
                tokens.expect("(")?;
                (1..*len).try_for_each(|_| part(&mut tokens.clone()))?;
                tokens.list(")", part).map(drop)
            }
            ("<", Type::Struct { .. }) => tokens
                .expect("{")
                .and_then(|()| tokens.list("}", part))
                .and_then(|_| tokens.expect(">")),
            ("{", _) => tokens.list("}", part).map(drop),
            ("[", _) => tokens.list("]", part).map(drop),
            ("<", _) => tokens.list(">", part).map(drop),
            _ => {
                let bytes = unescaped(
                    token
                        .strip_prefix("c\"")
                        .and_then(|rest| rest.strip_suffix('"'))
                        .ok_or(token)?,
                );
                out.get_mut(..bytes.len())
                    .map(|out| out.copy_from_slice(&bytes))
                    .ok_or("a long string".into())
            }
        }
    }

    pub(super) fn scalar(
        &mut self,
        ty: &Type,
        tokens: &mut Tokens<'a>,
        memory: &mut Memory,
        depth: u32,
    ) -> Parsed<u128> {
        let (token, width) = (tokens.take(), ty.width()?);
        let mut typed = |module: &mut Self, tokens: &mut Tokens<'a>| {
            tokens.eat(",");
            let ty = module.ty(tokens, 0)?;
            Ok::<_, String>((module.scalar(&ty, tokens, memory, depth + 1)?, ty.width()?))
        };
        let bits = match token {
            _ if depth > LONGEST_CHAIN => return Err("a deeply nested constant".into()),
            "true" => 1,
            "false" | "null" | "undef" | "poison" | "zeroinitializer" => 0,
            "getelementptr" | "inttoptr" | "ptrtoint" | "bitcast" | "trunc" | "add" | "sub"
            | "xor" => {
                while !starts_type(tokens.peek()) && !tokens.take().is_empty() {}
                let item = if token == "getelementptr" {
                    Some(self.ty(tokens, 0)?)
                } else {
                    None
                };
                let (first, _) = typed(self, tokens)?;
                let bits = match (token, item) {
                    (_, Some(item)) => {
                        let (index, width) = typed(self, tokens)?;
                        let (mut address, mut ty) = (
                            first.wrapping_add(
                                signed(index, width).wrapping_mul(item.size() as i128) as u128,
                            ),
                            &item,
                        );
                        while tokens.peek() == "," {
                            let position = typed(self, tokens)?.0 as usize;
                            let part = ty.part(position).ok_or(token)?;
                            (address, ty) =
                                (address.wrapping_add(ty.offset(position) as u128), part);
                        }
                        address
                    }
                    ("add", _) => Op::Add.apply(width, first, typed(self, tokens)?.0),
                    ("sub", _) => Op::Sub.apply(width, first, typed(self, tokens)?.0),
                    ("xor", _) => first ^ typed(self, tokens)?.0,
                    _ => tokens
                        .expect("to")
                        .and_then(|()| self.ty(tokens, 0))
                        .map(|_| first)?,
                };
                tokens.expect(")").map(|()| bits)?
            }
            _ if let Some(name) = token.strip_prefix('@') => {
                self.address(name, memory, depth + 1)?.into()
            }
            _ if let Type::Float(_) = ty => {
                let exact = token
                    .strip_prefix("0x")
                    .and_then(|digits| u64::from_str_radix(digits, 16).ok())
                    .map(f64::from_bits);
                let value = exact.or(token.parse().ok()).ok_or(token)?;
                if width == 32 {
                    (value as f32).to_bits().into()
                } else {
                    value.to_bits().into()
                }
            }
            _ => token.parse::<i128>().map_err(|_| token)? as u128,
        };
        Ok(bits & mask(width))
    }
}

fn unescaped(text: &str) -> Vec<u8> {
    let (mut rest, mut bytes) = (text.as_bytes(), Vec::new());
    let digit = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;
    while let Some((byte, after)) = match rest {
        [b'\\', b'\\', after @ ..] => Some((b'\\', after)),
        [b'\\', high, low, after @ ..] => Some((digit(high) << 4 | digit(low), after)),
        [byte, after @ ..] => Some((*byte, after)),
        [] => None,
    } {
        bytes.push(byte);
        rest = after;
    }
    bytes
}
