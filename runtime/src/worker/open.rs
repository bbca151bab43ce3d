//! Prepares a search once, for all of its units.

#![forbid(unsafe_code)]

use super::branches;
use super::dedup::Deduplicator;
use super::glue::{Routine, Type};
use crate::protocol::{Goal, Remark, Search, Trouble};
use crate::search::{Classifier, Task};
use crate::shortcuts::Shortcuts;
use std::rc::Rc;

/// A search whose made values have been listed.
pub(super) struct OpenSearch {
    request: Search,
    /// Moved out of the request, since they can be large and every unit needs them.
    shortcuts: Rc<Shortcuts>,
    /// Takes the place of the type's own classifier.
    by_branches: Option<Classifier>,
    /// What the user should know of the lists of made values.
    pub(super) remarks: Vec<Remark>,
}

impl OpenSearch {
    pub(super) fn new(
        mut request: Search,
        deduplicator: &mut Deduplicator,
        types: &[Option<Type>],
        routines: &[Routine],
    ) -> Result<OpenSearch, Trouble> {
        let remarks = deduplicator.list_made_values(&mut request.space, &request.goal)?;

        // A candidate is kept from run to run, and the statics that its parts rely on are not. An
        // ordinary value is built in the run that checks it.
        if remarks.contains(&Remark::MadeWithStatics) {
            request.pruned = false;
        }

        let mut by_branches = None;
        if let (Some(branches), Some(ty)) = (request.branches.take(), &types[request.ty]) {
            let routine = routines[branches.routine];
            by_branches = Some(branches::classifier(ty.id, routine, branches.arguments));
        }

        let shortcuts = Rc::new(std::mem::take(&mut request.shortcuts));
        Ok(OpenSearch {
            request,
            shortcuts,
            by_branches,
            remarks,
        })
    }

    /// The position of the type that is searched.
    pub(super) fn ty(&self) -> usize {
        self.request.ty
    }

    /// `ty` must be the type at that position.
    pub(super) fn task<'a>(&'a self, ty: &'a Type) -> Task<'a> {
        let classifier = match self.request.goal {
            Goal::Values | Goal::Count => self.by_branches.as_ref().or(ty.classifier.as_ref()),
            _ => None,
        };
        Task {
            checker: &ty.checker,
            classifier,
            request: &self.request,
            shortcuts: self.shortcuts.clone(),
        }
    }
}
