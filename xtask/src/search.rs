//! Benchmarks of the search, on Korat's subjects at their largest listed scopes.

use crate::Result;
use crate::bench::{Bench, ROUNDS, file_megabytes};
use crate::korat::{Case, Peer};
use std::fs;

/// Counting on one thread, beside the peer.
pub fn count(bench: &Bench) -> Result {
    let peer = Peer::from_environment();
    let study = bench.study("korat")?;
    println!(
        "{:18} {:>2} {:>11} {:>9} {:>7} {:>7} {:>6}",
        "subject",
        "n",
        "explored",
        "valid",
        peer.name(),
        "repok",
        "ratio"
    );

    let mut ratios = Vec::new();
    for cases in Case::listed()?.chunk_by(|a, b| a.name() == b.name()) {
        let smallest = &cases[0];
        let largest = &cases[cases.len() - 1];

        let mut ours = f64::MAX;
        let mut theirs = f64::MAX;
        let mut start_up = f64::MAX;
        for _ in 0..ROUNDS {
            ours = ours.min(largest.count(bench, &study, "--jobs 1")?.search_seconds);
            theirs = theirs.min(peer.seconds(bench, &study, largest)?);
            start_up = start_up.min(peer.seconds(bench, &study, smallest)?);
        }

        // The peer's time at the smallest scope is all start-up, which is no part of its search.
        theirs -= start_up;
        let ratio = theirs / ours;
        println!(
            "{:18} {:2} {:>11} {:>9} {theirs:7.2} {ours:7.3} {ratio:6.1}",
            largest.name(),
            largest.scope,
            largest.explored,
            largest.valid
        );
        ratios.push(ratio);
    }

    let mean = geometric_mean(&ratios);
    let least = ratios.into_iter().fold(f64::MAX, f64::min);
    println!("geometric mean {mean:.1}, least {least:.1}");
    Ok(())
}

/// The wall time of the whole command, on one worker and on two.
pub fn jobs(bench: &Bench) -> Result {
    let study = bench.study("korat")?;
    let cases = [
        Case::find("BinaryTree", 13)?,
        Case::find("SinglyLinkedList", 12)?,
        Case::find("HeapArray", 9)?,
    ];

    for case in cases {
        let mut one = f64::MAX;
        let mut two = f64::MAX;
        for _ in 0..ROUNDS {
            one = one.min(case.count(bench, &study, "--jobs 1")?.usage.wall_seconds);
            two = two.min(case.count(bench, &study, "--jobs 2")?.usage.wall_seconds);
        }

        println!(
            "{} {}: one job {one:.2} s, two {two:.2} s, {:.2} times",
            case.name(),
            case.scope,
            one / two
        );
    }
    Ok(())
}

/// Generating, confirming, classifying and storing, against the peer's counting.
pub fn store(bench: &Bench) -> Result {
    let peer = Peer::from_environment();
    let study = bench.study("korat")?;
    let database = study.join("suite.db");

    // This run builds the crate, so that the compiler's time and memory are not counted.
    let small = Case::find("BinomialHeap", 3)?;
    bench.repok(&study, &format!("generate warm.db {}", small.flags()))?;

    for scope in [8, 9] {
        let case = Case::find("BinomialHeap", scope)?;
        let generate = format!("generate suite.db --jobs 1 {}", case.flags());

        let mut ours = f64::MAX;
        let mut theirs = f64::MAX;
        let mut peak = 0.0;
        for _ in 0..ROUNDS {
            let _ = fs::remove_file(&database);
            let usage = bench.repok(&study, &generate)?;
            ours = ours.min(usage.cpu_seconds);
            peak = usage.peak_megabytes.max(peak);
            theirs = theirs.min(peer.seconds(bench, &study, &case)?);
        }

        let size = file_megabytes(&database)?;
        println!(
            "BinomialHeap {scope}: {} values stored in {ours:.2} CPU s, \
             {peak:.0} MB of memory and {size:.0} MB of database",
            case.valid
        );
        println!(
            "  {} counts them in {theirs:.2} CPU s, {:.2} times as long",
            peer.name(),
            theirs / ours
        );
    }
    Ok(())
}

fn geometric_mean(numbers: &[f64]) -> f64 {
    let sum_of_logarithms: f64 = numbers.iter().map(|number| number.ln()).sum();
    (sum_of_logarithms / numbers.len() as f64).exp()
}
