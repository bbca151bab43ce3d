//! The pruned search against brute force, which takes every candidate and filters them with the
//! checker as a precondition.
//!
//! A search skips the candidates that differ from a rejected one only where the checker did not
//! look. So a read that repok fails to see loses values. Each test has a checker that reads in
//! some awkward way.

use crate::sandbox::{Ran, Sandbox, manifest};
use std::collections::BTreeSet;

/// A type for each way of reading, with a checker named `holds`.
const READS: &str = include_str!("../fixtures/reads.rs");

/// A pruned search that found the same values as brute force.
pub struct Pruned {
    pub ran: Ran,
    /// The share of all candidates that it explored.
    pub share: f64,
}

/// Checks that pruning by `ty::holds` finds the values that brute force does, each of them once.
#[track_caller]
pub fn compare(sandbox: &Sandbox, ty: &str, routine: &str, bounds: &str) -> Pruned {
    let subject = format!("--type {ty} --routine '{routine}' {bounds}");
    let ran = sandbox.run(&format!(
        "generate pruned.db {subject} --checker {ty}::holds"
    ));
    sandbox.run(&format!(
        "generate brute.db {subject} --checker '|_| true' --pre {ty}::holds"
    ));

    let values = |database| sandbox.listed(&format!("{database} --suite full"), "input");
    let found = values("pruned.db");
    let expected = values("brute.db");
    assert!(expected.len() < 10_000, "the listing is cut short");
    assert_eq!(found.len(), expected.len());
    assert_eq!(
        found.iter().collect::<BTreeSet<_>>(),
        expected.iter().collect::<BTreeSet<_>>()
    );

    let explored =
        |database| sandbox.table(&format!("generation {database}"))[0].number("explored");
    let share = explored("pruned.db") as f64 / explored("brute.db") as f64;
    Pruned { ran, share }
}

/// Compares the two searches on a type of [`READS`].
#[track_caller]
fn check_in(edition: u32, ty: &str, scope: u32) -> Pruned {
    let sandbox = Sandbox::with_edition(edition, READS);
    let routine = format!("any::<{ty}>");
    let pruned = compare(&sandbox, ty, &routine, &format!("--scope {scope}"));

    // repok turns pruning off if its self-check fails, which would hide a fault in the tracking.
    pruned
        .ran
        .never_says("pruning is off")
        .never_says("cannot be tracked");
    pruned
}

#[track_caller]
fn check(ty: &str, scope: u32) -> Pruned {
    check_in(2021, ty, scope)
}

#[test]
#[ignore = "slow"]
fn a_copy_type_is_read_with_its_container() {
    let Pruned { ran, share } = check("Copied", 3);
    ran.says("it is `Copy`").says("src/lib.rs:12:12");
    assert!(share < 0.5);
}

#[test]
#[ignore = "slow"]
fn derived_impls_are_tracked() {
    let Pruned { ran, share } = check("Derived", 2);
    ran.never_says("warning");
    assert!(share < 1.0);
}

#[test]
fn an_unknown_macro_reads_everything() {
    let Pruned { ran, .. } = check("InMacro", 2);
    ran.says("what `second!` reads is not known");
}

#[test]
#[ignore = "slow"]
fn an_error_that_is_no_move_or_change_reads_everything() {
    let Pruned { ran, .. } = check("Packed", 2);
    ran.says("`Packed::holds` counts as reading everything");
}

#[test]
#[ignore = "slow"]
fn a_read_beside_an_assignment_stays_tracked() {
    let Pruned { ran, share } = check("Assigned", 3);
    ran.never_says("warning");
    assert!(share < 1.0);
}

#[test]
#[ignore = "slow"]
fn raw_reads_read_everything() {
    for (ty, words) in [
        ("Raw", "`read` can read memory"),
        ("Transmuted", "`transmute` can read memory"),
        ("FromParts", "`from_raw_parts` can read memory"),
    ] {
        check(ty, 2).ran.says(words);
    }
}

#[test]
#[ignore = "slow"]
fn items_are_read_one_by_one_through_an_alias_or_an_iterator() {
    assert!(check("Aliased", 5).share < 0.1);
    assert!(check("Iterated", 4).share < 0.1);
}

#[test]
#[ignore = "slow"]
fn patterns_read_only_what_they_look_at() {
    for edition in [2021, 2024] {
        let Pruned { ran, share } = check_in(edition, "Matched", 3);
        ran.never_says("warning");
        assert!(share < 0.1);
    }
}

#[test]
#[ignore = "slow"]
fn a_const_checker_is_tracked_unless_a_constant_needs_it() {
    assert!(check("Constant", 2).share < 1.0);

    let constant = "pub const NEEDED: bool = Constant { a: 2, b: 1 }.holds();";
    let sandbox = Sandbox::new(&format!("{READS}{constant}"));
    let Pruned { ran, .. } = compare(&sandbox, "Constant", "any::<Constant>", "--scope 2");
    ran.says("has to stay a `const fn`");
}

/// A dependency that reads a value's bytes.
const PEEK: &str =
    "pub fn first_byte<T>(value: &T) -> u8 { unsafe { *(value as *const T).cast() } }";

