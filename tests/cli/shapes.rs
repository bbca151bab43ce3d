//! Arenas, pointers, collections and made types: one value for each isomorphism class.

use crate::export::check_exported;
use crate::pruning::compare;
use crate::sandbox::{Count, Sandbox, manifest};

const SHAPES: &str = include_str!("../fixtures/shapes.rs");
const CORNERS: &str = include_str!("../fixtures/corners.rs");

/// Checks how many values a type has when no checker rejects any. Flags may follow its name.
#[track_caller]
fn check_count(sandbox: &Sandbox, ty: &str, expected: u64) {
    let count = sandbox.count(&format!("--checker '|_| true' --type {ty}"));
    assert_eq!(count.valid, expected, "{ty}");
}

#[test]
fn pointers_give_each_graph_that_safe_code_can_build_once() {
    let sandbox = Sandbox::new(SHAPES);

    // A path of k nodes ends in null, or in one of them.
    check_count(&sandbox, "Rho --scope 4", 1 + 2 + 3 + 4 + 5);
    check_count(&sandbox, "Rho --bound Step=4..=4", 5);

    // The root is alone, or its left, its right or both lead to one more node.
    check_count(&sandbox, "Frozen --scope 2", 1 + 3);

    // The tail of k boxes is null, or one of them.
    check_count(&sandbox, "Queue --scope 3", 1 + 2 + 3 + 4);

    // The Catalan numbers count ordered trees.
    let families = sandbox.count("--type Family --checker Family::holds --scope 3");
    assert_eq!(families.valid, 1 + 1 + 2);

    sandbox
        .run("generate --type Family --checker counted --scope 2")
        .says("`weak_count` needs an ordinary value");
    assert_eq!(sandbox.table("generation")[0].number("valid"), 1);
}

#[test]
fn arenas_take_any_index_with_any_null_and_base() {
    let sandbox = Sandbox::new(SHAPES);

    // Each term is a length of the arena: the paths that fit, with a flag in each cell they reach.
    let paths = 1 + (1 + 2 * 2) + (1 + 2 * 2 + 3 * 4);
    check_count(
        &sandbox,
        "OneBased --scope 2 --bound Id=link(OneBased.cells)",
        paths,
    );

    for (ty, expected) in [
        (
            "Signed --scope 0 --bound 'i8=link(Signed.cells, null=-1)'",
            1 + 2 + 3 + 4,
        ),
        (
            "Signed --scope 0 --bound 'i8=link(Signed.cells, null=0, base=1)'",
            1 + 2 + 3 + 4,
        ),
        ("Signed --scope 0 --bound i8=link(Signed.cells)", 1 + 2 + 3),
        (
            "Rootless --bound Vertex=3..=3 --bound Vertex.next=link(Rootless.cells)",
            1 + 2 + 3,
        ),
    ] {
        check_count(&sandbox, ty, expected);
    }

    // Links that are not declared are suggested, and a link into no arena is an error.
    let generate = "generate --count --checker '|_| true' --scope 1 --type OneBased";
    sandbox.run(generate).says(
        "--bound 'OneBased.first=link(OneBased.cells)' --bound 'Slot.next=link(OneBased.cells)'",
    );
    sandbox
        .exits(2, &format!("{generate} --bound Id=link(OneBased.slots)"))
        .says("names nothing");
}

#[test]
#[ignore = "slow"]
fn pruning_loses_no_shared_shape() {
    let sandbox = Sandbox::new(SHAPES);

    for (ty, bounds) in [
        ("Family", "--scope 2"),
        ("OneBased", "--scope 3 --bound Id=link(OneBased.cells)"),
    ] {
        let pruned = compare(&sandbox, ty, &format!("any::<{ty}>"), bounds);
        pruned
            .ran
            .never_says("pruning is off")
            .never_says("less is pruned");
    }

    let generate = "generate --count --checker OneBased::holds --type OneBased --scope 2 \
                    --bound Id=link(OneBased.cells)";
    sandbox.run(generate).says("that no link reaches");

    let chain = "--type Chain --checker Chain::holds --scope 6";
    let resumed = sandbox.count(chain);
    let rerun = sandbox.count(&format!("{chain} --rerun"));
    assert_eq!(resumed, Count::resumed(rerun.explored, 7));
}

#[test]
#[ignore = "needs valgrind"]
fn pointer_values_are_built_and_dropped_cleanly_under_valgrind() {
    for ty in ["Family", "Queue", "Chain"] {
        let sandbox = Sandbox::new(SHAPES);
        sandbox.check_under_valgrind(&format!(
            "generate suite.db --checker {ty}::holds --scope 3"
        ));
        sandbox.check_under_valgrind("test suite.db");
    }
}

