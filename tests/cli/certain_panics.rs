//! Mutants that rustc refuses because they are certain to panic.

use crate::sandbox::Sandbox;

/// No test calls `last` or `scale`, so a mutant of theirs that counted would count as alive.
const CONSTANT_OPERANDS: &str = "
    const WIDTH: usize = 4;
    pub fn top(bytes: &[u8]) -> u8 { bytes.iter().copied().max().unwrap_or(0) >> 7 }
    pub fn wide() -> u64 { 1 << 41 }
    pub fn half(n: u32) -> u32 { n / 2 }
    pub fn last(mut row: [u8; WIDTH], n: usize) -> u8 { row[n % WIDTH] += row[3]; row[0] }
    pub fn scale(items: &mut Vec<u16>) { items[50] <<= WIDTH * 5 - 6; }

    #[test]
    fn values() {
        assert_eq!((top(&[1, 200]), wide(), half(9)), (1, 2_199_023_255_552, 4));
    }";

#[test]
#[ignore = "slow"]
fn a_mutant_is_unviable_just_where_plain_cargo_refuses_its_constant_operand() {
    for edition in [2021, 2024] {
        let sandbox = Sandbox::with_edition(edition, CONSTANT_OPERANDS);
        sandbox.run("mutate --suite cargo --operator literal,operand-deletion");

        let check = |expected: &str, changes: &[[&str; 2]]| {
            for [original, replacement] in changes {
                let mutant = sandbox.mutant(original, replacement);
                assert_eq!(&mutant["status"], expected, "{mutant:?}");
            }
        };
        check(
            "unviable",
            &[["7", "8"], ["2", "0"], ["3", "4"], ["5", "6"], ["5", "0"]],
        );
        check("unviable", &[["n % WIDTH", "WIDTH"]]);
        check("killed", &[["7", "6"], ["2", "1"], ["41", "42"]]);
        check("unreached", &[["3", "2"], ["5", "4"], ["50", "51"]]);
    }
}

#[test]
#[ignore = "slow"]
fn a_certain_panic_is_judged_where_the_crate_allows_it() {
    let source = format!("#![allow(unconditional_panic)]{CONSTANT_OPERANDS}");
    let sandbox = Sandbox::new(&source);

    sandbox.run("mutate --suite cargo --function half");

    assert_eq!(&sandbox.mutant("2", "0")["status"], "killed");
}

#[test]
#[ignore = "slow"]
fn a_constant_that_makes_a_certain_panic_is_unviable_when_built_alone() {
    let sandbox = Sandbox::new(
        "const PARTS: u32 = 1;
         pub fn share(n: u32) -> u32 { n / PARTS }
         #[test] fn whole() { assert_eq!(share(6), 6); }",
    );

    sandbox.run("mutate --suite cargo --function PARTS --build-alone");

    assert_eq!(&sandbox.mutant("1", "0")["status"], "unviable");
    assert_eq!(&sandbox.mutant("1", "2")["status"], "killed");
}
