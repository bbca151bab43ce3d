//! Mutation operators and their sites. Source goes in; mutants and edits come out. Internal to
//! repok, with no stable interface.
//!
//! # All mutants in one build
//!
//! To compile a mutant takes most of a second, and to run it a few milliseconds. So all mutants are
//! compiled together, and one is turned on at run time. A place that can be mutated is a *site*. It
//! becomes a `match` on the runtime's switch, with one *arm* for each of its mutants. As site 7,
//! `a.min(b)` becomes:
//!
//! ```text
//! (match switch::on(7) { 0 => a.min(b), 1 => a.max(b), _ => switch::no_arm() })
//! ```
//!
//! The switch gives 0 at every site but that of the mutant which is on. Arm 0 is the original code,
//! with any sites that are inside it. The other arms repeat the untouched text, since only one
//! mutant is ever on.
//!
//! The arm of a `match` drops its temporaries when it ends. Where that would be too early, as for the
//! guard in `if let Some(a) = queue.lock().pop_front()`, a site chooses by other means: see
//! `surroundings` and `forms`.
//!
//! Nothing here knows types, so some arms will not compile, such as `a - b` on strings. A site may
//! also be written in several *forms*, best first. The compiler's errors drop arms and move sites
//! on to their next form: see [`repok_source::patch`]. [`Seeded::switch`] then says what became of
//! each mutant.
//!
//! Each mutant's `replacement`, put in place of its `original`, is the same mutant by itself. That
//! is what reports show, and how a mutant is built that cannot share the build.
//!
//! # Where things are
//!
//! `walk` visits the code, and offers each part to the `operators`. Those hand their changes to the
//! `seeder`, which makes sites and mutants of them. To add an operator, start in
//! `operators/mod.rs`. `remarks` says what a mutant is worth that has lived, and `copies` prepares the
//! proof that one is equivalent.

#![forbid(unsafe_code)]

mod change;
mod copies;
mod doubts;
mod equivalence;
mod forms;
mod operators;
mod purity;
mod regions;
mod remarks;
mod seeded;
mod seeder;
mod skips;
mod surroundings;
mod walk;
mod witnesses;

pub use change::OPERATORS;
pub use copies::{Copies, FunctionCopy, Original};
pub use regions::Regions;
pub use remarks::{Seen, remark};
pub use seeded::Seeded;

use repok_source::scaffold::Editor;
use repok_source::syntax::range;
use repok_source::{Declaration, FunctionId, ImplId, RUNTIME, form};
use seeder::Seeding;
use std::collections::BTreeSet;
use std::ops::Range;

/// Which mutants are made.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    /// Those that a subject's tables count. They stay the same, so that tables can be compared.
    Fixed,
    /// Also those of `if let` and `while let`.
    Wide,
    /// Also those that only a schedule of several threads can show.
    Concurrent,
}

/// Seeds mutants in `functions`, and returns them in the order of their locations.
///
/// The `checkers` judge what a mutant did, so they and all that they call run unmutated.
pub fn seed(
    editor: &mut Editor,
    functions: &BTreeSet<FunctionId>,
    checkers: &BTreeSet<FunctionId>,
    reach: Reach,
) -> Vec<Seeded> {
    for &checker in checkers {
        let turn_off_switch = format!("let _repok = {RUNTIME}::switch::unwatched();");
        editor.on_entry(checker, vec![form![turn_off_switch]]);
    }

    let krate = editor.krate;
    let mut seeding = Seeding::new(krate, reach);
    for &function in functions.difference(checkers) {
        if krate.is_product(function) {
            walk::function(&mut seeding, editor, function);
        }
    }
    seeding.finish()
}

/// Seeds mutants in the functions and the constants that are wanted, and returns them in the order
/// of their locations.
///
/// `is_wanted` gets an item's declaration, the `impl` that it is in, and the bytes of its code.
pub fn seed_wherever(
    editor: &mut Editor,
    is_wanted: impl Fn(&Declaration, Option<ImplId>, Range<usize>) -> bool,
) -> Vec<Seeded> {
    let krate = editor.krate;
    let mut seeding = Seeding::new(krate, Reach::Wide);

    for id in krate.function_ids().filter(|&id| krate.is_product(id)) {
        let function = &krate[id];
        if is_wanted(&function.declared, function.parent, range(&function.body)) {
            walk::function(&mut seeding, editor, id);
        }
    }

    for constant in &krate.constants {
        let declared = &constant.declared;
        // Nothing can read a `const _`. It is there to be checked by the compiler.
        let is_product = !declared.is_test_only && declared.name != "_";
        if is_product && is_wanted(declared, constant.parent, range(&constant.value)) {
            walk::constant(&mut seeding, editor, constant);
        }
    }
    seeding.finish()
}

#[cfg(test)]
mod snapshot;
#[cfg(test)]
mod tests;
