//! Rewrites stored values for a type that has changed.

use super::{Kind, Schema, Step, Variant, integer_range};
use crate::wire::{Reader, Wire};
use std::collections::BTreeMap;

impl Schema {
    /// Rewrites a tape for another description of the type, matching fields and variants by name.
    /// The error says what no longer fits.
    pub fn translate(&self, tape: &[u8], to: &Schema) -> Result<Vec<u8>, String> {
        let (mut translation, mut out) = (
            Translation {
                from: self,
                to,
                input: Reader(tape),
                objects: BTreeMap::new(),
            },
            Vec::new(),
        );
        translation.node(self.root, to.root, "the value", &mut out)?;
        let mut number = 1;
        while let Some(&(from, to)) = translation.objects.get(&number) {
            translation.node(from, to, "the object of a pointer", &mut out)?;
            number += 1;
        }
        Ok(out)
    }
}

struct Translation<'a> {
    from: &'a Schema,
    to: &'a Schema,
    input: Reader<'a>,
    /// The old and the new node of each object that pointers have led to, by its number.
    objects: BTreeMap<usize, (u32, u32)>,
}

impl Translation<'_> {
    fn node(&mut self, from: u32, to: u32, place: &str, out: &mut Vec<u8>) -> Result<(), String> {
        let damaged = || format!("the stored bytes of {place} are damaged");
        match (
            self.from.nodes.get(from as usize).ok_or_else(damaged)?,
            &self.to.nodes[to as usize],
        ) {
            (Kind::Scalar(old), Kind::Scalar(new)) => {
                let code = self.input.signed().ok_or_else(damaged)?;
                let ranges = integer_range(old).and(integer_range(new));
                if old != new && !ranges.is_some_and(|(low, high)| (low..=high).contains(&code)) {
                    return Err(format!("{place} was `{old}` and is now `{new}`"));
                }
                code.put(out);
            }
            (Kind::Text, Kind::Text) => String::get(&mut self.input).ok_or_else(damaged)?.put(out),
            (Kind::Fixed(_), Kind::Fixed(_)) => {}
            (Kind::Tuple(old), Kind::Tuple(new)) if old.len() == new.len() => {
                old.iter()
                    .zip(new)
                    .try_for_each(|(&old, &new)| self.node(old, new, place, out))?;
            }
            (
                Kind::Array { item: old, len },
                Kind::Array {
                    item: new,
                    len: new_len,
                },
            ) if len == new_len => {
                (0..*len).try_for_each(|_| self.node(*old, *new, place, out))?;
            }
            (Kind::Boxed(old), _) => self.node(*old, to, place, out)?,
            (_, Kind::Boxed(new)) => self.node(from, *new, place, out)?,
            (Kind::Sequence { item: old, .. }, Kind::Sequence { item: new, .. }) => {
                let len = u32::get(&mut self.input).ok_or_else(damaged)?;
                len.put(out);
                (0..len).try_for_each(|_| self.node(*old, *new, place, out))?;
            }
            (Kind::Struct(old), Kind::Struct(new)) => self.fields(old, new, place, out)?,
            (Kind::Enum(old), Kind::Enum(new)) => {
                let old = usize::get(&mut self.input)
                    .and_then(|index| old.get(index))
                    .ok_or_else(damaged)?;
                let name = |variant: &Variant| variant.path.rsplit("::").next().map(str::to_string);
                let index = new.iter().position(|new| name(new) == name(old));
                let index = index.ok_or_else(|| format!("the variant `{}` is gone", old.path))?;
                index.put(out);
                self.fields(old, &new[index], place, out)?;
            }
            (Kind::Call(old), Kind::Call(new)) if fits(old, new) => {
                self.arguments(old, new, out)?
            }
            (
                Kind::Calls {
                    constructors,
                    methods,
                },
                Kind::Calls {
                    constructors: makers,
                    methods: changers,
                },
            ) => {
                let (mut old, mut new, mut first) = (constructors, makers, 0);
                while let Some(position) = usize::get(&mut self.input)
                    .ok_or_else(damaged)?
                    .checked_sub(first)
                {
                    let step = old.get(position).ok_or_else(damaged)?;
                    let now = new.iter().position(|now| fits(step, now));
                    let now = now.ok_or_else(|| {
                        format!("`{}` is gone, or takes other parameters", step.function)
                    })?;
                    (now + first).put(out);
                    self.arguments(step, &new[now], out)?;
                    (old, new, first) = (methods, changers, 1);
                }
                out.push(0);
            }
            (
                Kind::Range {
                    start,
                    end,
                    inclusive,
                },
                Kind::Range {
                    start: new_start,
                    end: new_end,
                    inclusive: now,
                },
            ) if (start.is_some(), end.is_some(), inclusive)
                == (new_start.is_some(), new_end.is_some(), now) =>
            {
                let ends = [start.zip(*new_start), end.zip(*new_end)];
                ends.into_iter()
                    .flatten()
                    .try_for_each(|(old, new)| self.node(old, new, place, out))?;
            }
            (
                Kind::Keyed { key, value },
                Kind::Keyed {
                    key: new_key,
                    value: new_value,
                },
            ) if value.is_some() == new_value.is_some() => {
                let len = u32::get(&mut self.input).ok_or_else(damaged)?;
                len.put(out);
                for (old, new) in [(*key, *new_key)].into_iter().chain(value.zip(*new_value)) {
                    (0..len).try_for_each(|_| self.node(old, new, place, out))?;
                }
            }
            (
                Kind::Pointer { form, target },
                Kind::Pointer {
                    form: now,
                    target: new,
                },
            ) if form == now && target.counter.is_some() == new.counter.is_some() => {
                let number = usize::get(&mut self.input).ok_or_else(damaged)?;
                number.put(out);
                self.objects.insert(number, (target.node, new.node));
            }
            _ => return Err(format!("{place} has another type now")),
        }
        Ok(())
    }

    fn arguments(&mut self, old: &Step, new: &Step, out: &mut Vec<u8>) -> Result<(), String> {
        let place = format!("an argument of `{}`", old.function);
        old.arguments
            .iter()
            .zip(&new.arguments)
            .try_for_each(|(old, new)| self.node(old.1, new.1, &place, out))
    }

    fn fields(
        &mut self,
        old: &Variant,
        new: &Variant,
        place: &str,
        out: &mut Vec<u8>,
    ) -> Result<(), String> {
        let mut written = vec![None; new.fields.len()];
        for (name, from) in &old.fields {
            let is_std = matches!(old.path.as_str(), "Some" | "Ok" | "Err");
            let place = if is_std {
                place.to_string()
            } else {
                format!("the field `{}.{name}`", old.path)
            };
            let position = new.fields.iter().position(|field| field.0 == *name);
            let position = position.ok_or_else(|| format!("{place} is gone"))?;
            self.node(
                *from,
                new.fields[position].1,
                &place,
                written[position].insert(Vec::new()),
            )?;
        }
        for (bytes, (name, node)) in written.into_iter().zip(&new.fields) {
            let fixed = matches!(self.to.nodes[*node as usize], Kind::Fixed(_)).then(Vec::new);
            out.extend(
                bytes
                    .or(fixed)
                    .ok_or_else(|| format!("the field `{}.{name}` is new", new.path))?,
            );
        }
        Ok(())
    }
}

fn fits(old: &Step, new: &Step) -> bool {
    old.function == new.function && old.arguments.len() == new.arguments.len()
}
