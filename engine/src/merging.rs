//! Joins the shards of one command. It reads databases, and runs no code.

use crate::{Context, slices, stored};
use repok_data::{Database, Findings, Fingerprinted, ShardEnd, StoredFindings};
use repok_model::id::{Fingerprint, SuiteId};
use repok_model::mutant::Oracle;
use repok_model::suite::{Filter, TestSet};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// The most missing shards that are named.
const NAMED: usize = 20;

/// All shards of one command, in their order.
pub struct Shards {
    pub ends: Vec<ShardEnd>,
    pub databases: Vec<Database>,
}

/// Opens the shards that are to be merged into `target`, and checks that they belong together.
pub fn open(paths: &[PathBuf], target: &Path) -> Result<Shards> {
    if let Ok(Some(end)) = Database::open(target).and_then(|target| target.shard()) {
        let message = format!(
            "`{}` is shard {}, so nothing can be merged into it",
            target.display(),
            end.shard
        );
        return Err(
            Error::usage(message).help("name the database to write first, and then the shards")
        );
    }

    let mut shards: Vec<_> = paths
        .iter()
        .map(|path| open_one(path))
        .collect::<Result<_>>()?;
    shards.sort_by_key(|shard| shard.end.shard);
    for [first, second] in shards.array_windows() {
        check_pair(first, second)?;
    }

    let (ends, databases): (Vec<_>, Vec<_>) = shards
        .into_iter()
        .map(|shard| (shard.end, shard.database))
        .unzip();
    check_none_missing(&ends)?;
    check_agreement(&databases, "run each shard again in a new database")?;
    Ok(Shards { ends, databases })
}

/// Fails if two databases hold the same results from different code, since it is not known which
/// are newer.
pub fn check_agreement<'a>(
    databases: impl IntoIterator<Item = &'a Database>,
    help: &str,
) -> Result<()> {
    let mut first_seen = BTreeMap::new();
    for database in databases {
        for Fingerprinted { place, fingerprint } in database.fingerprints()? {
            let (first_fingerprint, first_path) = first_seen
                .entry(place.clone())
                .or_insert((fingerprint.clone(), database.path()));
            if *first_fingerprint != fingerprint {
                let message = format!(
                    "`{}` and `{}` hold results of different code for {place}",
                    first_path.display(),
                    database.path().display()
                );
                return Err(Error::usage(message).help(help));
            }
        }
    }
    Ok(())
}

/// Gives each set of tests, with its failures and the scores that were made of parts.
pub fn merge(
    context: &Context,
    database: &Database,
    shards: &[Database],
) -> Result<Vec<(TestSet, Findings)>> {
    // The first shard's rows are written last, and so are the ones that stay.
    for shard in shards.iter().rev() {
        context.control.check()?;
        database.take_rows(shard)?;
    }
    slices::join(database, shards)?;

    let mut holders = BTreeMap::new();
    for shard in shards {
        for set in shard.test_sets(&Filter::default())? {
            let (_, of_set) = holders.entry(set.id.clone()).or_insert((set, Vec::new()));
            of_set.push(shard);
        }
    }

    let mut merged = Vec::new();
    for kept in database.test_sets(&Filter::default())? {
        let Some((set, holders)) = holders.remove(&kept.id) else {
            continue;
        };
        let (fingerprint, mut findings) = joined(&set, &holders, shards.len())?;

        // Once joined, a score is that of all the mutants.
        let of_parts = partial_scores(&findings);
        for (_, score) in &mut findings.scores {
            score.shard = None;
        }
        database.put_findings(&set.id, &fingerprint, &findings)?;

        findings
            .scores
            .retain(|(suite, score)| of_parts.contains(&(suite.clone(), score.oracle)));
        findings.sources.clear();
        merged.push((set, findings));
    }
    Ok(merged)
}

struct Opened {
    end: ShardEnd,
    database: Database,
}

fn open_one(path: &Path) -> Result<Opened> {
    let database = Database::open(path)?;
    let unfinished = database.unfinished()?;

    match database.shard()? {
        Some(end)
            if unfinished
                .iter()
                .all(|unfinished| unfinished.command != end.command) =>
        {
            Ok(Opened { end, database })
        }
        _ => Err(Error::usage(format!(
            "`{}` is no shard, or its command has not ended",
            path.display()
        ))
        .help("run the command with --shard K/N to its end; it carries on where it stopped")),
    }
}

