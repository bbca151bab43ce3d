//! Imports and exports suites as JSON Lines and CSV.
//!
//! `docs/reference/formats.md` describes the kinds of file: tests as their values, the trace of each
//! test, and its kills, coverage or time. The columns of a file's first row tell which it is.

mod known;
mod matrix;
mod matrix_rows;
mod traces;
mod typed;
mod valued;
mod writing;

pub use writing::export;

use crate::Context;
use crate::stored::Tests;
use repok_data::Database;
use repok_data::rows::{self, Row};
use repok_model::cargo::OwnTest;
use repok_model::criterion::Rule;
use repok_model::id::{Digest, Fingerprint};
use repok_model::settings::{Origin, Recipe, Settings};
use repok_model::suite::{FULL, Filter, IMPORTED, NO_ROUTINE, Suite, TestSet};
use repok_model::values::Setting;
use repok_model::{Error, Result};
use std::fmt::Display;
use std::path::Path;

const TEST_COLUMNS: &[&str] = &["subject", "routine", "scope", "bounds", "method", "suite"];
const ANSWER_COLUMNS: &[&str] = &[
    "subject", "routine", "scope", "bounds", "method", "suite", "result", "failure",
];
const TRACE_COLUMNS: &[&str] = &["subject", "suite", "test", "trace"];
const MATRIX_COLUMNS: &[&str] = &["subject", "suite", "test", "seconds", "mutant", "outcome"];
const COVERAGE_COLUMNS: &[&str] = &[
    "subject",
    "suite",
    "test",
    "seconds",
    "mutant",
    "outcome",
    "requirement",
];

/// What the items of a list such as `t1:2 3` are, or the columns of a wide table.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Items {
    Coverage,
    Kills,
    Times,
}

/// A file to import, and what the user says of it.
pub struct Import<'a> {
    pub context: &'a Context,
    pub path: &'a Path,
    pub origin: Origin,
    pub settings: Settings,
    /// The subject of tests that are names, in place of the one in the file.
    pub subject: Option<String>,
    /// `None` to tell by the file's name.
    pub items: Option<Items>,
    /// The name of the suite, in place of the one in the file.
    pub name: Option<String>,
    /// Whether other tests that were imported under that name may be replaced.
    pub replaces: bool,
}

/// Gathers the rows of one kind of file in memory, and then stores them.
trait Gathering {
    fn add(&mut self, import: &Import, row: Row) -> Result<()>;

    fn store(self: Box<Self>, import: &Import, database: &Database) -> Result<Vec<Suite>>;
}

/// The suite that a row belongs to. One file may hold several.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Destination {
    subject: String,
    suite: String,
}

