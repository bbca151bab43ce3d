//! Lists the choices that a stored value is made of, each with its place in the value.

use super::{Kind, Schema, Step, Variant};
use crate::wire::Reader;
use std::collections::BTreeMap;
use std::iter::repeat_n;

/// A scalar, a length, a variant, a byte of a string, or the number of a pointer's object.
pub struct Choice<'a> {
    /// Where it stands: the number of its object, or 0, and then a position at each level. In
    /// `(1, vec![7, 9])` the length is at `[0, 1]`, and the 9 at `[0, 1, 1]`.
    pub path: &'a [u32],
    /// The type and the name of the nearest field around it.
    pub field: Option<(&'a str, &'a str)>,
    /// Its type, if it is a scalar.
    pub scalar: Option<&'a str>,
    pub is_key: bool,
    pub value: i128,
}

impl Schema {
    /// Calls `visit` on each choice of a value, in the order of its tape. `None` if the tape does
    /// not fit.
    pub fn walk(&self, tape: &[u8], visit: impl FnMut(Choice)) -> Option<()> {
        let mut walk = Walk {
            schema: self,
            input: Reader(tape),
            path: Vec::new(),
            objects: BTreeMap::from([(0, self.root)]),
            visit,
        };

        let mut number = 0;
        while let Some(&node) = walk.objects.get(&number) {
            walk.part(number, node, None)?;
            number += 1;
        }
        walk.input.is_empty().then_some(())
    }
}

/// See [`Choice::field`].
type Field<'a> = Option<(&'a str, &'a str)>;

/// Reads a tape. Each of its methods gives `None` if the tape does not fit.
struct Walk<'a, F> {
    schema: &'a Schema,
    input: Reader<'a>,
    path: Vec<u32>,
    /// The node of each object that pointers have led to, by its number. The value itself is 0.
    objects: BTreeMap<u32, u32>,
    visit: F,
}

impl<'a, F: FnMut(Choice)> Walk<'a, F> {
    /// Reads the part that is at `position` in the present one.
    fn part(&mut self, position: u32, node: u32, field: Field<'a>) -> Option<()> {
        self.path.push(position);
        match self.schema.kind_at(node, self.path.len())? {
            Kind::Scalar(ty) => self.scalar(node, ty, field)?,
            Kind::Text | Kind::Literal => self.text(field)?,
            Kind::Fixed(_) => {}
            Kind::Tuple(items) => self.parts(items.iter().copied(), field)?,
            Kind::Array { item, len } => self.items(*item, *len, field)?,
            Kind::Boxed(item) | Kind::Json(item) => self.part(0, *item, field)?,
            Kind::Sequence { item, .. } => {
                let len = self.number(field)?;
                self.items(*item, len, field)?;
            }
            Kind::Struct(variant) => self.record(variant, field)?,
            Kind::Enum(variants) => {
                // The variant is part of the path, so that the fields of two never share a place.
                let variant = self.number(field)?;
                self.path.push(variant);
                self.record(variants.get(variant as usize)?, field)?;
                self.path.pop();
            }
            Kind::Call(step) => self.parts(step.nodes(), field)?,
            Kind::Calls {
                constructors,
                methods,
            } => self.calls(constructors, methods, field)?,
            Kind::Range { start, end, .. } => {
                self.parts(start.iter().chain(end).copied(), field)?;
            }
            Kind::Keyed { key, value } => self.keyed(*key, *value, field)?,
            Kind::Pointer { target, .. } => {
                let number = self.number(field)?;
                if number > 0 {
                    self.objects.insert(number, target.node);
                }
            }
        }
        self.path.pop();
        Some(())
    }

    fn parts(&mut self, nodes: impl Iterator<Item = u32>, field: Field<'a>) -> Option<()> {
        for (node, position) in nodes.zip(0..) {
            self.part(position, node, field)?;
        }
        Some(())
    }

    fn items(&mut self, item: u32, len: u32, field: Field<'a>) -> Option<()> {
        self.parts(repeat_n(item, len as usize), field)
    }

    fn scalar(&mut self, node: u32, ty: &str, field: Field) -> Option<()> {
        let value = self.input.signed()?;
        (self.visit)(Choice {
            path: &self.path,
            field,
            scalar: Some(ty),
            is_key: self.schema.keys.contains(&node),
            value,
        });
        Some(())
    }

    /// Reads and visits a length, a variant, a step or the number of an object.
    fn number(&mut self, field: Field) -> Option<u32> {
        let number = u32::try_from(self.input.unsigned()?).ok()?;
        self.visit_other(number.into(), field);
        Some(number)
    }

    fn text(&mut self, field: Field) -> Option<()> {
        for position in 0..self.number(field)? {
            let byte = self.input.byte()?;
            self.path.push(position);
            self.visit_other(byte.into(), field);
            self.path.pop();
        }
        Some(())
    }

    /// Visits a choice that is no scalar.
    fn visit_other(&mut self, value: i128, field: Field) {
        (self.visit)(Choice {
            path: &self.path,
            field,
            scalar: None,
            is_key: false,
            value,
        });
    }

    fn record(&mut self, variant: &'a Variant, outer: Field<'a>) -> Option<()> {
        let is_wrapper = variant.is_wrapper();
        for ((name, node), position) in variant.fields.iter().zip(0..) {
            let field = if is_wrapper {
                outer
            } else {
                Some((variant.path.as_str(), name.as_str()))
            };
            self.part(position, *node, field)?;
        }
        Some(())
    }

    /// The path to an argument has the position of its call, and then the number of the step.
    fn calls(&mut self, constructors: &[Step], methods: &[Step], field: Field<'a>) -> Option<()> {
        for position in 0.. {
            self.path.push(position);
            let number = self.number(field)?;
            let step = match (position, number as usize) {
                (0, constructor) => constructors.get(constructor)?,
                (_, 0) => break,
                (_, method) => methods.get(method - 1)?,
            };

            self.path.push(number);
            self.parts(step.nodes(), field)?;
            self.path.truncate(self.path.len() - 2);
        }

        // The position of the closing 0 is still on the path.
        self.path.pop();
        Some(())
    }

    /// The keys are below position 0, and the values of a map below position 1.
    fn keyed(&mut self, key: u32, value: Option<u32>, field: Field<'a>) -> Option<()> {
        let len = self.number(field)?;
        for (node, side) in [key].into_iter().chain(value).zip(0..) {
            self.path.push(side);
            self.items(node, len, field)?;
            self.path.pop();
        }
        Some(())
    }
}
