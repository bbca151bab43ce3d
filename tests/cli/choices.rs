//! Some of a parameter's values in place of all: at random, the first, the smallest, or up to a depth.

use crate::sandbox::Sandbox;

fn inputs(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let _ = std::fs::remove_file(sandbox.root.join("suite.db"));
    sandbox
        .run(&format!("generate {flags}"))
        .never_says("warning");
    sandbox.listed("--suite full", "input")
}

const LISTS: &str =
    "pub fn sum(items: Vec<u8>) -> u32 { items.iter().map(|&item| u32::from(item)).sum() }
pub fn at(items: &[u8], index: usize) -> u8 { items[index] }
pub fn greet(name: &str) -> usize { name.len() }
pub fn count(set: std::collections::BTreeSet<u8>) -> usize { set.len() }";

#[test]
fn the_smallest_values_are_those_of_the_least_size() {
    let sandbox = Sandbox::new(LISTS).shared();
    let smallest = inputs(&sandbox, "--routine sum --scope 200 --choose smallest(8)");
    let lists = ["", "0", "1", "2", "0, 0", "0, 1", "1, 0", "0, 0, 0"];
    assert_eq!(
        smallest,
        lists.map(|items| format!("items = vec![{items}]"))
    );
    assert_eq!(
        inputs(&sandbox, "--routine sum --scope 200 --choose first(99,3)"),
        smallest
    );
    assert_eq!(
        inputs(&sandbox, "--routine sum --scope 200 --choose first(3)"),
        smallest[..3]
    );
    assert_eq!(
        inputs(&sandbox, "--routine sum --scope 1 --choose smallest(8)").len(),
        3
    );
    let names = inputs(&sandbox, "--routine greet --scope 9 --choose smallest(4)");
    assert_eq!(
        names,
        ["", "a", "b", "aa"].map(|name| format!("name = String::from({name:?})"))
    );
    for routine in ["greet", "count"] {
        assert_eq!(
            sandbox
                .count(&format!(
                    "--routine {routine} --scope 40 --choose smallest(500)"
                ))
                .1,
            500
        );
    }
}

#[test]
#[ignore = "slow"]
fn depth_is_counted_as_in_smallcheck() {
    // A list of depth d is empty, or an item up to d - 1 before a list of depth d - 1.
    let lists = |depth: u64| (1..=depth).fold(1, |shorter, own| 1 + own * shorter);
    let sandbox = Sandbox::new(LISTS).shared();
    for depth in [0, 1, 4] {
        assert_eq!(
            inputs(
                &sandbox,
                &format!("--routine sum --scope 9 --choose depth({depth})")
            )
            .len() as u64,
            lists(depth)
        );
    }
    assert_eq!(
        inputs(&sandbox, "--routine greet --scope 9 --choose depth(3)").len() as u64,
        lists(3)
    );
    assert_eq!(
        inputs(&sandbox, "--routine count --scope 4 --choose depth(2)").len(),
        3
    );
    let trees = (1..=3).fold(1, |lower, own| 1 + own * lower * lower);
    let counted = Sandbox::study("case-generator")
        .shared()
        .count("--type Tree --checker '|_| true' --scope 9 --choose depth(3)");
    assert_eq!(counted.1, trees);
}

#[test]
fn each_parameter_has_its_own_choice_and_the_precondition_is_counted() {
    let sandbox = Sandbox::new(LISTS);
    let flags = "--routine at --scope 30 --choose random(40) --choose at.index=smallest(3) --pre '|items, index| *index + 15 < items.len()'";
    let said = sandbox.run(&format!("generate {flags}"));
    let row = sandbox.row("sizes", &[("method", "random"), ("inputs", "120")]);
    assert!((1..120).contains(&row.number("tests")));
    said.says(&format!(
        "{} of the 120 inputs of `at` by its precondition",
        &row["tests"]
    ));
    sandbox
        .exits(2, "generate --routine at --choose at.indx=all")
        .says("names no parameter");
    sandbox
        .exits(2, "generate --routine at --choose random(0)")
        .says("malformed choice");
}

