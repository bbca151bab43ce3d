//! Situations that have broken other mutation tools, under a crate's own tests.

use crate::sandbox::Sandbox;
use std::fs;

/// Only the mutants that replace a whole body.
const RETURNS: &str = "mutate --operator return";

pub fn package(name: &str, more: &str) -> String {
    format!("[package]\nname = \"{name}\"\nversion = \"0.1.0\"\nedition = \"2021\"\n{more}\n")
}

#[test]
fn the_smallest_suite_is_the_test_that_checks_both_functions() {
    let sandbox = Sandbox::new(
        "pub fn a(x: u8) -> u8 { x + 2 } pub fn b(x: u8) -> u8 { x * 3 }
         #[test] fn only_a() { assert_eq!(a(5), 7) } #[test] fn only_b() { assert_eq!(b(5), 15) }
         #[test] fn both() { assert_eq!((a(5), b(5)), (7, 15)) }",
    );
    sandbox.run("mutate");
    sandbox
        .run("reduce --criterion mutation")
        .says("No such suite is smaller");
    assert_eq!(
        sandbox.listed("--suite mutation", "input"),
        ["subject both"]
    );
}

#[test]
fn a_mutant_meets_only_the_tests_that_reach_it() {
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("log");
    sandbox.write("src/lib.rs", &format!(
        "pub fn a(x: u8) -> u8 {{ x + 2 }} pub fn b() {{}} pub fn c(x: u8) -> u8 {{ x - 1 }}
         #[test] fn quick() {{ assert!(a(5) > 0) }}
         #[test] fn slow() {{
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), b\".\").unwrap();
             b()
         }}"
    ));
    sandbox.run("mutate --matrix");
    assert_eq!(
        [sandbox.statuses("a"), sandbox.statuses("c")],
        ["alive killed", "unreached"]
    );
    assert_eq!(
        fs::read(log).unwrap().len(),
        3,
        "it runs only in the three passes over the unmutated code"
    );
}

#[test]
fn code_that_is_not_compiled_is_inactive_and_helpers_of_tests_are_left_alone() {
    let sandbox = Sandbox::new(
        r#"#[cfg(feature = "x")] pub fn with() -> u8 { 2 } #[cfg(not(feature = "x"))] pub fn without() -> u8 { 2 }
           #[cfg(windows)] pub fn other() -> u8 { 2 } #[cfg(scripted)] pub fn scripted() -> u8 { 2 }
           #[cfg(not(test))] pub fn outside() -> u8 { 2 }
           #[cfg(all(test, unix))] fn helper() -> u8 { 2 } mod helpers;"#,
    );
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
    let statuses = || {
        [
            "with", "without", "other", "scripted", "outside", "helper", "inner",
        ]
        .map(|name| sandbox.statuses(name))
    };
    sandbox.run(RETURNS);
    assert_eq!(
        statuses(),
        [
            "inactive",
            "unreached",
            "inactive",
            "unreached",
            "killed",
            "",
            ""
        ]
    );
    sandbox.run(&format!("{RETURNS} --features x"));
    assert_eq!(statuses()[..2], ["unreached", "inactive"]);
}

#[test]
fn modules_are_found_or_named_as_skipped() {
    let sandbox = Sandbox::new("");
    sandbox.write(
        "Cargo.toml",
        &package(
            "subject",
            "[lib]\npath = \"code/root.rs\"\nname = \"renamed\"\n[workspace]",
        ),
    );
    sandbox.write(
        "code/root.rs",
        r#"#[path = "far"] mod inline { pub mod deep; } #[path = "odd.rs"] mod file; #[cfg_attr(unix, path = "nix.rs")] mod system;
           include!("included.rs"); macro_rules! wrap { ($($t:tt)*) => { $($t)* } } wrap! { mod wrapped; }
           #[test] fn all() { assert_eq!([inline::deep::deep(), file::odd(), system::nix(), included(), wrapped::wrapped()], [2; 5]) }"#,
    );
    for path in ["far/deep", "odd", "nix", "included", "wrapped"] {
        sandbox.write(
            &format!("code/{path}.rs"),
            &format!("pub fn {}() -> u8 {{ 2 }}", path.trim_start_matches("far/")),
        );
    }
    sandbox
        .run(RETURNS)
        .says("the code inside `wrap!` is not read");
    assert_eq!(
        ["deep", "odd", "nix", "included"].map(|name| sandbox.statuses(name)),
        ["killed"; 4]
    );
}

