//! This crate's own text, which repok builds with the user's toolchain.

/// The runtime is no dependency here. The compiler is handed the very one that the worker has.
pub const MANIFEST: &str = r#"[package]
name = "repok-threads"
edition = "2024"

[features]
default = ["scheduled"]
scheduled = []

[dependencies]
shuttle = { version = "=0.9.12" }

[workspace]
"#;

macro_rules! sources {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below `src`, and its text.
pub const SOURCES: &[(&str, &str)] = sources![
    "directing.rs",
    "facade/atomic.rs",
    "facade/locks.rs",
    "facade/mod.rs",
    "facade/mpsc.rs",
    "facade/thread.rs",
    "glue.rs",
    "judging.rs",
    "lib.rs",
    "schedules.rs",
    "stage.rs",
];

#[test]
fn a_working_copy_gets_the_shuttle_that_is_checked_here() {
    let mut lines = MANIFEST.lines();
    let asked = lines.find(|line| line.starts_with("shuttle")).unwrap();
    assert!(include_str!("../Cargo.toml").contains(asked.trim_end_matches(" }")));
}
