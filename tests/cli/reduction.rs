use crate::sandbox::{Sandbox, parse_csv};
use std::collections::BTreeSet;
use std::ops::Range;

/// Checks the rows of the reference table whose full suites have a size in this range.
fn check_sizes(subject: &str, study: &str, routine: &str, tests: Range<u64>) {
    let mut rows = parse_csv(include_str!("../../studies/reduction-sizes.csv"));
    rows.retain(|row| row["subject"] == *subject && tests.contains(&row.number("tests")));
    assert!(rows.len() >= 2);

    let sandbox = Sandbox::study(study).shared();
    for (number, rows) in rows.chunk_by(|a, b| a["bounds"] == b["bounds"]).enumerate() {
        let (nodes, keys) = rows[0]["bounds"]
            .trim_start_matches("nodes=")
            .split_once(" keys=")
            .unwrap();
        let database = format!("{number}.db");
        sandbox
            .run(&format!(
                "generate {database} --routine {routine} --scope {nodes} --bound i32=1..={keys}"
            ))
            .never_says("warning");
        for row in rows {
            let criterion = &row["criterion"];
            for keep in ["", "--keep 10%", "--keep 1%"] {
                sandbox.run(&format!("reduce {database} --criterion {criterion} {keep}"));
            }

            let sizes = sandbox.table(&format!("sizes {database}"));
            let suite = |name: &str| sizes.iter().find(|size| size["suite"] == *name).unwrap();
            let found = [
                suite("full"),
                suite(criterion),
                suite(&format!("{criterion}@10%")),
                suite(&format!("{criterion}@1%")),
            ];
            let expected = ["tests", "classes", "keep_10_percent", "keep_1_percent"]
                .map(|column| row.number(column));
            assert_eq!(
                found.each_ref().map(|suite| suite.number("tests")),
                expected,
                "{row:?}"
            );
            assert_eq!(found[1]["classes"], row["classes"]);
        }
    }
}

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
    std::fs::remove_dir_all(sandbox.root.join("src")).unwrap();
    std::fs::remove_file(sandbox.root.join("Cargo.toml")).unwrap();
    assert_eq!(
        sandbox
            .program(
                env!("CARGO_BIN_EXE_reduce"),
                "suite.db --criterion decision"
            )
            .code,
        0
    );
    assert_eq!(
        sandbox
            .row("sizes", &[("suite", "decision")])
            .number("tests"),
        5
    );
    assert_eq!(sandbox.listed("--suite decision", "input").len(), 5);
    sandbox
        .exits(2, "reduce --criterion routine")
        .says("no manifest");
}

#[test]
fn each_criterion_has_its_classes() {
    let sandbox = small_tree();
    let classes = |criterion: &str| {
        sandbox.run(&format!("reduce --criterion '{criterion}'"));
        sandbox
            .row("sizes", &[("suite", criterion)])
            .number("classes")
    };
    assert_eq!(classes("args"), 4);
    assert_eq!(classes("counting+args"), 7 * 4);
    // On a valid tree every operand is true, so `condition` tells no more than `decision`.
    assert_eq!(classes("condition"), 5);
    // Of the nine shapes, only the two chains that turn are each like another once repeats are dropped.
    assert!((5..=9).contains(&classes("simple-path")));
    assert_eq!(
        classes("fn:|tree, key| (tree.len + 1, tree.search(*key))"),
        7
    );
    // Into an empty tree, or at the root, or down the left, the right or both: found or not.
    assert_eq!(classes("routine"), 8);
}

#[test]
fn condition_and_simple_path_see_what_decision_does_not() {
    let sandbox = Sandbox::new(
        "pub struct Flags { bits: [bool; 3], a: bool }
         impl Flags {
             fn rep_ok(&self) -> bool { for bit in self.bits { if bit {} } self.a || !self.a }
             pub fn get(&self) -> bool { self.a }
         }",
    );
    sandbox.run("generate");
    for (criterion, classes) in [
        ("decision", 3),
        ("condition", 6),
        ("simple-path", 4),
        ("counting", 4),
        ("path", 8),
    ] {
        sandbox.run(&format!("reduce --criterion {criterion}"));
        assert_eq!(
            sandbox
                .row("sizes", &[("suite", criterion)])
                .number("classes"),
            classes,
            "{criterion}"
        );
    }
}

