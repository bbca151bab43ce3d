//! This crate's own text, which repok compiles with the user's toolchain.

macro_rules! sources {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below `src`, and its text.
pub const SOURCES: &[(&str, &str)] = sources![
    "arena.rs",
    "global.rs",
    "infect.rs",
    "lib.rs",
    "observe.rs",
    "panics.rs",
    "probe.rs",
    "protocol.rs",
    "read.rs",
    "rng.rs",
    "route.rs",
    "search/candidate.rs",
    "search/estimate.rs",
    "search/mod.rs",
    "search/shadow.rs",
    "shape.rs",
    "space.rs",
    "steps.rs",
    "switch.rs",
    "sys.rs",
    "trial.rs",
    "wire.rs",
    "worker/batch.rs",
    "worker/generate.rs",
    "worker/mod.rs",
    "worker/supervisor.rs",
];
