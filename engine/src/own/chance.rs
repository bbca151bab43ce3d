//! Tells verdicts that come of chance from those that come of the mutant, by running them again.
//!
//! The `gate` says which verdicts are worth it. A mutant that both dies and lives is *unsteady*. But
//! a test that is flaky by itself would make any live mutant look so. Each test that wavers is
//! therefore run many times on the unmutated code too. A test that is flaky too seldom to show it
//! there must not excuse a mutant either. So a failure counts only in a run that reached the mutant,
//! and it takes a second one to make that unsteady.
//!
//! Chance is not taken away, as by fixing the seeds of hashers. A mutant would then live or die by
//! one arbitrary seed, the next edit would draw again, and no rerun could tell.

use super::gate::{Gate, RERUNS, Tally};
use super::ledger::Ledger;
use super::testbed::{Judgement, Testbed};
use repok_harness::suite::{Builder, Case, Health, Surveyed, TestRunner, Until, Verdicts};
use repok_model::Result;
use repok_model::id::MutantId;
use repok_model::mutant::{Status, Verdict};
use std::collections::BTreeSet;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

/// No further round of reruns begins after this time.
const PATIENCE: Duration = Duration::from_secs(120);

/// How often a test that wavers is run unmutated, and how many runs a mutant gets to die a second
/// time: well more than it took to see it waver.
const CONTROL_RUNS: usize = 3 * RERUNS;
/// A slow test gets only the runs that fit in this time, but at least `FEWEST_CONTROL_RUNS`.
const CONTROL_TIME: Duration = Duration::from_secs(30);
const FEWEST_CONTROL_RUNS: usize = 5;

/// A test may reach a mutant only by chance. So while few mutants are in doubt, each also meets all
/// tests that are quicker than this.
const CHEAP: Duration = Duration::from_millis(50);

/// Corrects the judgements of the shared build, and gives the tests that have proved flaky.
pub fn settle(
    testbed: &Testbed,
    gate: &Gate,
    builder: &Builder,
    ledger: &mut Ledger,
    judgements: &mut [Judgement],
) -> Result<Vec<u32>> {
    let is_doubted = reruns_wanted(testbed, gate, judgements)
        .iter()
        .any(|&n| n > 0);
    if !is_doubted && wavering_tests(judgements).is_empty() {
        return Ok(Vec::new());
    }

    let context = testbed.context;
    let _step = context.step("Repeating", "the verdicts that chance may have given");
    let mut reruns = Reruns {
        testbed,
        runner: TestRunner::new(builder, testbed.built)?,
        survey: testbed.survey.to_vec(),
        ledger,
        repeats: vec![0; judgements.len()],
        judgements,
        controlled: BTreeSet::new(),
        flaky: Vec::new(),
        confirmed: BTreeSet::new(),
    };

    let started = Instant::now();
    loop {
        reruns.control_wavering_tests()?;
        if let Some(position) = reruns.unconfirmed() {
            reruns.confirm(position)?;
            continue;
        }

        let due = reruns.due(gate);
        if due.is_empty() {
            break;
        }
        if started.elapsed() > PATIENCE {
            let text = "the tests are too slow to repeat each deciding verdict often enough, so \
                        one that comes of chance may have gone unnoticed";
            context.warning(text, None);
            break;
        }
        reruns.repeat(&due)?;
    }
    Ok(reruns.flaky)
}

struct Reruns<'a, 'l> {
    testbed: &'a Testbed<'a>,
    runner: TestRunner<'a>,
    /// The testbed's, with the tests marked that have since proved flaky.
    survey: Vec<Surveyed>,
    ledger: &'a mut Ledger<'l>,
    judgements: &'a mut [Judgement],
    /// For each mutant, how often its verdict has been repeated since the last surprise.
    repeats: Vec<usize>,
    /// The tests that have been run on the unmutated code again.
    controlled: BTreeSet<u32>,
    /// The tests that have failed without a mutant.
    flaky: Vec<u32>,
    /// The positions of the unsteady mutants that have died a second time.
    confirmed: BTreeSet<usize>,
}

/// Which tests a mutant meets.
#[derive(Clone, Copy, PartialEq)]
enum Breadth {
    /// Those in which it was seen to change a value.
    Infected,
    /// All that reach it, and all that are cheap.
    Wide,
}

impl Reruns<'_, '_> {
    /// The positions of the mutants whose verdicts are not yet believed.
    fn due(&self, gate: &Gate) -> Vec<usize> {
        let wanted = reruns_wanted(self.testbed, gate, self.judgements);
        let positions = 0..wanted.len();
        positions
            .filter(|&position| self.repeats[position] < wanted[position])
            .collect()
    }

