//! Reads a crate with syn, and edits its text by spans. Internal to repok, with no stable
//! interface.
//!
//! - To read: [`Crate::load`] lists a crate's items. [`Crate::resolve`] finds the item that a path
//!   names, [`Crate::lower`] the type that some syntax means, and [`calls`] who may call whom.
//! - To edit: a [`scaffold::Editor`] collects edits in a [`patch::Patch`], which gives the new
//!   text.
//!
//! The crate opens no file itself, expands macros only to [list items](Crate::expand_macros), and
//! has none of the compiler's knowledge of types. So an edit may turn out not to compile. The
//! compiler's errors then roll it back: see [`patch`].

#![forbid(unsafe_code)]

pub mod calls;
pub mod cfg;
pub mod changed;
pub mod outline;
pub mod patch;
pub mod scaffold;
pub mod syntax;
pub mod test_changes;
pub mod ty;

mod file;
mod ids;
mod items;
mod krate;
mod load;
mod lowering;
mod macro_rules;
mod macros;
mod old_syntax;
mod parse;
mod resolve;
mod template;
mod type_names;
mod unread;

pub use file::{File, normalized};
pub use ids::{FileId, FunctionId, ImplId, MacroCodeId, ModuleId, ROOT, TypeId};
pub use items::{
    Constant, Declaration, FieldDef, Function, Impl, MacroCode, MacroItem, MacroPart, Module,
    Resolved, TestFunction, TypeBody, TypeDef, VariantDef,
};
pub use krate::Crate;
pub use load::{Files, Target};
pub use resolve::Namespace;
pub use unread::{Unread, UnreadCode};

/// The name by which generated code refers to the runtime.
pub const RUNTIME: &str = "__repok";
/// The same for the crate that schedules threads.
pub const THREADS: &str = "__repok_threads";
