//! The reads of a routine that changes a search's candidate, to learn which fields its branches
//! depend on.
//!
//! A read is known by its address, so it means nothing once a struct has been moved: after
//! `mem::swap(a, b)`, a read of `a.key` sees what was chosen for `b.key`. Whatever could move a
//! struct, or looks at a field outside the candidate, therefore counts as reading everything.
//! Pointers may be moved freely, since their objects stay where they are.

#![forbid(unsafe_code)]

use crate::memory::shadow;
use crate::{read, search};

/// Declares the counterparts of two functions of [`read`], and a third for a mutable place.
macro_rules! reads {
    ($($shared:ident, $behind:ident, $mutable:ident, $may_move:literal;)*) => {$(
        #[inline(always)]
        pub fn $shared<T: ?Sized>(place: &T) -> &T {
            if shadow::offset((place as *const T).cast()).is_none() && size_of_val(place) > 0 {
                search::lose_sight();
            }
            read::$shared(place)
        }

        #[inline(always)]
        pub fn $behind<'a, T: ?Sized>(variable: &&'a T) -> &'a T {
            $shared(*variable)
        }

        #[inline(always)]
        pub fn $mutable<T: ?Sized>(place: &mut T) -> &mut T {
            $shared(place);
            if $may_move { overwritten(place) } else { place }
        }
    )*};
}

reads! {
    contents, contents_behind, contents_mut, true;
    shape, shape_behind, shape_mut, false;
}

/// Stands around a place that may be given another value as a whole.
#[inline(always)]
pub fn overwritten<T: ?Sized>(place: &mut T) -> &mut T {
    if let Some(offset) = shadow::offset((place as *const T).cast()) {
        search::note_overwritten(offset, size_of_val(place));
    }
    place
}
