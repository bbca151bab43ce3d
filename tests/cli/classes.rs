//! Searches that keep one value of every class, and skip the others.

use crate::sandbox::Sandbox;

#[test]
#[ignore = "slow"]
fn pruning_by_class_gives_the_rows_of_list_as_set() {
    let sandbox = Sandbox::study("korat").shared();
    for (size, entries, whole, pruned, classes) in [
        (2, 3, (1121, 91), (185, 26), 8),
        (4, 4, (14_679, 320), (679, 80), 10),
    ] {
        let flags = format!(
            "--type ListAsSet --scope {size} --bound Entry={entries} --bound Entry.element=1..=3"
        );
        assert_eq!(sandbox.count(&flags), (whole.0, whole.1, "resume".into()));
        assert_eq!(
            sandbox.count(&format!("{flags} --prune-by ListAsSet::class")),
            (pruned.0, pruned.1, "resume".into())
        );
        sandbox
            .run(&format!("generate {flags} --prune-by ListAsSet::class"))
            .says(&format!("each of {classes} classes"))
            .never_says("warning");
    }
}

/// Checks that a pruned suite has all the classes of the whole one under a criterion, and gives the two sizes.
#[track_caller]
fn check_classes(sandbox: Sandbox, flags: &str, prune_by: &str, criterion: &str) -> (u64, u64) {
    sandbox.run(&format!("generate {flags}"));
    sandbox
        .run(&format!("generate {flags} --prune-by '{prune_by}'"))
        .never_says("is off");
    sandbox.run(&format!("reduce --name own --criterion '{criterion}'"));
    let sizes = sandbox.table("sizes");
    let size = |is_pruned: bool, suite: &str| {
        let row = sizes
            .iter()
            .find(|row| (row["method"] != *"fields") == is_pruned && row["suite"] == *suite);
        row.unwrap().number("tests")
    };
    assert!(size(false, "own") > 1);
    assert_eq!(size(true, "own"), size(false, "own"), "{flags}");
    (size(true, "full"), size(false, "full"))
}

#[test]
#[ignore = "slow"]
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
        let (pruned, whole) =
            check_classes(Sandbox::study(study).shared(), flags, "routine", "routine");
        assert!(pruned < whole, "{study} {flags}");
    }
}

#[test]
#[ignore = "slow"]
fn the_branches_of_a_routine_that_changes_its_value_keep_every_class() {
    let cases = [
        (
            "search-tree",
            "--routine delete --scope 5 --bound delete.key=[0,1]",
            true,
        ),
        (
            "search-tree",
            "--routine insert --scope 5 --bound insert.key=[0,1]",
            true,
        ),
        (
            "red-black",
            "--routine remove --scope 5 --bound remove.key=[0,1]",
            true,
        ),
        // These move the nodes of a `Vec`, so no read can be ruled out.
        ("binomial-heap", "--routine insert --scope 4", false),
        ("binomial-heap", "--routine merge --scope 3", false),
    ];
    for (study, flags, is_pruned) in cases {
        let (pruned, whole) =
            check_classes(Sandbox::study(study).shared(), flags, "routine", "routine");
        assert_eq!(pruned < whole, is_pruned, "{study} {flags}");
    }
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
    let flags =
        "--routine remove --scope 7 --bound i32=1..=14 --prune-by order --keys Node.key,remove.key";
    sandbox
        .run(&format!("generate {flags}"))
        .says("heuristic")
        .never_says("warning");
    sandbox.run("reduce --criterion order --keys i32 --name order");
    let tests = |suite| {
        sandbox
            .row("sizes", &[("suite", suite), ("method", "fields+order")])
            .number("tests")
    };
    assert_eq!([tests("full"), tests("order")], [1049; 2]);
    // The whole search finds 217,519 trees.
    assert!(
        sandbox
            .row("generation", &[("type", "RedBlackTree")])
            .number("valid")
            < 1000
    );
}

#[test]
#[ignore = "slow"]
fn generic_keys_have_the_same_order_classes_directly_as_by_reducing() {
    let sandbox = Sandbox::new(
        "pub struct Bag<K> { items: Vec<K>, spare: Option<K> }
         impl<K: Ord> Bag<K> {
             fn rep_ok(&self) -> bool { self.items.is_sorted() }
             pub fn holds_all(&self, others: Vec<K>, last: K) -> bool { others.iter().chain([&last]).all(|k| self.items.contains(k)) }
         }
         pub fn is_between<T: Ord>(low: T, item: T, high: T) -> bool { low < item && item < high }
         pub struct Odd { key: u8 }
         impl Odd { fn rep_ok(&self) -> bool { self.key % 2 == 1 } }",
    );
    sandbox.run("generate --type Bag --routine holds_all --scope 2 --bound i32=0..=4");
    sandbox.run("reduce --criterion order");
    sandbox
        .run("generate --type Bag --routine holds_all --scope 2 --bound i32=0..=4 --prune-by order")
        .says("stands for all");
    let tests = |method, suite| {
        sandbox
            .row("sizes", &[("method", method), ("suite", suite)])
            .number("tests")
    };
    assert_eq!(tests("fields+order", "full"), tests("fields", "order"));
    sandbox
        .exits(
            2,
            "generate --type Odd --scope 3 --prune-by order --keys u8",
        )
        .says("does more with keys than compare");
    sandbox
        .exits(2, "generate --type Odd --scope 3 --checker '|odd| odd.key < 2' --prune-by order --keys u8")
        .says("does more");
    sandbox
        .exits(
            2,
            "generate --routine holds_all --pre '|_, _, last| *last > 1' --prune-by order",
        )
        .says("precondition");
    sandbox.run("generate --routine is_between --scope 9 --prune-by order");
    assert_eq!(
        sandbox
            .row("sizes", &[("routine", "is_between")])
            .number("tests"),
        13
    );
    // No item, one, two equal and two different ones; then no spare, or one at each place among those.
    assert_eq!(
        sandbox
            .count("--type Bag --scope 2 --bound i32=0..=4 --prune-by order")
            .1,
        4 + 1 + 3 + 3 + 5
    );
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
        let heap = "|heap| (heap.roots.len(), heap.roots.first().map(|root| root.key))";
        let tree = "|tree| tree.root.as_ref().map(|root| (root.key, root.left.is_some()))";
        let cases = [
            (
                "binomial-heap",
                "--routine find --scope 5",
                heap,
                heap.replacen("| ", ", _| ", 1),
            ),
            (
                "search-tree",
                "--routine delete --scope 5",
                tree,
                tree.replacen("| ", ", _| ", 1),
            ),
            (
                "graphs",
                "--routine has_cycle --scope 4",
                "class",
                "class".into(),
            ),
            (
                "graphs",
                "--routine has_negative_weight --scope 3 --bound i32=-1..=1",
                "weighted_class",
                "weighted_class".into(),
            ),
        ];
        for (study, flags, class, of_test) in cases {
            let (pruned, whole) = check_classes(
                Sandbox::study(study).shared(),
                flags,
                class,
                &format!("fn:{of_test}"),
            );
            assert!(pruned < whole, "{study} {flags}");
        }
    }
}
