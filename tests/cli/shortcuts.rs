//! Facts, tight bounds, clause order and parts: each shortens the search, and none changes the values.

use crate::korat::{STRICT_LIST, check_ways, flags};
use crate::sandbox::Sandbox;
use repok_model::packing::unpack;

const TREE: &str = "--fact tree(Node.left,Node.right)";
const KEYS: &str = "--fact ascending(Node.left,Node.key,Node.right)";
const PARENT: &str = "--fact Node.parent=inverse(Node.left,Node.right)";

/// The candidates of a search, and its values in sorted order.
#[track_caller]
fn values(sandbox: &Sandbox, flags: &str) -> (u64, Vec<Vec<u8>>) {
    let _ = std::fs::remove_file(sandbox.root.join("suite.db"));
    sandbox
        .run(&format!("generate {flags}"))
        .never_says("warning");
    let (database, mut tapes) = (
        rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap(),
        Vec::new(),
    );
    for chunk in database
        .prepare("SELECT tapes FROM value_chunk")
        .unwrap()
        .query_map([], |row| row.get::<_, Vec<u8>>(0))
        .unwrap()
    {
        unpack(&chunk.unwrap(), |tape| tapes.push(tape.to_vec())).unwrap();
    }
    tapes.sort();
    (sandbox.table("generation")[0].number("explored"), tapes)
}

/// Gives the candidates without the shortcuts, and with them.
#[track_caller]
fn check_same(sandbox: &Sandbox, flags: &str, shortcuts: &str) -> (u64, u64) {
    let (plain, short) = (
        values(sandbox, flags),
        values(sandbox, &format!("{flags} {shortcuts}")),
    );
    assert!(
        plain.1.len() > 1 && plain.1 == short.1,
        "{} and {} values: {flags} {shortcuts}",
        plain.1.len(),
        short.1.len()
    );
    (plain.0, short.0)
}

#[test]
#[ignore = "slow"]
fn facts_leave_the_values_of_korats_subjects_as_they_are() {
    let sandbox = Sandbox::study("korat").shared();
    let ring = "--fact Entry.previous=inverse(Entry.next)";
    let heap = "--fact tree(BinomialHeap.head,Node.child,Node.sibling)";
    let cases = [
        (flags("BinaryTree", 8), TREE.to_string()),
        (flags("SearchTree", 7), format!("{TREE} {KEYS}")),
        (flags("RedBlackTree", 7), format!("{TREE} {PARENT} {KEYS}")),
        (flags("SinglyLinkedList", 7), "--fact tree(Entry.next)".into()),
        (flags("DoublyLinkedList", 7), ring.into()),
        (flags("SortedList", 7), ring.into()),
        (
            flags("BinomialHeap", 6),
            format!("{heap} --fact 'Node.degree=computed(|heap, node| heap.siblings(node.child).count())'"),
        ),
        (flags("FibonacciHeap", 4), "--fact tree(Node.child) --fact Node.left=inverse(Node.right)".into()),
        (flags("DisjSet", 4), "--fact 'DisjSet.size=computed(|set| set.elements.len())'".into()),
        (
            STRICT_LIST.into(),
            "--fact tree(Entry.next) --fact 'StrictList.size=computed(|list| list.count().unwrap_or(0))'"
                .into(),
        ),
    ];
    for (flags, facts) in cases {
        let (plain, short) = check_same(&sandbox, &flags, &facts);
        assert!(short < plain, "{flags} {facts}: {short} of {plain}");
    }
}

