//! Inputs that are solved for.

use crate::export::check_exported;
use crate::sandbox::Sandbox;
use crate::strengthen::{Strengthened, check_strengthen};
use std::collections::BTreeSet;

/// What [`uncovered`] gives for a routine whose branches are all covered.
const NO_BRANCH: [&str; 0] = [];

fn sorted_column(sandbox: &Sandbox, table: &str, column: &str) -> Vec<String> {
    let mut cells = sandbox.column(table, column);
    cells.sort();
    cells
}

fn routine_flags(routines: &[&str]) -> String {
    format!("--routine {}", routines.join(" --routine "))
}

/// Each branch that is not covered, with its status and its reason.
fn uncovered(sandbox: &Sandbox, routine: &str) -> Vec<String> {
    let mut branches = Vec::new();
    for row in sandbox.table(&format!("branches --routine {routine}")) {
        if &row["status"] != "covered" {
            let line = format!("{}: {} {}", &row["branch"], &row["status"], &row["reason"]);
            branches.push(line.trim().to_string());
        }
    }
    branches
}

/// The distinct path conditions of `swap_node`, with its first three nodes called a, b and c.
fn list_shapes(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let mut shapes = BTreeSet::new();
    for condition in sandbox.column(&format!("conditions {flags}"), "condition") {
        let shape = condition
            .replace("self.first", "a")
            .replace("a.next.next", "c")
            .replace("a.next", "b")
            .replace(".element", "")
            .replace("a is new && ", "");
        shapes.insert(shape);
    }
    shapes.into_iter().collect()
}

#[test]
#[ignore = "slow"]
fn a_list_is_initialised_as_it_is_read_with_and_without_cycles() {
    let sandbox = Sandbox::study("pex");
    let generate =
        "generate --method symbolic --routine swap_node --every-path --checker has_a_node";

    // These are the seven structures of Khurshid, Păsăreanu and Visser.
    sandbox.run(generate);
    assert_eq!(
        list_shapes(&sandbox, ""),
        [
            "b is a",
            "b is new && b < a && c is a",
            "b is new && b < a && c is b",
            "b is new && b < a && c is new",
            "b is new && b < a && c is null",
            "b is new && b >= a",
            "b is null",
        ]
    );

    sandbox.run(&format!("{generate} --checker is_acyclic --scope 3"));
    let acyclic = list_shapes(&sandbox, "--scope 3");
    assert_eq!(acyclic.len(), 5, "{acyclic:#?}");
    assert!(
        acyclic.iter().all(|shape| shape.contains("is null")),
        "{acyclic:#?}"
    );
}

#[test]
#[ignore = "slow"]
fn guards_are_passed_and_the_same_seed_gives_the_same_suite() {
    let sandbox = Sandbox::study("guards");
    let routines = ["fee", "is_intact", "route"];
    let flags = routine_flags(&routines);

    sandbox.run(&format!("generate suite.db --method symbolic -j 1 {flags}"));
    sandbox.run(&format!("generate again.db --method symbolic -j 2 {flags}"));

    for routine in routines {
        assert_eq!(uncovered(&sandbox, routine), NO_BRANCH);
    }
    assert_eq!(
        sandbox.table("conditions"),
        sandbox.table("conditions again.db")
    );
    let inputs = sandbox.column("conditions", "input");
    assert!(inputs.iter().any(|input| input == "cents = 987654"));
}

const THROUGH_STD: &str = r#"use std::collections::BTreeMap;
        pub fn narrow(mode: u8, n: i64) -> u8 { if mode == 7 { if n < -500 { 1 } else if n > 500 { 2 } else { 3 } } else { 4 } }
        pub fn spread(mut all: Vec<u16>, by: Option<std::num::NonZeroU8>) -> u16 {
            all.sort();
            let table: BTreeMap<u16, usize> = all.iter().copied().zip(0..).collect();
            if table.get(&999) == Some(&1) && by.is_some_and(|by| by.get() == 200) { all[2] } else { 0 }
        }
        pub fn initial(name: &str) -> &str { if name.is_empty() { "" } else { &name[..1] } }"#;

#[test]
#[ignore = "slow"]
fn bounds_fix_or_narrow_parameters_and_std_is_solved_through() {
    let sandbox = Sandbox::new(THROUGH_STD);

    sandbox.run(
        "generate --method symbolic --routine narrow \
         --bound narrow.mode=7 --bound narrow.n=-100..=9000",
    );
    assert_eq!(
        uncovered(&sandbox, "narrow"),
        [
            "`mode == 7` does not hold: infeasible",
            "`n < -500` holds: infeasible"
        ]
    );

    let generate = "generate --method symbolic --routine spread --routine initial --scope 3";
    sandbox
        .exits(1, generate)
        .says("index out of bounds")
        .says("char boundary");

    sandbox
        .exits(2, "generate --routine narrow --every-path")
        .says("--method symbolic");
}

