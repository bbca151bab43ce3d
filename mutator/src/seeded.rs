//! A mutant, with its place in the shared build.

use repok_model::mutant::{Mutant, Status};
use repok_model::protocol::Switch;
use repok_source::FunctionId;
use repok_source::patch::{Fate, Patch, SiteId};
use std::collections::BTreeSet;
use std::ops::Range;

/// A mutant, with its place in the shared build.
pub struct Seeded {
    pub mutant: Mutant,
    /// The function that it is in, or `None` in a constant.
    pub function: Option<FunctionId>,
    /// Whether `cfg` keeps its code.
    pub is_active: bool,
    /// Whether it is of a kind that a baseline of format 1 could not have listed.
    pub(crate) is_recent: bool,
    /// Those of its original.
    pub(crate) bytes: Range<usize>,
    /// Its site, or why it was given none.
    pub(crate) site: Result<SiteId, Status>,
    /// A [second site](crate::witnesses) with the same arm, which only the compiler looks at.
    pub(crate) witness: Option<SiteId>,
    pub(crate) arm: u8,
}

impl Seeded {
    pub fn is_in(&self, functions: &BTreeSet<FunctionId>) -> bool {
        self.function
            .is_some_and(|function| functions.contains(&function))
    }

    /// Whether the compiler calls its function too. The switch cannot turn it on there.
    pub fn is_off_at_compile_time(&self, patch: &Patch) -> bool {
        self.site.is_ok_and(|site| patch.stays_const(site))
    }

    /// Whether a baseline of format 1 could not have listed it.
    pub fn is_recent(&self, patch: &Patch) -> bool {
        self.is_recent || self.is_off_at_compile_time(patch)
    }

    /// How to turn it on in the build that the patch settled on, or why it is not in that build.
    pub fn switch(&self, patch: &Patch) -> Result<Switch, Status> {
        let site = self.site?;
        if let Some(witness) = self.witness
            && patch.fate(witness, self.arm) == Fate::Refused
        {
            return Err(Status::Unviable);
        }

        match patch.fate(site, self.arm) {
            Fate::Built => Ok(Switch {
                site: patch.number(site),
                arm: self.arm,
            }),
            Fate::Refused => Err(Status::Unviable),
            Fate::Lost => Err(Status::Skipped),
        }
    }
}
