//! Builds the mutants once, and has the crate's own tests judge them.

use super::crates::{Crates, Placed, Seeding};
use super::dependencies::Dependencies;
use super::gate::Gate;
use super::ledger::Ledger;
use super::memory::Memory;
use super::mentions::Mentions;
use super::survey::survey;
use super::testbed::{Judgement, Testbed};
use super::{OwnTests, alone, chance, remarks, shared};
use crate::Context;
use repok_harness::suite::{Builder, Health, Sites};
use repok_model::cargo::OwnTest;
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Oracle, Score, Status, Verdict};
use repok_model::{Error, ErrorKind, Result, counted};
use std::collections::BTreeSet;

#[derive(Clone, Copy)]
pub struct Options {
    /// Whether every test is run on every mutant, and not only until one kills it.
    pub is_matrix: bool,
    /// Whether earlier verdicts stand where nothing has changed.
    pub reuses: bool,
}

pub struct Judged {
    pub tests: Vec<OwnTest>,
    pub mutants: Vec<Mutant>,
    pub score: Score,
    /// What limits the meaning of the score.
    pub notes: Vec<String>,
}

pub fn judge(context: &Context, own_tests: &OwnTests, options: Options) -> Result<Judged> {
    judge_crates(
        context,
        own_tests,
        Crates::read(context, own_tests)?,
        options,
    )
}

fn judge_crates(
    context: &Context,
    own_tests: &OwnTests,
    crates: Crates,
    options: Options,
) -> Result<Judged> {
    let workspace = &own_tests.workspace;
    let mut seeding = crates.seed();
    if seeding.mutants.is_empty() {
        return Ok(nothing_to_mutate());
    }

    // Every shard builds all the mutants, and judges only its share.
    let mutants = counted(seeding.mutants.len() as u64, "mutant");
    let text = format!("the tests of {} with {mutants}", workspace.name);
    context.status("Building", &text);
    if let Some(shard) = context.control.shard {
        seeding.retain(|mutant| shard.has(&mutant.id.0));
    }
    let mut builder = Builder::new(workspace, &context.control)?;
    let mut built = builder.build(&mut seeding.edits)?;
    if let Some(corrected) = crates.corrected(context, &built.options)? {
        drop(builder);
        return judge_crates(context, own_tests, corrected, options);
    }

    // Most tests reach none of a diff's mutants. But any may kill one that is built alone.
    let settings = &workspace.settings;
    let sites = Sites {
        count: seeding.numbers,
        first_wanted: (settings.follows_diff() && !settings.build_alone)
            .then_some(seeding.entries.len() as u32),
    };
    let survey = survey(context, own_tests, &mut builder, &mut built, sites)?;
    workspace.check_links()?;
    let testbed = Testbed {
        context,
        workspace,
        seeding: &seeding,
        built: &built,
        survey: &survey,
        is_matrix: options.is_matrix,
    };

    // The verdicts are saved even if a limit or an error ends the run.
    let mut ledger = open_ledger(&testbed, &own_tests.mentions, options);
    let gate = &own_tests.gate;
    let findings = judge_all(&testbed, gate, &crates, &mut builder, &mut ledger);
    if let Err(error) = workspace.check_links() {
        ledger.discard()?;
        return Err(error);
    }
    ledger.save()?;
    let Judgements { judgements, flaky } = findings.map_err(explain_stop)?;

    if ledger.reused > 0 {
        let verdicts = counted(ledger.reused, "verdict");
        let text = format!("{verdicts} whose code and tests have not changed");
        context.status("Reused", &text);
    }

    let mut score = score(&testbed, &judgements);
    if !own_tests.selection.is_looking_back() {
        score.remarks = remarks::on_survivors(&testbed, &mut builder, &judgements)?;
    }
    let notes = notes(&testbed, &score, &flaky);
    for (test, surveyed) in built.tests.iter_mut().zip(&survey) {
        test.seconds = surveyed.shortest_time.as_secs_f64();
    }
    Ok(Judged {
        tests: built.tests,
        mutants: seeding.into_mutants(),
        score,
        notes,
    })
}

fn nothing_to_mutate() -> Judged {
    Judged {
        tests: Vec::new(),
        mutants: Vec::new(),
        score: Score::new(Oracle::Result, Vec::new(), Some(Vec::new())),
        notes: vec!["there is nothing to mutate, so no test was run".into()],
    }
}

fn open_ledger<'a>(testbed: &Testbed<'a>, mentions: &Mentions, options: Options) -> Ledger<'a> {
    let mut memory = Memory::new(Dependencies::of(testbed, mentions));
    if options.reuses {
        memory.recall(testbed.workspace);
    }

    Ledger::new(memory, testbed.workspace)
}

