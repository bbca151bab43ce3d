//! Builds the mutants once, and has the crate's own tests judge them.

use super::crates::{Crates, Seeding};
use super::ledger::Ledger;
use super::memory::Memory;
use super::survey::survey;
use super::{Own, alone};
use crate::Context;
use repok_harness::suite::{Builder, Built, Case, Health, Surveyed, TestRunner, Verdicts};
use repok_model::cargo::OwnTest;
use repok_model::id::MutantId;
use repok_model::mutant::{Mutant, Oracle, Score, Status, Verdict};
use repok_model::protocol::Switch;
use repok_model::{Error, ErrorKind, Result, counted};
use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

#[derive(Clone, Copy)]
pub struct Options<'a> {
    pub is_matrix: bool,
    /// Whether earlier verdicts stand where nothing has changed.
    pub reuses: bool,
    pub only: Option<Trial<'a>>,
}

/// Judges only some mutants, and remembers nothing. A test that fails unmutated then only kills nothing.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub mutants: &'a BTreeSet<MutantId>,
    /// What the tests have in their names.
    pub tests: &'a str,
}

pub struct Judged {
    pub tests: Vec<OwnTest>,
    pub mutants: Vec<Mutant>,
    pub score: Score,
    pub notes: Vec<String>,
}

/// What the tests made of a mutant, or why none has run.
type Outcome = Result<Verdicts, Status>;

pub fn judge(context: &Context, own: &Own, options: Options) -> Result<Judged> {
    let (workspace, crates) = (&own.workspace, Crates::read(context, own)?);
    let mut seeding = crates.seed();
    seeding.mutants.retain(|(_, seeded)| {
        options
            .only
            .is_none_or(|only| only.mutants.contains(&seeded.mutant.id))
    });
    if seeding.mutants.is_empty() {
        let score = Score::new(Oracle::Result, Vec::new(), Some(Vec::new()));
        return Ok(Judged {
            tests: Vec::new(),
            mutants: Vec::new(),
            score,
            notes: vec!["there is nothing to mutate, so no test was run".into()],
        });
    }
    context.status(
        "Building",
        &format!(
            "the tests of {} with {}",
            workspace.name,
            counted(seeding.mutants.len() as u64, "mutant")
        ),
    );
    seeding.mutants.retain(|(_, seeded)| {
        context
            .control
            .shard
            .is_none_or(|shard| shard.has(&seeded.mutant.id.0))
    });
    let mut builder = Builder::new(workspace, &context.control)?;
    let mut built = builder.build(&mut seeding.edits)?;
    built.retain(|test| {
        options
            .only
            .is_none_or(|only| test.full_name().contains(only.tests))
    });
    let survey = match options.only {
        Some(_) => TestRunner::new(&builder, &built)?.survey(seeding.numbers, || {})?,
        None => survey(context, own, &builder, &mut built, seeding.numbers)?,
    };
    let mut memory = Memory::new(workspace, &seeding, &built.tests);
    if options.reuses {
        memory.recall(workspace);
    }
    let mut ledger = Ledger::new(own, memory, options.only.is_none());
    let outcomes = (|| {
        let mut outcomes = shared(
            context,
            &TestRunner::new(&builder, &built)?,
            &seeding,
            &survey,
            &mut ledger,
            options,
        )?;
        let inactive = crates.inactive(&seeding, &built.options)?;
        for ((edit, seeded), outcome) in seeding.mutants.iter().zip(&mut outcomes) {
            let is_killed = outcome
                .as_ref()
                .is_ok_and(|verdicts| verdicts.kills().next().is_some());
            *outcome = match std::mem::replace(outcome, Err(Status::Skipped)) {
                Err(Status::Unreached | Status::Skipped)
                    if inactive.contains(&seeded.mutant.id) =>
                {
                    Err(Status::Inactive)
                }
                Err(Status::Unviable) => Err(Status::Unviable),
                // What a macro writes into the tests is fixed when they are built.
                _ if workspace.units[seeding.units[*edit]].is_macro
                    && (!is_killed || options.is_matrix) =>
                {
                    Err(Status::Skipped)
                }
                other => other,
            };
        }
        if workspace.settings.build_alone {
            let skipped = seeding
                .mutants
                .iter()
                .zip(&mut outcomes)
                .filter(|(_, outcome)| matches!(outcome, Err(Status::Skipped)));
            let skipped = Vec::from_iter(skipped.map(|((edit, seeded), outcome)| {
                (
                    &workspace.units[seeding.units[*edit]],
                    &seeded.mutant,
                    outcome,
                )
            }));
            alone::judge(
                context,
                &mut builder,
                (&built.tests, &survey),
                skipped,
                &mut ledger,
                options.is_matrix,
            )?;
        }
        Ok(outcomes)
    })();
    ledger.save()?;
    let outcomes = outcomes.map_err(|error: Error| match error.kind {
        ErrorKind::Incomplete => error.help(
            "no score is stored, but the verdicts so far are kept: the same command carries on from them",
        ),
        _ => error,
    })?;
    if ledger.reused > 0 {
        context.status(
            "Reused",
            &format!(
                "{} whose code and tests have not changed",
                counted(ledger.reused, "verdict")
            ),
        );
    }
    Ok(conclude(
        seeding,
        built,
        &survey,
        &outcomes,
        options.is_matrix,
    ))
}

