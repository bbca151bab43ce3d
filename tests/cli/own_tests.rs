//! Scoring and reducing a crate's own tests.

use crate::sandbox::{Sandbox, repository};
use std::collections::BTreeSet;
use std::fs;

/// Only an ignored test checks the boundary in `is_adult`. Of the others, `idle` checks nothing,
/// `adult_again` repeats `adult`, and `slow_signs` does slowly what `negative` and `positive` do.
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

/// Reduces, and gives the short names of the tests in the new suite. The doctest is called `doc`.
fn kept(sandbox: &Sandbox, flags: &str, suite: &str) -> String {
    sandbox.run(&format!("reduce {flags}"));

    let tests = sandbox.listed(&format!("--suite {suite}"), "input");
    let names: Vec<&str> = tests
        .iter()
        .map(|test| match test.split_once("tests::") {
            Some((_, name)) => name,
            None => "doc",
        })
        .collect();
    names.join(" ")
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

    // What follows `--` goes to the tests.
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

    // The matrix has a cell for each mutant under each of the seven tests.
    let mutants = sandbox.row("scores", &[]).number("mutants");
    assert_eq!(sandbox.table("matrix").len() as u64, 7 * mutants);

    let by_routine = kept(&sandbox, "-c routine --pick first", "routine/first");
    assert_eq!(by_routine, "doc adult idle negative positive slow_signs");

    // The matrix is all that a cover needs.
    fs::remove_dir_all(sandbox.root.join("src")).unwrap();
    let smallest = kept(&sandbox, "-c mutation", "mutation");
    assert_eq!(smallest, "doc adult slow_signs");

    let pins = "-c mutation --pin idle --pin '*again' --name pinned";
    let pinned = kept(&sandbox, pins, "pinned");
    assert_eq!(pinned, "doc adult_again idle slow_signs");

    let quickest = kept(&sandbox, "-c mutation --weigh time", "mutation/time");
    assert!(quickest.ends_with(" negative positive"));

    // The cover keeps every kill, which random suites of its size do not.
    let whole = sandbox.row("scores", &[("suite", "cargo")]);
    let cover = sandbox.row("scores", &[("suite", "mutation")]);
    let random_mean: f64 = cover["random_mean"].parse().unwrap();
    assert_eq!(cover["killed"], whole["killed"]);
    assert!(random_mean < whole.number("killed") as f64);

    for (command, words) in [
        ("reduce -c decision", "needs generated tests"),
        ("reduce -c mutation --pin nobody", "names no test"),
        ("export --suite mutation", "--format nextest"),
    ] {
        sandbox.exits(2, command).says(words);
    }
}

/// A program with a test whose path is also that of a test in [`CRATE`].
const PROGRAM: &str = "fn main() {} fn one() -> u8 { 1 } #[test] fn own() { assert_eq!(one(), 1) } mod tests { #[test] fn adult() {} }";

/// The binary and the name of each test that nextest reports as passed.
fn passed_tests(report: &str) -> BTreeSet<String> {
    let mut passed = BTreeSet::new();
    for line in report.lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        if let ["PASS", .., binary, name] = words[..] {
            passed.insert(format!("{binary} {name}"));
        }
    }
    passed
}

#[test]
#[ignore = "needs nextest"]
fn nextest_selects_exactly_the_kept_tests() {
    let sandbox = Sandbox::new(CRATE);
    sandbox.write("src/main.rs", PROGRAM);
    sandbox.write(
        "tests/outer.rs",
        "#[test] fn edge() { assert!(subject::is_adult(18)) } #[test] fn edge_too() {}",
    );
    sandbox.run("mutate");
    sandbox.run("reduce -c mutation");

    sandbox
        .run("export --suite mutation --format nextest -o filter")
        .says("1 doctest, which nextest does not run:\n  subject src/lib.rs - double (line 1)");
    let nextest = format!("nextest run --color never -E '{}'", sandbox.read("filter"));
    let ran = sandbox.program("cargo", &nextest);

    let kept_without_doctests: BTreeSet<String> = sandbox
        .listed("--suite mutation", "input")
        .into_iter()
        .filter(|name| !name.contains("(line"))
        .collect();
    assert_eq!(kept_without_doctests.len(), 4);
    assert_eq!(passed_tests(&ran.err), kept_without_doctests, "{}", ran.err);
}

/// The module `marked` and the function `b` are marked to be skipped.
const MARKED: &str = "mod far;\n// repok: skip\nmod marked;\npub fn a() -> u8 { 1 + 2 }\n#[cfg_attr(any(), mutants::skip)]\npub fn b() -> u8 { 2 }";

