//! Writes what a routine returned, and the state that it left, as bytes that can be compared and
//! printed: an *observation*.
//!
//! A mutant is killed if its observation differs from the original's. So two runs that did the same
//! must give the same bytes: references are followed, addresses never appear, and hashed
//! collections are sorted. Each item starts with a [`tag`]:
//!
//! ```text
//! Some(vec![1, -2])      SOME  LIST  SMALL+1  SIGNED -2  END
//! ```

mod impls;
pub mod tag;

use crate::wire::Wire;
use crate::{allocator, steps, symbolic};
use std::any::Any;
use std::fmt::{Debug, Display};
use std::panic::{AssertUnwindSafe, catch_unwind};

/// An iterator is drained of at most this many items.
pub const DRAIN_LIMIT: usize = 1000;
/// A hexadecimal number with at least this many digits is taken for an address.
const ADDRESS_DIGITS: usize = 9;

/// A type that can be written part by part. repok generates an impl for each of the user's types.
pub trait Observe {
    fn observe(&self, sink: &mut Sink);
}

/// A type whose values are the objects of raw pointers in the inputs. Raw pointers to any other
/// type are never followed.
pub trait Linked: Observe {}

/// Where an observation is written.
#[derive(Default)]
pub struct Sink {
    pub(crate) bytes: Vec<u8>,
    /// The types that could not be observed.
    pub(crate) opaque: Vec<&'static str>,
    /// The original's result, for types that have nothing but `PartialEq`.
    pub(crate) kept: Option<Box<dyn Any>>,
    /// Whether the next run is in another process, so that no result can be kept for it.
    pub(crate) cannot_keep: bool,
    /// The shared objects that are being written, outermost first.
    enclosing: Vec<Object>,
}

/// A struct and its first field have one address, so the size is needed too.
#[derive(Clone, Copy, PartialEq)]
struct Object {
    address: usize,
    size: usize,
}

impl Sink {
    /// Starts one of the user's structs or variants.
    #[inline]
    pub fn record(&mut self, number: u32) {
        self.bytes.push(tag::RECORD);
        number.put(&mut self.bytes);
    }

    /// Starts a `Some`, or else an `Ok`.
    pub fn wrapped(&mut self, is_option: bool) -> &mut Self {
        self.tag(if is_option { tag::SOME } else { tag::OK })
    }

    /// Starts an `Err`.
    pub fn failed(&mut self) -> &mut Self {
        self.tag(tag::ERR)
    }

    /// Writes a tuple of what each function sees of a value, or that it panicked.
    pub fn looks<T>(&mut self, value: &T, looks: &[fn(&T, &mut Sink)]) {
        self.tag(tag::TUPLE);
        for look in looks {
            let start = self.bytes.len();
            if catch_unwind(AssertUnwindSafe(|| look(value, self))).is_err() {
                self.bytes.truncate(start);
                self.tag(tag::PANICKED);
            }
        }
        self.tag(tag::END);
    }

    /// Writes an object that several pointers may share. If a cycle leads back to it, that is
    /// written as how deep the object lies.
    pub fn shared<T: ?Sized>(&mut self, object: &T, write: impl FnOnce(&T, &mut Sink)) {
        let identity = Object {
            address: (object as *const T).addr(),
            size: size_of_val(object),
        };
        if let Some(depth) = self.enclosing.iter().position(|&outer| outer == identity) {
            return depth.put(&mut self.tag(tag::SEEN).bytes);
        }

        allocator::outside(|| self.enclosing.push(identity));
        // A graph can have exponentially many paths, so writing one counts against the budget.
        steps::step();
        write(object, self);
        self.enclosing.pop();
    }

    /// Whether anything could not be observed since the last call.
    pub fn forget_opaque(&mut self) -> bool {
        let had_any = !self.opaque.is_empty();
        self.opaque.clear();
        had_any
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.enclosing.clear();
    }

    #[inline]
    pub(crate) fn tag(&mut self, tag: u8) -> &mut Self {
        self.bytes.push(tag);
        self
    }

    /// Writes a tag, each item, and `END`.
    pub(crate) fn list<T>(
        &mut self,
        tag: u8,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&T, &mut Sink),
    ) {
        if symbolic::IS_ON {
            // The interpreter wants no observation, only the code that the iterator runs.
            return items.into_iter().for_each(drop);
        }

        self.tag(tag);
        for item in items {
            write(&item, self);
        }
        self.tag(tag::END);
    }

    /// Writes items whose order means nothing.
    fn set<T: Observe>(&mut self, items: impl IntoIterator<Item = T>) {
        let start = self.tag(tag::SET).bytes.len();

        let mut written = Vec::new();
        for item in items {
            item.observe(self);
            written.push(self.bytes.split_off(start));
        }
        written.sort();

        self.bytes.extend(written.concat());
        self.tag(tag::END);
    }

    /// Writes the text of `Debug`. If that shows an address, some of the value stays unseen.
    pub(crate) fn debug<T: Debug + ?Sized>(&mut self, value: &T) {
        let text = format!("{value:?}");
        let kept = without_addresses(&text);
        if kept.len() < text.len() {
            self.name_as_opaque::<T>();
        }
        kept.put(&mut self.tag(tag::DEBUG).bytes);
    }

    /// Writes the text of `Display`.
    pub fn display<T: Display + ?Sized>(&mut self, value: &T) {
        if !symbolic::IS_ON {
            value.to_string().put(&mut self.tag(tag::DISPLAY).bytes);
        }
    }

    /// Writes that nothing can be said of a value. Of one with no size, there is nothing to say.
    pub(crate) fn opaque<T: ?Sized>(&mut self, value: &T) {
        if size_of_val(value) > 0 {
            self.name_as_opaque::<T>();
        }
        self.tag(tag::OPAQUE);
    }

    fn name_as_opaque<T: ?Sized>(&mut self) {
        let name = std::any::type_name::<T>();
        if !self.opaque.contains(&name) {
            allocator::outside(|| self.opaque.push(name));
        }
    }
}

/// Blanks hexadecimal numbers that are long enough to be addresses.
fn without_addresses(text: &str) -> String {
    let mut pieces = text.split("0x");
    let mut out = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        let is_address = piece.len() - rest.len() >= ADDRESS_DIGITS;
        out += "0x";
        out += if is_address { rest } else { piece };
    }
    out
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::HashSet;

    fn bytes(value: impl Observe) -> Vec<u8> {
        let mut sink = Sink::default();
        value.observe(&mut sink);
        sink.bytes
    }

    #[test]
    fn hashed_collections_do_not_depend_on_their_order() {
        assert_eq!(
            bytes((0..50).collect::<HashSet<_>>()),
            bytes((0..50).rev().collect::<HashSet<_>>())
        );
        assert_ne!(bytes(HashSet::from([1, 2])), bytes(HashSet::from([1, 3])));
    }

    #[test]
    fn debug_text_loses_addresses_and_keeps_small_numbers() {
        assert_eq!(without_addresses("P(0x7ffd5e8c1a40, 0xff)"), "P(0x, 0xff)");
    }
}
