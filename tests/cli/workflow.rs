//! The commands together, on the studies.

use crate::sandbox::Sandbox;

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
        "suite_id subject routine scope bounds method suite oracle tests mutants killed alive score random_mean random_low random_high",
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
    let ran = sandbox.program(
        env!("CARGO_BIN_EXE_cargo-repok"),
        "repok run suite.db --scope 4",
    );
    assert_eq!(ran.code, 0, "{}", ran.err);
    ran.says("`recommended` keeps every kill and every branch of `full`");
    ran.says("without seeing them: `routine+counting`, with 181 tests");

    let scores = sandbox.table("scores --routine delete");
    assert_eq!(
        scores.iter().map(|row| &row["suite"]).collect::<Vec<_>>(),
        [
            "full",
            "counting",
            "counting+args",
            "decision",
            "path",
            "recommended",
            "routine",
            "routine+counting"
        ]
    );
    let lost = sandbox.table("lost");
    for row in &scores[1..] {
        let own = lost
            .iter()
            .filter(|lost| lost["suite_id"] == row["suite_id"])
            .count() as u64;
        assert_eq!(row.number("killed") + own, scores[0].number("killed"));
        let mean: f64 = row["random_mean"].parse().unwrap();
        assert!(
            row.number("random_low") as f64 <= mean + 1.0
                && mean <= scores[0].number("killed") as f64
                && mean > 0.0,
            "{row:?}"
        );
    }
    assert!(!lost.is_empty());

    let database = rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap();
    for (table, columns) in TABLES {
        let mut query = database.prepare(&format!("SELECT * FROM {table}")).unwrap();
        assert!(
            query
                .column_names()
                .collect::<Vec<_>>()
                .join(" ")
                .starts_with(columns),
            "{table}"
        );
        assert_eq!(
            query.query_map([], |_| Ok(())).unwrap().count(),
            sandbox.table(table).len()
        );
    }
    std::fs::remove_file(sandbox.root.join("suite.db")).unwrap();
    assert_eq!(sandbox.files(), before);
}

#[test]
#[ignore = "slow"]
fn reports_are_the_same_at_any_number_of_jobs_and_in_any_folder() {
    let reports = |sandbox: Sandbox, jobs| {
        sandbox.run(&format!("run --scope 5 --routine remove --jobs {jobs}"));
        TABLES[1..]
            .iter()
            .map(|(table, _)| sandbox.table(table))
            .collect::<Vec<_>>()
    };
    let study = Sandbox::study("red-black");
    let elsewhere = Sandbox::with_edition(2024, &study.read("src/lib.rs"));
    assert_eq!(reports(study, 1), reports(elsewhere, 3));
}

#[test]
fn a_bug_comes_first_with_its_smallest_input_and_a_command_that_replays_it() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.edit("src/lib.rs", "*link = node.left.take();", "*link = None;");
    let out = sandbox.exits(1, "run --routine delete --scope 3").out;
    assert!(
        out.trim_start()
            .starts_with("failure: `SearchTree::delete` breaks the checker `SearchTree::rep_ok`"),
        "{out}"
    );
    let smallest = "self = SearchTree { root: Some(Box::new(Node { key: 1, left: Some(Box::new(Node { key: 0, left: None, right: None })), right: None })), len: 2 }; key = 1";
    assert_eq!(sandbox.table("failures")[0]["input"], *smallest);
    let failing = sandbox.table("failures")[0]["test"].to_string();
    assert!(
        sandbox
            .table("kills")
            .iter()
            .all(|row| row["test"] != *failing)
    );

    let replay = out
        .lines()
        .find_map(|line| line.trim().strip_prefix("replay: repok "))
        .unwrap();
    sandbox.exits(1, replay).says("breaks the checker");
    sandbox.edit("src/lib.rs", "*link = None;", "*link = node.left.take();");
    sandbox.run(replay);
    sandbox.run("run --routine delete --scope 3");
    assert!(sandbox.table("failures").is_empty());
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
    sandbox.edit(
        "src/lib.rs",
        "self.len += 1;\n        true",
        "self.len += 1;\n        false",
    );
    sandbox
        .exits(1, "test --suite decision")
        .says("was: result = true")
        .says("now: result = false");
    sandbox.run("test --bless");
    sandbox.run("test");
    sandbox.write(
        "src/lib.rs",
        &sandbox
            .read("src/lib.rs")
            .replace(".len", ".size")
            .replace("len:", "size:"),
    );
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
    let listed = sandbox.run("list --mutants --routine search");
    sandbox.run("run --routine search --scope 2");
    for mutant in sandbox.table("mutants") {
        listed.says(&mutant["id"]);
    }
    let mutant = sandbox.row(
        "mutants",
        &[
            ("replacement", "key > node.key"),
            ("original", "key < node.key"),
        ],
    );
    sandbox
        .run(&format!("show --mutant {}", &mutant["id"]))
        .says("- key < node.key\n+ key > node.key")
        .says("killed");
    let (test, class) = (
        sandbox.listed("--suite decision", "test").remove(0),
        sandbox.listed("--suite decision", "class").remove(0),
    );
    sandbox
        .run(&format!("show --test {test}"))
        .says("self = SearchTree { root: None, len: 0 }")
        .says("gave: result = false");
    sandbox
        .run(&format!("show --class {class}"))
        .says("3 tests")
        .says("`None =>` is taken")
        .says(&test);
    let report: serde_json::Value =
        serde_json::from_str(&sandbox.run("report --format json").out).unwrap();
    assert_eq!(report["sizes"][0]["tests"], 30);
    let ran = sandbox.run("mutate --message-format json");
    assert!(ran.out.lines().chain(ran.err.lines()).all(|line| {
        serde_json::from_str::<serde_json::Value>(line).unwrap()["kind"].is_string()
    }));
}

