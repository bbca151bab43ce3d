//! Judges the mutants that cannot share the one build, each in a build of its own.
//!
//! Such a build is made in stages, the test programs and then the doctests, and a stage is built
//! only if the verdict still depends on it. It numbers its tests anew, so they are matched by name.

use super::crates::Placed;
use super::ledger::Ledger;
use super::testbed::{Judgement, Testbed};
use repok_harness::suite::{Alone, Builder, Built, Case, Stage, Surveyed, TestRunner, Verdicts};
use repok_model::cargo::OwnTest;
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Status};
use repok_model::{Error, Result, counted};
use std::collections::HashMap;
use std::path::Path;
use std::sync::OnceLock;

/// Replaces the judgement of each mutant that was skipped.
pub fn judge_skipped(
    testbed: &Testbed,
    builder: &mut Builder,
    ledger: &mut Ledger,
    judgements: &mut [Judgement],
) -> Result<()> {
    let mut skipped: Vec<_> = testbed.seeding.mutants.iter().zip(judgements).collect();
    skipped.retain(|(_, judgement)| matches!(judgement, Judgement::Untested(Status::Skipped)));

    let context = testbed.context;
    let count = skipped.len() as u64;
    context.status("Building", &format!("{} alone", counted(count, "mutant")));
    let progress = context.progress("Mutating", "one build each", count);

    let judges = Judges::new(testbed);
    for (placed, judgement) in skipped {
        *judgement = judges.judge(builder, ledger, placed)?;
        if let Judgement::Tested(verdicts) = judgement {
            ledger.put(&name_in_ledger(testbed, placed), verdicts);
        }
        progress.advance(1);
    }
    Ok(())
}

/// In a build of its own, the mutant of a `const fn` is on at compile time too. What the shared build has
/// shown of it does not hold there.
fn name_in_ledger(testbed: &Testbed, placed: &Placed) -> MutantId {
    let id = &placed.seeded.mutant.id;
    if placed
        .seeded
        .is_off_at_compile_time(&testbed.seeding.edits[placed.edit].patch)
    {
        return MutantId(format!("{id} alone"));
    }
    id.clone()
}

/// The tests that pass unmutated, and so can judge.
struct Judges<'a> {
    testbed: &'a Testbed<'a>,
    /// Each with its number in the one build.
    tests: Vec<(u32, &'a OwnTest)>,
    /// That number, by full name.
    numbers: HashMap<String, u32>,
}

impl<'a> Judges<'a> {
    fn new(testbed: &'a Testbed<'a>) -> Judges<'a> {
        let mut tests: Vec<(u32, &OwnTest)> = (0..).zip(&testbed.built.tests).collect();
        tests.retain(|&(number, _)| testbed.survey[number as usize].can_judge());

        let numbers = tests
            .iter()
            .map(|(number, test)| (test.full_name(), *number));
        Judges {
            testbed,
            numbers: numbers.collect(),
            tests,
        }
    }

    fn judge(&self, builder: &mut Builder, ledger: &Ledger, placed: &Placed) -> Result<Judgement> {
        let testbed = self.testbed;
        let mutant = &placed.seeded.mutant;
        let unit = testbed.seeding.unit(testbed.workspace, placed.edit);
        let text = self.mutated_text(mutant)?;

        // This build has no probes, so the verdicts must be taken to depend on every function.
        let mut verdicts = ledger.get(&name_in_ledger(testbed, placed));
        verdicts.entered = ledger.all_functions();
        verdicts
            .cells
            .retain(|&test, _| testbed.survey[test as usize].can_judge());

        for stage in builder.stages() {
            if !self.needs(stage, &verdicts) {
                continue;
            }
            match builder.build_alone(unit, &mutant.location.file, text.clone(), stage)? {
                Alone::Built(built) => self.run(builder, built, &mut verdicts)?,
                Alone::Breaks(programs) => return Ok(self.kill_by_breaking(&programs, verdicts)),
                Alone::Unviable => return Ok(Judgement::Untested(Status::Unviable)),
                Alone::Unfinished => return Ok(Judgement::Untested(Status::Skipped)),
            }
        }
        Ok(Judgement::Tested(verdicts))
    }

    fn mutated_text(&self, mutant: &Mutant) -> Result<String> {
        let path = &mutant.location.file;
        let original = self.testbed.workspace.text(Path::new(path));
        original
            .and_then(|text| mutant.applied(&text))
            .ok_or_else(|| {
                Error::usage(format!("`{path}` has changed during the run"))
                    .help("run the command again")
            })
    }

    /// Whether a stage could add to what is known of a mutant.
    fn needs(&self, stage: Stage, verdicts: &Verdicts) -> bool {
        if !self.testbed.is_matrix && verdicts.kills().next().is_some() {
            return false;
        }

        // Even with no test to run, the first stage shows whether the mutant compiles.
        let may_be_unviable = verdicts.cells.is_empty() && stage == Stage::Programs;
        let has_test_to_run = self.tests.iter().any(|(number, test)| {
            test.is_doctest == (stage == Stage::Doctests) && !verdicts.cells.contains_key(number)
        });
        may_be_unviable || has_test_to_run
    }

    /// Runs the tests of one stage, and adds what they did to `verdicts`.
    fn run(&self, builder: &Builder, mut built: Built, verdicts: &mut Verdicts) -> Result<()> {
        built.retain(|test| self.numbers.contains_key(&test.full_name()));
        let number = |test: &OwnTest| self.numbers[&test.full_name()];
        let survey: Vec<Surveyed> = built
            .tests
            .iter()
            .map(|test| self.testbed.survey[number(test) as usize].clone())
            .collect();

        let every_test = |_| Case {
            switch: None,
            tests: (0..survey.len() as u32).collect(),
            first: None,
            must_be_reached: false,
            known: Verdicts::default(),
        };
        // This build has no probes at the entries of functions.
        let entry_probes = 0;
        let cases = 1;
        let result = OnceLock::new();
        TestRunner::new(builder, &built)?.judge(
            &survey,
            entry_probes,
            cases,
            every_test,
            self.testbed.until(),
            |_, verdicts| drop(result.set(verdicts)),
        )?;

        for (test, status) in result.into_inner().unwrap_or_default().cells {
            verdicts
                .cells
                .insert(number(&built.tests[test as usize]), status);
        }
        for (test, _) in &built.broken {
            verdicts.cells.insert(number(test), Some(Status::Killed));
        }
        Ok(())
    }

    /// The mutant compiles, but these test `programs` do not. Each of their tests kills it.
    fn kill_by_breaking(&self, programs: &[String], mut verdicts: Verdicts) -> Judgement {
        for &(number, test) in &self.tests {
            // A library that does not compile takes all the tests of its package with it.
            let is_broken = programs.iter().any(|program| {
                test.program == *program || test.program.starts_with(&format!("{program}::"))
            });
            if is_broken {
                verdicts.cells.insert(number, Some(Status::Killed));
            }
        }

        if verdicts.kills().next().is_none() {
            return Judgement::Untested(Status::Unviable);
        }
        Judgement::Tested(verdicts)
    }
}
