//! Mutation operators and their sites. Source goes in; mutants and edits come out. Internal to repok, with no
//! stable interface.
//!
//! All mutants share one build: a site becomes a `match` on the runtime's switch, with the original code in
//! the first arm. Each mutant's `replacement`, put in place of its `original`, is the same mutant on its own.

mod binary;
mod control;
mod purity;
mod returns;
mod sites;
mod values;
mod walk;

use repok_model::mutant::{Mutant, Status};
use repok_model::protocol::Switch;
use repok_source::patch::{Fate, Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::{FunctionId, RUNTIME, form};
use std::collections::BTreeSet;

/// A mutant, and its place in the shared build.
pub struct Seeded {
    pub mutant: Mutant,
    pub function: FunctionId,
    place: Result<(SiteId, u8), Status>,
}

impl Seeded {
    /// How to turn it on in the build that the patch settled on, or why it is not in there.
    pub fn switch(&self, patch: &Patch) -> Result<Switch, Status> {
        let (site, arm) = self.place?;
        match patch.fate(site, arm) {
            Fate::Built => Ok(Switch { site: site.0, arm }),
            Fate::Refused => Err(Status::Unviable),
            Fate::Lost => Err(Status::Skipped),
        }
    }
}

/// Seeds mutants in `functions`. The `checkers`, and all that they call, run unmutated.
pub fn seed(
    editor: &mut Editor,
    functions: &BTreeSet<FunctionId>,
    checkers: &BTreeSet<FunctionId>,
) -> Vec<Seeded> {
    let krate = editor.krate;
    for &checker in checkers {
        editor.on_entry(checker, vec![form![format!("let _repok = {RUNTIME}::switch::unwatched();")]]);
    }
    let purity = purity::Purity::of(krate);
    let mut seeder = sites::Seeder::new(editor, &purity);
    for &function in functions.difference(checkers).filter(|&&function| krate.is_product(function)) {
        seeder.function(function);
    }
    seeder.finish()
}

#[cfg(test)]
mod tests;
