//! Situations that have broken other mutation tools, under a crate's own tests.

use crate::sandbox::{Sandbox, manifest};
use std::fs;

/// Only the mutants that replace a whole body.
const RETURNS: &str = "mutate --operator return";

/// A manifest with further tables after `[package]`.
fn package(name: &str, tables: &str) -> String {
    format!("{}{tables}\n", manifest(name))
}

/// Checks the [`Sandbox::statuses`] of some functions, each given with what is expected of it.
#[track_caller]
fn check_statuses(sandbox: &Sandbox, expected: &[(&str, &str)]) {
    for &(function, statuses) in expected {
        assert_eq!(sandbox.statuses(function), statuses, "{function}");
    }
}

const OVERLAPPING_TESTS: &str = "pub fn a(x: u8) -> u8 { x + 2 } pub fn b(x: u8) -> u8 { x * 3 }
         #[test] fn only_a() { assert_eq!(a(5), 7) } #[test] fn only_b() { assert_eq!(b(5), 15) }
         #[test] fn both() { assert_eq!((a(5), b(5)), (7, 15)) }";

#[test]
fn the_smallest_suite_is_the_test_that_checks_both_functions() {
    let sandbox = Sandbox::new(OVERLAPPING_TESTS);
    sandbox.run("mutate");

    sandbox
        .run("reduce --criterion mutation")
        .says("No such suite is smaller");

    let kept = sandbox.listed("--suite mutation", "input");
    assert_eq!(kept, ["subject both"]);
}

#[test]
fn a_mutant_meets_only_the_tests_that_reach_it() {
    // The test `slow` reaches no mutant, and adds a byte to a log each time that it runs.
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("log");
    let source = format!(
        "pub fn a(x: u8) -> u8 {{ x + 2 }} pub fn b() {{}} pub fn c(x: u8) -> u8 {{ x - 1 }}
         #[test] fn quick() {{ assert!(a(5) > 0) }}
         #[test] fn slow() {{
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), b\".\").unwrap();
             b()
         }}"
    );
    sandbox.write("src/lib.rs", &source);

    sandbox.run("mutate --matrix");

    check_statuses(&sandbox, &[("a", "alive killed"), ("c", "unreached")]);
    assert_eq!(
        fs::read(log).unwrap().len(),
        3,
        "it runs only in the three passes over the unmutated code"
    );
}

const CONDITIONAL: &str = r#"#[cfg(feature = "x")] pub fn with() -> u8 { 2 } #[cfg(not(feature = "x"))] pub fn without() -> u8 { 2 }
           #[cfg(windows)] pub fn other() -> u8 { 2 } #[cfg(scripted)] pub fn scripted() -> u8 { 2 }
           #[cfg(not(test))] pub fn outside() -> u8 { 2 }
           #[cfg(all(test, unix))] fn helper() -> u8 { 2 } mod helpers;"#;

#[test]
fn code_that_is_not_compiled_is_inactive_and_helpers_of_tests_are_left_alone() {
    let sandbox = Sandbox::new(CONDITIONAL);
    sandbox.write(
        "Cargo.toml",
        &package("subject", "[features]\nx = []\n[workspace]"),
    );
    sandbox.write(
        "build.rs",
        "fn main() { println!(\"cargo::rustc-cfg=scripted\") }",
    );
    sandbox.write("src/helpers.rs", "#![cfg(test)]\nfn inner() -> u8 { 2 }");
    sandbox.write(
        "tests/it.rs",
        "#[test] fn it() { assert_eq!(subject::outside(), 2) }",
    );

    sandbox.run(RETURNS);
    check_statuses(
        &sandbox,
        &[
            ("with", "inactive"),
            ("without", "unreached"),
            ("other", "inactive"),
            ("scripted", "unreached"),
            ("outside", "killed"),
            ("helper", ""),
            ("inner", ""),
        ],
    );

    sandbox.run(&format!("{RETURNS} --features x"));
    check_statuses(&sandbox, &[("with", "unreached"), ("without", "inactive")]);
}

/// Each module is declared in another unusual way.
const ODD_MODULES: &str = r#"#[path = "far"] mod inline { pub mod deep; } #[path = "odd.rs"] mod file; #[cfg_attr(unix, path = "nix.rs")] mod system;
           include!("included.rs"); macro_rules! wrap { ($($t:tt)*) => { $($t)* } } wrap! { mod wrapped; }
           #[test] fn all() { assert_eq!([inline::deep::deep(), file::odd(), system::nix(), included(), wrapped::wrapped()], [2; 5]) }"#;

