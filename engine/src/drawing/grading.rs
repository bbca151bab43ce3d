//! Tells how grave it is that a drawn test fails.

use super::runner::Runner;
use crate::faults::relocated;
use repok_api::panics::{self, Panic};
use repok_generator::fuzz::HUGE;
use repok_model::finding::Grade;
use repok_model::protocol::Fault;
use repok_model::values::Test;

/// Work may rightly grow so fast with a number or a length that only one up to this must be quick.
const TINY: u128 = 8;

/// `None` if the fault seems to be meant.
pub(super) fn grade(runner: &Runner, test: &Test, fault: &Fault) -> Option<Grade> {
    let grade = grade_on_valid_values(runner, test, fault)?;

    let krate = &runner.program.plan.krate;
    let mut makers = runner.inputs.makers(test).into_iter();
    if !makers.any(|function| panics::is_unchecked(krate, function)) {
        return Some(grade);
    }

    // The value may be no valid one. A panic is then to be expected, and a broken law is worth a look.
    runner.routine(test).law.as_ref().map(|_| Grade::Suspicion)
}

fn grade_on_valid_values(runner: &Runner, test: &Test, fault: &Fault) -> Option<Grade> {
    let routine = runner.routine(test);
    if let Some(law) = &routine.law {
        return match fault {
            _ if !is_broken_law(runner, test, fault) => None,
            // Safe Rust may leak.
            Fault::Leak => Some(Grade::Suspicion),
            _ => Some(law.grade()),
        };
    }

    let measure = runner.inputs.measure(test);
    let has_huge_number = measure.largest >= HUGE;
    let is_tiny = measure.longest as u128 <= TINY
        && (measure.largest <= TINY || panics::takes_only_text(&routine.call));
    let plan = runner.program.plan;
    match &relocated(plan, test.routine, fault) {
        Fault::Panic {
            message,
            file,
            line,
        } => {
            let panic = Panic {
                message,
                file,
                line: *line,
                has_huge_number: has_huge_number || measure.is_near_limit,
            };
            panics::grade(&plan.krate, routine.function, &routine.call, &panic)
        }
        // The caller has asked for that much time or memory.
        _ if has_huge_number => None,
        Fault::Steps | Fault::Wall | Fault::Stack if !is_tiny => Some(Grade::Suspicion),
        _ => Some(Grade::Failure),
    }
}

pub(super) fn is_broken_law(runner: &Runner, test: &Test, fault: &Fault) -> bool {
    match (&runner.routine(test).law, fault) {
        (Some(law), Fault::Panic { message, .. }) => *message == law.breach,
        (_, Fault::DroppedTwice | Fault::Leak) => true,
        _ => false,
    }
}
