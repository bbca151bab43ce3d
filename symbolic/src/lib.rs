//! Concolic execution of a program's LLVM IR. Internal to repok, with no stable interface.
//!
//! Text goes in and tapes come out: this crate reads no file and starts no process. It knows
//! nothing of how Rust lays values out either. The program builds its own inputs from numbers that
//! it asks for, and tells what it does, through the *hooks* of `runtime/src/symbolic.rs`.
//!
//! # From IR to a new tape
//!
//! Take this routine, compiled with its worker and the standard library into one text of IR:
//!
//! ```text
//! fn fee(age: u8) -> u8 { if age > 64 { 0 } else { 10 } }
//! ```
//!
//! 1. **Index the text** (`ir`). [`Program::new`] only notes where each function and global is. A
//!    function is compiled to simple instructions when it is first called, so most never are.
//! 2. **Make an input** (`inputs`). An *assignment* gives values to the variables and choices of
//!    an input. The first is empty, so `age` gets its default, 0. From the assignment comes a
//!    *feed*: the answers that the hooks will give, and the same numbers written as a tape.
//! 3. **Run it** (`machine`, `memory`). Each value has concrete bits. One that depends on the
//!    input also has a *term* (`term`), which says how. The comparison has the bits 0 and the term
//!    `64 < age`. The bits decide the branch, and the run notes that `64 < age` did not hold.
//! 4. **Record the path** (`search`). The conditions of all runs form a tree. Beside each one
//!    that a run met, its opposite becomes an *open* node: here, `64 < age` holding.
//! 5. **Flip a branch** (`search`, `solver`). The search picks an open node, and asks for values
//!    that meet every condition from the root down to it. The solver turns those terms into a
//!    circuit for a SAT solver, and makes the answer as small as it can: `age = 65`.
//! 6. **Go round again.** That answer is the next assignment. Its run takes a new path, so its
//!    tape joins the results. The search ends when no node is open or its budget is spent.
//!
//! [`explore`] runs this loop to find the paths of a routine. [`separate`] runs it on the original
//! and a mutant together, to find an input on which they differ, and [`separate_versions`] on two
//! programs. [`vary`] starts it from given tests.
//!
//! # What can be trusted
//!
//! The text of IR is not stable, and not everything can be solved for. Whatever is not understood
//! ends the path or stays concrete, and is reported as an [`Imprecision`]; no text makes this crate
//! panic. A tape is only a proposal, which the caller confirms by running it natively.
//!
//! Every budget counts work and not time, so the same program and seed give the same tapes.

#![forbid(unsafe_code)]

mod imprecision;
mod inputs;
mod ir;
mod machine;
mod memory;
mod search;
mod solver;
mod term;

#[cfg(test)]
mod tests;

pub use imprecision::Imprecision;
pub use inputs::Parameter;
pub use machine::{Ending, Program};
pub use search::{Exploration, Path, Prover, explore, separate, separate_versions, vary};

/// The longest IR that is read, in bytes.
pub const LONGEST_IR: u64 = 512 << 20;
