//! The values that a checker accepts, against those that calls reach.

use crate::export::check_exported;
use crate::sandbox::Sandbox;

/// Calls reach just what `exact` accepts. `weak` accepts more, and `strong` less.
const SORTED: &str = "
pub struct Sorted<V> { items: Vec<(u8, V)> }
impl<V> Sorted<V> {
    pub fn new() -> Self { Sorted { items: Vec::new() } }
    pub fn add(&mut self, key: u8, value: V) {
        if let Err(at) = self.items.binary_search_by_key(&key, |item| item.0) { self.items.insert(at, (key, value)) }
    }
    pub fn span(&self) -> u8 { assert!(self.items.len() < 3);
        self.items.last().map_or(0, |last| last.0 - self.items[0].0) }
    fn exact(&self) -> bool { self.items.windows(2).all(|w| w[0].0 < w[1].0) }
    fn weak(&self) -> bool { self.items.windows(2).all(|w| w[0].0 != w[1].0) }
    fn strong(&self) -> bool { self.exact() && self.items.iter().all(|item| item.0 != 2) }
}";

#[test]
fn the_smallest_value_on_each_side_of_the_difference_is_shown() {
    let sandbox = Sandbox::new(SORTED);
    let audit = |code, checker: &str| {
        let command = format!("audit --type Sorted --scope 3 --checker {checker}");
        sandbox.exits(code, &command)
    };

    audit(0, "exact").never_says("gap").never_says("failure");
    audit(0, "weak")
        .says("Sorted { items: vec![(1, 10), (0, 11)] }")
        .never_says("failure");
    audit(1, "strong")
        .says("value.add(2, 10);")
        .says("Sorted { items: vec![(2, 10)] }")
        .never_says("gap");

    sandbox
        .exits(2, "audit --type Sorted")
        .says("it has no checker");
}

#[test]
#[ignore = "slow"]
fn each_failure_is_marked_as_reached_by_calls_or_not() {
    let sandbox = Sandbox::new(SORTED);

    sandbox
        .exits(1, "run --routine span --scope 3 --checker weak")
        .says("public calls reach it")
        .says("do not reach it");

    let unreached = sandbox.row("failures", &[("reachable", "not within the bounds")]);
    assert!(unreached["failure"].contains("overflow"));

    // The smallest input that fails the assertion has the keys 0, 1, 0, which no calls give. So
    // the calls that are shown lead to another one.
    let reached = sandbox.row("failures", &[("reachable", "yes")]);
    let calls = "value.add(0, 10); value.add(1, 11); value.add(2, 12); value }";
    assert!(reached["calls"].ends_with(calls), "{reached:?}");
}

/// Calls put the top cell last in the arena, and the search numbers the cells from the top.
const ARENA_STACK: &str = "#[derive(Default)] pub struct Stack { cells: Vec<Cell>, top: Option<usize> }
         struct Cell { key: u8, below: Option<usize> }
         impl Stack {
             pub fn push(&mut self, key: u8) { self.cells.push(Cell { key, below: self.top }); self.top = Some(self.cells.len() - 1); }
             fn rep_ok(&self) -> bool { std::iter::successors(self.top, |&at| self.cells[at].below).take(9).count() == self.cells.len() }
         }";

#[test]
fn an_arena_is_reached_however_its_items_are_numbered() {
    let sandbox = Sandbox::new(ARENA_STACK);

    sandbox
        .run("audit --scope 3 --bound usize=link(Stack.cells)")
        .never_says("gap")
        .never_says("failure");
}

#[test]
#[ignore = "slow"]
fn calls_reach_every_heap_and_no_red_root() {
    Sandbox::study("binomial-heap")
        .shared()
        .run("audit --scope 4")
        .never_says("gap")
        .never_says("failure");
    Sandbox::study("red-black")
        .shared()
        .run("audit --scope 4")
        .says("key: 0,\n                color: Color::Red,\n                left: None,\n                right: None,");
}

/// `peek` depends on how the arena is numbered, and `get` fails only after 80 calls.
const HARD_TO_DECIDE: &str = "#[derive(Default)] pub struct Stack { cells: Vec<Cell>, top: Option<usize> }
         struct Cell { below: Option<usize> }
         impl Stack {
             pub fn push(&mut self) { self.cells.push(Cell { below: self.top }); self.top = Some(self.cells.len() - 1); }
             pub fn peek(&self) { assert!(self.top.is_none_or(|top| top + 1 == self.cells.len())) }
             fn rep_ok(&self) -> bool { std::iter::successors(self.top, |&at| self.cells[at].below).take(9).count() == self.cells.len() }
         }
         #[derive(Default)] pub struct Counter(u8);
         impl Counter { fn rep_ok(&self) -> bool { true } pub fn bump(&mut self) { self.0 += 1 } pub fn get(&self) { assert!(self.0 < 80) } }";

#[test]
#[ignore = "slow"]
fn a_failure_is_not_called_reached_or_unreached_without_proof() {
    let sandbox = Sandbox::new(HARD_TO_DECIDE);
    sandbox.run("generate --routine peek --scope 3 --bound usize=link(Stack.cells)");
    sandbox.run("generate --routine get --scope 100");

    sandbox
        .exits(1, "test")
        .never_says("public calls reach it")
        .never_says("do not reach it");
}

/// Each field is changed by another kind of function.
const FLAGS: &str = "use std::cell::Cell;
         pub struct Step(u8);
         impl Step { pub fn new(n: u8) -> Option<Step> { (n > 0).then_some(Step(n)) } }
         #[derive(Clone, Default)] pub struct Flags { a: bool, b: bool, c: Cell<bool>, d: bool, log: Vec<bool>, step: u8 }
         impl Flags {
             pub fn with_a(mut self) -> Option<Self> { self.a = true; Some(self) }
             pub fn with_b(&self) -> Flags { Flags { b: true, ..self.clone() } }
             pub fn touch(&self) { self.c.set(true) }
             pub fn long() -> Flags { Flags { log: vec![true; 40], ..Flags::default() } }
             pub fn pop(&mut self) { self.log.pop(); }
             pub fn set(&mut self, step: Step) { self.step = step.0 - 1 }
             pub fn take(&mut self, n: u8) { self.step += n }
             fn rep_ok(&self) -> bool { self.step == 0 && self.log.iter().all(|&entry| entry) }
         }
         impl std::ops::BitOrAssign<bool> for Flags { fn bitor_assign(&mut self, d: bool) { self.d |= d } }";

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn every_public_way_to_change_a_value_is_tried_or_named() {
        let sandbox = Sandbox::new(FLAGS);
        sandbox.write(
            "repok.toml",
            "[subject.flags]\ntypes = [\"Flags\"]\nroutine.take.pre = \"|_, n| *n == 0\"",
        );

        sandbox
            .run("audit --scope 1")
            .never_says("gap")
            .never_says("failure");
        sandbox
            .run("audit --scope 1 --skip-routine touch")
            .says("not tried: `touch`, `set`");

        // No calls make a `Step` of 0, so `set` fails only on one that is built by its fields.
        sandbox.run("run --method calls --scope 1 --routine set --routine touch");
        check_exported(&sandbox, "--suite full");
        sandbox
            .exits(1, "run --method fields --scope 1 --routine set")
            .never_says("public calls reach it");
    }
}
