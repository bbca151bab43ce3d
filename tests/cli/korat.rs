//! The search against the counts of the original Korat, and each of its ways against the others.

use crate::sandbox::{Sandbox, parse_csv};

/// The flags of one of Korat's subjects.
pub fn flags(subject: &str, n: u64) -> String {
    let rows = parse_csv(include_str!("../../studies/korat/subjects.csv"));
    let row = rows.iter().find(|row| row["subject"] == *subject).unwrap();
    let bounds = row["bounds"]
        .replace("{n}", &n.to_string())
        .replace("{n+1}", &(n + 1).to_string());
    format!(
        "--type {} --scope {n} --bound {}",
        &row["type"],
        bounds.replace(' ', " --bound ")
    )
}

pub const STRICT_LIST: &str =
    "--type StrictList --scope 3 --bound Entry=4 --bound Entry.element=1..=3";

fn check_counts(is_wanted: impl Fn(u64) -> bool) {
    let sandbox = Sandbox::study("korat").shared();
    let mut rows = parse_csv(include_str!("../../studies/korat/counts.csv"));
    rows.retain(|row| is_wanted(row.number("explored")));
    assert!(rows.len() > 20);
    for row in rows {
        let counted = sandbox.count(&flags(&row["subject"], row.number("n")));
        assert_eq!(
            counted,
            (row.number("explored"), row.number("valid"), "resume".into()),
            "{row:?}"
        );
    }
}

#[test]
fn the_small_counts_are_korats() {
    check_counts(|explored| explored < 5000);
}

#[test]
#[ignore = "slow"]
fn the_large_counts_are_korats() {
    check_counts(|explored| explored >= 5000);
}

#[test]
#[ignore = "slow"]
fn the_sorted_list_of_the_thesis_gives_its_counts() {
    let sandbox = Sandbox::study("korat").shared();
    assert_eq!(sandbox.count(STRICT_LIST), (319, 8, "resume".into()));
    assert_eq!(
        sandbox.count(&format!("{STRICT_LIST} --checker order_first")),
        (223, 8, "resume".into())
    );
}

/// Checks that the values, their order and their traces are the same by each way. The id is a hash of those.
#[track_caller]
pub fn check_ways(sandbox: &Sandbox, flags: &str) {
    let generate = |(way, words): (&str, &str)| {
        let _ = std::fs::remove_file(sandbox.root.join("suite.db"));
        sandbox
            .run(&format!("generate {flags} {way}"))
            .says(words)
            .never_says("warning");
        let row = sandbox.table("generation").remove(0);
        assert!(row.number("valid") > 1);
        ["generation_id", "explored", "valid", "diverged"].map(|column| row[column].to_string())
    };
    let [resumed, spread, rerun] = [
        ("--jobs 1", "resuming"),
        ("--jobs 3", "resuming"),
        ("--rerun", "rerunning"),
    ]
    .map(generate);
    assert_eq!([&spread, &rerun], [&resumed; 2], "{flags}");
}

#[test]
#[ignore = "slow"]
fn resuming_and_rerunning_agree_on_every_study_at_any_number_of_jobs() {
    let (sandbox, mut rows) = (
        Sandbox::study("korat").shared(),
        parse_csv(include_str!("../../studies/korat/counts.csv")),
    );
    rows.retain(|row| row.number("explored") < 600_000);
    for rows in rows.chunk_by(|a, b| a["subject"] == b["subject"]) {
        check_ways(
            &sandbox,
            &flags(&rows[0]["subject"], rows[rows.len() - 1].number("n")),
        );
    }
    check_ways(&sandbox, STRICT_LIST);
    check_ways(
        &sandbox,
        "--type ListAsSet --scope 4 --bound Entry.element=1..=3",
    );
    check_ways(
        &Sandbox::study("case-generator").shared(),
        "--type Tree --checker is_search_tree --scope 4",
    );
    for (study, ty) in [
        ("search-tree", "SearchTree"),
        ("red-black", "RedBlackTree"),
        ("binomial-heap", "BinomialHeap"),
    ] {
        check_ways(
            &Sandbox::study(study).shared(),
            &format!("--type {ty} --scope 6"),
        );
    }
}

#[test]
#[ignore = "needs valgrind"]
fn the_pointer_subjects_run_clean_under_valgrind() {
    let sandbox = Sandbox::study("korat").shared();
    let subjects = [
        "DoublyLinkedList",
        "SortedList",
        "RedBlackTree",
        "DisjSet",
        "DAG",
    ]
    .map(|subject| flags(subject, 3));
    for flags in subjects.iter().map(String::as_str).chain([STRICT_LIST]) {
        sandbox
            .check_under_valgrind(&format!("generate suite.db {flags}"))
            .says("resuming the checker");
    }
    sandbox
        .check_under_valgrind(&format!("generate suite.db {} --rerun", subjects[1]))
        .says("rerunning the checker");
}
