//! The shapes of the standard library's collections.
//!
//! A sequence's items are its parts. The keys of a set or a map are not, since changing one in
//! place would break the collection: they are one choice, and the whole is built anew for each.

use super::{Of, Place, Purpose, Shape, Tape, Writer, written};
use crate::allocator;
use crate::wire::{Reader, Wire};
use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::hash::{BuildHasher, Hash, RandomState};

thread_local! {
    /// The values of the map that was last built for a candidate, in the order of its tape. The map
    /// itself does not know that order. One list is enough, since the search asks for a map's parts
    /// only straight after it has written that map.
    static LAST_VALUES: RefCell<Vec<Place>> = const { RefCell::new(Vec::new()) };
}

macro_rules! sequences {
    ($($ty:ty: $make:expr;)*) => {$(
        impl<T: Shape<M>, M> Shape<Of<M>> for $ty {
            #[inline]
            fn build(tape: &mut Tape) -> Self {
                let len = tape.index();
                $make(tape, len)
            }

            fn write(&self, out: &mut Writer) {
                self.len().put(&mut out.bytes);
                for item in self.iter() {
                    item.write(out);
                }
            }

            fn parts(&self, parts: &mut Vec<Place>) {
                parts.extend(self.iter().map(Place::of::<T, M>));
            }
        }
    )*};
}

sequences! {
    Vec<T>: |tape: &mut Tape, len| tape.vec(len, T::build);
    Box<[T]>: |tape: &mut Tape, len| tape.vec(len, T::build).into();
    VecDeque<T>: |tape: &mut Tape, len| tape.vec(len, T::build).into();
    LinkedList<T>: |tape: &mut Tape, len| {
        tape.in_place(|tape| (0..len).map(|_| T::build(tape)).collect())
    };
}

impl Tape<'_> {
    /// Adds the tape's keys to an empty collection, each as `entry` completes it.
    fn keyed<K: Shape<M>, M, E, C: Extend<E>>(
        &mut self,
        mut collection: C,
        entry: impl Fn(K, &mut Self) -> E,
        len: impl Fn(&C) -> usize,
    ) -> C {
        self.in_place(|tape| {
            let count = tape.index();
            let keys: Vec<K> = (0..count).map(|_| K::build(tape)).collect();
            collection.extend(keys.into_iter().map(|key| entry(key, tape)));
            tape.is_spoiled = len(&collection) != count;
            collection
        })
    }

    /// Fills [`LAST_VALUES`], by looking up each key of a map's tape, which starts at `keys`.
    fn note_values<K: Shape<M>, M>(keys: Reader, find: impl Fn(&K) -> Option<Place>) {
        allocator::outside(|| {
            let mut tape = Tape::new(keys.0, Purpose::Check);
            let values = (0..tape.index())
                .filter_map(|_| find(&K::build(&mut tape)))
                .collect();
            LAST_VALUES.set(values);
        });
    }

    /// A hasher that gives the same order in every run, unless the value is for a test.
    fn hasher<S: Default + 'static>(&self) -> S {
        let mut hasher = allocator::outside(S::default);
        let state = (&mut hasher as &mut dyn Any).downcast_mut::<RandomState>();
        if let Some(state) = state.filter(|_| self.purpose != Purpose::Test) {
            // SAFETY: a `RandomState` holds nothing but the two integers that key the hash.
            *state = unsafe { std::mem::zeroed() };
        }
        hasher
    }
}

/// A key of a set or a map, as its tape.
struct Entry<V> {
    key: Vec<u8>,
    value: V,
}

/// The entries in the order of their keys' tapes, which is the order that the search gives them in.
fn in_order<'a, K: Shape<M> + 'a, M, V>(
    entries: impl Iterator<Item = (&'a K, V)>,
) -> Vec<Entry<V>> {
    let mut entries: Vec<_> = entries
        .map(|(key, value)| Entry {
            key: written(key),
            value,
        })
        .collect();
    entries.sort_by(|a, b| a.key.cmp(&b.key));
    entries
}

macro_rules! sets {
    ($([$($generics:tt)*] $ty:ty: |$tape:ident| $empty:expr;)*) => {$(
        impl<M, $($generics)*> Shape<Of<M>> for $ty where K: Shape<M> {
            fn build($tape: &mut Tape) -> Self {
                $tape.keyed::<K, M, _, _>($empty, |key, _| key, Self::len)
            }

            fn write(&self, out: &mut Writer) {
                out.index(self.len());
                for entry in in_order(self.iter().map(|key| (key, ()))) {
                    out.bytes.extend(entry.key);
                }
            }
        }
    )*};
}

sets! {
    [K: Ord] BTreeSet<K>: |tape| BTreeSet::new();
    [K: Ord] BinaryHeap<K>: |tape| BinaryHeap::new();
    [K: Hash + Eq, S: BuildHasher + Default + 'static] HashSet<K, S>:
        |tape| HashSet::with_hasher(tape.hasher());
}

macro_rules! maps {
    ($([$($generics:tt)*] $ty:ty: |$tape:ident| $empty:expr;)*) => {$(
        impl<M, N, V: Shape<N>, $($generics)*> Shape<Of<(M, N)>> for $ty where K: Shape<M> {
            fn build($tape: &mut Tape) -> Self {
                let keys = $tape.input.clone();
                let entry = |key, tape: &mut Tape| (key, V::build(tape));
                let map = $tape.keyed::<K, M, _, _>($empty, entry, Self::len);
                if $tape.is_candidate() {
                    Tape::note_values::<K, M>(keys, |key| map.get(key).map(Place::of::<V, N>));
                }
                map
            }

            fn write(&self, out: &mut Writer) {
                let entries = in_order(self.iter());
                out.index(self.len());
                for entry in &entries {
                    out.bytes.extend(&entry.key);
                }
                for entry in &entries {
                    V::write(entry.value, out);
                }
            }

            fn parts(&self, parts: &mut Vec<Place>) {
                LAST_VALUES.with_borrow(|values| parts.extend(values));
            }
        }
    )*};
}

maps! {
    [K: Ord] BTreeMap<K, V>: |tape| BTreeMap::new();
    [K: Hash + Eq, S: BuildHasher + Default + 'static] HashMap<K, V, S>:
        |tape| HashMap::with_hasher(tape.hasher());
}