#[test]
#[ignore = "slow"]
fn shortcuts_leave_the_values_of_the_other_studies_as_they_are() {
    let count = "computed(|tree| tree.root.as_ref().map_or(0, |root| root.count()))'";
    let shape = "--structure '|tree| tree.root.as_ref().is_none_or(|root| root.black_height(false).is_some())'";
    let cases = [
        (
            "search-tree",
            "--type SearchTree --scope 7",
            format!("{TREE} {KEYS} --fact 'SearchTree.len={count}"),
        ),
        (
            "red-black",
            "--type RedBlackTree --scope 7",
            format!("{KEYS} {shape} --fact 'RedBlackTree.len={count}"),
        ),
        (
            "case-generator",
            "--type Tree --checker is_search_tree --scope 5",
            "--fact ascending(Tree.0,Tree.Node.1,Tree.2)".into(),
        ),
        (
            "graphs",
            "--type Weighted --scope 3",
            "--part 'graph=|weighted| weighted.graph.rep_ok()' --structure '|w| w.weights.len() <= 6'".into(),
        ),
    ];
    for (study, flags, shortcuts) in cases {
        let (plain, short) = check_same(&Sandbox::study(study).shared(), flags, &shortcuts);
        assert!(
            short < plain || study == "graphs",
            "{study}: {short} of {plain}"
        );
    }
    check_same(
        &Sandbox::study("binomial-heap").shared(),
        "--type BinomialHeap --scope 6",
        "--structure rep_ok --reorder",
    );
}

#[test]
#[ignore = "slow"]
fn the_tree_fact_leaves_one_candidate_for_each_binary_tree() {
    let catalan = [
        1, 1, 2, 5, 14, 42, 132, 429, 1430, 4862, 16_796, 58_786, 208_012, 742_900,
    ];
    let counted = Sandbox::study("korat")
        .shared()
        .count(&format!("{} {TREE}", flags("BinaryTree", 13)));
    assert_eq!((counted.0, counted.1), (catalan.iter().sum(), 742_900));
}

#[test]
#[ignore = "slow"]
fn shortcuts_give_the_same_by_every_way_of_searching() {
    let sandbox = Sandbox::study("korat").shared();
    let count = "--fact 'RedBlackTree.size=computed(|tree| tree.root.map_or(0, |root| tree.count(root).unwrap_or(0)))'";
    check_ways(
        &sandbox,
        &format!("--type RedBlackTree --scope 7 {TREE} {PARENT} {KEYS} {count} --reorder"),
    );
    check_ways(
        &sandbox,
        &format!(
            "{} {TREE} --checker in_one_pass --structure has_its_shape",
            flags("RedBlackTree", 8)
        ),
    );
    check_ways(&sandbox, &caching_list([8, 3, 4]).join(" "));
}

#[test]
#[ignore = "slow"]
fn tight_bounds_are_stored_and_serve_other_keys_too() {
    let sandbox = Sandbox::study("korat");
    let plain = format!("{} {TREE} --checker in_one_pass", flags("RedBlackTree", 9));
    let (whole, tight) = check_same(&sandbox, &plain, "--structure has_its_shape");
    assert!(tight < whole / 2, "{tight} of {whole}");
    sandbox
        .run(&format!("generate {plain} --structure has_its_shape"))
        .says("Reusing tight bounds");
    assert_eq!(sandbox.table("generation")[0].number("explored"), tight);
    sandbox
        .run(&format!(
            "generate {plain} --structure has_its_shape --bound Node.key=0..=9"
        ))
        .says("Reusing tight bounds");
    sandbox
        .run(&format!(
            "generate {plain} --structure has_its_shape --bound RedBlackTree.size=8"
        ))
        .says("Computed tight bounds");
    sandbox.edit(
        "src/red_black_tree.rs",
        "left.0 == right.0",
        "right.0 == left.0",
    );
    sandbox
        .run(&format!("generate {plain} --structure has_its_shape"))
        .says("Computed tight bounds");
}

const CLAUSES: &str = "
pub struct Pair { items: Vec<u8>, len: u8 }
impl Pair {
    fn is_small(&self) -> bool { self.items.iter().map(|&item| u32::from(item)).sum::<u32>() != 7 }
    fn operands(&self) -> bool { self.is_small() && self.items.len() == usize::from(self.len) && self.items.iter().all(|&item| item < 2) }
    fn statements(&self) {
        assert!(self.is_small());
        assert_eq!(self.items.len(), usize::from(self.len));
        if self.items.iter().any(|&item| item > 1) { panic!() }
    }
    fn shared(&self) -> bool { let mut sum = 0; self.items.iter().all(|item| { sum += item; true }) && sum == self.len }
}";

