//! Writes the report format of Stryker's mutation-testing-elements, version 2.

use repok_model::mutant::{JudgedFile, JudgedMutant, Mutant, Status};
use repok_model::without_bom;
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

/// Mutants with no source, such as those of an imported matrix, have no place in the report.
pub fn report(files: &[JudgedFile]) -> Value {
    let mut by_path = Map::new();
    for file in files.iter().filter(|file| !file.text.is_empty()) {
        let mutants: Vec<Value> = file.mutants.iter().map(mutant).collect();
        let entry = json!({
            "language": "rust",
            "source": without_bom(&file.text),
            "mutants": mutants,
        });
        by_path.insert(free_key(&by_path, &file.path), entry);
    }

    // The thresholds are the scores at which a viewer changes colour. These are Stryker's defaults.
    json!({
        "schemaVersion": "2",
        "thresholds": { "high": 80, "low": 60 },
        "framework": { "name": "repok", "version": env!("CARGO_PKG_VERSION") },
        "files": by_path,
        "testFiles": { "": { "tests": killers(files) } },
    })
}

/// Two crates may have a file of one name. The second is then `src/lib.rs (2)`.
fn free_key(files: &Map<String, Value>, path: &str) -> String {
    let mut key = path.to_string();
    let mut copy = 1;
    while files.contains_key(&key) {
        copy += 1;
        key = format!("{path} ({copy})");
    }
    key
}

/// Each test that kills a mutant, once.
fn killers(files: &[JudgedFile]) -> Vec<Value> {
    let names_by_id: BTreeMap<&String, &String> = files
        .iter()
        .flat_map(|file| &file.mutants)
        .filter_map(|judged| judged.killer.as_ref())
        .map(|killer| (&killer.id, &killer.description))
        .collect();
    names_by_id
        .into_iter()
        .map(|(id, name)| json!({ "id": id, "name": name }))
        .collect()
}

fn mutant(judged: &JudgedMutant) -> Value {
    let mutant = &judged.mutant;
    let killed_by: Vec<&String> = judged.killer.iter().map(|killer| &killer.id).collect();
    json!({
        "id": mutant.id,
        "mutatorName": mutant.operator,
        "replacement": mutant.replacement,
        "status": status_name(judged.status),
        "statusReason": judged.status.name(),
        "location": location(mutant),
        "killedBy": killed_by,
    })
}

fn status_name(status: Status) -> &'static str {
    match status {
        Status::Killed | Status::Crashed => "Killed",
        Status::Timeout => "Timeout",
        Status::Alive => "Survived",
        Status::Unreached => "NoCoverage",
        Status::Unviable => "CompileError",
        Status::Unsteady | Status::Inactive | Status::Skipped => "Ignored",
    }
}

/// The end is the column after the last character of the original code.
fn location(mutant: &Mutant) -> Value {
    let start = &mutant.location;
    let (end_line, end_column) = mutant.end();
    json!({
        "start": { "line": start.line, "column": start.column },
        "end": { "line": end_line, "column": end_column },
    })
}
