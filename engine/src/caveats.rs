//! Says where what a database holds is not the whole, or not today's.

use crate::Context;
use crate::options::StoredOptions;
use repok_data::Database;
use repok_harness::snapshot;
use repok_model::Result;
use repok_model::settings::Origin;
use repok_model::suite::Filter;
use repok_model::values::PARTIAL;
use std::collections::{BTreeMap, BTreeSet};

/// Warns of each, and gives the words.
pub fn warn(context: &Context, database: &Database, flags: &StoredOptions) -> Result<Vec<String>> {
    // The default database goes with the workspace that it is found in.
    let here = Some(flags.origin.clone())
        .filter(|origin| flags.database.is_none() || origin.manifest_path.is_some());
    warn_within(context, database, &flags.filter, here)
}

/// The packages of the workspace `here` stand in for those that the database remembers.
pub fn warn_within(
    context: &Context,
    database: &Database,
    filter: &Filter,
    here: Option<Origin>,
) -> Result<Vec<String>> {
    let (manifests, mut stale) = (
        here.and_then(|origin| repok_harness::manifests(&origin, &context.control).ok())
            .unwrap_or_default(),
        BTreeMap::new(),
    );
    for dated in database.dated(filter)? {
        if let Some(file) = snapshot::changed(
            &dated.snapshot,
            manifests.get(&dated.snapshot.package).map(AsRef::as_ref),
        ) {
            stale
                .entry(dated.subject)
                .or_insert((file.display().to_string(), false))
                .1 |= dated.is_score;
        }
    }
    let stale = stale.into_iter().map(|(subject, (file, has_scores))| {
        let what = if has_scores { "scores" } else { "tests" };
format!("the {what} of `{subject}` are out of date, since `{file}` has changed; the command that made them renews them") });
    let searches = database.table("generation", filter)?;
    let is_cut = |row: &&Vec<_>| searches.text(row, "method").ends_with(PARTIAL);
    let cut = BTreeSet::from_iter(searches.rows.iter().filter(is_cut).map(|row| {
        format!(
            "the values of `{}` at scope {} are only a part, and so is any suite of them",
            searches.text(row, "subject"),
            searches.text(row, "scope")
        )
    }));
    let shard = database
        .shard()?
        .map(|end| format!("this is only shard {} of `{}`", end.shard, end.command));
    let shard = shard.or(database
        .partly_scored()?
        .map(|shard| format!("some scores have only the mutants of shard {shard}")));
    let shard = shard.map(|text| text + "; `repok merge` gives the whole");
    let unfinished = database.unfinished()?.into_iter().map(|(command, subject)| {
format!("`repok {command}` has not ended for `{subject}`, so some results are missing; if it was stopped, it carries on when it is run again") });
    let all = Vec::from_iter(stale.chain(cut).chain(shard).chain(unfinished));
    all.iter().for_each(|text| context.warning(text, None));
    Ok(all)
}
