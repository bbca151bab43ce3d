//! Benchmarks of the ways to shorten a search, and of the memory that each method takes.

use crate::measure::measure_allowing;
use crate::search::{Case, case, prepare};
use crate::{Bench, ROUNDS, Result};
use std::path::Path;

const TREE: &str = "--fact tree(Node.left,Node.right)";
const PARENT: &str = "--fact Node.parent=inverse(Node.left,Node.right)";
const KEYS: &str = "--fact ascending(Node.left,Node.key,Node.right)";
const SHAPE: &str = "--structure has_its_shape";
const LIST: &str = "--type CachingList --scope 4 --bound Node=8 --bound CachingList.size=0..=3 --bound Node.value=1..=2 \
    --part header,size[4]=list_ok --part first_cached,cache_size,most_cached[4]=cache_ok";

/// Each shortcut alone and all together, beside one run of the peer with none.
pub fn shortcuts(bench: &Bench) -> Result {
    let (study, peer) = prepare(bench)?;
    let facts = format!("{TREE} {PARENT} {KEYS}");
    let red_black = [
        ("none", String::new()),
        ("tree", TREE.into()),
        ("inverse", PARENT.into()),
        ("tree, ascending", format!("{TREE} {KEYS}")),
        ("tree, tight bounds", format!("{TREE} {SHAPE}")),
        ("clause order", "--reorder".into()),
        (
            "tree, inverse, tight bounds, clause order",
            format!("{TREE} {PARENT} {SHAPE} --reorder"),
        ),
        ("all facts, tight bounds", format!("{facts} {SHAPE}")),
        (
            "all facts, tight bounds, clause order",
            format!("{facts} {SHAPE} --reorder"),
        ),
    ];
    let subjects = [
        (
            case("BinaryTree", 13)?,
            &[("none", String::new()), ("tree", TREE.into())][..],
        ),
        (
            case("RedBlackTree", 10)?.at(12, [205_512_574, 1296]),
            &red_black[..],
        ),
    ];
    for (case, rows) in subjects {
        let theirs = case.peer(bench, &study)?;
        println!("{}\n  {peer}: {theirs:.1} CPU s", case.flags());
        for (name, flags) in rows {
            let (explored, seconds) = count(bench, &study, &case, flags)?;
            let fewer = case.counts[0].parse::<f64>()? / explored as f64;
            println!(
                "  {name:42} {explored:>11} candidates, {fewer:5.1} times fewer; {seconds:6.2} CPU s, {:5.1} times less",
                theirs / seconds
            );
        }
    }
    Ok(())
}

/// The candidates, and the CPU time of the whole command once its build is cached. A long one is timed once.
fn count(bench: &Bench, study: &Path, case: &Case, flags: &str) -> Result<(u64, f64)> {
    let command = |case_flags: &str| {
        format!("generate --count --message-format json --jobs 1 {case_flags} {flags}")
    };
    bench.repok(study, &command(&case.clone().at(3, [0; 2]).flags()))?;
    let (mut explored, mut seconds) = (0, f64::MAX);
    for round in 0..ROUNDS {
        if round > 0 && seconds > 10.0 {
            break;
        }
        let usage = bench.repok(study, &command(&case.flags()))?;
        let row = &serde_json::from_str::<serde_json::Value>(&usage.output)?["rows"][0];
        if row["valid"].as_u64() != case.counts[1].parse().ok() {
            return Err(format!(
                "repok gives {row} where {} values are listed",
                case.counts[1]
            )
            .into());
        }
        (explored, seconds) = (
            row["explored"].as_u64().unwrap_or_default(),
            seconds.min(usage.cpu_seconds),
        );
    }
    Ok((explored, seconds))
}

/// Generating and storing by each method, on two workers. The second run is measured, so no compiler is.
pub fn methods(bench: &Bench) -> Result {
    let keys = "--routine remove --scope 7 --bound i32=1..=14";
    let cases = [
        ("facts", "korat", format!("generate {} {TREE}", case("BinaryTree", 13)?.flags())),
        ("tight bounds", "korat", format!("generate {} {TREE} {KEYS} {SHAPE} --reorder", case("RedBlackTree", 10)?.at(12, [0; 2]).flags())),
        ("parts", "korat", format!("generate {LIST}")),
        ("classes", "korat", "generate --type ListAsSet --scope 5 --bound Entry=5 --bound Entry.element=1..=5 --prune-by ListAsSet::class".into()),
        ("branches", "red-black", format!("generate {keys} --prune-by routine")),
        ("order", "red-black", format!("generate {keys} --prune-by order --keys i32")),
        ("calls", "red-black", format!("generate {keys} --method calls")),
        ("random", "search-tree", "generate --routine insert --scope 40 --bound i32=0..=999 --choose random(1000)".into()),
        ("smallest", "search-tree", "generate --type SearchTree --scope 40 --choose smallest(200)".into()),
        ("audit", "red-black", "audit --scope 7 --bound i32=1..=14".into()),
    ];
    for (name, study, command) in cases {
        let study = bench.study(study)?;
        let [_, usage] = [0, 1].map(|_| {
            measure_allowing(
                &mut bench.command(&study, &format!("{command} --jobs 2")),
                &[3],
            )
        });
        let usage = usage?;
        let end = if usage.is_partial {
            ", stopped at its limit"
        } else {
            ""
        };
        println!(
            "{name:13} {:6.2} CPU s {:5.0} MB{end}",
            usage.cpu_seconds, usage.peak_megabytes
        );
    }
    Ok(())
}
