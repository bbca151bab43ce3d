//! Stores labellings: a number for each test that only running code can tell, such as its class
//! under a criterion, or whether the precondition admits it.
//!
//! A reduced suite is only a rule, and would pick other tests from other labels. So the suites that
//! were made from a labelling are removed with it.

use crate::{Damaged, Database, column};
use repok_model::Result;
use repok_model::criterion::{Aspect, Labelled};
use repok_model::id::{Fingerprint, TestSetId};
use repok_model::suite::{Labels, PRECONDITION, Suite, TestSet};
use repok_model::wire::Wire;
use rusqlite::params;
use std::collections::BTreeMap;

impl Database {
    /// Stores labels. If they differ from the stored ones of that name, the suites of those go.
    pub fn put_labels(
        &self,
        set: &TestSet,
        name: &str,
        labels: &Labels,
        fingerprint: &Fingerprint,
    ) -> Result<()> {
        let bytes = labels.of_test.to_bytes();
        self.atomically(|| {
            let has_changed = self.exists(
                "SELECT 1 FROM labelling WHERE test_set = ? AND name = ? AND labels != ?",
                params![set.id.0, name, bytes],
            )?;
            if has_changed {
                self.drop_labels(&set.id, name)?;
            }

            self.attempt(|sql| {
                let meanings = serde_json::to_string(&labels.meanings)?;
                sql.execute(
                    "REPLACE INTO labelling (test_set, name, labels, meanings, fingerprint)
                     VALUES (?, ?, ?, ?, ?)",
                    params![set.id.0, name, bytes, meanings, fingerprint.0],
                )?;
                Ok(())
            })
        })
    }

    /// Every labelling of a set, by name.
    pub fn labels(&self, set: &TestSet) -> Result<BTreeMap<String, Labels>> {
        // A set that was narrowed has labels only for its members, in ascending order.
        let mut members = self.members(set)?;
        let mut labelled_tests = set.product();
        if let Some(members) = &mut members {
            members.sort_unstable();
            labelled_tests = Some(members.len() as u64);
        }

        let labellings = self.rows(
            "SELECT name, labels, meanings FROM labelling WHERE test_set = ?",
            [&set.id.0],
            |row| {
                let name: String = row.get("name")?;
                let expected = match Aspect::named(&name).and_then(|aspect| aspect.labelled()) {
                    Some(Labelled::Values) => Some(set.parameters.iter().map(|it| it.values).sum()),
                    _ => labelled_tests,
                };

                let of_test: Vec<u32> = column::decoded(row, "labels")?;
                if Some(of_test.len() as u64) != expected {
                    return Err(Damaged.into());
                }
                let labels = Labels {
                    of_test,
                    meanings: column::json(row, "meanings")?,
                    members: members.clone(),
                };
                Ok((name, labels))
            },
        )?;
        Ok(labellings.into_iter().collect())
    }

    /// The names of the labellings that came from the same source as the tests.
    pub fn label_names(&self, set: &TestSetId) -> Result<Vec<String>> {
        self.rows(
            "SELECT name FROM labelling l JOIN test_set t ON t.id = l.test_set
             WHERE t.id = ? AND t.fingerprint = l.fingerprint",
            [&set.0],
            |row| Ok(row.get("name")?),
        )
    }

    /// Removes the labellings that came from other source than the tests. That of the precondition
    /// stays, since it says which inputs are tests at all.
    pub(crate) fn drop_stale_labels(&self, set: &TestSet) -> Result<()> {
        let stale: Vec<String> = self.rows(
            "SELECT name FROM labelling WHERE test_set = ? AND fingerprint != ? AND name != ?",
            [&set.id.0, &set.fingerprint.0, PRECONDITION],
            |row| Ok(row.get("name")?),
        )?;
        for name in stale {
            self.drop_labels(&set.id, &name)?;
        }
        Ok(())
    }

    /// Removes a labelling, and the suites that were made from it.
    fn drop_labels(&self, set: &TestSetId, name: &str) -> Result<()> {
        let suites = self.suites(set)?;
        self.write(|sql| {
            for suite in suites.iter().filter(|suite| is_made_from(suite, name)) {
                sql.execute("DELETE FROM suite WHERE id = ?", [&suite.id.0])?;
            }
            sql.execute(
                "DELETE FROM labelling WHERE test_set = ? AND name = ?",
                [&set.0, name],
            )?;
            Ok(())
        })
    }
}

fn is_made_from(suite: &Suite, labelling: &str) -> bool {
    // The recommended suite covers the routine's branches, though its rule names only its tests.
    if suite.is_recommended() && labelling == Aspect::Routine.to_string() {
        return true;
    }

    let mut aspects = suite.rule.iter().flat_map(|rule| &rule.criterion.0);
    aspects.any(|aspect| aspect.to_string() == labelling)
}