    /// Judges each of these mutants once more.
    fn repeat(&mut self, positions: &[usize]) -> Result<()> {
        let is_alive = |position: &&usize| self.judgements[**position].status().is_alive();
        let few_live = positions.iter().filter(is_alive).count() <= RERUNS;
        let case = |number: usize| {
            let is_wide = few_live && is_alive(&&positions[number]);
            let breadth = if is_wide {
                Breadth::Wide
            } else {
                Breadth::Infected
            };
            self.case(positions[number], breadth)
        };
        let results = self.run(positions.len(), case)?;

        let flaky = flaky_among(&results);

        let mut surprises = Vec::new();
        for (&position, result) in positions.iter().zip(results) {
            let before = self.judgements[position].status();
            self.add(position, result);
            self.repeats[position] += 1;
            if self.judgements[position].status() == Status::Unsteady {
                surprises.push(before.is_killed());
            }
        }

        // Where one verdict came of chance, others like it may well have. Their count starts anew.
        for (judgement, repeats) in self.judgements.iter().zip(&mut self.repeats) {
            if surprises.contains(&judgement.status().is_killed()) {
                *repeats = 0;
            }
        }
        flaky.into_iter().try_for_each(|test| self.distrust(test))
    }

    fn unconfirmed(&self) -> Option<usize> {
        (0..self.judgements.len()).find(|position| {
            self.judgements[*position].status() == Status::Unsteady
                && !self.confirmed.contains(position)
        })
    }

    /// Runs an unsteady mutant until it dies again. If it never does, it is taken to live.
    fn confirm(&mut self, position: usize) -> Result<()> {
        let started = Instant::now();
        for _ in 0..CONTROL_RUNS / FEWEST_CONTROL_RUNS {
            // The chance to kill it may be spread over many tests, so it meets them all.
            let case = |_| self.case(position, Breadth::Wide);
            let results = self.run(FEWEST_CONTROL_RUNS, case)?;
            let flaky = flaky_among(&results);

            for result in results.into_iter().filter(has_failed) {
                self.add(position, result);
                self.confirmed.insert(position);
            }
            flaky.into_iter().try_for_each(|test| self.distrust(test))?;

            if self.unconfirmed() != Some(position) {
                return Ok(());
            }
            if started.elapsed() > CONTROL_TIME {
                break;
            }
        }

        let mut known = self.known(position);
        known.wavering.clear();
        self.record(position, known);
        Ok(())
    }

    fn case(&self, position: usize, breadth: Breadth) -> Case {
        let seeding = self.testbed.seeding;
        let placed = &seeding.mutants[position];
        let switch = placed.seeded.switch(&seeding.edits[placed.edit].patch);
        let switch = switch.expect("only a mutant with a switch lives or dies in the shared build");
        let killers: Vec<u32> = self.judgements[position]
            .kills()
            .map(|(test, _)| test)
            .collect();

        let mut tests = Vec::new();
        for (test, surveyed) in (0..).zip(&self.survey) {
            let arms = surveyed.arms_at(switch.site);
            let is_met = match breadth {
                Breadth::Infected => arms.is_some_and(|arms| arms >> switch.arm & 1 == 1),
                Breadth::Wide => {
                    arms.is_some() || (surveyed.can_judge() && surveyed.shortest_time < CHEAP)
                }
            };
            if is_met || killers.contains(&test) {
                tests.push(test);
            }
        }

        Case {
            switch: Some(switch),
            tests,
            first: killers.first().copied(),
            must_be_reached: true,
            known: Verdicts::default(),
        }
    }

    /// Adds a rerun to what is known of a mutant. A test that contradicts that has wavered.
    fn add(&mut self, position: usize, rerun: Verdicts) {
        let mut known = self.known(position);
        let was_killed = known.kills().next().is_some();

        known.entered.extend(rerun.entered);
        known.wavering.extend(rerun.wavering);
        for (test, failure) in rerun.cells {
            let earlier = known.cells.get(&test).copied().flatten();
            let is_surprise = match failure {
                Some(_) => !was_killed,
                None => earlier.is_some(),
            };

            // A flaky test has been run until its result was sure, so that result stands.
            if is_surprise && self.survey[test as usize].health != Health::Flaky {
                known.wavering.insert(test);
                known.cells.insert(test, None);
            } else {
                known.cells.insert(test, failure.and(earlier.or(failure)));
            }
        }
        self.record(position, known);
    }

