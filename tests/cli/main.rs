//! Runs the real programs on small crates.
//!
//! Nearly all of a test's time goes to the compiler, so the tests come in three tiers:
//!
//! | Tier | How a test is marked | What runs it |
//! |---|---|---|
//! | quick | not at all | `cargo test --workspace` |
//! | slow | `#[ignore]`, with the reason | `.ci/run`, and `cargo xtask test` |
//! | long | `#[ignore]`, in a module that is named `long` | only `cargo xtask test` |

mod arguments;
mod audit;
mod bad_input;
mod builds;
mod calls;
mod certain_panics;
mod checkers;
mod choices;
mod classes;
mod compare;
mod confinement;
mod contract;
mod coverage;
mod criteria;
mod damage;
mod docs;
mod durability;
mod exchange;
mod export;
mod floats;
mod from_tests;
mod gates;
mod hard_cases;
mod korat;
mod languages;
mod limits;
mod macros;
mod meaning;
mod mutation;
mod own_tests;
mod progress;
mod pruning;
mod published;
mod readme;
mod recommended;
mod reduction;
mod reports;
mod sandbox;
mod shapes;
mod shards;
mod shortcuts;
mod state;
mod strengthen;
mod study;
mod subjects;
mod survivors;
mod symbolic;
mod threads;
mod unnamed;
mod workflow;
mod workspaces;
mod writing;
