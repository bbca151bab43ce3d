//! Tests that are written for live mutants.

use crate::sandbox::Sandbox;
use serde_json::Value;
use std::fs;

/// What `strengthen` made of the live mutants.
pub struct Strengthened {
    pub killed: usize,
    /// The reason that it gives for each of the others.
    pub left: Vec<String>,
}

/// Has repok write tests. Checks that they pass under plain cargo, and that a fresh run confirms
/// each kill that it claims.
#[track_caller]
pub fn check_strengthen(sandbox: &Sandbox, flags: &str) -> Strengthened {
    let claims = strengthen(sandbox, flags);
    check_claims(sandbox, &claims)
}

/// Runs `strengthen`, and returns its message about each mutant.
#[track_caller]
fn strengthen(sandbox: &Sandbox, flags: &str) -> Vec<Value> {
    let ran = sandbox.run(&format!("strengthen --message-format json {flags}"));
    ran.out
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap())
        .filter(|message| message["kind"] == "mutant")
        .collect()
}

#[track_caller]
fn check_claims(sandbox: &Sandbox, claims: &[Value]) -> Strengthened {
    let tested = sandbox.program("cargo", "test --tests");
    assert_eq!(tested.code, 0, "{}\n{}", tested.out, tested.err);

    sandbox.run("mutate --no-reuse");
    let mutants = sandbox.table("mutants");

    let mut killed = 0;
    let mut left = Vec::new();
    for claim in claims {
        if claim["left"].is_null() {
            let mutant = mutants.iter().find(|row| claim["id"] == row["id"]).unwrap();
            let is_killed = matches!(&mutant["status"], "killed" | "timeout" | "crashed");
            assert!(is_killed, "{mutant:?}");
            killed += 1;
        } else {
            left.push(claim["left"].as_str().unwrap().to_string());
        }
    }
    Strengthened { killed, left }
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
    let Strengthened { killed, left } =
        check_strengthen(&sandbox, "--inputs 50000 -o tests/more.rs");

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
fn below_src_the_tests_may_call_the_private_functions_of_a_program() {
    let sandbox = Sandbox::new("");
    fs::remove_file(sandbox.root.join("src/lib.rs")).unwrap();
    sandbox.write(
        "src/main.rs",
        "fn main() {} mod a { pub(crate) fn twice(n: i8) -> i16 { n as i16 * 2 } }\n",
    );

    sandbox
        .exits(2, "strengthen -o tests/more.rs")
        .says("has no library");

    // It is for the user to declare the new module.
    let claims = strengthen(&sandbox, "--inputs 2000 -o src/more.rs");
    sandbox.append("src/main.rs", "#[cfg(test)] mod more;");
    let Strengthened { killed, left } = check_claims(&sandbox, &claims);
    assert!(killed > 8 && left.is_empty(), "{left:?}");
}

#[test]
#[ignore = "slow"]
fn every_kind_of_fault_is_shown_on_the_call_that_has_it() {
    let sandbox = Sandbox::new(
        "pub fn tail(text: &str, at: usize) -> &str { if at > 1 { text.split_at(at).1 } else { text } }
         pub fn mean(all: &[u8]) -> u8 { all.iter().sum::<u8>() / 2 }
         pub fn wait(mut n: u8) -> u8 { while n != 0 { n = n.wrapping_add(4) } n }
         pub fn dive(n: u8) -> u64 { if n % 2 == 0 { 1 } else { std::hint::black_box(dive(n)) + 1 } }
         pub struct Gauge(u8);
         impl Gauge {
             pub fn new() -> Gauge { Gauge(1) }
             pub fn lower(&mut self) { self.0 -= 1 }
             pub fn level(&self) -> u8 { self.0 }
         }
         #[test] fn weak() { assert_eq!(mean(&[]), 0) }",
    );

    let ran = sandbox.run("strengthen --inputs 600 --max-queries 0 --message-format json");
    let messages = ran
        .out
        .lines()
        .map(|line| serde_json::from_str::<Value>(line).unwrap());
    let findings: Vec<Value> = messages
        .filter(|message| message["kind"] == "panic")
        .collect();

    for (function, failure, input) in [
        ("tail", "panics at", r#"tail("", 2)"#),
        ("mean", "attempt to add with overflow", "mean(&["),
        ("wait", "does not end", "wait(1)"),
        ("dive", "overflows the stack", "dive(1)"),
        (
            "Gauge::lower",
            "attempt to subtract",
            "gauge.lower();\ngauge.lower();",
        ),
    ] {
        let found = findings.iter().find(|found| found["function"] == function);
        let found = found.unwrap_or_else(|| panic!("{function}: {findings:#?}"));
        assert!(
            found["failure"].as_str().unwrap().contains(failure),
            "{found}"
        );
        assert!(found["input"].as_str().unwrap().contains(input), "{found}");
    }
    assert!(
        !findings
            .iter()
            .any(|found| found["function"] == "Gauge::level")
    );
}

#[test]
#[ignore = "slow"]
fn a_lone_test_of_a_counter_is_kept_and_a_huge_size_is_not_searched_for() {
    let sandbox = Sandbox::new(
        "use std::sync::atomic::{AtomicU8, Ordering};
         static NEXT: AtomicU8 = AtomicU8::new(0);
         pub fn ticket() -> u8 { NEXT.fetch_add(1, Ordering::SeqCst) + 3 }
         pub fn room(size: usize) -> bool { Vec::<u64>::with_capacity(size).is_empty() }",
    );

    let ran = sandbox.run("strengthen --inputs 400 --max-queries 0");
    assert!(ran.out.contains("assert_eq!(ticket(), 3);"), "{}", ran.out);
    ran.says("`room` panics").says("capacity overflow");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn each_mutant_that_is_left_has_its_reason() {
        // The source names a file, which a call of `clean` with that constant would remove.
        let sandbox = Sandbox::new("");
        let victim = sandbox.outside("victim");
        fs::write(&victim, "").unwrap();
        let source = format!(
        "pub fn is_zero(n: u8) -> bool {{ n == 0 }} pub fn is_null(at: *const u8) -> bool {{ at.is_null() }} fn hidden() -> u8 {{ 2 }}
         pub fn clean(path: &str) -> bool {{ erase(path) }} fn erase(path: &str) -> bool {{ std::fs::remove_file(path).is_ok() }}
         pub const EXAMPLE: &str = {victim:?};
         pub fn order() -> Vec<u8> {{ std::collections::HashSet::<u8>::from_iter(0..50).into_iter().collect() }}
         static NEXT: std::sync::atomic::AtomicU8 = std::sync::atomic::AtomicU8::new(0);
         pub fn ticket() -> u8 {{ NEXT.fetch_add(1, std::sync::atomic::Ordering::SeqCst) + 3 }}
         pub fn stub() -> u8 {{ NEXT.fetch_add(2, std::sync::atomic::Ordering::SeqCst) + 5 }}
         pub fn less(n: u8) -> u8 {{ n - 1 }}"
    );
        sandbox.write("src/lib.rs", &source);

        let Strengthened { left, .. } =
            check_strengthen(&sandbox, "--inputs 5000 -o tests/more.rs");
        for words in [
            "inputs of `is_zero`",
            "`at` cannot be made",
            "it is private",
            "it may touch files",
            "differ from run to run",
            "did not hold",
        ] {
            let is_given = left.iter().any(|reason| reason.contains(words));
            assert!(is_given, "{words}: {left:#?}");
        }
        assert!(victim.exists());

        // Without `-o`, the tests go to standard output, and what else is said stays out of them.
        fs::remove_file(sandbox.root.join("tests/more.rs")).unwrap();
        let ran = sandbox.run("strengthen --inputs 5000");
        assert!(ran.out.starts_with("// Written by repok"));
        ran.says("`less` panics at");
        assert!(ran.err.contains("less(0)"));

        // A function that is skipped is not called through another one either.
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
}
