//! The words of repok as plain types. Internal to repok, with no stable interface.
//!
//! Nothing here reads a file, starts a process or knows of Rust's syntax. A run meets the modules
//! in about this order:
//!
//! | Module | Its words |
//! |---|---|
//! | [`settings`], [`cargo`], [`shard`] | What the user asks for |
//! | [`values`], [`schema`] | The values that a search finds, and how their bytes are read |
//! | [`suite`], [`criterion`] | Tests, suites, and the rules that reduce them |
//! | [`mutant`], [`observed`] | Mutants, verdicts, and the results that tests compare |
//! | [`finding`] | What is wrong with the code under test, and how much of it was tested |
//! | [`table`] | What a report shows |
//!
//! The types that repok shares with its workers are the runtime's, and are exported again here.
//! Many types are stored in databases, or hashed into ids, by their serde or `Debug` form. To
//! rename or reorder their fields is a change of format.

#![forbid(unsafe_code)]

pub mod cargo;
pub mod change;
pub mod criterion;
pub mod difference;
pub mod error;
pub mod expression;
pub mod finding;
pub mod id;
pub mod mutant;
mod names;
pub mod observed;
pub mod remark;
pub mod schema;
pub mod settings;
pub mod shard;
pub mod suite;
pub mod symbolic;
pub mod table;
mod text;
pub mod values;

pub use error::{Error, ErrorKind, Location, Result};
pub use repok_runtime::drops::FRAGILE;
pub use repok_runtime::suite::channel;
pub use repok_runtime::trial::pack;
pub use repok_runtime::{
    clauses, infect, midrun, packing, protocol, rng, shortcuts, space, switch, value, wire,
};
pub use text::{counted, grouped, without_bom};

/// The mark in the header of a suite database: `rpok` in ASCII.
pub const APPLICATION_ID: u32 = 0x7270_6f6b;

/// How every exported file of tests starts.
pub const EXPORT_MARK: &str = "// Written by repok";
