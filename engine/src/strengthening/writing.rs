//! Writes the chosen tests, each under a comment that names the mutants that it is there for.

use super::selection::Chosen;
use crate::drawing::Runner;
use crate::seeding::Targets;
use crate::verify::{self, Kill};
use repok_emit::{Case, Exported, Setting};
use repok_model::change::change;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::{Error, ErrorKind, Result, counted};
use std::collections::{BTreeMap, BTreeSet};

const CAUTION: &str = "// Each test records what the code gave when it was written, which need not \
    be right. Read it before you keep it.";

/// Tests that have been seen to kill mutants, in the form that they are written in.
#[derive(Default)]
pub struct Written {
    pub cases: Vec<Case>,
    /// The name of each case's test.
    pub names: Vec<String>,
    /// The mutants that each is the first to kill.
    pub kills: Vec<Vec<Kill>>,
    /// The mutants whose code they run.
    pub reached: BTreeSet<MutantId>,
    /// The file, which has yet to be [tidied](crate::placing::tidied).
    pub text: String,
}

impl Written {
    /// The position of the first test that kills each mutant.
    pub fn killers(&self) -> BTreeMap<&MutantId, usize> {
        let mut killers = BTreeMap::new();
        for (position, kills) in self.kills.iter().enumerate() {
            killers.extend(kills.iter().map(|(mutant, _)| (mutant, position)));
        }
        killers
    }
}

/// A file of those tests that, as they are written, kill one of the `mutants` which no earlier test
/// does. The mutants are among those of `targets`.
pub(super) fn file(
    runner: &Runner,
    purpose: &str,
    chosen: &[Chosen],
    targets: Targets,
    mutants: &[Mutant],
) -> Result<Written> {
    let mut cases = Vec::new();
    for Chosen { test, outcome, .. } in chosen {
        cases.push(runner.case(test, outcome)?);
    }
    if cases.is_empty() {
        return Ok(Written::default());
    }

    let context = runner.context;
    let plan = runner.program.plan;
    let wanted = mutants.iter().map(|mutant| &mutant.id).collect();
    let prove = |cases: &[Case]| {
        let draft = module(runner.setting(), purpose, cases)?;
        verify::prove(context, plan, &draft, runner.library, targets, &wanted).map_err(as_bug)
    };

    let mut proof = prove(&cases)?;
    if !proof.errors.is_empty() {
        for &position in proof.errors.keys() {
            cases[position].is_spelt_out = true;
        }
        proof = prove(&cases)?;
    }
    for (&position, error) in &proof.errors {
        let code = repok_emit::snippet(runner.setting(), &cases[position])?;
        let code = repok_emit::on_one_line(&code);
        let text = format!("the test `{code}`, which does not compile: {error}");
        context.status("Dropping", &text);
    }

    let by_id: BTreeMap<&MutantId, &Mutant> = mutants.iter().map(|it| (&it.id, it)).collect();
    let mut written = Written {
        reached: proof.reached,
        ..Written::default()
    };
    for (case, kills) in cases.into_iter().zip(proof.kills) {
        let killed: Vec<&Mutant> = kills.iter().map(|(id, _)| by_id[id]).collect();
        let function = plan
            .krate
            .distinct_name(plan.subject.routines[case.routine].function);
        if let Some(comment) = comment(&killed, &function) {
            let comment = vec![comment];
            written.cases.push(Case { comment, ..case });
            written.kills.push(kills);
        }
    }
    if written.cases.is_empty() {
        return Ok(written);
    }

    let file = module(runner.setting(), purpose, &written.cases)?;
    verify::check_as_target(context, plan, &file, runner.library).map_err(as_bug)?;
    written.names = file.tests.into_iter().map(|test| test.name).collect();
    written.text = file.text;
    Ok(written)
}

/// `purpose` ends the sentence that says who wrote the file.
pub fn module(setting: Setting, purpose: &str, cases: &[Case]) -> Result<Exported> {
    repok_emit::module(setting, &format!("{purpose}\n{CAUTION}"), cases)
}

/// Names one of the mutants that a test of this `function` kills, and no line, since that would soon
/// be wrong. A small change to the function itself says best what the test is there for.
fn comment(mutants: &[&Mutant], function: &str) -> Option<String> {
    let telling = mutants.iter().min_by_key(|mutant| {
        let is_elsewhere = mutant.function != function;
        (
            mutant.original.contains('\n'),
            is_elsewhere,
            &mutant.location,
            &mutant.id,
        )
    })?;

    let others = match mutants.len() as u64 - 1 {
        0 => String::new(),
        count => format!(", and {}", counted(count, "other mutant")),
    };
    Some(format!(
        "Catches {} in `{}`{others}.",
        change(telling),
        telling.function
    ))
}

/// The user has no other style of test to choose, so a file that does not build is repok's fault.
fn as_bug(error: Error) -> Error {
    match error.kind {
        ErrorKind::Build => Error::bug(error.message),
        _ => error,
    }
}
