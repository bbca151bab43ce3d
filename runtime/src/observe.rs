//! Writes what a routine returned, and the state that it left, as bytes that can be compared and printed.
//!
//! References are followed, and addresses never appear. Each item starts with a [`tag`].

use crate::wire::{self, Wire};
use std::any::Any;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::fmt::Debug;
use std::{rc, sync};

/// An iterator is drained of at most this many items.
pub const DRAIN_LIMIT: usize = 1000;

pub mod tag {
    /// A signed number follows.
    pub const SIGNED: u8 = 0;
    /// An unsigned number follows.
    pub const UNSIGNED: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const TRUE: u8 = 3;
    /// A code point follows.
    pub const CHAR: u8 = 4;
    /// The number follows as text.
    pub const FLOAT: u8 = 5;
    pub const TEXT: u8 = 6;
    pub const NONE: u8 = 7;
    pub const SOME: u8 = 8;
    pub const OK: u8 = 9;
    pub const ERR: u8 = 10;
    /// Items follow, up to `END`.
    pub const TUPLE: u8 = 11;
    /// Items follow, up to `END`.
    pub const LIST: u8 = 12;
    pub const END: u8 = 13;
    /// The number of one of the user's structs or variants follows, then each field.
    pub const RECORD: u8 = 14;
    /// The text of `Debug` follows.
    pub const DEBUG: u8 = 15;
    /// Nothing can be said of this value.
    pub const OPAQUE: u8 = 16;
    /// The number of a shared object that was already written follows.
    pub const SEEN: u8 = 17;
    /// What the value dereferences to follows.
    pub const DEREF: u8 = 18;
    /// The items of a borrowed collection follow, up to `END`.
    pub const ITEMS: u8 = 19;
    /// The items of a drained iterator follow, up to `END`.
    pub const DRAINED: u8 = 20;
    /// By `PartialEq`, the value is the original's.
    pub const EQUAL: u8 = 21;
    pub const UNEQUAL: u8 = 22;
    /// The routine panicked, as it may.
    pub const PANICKED: u8 = 23;
    /// Items follow in sorted order, up to `END`.
    pub const SET: u8 = 24;
    /// A small integer is this tag plus its value.
    pub const SMALL: u8 = 32;
}

pub trait Observe {
    fn observe(&self, sink: &mut Sink);
}

/// A type whose values are the objects of raw pointers, in the inputs. Other raw pointers are never followed.
pub trait Linked: Observe {}

#[derive(Default)]
pub struct Sink {
    pub(crate) bytes: Vec<u8>,
    /// The types that could not be observed.
    pub(crate) opaque: Vec<&'static str>,
    /// The original's result, for types that have nothing but `PartialEq`.
    pub(crate) kept: Option<Box<dyn Any>>,
    /// The address and the size of each shared object that is being written.
    seen: Vec<(usize, usize)>,
}

impl Sink {
    #[inline]
    pub fn record(&mut self, number: u32) {
        self.bytes.push(tag::RECORD);
        number.put(&mut self.bytes);
    }

    /// Starts a `Some`, or else an `Ok`.
    pub fn wrapped(&mut self, is_option: bool) -> &mut Self {
        self.tag(if is_option { tag::SOME } else { tag::OK })
    }