/// Fails unless they are two different shards of the very same command.
fn check_pair(one: &Opened, other: &Opened) -> Result<()> {
    let refuse = |why: &str, help: &str| {
        let message = format!(
            "`{}` and `{}` {why}",
            one.database.path().display(),
            other.database.path().display()
        );
        Err(Error::usage(message).help(help))
    };
    let first = &one.end;
    let second = &other.end;

    if first.command != second.command || first.shard.count != second.shard.count {
        let why = format!(
            "are shard {} of `{}` and shard {} of `{}`",
            first.shard, first.command, second.shard, second.command
        );
        return refuse(&why, "merge the shards of one command at a time");
    }
    if first.shard == second.shard {
        return refuse(
            &format!("are both shard {}", first.shard),
            "name each shard once",
        );
    }
    if first.code != second.code {
        let help = "run every shard on the same source, with the same repok";
        return refuse("come from different code", help);
    }
    if first.settings != second.settings {
        let help = "run every shard with the same flags, on the same tests";
        return refuse("come from different settings", help);
    }
    Ok(())
}

fn check_none_missing(ends: &[ShardEnd]) -> Result<()> {
    let count = ends[0].shard.count;
    let present: BTreeSet<_> = ends.iter().map(|end| end.shard.number).collect();
    let mut missing = (1..=count).filter(|number| !present.contains(number));

    let named: Vec<String> = missing
        .by_ref()
        .take(NAMED)
        .map(|number| format!("{number}/{count}"))
        .collect();
    if named.is_empty() {
        return Ok(());
    }
    let more = if missing.next().is_some() {
        ", and more"
    } else {
        ""
    };
    let message = format!("shards are missing: {}{more}", named.join(", "));
    Err(Error::usage(message).help("run them, and name them all"))
}

/// The findings of one set of tests over all the shards that hold it, out of `shard_count`.
///
/// Every shard runs the unmutated tests, so the failures of the first are those of all.
fn joined(
    set: &TestSet,
    holders: &[&Database],
    shard_count: usize,
) -> Result<(Fingerprint, Findings)> {
    let StoredFindings {
        fingerprint,
        findings: mut whole,
    } = holders[0].findings(set)?;
    let wanted = partial_scores(&whole);

    for holder in holders {
        let shard = holder.shard()?.map(|end| end.shard);
        let part = holder.findings(set)?.findings;
        let has_stray_score = part.scores.iter().any(|(_, score)| {
            score.shard.is_some() && (score.shard != shard || holders.len() != shard_count)
        });
        if has_stray_score || partial_scores(&part) != wanted {
            return Err(uneven(set));
        }

        // The scores of the first shard are what the others are added to.
        let sums = whole
            .scores
            .iter_mut()
            .filter(|(_, score)| score.shard.is_some());
        let addends = part
            .scores
            .into_iter()
            .filter(|(_, score)| score.shard.is_some_and(|shard| shard.number > 1));
        for ((_, sum), (_, addend)) in sums.zip(addends) {
            sum.join(addend);
        }

        whole.mutants.extend(part.mutants);
        whole.sources.extend(part.sources);
        let mut new_notes = part.notes;
        new_notes.retain(|note| !whole.notes.contains(note));
        whole.notes.extend(new_notes);
    }
    Ok((fingerprint, whole))
}

/// Which of the scores have only one shard's mutants.
fn partial_scores(findings: &Findings) -> Vec<(SuiteId, Oracle)> {
    findings
        .scores
        .iter()
        .filter(|(_, score)| score.shard.is_some())
        .map(|(suite, score)| (suite.clone(), score.oracle))
        .collect()
}

fn uneven(set: &TestSet) -> Error {
    let tests = stored::describe(set);
    let message =
        format!("the shards have not scored the same suites of {tests} under the same oracle");
    Error::usage(message).help(
        "run each shard again on a fresh copy of the database; if results differ from run to run, \
         add --oracle contract",
    )
}
