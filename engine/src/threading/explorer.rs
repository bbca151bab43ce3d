//! Workers that run scenarios, and can be given more as they go.

use crate::drawing::Runner;
use repok_generator::glue::EXPLORING;
use repok_harness::Pool;
use repok_model::Result;
use repok_model::protocol::threads::{Explored, Scenario};
use repok_model::protocol::{Fault, Task};
use repok_model::values::Tapes;
use repok_model::wire::Wire;

/// A fault ends the worker, and so does not say under which schedule it came.
pub(super) type Answer = Result<Explored, Fault>;

pub(super) struct Explorer<'a> {
    pub(super) runner: Runner<'a>,
    pool: Pool,
    count: u64,
}

impl<'a> Explorer<'a> {
    pub(super) fn start(runner: &Runner<'a>) -> Result<Explorer<'a>> {
        let executable = &runner.program.executable;
        Ok(Explorer {
            runner: *runner,
            pool: Pool::start(
                executable,
                EXPLORING,
                &[&tapes(&[])],
                &runner.context.control,
            )?,
            count: 0,
        })
    }

    pub(super) fn run(&mut self, scenarios: &[Scenario]) -> Result<Vec<Answer>> {
        self.pool.add_values(0, &tapes(scenarios));
        let numbers = self.count..self.count + scenarios.len() as u64;
        self.count = numbers.end;

        let mut answers = Vec::new();
        self.pool.label(Task::Observe, &numbers, |_, label| {
            // Only code that has written over the worker's memory gives a label that cannot be read.
            let read =
                |label: Vec<u8>| Explored::from_bytes(&label).ok_or(Fault::Crash { signal: 0 });
            answers.push(label.and_then(read));
        })?;
        Ok(answers)
    }

    pub(super) fn run_one(&mut self, scenario: &Scenario) -> Result<Answer> {
        Ok(self.run(std::slice::from_ref(scenario))?.remove(0))
    }
}

pub(super) fn tapes(scenarios: &[Scenario]) -> Tapes {
    let mut tapes = Tapes::default();
    for scenario in scenarios {
        tapes.push(&scenario.to_bytes());
    }
    tapes
}
