//! Works out which functions a subject's checkers and routines may enter.
//!
//! There is no type information to resolve a method call by, so this goes by names, and errs on
//! the side of too many functions.

use super::Subject;
use quote::ToTokens;
use repok_source::{Crate, FunctionId, syntax};
use std::collections::BTreeSet;

impl Subject {
    /// The functions that may run on a search's candidate.
    pub fn reached_by_checkers(&self, krate: &Crate) -> BTreeSet<FunctionId> {
        let mut roots = self.checker_functions();
        roots.extend(self.shortcuts.functions().map(|&(_, function)| function));

        let routines = self.routines.iter();
        let watched = routines.filter(|routine| self.watched_parameter(routine).is_ok());
        roots.extend(watched.map(|routine| routine.function));

        reached_from(krate, roots)
    }

    /// Those of them that a routine may enter while it changes the candidate.
    pub(crate) fn reached_while_changing(&self, krate: &Crate) -> BTreeSet<FunctionId> {
        let routines = self.routines.iter();
        let changing = routines.filter(|routine| self.changes_candidate(routine));
        let roots: BTreeSet<FunctionId> = changing.map(|routine| routine.function).collect();

        if roots.is_empty() {
            return BTreeSet::new();
        }
        reached_from(krate, roots)
    }

    /// The functions that the routines may enter.
    pub fn reached_by_routines(&self, krate: &Crate) -> BTreeSet<FunctionId> {
        reached_from(krate, self.routines.iter().map(|routine| routine.function))
    }
}

/// The roots' signatures and the names of their types lead to all else that they may enter.
fn reached_from(
    krate: &Crate,
    roots: impl IntoIterator<Item = FunctionId>,
) -> BTreeSet<FunctionId> {
    let mut names = BTreeSet::new();
    for root in roots {
        syntax::identifiers(krate[root].signature.to_token_stream(), &mut names);
        if let Some(owner) = krate.owner(root) {
            names.insert(krate[owner].declared.name.clone());
        }
    }
    krate.mentioned(names)
}
