//! Values that are made by sequences of public calls.

use crate::export::check_exported;
use crate::sandbox::Sandbox;

/// A type that cannot be built from its fields, since one of them is a function.
const SET: &str = "
    pub struct Set<K> { keys: Vec<K>, compare: fn(&K, &K) -> std::cmp::Ordering }
    impl<'a, K> IntoIterator for &'a Set<K> {
        type Item = &'a K;
        type IntoIter = std::slice::Iter<'a, K>;
        fn into_iter(self) -> Self::IntoIter { self.keys.iter() }
    }
    impl<K: Ord> Set<K> {
        pub fn new() -> Self { Set { keys: Vec::new(), compare: |a, b| a.cmp(b) } }
        pub fn insert(&mut self, key: K) -> bool {
            self.keys.binary_search_by(|own| (self.compare)(own, &key)).map_err(|at| self.keys.insert(at, key)).is_err()
        }
        pub fn without_last(mut self) -> Self { self.keys.pop(); self }
        pub fn absorb(&mut self, other: Self) { for key in other.keys { self.insert(key); } }
        pub fn len(&self) -> usize { self.keys.len() }
    }";

#[test]
#[ignore = "slow"]
fn stored_calls_survive_a_new_representation() {
    let sandbox = Sandbox::new(SET);
    sandbox.run("run --type Set --routine len --scope 2");

    // A renamed field and a new method do no harm.
    let refactored = SET.replace("keys", "sorted").replace(
        "pub fn new",
        "pub fn clear(&mut self) { self.sorted.clear() } pub fn new",
    );
    sandbox.write("src/lib.rs", &refactored);
    sandbox.run("test");

    let without_insert = SET
        .replace("fn insert", "fn add")
        .replace("self.insert", "self.add");
    sandbox.write("src/lib.rs", &without_insert);
    sandbox.exits(2, "test").says("`value.insert` is gone");
}

const COUNTER: &str = "#[derive(Default)] pub struct Counter { n: u8 }
         impl Counter { fn rep_ok(&self) -> bool { self.n < 2 } pub fn bump(&mut self) { self.n += 1 } }";

#[test]
fn a_failure_comes_with_the_calls_that_reach_it() {
    let sandbox = Sandbox::new(COUNTER);

    sandbox
        .exits(1, "run --method calls --scope 4")
        .says("breaks the checker");

    assert_eq!(
        &sandbox.table("failures")[0]["input"],
        "self = { let mut value = <Counter>::default(); value.bump(); value }"
    );
}

#[test]
fn calls_reach_the_trees_that_the_checker_accepts() {
    let sandbox = Sandbox::study("search-tree").shared();
    // For each size, the choices of keys out of four, times the shapes of a tree.
    let trees = 1 + 4 + 6 * 2 + 4 * 5 + 14;

    for method in ["calls", "fields"] {
        let flags = format!("--type SearchTree --method {method} --scope 4 --bound i32=1..=4");
        assert_eq!(sandbox.count(&flags).valid, trees, "{method}");
    }
}

const LOG: &str = "#[derive(Default)] pub struct Log(Vec<u8>); impl Log { pub fn add(&mut self, n: u8) { self.0.push(n) } }";

#[test]
#[ignore = "slow"]
fn too_many_states_end_with_exit_3() {
    let sandbox = Sandbox::new(LOG);

    sandbox
        .exits(3, "generate --type Log --scope 9")
        .says("more than 200,000 states");
    let partial = sandbox.row("generation", &[("method", "calls+partial")]);
    assert!(partial.number("valid") > 200_000);

    sandbox
        .exits(2, "generate --type u8 --method calls")
        .says("no public constructor");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn each_state_comes_once_by_a_shortest_sequence() {
        let sandbox = Sandbox::new(SET);

        sandbox
            .run("run --type Set --scope 2")
            .says("calls of `new`, `insert`, `without_last` to make `Set`, because cannot build");

        // Two calls reach the subsets of up to two of the three keys.
        let len = sandbox.row("scores", &[("routine", "Set::len"), ("suite", "full")]);
        assert_eq!(&len["method"], "calls");
        assert_eq!(len.number("tests"), 1 + 3 + 3);

        let inputs = sandbox.listed("--routine len --suite full", "input");
        assert_eq!(inputs[0], "self = Set::<i32>::new()");
        assert_eq!(
            inputs[6],
            "self = { let mut value = Set::<i32>::new(); value.insert(1); value.insert(2); value }"
        );

        // `absorb` takes every pair of those.
        let absorb = sandbox.row("sizes", &[("routine", "Set::absorb"), ("suite", "full")]);
        assert_eq!(absorb.number("tests"), 49);
        check_exported(&sandbox, "--suite routine");

        sandbox
            .exits(2, "generate --type Set --method fields")
            .says("no checker");
    }
}
