//! Checkers that misbehave, or that cannot be resumed.

use crate::sandbox::{Count, Ran, Sandbox};

/// The lists without a cycle: one for each length from 0 to 3.
const ACYCLIC: u64 = 4;

/// A crate with a list whose nodes may form a cycle, and with this as the body of its checker.
fn list_checked_by(body: &str) -> Sandbox {
    let source = format!(
        "use std::{{cell::Cell, collections::HashSet, rc::Rc, sync::atomic::*}};
         static CALLS: AtomicUsize = AtomicUsize::new(0);
         pub struct List {{ nodes: Vec<Node>, first: Option<usize> }}
         struct Node {{ next: Option<usize>, seen: Cell<bool> }}
         impl List {{
             fn walk(&self) -> impl Iterator<Item = usize> + '_ {{ std::iter::successors(self.first, |&at| self.nodes[at].next) }}
             fn depth(&self, at: Option<usize>) -> usize {{ at.map_or(0, |at| std::hint::black_box(self.depth(self.nodes[at].next)) + 1) }}
             fn rep_ok(&self) -> bool {{ {body} }}
         }}"
    );
    Sandbox::new(&source)
}

/// Generates the lists in an arena of three nodes, and checks the exit code.
#[track_caller]
fn generate(sandbox: &Sandbox, code: i32, flags: &str) -> Ran {
    let bounds = "--bound Node=3..=3 --bound usize=link(List.nodes) --bound bool=false";
    sandbox.exits(
        code,
        &format!("generate --type List {bounds} --scope 3 {flags}"),
    )
}

/// Checks that the search found the acyclic lists, and that the checker hung on `diverged` others.
#[track_caller]
fn check_counts(sandbox: &Sandbox, diverged: u64) {
    let generation = &sandbox.table("generation")[0];
    let source = sandbox.read("src/lib.rs");
    assert_eq!(generation.number("valid"), ACYCLIC, "{source}");
    assert_eq!(generation.number("diverged"), diverged, "{source}");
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
        let sandbox = list_checked_by(body);
        generate(&sandbox, 0, "")
            .says("resuming the checker")
            .never_says("panicked")
            .never_says("warning");
        check_counts(&sandbox, 0);
    }
}

#[test]
fn a_checker_that_changes_its_input_is_named_and_loses_nothing() {
    let sandbox = list_checked_by("self.walk().all(|at| !self.nodes[at].seen.replace(true))");

    generate(&sandbox, 0, "")
        .says("`List::rep_ok` changes its input")
        .says("seen: Cell::new(true)");

    check_counts(&sandbox, 0);
}

#[test]
fn a_checker_that_is_not_deterministic_is_named() {
    // An answer that varies is an error. A static would be put back, so this keeps a file.
    let sandbox = list_checked_by(
        "let flag = std::process::id().to_string(); \
         std::fs::remove_file(&flag).is_err() && std::fs::write(&flag, []).is_ok()",
    );
    generate(&sandbox, 2, "").says("`List::rep_ok` is not deterministic: it gave two answers");

    // A trace that varies, here with the order of a hash set, spoils only the classes.
    let sandbox = list_checked_by(
        "for n in (0..64).collect::<HashSet<u8>>() { if n % 2 == 0 { continue; } } \
         self.walk().nth(8).is_none()",
    );
    generate(&sandbox, 0, "").says("`List::rep_ok` is not deterministic, so classes");
    check_counts(&sandbox, 0);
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

    for (statement, reason) in cases {
        let sandbox = list_checked_by(&format!("{statement} self.walk().nth(8).is_none()"));
        generate(&sandbox, 0, "")
            .says(reason)
            .says("rerunning the checker");
        check_counts(&sandbox, 0);
    }
}

#[test]
fn a_crate_with_its_own_allocator_is_rerun() {
    let sandbox = Sandbox::new(
        "#[global_allocator] static OWN: std::alloc::System = std::alloc::System;
         pub struct S(Vec<u8>); impl S { fn rep_ok(&self) -> bool { self.0.is_sorted() } }",
    );

    assert_eq!(sandbox.count("--type S --scope 2"), Count::rerun(13, 10));
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_checker_that_forgets_cycles_is_stopped_and_reported() {
        let loops = "self.walk().count() < 9";
        let recurses = "self.depth(self.first) < 9";
        let hoards = "self.walk().map(|at| vec![at; 99]).collect::<Vec<_>>().len() < 9";

        for body in [loops, recurses, hoards] {
            for flags in ["", "--rerun"] {
                let sandbox = list_checked_by(body);
                generate(&sandbox, 0, flags)
                    .says("likely a bug in it")
                    .says("next: Some(0),");
                // The last node of a list of k nodes can lead back to any of the k.
                check_counts(&sandbox, 1 + 2 + 3);
            }
        }
    }
}

#[test]
#[ignore = "slow"]
fn a_checker_among_the_tests_may_give_a_private_error() {
    let sandbox = Sandbox::new(
        "pub struct Even(u8);
         #[cfg(test)]
         mod tests {
             struct Odd;
             fn validate(even: &super::Even) -> Result<(), Odd> {
                 if even.0 % 2 == 0 { Ok(()) } else { Err(Odd) }
             }
         }",
    );
    assert_eq!(sandbox.count("--type Even --bound u8=0..=5").valid, 3);
}
