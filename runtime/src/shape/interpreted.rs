//! Builds an input under the solver's interpreter.
//!
//! The interpreter sees only bytes, and knows no type's layout. So the value is built by the same
//! code as ever, with each number coming from a hook, and its parts are then pointed out one by
//! one.

use super::{Place, Purpose, Shape, build};
use crate::symbolic::{self, Phase};

/// Builds a parameter, and shows the interpreter where its lengths, variants and pointers lie.
pub(crate) fn interpreted_input<T: Shape<M>, M>(parameter: usize) -> T {
    let root = symbolic::repok_open(parameter);
    Phase::Making.enter();
    let mut value = build::<T, M>(&[], Purpose::Test);
    Phase::Idle.enter();

    let mut unvisited = vec![(root, Place::of::<T, M>(&value))];
    while let Some((handle, place)) = unvisited.pop() {
        if symbolic::repok_place(handle, place.address, place.kind.layout.size()) == 0 {
            continue;
        }

        let mut parts = Vec::new();
        // SAFETY: the place is one of the value's, which is still here.
        unsafe { (place.kind.parts)(place.address, &mut parts) };
        for (position, part) in parts.into_iter().enumerate() {
            unvisited.push((symbolic::repok_part(handle, position), part));
        }
    }

    Phase::Making.enter();
    // Otherwise the optimiser could use what it knows of the value, and never read it.
    std::hint::black_box(&mut value);
    value
}
