//! How the standard library's types are observed.
//!
//! Boxes and references are seen through, and collections of one kind look alike. So a result does
//! not change when code trades a `Vec` for a slice, or a `HashSet` for a `BTreeSet`.

use super::{Linked, Observe, Sink, tag};
use crate::wire::{self, Wire};
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::{rc, sync};

/// Each row is `[generics] Type: |value, sink| how to write it;`.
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
    // SAFETY: the checkers have accepted the value, and it is their word that its links are sound.
    // That cannot be verified. If a mutant has left one dangling, only the forked child suffers.
    [T: Linked] *const T: |pointer, sink| unsafe { pointer.as_ref() }.observe(sink);
    [T: Linked] *mut T: |pointer, sink| pointer.cast_const().observe(sink);
    // SAFETY: as for `*const T`.
    [T: Linked] std::ptr::NonNull<T>: |pointer, sink| unsafe { pointer.as_ref() }.observe(sink);
    [T: Observe + ?Sized] sync::Mutex<T>:
        |lock, sink| lock.try_lock().ok().as_deref().observe(sink);
    [T: Observe + ?Sized] sync::RwLock<T>:
        |lock, sink| lock.try_read().ok().as_deref().observe(sink);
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
