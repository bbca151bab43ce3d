//! Writes tests for the mutants that a crate's own tests leave alive.
//!
//! The whole crate becomes one subject, which is built, run, shrunk, written and verified as any
//! other is. Only its tests come from elsewhere:
//!
//! 1. `search` draws tests, and keeps those that tell a live mutant from the original.
//! 2. `solving` has the solver try the mutants that are left.
//! 3. `selection` picks a few of the killers, and shrinks them.
//! 4. `writing` writes those, and keeps the kills that hold in the written form.
//!
//! `accounts` then says why each other mutant is left, and `faults` on which inputs the unmutated
//! code fails.

mod accounts;
mod faults;
mod runner;
mod search;
mod selection;
mod solving;
mod writing;

pub use faults::Finding;

use crate::Context;
use crate::own::OwnTests;
use crate::plan::Plan;
use crate::program::Mutated;
use crate::seeding::Targets;
use accounts::Accounts;
use repok_generator::fuzz::{Fuzzer, Inputs, Literals};
use repok_harness::Project;
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::protocol::Switch;
use repok_model::symbolic::Budget;
use repok_mutator::Seeded;
use repok_source::syntax::range;
use repok_source::{Crate, FunctionId};
use runner::Runner;
use search::Search;
use std::collections::{BTreeMap, BTreeSet};
use writing::Writer;

pub struct Goal<'a> {
    pub project: &'a Project,
    /// The library's name, if the tests are to be a crate of their own.
    pub library: Option<&'a str>,
    /// How many inputs are drawn.
    pub inputs: u64,
    /// The solver's, for each mutant. Its seed is that of the inputs too.
    pub budget: Budget,
}

pub struct Strengthened {
    pub text: String,
    pub tests: u64,
    /// The name of the test that kills each mutant.
    pub killed: BTreeMap<MutantId, String>,
    /// How many of those no drawn input had killed.
    pub solved: usize,
    /// What was tried on each other one.
    pub left: BTreeMap<MutantId, String>,
    pub findings: Vec<Finding>,
}

pub fn strengthen(
    context: &Context,
    crate_tests: &OwnTests,
    goal: &Goal,
    survivors: &[Mutant],
) -> Result<Strengthened> {
    let may_call = |krate: &Crate, function| crate_tests.may_call(krate, function);
    let plan = Plan::whole_crate(goal.project, goal.library, may_call)?;
    let krate = &plan.krate;

    let functions = functions_of(krate, survivors);
    let mutated = Mutated::with_probes(context, &plan, Targets::Functions(&functions))?;
    let mutants = built_survivors(&mutated, survivors);
    let switches: Vec<Switch> = mutants.keys().copied().collect();

    let program = &mutated.program;
    let unbuilt = program.glue.unbuilt_steps(&program.patch);
    let inputs = Inputs::new(krate, &plan.subject, &unbuilt)?;
    let runner = Runner {
        context,
        program,
        inputs: &inputs,
    };

    let near = literals_near(krate, &functions);
    let fuzzer = Fuzzer::new(
        &inputs,
        near,
        all_literals(crate_tests, krate),
        goal.budget.seed,
    );
    let mut search = Search::run(&runner, fuzzer, &switches, goal.inputs)?;
    let left_to_solver = search.live.clone();
    let solver_tried = solving::solve(&runner, &mut search, &goal.budget)?;

    let writer = Writer {
        runner: &runner,
        library: goal.library,
    };
    let chosen = selection::choose(&runner, &search.killers, &switches)?;
    let written = writer.file(&chosen, Targets::Functions(&functions), survivors)?;

    let is_killed = |id: &MutantId| written.killed.contains_key(id);
    let solved = left_to_solver
        .difference(&search.live)
        .filter(|switch| is_killed(&mutants[switch].mutant.id));
    let accounts = Accounts {
        plan: &plan,
        search: &search,
        mutants: &mutants,
        solver_tried: &solver_tried,
    };
    let left = survivors.iter().filter(|mutant| !is_killed(&mutant.id));

    Ok(Strengthened {
        solved: solved.count(),
        left: left
            .map(|mutant| (mutant.id.clone(), accounts.of(mutant)))
            .collect(),
        findings: search.faults.findings(&runner, &writer)?,
        tests: written.file.tests.len() as u64,
        text: written.file.text,
        killed: written.killed,
    })
}

/// The functions that may hold these mutants.
fn functions_of(krate: &Crate, mutants: &[Mutant]) -> BTreeSet<FunctionId> {
    let names: BTreeSet<&String> = mutants.iter().map(|mutant| &mutant.function).collect();
    krate
        .function_ids()
        .filter(|&id| krate.is_product(id) && names.contains(&krate.short_name(id)))
        .collect()
}

/// The survivors that are in a build, by their switches.
fn built_survivors<'a>(mutated: &'a Mutated, survivors: &[Mutant]) -> BTreeMap<Switch, &'a Seeded> {
    let ids: BTreeSet<&MutantId> = survivors.iter().map(|mutant| &mutant.id).collect();
    let surviving = mutated
        .mutants
        .iter()
        .filter(|seeded| ids.contains(&seeded.mutant.id));
    surviving
        .filter_map(|seeded| Some((mutated.switch(seeded)?, seeded)))
        .collect()
}

/// Those of some functions, and of the crate's constants.
fn literals_near(krate: &Crate, functions: &BTreeSet<FunctionId>) -> Literals {
    let mut literals = Literals::default();
    for &id in functions {
        let function = &krate[id];
        literals.add(&krate[function.declared.file].text[range(&function.body)]);
    }
    for constant in &krate.constants {
        literals.add(&krate[constant.declared.file].text[range(&constant.value)]);
    }
    literals
}

/// Those of the crate, and of the tests beside it.
fn all_literals(crate_tests: &OwnTests, krate: &Crate) -> Literals {
    let mut literals = Literals::default();
    for file in &krate.files {
        literals.add(&file.text);
    }

    let workspace = &crate_tests.workspace;
    for text in workspace
        .test_roots
        .values()
        .filter_map(|path| workspace.text(path))
    {
        literals.add(&text);
    }
    literals
}
