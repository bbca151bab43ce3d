//! The pruned search against brute force: every candidate, filtered by the checker as a precondition.

use crate::sandbox::{Ran, Sandbox};
use std::collections::BTreeSet;

/// Checks that both give one set of values. Returns what the pruned run said, and the share of all
/// candidates that it explored.
#[track_caller]
pub fn compare(sandbox: &Sandbox, ty: &str, routine: &str, bounds: &str) -> (Ran, f64) {
    let subject = format!("--type {ty} --routine '{routine}' {bounds}");
    let pruned = sandbox.run(&format!(
        "generate pruned.db {subject} --checker {ty}::holds"
    ));
    sandbox.run(&format!(
        "generate brute.db {subject} --checker '|_| true' --pre {ty}::holds"
    ));
    let values = |database| sandbox.listed(&format!("{database} --suite full"), "input");
    let (found, expected) = (values("pruned.db"), values("brute.db"));
    assert!(expected.len() < 10_000, "the listing is cut short");
    assert_eq!(
        (found.len(), BTreeSet::from_iter(&found)),
        (expected.len(), BTreeSet::from_iter(&expected))
    );
    let explored =
        |database| sandbox.table(&format!("generation {database}"))[0].number("explored") as f64;
    (pruned, explored("pruned.db") / explored("brute.db"))
}

#[track_caller]
fn check_in(edition: u32, ty: &str, scope: u32) -> (Ran, f64) {
    let sandbox = Sandbox::with_edition(edition, include_str!("../fixtures/reads.rs"));
    let (ran, share) = compare(
        &sandbox,
        ty,
        &format!("any::<{ty}>"),
        &format!("--scope {scope}"),
    );
    // The self-check would hide a fault in the tracking.
    ran.never_says("pruning is off")
        .never_says("cannot be tracked");
    (ran, share)
}

#[track_caller]
fn check(ty: &str, scope: u32) -> (Ran, f64) {
    check_in(2021, ty, scope)
}

#[test]
#[ignore = "slow"]
fn a_copy_type_is_read_with_its_container() {
    let (ran, share) = check("Copied", 3);
    ran.says("it is `Copy`").says("src/lib.rs:12:12");
    assert!(share < 0.5);
}

#[test]
#[ignore = "slow"]
fn derived_impls_are_tracked() {
    let (ran, share) = check("Derived", 2);
    ran.never_says("warning");
    assert!(share < 1.0);
}

#[test]
fn an_unknown_macro_reads_everything() {
    check("InMacro", 2)
        .0
        .says("what `second!` reads is not known");
}

#[test]
#[ignore = "slow"]
fn an_error_that_is_no_move_or_change_reads_everything() {
    check("Packed", 2)
        .0
        .says("`Packed::holds` counts as reading everything");
}

#[test]
#[ignore = "slow"]
fn a_read_beside_an_assignment_stays_tracked() {
    let (ran, share) = check("Assigned", 3);
    ran.never_says("warning");
    assert!(share < 1.0);
}

#[test]
#[ignore = "slow"]
fn raw_reads_read_everything() {
    check("Raw", 2).0.says("`read` can read memory");
    check("Transmuted", 2).0.says("`transmute` can read memory");
    check("FromParts", 2)
        .0
        .says("`from_raw_parts` can read memory");
}

#[test]
#[ignore = "slow"]
fn items_are_read_one_by_one_through_an_alias_or_an_iterator() {
    assert!(check("Aliased", 5).1 < 0.1);
    assert!(check("Iterated", 4).1 < 0.1);
}

#[test]
#[ignore = "slow"]
fn patterns_read_only_what_they_look_at() {
    for edition in [2021, 2024] {
        let (ran, share) = check_in(edition, "Matched", 3);
        ran.never_says("warning");
        assert!(share < 0.1);
    }
}

#[test]
#[ignore = "slow"]
fn a_const_checker_is_tracked_unless_a_constant_needs_it() {
    assert!(check("Constant", 2).1 < 1.0);
    let needed = "pub const NEEDED: bool = Constant { a: 2, b: 1 }.holds();";
    let sandbox = Sandbox::new(&(include_str!("../fixtures/reads.rs").to_string() + needed));
    compare(&sandbox, "Constant", "any::<Constant>", "--scope 2")
        .0
        .says("has to stay a `const fn`");
}