#[test]
#[ignore = "slow"]
fn clauses_are_reordered_unless_they_share_a_variable() {
    let sandbox = Sandbox::new(CLAUSES);
    let listed = "--checker is_small --checker '|p| p.items.iter().all(|&item| item < 2)'";
    for checkers in ["--checker operands", "--checker statements", listed] {
        let flags = format!("--type Pair --scope 7 {checkers}");
        let (written, best) = check_same(&sandbox, &flags, "--reorder");
        assert!(best < written / 10, "{checkers}: {best} of {written}");
    }
    sandbox
        .run("generate --type Pair --scope 4 --checker shared --reorder")
        .says("no clauses that can be moved");
}

#[test]
fn the_order_of_clauses_changes_no_class() {
    let sandbox = Sandbox::study("red-black").shared();
    for reorder in ["", "--reorder"] {
        sandbox.run(&format!("generate --routine contains --scope 6 {reorder}"));
    }
    sandbox.run("reduce --criterion path");
    let classes = |method| {
        sandbox
            .row("sizes", &[("method", method), ("suite", "path")])
            .number("classes")
    };
    assert_eq!(classes("fields+reordered"), classes("fields"));
}

/// The flags of the whole list, and those of its parts.
fn caching_list([nodes, size, cached]: [u64; 3]) -> [String; 2] {
    [
        format!(
            "--type CachingList --scope {cached} --bound Node={nodes} --bound CachingList.size=0..={size} --bound Node.value=1..=2"
        ),
        format!(
            "--part header,size[{}]=list_ok --part first_cached,cache_size,most_cached[{cached}]=cache_ok",
            size + 1
        ),
    ]
}

#[test]
#[ignore = "slow"]
fn the_caching_list_has_the_same_values_in_parts_as_whole() {
    let sandbox = Sandbox::study("korat").shared();
    for (row, valid, explored) in [
        ([4, 1, 2], 132, (1485, 325)),
        ([6, 2, 3], 1014, (13_610, 1898)),
        ([8, 3, 4], 6840, (102_426, 10_138)),
    ] {
        let [whole, parts] = caching_list(row);
        assert_eq!(check_same(&sandbox, &whole, &parts), explored);
        assert_eq!(sandbox.table("generation")[0].number("valid"), valid);
    }
    sandbox
        .run(&format!("generate {}", caching_list([6, 2, 3])[0]))
        .says("--part 'header,size=CHECKER' --part 'first_cached,cache_size=CHECKER'");
}

#[test]
#[ignore = "slow"]
fn parts_can_share_an_arena_and_parts_that_depend_on_each_other_are_not_suggested() {
    let sandbox = Sandbox::new(
        "pub struct Two { cells: Vec<Cell>, up: Option<u8>, down: Option<u8> }
         struct Cell { key: i8, next: Option<u8> }
         impl Two {
             fn chain(&self, first: Option<u8>, sign: i8) -> Option<Vec<u8>> {
                 let (mut seen, mut next) = (Vec::new(), first);
                 while let Some(at) = next {
                     let key = |at: u8| sign * self.cells[at as usize].key;
                     if seen.contains(&at) || seen.last().is_some_and(|&last| key(last) >= key(at)) { return None; }
                     seen.push(at);
                     next = self.cells[at as usize].next;
                 }
                 Some(seen)
             }
             fn rep_ok(&self) -> bool {
                 self.chain(self.up, 1).is_some_and(|up| self.chain(self.down, -1).is_some_and(|down| down.iter().all(|at| !up.contains(at))))
             }
         }
         pub struct Twins { a: Vec<u8>, b: Vec<u8> }
         impl Twins { fn rep_ok(&self) -> bool { self.a.is_sorted() && self.b.is_sorted() && self.a.len() == self.b.len() } }",
    );
    let parts = "--part 'up=|t| t.chain(t.up, 1).is_some()' --part 'down=|t| t.chain(t.down, -1).is_some()'";
    let (whole, split) = check_same(
        &sandbox,
        "--type Two --scope 5 --bound u8=link(Two.cells)",
        parts,
    );
    assert!(split < whole / 2, "{split} of {whole}");
    sandbox
        .run("generate --type Twins --scope 5")
        .never_says("--part");
}

