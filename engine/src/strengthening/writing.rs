//! Writes the chosen tests, each under a comment that names the mutants that it is there for.

use super::runner::Runner;
use super::selection::Chosen;
use crate::exporting::constructions;
use crate::seeding::Targets;
use crate::verify;
use repok_emit::{Case, Exported, Setting};
use repok_model::change::change;
use repok_model::id::MutantId;
use repok_model::mutant::Mutant;
use repok_model::observed::Observed;
use repok_model::values::Test;
use repok_model::{Error, ErrorKind, Result};
use std::collections::BTreeMap;

const PURPOSE: &str = "to kill mutants that the other tests miss.\n\
    // Each test records what the code gave when it was written, which need not be right. \
    Read it before you keep it.";

/// The most mutants that a test's comment names.
const NAMED_MUTANTS: usize = 3;

pub(super) struct Writer<'a> {
    pub(super) runner: &'a Runner<'a>,
    /// The library's name, if the tests are to be a crate of their own.
    pub(super) library: Option<&'a str>,
}

pub(super) struct Written {
    pub(super) file: Exported,
    /// The name of the test that kills each mutant.
    pub(super) killed: BTreeMap<MutantId, String>,
}

impl Writer<'_> {
    /// A file of those tests that, as they are written, kill one of the `survivors` which no earlier
    /// test does. The survivors are among the mutants of `targets`.
    pub(super) fn file(
        &self,
        chosen: &[Chosen],
        targets: Targets,
        survivors: &[Mutant],
    ) -> Result<Written> {
        let mut cases = Vec::new();
        for Chosen { test, seen, .. } in chosen {
            let observed = Observed::decode(seen, &[]);
            cases.push(self.case(test, observed.unwrap_or_default())?);
        }
        let kills = self.kills(&cases, targets, survivors).map_err(as_bug)?;

        let mut unclaimed: Vec<&Mutant> = survivors.iter().collect();
        unclaimed.sort_by_key(|mutant| (&mutant.location, &mutant.id));

        let mut kept = Vec::new();
        let mut claims = Vec::new();
        for (case, kills) in cases.into_iter().zip(kills) {
            let claimed: Vec<&Mutant> = unclaimed
                .extract_if(.., |mutant| kills.contains(&mutant.id))
                .collect();
            if !claimed.is_empty() {
                let comment = comment(&claimed);
                kept.push(Case { comment, ..case });
                claims.push(claimed);
            }
        }

        let file = repok_emit::module(self.setting(), PURPOSE, &kept)?;
        if !kept.is_empty() {
            let Runner {
                context, program, ..
            } = self.runner;
            verify::check_as_target(context, program.plan, &file, self.library).map_err(as_bug)?;
        }

        let mut killed = BTreeMap::new();
        for (test, claimed) in file.tests.iter().zip(claims) {
            killed.extend(
                claimed
                    .iter()
                    .map(|mutant| (mutant.id.clone(), test.name.clone())),
            );
        }
        Ok(Written { file, killed })
    }

    /// The statements that run a test, and assert nothing.
    pub(super) fn snippet(&self, test: &Test) -> Result<String> {
        repok_emit::snippet(self.setting(), &self.case(test, Vec::new())?)
    }

    fn kills(
        &self,
        cases: &[Case],
        targets: Targets,
        survivors: &[Mutant],
    ) -> Result<Vec<Vec<MutantId>>> {
        if cases.is_empty() {
            return Ok(Vec::new());
        }

        let Runner {
            context, program, ..
        } = self.runner;
        let file = repok_emit::module(self.setting(), PURPOSE, cases)?;
        let wanted = survivors.iter().map(|mutant| &mutant.id).collect();
        verify::kills_of_each(context, program.plan, &file, self.library, targets, &wanted)
    }

    fn case(&self, test: &Test, observed: Vec<Observed>) -> Result<Case> {
        Ok(Case {
            routine: test.routine,
            inputs: constructions(&self.runner.inputs.schemas(test.routine), &test.tapes)?,
            observed,
            is_public: true,
            comment: Vec::new(),
        })
    }

    fn setting(&self) -> Setting<'_> {
        let program = self.runner.program;
        Setting {
            krate: &program.plan.krate,
            subject: &program.plan.subject,
            glue: &program.glue,
            observers: &[],
            library: self.library,
        }
    }
}

fn comment(mutants: &[&Mutant]) -> Vec<String> {
    let mut lines = Vec::new();
    for mutant in mutants.iter().take(NAMED_MUTANTS) {
        let place = &mutant.location;
        lines.push(format!("{}:{}: {}", place.file, place.line, change(mutant)));
    }
    if mutants.len() > NAMED_MUTANTS {
        lines.push(format!("and {} more", mutants.len() - NAMED_MUTANTS));
    }
    lines
}

/// The user has no other style of test to choose, so a file that does not build is repok's fault.
fn as_bug(error: Error) -> Error {
    match error.kind {
        ErrorKind::Build => Error::bug(error.message),
        _ => error,
    }
}
