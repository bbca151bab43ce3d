//! Scoring and reducing a crate's own tests.

use crate::sandbox::{Sandbox, repository};
use std::collections::BTreeSet;

const CRATE: &str = "/// ```\n/// assert_eq!(subject::double(4), 8);\n/// ```
pub fn double(x: u8) -> u8 { x * 2 }
pub fn is_adult(age: u8) -> bool {
    age >= 18
}
pub fn sign(x: i8) -> i8 { if x < 0 { -1 } else { 1 } }
#[cfg(test)] mod tests {
    use super::*;
    #[test] fn adult() { assert!(is_adult(30) && !is_adult(3)) }
    #[test] fn adult_again() { assert!(is_adult(31) && !is_adult(4)) }
    #[test] fn idle() {}
    #[test] fn negative() { assert_eq!(sign(-5), -1) }
    #[test] fn positive() { assert_eq!(sign(5), 1) }
    #[test] fn slow_signs() { std::thread::sleep(std::time::Duration::from_millis(100)); negative_and_positive() }
    fn negative_and_positive() { assert_eq!((sign(-5), sign(5)), (-1, 1)) }
    #[test] #[ignore] fn boundary() { assert!(is_adult(18)) }
}";

fn kept(sandbox: &Sandbox, flags: &str, suite: &str) -> String {
    sandbox.run(&format!("reduce {flags}"));
    let names = sandbox.listed(&format!("--suite {suite}"), "input");
    Vec::from_iter(
        names
            .iter()
            .map(|name| name.split_once("tests::").map_or("doc", |(_, name)| name)),
    )
    .join(" ")
}

#[test]
fn live_mutants_are_shown_as_diffs_and_gate_the_run() {
    let sandbox = Sandbox::new(CRATE);
    sandbox
        .run("mutate")
        .says("src/lib.rs:6:5: alive in `is_adult`")
        .says("- age >= 18\n+ age > 18")
        .never_says("::warning");
    sandbox
        .exits(5, "mutate --min-score 99 --annotations github")
        .says("src/lib.rs,line=6,col=5,endLine=6,title=Live mutant::alive in `is_adult`")
        .says("%0A+ age > 18");
    sandbox.run("mutate --min-score 50");
    sandbox
        .run("mutate -- --include-ignored")
        .never_says("+ age > 18");
    sandbox
        .run("mutate --release --function is_adult -- idle")
        .says("no test reaches `is_adult`");
}

#[test]
fn a_matrix_names_redundant_tests_and_gives_covers() {
    let sandbox = Sandbox::new(CRATE);
    sandbox
        .run("mutate --matrix")
        .says("Tests that kill nothing: 1\n  subject tests::idle")
        .says("tests::adult_again, as subject tests::adult")
        .says("dominator");
    assert_eq!(
        sandbox.table("matrix").len() as u64,
        7 * sandbox.row("scores", &[]).number("mutants")
    );
    assert_eq!(
        kept(&sandbox, "-c routine --pick first", "routine/first"),
        "doc adult idle negative positive slow_signs"
    );
    // The matrix is all that a cover needs.
    std::fs::remove_dir_all(sandbox.root.join("src")).unwrap();
    assert_eq!(
        kept(&sandbox, "-c mutation", "mutation"),
        "doc adult slow_signs"
    );
    assert_eq!(
        kept(
            &sandbox,
            "-c mutation --pin idle --pin '*again' --name pinned",
            "pinned"
        ),
        "doc adult_again idle slow_signs"
    );
    assert!(
        kept(&sandbox, "-c mutation --weigh time", "mutation/time").ends_with(" negative positive")
    );
    let (all, cover) = (
        sandbox.row("scores", &[("suite", "cargo")]),
        sandbox.row("scores", &[("suite", "mutation")]),
    );
    assert!(
        cover["killed"] == all["killed"]
            && cover["random_mean"].parse::<f64>().unwrap() < all.number("killed") as f64
    );
    sandbox
        .exits(2, "reduce -c decision")
        .says("needs generated tests");
    sandbox
        .exits(2, "reduce -c mutation --pin nobody")
        .says("names no test");
    sandbox
        .exits(2, "export --suite mutation")
        .says("--format nextest");
}

