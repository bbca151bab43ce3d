//! The commands together, on the studies.

use crate::sandbox::{REPOK, Sandbox};
use serde_json::Value;
use std::fs;

/// The tables that users may query with SQL, each with the columns that it starts with.
const TABLES: [(&str, &str); 8] = [
    (
        "generation",
        "generation_id subject type scope bounds method explored valid diverged seconds",
    ),
    (
        "sizes",
        "suite_id subject routine scope bounds method suite classes tests",
    ),
    (
        "scores",
        "suite_id subject routine scope bounds method suite oracle tests mutants killed alive \
         score random_mean random_low random_high",
    ),
    (
        "mutants",
        "id file line column function operator original replacement status",
    ),
    ("verdicts", "suite_id mutant status test"),
    ("lost", "suite_id suite mutant"),
    ("kills", "mutant test outcome"),
    ("failures", "subject routine test input failure"),
];

#[test]
fn cargo_repok_run_compares_the_suites_and_leaves_the_crate_alone() {
    let sandbox = Sandbox::study("search-tree");
    let before = sandbox.files();

    let cargo_repok = env!("CARGO_BIN_EXE_cargo-repok");
    let ran = sandbox.program(cargo_repok, "repok run suite.db --scope 4");

    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.says("`recommended` keeps every kill and every branch of `full`");
    ran.says("without seeing them: `routine+counting`, with 181 tests");
    check_scores_of_delete(&sandbox);
    check_sql_tables(&sandbox);

    sandbox.remove_database();
    assert_eq!(sandbox.files(), before);
}

/// Checks that the score of each reduced suite fits that of the full one.
fn check_scores_of_delete(sandbox: &Sandbox) {
    let scores = sandbox.table("scores --routine delete");
    let suites: Vec<&str> = scores.iter().map(|score| &score["suite"]).collect();
    assert_eq!(
        suites,
        [
            "full",
            "counting",
            "counting+args",
            "decision",
            "path",
            "recommended",
            "routine",
            "routine+boundary+counting",
            "routine+counting"
        ]
    );

    let losers = sandbox.column("lost", "suite_id");
    assert!(!losers.is_empty());

    let killed_by_full = scores[0].number("killed");
    for score in &scores[1..] {
        let lost = losers.iter().filter(|&id| id == &score["suite_id"]).count();
        assert_eq!(score.number("killed") + lost as u64, killed_by_full);

        let mean: f64 = score["random_mean"].parse().unwrap();
        assert!(score.number("random_low") as f64 <= mean + 1.0, "{score:?}");
        assert!(0.0 < mean && mean <= killed_by_full as f64, "{score:?}");
    }
}

/// Checks that SQL sees the columns of [`TABLES`], and as many rows as the report has.
fn check_sql_tables(sandbox: &Sandbox) {
    let database = rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap();
    for (table, first_columns) in TABLES {
        let mut query = database.prepare(&format!("SELECT * FROM {table}")).unwrap();

        let columns = query.column_names().collect::<Vec<_>>().join(" ");
        assert!(columns.starts_with(first_columns), "{table}");

        let rows = query.query_map([], |_| Ok(())).unwrap().count();
        assert_eq!(rows, sandbox.table(table).len());
    }
}

#[test]
#[ignore = "slow"]
fn reports_are_the_same_at_any_number_of_jobs_and_in_any_folder() {
    let study = Sandbox::study("red-black");
    let elsewhere = Sandbox::with_edition(2024, &study.read("src/lib.rs"));

    study.run("run --scope 5 --routine remove --jobs 1");
    elsewhere.run("run --scope 5 --routine remove --jobs 3");

    // The first table has timings.
    for (table, _) in &TABLES[1..] {
        assert_eq!(study.table(table), elsewhere.table(table), "{table}");
    }
}

