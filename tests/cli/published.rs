//! Published crates, unmodified.

use crate::sandbox::{Sandbox, files_below};
use serde_json::Value;
use std::path::{Path, PathBuf};

/// A copy of one version of a crate from the registry.
pub fn fetched(name: &str, version: &str) -> Sandbox {
    let source = download(name, version);

    let sandbox = Sandbox::empty(name);
    for (path, bytes) in files_below(&source) {
        let path = path.strip_prefix(&source).unwrap().to_str().unwrap();
        sandbox.write(path, &String::from_utf8_lossy(&bytes));
    }

    // Without this, cargo would take the crate for a member of repok's workspace, where it lies.
    sandbox.append("Cargo.toml", "\n[workspace]\n");
    sandbox
}

/// Has cargo download a crate, as a dependency of an empty one, and returns its folder.
fn download(name: &str, version: &str) -> PathBuf {
    let dependent = Sandbox::new("");
    dependent.append(
        "Cargo.toml",
        &format!("[dependencies]\n{name} = \"={version}\"\n"),
    );

    let ran = dependent.program("cargo", "metadata --format-version 1");
    let metadata: Value = serde_json::from_str(&ran.out).unwrap();

    let mut packages = metadata["packages"].as_array().unwrap().iter();
    let package = packages.find(|package| package["name"] == name).unwrap();
    let manifest_path = Path::new(package["manifest_path"].as_str().unwrap());
    manifest_path.parent().unwrap().into()
}

mod long {
    use super::*;
    use crate::export::check_exported;
    use crate::strengthen::{Strengthened, check_strengthen};

    #[test]
    #[ignore = "downloads a crate"]
    fn interval_heap_needs_no_flags() {
        let sandbox = fetched("interval-heap", "0.0.5");

        sandbox.run("run").never_says("warning");

        let score = sandbox.row(
            "scores",
            &[("routine", "IntervalHeap::push"), ("suite", "full")],
        );
        assert!(
            score.number("killed") > 4 * score.number("alive"),
            "{score:?}"
        );
        assert!(score.number("tests") > 1000, "{score:?}");
        check_exported(&sandbox, "--suite routine");
    }

    /// A checker for rudac's trees that also looks at the stored heights.
    const EXACT_HEIGHTS: &str = "fn exact(link: &Option<Box<Node<i32, i32>>>) -> bool {
             link.iter().all(|n| n.value.is_some() && n.height as i64 == 1 + Node::_max_height(&n.left_child, &n.right_child) && exact(&n.left_child) && exact(&n.right_child))
         }";

    #[test]
    #[ignore = "downloads a crate"]
    fn the_avl_tree_of_rudac_runs_with_the_checkers_of_its_tests() {
        let sandbox = fetched("rudac", "0.8.3");
        let subject = "--type AVL --routine insert --routine delete --checker \
            '|t| is_size_consistent(&t.root) && is_bst(&t.root, None, None) && is_avl(&t.root)'";

        // Those checkers ignore the stored heights, so they accept trees that no calls can build.
        sandbox
            .exits(1, &format!("run {subject} --scope 3"))
            .says("the checker is too weak")
            .never_says("warning");

        sandbox.write("exact.rs", EXACT_HEIGHTS);
        sandbox.run(&format!(
            "run {subject} --checker '|t| exact(&t.root) && t.keys().len() == t.size()' \
             --with exact.rs --scope 4"
        ));
        check_exported(&sandbox, "--suite routine --scope 4");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn dary_heap_gives_the_vectors_that_its_checker_accepts() {
        let sandbox = fetched("dary_heap", "0.3.9");

        let count =
            sandbox.count("--type DaryHeap<u8,2> --scope 4 --bound DaryHeap.data.len=5..=5");
        assert_eq!(count.valid, 875);

        // The checker skips each node's last child, so the routines meet vectors that are no heaps.
        sandbox
            .exits(1, "run --scope 3")
            .says("the checker is too weak")
            .never_says("warning");
        sandbox
            .run("audit --type DaryHeap<u8,2> --scope 3")
            .says("DaryHeap { data: vec![0, 0, 1] }");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn avl_runs_with_its_raw_pointers() {
        let sandbox = fetched("avl", "0.8.0");

        sandbox
            .run("run --type AvlTreeMap --routine insert --routine remove --scope 3")
            .says("resuming the checker")
            .never_says("warning");

        let score = sandbox.row(
            "scores",
            &[("routine", "AvlTreeMap::insert"), ("suite", "full")],
        );
        assert!(score.number("killed") > score.number("alive"), "{score:?}");
        check_exported(&sandbox, "--suite routine");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn the_audit_finds_that_avl_checks_order_only_between_parent_and_child() {
        let sandbox = fetched("avl", "0.8.0");

        let ran = sandbox.run("audit --type AvlTreeMap --scope 4 --message-format json");

        // Of up to 4 keys out of 5, there are this many AVL trees.
        let trees = 1 + 5 + 10 * 2 + 10 + 5 * 4;
        ran.says(&format!(r#""accepted":116,"not reached":{},"#, 116 - trees))
            .says(r#""rejected":0,"search":"whole""#);
        // Only a grandchild can be out of order, and a balanced tree needs four nodes to have one.
        ran.says("n4.write(").never_says("n5");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn btree_slab_is_scored_through_calls_that_split_its_nodes() {
        let sandbox = fetched("btree-slab", "0.6.1");
        let run = "run --routine map::BTreeMap::insert --scope 30 --choose self=random(200) \
                   --bound insert.value=0";

        sandbox
            .run(run)
            .says("cannot be filled")
            .never_says("warning");

        let mut of_split = sandbox.table("mutants");
        of_split.retain(|mutant| &mutant["function"] == "Leaf::split");
        assert!(of_split.iter().any(|mutant| &mutant["status"] == "killed"));
        let score = sandbox.row("scores", &[("suite", "full")]);
        assert_eq!(&score["method"], "calls+random");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn ropey_is_scored_through_calls() {
        let sandbox = fetched("ropey", "1.6.1");
        sandbox.run("run --type Rope --routine Rope::insert --routine Rope::len_chars --scope 2");
        let score = sandbox.row(
            "scores",
            &[
                ("routine", "Rope::insert"),
                ("suite", "full"),
                ("method", "calls"),
            ],
        );
        assert!(score.number("killed") > 50, "{score:?}");
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn strsim_is_scored_by_its_own_tests_and_half_of_what_lives_is_killed() {
        let sandbox = fetched("strsim", "0.11.1");

        sandbox.run("mutate").never_says("warning");
        let score = sandbox.row("scores", &[]);
        assert_eq!(score.number("tests"), 107, "{score:?}");
        assert!(
            score.number("killed") > 2 * score.number("alive"),
            "{score:?}"
        );

        let Strengthened { killed, left } =
            check_strengthen(&sandbox, "--inputs 100000 -o tests/more.rs");
        assert!(killed > left.len(), "{killed} against {}", left.len());
    }

    #[test]
    #[ignore = "downloads a crate"]
    fn smallvec_is_scored_through_its_unsafe_code() {
        let sandbox = fetched("smallvec", "1.15.1");
        sandbox
            .run("mutate --function insert_many --function retain --no-doctests")
            .never_says("warning");
        let score = sandbox.row("scores", &[]);
        assert!(score.number("killed") > score.number("alive"), "{score:?}");
    }
}