#[test]
#[ignore = "slow"]
fn a_declaration_that_is_wrong_or_names_nothing_is_an_error_that_says_which() {
    let sandbox = Sandbox::study("korat").shared();
    let [list, _] = caching_list([6, 2, 3]);
    let cases = [
        (
            "--fact tree(Node.left,Node.parent)",
            "the fact `tree(Node.left,Node.parent)` contradicts `RedBlackTree::rep_ok`",
        ),
        (
            "--fact Node.parent=inverse(Node.left)",
            "the fact `Node.parent=inverse(Node.left)` contradicts",
        ),
        (
            "--fact tree(Node.left,Node.right) --fact ascending(Node.right,Node.key,Node.left)",
            "the fact `ascending(Node.right,Node.key,Node.left)` contradicts",
        ),
        (
            "--fact 'RedBlackTree.size=computed(|_| 1)'",
            "the fact `RedBlackTree.size=computed(|_| 1)` contradicts",
        ),
        (
            "--fact 'RedBlackTree.size=computed(|tree| tree.size)'",
            "computed from itself",
        ),
        (
            "--structure '|tree| tree.root.is_none_or(|root| tree.node(root).left.is_none())'",
            "left.is_none())` contradicts",
        ),
        (
            "--fact tree(Node.lft)",
            "names nothing: no value of `RedBlackTree` has a field `Node.lft`",
        ),
        (
            "--fact 'Node.key=computed(|node| node.nothing)'",
            "`computed` fact does not compile",
        ),
        (
            "--part roots=rep_ok",
            "names nothing: the type has no field `roots`",
        ),
    ];
    for (declaration, words) in cases {
        sandbox
            .exits(
                2,
                &format!("generate --count --type RedBlackTree --scope 4 {declaration}"),
            )
            .says(words);
    }
    sandbox
        .exits(2, &format!("generate {list} --part header[2]=list_ok"))
        .says("more than 2 objects");
    sandbox
        .exits(
            2,
            &format!("generate {list} --part 'size=|list| list.size > 0'"),
        )
        .says("the part `size=|list| list.size > 0`");
}

#[test]
fn a_false_fact_is_caught_where_the_first_keys_give_no_values() {
    let sandbox = Sandbox::new(
        "pub struct List { head: Option<Box<Node>> } struct Node { key: i32, next: Option<Box<Node>> }
         impl List { fn rep_ok(&self) -> bool { std::iter::successors(self.head.as_deref(), |n| n.next.as_deref()).all(|n| n.key >= 0) } }",
    );
    for scope in [3, 12] {
        let flags = format!(
            "--type List --scope {scope} --bound Node.key=-80..=3 --fact ascending(Node.key,Node.next)"
        );
        sandbox
            .exits(2, &format!("generate --count {flags}"))
            .says("contradicts");
    }
}

#[test]
fn tight_bounds_are_not_reused_after_a_dependency_has_changed() {
    let sandbox = Sandbox::new(
        "pub struct Bag(Vec<bool>); impl Bag { fn rep_ok(&self) -> bool { self.0.len() <= limits::MOST } }",
    );
    sandbox.write(
        "Cargo.toml",
        &(sandbox.read("Cargo.toml") + "[dependencies]\nlimits.path = \"limits\"\n"),
    );
    sandbox.write(
        "limits/Cargo.toml",
        "[package]\nname = \"limits\"\nversion = \"0.1.0\"\nedition = \"2021\"\n",
    );
    for (most, valid) in [(1, 3), (3, 15)] {
        sandbox.write(
            "limits/src/lib.rs",
            &format!("pub const MOST: usize = {most};"),
        );
        sandbox.run("generate --type Bag --scope 4 --structure rep_ok");
        assert_eq!(sandbox.table("generation")[0].number("valid"), valid);
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn tight_bounds_and_clause_order_leave_the_values_of_korats_subjects_as_they_are() {
        let sandbox = Sandbox::study("korat").shared();
        let subjects = "BinaryTree SearchTree SinglyLinkedList DoublyLinkedList SortedList RedBlackTree BinomialHeap FibonacciHeap HeapArray DisjSet DAG";
        for subject in subjects.split(' ') {
            check_same(&sandbox, &flags(subject, 4), "--structure rep_ok --reorder");
        }
    }
}