/// Each function has one obstacle for the solver.
const OBSTACLES: &str = r#"extern "C" { fn getpid() -> i32; }
        pub fn foreign(n: i32) -> u8 { if n == 77 && unsafe { getpid() } == n - 80 { 1 } else if n == 1234 { 2 } else { 0 } }
        pub fn assembly(n: u32) -> u8 { unsafe { std::arch::asm!("nop") }; if n == 1234 { 1 } else { 0 } }
        pub fn endless(n: u32) -> u8 { while n == 4321 { std::hint::black_box(n); } 0 }
        pub fn hashed(n: u32) -> u8 { if std::collections::HashSet::from([123_456]).contains(&n) { 1 } else { 0 } }
        pub fn factors(a: u32, b: u32) -> u8 { if a as u64 * b as u64 == 2_147_483_629 * 2_147_483_587 { 1 } else { 0 } }"#;

const NARROW_GUARDS: &str = "pub fn gate(n: u32) -> u8 { if u64::from(n) * 7919 + 13 > 98_765_432_101 { 1 } else { 2 } }
        pub fn exact(n: u32) -> u8 { if n.rotate_left(7) ^ 0x5bd1_e995 == 0x1234_5678 { 8 } else { 9 } }";

#[test]
#[ignore = "slow"]
fn strengthen_solves_for_what_invented_inputs_miss() {
    let sandbox = Sandbox::new(NARROW_GUARDS);

    sandbox
        .run("strengthen --inputs 20000 --max-queries 0")
        .says("did not reach it")
        .never_says("solver");
    sandbox
        .run("strengthen --inputs 20000")
        .says("through the solver")
        .never_says("did not reach it");

    let Strengthened { killed, left } =
        check_strengthen(&sandbox, "--inputs 20000 -o tests/more.rs");
    assert!(killed > 5 * left.len(), "{left:?}");
}

/// Only `dead` has a branch that no caller can take. The others have one that needs an input or a
/// state which the solver could overlook.
const HARD_TO_REACH: &str = "#![crate_type = \"lib\"]
        use std::{rc::Rc, sync::atomic::{AtomicU8, Ordering::SeqCst}};
        static LAST: AtomicU8 = AtomicU8::new(0);
        static BYTES: [u8; 10] = [0, 0, 0, 7, 0, 0, 0, 0, 0, 0];
        pub struct Config { timeout: std::time::Duration }
        pub struct Item(bool);
        pub enum Slot { Full(Item), Empty }
        pub fn owners(a: Rc<u8>) -> u8 { if Rc::strong_count(&a) > 1 { 1 } else { 0 } }
        pub fn state(x: u8) -> u8 { if LAST.swap(x, SeqCst) == 7 { 1 } else { 0 } }
        pub fn float(x: f64) -> u8 { if x < 0.0 { 1 } else { 0 } }
        pub fn spare(v: Vec<u8>) -> u8 { if v.capacity() > 99 { 1 } else { 0 } }
        pub fn wide(x: u128) -> u8 { if x == u128::MAX { 1 } else { 0 } }
        pub fn fixed(c: Config) -> u8 { if c.timeout.as_secs() > 60 { 1 } else { 0 } }
        pub fn slots(v: Vec<Slot>) -> u8 { if v.len() == 2 { 1 } else { 0 } }
        pub fn back(i: usize) -> u8 { if i < 4 && BYTES[9usize.wrapping_add(i.wrapping_mul(!2))] == 7 { 1 } else { 0 } }
        pub fn dead(x: u8) -> u8 { if x / 2 > 200 { 1 } else { 0 } }";

/// Only a number of 18 digits or more makes `checked_mul` fail.
const DURATION_PARSER: &str = "pub fn seconds(text: &str) -> Option<u64> {
            let (mut number, mut total) = (0u64, 0u64);
            for byte in text.bytes() {
                match byte {
                    b'0'..=b'9' => number = number.wrapping_mul(10).wrapping_add(u64::from(byte - b'0')),
                    b' ' | b'_' | b',' => {}
                    b's' => total ^= std::mem::take(&mut number),
                    b'm' => total ^= std::mem::take(&mut number).checked_mul(60)?,
                    _ => return None,
                }
            }
            Some(total)
        }";

