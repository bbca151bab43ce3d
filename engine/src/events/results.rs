//! What a job finds on its way. These are events, and not its return value, because they hold
//! even if the job then fails or is stopped.

use repok_model::criterion::{Algorithm, Percent};
use repok_model::id::TestId;
use repok_model::mutant::{Mutant, Status};
use repok_model::remark::Remark;
use repok_model::shard::Shard;
use repok_model::suite::{Failure, Suite};
use repok_model::table::Table;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// One way in which a routine fails, with the smallest test that shows it.
pub struct FailureFound<'a> {
    pub routine: &'a str,
    pub test: TestId,
    /// Where the test is stored.
    pub database: &'a Path,
    /// Whether `routine` is a command, which the failure's input can be piped to.
    pub is_of_command: bool,
    pub example: &'a FailureExample,
}

pub struct FailureExample {
    /// What is stored of it.
    pub failure: Failure,
    /// Whether the inputs are simpler than those of the stored test.
    pub is_shrunk: bool,
    /// The inputs as Rust, on indented lines.
    pub inputs: String,
    pub calls: CallSearch,
}

/// What became of the search for public calls that build a failing input.
pub enum CallSearch {
    /// There was none, as when the input is made by calls already.
    NotRun,
    /// The inputs as such calls, on indented lines.
    Found(String),
    /// None were found, but not all could be tried.
    Inconclusive,
    /// There are none within the bounds, unless through the ways that were `untried`.
    NotFound { untried: Option<String> },
}

/// A test that gives another result than the recorded one.
pub struct ResultChanged<'a> {
    pub routine: &'a str,
    pub test: TestId,
    pub inputs: Vec<(&'a str, String)>,
    pub was: &'a str,
    pub now: &'a str,
}

/// The tests that the solver has found for a routine.
pub struct PathsSolved<'a> {
    pub routine: &'a str,
    /// Its rows of the table `conditions`: each test with its path condition.
    pub conditions: Table,
    /// Its rows of the table `branches`.
    pub branches: Table,
}

/// States that public calls reach and the checker rejects.
pub struct RejectedStates<'a> {
    pub subject: &'a str,
    pub count: u64,
    /// The shortest sequence that reaches one, and the `value` that it gives.
    pub calls: String,
    pub value: String,
}

/// Values that the checker accepts and public calls do not reach.
pub struct UnreachedValues<'a> {
    pub subject: &'a str,
    pub count: u64,
    pub smallest: String,
    /// The public ways to make such a value that could not be tried.
    pub untried: Option<String>,
}

/// The tests that keep every kill or other requirement of a suite, and how good that choice is known to be.
pub struct CoverChosen<'a> {
    /// The routine, or the crate for its own tests.
    pub of: &'a str,
    pub algorithm: Algorithm,
    pub tests: usize,
    /// How many requirements they keep, and the word for one.
    pub kept: usize,
    pub noun: &'a str,
    pub cost: Cost,
    /// No cover costs less. After the exact search it equals `cost`, unless that stopped at its limit.
    pub lower_bound: Cost,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cost {
    Tests(u64),
    Seconds(f64),
}

pub struct RejectedRow {
    pub line: u32,
    pub reason: String,
}

/// The scores that one job has stored.
#[derive(Default)]
pub struct Scores {
    /// Their rows of the table `scores`, one for each routine and suite.
    pub table: Table,
    /// How each suite of the database was made, by its id.
    pub suites: BTreeMap<String, Suite>,
    /// The subjects on which the job was stopped. Nothing may be concluded from their scores.
    pub unfinished: BTreeSet<String>,
    /// One for each name of a suite, in the order of the names.
    pub totals: Vec<Total>,
    /// Whether a total sums up several rows, in which the same mutant may stand more than once.
    pub has_several_routines: bool,
    /// What limits the scores, such as a result that cannot be compared.
    pub notes: Vec<String>,
    /// Set if they are of only some of the mutants.
    pub shard: Option<Shard>,
}

/// The score of the suites of one name over all routines. Each mutant counts once.
#[derive(Clone, Debug, PartialEq)]
pub struct Total {
    pub suite: String,
    pub killed: u64,
    pub mutants: u64,
}

/// Why the least score that was asked for is not met.
pub enum Shortfall {
    NothingJudged { least: Percent },
    TooFewKills { total: Total, least: Percent },
}

/// A mutant, with the best status that any suite gave it.
pub struct BestStatus {
    pub mutant: Mutant,
    pub status: Status,
    pub remark: Remark,
}

/// The mutants of a job. The lists are in the order of the source.
pub struct Survivors<'a> {
    /// The folder that their files are below.
    pub root: &'a Path,
    pub all: Vec<&'a BestStatus>,
    /// Those that no suite kills and the baseline does not accept.
    pub new: Vec<&'a BestStatus>,
    /// Those that only chance kills.
    pub unsteady: Vec<&'a BestStatus>,
    /// Whether any of the new ones may decide the exit code.
    pub is_gated: bool,
}

/// How the live mutants compare with the baseline.
#[derive(Default)]
pub struct BaselineChecked {
    pub accepted: usize,
    /// Those of kinds that were not made when it was written.
    pub excused: usize,
    pub new: usize,
    /// Its mutants that have been killed since, or are gone from the source.
    pub stale: usize,
}

/// What the score of a crate's own tests says of them.
pub struct OwnTestsScored {
    /// How many mutants have each status.
    pub statuses: BTreeMap<Status, u64>,
    /// How many of the live ones have been proved equivalent.
    pub equivalent: u64,
    /// Known only from a whole kill matrix.
    pub redundancy: Option<Redundancy>,
}

pub struct Redundancy {
    /// The killed mutants that no other stands for: whichever tests kill these kill the rest.
    pub dominators: u64,
    pub alive: u64,
    /// The names of the tests that kill nothing.
    pub idle: Vec<String>,
    pub twins: Vec<Twin>,
}

/// A test that has just the kills of another.
pub struct Twin {
    pub test: String,
    pub same_as: String,
}

/// One subject's tests, as `#[test]` functions.
pub struct TestsExported<'a> {
    pub source: &'a str,
    pub tests: u64,
    /// A name for their module, as in `search_tree_tests`.
    pub module: &'a str,
    /// Where they have been written. Without a file, they are only here.
    pub file: Option<&'a Path>,
    pub hookup: Hookup,
}

/// How cargo comes to build a file of tests.
pub enum Hookup {
    /// It finds the file by itself, as a test target of this name.
    Target(String),
    /// The crate needs a `mod` line.
    Module {
        /// The file that is to get the line.
        parent: PathBuf,
        /// The inline module of that file in which it must stand, if any.
        inline_module: Option<String>,
        /// What its `#[path]` must say.
        path: String,
    },
}

/// How written tests do when they are built as cargo will build them.
pub struct TestsVerified<'a> {
    pub subject: &'a str,
    /// How each test fails that does so unmutated, by its name.
    pub failed: BTreeMap<&'a str, String>,
    pub mutants: u64,
    pub killed: u64,
    /// The mutants that only the stored suites kill. `None` if those have not been scored.
    pub lost: Option<Vec<&'a Mutant>>,
}

/// The recommended suite of drawn tests, beside the crate's own tests.
#[derive(Default)]
pub struct SuiteBeside {
    /// Those that both have judged.
    pub mutants: u64,
    pub tests: u64,
    pub killed: u64,
    /// Those that a drawn test kills, and no written one.
    pub lost: Vec<Mutant>,
    /// `None` if the crate's own tests could not be scored.
    pub own_tests: Option<u64>,
    pub killed_by_own: u64,
    pub killed_by_either: u64,
}