#[test]
fn filters_and_marks_choose_the_mutants() {
    let sandbox = Sandbox::new(MARKED);
    sandbox.write("src/far.rs", "pub struct T; impl T { fn c() -> u8 { 2 } }");
    sandbox.write("src/marked.rs", "fn d() -> u8 { 2 }");

    let functions = |flags| sandbox.listed_mutants(flags, "function");
    assert_eq!(functions(""), "T::c a");
    assert_eq!(functions("--file far.rs"), "T::c");
    assert_eq!(functions("--skip-file 'src/f*'"), "a");
    assert_eq!(functions("--function 'far::*'"), "T::c");
    assert_eq!(functions("--skip-function c"), "a");

    // A flag narrows the operators of the config, or replaces them.
    sandbox.write(
        "repok.toml",
        "[mutate]\noperators = [\"return\", \"literal\"]",
    );
    let operators = |flags| sandbox.listed_mutants(flags, "operator");
    assert_eq!(operators(""), "literal return");
    assert_eq!(operators("--skip-operator literal"), "return");
    assert_eq!(operators("--operator arithmetic"), "arithmetic");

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
    let mutate = "mutate --baseline known.toml";
    let update = format!("{mutate} --update-baseline");
    sandbox.run(&update);
    sandbox.edit(
        "known.toml",
        "reason = \"\"",
        "reason = \"a matter of taste\"",
    );

    // A mutant that moves to another line is still known.
    sandbox.edit("src/lib.rs", "pub fn is_adult", "\n\npub fn is_adult");
    sandbox
        .run(mutate)
        .says("new ones: 0")
        .never_says("age > 18");

    // A failing test stops the run until it is accepted. Then the new function's mutants fail it.
    sandbox.edit(
        "src/lib.rs",
        "pub fn sign",
        "pub fn new() -> u8 { 7 } #[test] fn broken() { panic!() } pub fn sign",
    );
    sandbox.exits(4, mutate).says("subject broken");
    sandbox.append(
        "known.toml",
        "[[failing-test]]\nname = \"broken\"\nreason = \"not yet\"\n",
    );
    sandbox.exits(5, mutate).says("`new`");

    // An update accepts those too, and keeps the reasons that the user has given.
    sandbox.run(&update);
    sandbox.run(mutate);
    let baseline = sandbox.read("known.toml");
    assert!(baseline.contains("a matter of taste"));
    assert!(baseline.contains("not yet"));
}

#[test]
#[ignore = "slow"]
fn a_baseline_accepts_the_failures_of_generated_tests() {
    let sandbox = Sandbox::new("pub fn less(x: u8) -> u8 { x - 1 }");
    let run = "run --routine less --scope 2";
    sandbox.exits(1, run);
    sandbox.run(&format!("{run} --baseline known.toml --update-baseline"));

    // The same failure on another line is accepted.
    sandbox.edit("src/lib.rs", "pub", "\npub");
    sandbox
        .run("test --baseline known.toml")
        .says("as the baseline says");

    // Another failure on the same input is not.
    sandbox.edit("src/lib.rs", "x - 1", "2 / x");
    sandbox.exits(1, "test --baseline known.toml");
}

#[test]
fn a_rerun_repeats_only_what_an_edit_can_change() {
    // The test `of_a` adds a byte to a log each time that it runs.
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("log");
    let source = format!(
        "pub fn a(x: u8) -> u8 {{ x + 2 }} pub fn b(x: u8) -> u8 {{ if x > 9 {{ rare() }} else {{ 1 }} }} fn rare() -> u8 {{ 1 }}
         #[test] fn of_a() {{
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), b\".\").unwrap();
             assert!(a(5) > 5)
         }}
         #[test] fn of_b() {{ assert_eq!(b(3), 1) }}"
    );
    sandbox.write("src/lib.rs", &source);

    let runs_of_a = |flags: &str| {
        fs::write(&log, "").unwrap();
        sandbox.run(&format!("mutate {flags}"));
        fs::read(&log).unwrap().len()
    };
    let mutant_of_a = || sandbox.mutant("2", "3")["status"].to_string();
    let mutant_of_b = || sandbox.mutant("x > 9", "true")["status"].to_string();
    // After any edit, each test runs this often on the unmutated code.
    let unmutated_runs = 3;

    assert!(runs_of_a("--no-reuse") > 10);
    assert_eq!(runs_of_a(""), 0);
    assert_eq!(mutant_of_a(), "alive");
    assert_eq!(mutant_of_b(), "alive");

    // No unmutated test enters this function, but the mutant of `b` does.
    sandbox.edit(
        "src/lib.rs",
        "fn rare() -> u8 { 1 }",
        "// Rare.\nfn rare() -> u8 { 7 }",
    );
    assert_eq!(runs_of_a(""), unmutated_runs);
    assert_eq!(mutant_of_a(), "alive");
    assert_eq!(mutant_of_b(), "killed");

    // Only the new test has to meet the mutants of `a`.
    sandbox.write(
        "tests/new.rs",
        "use subject::a; #[test] fn exact() { assert_eq!(a(5), 7) }",
    );
    assert_eq!(runs_of_a(""), unmutated_runs);
    assert_eq!(mutant_of_a(), "killed");
    assert_eq!(mutant_of_b(), "killed");

    sandbox.edit("tests/new.rs", "assert_eq!(a(5), 7)", "a(5);");
    assert_eq!(runs_of_a(""), unmutated_runs);
    assert_eq!(mutant_of_a(), "alive");
    assert_eq!(mutant_of_b(), "killed");

    sandbox.write("data.txt", "a test might read this");
    assert!(runs_of_a("") > 10);
}

#[test]
fn generated_suites_have_matrices_and_covers_too() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("generate --routine insert --scope 3");

    sandbox
        .run("reduce -c mutation")
        .says("No such suite is smaller");
    sandbox.run("mutate --matrix");

    let full = sandbox.row("scores", &[("suite", "full")]);
    let cover = sandbox.row("scores", &[("suite", "mutation")]);
    assert_eq!(cover["killed"], full["killed"]);
    assert!(cover.number("tests") < 10, "{cover:?}");

    // The matrix has every kill of a mutant, and not only the first.
    let kills = sandbox.column("kills", "mutant");
    let killed: BTreeSet<&String> = kills.iter().collect();
    assert_eq!(killed.len() as u64, full.number("killed"));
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

    // The member has a `src/lib.rs` too.
    sandbox
        .run("mutate --list --workspace --in-diff change")
        .says("root")
        .never_says("other");
}

#[test]
fn no_score_is_met_by_skipping_every_mutant() {
    let sandbox = Sandbox::new("pub const N: u8 = 1 + 2; #[test] fn idle() {}");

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