#[test]
fn a_bug_comes_first_with_its_smallest_input_and_a_command_that_replays_it() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.edit("src/lib.rs", "*link = node.left.take();", "*link = None;");

    let out = sandbox.exits(1, "run --routine delete --scope 3").out;
    let headline = "failure: `SearchTree::delete` breaks the checker `SearchTree::rep_ok`";
    assert!(out.trim_start().starts_with(headline), "{out}");

    let failure = &sandbox.table("failures")[0];
    let smallest = "self = SearchTree { root: Some(Box::new(Node { key: 1, \
                    left: Some(Box::new(Node { key: 0, left: None, right: None })), \
                    right: None })), len: 2 }; key = 1";
    assert_eq!(&failure["input"], smallest);

    // A test that fails on the unmutated code gets no credit for kills.
    let killers = sandbox.column("kills", "test");
    assert!(killers.iter().all(|test| test != &failure["test"]));

    let replay = out
        .lines()
        .find_map(|line| line.trim().strip_prefix("replay: repok "))
        .unwrap();
    sandbox.exits(1, replay).says("breaks the checker");

    // Once the bug is mended, the replay passes and a new run clears the failure.
    sandbox.edit("src/lib.rs", "*link = None;", "*link = node.left.take();");
    sandbox.run(replay);
    sandbox.run("run --routine delete --scope 3");
    assert!(sandbox.table("failures").is_empty());
}

/// Makes the search tree's `insert` return `false` for a new key, which breaks no contract.
fn change_the_result_of_insert(sandbox: &Sandbox) {
    sandbox.edit(
        "src/lib.rs",
        "self.len += 1;\n        true",
        "self.len += 1;\n        false",
    );
}

#[test]
fn a_replay_reports_changed_results_and_survives_reordered_fields() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("run --routine insert --scope 2");

    sandbox.edit(
        "src/lib.rs",
        "    key: i32,\n    left: Link,",
        "    left: Link,\n    key: i32,",
    );
    sandbox.run("test").never_says("changed:");

    change_the_result_of_insert(&sandbox);
    sandbox
        .exits(1, "test --suite decision")
        .says("was: result = true")
        .says("now: result = false");
    sandbox.run("test --bless");
    sandbox.run("test");

    // Stored values know their fields by name, so they do not survive a renamed one.
    let source = sandbox.read("src/lib.rs");
    let renamed = source.replace(".len", ".size").replace("len:", "size:");
    sandbox.write("src/lib.rs", &renamed);
    sandbox
        .exits(2, "test")
        .says("the field `SearchTree.len` is gone");
}

#[test]
fn list_and_show_explain_what_is_found_and_stored() {
    let sandbox = Sandbox::study("search-tree");
    sandbox
        .run("list")
        .says("SearchTree::rep_ok")
        .says("(self: &mut SearchTree, key: i32)");

    // The listing has the ids that a run gives its mutants.
    let listing = sandbox.run("list --mutants --routine search");
    sandbox.run("run --routine search --scope 2");
    for id in sandbox.column("mutants", "id") {
        listing.says(&id);
    }

    let mutant = sandbox.mutant("key < node.key", "key > node.key");
    sandbox
        .run(&format!("show --mutant {}", &mutant["id"]))
        .says("- key < node.key\n+ key > node.key")
        .says("killed");

    let test = sandbox.listed("--suite decision", "test").remove(0);
    sandbox
        .run(&format!("show --test {test}"))
        .says("self = SearchTree { root: None, len: 0 }")
        .says("gave: result = false");

    let class = sandbox.listed("--suite decision", "class").remove(0);
    sandbox
        .run(&format!("show --class {class}"))
        .says("3 tests")
        .says("`None =>` is taken")
        .says(&test);

    let report: Value = serde_json::from_str(&sandbox.run("report --format json").out).unwrap();
    assert_eq!(report["sizes"][0]["tests"], 30);

    let ran = sandbox.run("mutate --message-format json");
    for line in ran.out.lines().chain(ran.err.lines()) {
        let message: Value = serde_json::from_str(line).unwrap();
        assert!(message["kind"].is_string(), "{line}");
    }
}

#[test]
#[ignore = "slow"]
fn running_again_does_not_bless_a_changed_result() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("run --routine insert --scope 2");
    change_the_result_of_insert(&sandbox);

    sandbox
        .run("run --routine insert --scope 2")
        .says("no longer gives the recorded result");

    sandbox.exits(1, "test").says("was: result = true");
}