#[test]
fn a_dependency_beside_the_crate_builds_in_the_copy() {
    let (sandbox, beside) = (
        Sandbox::new("pub fn f() -> u8 { beside::g() } #[test] fn t() { assert_eq!(f(), 2) }"),
        Sandbox::empty("beside"),
    );
    beside.write("Cargo.toml", &package("beside", "[workspace]"));
    beside.write("src/lib.rs", "pub fn g() -> u8 { 2 }");
    sandbox.write(
        "Cargo.toml",
        &package(
            "subject",
            "[dependencies]\nbeside = { path = \"../beside\" }\n[workspace]",
        ),
    );
    sandbox.run(RETURNS);
    assert_eq!(sandbox.statuses("f"), "killed");
    beside.write("src/lib.rs", "pub fn g() -> u8 { 3 }");
    sandbox.exits(4, RETURNS).says("subject t");
}

#[test]
#[ignore = "slow"]
fn the_user_chooses_whose_tests_judge() {
    let sandbox = Sandbox::empty("workspace");
    sandbox.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"base\", \"user\", \"broken\"]\nresolver = \"2\"",
    );
    for (name, code) in [
        (
            "base",
            "pub fn f() -> u8 { 2 } pub const fn n() -> usize { 2 }",
        ),
        (
            "user",
            "pub const A: [u8; base::n()] = [0; 2]; pub fn g() -> u8 { base::f() } #[test] fn covers() { assert_eq!(g(), 2) }",
        ),
        ("broken", "#[test] fn fails() { panic!(\"always\") }"),
    ] {
        sandbox.write(
            &format!("{name}/Cargo.toml"),
            &package(
                name,
                if name == "user" {
                    "[dependencies]\nbase = { path = \"../base\" }"
                } else {
                    ""
                },
            ),
        );
        sandbox.write(&format!("{name}/src/lib.rs"), code);
    }
    sandbox
        .run(&format!("{RETURNS} -p base"))
        .says("there is no test");
    assert_eq!(sandbox.statuses("f"), "unreached");
    sandbox.run(&format!("{RETURNS} -p base --test-package user"));
    assert_eq!(
        [sandbox.statuses("f"), sandbox.statuses("n")],
        ["killed", "skipped"]
    );
    sandbox
        .exits(4, &format!("{RETURNS} --workspace"))
        .says("broken fails")
        .says("always");
    sandbox.run(&format!("{RETURNS} --workspace --skip-test fails"));
    assert_eq!(sandbox.statuses("g"), "killed");
}

#[test]
fn denied_warnings_and_open_integer_types_change_nothing() {
    let sandbox = Sandbox::new(
        "#![deny(warnings)]
         pub fn same(x: u8) -> u8 { x }
         pub fn wide() -> u64 { let n = 1 << 40; let m = n + 1; m }
         #[test] fn t() { assert_eq!((same(2), wide()), (2, (1 << 40) + 1)) }",
    );
    sandbox.run("mutate");
    assert_eq!(
        [
            &sandbox.mutant("{ x }", "{ 0 }")["status"],
            &sandbox.mutant("n + 1", "n - 1")["status"]
        ],
        ["killed"; 2]
    );
}

