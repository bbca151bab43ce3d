//! The search against the counts of the original Korat, and each of its ways against the others.

use crate::sandbox::{Count, Sandbox, parse_csv};

/// The type and the bounds of each subject. In the bounds, `{n}` stands for the scope.
const SUBJECTS: &str = include_str!("../../studies/korat/subjects.csv");

/// What Korat counts for each subject, from its least scope to its greatest.
const COUNTS: &str = include_str!("../../studies/korat/counts.csv");

/// The flags of one of Korat's subjects.
pub fn flags(subject: &str, scope: u64) -> String {
    let rows = parse_csv(SUBJECTS);
    let row = rows.iter().find(|row| &row["subject"] == subject).unwrap();

    let bounds = row["bounds"]
        .replace("{n}", &scope.to_string())
        .replace("{n+1}", &(scope + 1).to_string())
        .replace(' ', " --bound ");
    format!("--type {} --scope {scope} --bound {bounds}", &row["type"])
}

pub const STRICT_LIST: &str =
    "--type StrictList --scope 3 --bound Entry=4 --bound Entry.element=1..=3";

/// Checks the rows of [`COUNTS`] whose number of candidates is wanted.
fn check_counts(is_wanted: impl Fn(u64) -> bool) {
    let sandbox = Sandbox::study("korat").shared();
    let mut rows = parse_csv(COUNTS);
    rows.retain(|row| is_wanted(row.number("explored")));
    assert!(rows.len() > 20);

    for row in rows {
        let count = sandbox.count(&flags(&row["subject"], row.number("n")));
        let expected = Count::resumed(row.number("explored"), row.number("valid"));
        assert_eq!(count, expected, "{row:?}");
    }
}

#[test]
fn the_small_counts_are_korats() {
    check_counts(|explored| explored < 5000);
}

#[test]
#[ignore = "slow"]
fn the_sorted_list_of_the_thesis_gives_its_counts() {
    let sandbox = Sandbox::study("korat").shared();
    let order_first = format!("{STRICT_LIST} --checker order_first");

    assert_eq!(sandbox.count(STRICT_LIST), Count::resumed(319, 8));
    assert_eq!(sandbox.count(&order_first), Count::resumed(223, 8));
}

/// Checks that one worker, three workers and `--rerun` find the same values, in the same order and
/// with the same traces. The `generation_id` is a hash of all that.
#[track_caller]
pub fn check_ways(sandbox: &Sandbox, flags: &str) {
    let generate = |way: &str, words: &str| {
        sandbox.remove_database();
        sandbox
            .run(&format!("generate {flags} {way}"))
            .says(words)
            .never_says("warning");

        let row = sandbox.table("generation").remove(0);
        assert!(row.number("valid") > 1);
        ["generation_id", "explored", "valid", "diverged"].map(|column| row[column].to_string())
    };

    let resumed = generate("--jobs 1", "resuming");
    assert_eq!(generate("--jobs 3", "resuming"), resumed, "{flags}");
    assert_eq!(generate("--rerun", "rerunning"), resumed, "{flags}");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn resuming_and_rerunning_agree_on_every_study_at_any_number_of_jobs() {
        // Each of Korat's subjects is taken at the greatest scope that is quick enough.
        let korat = Sandbox::study("korat").shared();
        let mut counts = parse_csv(COUNTS);
        counts.retain(|row| row.number("explored") < 600_000);
        for scopes in counts.chunk_by(|a, b| a["subject"] == b["subject"]) {
            let greatest = scopes.last().unwrap();
            check_ways(&korat, &flags(&greatest["subject"], greatest.number("n")));
        }
        check_ways(&korat, STRICT_LIST);
        check_ways(
            &korat,
            "--type ListAsSet --scope 4 --bound Entry.element=1..=3",
        );

        for (study, flags) in [
            (
                "case-generator",
                "--type Tree --checker is_search_tree --scope 4",
            ),
            ("search-tree", "--type SearchTree --scope 6"),
            ("red-black", "--type RedBlackTree --scope 6"),
            ("binomial-heap", "--type BinomialHeap --scope 6"),
        ] {
            check_ways(&Sandbox::study(study).shared(), flags);
        }
    }

    #[test]
    #[ignore = "long"]
    fn the_large_counts_are_korats() {
        check_counts(|explored| explored >= 5000);
    }

    #[test]
    #[ignore = "needs valgrind"]
    fn the_pointer_subjects_run_clean_under_valgrind() {
        let sandbox = Sandbox::study("korat").shared();
        let generate =
            |flags: &str| sandbox.check_under_valgrind(&format!("generate suite.db {flags}"));

        for subject in [
            "DoublyLinkedList",
            "SortedList",
            "RedBlackTree",
            "DisjSet",
            "DAG",
        ] {
            generate(&flags(subject, 3)).says("resuming the checker");
        }
        generate(STRICT_LIST).says("resuming the checker");

        let rerun = format!("{} --rerun", flags("SortedList", 3));
        generate(&rerun).says("rerunning the checker");
    }
}
