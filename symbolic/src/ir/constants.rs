//! Evaluates constants, and lays out in memory the globals that they name.

use super::tokens::{Parsed, Tokens};
use super::types::{Type, starts_type};
use super::{FUNCTION_SPACING, Module};
use crate::memory::{Memory, Region};
use crate::term::{mask, signed};

/// Constants nest no deeper, counting the globals that they lead through.
const DEEPEST: u32 = 1024;
/// The alignment of a global that states none.
const DEFAULT_ALIGN: usize = 16;

/// The operators of constant expressions.
const OPERATORS: [&str; 8] = [
    "getelementptr",
    "inttoptr",
    "ptrtoint",
    "bitcast",
    "trunc",
    "add",
    "sub",
    "xor",
];
/// The other words that a value can start with.
const WORDS: [&str; 8] = [
    "true",
    "false",
    "null",
    "undef",
    "poison",
    "zeroinitializer",
    "splat",
    "asm",
];

/// Whether the attributes before a value end at this token.
pub(super) fn starts_value(token: &str) -> bool {
    token.starts_with(|c: char| c.is_ascii_digit() || "%@-{[<,)".contains(c))
        || token.starts_with("c\"")
        || WORDS.contains(&token)
        || OPERATORS.contains(&token)
}

/// Each method takes the `depth` at which it is nested, which ends circles of aliases.
pub(super) struct Evaluator<'a, 'b> {
    pub(super) module: &'b mut Module<'a>,
    pub(super) memory: &'b mut Memory,
}

/// A scalar that was written with its type, as in `i64 8`.
struct Argument {
    bits: u128,
    width: u8,
}