#[test]
#[ignore = "needs nextest"]
fn nextest_selects_exactly_the_kept_tests() {
    let sandbox = Sandbox::new(CRATE);
    sandbox.write("src/main.rs", "fn main() {} fn one() -> u8 { 1 } #[test] fn own() { assert_eq!(one(), 1) } mod tests { #[test] fn adult() {} }");
    sandbox.write(
        "tests/outer.rs",
        "#[test] fn edge() { assert!(subject::is_adult(18)) } #[test] fn edge_too() {}",
    );
    sandbox.run("mutate");
    sandbox.run("reduce -c mutation");
    sandbox
        .run("export --suite mutation --format nextest -o filter")
        .says("1 doctest, which nextest does not run:\n  subject src/lib.rs - double (line 1)");
    let ran = sandbox.program(
        "cargo",
        &format!("nextest run --color never -E '{}'", sandbox.read("filter")),
    );
    let passed = ran
        .err
        .lines()
        .filter(|line| line.trim_start().starts_with("PASS"))
        .map(|line| {
            let words = Vec::from_iter(line.split_whitespace());
            words[words.len() - 2..].join(" ")
        });
    let kept = BTreeSet::from_iter(
        sandbox
            .listed("--suite mutation", "input")
            .into_iter()
            .filter(|name| !name.contains("(line")),
    );
    assert_eq!(
        (BTreeSet::from_iter(passed), kept.len()),
        (kept, 4),
        "{}",
        ran.err
    );
}

#[test]
fn filters_and_marks_choose_the_mutants() {
    let sandbox = Sandbox::new(
        "mod far;\n// repok: skip\nmod marked;\npub fn a() -> u8 { 1 + 2 }\n#[cfg_attr(any(), mutants::skip)]\npub fn b() -> u8 { 2 }",
    );
    sandbox.write("src/far.rs", "pub struct T; impl T { fn c() -> u8 { 2 } }");
    sandbox.write("src/marked.rs", "fn d() -> u8 { 2 }");
    let listed = |flags: &str, column: &str| {
        let table: serde_json::Value = serde_json::from_str(
            &sandbox
                .run(&format!("mutate --list --message-format json {flags}"))
                .out,
        )
        .unwrap();
        let all = table["rows"]
            .as_array()
            .unwrap()
            .iter()
            .map(|row| row[column].as_str().unwrap());
        Vec::from_iter(BTreeSet::from_iter(all)).join(" ")
    };
    let functions = [
        "",
        "--file far.rs",
        "--skip-file 'src/f*'",
        "--function 'far::*'",
        "--skip-function c",
    ]
    .map(|flags| listed(flags, "function"));
    assert_eq!(functions, ["T::c a", "T::c", "a", "T::c", "a"]);
    sandbox.write(
        "repok.toml",
        "[mutate]\noperators = [\"return\", \"literal\"]",
    );
    assert_eq!(
        ["", "--skip-operator literal", "--operator arithmetic"]
            .map(|flags| listed(flags, "operator")),
        ["literal return", "return", "arithmetic"]
    );
    sandbox.run("list --mutants").says("T::c");
    for flags in [
        "--file nothing.rs",
        "--function nothing",
        "--operator nothing",
        "--test-package nothing",
        "--in-diff nothing",
        "--baseline nothing",
    ] {
        sandbox.exits(2, &format!("mutate {flags}")).says("nothing");
    }
}

#[test]
fn a_baseline_lets_only_new_mutants_fail() {
    let sandbox = Sandbox::new(CRATE);
    sandbox.run("mutate --baseline known.toml --update-baseline");
    sandbox.edit(
        "known.toml",
        "reason = \"\"",
        "reason = \"a matter of taste\"",
    );
    sandbox.edit("src/lib.rs", "pub fn is_adult", "\n\npub fn is_adult");
    sandbox
        .run("mutate --baseline known.toml")
        .says("new ones: 0")
        .never_says("age > 18");
    sandbox.edit(
        "src/lib.rs",
        "pub fn sign",
        "pub fn new() -> u8 { 7 } #[test] fn broken() { panic!() } pub fn sign",
    );
    sandbox
        .exits(4, "mutate --baseline known.toml")
        .says("subject broken");
    sandbox.write(
        "known.toml",
        &(sandbox.read("known.toml")
            + "[[failing-test]]\nname = \"broken\"\nreason = \"not yet\"\n"),
    );
    sandbox
        .exits(5, "mutate --baseline known.toml")
        .says("`new`");
    sandbox.run("mutate --baseline known.toml --update-baseline");
    sandbox.run("mutate --baseline known.toml");
    assert!(
        sandbox.read("known.toml").contains("a matter of taste")
            && sandbox.read("known.toml").contains("not yet")
    );
}

#[test]
#[ignore = "slow"]
fn a_baseline_accepts_the_failures_of_generated_tests() {
    let sandbox = Sandbox::new("pub fn less(x: u8) -> u8 { x - 1 }");
    let run = "run --routine less --scope 2";
    sandbox.exits(1, run);
    sandbox.run(&format!("{run} --baseline known.toml --update-baseline"));
    sandbox.edit("src/lib.rs", "pub", "\npub");
    sandbox
        .run("test --baseline known.toml")
        .says("as the baseline says");
    sandbox.edit("src/lib.rs", "x - 1", "2 / x");
    sandbox.exits(1, "test --baseline known.toml");
}

