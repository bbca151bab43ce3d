//! Imports tests that are given as values, and sorts their rows by routine.
//!
//! With a crate at hand, `typed` checks each row against it. Without one, each row is stored as its
//! text, so that it can at least be exported again.

use super::typed::Typed;
use super::{Gathering, Import, TEST_COLUMNS, foreign_set, imported, named_suite, named_test};
use crate::names::Names;
use repok_data::Database;
use repok_data::rows::Row;
use repok_harness::{Project, target_directory};
use repok_model::Result;
use repok_model::cargo::OwnTest;
use repok_model::id::Digest;
use repok_model::settings::Settings;
use repok_model::suite::{NO_ROUTINE, Suite, TestSet};
use repok_model::values::Setting;
use serde_json::Value;
use std::rc::Rc;

#[derive(Default)]
pub struct Valued {
    /// The crate. It is looked for at the first row.
    project: Option<Rc<Project>>,
    groups: Vec<Group>,
}

/// The rows of one routine under one setting.
struct Group {
    /// It has no id and no tests yet.
    set: TestSet,
    suite: String,
    rows: Rows,
}

enum Rows {
    Typed(Box<Typed>),
    /// The distinct rows, as JSON.
    Unchecked(Names),
}

impl Gathering for Valued {
    fn add(&mut self, import: &Import, row: Row) -> Result<()> {
        // A row with no routine is one bare value, whose fields may have the names of columns.
        let is_bare = row.get("routine").is_none() && import.settings.routines.is_empty();
        let (group, inputs) = if is_bare {
            (self.group(import, row.line, |_| None)?, row.inputs(&[]))
        } else {
            let group = self.group(import, row.line, |column| row.text(column))?;
            (group, row.inputs(TEST_COLUMNS))
        };

        let added = match &mut group.rows {
            Rows::Typed(typed) if is_bare => typed.add_bare(inputs, row.line),
            Rows::Typed(typed) => typed.add(&inputs, row.line),
            Rows::Unchecked(texts) => {
                texts.number(Value::Object(inputs).to_string().as_bytes());
                Ok(())
            }
        };
        added.map_err(|why| import.refuse(row.line, why))
    }

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>> {
        let mut suites = Vec::new();
        for mut group in self.groups {
            let set = &mut group.set;
            match group.rows {
                Rows::Typed(typed) => typed.store(import, database, set, &group.suite)?,
                Rows::Unchecked(texts) => {
                    store_unchecked(import, database, set, &group.suite, texts)?;
                }
            }
            suites.push(named_suite(database, set, &group.suite)?);
        }
        Ok(suites)
    }
}

impl Valued {
    /// The group of the row on `line`, given the text of each of its cells.
    fn group(
        &mut self,
        import: &Import,
        line: u64,
        cell: impl Fn(&'static str) -> Option<String>,
    ) -> Result<&mut Group> {
        let destination = import.destination(&cell);
        let scope = match cell("scope") {
            Some(text) => text
                .parse()
                .map_err(|_| import.refuse(line, format!("`{text}` is no scope")))?,
            None => import.settings.scope.unwrap_or(0),
        };
        let setting = Setting {
            subject: destination.subject,
            scope,
            bounds: cell("bounds").unwrap_or_default(),
            method: imported(&cell("method").unwrap_or_default(), &destination.suite),
        };
        let routine = cell("routine")
            .or(import.settings.routines.first().cloned())
            .unwrap_or(NO_ROUTINE.into());

        // The rows of a routine mostly follow each other, so the last group is tried first.
        let fits = |group: &Group| group.set.setting == setting && group.set.routine == routine;
        let position = match self.groups.iter().rposition(fits) {
            Some(position) => position,
            None => {
                let set = TestSet {
                    routine,
                    ..foreign_set(setting)
                };
                self.add_group(import, set, destination.suite, line)?;
                self.groups.len() - 1
            }
        };
        Ok(&mut self.groups[position])
    }

    fn add_group(&mut self, import: &Import, set: TestSet, suite: String, line: u64) -> Result<()> {
        if self.groups.is_empty() {
            self.project = open_project(import)?.map(Rc::new);
        }

        let rows = match &self.project {
            Some(project) => {
                Rows::Typed(Box::new(Typed::new(import, project, &set, &suite, line)?))
            }
            None => Rows::Unchecked(Names::default()),
        };
        self.groups.push(Group { set, suite, rows });
        Ok(())
    }
}

/// The crate, or `None` if there is none here and no flag takes one for granted.
fn open_project(import: &Import) -> Result<Option<Project>> {
    let control = &import.context.control;
    let error = match Project::open(&import.origin, control) {
        Ok(project) => return Ok(Some(project)),
        Err(error) => error,
    };

    let is_expected =
        import.origin.manifest_path.is_some() || import.settings != Settings::default();
    if is_expected || target_directory(&import.origin, control).is_ok() {
        return Err(error);
    }

    import.context.warning(
        "there is no crate here, so the tests are stored unchecked and with no classes; \
         --manifest-path names one",
        None,
    );
    Ok(None)
}

/// Stores each row as a test whose name is its text.
fn store_unchecked(
    import: &Import,
    database: &Database,
    set: &mut TestSet,
    suite: &str,
    mut texts: Names,
) -> Result<()> {
    texts.stop_numbering();
    let tests: Vec<OwnTest> = texts.texts().map(|text| named_test(text, 0.0)).collect();
    set.listed = Some(tests.len() as u64);

    let content = Digest::of(tests.iter().map(|test| &test.name));
    import.identify(database, set, suite, content)?;
    database.put_own_tests(set, &tests)
}
