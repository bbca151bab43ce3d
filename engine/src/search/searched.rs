//! How a search is run, what limits it, and what it reports.

use repok_model::Error;
use repok_model::protocol::Search;
use repok_model::wire::Bytes;
use std::collections::{BTreeMap, BTreeSet};

/// Classes are kept only to be counted and checked, so no more than about this many are.
pub const MAX_CLASSES: usize = 200_000;

/// The ways to search, from the fastest to the slowest.
#[derive(Clone, Copy, Default, PartialEq, PartialOrd)]
pub enum Way {
    /// Prunes, and continues the checker from the read at which a candidate differs from the last.
    #[default]
    Resume,
    /// Prunes, and runs the checker from the top on each candidate.
    Rerun,
    /// Runs the checker on every candidate.
    Unpruned,
}

impl Way {
    pub fn name(self) -> &'static str {
        match self {
            Way::Resume => "resume",
            Way::Rerun => "rerun",
            Way::Unpruned => "unpruned",
        }
    }

    pub(super) fn of(search: &Search) -> Way {
        if search.resumed {
            Way::Resume
        } else if search.pruned {
            Way::Rerun
        } else {
            Way::Unpruned
        }
    }

    pub(super) fn apply_to(self, search: &mut Search) {
        search.pruned = self != Way::Unpruned;
        search.resumed = self == Way::Resume;
    }
}

/// A search stops once it has tried more candidates, or found more values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Caps {
    pub explored: u64,
    pub valid: u64,
}

impl Caps {
    pub const NONE: Caps = Caps::candidates(u64::MAX);

    /// A cap on the candidates alone.
    pub const fn candidates(explored: u64) -> Caps {
        Caps {
            explored,
            valid: u64::MAX,
        }
    }
}

/// What has been spent on a set of values.
#[derive(Clone, Copy, Default)]
pub struct Cost {
    pub explored: u64,
    /// Those of the workers and of this process together.
    pub cpu_seconds: f64,
}

impl std::ops::AddAssign for Cost {
    fn add_assign(&mut self, other: Cost) {
        self.explored += other.explored;
        self.cpu_seconds += other.cpu_seconds;
    }
}

/// All that a search reports, apart from its values.
#[derive(Default)]
pub struct Searched {
    pub cost: Cost,
    pub valid: u64,
    pub diverged: u64,
    pub way: Way,
    /// False if it stopped before the end of its space.
    pub is_complete: bool,
    /// The limit that ended it early, or that left out some of the values which calls make.
    pub stop: Option<Error>,
    /// Whether a limit on size or depth left something out.
    pub is_limited: bool,
    pub contradiction: Option<Contradiction>,
    /// The nodes of the space that the checker has read.
    pub read_nodes: BTreeSet<u32>,
    /// A candidate on which the checker did not return, as a message shows it.
    pub stuck_on: Option<String>,
    /// What the goal asks for, or else the classes of `--prune-by`.
    pub answers: BTreeSet<Bytes>,
    /// A digest of the segments into which it was cut for shards.
    pub cut: String,
    /// How many values each segment has, if it has any.
    pub segments: BTreeMap<u32, u64>,
}

/// A valid value of which a declared fact does not hold.
pub struct Contradiction {
    /// The position of the fact in the search's shortcuts.
    pub fact: usize,
    pub value: String,
}
