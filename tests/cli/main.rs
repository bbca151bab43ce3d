//! Runs the real programs on small crates.

mod bad_input;
mod calls;
mod checkers;
mod export;
mod korat;
mod mutation;
mod pruning;
mod published;
mod reduction;
mod sandbox;
mod shapes;
mod subjects;
mod workflow;
