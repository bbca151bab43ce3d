//! Facts, tight bounds, clause order and parts shorten the search, and never change the values.

use crate::korat::{STRICT_LIST, check_ways, flags};
use crate::sandbox::{Sandbox, manifest};
use repok_model::packing::unpack;

const TREE: &str = "--fact tree(Node.left,Node.right)";
const KEYS: &str = "--fact ascending(Node.left,Node.key,Node.right)";
const PARENT: &str = "--fact Node.parent=inverse(Node.left,Node.right)";

struct Search {
    explored: u64,
    /// The tapes of the values, sorted, since a shortcut may change the order of finding them.
    values: Vec<Vec<u8>>,
}

/// Generates into a new database, and reads the values from its tables.
#[track_caller]
fn search(sandbox: &Sandbox, flags: &str) -> Search {
    sandbox.remove_database();
    sandbox
        .run(&format!("generate {flags}"))
        .never_says("warning");

    let database = rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap();
    let mut query = database.prepare("SELECT tapes FROM value_chunk").unwrap();
    let chunks = query.query_map([], |row| row.get::<_, Vec<u8>>(0)).unwrap();
    let mut values = Vec::new();
    for chunk in chunks {
        unpack(&chunk.unwrap(), |tape| values.push(tape.to_vec())).unwrap();
    }
    values.sort();

    let explored = sandbox.table("generation")[0].number("explored");
    Search { explored, values }
}

/// The candidates of a search without shortcuts, and with them.
#[derive(Debug, PartialEq)]
struct Explored {
    plain: u64,
    short: u64,
}

/// Checks that the shortcuts leave the values as they are. The database is left with their search.
#[track_caller]
fn check_same(sandbox: &Sandbox, flags: &str, shortcuts: &str) -> Explored {
    let plain = search(sandbox, flags);
    let short = search(sandbox, &format!("{flags} {shortcuts}"));

    assert!(
        plain.values.len() > 1 && plain.values == short.values,
        "{} and {} values: {flags} {shortcuts}",
        plain.values.len(),
        short.values.len()
    );
    Explored {
        plain: plain.explored,
        short: short.explored,
    }
}

#[test]
#[ignore = "slow"]
fn facts_leave_the_values_of_korats_subjects_as_they_are() {
    let sandbox = Sandbox::study("korat").shared();
    let list = "--fact tree(Entry.next)";
    let ring = "--fact Entry.previous=inverse(Entry.next)";
    let binomial_heap = "--fact tree(BinomialHeap.head,Node.child,Node.sibling) \
        --fact 'Node.degree=computed(|heap, node| heap.siblings(node.child).count())'";
    let fibonacci_heap = "--fact tree(Node.child) --fact Node.left=inverse(Node.right)";
    let set_size = "--fact 'DisjSet.size=computed(|set| set.elements.len())'";
    let list_size = "--fact 'StrictList.size=computed(|list| list.count().unwrap_or(0))'";
    let cases = [
        (flags("BinaryTree", 8), TREE.to_string()),
        (flags("SearchTree", 7), format!("{TREE} {KEYS}")),
        (flags("RedBlackTree", 7), format!("{TREE} {PARENT} {KEYS}")),
        (flags("SinglyLinkedList", 7), list.into()),
        (flags("DoublyLinkedList", 7), ring.into()),
        (flags("SortedList", 7), ring.into()),
        (flags("BinomialHeap", 6), binomial_heap.into()),
        (flags("FibonacciHeap", 4), fibonacci_heap.into()),
        (flags("DisjSet", 4), set_size.into()),
        (STRICT_LIST.into(), format!("{list} {list_size}")),
    ];

    for (flags, facts) in cases {
        let Explored { plain, short } = check_same(&sandbox, &flags, &facts);
        assert!(short < plain, "{flags} {facts}: {short} of {plain}");
    }
}

#[test]
#[ignore = "slow"]
fn shortcuts_leave_the_values_of_the_other_studies_as_they_are() {
    let count = "computed(|tree| tree.root.as_ref().map_or(0, |root| root.count()))";
    let shape = "--structure \
        '|tree| tree.root.as_ref().is_none_or(|root| root.black_height(false).is_some())'";
    let cases = [
        (
            "search-tree",
            "--type SearchTree --scope 7",
            format!("{TREE} {KEYS} --fact 'SearchTree.len={count}'"),
        ),
        (
            "red-black",
            "--type RedBlackTree --scope 7",
            format!("{KEYS} {shape} --fact 'RedBlackTree.len={count}'"),
        ),
        (
            "case-generator",
            "--type Tree --checker is_search_tree --scope 5",
            "--fact ascending(Tree.0,Tree.Node.1,Tree.2)".into(),
        ),
    ];
    for (study, flags, shortcuts) in cases {
        let sandbox = Sandbox::study(study).shared();
        let Explored { plain, short } = check_same(&sandbox, flags, &shortcuts);
        assert!(short < plain, "{study}: {short} of {plain}");
    }

    // These shortcuts need not save candidates.
    check_same(
        &Sandbox::study("graphs").shared(),
        "--type Weighted --scope 3",
        "--part 'graph=|weighted| weighted.graph.rep_ok()' --structure '|w| w.weights.len() <= 6'",
    );
    check_same(
        &Sandbox::study("binomial-heap").shared(),
        "--type BinomialHeap --scope 6",
        "--structure rep_ok --reorder",
    );
}

