//! Suites that are written as Rust, and run by plain cargo.

use crate::sandbox::Sandbox;
use serde_json::Value;

/// Exports a suite as a module of the crate, and checks that plain `cargo test` passes all of it.
#[track_caller]
pub fn check_exported(sandbox: &Sandbox, flags: &str) {
    export(sandbox, flags).check(sandbox);
}

/// What `export` says about the module that it wrote.
struct Exported {
    tests: String,
    /// The file that has to declare the module.
    parent_file: String,
    /// The line that does so.
    declaration: String,
}

#[track_caller]
fn export(sandbox: &Sandbox, flags: &str) -> Exported {
    let ran = sandbox.run(&format!("export --format rust -o src/exported.rs {flags}"));

    // The first line has the number of tests as its second word, and ends with a file and a colon.
    let words: Vec<&str> = ran.out.lines().next().unwrap().split(' ').collect();
    Exported {
        tests: words[1].into(),
        parent_file: words[words.len() - 1].trim_end_matches(':').into(),
        declaration: ran.out.lines().last().unwrap().into(),
    }
}

impl Exported {
    /// Declares the module for one `cargo test`, in which its tests must pass without a warning.
    #[track_caller]
    fn check(&self, sandbox: &Sandbox) {
        let Exported {
            tests,
            parent_file,
            declaration,
        } = self;
        let module = declaration
            .rsplit(' ')
            .next()
            .unwrap()
            .trim_end_matches(';');
        let original = sandbox.read(parent_file);
        sandbox.append(parent_file, &format!("\n{declaration}\n"));

        let test = format!("test --lib --target-dir target {module}::");
        sandbox
            .program("cargo", &test)
            .says(&format!("ok. {tests} passed; 0 failed"))
            .never_says("--> src/exported.rs");

        sandbox.write(parent_file, &original);
    }
}

#[test]
fn exported_tests_pass_under_plain_cargo_test() {
    let sandbox = Sandbox::study("binomial-heap");
    sandbox.run("run --scope 3");

    check_exported(&sandbox, "--suite counting --style fields");

    let text = sandbox.read("src/exported.rs");
    let empty_heap =
        "let mut heap = BinomialHeap {\n        roots: vec![],\n        len: 0,\n    };";
    assert!(text.contains(empty_heap), "{text}");
    assert!(text.contains("heap.merge(other);"), "{text}");
}

const BAG_WITH_MANY_RESULTS: &str = "use alloc::{string::String, vec::Vec};
         pub struct Bag<K, V> { items: Vec<(K, V)>, mode: Mode, made: core::time::Duration }
         pub enum Mode { Open, Closed { code: Option<char> } }
         pub enum Refusal { Closed }
         impl<K: Ord, V> Bag<K, V> {
             fn is_valid(&self) -> bool { self.items.windows(2).all(|w| w[0].0 < w[1].0) }
             pub fn new() -> Self { Bag { items: Vec::new(), mode: Mode::Open, made: Default::default() } }
             pub fn get(&self, key: &K) -> Option<&V> { self.items.iter().find(|i| i.0 == *key).map(|i| &i.1) }
             pub fn keys(&self) -> impl Iterator<Item = &K> { self.items.iter().map(|i| &i.0) }
             pub fn pop(&mut self) -> Result<Option<(K, V)>, Refusal> {
                 if let Mode::Open = self.mode { Ok(self.items.pop()) } else { Err(Refusal::Closed) }
             }
             /// # Panics
             pub fn first(&mut self) -> &mut V { &mut self.items[0].1 }
             pub fn name(&self, prefix: &str) -> String { alloc::format!(\"{prefix}\\\"{}\", self.items.len()) }
             pub fn age(&self) -> core::time::Duration { self.made }
             pub fn into_items(self) -> Vec<(K, V)> { self.items }
         }";

const KEYS_IN_ORDER: &str = "fn keys(link: &Link) -> Vec<i32> { link.iter().flat_map(|n| [keys(&n.left), vec![n.key], keys(&n.right)].concat()).collect() }";

#[test]
#[ignore = "slow"]
fn the_visible_state_is_asserted_under_observe() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.write("helpers.rs", KEYS_IN_ORDER);
    sandbox.run("run --routine delete --scope 3 --with helpers.rs --observe '|t| keys(&t.root)'");

    check_exported(&sandbox, "--suite path");

    let text = sandbox.read("src/exported.rs");
    assert!(text.contains("assert!(tree.rep_ok());"), "{text}");
}

#[test]
#[ignore = "slow"]
fn the_users_source_is_not_overwritten() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("generate --routine search --scope 1");
    let before = sandbox.files();

    sandbox
        .exits(2, "export --suite full -o src/lib.rs")
        .says("will not overwrite");
    sandbox
        .exits(2, "export --suite full --style fields -o tests/all.rs")
        .says("must be a module of the crate");
    sandbox
        .exits(2, "report suite.db -o suite.db")
        .says("will not overwrite");

    assert_eq!(sandbox.files(), before);
}