impl<'a> Evaluator<'a, '_> {
    /// Writes a constant as it lies in memory. `out` holds zeros, and has room for the type.
    pub(super) fn write(
        &mut self,
        ty: &Type,
        tokens: &mut Tokens<'a>,
        out: &mut [u8],
        depth: u32,
    ) -> Parsed<()> {
        if ty.scalar_width().is_some() {
            let bytes = self.scalar(ty, tokens, depth)?.to_le_bytes();
            out[..ty.size()].copy_from_slice(&bytes[..ty.size()]);
            return Ok(());
        }

        let mut position = 0;
        let mut next_part = |tokens: &mut Tokens<'a>| {
            let part = self.module.types.parse(tokens)?;
            if ty.part(position) != Some(&part) {
                return Err("a constant of another type".into());
            }
            let offset = ty.offset(position);
            position += 1;
            self.write(&part, tokens, &mut out[offset..], depth + 1)
        };

        match (tokens.take(), ty) {
            ("zeroinitializer" | "undef" | "poison", _) => Ok(()),
            // `splat (i8 1)` gives one value for every lane, so that is read again and again.
            ("splat", Type::Array { len, .. }) => {
                tokens.expect("(")?;
                for _ in 1..*len {
                    next_part(&mut tokens.clone())?;
                }
                tokens.list(")", next_part).map(drop)
            }
            ("<", Type::Struct { .. }) => {
                tokens.expect("{")?;
                tokens.list("}", next_part)?;
                tokens.expect(">")
            }
            ("{", _) => tokens.list("}", next_part).map(drop),
            ("[", _) => tokens.list("]", next_part).map(drop),
            ("<", _) => tokens.list(">", next_part).map(drop),
            (token, _) => {
                let bytes = string(token).ok_or(token)?;
                let out = out.get_mut(..bytes.len()).ok_or("a long string")?;
                out.copy_from_slice(&bytes);
                Ok(())
            }
        }
    }

    fn scalar(&mut self, ty: &Type, tokens: &mut Tokens<'a>, depth: u32) -> Parsed<u128> {
        let token = tokens.take();
        let width = ty.width()?;
        if depth > DEEPEST {
            return Err("a deeply nested constant".into());
        }

        let bits = match token {
            "true" => 1,
            "false" | "null" | "undef" | "poison" | "zeroinitializer" => 0,
            _ if OPERATORS.contains(&token) => self.expression(token, tokens, depth)?,
            _ if let Some(name) = token.strip_prefix('@') => self.address(name, depth + 1)?.into(),
            _ if matches!(ty, Type::Float(_)) => float(token, width).ok_or(token)?,
            _ => token.parse::<i128>().map_err(|_| token)? as u128,
        };
        Ok(bits & mask(width))
    }

    /// What follows an operator, such as `(ptr @TABLE to i64)`.
    fn expression(&mut self, operator: &str, tokens: &mut Tokens<'a>, depth: u32) -> Parsed<u128> {
        // This passes the flags and the opening bracket.
        while !starts_type(tokens.peek()) && !tokens.take().is_empty() {}

        let bits = if operator == "getelementptr" {
            self.element_address(tokens, depth)?
        } else {
            let first = self.argument(tokens, depth)?.bits;
            match operator {
                "add" => first.wrapping_add(self.argument(tokens, depth)?.bits),
                "sub" => first.wrapping_sub(self.argument(tokens, depth)?.bits),
                "xor" => first ^ self.argument(tokens, depth)?.bits,
                _ => {
                    tokens.expect("to")?;
                    self.module.types.parse(tokens)?;
                    first
                }
            }
        };

        tokens.expect(")")?;
        Ok(bits)
    }

    /// The first index counts whole items from a base, and each later one goes into a part.
    fn element_address(&mut self, tokens: &mut Tokens<'a>, depth: u32) -> Parsed<u128> {
        let item = self.module.types.parse(tokens)?;
        let base = self.argument(tokens, depth)?.bits;
        let index = self.argument(tokens, depth)?;
        let distance = signed(index.bits, index.width).wrapping_mul(item.size() as i128);

        let mut address = base.wrapping_add_signed(distance);
        let mut ty = &item;
        while tokens.peek() == "," {
            let position = self.argument(tokens, depth)?.bits as usize;
            let part = ty.part(position).ok_or("getelementptr")?;
            address = address.wrapping_add(ty.offset(position) as u128);
            ty = part;
        }
        Ok(address)
    }

    fn argument(&mut self, tokens: &mut Tokens<'a>, depth: u32) -> Parsed<Argument> {
        tokens.eat(",");
        let ty = self.module.types.parse(tokens)?;
        let bits = self.scalar(&ty, tokens, depth + 1)?;
        Ok(Argument {
            bits,
            width: ty.width()?,
        })
    }

    /// The address of a function or of a global, which is laid out if it has not been.
    fn address(&mut self, name: &'a str, depth: u32) -> Parsed<u64> {
        if let Some(&number) = self.module.function_numbers.get(name) {
            return Ok(Region::Functions.address(FUNCTION_SPACING * number));
        }
        if let Some(address) = self.module.addresses.get(name) {
            return address.clone();
        }

        let address = self.lay_out(name, depth);
        self.module.addresses.insert(name, address.clone());
        address
    }

    fn lay_out(&mut self, name: &'a str, depth: u32) -> Parsed<u64> {
        let text = *self.module.globals.get(name).ok_or(name)?;
        let mut tokens = Tokens::new(text);
        tokens.skip_until(|token| ["global", "constant", "alias"].contains(&token));
        if tokens.take() == "alias" {
            tokens.skip_until(|token| token.starts_with('@'));
            return Ok(self.scalar(&Type::Pointer, &mut tokens, depth + 1)? as u64);
        }
        // A weak symbol that nothing defines is null.
        if text.starts_with("extern_weak") {
            return Ok(0);
        }
        if text.starts_with("extern") {
            return Err(format!("the foreign variable {name}").into());
        }

        let ty = self.module.types.parse(&mut tokens)?;
        let align = stated_align(text).unwrap_or(DEFAULT_ALIGN);
        let address = self.memory.allocate(Region::Globals, ty.size(), align);
        let address = address.ok_or("a very large global")?;

        // The address is known before the value is read, since that may point back to it.
        self.module.addresses.insert(name, Ok(address));
        let mut bytes = vec![0; ty.size()];
        self.write(&ty, &mut tokens, &mut bytes, depth + 1)?;
        self.memory.initialise(address, &bytes).ok_or(name)?;
        Ok(address)
    }
}

fn stated_align(global: &str) -> Option<usize> {
    let (_, rest) = global.rsplit_once(", align ")?;
    Tokens::new(rest).number().ok()
}

/// A float of either width is written in decimal, or as the hexadecimal bits of an `f64`.
fn float(token: &str, width: u8) -> Option<u128> {
    let value = match token.strip_prefix("0x") {
        Some(digits) => f64::from_bits(u64::from_str_radix(digits, 16).ok()?),
        None => token.parse().ok()?,
    };
    Some(match width {
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits().into(),
    })
}

/// The bytes of a token such as `c"two\0Alines"`.
fn string(token: &str) -> Option<Vec<u8>> {
    let digit = |digit: &u8| char::from(*digit).to_digit(16).unwrap_or(0) as u8;

    let mut rest = token.strip_prefix("c\"")?.strip_suffix('"')?.as_bytes();
    let mut bytes = Vec::new();
    loop {
        let (byte, after) = match rest {
            [b'\\', b'\\', after @ ..] => (b'\\', after),
            [b'\\', high, low, after @ ..] => (digit(high) << 4 | digit(low), after),
            [byte, after @ ..] => (*byte, after),
            [] => return Some(bytes),
        };
        bytes.push(byte);
        rest = after;
    }
}