#[test]
#[ignore = "slow"]
fn running_again_does_not_bless_a_changed_result() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("run --routine insert --scope 2");
    sandbox.edit(
        "src/lib.rs",
        "self.len += 1;\n        true",
        "self.len += 1;\n        false",
    );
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
    assert_eq!(
        sandbox
            .table("sizes")
            .iter()
            .map(|row| &row["suite"])
            .collect::<Vec<_>>(),
        ["full", "args"]
    );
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
        sandbox.write(
            &format!("{name}/Cargo.toml"),
            &format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\n"),
        );
        let source = format!(
            "pub struct S(u8); impl S {{ fn rep_ok(&self) -> bool {{ self.0 < {limit} }} pub fn get(&self) {{}} }}"
        );
        sandbox.write(&format!("{name}/src/lib.rs"), &source);
    }
    for package in ["a", "b-journal", "a", "b-journal"] {
        sandbox.run(&format!("generate -p {package} --scope 3"));
    }
    let sizes = sandbox.table("sizes");
    let sizes: Vec<_> = sizes
        .iter()
        .map(|row| (&row["subject"], row.number("tests")))
        .collect();
    assert_eq!(sizes, [("S", 1), ("b-journal::S", 2)]);
}

#[test]
#[ignore = "slow"]
fn a_hang_is_shown_and_does_not_stall_the_scoring() {
    let sandbox =
        Sandbox::new("pub fn f(a: u8, b: u8) -> u8 { while a == 1 { if b > 9 { break; } } a + b }");
    sandbox
        .exits(1, "run --routine f --scope 3")
        .says("does not end within its step budget");
    assert_eq!(sandbox.table("failures")[0].number("tests"), 4);
}

#[test]
fn a_copied_crate_is_tested_by_the_database_that_came_with_it() {
    let (original, copy) = (
        Sandbox::new("pub fn f(n: u8) -> u8 { 1 / n }"),
        Sandbox::with_edition(2024, "pub fn f(n: u8) -> u8 { n }"),
    );
    let repok =
        |sandbox: &Sandbox, line: &str| sandbox.program(env!("CARGO_BIN_EXE_repok"), line).code;
    let _ = std::fs::remove_file(concat!(
        env!("CARGO_TARGET_TMPDIR"),
        "/target/repok/suite.db"
    ));
    assert_eq!(repok(&original, "generate --routine f --scope 1"), 0);
    assert_eq!([repok(&original, "test"), repok(&copy, "test")], [1, 0]);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn case_generators_subjects_pass_and_its_faulty_ones_fail_on_a_smallest_input() {
        let sandbox = Sandbox::study("case-generator");
        sandbox.write(
            "repok.toml",
            include_str!("../../studies/case-generator/repok.toml"),
        );
        sandbox.run("run --subject list --subject prefix --subject tree --oracle contract");
        assert_eq!(
            sandbox
                .table("scores")
                .iter()
                .filter(|row| row["suite"] == *"full" && row.number("killed") > 0)
                .count(),
            4
        );
        sandbox.exits(1, "run --subject faulty");
        let node =
            |left: &str, key| format!("Tree::Node(Box::new({left}), {key}, Box::new(Tree::Empty))");
        let input = |routine| sandbox.row("failures", &[("routine", routine)])["input"].to_string();
        assert_eq!(
            input("faulty_insert"),
            format!("tree = {}; key = 1", node("Tree::Empty", 0))
        );
        assert_eq!(
            input("faulty_search"),
            format!("tree = {}; key = 0", node(&node("Tree::Empty", 0), 1))
        );
    }
}
