//! LLVM's types, and their layout on a 64-bit target.

use super::code::Scalar;
use super::tokens::{Parsed, Tokens};
use rustc_hash::FxHashMap;

/// Types nest no deeper.
const DEEPEST: u32 = 64;
/// What following a name adds to the depth. It is high because names can multiply a type's size.
const NAME_DEPTH: u32 = 8;
/// A value in registers has no more scalars.
const MOST_LEAVES: usize = 4096;
/// An array has no more bytes.
const LARGEST_ARRAY: usize = 1 << 30;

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
    pub(super) scalar: Scalar,
}

/// The text of each type that has a name.
#[derive(Default)]
pub(super) struct NamedTypes<'a> {
    definitions: FxHashMap<&'a str, &'a str>,
}

/// It accepts unsupported types too, so that they are reported and not skipped as attributes.
pub(super) fn starts_type(token: &str) -> bool {
    const STARTS: [&str; 11] = [
        "ptr", "void", "half", "float", "double", "fp128", "x86_fp80", "metadata", "{", "[", "<",
    ];
    integer_width(token).is_some() || token.starts_with('%') || STARTS.contains(&token)
}

fn integer_width(token: &str) -> Option<u32> {
    token.strip_prefix('i')?.parse().ok()
}

impl<'a> NamedTypes<'a> {
    pub(super) fn define(&mut self, name: &'a str, definition: &'a str) {
        self.definitions.insert(name, definition);
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.definitions.contains_key(name)
    }

    pub(super) fn parse(&self, tokens: &mut Tokens) -> Parsed<Type> {
        self.nested(tokens, 0)
    }

    fn nested(&self, tokens: &mut Tokens, depth: u32) -> Parsed<Type> {
        let token = tokens.take();
        if depth > DEEPEST {
            return Err("a deeply nested type".into());
        }

        let field = |tokens: &mut Tokens| self.nested(tokens, depth + 1);
        let ty = match token {
            "ptr" => Type::Pointer,
            "float" => Type::Float(32),
            "double" => Type::Float(64),
            "void" => Type::Struct {
                fields: Vec::new(),
                is_packed: false,
            },
            "{" => Type::Struct {
                fields: tokens.list("}", field)?,
                is_packed: false,
            },
            "<" if tokens.eat("{") => {
                let fields = tokens.list("}", field)?;
                tokens.expect(">")?;
                Type::Struct {
                    fields,
                    is_packed: true,
                }
            }
            "[" | "<" => self.array(token, tokens, depth)?,
            _ if let Some(name) = token.strip_prefix('%') => {
                let definition = self.definitions.get(name).ok_or(token)?;
                self.nested(&mut Tokens::new(definition), depth + NAME_DEPTH)?
            }
            _ if let Some(width @ 1..=128) = integer_width(token) => Type::Integer(width as u8),
            _ => return Err(token.into()),
        };
        Ok(ty)
    }

    /// `[4 x i8]` or `<4 x i8>`, after its opening bracket.
    fn array(&self, bracket: &str, tokens: &mut Tokens, depth: u32) -> Parsed<Type> {
        let len = tokens.number()?;
        tokens.expect("x")?;
        let item = self.nested(tokens, depth + 1)?;

        let is_too_large = len.saturating_mul(item.size().max(1)) > LARGEST_ARRAY;
        if is_too_large || (bracket == "<" && item.scalar_width().is_none()) {
            return Err("a very large array".into());
        }
        Ok(Type::Array {
            item: item.into(),
            len,
            is_vector: tokens.take() == ">",
        })
    }
}

impl Type {
    /// The bits of a scalar. `None` for any other type.
    pub(super) fn scalar_width(&self) -> Option<u8> {
        match self {
            Type::Integer(width) | Type::Float(width) => Some(*width),
            Type::Pointer => Some(64),
            Type::Array { .. } | Type::Struct { .. } => None,
        }
    }

    /// The bits of a scalar, or of each lane of a vector.
    pub(super) fn width(&self) -> Parsed<u8> {
        let lane = match self {
            Type::Array { item, .. } => item,
            _ => self,
        };
        lane.scalar_width()
            .ok_or_else(|| "an operation on a struct".into())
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
            Type::Integer(width) | Type::Float(width) => {
                usize::from(width.div_ceil(8)).next_power_of_two()
            }
            Type::Pointer => 8,
            Type::Array { item, len, .. } => item.size() * len,
            Type::Struct { fields, .. } => self.offset(fields.len()).next_multiple_of(self.align()),
        }
    }

    /// Where the part at a position starts. Past the last part, it is where that ends.
    pub(super) fn offset(&self, position: usize) -> usize {
        match self {
            Type::Struct { fields, is_packed } => {
                let mut offset = 0_usize;
                for (at, field) in fields.iter().enumerate() {
                    if !is_packed {
                        offset = offset.next_multiple_of(field.align());
                    }
                    if at == position {
                        break;
                    }
                    offset += field.size();
                }
                offset
            }
            Type::Array { item, .. } => item.size() * position,
            _ => 0,
        }
    }

    /// The type of a field or an item.
    pub(super) fn part(&self, position: usize) -> Option<&Type> {
        match self {
            Type::Struct { fields, .. } => fields.get(position),
            Type::Array { item, len, .. } => (position < *len).then_some(item),
            _ => None,
        }
    }

    /// Its scalars, in the order of their offsets.
    pub(super) fn leaves(&self) -> Parsed<Vec<Leaf>> {
        if let Some(width) = self.scalar_width() {
            let scalar = if *self == Type::Pointer {
                Scalar::Pointer
            } else {
                Scalar::Number
            };
            return Ok(vec![Leaf {
                offset: 0,
                width,
                scalar,
            }]);
        }
        // Nested arrays of nothing would pass the limit below, and take for ever to walk.
        if self.size() == 0 {
            return Ok(Vec::new());
        }

        let mut leaves = Vec::new();
        let mut position = 0;
        while let Some(part) = self.part(position) {
            let start = self.offset(position);
            for leaf in part.leaves()? {
                leaves.push(Leaf {
                    offset: start + leaf.offset,
                    ..leaf
                });
            }
            if leaves.len().max(position) > MOST_LEAVES {
                return Err("a very large value in registers".into());
            }
            position += 1;
        }
        Ok(leaves)
    }
}
