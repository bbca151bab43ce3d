//! The suite that `run` advises keeping.

use crate::sandbox::{REPOK, Sandbox};
use std::collections::BTreeSet;

/// It has no checker, as most types have none.
const GAUGE: &str = "
#[derive(Default)]
pub struct Gauge { level: u8 }
impl Gauge {
    pub fn raise(&mut self, by: u8) -> bool {
        if self.level + by > 5 { return false; }
        self.level += by;
        true
    }
    pub fn level(&self) -> u8 { self.level }
    pub fn ignore(&self, n: u8) { match n { 3 => {} _ => {} } }
}";

#[test]
fn the_recommended_suite_keeps_every_kill_and_branch_and_is_written_as_tests() {
    let sandbox = Sandbox::new(GAUGE);
    let ran = sandbox.run("run --scope 4 -o tests/kept.rs");
    ran.says("`recommended` keeps every kill and every branch of `full`")
        .says("with the mutants in view");
    ran.says("`counting`, `decision` and `path` tell no tests apart")
        .says("cargo test --test kept");

    let scores = sandbox.table("scores");
    let total = |suite: &str, column: &str| -> u64 {
        scores
            .iter()
            .filter(|row| row["suite"] == *suite)
            .map(|row| row.number(column))
            .sum()
    };
    assert!(total("full", "killed") > 0);
    assert_eq!(total("recommended", "killed"), total("full", "killed"));
    assert!(total("recommended", "tests") * 5 < total("full", "tests"));
    assert!(
        sandbox
            .table("ranking")
            .iter()
            .all(|row| !row["suite"].contains("recommended"))
    );

    // No mutant tells the arms of `ignore` apart, so only its branches call for two tests.
    let inputs = sandbox.listed("--suite recommended --routine ignore", "input");
    let takes_first_arm: BTreeSet<bool> = inputs
        .iter()
        .map(|input| input.ends_with("n = 3"))
        .collect();
    assert_eq!((inputs.len(), takes_first_arm.len()), (2, 2), "{inputs:?}");

    let passed = format!("{} passed", total("recommended", "tests"));
    sandbox.program("cargo", "test --test kept").says(&passed);

    // Scoring shows that the kills are still kept, and nothing shows that of a new branch.
    sandbox.edit("src/lib.rs", "3 => {}", "3 => {} 4 => {}");
    sandbox
        .run("mutate")
        .says("Smallest suite that lost nothing")
        .never_says("every branch");
}

#[test]
fn the_recommended_suite_still_shows_a_bug_and_leaves_a_users_suite_of_its_name() {
    let sandbox = Sandbox::new("pub fn f(a: u8, b: u8) -> u8 { 9 / (a + b - 5) }");
    sandbox.exits(1, "run --routine f --scope 3");
    sandbox
        .exits(1, "test --suite recommended")
        .says("divide by zero")
        .says("subtract with overflow");

    sandbox.run("reduce -c args --name recommended");
    sandbox
        .exits(1, "run --routine f --scope 3")
        .says("`recommended/default` keeps every kill");
    assert_eq!(
        sandbox
            .row("sizes", &[("suite", "recommended")])
            .number("tests"),
        16
    );
}

#[test]
fn a_file_that_cannot_be_written_is_refused_before_anything_is_built() {
    let sandbox = Sandbox::new(GAUGE);
    sandbox
        .exits(2, "run -o src/lib.rs")
        .says("will not overwrite")
        .never_says("Building");
    assert_eq!(sandbox.read("src/lib.rs"), GAUGE);
}

#[test]
fn a_database_names_its_crate_when_that_is_not_the_one_here() {
    let remembered = Sandbox::new("pub fn f(n: u8) -> u8 { 1 / n }");
    remembered.run("generate --routine f --scope 1");
    let here = Sandbox::with_edition(2024, "pub fn f(n: u8) -> u8 { n }");
    let database = remembered.root.join("suite.db");
    let repok = |command: &str, flags: &str| {
        here.program(
            REPOK,
            &format!("{command} '{}' {flags}", database.display()),
        )
    };

    let notice = format!(
        "using `subject` in {}, which the database remembers",
        remembered.root.display()
    );
    let swapped = repok("test", "--quiet");
    swapped
        .says(&notice)
        .says("for the crate here, add --manifest-path Cargo.toml");
    assert_eq!(swapped.code, 1);
    repok("mutate", "--list").says(&notice).says("1 / n");

    assert_eq!(
        repok("test", "--manifest-path Cargo.toml")
            .never_says("remembers")
            .code,
        0
    );
    remembered.exits(1, "test").never_says("remembers");
    repok("generate", "--routine f --scope 1").says("now belong to the crate in");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_kill_that_shows_only_in_a_private_field_is_kept_by_a_module_and_named_for_a_file_in_tests()
    {
        let sandbox = Sandbox::new(
        "#[derive(Default)] pub struct Clock { hidden: u8 }
        impl Clock { pub fn tick(&mut self) { self.hidden += 1 } pub fn is_on(&self) -> bool { true } }",
    );
        sandbox
            .run("run --scope 2 -o src/kept.rs")
            .says("1 routine by fields")
            .never_says("not by the written tests");
        sandbox
            .run("export --suite recommended -o tests/kept.rs")
            .says("self.hidden += 1")
            .says("--style fields");

        // The database now has the suites of two runs, and `export` would write both.
        sandbox
            .run("run --scope 1")
            .says("add -o src/repok_tests.rs to this command");
    }
}
