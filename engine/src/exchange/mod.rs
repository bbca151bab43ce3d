//! Suites as JSON Lines and CSV, out and in. `docs/reference/formats.md` describes the three kinds of file.

mod matrix;
mod tests;
mod traces;
mod writing;

pub use writing::export;

use super::listed::{Names, store_values};
use super::stored::Tests;
use crate::Context;
use repok_data::Database;
use repok_data::rows::{self, Row};
use repok_model::criterion::Rule;
use repok_model::id::{Digest, Fingerprint};
use repok_model::settings::{Origin, Recipe, Settings};
use repok_model::suite::{FULL, Filter, IMPORTED, NO_ROUTINE, Parameter, Suite, TestSet};
use repok_model::values::Setting;
use repok_model::{Error, Result};
use std::path::Path;

const TEST_COLUMNS: &[&str] = &["subject", "routine", "scope", "bounds", "method", "suite"];
const TRACE_COLUMNS: &[&str] = &["subject", "suite", "test", "trace"];
const MATRIX_COLUMNS: &[&str] = &["subject", "suite", "test", "seconds", "mutant", "outcome"];
/// A file, and what the user says of it.
pub struct Import<'a> {
    pub context: &'a Context,
    pub path: &'a Path,
    pub origin: Origin,
    pub settings: Settings,
    /// The suite's name, in place of the file's own.
    pub name: Option<String>,
    pub replaces: bool,
}

/// The rows of one kind of file, as they are read.
trait Gathering {
    fn add(&mut self, import: &Import, row: Row) -> Result<()>;

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>>;
}

impl Import<'_> {
    /// Reads all of the file before `open` is called, and stores all of it or nothing.
    pub fn run<'d>(
        &self,
        open: impl FnOnce() -> Result<&'d Database>,
    ) -> Result<(&'d Database, Vec<Suite>)> {
        let mut gathering: Option<Box<dyn Gathering>> = None;
        let has_subject = !self.settings.routines.is_empty() || !self.settings.types.is_empty();
        let is_header = |cells: &[String]| {
            let is_known =
                |cell: &String| ["test", "mutant", "routine", "self"].contains(&cell.as_str());
            cells.iter().any(|cell| cell.starts_with("input."))
                || (cells.len() > 1 && (has_subject || cells.iter().any(is_known)))
        };
        rows::read(self.path, is_header, |row| {
            self.context.control.check()?;
            let has = |name| row.get(name).is_some();
            let gathering = gathering.get_or_insert_with(|| match () {
                () if has("test") && (has("trace") || has("decision")) => {
                    Box::new(traces::Traced::default())
                }
                () if has_subject
                    || has(rows::INPUTS)
                    || (has("routine") && !has("mutant"))
                    || !(has("test") || has("mutant")) =>
                {
                    Box::new(tests::Valued::default())
                }
                () => Box::new(matrix::Crossed::default()),
            });
            gathering.add(self, row)
        })?;
        let gathering = gathering.ok_or_else(|| self.refuse(1, "the file has no rows"))?;
        let database = open()?;
        let suites = database.atomically(|| {
            gathering
                .store(self, database)
                .and_then(|suites| database.drop_unused_values().map(|()| suites))
        })?;
        Ok((database, suites))
    }

    fn refuse(&self, line: u64, why: impl std::fmt::Display) -> Error {
        rows::at_line(self.path, line, why)
    }

    /// The subject and the suite of a row. The first is the file's name unless the row has one.
    fn names(&self, cell: impl Fn(&'static str) -> Option<String>) -> (String, String) {
        let subject = cell("subject").unwrap_or_else(|| {
            self.path
                .file_stem()
                .unwrap_or_default()
                .to_string_lossy()
                .into()
        });
        (
            subject,
            self.name.clone().or(cell("suite")).unwrap_or(FULL.into()),
        )
    }

    /// Stores a set whose id is yet to be made from its `content`, and gives its suite the name that it had.
    fn put(
        &self,
        database: &Database,
        mut set: TestSet,
        (suite, content): (&str, Digest),
        put: impl FnOnce(&TestSet) -> Result<()>,
    ) -> Result<Suite> {
        let at = &set.setting;
        set.id = Digest::of([
            &at.subject,
            &set.routine,
            &at.scope.to_string(),
            &at.bounds,
            &at.method,
            &content.finish(),
        ])
        .finish();
        let is_rival = |own: &TestSet| {
            own.id != set.id && own.setting == set.setting && own.routine == set.routine
        };
        if !self.replaces && database.test_sets(&Filter::default())?.iter().any(is_rival) {
            return Err(Error::usage(format!(
                "other tests of `{}` have been imported as `{suite}`",
                set.setting.subject
            ))
            .help("give another --name, or --replace"));
        }
        put(&set)?;
        let whole = database.suites(&set.id)?.remove(0);
        if suite == FULL {
            return Ok(whole);
        }
        let named = Suite::new(
            &set.id,
            suite,
            Some(Rule::everything()),
            None,
            Tests::load(database, &set)?.all().size(),
        );
        database.put_suite(&named).map(|()| named)
    }
}

/// The method of imported tests. It has the name of their suite, so that several can stand side by side.
fn imported(method: &str, suite: &str) -> String {
    let own = if suite == FULL {
        IMPORTED.into()
    } else {
        format!("{IMPORTED}:{suite}")
    };
    if method.is_empty() {
        own
    } else {
        format!("{method}+{own}")
    }
}

/// Tests that come with no crate.
fn foreign_set(setting: Setting, parameters: Vec<Parameter>, listed: Option<u64>) -> TestSet {
    TestSet {
        id: Default::default(),
        setting,
        routine: NO_ROUTINE.into(),
        parameters,
        listed,
        filtered: false,
        recipe: Recipe::default(),
        fingerprint: Fingerprint::default(),
    }
}