#[test]
#[ignore = "slow"]
fn a_stored_graph_survives_reordered_fields() {
    let sandbox = Sandbox::new(SHAPES);
    sandbox.run("run --type Chain --checker Chain::holds --scope 3");

    sandbox.edit(
        "src/lib.rs",
        "next: Option<NonNull<Link>>, back: Option<NonNull<Link>>",
        "back: Option<NonNull<Link>>, next: Option<NonNull<Link>>",
    );

    sandbox.run("test");
}

const COLLECTIONS: &str = "
    use std::collections::*;
    pub struct Trie<K> { children: BTreeMap<K, Trie<K>>, end: bool }
    impl<K: Ord> Trie<K> {
        fn holds(&self) -> bool { self.children.values().all(|child| (child.end || !child.children.is_empty()) && child.holds()) }
    }
    pub struct Index { by_name: HashMap<String, Entry>, free: HashSet<u8> }
    pub struct Entry { id: u8 }
    impl Index {
        fn holds(&self) -> bool { self.by_name.values().all(|entry| !self.free.contains(&entry.id)) }
    }
    pub struct Various {
        heap: BinaryHeap<bool>, list: LinkedList<bool>, count: std::num::NonZeroU32, span: std::ops::Range<u8>,
        name: Box<str>, index: Index, lock: std::sync::Mutex<std::num::Wrapping<i8>>,
    }
    impl Various {
        fn rep_ok(&self) -> bool { self.index.holds() && self.span.start < self.span.end && self.heap.len() == self.list.len() }
        pub fn grow(&mut self) -> u32 { self.index.free.insert(7); self.list.push_back(true); self.heap.push(true); self.count.get() + 1 }
    }
    pub fn any<T>(_: &T) {}";

#[test]
#[ignore = "slow"]
fn sets_and_maps_come_once_for_each_content() {
    let sandbox = Sandbox::new(COLLECTIONS);

    let index = "Index --scope 1 --bound Index.by_name.len=0..=2 --bound Entry.id=0..=2";
    for (ty, expected) in [
        ("std::collections::BTreeSet<u8> --scope 2", 1 + 3 + 3),
        (
            "std::collections::BinaryHeap<bool> --scope 3",
            1 + 2 + 3 + 4,
        ),
        ("std::ops::RangeInclusive<std::num::NonZeroU8> --scope 3", 9),
        (index, (1 + 2 * 3 + 9) * 3),
    ] {
        check_count(&sandbox, ty, expected);
    }

    let pruned = compare(&sandbox, "Index", "any::<Index>", "--scope 2");
    pruned.ran.never_says("warning");

    // There are two letters. Below the root there is no node, or one, or two as a chain or side by
    // side. The root itself ends a word or not.
    let tries = sandbox.count("--type Trie<bool> --checker Trie::holds --scope 3");
    assert_eq!(tries.valid, 2 * (1 + 2 + (4 * 2 + 1)));
}

const SPANS: &str = "mod span {
             pub struct Span { low: u8, high: u8 }
             impl Span {
                 pub fn new(low: u8, high: u8) -> Span { assert!(low <= high); Span { low, high } }
                 pub fn sorted(a: u8, b: u8) -> Option<Self> { (a != b).then(|| Span::new(a.min(b), a.max(b))) }
                 pub fn len(&self) -> u8 { self.high - self.low }
             }
         }
         use span::Span;
         pub struct Spans { all: Vec<Span>, wait: std::time::Duration }
         impl Spans {
             fn rep_ok(&self) -> bool { self.all.iter().all(|span| span.len() < 2) }
             pub fn total(&self) -> u64 { self.all.iter().map(|span| u64::from(span.len())).sum::<u64>() + self.wait.as_secs() }
         }";

#[test]
#[ignore = "slow"]
fn a_type_is_built_by_the_function_that_via_names() {
    let sandbox = Sandbox::new(SPANS);
    sandbox.write(
        "more.rs",
        "fn seconds(n: u8) -> std::time::Duration { std::time::Duration::from_secs(n.into()) }",
    );

    // A call that panics or returns `None` makes no value, and equal values count once.
    check_count(&sandbox, "Span --scope 2 --bound Span=via(Span::new)", 6);
    check_count(&sandbox, "Span --scope 2 --bound Span=via(Span::sorted)", 3);

    sandbox
        .exits(2, "generate --scope 2 --bound Span=via(Span::len)")
        .says("does not return a `Span`");
    sandbox
        .exits(
            2,
            "generate --scope 2 --bound Span=via(Span::new) --bound new.low=9",
        )
        .says("no call within the bounds makes a `Span`");

    // The function may come from `--with`, and make another crate's type.
    let run = "run --scope 2 --bound Span=via(Span::new) \
               --with more.rs --bound Duration=via(seconds)";
    sandbox.run(run).never_says("warning");
    let full = sandbox.row("sizes", &[("suite", "full")]);
    assert_eq!(full.number("tests"), (1 + 5 + 25) * 3);
    check_exported(&sandbox, "--suite counting");
}