impl Import<'_> {
    /// Stores all of the file or nothing. `open` is called only when all of it has been read, so a
    /// bad file creates no database.
    pub fn run<'d>(
        &self,
        open: impl FnOnce() -> Result<&'d Database>,
    ) -> Result<(&'d Database, Vec<Suite>)> {
        let mut gathering = None;
        let add = |row: Row| {
            self.context.control.check()?;
            let gathering = gathering.get_or_insert_with(|| self.gathering_for(&row));
            gathering.add(self, row)
        };
        rows::read(
            self.path,
            || self.list_column(),
            |cells| self.is_header(cells),
            add,
        )?;
        let gathering = gathering.ok_or_else(|| self.refuse(1, "the file has no rows"))?;

        let database = open()?;
        let suites = database.atomically(|| {
            let suites = gathering.store(self, database)?;
            database.drop_unused_values()?;
            Ok(suites)
        })?;
        Ok((database, suites))
    }

    /// Removes what files have said of the subject's named tests.
    pub fn forget_subject(&self, database: &Database) -> Result<()> {
        let mut destination = self.destination(|_| None);
        destination.subject = self.subject.clone().unwrap_or(destination.subject);
        match known::imported_set(database, &destination)? {
            Some(set) => database.drop_test_set(&set.id),
            None => Ok(()),
        }
    }

    /// A list has no header, so the user is told what it has been taken for.
    fn list_column(&self) -> &'static str {
        let name = self
            .path
            .file_stem()
            .unwrap_or_default()
            .to_string_lossy()
            .to_lowercase();
        let has = |words: &[&str]| words.iter().any(|word| name.contains(word));
        let by_name = if has(&["cov"]) {
            Items::Coverage
        } else if has(&["fault", "kill", "mutant"]) {
            Items::Kills
        } else if has(&["time"]) {
            Items::Times
        } else {
            Items::Coverage
        };

        let (column, what) = match self.items.unwrap_or(by_name) {
            Items::Coverage => ("requirement", "coverage"),
            Items::Kills => ("mutant", "kills"),
            Items::Times => ("seconds", "times"),
        };
        if self.items.is_none() {
            let text = format!(
                "`{}` as {what}; --items says otherwise",
                self.path.display()
            );
            self.context.status("Reading", &text);
        }
        column
    }

    /// If the flags name a routine or a type, the file holds its values, under any column names.
    fn names_a_subject(&self) -> bool {
        !self.settings.routines.is_empty() || !self.settings.types.is_empty()
    }

    /// Tells the header of a CSV file from a title above it.
    fn is_header(&self, cells: &[String]) -> bool {
        if cells.iter().any(|cell| cell.starts_with("input.")) {
            return true;
        }
        let is_column = |cell: &String| matches!(&cell[..], "test" | "mutant" | "routine" | "self");
        cells.len() > 1 && (self.names_a_subject() || cells.iter().any(is_column))
    }

    fn gathering_for(&self, first: &Row) -> Box<dyn Gathering> {
        let has = |column| first.get(column).is_some();
        if has("test") && (has("trace") || has("decision")) {
            return Box::new(traces::Traces::default());
        }

        let looks_like_matrix = has("mutant") || (has("test") && !has("routine"));
        if looks_like_matrix && !has(rows::INPUTS) && !self.names_a_subject() {
            Box::new(matrix::Matrices::default())
        } else {
            Box::new(valued::Valued::default())
        }
    }

    fn refuse(&self, line: u64, why: impl Display) -> Error {
        rows::at_line(self.path, line, why)
    }

    /// Where a row goes, given the text of each of its cells. The subject defaults to the file's
    /// name.
    fn destination(&self, cell: impl Fn(&'static str) -> Option<String>) -> Destination {
        let file_name = || self.path.file_stem().unwrap_or_default().to_string_lossy();
        Destination {
            subject: cell("subject").unwrap_or_else(|| file_name().into()),
            suite: self.name.clone().or(cell("suite")).unwrap_or(FULL.into()),
        }
    }

    /// The same for a row about a test that is only a name.
    fn destination_of_names(&self, row: &Row) -> Destination {
        self.destination(|column| match column {
            "subject" if self.subject.is_some() => self.subject.clone(),
            _ => row.text(column),
        })
    }

    /// Gives a set its id, from a digest of its `content`. Fails if it would replace other tests
    /// without the user's leave.
    fn identify(
        &self,
        database: &Database,
        set: &mut TestSet,
        suite: &str,
        content: Digest,
    ) -> Result<()> {
        let setting = &set.setting;
        let id = Digest::of([
            &setting.subject,
            &set.routine,
            &setting.scope.to_string(),
            &setting.bounds,
            &setting.method,
            &content.finish(),
        ]);
        set.id = id.finish();

        let would_be_replaced = |other: &TestSet| {
            other.id != set.id && other.setting == set.setting && other.routine == set.routine
        };
        if !self.replaces
            && database
                .test_sets(&Filter::default())?
                .iter()
                .any(would_be_replaced)
        {
            let subject = &set.setting.subject;
            let message = format!("other tests of `{subject}` have been imported as `{suite}`");
            return Err(Error::usage(message).help("give another --name, or --replace"));
        }
        Ok(())
    }
}

impl Destination {
    /// The setting of tests that have no scope and no bounds.
    fn setting(&self, method: &str) -> Setting {
        Setting {
            subject: self.subject.clone(),
            scope: 0,
            bounds: String::new(),
            method: imported(method, &self.suite),
        }
    }
}

/// The suite of all the tests of a stored set, under the name that it has in the file.
fn named_suite(database: &Database, set: &TestSet, name: &str) -> Result<Suite> {
    let full = database.suites(&set.id)?.remove(0);
    if name == FULL {
        return Ok(full);
    }

    let tests = Tests::load(database, set)?.all().size();
    let named = Suite::new(&set.id, name, Some(Rule::everything()), None, tests);
    database.put_suite(&named)?;
    Ok(named)
}

/// The method of imported tests, such as `fields+imported:mine`. It holds the name of their suite,
/// so that several can stand side by side.
fn imported(method: &str, suite: &str) -> String {
    let mut text = String::from(method);
    if !method.is_empty() {
        text += "+";
    }
    text += IMPORTED;
    if suite != FULL {
        text += &format!(":{suite}");
    }
    text
}

/// A set that comes with no crate. It has no id and no tests yet.
fn foreign_set(setting: Setting) -> TestSet {
    TestSet {
        id: Default::default(),
        setting,
        routine: NO_ROUTINE.into(),
        parameters: Vec::new(),
        listed: None,
        filtered: false,
        recipe: Recipe::default(),
        fingerprint: Fingerprint::default(),
    }
}

/// A test of which only the name is known, and perhaps the time.
fn named_test(name: String, seconds: f64) -> OwnTest {
    OwnTest {
        program: String::new(),
        name,
        is_doctest: false,
        seconds,
    }
}
