//! The criteria and the options of `reduce`, and the published sizes of reduced suites.

use crate::sandbox::{Row, Sandbox, parse_csv};
use std::collections::BTreeSet;
use std::fs;
use std::ops::Range;

/// Checks the rows of the reference table whose full suites have a size in this range.
fn check_sizes(subject: &str, study: &str, routine: &str, tests: Range<u64>) {
    let mut rows = parse_csv(include_str!("../../studies/reduction-sizes.csv"));
    rows.retain(|row| &row["subject"] == subject && tests.contains(&row.number("tests")));
    assert!(rows.len() >= 2);

    // Rows with the same bounds differ only in their criterion, and so share a full suite.
    let sandbox = Sandbox::study(study).shared();
    for (number, rows) in rows.chunk_by(|a, b| a["bounds"] == b["bounds"]).enumerate() {
        let (nodes, keys) = rows[0]["bounds"]
            .trim_start_matches("nodes=")
            .split_once(" keys=")
            .unwrap();
        let database = format!("{number}.db");
        let generate = format!(
            "generate {database} --routine {routine} --scope {nodes} --bound i32=1..={keys}"
        );
        sandbox.run(&generate).never_says("warning");

        for row in rows {
            check_reductions(&sandbox, &database, row);
        }
    }
}

/// Reduces by the criterion of a row of the reference table, and checks the sizes that it lists.
fn check_reductions(sandbox: &Sandbox, database: &str, expected: &Row) {
    let criterion = &expected["criterion"];
    for keep in ["", "--keep 10%", "--keep 1%"] {
        sandbox.run(&format!("reduce {database} --criterion {criterion} {keep}"));
    }

    let sizes = sandbox.table(&format!("sizes {database}"));
    let suite = |name: &str| sizes.iter().find(|size| &size["suite"] == name).unwrap();
    for (name, column) in [
        ("full".to_string(), "tests"),
        (criterion.to_string(), "classes"),
        (format!("{criterion}@10%"), "keep_10_percent"),
        (format!("{criterion}@1%"), "keep_1_percent"),
    ] {
        let tests = suite(&name).number("tests");
        assert_eq!(tests, expected.number(column), "`{name}` in {expected:?}");
    }
    assert_eq!(suite(criterion)["classes"], expected["classes"]);
}

/// A number from the row of a suite in the table `sizes`.
#[track_caller]
fn size(sandbox: &Sandbox, suite: &str, column: &str) -> u64 {
    sandbox.row("sizes", &[("suite", suite)]).number(column)
}

/// Each subject of the reference table, with its study and its routine.
const SUBJECTS: [(&str, &str, &str); 4] = [
    ("search-tree+key", "search-tree", "insert"),
    ("red-black+key", "red-black", "remove"),
    ("binomial-heap+key", "binomial-heap", "insert"),
    ("binomial-heap-pair", "binomial-heap", "merge"),
];

/// A reference suite with this many tests counts as large.
const LARGE: u64 = 50_000;

#[test]
fn the_small_reference_sizes_are_reproduced() {
    for (subject, study, routine) in SUBJECTS {
        check_sizes(subject, study, routine, 0..LARGE);
    }
}

#[test]
#[ignore = "slow"]
fn the_large_reference_sizes_are_reproduced() {
    for (subject, study, routine) in SUBJECTS {
        check_sizes(subject, study, routine, LARGE..u64::MAX);
    }
}

const SMALL_TREE: &str = "generate --routine insert --scope 3 --bound i32=1..=4";

fn small_tree() -> Sandbox {
    let sandbox = Sandbox::study("search-tree").shared();
    sandbox.run(SMALL_TREE);
    sandbox
}

#[test]
fn reduce_works_as_typed_with_the_crate_gone() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run(SMALL_TREE);
    fs::remove_dir_all(sandbox.root.join("src")).unwrap();
    fs::remove_file(sandbox.root.join("Cargo.toml")).unwrap();

    let reduce = env!("CARGO_BIN_EXE_reduce");
    let ran = sandbox.program(reduce, "suite.db --criterion decision");
    assert_eq!(ran.code, 0);
    assert_eq!(size(&sandbox, "decision", "tests"), 5);
    assert_eq!(sandbox.listed("--suite decision", "input").len(), 5);

    // This criterion has to run the code.
    sandbox
        .exits(2, "reduce --criterion routine")
        .says("no manifest");
}

#[test]
fn each_criterion_has_its_classes() {
    let sandbox = small_tree();
    let classes = |criterion: &str| {
        sandbox.run(&format!("reduce --criterion '{criterion}'"));
        size(&sandbox, criterion, "classes")
    };

    assert_eq!(classes("args"), 4);
    assert_eq!(classes("counting+args"), 7 * 4);

    // On a valid tree every operand is true, so `condition` tells no more than `decision`.
    assert_eq!(classes("condition"), 5);

    // There are nine shapes. Once repeats are dropped, only the two chains that turn are each like
    // another.
    assert!((5..=9).contains(&classes("simple-path")));

    let by_function = "fn:|tree, key| (tree.len + 1, tree.search(*key))";
    assert_eq!(classes(by_function), 7);

    // Into an empty tree, or at the root, or down the left, the right or both: found or not.
    assert_eq!(classes("routine"), 8);
}

const FLAGS: &str = "pub struct Flags { bits: [bool; 3], a: bool }
         impl Flags {
             fn rep_ok(&self) -> bool { for bit in self.bits { if bit {} } self.a || !self.a }
             pub fn get(&self) -> bool { self.a }
         }";