#[test]
fn modules_are_found_however_they_are_declared() {
    let sandbox = Sandbox::new("");
    let library = "[lib]\npath = \"code/root.rs\"\nname = \"renamed\"\n[workspace]";
    sandbox.write("Cargo.toml", &package("subject", library));
    sandbox.write("code/root.rs", ODD_MODULES);
    for path in ["far/deep", "odd", "nix", "included", "wrapped"] {
        let function = path.trim_start_matches("far/");
        let source = format!("pub fn {function}() -> u8 {{ 2 }}");
        sandbox.write(&format!("code/{path}.rs"), &source);
    }

    sandbox.run(RETURNS);

    for function in ["deep", "odd", "nix", "included", "wrapped"] {
        assert_eq!(sandbox.statuses(function), "killed", "{function}");
    }
}

#[test]
fn a_dependency_beside_the_crate_builds_in_the_copy() {
    let beside = Sandbox::empty("beside");
    beside.write("Cargo.toml", &package("beside", "[workspace]"));
    beside.write("src/lib.rs", "pub fn g() -> u8 { 2 }");
    let sandbox =
        Sandbox::new("pub fn f() -> u8 { beside::g() } #[test] fn t() { assert_eq!(f(), 2) }");
    let dependency = "[dependencies]\nbeside = { path = \"../beside\" }\n[workspace]";
    sandbox.write("Cargo.toml", &package("subject", dependency));

    sandbox.run(RETURNS);
    assert_eq!(sandbox.statuses("f"), "killed");

    // A change to it is noticed, although it lies outside the workspace.
    beside.write("src/lib.rs", "pub fn g() -> u8 { 3 }");
    sandbox.exits(4, RETURNS).says("subject t");
}

/// A workspace in which `base` has no tests, `user` has one that covers it, and `broken` has one
/// that fails.
fn three_members() -> Sandbox {
    let sandbox = Sandbox::empty("workspace");
    sandbox.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"base\", \"user\", \"broken\"]\nresolver = \"2\"",
    );

    let member = |name: &str, tables: &str, source: &str| {
        sandbox.write(&format!("{name}/Cargo.toml"), &package(name, tables));
        sandbox.write(&format!("{name}/src/lib.rs"), source);
    };
    member(
        "base",
        "",
        "pub fn f() -> u8 { 2 } pub const fn n() -> usize { 2 }",
    );
    member(
        "user",
        "[dependencies]\nbase = { path = \"../base\" }",
        "pub const A: [u8; base::n()] = [0; 2]; pub fn g() -> u8 { base::f() } \
         #[test] fn covers() { assert_eq!(g(), 2) }",
    );
    member("broken", "", "#[test] fn fails() { panic!(\"always\") }");
    sandbox
}

#[test]
#[ignore = "slow"]
fn the_user_chooses_whose_tests_judge() {
    let sandbox = three_members();

    sandbox
        .run(&format!("{RETURNS} -p base"))
        .says("there is no test");
    assert_eq!(sandbox.statuses("f"), "unreached");

    // `user` needs `n` at compile time.
    sandbox.run(&format!("{RETURNS} -p base --test-package user"));
    check_statuses(&sandbox, &[("f", "killed"), ("n", "skipped")]);

    sandbox
        .exits(4, &format!("{RETURNS} --workspace"))
        .says("broken fails")
        .says("always");
    sandbox.run(&format!("{RETURNS} --workspace --skip-test fails"));
    assert_eq!(sandbox.statuses("g"), "killed");
}

/// A mutant of `same` leaves `x` unused, and the type of `n` follows only from later code.
const FRAGILE: &str = "#![deny(warnings)]
         pub fn same(x: u8) -> u8 { x }
         pub fn wide() -> u64 { let n = 1 << 40; let m = n + 1; m }
         #[test] fn t() { assert_eq!((same(2), wide()), (2, (1 << 40) + 1)) }";

#[test]
fn denied_warnings_and_open_integer_types_change_nothing() {
    let sandbox = Sandbox::new(FRAGILE);

    sandbox.run("mutate");

    assert_eq!(&sandbox.mutant("{ x }", "{ 0 }")["status"], "killed");
    assert_eq!(&sandbox.mutant("n + 1", "n - 1")["status"], "killed");
}

