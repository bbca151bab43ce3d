//! Searches that keep one value of every class, and skip the others.

use crate::sandbox::{Count, Row, Sandbox};

#[test]
#[ignore = "slow"]
fn pruning_by_class_gives_the_rows_of_list_as_set() {
    let sandbox = Sandbox::study("korat").shared();
    let cases = [
        (2, 3, Count::resumed(1121, 91), Count::resumed(185, 26), 8),
        (
            4,
            4,
            Count::resumed(14_679, 320),
            Count::resumed(679, 80),
            10,
        ),
    ];

    for (size, entries, whole, pruned, classes) in cases {
        let flags = format!(
            "--type ListAsSet --scope {size} --bound Entry={entries} --bound Entry.element=1..=3"
        );
        assert_eq!(sandbox.count(&flags), whole);

        let by_class = format!("{flags} --prune-by ListAsSet::class");
        assert_eq!(sandbox.count(&by_class), pruned);
        sandbox
            .run(&format!("generate {by_class}"))
            .says(&format!("each of {classes} classes"))
            .never_says("warning");
    }
}

/// The numbers of tests in the full suites of two searches.
struct Sizes {
    pruned: u64,
    whole: u64,
}

/// Checks that a pruned search of a study finds as many classes of `criterion` as the whole one.
#[track_caller]
fn check_classes(study: &str, flags: &str, prune_by: &str, criterion: &str) -> Sizes {
    let sandbox = Sandbox::study(study).shared();
    sandbox.run(&format!("generate {flags}"));
    sandbox
        .run(&format!("generate {flags} --prune-by '{prune_by}'"))
        .never_says("is off");
    sandbox.run(&format!("reduce --name own --criterion '{criterion}'"));

    let rows = sandbox.table("sizes");
    let sizes_of = |suite: &str| {
        let of_suite = rows.iter().filter(|row| &row["suite"] == suite);
        let (whole, pruned): (Vec<&Row>, Vec<&Row>) =
            of_suite.partition(|row| &row["method"] == "fields");
        Sizes {
            pruned: pruned[0].number("tests"),
            whole: whole[0].number("tests"),
        }
    };

    // A reduced suite has one test of each class.
    let classes = sizes_of("own");
    assert!(classes.whole > 1);
    assert_eq!(classes.pruned, classes.whole, "{flags}");
    sizes_of("full")
}

#[test]
fn a_routine_that_moves_a_struct_before_it_reads_it_keeps_every_class() {
    let source = "
        pub struct Pair { first: Box<Slot>, second: Box<Slot> }
        struct Slot { key: u8, spare: u8 }
        fn grade(slot: &Slot) -> u8 { if slot.key == 7 { 1 } else { 0 } }
        fn exchange(a: &mut Slot, b: &mut Slot) { std::mem::swap(a, b) }
        impl Pair {
            fn rep_ok(&self) -> bool { self.first.key < 9 && self.first.spare + self.second.spare == 0 }
            pub fn swapped(&mut self) -> u8 { exchange(&mut self.first, &mut self.second); grade(&self.first) }
            pub fn relinked(&mut self) -> u8 { std::mem::swap(&mut self.first, &mut self.second); grade(&self.first) }
            pub fn taken(&mut self) -> u8 { grade(&*std::mem::replace(&mut self.second, Box::new(Slot { key: 0, spare: 0 }))) }
            pub fn assigned(&mut self) -> u8 { let new = Box::new(Slot { key: 0, spare: 0 }); *self.first = *std::mem::replace(&mut self.second, new); grade(&self.first) }
            pub fn unboxed(&mut self) -> u8 { let slot = *std::mem::replace(&mut self.second, Box::new(Slot { key: 0, spare: 0 })); grade(&slot) }
        }";
    let sandbox = Sandbox::new(source);

    // No small scope has the key 7, so the self-check cannot make up for a missed read.
    let routines = ["swapped", "relinked", "taken", "assigned", "unboxed"];
    let generate = format!(
        "generate --routine {} --scope 1 --bound Slot.key=[0,1,2,3,4,5,6,8,7]",
        routines.join(" --routine ")
    );
    sandbox.run(&generate);
    sandbox
        .run(&format!("{generate} --prune-by routine"))
        .never_says("is off");
    sandbox.run("reduce --criterion routine");

    for routine in routines {
        let sizes = sandbox.table(&format!("sizes --routine {routine}"));
        let reduced = sizes.iter().filter(|row| row["suite"] == *"routine");
        let classes: Vec<u64> = reduced.map(|row| row.number("tests")).collect();
        assert_eq!(
            classes,
            [2, 2],
            "the whole and the pruned suite of `{routine}`"
        );
    }
}

#[test]
fn one_test_of_each_order_class_is_generated_directly() {
    let sandbox = Sandbox::study("red-black").shared();
    let generate = "generate --routine remove --scope 7 --bound i32=1..=14 \
                    --prune-by order --keys Node.key,remove.key";

    sandbox
        .run(generate)
        .says("heuristic")
        .never_says("warning");
    sandbox.run("reduce --criterion order --keys i32 --name order");

    // Reducing by the same criterion finds nothing more to drop.
    for suite in ["full", "order"] {
        let size = sandbox.row("sizes", &[("suite", suite), ("method", "fields+order")]);
        assert_eq!(size.number("tests"), 1049, "{suite}");
    }

    // The whole search finds 217,519 trees.
    let trees = sandbox.row("generation", &[("type", "RedBlackTree")]);
    assert!(trees.number("valid") < 1000);
}

