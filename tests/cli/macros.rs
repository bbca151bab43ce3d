//! Mutants in macros, in the conditions that bind, and in functions that the compiler also runs.

use crate::sandbox::Sandbox;

const MACROS: &str = "
    macro_rules! twice { ($x:expr) => { $x * 2 }; }
    macro_rules! sums { ($($name:ident $ty:ty),*) => { $(pub fn $name(a: $ty, b: $ty) -> $ty { a + b })* }; }
    macro_rules! items { ($($item:item)*) => { $($item)* }; }
    #[macro_export] macro_rules! less { ($x:expr) => { $x - 7 }; }
    macro_rules! gated { ($gate:meta) => { #[$gate] pub fn never(a: u8) -> u8 { a / 3 } }; }
    gated!(cfg(windows));
    sums!(bytes u8, words u16);
    items! { pub fn held(a: u8) -> u8 { a % 5 } }
    pub fn double(a: u8) -> u8 { twice!(a + 1) }
    #[test] fn all() { assert_eq!((double(3), words(2, 2), held(7)), (8, 4, 2)); }";

#[test]
#[ignore = "slow"]
fn a_mutant_of_a_macro_is_on_in_all_its_expansions() {
    let sandbox = Sandbox::new(MACROS);
    sandbox.write(
        "tests/outside.rs",
        "#[test] fn less() { assert_eq!(subject::less!(9), 2) }",
    );
    sandbox.run("mutate");

    let status =
        |original, replacement| sandbox.mutant(original, replacement)["status"].to_string();
    assert_eq!(status("$x * 2", "$x + 2"), "killed");
    assert_eq!(status("$x - 7", "$x + 7"), "killed");
    assert_eq!(status("a % 5", "a / 5"), "killed");
    assert_eq!(status("a + b", "a - b"), "killed");
    assert_eq!(status("a + b", "a * b"), "alive");
    assert_eq!(status("a / 3", "a * 3"), "inactive");
}

#[test]
#[ignore = "slow"]
fn a_pattern_that_never_matches_and_a_const_fn_at_run_time_are_mutants() {
    let sandbox = Sandbox::new(
        "pub const fn next(a: u8) -> u8 { a + 3 }
        pub const FIRST: u8 = next(0);
        pub fn sum(mut items: Vec<u8>, more: Option<u8>) -> u8 {
            let mut sum = 0;
            while let Some(item) = items.pop() { sum += item }
            if let Some(more) = more { sum += more }
            sum
        }
        #[test] fn all() { assert_eq!((next(4), sum(vec![1], Some(0))), (7, 1)) }",
    );
    sandbox.run("mutate");

    let status =
        |original, replacement| sandbox.mutant(original, replacement)["status"].to_string();
    assert_eq!(status("a + 3", "a * 3"), "killed");
    assert_eq!(
        status("while let Some(item) = items.pop() { sum += item }", "{}"),
        "killed"
    );
    assert_eq!(
        status("if let Some(more) = more { sum += more }", "{}"),
        "alive"
    );
}

#[test]
#[ignore = "slow"]
fn a_build_of_its_own_overrules_what_a_const_fn_did_at_run_time() {
    let sandbox = Sandbox::new(
        "pub const fn yes() -> bool { true }
        const _: () = assert!(yes());
        #[test] fn is_true() { assert!(yes()) }",
    );

    sandbox.run("mutate --operator return");
    assert_eq!(&sandbox.mutant("{ true }", "{ false }")["status"], "killed");
    sandbox.run("mutate --operator return --build-alone");
    assert_eq!(
        &sandbox.mutant("{ true }", "{ false }")["status"],
        "unviable"
    );
}
