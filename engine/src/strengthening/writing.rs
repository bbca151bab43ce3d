//! Writes the chosen tests, each under a comment that names the mutants that it is there for.

use super::selection::Chosen;
use crate::drawing::Runner;
use crate::seeding::Targets;
use crate::verify::{self, Kill, Proof};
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
    /// All that each one kills.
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
            for (mutant, _) in kills {
                killers.entry(mutant).or_insert(position);
            }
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
    let draft = module(runner.setting(), purpose, &cases)?;
    let wanted = mutants.iter().map(|mutant| &mutant.id).collect();
    let proof =
        Proof::build(context, plan, &draft, runner.library, targets, &wanted).map_err(as_bug)?;

    let mut unclaimed: Vec<&Mutant> = mutants.iter().collect();
    unclaimed.sort_by_key(|mutant| (&mutant.location, &mutant.id));

    let mut written = Written::default();
    let mut positions = Vec::new();
    for ((position, case), kills) in (0..).zip(cases).zip(proof.kills(context)?) {
        let is_killed = |mutant: &mut &Mutant| kills.iter().any(|(id, _)| *id == mutant.id);
        let claimed: Vec<&Mutant> = unclaimed.extract_if(.., is_killed).collect();
        if !claimed.is_empty() {
            let comment = comment(&claimed);
            written.cases.push(Case { comment, ..case });
            written.kills.push(kills);
            positions.push(position);
        }
    }
    if positions.is_empty() {
        return Ok(written);
    }

    let file = module(runner.setting(), purpose, &written.cases)?;
    verify::check_as_target(context, plan, &file, runner.library).map_err(as_bug)?;
    written.reached = proof.reached(context, &positions)?;
    written.names = file.tests.into_iter().map(|test| test.name).collect();
    written.text = file.text;
    Ok(written)
}

/// `purpose` ends the sentence that says who wrote the file.
pub fn module(setting: Setting, purpose: &str, cases: &[Case]) -> Result<Exported> {
    repok_emit::module(setting, &format!("{purpose}\n{CAUTION}"), cases)
}

/// It names no line, since that would soon be wrong.
fn comment(mutants: &[&Mutant]) -> Vec<String> {
    let first = mutants[0];
    let others = match mutants.len() as u64 - 1 {
        0 => String::new(),
        count => format!(", and {}", counted(count, "other mutant")),
    };
    vec![format!(
        "Catches {} in `{}`{others}.",
        change(first),
        first.function
    )]
}

/// The user has no other style of test to choose, so a file that does not build is repok's fault.
fn as_bug(error: Error) -> Error {
    match error.kind {
        ErrorKind::Build => Error::bug(error.message),
        _ => error,
    }
}