/// A dependency that derives an impl which reads the fields of `S`.
const TOTAL: &str = "use proc_macro::TokenStream;
         #[proc_macro_derive(Total)]
         pub fn total(_: TokenStream) -> TokenStream { \"impl S { fn total(&self) -> u8 { self.a + self.b } }\".parse().unwrap() }";

/// A crate that depends on [`PEEK`] and [`TOTAL`], in which repok tracks no reads.
fn with_hidden_readers(source: &str) -> Sandbox {
    let sandbox = Sandbox::new(source);
    sandbox.append(
        "Cargo.toml",
        "[dependencies]\npeek.path = \"peek\"\ntotal.path = \"total\"\n",
    );

    sandbox.write("peek/Cargo.toml", &manifest("peek"));
    sandbox.write("peek/src/lib.rs", PEEK);

    sandbox.write(
        "total/Cargo.toml",
        &(manifest("total") + "[lib]\nproc-macro = true\n"),
    );
    sandbox.write("total/src/lib.rs", TOTAL);
    sandbox
}

const READS_THROUGH_A_DERIVE: &str = "#[derive(total::Total)] pub struct S { a: u8, b: u8 } impl S { fn holds(&self) -> bool { self.total() == 2 } } pub fn any(_: &S) {}";

#[test]
#[ignore = "slow"]
fn an_unknown_derive_reads_everything() {
    let sandbox = with_hidden_readers(READS_THROUGH_A_DERIVE);

    let Pruned { ran, .. } = compare(&sandbox, "S", "any", "--scope 2");

    ran.says("`#[derive(Total)]` may read them")
        .never_says("pruning is off");
}

const READS_THROUGH_A_DEPENDENCY: &str = "#[repr(C)] pub struct S { a: u8, b: u8 } impl S { fn holds(&self) -> bool { peek::first_byte(self) == 1 } } pub fn any(_: &S) {}";

#[test]
fn the_self_check_catches_a_read_that_nothing_else_does() {
    let sandbox = with_hidden_readers(READS_THROUGH_A_DEPENDENCY);

    let Pruned { ran, .. } = compare(&sandbox, "S", "any", "--scope 9");

    ran.says("pruning is off for `S`");
}

/// The checker's way through a value follows from the field `seed`, so one build tries 60 checkers.
#[test]
fn pruned_search_equals_brute_force_on_seeded_checkers() {
    let sandbox = Sandbox::new(include_str!("../fixtures/walker.rs"));
    let bounds = "--scope 2 --bound Subject.seed=0..=59 --bound u8=0..=1 --bound Label=1..=1 \
                  --bound Subject.items.len=0..=2 --bound Label.0.len=0..=1 --bound Tree=2";

    let Pruned { ran, share } = compare(&sandbox, "Subject", "any", bounds);

    ran.never_says("warning");
    assert!(share < 0.2, "{share}");
}

/// The checker loops for ever on 1, and overflows the stack on 2.
const DIVERGING: &str = "pub struct S { n: u8 }
         fn deep(n: u64) -> u64 { std::hint::black_box(deep(n + 1)) + 1 }
         impl S { fn rep_ok(&self) -> bool { while self.n == 1 {} self.n != 2 || deep(0) > 0 } }";

#[test]
#[ignore = "slow"]
fn a_checker_that_never_returns_is_counted_as_diverged() {
    let sandbox = Sandbox::new(DIVERGING);

    sandbox
        .run("generate --type S --scope 3")
        .says("did not return on 2 candidates");

    let generation = &sandbox.table("generation")[0];
    assert_eq!(generation.number("explored"), 4);
    assert_eq!(generation.number("valid"), 2);
    assert_eq!(generation.number("diverged"), 2);
}

#[test]
#[ignore = "slow"]
fn fields_that_are_copied_without_their_names_read_everything() {
    let struct_update = "let copy = S { a: 0, ..*self }; copy.b == 9";
    let destructuring_assignment = "let b; S { b, .. } = *self; b == 9";

    for body in [struct_update, destructuring_assignment] {
        let sandbox = Sandbox::new(&format!(
            "pub struct S {{ a: u8, b: u8 }} impl S {{ fn holds(&self) -> bool {{ {body} }} }} \
             pub fn any(_: &S) {{}}"
        ));
        let Pruned { ran, .. } = compare(&sandbox, "S", "any", "--scope 9");
        ran.says("copies fields");
    }
}

const SHADOWED_BINDING: &str = "pub enum L { Nil, Cons(u8, Box<L>) } pub fn any(_: &L) {}
         impl L { fn holds(&self) -> bool { match self { L::Nil => true, L::Cons(k, rest) => { let k = *k as i32; 1 < k && rest.holds() } } } }";

#[test]
#[ignore = "slow"]
fn a_variable_that_hides_a_binding_is_not_taken_for_it() {
    let sandbox = Sandbox::new(SHADOWED_BINDING);

    let Pruned { ran, .. } = compare(&sandbox, "L", "any", "--scope 3");

    ran.never_says("warning");
}
