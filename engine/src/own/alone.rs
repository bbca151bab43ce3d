//! Judges the mutants that cannot share the build, each in a build of its own.

use super::ledger::Ledger;
use crate::Context;
use repok_harness::suite::{Alone, Builder, Case, Stage, Surveyed, TestRunner, Unit, Verdicts};
use repok_model::cargo::OwnTest;
use repok_model::mutant::{Mutant, Status};
use repok_model::{Error, Result, counted};
use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

pub(super) fn judge(
    context: &Context,
    builder: &mut Builder,
    (tests, survey): (&[OwnTest], &[Surveyed]),
    mutants: Vec<(&Unit, &Mutant, &mut Result<Verdicts, Status>)>,
    ledger: &mut Ledger,
    is_matrix: bool,
) -> Result<()> {
    let judges = tests
        .iter()
        .zip(0u32..)
        .filter(|(_, number)| survey[*number as usize].can_judge());
    let numbers: HashMap<String, u32> = judges
        .clone()
        .map(|(test, number)| (test.full_name(), number))
        .collect();
    context.status(
        "Building",
        &format!("{} alone", counted(mutants.len() as u64, "mutant")),
    );
    let progress = context.progress("Mutating", "one build each", mutants.len() as u64);
    for (unit, mutant, outcome) in mutants {
        let path = &mutant.location.file;
        let text = ledger
            .own
            .workspace
            .text(Path::new(path))
            .and_then(|text| mutant.applied(&text));
        let text = text.ok_or_else(|| {
            Error::usage(format!("`{path}` has changed during the run"))
                .help("run the command again")
        })?;
        let mut verdicts = Verdicts {
            entered: ledger.memory.all_functions(),
            ..ledger.memory.get(&mutant.id)
        };
        verdicts
            .cells
            .retain(|&test, _| survey[test as usize].can_judge());
        let mut unjudged = None;
        for stage in builder.stages() {
            let is_open = |(test, number): (&OwnTest, u32)| {
                test.is_doctest == (stage == Stage::Doctests)
                    && !verdicts.cells.contains_key(&number)
            };
            let is_needed = judges.clone().any(is_open)
                || (verdicts.cells.is_empty() && stage == Stage::Programs);
            if !is_needed || (!is_matrix && verdicts.kills().next().is_some()) {
                continue;
            }
            let mut built = match builder.build_alone(unit, (path, text.clone()), stage)? {
                Alone::Built(built) => built,
                Alone::Breaks(programs) => {
                    // A library that does not compile takes all the tests of its package with it.
                    let is_broken = |test: &OwnTest| {
                        programs.iter().any(|own| {
                            test.program == *own || test.program.starts_with(&format!("{own}::"))
                        })
                    };
                    verdicts.cells.extend(
                        judges
                            .clone()
                            .filter(|own| is_broken(own.0))
                            .map(|own| (own.1, Some(Status::Killed))),
                    );
                    unjudged = verdicts
                        .kills()
                        .next()
                        .is_none()
                        .then_some(Status::Unviable);
                    break;
                }
                other => {
                    unjudged = Some(if matches!(other, Alone::Unviable) {
                        Status::Unviable
                    } else {
                        Status::Skipped
                    });
                    break;
                }
            };
            built.retain(|test| numbers.contains_key(&test.full_name()));
            let number = |test: &OwnTest| numbers[&test.full_name()];
            let (own, done) = (
                Vec::from_iter(
                    built
                        .tests
                        .iter()
                        .map(|test| survey[number(test) as usize].clone()),
                ),
                OnceLock::new(),
            );
            let case = |_| Case {
                switch: None,
                tests: Vec::from_iter(0..own.len() as u32),
                known: Verdicts::default(),
            };
            TestRunner::new(builder, &built)?.judge(
                (&own, 0),
                (1, case),
                is_matrix,
                |_, verdicts| drop(done.set(verdicts)),
            )?;
            let cells = done.into_inner().unwrap_or_default().cells.into_iter();
            verdicts
                .cells
                .extend(cells.map(|(test, status)| (number(&built.tests[test as usize]), status)));
            verdicts.cells.extend(
                built
                    .broken
                    .iter()
                    .map(|(test, _)| (number(test), Some(Status::Killed))),
            );
        }
        if unjudged.is_none() {
            ledger.put(&mutant.id, &verdicts);
        }
        *outcome = unjudged.map_or(Ok(verdicts), Err);
        progress.advance(1);
    }
    Ok(())
}
