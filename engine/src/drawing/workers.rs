//! Workers that run drawn tests, and can be given more as they go.
//!
//! Shrinking runs thousands of small batches, and to start processes for each would take most of its
//! time.

use crate::Context;
use crate::faults::relocated;
use crate::plan::Plan;
use crate::program::Program;
use repok_api::panics::{Panic, is_promised};
use repok_harness::{Job, Pool};
use repok_model::protocol::{Fault, Switch, Task};
use repok_model::values::{Tapes, Test};
use repok_model::{Result, pack};
use std::collections::BTreeMap;
use std::ops::Range;

/// In bytes. A longer result is of no use to a reader.
const LONGEST_RESULT: usize = 1000;

pub struct Workers<'a> {
    /// It knows the tests by the order in which they were added, from 0.
    pub pool: Pool,
    count: u64,
    plan: &'a Plan,
}

/// The mutants that a test must go on killing while it is shrunk.
pub struct Duty {
    /// Those that some simpler test has lost. Most others lose one of the same few, so every test
    /// meets these, and only one that kills them all meets the rest.
    often_lost: Vec<Switch>,
    others: Vec<Switch>,
}

impl Duty {
    pub fn new(mutants: Vec<Switch>) -> Duty {
        Duty {
            often_lost: Vec::new(),
            others: mutants,
        }
    }
}

/// What the unmutated code does on a test.
#[derive(Clone, PartialEq)]
pub enum Outcome {
    /// This is observed.
    Gives(Vec<u8>),
    /// It panics as it is meant to, with this message.
    Refuses(String),
    Fails(Fault),
    /// A call that was to make an argument has failed.
    FailsInMaking(Fault),
    /// Such a call has given `None` or an error, so this is no test.
    Unmade,
}

impl Outcome {
    /// Whether the run has hung or crashed, either of which takes long.
    pub fn is_costly(&self) -> bool {
        let (Outcome::Fails(fault) | Outcome::FailsInMaking(fault)) = self else {
            return false;
        };
        matches!(
            fault,
            Fault::Steps | Fault::Wall | Fault::Stack | Fault::Crash { .. }
        )
    }

    /// Whether the test's arguments came to be.
    pub fn is_made(&self) -> bool {
        !matches!(self, Outcome::FailsInMaking(_) | Outcome::Unmade)
    }

    pub fn is_forbidden(&self) -> bool {
        matches!(self, Outcome::Fails(fault) | Outcome::FailsInMaking(fault) if fault.is_forbidden_call())
    }

    /// Whether a test can be written that asserts it.
    pub fn is_worth_asserting(&self) -> bool {
        match self {
            Outcome::Gives(seen) => (1..=LONGEST_RESULT).contains(&seen.len()),
            other => matches!(other, Outcome::Refuses(_)),
        }
    }

    /// Whether it may have come of the calls that make the arguments.
    fn may_be_of_making(&self) -> bool {
        // Drops are counted over the whole test.
        matches!(self, Outcome::Fails(fault) if !matches!(fault, Fault::DroppedTwice | Fault::Leak))
    }
}

impl<'a> Workers<'a> {
    /// Their memory allows for these first `tests`, and for any that a shrinker adds.
    pub fn start(context: &Context, program: &Program<'a>, tests: &[Test]) -> Result<Workers<'a>> {
        // The routine that takes packed tests comes after the subject's own.
        let routine = program.plan.subject.routines.len();
        let values = [&packed(tests)];
        Ok(Workers {
            pool: Pool::start(&program.executable, routine, &values, &context.control)?,
            count: tests.len() as u64,
            plan: program.plan,
        })
    }

    /// Gives the numbers that the tests get.
    pub fn add<'t>(&mut self, tests: impl IntoIterator<Item = &'t Test>) -> Range<u64> {
        let tapes = packed(tests);
        self.pool.add_values(0, &tapes);

        let first = self.count;
        self.count += tapes.count();
        first..self.count
    }

    /// Runs tests that the workers know by these `numbers`.
    pub fn outcomes(&mut self, tests: &[Test], numbers: Range<u64>) -> Result<Vec<Outcome>> {
        let mut outcomes = self.observe(numbers)?;

        // A run does not say in which call it failed, so the arguments alone are made once more. That
        // takes new numbers, since a worker will not run a test again that has hung.
        let failed: Vec<usize> = (0..tests.len())
            .filter(|&position| outcomes[position].may_be_of_making())
            .collect();
        let again = self.add(failed.iter().map(|&position| &tests[position]));

        self.pool.label(Task::Accept, &again, |number, answer| {
            let outcome = &mut outcomes[failed[(number - again.start) as usize]];
            match answer {
                Ok(_) => {}
                Err(fault) if is_refusal(&fault) => *outcome = Outcome::Unmade,
                Err(fault) => *outcome = Outcome::FailsInMaking(fault),
            }
        })?;

        for (test, outcome) in tests.iter().zip(&mut outcomes) {
            if let Outcome::Fails(fault) = outcome
                && let Some(message) = self.promised_panic(test, fault)
            {
                *outcome = Outcome::Refuses(message);
            }
        }
        Ok(outcomes)
    }

