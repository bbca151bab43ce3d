//! Gives each value to the routine's program, and stores its results and its failures.

use crate::stored::Tests;
use crate::{Context, failures};
use repok_data::{Database, Findings};
use repok_harness::Dialogue;
use repok_model::Result;
use repok_model::finding::{Grade, Kind, Nature};
use repok_model::suite::{Failure, Reach};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

/// A message may hold its input, and so differ for each. Past this many, further ones count as one.
const MOST_KINDS: usize = 20;

const EXPECTED: &str =
    r#"{"result": …} or {"failure": "…"}, with any integer past 64 bits as a string"#;

/// It is stored as the test's result.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Answer {
    Result(Value),
    Failure(String),
}

pub fn run(context: &Context, database: &Database, command: &str, tests: &Tests) -> Result<()> {
    let set = &tests.set;
    let count = tests.all().size();
    let progress = context.progress("Running", command, count);

    let mut dialogue = Dialogue::start("the routine", command, &context.control)?;
    let mut results = Vec::new();
    let mut by_kind = BTreeMap::new();
    for test in 0..count {
        let (_, input) = tests.inputs(test)?.remove(0);
        let answer = dialogue.ask(&input, EXPECTED, parse)?;
        if let Answer::Failure(message) = &answer {
            note_failure(&mut by_kind, failure(test, input, message));
        }
        results.push((test, serde_json::json!(answer).to_string()));
        progress.advance(1);
    }
    dialogue.end()?;
    drop(progress);

    let findings = Findings {
        failures: by_kind.into_values().collect(),
        ..Findings::default()
    };
    database.atomically(|| {
        database.put_results(&set.id, &results)?;
        database.keep_failures(&set.id, &[])?;
        database.put_findings(&set.id, &set.fingerprint, &findings)
    })?;
    failures::report(
        context,
        database.path(),
        set,
        &failures::stored(&findings.failures),
    );
    Ok(())
}

/// An integer that is too long would be rounded, and stored as a result that the routine never gave.
fn parse(line: &str) -> Option<Answer> {
    let answer: Answer = serde_json::from_str(line).ok()?;
    let stored = serde_json::json!(answer).to_string();

    let words = line.split(|c: char| !c.is_ascii_digit() && c != '.');
    let mut long_integers = words.filter(|word| word.len() >= 19 && !word.contains('.'));
    long_integers
        .all(|digits| stored.contains(digits))
        .then_some(answer)
}

fn failure(test: u64, input: String, message: &str) -> Failure {
    Failure {
        test,
        input,
        description: format!("fails: {message}"),
        count: 1,
        reach: Reach::Unknown,
        nature: Nature {
            grade: Grade::Failure,
            kind: Kind::Postcondition,
            location: None,
        },
    }
}

/// Messages that differ only in their numbers are of one kind, of which the shortest input is kept.
fn note_failure(by_kind: &mut BTreeMap<String, Failure>, new: Failure) {
    let mut kind = new.description.replace(|c: char| c.is_ascii_digit(), "");
    if by_kind.len() >= MOST_KINDS && !by_kind.contains_key(&kind) {
        kind.clear();
    }

    let known = by_kind.entry(kind).or_insert_with(|| Failure {
        count: 0,
        ..new.clone()
    });
    let count = known.count + 1;
    if new.input.len() < known.input.len() {
        *known = new;
    }
    known.count = count;
}

#[test]
fn an_integer_that_cannot_be_stored_is_refused() {
    assert!(parse(r#"{"result": [1180591620717411303424]}"#).is_none());
    assert!(parse(r#"{"result": ["1180591620717411303424", 18446744073709551615]}"#).is_some());
}