#[test]
#[ignore = "slow"]
fn constants_are_skipped_or_built_alone_and_a_loop_in_one_does_not_hang() {
    let sandbox = Sandbox::new(
        "#![deny(warnings)]
         const fn count(n: u32) -> u32 { let mut i = 0; while i < n { i += 1; } i }
         pub const N: u32 = count(3); pub const UNUSED: bool = true;
         /// ```
         /// const S: u8 = subject::in_doc(); assert_eq!(S, 2);
         /// ```
         pub const fn in_doc() -> u8 { 2 }
         pub const fn at_run_time() -> u8 { 2 }
         #[test] fn t() { assert_eq!((N, at_run_time()), (3, 2)) }",
    );
    let (command, statuses) = ("mutate --operator literal", || {
        ["count", "N", "UNUSED", "in_doc", "at_run_time"].map(|name| sandbox.statuses(name))
    });
    sandbox.run(command).says("--build-alone judges them");
    assert_eq!(
        statuses(),
        ["skipped", "skipped", "skipped", "skipped", "killed"]
    );
    sandbox.run(&format!("{command} --build-alone"));
    assert_eq!(
        statuses(),
        ["alive killed", "killed", "alive", "killed", "killed"]
    );
    assert_eq!(&sandbox.mutant("1", "0")["status"], "unviable");
}

#[test]
fn doctests_kill_in_every_edition() {
    for edition in [2015, 2024] {
        let sandbox = Sandbox::with_edition(edition,
            "/// ```\n/// assert_eq!(subject::f(), 2);\n/// ```\n/// ```no_run\n/// loop {}\n/// ```\n/// ```compile_fail\n/// #![deny(unused)]\n/// let idle = 1;\n/// ```\npub fn f() -> u8 { 2 }
             /// ```should_panic\n/// subject::refuse();\n/// ```\npub fn refuse() { panic!() }",
        );
        sandbox.run(RETURNS);
        assert_eq!(
            [sandbox.statuses("f"), sandbox.statuses("refuse")],
            ["killed"; 2]
        );
        assert_eq!(sandbox.table("tests").len(), 2);
        sandbox.run(&format!("{RETURNS} --no-doctests"));
        assert_eq!(sandbox.statuses("f"), "unreached");
    }
}

