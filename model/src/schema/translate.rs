//! Rewrites stored values for a type that has changed, so that old tests can run on new code.
//!
//! The old and the new schema are gone through side by side. Fields, variants and calls may have
//! moved, a `Box` may have come or gone, and an integer may have another type that holds its value.

use super::{Kind, Schema, Step, Variant, integer_range};
use crate::wire::{Reader, Wire};
use std::collections::BTreeMap;

impl Schema {
    /// Rewrites a tape for another description of the type, matching fields and variants by name.
    /// The error says what does not fit any more.
    pub fn translate(&self, tape: &[u8], to: &Schema) -> Result<Vec<u8>, String> {
        let mut translation = Translation {
            old: self,
            new: to,
            input: Reader(tape),
            output: Vec::new(),
            objects: BTreeMap::new(),
        };
        translation.value(self.root, to.root, "the value")?;

        let mut number = 1;
        while let Some(&Nodes { old, new }) = translation.objects.get(&number) {
            translation.value(old, new, "the object of a pointer")?;
            number += 1;
        }
        Ok(translation.output)
    }
}

/// In its methods, `place` is the words by which an error names the part that is being read.
struct Translation<'a> {
    old: &'a Schema,
    new: &'a Schema,
    input: Reader<'a>,
    output: Vec<u8>,
    /// The type of each object that pointers have led to, by its number.
    objects: BTreeMap<usize, Nodes>,
}

/// One type in both schemas.
struct Nodes {
    old: u32,
    new: u32,
}

