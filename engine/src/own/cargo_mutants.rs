//! Applies the filters of a project's `.cargo/mutants.toml`, which is cargo-mutants' file.
//!
//! Its regular expressions are written for that tool's names of mutants, such as
//! `src/lib.rs:9:5: replace <impl Debug for Tree>::fmt -> Result with Ok(())`. So each of ours is given a
//! name of the same form.

use crate::{Context, config};
use glob::{MatchOptions, Pattern};
use regex_lite::Regex;
use repok_harness::suite::Workspace;
use repok_model::{Error, Result};
use repok_mutator::Seeded;
use repok_source::syntax::last_segment;
use repok_source::{Crate, FunctionId};
use serde::Deserialize;
use std::path::Path;

const FILE: &str = ".cargo/mutants.toml";

/// The file's other keys say how that tool runs tests.
#[derive(Default, Deserialize, PartialEq)]
#[serde(default)]
struct File {
    examine_globs: Vec<String>,
    exclude_globs: Vec<String>,
    examine_re: Vec<String>,
    exclude_re: Vec<String>,
    skip_calls: Vec<String>,
}

#[derive(Debug)]
pub struct CargoMutants {
    examined_files: Vec<Pattern>,
    excluded_files: Vec<Pattern>,
    examined: Vec<Regex>,
    excluded: Vec<Regex>,
    skipped_calls: Vec<String>,
}

impl CargoMutants {
    /// `None` if the workspace has no such filter.
    pub fn read(context: &Context, workspace: &Workspace) -> Result<Option<CargoMutants>> {
        let text = config::read_text(&workspace.root.join(FILE))?.unwrap_or_default();
        let file: File = config::parse(FILE, &text, "repok reads the filters of this file too")?;
        if file == File::default() {
            return Ok(None);
        }

        context.status("Choosing", &format!("mutants by the filters of `{FILE}`"));
        Ok(Some(CargoMutants {
            examined_files: parse_all(&file.examine_globs, Pattern::new)?,
            excluded_files: parse_all(&file.exclude_globs, Pattern::new)?,
            examined: parse_all(&file.examine_re, Regex::new)?,
            excluded: parse_all(&file.exclude_re, Regex::new)?,
            skipped_calls: file.skip_calls,
        }))
    }

    pub fn skipped_calls(&self) -> &[String] {
        &self.skipped_calls
    }

    pub fn want(&self, krate: &Crate, seeded: &Seeded) -> bool {
        let is_file = |glob: &Pattern| names_file(glob, &seeded.mutant.location.file);
        let name = name(krate, seeded);
        let is_mutant = |regex: &Regex| regex.is_match(&name);

        (self.examined_files.is_empty() || self.examined_files.iter().any(is_file))
            && (self.examined.is_empty() || self.examined.iter().any(is_mutant))
            && !self.excluded_files.iter().any(is_file)
            && !self.excluded.iter().any(is_mutant)
    }
}

fn parse_all<T, E: std::fmt::Display>(
    texts: &[String],
    parse: fn(&str) -> Result<T, E>,
) -> Result<Vec<T>> {
    let refusal =
        |text, error| Error::usage(format!("`{text}` in {FILE} is not a pattern: {error}"));
    let parsed = texts
        .iter()
        .map(|text| parse(text).map_err(|error| refusal(text, error)));
    parsed.collect()
}

/// A glob with a slash is for a path from the root, and any other for a name. Either may be a folder's.
fn names_file(glob: &Pattern, file: &str) -> bool {
    let options = MatchOptions {
        require_literal_separator: true,
        ..MatchOptions::new()
    };
    Path::new(file).ancestors().any(|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        glob.matches_path_with(path, options)
            || glob.matches_with(&format!("{}/", path.display()), options)
            || glob.matches(&name)
    })
}

fn name(krate: &Crate, seeded: &Seeded) -> String {
    let mutant = &seeded.mutant;
    let function = seeded
        .function
        .map_or(mutant.function.clone(), |id| function_name(krate, id));

    // Of a replaced operator, these are the two signs.
    let words = mutant
        .original
        .split_whitespace()
        .zip(mutant.replacement.split_whitespace());
    let (from, to) = words
        .into_iter()
        .find(|(from, to)| from != to)
        .unwrap_or_default();

    let change = match (mutant.operator.as_str(), seeded.function) {
        ("return", Some(id)) => {
            let output = match &krate[id].signature.output {
                syn::ReturnType::Type(_, ty) => {
                    format!(" -> {}", krate[krate[id].declared.file].excerpt(ty))
                }
                syn::ReturnType::Default => String::new(),
            };
            let value = mutant.replacement.trim_matches(['{', '}', ' ']);
            format!(
                "replace {function}{output} with {}",
                if value.is_empty() { "()" } else { value }
            )
        }
        ("unary-deletion", _) => format!(
            "delete {} in {function}",
            mutant.original.get(..1).unwrap_or_default()
        ),
        ("arm-deletion", _) => {
            let pattern = mutant
                .original
                .split("=>")
                .next()
                .unwrap_or_default()
                .trim();
            format!("delete match arm {pattern} in {function}")
        }
        _ => format!("replace {from} with {to} in {function}"),
    };
    format!("{}: {change}", mutant.location)
}

fn function_name(krate: &Crate, id: FunctionId) -> String {
    let declared = &krate[id].declared;
    let Some(block) = krate[id].parent.map(|block| &krate[block]) else {
        return declared.name.clone();
    };

    let ty = krate[declared.file].excerpt(&block.self_ty);
    match block.trait_path.as_ref().map(last_segment) {
        Some(implemented) if implemented != ty => {
            format!("<impl {implemented} for {ty}>::{}", declared.name)
        }
        _ => format!("{ty}::{}", declared.name),
    }
}
