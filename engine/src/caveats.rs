//! Says where what a database holds is not the whole, or not today's.

use crate::Context;
use crate::options::StoredOptions;
use repok_data::{Database, Unfinished};
use repok_harness::snapshot;
use repok_model::Result;
use repok_model::settings::Origin;
use repok_model::suite::{Filter, Suite};
use repok_model::values::PARTIAL;
use std::collections::{BTreeMap, BTreeSet};

/// Warns of each caveat, and gives their words.
pub fn warn(
    context: &Context,
    database: &Database,
    options: &StoredOptions,
) -> Result<Vec<String>> {
    let whereabouts = options.whereabouts();
    warn_within(
        context,
        database,
        &options.filter,
        whereabouts.chosen_by_user(),
    )
}

/// The same. The packages of the workspace `here` stand in for those that the database remembers.
pub(crate) fn warn_within(
    context: &Context,
    database: &Database,
    filter: &Filter,
    here: Option<&Origin>,
) -> Result<Vec<String>> {
    let mut caveats = out_of_date(context, database, filter, here)?;
    caveats.extend(partial_searches(database, filter)?);
    caveats.extend(only_a_shard(database)?);
    for Unfinished { command, subject } in database.unfinished()? {
        caveats.push(format!(
            "`repok {command}` has not ended for `{subject}`, so some results are missing; if it \
             was stopped, it carries on when it is run again"
        ));
    }

    for caveat in &caveats {
        context.warning(caveat, None);
    }
    Ok(caveats)
}

/// Every suite by its id, without the claims that no longer hold of it.
pub fn suites_as_they_stand(database: &Database) -> Result<BTreeMap<String, Suite>> {
    let mut suites = BTreeMap::new();
    for set in database.test_sets(&Filter::default())? {
        let is_on_other_code = database.is_scored_on_other_code(&set)?;
        for mut suite in database.suites(&set.id)? {
            // Scoring checks the kills again, but nothing has checked the branches of the new code.
            if let Some(cover) = suite.rule.as_mut().and_then(|rule| rule.cover.as_mut()) {
                cover.keeps_branches &= !is_on_other_code;
            }
            suites.insert(suite.id.0.clone(), suite);
        }
    }
    Ok(suites)
}

/// One caveat for each subject whose source has changed since its results were stored.
fn out_of_date(
    context: &Context,
    database: &Database,
    filter: &Filter,
    here: Option<&Origin>,
) -> Result<Vec<String>> {
    struct Stale {
        first_changed: std::path::PathBuf,
        has_scores: bool,
    }

    let manifests = here
        .and_then(|origin| repok_harness::manifests(origin, &context.control).ok())
        .unwrap_or_default();

    let mut by_subject = BTreeMap::new();
    for dated in database.dated(filter)? {
        let manifest = manifests.get(&dated.snapshot.package).map(AsRef::as_ref);
        if let Some(file) = snapshot::changed(&dated.snapshot, manifest) {
            let stale = by_subject.entry(dated.subject).or_insert(Stale {
                first_changed: file.into(),
                has_scores: false,
            });
            stale.has_scores |= dated.is_score;
        }
    }

    let caveat = |(subject, stale): (String, Stale)| {
        let what = if stale.has_scores { "scores" } else { "tests" };
        format!(
            "the {what} of `{subject}` are out of date, since `{}` has changed; the command that \
             made them renews them",
            stale.first_changed.display()
        )
    };
    Ok(by_subject.into_iter().map(caveat).collect())
}

fn partial_searches(database: &Database, filter: &Filter) -> Result<BTreeSet<String>> {
    let searches = database.table("generation", filter)?;

    let mut caveats = BTreeSet::new();
    for row in &searches.rows {
        if searches.text(row, "method").ends_with(PARTIAL) {
            caveats.insert(format!(
                "the values of `{}` at scope {} are only a part, and so is any suite of them",
                searches.text(row, "subject"),
                searches.text(row, "scope")
            ));
        }
    }
    Ok(caveats)
}

fn only_a_shard(database: &Database) -> Result<Option<String>> {
    let part = match (database.shard()?, database.partly_scored()?) {
        (Some(end), _) => format!("this is only shard {} of `{}`", end.shard, end.command),
        (None, Some(shard)) => format!("some scores have only the mutants of shard {shard}"),
        (None, None) => return Ok(None),
    };
    Ok(Some(format!("{part}; `repok merge` gives the whole")))
}
