//! The types that are tested from several threads, and the functions that are called on each.

use super::{Routine, Subject};
use repok_api::call::Passing;
use repok_source::FunctionId;
use repok_source::ty::Ty;

pub struct SharedType {
    /// A position in [`Subject::inputs`].
    pub input: usize,
    /// Positions in [`Subject::routines`].
    pub routines: Vec<usize>,
}

impl Subject {
    /// Narrows [the whole crate](Subject::whole_crate) to the wanted functions that borrow one of its
    /// types. Whether that may be shared is left to the compiler.
    pub fn share(&mut self, is_wanted: impl Fn(FunctionId) -> bool) {
        let mut routines = std::mem::take(&mut self.routines);
        routines.retain(|routine| is_wanted(routine.function) && self.can_share(routine));
        self.skipped.retain(|skipped| is_wanted(skipped.function));

        for (position, routine) in routines.iter().enumerate() {
            let input = routine.parameters[0].input;
            match self.shared.iter_mut().find(|it| it.input == input) {
                Some(shared) => shared.routines.push(position),
                None => self.shared.push(SharedType {
                    input,
                    routines: vec![position],
                }),
            }
        }
        self.routines = routines;
    }

    fn can_share(&self, routine: &Routine) -> bool {
        let Some((first, others)) = routine.parameters.split_first() else {
            return false;
        };
        let ty = &self.inputs[first.input].ty;
        let is_the_crates = match ty.as_std() {
            Some(("Arc", [target])) => target.definition().is_some(),
            _ => ty.definition().is_some(),
        };

        // Nobody takes `fmt`, `clone` or `eq` for one atomic step.
        let is_standard =
            matches!(&routine.call.trait_ty, Some(Ty::Foreign(path, _)) if path[0] != "crate");
        let mut of_same_type = others.iter().filter(|it| it.input == first.input);
        is_the_crates
            && !is_standard
            && first.passing != Passing::Value
            && of_same_type.all(|it| it.passing == Passing::Shared)
    }
}

impl Routine {
    /// Whether a parameter gets one of the values that threads share.
    pub fn is_shared(&self, parameter: usize) -> bool {
        self.parameters[parameter].input == self.parameters[0].input
    }
}
