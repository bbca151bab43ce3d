//! What the crate `repok-threads` needs of the worker.
//!
//! To the worker, all the schedules of one scenario are one run. Its threads are coroutines on the
//! worker's own thread, so probes, mutants and the step budget work as in any other.

use crate::observe::Sink;
use crate::protocol::Fault;
use crate::protocol::threads::Scenario;
use crate::shape::{self, Purpose, Shape};
use crate::trial::Trial;
use crate::wire::{Bytes, Wire};
use crate::{allocator, panics, statics, steps};

/// The budget of one schedule.
const STEPS: u64 = 1_000_000;

/// Labels a trial with what `explore` says of its scenario.
pub fn answer(trial: &mut Trial, explore: impl FnOnce(Scenario) -> Vec<u8>) {
    // The scheduler keeps much for longer than a run, which would use up the arena.
    allocator::outside(|| {
        let scenario = Scenario::from_bytes(trial.inputs[0]).expect("the tape is a scenario");
        steps::allow_other_stacks();

        trial.enter();
        let answer = explore(scenario);
        trial.leave();
        trial.sink.bytes.extend(answer);
    });
}

/// Stands before each schedule.
///
/// # Safety
///
/// No code of an earlier one may run again.
pub unsafe fn start_afresh() {
    steps::start(STEPS);
    if statics::have_changed() && statics::can_restore() {
        // SAFETY: the caller says that nothing uses the statics.
        unsafe { statics::restore() };
    }
}

pub fn input<T: Shape<M>, M>(tape: &Bytes) -> T {
    shape::build(&tape.0, Purpose::Test)
}

pub fn seen(sink: Sink) -> Bytes {
    Bytes(sink.bytes)
}

pub fn last_panic() -> Fault {
    panics::take_last()
}