#[test]
#[ignore = "slow"]
fn the_tree_fact_leaves_one_candidate_for_each_binary_tree() {
    let sandbox = Sandbox::study("korat").shared();

    let count = sandbox.count(&format!("{} {TREE}", flags("BinaryTree", 13)));

    // The Catalan numbers count the trees of 0 to 13 nodes. Only the largest have the right size.
    let catalan: [u64; 14] = [
        1, 1, 2, 5, 14, 42, 132, 429, 1430, 4862, 16_796, 58_786, 208_012, 742_900,
    ];
    assert_eq!(count.explored, catalan.iter().sum::<u64>());
    assert_eq!(count.valid, 742_900);
}

#[test]
#[ignore = "slow"]
fn tight_bounds_are_stored_and_serve_other_keys_too() {
    let sandbox = Sandbox::study("korat");
    let tree = format!("{} {TREE} --checker in_one_pass", flags("RedBlackTree", 9));
    let generate = format!("generate {tree} --structure has_its_shape");

    let Explored { plain, short } = check_same(&sandbox, &tree, "--structure has_its_shape");
    assert!(short < plain / 2, "{short} of {plain}");

    sandbox.run(&generate).says("Reusing tight bounds");
    assert_eq!(sandbox.table("generation")[0].number("explored"), short);

    // The shape does not depend on the keys.
    sandbox
        .run(&format!("{generate} --bound Node.key=0..=9"))
        .says("Reusing tight bounds");

    // It does depend on the size, and on the code.
    sandbox
        .run(&format!("{generate} --bound RedBlackTree.size=8"))
        .says("Computed tight bounds");
    sandbox.edit(
        "src/red_black_tree.rs",
        "left.0 == right.0",
        "right.0 == left.0",
    );
    sandbox.run(&generate).says("Computed tight bounds");
}

/// Checkers that start with a clause which reads every item and rejects hardly anything.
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
        let Explored { plain, short } = check_same(&sandbox, &flags, "--reorder");
        assert!(short < plain / 10, "{checkers}: {short} of {plain}");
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
        let suite = sandbox.row("sizes", &[("method", method), ("suite", "path")]);
        suite.number("classes")
    };
    assert_eq!(classes("fields+reordered"), classes("fields"));
}

/// Bounds for the study's `CachingList`, whose list and cache can be searched as two parts.
struct CachingList {
    nodes: u64,
    size: u64,
    cached: u64,
}

const SMALL_LIST: CachingList = CachingList {
    nodes: 4,
    size: 1,
    cached: 2,
};
const MEDIUM_LIST: CachingList = CachingList {
    nodes: 6,
    size: 2,
    cached: 3,
};
const LARGE_LIST: CachingList = CachingList {
    nodes: 8,
    size: 3,
    cached: 4,
};

impl CachingList {
    fn flags(&self) -> String {
        let CachingList {
            nodes,
            size,
            cached,
        } = self;
        format!(
            "--type CachingList --scope {cached} --bound Node={nodes} \
             --bound CachingList.size=0..={size} --bound Node.value=1..=2"
        )
    }

    fn parts(&self) -> String {
        let with_header = self.size + 1;
        let cached = self.cached;
        format!(
            "--part header,size[{with_header}]=list_ok \
             --part first_cached,cache_size,most_cached[{cached}]=cache_ok"
        )
    }
}

#[test]
#[ignore = "slow"]
fn the_caching_list_has_the_same_values_in_parts_as_whole() {
    let sandbox = Sandbox::study("korat").shared();

    for (list, valid, plain, short) in [
        (SMALL_LIST, 132, 1485, 325),
        (MEDIUM_LIST, 1014, 13_610, 1898),
        (LARGE_LIST, 6840, 102_426, 10_138),
    ] {
        let explored = check_same(&sandbox, &list.flags(), &list.parts());
        assert_eq!(explored, Explored { plain, short });
        assert_eq!(sandbox.table("generation")[0].number("valid"), valid);
    }

    // A search without parts suggests them.
    sandbox
        .run(&format!("generate {}", MEDIUM_LIST.flags()))
        .says("--part 'header,size=CHECKER' --part 'first_cached,cache_size=CHECKER'");
}