const CONSTANTS: &str = "#![deny(warnings)]
         const fn count(n: u32) -> u32 { let mut i = 0; while i < n { i += 1; } i }
         pub const N: u32 = count(3); pub const UNUSED: bool = true;
         /// ```
         /// const S: u8 = subject::in_doc(); assert_eq!(S, 2);
         /// ```
         pub const fn in_doc() -> u8 { 2 }
         pub const fn at_run_time() -> u8 { 2 }
         #[test] fn t() { assert_eq!((N, at_run_time()), (3, 2)) }";

#[test]
#[ignore = "slow"]
fn constants_are_skipped_or_built_alone_and_a_loop_in_one_does_not_hang() {
    let sandbox = Sandbox::new(CONSTANTS);

    sandbox
        .run("mutate --operator literal")
        .says("--build-alone judges them");
    check_statuses(
        &sandbox,
        &[
            ("count", "skipped"),
            ("N", "skipped"),
            ("UNUSED", "skipped"),
            ("in_doc", "skipped"),
            ("at_run_time", "killed"),
        ],
    );

    sandbox.run("mutate --operator literal --build-alone");
    check_statuses(
        &sandbox,
        &[
            ("count", "alive killed"),
            ("N", "killed"),
            ("UNUSED", "alive"),
            ("in_doc", "killed"),
            ("at_run_time", "killed"),
        ],
    );

    // With `i += 0`, the compiler itself would loop.
    assert_eq!(&sandbox.mutant("1", "0")["status"], "unviable");
}

/// Of its four doctests, `no_run` and `compile_fail` can judge nothing.
const DOCTESTS: &str = "/// ```\n/// assert_eq!(subject::f(), 2);\n/// ```\n/// ```no_run\n/// loop {}\n/// ```\n/// ```compile_fail\n/// #![deny(unused)]\n/// let idle = 1;\n/// ```\npub fn f() -> u8 { 2 }
             /// ```should_panic\n/// subject::refuse();\n/// ```\npub fn refuse() { panic!() }";

#[test]
fn doctests_kill_in_every_edition() {
    for edition in [2015, 2024] {
        let sandbox = Sandbox::with_edition(edition, DOCTESTS);

        sandbox.run(RETURNS);
        check_statuses(&sandbox, &[("f", "killed"), ("refuse", "killed")]);
        assert_eq!(sandbox.table("tests").len(), 2);

        sandbox.run(&format!("{RETURNS} --no-doctests"));
        assert_eq!(sandbox.statuses("f"), "unreached");
    }
}

#[test]
fn memory_is_capped_and_no_process_outlives_the_run() {
    // The test `leaves_a_child` logs the id of each `sleep` that it starts.
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("pids");
    let source = format!(
        "pub fn is_enough() -> bool {{ true }}
         #[test] fn hoards() {{ let mut all = vec![]; while !is_enough() {{ all.push(vec![1u8; 8 << 20]) }} }}
         pub fn naps() -> bool {{ false }}
         #[test] fn leaves_a_child() {{
             let id = std::process::Command::new(\"sleep\").arg(\"600\").spawn().unwrap().id();
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), format!(\"{{id}} \").as_bytes()).unwrap();
             if naps() {{ std::thread::sleep(std::time::Duration::MAX) }}
         }}"
    );
    sandbox.write("src/lib.rs", &source);

    sandbox.run(&format!("{RETURNS} --memory-limit 200"));

    check_statuses(&sandbox, &[("is_enough", "crashed"), ("naps", "timeout")]);

    let ids = fs::read_to_string(log).unwrap();
    assert!(ids.len() > 5, "{ids}");
    for id in ids.split_whitespace() {
        let command_line = fs::read(format!("/proc/{id}/cmdline")).unwrap_or_default();
        assert!(!command_line.starts_with(b"sleep"), "{id} of {ids}");
    }
}

const HEAVY_TEST: &str = "pub fn sum(n: u64) -> u64 { let (mut i, mut s) = (0, 0u64); while i < n { s = s.wrapping_add(i * i); i += 1; } s }
         #[test] fn heavy() { assert!(sum(300_000) > 1000) }";

