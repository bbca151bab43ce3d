//! Checkers that misbehave, or that cannot be resumed.

use crate::sandbox::{Ran, Sandbox};

/// Generates a list whose nodes may form a cycle, and gives its `valid` and its `diverged`.
#[track_caller]
fn generate(code: i32, body: &str, flags: &str) -> (Ran, [u64; 2]) {
    let sandbox = Sandbox::new(&format!(
        "use std::{{cell::Cell, collections::HashSet, rc::Rc, sync::atomic::*}};
         static CALLS: AtomicUsize = AtomicUsize::new(0);
         pub struct List {{ nodes: Vec<Node>, first: Option<usize> }}
         struct Node {{ next: Option<usize>, seen: Cell<bool> }}
         impl List {{
             fn walk(&self) -> impl Iterator<Item = usize> + '_ {{ std::iter::successors(self.first, |&at| self.nodes[at].next) }}
             fn depth(&self, at: Option<usize>) -> usize {{ at.map_or(0, |at| std::hint::black_box(self.depth(self.nodes[at].next)) + 1) }}
             fn rep_ok(&self) -> bool {{ {body} }}
         }}"
    ));
    let bounds = "--bound Node=3..=3 --bound usize=link(List.nodes) --bound bool=false";
    let ran = sandbox.exits(
        code,
        &format!("generate --type List {bounds} --scope 3 {flags}"),
    );
    let rows = if code == 0 {
        sandbox.table("generation")
    } else {
        Vec::new()
    };
    (
        ran,
        rows.first().map_or([0; 2], |row| {
            ["valid", "diverged"].map(|column| row.number(column))
        }),
    )
}

#[test]
#[ignore = "slow"]
fn any_panic_rejects_quietly() {
    let bodies = [
        "assert!(self.walk().take(9).count() < 9); true",
        "assert_ne!(self.walk().take(9).count(), 9, \"{:?}\", self.first); true",
        "if self.walk().nth(8).is_some() { unreachable!() } true",
        "[true; 9][self.walk().take(9).count()]",
    ];
    for body in bodies {
        let (ran, counts) = generate(0, body, "");
        ran.says("resuming the checker")
            .never_says("panicked")
            .never_says("warning");
        assert_eq!(counts, [4, 0], "{body}");
    }
}

#[test]
fn a_checker_that_changes_its_input_is_named_and_loses_nothing() {
    let (ran, counts) = generate(
        0,
        "self.walk().all(|at| !self.nodes[at].seen.replace(true))",
        "",
    );
    ran.says("`List::rep_ok` changes its input")
        .says("seen: Cell::new(true)");
    assert_eq!(counts, [4, 0]);
}

#[test]
fn a_checker_that_is_not_deterministic_is_named() {
    generate(2, "CALLS.fetch_add(1, Ordering::Relaxed) % 2 == 0", "")
        .0
        .says("`List::rep_ok` is not deterministic: it gave two answers");
    let unordered = "for n in (0..64).collect::<HashSet<u8>>() { if n % 2 == 0 { continue; } } self.walk().nth(8).is_none()";
    let (ran, counts) = generate(0, unordered, "");
    ran.says("`List::rep_ok` is not deterministic, so classes");
    assert_eq!(counts, [4, 0]);
}

#[test]
#[ignore = "slow"]
fn a_checker_with_state_outside_its_snapshot_is_rerun() {
    let cases = [
        (
            "CALLS.fetch_add(1, Ordering::Relaxed);",
            "`List::rep_ok` uses `CALLS`",
        ),
        (
            "std::mem::forget(std::hint::black_box(Rc::new(1)));",
            "it keeps memory between runs",
        ),
    ];
    for (statement, why) in cases {
        let (ran, counts) = generate(0, &format!("{statement} self.walk().nth(8).is_none()"), "");
        ran.says(why).says("rerunning the checker");
        assert_eq!(counts, [4, 0]);
    }
}

#[test]
fn a_crate_with_its_own_allocator_is_rerun() {
    let sandbox = Sandbox::new(
        "#[global_allocator] static OWN: std::alloc::System = std::alloc::System;
         pub struct S(Vec<u8>); impl S { fn rep_ok(&self) -> bool { self.0.is_sorted() } }",
    );
    assert_eq!(
        sandbox.count("--type S --scope 2"),
        (13, 10, "rerun".into())
    );
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_checker_that_forgets_cycles_is_stopped_and_reported() {
        let hoards = "self.walk().map(|at| vec![at; 99]).collect::<Vec<_>>().len() < 9";
        for body in [
            "self.walk().count() < 9",
            "self.depth(self.first) < 9",
            hoards,
        ] {
            for flags in ["", "--rerun"] {
                let (ran, counts) = generate(0, body, flags);
                ran.says("likely a bug in it")
                    .says("Node { next: Some(0), seen: Cell::new(false) }");
                assert_eq!(counts, [4, 1 + 2 + 3], "{body} {flags}");
            }
        }
    }
}
