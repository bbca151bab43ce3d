//! Tests that are written for live mutants.

use crate::sandbox::Sandbox;
use serde_json::Value;

/// Writes the tests, runs them under plain cargo, and has a fresh run confirm each kill. Gives how many mutants were
/// killed, and what is said of each other one.
#[track_caller]
pub fn check(sandbox: &Sandbox, flags: &str, hook_up: impl FnOnce()) -> (usize, Vec<String>) {
    let ran = sandbox.run(&format!("strengthen --message-format json {flags}"));
    let lines = ran
        .out
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let (killed, left): (Vec<_>, Vec<_>) = lines
        .filter(|line| line["kind"] == "mutant")
        .partition(|line| line["left"].is_null());
    hook_up();
    let tested = sandbox.program("cargo", "test --tests");
    assert_eq!(tested.code, 0, "{}\n{}", tested.out, tested.err);
    sandbox.run("mutate --no-reuse");
    let mutants = sandbox.table("mutants");
    for claim in &killed {
        let mutant = mutants.iter().find(|row| claim["id"] == row["id"]).unwrap();
        assert!(
            ["killed", "timeout", "crashed"].contains(&&mutant["status"]),
            "{mutant:?}"
        );
    }
    (
        killed.len(),
        left.iter()
            .map(|line| line["left"].as_str().unwrap().into())
            .collect(),
    )
}

const WEAKLY_TESTED: &str = r#"
    pub fn fee(cents: u32) -> u32 { if cents >= 73_519 { 0 } else { 250 } }
    pub fn greet(name: Option<&str>) -> String { match name { Some("root") => "sir".into(), _ => "hi".into() } }
    pub fn half(x: f64) -> f64 { x / 2.0 }
    mod inner {
        pub enum Step { Up(u8), Reset }
        pub struct Counter { n: u32 }
        impl Counter {
            pub fn new() -> Counter { Counter { n: 0 } }
            pub fn apply(&mut self, step: Step) { match step { Step::Up(by) => self.n += by as u32, Step::Reset => self.n = 0 } }
            pub fn get(&self) -> u32 { self.n }
        }
    }
    pub use inner::{Counter, Step};
    /// # Panics
    pub fn at(all: &[u8], i: usize) -> u8 { assert!(i < 2); all[i] }
    #[test] fn weak() { assert_eq!(fee(5), 250) }"#;

/// Strengthens the tests of [`WEAKLY_TESTED`], and checks that a few tests kill every mutant.
#[track_caller]
fn strengthened(edition: u32) -> Sandbox {
    let sandbox = Sandbox::with_edition(edition, WEAKLY_TESTED);
    let (killed, left) = check(&sandbox, "--inputs 50000 -o tests/more.rs", || {});

    let text = sandbox.read("tests/more.rs");
    assert!(killed > 30 && left.is_empty(), "{left:?}\n{text}");
    assert!(
        text.contains("assert_eq!(fee(73519), 0);") && text.contains("need not be right"),
        "{text}"
    );
    assert!(text.matches("#[test]").count() < 14, "{text}");
    sandbox
}

#[test]
#[ignore = "slow"]
fn boundaries_constants_and_private_state_are_reached_through_public_calls() {
    let sandbox = strengthened(2024);
    let text = sandbox.read("tests/more.rs");

    // Its own earlier tests do not count, so a second run loses none of them.
    sandbox.run("strengthen --inputs 50000 -o tests/more.rs --jobs 1");
    assert_eq!(sandbox.read("tests/more.rs"), text);

    sandbox.edit("tests/more.rs", "#[test]", "#[test] fn mine() {}\n#[test]");
    sandbox
        .exits(2, "strengthen -o src/../tests/more.rs")
        .says("holds edits");
}

#[test]
#[ignore = "slow"]
fn the_tests_that_are_written_for_edition_2015_compile_and_kill() {
    strengthened(2015);
}

#[test]
#[ignore = "slow"]
fn each_mutant_that_is_left_has_its_reason() {
    let sandbox = Sandbox::new("");
    let victim = sandbox.outside("victim");
    std::fs::write(&victim, "").unwrap();
    sandbox.write("src/lib.rs", &format!(
        "pub fn is_zero(n: u8) -> bool {{ n == 0 }} pub fn apply(f: impl Fn() -> u8) -> u8 {{ f() }} fn hidden() -> u8 {{ 2 }}
         pub fn clean(path: &str) -> bool {{ erase(path) }} fn erase(path: &str) -> bool {{ std::fs::remove_file(path).is_ok() }}
         pub const EXAMPLE: &str = {victim:?};
         pub fn order() -> Vec<u8> {{ std::collections::HashSet::<u8>::from_iter(0..50).into_iter().collect() }}
         pub fn less(n: u8) -> u8 {{ n - 1 }}"
    ));
    let (_, left) = check(&sandbox, "--inputs 5000 -o tests/more.rs", || {});
    for words in [
        "inputs of `is_zero`",
        "it takes a closure",
        "it is private",
        "it may touch files",
        "differ from run to run",
    ] {
        assert!(
            left.iter().any(|why| why.contains(words)),
            "{words}: {left:#?}"
        );
    }
    assert!(victim.exists());
    std::fs::remove_file(sandbox.root.join("tests/more.rs")).unwrap();
    let ran = sandbox.run("strengthen --inputs 5000");
    assert!(
        ran.out.starts_with("// Written by repok")
            && ran.says("`less` panics at").err.contains("less(0)")
    );
    sandbox.write(
        "src/lib.rs",
        "pub fn outer(n: u8) -> u8 { launch(n) + 1 } fn launch(n: u8) -> u8 { n / 2 }",
    );
    sandbox
        .run("strengthen --inputs 500 --skip-function launch")
        .says("call what is skipped")
        .never_says("#[test]");
    sandbox
        .exits(2, "strengthen -o src/lib.rs")
        .says("will not overwrite");
}

#[test]
fn below_src_the_tests_may_call_the_private_functions_of_a_program() {
    let sandbox = Sandbox::new("");
    std::fs::remove_file(sandbox.root.join("src/lib.rs")).unwrap();
    sandbox.write(
        "src/main.rs",
        "fn main() {} mod a { pub(crate) fn twice(n: i8) -> i16 { n as i16 * 2 } }\n",
    );
    sandbox
        .exits(2, "strengthen -o tests/more.rs")
        .says("has no library");
    let hook_up = || {
        sandbox.write(
            "src/main.rs",
            &(sandbox.read("src/main.rs") + "#[cfg(test)] mod more;"),
        )
    };
    let (killed, left) = check(&sandbox, "--inputs 2000 -o src/more.rs", hook_up);
    assert!(killed > 8 && left.is_empty(), "{left:?}");
}
