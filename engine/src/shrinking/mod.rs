//! Makes a test smaller while it still shows what it is there for, such as a failure or a kill.
//!
//! [`shrink`] lists the tests that are one step simpler, moves to the first that will do, and
//! starts again from there. [`simpler`] makes those lists, and [`coarser`] shorter ones for long inputs.

mod coarse;
mod leaves;
mod tapes;

pub use coarse::coarser;
pub use tapes::{TestTapes, simpler};

use repok_model::Result;

/// How much work one test is worth.
pub struct Effort {
    /// Simpler tests are run this many at a time.
    pub batch_size: usize,
    /// The most batches over all steps.
    pub most_batches: usize,
    pub most_steps: usize,
}

/// What came of running a batch of simpler tests.
pub enum Batch {
    /// The position of the first one that will do.
    Good(usize),
    NoneGood,
    /// It cannot be run, and shrinking ends.
    Unrunnable,
}

/// The simplest test that is reached from `start`. `simpler` must list the simplest first.
pub fn shrink<Test: Clone>(
    start: Test,
    effort: &Effort,
    simpler: impl Fn(&Test) -> Vec<Test>,
    mut run: impl FnMut(&[Test]) -> Result<Batch>,
) -> Result<Test> {
    let mut best = start;
    let mut batches_left = effort.most_batches;

    'steps: for _ in 0..effort.most_steps {
        let candidates = simpler(&best);
        for batch in candidates.chunks(effort.batch_size).take(batches_left) {
            batches_left -= 1;
            match run(batch)? {
                Batch::Good(position) => {
                    best = batch[position].clone();
                    continue 'steps;
                }
                Batch::NoneGood => {}
                Batch::Unrunnable => break,
            }
        }
        break;
    }
    Ok(best)
}

impl Batch {
    /// From what each test gave, in order.
    pub fn first_good<T>(results: &[T], is_good: impl FnMut(&T) -> bool) -> Batch {
        match results.iter().position(is_good) {
            Some(position) => Batch::Good(position),
            None => Batch::NoneGood,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Shrinks 100 to a number of at least 7. Each step offers 0, and then the next number down.
    fn shrunk(most_batches: usize, most_steps: usize) -> u32 {
        let effort = Effort {
            batch_size: 1,
            most_batches,
            most_steps,
        };
        let run = |batch: &[u32]| Ok(Batch::first_good(batch, |&n| n >= 7));
        shrink(100, &effort, |n| vec![0, n - 1], run).unwrap()
    }

    #[test]
    fn shrinking_ends_where_no_simpler_test_will_do() {
        assert_eq!(shrunk(usize::MAX, usize::MAX), 7);
    }

    #[test]
    fn shrinking_ends_when_its_batches_or_its_steps_run_out() {
        assert_eq!(shrunk(5, usize::MAX), 98);
        assert_eq!(shrunk(usize::MAX, 5), 95);
    }
}