#[test]
fn a_rerun_repeats_only_what_an_edit_can_change() {
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("log");
    sandbox.write("src/lib.rs", &format!(
        "pub fn a(x: u8) -> u8 {{ x + 2 }} pub fn b(x: u8) -> u8 {{ if x > 9 {{ rare() }} else {{ 1 }} }} fn rare() -> u8 {{ 1 }}
         #[test] fn of_a() {{
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), b\".\").unwrap();
             assert!(a(5) > 5)
         }}
         #[test] fn of_b() {{ assert_eq!(b(3), 1) }}"
    ));
    let runs = |flags: &str| {
        std::fs::write(&log, "").unwrap();
        sandbox.run(&format!("mutate {flags}"));
        (
            std::fs::read(&log).unwrap().len(),
            sandbox.mutant("x > 9", "true")["status"].to_string(),
            sandbox.mutant("2", "3")["status"].to_string(),
        )
    };
    assert!(runs("--no-reuse").0 > 10);
    assert_eq!(runs(""), (0, "alive".into(), "alive".into()));
    // No unmutated test enters this function, but a mutant does.
    sandbox.edit(
        "src/lib.rs",
        "fn rare() -> u8 { 1 }",
        "// Rare.\nfn rare() -> u8 { 7 }",
    );
    assert_eq!(runs(""), (3, "killed".into(), "alive".into()));
    sandbox.write(
        "tests/new.rs",
        "use subject::a; #[test] fn exact() { assert_eq!(a(5), 7) }",
    );
    assert_eq!(runs(""), (3, "killed".into(), "killed".into()));
    sandbox.edit("tests/new.rs", "assert_eq!(a(5), 7)", "a(5);");
    assert_eq!(runs(""), (3, "killed".into(), "alive".into()));
    sandbox.write("data.txt", "a test might read this");
    assert!(runs("").0 > 10);
}

#[test]
fn generated_suites_have_matrices_and_covers_too() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("generate --routine insert --scope 3");
    sandbox
        .run("reduce -c mutation")
        .says("No such suite is smaller");
    sandbox.run("mutate --matrix");
    let (full, cover) = (
        sandbox.row("scores", &[("suite", "full")]),
        sandbox.row("scores", &[("suite", "mutation")]),
    );
    assert!(
        cover["killed"] == full["killed"] && cover.number("tests") < 10,
        "{cover:?}"
    );
    let kills = sandbox.table("kills");
    assert_eq!(
        BTreeSet::from_iter(kills.iter().map(|row| &row["mutant"])).len() as u64,
        full.number("killed")
    );
    assert!(kills.len() as u64 > 10 * full.number("killed"));
    // Whatever the database holds, this gates the crate's own tests.
    sandbox
        .exits(5, "mutate --min-score 100")
        .says("`cargo` kills");
}

#[test]
fn a_diff_of_the_root_package_chooses_nothing_in_a_member() {
    let sandbox = Sandbox::new("pub fn root() -> u8 { 1 }\n");
    sandbox.edit(
        "Cargo.toml",
        "[workspace]",
        "[workspace]\nmembers = [\"member\"]",
    );
    sandbox.write(
        "member/Cargo.toml",
        "[package]\nname = \"member\"\nversion = \"0.1.0\"",
    );
    sandbox.write("member/src/lib.rs", "pub fn other() -> u8 { 1 }\n");
    sandbox.write(
        "change",
        "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -0,0 +1 @@\n+pub fn root() -> u8 { 1 }\n",
    );
    sandbox
        .run("mutate --list --workspace --in-diff change")
        .says("root")
        .never_says("other");
}

#[test]
fn no_score_is_met_by_skipping_every_mutant_and_no_test_finds_the_repository() {
    let sandbox = Sandbox::new(
        r#"pub const N: u8 = 1 + 2;
        #[test] fn git() { assert!(!std::process::Command::new("git").arg("status").output().is_ok_and(|git| git.status.success())) }"#,
    );
    sandbox
        .exits(5, "mutate --min-score 10")
        .says("No mutant was judged");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "builds part of repok again"]
    fn repok_can_mutate_its_own_workspace() {
        let sandbox = Sandbox::empty("database");
        sandbox.run(&format!(
            "mutate --manifest-path '{}' -p repok-reducer --function lower_bound",
            repository("Cargo.toml").display()
        ));
        assert!(sandbox.statuses("lower_bound").contains("killed"));
    }
}
