//! What the page opens on: failures, the bounds within which there are none, and the score of a crate's own tests.

use crate::crate_tests::CrateScore;
use crate::picture::Picture;
use crate::scores::Experiment;
use crate::triage::Function;
use askama::Template;
use repok_model::suite::{NO_ROUTINE, Reach};
use repok_model::table::Table;
use repok_model::{counted, grouped};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The most lines of survivors, and the most bars of functions, that the top of the page has for a crate.
const SURVIVOR_LINES: usize = 9;
const FUNCTION_BARS: usize = 10;

/// One way in which the unmutated code fails, with its smallest test.
#[derive(Template)]
#[template(path = "page/failure.html")]
pub struct Failure {
    pub routine: String,
    /// As in `breaks its postcondition`.
    pub description: String,
    /// The number of tests that fail in this way.
    pub tests: u64,
    /// `None` if the tests were drawn.
    pub scope: Option<u32>,
    /// As Rust.
    pub input: String,
    pub pictures: Vec<Picture>,
    /// Whether the test is random. `input` is then shrunk, and the pictures are not.
    pub is_random: bool,
    pub reach: Reach,
    /// The command that runs the test.
    pub replay: String,
}

/// Where failures were looked for.
pub struct Search {
    /// For each subject and method, the most tests that were run.
    pub runs: Vec<Run>,
    /// The number of routines that have tests, none of which has been run.
    pub routines_not_run: u64,
}

pub struct Run {
    pub subject: String,
    pub bounds: String,
    pub routines: u64,
    pub tests: u64,
}

impl Search {
    /// Scoring is what runs the tests on the unmutated code, so only those of scored suites count.
    pub fn of(experiments: &[Experiment], sizes: &Table) -> Search {
        let mut not_run = BTreeSet::new();
        for row in &sizes.rows {
            let routine = sizes.text(row, "routine");
            if is_routine(&routine) {
                not_run.insert((sizes.text(row, "subject"), routine));
            }
        }

        let mut largest = BTreeMap::new();
        for experiment in experiments
            .iter()
            .filter(|experiment| is_routine(&experiment.routines[0].name))
        {
            let setting = &experiment.setting;
            for routine in &experiment.routines {
                not_run.remove(&(setting.subject.clone(), routine.name.clone()));
            }

            // A smaller run of the same routines adds nothing to what a larger one says.
            let routines: Vec<&str> = experiment
                .routines
                .iter()
                .map(|routine| &*routine.name)
                .collect();
            let known = largest
                .entry((&setting.subject, &setting.method, routines))
                .or_insert(experiment);
            if experiment.tests_run() > known.tests_run() {
                *known = experiment;
            }
        }

        let run = |experiment: &Experiment| Run {
            subject: experiment.setting.subject.clone(),
            bounds: experiment.bounds(),
            routines: experiment.routines.len() as u64,
            tests: experiment.tests_run(),
        };
        let runs = largest
            .into_values()
            .map(run)
            .filter(|run| run.tests > 0)
            .collect();
        Search {
            runs,
            routines_not_run: not_run.len() as u64,
        }
    }
}

/// What was done with the public functions that belong to no subject.
pub struct Functions {
    pub tested: u64,
    pub all: u64,
    pub tests: u64,
    pub table: Table,
}

impl Functions {
    /// `None` if the table `routines` has only those of subjects, whose branches it does not count.
    pub fn of(routines: &Table) -> Option<Functions> {
        let mut table = routines.clone();
        (table.rows).retain(|row| routines.number(row, "branches").is_some());
        let tests = || {
            table
                .rows
                .iter()
                .filter_map(|row| table.number(row, "tests"))
        };

        (!table.rows.is_empty()).then(|| Functions {
            tested: tests().filter(|&tests| tests > 0.0).count() as u64,
            all: table.rows.len() as u64,
            tests: tests().sum::<f64>() as u64,
            table: table.clone(),
        })
    }
}

/// A crate's own tests and those of an imported matrix have a sign in place of a routine.
fn is_routine(name: &str) -> bool {
    name != NO_ROUTINE && name != "*"
}

#[derive(Template)]
#[template(path = "page/crate.html")]
pub struct CrateCard<'a> {
    score: &'a CrateScore,
    /// Those with the most survivors.
    weakest: Vec<&'a Function>,
}

impl<'a> CrateCard<'a> {
    pub fn new(score: &'a CrateScore) -> CrateCard<'a> {
        let mut weakest: Vec<&Function> = score.triage.functions.iter().collect();
        weakest.sort_by_key(|function| Reverse(function.survived()));
        weakest.truncate(FUNCTION_BARS);
        CrateCard { score, weakest }
    }

    /// The length of a function's bar, as a percentage of the longest.
    fn bar_length(&self, function: &Function) -> u64 {
        (100 * function.survived()).div_ceil(self.weakest[0].survived())
    }
}