/// Workers that wait for a core are slow, which must not be taken for a timeout.
#[test]
#[ignore = "slow"]
fn more_workers_than_cores_give_the_same_verdicts() {
    let sandbox = Sandbox::new(HEAVY_TEST);
    let verdicts = |jobs: u32| {
        sandbox.run(&format!("mutate --no-reuse --jobs {jobs}"));
        sandbox.table("verdicts")
    };

    assert_eq!(verdicts(1), verdicts(16));
    assert_eq!(sandbox.statuses("sum"), "alive killed timeout");
}

#[test]
fn a_test_that_fails_on_every_second_run_is_named_and_kills_nothing() {
    // The test leaves a file at this place, and fails if it finds one.
    for place in [
        "std::env::temp_dir().join(\"turn\")",
        "std::path::PathBuf::from(\"turn\")",
    ] {
        let source = format!(
            "pub fn f() -> u8 {{ 2 }}
             #[test] fn wobbly() {{ let p = {place}; assert!(std::fs::remove_file(&p).is_err()); std::fs::write(p, \"\").unwrap(); assert_eq!(f(), 2) }}"
        );
        let sandbox = Sandbox::new(&source);

        sandbox.run(RETURNS).says("`subject wobbly` is flaky");

        assert_eq!(sandbox.statuses("f"), "unreached");
    }
}

/// A mutant of `a_target` makes the test `writes` spoil the file that `reads` checks.
const WRITES_AND_READS: &str = r#"pub fn a_target() -> &'static str { if cfg!(unix) { "/dev/null" } else { concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt") } }
           pub fn loose(x: u8) -> u8 { if x > 3 && x < 9 { 1 } else { 2 } }
           #[test] fn writes() { std::fs::write(a_target(), "spoilt").unwrap() }
           #[test] fn reads() { loose(5); assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "good") }"#;

#[test]
fn a_mutant_that_overwrites_a_file_of_the_crate_changes_no_other_verdict() {
    let sandbox = Sandbox::new(WRITES_AND_READS);
    sandbox.write("data.txt", "good");
    let before = sandbox.files();

    sandbox.run("mutate --jobs 4");

    assert_eq!(&sandbox.mutant("cfg!(unix)", "false")["status"], "alive");
    assert_eq!(sandbox.statuses("loose"), "alive unreached");

    sandbox.remove_database();
    assert_eq!(sandbox.files(), before);
}

/// The test `fixtures` needs what a copy easily loses: an ignored file, an empty folder and a
/// dangling link. The test `scratch` fails if it runs twice at once in one folder.
const USES_FILES: &str = r#"pub fn f(x: u8) -> u8 { x + 1 + x * 2 }
           #[test] fn fixtures() {
               assert!(std::fs::read("fixtures/ignored.txt").is_ok() && std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/empty")).is_ok());
               assert!(std::fs::read_link("fixtures/dangling").is_ok());
           }
           #[test] fn scratch() {
               std::fs::File::create_new("lock").unwrap(); f(3);
               std::thread::sleep(std::time::Duration::from_millis(20)); std::fs::remove_file("lock").unwrap();
           }"#;

#[test]
fn tests_that_share_a_file_or_read_fixtures_pass_in_the_copy() {
    let sandbox = Sandbox::new(USES_FILES);
    sandbox.write(".gitignore", "ignored.txt");
    sandbox.write("fixtures/ignored.txt", "");
    fs::create_dir(sandbox.root.join("fixtures/empty")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.root.join("fixtures/dangling")).unwrap();

    sandbox
        .run("mutate --jobs 4 --operator literal,return")
        .never_says("flaky");

    assert_eq!(sandbox.statuses("f"), "alive");
}

/// It has a byte-order mark, Windows line ends, and characters of several bytes.
const AWKWARD_SOURCE: &str = "\u{feff}pub fn a(x: u8) -> u8 { x + 1 }\r\npub fn b(é: u8) -> u8 { /* ñ */ é + 2 }\r\n#[test] fn t() { assert_eq!((a(1), b(3)), (2, 5)) }\r\n";

/// A diff that adds the second line of [`AWKWARD_SOURCE`].
const DIFF_OF_SOURCE: &str = "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -1,0 +2 @@\n+pub fn b(é: u8) -> u8 { /* ñ */ é + 2 }\r\n";

/// A diff of a renamed picture, and of text that is not UTF-8.
const DIFF_OF_OTHER_FILES: &[u8] = b"diff --git a/a.png b/b.png\nrename from a.png\nrename to b.png\nBinary files differ\n--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-caf\xe9\n+th\xe9\n";