    /// Whether a test that has run out of steps ends when it is given many more.
    pub fn is_only_slow(&mut self, test: &Test) -> Result<bool> {
        let numbers = self.add([test]);
        let mut has_ended = false;
        self.pool
            .label(Task::ObservePatiently, &numbers, |_, answer| {
                has_ended = answer.is_ok();
            })?;
        Ok(has_ended)
    }

    /// The message, if a fault is a panic that a test may expect.
    fn promised_panic(&self, test: &Test, fault: &Fault) -> Option<String> {
        let routine = &self.plan.subject.routines[test.routine];
        let Fault::Panic {
            message,
            file,
            line,
        } = relocated(self.plan, test.routine, fault)
        else {
            return None;
        };

        let panic = Panic {
            message: &message,
            file: &file,
            line,
            has_huge_number: false,
        };
        let is_expected =
            routine.may_panic || is_promised(&self.plan.krate, routine.function, &panic);
        (is_expected && routine.law.is_none()).then_some(message)
    }

    /// For each test, those of the mutants that it kills, in order.
    pub fn kills(&mut self, tests: &[Test], mutants: &[Switch]) -> Result<Vec<Vec<Switch>>> {
        let numbers = self.add(tests);
        let sound = self.sound(tests, numbers.clone())?;
        let mut kills = self.matrix(&sound, mutants)?;
        Ok(numbers
            .map(|number| kills.remove(&number).unwrap_or_default())
            .collect())
    }

    /// The position of the first test that meets a duty.
    pub fn first_to_meet(&mut self, tests: &[Test], duty: &mut Duty) -> Result<Option<usize>> {
        let numbers = self.add(tests);
        let mut hopeful = self.sound(tests, numbers.clone())?;
        let mut screened = 0;
        loop {
            let unscreened = &duty.often_lost[screened..];
            let kills = self.matrix(&hopeful, unscreened)?;
            hopeful.retain(|number| kills.get(number).map_or(0, Vec::len) == unscreened.len());
            screened = duty.often_lost.len();

            let Some(&first) = hopeful.first() else {
                return Ok(None);
            };
            let kills = self.matrix(&vec![first], &duty.others)?;
            let kills = kills.get(&first).map_or(&[][..], Vec::as_slice);
            match duty
                .others
                .iter()
                .position(|mutant| !kills.contains(mutant))
            {
                Some(lost) => duty.often_lost.push(duty.others.remove(lost)),
                None => return Ok(Some((first - numbers.start) as usize)),
            }
            hopeful.remove(0);
        }
    }

    /// The numbers of those tests that can be written.
    fn sound(&mut self, tests: &[Test], numbers: Range<u64>) -> Result<Vec<u64>> {
        let outcomes = self.outcomes(tests, numbers.clone())?;
        let sound = numbers
            .zip(outcomes)
            .filter(|(_, outcome)| outcome.is_worth_asserting());
        Ok(sound.map(|(number, _)| number).collect())
    }

    fn observe(&mut self, numbers: Range<u64>) -> Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        self.pool
            .label(Task::ObserveStrictly, &numbers, |_, answer| {
                outcomes.push(match answer {
                    Ok(seen) => Outcome::Gives(seen),
                    Err(fault) if is_refusal(&fault) => Outcome::Unmade,
                    Err(fault) => Outcome::Fails(fault),
                });
            })?;
        Ok(outcomes)
    }

    /// By the number of each test that kills any of the mutants, its kills.
    fn matrix(
        &mut self,
        tests: &Vec<u64>,
        mutants: &[Switch],
    ) -> Result<BTreeMap<u64, Vec<Switch>>> {
        let mut rows = BTreeMap::new();
        if mutants.is_empty() {
            return Ok(rows);
        }

        let job = Job {
            tests,
            count: tests.len() as u64,
            mutants,
            exhaustive: true,
        };
        let deliver = |test: u64, kills: &[(Switch, _)]| {
            rows.insert(test, kills.iter().map(|&(mutant, _)| mutant).collect());
        };
        self.pool.matrix(&job, true, deliver, |_| {})?;
        Ok(rows)
    }
}

fn packed<'a>(tests: impl IntoIterator<Item = &'a Test>) -> Tapes {
    let mut tapes = Tapes::default();
    for test in tests {
        tapes.push(&pack(test.routine, &test.tapes));
    }
    tapes
}

/// The glue gives up on a value by unwinding without a panic, so that has no place.
fn is_refusal(fault: &Fault) -> bool {
    matches!(fault, Fault::Panic { file, .. } if file.is_empty())
}
