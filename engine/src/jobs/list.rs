//! Lists what would be tested and what skipped, or the mutants.

use crate::Context;
use crate::options::SubjectOptions;
use crate::own::{Crates, OwnTests};
use crate::plan::Plan;
use crate::seeding::{Targets, seed};
use repok_generator::subject::Skipped;
use repok_model::cargo::Mutation;
use repok_model::mutant::Mutant;
use repok_model::{ErrorKind, Result};
use repok_source::scaffold::Editor;
use repok_source::ty::Style;
use std::collections::BTreeSet;

/// What one subject is made of.
pub struct Listed {
    pub name: String,
    /// The types of its inputs that have a checker.
    pub types: Vec<CheckedType>,
    pub routines: Vec<Routine>,
    pub skipped: Vec<Skipped>,
}

pub struct CheckedType {
    pub name: String,
    pub checkers: Vec<Checker>,
}

pub struct Checker {
    pub name: String,
    /// `None` for a closure.
    pub location: Option<repok_model::Location>,
}

pub struct Routine {
    pub name: String,
    /// Each as it is declared, as in `key: &u8`.
    pub parameters: Vec<String>,
    pub may_panic: bool,
}

pub fn subjects(context: &Context, options: &SubjectOptions) -> Result<Vec<Listed>> {
    Ok(Plan::from_options(context, options)?
        .iter()
        .map(listed)
        .collect())
}

/// The mutants of the routines, and of the functions that they name. Some will not compile.
pub fn mutants(context: &Context, options: &SubjectOptions) -> Result<Vec<Mutant>> {
    let plans = match Plan::from_options(context, options) {
        // A crate with no subject still has the mutants that its own tests judge.
        Err(error) if error.kind == ErrorKind::NoSubject => {
            let workspace = OwnTests::open(context, &options.origin, Mutation::default())?;
            return Ok(Crates::read(context, &workspace)?.list());
        }
        plans => plans?,
    };

    let mut seen = BTreeSet::new();
    let mut mutants = Vec::new();
    for Plan { krate, subject, .. } in &plans {
        for seeded in seed(&mut Editor::new(krate), Targets::NamedByRoutines(subject)) {
            if seen.insert(seeded.mutant.id.clone()) {
                mutants.push(seeded.mutant);
            }
        }
    }
    Ok(mutants)
}

fn listed(plan: &Plan) -> Listed {
    let Plan { krate, subject, .. } = plan;
    let type_name = |input: usize| krate.write(&subject.inputs[input].ty, Style::Short);
    let checker = |&number: &usize| {
        let checker = &subject.checkers[number];
        let location = match checker.closure {
            Some(_) => None,
            None => Some(krate.location(&krate[checker.function].declared)),
        };
        Checker {
            name: checker.name.clone(),
            location,
        }
    };

    let mut types = Vec::new();
    for (number, input) in subject.inputs.iter().enumerate() {
        if !input.checkers.is_empty() && !subject.shortcuts.owns(number) {
            types.push(CheckedType {
                name: type_name(number),
                checkers: input.checkers.iter().map(checker).collect(),
            });
        }
    }

    let mut routines = Vec::new();
    for routine in &subject.routines {
        let parameters = routine.parameters.iter().map(|parameter| {
            let passing = parameter.passing.prefix();
            format!(
                "{}: {passing}{}",
                parameter.name,
                type_name(parameter.input)
            )
        });
        routines.push(Routine {
            name: routine.name.clone(),
            parameters: parameters.collect(),
            may_panic: routine.may_panic,
        });
    }

    Listed {
        name: plan.name.clone(),
        types,
        routines,
        skipped: subject.skipped.clone(),
    }
}
