//! The shapes of pointers that may share their object, or lead back to it.
//!
//! An ordinary value's objects are allocated when they are first mentioned, and filled only after
//! the value itself is built. So a pointer can be made before its object exists, and any cycle can
//! be built. A candidate's pointers are written one at a time, by the codes of [`pointer`].
//!
//! [`pointer`]: crate::space::pointer

use super::{Of, Place, Shape, Tape, Writer};
use crate::global::Global;
use crate::memory::shadow;
use crate::space::pointer::{NEW, NULL, UNSET};
use std::alloc::Layout;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::{rc, sync};

/// The mirror of a `Box` whose object raw pointers lead to as well.
pub struct Owning<M>(PhantomData<M>);

/// An object that has been allocated, with its type erased.
#[derive(Clone, Copy)]
pub(super) struct Object {
    address: *mut (),
    /// Builds it from the tape.
    fill: unsafe fn(*mut (), &mut Tape),
    /// Gives up the hold that kept the object alive while the value was built.
    release: unsafe fn(*mut ()),
}

/// An object that a written pointer leads to, and whose own tape is still to come.
pub(super) struct Unwritten {
    address: *const (),
    /// An object of no size can share its address with another.
    size: usize,
    write: unsafe fn(*const (), &mut Writer),
}

#[repr(C, align(4096))]
struct Page([u8; 4096]);

/// A candidate's pointer that cannot be null leads to the second of these until it is read. The
/// first is there for the counters that an `Rc` has before its object.
static NOWHERE: Global<[Page; 2]> = Global::new([Page([0; 4096]), Page([0; 4096])]);

impl Tape<'_> {
    /// Fills each object that has been mentioned. That may mention more.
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

        for object in self.objects.iter().flatten() {
            // SAFETY: every object is whole now, and each is released once.
            unsafe { (object.release)(object.address) };
        }
    }

    /// Reads a pointer, and gives its object. That may not have been filled yet.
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

        if number > self.objects.len() {
            self.objects.resize(number, None);
        }
        let object = self.objects[number - 1].get_or_insert_with(|| Object {
            address: allocate().cast(),
            fill: fill::<T, M>,
            release,
        });
        object.address.cast()
    }

    fn boxed_link<T: Shape<M>, M>(&mut self) -> *mut T {
        self.link::<T, M>(|| Box::into_raw(Box::<T>::new_uninit()).cast(), |_| {})
    }

    fn candidate_link<T: Shape<M>, M>(&mut self, code: usize) -> *mut T {
        match code {
            NEW => self.new_candidate_object(),
            UNSET => NOWHERE.get().cast::<Page>().wrapping_add(1).cast(),
            address => shadow::writable(std::ptr::without_provenance(address)).cast(),
        }
    }

    /// A candidate's object has two counters before it, as in the blocks of `Rc` and `Arc`, so that
    /// any kind of pointer can lead to it. They start so high that they never reach zero.
    fn new_candidate_object<T: Shape<M>, M>(&mut self) -> *mut T {
        let counters = Layout::new::<[usize; 2]>();
        let (layout, offset) = counters
            .extend(Layout::new::<T>())
            .expect("the type has a size");
        let block = shadow::allocate(layout);

        // SAFETY: the block fits the counters, and a `T` at that offset.
        unsafe {
            block.cast::<[usize; 2]>().write([usize::MAX / 4; 2]);
            let object = block.add(offset).cast::<T>();
            object.write(T::build(self));
            object
        }
    }
}

/// # Safety
///
/// `address` must be memory for a `T` that nothing borrows.
unsafe fn fill<T: Shape<M>, M>(address: *mut (), tape: &mut Tape) {
    // SAFETY: the caller's contract is the same.
    unsafe { address.cast::<T>().write(T::build(tape)) }
}

impl Writer {
    /// Writes each object that has been mentioned. That may mention more.
    pub(super) fn finish_objects(&mut self) {
        let mut next = 0;
        while let Some(&Unwritten { address, write, .. }) = self.objects.get(next) {
            // SAFETY: the function is for the object's type, and the value that leads to the object
            // is still borrowed. That a raw pointer is sound is the word of the code that made it.
            unsafe { write(address, self) };
            next += 1;
        }
    }

    /// Writes a pointer, as the number of its object.
    fn link<T: Shape<M>, M>(&mut self, object: *const T) {
        if object.is_null() {
            return self.index(NULL);
        }

        let address = object.cast();
        let size = size_of::<T>();
        let is_same = |other: &Unwritten| other.address == address && other.size == size;
        let position = self.objects.iter().position(is_same).unwrap_or_else(|| {
            self.objects.push(Unwritten {
                address,
                size,
                write: write_object::<T, M>,
            });
            self.objects.len() - 1
        });
        self.index(position + 1);
    }
}

/// # Safety
///
/// `address` must hold a `T`.
unsafe fn write_object<T: Shape<M>, M>(address: *const (), out: &mut Writer) {
    // SAFETY: the caller's contract is the same.
    unsafe { &*address.cast::<T>() }.write(out)
}

/// Each row has a mirror and a type, how to build one, and how to find its object.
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
    Of *mut T:
        |tape| tape.boxed_link(),
        |pointer| *pointer;
    Of *const T:
        |tape| tape.boxed_link::<T, M>(),
        |pointer| *pointer;
    Of NonNull<T>:
        |tape| NonNull::new(tape.boxed_link()).expect("the tape fits the type"),
        |pointer| pointer.as_ptr();
    Owning Box<T>:
        // SAFETY: the object was allocated as a box, and the search gives it one owner. It is not
        // read before it is filled.
        |tape| unsafe { Box::from_raw(tape.boxed_link()) },
        |pointer| &raw const **pointer;
}

/// The strong and the weak pointer of a module. The tape holds one count of each object until the
/// value is whole, so that an object which only a weak pointer has led to so far stays alive.
macro_rules! counted {
    ($($module:ident $strong:ident),*) => {$(
        impl Tape<'_> {
            /// The tape's own strong pointer, or `None` for null.
            fn $module<T: Shape<M>, M>(&mut self) -> Option<ManuallyDrop<$module::$strong<T>>> {
                use $module::$strong as Strong;

                let allocate = || Strong::into_raw(Strong::<T>::new_uninit()).cast_mut().cast();
                // SAFETY: the address came from `into_raw`, and its count is still held.
                let release = |address: *mut ()| unsafe {
                    Strong::decrement_strong_count(address.cast::<T>())
                };

                let object = self.link::<T, M>(allocate, release);
                if object.is_null() {
                    return None;
                }
                // SAFETY: the object has its counters, and is not read before it is filled.
                Some(ManuallyDrop::new(unsafe { Strong::from_raw(object) }))
            }
        }

        pointers! {
            Of $module::$strong<T>:
                |tape| {
                    let held = tape.$module().expect("the tape fits the type");
                    if tape.is_candidate() {
                        ManuallyDrop::into_inner(held)
                    } else {
                        Self::clone(&held)
                    }
                },
                |pointer| Self::as_ptr(pointer);
            Of $module::Weak<T>:
                |tape| match tape.$module() {
                    Some(held) => $module::$strong::downgrade(&held),
                    None => Self::new(),
                },
                |pointer| match pointer.strong_count() {
                    0 => std::ptr::null(),
                    _ => pointer.as_ptr(),
                };
        }
    )*};
}

counted!(rc Rc, sync Arc);
