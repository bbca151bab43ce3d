//! The shapes of references, such as the `&[u8]` that a parser keeps.
//!
//! A reference is built by building its owner, which must then outlive the test's values. Plain data
//! is small, and is simply never freed. A value of the user's types may hold any amount of memory,
//! so it is dropped when its test ends, unless a function asks for a `'static` reference to it.

use super::{Shape, Tape, Writer};
use crate::{allocator, drops, symbolic};
use std::any::Any;
use std::borrow::{Borrow, BorrowMut};
use std::cell::RefCell;
use std::marker::PhantomData;

/// The mirror of a reference into an `O`, whose mirror is `M`. Unless the owner `IS_LEAKED`, the glue
/// must not hand the reference to code that can keep it past the end of the test.
pub struct Lent<O, M, const IS_LEAKED: bool>(PhantomData<(O, M)>);

thread_local! {
    /// The owners to drop when the test ends, oldest first.
    static OWNERS: RefCell<Vec<*mut dyn Any>> = const { RefCell::new(Vec::new()) };
}

impl<T: ?Sized, O: Shape<M> + Borrow<T> + 'static, M, const IS_LEAKED: bool>
    Shape<Lent<O, M, IS_LEAKED>> for &'static T
{
    fn build(tape: &mut Tape) -> Self {
        O::borrow(owner::<O, M>(tape, IS_LEAKED))
    }

    fn write(&self, _: &mut Writer) {}
}

impl<T: ?Sized, O: Shape<M> + BorrowMut<T> + 'static, M, const IS_LEAKED: bool>
    Shape<Lent<O, M, IS_LEAKED>> for &'static mut T
{
    fn build(tape: &mut Tape) -> Self {
        O::borrow_mut(owner::<O, M>(tape, IS_LEAKED))
    }

    fn write(&self, _: &mut Writer) {}
}

fn owner<O: Shape<M> + 'static, M>(tape: &mut Tape, is_leaked: bool) -> &'static mut O {
    if symbolic::IS_ON {
        return Box::leak(Box::new(O::build(tape)));
    }
    if is_leaked {
        // What stayed in the arena would keep that from ever starting afresh.
        return allocator::outside(|| drops::unwatched(|| Box::leak(Box::new(O::build(tape)))));
    }

    let owner = Box::into_raw(Box::new(O::build(tape)));
    allocator::outside(|| OWNERS.with_borrow_mut(|owners| owners.push(owner)));
    // SAFETY: the box is freed only by `drop_owners`, whose caller knows that this has ended.
    unsafe { &mut *owner }
}

/// Drops the owners of the references that a test was built with, newest first, since one may
/// borrow from an older one.
///
/// # Safety
///
/// None of those references may be used again.
pub(crate) unsafe fn drop_owners() {
    while let Some(owner) = OWNERS.with_borrow_mut(Vec::pop) {
        // SAFETY: it came from `Box::into_raw`, and the caller says that nothing borrows it.
        drop(unsafe { Box::from_raw(owner) });
    }
}