#[test]
#[ignore = "slow"]
fn exported_tests_that_no_longer_compile_can_be_written_again() {
    let sandbox = Sandbox::study("search-tree");
    let generate_and_export = || {
        sandbox.run("generate --routine insert --scope 1");
        sandbox.run("export --suite full --style fields -o src/exported.rs");
    };
    generate_and_export();

    // The exported module is now part of the crate, and names a field that is gone.
    let renamed = sandbox.read("src/lib.rs").replace("root", "top");
    sandbox.write("src/lib.rs", &(renamed + "#[cfg(test)] mod exported;"));
    generate_and_export();

    assert!(sandbox.read("src/exported.rs").contains("top: None"));
}

const IN_HASH_ORDER: &str = "pub fn f(n: u8) -> Vec<u8> { (n..99).collect::<std::collections::HashSet<_>>().into_iter().collect() }";

#[test]
#[ignore = "slow"]
fn a_result_that_differs_from_run_to_run_is_not_asserted() {
    let sandbox = Sandbox::new(IN_HASH_ORDER);
    sandbox.run("run --routine f --scope 2");

    sandbox
        .run("export --suite full")
        .says("differs from run to run")
        .never_says("no longer gives");

    check_exported(&sandbox, "--suite full");
}

#[test]
#[ignore = "slow"]
fn a_value_that_no_calls_reach_is_built_by_its_fields() {
    let sandbox = Sandbox::study("red-black");
    sandbox.run("generate --routine add --scope 1");

    // No calls leave the root red. A black root is built by calls, and not by its fields.
    sandbox
        .run("export --suite full")
        .says("4 tests by the fields")
        .says("color: Color::Red")
        .says("tree.add(1);")
        .never_says("Color::Black, left: None, right: None })), len: 1 };");
    check_exported(&sandbox, "--suite full");
}

/// A stack that has less room under `cfg(test)`, which is how repok builds it.
const SMALLER_UNDER_TEST: &str = "const ROOM: usize = if cfg!(test) { 2 } else { 64 };
         #[derive(Default)] pub struct Stack { items: Vec<u8>, pushes: usize }
         impl Stack {
             fn rep_ok(&self) -> bool { self.items.len() <= ROOM && self.pushes == self.items.len() }
             pub fn push(&mut self, n: u8) -> bool { if self.items.len() == ROOM { return false; } self.items.push(n); self.pushes += 1; true }
             pub fn items(&self) -> impl Iterator<Item = &u8> { self.items.iter() }
             pub fn get(&self, at: usize) -> u8 { self.items[at] }
         }";

/// What `export --verify` finds by running the file that it wrote.
struct Verified {
    failed: u64,
    killed: u64,
    lost: u64,
}

#[track_caller]
fn verify(sandbox: &Sandbox, code: i32, file: &str) -> Verified {
    let export = format!("export --suite full --verify --message-format json -o {file}");
    let out = sandbox.exits(code, &export).out;

    let line = out.lines().find(|line| line.contains("\"verified\""));
    let table: Value = serde_json::from_str(line.unwrap()).unwrap();
    let number = |column: &str| table["rows"][0][column].as_u64().unwrap();
    Verified {
        failed: number("failed"),
        killed: number("killed"),
        lost: number("lost"),
    }
}

