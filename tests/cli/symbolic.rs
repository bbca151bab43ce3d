//! Inputs that are solved for.

use crate::sandbox::Sandbox;

fn column(sandbox: &Sandbox, table: &str, column: &str) -> Vec<String> {
    let mut cells = Vec::from_iter(
        sandbox
            .table(table)
            .iter()
            .map(|row| row[column].to_string()),
    );
    cells.sort();
    cells
}

/// Each branch that is not covered, with its status and its reason.
fn left(sandbox: &Sandbox, routine: &str) -> Vec<String> {
    let rows = sandbox
        .table(&format!("branches --routine {routine}"))
        .into_iter()
        .filter(|row| row["status"] != *"covered");
    rows.map(|row| {
        format!("{}: {} {}", &row["branch"], &row["status"], &row["reason"])
            .trim()
            .into()
    })
    .collect()
}

#[test]
#[ignore = "slow"]
fn the_examples_of_pex_give_their_paths_and_failures() {
    let sandbox = Sandbox::study("pex");
    sandbox.run("generate paths.db --method symbolic --routine three_branches --every-path");
    assert_eq!(
        column(&sandbox, "conditions paths.db", "condition"),
        [
            "x < 1 && y <= 0",
            "x < 1 && y > 0",
            "x >= 1 && y <= 0",
            "x >= 1 && y > 0"
        ]
    );

    sandbox.exits(1, "generate --method symbolic --routine raise --routine swap_by_sums --routine division --max-queries 40");
    assert_eq!(
        column(&sandbox, "conditions --routine raise", "input"),
        ["x = 0", "x = 11"]
    );
    assert_eq!(
        left(&sandbox, "swap_by_sums"),
        ["`x > y` holds: infeasible"]
    );
    let failures = column(&sandbox, "failures", "failure");
    let messages = Vec::from_iter(failures.iter().map(|own| own.split_once(": ").unwrap().1));
    assert_eq!(
        messages,
        [
            "assertion failed: x == 11",
            "attempt to add with overflow",
            "attempt to divide by zero",
            "attempt to divide with overflow"
        ]
    );
    let test = &sandbox.row("failures", &[("input", "dividend = -128; divisor = -1")])["test"];
    sandbox
        .run(&format!("show --test {test}"))
        .says("path condition: dividend == -128 && divisor == -1");
    sandbox.run(
        "generate pre.db --method symbolic --routine division --pre '|_, divisor| *divisor > 0'",
    );
}

#[test]
#[ignore = "slow"]
fn a_list_is_initialised_as_it_is_read_with_and_without_cycles() {
    let sandbox = Sandbox::study("pex");
    let generate = |checkers: &str| {
        format!(
            "generate --method symbolic --routine swap_node --every-path --checker has_a_node {checkers}"
        )
    };
    sandbox.run(&generate(""));
    let shapes = |flags: &str| {
        let conditions = column(&sandbox, &format!("conditions {flags}"), "condition");
        std::collections::BTreeSet::from_iter(conditions.iter().map(|own| {
            own.replace("self.first", "a")
                .replace("a.next.next", "c")
                .replace("a.next", "b")
                .replace(".element", "")
                .replace("a is new && ", "")
        }))
    };
    // The seven structures of Khurshid, Păsăreanu and Visser.
    let swapped =
        ["a", "b", "new", "null"].map(|third| format!("b is new && b < a && c is {third}"));
    assert_eq!(
        Vec::from_iter(shapes("")),
        [
            &["b is a".into()],
            &swapped[..],
            &["b is new && b >= a".into(), "b is null".into()]
        ]
        .concat()
    );
    sandbox.run(&generate("--checker is_acyclic --scope 3"));
    let acyclic = shapes("--scope 3");
    assert!(
        acyclic.len() == 5 && acyclic.iter().all(|own| own.contains("is null")),
        "{acyclic:#?}"
    );
}

#[test]
#[ignore = "slow"]
fn sequences_of_calls_get_their_arguments_solved_and_feed_the_reducer_and_the_mutants() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.run("run --method symbolic-calls --routine delete --scope 4");
    assert_eq!(left(&sandbox, "delete"), [""; 0]);
    assert!(
        column(&sandbox, "conditions", "condition")
            .iter()
            .any(|own| own.contains("self#2 is insert") && own.contains("self#1.insert.0"))
    );
    let score = sandbox.row("scores", &[("suite", "full"), ("method", "calls+symbolic")]);
    assert!(
        score.number("killed") > 3 * score.number("alive") && score.number("tests") < 20,
        "{score:?}"
    );
    crate::export::check_exported(&sandbox, "--suite full");

    // By its fields, the checker is the precondition, and a planted bug needs one key.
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
#[ignore = "slow"]
fn guards_are_passed_and_the_same_seed_gives_the_same_suite() {
    let sandbox = Sandbox::study("guards");
    let routines = ["fee", "is_intact", "route"];
    for (database, jobs) in [("suite.db", 1), ("again.db", 2)] {
        sandbox.run(&format!(
            "generate {database} --method symbolic -j {jobs} --routine {}",
            routines.join(" --routine ")
        ));
    }
    assert_eq!(
        routines.map(|routine| left(&sandbox, routine)).concat(),
        [""; 0]
    );
    assert_eq!(
        sandbox.table("conditions"),
        sandbox.table("conditions again.db")
    );
    assert!(column(&sandbox, "conditions", "input").contains(&"cents = 987654".into()));
}

