//! The shapes of pointers that may share their object, or lead back to it.
//!
//! An ordinary value's objects are allocated when they are first mentioned and filled afterwards, so that any
//! cycle can be built.

use super::{Of, Place, Shape, Tape, Writer};
use crate::global::Global;
use crate::search::shadow;
use crate::space::pointer::{NEW, NULL, UNSET};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::ptr::NonNull;
use std::{rc, sync};

/// The mirror of a `Box` whose object raw pointers lead to as well.
pub struct Owning<M>(PhantomData<M>);

#[derive(Clone, Copy)]
pub(super) struct Object {
    address: *mut (),
    fill: unsafe fn(*mut (), &mut Tape),
    /// Gives up the hold that kept the object alive while the value was built.
    release: unsafe fn(*mut ()),
}

pub(super) struct Unwritten {
    address: *const (),
    /// An object of no size can share its address with another.
    size: usize,
    write: unsafe fn(*const (), &mut Writer),
}

#[repr(C, align(4096))]
struct Page([u8; 4096]);

/// A candidate's pointer leads to the second of these until it is read.
static NOWHERE: Global<[Page; 2]> = Global::new([Page([0; 4096]), Page([0; 4096])]);

impl Tape<'_> {
    fn link<T: Shape<M>, M>(
        &mut self,
        allocate: fn() -> *mut T,
        release: unsafe fn(*mut ()),
    ) -> *mut T {
        let number = self.index();
        if number == NULL {
            return std::ptr::null_mut();
        }
        if self.is_candidate() {
            return self.candidate_link(number);
        }
        self.objects.resize(self.objects.len().max(number), None);
        // SAFETY: the caller of `fill` passes the address that `allocate` gave.
        let fill = |address: *mut (), tape: &mut Tape| unsafe {
            address.cast::<T>().write(T::build(tape))
        };
        self.objects[number - 1]
            .get_or_insert_with(|| Object {
                address: allocate().cast(),
                fill,
                release,
            })
            .address
            .cast()
    }

    /// A candidate's object has two counters before it, as in the blocks of `Rc` and `Arc`. They start so high
    /// that they never reach zero.
    fn candidate_link<T: Shape<M>, M>(&mut self, code: usize) -> *mut T {
        if code != NEW {
            let nowhere = NOWHERE.get().cast::<Page>().wrapping_add(1).cast();
            return if code == UNSET {
                nowhere
            } else {
                shadow::writable(std::ptr::without_provenance(code)).cast()
            };
        }
        let (layout, offset) = Layout::new::<[usize; 2]>()
            .extend(Layout::new::<T>())
            .expect("the type has a size");
        let block = shadow::allocate(layout);
        // SAFETY: the block fits the counters, and a `T` at that offset.
        unsafe {
            block.cast::<[usize; 2]>().write([usize::MAX / 4; 2]);
            block.add(offset).cast::<T>().write(T::build(self));
            block.add(offset).cast()
        }
    }

    fn boxed_link<T: Shape<M>, M>(&mut self) -> *mut T {
        self.link::<T, M>(|| Box::into_raw(Box::<T>::new_uninit()).cast(), |_| {})
    }

    #[inline]
    pub(super) fn finish_objects(&mut self) {
        let mut next = 0;
        while let Some(object) = self.objects.get(next) {
            let Object { address, fill, .. } =
                object.expect("an object is mentioned before its turn");
            // SAFETY: the address is the one that was allocated for this function.
            unsafe { fill(address, self) };
            next += 1;
        }
        // SAFETY: each object is whole now, and is released once.
        self.objects
            .iter()
            .flatten()
            .for_each(|object| unsafe { (object.release)(object.address) });
    }
}

impl Writer {
    fn link<T: Shape<M>, M>(&mut self, object: *const T) {
        if object.is_null() {
            return self.index(NULL);
        }
        let position = self
            .objects
            .iter()
            .position(|known| known.address == object.cast() && known.size == size_of::<T>())
            .unwrap_or_else(|| {
                // SAFETY: the caller passes this address, and the value that points there is still borrowed.
                let write = |address: *const (), out: &mut Writer| {
                    unsafe { &*address.cast::<T>() }.write(out)
                };
                self.objects.push(Unwritten {
                    address: object.cast(),
                    size: size_of::<T>(),
                    write,
                });
                self.objects.len() - 1
            });
        self.index(position + 1);
    }

    pub(super) fn finish_objects(&mut self) {
        let mut next = 0;
        while let Some(&Unwritten { address, write, .. }) = self.objects.get(next) {
            // SAFETY: the two belong together.
            unsafe { write(address, self) };
            next += 1;
        }
    }
}

macro_rules! pointers {
    ($($mirror:ident $ty:ty: |$tape:ident| $build:expr, |$this:ident| $object:expr;)*) => {$(
        impl<T: Shape<M>, M> Shape<$mirror<M>> for $ty {
            fn build($tape: &mut Tape) -> Self {
                $build
            }
            fn write(&self, out: &mut Writer) {
                let $this = self;
                out.link::<T, M>($object);
            }
            fn parts(&self, parts: &mut Vec<Place>) {
                let $this = self;
                let object: *const T = $object;
                // SAFETY: the search asks only when it has just made the object.
                parts.push(Place::of::<T, M>(unsafe { &*object }));
            }
        }
    )*};
}

pointers! {
    Of *mut T: |tape| tape.boxed_link(), |pointer| *pointer;
    Of *const T: |tape| tape.boxed_link::<T, M>(), |pointer| *pointer;
    Of NonNull<T>: |tape| NonNull::new(tape.boxed_link()).expect("the tape fits the type"), |pointer| pointer.as_ptr();
    // SAFETY: the object was allocated as a box, and the search gives it one owner.
    Owning Box<T>: |tape| unsafe { Box::from_raw(tape.boxed_link()) }, |pointer| &raw const **pointer;
}

macro_rules! counted {
    ($($module:ident $strong:ident),*) => {$(
        impl Tape<'_> {
            /// A strong pointer that must not be dropped, or `None` for null.
            fn $module<T: Shape<M>, M>(&mut self) -> Option<std::mem::ManuallyDrop<$module::$strong<T>>> {
                let allocate = || $module::$strong::into_raw($module::$strong::<T>::new_uninit()).cast_mut().cast();
                // SAFETY: the address came from `into_raw`, and its count is still held.
                let release = |address: *mut ()| unsafe { $module::$strong::decrement_strong_count(address.cast::<T>()) };
                let object = self.link::<T, M>(allocate, release);
                // SAFETY: the object has its counters, and is not read before it is filled.
                (!object.is_null()).then(|| std::mem::ManuallyDrop::new(unsafe { $module::$strong::from_raw(object) }))
            }
        }

        pointers! {
            Of $module::$strong<T>: |tape| {
                let held = tape.$module().expect("the tape fits the type");
                if tape.is_candidate() { std::mem::ManuallyDrop::into_inner(held) } else { Self::clone(&held) }
            }, |pointer| Self::as_ptr(pointer);
            Of $module::Weak<T>: |tape| tape.$module().map(|held| $module::$strong::downgrade(&held)).unwrap_or_default(),
                |pointer| if pointer.strong_count() == 0 { std::ptr::null() } else { pointer.as_ptr() };
        }
    )*};
}

counted!(rc Rc, sync Arc);
