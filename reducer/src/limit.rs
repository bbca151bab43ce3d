//! The limit on how many tests or classes are held in memory at once.

use repok_model::{Error, Result, grouped};

/// The most tests or classes that are ever held in a list.
pub const MAX_LISTED: u64 = 64_000_000;

/// Fails if `count` things are too many to list. `noun` is their name, in the plural.
pub(crate) fn check_listable(count: u64, noun: &str) -> Result<()> {
    if count <= MAX_LISTED {
        return Ok(());
    }

    let count = grouped(count);
    let limit = grouped(MAX_LISTED);
    let message = format!("this would list {count} {noun}, and the limit is {limit}");
    Err(Error::usage(message)
        .help("use a smaller scope, or one of the checker's criteria on the full suite"))
}