impl Translation<'_> {
    fn value(&mut self, old_node: u32, new_node: u32, place: &str) -> Result<(), String> {
        let old_kind = self.old.kind(old_node).ok_or_else(|| damaged(place))?;
        let new_kind = &self.new.nodes[new_node as usize];

        match (old_kind, new_kind) {
            (Kind::Boxed(old), _) => self.value(*old, new_node, place),
            (_, Kind::Boxed(new)) => self.value(old_node, *new, place),
            (Kind::Scalar(old), Kind::Scalar(new)) => self.scalar(old, new, place),
            (Kind::Text | Kind::Literal, Kind::Text | Kind::Literal) => {
                self.copy::<String>(place).map(drop)
            }
            (Kind::Fixed(_), Kind::Fixed(_)) => Ok(()),
            (Kind::Struct(old), Kind::Struct(new)) => self.fields(old, new, place),
            (Kind::Enum(old), Kind::Enum(new)) => self.variant(old, new, place),
            (Kind::Call(old), Kind::Call(new)) if is_same_call(old, new) => {
                self.arguments(old, new)
            }
            (
                Kind::Calls {
                    constructors,
                    methods,
                },
                Kind::Calls {
                    constructors: new_constructors,
                    methods: new_methods,
                },
            ) => {
                let constructor = self.read(place)?;
                self.call(constructors, new_constructors, constructor, 0, place)?;
                self.method_calls(methods, new_methods, place)
            }
            (
                Kind::Pointer { form, target },
                Kind::Pointer {
                    form: new_form,
                    target: new_target,
                },
            ) if form == new_form && target.counter.is_some() == new_target.counter.is_some() => {
                let nodes = Nodes {
                    old: target.node,
                    new: new_target.node,
                };
                let number = self.copy(place)?;
                self.objects.insert(number, nodes);
                Ok(())
            }
            _ => self.collection(old_kind, new_kind, place),
        }
    }

    /// Translates the kinds whose parts have no names, and so must keep their order.
    fn collection(&mut self, old_kind: &Kind, new_kind: &Kind, place: &str) -> Result<(), String> {
        match (old_kind, new_kind) {
            (Kind::Tuple(old), Kind::Tuple(new)) if old.len() == new.len() => {
                for (&old, &new) in old.iter().zip(new) {
                    self.value(old, new, place)?;
                }
            }
            (
                Kind::Array { item, len },
                Kind::Array {
                    item: new_item,
                    len: new_len,
                },
            ) if len == new_len => self.items(*item, *new_item, *len, place)?,
            (Kind::Sequence { item, .. }, Kind::Sequence { item: new_item, .. }) => {
                let len = self.copy(place)?;
                self.items(*item, *new_item, len, place)?;
            }
            (
                Kind::Keyed { key, value },
                Kind::Keyed {
                    key: new_key,
                    value: new_value,
                },
            ) if value.is_some() == new_value.is_some() => {
                let len = self.copy(place)?;
                self.items(*key, *new_key, len, place)?;
                if let Some((value, new_value)) = value.zip(*new_value) {
                    self.items(value, new_value, len, place)?;
                }
            }
            (Kind::Range { .. }, Kind::Range { .. }) if is_same_range(old_kind, new_kind) => {
                for (old, new) in old_kind.parts().into_iter().zip(new_kind.parts()) {
                    self.value(old, new, place)?;
                }
            }
            _ => return Err(format!("{place} has another type now")),
        }
        Ok(())
    }

    fn read<T: Wire>(&mut self, place: &str) -> Result<T, String> {
        T::get(&mut self.input).ok_or_else(|| damaged(place))
    }

    /// Reads something that the new tape has just as the old one does.
    fn copy<T: Wire>(&mut self, place: &str) -> Result<T, String> {
        let value: T = self.read(place)?;
        value.put(&mut self.output);
        Ok(value)
    }

    fn scalar(&mut self, old: &str, new: &str, place: &str) -> Result<(), String> {
        let code = self.input.signed().ok_or_else(|| damaged(place))?;
        let fits_new_integer = || {
            let range = integer_range(old).and(integer_range(new));
            range.is_some_and(|(least, greatest)| (least..=greatest).contains(&code))
        };
        if old != new && !fits_new_integer() {
            return Err(format!("{place} was `{old}` and is now `{new}`"));
        }

        code.put(&mut self.output);
        Ok(())
    }

    fn items(&mut self, old: u32, new: u32, len: u32, place: &str) -> Result<(), String> {
        for _ in 0..len {
            self.value(old, new, place)?;
        }
        Ok(())
    }

    fn variant(&mut self, old: &[Variant], new: &[Variant], place: &str) -> Result<(), String> {
        let old_position: usize = self.read(place)?;
        let variant = old.get(old_position).ok_or_else(|| damaged(place))?;
        let Some(position) = new.iter().position(|new| new.name() == variant.name()) else {
            return Err(format!("the variant `{}` is gone", variant.path));
        };

        position.put(&mut self.output);
        self.fields(variant, &new[position], place)
    }

    /// Fields are read in their old order and written in the new one, so each gets a tape of its
    /// own in between.
    fn fields(&mut self, old: &Variant, new: &Variant, place: &str) -> Result<(), String> {
        let so_far = std::mem::take(&mut self.output);
        let mut tapes = vec![None; new.fields.len()];
        for (name, old_node) in &old.fields {
            let place = if old.is_wrapper() {
                place.to_string()
            } else {
                format!("the field `{}.{name}`", old.path)
            };
            let mut new_fields = new.fields.iter();
            let Some(position) = new_fields.position(|(new_name, _)| new_name == name) else {
                return Err(format!("{place} is gone"));
            };

            let (_, new_node) = new.fields[position];
            self.value(*old_node, new_node, &place)?;
            tapes[position] = Some(std::mem::take(&mut self.output));
        }

        self.output = so_far;
        for (tape, (name, node)) in tapes.into_iter().zip(&new.fields) {
            match tape {
                Some(tape) => self.output.extend(tape),
                // A new field with only one value needs nothing on the tape.
                None if matches!(self.new.nodes[*node as usize], Kind::Fixed(_)) => {}
                None => return Err(format!("the field `{}.{name}` is new", new.path)),
            }
        }
        Ok(())
    }

    fn method_calls(&mut self, old: &[Step], new: &[Step], place: &str) -> Result<(), String> {
        while let Some(position) = self.read::<usize>(place)?.checked_sub(1) {
            self.call(old, new, position, 1, place)?;
        }
        0usize.put(&mut self.output);
        Ok(())
    }

    /// Translates a call of the old step at `position`. On the tape, steps count from
    /// `first_number`.
    fn call(
        &mut self,
        old: &[Step],
        new: &[Step],
        position: usize,
        first_number: usize,
        place: &str,
    ) -> Result<(), String> {
        let step = old.get(position).ok_or_else(|| damaged(place))?;
        let Some(new_position) = new.iter().position(|new| is_same_call(step, new)) else {
            let function = &step.function;
            return Err(format!("`{function}` is gone, or takes other parameters"));
        };

        (first_number + new_position).put(&mut self.output);
        self.arguments(step, &new[new_position])
    }

    fn arguments(&mut self, old: &Step, new: &Step) -> Result<(), String> {
        let place = format!("an argument of `{}`", old.function);
        for (old, new) in old.nodes().zip(new.nodes()) {
            self.value(old, new, &place)?;
        }
        Ok(())
    }
}

fn damaged(place: &str) -> String {
    format!("the stored bytes of {place} are damaged")
}

fn is_same_call(old: &Step, new: &Step) -> bool {
    old.function == new.function && old.arguments.len() == new.arguments.len()
}

/// Whether both are the same one of `a..b`, `a..=b`, `a..` and so on.
fn is_same_range(old: &Kind, new: &Kind) -> bool {
    let form = |kind: &Kind| match *kind {
        Kind::Range {
            start,
            end,
            inclusive,
        } => Some([start.is_some(), end.is_some(), inclusive]),
        _ => None,
    };
    form(old) == form(new)
}
