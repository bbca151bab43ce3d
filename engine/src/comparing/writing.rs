//! Writes a test of each difference, which asserts what the base does.

use crate::drawing::{Example, Outcome, Runner, Versions};
use crate::placing::TestFile;
use crate::verify::{self, Ending};
use repok_emit::{Case, Exported};
use repok_model::change::shortened;
use repok_model::difference::Difference;
use repok_model::protocol::Fault;
use repok_model::{Result, counted};

const PURPOSE: &str = "to show what has changed.\n// Each test passes on the base, and fails on the \
    version that was compared with it.";

/// The most characters of a result that a comment repeats.
const LONGEST_RESULT: usize = 80;

/// Only tests that have been seen to pass on the base and to fail now are kept.
pub(super) fn write(
    versions: &Versions,
    file: &TestFile,
    found: Vec<(&Difference, &Example)>,
) -> Result<()> {
    let context = versions.new.context;
    let base = Runner {
        library: file.library,
        ..versions.base
    };

    let mut cases = Vec::new();
    for (difference, example) in &found {
        let expected = match &example.outcomes[0] {
            _ if example.varies => continue,
            Outcome::Fails(Fault::Panic { message, .. }) => Outcome::Refuses(message.clone()),
            Outcome::Fails(_) => continue,
            other => other.clone(),
        };
        let now = shortened(
            &difference.after.replace(char::is_control, " "),
            LONGEST_RESULT,
        );
        cases.push(Case {
            comment: vec![format!("After the change: {now}")],
            ..base.case(&example.test, &expected)?
        });
    }

    let cases = telling(&base, &versions.new, cases)?;
    if cases.len() < found.len() {
        let text = format!(
            "no test is written for {}: a plain test cannot pass on a hang or a crash, count drops, \
             name what is gone, or be sure to fail on chance",
            counted((found.len() - cases.len()) as u64, "difference")
        );
        context.note(&text);
    }
    if cases.is_empty() {
        context.note("there is no test to write, so no file is");
        return Ok(());
    }

    let exported = module(&base, &cases)?;
    let plan = versions.new.program.plan;
    verify::check_as_target(context, plan, &exported, file.library)?;
    file.deliver(context, plan, &exported.text, cases.len() as u64)
}

fn telling(base: &Runner, new: &Runner, mut cases: Vec<Case>) -> Result<Vec<Case>> {
    if cases.is_empty() {
        return Ok(cases);
    }
    let endings = |runner: &Runner, cases: &[Case]| {
        let exported = module(base, cases)?;
        verify::endings(runner.context, runner.program.plan, &exported, base.library)
    };

    let mut before = endings(base, &cases)?;
    if before.contains(&Ending::DoesNotCompile) {
        for (case, ending) in cases.iter_mut().zip(&before) {
            case.is_spelt_out = *ending == Ending::DoesNotCompile;
        }
        before = endings(base, &cases)?;
    }
    let after = endings(new, &cases)?;

    let tells = (before.into_iter().zip(after)).map(|it| it == (Ending::Passes, Ending::Fails));
    let kept = cases.into_iter().zip(tells).filter(|&(_, tells)| tells);
    Ok(kept.map(|(case, _)| case).collect())
}

fn module(base: &Runner, cases: &[Case]) -> Result<Exported> {
    repok_emit::module(base.setting(), PURPOSE, cases)
}
