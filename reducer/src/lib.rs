//! Sorts tests into classes, and picks reduced suites from them. Internal to repok, with no stable interface.
//!
//! It is pure: no files and no processes. A suite is never listed unless it has to be. The classes of a
//! product of parameters are products too, so their sizes are arithmetic and any test can be computed.

mod classes;
mod contents;
mod cover;
mod held_out;
mod kills;
mod permutation;
mod selection;
mod traces;

pub use classes::{Classes, Facts, ParameterFacts};
pub use contents::{Contents, unmatched_keys};
pub use cover::{Covered, cover};
pub use held_out::held_out;
pub use kills::Kills;
pub use permutation::Shuffled;
pub use selection::Selection;
pub use traces::signature;

/// The most tests or classes that are ever held in a list.
pub const MAX_LISTED: u64 = 64_000_000;

fn check_listable(count: u64, what: &str) -> repok_model::Result<()> {
    if count <= MAX_LISTED {
        return Ok(());
    }
    let (count, most) = (
        repok_model::grouped(count),
        repok_model::grouped(MAX_LISTED),
    );
    Err(repok_model::Error::usage(format!(
        "this would list {count} {what}, and the limit is {most}"
    ))
    .help("use a smaller scope, or one of the checker's criteria on the full suite"))
}

#[cfg(test)]
mod tests;
