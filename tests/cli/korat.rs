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

#[test]
#[ignore = "slow"]
fn counting_many_scalars_in_a_row_gives_what_rerunning_does() {
    // One checker owns memory while it reads, one panics on some values, one leaves fields unread,
    // one takes more steps on later values, and two make several choices in one read. The last type
    // has weak pointers and no cell.
    let sandbox = Sandbox::new(
        "use std::rc::{Rc, Weak};
         pub struct Row { cells: Vec<u8>, tag: u16 }
         impl Row {
             fn owning(&self) -> bool {
                 let mut seen = vec![self.tag as u8];
                 self.cells.iter().all(|&cell| { let new = !seen.contains(&cell); seen.push(cell); new })
             }
             fn panicking(&self) -> bool { self.cells.iter().all(|&cell| 6 % (cell - 1) == 0) && self.tag < 3 }
             fn skipping(&self) -> bool { self.cells.first().is_some_and(|&first| first % 2 == 1) }
             fn slowing(&self) -> bool { (0..self.tag * 300).filter(|&n| n as usize == self.cells.len()).count() == 1 }
             fn comparing(&self) -> bool { self.tag > 0 && self.cells == [1, 2, 3] }
             fn handing_on(&self) -> bool { self.tag > 0 && self.cells.len() > 1 && self.cells[1..].contains(&3) }
         }
         pub struct Pair { owner: Rc<Item>, other: Weak<Item>, tag: u8 }
         pub struct Item { key: u8 }
         impl Pair {
             fn rep_ok(&self) -> bool { self.other.upgrade().is_some_and(|it| it.key <= self.owner.key) && self.tag != 1 }
         }",
    );

    let rows = [
        "owning",
        "panicking",
        "skipping",
        "slowing",
        "comparing",
        "handing_on",
    ]
    .map(|checker| format!("--type Row --checker {checker}"));
    for subject in rows.iter().map(String::as_str).chain(["--type Pair"]) {
        let rerun = sandbox.count(&format!("{subject} --scope 4 --rerun"));
        let resumed = sandbox.count(&format!("{subject} --scope 4"));
        assert!(rerun.valid > 0);
        assert_eq!(
            resumed,
            Count::resumed(rerun.explored, rerun.valid),
            "{subject}"
        );
        check_ways(&sandbox, &format!("{subject} --scope 4"));
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_search_is_resumed_under_link_time_optimisation() {
        for lto in ["thin", "fat"] {
            let sandbox = Sandbox::new(
                "pub struct S(Vec<u8>); impl S { fn rep_ok(&self) -> bool { self.0.is_sorted() } }",
            );
            let manifest = sandbox.read("Cargo.toml");
            sandbox.write(
                "Cargo.toml",
                &format!("{manifest}\n[profile.dev]\nlto = '{lto}'\n"),
            );
            assert_eq!(sandbox.count("--type S --scope 2"), Count::resumed(13, 10));
        }
    }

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