#[test]
fn a_long_run_of_digits_before_a_unit_overflows() {
    let sandbox = Sandbox::new(DURATION_PARSER);

    sandbox.run("generate --method symbolic --routine seconds --max-queries 150");

    assert_eq!(uncovered(&sandbox, "seconds"), NO_BRANCH);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn what_a_caller_can_reach_is_never_called_infeasible() {
        let sandbox = Sandbox::new(HARD_TO_REACH);
        let flags = routine_flags(&[
            "owners", "state", "float", "spare", "wide", "fixed", "slots", "back", "dead",
        ]);

        sandbox.run(&format!(
            "generate --method symbolic --max-queries 60 --bound Item=0..=1 {flags}"
        ));

        let infeasible = sandbox.row("branches", &[("status", "infeasible")]);
        assert_eq!(&infeasible["routine"], "dead");
        assert_eq!(uncovered(&sandbox, "back"), NO_BRANCH);
    }

    #[test]
    #[ignore = "long"]
    fn what_cannot_be_followed_ends_its_path_with_a_reason() {
        let sandbox = Sandbox::new(OBSTACLES);
        let reasons = [
            ("foreign", "`getpid`"),
            ("assembly", "`asm!`"),
            ("hashed", "hashes"),
            ("factors", "too hard"),
        ];
        let routines = routine_flags(&reasons.map(|(routine, _)| routine));

        let generate = format!("generate --method symbolic --routine endless {routines}");
        sandbox
            .exits(1, &generate)
            .says("n = 4321")
            .says("step budget");

        for (routine, reason) in reasons {
            let branches = uncovered(&sandbox, routine);
            assert_eq!(branches.len(), 1, "{branches:?}");
            assert!(branches[0].contains("given up"), "{branches:?}");
            assert!(branches[0].contains(reason), "{branches:?}");
        }
    }

    #[test]
    #[ignore = "long"]
    fn sequences_of_calls_get_their_arguments_solved_and_feed_the_reducer_and_the_mutants() {
        let sandbox = Sandbox::study("search-tree");

        sandbox.run("run --method symbolic-calls --routine delete --scope 4");
        assert_eq!(uncovered(&sandbox, "delete"), NO_BRANCH);

        // Some path depends both on which call comes second, and on the argument of the first.
        let conditions = sandbox.column("conditions", "condition");
        assert!(conditions.iter().any(|condition| {
            condition.contains("self#2 is insert") && condition.contains("self#1.insert.0")
        }));

        let score = sandbox.row("scores", &[("suite", "full"), ("method", "calls+symbolic")]);
        assert!(
            score.number("killed") > 3 * score.number("alive"),
            "{score:?}"
        );
        assert!(score.number("tests") < 20, "{score:?}");
        check_exported(&sandbox, "--suite full");

        // When the tree is made from its fields, the checker is the precondition. The solver finds the
        // one key that a planted bug needs.
        sandbox.edit(
            "src/lib.rs",
            "self.len += 1;",
            "self.len += usize::from(key != 1_234_567 || self.len < 2);",
        );
        sandbox
            .exits(1, "generate --method symbolic --routine insert")
            .says("breaks the checker")
            .says("key = 1234567");
    }

    #[test]
    #[ignore = "long"]
    fn the_examples_of_pex_give_their_paths_and_failures() {
        let sandbox = Sandbox::study("pex");

        sandbox.run("generate paths.db --method symbolic --routine three_branches --every-path");
        assert_eq!(
            sorted_column(&sandbox, "conditions paths.db", "condition"),
            [
                "x < 1 && y <= 0",
                "x < 1 && y > 0",
                "x >= 1 && y <= 0",
                "x >= 1 && y > 0"
            ]
        );

        let generate = "generate --method symbolic --routine raise --routine swap_by_sums \
                    --routine division --max-queries 40";
        sandbox.exits(1, generate);
        let inputs = sorted_column(&sandbox, "conditions --routine raise", "input");
        assert_eq!(inputs, ["x = 0", "x = 11"]);
        assert_eq!(
            uncovered(&sandbox, "swap_by_sums"),
            ["`x > y` holds: infeasible"]
        );

        let failures = sorted_column(&sandbox, "failures", "failure");
        let messages: Vec<&str> = failures
            .iter()
            .map(|failure| failure.split_once(": ").unwrap())
            .map(|(_place, message)| message)
            .collect();
        assert_eq!(
            messages,
            [
                "assertion failed: x == 11",
                "attempt to add with overflow",
                "attempt to divide by zero",
                "attempt to divide with overflow"
            ]
        );

        let overflow = sandbox.row("failures", &[("input", "dividend = -128; divisor = -1")]);
        sandbox
            .run(&format!("show --test {}", &overflow["test"]))
            .says("path condition: dividend == -128 && divisor == -1");

        // A precondition rules out both failures of `division`.
        sandbox.run(
        "generate pre.db --method symbolic --routine division --pre '|_, divisor| *divisor > 0'",
    );
    }
}
