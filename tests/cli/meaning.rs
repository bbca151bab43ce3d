//! The code that repok builds must mean what the user's code means.

mod programs;
mod property;

use crate::sandbox::Sandbox;

const WORK_LIST: &str = "use std::{cell::RefCell, collections::VecDeque};
pub struct Jobs { waiting: RefCell<VecDeque<bool>> }
impl Jobs {
    pub fn rep_ok(&self) -> bool { true }
    pub fn postpone(&self) {
        if let Some(job) = self.waiting.borrow_mut().pop_front() {
            self.waiting.borrow_mut().push_back(job);
        }
    }
    #[track_caller]
    pub fn expect_idle(&self) { assert!(self.waiting.borrow().is_empty()) }
    pub fn share(&self) -> usize {
        12
            / self.waiting.borrow().len()
    }
    pub fn distinct(&self) -> Vec<bool> {
        let set: std::collections::HashSet<bool> = self.waiting.borrow().iter().copied().collect();
        set.into_iter().collect()
    }
}
";

#[test]
#[ignore = "slow"]
fn a_guard_that_lives_too_long_is_found_and_each_panic_has_its_line() {
    let sandbox = Sandbox::with_edition(2024, WORK_LIST);
    sandbox
        .exits(1, "run --scope 2")
        .says("panics at src/lib.rs:7: RefCell already borrowed")
        .says("panics at src/lib.rs:11: assertion failed")
        .says("panics at src/lib.rs:13: attempt to divide by zero")
        .says("differ from run to run")
        .never_says("skipped");
}

#[test]
#[ignore = "slow"]
fn a_crates_own_tests_see_its_guards_messages_and_columns_as_they_were() {
    let sandbox = Sandbox::new(
        "use std::sync::Mutex;
pub fn is_held(slot: &Mutex<Option<u8>>) -> bool {
    match slot.lock().unwrap().is_none() { true | false => slot.try_lock().is_err() }
}
pub fn positive(n: i8) -> u32 { assert!(n>0); 1 + column!() }
#[test] fn held() { assert!(is_held(&Mutex::new(None))) }
#[test] fn column() { assert_eq!(positive(1), 52) }
#[test] #[should_panic(expected = \"n > 0\")] fn message() { positive(0); }",
    );
    sandbox.run("mutate --suite cargo").never_says("skipped");

    let swap = sandbox.mutant(
        "slot.lock().unwrap().is_none()",
        "slot.lock().unwrap().is_some()",
    );
    assert_eq!(&swap["status"], "alive");
}

/// No edit keeps the column of a caller, so that is a way to make the builds disagree.
#[test]
#[ignore = "slow"]
fn a_run_stops_if_the_plain_build_gives_another_result() {
    let sandbox = Sandbox::new(
        "pub fn column(n: u8) -> u32 {
            let n = n / 2; std::panic::Location::caller().column() + u32::from(n)
        }",
    );
    sandbox
        .exits(70, "run --routine column --scope 2")
        .says("repok's edits change what `column` does")
        .says("as written, it gives");
    sandbox.run("run --routine column --scope 2 --oracle contract");
}

#[test]
#[ignore = "slow"]
fn a_constant_in_a_pattern_leaves_other_types_pruned() {
    let source = "
        #[derive(PartialEq)] pub struct Size { width: u8, height: u8 }
        const EMPTY: Size = Size { width: 0, height: 0 };
        pub struct Icon { size: Size }
        impl Icon { pub fn rep_ok(&self) -> bool { !matches!(self.size, EMPTY) } }
        pub struct Frame { inner: Size, outer: Size }
        impl Frame { pub fn rep_ok(&self) -> bool { self.inner.width == 2 && self.outer.height == 3 } }";
    let sandbox = Sandbox::new(source);
    let explored = |sandbox: &Sandbox| sandbox.count("--type Frame --scope 3").explored;

    // Each of the two fields that are read has three wrong values, and the other two are free.
    assert_eq!(explored(&sandbox), 3 + 3 + 16);
    assert_eq!(sandbox.count("--type Icon --scope 3").valid, 15);

    // An `if let` can have no guard, so a `Size` is read whole.
    sandbox.append(
        "src/lib.rs",
        "pub fn f(size: Size) { if let EMPTY = size {} }",
    );
    assert!(explored(&sandbox) < 4 * 4 * 4 * 4 / 2);
    sandbox
        .run("generate --count --type Frame --scope 3")
        .says("the fields of `Size` count as read together");
}
