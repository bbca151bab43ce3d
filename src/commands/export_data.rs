//! The formats of `export` that need no crate.

use super::{shell_word, write_output};
use crate::Session;
use repok_data::{Database, rows};
use repok_engine::{exchange, stored};
use repok_model::suite::{Suite, TestSet};
use repok_model::{Error, Result, counted};
use std::path::Path;

pub(super) fn rows(
    context: &Session,
    database: &Database,
    chosen: &[(TestSet, Vec<Suite>)],
    format: rows::Format,
    output: Option<&Path>,
) -> Result<()> {
    let Some(file) = output else {
        return exchange::export(context, database, chosen, format, context.console.stdout())
            .map(drop);
    };
    let count = super::output::write_with(file, |file| {
        exchange::export(context, database, chosen, format, file)
    })?;
    context.console.say(&format!(
        "Wrote {} to {}",
        counted(count, "row"),
        shell_word(file)
    ));
    Ok(())
}

/// nextest runs no doctests, so those are listed apart.
pub(super) fn nextest(
    context: &Session,
    database: &Database,
    chosen: &[(TestSet, Vec<Suite>)],
    output: Option<&Path>,
) -> Result<()> {
    if chosen.iter().all(|(set, _)| !set.is_cargo()) {
        return Err(Error::usage(
            "a filter can select only the crate's own tests, and this suite is generated",
        )
        .help("write it with --format rust"));
    }
    let mut kept = Vec::new();
    for (set, suites) in chosen.iter().filter(|(set, _)| set.is_cargo()) {
        let tests = stored::Tests::load(database, set)?;
        let sequence = tests.sequence(&suites[0])?;
        kept.extend(
            (0..sequence.size())
                .map(|position| tests.own[sequence.test(position) as usize].clone()),
        );
    }
    kept.sort_by_key(|test| test.full_name());
    let (doctests, others): (Vec<_>, Vec<_>) = kept.into_iter().partition(|test| test.is_doctest);
    let (filter, names) = (
        repok_reports::nextest(&others),
        Vec::from_iter(doctests.iter().map(|test| test.full_name())),
    );
    let apart = format!(
        "{}, which nextest does not run:{}",
        counted(names.len() as u64, "doctest"),
        String::from_iter(names.iter().map(|name| format!("\n  {name}")))
    );
    let Some(file) = output else {
        context.console.raw(&filter);
        if !names.is_empty() {
            context
                .console
                .warning(&format!("the suite also has {apart}"), None);
        }
        return Ok(());
    };
    write_output(file, &filter)?;
    let file = shell_word(file);
    context.console.say(&format!(
        "Wrote a filter for {} to {file}. To run them: cargo nextest run -E \"$(cat {file})\"",
        counted(others.len() as u64, "test")
    ));
    let text = if names.is_empty() {
        String::new()
    } else {
        format!("The suite also has {apart}")
    };
    context
        .console
        .result("doctests", &text, serde_json::json!({ "tests": names }));
    Ok(())
}
