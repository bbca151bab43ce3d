//! The reasons for which a search cannot promise that it has found every path.

use std::fmt;

/// Why some inputs may have been missed. Reports list them in this order.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Imprecision {
    /// A path came to IR that is not understood, which this names.
    Unsupported(String),
    /// A path called this function, which neither the IR nor the interpreter defines.
    Foreign(String),
    HardQuery,
    Float,
    Digits,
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

impl fmt::Display for Imprecision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sentence = match self {
            Self::Unsupported(what) => &format!("a path ended at `{what}`, which is not supported"),
            Self::Foreign(name) => {
                &format!("a path ended at a call of the foreign function `{name}`")
            }
            Self::HardQuery => "a query was too hard for the solver",
            Self::Float => "a search for floats found none, though there may be some",
            Self::Digits => "the digits that a float is written with stay concrete",
            Self::Hash => "hashes stay concrete",
            Self::Steps => "a path passed its budget of steps, as an endless loop does",
            Self::Memory => "the budget of memory was used up",
            Self::LongPath => "a path was too long to be followed to its end",
            Self::Diverged => "an input did not take the path that it was solved for",
            Self::Queries => {
                "the budget of queries was used up, or they found nothing new for long"
            }
            Self::Stopped => "the search was stopped",
            Self::Text => "a text has at most one character that is not ASCII",
            Self::Aliases => "a weak pointer leads only to objects that were read before it",
            Self::Alternatives => "a length or a list of values has too many alternatives to try",
            Self::Lacking => {
                "an input was left out, because its unread parts did not fit its bounds or its \
                 links"
            }
        };
        f.write_str(sentence)
    }
}
