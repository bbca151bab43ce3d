//! Benchmarks of the ways to shorten a search, and of the memory that each method takes.

use crate::Result;
use crate::bench::{Bench, ROUNDS};
use crate::korat::{Case, Peer, row_of_counts};
use crate::measure::{EXIT_PARTIAL, measure_allowing};
use std::path::Path;

const TREE: &str = "--fact tree(Node.left,Node.right)";
const PARENT: &str = "--fact Node.parent=inverse(Node.left,Node.right)";
const KEYS: &str = "--fact ascending(Node.left,Node.key,Node.right)";
const SHAPE: &str = "--structure has_its_shape";
const REORDER: &str = "--reorder";

/// A search that takes longer than this is timed only once.
const LONG_SECONDS: f64 = 10.0;

/// The name of a row, and the flags that it is measured with.
type Shortcuts = (&'static str, &'static [&'static str]);

const FOR_BINARY_TREES: &[Shortcuts] = &[("none", &[]), ("tree", &[TREE])];

const FOR_RED_BLACK_TREES: &[Shortcuts] = &[
    ("none", &[]),
    ("tree", &[TREE]),
    ("inverse", &[PARENT]),
    ("tree, ascending", &[TREE, KEYS]),
    ("tree, tight bounds", &[TREE, SHAPE]),
    ("clause order", &[REORDER]),
    (
        "tree, inverse, tight bounds, clause order",
        &[TREE, PARENT, SHAPE, REORDER],
    ),
    ("all facts, tight bounds", &[TREE, PARENT, KEYS, SHAPE]),
    (
        "all facts, tight bounds, clause order",
        &[TREE, PARENT, KEYS, SHAPE, REORDER],
    ),
];

/// Each shortcut alone and all together, beside one run of the peer with none.
pub fn shortcuts(bench: &Bench) -> Result {
    let peer = Peer::from_environment();
    let study = bench.study("korat")?;
    let subjects = [
        (Case::find("BinaryTree", 13)?, FOR_BINARY_TREES),
        (Case::large_red_black_tree()?, FOR_RED_BLACK_TREES),
    ];

    for (case, rows) in subjects {
        let peer_seconds = peer.seconds(bench, &study, &case)?;
        println!("{}", case.flags());
        println!("  {}: {peer_seconds:.1} CPU s", peer.name());

        for (name, flags) in rows {
            let Search { explored, seconds } = search(bench, &study, &case, &flags.join(" "))?;
            let times_fewer = case.explored as f64 / explored as f64;
            let times_less = peer_seconds / seconds;
            println!(
                "  {name:42} {explored:>11} candidates, {times_fewer:5.1} times fewer; \
                 {seconds:6.2} CPU s, {times_less:5.1} times less"
            );
        }
    }
    Ok(())
}

/// Generating and storing by each method, on two workers.
pub fn methods(bench: &Bench) -> Result {
    for method in method_cases()? {
        let study = bench.study(method.study)?;
        let arguments = format!("{} --jobs 2", method.command);
        let run = || measure_allowing(&mut bench.command(&study, &arguments), &[EXIT_PARTIAL]);

        // The first run builds the crate, so that the compiler is not measured.
        let _ = run();
        let usage = run()?;

        let remark = if usage.is_partial() {
            ", stopped at its limit"
        } else {
            ""
        };
        println!(
            "{:13} {:6.2} CPU s {:5.0} MB{remark}",
            method.name, usage.cpu_seconds, usage.peak_megabytes
        );
    }
    Ok(())
}

struct Search {
    explored: u64,
    /// The CPU time of the whole command, once its build is cached.
    seconds: f64,
}

/// Counts the values of a case with some shortcuts, and checks that they lose none.
fn search(bench: &Bench, study: &Path, case: &Case, shortcuts: &str) -> Result<Search> {
    let count_at = |scope: u64| {
        let flags = case.flags_at(scope);
        let command =
            format!("generate --count --message-format json --jobs 1 {flags} {shortcuts}");
        bench.repok(study, &command)
    };

    // A small search fills the cache of builds.
    count_at(3)?;

    let mut explored = 0;
    let mut seconds = f64::MAX;
    for _ in 0..ROUNDS {
        let usage = count_at(case.scope)?;
        let row = row_of_counts(&usage)?;
        if row["valid"] != case.valid {
            return Err(format!("repok gives {row} where {} values are listed", case.valid).into());
        }

        explored = row["explored"].as_u64().unwrap_or_default();
        seconds = seconds.min(usage.cpu_seconds);
        if seconds > LONG_SECONDS {
            break;
        }
    }
    Ok(Search { explored, seconds })
}

struct MethodCase {
    name: &'static str,
    study: &'static str,
    command: String,
}

fn method_cases() -> Result<Vec<MethodCase>> {
    let binary_tree = Case::find("BinaryTree", 13)?.flags();
    let red_black_tree = Case::large_red_black_tree()?.flags();
    let remove = "--routine remove --scope 7 --bound i32=1..=14";

    Ok(vec![
        MethodCase {
            name: "facts",
            study: "korat",
            command: format!("generate {binary_tree} {TREE}"),
        },
        MethodCase {
            name: "tight bounds",
            study: "korat",
            command: format!("generate {red_black_tree} {TREE} {KEYS} {SHAPE} {REORDER}"),
        },
        MethodCase {
            name: "parts",
            study: "korat",
            command: "generate --type CachingList --scope 4 --bound Node=8 \
                      --bound CachingList.size=0..=3 --bound Node.value=1..=2 \
                      --part header,size[4]=list_ok \
                      --part first_cached,cache_size,most_cached[4]=cache_ok"
                .into(),
        },
        MethodCase {
            name: "classes",
            study: "korat",
            command: "generate --type ListAsSet --scope 5 --bound Entry=5 \
                      --bound Entry.element=1..=5 --prune-by ListAsSet::class"
                .into(),
        },
        MethodCase {
            name: "branches",
            study: "red-black",
            command: format!("generate {remove} --prune-by routine"),
        },
        MethodCase {
            name: "order",
            study: "red-black",
            command: format!("generate {remove} --prune-by order --keys i32"),
        },
        MethodCase {
            name: "calls",
            study: "red-black",
            command: format!("generate {remove} --method calls"),
        },
        MethodCase {
            name: "random",
            study: "search-tree",
            command: "generate --routine insert --scope 40 --bound i32=0..=999 \
                      --choose random(1000)"
                .into(),
        },
        MethodCase {
            name: "smallest",
            study: "search-tree",
            command: "generate --type SearchTree --scope 40 --choose smallest(200)".into(),
        },
        MethodCase {
            name: "audit",
            study: "red-black",
            command: "audit --scope 7 --bound i32=1..=14".into(),
        },
    ])
}