/// Judges the mutants that are in the one build.
fn shared(
    context: &Context,
    runner: &TestRunner,
    seeding: &Seeding,
    survey: &[Surveyed],
    ledger: &mut Ledger,
    options: Options,
) -> Result<Vec<Outcome>> {
    let (workspace, mutants) = (&ledger.own.workspace, &seeding.mutants);
    let mut reaching = vec![Vec::new(); seeding.numbers as usize];
    for (own, test) in survey.iter().zip(0u32..).filter(|(own, _)| own.can_judge()) {
        own.reached
            .iter()
            .for_each(|&(site, arms)| reaching[site as usize].push((test, arms)));
    }
    let (mut outcomes, mut cases) = (Vec::new(), Vec::<(usize, Switch)>::new());
    for (edit, seeded) in &seeding.mutants {
        let switch = seeded
            .switch(&seeding.edits[*edit].patch)
            .and_then(|switch| match () {
                () if workspace.units[seeding.units[*edit]].is_macro
                    && !workspace.settings.build_alone =>
                {
                    Err(Status::Skipped)
                }
                () if reaching[switch.site as usize].is_empty() => Err(Status::Unreached),
                () => Ok(switch),
            });
        cases.extend(switch.map(|switch| (outcomes.len(), switch)));
        outcomes.push(switch.map(|_| Verdicts::default()));
    }
    let progress = context.progress("Mutating", &workspace.name, cases.len() as u64);
    let (state, id) = (Mutex::new((ledger, outcomes)), |case: usize| {
        &mutants[cases[case].0].1.mutant.id
    });
    let locked = || state.lock().unwrap_or_else(PoisonError::into_inner);
    let case = |number: usize| {
        let switch = cases[number].1;
        let tests = reaching[switch.site as usize]
            .iter()
            .filter(|(_, arms)| arms >> switch.arm & 1 == 1)
            .map(|own| own.0);
        Case {
            switch: Some(switch),
            tests: tests.collect(),
            known: locked().0.memory.get(id(number)),
        }
    };
    runner.judge(
        (survey, seeding.entries.len() as u32),
        (cases.len(), case),
        options.is_matrix,
        |number, verdicts| {
            let (ledger, outcomes) = &mut *locked();
            ledger.put(id(number), &verdicts);
            let kills = verdicts.kills().map(|(test, status)| (test, Some(status)));
            outcomes[cases[number].0] = Ok(Verdicts {
                cells: kills.collect(),
                ..Verdicts::default()
            });
            progress.advance(1);
        },
    )?;
    Ok(std::mem::take(&mut locked().1))
}

fn conclude(
    seeding: Seeding,
    mut built: Built,
    survey: &[Surveyed],
    outcomes: &[Outcome],
    is_matrix: bool,
) -> Judged {
    let mutants = Vec::from_iter(seeding.mutants.into_iter().map(|(_, seeded)| seeded.mutant));
    let (mut verdicts, mut matrix) = (Vec::new(), Vec::new());
    for (Mutant { id, .. }, outcome) in mutants.iter().zip(outcomes) {
        let kills = outcome
            .iter()
            .flat_map(Verdicts::kills)
            .map(|(test, status)| Verdict {
                mutant: id.clone(),
                status,
                test: Some(test.into()),
            });
        let (kills, status) = (
            Vec::from_iter(kills),
            outcome.as_ref().err().copied().unwrap_or(Status::Alive),
        );
        let plainest = kills
            .iter()
            .min_by_key(|kill| kill.status != Status::Killed)
            .cloned();
        verdicts.push(plainest.unwrap_or(Verdict {
            mutant: id.clone(),
            status,
            test: None,
        }));
        matrix.extend(kills);
    }
    let score = Score::new(Oracle::Result, verdicts, is_matrix.then_some(matrix));
    built
        .tests
        .iter_mut()
        .zip(survey)
        .for_each(|(test, own)| test.seconds = own.time.0.as_secs_f64());
    let flaky = built
        .tests
        .iter()
        .zip(survey)
        .filter(|(_, own)| own.health == Health::Flaky);
    let mut notes = Vec::from_iter(flaky.map(|(test, _)| {
        format!(
            "`{}` is flaky: unmutated, it both passes and fails. So it kills nothing",
            test.full_name()
        )
    }));
    let skipped = score.count(|status| status == Status::Skipped);
    notes.extend((skipped > 0).then(|| {
        "the score leaves out the mutants that cannot share the one build, with the status `skipped`; --build-alone judges them".into()
    }));
    notes.extend(built.tests.is_empty().then(|| {
        "there is no test; --test-package or --test-workspace lets those of other packages judge".into()
    }));
    Judged {
        tests: built.tests,
        mutants,
        score,
        notes,
    }
}