/// A crate with a dependency that reads a value's bytes, and derives an impl that reads its fields.
fn with_hidden_reader(source: &str) -> Sandbox {
    let sandbox = Sandbox::new(source);
    sandbox.write(
        "Cargo.toml",
        &(sandbox.read("Cargo.toml")
            + "[dependencies]\npeek.path = \"peek\"\ntotal.path = \"total\"\n"),
    );
    let manifest =
        |name| format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n");
    sandbox.write("peek/Cargo.toml", &manifest("peek"));
    sandbox.write(
        "peek/src/lib.rs",
        "pub fn first_byte<T>(value: &T) -> u8 { unsafe { *(value as *const T).cast() } }",
    );
    sandbox.write(
        "total/Cargo.toml",
        &(manifest("total") + "[lib]\nproc-macro = true\n"),
    );
    sandbox.write(
        "total/src/lib.rs",
        "use proc_macro::TokenStream;
         #[proc_macro_derive(Total)]
         pub fn total(_: TokenStream) -> TokenStream { \"impl S { fn total(&self) -> u8 { self.a + self.b } }\".parse().unwrap() }",
    );
    sandbox
}

#[test]
#[ignore = "slow"]
fn an_unknown_derive_reads_everything() {
    let sandbox = with_hidden_reader(
        "#[derive(total::Total)] pub struct S { a: u8, b: u8 } impl S { fn holds(&self) -> bool { self.total() == 2 } } pub fn any(_: &S) {}",
    );
    compare(&sandbox, "S", "any", "--scope 2")
        .0
        .says("`#[derive(Total)]` may read them")
        .never_says("pruning is off");
}

#[test]
fn the_self_check_catches_a_read_that_nothing_else_does() {
    let sandbox = with_hidden_reader(
        "#[repr(C)] pub struct S { a: u8, b: u8 } impl S { fn holds(&self) -> bool { peek::first_byte(self) == 1 } } pub fn any(_: &S) {}",
    );
    compare(&sandbox, "S", "any", "--scope 9")
        .0
        .says("pruning is off for `S`");
}

#[test]
fn pruned_search_equals_brute_force_on_seeded_checkers() {
    let sandbox = Sandbox::new(include_str!("../fixtures/walker.rs"));
    let bounds = "--scope 2 --bound Subject.seed=0..=59 --bound u8=0..=1 --bound Label=1..=1 --bound Subject.items.len=0..=2 --bound Label.0.len=0..=1";
    let (ran, share) = compare(
        &sandbox,
        "Subject",
        "any",
        &format!("{bounds} --bound Tree=2"),
    );
    ran.never_says("warning");
    assert!(share < 0.2, "{share}");
}

#[test]
#[ignore = "slow"]
fn a_checker_that_never_returns_is_counted_as_diverged() {
    let sandbox = Sandbox::new(
        "pub struct S { n: u8 }
         fn deep(n: u64) -> u64 { std::hint::black_box(deep(n + 1)) + 1 }
         impl S { fn rep_ok(&self) -> bool { while self.n == 1 {} self.n != 2 || deep(0) > 0 } }",
    );
    sandbox
        .run("generate --type S --scope 3")
        .says("did not return on 2 candidates");
    let row = &sandbox.table("generation")[0];
    assert_eq!(
        ["explored", "valid", "diverged"].map(|column| row.number(column)),
        [4, 2, 2]
    );
}

#[test]
#[ignore = "slow"]
fn fields_that_are_copied_without_their_names_read_everything() {
    for body in [
        "let copy = S { a: 0, ..*self }; copy.b == 9",
        "let b; S { b, .. } = *self; b == 9",
    ] {
        let sandbox = Sandbox::new(&format!(
            "pub struct S {{ a: u8, b: u8 }} impl S {{ fn holds(&self) -> bool {{ {body} }} }} pub fn any(_: &S) {{}}"
        ));
        compare(&sandbox, "S", "any", "--scope 9")
            .0
            .says("copies fields");
    }
}

#[test]
#[ignore = "slow"]
fn a_variable_that_hides_a_binding_is_not_taken_for_it() {
    let sandbox = Sandbox::new(
        "pub enum L { Nil, Cons(u8, Box<L>) } pub fn any(_: &L) {}
         impl L { fn holds(&self) -> bool { match self { L::Nil => true, L::Cons(k, rest) => { let k = *k as i32; 1 < k && rest.holds() } } } }",
    );
    compare(&sandbox, "L", "any", "--scope 3")
        .0
        .never_says("warning");
}