#[test]
fn condition_and_simple_path_see_what_decision_does_not() {
    let sandbox = Sandbox::new(FLAGS);
    sandbox.run("generate");

    for (criterion, classes) in [
        ("decision", 3),
        ("condition", 6),
        ("simple-path", 4),
        ("counting", 4),
        ("path", 8),
    ] {
        sandbox.run(&format!("reduce --criterion {criterion}"));
        assert_eq!(size(&sandbox, criterion, "classes"), classes, "{criterion}");
    }
}

#[test]
fn options_choose_the_tests_and_enter_the_name() {
    let sandbox = small_tree();
    let tests = |options: &str, name: &str| {
        sandbox.run(&format!("reduce {options}"));
        sandbox.listed(&format!("--suite {name}"), "test")
    };

    let seeded = tests("--criterion path", "path");
    let reseeded = tests("--criterion path --seed 1", "path/seed=1");
    assert_ne!(seeded, reseeded);

    let first = tests("--criterion path --pick first", "path/first");
    assert!(first[0].ends_with("-0"));

    // A larger suite holds the smaller one of the same seed.
    let three = tests("--criterion path --per-class 3", "path@3");
    assert_eq!(three.len(), 27);
    assert!(seeded.iter().all(|test| three.contains(test)));

    let random = tests("--criterion random --keep 10%", "random@10%");
    assert_eq!(random.len(), 14);

    let from_three = tests("--criterion decision --from path@3", "decision/from=path@3");
    assert!(from_three.iter().all(|test| three.contains(test)));
}

#[test]
fn a_name_is_replaced_only_on_request() {
    let sandbox = small_tree();
    sandbox.run("reduce --criterion path --name mine");
    let before = sandbox.table("sizes");

    // The same command may be repeated. Another may not take the name, and none may take `full`.
    sandbox.run("reduce --criterion path --name mine");
    sandbox
        .exits(2, "reduce --criterion decision --name mine")
        .says("--replace");
    sandbox.exits(2, "reduce --criterion decision --name full --replace");
    assert_eq!(sandbox.table("sizes"), before);

    sandbox.run("reduce --criterion decision --name mine --replace");
    assert_eq!(size(&sandbox, "mine", "tests"), 5);
}

#[test]
#[ignore = "slow"]
fn order_has_one_class_for_each_shape_and_place_of_the_argument() {
    let sandbox = Sandbox::study("red-black").shared();
    sandbox.run("generate --routine remove --scope 7 --bound i32=1..=14");

    // The keys are plain integers, so they have to be named.
    sandbox
        .exits(2, "reduce --criterion order")
        .says("--keys Node.key");
    sandbox
        .exits(2, "reduce --criterion order --keys Node.kye")
        .says("`Node.kye` names no integer");

    sandbox
        .run("reduce --criterion order --keys Node.key,remove.key --name order")
        .says("heuristic");
    assert_eq!(size(&sandbox, "order", "classes"), 1049);

    sandbox.run("mutate");
    let killed = |suite| sandbox.row("scores", &[("suite", suite)]).number("killed");
    assert_eq!(killed("order"), killed("full"));
}

const SORTED_SET: &str = "
    pub struct Set<K> { keys: Vec<K>, open: bool }
    impl<K: Ord> Set<K> {
        fn rep_ok(&self) -> bool { self.keys.windows(2).all(|w| w[0] < w[1]) }
        pub fn rank(&self, key: &K) -> usize { self.keys.iter().filter(|own| *own < key).count() }
    }";

#[test]
fn order_finds_generic_keys_by_itself_unless_code_can_do_more_with_them() {
    let sandbox = Sandbox::new(SORTED_SET);
    let generate = "generate --type Set<u8> --routine rank --scope 2 --bound u8=0..=5";

    sandbox.run(generate);
    sandbox
        .run("reduce --criterion order")
        .says("stands for all");
    // A key lies at one of n others, or in one of the n + 1 gaps. `open` is no key, and doubles
    // the classes.
    assert_eq!(size(&sandbox, "order", "classes"), 2 * (1 + 3 + 5));

    sandbox.edit("src/lib.rs", "K: Ord", "K: Ord + Default");
    sandbox.run(generate);
    sandbox
        .exits(2, "reduce --criterion order")
        .says("known to be only compared");
}

/// What the tests of a suite on [`SORTED_SET`] cover: each number of keys, each key at each
/// position, and each value of the other field and of the argument.
fn field_values(sandbox: &Sandbox, suite: &str) -> BTreeSet<String> {
    let mut values = BTreeSet::new();
    for input in sandbox.listed(&format!("--suite {suite}"), "input") {
        // An input reads `self = Set { keys: vec![1, 4], open: true }; key = 2`.
        let (_, from_keys) = input.split_once('[').unwrap();
        let (keys, rest) = from_keys.split_once(']').unwrap();
        let keys: Vec<&str> = keys.split_terminator(", ").collect();

        values.insert(format!("{} keys", keys.len()));
        for (position, key) in keys.iter().enumerate() {
            values.insert(format!("{position}: {key}"));
        }
        values.extend(rest.split(';').map(String::from));
    }
    values
}

#[test]
fn field_covers_each_value_of_each_field_with_few_tests() {
    let sandbox = Sandbox::new(SORTED_SET);
    sandbox.run("generate --scope 2 --bound i32=0..=5");
    sandbox.run("reduce --criterion random --per-class 200 --name some");

    for (options, name, parent) in [
        ("", "field", "full"),
        ("--from some", "field/from=some", "some"),
    ] {
        sandbox.run(&format!("reduce --criterion field {options}"));

        let covered = field_values(&sandbox, name);
        assert_eq!(covered, field_values(&sandbox, parent));
        assert!(size(&sandbox, name, "tests") < covered.len() as u64);
    }

    sandbox
        .exits(2, "reduce --criterion field --keep 1%")
        .says("no classes");
}
