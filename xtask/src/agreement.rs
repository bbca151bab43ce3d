//! Sets repok's verdicts beside those of cargo-mutants, wherever the two make the same program.
//!
//! The tools name and spell their mutants differently. So each mutant is applied to its file, and
//! two mutants are the same if the files that result have the same syntax tree.

use crate::Result;
use crate::bench::{Row, mutant_in};
use serde_json::Value;
use std::collections::HashMap;
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use syn::visit_mut::{self, VisitMut};

/// Prints each disagreement about the crate in `folder`, and then the totals.
///
/// `mutants` is repok's table of that name, and `outcomes` is cargo-mutants' `outcomes.json`.
pub fn compare(folder: &Path, mutants: &[Row], outcomes: &Value) -> Result {
    let mut our_statuses = HashMap::new();
    for row in mutants {
        if let Some(program) = our_program(folder, row)? {
            our_statuses.insert(program, row["status"].as_str());
        }
    }

    let mut total = 0;
    let mut shared = 0;
    let mut agreed = 0;
    for outcome in outcomes["outcomes"].as_array().into_iter().flatten() {
        // The scenario of the unmutated run is a plain string.
        if !outcome["scenario"].is_object() {
            continue;
        }
        total += 1;

        let mutant = &outcome["scenario"]["Mutant"];
        let program = their_program(folder, mutant)?;
        let Some(status) = program.and_then(|program| our_statuses.get(&program)) else {
            continue;
        };
        shared += 1;

        let summary = outcome["summary"].as_str().unwrap_or_default();
        if verdicts_agree(summary, status) {
            agreed += 1;
        } else {
            println!("    {}: {summary} against {status}", mutant["name"]);
        }
    }

    println!(
        "  {shared} of its {total} mutants are the same program as one of repok's, \
         and {agreed} verdicts agree"
    );
    Ok(())
}

fn verdicts_agree(their_summary: &str, our_status: &str) -> bool {
    matches!(
        (their_summary, our_status),
        ("CaughtMutant" | "Timeout", "killed" | "timeout" | "crashed")
            | ("MissedMutant", "alive" | "unreached" | "inactive")
            | ("Unviable", "unviable")
    )
}

/// The hash of a mutated file's syntax tree.
#[derive(PartialEq, Eq, Hash)]
struct Program(u64);

impl Program {
    /// Ignores what the tools only spell differently: parentheses, and the empty vector.
    fn parse(text: &str) -> Option<Program> {
        let mut file = syn::parse_file(&text.replace("vec![]", "Vec::new()")).ok()?;
        RemoveParentheses.visit_file_mut(&mut file);

        let mut hasher = DefaultHasher::new();
        file.hash(&mut hasher);
        Some(Program(hasher.finish()))
    }
}

struct RemoveParentheses;

impl VisitMut for RemoveParentheses {
    fn visit_expr_mut(&mut self, expr: &mut syn::Expr) {
        while let syn::Expr::Paren(inner) = expr {
            *expr = (*inner.expr).clone();
        }
        visit_mut::visit_expr_mut(self, expr);
    }
}

/// What a mutant of repok's makes of its file.
fn our_program(folder: &Path, row: &Row) -> Result<Option<Program>> {
    let text = fs::read_to_string(folder.join(&row["file"]))?;
    let mutated = mutant_in(row)?.applied(&text);
    Ok(mutated.as_deref().and_then(Program::parse))
}

/// What a mutant of cargo-mutants' makes of its file.
fn their_program(folder: &Path, mutant: &Value) -> Result<Option<Program>> {
    let file = mutant["file"].as_str().unwrap_or_default();
    let text = fs::read_to_string(folder.join(file))?;

    let before = &text[..byte_offset(&text, &mutant["span"]["start"])];
    let after = &text[byte_offset(&text, &mutant["span"]["end"])..];
    let replacement = mutant["replacement"].as_str().unwrap_or_default();
    Ok(Program::parse(&format!("{before}{replacement}{after}")))
}

/// A `position` has a line and a column. Both start at 1, and the column counts characters.
fn byte_offset(text: &str, position: &Value) -> usize {
    let line = position["line"].as_u64().unwrap_or(1) as usize;
    let column = position["column"].as_u64().unwrap_or(1) as usize;

    let lines_before = text.split_inclusive('\n').take(line - 1);
    let line_start: usize = lines_before.map(str::len).sum();
    let characters_before = text[line_start..].chars().take(column - 1);
    line_start + characters_before.map(char::len_utf8).sum::<usize>()
}
