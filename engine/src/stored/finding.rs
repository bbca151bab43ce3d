//! Finds the stored tests and suites that the user means, or says what there is instead.

use repok_data::Database;
use repok_model::id::TestId;
use repok_model::suite::{Filter, PRECONDITION, Suite, TestSet};
use repok_model::{Error, Result};
use std::collections::BTreeSet;

/// The most sets that the help of an error lists.
const LISTED_SETS: usize = 20;

/// The test sets that a filter allows. It is an error if there are none.
pub fn test_sets(database: &Database, filter: &Filter) -> Result<Vec<TestSet>> {
    let sets = database.test_sets(filter)?;
    if !sets.is_empty() {
        return Ok(sets);
    }

    let others = database.test_sets(&Filter::default())?;
    if others.is_empty() {
        return Err(
            Error::usage(format!("`{}` holds no tests", database.path().display())).help(
                "generate some with `repok generate --routine PATH`, or score the crate's own with \
             `repok mutate`",
            ),
        );
    }
    let lines: String = others
        .iter()
        .take(LISTED_SETS)
        .map(|set| format!("\n  {}", describe(set)))
        .collect();
    Err(
        Error::usage("no stored tests match --subject, --routine and --scope")
            .help(format!("the database holds:{lines}")),
    )
}

/// A test set, and at least one of its suites.
pub struct SuitesOfSet {
    pub set: TestSet,
    pub suites: Vec<Suite>,
}

/// For each test set, its suites of these names, or all its suites if no name is given.
///
/// The sets that have none are left out. A name that no set has is an error.
pub fn named_suites(
    database: &Database,
    sets: Vec<TestSet>,
    names: &[String],
) -> Result<Vec<SuitesOfSet>> {
    let mut stored_names = BTreeSet::new();
    let mut chosen = Vec::new();
    for set in sets {
        let mut suites = database.suites(&set.id)?;
        stored_names.extend(suites.iter().map(|suite| suite.name.clone()));

        suites.retain(|suite| names.is_empty() || names.contains(&suite.name));
        if !suites.is_empty() {
            chosen.push(SuitesOfSet { set, suites });
        }
    }

    if let Some(unknown) = names.iter().find(|name| !stored_names.contains(*name)) {
        let list = stored_names.into_iter().collect::<Vec<_>>().join(", ");
        return Err(
            Error::usage(format!("there is no suite `{unknown}`")).help(format!(
                "the suites are: {list}; `repok reduce` makes others"
            )),
        );
    }
    Ok(chosen)
}

/// The same for one name, of which a set has at most one suite.
pub fn one_suite_each(
    database: &Database,
    sets: Vec<TestSet>,
    name: &str,
) -> Result<Vec<(TestSet, Suite)>> {
    let chosen = named_suites(database, sets, &[name.into()])?;
    Ok(chosen
        .into_iter()
        .map(|SuitesOfSet { set, mut suites }| (set, suites.remove(0)))
        .collect())
}

/// The set whose full suite has this test.
pub fn set_of_test(database: &Database, id: &TestId) -> Result<TestSet> {
    let unknown = || {
        Error::usage(format!("there is no test {id}"))
            .help("`repok show --suite NAME` lists the ids of a suite's tests")
    };
    let set = database
        .test_sets(&Filter::default())?
        .into_iter()
        .find(|set| set.id == id.set && set.product() > Some(id.index))
        .ok_or_else(unknown)?;

    // A combination of values is no test if the precondition rejects it, or a list leaves it out.
    let labels = database.labels(&set)?;
    let is_rejected = labels
        .get(PRECONDITION)
        .is_some_and(|labels| labels.of(id.index) == 0);
    if is_rejected
        || database
            .members(&set)?
            .is_some_and(|members| !members.contains(&id.index))
    {
        return Err(unknown());
    }
    Ok(set)
}

/// As in "`insert` of subject `Tree` at scope 3".
pub fn describe(set: &TestSet) -> String {
    let subject = &set.setting.subject;
    if set.is_cargo() {
        format!("the own tests of `{subject}`")
    } else if set.is_written() {
        format!("the drawn tests of `{subject}`")
    } else if set.setting.method == repok_model::suite::THREADS {
        format!("the tests of `{}` from several threads", set.routine)
    } else if set.is_of_schema() {
        format!(
            "the values of the schema `{subject}` at scope {}",
            set.setting.scope
        )
    } else if set.is_drawn() {
        format!("the failing tests of `{}`", set.routine)
    } else if set.has_routine() {
        format!(
            "`{}` of subject `{subject}` at scope {}",
            set.routine, set.setting.scope
        )
    } else {
        format!("the imported tests of `{subject}`")
    }
}
