//! Writes tests that kill mutants: for `strengthen` those that a crate's own tests leave alive, and
//! for `run` all.
//!
//! The whole crate becomes one subject, which is built, run, shrunk, written and verified as any
//! other is. Only its tests come from elsewhere:
//!
//! 1. `drawing` draws tests, and keeps those that tell a live mutant from the original.
//! 2. `solving` has the solver try the mutants that are left.
//! 3. `selection` picks a few of the killers, and shrinks them.
//! 4. `writing` writes those, and keeps the kills that hold in the written form.
//!
//! `accounts` then says why each other mutant is left.

mod accounts;
mod selection;
mod solving;
mod writing;

pub use writing::{Written, module};

use crate::Context;
use crate::drawing::{self, Aim, Finding, Runner, Search};
use crate::own::OwnTests;
use crate::placing::tidied;
use crate::plan::Plan;
use crate::program::Mutated;
use crate::seeding::Targets;
use accounts::Accounts;
use repok_generator::fuzz::{Fuzzer, Literals};
use repok_generator::subject::Laws;
use repok_harness::Project;
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::protocol::Switch;
use repok_model::symbolic::Budget;
use repok_model::values::Test;
use repok_mutator::Seeded;
use repok_source::{Crate, FunctionId};
use selection::Choice;
use std::collections::{BTreeMap, BTreeSet};

/// How much is spent on the tests, and what they start from.
pub struct Goal<'a> {
    /// It ends the sentence that says who wrote the file.
    pub purpose: &'a str,
    /// How many inputs are drawn.
    pub inputs: u64,
    /// The solver's, for each mutant. Its seed is that of the inputs too.
    pub budget: Budget,
    /// These are tried before any is drawn.
    pub seeds: &'a [Test],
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

/// The written tests, with what it took to find them.
pub struct Attempt<'a> {
    pub written: Written,
    search: Search,
    /// The wanted mutants that are in the build.
    mutants: BTreeMap<Switch, &'a Seeded>,
    steadily_killed: BTreeSet<Switch>,
    /// Those that no drawn test killed, and those of them that the solver was tried on.
    left_to_solver: BTreeSet<Switch>,
    solver_tried: BTreeSet<Switch>,
}

/// `library` is the library's name, if the tests are to be a crate of their own.
pub fn strengthen(
    context: &Context,
    crate_tests: &OwnTests,
    project: &Project,
    library: Option<&str>,
    goal: &Goal,
    survivors: &[Mutant],
) -> Result<Strengthened> {
    let may_call = |krate: &Crate, function| Ok(crate_tests.may_call(krate, function));
    let plan = Plan::whole_crate(project, library, may_call, Laws::LeftOut)?;

    let functions = functions_of(&plan.krate, survivors);
    let (mutated, _) = Mutated::with_probes(context, &plan, Targets::Functions(&functions))?;
    let runner = Runner {
        context,
        program: &mutated.program,
        inputs: &mutated.program.drawn_inputs()?,
        library,
    };
    let literals = all_literals(crate_tests, &plan.krate);
    let attempt = kill(&runner, &mutated, survivors, goal, literals)?;

    let Attempt {
        written,
        search,
        mutants,
        ..
    } = &attempt;
    let killed: BTreeMap<MutantId, String> = (written.killers().into_iter())
        .map(|(mutant, test)| (mutant.clone(), written.names[test].clone()))
        .collect();
    let solved = (attempt.left_to_solver.difference(&search.live))
        .filter(|switch| killed.contains_key(&mutants[switch].mutant.id));

    let accounts = Accounts {
        plan: &plan,
        search,
        mutants,
        solver_tried: &attempt.solver_tried,
    };
    let left = (survivors.iter()).filter(|mutant| !killed.contains_key(&mutant.id));
    let findings = search.faults.all(&runner)?.into_iter();

    Ok(Strengthened {
        solved: solved.count(),
        left: left
            .map(|mutant| (mutant.id.clone(), accounts.of(mutant)))
            .collect(),
        findings: findings.map(|found| found.finding).collect(),
        tests: written.names.len() as u64,
        text: match written.cases[..] {
            [] => String::new(),
            _ => tidied(context, &plan, &written.text, library)?,
        },
        killed,
    })
}

impl Attempt<'_> {
    /// The mutants that some drawn test kills in every run, and no written one does.
    pub fn lost(&self) -> impl Iterator<Item = &Mutant> {
        self.lost_switches()
            .map(|switch| &self.mutants[&switch].mutant)
    }

    fn lost_switches(&self) -> impl Iterator<Item = Switch> {
        let killers = self.written.killers();
        let killed = self.steadily_killed.iter().copied();
        killed.filter(move |switch| !killers.contains_key(&self.mutants[switch].mutant.id))
    }
}

/// Finds, picks and writes tests for the `wanted` mutants. `runner` runs the build of `mutated`, and
/// texts are made from the `literals`.
pub fn kill<'a>(
    runner: &Runner,
    mutated: &'a Mutated,
    wanted: &[Mutant],
    goal: &Goal,
    literals: Literals,
) -> Result<Attempt<'a>> {
    let krate = &runner.program.plan.krate;
    let functions = functions_of(krate, wanted);
    let mutants = built_survivors(mutated, wanted);
    let switches: Vec<Switch> = mutants.keys().copied().collect();

    let near = drawing::literals_near(krate, &functions);
    let fuzzer = Fuzzer::new(runner.inputs, near, literals, goal.budget.seed);
    let aim = Aim::Mutants {
        mutants: &switches,
        budget: goal.inputs,
        seeds: goal.seeds,
    };
    let mut search = Search::run(runner, fuzzer, aim)?;
    let left_to_solver = search.live.clone();
    let solver_tried = solving::solve(runner, &mut search, &mutants, &goal.budget)?;

    let Choice {
        mut tests,
        mut spares,
    } = selection::choose(runner, &search.killers, &switches)?;
    let targets = Targets::Functions(&functions);
    let mut attempt = Attempt {
        written: writing::file(runner, goal.purpose, &tests, targets, wanted)?,
        search,
        mutants,
        steadily_killed: tests.iter().flat_map(|it| &it.kills).copied().collect(),
        left_to_solver,
        solver_tried,
    };

    // A mutant that reads memory which nobody has written may die in one build and live in the next.
    // Larger values stand out from what happens to lie there, so the tests that were not shrunk help.
    let lost: BTreeSet<Switch> = attempt.lost_switches().collect();
    spares.retain(|spare| spare.kills.iter().any(|mutant| lost.contains(mutant)));
    if !spares.is_empty() {
        tests.extend(spares);
        attempt.written = writing::file(runner, goal.purpose, &tests, targets, wanted)?;
    }
    Ok(attempt)
}

/// The functions that may hold these mutants.
fn functions_of(krate: &Crate, mutants: &[Mutant]) -> BTreeSet<FunctionId> {
    let names: BTreeSet<&String> = mutants.iter().map(|mutant| &mutant.function).collect();
    krate
        .function_ids()
        .filter(|&id| krate.is_product(id) && names.contains(&krate.distinct_name(id)))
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

/// Those of the crate, and of the tests beside it.
fn all_literals(crate_tests: &OwnTests, krate: &Crate) -> Literals {
    let mut literals = drawing::all_literals(krate);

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