#[test]
fn memory_is_capped_and_no_process_outlives_the_run() {
    let sandbox = Sandbox::new("");
    let log = sandbox.outside("pids");
    sandbox.write("src/lib.rs", &format!(
        "pub fn is_enough() -> bool {{ true }}
         #[test] fn hoards() {{ let mut all = vec![]; while !is_enough() {{ all.push(vec![1u8; 8 << 20]) }} }}
         pub fn naps() -> bool {{ false }}
         #[test] fn leaves_a_child() {{
             let id = std::process::Command::new(\"sleep\").arg(\"600\").spawn().unwrap().id();
             std::io::Write::write_all(&mut std::fs::File::options().append(true).create(true).open({log:?}).unwrap(), format!(\"{{id}} \").as_bytes()).unwrap();
             if naps() {{ std::thread::sleep(std::time::Duration::MAX) }}
         }}"
    ));
    sandbox.run(&format!("{RETURNS} --memory-limit 200"));
    assert_eq!(
        [sandbox.statuses("is_enough"), sandbox.statuses("naps")],
        ["crashed", "timeout"]
    );
    let ids = fs::read_to_string(log).unwrap();
    let is_running = |id: &&str| {
        fs::read(format!("/proc/{id}/cmdline")).is_ok_and(|line| line.starts_with(b"sleep"))
    };
    assert!(
        ids.len() > 5 && ids.split_whitespace().find(is_running).is_none(),
        "{ids}"
    );
}

#[test]
#[ignore = "slow"]
fn more_workers_than_cores_give_the_same_verdicts() {
    let sandbox = Sandbox::new(
        "pub fn sum(n: u64) -> u64 { let (mut i, mut s) = (0, 0u64); while i < n { s = s.wrapping_add(i * i); i += 1; } s }
         #[test] fn heavy() { assert!(sum(300_000) > 1000) }",
    );
    let [one, many] = [1, 16].map(|jobs| {
        sandbox.run(&format!("mutate --no-reuse --jobs {jobs}"));
        sandbox.table("verdicts")
    });
    assert_eq!(
        (one, sandbox.statuses("sum").as_str()),
        (many, "alive killed timeout")
    );
}

#[test]
fn a_test_that_fails_on_every_second_run_is_named_and_kills_nothing() {
    for place in [
        "std::env::temp_dir().join(\"turn\")",
        "std::path::PathBuf::from(\"turn\")",
    ] {
        let sandbox = Sandbox::new(&format!(
            "pub fn f() -> u8 {{ 2 }}
             #[test] fn wobbly() {{ let p = {place}; assert!(std::fs::remove_file(&p).is_err()); std::fs::write(p, \"\").unwrap(); assert_eq!(f(), 2) }}"
        ));
        sandbox.run(RETURNS).says("`subject wobbly` is flaky");
        assert_eq!(sandbox.statuses("f"), "unreached");
    }
}

#[test]
fn a_mutant_that_overwrites_a_file_of_the_crate_changes_no_other_verdict() {
    let sandbox = Sandbox::new(
        r#"pub fn a_target() -> &'static str { if cfg!(unix) { "/dev/null" } else { concat!(env!("CARGO_MANIFEST_DIR"), "/data.txt") } }
           pub fn loose(x: u8) -> u8 { if x > 3 && x < 9 { 1 } else { 2 } }
           #[test] fn writes() { std::fs::write(a_target(), "spoilt").unwrap() }
           #[test] fn reads() { loose(5); assert_eq!(std::fs::read_to_string("data.txt").unwrap(), "good") }"#,
    );
    sandbox.write("data.txt", "good");
    let before = sandbox.files();
    sandbox.run("mutate --jobs 4");
    assert_eq!(
        [
            &sandbox.mutant("cfg!(unix)", "false")["status"],
            &sandbox.statuses("loose")
        ],
        ["alive", "alive unreached"]
    );
    assert!(
        sandbox
            .files()
            .into_iter()
            .filter(|file| !file.0.ends_with("suite.db"))
            .eq(before)
    );
}

#[test]
fn tests_that_share_a_file_or_read_fixtures_pass_in_the_copy() {
    let sandbox = Sandbox::new(
        r#"pub fn f(x: u8) -> u8 { x + 1 + x * 2 }
           #[test] fn fixtures() {
               assert!(std::fs::read("fixtures/ignored.txt").is_ok() && std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/fixtures/empty")).is_ok());
               assert!(std::fs::read_link("fixtures/dangling").is_ok());
           }
           #[test] fn scratch() {
               std::fs::File::create_new("lock").unwrap(); f(3);
               std::thread::sleep(std::time::Duration::from_millis(20)); std::fs::remove_file("lock").unwrap();
           }"#,
    );
    sandbox.write(".gitignore", "ignored.txt");
    sandbox.write("fixtures/ignored.txt", "");
    fs::create_dir(sandbox.root.join("fixtures/empty")).unwrap();
    std::os::unix::fs::symlink("nowhere", sandbox.root.join("fixtures/dangling")).unwrap();
    sandbox
        .run("mutate --jobs 4 --operator literal,return")
        .never_says("flaky");
    assert_eq!(sandbox.statuses("f"), "alive");
}

