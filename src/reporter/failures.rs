//! Prints what is wrong with the code under test.

use crate::console::Console;
use repok_engine::events::{
    CallSearch, FailureFound, RejectedStates, ResultChanged, UnreachedValues,
};
use repok_engine::shell::shell_word;
use repok_engine::stored::{laid_out, written};
use repok_model::counted;
use repok_model::finding::{Exhausted, FunctionTested, Grade};
use repok_model::suite::Reach;
use serde_json::json;
use std::collections::BTreeMap;

/// Prints a failure with its input and the command that replays it.
pub fn failure(console: Console, found: &FailureFound) {
    let FailureFound {
        routine,
        test,
        database,
        is_of_command,
        example,
    } = found;
    let failure = &example.failure;

    let tests = counted(failure.count, "test");
    let which = match failure.count {
        _ if example.is_shrunk => format!("on {tests}; shrunk, the smallest is"),
        1 => "on this test".into(),
        _ => format!("on {tests}; the smallest is"),
    };
    let replay = match is_of_command {
        true => format!(
            "printf '%s\\n' {} | {routine}",
            repok_engine::shell::quoted(&failure.input)
        ),
        false => format!("repok test {} --test {test}", shell_word(database)),
    };
    let calls_text = calls_text(&example.calls);
    let text = format!(
        "  {which}\n{}{calls_text}\n  replay: {replay}",
        example.inputs
    );

    let (is_reachable, calls) = match &failure.reach {
        Reach::Unknown => (None, None),
        Reach::By(calls) => (Some(true), Some(calls)),
        Reach::NotWithinBounds => (Some(false), None),
    };
    let fields = json!({
        "routine": routine,
        "test": test.to_string(),
        "input": failure.input,
        "failure": failure.description,
        "tests": failure.count,
        "replay": replay,
        "reachable": is_reachable,
        "calls": calls,
        "oracle": failure.nature.kind.name(),
        "location": failure.nature.location,
    });

    let grade = match failure.nature.grade {
        Grade::Failure => "failure",
        Grade::Suspicion => "suspicion",
    };
    console.heading(&format!("{grade}: `{routine}` {}", failure.description));
    console.result(grade, &text, fields);
}

/// Says how many of the functions that belong to no subject were tested, and why the rest were not.
pub fn functions(console: Console, functions: &[FunctionTested], seconds: f64) {
    let tested = functions
        .iter()
        .filter(|function| function.reason.is_none());
    let sum = |count: fn(&FunctionTested) -> u64| functions.iter().map(count).sum::<u64>();
    let mut text = format!(
        "\nTested {} of {} on {}, and took {} of their {} branches.",
        tested.clone().count(),
        counted(functions.len() as u64, "public function"),
        counted(sum(|function| function.tests), "drawn input"),
        sum(|function| function.covered),
        sum(|function| function.branches),
    );
    let with = |is_such: fn(Exhausted) -> bool| {
        let extents = functions.iter().filter_map(|function| function.exhausted);
        extents.filter(|&extent| is_such(extent)).count()
    };
    text += &format!(
        "\n  Functions tried on every input: {}. On every small one, and a sample beyond: {}. Any other had only a sample.",
        with(|extent| extent == Exhausted::AllInputs),
        with(|extent| extent != Exhausted::AllInputs),
    );
    text += &why_skipped(functions.iter());

    let fields = json!({
        "functions": functions.len(),
        "tested": tested.count(),
        "branches": sum(|function| function.branches),
        "covered": sum(|function| function.covered),
        "seconds": seconds,
    });
    console.result("functions", &text, fields);
}

/// A line for each reason that some functions have. Each starts with a line break.
pub fn why_skipped<'a>(functions: impl Iterator<Item = &'a FunctionTested>) -> String {
    let mut skipped: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for function in functions {
        if let Some(reason) = &function.reason {
            // What follows a colon is the compiler's message, or another function's detail.
            let gist = reason.split(": ").next().unwrap_or(reason);
            let gist = if gist.ends_with("cannot be made") {
                "an argument cannot be made"
            } else {
                gist
            };
            skipped.entry(gist).or_default().push(&function.name);
        }
    }

    let mut text = String::new();
    for (reason, names) in &skipped {
        text += &format!(
            "\n  {} skipped, such as `{}`: {reason}",
            names.len(),
            names[0]
        );
    }
    if !skipped.is_empty() {
        text += "\n  `repok report --table routines` lists them all.";
    }
    text
}

pub fn changed(console: Console, change: &ResultChanged) {
    let ResultChanged {
        routine,
        test,
        inputs,
        was,
        now,
    } = change;
    let text = format!("{}\n  was: {was}\n  now: {now}", written(inputs, 4));
    let fields = json!({ "routine": routine, "test": test.to_string(), "was": was, "now": now });

    console.heading(&format!("changed: `{routine}` on test {test}"));
    console.result("changed", &text, fields);
}

pub fn rejected_states(console: Console, states: &RejectedStates) {
    let RejectedStates {
        subject,
        count,
        calls,
        value,
    } = states;
    let text = format!(
        "  the shortest sequence is\n    {}\n  which gives\n    {}\n  \
         Either a method has a bug, or the checker is too strong.",
        laid_out(calls, 4),
        laid_out(value, 4)
    );
    let fields = json!({ "subject": subject, "calls": calls, "value": value });

    let states = counted(*count, "state");
    console.heading(&format!(
        "failure: calls reach {states} of `{subject}` that the checker rejects"
    ));
    console.result("rejected", &text, fields);
}

pub fn unreached_values(console: Console, values: &UnreachedValues) {
    let UnreachedValues {
        subject,
        count,
        smallest,
        untried,
    } = values;
    let untried = match untried {
        Some(ways) => format!(", or what was not tried: {ways}"),
        None => String::new(),
    };
    let text = format!(
        "  the smallest is\n    {}\n  \
         Either the checker is too weak, or that takes larger arguments or states{untried}.",
        laid_out(smallest, 4)
    );
    let fields = json!({ "subject": subject, "value": smallest });

    let values = counted(*count, "value");
    console.heading(&format!(
        "gap: the checker accepts {values} of `{subject}` that calls do not reach"
    ));
    console.result("unreached", &text, fields);
}

fn calls_text(search: &CallSearch) -> String {
    let not_found = "\n  public calls do not reach it within the bounds";
    match search {
        CallSearch::NotRun => String::new(),
        CallSearch::Found(calls) => format!("\n  public calls reach it:\n{calls}"),
        CallSearch::Inconclusive => {
            "\n  no public calls were found that reach it, and not all could be tried".into()
        }
        CallSearch::NotFound { untried: None } => not_found.into(),
        CallSearch::NotFound {
            untried: Some(ways),
        } => format!("{not_found}; not tried: {ways}"),
    }
}
