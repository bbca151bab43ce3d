//! Prints how two versions of a crate differ.

use super::annotations::{Mark, annotation, are_wanted};
use super::failures::why_skipped;
use crate::console::Console;
use crate::flags::Annotations;
use repok_model::counted;
use repok_model::difference::{Comparison, Difference, Verdict};
use repok_reports::comparison::{conclusion, headline, remarks, signature};
use repok_reports::shortened;
use serde_json::json;
use std::path::Path;

/// The most groups of differences that count, and of those that are shown apart.
const MOST_GROUPS: usize = 30;
const MOST_MINOR_GROUPS: usize = 5;
const MOST_SIGNATURES: usize = 20;
/// The most characters of a result.
const LONGEST_RESULT: usize = 500;

pub fn print(console: Console, root: &Path, comparison: &Comparison, annotations: Annotations) {
    let (alarming, minor): (Vec<_>, Vec<_>) =
        comparison.groups().partition(|it| it[0].is_alarming());
    if console.is_json() {
        give_to_programs(console, comparison);
    } else {
        print_groups(console, "difference", &alarming, MOST_GROUPS);
        print_groups(console, "note", &minor, MOST_MINOR_GROUPS);
        print_signatures(console, comparison);
    }

    if are_wanted(annotations, console) {
        for group in &alarming {
            let start = &group[0].location;
            let mark = Mark {
                title: "Changed behaviour",
                start,
                last_line: start.line,
            };
            let message = format!("{}\n{}", headline(&group[0]), details(group));
            console.raw(&annotation(root, &mark, &message));
        }
    }

    let mut text = format!("\n{}", conclusion(comparison).join("\n  "));
    text += &why_skipped(comparison.functions_that(Verdict::Skipped));
    if !alarming.is_empty() {
        text += "\nIf a difference is meant, accept it with --baseline FILE --update-baseline.";
    }
    let count = |verdict| comparison.functions_that(verdict).count();
    let fields = json!({
        "base": comparison.base,
        "functions": comparison.functions.len(),
        "differs": count(Verdict::Differs),
        "same": count(Verdict::Same) + count(Verdict::Untouched),
        "untouched": count(Verdict::Untouched),
        "skipped": count(Verdict::Skipped),
    });
    console.result("compared", &text, fields);
}

fn give_to_programs(console: Console, comparison: &Comparison) {
    for difference in comparison.differences.iter().filter(|it| !it.is_accepted) {
        let fields = json!({
            "routine": difference.routine,
            "input": difference.input,
            "before": difference.before,
            "after": difference.after,
            "aspect": difference.aspect.name(),
            "causes": difference.causes,
            "file": difference.location.file,
            "line": difference.location.line,
        });
        let kind = if difference.is_alarming() {
            "difference"
        } else {
            "minor-difference"
        };
        console.data(kind, fields);
    }

    for change in &comparison.signatures {
        let fields = json!({
            "routine": change.routine,
            "change": change.kind(),
            "before": change.before,
            "after": change.after,
        });
        console.data("signature", fields);
    }
}

fn print_groups(console: Console, label: &str, groups: &[&[Difference]], most: usize) {
    let most = if console.is_verbose() {
        usize::MAX
    } else {
        most
    };
    for group in groups.iter().take(most) {
        console.heading(&format!("{label}: {}", headline(&group[0])));
        console.say(&details(group));
    }
    if groups.len() > most {
        let more = counted((groups.len() - most) as u64, &format!("more {label}"));
        console.say(&format!("\n… and {more}, which --verbose shows."));
    }
}

/// A group's first difference, and any other of the same function.
fn details(group: &[Difference]) -> String {
    let location = &group[0].location;
    let mut lines = vec![format!("  --> {}:{}", location.file, location.line)];

    for difference in group.iter().filter(|it| it.routine == group[0].routine) {
        lines.extend(difference.code.lines().map(|line| format!("    {line}")));
        lines.push(format!(
            "  before: {}",
            shortened(&difference.before, LONGEST_RESULT)
        ));
        lines.push(format!(
            "  after:  {}",
            shortened(&difference.after, LONGEST_RESULT)
        ));
    }
    lines.extend(remarks(group).iter().map(|remark| format!("  {remark}")));
    lines.join("\n")
}

fn print_signatures(console: Console, comparison: &Comparison) {
    let changes = &comparison.signatures;
    let most = if console.is_verbose() {
        usize::MAX
    } else {
        MOST_SIGNATURES
    };
    if !changes.is_empty() {
        console.heading("signatures");
    }
    for change in changes.iter().take(most) {
        console.say(&format!("  {}", signature(change)));
    }
    if changes.len() > most {
        console.say(&format!(
            "  … and {} more, which --verbose shows.",
            changes.len() - most
        ));
    }
}