#[test]
#[ignore = "slow"]
fn bounds_fix_or_narrow_parameters_and_std_is_solved_through() {
    let sandbox = Sandbox::new(
        r#"use std::collections::BTreeMap;
        pub fn narrow(mode: u8, n: i64) -> u8 { if mode == 7 { if n < -500 { 1 } else if n > 500 { 2 } else { 3 } } else { 4 } }
        pub fn spread(mut all: Vec<u16>, by: Option<std::num::NonZeroU8>) -> u16 {
            all.sort();
            let table: BTreeMap<u16, usize> = all.iter().copied().zip(0..).collect();
            if table.get(&999) == Some(&1) && by.is_some_and(|by| by.get() == 200) { all[2] } else { 0 }
        }
        pub fn initial(name: &str) -> &str { if name.is_empty() { "" } else { &name[..1] } }"#,
    );
    sandbox.run(
        "generate --method symbolic --routine narrow --bound narrow.mode=7 --bound narrow.n=-100..=9000",
    );
    assert_eq!(
        left(&sandbox, "narrow"),
        [
            "`mode == 7` does not hold: infeasible",
            "`n < -500` holds: infeasible"
        ]
    );
    sandbox
        .exits(
            1,
            "generate --method symbolic --routine spread --routine initial --scope 3",
        )
        .says("index out of bounds")
        .says("char boundary");
    sandbox
        .exits(2, "generate --routine narrow --every-path")
        .says("--method symbolic");
}

#[test]
#[ignore = "slow"]
fn what_cannot_be_followed_ends_its_path_with_a_reason() {
    let sandbox = Sandbox::new(
        r#"extern "C" { fn getpid() -> i32; }
        pub fn foreign(n: i32) -> u8 { if n == 77 && unsafe { getpid() } == n - 80 { 1 } else if n == 1234 { 2 } else { 0 } }
        pub fn assembly(n: u32) -> u8 { unsafe { std::arch::asm!("nop") }; if n == 1234 { 1 } else { 0 } }
        pub fn endless(n: u32) -> u8 { while n == 4321 { std::hint::black_box(n); } 0 }
        pub fn float(n: u32) -> u8 { if (n as f64).sqrt() == 1234.0 { 1 } else { 0 } }
        pub fn hashed(n: u32) -> u8 { if std::collections::HashSet::from([123_456]).contains(&n) { 1 } else { 0 } }
        pub fn factors(a: u32, b: u32) -> u8 { if a as u64 * b as u64 == 2_147_483_629 * 2_147_483_587 { 1 } else { 0 } }"#,
    );
    let reasons = [
        ("foreign", "`getpid`"),
        ("assembly", "`asm!`"),
        ("float", "floats"),
        ("hashed", "hashes"),
        ("factors", "too hard"),
    ];
    let routines = String::from_iter(reasons.map(|own| format!(" --routine {}", own.0)));
    sandbox
        .exits(
            1,
            &format!("generate --method symbolic --routine endless {routines}"),
        )
        .says("n = 4321")
        .says("step budget");
    for (routine, reason) in reasons {
        let left = left(&sandbox, routine);
        assert!(
            left.len() == 1 && left[0].contains("given up") && left[0].contains(reason),
            "{left:?}"
        );
    }
}

#[test]
#[ignore = "slow"]
fn strengthen_solves_for_what_invented_inputs_miss() {
    let sandbox = Sandbox::new(
        "pub fn gate(n: u32) -> u8 { if u64::from(n) * 7919 + 13 > 98_765_432_101 { 1 } else { 2 } }
        pub fn exact(n: u32) -> u8 { if n.rotate_left(7) ^ 0x5bd1_e995 == 0x1234_5678 { 8 } else { 9 } }",
    );
    let run = |flags: &str| sandbox.run(&format!("strengthen --inputs 20000 {flags}"));
    run("--max-queries 0")
        .says("did not reach it")
        .never_says("solver");
    run("")
        .says("through the solver")
        .never_says("did not reach it");
    let (killed, left) =
        crate::strengthen::check(&sandbox, "--inputs 20000 -o tests/more.rs", || {});
    assert!(killed > 5 * left.len(), "{left:?}");
}

#[test]
#[ignore = "slow"]
fn what_a_caller_can_reach_is_never_called_infeasible() {
    let sandbox = Sandbox::new(
        "#![crate_type = \"lib\"]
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
        pub fn dead(x: u8) -> u8 { if x / 2 > 200 { 1 } else { 0 } }",
    );
    let routines = [
        "owners", "state", "float", "spare", "wide", "fixed", "slots", "back", "dead",
    ];
    let flags = routines.map(|name| format!("--routine {name}")).join(" ");
    sandbox.run(&format!(
        "generate --method symbolic --max-queries 60 --bound Item=0..=1 {flags}"
    ));
    assert_eq!(
        sandbox.row("branches", &[("status", "infeasible")])["routine"],
        *"dead"
    );
    assert_eq!(left(&sandbox, "back"), [""; 0]);
}

#[test]
fn a_long_run_of_digits_before_a_unit_overflows() {
    let sandbox = Sandbox::new(
        "pub fn seconds(text: &str) -> Option<u64> {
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
        }",
    );
    sandbox.run("generate --method symbolic --routine seconds --max-queries 150");
    assert_eq!(left(&sandbox, "seconds"), [""; 0]);
}
