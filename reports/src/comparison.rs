//! Puts a comparison of two versions into words, for a terminal and for a pull request.

use crate::pull_request::code;
use repok_model::difference::{Aspect, Comparison, Difference, SignatureChange, Verdict};
use repok_model::finding::Exhausted;
use repok_model::{counted, grouped};

/// The most names of a list within a sentence.
const MOST_NAMES: usize = 5;
/// The most entries of each list in Markdown.
const MOST_ENTRIES: usize = 25;

/// What has changed, as in "`parse` words an error otherwise".
pub fn headline(difference: &Difference) -> String {
    let change = match difference.aspect {
        Aspect::Result => "behaves differently",
        Aspect::Order => "gives its items in another order, which may be that of their hashes",
        Aspect::Message => "words an error otherwise",
        Aspect::Debug => "has another `Debug` text",
    };
    format!("{} {change}", code(&difference.routine))
}

/// What is said after the first difference of a group: their causes, and where else they show.
pub fn remarks(group: &[Difference]) -> Vec<String> {
    let first = &group[0];
    let mut others: Vec<&String> = group.iter().map(|it| &it.routine).collect();
    others.sort();
    others.dedup();
    others.retain(|routine| **routine != first.routine);

    let mut remarks = Vec::new();
    if !first.causes.is_empty() {
        remarks.push(format!(
            "changed code on the way: {}",
            some_of(&first.causes)
        ));
    }
    if !others.is_empty() {
        remarks.push(format!("also shows in: {}", some_of(&others)));
    }
    remarks
}

/// The verdict on all the functions, with the bounds of "same".
pub fn conclusion(comparison: &Comparison) -> Vec<String> {
    let count = |verdict| comparison.functions_that(verdict).count() as u64;
    let compared = comparison.functions.len() as u64 - count(Verdict::Skipped);
    let mut sentences = vec![format!(
        "Compared {} of {} with {}: {} with other results.",
        grouped(compared),
        counted(comparison.functions.len() as u64, "public function"),
        code(&comparison.base),
        grouped(count(Verdict::Differs)),
    )];

    let same = || comparison.functions_that(Verdict::Same);
    if count(Verdict::Same) > 0 {
        let whole = same().filter(|it| it.exhausted == Some(Exhausted::AllInputs));
        let whole = whole.count() as u64;
        let small = same().filter(|it| it.exhausted.is_some()).count() as u64 - whole;
        sentences.push(format!(
            "{} gave the same on {}. Functions tried on every input: {whole}. On every small one, and a \
             sample beyond: {small}. Any other had only a sample.",
            grouped(count(Verdict::Same)),
            counted(same().map(|it| it.tests).sum(), "input"),
        ));
    }

    let untouched = || comparison.functions_that(Verdict::Untouched);
    if count(Verdict::Untouched) > 0 {
        sentences.push(format!(
            "{} cannot reach changed code, and gave the same on {}: {}.",
            grouped(count(Verdict::Untouched)),
            counted(untouched().map(|it| it.tests).sum(), "input"),
            some_of(&Vec::from_iter(untouched().map(|it| &it.name))),
        ));
    }

    let accepted = comparison.differences.iter().filter(|it| it.is_accepted);
    if let count @ 1.. = accepted.count() as u64 {
        sentences.push(format!(
            "The baseline accepts {}.",
            counted(count, "difference")
        ));
    }
    sentences
}

/// As in "changed `parse`: `fn parse(text: &str)` is now `fn parse(text: &[u8])`".
pub fn signature(change: &SignatureChange) -> String {
    let signatures = change.before.iter().chain(&change.after);
    let signatures: Vec<String> = signatures.map(|it| code(it)).collect();
    let routine = code(&change.routine);
    format!(
        "{} {routine}: {}",
        change.kind(),
        signatures.join(" is now ")
    )
}

/// For a pull request.
pub fn markdown(comparison: &Comparison) -> String {
    let (alarming, minor): (Vec<_>, Vec<_>) =
        comparison.groups().partition(|it| it[0].is_alarming());
    let verdict = match alarming.len() as u64 {
        0 => "no difference to review".into(),
        count => counted(count, "difference"),
    };
    let mut paragraphs = vec![format!(
        "### Behaviour of {}: {verdict}",
        code(&comparison.package)
    )];
    paragraphs.push(conclusion(comparison).join(" "));

    let lists = [
        ("Differences", alarming.into_iter().map(entry).collect()),
        ("Shown apart", minor.into_iter().map(entry).collect()),
        (
            "Signatures",
            Vec::from_iter(comparison.signatures.iter().map(signature)),
        ),
    ];
    for (title, entries) in lists.into_iter().filter(|(_, it)| !it.is_empty()) {
        let shown = entries.iter().take(MOST_ENTRIES);
        let mut lines: Vec<String> = shown.map(|entry| format!("- {entry}")).collect();
        if entries.len() > MOST_ENTRIES {
            lines.push(format!("- … and {} more", entries.len() - MOST_ENTRIES));
        }
        paragraphs.extend([format!("#### {title}"), lines.join("\n")]);
    }
    paragraphs.join("\n\n") + "\n"
}

/// The code stands in an indented block, which no text can end.
fn entry(group: &[Difference]) -> String {
    let first = &group[0];
    let mut text = format!("{}\n\n", headline(first));
    for line in first.code.lines() {
        text += &format!("      {line}\n");
    }

    let results = [("before", &first.before), ("after", &first.after)];
    let results = results.map(|(name, result)| format!("{name}: {}", code(result)));
    for line in results.into_iter().chain(remarks(group)) {
        text += &format!("\n  - {line}");
    }
    text
}

fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<String> = names
        .iter()
        .take(MOST_NAMES)
        .map(|it| code(it.as_ref()))
        .collect();
    match names.len().saturating_sub(MOST_NAMES) {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