/// `Two` has two chains in one arena. The fields of `Twins` must have the same length.
const TWO_AND_TWINS: &str = "pub struct Two { cells: Vec<Cell>, up: Option<u8>, down: Option<u8> }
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
         impl Twins { fn rep_ok(&self) -> bool { self.a.is_sorted() && self.b.is_sorted() && self.a.len() == self.b.len() } }";

#[test]
#[ignore = "slow"]
fn parts_can_share_an_arena_and_parts_that_depend_on_each_other_are_not_suggested() {
    let sandbox = Sandbox::new(TWO_AND_TWINS);

    let two = "--type Two --scope 5 --bound u8=link(Two.cells)";
    let parts = "--part 'up=|t| t.chain(t.up, 1).is_some()' \
                 --part 'down=|t| t.chain(t.down, -1).is_some()'";
    let Explored { plain, short } = check_same(&sandbox, two, parts);
    assert!(short < plain / 2, "{short} of {plain}");

    sandbox
        .run("generate --type Twins --scope 5")
        .never_says("--part");
}

#[test]
#[ignore = "slow"]
fn a_declaration_that_is_wrong_or_names_nothing_is_an_error_that_says_which() {
    let sandbox = Sandbox::study("korat").shared();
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
        let generate = format!("generate --count --type RedBlackTree --scope 4 {declaration}");
        sandbox.exits(2, &generate).says(words);
    }

    let list = MEDIUM_LIST.flags();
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

const LIST_OF_NATURALS: &str = "pub struct List { head: Option<Box<Node>> } struct Node { key: i32, next: Option<Box<Node>> }
         impl List { fn rep_ok(&self) -> bool { std::iter::successors(self.head.as_deref(), |n| n.next.as_deref()).all(|n| n.key >= 0) } }";

#[test]
fn a_false_fact_is_caught_where_the_first_keys_give_no_values() {
    let sandbox = Sandbox::new(LIST_OF_NATURALS);

    // The first 80 keys are negative, and only lists without those can contradict the fact.
    for scope in [3, 12] {
        let generate = format!(
            "generate --count --type List --scope {scope} --bound Node.key=-80..=3 \
             --fact ascending(Node.key,Node.next)"
        );
        sandbox.exits(2, &generate).says("contradicts");
    }
}

const LIMITED_BAG: &str = "pub struct Bag(Vec<bool>); impl Bag { fn rep_ok(&self) -> bool { self.0.len() <= limits::MOST } }";

#[test]
fn tight_bounds_are_not_reused_after_a_dependency_has_changed() {
    let sandbox = Sandbox::new(LIMITED_BAG);
    sandbox.append("Cargo.toml", "[dependencies]\nlimits.path = \"limits\"\n");
    sandbox.write("limits/Cargo.toml", &manifest("limits"));

    for (most, valid) in [(1, 3), (3, 15)] {
        let limits = format!("pub const MOST: usize = {most};");
        sandbox.write("limits/src/lib.rs", &limits);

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
        let subjects = [
            "BinaryTree",
            "SearchTree",
            "SinglyLinkedList",
            "DoublyLinkedList",
            "SortedList",
            "RedBlackTree",
            "BinomialHeap",
            "FibonacciHeap",
            "HeapArray",
            "DisjSet",
            "DAG",
        ];

        for subject in subjects {
            check_same(&sandbox, &flags(subject, 4), "--structure rep_ok --reorder");
        }
    }

    #[test]
    #[ignore = "long"]
    fn shortcuts_give_the_same_by_every_way_of_searching() {
        let sandbox = Sandbox::study("korat").shared();

        let count = "--fact 'RedBlackTree.size=computed(\
                 |tree| tree.root.map_or(0, |root| tree.count(root).unwrap_or(0)))'";
        let facts =
            format!("--type RedBlackTree --scope 7 {TREE} {PARENT} {KEYS} {count} --reorder");
        check_ways(&sandbox, &facts);

        let tree = flags("RedBlackTree", 8);
        let tight_bounds = format!("{tree} {TREE} --checker in_one_pass --structure has_its_shape");
        check_ways(&sandbox, &tight_bounds);

        let parts = format!("{} {}", LARGE_LIST.flags(), LARGE_LIST.parts());
        check_ways(&sandbox, &parts);
    }
}
