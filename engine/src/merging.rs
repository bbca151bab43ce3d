//! Joins the shards of one command. It reads databases, and runs no code.

use super::slices;
use crate::Context;
use repok_data::{Database, Findings, ShardEnd};
use repok_model::id::Fingerprint;
use repok_model::suite::{Filter, TestSet};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The most missing shards that are named.
const NAMED: usize = 20;

/// All shards of one command, in their order.
pub fn open(paths: &[PathBuf], target: &Path) -> Result<Vec<(ShardEnd, Database)>> {
    if let Some(end) = Database::open(target)
        .and_then(|own| own.shard())
        .ok()
        .flatten()
    {
        return Err(Error::usage(format!(
            "`{}` is shard {}, so nothing can be merged into it",
            target.display(),
            end.shard
        ))
        .help("name the database to write first, and then the shards"));
    }
    let mut all = paths
        .iter()
        .map(|path| open_one(path))
        .collect::<Result<Vec<_>>>()?;
    all.sort_by_key(|own| own.0.shard);
    for [(first, one), (second, other)] in all.array_windows() {
        let (why, help) = match () {
            () if first.command != second.command || first.shard.count != second.shard.count => (
                format!(
                    "are shard {} of `{}` and shard {} of `{}`",
                    first.shard, first.command, second.shard, second.command
                ),
                "merge the shards of one command at a time",
            ),
            () if first.shard == second.shard => (
                format!("are both shard {}", first.shard),
                "name each shard once",
            ),
            () if first.code != second.code => (
                "come from different code".into(),
                "run every shard on the same source, with the same repok",
            ),
            () if first.settings != second.settings => (
                "come from different settings".into(),
                "run every shard with the same flags, on the same tests",
            ),
            () => continue,
        };
        return Err(Error::usage(format!(
            "`{}` and `{}` {why}",
            one.path().display(),
            other.path().display()
        ))
        .help(help));
    }
    let (count, present) = (
        all[0].0.shard.count,
        BTreeSet::from_iter(all.iter().map(|own| own.0.shard.number)),
    );
    let missing = Vec::from_iter(
        (1..=count)
            .filter(|number| !present.contains(number))
            .map(|number| format!("{number}/{count}")),
    );
    if !missing.is_empty() {
        let more = if missing.len() > NAMED {
            ", and more"
        } else {
            ""
        };
        return Err(Error::usage(format!(
            "shards are missing: {}{more}",
            missing[..missing.len().min(NAMED)].join(", ")
        ))
        .help("run them, and name them all"));
    }
    check_agreement(
        all.iter().map(|own| &own.1),
        "run each shard again in a new database",
    )
    .map(|()| all)
}

/// Fails if two databases hold the same results from different code, since it is not known which are newer.
pub fn check_agreement<'a>(
    databases: impl IntoIterator<Item = &'a Database>,
    help: &str,
) -> Result<()> {
    let mut known = BTreeMap::new();
    for shard in databases {
        for (place, source) in shard.sources()? {
            let (first, other) = known
                .entry(place.clone())
                .or_insert((source.clone(), shard.path()));
            if *first != source {
                return Err(Error::usage(format!(
                    "`{}` and `{}` hold results of different code for {place}",
                    other.display(),
                    shard.path().display()
                ))
                .help(help));
            }
        }
    }
    Ok(())
}

fn open_one(path: &Path) -> Result<(ShardEnd, Database)> {
    let database = Database::open(path)?;
    let unfinished = database.unfinished()?;
    let end = database
        .shard()?
        .filter(|end| unfinished.iter().all(|own| own.0 != end.command))
        .ok_or_else(|| {
            Error::usage(format!(
                "`{}` is no shard, or its command has not ended",
                path.display()
            ))
            .help("run the command with --shard K/N to its end; it carries on where it stopped")
        })?;
    Ok((end, database))
}

/// Gives each set of tests, with its failures and the scores that were made of parts.
pub fn merge(
    context: &Context,
    database: &Database,
    shards: &[Database],
) -> Result<Vec<(TestSet, Findings)>> {
    // The first shard's rows are written last, and so are the ones that stay.
    shards.iter().rev().try_for_each(|shard| {
        context
            .control
            .check()
            .and_then(|()| database.take_rows(shard))
    })?;
    slices::join(database, shards)?;
    let mut holders = BTreeMap::new();
    for shard in shards {
        for set in shard.test_sets(&Filter::default())? {
            holders
                .entry(set.id.clone())
                .or_insert((set, Vec::new()))
                .1
                .push(shard);
        }
    }
    let (kept, mut merged) = (database.test_sets(&Filter::default())?, Vec::new());
    for (set, holders) in kept.iter().filter_map(|set| holders.remove(&set.id)) {
        let (fingerprint, mut findings) = joined(&set, &holders, shards.len())?;
        let is_joined = Vec::from_iter(
            findings
                .scores
                .iter_mut()
                .map(|(_, score)| score.shard.take().is_some()),
        );
        database.put_findings(&set.id, &fingerprint, &findings)?;
        let mut is_joined = is_joined.into_iter();
        findings.scores.retain(|_| is_joined.next() == Some(true));
        merged.push((
            set,
            Findings {
                sources: BTreeMap::new(),
                ..findings
            },
        ));
    }
    Ok(merged)
}

/// Every shard runs the unmutated tests, so all have the same failures.
fn joined(set: &TestSet, holders: &[&Database], count: usize) -> Result<(Fingerprint, Findings)> {
    let uneven = || {
        Error::usage(format!("the shards have not scored the same suites of {} under the same oracle", super::stored::describe(set)))
            .help("run each shard again on a fresh copy of the database; if results differ from run to run, add --oracle contract")
    };
    let (fingerprint, mut all) = holders[0].findings(set)?;
    let parts = |findings: &Findings| {
        Vec::from_iter(
            findings
                .scores
                .iter()
                .filter(|own| own.1.shard.is_some())
                .map(|(suite, score)| (suite.clone(), score.oracle)),
        )
    };
    let wanted = parts(&all);
    for holder in holders {
        let (shard, (_, own)) = (holder.shard()?.map(|end| end.shard), holder.findings(set)?);
        if parts(&own) != wanted
            || own.scores.iter().any(|(_, score)| {
                score.shard.is_some() && (score.shard != shard || holders.len() != count)
            })
        {
            return Err(uneven());
        }
        let later = own
            .scores
            .into_iter()
            .map(|own| own.1)
            .filter(|score| score.shard.is_some_and(|shard| shard.number > 1));
        all.scores
            .iter_mut()
            .filter(|own| own.1.shard.is_some())
            .zip(later)
            .for_each(|((_, whole), part)| whole.join(part));
        all.mutants.extend(own.mutants);
        all.sources.extend(own.sources);
        all.notes.extend(Vec::from_iter(
            own.notes
                .into_iter()
                .filter(|note| !all.notes.contains(note)),
        ));
    }
    Ok((fingerprint, all))
}
