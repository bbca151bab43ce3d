//! Types, and their layout on a 64-bit target.

use super::tokens::Tokens;
use super::{Module, Parsed};

/// Types and constants nest no deeper, and a value in registers has no more scalars.
pub(super) const DEEPEST: u32 = 64;
const MOST_LEAVES: usize = 4096;
const LARGEST: usize = 1 << 30;

#[derive(Clone, PartialEq)]
pub(super) enum Type {
    Integer(u8),
    Float(u8),
    Pointer,
    Array {
        item: Box<Type>,
        len: usize,
        is_vector: bool,
    },
    /// With no fields, it is `void` too.
    Struct {
        fields: Vec<Type>,
        is_packed: bool,
    },
}

/// One scalar of a value. Each has a register of its own.
#[derive(Clone, Copy)]
pub(super) struct Leaf {
    pub(super) offset: usize,
    pub(super) width: u8,
    pub(super) is_pointer: bool,
}

pub(super) fn starts_type(token: &str) -> bool {
    let is_integer = token
        .strip_prefix('i')
        .is_some_and(|bits| bits.parse::<u32>().is_ok());
    is_integer
        || token.starts_with('%')
        || [
            "ptr", "void", "half", "float", "double", "fp128", "x86_fp80", "metadata", "{", "[",
            "<",
        ]
        .contains(&token)
}

impl Module<'_> {
    pub(super) fn ty(&self, tokens: &mut Tokens, depth: u32) -> Parsed<Type> {
        let token = tokens.take();
        let fields = |tokens: &mut Tokens| tokens.list("}", |tokens| self.ty(tokens, depth + 1));
        let ty = match token {
            _ if depth > DEEPEST => return Err("a deeply nested type".into()),
            "ptr" => Type::Pointer,
            "float" => Type::Float(32),
            "double" => Type::Float(64),
            "void" => Type::Struct {
                fields: Vec::new(),
                is_packed: false,
            },
            "{" => Type::Struct {
                fields: fields(tokens)?,
                is_packed: false,
            },
            "<" if tokens.eat("{") => Type::Struct {
                fields: fields(tokens)?,
                is_packed: tokens.expect(">").map(|()| true)?,
            },
            "[" | "<" => {
                let (len, (), item) = (
                    tokens.number()?,
                    tokens.expect("x")?,
                    self.ty(tokens, depth + 1)?,
                );
                if len
                    .checked_mul(item.size().max(1))
                    .is_none_or(|size| size > LARGEST)
                    || (token == "<" && item.scalar_width().is_none())
                {
                    return Err("a very large array".into());
                }
                Type::Array {
                    item: item.into(),
                    len,
                    is_vector: tokens.take() == ">",
                }
            }
            _ if let Some(text) = token
                .strip_prefix('%')
                .and_then(|name| self.types.get(name)) =>
            {
                self.ty(&mut Tokens::new(text), depth + 8)?
            }
            _ => Type::Integer(
                token
                    .strip_prefix('i')
                    .and_then(|bits| bits.parse().ok())
                    .filter(|bits| (1..=128).contains(bits))
                    .ok_or(token)?,
            ),
        };
        Ok(ty)
    }
}

impl Type {
    fn scalar_width(&self) -> Option<u8> {
        match self {
            Type::Integer(width) | Type::Float(width) => Some(*width),
            Type::Pointer => Some(64),
            _ => None,
        }
    }

    /// That of a scalar, or of a vector's lanes.
    pub(super) fn width(&self) -> Parsed<u8> {
        if let Type::Array { item, .. } = self {
            item.scalar_width()
        } else {
            self.scalar_width()
        }
        .ok_or("an operation on a struct".into())
    }

    pub(super) fn align(&self) -> usize {
        match self {
            Type::Array {
                item,
                is_vector: false,
                ..
            } => item.align(),
            Type::Struct {
                is_packed: true, ..
            } => 1,
            Type::Struct { fields, .. } => fields.iter().map(Type::align).max().unwrap_or(1),
            _ => self.size().next_power_of_two(),
        }
    }

    pub(super) fn size(&self) -> usize {
        match self {
            Type::Array { item, len, .. } => item.size() * len,
            Type::Struct { fields, .. } => self.offset(fields.len()).next_multiple_of(self.align()),
            _ => usize::from(self.scalar_width().unwrap_or(0).div_ceil(8)).next_power_of_two(),
        }
    }

    /// Where the part at a position starts.
    pub(super) fn offset(&self, position: usize) -> usize {
        match self {
            Type::Struct { fields, is_packed } => {
                let start = |end: usize, field: &Type| {
                    if *is_packed {
                        end
                    } else {
                        end.next_multiple_of(field.align())
                    }
                };
                let end = fields
                    .iter()
                    .take(position)
                    .fold(0, |end, field| start(end, field) + field.size());
                fields.get(position).map_or(end, |field| start(end, field))
            }
            Type::Array { item, .. } => item.size() * position,
            _ => 0,
        }
    }

    pub(super) fn part(&self, position: usize) -> Option<&Type> {
        match self {
            Type::Struct { fields, .. } => fields.get(position),
            Type::Array { item, len, .. } => (position < *len).then_some(item),
            _ => None,
        }
    }

    pub(super) fn leaves(&self) -> Parsed<Vec<Leaf>> {
        if let Some(width) = self.scalar_width() {
            return Ok(vec![Leaf {
                offset: 0,
                width,
                is_pointer: *self == Type::Pointer,
            }]);
        }
        let mut leaves = Vec::new();
        for (position, part) in (0..).map_while(|position| Some((position, self.part(position)?))) {
            leaves.extend(part.leaves()?.into_iter().map(|leaf| Leaf {
                offset: self.offset(position) + leaf.offset,
                ..leaf
            }));
            if leaves.len().max(position) > MOST_LEAVES {
                return Err("a very large value in registers".into());
            }
        }
        Ok(leaves)
    }
}
