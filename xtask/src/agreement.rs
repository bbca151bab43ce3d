//! Sets repok's verdicts beside those of cargo-mutants, wherever the two make the same program.

use crate::{Result, Row};
use repok_model::Location;
use repok_model::mutant::Mutant;
use repok_model::table::unguarded;
use serde_json::Value;
use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::path::Path;
use syn::visit_mut::{self, VisitMut};

struct WithoutParentheses;

impl VisitMut for WithoutParentheses {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        while let syn::Expr::Paren(inner) = expr {
            *expr = (*inner.expr).clone();
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// `outcomes` is the peer's `outcomes.json`.
pub fn compare(folder: &Path, mutants: &[Row], outcomes: &Value) -> Result {
    let hasher = RandomState::new();
    let program = |text: &str| {
        let mut file = syn::parse_file(&text.replace("vec![]", "Vec::new()")).ok()?;
        WithoutParentheses.visit_file_mut(&mut file);
        Some(hasher.hash_one(file))
    };
    let mut ours = HashMap::new();
    for row in mutants {
        let location = Location {
            file: row["file"].clone(),
            line: row["line"].parse()?,
            column: row["column"].parse()?,
        };
        let (id, function, operator) = Default::default();
        let mutant = Mutant {
            id,
            location,
            function,
            operator,
            original: unguarded(&row["original"]).into(),
            replacement: unguarded(&row["replacement"]).into(),
        };
        let text = mutant.applied(&std::fs::read_to_string(folder.join(&row["file"]))?);
        ours.extend(
            text.and_then(|text| program(&text))
                .map(|program| (program, row["status"].as_str())),
        );
    }
    let (mut all, mut same, mut agreed) = (0, 0, 0);
    for outcome in outcomes["outcomes"]
        .as_array()
        .into_iter()
        .flatten()
        .filter(|own| own["scenario"].is_object())
    {
        let mutant = &outcome["scenario"]["Mutant"];
        let text =
            std::fs::read_to_string(folder.join(mutant["file"].as_str().unwrap_or_default()))?;
        let offset = |end: &str| {
            let [line, column] = ["line", "column"]
                .map(|key| mutant["span"][end][key].as_u64().unwrap_or(1) as usize - 1);
            let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
            start
                + text[start..]
                    .chars()
                    .take(column)
                    .map(char::len_utf8)
                    .sum::<usize>()
        };
        let theirs = [
            &text[..offset("start")],
            mutant["replacement"].as_str().unwrap_or_default(),
            &text[offset("end")..],
        ]
        .concat();
        all += 1;
        let Some(&status) = program(&theirs).and_then(|program| ours.get(&program)) else {
            continue;
        };
        same += 1;
        match (outcome["summary"].as_str().unwrap_or_default(), status) {
            ("CaughtMutant" | "Timeout", "killed" | "timeout" | "crashed")
            | ("MissedMutant", "alive" | "unreached" | "inactive")
            | ("Unviable", "unviable") => agreed += 1,
            (summary, _) => println!("    {}: {summary} against {status}", mutant["name"]),
        }
    }
    println!(
        "  {same} of its {all} mutants are the same program as one of repok's, and {agreed} verdicts agree"
    );
    Ok(())
}