/// A dependency whose types have private fields, and `FromIterator`, `From` or `Default`.
const OTHER: &str = "#[derive(Debug)] pub struct Bag<T>(Vec<T>); #[derive(Debug)] pub struct Name(usize); #[derive(Default)] pub struct Rest;
         impl<T> Bag<T> { pub fn len(&self) -> usize { self.0.len() } }
         impl<T: Ord> FromIterator<T> for Bag<T> { fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { let mut all = Vec::from_iter(items); all.sort(); Bag(all) } }
         impl From<String> for Name { fn from(text: String) -> Name { Name(text.len()) } }";

const USES_OTHER: &str = "pub struct S<T> { bag: other::Bag<T>, name: other::Name, rest: other::Rest } impl<T: Ord> S<T> { fn rep_ok(&self) -> bool { true } pub fn len(&self) -> usize { self.bag.len() } }";

#[test]
#[ignore = "slow"]
fn another_crates_type_is_collected_or_converted() {
    let sandbox = Sandbox::new(USES_OTHER);
    sandbox.append("Cargo.toml", "[dependencies]\nother.path = \"other\"\n");
    sandbox.write("other/Cargo.toml", &manifest("other"));
    sandbox.write("other/src/lib.rs", OTHER);

    sandbox
        .run("run --scope 2")
        .says("the `Default` of another crate's type in `S.rest`");

    // Equal values count once. That leaves the multisets of up to two of three numbers, and three
    // lengths of a name.
    let full = sandbox.row("sizes", &[("suite", "full")]);
    assert_eq!(full.number("tests"), (1 + 3 + 6) * 3);
    check_exported(&sandbox, "--suite full");
}

#[test]
#[ignore = "slow"]
fn locks_and_parts_that_share_an_address_give_one_count_by_each_way() {
    let sandbox = Sandbox::new(CORNERS);
    let cases = [
        ("Locked", "--scope 8", 6 * 9 + 3 * 2),
        ("Held", "--scope 3 --bound Gate=via(Gate::new)", 3 + 2 + 1),
        ("Maybe", "--scope 2", 1 + 3 + 9),
        ("Names", "--scope 2", 1 + 7 + 21),
        ("Own", "--scope 3", 2),
    ];

    for (ty, bounds, valid) in cases {
        let flags = format!("--type {ty} --checker {ty}::holds {bounds}");
        sandbox
            .run(&format!("generate --count {flags}"))
            .never_says("warning");

        let resumed = sandbox.count(&flags);
        let rerun = sandbox.count(&format!("{flags} --rerun"));
        assert_eq!(resumed, Count::resumed(rerun.explored, valid), "{ty}");
        assert_eq!(rerun, Count::rerun(rerun.explored, valid), "{ty}");
    }
}

#[test]
#[ignore = "slow"]
fn sets_arenas_and_pointers_are_counted_rightly_in_their_corners() {
    let sandbox = Sandbox::new(CORNERS);

    for (ty, expected) in [
        ("Spans --scope 2 --bound Span=via(Span::sorted)", 1 + 3 + 3),
        ("Jobs --scope 2 --bound Jobs.set.len=2..=2", 2 * 2),
        ("Jobs --scope 2 --bound Jobs.set.len=5..=5", 0),
        (
            "Graph --scope 1 --bound u8=link(Graph.edges) --bound u16=link(Graph.vertices)",
            1 + 2,
        ),
        (
            "Two --scope 2 --bound Two.a=5..=6 --bound Two.b=5..=6",
            2 + 2 * 2,
        ),
    ] {
        check_count(&sandbox, ty, expected);
    }

    let generate = "generate --count --type Two --checker '|_| true' --bound Two.b=1";
    sandbox
        .exits(2, generate)
        .says("a pointer that has another bound");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn routines_on_pointers_are_scored_and_exported() {
        for ty in ["Family", "Queue", "Chain"] {
            let sandbox = Sandbox::new(SHAPES);

            sandbox
                .run(&format!("run --type {ty} --checker {ty}::holds --scope 3"))
                .never_says("warning")
                .never_says("note:");

            let score = sandbox.row("scores", &[("suite", "full")]);
            assert!(
                score.number("killed") > 0 && score.number("alive") <= 1,
                "{:#?}",
                sandbox.table("mutants")
            );
            check_exported(&sandbox, "--suite full");
        }
    }

    #[test]
    #[ignore = "long"]
    fn values_with_collections_are_exported() {
        let sandbox = Sandbox::new(COLLECTIONS);
        sandbox
            .run("run --type Various --scope 1")
            .never_says("warning");
        check_exported(&sandbox, "--suite full");
    }
}