    /// Runs each test that has wavered on the unmutated code. If it fails there too, it is flaky,
    /// and what it has said of any mutant is taken back.
    fn control_wavering_tests(&mut self) -> Result<()> {
        while let Some(&test) = wavering_tests(self.judgements)
            .difference(&self.controlled)
            .next()
        {
            self.controlled.insert(test);
            if self.fails_unmutated(test)? {
                self.distrust(test)?;
            }
        }
        Ok(())
    }

    fn fails_unmutated(&self, test: u32) -> Result<bool> {
        let time = self.survey[test as usize].shortest_time;
        let affordable = CONTROL_TIME.div_duration_f64(time) as usize;
        let runs = affordable.clamp(FEWEST_CONTROL_RUNS, CONTROL_RUNS);

        let unmutated = |_| Case {
            switch: None,
            tests: vec![test],
            first: None,
            must_be_reached: false,
            known: Verdicts::default(),
        };
        Ok(self.run(runs, unmutated)?.iter().any(has_failed))
    }

    fn distrust(&mut self, flaky: u32) -> Result<()> {
        if self.flaky.contains(&flaky) {
            return Ok(());
        }
        self.survey[flaky as usize].health = Health::Flaky;
        self.flaky.push(flaky);

        let mut affected = Vec::new();
        for position in 0..self.judgements.len() {
            let mut known = self.known(position);
            let is_killer = known.kills().any(|(test, _)| test == flaky);
            if known.wavering.remove(&flaky) || is_killer {
                self.record(position, known);
                self.confirmed.remove(&position);
                affected.push(position);
            }
        }
        self.repeat(&affected)
    }

    fn run(&self, count: usize, case: impl Fn(usize) -> Case) -> Result<Vec<Verdicts>> {
        let cases: Vec<Case> = (0..count).map(case).collect();
        let results = vec![OnceLock::new(); count];

        let functions = self.testbed.seeding.entries.len() as u32;
        self.runner.judge(
            &self.survey,
            functions,
            count,
            |number| cases[number].clone(),
            Until::FirstKill,
            |number, verdicts| drop(results[number].set(verdicts)),
        )?;
        Ok(results.into_iter().flat_map(OnceLock::into_inner).collect())
    }

    /// The ledger may also hold kills by tests that took no part in this run. Those are left out.
    fn known(&self, position: usize) -> Verdicts {
        let Judgement::Tested(judgement) = &self.judgements[position] else {
            return Verdicts::default();
        };

        let mut known = self.ledger.get(self.id(position));
        known.cells.retain(|_, failure| failure.is_none());
        known.cells.extend(&judgement.cells);
        known.wavering.clone_from(&judgement.wavering);
        known
    }

    fn record(&mut self, position: usize, known: Verdicts) {
        let judgement = Judgement::Tested(known.without_passes());
        let stays_unreached = self.judgements[position].status() == Status::Unreached
            && judgement.status() == Status::Alive;
        if !stays_unreached {
            let id = self.id(position).clone();
            self.ledger.correct(&id, &known);
            self.judgements[position] = judgement;
        }
    }

    fn id(&self, position: usize) -> &MutantId {
        &self.testbed.seeding.mutants[position].seeded.mutant.id
    }
}

fn has_failed(run: &Verdicts) -> bool {
    run.kills().next().is_some() || !run.wavering.is_empty()
}

fn flaky_among(runs: &[Verdicts]) -> BTreeSet<u32> {
    runs.iter().flat_map(|run| &run.flaky).copied().collect()
}

fn reruns_wanted(testbed: &Testbed, gate: &Gate, judgements: &[Judgement]) -> Vec<usize> {
    let mutants = testbed.seeding.mutants.iter();
    let verdicts: Vec<Verdict> = mutants
        .zip(judgements)
        .map(|(placed, judgement)| judgement.verdict(&placed.seeded.mutant.id))
        .collect();

    // The builds of single mutants take the place of the shared one, so they come after the reruns.
    let has_skipped = verdicts.iter().any(|it| it.status == Status::Skipped);
    let tally = if has_skipped && testbed.workspace.settings.build_alone {
        Tally::Partial
    } else {
        Tally::Final
    };
    gate.reruns(&verdicts, tally)
}

fn wavering_tests(judgements: &[Judgement]) -> BTreeSet<u32> {
    let mut tests = BTreeSet::new();
    for judgement in judgements {
        if let Judgement::Tested(verdicts) = judgement {
            tests.extend(&verdicts.wavering);
        }
    }
    tests
}
