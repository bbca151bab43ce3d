//! Writes findings and live mutants as SARIF 2.1.0, which code scanning shows beside the source.

use crate::crate_tests::CrateScore;
use crate::triage::{Function, Survivor};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use repok_model::counted;
use repok_model::remark::Worth;
use repok_model::table::Table;
use serde_json::{Value, json};

/// What is escaped in the URI of a file.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'/')
    .remove(b'.')
    .remove(b'_')
    .remove(b'-');

/// The id of each rule, and what it means.
const RULES: [(&str, &str); 4] = [
    ("failure", "A function breaks a promise on some input"),
    (
        "suspicion",
        "A function does something on some input that may not be meant",
    ),
    ("live-mutant", "Every test passes with this change"),
    ("unreached-code", "No test runs this code"),
];

/// `failures` and `suspicions` are the tables of those names.
pub fn report(crates: &[CrateScore], failures: &Table, suspicions: &Table) -> Value {
    let mut results = Vec::new();
    results.extend(findings(failures, "failure", "error"));
    results.extend(findings(suspicions, "suspicion", "warning"));
    for function in crates.iter().flat_map(|score| &score.triage.functions) {
        results.extend(
            function
                .survivors
                .iter()
                .map(|survivor| gap(function, survivor)),
        );
    }

    let rules = RULES.map(|(id, text)| json!({ "id": id, "shortDescription": { "text": text } }));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": { "driver": { "name": "repok", "version": env!("CARGO_PKG_VERSION"), "rules": rules } },
            "columnKind": "unicodeCodePoints",
            "results": results,
        }],
    })
}

/// Code scanning refuses a result with no place, so one outside the crate stands at its manifest.
fn findings<'a>(table: &'a Table, rule: &'a str, level: &'a str) -> impl Iterator<Item = Value> {
    table.rows.iter().map(move |row| {
        let [routine, failure, input, place] =
            ["routine", "failure", "input", "location"].map(|it| table.text(row, it));
        let place = place.rsplit_once(':').filter(|_| !place.starts_with('/'));
        let place = place.and_then(|(file, line)| Some((file, line.parse::<u32>().ok()?)));
        let (file, line) = place.unwrap_or(("Cargo.toml", 1));

        json!({
            "ruleId": rule,
            "level": level,
            "message": message(&format!("`{routine}` {failure}\n{input}")),
            "locations": locations(file, json!({ "startLine": line.max(1) })),
        })
    })
}

fn gap(function: &Function, survivor: &Survivor) -> Value {
    let mutant = &survivor.mutant;
    let name = &function.name;
    let (rule, text) = if survivor.is_unreached() {
        let mutants = counted(survivor.count(), "mutant");
        (
            "unreached-code",
            format!("No test runs this code of `{name}`, with its {mutants}."),
        )
    } else {
        let aside = survivor
            .aside()
            .map(|aside| format!(" ({aside})"))
            .unwrap_or_default();
        (
            "live-mutant",
            format!(
                "Every test passes with this change in `{name}`: {}{aside}.",
                crate::change(mutant)
            ),
        )
    };

    let (end_line, end_column) = mutant.end();
    let region = json!({
        "startLine": mutant.location.line,
        "startColumn": mutant.location.column,
        "endLine": end_line,
        "endColumn": end_column,
    });
    json!({
        "ruleId": rule,
        "level": if survivor.remark.worth == Worth::Gap { "warning" } else { "note" },
        "message": message(&text),
        "locations": locations(&mutant.location.file, region),
        "partialFingerprints": { "mutant/v1": mutant.id },
    })
}

/// In a message, braces stand for arguments and square brackets for links.
fn message(text: &str) -> Value {
    let text = text
        .replace('{', "{{")
        .replace('}', "}}")
        .replace('[', "\\[")
        .replace(']', "\\]");
    json!({ "text": text })
}

fn locations(file: &str, region: Value) -> Value {
    let uri = utf8_percent_encode(file, ESCAPED).to_string();
    json!([{ "physicalLocation": { "artifactLocation": { "uri": uri }, "region": region } }])
}

#[test]
fn code_and_paths_stay_text() {
    assert_eq!(message("{ a[0](b) }")["text"], r"{{ a\[0\](b) }}");

    let location = &locations("src/a b#.rs", Value::Null)[0]["physicalLocation"];
    assert_eq!(location["artifactLocation"]["uri"], "src/a%20b%23.rs");
}
