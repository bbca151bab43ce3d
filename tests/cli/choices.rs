//! Taking only some of a parameter's values: at random, the first, the smallest, or up to a depth.

use crate::sandbox::Sandbox;
use std::collections::BTreeSet;

/// Generates into a new database, and lists the input of each test.
fn inputs(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    sandbox.remove_database();
    sandbox
        .run(&format!("generate {flags}"))
        .never_says("warning");
    sandbox.listed("--suite full", "input")
}

/// The number of nodes in a tree, as it is printed.
fn nodes(tree: &str) -> usize {
    tree.matches("Node").count()
}

const LISTS: &str =
    "pub fn sum(items: Vec<u8>) -> u32 { items.iter().map(|&item| u32::from(item)).sum() }
pub fn at(items: &[u8], index: usize) -> u8 { items[index] }
pub fn greet(name: &str) -> usize { name.len() }
pub fn count(set: std::collections::BTreeSet<u8>) -> usize { set.len() }";

#[test]
fn the_smallest_values_are_those_of_the_least_size() {
    let sandbox = Sandbox::new(LISTS).shared();
    let of_sum = |flags: &str| inputs(&sandbox, &format!("--routine sum {flags}"));

    let smallest = of_sum("--scope 200 --choose smallest(8)");
    let lists = ["", "0", "1", "2", "0, 0", "0, 1", "1, 0", "0, 0, 0"];
    assert_eq!(
        smallest,
        lists.map(|items| format!("items = vec![{items}]"))
    );
    assert_eq!(of_sum("--scope 200 --choose first(99,3)"), smallest);
    assert_eq!(of_sum("--scope 200 --choose first(3)"), smallest[..3]);

    // The scope still holds, even if it leaves fewer values than were asked for.
    assert_eq!(of_sum("--scope 1 --choose smallest(8)").len(), 3);

    let names = inputs(&sandbox, "--routine greet --scope 9 --choose smallest(4)");
    assert_eq!(
        names,
        ["", "a", "b", "aa"].map(|name| format!("name = String::from({name:?})"))
    );

    for routine in ["greet", "count"] {
        let flags = format!("--routine {routine} --scope 40 --choose smallest(500)");
        assert_eq!(sandbox.count(&flags).valid, 500);
    }
}

/// A list of depth d is empty, or one of d items before a list of depth d - 1.
fn lists_of_depth(depth: usize) -> usize {
    match depth {
        0 => 1,
        _ => 1 + depth * lists_of_depth(depth - 1),
    }
}

/// A tree of depth d is empty, or one of d keys between two trees of depth d - 1.
fn trees_of_depth(depth: u64) -> u64 {
    match depth {
        0 => 1,
        _ => 1 + depth * trees_of_depth(depth - 1).pow(2),
    }
}

#[test]
#[ignore = "slow"]
fn depth_is_counted_as_in_smallcheck() {
    let sandbox = Sandbox::new(LISTS).shared();
    for depth in [0, 1, 4] {
        let flags = format!("--routine sum --scope 9 --choose depth({depth})");
        assert_eq!(inputs(&sandbox, &flags).len(), lists_of_depth(depth));
    }

    let names = inputs(&sandbox, "--routine greet --scope 9 --choose depth(3)");
    assert_eq!(names.len(), lists_of_depth(3));

    let sets = inputs(&sandbox, "--routine count --scope 4 --choose depth(2)");
    assert_eq!(sets.len(), 3);

    let study = Sandbox::study("case-generator").shared();
    let trees = study.count("--type Tree --checker '|_| true' --scope 9 --choose depth(3)");
    assert_eq!(trees.valid, trees_of_depth(3));
}

