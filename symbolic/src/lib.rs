//! Concolic execution of a program's LLVM IR. Internal to repok, with no stable interface.
//!
//! Text goes in and tapes come out: it reads no file and starts no process. The program takes its inputs, and tells what
//! it does, through the hooks of `runtime/src/symbolic.rs`.

mod inputs;
mod ir;
mod machine;
mod memory;
mod search;
mod solver;
mod term;

#[cfg(test)]
mod tests;

pub use inputs::Parameter;
pub use machine::{Ending, Program};
pub use search::{Exploration, Path, explore, separate};

/// The longest IR that is read.
pub const LONGEST_IR: u64 = 512 << 20;

/// Why some inputs may have been missed.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Imprecision {
    Unsupported(String),
    Foreign(String),
    HardQuery,
    Float,
    Hash,
    Steps,
    Memory,
    LongPath,
    Diverged,
    Queries,
    Stopped,
    Text,
    Aliases,
    Alternatives,
    Lacking,
}

impl std::fmt::Display for Imprecision {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str(match self {
            Imprecision::Unsupported(what) => {
                return write!(f, "a path ended at `{what}`, which is not supported");
            }
            Imprecision::Foreign(name) => {
                return write!(f, "a path ended at a call of the foreign function `{name}`");
            }
            Imprecision::HardQuery => "a query was too hard for the solver",
            Imprecision::Float => "floats stay concrete",
            Imprecision::Hash => "hashes stay concrete",
            Imprecision::Steps => "a path passed its budget of steps, as an endless loop does",
            Imprecision::Memory => "the budget of memory was used up",
            Imprecision::LongPath => "a path was too long to be followed to its end",
            Imprecision::Diverged => "an input did not take the path that it was solved for",
            Imprecision::Queries => "the budget of queries was used up, or they found nothing new for long",
            Imprecision::Stopped => "the search was stopped",
            Imprecision::Text => "a text has at most one character that is not ASCII",
            Imprecision::Aliases => "a weak pointer leads only to objects that were read before it",
            Imprecision::Lacking => {
                "an input was left out, because its unread parts did not fit its bounds or its links"
            }
            Imprecision::Alternatives => "a length or a list of values has too many alternatives to try",
        })
    }
}
