//! Lists the choices that a stored value is made of.

use super::{Kind, MAX_DEPTH, Schema, Variant};
use crate::wire::Reader;
use std::collections::BTreeMap;

/// A scalar, a length, a variant, a byte of a string, or the number of a pointer's object.
pub struct Choice<'a> {
    /// Where it stands: the number of its object, or 0, and then a position at each level.
    pub path: &'a [u32],
    /// The type and the name of the nearest field around it.
    pub field: Option<(&'a str, &'a str)>,
    /// Its type, if it is a scalar.
    pub scalar: Option<&'a str>,
    pub is_key: bool,
    pub value: i128,
}

impl Schema {
    /// Calls `visit` on each choice of a value, in the order of its tape. `None` if the tape does not fit.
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

type Field<'a> = Option<(&'a str, &'a str)>;

struct Walk<'a, F> {
    schema: &'a Schema,
    input: Reader<'a>,
    path: Vec<u32>,
    objects: BTreeMap<u32, u32>,
    visit: F,
}

impl<'a, F: FnMut(Choice)> Walk<'a, F> {
    fn count(&mut self, field: Field) -> Option<u32> {
        let count = u32::try_from(self.input.unsigned()?).ok()?;
        (self.visit)(Choice {
            path: &self.path,
            field,
            scalar: None,
            is_key: false,
            value: count.into(),
        });
        Some(count)
    }

    fn parts(&mut self, nodes: impl IntoIterator<Item = u32>, field: Field<'a>) -> Option<()> {
        nodes
            .into_iter()
            .zip(0..)
            .try_for_each(|(node, position)| self.part(position, node, field))
    }

    fn record(&mut self, variant: &'a Variant, outer: Field<'a>) -> Option<()> {
        let is_std = matches!(variant.path.as_str(), "Some" | "Ok" | "Err");
        variant
            .fields
            .iter()
            .zip(0..)
            .try_for_each(|((name, node), position)| {
                self.part(
                    position,
                    *node,
                    if is_std {
                        outer
                    } else {
                        Some((&variant.path, name))
                    },
                )
            })
    }

    fn part(&mut self, position: u32, node: u32, field: Field<'a>) -> Option<()> {
        self.path.push(position);
        match self
            .schema
            .nodes
            .get(node as usize)
            .filter(|_| self.path.len() < MAX_DEPTH)?
        {
            Kind::Scalar(name) => {
                let (value, is_key) = (self.input.signed()?, self.schema.keys.contains(&node));
                (self.visit)(Choice {
                    path: &self.path,
                    field,
                    scalar: Some(name),
                    is_key,
                    value,
                });
            }
            Kind::Text => {
                for position in 0..self.count(field)? {
                    let (path, value) = (
                        [&self.path[..], &[position]].concat(),
                        self.input.byte()?.into(),
                    );
                    (self.visit)(Choice {
                        path: &path,
                        field,
                        scalar: None,
                        is_key: false,
                        value,
                    });
                }
            }
            Kind::Fixed(_) => {}
            Kind::Tuple(items) => self.parts(items.iter().copied(), field)?,
            Kind::Array { item, len } => self.parts((0..*len).map(|_| *item), field)?,
            Kind::Boxed(item) => self.parts([*item], field)?,
            Kind::Sequence { item, .. } => {
                let len = self.count(field)?;
                self.parts((0..len).map(|_| *item), field)?;
            }
            Kind::Struct(variant) => self.record(variant, field)?,
            Kind::Enum(variants) => {
                let index = self.count(field)?;
                self.path.push(index);
                self.record(variants.get(index as usize)?, field)?;
                self.path.pop();
            }
            Kind::Call(step) => {
                self.parts(step.arguments.iter().map(|argument| argument.1), field)?
            }
            Kind::Calls {
                constructors,
                methods,
            } => {
                for position in 0.. {
                    self.path.push(position);
                    let number = self.count(field)? as usize;
                    let Some(step) = (if position == 0 {
                        Some(number)
                    } else {
                        number.checked_sub(1)
                    }) else {
                        break;
                    };
                    let step = if position == 0 { constructors } else { methods }.get(step)?;
                    self.path.push(number as u32);
                    self.parts(step.arguments.iter().map(|argument| argument.1), field)?;
                    self.path.truncate(self.path.len() - 2);
                }
                self.path.pop();
            }
            Kind::Range { start, end, .. } => {
                self.parts(start.iter().chain(end).copied(), field)?
            }
            Kind::Keyed { key, value } => {
                let len = self.count(field)?;
                for (side, node) in [*key].into_iter().chain(*value).enumerate() {
                    self.path.push(side as u32);
                    self.parts((0..len).map(|_| node), field)?;
                    self.path.pop();
                }
            }
            Kind::Pointer { target, .. } => {
                let number = self.count(field)?;
                self.objects
                    .extend((number > 0).then_some((number, target.node)));
            }
        }
        self.path.pop();
        Some(())
    }
}