struct Judgements {
    /// One for each mutant.
    judgements: Vec<Judgement>,
    /// The tests that have proved flaky after the survey.
    flaky: Vec<u32>,
}

/// Judges each mutant: in the one build if possible, and else in a build of its own.
fn judge_all(
    testbed: &Testbed,
    gate: &Gate,
    crates: &Crates,
    builder: &mut Builder,
    ledger: &mut Ledger,
) -> Result<Judgements> {
    let mut judgements = shared::judge(testbed, builder, ledger)?;

    let inactive = crates.inactive(testbed.seeding, &testbed.built.options)?;
    correct(testbed, &inactive, &mut judgements);
    let flaky = chance::settle(testbed, gate, builder, ledger, &mut judgements)?;

    if testbed.workspace.settings.build_alone {
        alone::judge_skipped(testbed, builder, ledger, &mut judgements)?;
    }
    Ok(Judgements { judgements, flaky })
}

/// Corrects the judgements that the one build cannot be right about.
fn correct(testbed: &Testbed, inactive: &BTreeSet<MutantId>, judgements: &mut [Judgement]) {
    let seeding: &Seeding = testbed.seeding;
    for (placed, judgement) in seeding.mutants.iter().zip(judgements) {
        let is_in_macro = seeding.unit(testbed.workspace, placed.edit).is_macro;
        let is_settled = judgement.kills().next().is_some() && !testbed.is_matrix;
        let is_off_at_compile_time = placed
            .seeded
            .is_off_at_compile_time(&seeding.edits[placed.edit].patch);
        match judgement {
            Judgement::Untested(Status::Unreached | Status::Skipped)
                if inactive.contains(&placed.seeded.mutant.id) =>
            {
                *judgement = Judgement::Untested(Status::Inactive);
            }
            Judgement::Untested(Status::Unviable) => {}
            // What a procedural macro writes into the tests is fixed when they are built, so
            // switching its mutant on afterwards misses kills.
            _ if is_in_macro && !is_settled => *judgement = Judgement::Untested(Status::Skipped),
            // Its function may be called only by the compiler.
            Judgement::Untested(Status::Unreached) if is_off_at_compile_time => {
                *judgement = Judgement::Untested(Status::Skipped);
            }
            _ => {}
        }
    }
}

fn explain_stop(error: Error) -> Error {
    if error.kind != ErrorKind::Incomplete {
        return error;
    }
    error.help(
        "no score is stored, but the verdicts so far are kept: the same command carries on from \
         them",
    )
}

fn score(testbed: &Testbed, judgements: &[Judgement]) -> Score {
    let mut verdicts = Vec::new();
    let mut matrix = Vec::new();
    for (placed, judgement) in testbed.seeding.mutants.iter().zip(judgements) {
        let mutant = &placed.seeded.mutant.id;
        verdicts.push(judgement.verdict(mutant));
        matrix.extend(judgement.kills().map(|(test, status)| Verdict {
            mutant: mutant.clone(),
            status,
            test: Some(test.into()),
        }));
    }
    Score::new(
        Oracle::Result,
        verdicts,
        testbed.is_matrix.then_some(matrix),
    )
}

fn notes(testbed: &Testbed, score: &Score, flaky: &[u32]) -> Vec<String> {
    let mut notes = Vec::new();
    for (number, test) in (0..).zip(&testbed.built.tests) {
        if testbed.survey[number as usize].health == Health::Flaky || flaky.contains(&number) {
            notes.push(format!(
                "`{}` is flaky: unmutated, it both passes and fails. So a failure of it is no kill",
                test.full_name()
            ));
        }
    }

    if score.count(|status| status == Status::Unsteady) > 0 {
        let note = "the score and the gates leave out the mutants that only chance kills, with \
                    the status `unsteady`";
        notes.push(note.into());
    }
    if score.count(|status| status == Status::Skipped) > 0 {
        let note = "the score leaves out the mutants that cannot share the one build, with the \
                    status `skipped`; --build-alone judges them";
        notes.push(note.into());
    }
    let is_partly_off = |placed: &Placed| {
        let patch = &testbed.seeding.edits[placed.edit].patch;
        placed.seeded.is_off_at_compile_time(patch)
            && score.remarks.contains_key(&placed.seeded.mutant.id)
    };
    if !testbed.workspace.settings.build_alone && testbed.seeding.mutants.iter().any(is_partly_off)
    {
        let note = "some live mutants are in a `const fn` whose calls at compile time ran the \
                    original; --build-alone mutates those calls too";
        notes.push(note.into());
    }
    if testbed.built.tests.is_empty() {
        let note = "there is no test; --test-package or --test-workspace lets those of other \
                    packages judge";
        notes.push(note.into());
    }
    notes
}