#[test]
fn a_diff_with_other_bytes_in_it_picks_its_lines_in_awkward_source() {
    let sandbox = Sandbox::new(AWKWARD_SOURCE);
    let write_diff = |bytes: &[u8]| fs::write(sandbox.root.join("own.diff"), bytes).unwrap();

    write_diff(&[DIFF_OF_OTHER_FILES, DIFF_OF_SOURCE.as_bytes()].concat());
    sandbox.run("mutate --in-diff own.diff");
    let mutant = sandbox.mutant("é + 2", "é - 2");
    assert_eq!(&mutant["line"], "2");
    assert_eq!(&mutant["column"], "33");
    assert_eq!(&mutant["status"], "killed");
    assert_eq!(sandbox.statuses("a"), "");

    // A diff that touches no source passes any gate.
    write_diff(DIFF_OF_OTHER_FILES);
    sandbox
        .run("mutate --in-diff own.diff --min-score 100")
        .says("nothing to mutate");

    // A diff of some other version is refused.
    write_diff(DIFF_OF_SOURCE.replace("+ 2", "+ 3").as_bytes());
    sandbox
        .exits(2, "mutate --in-diff own.diff")
        .says("line 2 differs");
}

/// In one process, only the first test would run `base`, and only the second checks its result.
const LAZY_STATIC: &str = "fn base() -> u8 { 4 } pub static V: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| base() + 3);
         #[test] fn a_touches() { let _ = *V; } #[test] fn b_checks() { assert_eq!(*V, 7) }";

#[test]
fn a_value_that_is_computed_once_is_checked_by_the_test_that_checks_it() {
    let sandbox = Sandbox::new(LAZY_STATIC);

    sandbox.run("mutate");

    check_statuses(&sandbox, &[("base", "killed"), ("V", "killed")]);
    let mutant = sandbox.mutant("4", "5");
    let verdict = sandbox.row("verdicts", &[("mutant", &mutant["id"])]);
    assert_eq!(&verdict["test"], "subject b_checks");
}

const THREE_REACTIONS: &str = "pub fn ready() -> bool { true }
         #[test] fn a_spins() { while !ready() {} } #[test] fn b_fails() { assert!(ready()) } #[test] fn c_passes() { ready(); }";

#[test]
fn one_mutant_can_give_three_different_cells() {
    let sandbox = Sandbox::new(THREE_REACTIONS);

    sandbox.run(&format!("{RETURNS} --matrix"));

    let outcomes = sandbox.column("matrix", "outcome");
    assert_eq!(outcomes, ["timeout", "killed", "passed"]);
}

/// A test without the standard harness, which runs the package's program.
const PLAIN_TEST: &str = "fn main() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_my-tool\")).output().unwrap().stdout, b\"2\\n\") }";

const PROCEDURAL_MACRO: &str = "#[proc_macro] pub fn two(_: proc_macro::TokenStream) -> proc_macro::TokenStream { n().to_string().parse().unwrap() } fn n() -> u8 { 2 }";

#[test]
#[ignore = "slow"]
fn programs_custom_harnesses_and_macros_are_judged() {
    let sandbox = Sandbox::empty("kinds");
    let tables = "[[test]]\nname = \"plain\"\nharness = false\n\
                  [dependencies]\nmaker = { path = \"maker\" }\n[workspace]";
    sandbox.write("Cargo.toml", &package("my-tool", tables));
    sandbox.write(
        "src/main.rs",
        "fn main() { println!(\"{}\", answer()) } fn answer() -> u8 { maker::two!() }",
    );
    sandbox.write("tests/plain.rs", PLAIN_TEST);
    sandbox.write(
        "maker/Cargo.toml",
        &package("maker", "[lib]\nproc-macro = true"),
    );
    sandbox.write("maker/src/lib.rs", PROCEDURAL_MACRO);

    sandbox.run(&format!("{RETURNS} --workspace"));
    check_statuses(
        &sandbox,
        &[("main", "killed"), ("answer", "killed"), ("n", "skipped")],
    );

    // A macro runs in the compiler, so each of its mutants needs a build.
    sandbox.run(&format!("{RETURNS} --workspace --build-alone"));
    assert_eq!(sandbox.statuses("n"), "killed");
}
