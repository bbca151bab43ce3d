//! Reads a crate with syn, and edits its text by spans. Internal to repok, with no stable interface.
//!
//! Nothing here has the compiler's knowledge of types. Where an edit turns out not to compile, the
//! compiler's errors roll it back: see [`patch`].

pub mod calls;
pub mod cfg;
pub mod outline;
pub mod patch;
pub mod scaffold;
pub mod syntax;
pub mod ty;

mod items;
mod load;
mod parse;
mod resolve;

pub use items::*;
pub use load::{Files, Target};
pub use resolve::{Namespace, Resolved};

/// The name by which generated code refers to the runtime.
pub const RUNTIME: &str = "__repok";
