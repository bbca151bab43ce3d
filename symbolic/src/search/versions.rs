//! The search for inputs that tell two versions of a crate apart.
//!
//! The two [rivals](super::rivals) are programs of their own, which take the same tests.

use super::rivals::{Executed, search};
use crate::inputs::Feed;
use crate::machine::{Ending, Machine, Program};
use crate::term::{Terms, Value};
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use std::mem::take;

/// Varies the `seeds`, and gives every test that it has tried. Each version lays its values out in
/// its own way, so only a native run can tell on which of them a caller would see a difference.
pub fn separate_versions(
    base: &mut Program,
    new: &mut Program,
    seeds: &[Seed],
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
) -> Vec<Test> {
    let execute = |terms: &mut Terms, feed: &Feed, routine| {
        let mut first = Machine::new(base, terms, feed, routine, budget);
        let has_returned = first.execute(None) == Ending::Returned;
        let mut run = first.run;
        let base_result = take(&mut run.result_bytes);
        run.original_steps = run.steps.len();

        let mut second = Machine::new(new, terms, feed, routine, budget);
        second.run = run;
        let differs = has_returned != (second.execute(None) == Ending::Returned);
        if has_returned && !differs {
            compare_what_agrees(&mut second, base_result);
        }

        let run = second.run;
        Executed { run, differs }
    };

    let tried = search(seeds, budget, is_stopped, execute).into_iter();
    tried.map(|it| it.test).collect()
}

/// A byte that differs already may be of an address or a private field, and must not hide the others.
fn compare_what_agrees(machine: &mut Machine, base_result: Vec<Value>) {
    let pairs = base_result
        .into_iter()
        .zip(take(&mut machine.run.result_bytes));
    let (base, new): (Vec<Value>, Vec<Value>) = pairs.filter(|(a, b)| a.bits == b.bits).unzip();
    machine.compare_results(&base, &new);
}
