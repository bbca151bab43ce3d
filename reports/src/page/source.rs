//! The source files and their mutants, as `mutants.js` reads them.

use super::data::{Interner, script_data};
use repok_model::mutant::{JudgedFile, JudgedMutant};
use serde_json::{Value, json};

pub fn json(files: &[JudgedFile]) -> String {
    // One test kills many mutants, and its inputs are long.
    let mut killers = Interner::new();

    let mut entries = Vec::new();
    for file in files {
        let mutants: Vec<Value> = file
            .mutants
            .iter()
            .map(|judged| mutant(judged, &mut killers))
            .collect();
        let text = repok_model::without_bom(&file.text);
        entries.push(json!({ "path": file.path, "text": text, "mutants": mutants }));
    }
    script_data(&json!({ "files": entries, "killers": killers.values }))
}

/// An array, since the names of an object's fields would be repeated for each mutant.
fn mutant<'a>(judged: &'a JudgedMutant, killers: &mut Interner<&'a str>) -> Value {
    let JudgedMutant {
        mutant,
        status,
        killer,
    } = judged;
    let killer = killer
        .as_ref()
        .map(|killer| killers.number(&killer.description));
    json!([
        mutant.id,
        mutant.location.line,
        mutant.location.column,
        status.name(),
        mutant.operator,
        mutant.function,
        mutant.original,
        mutant.replacement,
        killer
    ])
}
