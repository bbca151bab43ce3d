//! Mutants, and what suites make of them.

use crate::error::Location;
use crate::id::MutantId;
use crate::protocol::Fault;
use crate::remark::Remark;
use crate::shard::Shard;
use crate::text::without_bom;
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::ops::{Range, RangeInclusive};

/// The code with one small change: at `location`, `replacement` stands for the text `original`.
#[derive(Clone, Debug, PartialEq)]
pub struct Mutant {
    pub id: MutantId,
    pub location: Location,
    pub function: String,
    pub operator: String,
    pub original: String,
    pub replacement: String,
}

impl Mutant {
    /// Where its original stands in the text of its file. `None` if the text has changed.
    pub fn range_in(&self, text: &str) -> Option<Range<usize>> {
        let lines_before = (self.location.line as usize).checked_sub(1)?;
        let chars_before = (self.location.column as usize).checked_sub(1)?;

        let lines = text.split_inclusive('\n');
        let line_start: usize = lines.take(lines_before).map(str::len).sum();
        let rest = without_bom(&text[line_start..]);
        let (offset, _) = rest.char_indices().nth(chars_before)?;

        let start = text.len() - rest.len() + offset;
        let is_there = text[start..].starts_with(&self.original);
        is_there.then(|| start..start + self.original.len())
    }

    /// The text of its file with the change made. Other lines keep their numbers.
    pub fn applied(&self, text: &str) -> Option<String> {
        let range = self.range_in(text)?;
        let lost_lines = line_breaks(&self.original).saturating_sub(line_breaks(&self.replacement));
        let padding = "\n".repeat(lost_lines);

        let before = &text[..range.start];
        let after = &text[range.end..];
        Some([before, &self.replacement, &padding, after].concat())
    }

    /// The line and the column that follow its original.
    pub fn end(&self) -> (u32, u32) {
        let column = match self.original.rsplit_once('\n') {
            Some((_, last_line)) => 1 + last_line.chars().count() as u32,
            None => self.location.column + self.original.chars().count() as u32,
        };
        (*self.lines().end(), column)
    }

    /// The lines of its original.
    pub fn lines(&self) -> RangeInclusive<u32> {
        let first = self.location.line;
        first..=first + line_breaks(&self.original) as u32
    }
}

fn line_breaks(code: &str) -> usize {
    code.matches('\n').count()
}

/// What became of a mutant. The best for a suite comes first, so the least of several statuses is
/// what their suites achieve together.
///
/// The database's view `mutants` spells out the same order, so a change here needs a new format.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Status {
    Killed,
    Timeout,
    Crashed,
    /// It dies in some runs and lives in others, and so counts as neither.
    Unsteady,
    /// Tests ran its code, and none noticed.
    Alive,
    /// No test ran its code.
    Unreached,
    /// It does not compile.
    Unviable,
    /// `cfg` removes its code.
    Inactive,
    /// It cannot share the build with the others, and may or may not compile alone.
    Skipped,
}

impl Status {
    const ALL: [Status; 9] = [
        Status::Killed,
        Status::Timeout,
        Status::Crashed,
        Status::Unsteady,
        Status::Alive,
        Status::Unreached,
        Status::Unviable,
        Status::Inactive,
        Status::Skipped,
    ];

    /// The status of a mutant that makes a test fail in this way.
    pub fn of(fault: &Fault) -> Status {
        match fault {
            Fault::Steps | Fault::Wall => Status::Timeout,
            Fault::Stack | Fault::Crash { .. } | Fault::Forbidden => Status::Crashed,
            Fault::DroppedTwice
            | Fault::Leak
            | Fault::Panic { .. }
            | Fault::Checker { .. }
            | Fault::Postcondition
            | Fault::Differs => Status::Killed,
        }
    }

    pub fn named(name: &str) -> Option<Status> {
        Status::ALL.into_iter().find(|status| status.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Status::Killed => "killed",
            Status::Timeout => "timeout",
            Status::Crashed => "crashed",
            Status::Unsteady => "unsteady",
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
    pub killer: Option<Killer>,
}

/// A test that kills a mutant.
pub struct Killer {
    pub id: String,
    /// The test in words.
    pub description: String,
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
            .find(|oracle| oracle.name() == name)
    }

    pub fn name(self) -> &'static str {
        match self {
            Oracle::Result => "result",
            Oracle::Contract => "contract",
        }
    }
}

/// What one suite made of one mutant.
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
    /// For a reduced suite: the sum, over its kills, of how many of its tests it takes to make each.
    pub kill_positions: Option<u64>,
    /// The shard whose mutants it has, if it does not have all.
    pub shard: Option<Shard>,
    /// Every kill by every test, if those are known. Any other pair passes.
    pub matrix: Option<Vec<Verdict>>,
    /// On each mutant that a crate's own tests leave alive.
    pub remarks: BTreeMap<MutantId, Remark>,
}

impl Score {
    pub fn new(oracle: Oracle, verdicts: Vec<Verdict>, matrix: Option<Vec<Verdict>>) -> Score {
        Score {
            oracle,
            verdicts,
            draws: Vec::new(),
            kill_positions: None,
            shard: None,
            matrix,
            remarks: BTreeMap::new(),
        }
    }

    /// Adds the mutants of another shard.
    pub fn join(&mut self, other: Score) {
        self.verdicts.extend(other.verdicts);
        self.remarks.extend(other.remarks);
        for (kills, more) in self.draws.iter_mut().zip(other.draws) {
            *kills = kills.saturating_add(more);
        }

        let positions = self.kill_positions.zip(other.kill_positions);
        self.kill_positions = positions.map(|(ours, theirs)| ours.saturating_add(theirs));

        // Half a matrix would pass for a whole one in which the other mutants survive.
        match (&mut self.matrix, other.matrix) {
            (Some(matrix), Some(more)) => matrix.extend(more),
            _ => self.matrix = None,
        }
    }

    /// The number of mutants whose status is a wanted one.
    pub fn count(&self, is_wanted: impl Fn(Status) -> bool) -> u64 {
        let verdicts = self.verdicts.iter();
        verdicts.filter(|verdict| is_wanted(verdict.status)).count() as u64
    }
}

/// The kills of random suites of one size: their mean, and the range that holds 95% of the draws.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Baseline {
    pub mean: f64,
    pub low: u64,
    pub high: u64,
}

impl Baseline {
    /// `kills` has those of each draw. `None` if there are no draws.
    pub fn of(mut kills: Vec<u64>) -> Option<Baseline> {
        kills.sort_unstable();
        let outside_each_end = kills.len() / 40;
        Some(Baseline {
            low: *kills.get(outside_each_end)?,
            high: *kills.iter().nth_back(outside_each_end)?,
            mean: kills.iter().sum::<u64>() as f64 / kills.len() as f64,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_range_leaves_out_one_draw_in_forty_at_each_end() {
        let expected = Baseline {
            mean: 20.5,
            low: 2,
            high: 39,
        };
        assert_eq!(Baseline::of((1..=40).rev().collect()), Some(expected));
        assert_eq!(Baseline::of(Vec::new()), None);
    }
}
