//! Says where what a database holds is not the whole, or not today's.

use crate::Context;
use crate::cli::StoredFlags;
use repok_data::Database;
use repok_harness::snapshot;
use repok_model::Result;
use std::collections::BTreeMap;

/// Warns of each, and gives the words.
pub fn warn(context: &Context, database: &Database, flags: &StoredFlags) -> Result<Vec<String>> {
    let (origin, mut stale) = (flags.cargo.origin(), BTreeMap::new());
    // The default database goes with the workspace that it is found in.
    let is_here = flags.database.is_none() || origin.manifest_path.is_some();
    let manifests = is_here.then(|| repok_harness::manifests(&origin).ok()).flatten().unwrap_or_default();
    for dated in database.dated(&flags.filter())? {
        if let Some(file) =
            snapshot::changed(&dated.snapshot, manifests.get(&dated.snapshot.package).map(AsRef::as_ref))
        {
            stale.entry(dated.subject).or_insert((file.display().to_string(), false)).1 |= dated.is_score;
        }
    }
    let stale = stale.into_iter().map(|(subject, (file, has_scores))| {
        let (what, again) = if has_scores {
            ("scores", "`repok run` or `repok mutate`")
        } else {
            ("tests", "`repok generate`")
        };
        format!("the {what} of `{subject}` are out of date, since `{file}` has changed; {again} renews them")
    });
    let shard = database.shard()?.map(|end| format!("this is only shard {} of `{}`", end.shard, end.command));
    let shard = shard.or(database
        .partly_scored()?
        .map(|shard| format!("some scores have only the mutants of shard {shard}")));
    let shard = shard.map(|text| text + "; `repok merge` gives the whole");
    let unfinished = database.unfinished()?.into_iter().map(|(command, subject)| {
format!("`repok {command}` has not ended for `{subject}`, so some results are missing; if it was stopped, it carries on when it is run again") });
    let all = Vec::from_iter(stale.chain(shard).chain(unfinished));
    all.iter().for_each(|text| context.console.warning(text, None));
    Ok(all)
}
