//! The report format of Stryker's mutation-testing-elements, version 2.

use repok_model::mutant::{JudgedFile, JudgedMutant, Status};
use serde_json::{Map, Value, json};
use std::collections::BTreeMap;

fn mutant(
    JudgedMutant {
        mutant,
        status,
        killer,
    }: &JudgedMutant,
) -> Value {
    let name = match status {
        Status::Killed | Status::Crashed => "Killed",
        Status::Timeout => "Timeout",
        Status::Alive => "Survived",
        Status::Unreached => "NoCoverage",
        Status::Unviable => "CompileError",
        Status::Inactive | Status::Skipped => "Ignored",
    };
    let (at, last) = (
        &mutant.location,
        mutant
            .original
            .rsplit('\n')
            .next()
            .unwrap_or_default()
            .chars()
            .count() as u32,
    );
    let end = json!({ "line": mutant.lines().end(), "column": last + if mutant.original.contains('\n') { 1 } else { at.column } });
    json!({
        "id": mutant.id, "mutatorName": mutant.operator, "replacement": mutant.replacement, "status": name, "statusReason": status.name(),
        "location": { "start": { "line": at.line, "column": at.column }, "end": end }, "killedBy": Vec::from_iter(killer.iter().map(|own| &own.0)),
    })
}

/// Mutants with no source, such as those of an imported matrix, have no place in it.
pub fn report(files: &[JudgedFile]) -> Value {
    let mut all = Map::new();
    for file in files.iter().filter(|file| !file.text.is_empty()) {
        // Two crates may have a file of one name.
        let free = (1..)
            .map(|n| {
                if n == 1 {
                    file.path.clone()
                } else {
                    format!("{} ({n})", file.path)
                }
            })
            .find(|path| !all.contains_key(path));
        let source = repok_model::without_bom(&file.text);
        all.insert(free.unwrap_or_default(), json!({ "language": "rust", "source": source, "mutants": Vec::from_iter(file.mutants.iter().map(mutant)) }));
    }
    let killers: BTreeMap<_, _> = files
        .iter()
        .flat_map(|file| &file.mutants)
        .filter_map(|own| own.killer.clone())
        .collect();
    json!({
        "schemaVersion": "2", "thresholds": { "high": 80, "low": 60 }, "framework": { "name": "repok", "version": env!("CARGO_PKG_VERSION") },
        "files": all, "testFiles": { "": { "tests": Vec::from_iter(killers.iter().map(|(id, name)| json!({ "id": id, "name": name }))) } },
    })
}
