//! The search for inputs that tell a mutant from the original.
//!
//! The two [rivals](super::rivals) are one program, with the mutant's switch off and then on.

use super::rivals::{Executed, search};
use crate::inputs::Feed;
use crate::machine::{Ending, Machine, Program};
use crate::term::Terms;
use repok_model::protocol::Switch;
use repok_model::symbolic::{Budget, Seed};
use repok_model::values::Test;
use std::mem::take;

/// Varies the `seeds`, and gives the tests on which the mutant and the original
/// differ in any way. Only a native run can tell which of those kill it.
pub fn separate(
    program: &mut Program,
    mutant: Switch,
    seeds: &[Seed],
    budget: &Budget,
    is_stopped: &dyn Fn() -> bool,
) -> Vec<Test> {
    let execute = |terms: &mut Terms, feed: &Feed, routine| {
        let mut machine = Machine::new(program, terms, feed, routine, budget);
        let differs = execute_both(&mut machine, mutant);
        let run = machine.run;
        Executed { run, differs }
    };

    let tried = search(seeds, budget, is_stopped, execute).into_iter();
    tried.filter(|it| it.differs).map(|it| it.test).collect()
}

/// Whether the mutant differs, in its ending, its outcomes or its results. An input on which the
/// original does not return is no test, so the mutant is not run on it.
fn execute_both(machine: &mut Machine, mutant: Switch) -> bool {
    // With the arm 0 the code is the original, but the run still notes when it reaches the site.
    if machine.execute(Some(Switch { arm: 0, ..mutant })) != Ending::Returned {
        return false;
    }
    let original_trace = take(&mut machine.run.trace);
    let original_result = take(&mut machine.run.result_bytes);
    machine.run.original_steps = machine.run.steps.len();

    if machine.execute(Some(mutant)) != Ending::Returned || machine.run.trace != original_trace {
        return true;
    }
    let result = take(&mut machine.run.result_bytes);
    if result
        .iter()
        .map(|byte| byte.bits)
        .ne(original_result.iter().map(|byte| byte.bits))
    {
        return true;
    }

    machine.compare_results(&original_result, &result);
    false
}
