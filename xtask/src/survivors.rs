//! How many of the survivors that are shown by default are worth a test.
//!
//! A sample is drawn from the display of three crates on which no rule was tuned. `survivors.csv` has a
//! label for each, given by a language model that read the code: `gap`, `equivalent` or `trivial`.

use crate::Result;
use crate::bench::{Bench, parse_csv};
use crate::published::Release;
use repok_model::id::Digest;

const CRATES: [Release; 3] = [
    Release::new("fixedbitset", "0.4.2"),
    Release::new("rustc-demangle", "0.1.24"),
    Release::new("httpdate", "1.0.3"),
];
const LABELS: &str = include_str!("survivors.csv");
const SAMPLE_SIZE: usize = 60;

/// The first line of an entry of the display.
struct Entry {
    release: &'static str,
    line: String,
}

pub fn survivors(bench: &Bench) -> Result {
    let mut entries = Vec::new();
    for release in &CRATES {
        let folder = release.fetch(bench)?;
        let display = bench.repok(&folder, "mutate --suite cargo")?.output;
        let lines = display.lines().filter(|line| is_entry(line));
        entries.extend(lines.map(|line| Entry {
            release: release.name,
            line: line.into(),
        }));
    }
    println!("{} entries are shown", entries.len());

    entries.sort_by_cached_key(|entry| Digest::of([&entry.line]).finish::<String>());
    entries.truncate(SAMPLE_SIZE);

    let labels = parse_csv(LABELS)?;
    let mut gaps = 0;
    for Entry { release, line } in &entries {
        let row = labels
            .iter()
            .find(|row| row["crate"] == *release && row["entry"] == *line);
        match row.map_or("unlabelled", |row| &row["label"]) {
            "gap" => gaps += 1,
            label => println!("  {label}: {release} {line}"),
        }
    }
    println!(
        "{gaps} of {} sampled entries are worth a test",
        entries.len()
    );
    Ok(())
}

fn is_entry(line: &str) -> bool {
    [": alive in `", ": unreached in `", ": no test reaches `"]
        .iter()
        .any(|words| line.contains(words))
}
