//! Runs the real programs on small crates.

mod audit;
mod bad_input;
mod calls;
mod checkers;
mod choices;
mod classes;
mod export;
mod korat;
mod mutation;
mod pruning;
mod published;
mod reduction;
mod sandbox;
mod shapes;
mod shortcuts;
mod subjects;
mod workflow;
