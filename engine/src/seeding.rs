//! Seeds mutants. Every job that lists or builds mutants gets them from here.

use repok_generator::subject::Subject;
use repok_mutator::{Reach, Seeded};
use repok_source::scaffold::Editor;
use repok_source::{Declaration, FunctionId, ImplId};
use std::collections::BTreeSet;
use std::ops::Range;

/// The code that is to be mutated. A subject's checkers never are, since they judge the mutants.
#[derive(Clone, Copy)]
pub enum Targets<'a> {
    /// All that the subject's routines may call.
    ReachedByRoutines(&'a Subject),
    /// The subject's routines, and the functions that they name.
    NamedByRoutines(&'a Subject),
    Functions(&'a BTreeSet<FunctionId>),
    /// The functions and the constants that a filter wants.
    Items(&'a ItemFilter<'a>),
}

/// It gets an item's declaration, the `impl` that it is in, and the bytes of its code.
pub type ItemFilter<'a> = dyn Fn(&Declaration, Option<ImplId>, Range<usize>) -> bool + 'a;

/// Adds the mutants to the editor's patch, and returns them in the order of their locations.
pub fn seed(editor: &mut Editor, targets: Targets) -> Vec<Seeded> {
    let krate = editor.krate;
    match targets {
        Targets::ReachedByRoutines(subject) => {
            let functions = subject.reached_by_routines(krate);
            let reach = match subject.shared[..] {
                [] => Reach::Fixed,
                _ => Reach::Concurrent,
            };
            repok_mutator::seed(editor, &functions, &subject.checker_functions(), reach)
        }
        Targets::NamedByRoutines(subject) => {
            let checkers = subject.checker_functions();
            let functions = subject
                .routines
                .iter()
                .flat_map(|routine| krate.named_by(routine.function, &checkers))
                .collect();
            repok_mutator::seed(editor, &functions, &checkers, Reach::Fixed)
        }
        Targets::Functions(functions) => {
            repok_mutator::seed(editor, functions, &BTreeSet::new(), Reach::Wide)
        }
        Targets::Items(is_wanted) => repok_mutator::seed_wherever(editor, is_wanted),
    }
}