#[test]
fn options_choose_the_tests_and_enter_the_name() {
    let sandbox = small_tree();
    let tests = |options: &str, name: &str| {
        sandbox.run(&format!("reduce {options}"));
        sandbox.listed(&format!("--suite {name}"), "test")
    };
    let (seeded, reseeded) = (
        tests("--criterion path", "path"),
        tests("--criterion path --seed 1", "path/seed=1"),
    );
    assert_ne!(seeded, reseeded);
    assert!(tests("--criterion path --pick first", "path/first")[0].ends_with("-0"));
    let three = tests("--criterion path --per-class 3", "path@3");
    assert!(three.len() == 27 && seeded.iter().all(|test| three.contains(test)));
    assert_eq!(
        tests("--criterion random --keep 10%", "random@10%").len(),
        14
    );
    assert!(
        tests("--criterion decision --from path@3", "decision/from=path@3")
            .iter()
            .all(|test| three.contains(test))
    );
}

#[test]
fn a_name_is_replaced_only_on_request() {
    let sandbox = small_tree();
    sandbox.run("reduce --criterion path --name mine");
    let before = sandbox.table("sizes");
    sandbox.run("reduce --criterion path --name mine");
    sandbox
        .exits(2, "reduce --criterion decision --name mine")
        .says("--replace");
    sandbox.exits(2, "reduce --criterion decision --name full --replace");
    assert_eq!(sandbox.table("sizes"), before);
    sandbox.run("reduce --criterion decision --name mine --replace");
    assert_eq!(
        sandbox.row("sizes", &[("suite", "mine")]).number("tests"),
        5
    );
}

#[test]
#[ignore = "slow"]
fn order_has_one_class_for_each_shape_and_place_of_the_argument() {
    let sandbox = Sandbox::study("red-black").shared();
    sandbox.run("generate --routine remove --scope 7 --bound i32=1..=14");
    sandbox
        .exits(2, "reduce --criterion order")
        .says("--keys Node.key");
    sandbox
        .exits(2, "reduce --criterion order --keys Node.kye")
        .says("`Node.kye` names no integer");
    sandbox
        .run("reduce --criterion order --keys Node.key,remove.key --name order")
        .says("heuristic");
    assert_eq!(
        sandbox
            .row("sizes", &[("suite", "order")])
            .number("classes"),
        1049
    );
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
    sandbox.run("generate --type Set<u8> --routine rank --scope 2 --bound u8=0..=5");
    sandbox
        .run("reduce --criterion order")
        .says("stands for all");
    // A key lies at one of n others, or in one of the n + 1 gaps. `open` is no key, and doubles the classes.
    assert_eq!(
        sandbox
            .row("sizes", &[("suite", "order")])
            .number("classes"),
        2 * (1 + 3 + 5)
    );
    sandbox.edit("src/lib.rs", "K: Ord", "K: Ord + Default");
    sandbox.run("generate --type Set<u8> --routine rank --scope 2 --bound u8=0..=5");
    sandbox
        .exits(2, "reduce --criterion order")
        .says("known to be only compared");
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
        let facts = |suite: &str| -> BTreeSet<String> {
            let of = |input: &String| {
                let (keys, rest) = input.split_once('[').unwrap().1.split_once(']').unwrap();
                let keys: Vec<String> = keys
                    .split_terminator(", ")
                    .enumerate()
                    .map(|(n, key)| format!("{n}: {key}"))
                    .collect();
                [
                    vec![format!("{} keys", keys.len())],
                    keys,
                    rest.split(';').map(String::from).collect(),
                ]
                .concat()
            };
            sandbox
                .listed(&format!("--suite {suite}"), "input")
                .iter()
                .flat_map(of)
                .collect()
        };
        assert_eq!(facts(name), facts(parent));
        assert!(
            sandbox.row("sizes", &[("suite", name)]).number("tests") < facts(name).len() as u64
        );
    }
    sandbox
        .exits(2, "reduce --criterion field --keep 1%")
        .says("no classes");
}