#[test]
fn a_diff_with_other_bytes_in_it_picks_its_lines_in_awkward_source() {
    let sandbox = Sandbox::new(
        "\u{feff}pub fn a(x: u8) -> u8 { x + 1 }\r\npub fn b(é: u8) -> u8 { /* ñ */ é + 2 }\r\n#[test] fn t() { assert_eq!((a(1), b(3)), (2, 5)) }\r\n",
    );
    let others = b"diff --git a/a.png b/b.png\nrename from a.png\nrename to b.png\nBinary files differ\n--- a/n.txt\n+++ b/n.txt\n@@ -1 +1 @@\n-caf\xe9\n+th\xe9\n";
    let own = "--- a/src/lib.rs\n+++ b/src/lib.rs\n@@ -1,0 +2 @@\n+pub fn b(é: u8) -> u8 { /* ñ */ é + 2 }\r\n";
    fs::write(
        sandbox.root.join("own.diff"),
        [others, own.as_bytes()].concat(),
    )
    .unwrap();
    sandbox.run("mutate --in-diff own.diff");
    let mutant = sandbox.mutant("é + 2", "é - 2");
    assert_eq!(
        [
            &mutant["line"],
            &mutant["column"],
            &mutant["status"],
            &sandbox.statuses("a")
        ],
        ["2", "33", "killed", ""]
    );
    fs::write(sandbox.root.join("own.diff"), others).unwrap();
    sandbox
        .run("mutate --in-diff own.diff --min-score 100")
        .says("nothing to mutate");
    sandbox.write("own.diff", &own.replace("+ 2", "+ 3"));
    sandbox
        .exits(2, "mutate --in-diff own.diff")
        .says("line 2 differs");
}

#[test]
fn a_value_that_is_computed_once_is_checked_by_the_test_that_checks_it() {
    let sandbox = Sandbox::new(
        "fn base() -> u8 { 4 } pub static V: std::sync::LazyLock<u8> = std::sync::LazyLock::new(|| base() + 3);
         #[test] fn a_touches() { let _ = *V; } #[test] fn b_checks() { assert_eq!(*V, 7) }",
    );
    sandbox.run("mutate");
    assert_eq!(
        [sandbox.statuses("base"), sandbox.statuses("V")],
        ["killed"; 2]
    );
    assert_eq!(
        &sandbox.row("verdicts", &[("mutant", &sandbox.mutant("4", "5")["id"])])["test"],
        "subject b_checks"
    );
}

#[test]
fn one_mutant_can_give_three_different_cells() {
    let sandbox = Sandbox::new(
        "pub fn ready() -> bool { true }
         #[test] fn a_spins() { while !ready() {} } #[test] fn b_fails() { assert!(ready()) } #[test] fn c_passes() { ready(); }",
    );
    sandbox.run(&format!("{RETURNS} --matrix"));
    assert_eq!(
        Vec::from_iter(
            sandbox
                .table("matrix")
                .iter()
                .map(|row| row["outcome"].to_string())
        ),
        ["timeout", "killed", "passed"]
    );
}

#[test]
#[ignore = "slow"]
fn programs_custom_harnesses_and_macros_are_judged() {
    let sandbox = Sandbox::empty("kinds");
    let more = "[[test]]\nname = \"plain\"\nharness = false\n[dependencies]\nmaker = { path = \"maker\" }\n[workspace]";
    sandbox.write("Cargo.toml", &package("my-tool", more));
    sandbox.write(
        "src/main.rs",
        "fn main() { println!(\"{}\", answer()) } fn answer() -> u8 { maker::two!() }",
    );
    sandbox.write("tests/plain.rs", "fn main() { assert_eq!(std::process::Command::new(env!(\"CARGO_BIN_EXE_my-tool\")).output().unwrap().stdout, b\"2\\n\") }");
    sandbox.write(
        "maker/Cargo.toml",
        &package("maker", "[lib]\nproc-macro = true"),
    );
    sandbox.write(
        "maker/src/lib.rs",
        "#[proc_macro] pub fn two(_: proc_macro::TokenStream) -> proc_macro::TokenStream { n().to_string().parse().unwrap() } fn n() -> u8 { 2 }",
    );
    sandbox.run(&format!("{RETURNS} --workspace"));
    assert_eq!(
        ["main", "answer", "n"].map(|name| sandbox.statuses(name)),
        ["killed", "killed", "skipped"]
    );
    sandbox.run(&format!("{RETURNS} --workspace --build-alone"));
    assert_eq!(sandbox.statuses("n"), "killed");
}