    /// Writes a tuple of what each function sees of a value, or that it panicked.
    pub fn looks<T>(&mut self, value: &T, looks: &[fn(&T, &mut Sink)]) {
        self.tag(tag::TUPLE);
        for look in looks {
            let start = self.bytes.len();
            if std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| look(value, self))).is_err()
            {
                self.bytes.truncate(start);
                self.tag(tag::PANICKED);
            }
        }
        self.tag(tag::END);
    }

    /// Whether anything could not be observed since the last call.
    pub fn forget_opaque(&mut self) -> bool {
        self.opaque.drain(..).count() > 0
    }

    #[inline]
    pub(crate) fn clear(&mut self) {
        self.bytes.clear();
        self.seen.clear();
    }

    #[inline]
    pub(crate) fn tag(&mut self, tag: u8) -> &mut Self {
        self.bytes.push(tag);
        self
    }

    pub(crate) fn list<T>(
        &mut self,
        tag: u8,
        items: impl IntoIterator<Item = T>,
        write: impl Fn(&T, &mut Sink),
    ) {
        if crate::symbolic::IS_ON {
            return items.into_iter().for_each(drop);
        }
        self.tag(tag);
        items.into_iter().for_each(|item| write(&item, self));
        self.tag(tag::END);
    }

    /// Writes items whose order means nothing.
    fn set<T: Observe>(&mut self, items: impl IntoIterator<Item = T>) {
        let start = self.tag(tag::SET).bytes.len();
        let write = |item: T| {
            item.observe(self);
            self.bytes.split_off(start)
        };
        let mut written: Vec<Vec<u8>> = items.into_iter().map(write).collect();
        written.sort();
        self.bytes.extend(written.concat());
        self.tag(tag::END);
    }

    pub(crate) fn debug<T: Debug + ?Sized>(&mut self, value: &T) {
        let text = format!("{value:?}");
        let kept = without_addresses(&text);
        if kept.len() < text.len() {
            self.name_as_opaque::<T>();
        }
        kept.put(&mut self.tag(tag::DEBUG).bytes);
    }

    pub(crate) fn opaque<T: ?Sized>(&mut self, value: &T) {
        if size_of_val(value) > 0 {
            self.name_as_opaque::<T>();
        }
        self.tag(tag::OPAQUE);
    }

    fn name_as_opaque<T: ?Sized>(&mut self) {
        let name = std::any::type_name::<T>();
        if !self.opaque.contains(&name) {
            crate::allocator::outside(|| self.opaque.push(name));
        }
    }

    /// Writes an object that several pointers may share, or that a cycle may lead back to.
    pub fn shared<T: ?Sized>(&mut self, object: &T, write: impl FnOnce(&T, &mut Sink)) {
        let identity = ((object as *const T).addr(), size_of_val(object));
        if let Some(depth) = self.seen.iter().position(|&seen| seen == identity) {
            return depth.put(&mut self.tag(tag::SEEN).bytes);
        }
        crate::allocator::outside(|| self.seen.push(identity));
        crate::steps::step();
        write(object, self);
        self.seen.pop();
    }
}

/// Blanks hexadecimal numbers that are long enough to be addresses.
fn without_addresses(text: &str) -> String {
    let mut pieces = text.split("0x");
    let mut out = pieces.next().unwrap_or_default().to_string();
    for piece in pieces {
        let rest = piece.trim_start_matches(|c: char| c.is_ascii_hexdigit());
        out += "0x";
        out += if piece.len() - rest.len() >= 9 {
            rest
        } else {
            piece
        };
    }
    out
}

macro_rules! observe {
    ($([$($generics:tt)*] $ty:ty: |$this:pat_param, $sink:ident| $body:expr;)*) => {$(
        impl<$($generics)*> Observe for $ty {
            #[inline]
            fn observe(&self, $sink: &mut Sink) {
                let $this = self;
                $body;
            }
        }
    )*};
}

macro_rules! integers {
    ($tag:ident $put:ident $wide:ident: $($ty:ident)*) => {$(
        observe! {
            [] $ty: |&n, sink| match u8::try_from(n as $wide) {
                Ok(small) if small <= u8::MAX - tag::SMALL => sink.bytes.push(tag::SMALL + small),
                _ => wire::$put(&mut sink.tag(tag::$tag).bytes, n as $wide),
            };
            [] std::num::NonZero<$ty>: |n, sink| n.get().observe(sink);
        }
    )*};
}

integers!(SIGNED put_signed i128: i8 i16 i32 i64 i128 isize);
integers!(UNSIGNED put_unsigned u128: u8 u16 u32 u64 u128 usize);

