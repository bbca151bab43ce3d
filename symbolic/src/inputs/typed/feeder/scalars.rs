//! Writes numbers and texts, which is where the variables of an input are.

use super::{Context, Decision, Feeder};
use crate::inputs::Slot;
use crate::inputs::typed::encoding::{WideChar, byte_position};
use crate::inputs::typed::slots::Role;
use crate::inputs::variables::{Range, primitive, text_byte, without};
use crate::term::Value;
use repok_model::schema::Kind;
use repok_model::space::{Domain, Node};

/// What a character is until the solver changes it.
const DEFAULT_CHAR: i128 = 'a' as i128;
const NOT_ASCII: Range = 128..=char::MAX as i128;

impl Feeder<'_, '_> {
    pub(super) fn scalar(&mut self, slot: Slot, context: &mut Context) -> Option<()> {
        // A scalar that a call makes is a `NonZero`, and has the type of its argument.
        let kinds = &self.typed.parameters[self.parameter].schema.nodes;
        let primitive_kind = match self.typed.slots.kind(slot) {
            Kind::Call(step) => {
                let (_, argument) = step.arguments.first()?;
                &kinds[*argument as usize]
            }
            kind => kind,
        };
        let Kind::Scalar(ty) = primitive_kind else {
            return None;
        };

        let fixed = |value| Decision { value, shows: None };
        let Decision { value, shows } = match self.typed.slots.node(slot) {
            Node::Payload { first } => {
                let payload = first + self.payload_count;
                self.payload_count += 1;
                fixed(payload)
            }
            &Node::Index { arena, base, null } => {
                let link = self.choose(slot, null.unwrap_or(base), context);
                if null != Some(link.value) {
                    let arena = &mut self.arenas[arena as usize];
                    arena.needed = arena.needed.max(link.value - base + 1);
                }
                link
            }
            Node::Scalar { domain } if domain.size() == 1 => fixed(domain.nth(0)),
            Node::Scalar { domain } => {
                self.variable(slot, ty, domain);
                return Some(());
            }
            _ => return None,
        };
        self.reads
            .push_number(Value::concrete(value as u128), shows);
        Some(())
    }

    /// The length of a text is a choice. Its bytes are variables, unless its characters come from a
    /// list that is not all ASCII: their lengths then differ, so each of them is a choice too.
    pub(super) fn text(
        &mut self,
        slot: Slot,
        chars: &Domain,
        min: u32,
        context: &mut Context,
    ) -> Option<()> {
        // Reading a choice reads its parents, so the text has to show only its last.
        let Decision {
            value: len,
            mut shows,
        } = self.choose(slot, min.into(), context);

        let allows_any = chars.size() > char::MAX as u64;
        let is_ascii = ranges(chars)
            .iter()
            .all(|range| range.end() < NOT_ASCII.start());
        let bytes = if allows_any {
            let wide = self.aspect(slot, 0, Role::Wide, "");
            let wide = self.choose(wide, 0, context);
            shows = wide.shows;
            self.variable_bytes(slot, chars, len, WideChar::decode(wide.value))
        } else if is_ascii {
            self.variable_bytes(slot, chars, len, None)
        } else {
            let mut text = String::new();
            for at in 0..len as u64 {
                let letter = self.aspect(slot, at, Role::Letter, format_args!("[{at}]"));
                let letter = self.choose(letter, chars.nth(0), context);
                shows = letter.shows;
                text.push(char::from_u32(letter.value as u32)?);
            }
            text.bytes()
                .map(|byte| Value::concrete(byte.into()))
                .collect()
        };

        self.reads.push_text(bytes, shows);
        Some(())
    }

    fn variable(&mut self, slot: Slot, ty: &str, domain: &Domain) {
        let slots = &self.typed.slots;
        let describe = || {
            let ranges = match slots.kind(slot) {
                Kind::Call(_) => without(ranges(domain), 0..=0),
                _ => ranges(domain),
            };
            primitive(slots.info(slot).name.clone(), ty, ranges)
        };
        let variable = self
            .typed
            .variables
            .get_or_declare(slot, self.terms, describe);

        let default = if ty == "char" { DEFAULT_CHAR } else { 0 };
        let value = self.assignment.wide_value(variable, default, self.terms);
        self.reads.push_number(value, None);
    }

    /// The bytes of `len` characters, all of which but the `wide` one are ASCII.
    fn variable_bytes(
        &mut self,
        text: Slot,
        chars: &Domain,
        len: i128,
        wide: Option<WideChar>,
    ) -> Vec<Value> {
        let ascii = without(ranges(chars), NOT_ASCII);

        let mut bytes = Vec::new();
        for position in 0..len {
            match wide {
                Some(wide) if wide.position == position => {
                    // No form has more than four bytes, so each gets four varieties.
                    let varieties = 4 * (wide.form as u64 + 1)..;
                    for (range, variety) in wide.byte_ranges().iter().zip(varieties) {
                        let ranges = std::slice::from_ref(range);
                        bytes.push(self.variable_byte(text, bytes.len(), variety, ranges));
                    }
                }
                _ => bytes.push(self.variable_byte(text, bytes.len(), 0, &ascii)),
            }
        }
        bytes
    }

    fn variable_byte(
        &mut self,
        text: Slot,
        offset: usize,
        variety: u64,
        ranges: &[Range],
    ) -> Value {
        let position = byte_position(offset as u64, variety);
        let slot = self.aspect(text, position, Role::Whole, format_args!("[{offset}]"));

        let describe = || text_byte(self.typed.slots.info(slot).name.clone(), ranges.to_vec());
        let variable = self
            .typed
            .variables
            .get_or_declare(slot, self.terms, describe);
        self.assignment.value(variable, DEFAULT_CHAR, self.terms)
    }
}

fn ranges(domain: &Domain) -> Vec<Range> {
    match domain {
        Domain::Range { low, high } => vec![*low..=*high],
        Domain::List { values } => values.iter().map(|&value| value..=value).collect(),

        // On each side of zero, the bits grow with the magnitude.
        Domain::Reals { interval: reals } => {
            let [low, high] = reals.ends();
            let mut sides = Vec::new();
            if high >= 0.0 {
                sides.push(reals.code(low.max(0.0).abs())..=reals.code(high.abs()));
            }
            if low < 0.0 {
                sides.push(reals.code(-high.min(0.0).abs())..=reals.code(low));
            }
            sides
        }
    }
}
