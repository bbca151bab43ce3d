//! Each mistake gets its cause, a next step and its exit code, and changes nothing.

use crate::sandbox::Sandbox;

const SOURCE: &str = "
    pub struct Sorted { items: Vec<u32> }
    impl Sorted {
        fn rep_ok(&self) -> bool { self.items.windows(2).all(|w| w[0] <= w[1]) }
        pub fn len(&self) -> usize { self.items.len() }
    }
    pub struct Plain { n: u8 }
    pub struct Closed { file: std::fs::File }
    pub struct Calls { call: fn() }
";

#[track_caller]
fn check(cases: &[(&str, i32, &str)], prepare: impl Fn(&Sandbox)) {
    let sandbox = Sandbox::new(SOURCE);
    sandbox.run("generate --scope 2");
    prepare(&sandbox);
    let before = sandbox.files();
    for (line, code, cause) in cases {
        let ran = sandbox.exits(*code, line);
        ran.says(cause).never_says("panicked");
        assert!(ran.err.contains("\nhelp: "), "{line}: {}", ran.err);
        assert!(sandbox.files() == before, "{line} changed a file");
    }
}

#[test]
fn subjects_that_cannot_be_tested_are_refused() {
    let cases = [
        ("run --type Plain", 2, "`Plain` has no checker"),
        (
            "run --scope 2 --checker '|_| false'",
            2,
            "no value of `Sorted` is valid",
        ),
        ("run --scope 2 --pre '|_| false'", 2, "holds for none"),
        ("run --checker '|s| s.nothing'", 2, "no field `nothing`"),
        ("run --checker '|s| 3'", 2, "does not compile"),
        ("run --pre '|s| s.nothing'", 2, "no field `nothing`"),
        (
            "generate --type Closed --checker '|_| true'",
            2,
            "cannot build values of `Closed.file`",
        ),
        (
            "generate --type Calls --checker '|_| true'",
            2,
            "src/lib.rs:9:24",
        ),
        ("run --features none", 2, "no feature `none`"),
    ];
    check(&cases, |_| {});
}

#[test]
fn bad_bounds_and_scopes_are_refused() {
    let cases = [
        ("run --bound Sorted.items", 2, "malformed bound"),
        ("run --bound Sorted.itms=1..=2", 2, "names nothing"),
        (
            "run --bound Sorted.items=-1..=2",
            2,
            "not all of its values are of the type `u32`",
        ),
        ("run --scope 40", 2, "far too large"),
        ("generate --scope 5000", 2, "far too large"),
        ("generate --scope 4000000000", 2, "far too large"),
        (
            "generate --scope 1 --bound u32=0..=4000000000",
            2,
            "far too large",
        ),
    ];
    check(&cases, |_| {});
}

#[test]
fn unknown_parts_of_a_database_are_refused() {
    let cases = [
        ("reduce missing.db --criterion path", 2, "no database"),
        ("reduce --criterion random", 2, "needs a size"),
        (
            "reduce --criterion path --from other",
            2,
            "no suite `other`",
        ),
        (
            "reduce --criterion 'fn:|s| s.nothing'",
            2,
            "no field `nothing`",
        ),
        ("mutate --routine other", 2, "no stored tests match"),
        ("show --test 000000000000-1", 2, "no test"),
        ("show --mutant 0", 2, "no mutant"),
        ("report --format csv", 2, "one table"),
    ];
    check(&cases, |_| {});
}

#[test]
fn a_crate_that_does_not_compile_exits_with_4() {
    check(
        &[
            ("run", 4, "mismatched types"),
            ("mutate", 4, "mismatched types"),
        ],
        |sandbox| sandbox.edit("src/lib.rs", "-> usize", "-> u8"),
    );
    check(&[("run", 4, "src/lib.rs:5:")], |sandbox| {
        sandbox.edit("src/lib.rs", "-> usize", "usize")
    });
    check(&[("run", 4, "cannot read the crate")], |sandbox| {
        sandbox.write("Cargo.toml", "[package")
    });
}

#[test]
fn a_crate_with_no_checker_says_what_to_do() {
    check(&[("generate", 2, "--type Sorted --checker")], |sandbox| {
        sandbox.edit("src/lib.rs", "rep_ok", "other")
    });
}