observe! {
    [] bool: |&b, sink| sink.tag(if b { tag::TRUE } else { tag::FALSE });
    [] char: |&c, sink| u32::from(c).put(&mut sink.tag(tag::CHAR).bytes);
    [] f32: |x, sink| format!("{x:?}").put(&mut sink.tag(tag::FLOAT).bytes);
    [] f64: |x, sink| format!("{x:?}").put(&mut sink.tag(tag::FLOAT).bytes);
    [] str: |text, sink| wire::put_bytes(&mut sink.tag(tag::TEXT).bytes, text.as_bytes());
    [] String: |text, sink| text.as_str().observe(sink);
    [] (): |_, sink| sink.tag(tag::TUPLE).tag(tag::END);
    [] std::cmp::Ordering: |ordering, sink| sink.debug(ordering);
    [T: ?Sized] std::marker::PhantomData<T>: |_, sink| sink.tag(tag::OPAQUE);
    [T: Observe + ?Sized] &T: |target, sink| T::observe(target, sink);
    [T: Observe + ?Sized] &mut T: |target, sink| T::observe(target, sink);
    [T: Observe + ?Sized] Box<T>: |target, sink| T::observe(target, sink);
    [T: Observe + ToOwned + ?Sized] Cow<'_, T>: |target, sink| T::observe(target, sink);
    [T: Observe + ?Sized] rc::Rc<T>: |target, sink| sink.shared::<T>(target, T::observe);
    [T: Observe + ?Sized] sync::Arc<T>: |target, sink| sink.shared::<T>(target, T::observe);
    [T: Observe + ?Sized] rc::Weak<T>: |target, sink| target.upgrade().observe(sink);
    [T: Observe + ?Sized] sync::Weak<T>: |target, sink| target.upgrade().observe(sink);
    // SAFETY: it is the checker's word that a value's links are sound. If they are not, only the worker suffers.
    [T: Linked] *const T: |pointer, sink| unsafe { pointer.as_ref() }.observe(sink);
    [T: Linked] *mut T: |pointer, sink| pointer.cast_const().observe(sink);
    // SAFETY: as for `*const T`.
    [T: Linked] std::ptr::NonNull<T>: |pointer, sink| unsafe { pointer.as_ref() }.observe(sink);
    [T: Observe + ?Sized] sync::Mutex<T>: |lock, sink| lock.try_lock().ok().as_deref().observe(sink);
    [T: Observe + ?Sized] sync::RwLock<T>: |lock, sink| lock.try_read().ok().as_deref().observe(sink);
    [T: Observe + Copy] Cell<T>: |cell, sink| cell.get().observe(sink);
    [T: Observe + ?Sized] RefCell<T>: |cell, sink| match cell.try_borrow() {
        Ok(target) => T::observe(&target, sink),
        Err(_) => sink.opaque(cell),
    };
    [T: Observe] Option<T>: |option, sink| match option {
        Some(value) => value.observe(sink.tag(tag::SOME)),
        None => sink.bytes.push(tag::NONE),
    };
    [T: Observe, E: Observe] Result<T, E>: |result, sink| match result {
        Ok(value) => value.observe(sink.tag(tag::OK)),
        Err(error) => error.observe(sink.tag(tag::ERR)),
    };
    [T: Observe] [T]: |items, sink| sink.list(tag::LIST, items, Observe::observe);
    [T: Observe, const N: usize] [T; N]: |items, sink| items.as_slice().observe(sink);
    [T: Observe] Vec<T>: |items, sink| items.as_slice().observe(sink);
    [T: Observe] VecDeque<T>: |items, sink| sink.list(tag::LIST, items, Observe::observe);
    [T: Observe] LinkedList<T>: |items, sink| sink.list(tag::LIST, items, Observe::observe);
    [T: Observe] BTreeSet<T>: |items, sink| sink.set(items);
    [K: Observe, V: Observe] BTreeMap<K, V>: |items, sink| sink.set(items);
    [T: Observe] BinaryHeap<T>: |items, sink| sink.set(items);
    [T: Observe, S] HashSet<T, S>: |items, sink| sink.set(items);
    [K: Observe, V: Observe, S] HashMap<K, V, S>: |items, sink| sink.set(items);
}

macro_rules! tuples {
    () => {};
    ($first:ident $($rest:ident)*) => {
        #[allow(non_snake_case)]
        impl<$first: Observe, $($rest: Observe),*> Observe for ($first, $($rest),*) {
            fn observe(&self, sink: &mut Sink) {
                let ($first, $($rest),*) = self;
                $first.observe(sink.tag(tag::TUPLE));
                $($rest.observe(sink);)*
                sink.tag(tag::END);
            }
        }
        tuples!($($rest)*);
    };
}

tuples!(A B C D E F G H I J K L);

#[cfg(test)]
mod tests {
    use super::*;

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