#[test]
fn suites_that_were_classified_by_other_code_go_when_the_tests_are_generated_again() {
    let sandbox = Sandbox::new("pub fn f(n: u8) -> u8 { if n > 1 { 1 } else { 0 } }");
    sandbox.run("generate --routine f --scope 3");
    sandbox.run("reduce --criterion routine");
    sandbox.run("reduce --criterion args");

    sandbox.edit("src/lib.rs", "n > 1", "n > 7");
    sandbox.run("generate --routine f --scope 3");

    // The classes of `args` do not depend on the code.
    assert_eq!(sandbox.column("sizes", "suite"), ["full", "args"]);
}

#[test]
#[ignore = "slow"]
fn two_packages_with_one_subject_name_share_a_database() {
    let sandbox = Sandbox::empty("both");
    sandbox.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"a\", \"b-journal\"]\n",
    );
    for (name, limit) in [("a", 1), ("b-journal", 2)] {
        let manifest = format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n");
        let source = format!(
            "pub struct S(u8); \
             impl S {{ fn rep_ok(&self) -> bool {{ self.0 < {limit} }} pub fn get(&self) {{}} }}"
        );
        sandbox.write(&format!("{name}/Cargo.toml"), &manifest);
        sandbox.write(&format!("{name}/src/lib.rs"), &source);
    }

    // The second round has to find each subject under the name that the first gave it.
    for package in ["a", "b-journal", "a", "b-journal"] {
        sandbox.run(&format!("generate -p {package} --scope 3"));
    }

    assert_eq!(sandbox.column("sizes", "subject"), ["S", "b-journal::S"]);
    assert_eq!(sandbox.column("sizes", "tests"), ["1", "2"]);
}

#[test]
fn a_copied_crate_is_tested_by_the_database_that_came_with_it() {
    let original = Sandbox::new("pub fn f(n: u8) -> u8 { 1 / n }");
    let copy = Sandbox::with_edition(2024, "pub fn f(n: u8) -> u8 { n }");
    // Both use the default database, which lies in the target directory that they share.
    let database = concat!(env!("CARGO_TARGET_TMPDIR"), "/target/repok/suite.db");
    let _ = fs::remove_file(database);

    let generated = original.program(REPOK, "generate --routine f --scope 1");
    assert_eq!(generated.code, 0);

    assert_eq!(original.program(REPOK, "test").code, 1);
    assert_eq!(copy.program(REPOK, "test").code, 0);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn case_generators_subjects_pass_and_its_faulty_ones_fail_on_a_smallest_input() {
        let sandbox = Sandbox::study("case-generator");
        let config = include_str!("../../studies/case-generator/repok.toml");
        sandbox.write("repok.toml", config);

        sandbox.run("run --subject list --subject prefix --subject tree --oracle contract");
        let mut with_kills = sandbox.table("scores");
        with_kills.retain(|score| &score["suite"] == "full" && score.number("killed") > 0);
        assert_eq!(with_kills.len(), 4);

        sandbox.exits(1, "run --subject faulty");
        let node =
            |left: &str, key| format!("Tree::Node(Box::new({left}), {key}, Box::new(Tree::Empty))");
        let one_node = node("Tree::Empty", 0);
        let two_nodes = node(&one_node, 1);
        let input = |routine| sandbox.row("failures", &[("routine", routine)])["input"].to_string();
        assert_eq!(
            input("faulty_insert"),
            format!("tree = {one_node}; key = 1")
        );
        assert_eq!(
            input("faulty_search"),
            format!("tree = {two_nodes}; key = 0")
        );
    }

    #[test]
    #[ignore = "long"]
    fn a_hang_is_shown_and_does_not_stall_the_scoring() {
        let sandbox = Sandbox::new(
            "pub fn f(a: u8, b: u8) -> u8 { while a == 1 { if b > 9 { break; } } a + b }",
        );
        sandbox
            .exits(1, "run --routine f --scope 3")
            .says("does not end within its step budget");
        assert_eq!(sandbox.table("failures")[0].number("tests"), 4);
    }
}
