//! How a crate's own tests did against its mutants, for the page and for a pull request.

use crate::scores::count;
use repok_model::cargo::CARGO;
use repok_model::mutant::{JudgedFile, Mutant, Status};
use repok_model::table::Table;
use repok_model::{counted, grouped};
use std::collections::{BTreeMap, HashMap};

/// The most characters of each side of a survivor's change.
const WIDEST_CODE: usize = 60;
/// In a list that has no room for all, no function takes more lines, so that it does not crowd out the others.
const LINES_PER_FUNCTION: usize = 3;

pub struct CrateScore {
    pub subject: String,
    /// What narrowed the mutants, as in `file=src/a.rs in-diff`.
    pub narrowed_by: String,
    pub tests: u64,
    pub statuses: BTreeMap<Status, u64>,
    /// Those with survivors, in the order of the source.
    pub functions: Vec<Function>,
}

pub struct Function {
    pub file: String,
    pub name: String,
    pub killed: u64,
    pub survivors: Vec<Survivor>,
}

pub struct Survivor {
    pub mutant: Mutant,
    pub status: Status,
}

/// The survivors of one function that a list has room for.
pub struct Listed<'a> {
    pub function: &'a Function,
    pub survivors: Vec<&'a Survivor>,
}

/// A list of survivors that is cut to a length.
pub struct Excerpt<'a> {
    pub functions: Vec<Listed<'a>>,
    /// The number of survivors that it has no room for.
    pub left_out: u64,
}

/// Whether a table of scores has any of a crate's own tests.
pub fn are_scored(scores: &Table) -> bool {
    scores
        .rows
        .iter()
        .any(|row| scores.text(row, "suite") == CARGO)
}

/// The statuses come from `verdicts`, since those in `files` count the kills of generated suites too.
pub fn scores(scores: &Table, verdicts: &Table, files: &[JudgedFile]) -> Vec<CrateScore> {
    let mut crates = Vec::new();
    for row in scores
        .rows
        .iter()
        .filter(|row| scores.text(row, "suite") == CARGO)
    {
        let suite = scores.cell(row, "suite_id");

        let mut by_mutant = HashMap::new();
        let mut statuses = BTreeMap::new();
        for verdict in verdicts
            .rows
            .iter()
            .filter(|verdict| verdicts.cell(verdict, "suite_id") == suite)
        {
            let status =
                Status::named(&verdicts.text(verdict, "status")).unwrap_or(Status::Skipped);
            by_mutant.insert(verdicts.text(verdict, "mutant"), status);
            *statuses.entry(status).or_default() += 1;
        }

        crates.push(CrateScore {
            subject: scores.text(row, "subject"),
            narrowed_by: scores.text(row, "bounds"),
            tests: count(scores, row, "tests"),
            statuses,
            functions: files
                .iter()
                .flat_map(|file| functions_with_survivors(file, &by_mutant))
                .collect(),
        });
    }
    crates
}

fn functions_with_survivors(
    file: &JudgedFile,
    statuses: &HashMap<String, Status>,
) -> Vec<Function> {
    let mut functions = Vec::new();
    let mut positions = HashMap::new();
    for mutant in file.mutants.iter().map(|judged| &judged.mutant) {
        let Some(&status) = statuses.get(&mutant.id.0) else {
            continue;
        };

        let position = *positions.entry(&mutant.function).or_insert_with(|| {
            let name = mutant.function.clone();
            functions.push(Function {
                file: file.path.clone(),
                name,
                killed: 0,
                survivors: Vec::new(),
            });
            functions.len() - 1
        });
        if status.is_killed() {
            functions[position].killed += 1;
        } else if status.is_alive() {
            functions[position].survivors.push(Survivor {
                mutant: mutant.clone(),
                status,
            });
        }
    }

    functions.retain(|function| !function.survivors.is_empty());
    functions
}

impl CrateScore {
    pub fn killed(&self) -> u64 {
        self.count(Status::is_killed)
    }

    pub fn survived(&self) -> u64 {
        self.count(Status::is_alive)
    }

    /// The mutants that the score is out of.
    pub fn judged(&self) -> u64 {
        self.killed() + self.survived()
    }

    /// `None` if no mutant was judged.
    pub fn percent(&self) -> Option<String> {
        (self.judged() > 0).then(|| crate::digits::percent(self.killed(), self.judged()))
    }

    /// Survivors on at most `lines` lines. A function that no test reaches takes one line for all of its own.
    pub fn excerpt(&self, lines: usize) -> Excerpt<'_> {
        let needed: usize = self.functions.iter().map(Function::lines).sum();
        let share = if needed <= lines {
            lines
        } else {
            LINES_PER_FUNCTION
        };

        let mut excerpt = Excerpt {
            functions: Vec::new(),
            left_out: self.survived(),
        };
        let mut room = lines;
        for function in &self.functions {
            let taken = function.lines().min(share).min(room);
            if taken == 0 {
                break;
            }
            room -= taken;

            let count = if function.is_unreached() {
                function.survivors.len()
            } else {
                taken
            };
            excerpt.left_out -= count as u64;
            excerpt.functions.push(Listed {
                function,
                survivors: function.most_telling(count),
            });
        }
        excerpt
    }

    fn count(&self, is_counted: fn(Status) -> bool) -> u64 {
        self.statuses
            .iter()
            .filter(|(status, _)| is_counted(**status))
            .map(|(_, count)| count)
            .sum()
    }
}

impl Function {
    /// Whether no test enters it.
    pub fn is_unreached(&self) -> bool {
        self.killed == 0
            && self
                .survivors
                .iter()
                .all(|survivor| survivor.status == Status::Unreached)
    }

    pub fn survived(&self) -> u64 {
        self.survivors.len() as u64
    }

    fn lines(&self) -> usize {
        if self.is_unreached() {
            1
        } else {
            self.survivors.len()
        }
    }

    /// Some survivors, in the order of the source. Those that tests run through are preferred: coverage shows the others.
    fn most_telling(&self, count: usize) -> Vec<&Survivor> {
        let mut survivors: Vec<&Survivor> = self.survivors.iter().collect();
        survivors.sort_by_key(|survivor| survivor.is_unreached());
        survivors.truncate(count);
        survivors.sort_by_key(|survivor| &survivor.mutant.location);
        survivors
    }
}

impl Listed<'_> {
    /// As in `3 of 20 survivors`. `None` if all are listed.
    pub fn share(&self) -> Option<String> {
        let listed = self.survivors.len() as u64;
        let all = self.function.survived();
        (listed < all).then(|| format!("{} of {}", grouped(listed), counted(all, "survivor")))
    }
}

impl Survivor {
    pub fn change(&self) -> crate::Change {
        crate::Change::of(&self.mutant, WIDEST_CODE)
    }

    pub fn is_unreached(&self) -> bool {
        self.status == Status::Unreached
    }
}
