//! This crate's own text, which repok compiles with the user's toolchain.

macro_rules! sources {
    ($($path:literal),* $(,)?) => { &[$(($path, include_str!($path))),*] };
}

/// Each file's path below `src`, and its text.
pub const SOURCES: &[(&str, &str)] = sources![
    "allocator.rs",
    "block.rs",
    "changing.rs",
    "clauses.rs",
    "concurrent.rs",
    "drops.rs",
    "ending.rs",
    "global.rs",
    "infect.rs",
    "journal.rs",
    "lib.rs",
    "memory/heap.rs",
    "memory/mod.rs",
    "memory/shadow.rs",
    "midrun.rs",
    "observe/impls.rs",
    "observe/mod.rs",
    "observe/tag.rs",
    "packing.rs",
    "panics.rs",
    "probe/decision.rs",
    "probe/detail.rs",
    "probe/mod.rs",
    "protocol/batch.rs",
    "protocol/mod.rs",
    "protocol/process.rs",
    "protocol/reach.rs",
    "protocol/search.rs",
    "protocol/threads.rs",
    "read.rs",
    "reject.rs",
    "resume/mod.rs",
    "resume/returns.rs",
    "resume/stacks.rs",
    "rng.rs",
    "route.rs",
    "running.rs",
    "search/candidate/cells.rs",
    "search/candidate/choices.rs",
    "search/candidate/dial.rs",
    "search/candidate/encode.rs",
    "search/candidate/links.rs",
    "search/candidate/mod.rs",
    "search/candidate/narrow/facts.rs",
    "search/candidate/narrow/limits.rs",
    "search/candidate/narrow/listed.rs",
    "search/candidate/narrow/mod.rs",
    "search/candidate/narrow/parts.rs",
    "search/candidate/narrow/tight.rs",
    "search/candidate/narrow/window.rs",
    "search/candidate/plan.rs",
    "search/candidate/reads.rs",
    "search/estimate.rs",
    "search/mod.rs",
    "search/patience.rs",
    "search/run.rs",
    "search/sample.rs",
    "search/sweep.rs",
    "search/task.rs",
    "search/units.rs",
    "shape/collections.rs",
    "shape/interpreted.rs",
    "shape/lent.rs",
    "shape/made.rs",
    "shape/mod.rs",
    "shape/plain.rs",
    "shape/pointers.rs",
    "shortcuts.rs",
    "space/mod.rs",
    "space/numbering.rs",
    "space/tapes.rs",
    "statics.rs",
    "steps.rs",
    "suite/channel.rs",
    "suite/constant.rs",
    "suite/probe.rs",
    "suite/root.rs",
    "suite/steps.rs",
    "suite/switch.rs",
    "switch.rs",
    "symbolic.rs",
    "sys.rs",
    "sys/confinement.rs",
    "threads.rs",
    "trial.rs",
    "valgrind.rs",
    "value/identity.rs",
    "value/measure.rs",
    "value/mod.rs",
    "value/parse.rs",
    "wire.rs",
    "worker/apart.rs",
    "worker/batch.rs",
    "worker/branches.rs",
    "worker/dedup.rs",
    "worker/generate.rs",
    "worker/glue.rs",
    "worker/judge.rs",
    "worker/mod.rs",
    "worker/open.rs",
    "worker/parameters.rs",
    "worker/progress.rs",
    "worker/reach.rs",
    "worker/runner.rs",
    "worker/supervisor.rs",
];

#[test]
fn every_file_that_a_working_copy_needs_is_listed() {
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let only_in_repok = ["sources.rs", "suite/mod.rs"];

    let mut folders = vec![root.clone()];
    while let Some(folder) = folders.pop() {
        for entry in folder.read_dir().unwrap() {
            let path = entry.unwrap().path();
            let name = path.strip_prefix(&root).unwrap().to_str().unwrap();
            if path.is_dir() {
                folders.push(path);
            } else if name.ends_with(".rs") && !only_in_repok.contains(&name) {
                assert!(SOURCES.iter().any(|(listed, _)| *listed == name), "{name}");
            }
        }
    }
}
