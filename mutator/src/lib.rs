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
mod skips;
mod values;
mod walk;

use repok_model::mutant::{Mutant, Status};
use repok_model::protocol::Switch;
use repok_source::patch::{Fate, Patch, SiteId};
use repok_source::scaffold::Editor;
use repok_source::syntax::range;
use repok_source::{Declaration, FunctionId, ImplId, RUNTIME, form};
use std::collections::BTreeSet;
use std::ops::Range;

/// The name of each operator.
pub const OPERATORS: [&str; 18] = [
    "arithmetic",
    "relational",
    "logical",
    "bitwise",
    "shift",
    "assignment",
    "unary-insertion",
    "unary-deletion",
    "operand-deletion",
    "literal",
    "condition",
    "range",
    "statement-deletion",
    "arm-deletion",
    "field-deletion",
    "jump",
    "return",
    "swap",
];

/// A mutant, and its place in the shared build.
pub struct Seeded {
    pub mutant: Mutant,
    /// `None` in a constant.
    pub function: Option<FunctionId>,
    /// Whether `cfg` keeps its code.
    pub is_active: bool,
    place: Result<(SiteId, u8), Status>,
}

impl Seeded {
    pub fn is_in(&self, functions: &BTreeSet<FunctionId>) -> bool {
        self.function
            .is_some_and(|function| functions.contains(&function))
    }

    /// How to turn it on in the build that the patch settled on, or why it is not in there.
    pub fn switch(&self, patch: &Patch) -> Result<Switch, Status> {
        let (site, arm) = self.place?;
        match patch.fate(site, arm) {
            Fate::Built => Ok(Switch {
                site: patch.number(site),
                arm,
            }),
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
        editor.on_entry(
            checker,
            vec![form![format!(
                "let _repok = {RUNTIME}::switch::unwatched();"
            )]],
        );
    }
    let purity = purity::Purity::of(krate);
    let mut seeder = sites::Seeder::new(editor, &purity);
    for &function in functions
        .difference(checkers)
        .filter(|&&function| krate.is_product(function))
    {
        seeder.function(function);
    }
    seeder.finish()
}

/// Seeds mutants in the functions and the constants that `is_wanted`, which gets each with its code.
pub fn seed_wherever(
    editor: &mut Editor,
    is_wanted: impl Fn(&Declaration, Option<ImplId>, Range<usize>) -> bool,
) -> Vec<Seeded> {
    let (krate, purity) = (editor.krate, purity::Purity::of(editor.krate));
    let mut seeder = sites::Seeder::new(editor, &purity);
    for id in krate.function_ids().filter(|&id| krate.is_product(id)) {
        if is_wanted(
            &krate[id].declared,
            krate[id].parent,
            range(&krate[id].body),
        ) {
            seeder.function(id);
        }
    }
    let constants = krate
        .constants
        .iter()
        .filter(|own| !own.declared.is_test_only && own.declared.name != "_");
    constants
        .filter(|own| is_wanted(&own.declared, own.parent, range(&own.value)))
        .for_each(|own| seeder.constant(own));
    seeder.finish()
}

#[cfg(test)]
mod snapshot;
#[cfg(test)]
mod tests;
