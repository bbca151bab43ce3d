//! The parts of a crate that could not be read.

use repok_model::Location;
use std::fmt;

pub struct Unread {
    /// That of the `mod` item, or of the macro's call.
    pub location: Location,
    pub code: UnreadCode,
}

/// It is displayed as the reason why it was not read.
pub enum UnreadCode {
    /// A module whose file could not be opened.
    Module { name: String },
    /// The file that an `include!` names.
    Included,
    /// What stands in the call of a macro that may write functions.
    InMacro { name: String },
}

impl fmt::Display for UnreadCode {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            UnreadCode::Module { name } => write!(
                f,
                "the file of module `{name}` is missing, outside the workspace or used twice"
            ),
            UnreadCode::Included => write!(f, "the code inside `include!` is not read"),
            UnreadCode::InMacro { name } => write!(f, "the code inside `{name}!` is not read"),
        }
    }
}
