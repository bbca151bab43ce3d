//! Runs the real programs on small crates.

mod bad_input;
mod export;
mod mutation;
mod pruning;
mod published;
mod reduction;
mod sandbox;
mod subjects;
mod workflow;
