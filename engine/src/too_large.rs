//! The errors for a scope that is too large.

use repok_model::{Error, ErrorKind};

const HELP: &str =
    "lower --scope, leave it out to have one chosen, or narrow some fields with --bound";

/// Refuses work before it begins.
pub fn too_large(message: String) -> Error {
    Error::new(ErrorKind::TooLarge, message).help(HELP)
}

/// Stops a search that had begun.
pub fn past_limit(message: String) -> Error {
    Error::new(ErrorKind::Incomplete, message).help(HELP)
}
