//! Measures how long suites take to run.

use crate::Context;
use crate::program::Mutated;
use crate::stored::Tests;
use repok_data::Database;
use repok_harness::{Control, Job, Pool};
use repok_model::Result;
use repok_model::suite::{Sequence, Suite};
use repok_reducer::Shuffled;
use std::time::Instant;

/// A longer suite's time is scaled from this many of its tests.
const SAMPLE: u64 = 200_000;

/// Stores how long one worker takes to run each suite unmutated.
pub fn time(
    context: &Context,
    database: &Database,
    mutated: &Mutated,
    tests: &Tests,
    suites: &[Suite],
) -> Result<()> {
    let alone = context.with_control(Control {
        jobs: 1,
        ..context.control.clone()
    });
    let mut pool = mutated.program.load(&alone, tests)?.pool;

    // The first run also waits for the values to be loaded.
    seconds_to_run(&mut pool, &vec![tests.all().test(0)])?;

    for suite in suites {
        let sequence = tests.sequence(suite)?;
        let shuffled = Shuffled::new(&*sequence, 0);
        let count = suite.tests.min(SAMPLE);
        let sample: Vec<u64> = (0..count).map(|position| shuffled.test(position)).collect();

        let seconds = seconds_to_run(&mut pool, &sample)? * suite.tests as f64 / count as f64;
        database.put_costs(&suite.id, None, Some(seconds))?;
    }
    Ok(())
}

fn seconds_to_run(pool: &mut Pool, tests: &dyn Sequence) -> Result<f64> {
    let job = Job {
        tests,
        count: tests.size(),
        mutants: &[],
        exhaustive: true,
    };
    let started = Instant::now();
    pool.judge(&[job], true, |_, _, _| {}, |_| {})?;
    Ok(started.elapsed().as_secs_f64())
}
