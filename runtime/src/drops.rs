//! Tells whether a container has dropped each of its elements exactly once.
//!
//! An element is an `Arc<i32>`, which a plain test can write too, and whose count covers its clones.
//! A few spare references are kept to each, so that one which is dropped too often is still there to
//! be counted.

use crate::protocol::Fault;
use crate::{allocator, symbolic};
use std::cell::RefCell;
use std::sync::Arc;

const SPARES: usize = 8;

type Spares = [Arc<i32>; SPARES];

thread_local! {
    /// `None` unless the running test counts its drops.
    static WATCHED: RefCell<Option<Vec<Spares>>> = const { RefCell::new(None) };
}

/// Makes an element.
pub fn element(value: i32) -> Arc<i32> {
    if symbolic::IS_ON {
        return Arc::new(value);
    }

    // One that is never dropped would keep the arena from ever starting afresh.
    allocator::outside(|| {
        let element = Arc::new(value);
        WATCHED.with_borrow_mut(|watched| {
            if let Some(watched) = watched {
                watched.push(std::array::from_fn(|_| element.clone()));
            }
        });
        element
    })
}

/// An element that panics midway through a container's work: that of 2 when it is cloned, and that of
/// 3 when it is dropped. A finding declares its like by [`FRAGILE`].
#[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fragile(Arc<i32>);

/// The source of a type that does what [`Fragile`] does.
pub const FRAGILE: &str = "
    #[derive(Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
    struct Fragile(std::sync::Arc<i32>);
    impl Fragile { fn new(n: i32) -> Self { Fragile(n.into()) } }
    impl Clone for Fragile { fn clone(&self) -> Self { assert!(*self.0 != 2); Fragile(self.0.clone()) } }
    impl Drop for Fragile { fn drop(&mut self) { assert!(*self.0 != 3 || std::thread::panicking()); } }";

impl Fragile {
    pub fn new(value: i32) -> Fragile {
        Fragile(element(value))
    }
}

impl Clone for Fragile {
    fn clone(&self) -> Fragile {
        assert!(*self.0 != 2, "this element cannot be cloned");
        Fragile(self.0.clone())
    }
}

impl Drop for Fragile {
    fn drop(&mut self) {
        // A second panic would end the process.
        assert!(
            *self.0 != 3 || std::thread::panicking(),
            "this element cannot be dropped"
        );
    }
}

/// Watches the elements that are made from now until [`settle`].
pub(crate) fn watch() {
    WATCHED.set(Some(Vec::new()));
}

/// Makes a value that is never dropped, and so must not count.
pub(crate) fn unwatched<T>(make: impl FnOnce() -> T) -> T {
    let watched = WATCHED.take();
    let value = make();
    WATCHED.set(watched);
    value
}

/// The gravest fault in the counts, once all the test's values have been dropped.
pub(crate) fn settle() -> Option<Fault> {
    let mut fault = None;
    for spares in WATCHED.take()? {
        let count = Arc::strong_count(&spares[0]);
        if count < SPARES {
            std::mem::forget(spares);
            fault = Some(Fault::DroppedTwice);
        } else if count > SPARES {
            fault.get_or_insert(Fault::Leak);
        }
    }
    fault
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(test: impl FnOnce()) -> Option<Fault> {
        watch();
        test();
        settle()
    }

    #[test]
    fn an_element_and_its_clones_must_each_be_dropped_once() {
        assert_eq!(settled(|| drop(vec![element(1); 3])), None);
        assert_eq!(
            settled(|| std::mem::forget(element(1).clone())),
            Some(Fault::Leak)
        );

        let twice = || {
            let pointer = Arc::as_ptr(&element(1));
            // SAFETY: the spares keep the element alive.
            unsafe { Arc::decrement_strong_count(pointer) };
        };
        assert_eq!(settled(twice), Some(Fault::DroppedTwice));
    }

    #[test]
    fn what_is_leaked_on_purpose_is_not_counted() {
        assert_eq!(settled(|| std::mem::forget(unwatched(|| element(1)))), None);
    }
}
