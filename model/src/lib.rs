//! The words of repok as plain types. Internal to repok, with no stable interface.

pub mod cargo;
pub mod change;
pub mod criterion;
pub mod doc;
pub mod error;
pub mod id;
pub mod mutant;
pub mod observed;
pub mod schema;
pub mod settings;
pub mod shard;
pub mod simpler;
pub mod suite;
pub mod symbolic;
pub mod table;
pub mod values;

pub use error::{Error, ErrorKind, Location, Result};
pub use repok_runtime::suite::channel;
pub use repok_runtime::{
    clauses, infect, packing, protocol, rng, script, shortcuts, space, switch, value, wire,
};

/// The mark in the header of a suite database: `rpok` in ASCII.
pub const APPLICATION_ID: u32 = 0x7270_6f6b;

/// How every exported file of tests starts.
pub const EXPORT_MARK: &str = "// Written by repok";

/// Writes a count with thousands separators, as in `3,045,266`.
pub fn grouped(count: u64) -> String {
    let digits = count.to_string();
    let groups: Vec<_> = digits
        .as_bytes()
        .rchunks(3)
        .rev()
        .map(String::from_utf8_lossy)
        .collect();
    groups.join(",")
}

/// Writes a count with its noun, as in `1 test` or `1,200 tests`.
pub fn counted(count: u64, noun: &str) -> String {
    let ending = match (count, noun.ends_with('s')) {
        (1, _) => "",
        (_, true) => "es",
        (_, false) => "s",
    };
    format!("{} {noun}{ending}", grouped(count))
}

/// The text after its byte-order mark, which some editors put first and which takes up no column.
///
/// The parsers of `toml` and `proc_macro2` skip the mark themselves.
pub fn without_bom(text: &str) -> &str {
    text.trim_start_matches('\u{feff}')
}
