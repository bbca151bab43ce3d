//! Prints what was done with each type from several threads.

use super::failures::why_skipped;
use crate::console::Console;
use repok_model::counted;
use repok_model::finding::{FunctionTested, TypeShared};
use serde_json::json;

pub fn types(
    console: Console,
    types: &[TypeShared],
    functions: &[FunctionTested],
    threads: usize,
    preemptions: u32,
) {
    let preemptions = counted(preemptions.into(), "preemption");
    console.say(&format!(
        "\nFrom {threads} threads, with up to {preemptions}:"
    ));

    for ty in types {
        let verdict = match (ty.findings, &ty.caveats[..]) {
            (0, []) => "clean within these bounds".into(),
            (0, _) => "nothing found, but not shown clean".into(),
            (count, _) => counted(count as u64, "finding"),
        };
        let extent = match ty.exhausted_calls {
            0 => "a sample of those with one or two calls in each thread",
            1 => "all with one call in each thread, and some with two",
            _ => "all with one or two calls in each thread",
        };

        let mut text = format!(
            "`{}`: {verdict}\n  {} in {} of {}: {extent}",
            ty.name,
            counted(ty.schedules, "schedule"),
            counted(ty.tests, "test"),
            counted(ty.functions as u64, "function"),
        );
        for caveat in &ty.caveats {
            text += &format!("\n  {caveat}");
        }

        let fields = json!({
            "type": ty.name,
            "functions": ty.functions,
            "tests": ty.tests,
            "schedules": ty.schedules,
            "findings": ty.findings,
            "clean": ty.findings == 0 && ty.caveats.is_empty(),
            "caveats": ty.caveats,
        });
        console.result("threads", &text, fields);
    }

    if let Some(skipped) = why_skipped(functions.iter()).strip_prefix('\n') {
        console.say(&format!("Other functions:\n{skipped}"));
    }
}