#[test]
fn each_parameter_has_its_own_choice_and_the_precondition_is_counted() {
    let sandbox = Sandbox::new(LISTS);

    let ran = sandbox.run(
        "generate --routine at --scope 30 --choose random(40) --choose at.index=smallest(3) \
         --pre '|items, index| *index + 15 < items.len()'",
    );

    // There are 40 lists and 3 indices.
    let suite = sandbox.row("sizes", &[("method", "random"), ("inputs", "120")]);
    let tests = suite.number("tests");
    assert!((1..120).contains(&tests));
    ran.says(&format!(
        "{tests} of the 120 inputs of `at` by its precondition"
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
    let flags = "--routine search --scope 40 --bound i32=0..=999 \
                 --choose random(60) --choose key=first(1)";
    let draw = |more: &str| inputs(&sandbox, &format!("{flags} {more}"));

    let trees = draw("--jobs 1");
    assert_eq!(trees.iter().collect::<BTreeSet<_>>().len(), 60);
    assert!(trees.iter().any(|tree| nodes(tree) > 7));

    // When a fact keeps the keys in order, trees of every size are drawn.
    let with_fact = draw("--fact ascending(Node.left,Node.key,Node.right)");
    for sizes in [3..10, 10..20, 20..41] {
        let is_drawn = with_fact.iter().any(|tree| sizes.contains(&nodes(tree)));
        assert!(is_drawn, "{sizes:?}");
    }

    assert_eq!(draw("--jobs 2"), trees);
    assert_ne!(draw("--seed 1"), trees);

    // `test` would refuse a value that the checker rejects.
    sandbox.run("test");

    // Where there are only a few values, a draw finds them all.
    let drawn = sandbox.count("--type SearchTree --scope 2 --method random");
    let searched = sandbox.count("--type SearchTree --scope 2");
    assert_eq!(drawn.valid, searched.valid);
}

#[test]
#[ignore = "slow"]
fn a_random_failure_is_shrunk() {
    let sandbox = Sandbox::study("case-generator");
    let run = "run --type Tree --checker is_search_tree --routine faulty_search \
               --post tells_membership --method random --scope 30";

    sandbox.exits(1, run).says("shrunk");

    let leaf = "Box::new(Tree::Empty)";
    let smallest =
        format!("tree = Tree::Node(Box::new(Tree::Node({leaf}, 0, {leaf})), 1, {leaf}); key = 0");
    assert_eq!(sandbox.table("failures")[0]["input"], *smallest);
}

#[test]
#[ignore = "slow"]
fn shrinking_keeps_a_stored_length_right() {
    // This bug needs a node with two children, so the smallest failing tree has three.
    let sandbox = Sandbox::study("search-tree");
    sandbox.edit(
        "src/lib.rs",
        "node.key = take_least(&mut node.right);",
        "take_least(&mut node.right); self.len += 1;",
    );

    let run = "run --routine delete --method random --scope 20 --bound i32=0..=30";
    sandbox.exits(1, run).says("shrunk");

    let failure = sandbox.table("failures").remove(0);
    assert_eq!(nodes(&failure["input"]), 3, "{failure:?}");
    assert!(
        failure["input"].ends_with("len: 3 }; key = 1"),
        "{failure:?}"
    );
}

const STACK_THAT_FAILS_AT_12: &str = "#[derive(Default)] pub struct Stack(Vec<u8>);
         impl Stack { pub fn push(&mut self, n: u8) { self.0.push(n) } pub fn clear(&mut self) { self.0.clear() }
                      pub fn len(&self) -> usize { assert!(self.0.len() < 12); self.0.len() } }";

#[test]
#[ignore = "slow"]
fn random_calls_reach_what_short_sequences_cannot() {
    let sandbox = Sandbox::new(STACK_THAT_FAILS_AT_12);

    sandbox.exits(
        1,
        "run --type Stack --routine len --method random --scope 30",
    );

    let failure = &sandbox.table("failures")[0];
    assert_eq!(failure["input"].matches("value.push(0)").count(), 12);
}

#[test]
#[ignore = "slow"]
fn a_search_that_meets_its_time_limit_keeps_a_result_marked_as_partial() {
    // The first command builds the crate, so that the limit falls in the search.
    let sandbox = Sandbox::study("binomial-heap");
    sandbox.run("generate --routine find --scope 1");

    let takes_hours = "generate --routine find --scope 13 --bound i32=0..=5 --time-limit 5s";
    sandbox.exits(3, takes_hours).says("partial result");

    let suite = sandbox.row("sizes", &[("scope", "13")]);
    assert_eq!(&suite["method"], "fields+partial");
    assert!(suite.number("tests") > 0);
    sandbox.run("reduce --criterion counting");
}

/// One `Rare` in 5,000 is valid, and the checker of `Stuck` hangs on odd numbers.
const HARD_TO_DRAW: &str = "pub fn id(n: u16) -> u16 { n }
         pub struct Rare(u32); impl Rare { fn rep_ok(&self) -> bool { self.0 % 5000 == 4999 } }
         pub struct Stuck(u8); impl Stuck { fn rep_ok(&self) -> bool { while self.0 % 2 == 1 {} true } }";

#[test]
#[ignore = "slow"]
fn a_draw_is_not_the_first_values_and_counts_what_it_explored() {
    let sandbox = Sandbox::new(HARD_TO_DRAW);

    let drawn = inputs(
        &sandbox,
        "--routine id --bound u16=0..=999 --choose random(400)",
    );
    let number = |input: &String| input["n = ".len()..].parse::<u16>().unwrap();
    assert!(drawn.iter().map(number).any(|n| n > 900));

    let rare = sandbox.count("--type Rare --scope 1 --bound u32=0..=999999 --choose first(3)");
    assert_eq!(rare.explored, 15_000);

    sandbox
        .run("generate --count --type Stuck --scope 250 --choose random(5)")
        .says("did not return");
}