/// A private module, whose `RawBag` users know only as `Bag`.
const PRIVATE_BAG: &str = "pub struct RawBag { keys: std::collections::HashSet<u8> }
         pub struct Full { pub(crate) at: usize }
         impl Full { pub fn at(&self) -> usize { self.at } }
         impl RawBag {
             pub fn new(first: u8) -> Result<RawBag, String> { if first == 0 { Err(\"zero\".into()) } else { Ok(RawBag { keys: [first].into() }) } }
             pub fn add(&mut self, key: u8) -> Result<bool, Full> { if self.keys.len() > 1 { Err(Full { at: 2 }) } else { Ok(self.keys.insert(key)) } }
             pub fn keys(&self) -> Vec<u8> { self.keys.iter().copied().collect() }
             #[deprecated] pub fn size(&self) -> usize { self.keys.len() }
         }";

mod long {
    use super::*;

    fn rename_private_items(sandbox: &Sandbox) {
        let original = sandbox.read("src/lib.rs");

        let mut renamed = original.clone();
        for name in [
            "root",
            "key",
            "left",
            "children",
            "successors",
            "weights",
            "Node",
        ] {
            renamed = renamed.replace(name, &format!("{name}2"));
        }

        assert_ne!(original, renamed);
        sandbox.write("src/lib.rs", &renamed);
    }

    #[test]
    #[ignore = "long"]
    fn renaming_the_private_fields_of_a_study_breaks_none_of_its_exported_tests() {
        for (study, flags) in [
            ("search-tree", "--style auto"),
            ("binomial-heap", "--style auto"),
            ("graphs", "--style auto --subject Weighted"),
            ("red-black", "--style calls"),
        ] {
            let sandbox = Sandbox::study(study);
            sandbox.run("generate --scope 3");
            sandbox.run("reduce --criterion routine+path");
            let exported = export(&sandbox, &format!("--suite routine+path {flags}"));

            rename_private_items(&sandbox);

            exported.check(&sandbox);
        }
    }

    #[test]
    #[ignore = "long"]
    fn a_file_in_tests_is_verified_without_cfg_test() {
        let sandbox = Sandbox::new("mod inner; pub use inner::Stack;");
        sandbox.write("src/inner.rs", SMALLER_UNDER_TEST);
        sandbox.run("run --routine push --scope 2");
        let score = sandbox.row("scores", &[("suite", "full")]);

        let as_module = verify(&sandbox, 0, "src/exported.rs");
        assert_eq!(as_module.failed, 0);
        assert_eq!(as_module.killed, score.number("killed"));
        assert_eq!(as_module.lost, 0);

        // The 27 tests on a full stack expect a refusal, and only the private checker saw `pushes`.
        let in_tests = verify(&sandbox, 1, "tests/stack.rs");
        assert_eq!(in_tests.failed, 27);
        assert!(in_tests.lost > 0);
        sandbox
            .program("cargo", "test --test stack --target-dir target")
            .says("12 passed; 27 failed")
            .never_says("--> tests/stack.rs");
    }

    #[test]
    #[ignore = "long"]
    fn a_file_in_tests_names_nothing_private_and_asserts_no_hash_order() {
        let sandbox =
            Sandbox::new("#![deny(warnings)]\nmod inner; pub use inner::{Full, RawBag as Bag};");
        sandbox.write("src/inner.rs", PRIVATE_BAG);
        sandbox
            .run("generate --scope 2 --skip-routine keys")
            .says("because it has no checker");

        sandbox.run("export --suite full -o tests/bag.rs --verify");

        let text = sandbox.read("tests/bag.rs");
        assert!(text.contains("assert_eq!(result.size(), 1);"), "{text}");
        assert!(!text.contains("bag.keys()"), "{text}");
        sandbox
            .program("cargo", "test --test bag --target-dir target")
            .says("passed; 0 failed")
            .never_says("--> tests/bag.rs");
    }

    #[test]
    #[ignore = "long"]
    fn every_kind_of_result_is_asserted() {
        let sandbox = Sandbox::new("#![no_std]\nextern crate alloc;\npub mod bag;");
        sandbox.write("src/bag.rs", BAG_WITH_MANY_RESULTS);
        sandbox.run("run --scope 1");

        check_exported(&sandbox, "--suite full");

        let text = sandbox.read("src/exported.rs");
        assert!(text.contains("#[should_panic(expected = "), "{text}");
        assert!(text.contains("assert_eq!(bag.get(&"), "{text}");
    }
}

/// Its names are those of the prelude, of the helpers in a file of tests, and of each other.
const NAMESAKES: &str = "
    pub type Result<T> = std::result::Result<T, ()>;
    pub struct Vec;
    #[allow(non_upper_case_globals)] pub const subject: u8 = 1;
    #[allow(unused_macros)] macro_rules! vec { () => { 0 } }
    pub mod other { pub struct Box { pub list: std::vec::Vec<Option<u8>> } }
    pub struct Text { pub wide: bool }
    pub struct Box { pub side: u8, pub inner: Option<std::boxed::Box<other::Box>>, pub text: Text }
    impl Box {
        pub fn rep_ok(&self) -> bool { self.side > 0 }
        pub fn show(&self) -> u8 { self.side }
        pub fn grow(&mut self, by: std::result::Result<u8, bool>) { self.side += by.unwrap_or(1) }
    }
    pub fn fill(fill: &mut Box, shared: u8) -> Result<String> { fill.side += shared; Ok(String::new()) }";

#[test]
#[ignore = "slow"]
fn exported_tests_compile_whatever_the_crate_calls_its_items() {
    let sandbox = Sandbox::new(NAMESAKES);
    sandbox.run("generate --scope 1 --routine fill --routine crate::Box::grow");
    check_exported(&sandbox, "--suite full --style fields");

    sandbox.run("export --suite full --style fields --format rust -o tests/outside.rs");
    let tested = sandbox.program("cargo", "test --test outside");
    assert_eq!(tested.code, 0, "{}", tested.err);
}
