//! Mutants, and what suites make of them.

use crate::Location;
use crate::id::MutantId;
use crate::protocol::Fault;

#[derive(Clone, Debug, PartialEq)]
pub struct Mutant {
    pub id: MutantId,
    pub location: Location,
    pub function: String,
    pub operator: String,
    pub original: String,
    pub replacement: String,
}

/// The best for a suite comes first.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub enum Status {
    Killed,
    Timeout,
    Crashed,
    Alive,
    Unreached,
    /// It does not compile.
    Unviable,
    /// `cfg` removes its code.
    Inactive,
    /// It cannot share the build with the others, and may or may not compile alone.
    Skipped,
}

impl Status {
    pub fn of(fault: &Fault) -> Status {
        match fault {
            Fault::Steps | Fault::Wall => Status::Timeout,
            Fault::Stack | Fault::Crash { .. } => Status::Crashed,
            Fault::Panic { .. } | Fault::Checker { .. } | Fault::Postcondition | Fault::Differs => {
                Status::Killed
            }
        }
    }

    pub fn named(name: &str) -> Option<Status> {
        use Status::*;
        [
            Killed, Timeout, Crashed, Alive, Unreached, Unviable, Inactive, Skipped,
        ]
        .into_iter()
        .find(|own| own.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Killed => "killed",
            Status::Timeout => "timeout",
            Status::Crashed => "crashed",
            Status::Alive => "alive",
            Status::Unreached => "unreached",
            Status::Unviable => "unviable",
            Status::Inactive => "inactive",
            Status::Skipped => "skipped",
        }
    }

    pub fn is_killed(self) -> bool {
        matches!(self, Status::Killed | Status::Timeout | Status::Crashed)
    }

    pub fn is_alive(self) -> bool {
        matches!(self, Status::Alive | Status::Unreached)
    }
}

impl Mutant {
    /// Where its original stands in the text of its file. `None` if the text has changed.
    pub fn range_in(&self, text: &str) -> Option<std::ops::Range<usize>> {
        let before: usize = text
            .split_inclusive('\n')
            .take((self.location.line as usize).checked_sub(1)?)
            .map(str::len)
            .sum();
        let line = crate::without_bom(&text[before..]);
        let start = text.len() - line.len()
            + line
                .char_indices()
                .nth((self.location.column as usize).checked_sub(1)?)?
                .0;
        text[start..]
            .starts_with(&self.original)
            .then(|| start..start + self.original.len())
    }

    /// The text of its file with the change made. Other lines keep their numbers.
    pub fn applied(&self, text: &str) -> Option<String> {
        let (at, lines) = (self.range_in(text)?, |code: &str| {
            code.matches('\n').count()
        });
        let padding = "\n".repeat(lines(&self.original).saturating_sub(lines(&self.replacement)));
        Some(
            [
                &text[..at.start],
                &self.replacement,
                &padding,
                &text[at.end..],
            ]
            .concat(),
        )
    }

    /// The lines of its original.
    pub fn lines(&self) -> std::ops::RangeInclusive<u32> {
        self.location.line..=self.location.line + self.original.matches('\n').count() as u32
    }
}

/// A file, with its mutants as all suites together have judged them.
pub struct JudgedFile {
    pub path: String,
    /// Empty if it is not known.
    pub text: String,
    pub mutants: Vec<JudgedMutant>,
}

pub struct JudgedMutant {
    pub mutant: Mutant,
    pub status: Status,
    /// The id of a test that kills it, and that test in words.
    pub killer: Option<(String, String)>,
}

/// What counts as a kill.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Oracle {
    /// A broken contract, or a result or state that differs from the original's.
    Result,
    /// A panic, a crash, a hang, or a broken checker or postcondition.
    Contract,
}

impl Oracle {
    pub fn named(name: &str) -> Option<Oracle> {
        [Oracle::Result, Oracle::Contract]
            .into_iter()
            .find(|own| own.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Oracle::Result => "result",
            Oracle::Contract => "contract",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub mutant: MutantId,
    pub status: Status,
    /// A test that kills it.
    pub test: Option<u64>,
}

/// One suite, scored.
#[derive(Clone, Debug)]
pub struct Score {
    pub oracle: Oracle,
    pub verdicts: Vec<Verdict>,
    /// For a reduced suite: the kills of each random suite of its size.
    pub draws: Vec<u64>,
    /// If it has only the mutants of one shard.
    pub shard: Option<crate::shard::Shard>,
    /// Every kill by every test, if those are known. Any other pair passes.
    pub matrix: Option<Vec<Verdict>>,
}

impl Score {
    pub fn new(oracle: Oracle, verdicts: Vec<Verdict>, matrix: Option<Vec<Verdict>>) -> Score {
        Score {
            oracle,
            verdicts,
            draws: Vec::new(),
            shard: None,
            matrix,
        }
    }

    /// Adds the mutants of another shard.
    pub fn join(&mut self, other: Score) {
        self.verdicts.extend(other.verdicts);
        self.draws
            .iter_mut()
            .zip(other.draws)
            .for_each(|(own, more)| *own = own.saturating_add(more));
        self.matrix = self
            .matrix
            .take()
            .zip(other.matrix)
            .map(|(own, more)| [own, more].concat());
    }

    pub fn count(&self, is: impl Fn(Status) -> bool) -> u64 {
        self.verdicts
            .iter()
            .filter(|verdict| is(verdict.status))
            .count() as u64
    }
}

/// The mutants killed by random suites of one size: their mean, and the range that holds 95% of the draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    pub mean: f64,
    pub low: u64,
    pub high: u64,
}

impl Baseline {
    pub fn of(mut kills: Vec<u64>) -> Option<Baseline> {
        kills.sort_unstable();
        let outside = kills.len() / 40;
        let (&low, &high) = (kills.get(outside)?, kills.iter().nth_back(outside)?);
        Some(Baseline {
            mean: kills.iter().sum::<u64>() as f64 / kills.len() as f64,
            low,
            high,
        })
    }
}

#[test]
fn the_range_leaves_out_one_draw_in_forty_at_each_end() {
    assert_eq!(
        Baseline::of((1..=40).rev().collect()),
        Some(Baseline {
            mean: 20.5,
            low: 2,
            high: 39
        })
    );
    assert_eq!(Baseline::of(Vec::new()), None);
}
