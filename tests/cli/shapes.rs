//! Arenas, pointers, collections and made types: one value for each isomorphism class.

use crate::export::check_exported;
use crate::pruning::compare;
use crate::sandbox::Sandbox;

fn shapes() -> Sandbox {
    Sandbox::new(include_str!("../fixtures/shapes.rs"))
}

#[track_caller]
fn all(sandbox: &Sandbox, flags: &str) -> u64 {
    sandbox
        .count(&format!("--checker '|_| true' --type {flags}"))
        .1
}

#[test]
fn pointers_give_each_graph_that_safe_code_can_build_once() {
    let sandbox = shapes();
    // A path of k nodes ends in null, or in one of them.
    assert_eq!(all(&sandbox, "Rho --scope 4"), 1 + 2 + 3 + 4 + 5);
    assert_eq!(all(&sandbox, "Rho --bound Step=4..=4"), 5);
    // The root alone; or its left, its right or both lead to one more.
    assert_eq!(all(&sandbox, "Frozen --scope 2"), 1 + 3);
    // The tail of k boxes is null, or one of them.
    assert_eq!(all(&sandbox, "Queue --scope 3"), 1 + 2 + 3 + 4);
    // Ordered trees, by the Catalan numbers.
    assert_eq!(
        sandbox
            .count("--type Family --checker Family::holds --scope 3")
            .1,
        1 + 1 + 2
    );
    sandbox
        .run("generate --type Family --checker counted --scope 2")
        .says("`weak_count` needs an ordinary value");
    assert_eq!(sandbox.table("generation")[0].number("valid"), 1);
}

#[test]
fn arenas_take_any_index_with_any_null_and_base() {
    let sandbox = shapes();
    // For each length, the paths that fit it, with a flag for each cell that they reach.
    let paths = [1, 1 + 2 * 2, 1 + 2 * 2 + 3 * 4];
    assert_eq!(
        all(
            &sandbox,
            "OneBased --scope 2 --bound Id=link(OneBased.cells)"
        ),
        paths.iter().sum::<u64>()
    );
    assert_eq!(
        all(
            &sandbox,
            "Signed --scope 0 --bound 'i8=link(Signed.cells, null=-1)'"
        ),
        1 + 2 + 3 + 4
    );
    assert_eq!(
        all(
            &sandbox,
            "Signed --scope 0 --bound 'i8=link(Signed.cells, null=0, base=1)'"
        ),
        1 + 2 + 3 + 4
    );
    assert_eq!(
        all(&sandbox, "Signed --scope 0 --bound i8=link(Signed.cells)"),
        1 + 2 + 3
    );
    assert_eq!(
        all(
            &sandbox,
            "Rootless --bound Vertex=3..=3 --bound Vertex.next=link(Rootless.cells)"
        ),
        1 + 2 + 3
    );

    let count = |code, flags: &str| {
        sandbox.exits(
            code,
            &format!("generate --count --checker '|_| true' --scope 1 --type {flags}"),
        )
    };
    count(0, "OneBased").says(
        "--bound 'OneBased.first=link(OneBased.cells)' --bound 'Slot.next=link(OneBased.cells)'",
    );
    count(2, "OneBased --bound Id=link(OneBased.slots)").says("names nothing");
}

#[test]
#[ignore = "slow"]
fn pruning_loses_no_shared_shape() {
    let sandbox = shapes();
    for (ty, bounds) in [
        ("Family", "--scope 2"),
        ("OneBased", "--scope 3 --bound Id=link(OneBased.cells)"),
    ] {
        compare(&sandbox, ty, &format!("any::<{ty}>"), bounds)
            .0
            .never_says("pruning is off")
            .never_says("less is pruned");
    }
    sandbox.run("generate --count --checker OneBased::holds --type OneBased --scope 2 --bound Id=link(OneBased.cells)").says("that no link reaches");
    assert_eq!(
        sandbox.count("--type Chain --checker Chain::holds --scope 6"),
        (
            sandbox
                .count("--type Chain --checker Chain::holds --scope 6 --rerun")
                .0,
            7,
            "resume".into()
        )
    );
}