/// `Bag` and `is_between` can do nothing with a key but compare it. `Odd` does more.
const KEYED: &str = "pub struct Bag<K> { items: Vec<K>, spare: Option<K> }
         impl<K: Ord> Bag<K> {
             fn rep_ok(&self) -> bool { self.items.is_sorted() }
             pub fn holds_all(&self, others: Vec<K>, last: K) -> bool { others.iter().chain([&last]).all(|k| self.items.contains(k)) }
         }
         pub fn is_between<T: Ord>(low: T, item: T, high: T) -> bool { low < item && item < high }
         pub struct Odd { key: u8 }
         impl Odd { fn rep_ok(&self) -> bool { self.key % 2 == 1 } }";

#[test]
#[ignore = "slow"]
fn generic_keys_have_the_same_order_classes_directly_as_by_reducing() {
    let sandbox = Sandbox::new(KEYED);

    let generate = "generate --type Bag --routine holds_all --scope 2 --bound i32=0..=4";
    sandbox.run(generate);
    sandbox.run("reduce --criterion order");
    sandbox
        .run(&format!("{generate} --prune-by order"))
        .says("stands for all");
    let direct = sandbox.row("sizes", &[("method", "fields+order"), ("suite", "full")]);
    let reduced = sandbox.row("sizes", &[("method", "fields"), ("suite", "order")]);
    assert_eq!(direct.number("tests"), reduced.number("tests"));

    // A checker or a precondition that depends on more than the order of keys is refused.
    for (flags, words) in [
        (
            "--type Odd --scope 3 --prune-by order --keys u8",
            "does more with keys than compare",
        ),
        (
            "--type Odd --scope 3 --checker '|odd| odd.key < 2' --prune-by order --keys u8",
            "does more",
        ),
        (
            "--routine holds_all --pre '|_, _, last| *last > 1' --prune-by order",
            "precondition",
        ),
    ] {
        sandbox.exits(2, &format!("generate {flags}")).says(words);
    }

    // Three keys can be ordered in 13 ways, if ties are allowed.
    sandbox.run("generate --routine is_between --scope 9 --prune-by order");
    let is_between = sandbox.row("sizes", &[("routine", "is_between")]);
    assert_eq!(is_between.number("tests"), 13);

    // A bag has no item, one, two equal or two different ones. Each of those four comes without a
    // spare, and with a spare at each place among its items.
    let bags = sandbox.count("--type Bag --scope 2 --bound i32=0..=4 --prune-by order");
    assert_eq!(bags.valid, 4 + 1 + 3 + 3 + 5);

    sandbox
        .exits(2, "generate --type Odd --prune-by order")
        .says("known to be only compared");
    sandbox
        .exits(2, "generate --type Odd --prune-by order --keys Odd.ky")
        .says("names no integer");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_function_keeps_every_class_of_the_heap_the_tree_and_the_graphs() {
        // The search classifies a value. The criterion classifies a test, so it also gets the key.
        let heap = "(heap.roots.len(), heap.roots.first().map(|root| root.key))";
        let tree = "tree.root.as_ref().map(|root| (root.key, root.left.is_some()))";
        let cases = [
            (
                "binomial-heap",
                "--routine find --scope 5",
                format!("|heap| {heap}"),
                format!("fn:|heap, _| {heap}"),
            ),
            (
                "search-tree",
                "--routine delete --scope 5",
                format!("|tree| {tree}"),
                format!("fn:|tree, _| {tree}"),
            ),
            (
                "graphs",
                "--routine has_cycle --scope 4",
                "class".into(),
                "fn:class".into(),
            ),
            (
                "graphs",
                "--routine has_negative_weight --scope 3 --bound i32=-1..=1",
                "weighted_class".into(),
                "fn:weighted_class".into(),
            ),
        ];

        for (study, flags, prune_by, criterion) in cases {
            let Sizes { pruned, whole } = check_classes(study, flags, &prune_by, &criterion);
            assert!(pruned < whole, "{study} {flags}");
        }
    }

    #[test]
    #[ignore = "long"]
    fn the_branches_of_a_routine_that_changes_its_value_keep_every_class() {
        for (study, flags) in [
            (
                "search-tree",
                "--routine delete --scope 5 --bound delete.key=[0,1]",
            ),
            (
                "search-tree",
                "--routine insert --scope 5 --bound insert.key=[0,1]",
            ),
            (
                "red-black",
                "--routine remove --scope 5 --bound remove.key=[0,1]",
            ),
        ] {
            let Sizes { pruned, whole } = check_classes(study, flags, "routine", "routine");
            assert!(pruned < whole, "{study} {flags}");
        }

        // These move the nodes of a `Vec`, so no read can be ruled out, and nothing is pruned.
        for flags in ["--routine insert --scope 4", "--routine merge --scope 3"] {
            let Sizes { pruned, whole } =
                check_classes("binomial-heap", flags, "routine", "routine");
            assert!(pruned >= whole, "binomial-heap {flags}");
        }
    }

    #[test]
    #[ignore = "long"]
    fn a_routines_branches_keep_every_class_of_the_heap_the_trees_and_the_graphs() {
        let cases = [
            (
                "binomial-heap",
                "--routine find --scope 5 --bound find.key=0..=2",
            ),
            (
                "search-tree",
                "--routine search --scope 5 --bound search.key=[0,1]",
            ),
            (
                "red-black",
                "--routine contains --scope 5 --bound contains.key=[0,1]",
            ),
            ("graphs", "--routine has_sink --scope 4"),
            (
                "graphs",
                "--routine has_negative_weight --scope 3 --bound i32=-1..=1",
            ),
        ];

        for (study, flags) in cases {
            let Sizes { pruned, whole } = check_classes(study, flags, "routine", "routine");
            assert!(pruned < whole, "{study} {flags}");
        }
    }
}
