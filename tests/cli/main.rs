//! Runs the real programs on small crates.

mod audit;
mod bad_input;
mod calls;
mod checkers;
mod choices;
mod classes;
mod exchange;
mod export;
mod hard_cases;
mod korat;
mod mutation;
mod own_tests;
mod pruning;
mod published;
mod reduction;
mod reports;
mod sandbox;
mod shapes;
mod shortcuts;
mod strengthen;
mod study;
mod subjects;
mod symbolic;
mod workflow;