#[test]
#[ignore = "slow"]
fn routines_on_pointers_are_scored_and_exported() {
    for ty in ["Family", "Queue", "Chain"] {
        let sandbox = shapes();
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
#[ignore = "needs valgrind"]
fn pointer_values_are_built_and_dropped_cleanly_under_valgrind() {
    for ty in ["Family", "Queue", "Chain"] {
        let sandbox = shapes();
        sandbox.check_under_valgrind(&format!(
            "generate suite.db --checker {ty}::holds --scope 3"
        ));
        sandbox.check_under_valgrind("test suite.db");
    }
}

#[test]
#[ignore = "slow"]
fn a_stored_graph_survives_reordered_fields() {
    let sandbox = shapes();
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
    assert_eq!(
        all(&sandbox, "std::collections::BTreeSet<u8> --scope 2"),
        1 + 3 + 3
    );
    assert_eq!(
        all(&sandbox, "std::collections::BinaryHeap<bool> --scope 3"),
        1 + 2 + 3 + 4
    );
    assert_eq!(
        all(
            &sandbox,
            "std::ops::RangeInclusive<std::num::NonZeroU8> --scope 3"
        ),
        9
    );
    let bounds = "--scope 1 --bound Index.by_name.len=0..=2 --bound Entry.id=0..=2";
    assert_eq!(
        all(&sandbox, &format!("Index {bounds}")),
        (1 + 2 * 3 + 9) * 3
    );
    compare(&sandbox, "Index", "any::<Index>", "--scope 2")
        .0
        .never_says("warning");
    // Over two letters: no word, one of two, then two nodes below the root, as a chain or side by side.
    assert_eq!(
        sandbox
            .count("--type Trie<bool> --checker Trie::holds --scope 3")
            .1,
        2 * (1 + 2 + (4 * 2 + 1))
    );
}

#[test]
#[ignore = "slow"]
fn values_with_collections_are_exported() {
    let sandbox = Sandbox::new(COLLECTIONS);
    sandbox
        .run("run --type Various --scope 1")
        .never_says("warning");
    check_exported(&sandbox, "--suite full");
}

#[test]
#[ignore = "slow"]
fn a_type_is_built_by_the_function_that_via_names() {
    let sandbox = Sandbox::new(
        "mod span {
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
         }",
    );
    sandbox.write(
        "more.rs",
        "fn seconds(n: u8) -> std::time::Duration { std::time::Duration::from_secs(n.into()) }",
    );
    assert_eq!(
        all(&sandbox, "Span --scope 2 --bound Span=via(Span::new)"),
        6
    );
    assert_eq!(
        all(&sandbox, "Span --scope 2 --bound Span=via(Span::sorted)"),
        3
    );
    sandbox
        .exits(2, "generate --scope 2 --bound Span=via(Span::len)")
        .says("does not return a `Span`");
    sandbox
        .exits(
            2,
            "generate --scope 2 --bound Span=via(Span::new) --bound new.low=9",
        )
        .says("no call within the bounds makes a `Span`");
    sandbox
        .run("run --scope 2 --bound Span=via(Span::new) --with more.rs --bound Duration=via(seconds)")
        .never_says("warning");
    assert_eq!(
        sandbox.row("sizes", &[("suite", "full")]).number("tests"),
        (1 + 5 + 25) * 3
    );
    check_exported(&sandbox, "--suite counting");
}

#[test]
#[ignore = "slow"]
fn another_crates_type_is_collected_or_converted() {
    let sandbox = Sandbox::new(
        "pub struct S<T> { bag: other::Bag<T>, name: other::Name, rest: other::Rest } impl<T: Ord> S<T> { fn rep_ok(&self) -> bool { true } pub fn len(&self) -> usize { self.bag.len() } }",
    );
    sandbox.write(
        "Cargo.toml",
        &(sandbox.read("Cargo.toml") + "[dependencies]\nother.path = \"other\"\n"),
    );
    sandbox.write(
        "other/Cargo.toml",
        "[package]\nname = \"other\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    sandbox.write(
        "other/src/lib.rs",
        "#[derive(Debug)] pub struct Bag<T>(Vec<T>); #[derive(Debug)] pub struct Name(usize); #[derive(Default)] pub struct Rest;
         impl<T> Bag<T> { pub fn len(&self) -> usize { self.0.len() } }
         impl<T: Ord> FromIterator<T> for Bag<T> { fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self { let mut all = Vec::from_iter(items); all.sort(); Bag(all) } }
         impl From<String> for Name { fn from(text: String) -> Name { Name(text.len()) } }",
    );
    sandbox
        .run("run --scope 2")
        .says("the `Default` of another crate's type in `S.rest`");
    // Equal values count once: multisets of up to two of three numbers, and three lengths of a name.
    assert_eq!(
        sandbox.row("sizes", &[("suite", "full")]).number("tests"),
        (1 + 3 + 6) * 3
    );
    check_exported(&sandbox, "--suite full");
}

#[test]
#[ignore = "slow"]
fn locks_and_parts_that_share_an_address_give_one_count_by_each_way() {
    let sandbox = Sandbox::new(include_str!("../fixtures/corners.rs"));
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
        let (resumed, rerun) = (
            sandbox.count(&flags),
            sandbox.count(&format!("{flags} --rerun")),
        );
        assert_eq!(
            [resumed, rerun.clone()],
            ["resume", "rerun"].map(|way| (rerun.0, valid, way.into())),
            "{ty}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn sets_arenas_and_pointers_are_counted_rightly_in_their_corners() {
    let sandbox = Sandbox::new(include_str!("../fixtures/corners.rs"));
    assert_eq!(
        all(&sandbox, "Spans --scope 2 --bound Span=via(Span::sorted)"),
        1 + 3 + 3
    );
    assert_eq!(
        all(&sandbox, "Jobs --scope 2 --bound Jobs.set.len=2..=2"),
        2 * 2
    );
    assert_eq!(
        all(&sandbox, "Jobs --scope 2 --bound Jobs.set.len=5..=5"),
        0
    );
    assert_eq!(
        all(
            &sandbox,
            "Graph --scope 1 --bound u8=link(Graph.edges) --bound u16=link(Graph.vertices)"
        ),
        1 + 2
    );
    assert_eq!(
        all(
            &sandbox,
            "Two --scope 2 --bound Two.a=5..=6 --bound Two.b=5..=6"
        ),
        2 + 2 * 2
    );
    sandbox
        .exits(
            2,
            "generate --count --type Two --checker '|_| true' --bound Two.b=1",
        )
        .says("a pointer that has another bound");
}