#[test]
fn random_values_are_valid_distinct_large_and_follow_from_the_seed() {
    let sandbox = Sandbox::study("search-tree").shared();
    let draw = |more: &str| {
        inputs(
            &sandbox,
            &format!(
                "--routine search --scope 40 --bound i32=0..=999 --choose random(60) --choose key=first(1) {more}"
            ),
        )
    };
    let trees = draw("--jobs 1");
    assert_eq!(std::collections::BTreeSet::from_iter(&trees).len(), 60);
    assert!(trees.iter().any(|tree| tree.matches("Node").count() > 7));
    let with_fact = draw("--fact ascending(Node.left,Node.key,Node.right)");
    for sizes in [3..10, 10..20, 20..41] {
        assert!(
            with_fact
                .iter()
                .any(|tree| sizes.contains(&tree.matches("Node").count())),
            "{sizes:?}"
        );
    }
    assert_eq!(draw("--jobs 2"), trees);
    assert_ne!(draw("--seed 1"), trees);
    sandbox.run("test");
    assert_eq!(
        sandbox
            .count("--type SearchTree --scope 2 --method random")
            .1,
        sandbox.count("--type SearchTree --scope 2").1
    );
}

#[test]
#[ignore = "slow"]
fn a_random_failure_is_shrunk() {
    let sandbox = Sandbox::study("case-generator");
    let flags = "--type Tree --checker is_search_tree --routine faulty_search --post tells_membership --method random --scope 30";
    sandbox.exits(1, &format!("run {flags}")).says("shrunk");
    let leaf = "Box::new(Tree::Empty)";
    let smallest =
        format!("tree = Tree::Node(Box::new(Tree::Node({leaf}, 0, {leaf})), 1, {leaf}); key = 0");
    assert_eq!(sandbox.table("failures")[0]["input"], *smallest);
}

#[test]
#[ignore = "slow"]
fn shrinking_keeps_a_stored_length_right() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.edit(
        "src/lib.rs",
        "node.key = take_least(&mut node.right);",
        "take_least(&mut node.right); self.len += 1;",
    );
    sandbox
        .exits(
            1,
            "run --routine delete --method random --scope 20 --bound i32=0..=30",
        )
        .says("shrunk");
    let failure = sandbox.table("failures").remove(0);
    assert!(
        failure["input"].matches("Node").count() == 3
            && failure["input"].ends_with("len: 3 }; key = 1"),
        "{failure:?}"
    );
}

#[test]
#[ignore = "slow"]
fn random_calls_reach_what_short_sequences_cannot() {
    let sandbox = Sandbox::new(
        "#[derive(Default)] pub struct Stack(Vec<u8>);
         impl Stack { pub fn push(&mut self, n: u8) { self.0.push(n) } pub fn clear(&mut self) { self.0.clear() }
                      pub fn len(&self) -> usize { assert!(self.0.len() < 12); self.0.len() } }",
    );
    sandbox.exits(
        1,
        "run --type Stack --routine len --method random --scope 30",
    );
    assert_eq!(
        sandbox.table("failures")[0]["input"]
            .matches("value.push(0)")
            .count(),
        12
    );
}

#[test]
#[ignore = "slow"]
fn a_search_that_meets_its_time_limit_keeps_a_result_marked_as_partial() {
    let sandbox = Sandbox::study("binomial-heap");
    sandbox.run("generate --routine find --scope 1");
    // The build is cached, and this search would take hours.
    sandbox
        .exits(
            3,
            "generate --routine find --scope 13 --bound i32=0..=5 --time-limit 5s",
        )
        .says("partial result");
    let row = sandbox.row("sizes", &[("scope", "13")]);
    assert!(row["method"] == *"fields+partial" && row.number("tests") > 0);
    sandbox.run("reduce --criterion counting");
}

#[test]
#[ignore = "slow"]
fn a_draw_is_not_the_first_values_and_counts_what_it_explored() {
    let sandbox = Sandbox::new(
        "pub fn id(n: u16) -> u16 { n }
         pub struct Rare(u32); impl Rare { fn rep_ok(&self) -> bool { self.0 % 5000 == 4999 } }
         pub struct Stuck(u8); impl Stuck { fn rep_ok(&self) -> bool { while self.0 % 2 == 1 {} true } }",
    );
    let drawn = inputs(
        &sandbox,
        "--routine id --bound u16=0..=999 --choose random(400)",
    );
    assert!(
        drawn
            .iter()
            .any(|input| input["n = ".len()..].parse::<u16>().unwrap() > 900)
    );
    assert_eq!(
        sandbox
            .count("--type Rare --scope 1 --bound u32=0..=999999 --choose first(3)")
            .0,
        15_000
    );
    sandbox
        .run("generate --count --type Stuck --scope 250 --choose random(5)")
        .says("did not return");
}
