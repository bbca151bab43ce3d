//! A gate must not pass by accident, or fail by chance: reuse, chance, diffs and `--since`.

use crate::sandbox::git::{commit, git, start_repository};
use crate::sandbox::{REPOK, Sandbox, manifest};
use std::fs;
use std::os::unix::fs::symlink;

/// Only the mutants that replace a function's body, to keep the runs few.
const RETURNS: &str = "mutate --operator return";

/// Gives true once in `n` calls, by the seed of a hasher.
const ONCE_IN: &str = "
    #[cfg(test)]
    fn once_in(n: u64) -> bool {
        std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), 0) % n == 0
    }";

/// `sure` is always checked, `lucky` in every other run, and `idle` never.
const CHECKED_BY_CHANCE: &str = "
    pub fn sure() -> bool { true }
    pub fn lucky() -> bool { true }
    pub fn idle() -> bool { true }
    #[test] fn all() { idle(); assert!(sure()); assert!(lucky() || once_in(2)) }";

#[test]
#[ignore = "slow"]
fn a_mutant_that_only_chance_kills_decides_no_gate() {
    let sandbox = Sandbox::new(&format!("{CHECKED_BY_CHANCE}{ONCE_IN}"));
    let mutate = format!("{RETURNS} --no-reuse");

    // With `lucky` dead the score would be 67, and with it alive 33.
    for _ in 0..3 {
        sandbox.run(&format!("{mutate} --min-score 50"));
        sandbox.exits(5, &format!("{mutate} --min-score 51"));
    }

    let gate = format!("{mutate} --baseline known.toml");
    sandbox.write("known.toml", "");
    sandbox
        .exits(5, &gate)
        .says("unsteady in `lucky`")
        .says("new ones: 1.");
    assert_eq!(sandbox.statuses("lucky"), "unsteady");
    assert_eq!(sandbox.row("scores", &[]).number("mutants"), 2);

    // An update lists it, and the gate passes both with that entry and without.
    sandbox.run(&format!(
        "{RETURNS} --baseline known.toml --update-baseline"
    ));
    assert!(sandbox.read("known.toml").contains("only chance kills it"));
    sandbox.run(&gate).never_says("died or went");

    let idle = sandbox.row("mutants", &[("function", "idle")]);
    sandbox.write(
        "known.toml",
        &format!("[[mutant]]\nid = \"{}\"", &idle["id"]),
    );
    for _ in 0..3 {
        sandbox.run(&gate).says("1 unsteady");
    }
}

const FLAKY_TEST: &str = "
    pub fn sure() -> bool { true }
    pub fn idle() -> bool { true }
    #[test] fn moody() { idle(); assert!(sure()); assert!(!once_in(6)) }";

/// Each test fails in one of its runs, which a file counts. `aside` never reaches the mutant.
const FAILING_ONCE: &str = r#"
    pub fn idle() -> bool { true }
    #[cfg(test)]
    fn count_run(name: &str) -> usize {
        let path = std::env::var("COUNTERS").unwrap() + name;
        let count = std::fs::read(&path).unwrap_or_default().len() + 1;
        std::fs::write(path, vec![0; count]).unwrap();
        count
    }
    #[test] fn reaching() { idle(); assert_ne!(count_run("reaching"), 10) }
    #[test] fn aside() { assert!(!(20..24).contains(&count_run("aside"))) }"#;

#[test]
#[ignore = "slow"]
fn a_test_that_seldom_fails_by_itself_excuses_no_live_mutant() {
    let sandbox = Sandbox::new(FAILING_ONCE);
    sandbox.write("known.toml", "");
    let counters = tempfile::tempdir().unwrap();
    let setting = format!("COUNTERS={}/", counters.path().display());

    let gate = format!("{RETURNS} --jobs 1 --baseline known.toml suite.db");
    let ran = sandbox.program("env", &format!("'{setting}' '{REPOK}' {gate}"));

    assert_eq!(ran.says("aside` is flaky").never_says("unsteady").code, 5);
    assert_eq!(sandbox.statuses("idle"), "alive");
}

/// Each function's mutant lives until the input that its test consults says `true`.
const READS_MANY_THINGS: &str = r#"
    pub fn by_script() -> bool { true }
    pub fn by_macro() -> bool { true }
    pub fn by_file() -> bool { true }
    pub fn by_variable() -> bool { true }
    pub fn by_comment() -> bool { true }
    #[test] fn a() { assert!(by_script() || env!("FROM_SCRIPT") != "true") }
    #[test] fn b() { assert!(by_macro() || !macros::is_strict!()) }
    #[test] fn c() { assert!(by_file() || std::fs::read(OUTSIDE).unwrap() != b"true") }
    #[test] fn d() { assert!(by_variable() || std::env::var("BE_STRICT").is_err()) }
    #[test] fn e() { assert!(by_comment() || !include_str!("notes.rs").contains("true")) }"#;

const MACRO: &str = "
    #[proc_macro]
    pub fn is_strict(_: proc_macro::TokenStream) -> proc_macro::TokenStream {
        helper::for_macro().to_string().parse().unwrap()
    }";

#[test]
#[ignore = "slow"]
fn no_verdict_is_reused_after_a_change_to_what_the_build_or_the_test_reads() {
    let sandbox = Sandbox::empty("workspace");
    let helper = "helper = { path = \"../helper\" }";
    let app =
        format!("[dependencies]\nmacros.path = \"../macros\"\n[build-dependencies]\n{helper}");
    let macros = format!("[lib]\nproc-macro = true\n[dependencies]\n{helper}");
    sandbox.write("Cargo.toml", "[workspace]\nmembers = [\"app\"]");
    sandbox.write("app/Cargo.toml", &(manifest("app") + &app));
    sandbox.write("app/src/lib.rs", READS_MANY_THINGS);
    sandbox.write("app/src/notes.rs", "// false");
    sandbox.write(
        "app/build.rs",
        r#"fn main() { println!("cargo:rustc-env=FROM_SCRIPT={}", helper::for_script()) }"#,
    );
    sandbox.write("macros/Cargo.toml", &(manifest("macros") + &macros));
    sandbox.write("macros/src/lib.rs", MACRO);
    sandbox.write("helper/Cargo.toml", &manifest("helper"));
    sandbox.write(
        "helper/src/lib.rs",
        "pub fn for_script() -> bool { 1 > 2 } pub fn for_macro() -> bool { 3 > 4 }",
    );
    let data = sandbox.outside("data");
    fs::write(&data, "false").unwrap();
    sandbox.edit("app/src/lib.rs", "OUTSIDE", &format!("{data:?}"));

    let mutate = format!("{RETURNS} -p app,helper --no-doctests");
    sandbox.run(&mutate);
    let check_dies_after = |function: &str, change: &dyn Fn()| {
        assert_eq!(sandbox.statuses(function), "alive");
        change();
        sandbox.run(&mutate);
        assert_eq!(sandbox.statuses(function), "killed");
    };

    check_dies_after("by_script", &|| sandbox.edit("helper/src/lib.rs", "1", "9"));
    check_dies_after("by_macro", &|| sandbox.edit("helper/src/lib.rs", "3", "9"));
    check_dies_after("by_file", &|| fs::write(&data, "true").unwrap());
    check_dies_after("by_comment", &|| {
        sandbox.write("app/src/notes.rs", "// true")
    });

    // The script runs again after any edit, but the same output voids nothing.
    sandbox.edit("app/src/lib.rs", "fn a() {", "fn a() { by_script();");
    sandbox.run(&mutate).says("Reused");

    assert_eq!(sandbox.statuses("by_variable"), "alive");
    sandbox.program("env", &format!("BE_STRICT=1 '{REPOK}' {mutate} suite.db"));
    assert_eq!(sandbox.statuses("by_variable"), "killed");
}

#[track_caller]
/// The functions whose mutants `mutate --list` shows under these flags.
fn listed(sandbox: &Sandbox, flags: &str) -> String {
    let ran = sandbox.run(&format!("{RETURNS} --list --message-format json {flags}"));
    let table: serde_json::Value = serde_json::from_str(&ran.out).unwrap();
    let rows = table["rows"].as_array().unwrap().iter();
    let mut functions: Vec<&str> = rows.map(|row| row["function"].as_str().unwrap()).collect();
    functions.sort_unstable();
    functions.join(" ")
}

#[test]
fn a_diff_is_followed_through_commits_renamings_and_links() {
    let sandbox = Sandbox::new("mod a;\npub fn old() -> bool { true }\n");
    let padding = "// Enough for git to see a renaming.\n".repeat(9);
    sandbox.write("src/a.rs", &padding);
    sandbox.write("shared.rs", "pub fn linked() -> bool { true }\n");
    start_repository(&sandbox);

    sandbox.append("src/a.rs", "pub fn first() -> bool { true }\n");
    commit(&sandbox);
    sandbox.edit("src/a.rs", "// ", "pub fn second() -> bool { true }\n\n// ");
    commit(&sandbox);
    git(&sandbox, "mv src/a.rs src/b.rs");
    sandbox.edit("src/lib.rs", "mod a;", "mod b;\nmod shared;");
    symlink("../shared.rs", sandbox.root.join("src/shared.rs")).unwrap();
    commit(&sandbox);

    for command in [
        "diff start",
        "log -p start..",
        "log -p --reverse --oneline start..",
        "format-patch --stdout start",
    ] {
        sandbox.write("work.diff", &git(&sandbox, command));
        let functions = listed(&sandbox, "--in-diff work.diff");
        assert_eq!(functions, "first linked second", "{command}");
    }

    // Git names the file itself, and the crate knows it only through the link.
    sandbox.append("shared.rs", "pub fn added() -> bool { true }\n");
    sandbox.write("work.diff", &git(&sandbox, "diff"));
    assert_eq!(listed(&sandbox, "--in-diff work.diff"), "added");
    assert_eq!(listed(&sandbox, "--since HEAD"), "added");

    sandbox.write("work.diff", "");
    sandbox
        .run("mutate --in-diff work.diff")
        .says("warning: the diff is empty");
}

#[test]
fn since_takes_all_work_after_the_merge_base_and_leaves_the_repository_alone() {
    let sandbox = Sandbox::new("pub fn old() -> bool { true }\n");
    start_repository(&sandbox);
    sandbox
        .run("mutate --list --since start")
        .says("warning: no file");

    // What the other branch has done since is not this one's work.
    git(&sandbox, "switch --create other");
    sandbox.edit("src/lib.rs", "true", "!false");
    commit(&sandbox);
    git(&sandbox, "switch --detach start");

    sandbox.append("src/lib.rs", "pub fn committed() -> bool { true }\n");
    commit(&sandbox);
    sandbox.append("src/lib.rs", "pub fn staged() -> bool { true }\n");
    git(&sandbox, "add --all");
    sandbox.append("src/lib.rs", "pub fn edited() -> bool { true }\nmod new;\n");
    sandbox.write("src/new.rs", "pub fn untracked() -> bool { true }\n");

    let before = sandbox.files();
    let functions = listed(&sandbox, "--since other");
    assert_eq!(functions, "committed edited staged untracked");
    assert!(sandbox.files() == before);

    // A file that git ignores is no one's work, until git is told of it.
    sandbox.append(".gitignore", "\nnew.rs");
    assert_eq!(listed(&sandbox, "--since other"), "committed edited staged");
    git(&sandbox, "add --force src/new.rs");
    assert_eq!(listed(&sandbox, "--since other"), functions);
}

#[test]
fn since_takes_every_mutant_once_the_build_or_the_choice_of_tests_differs() {
    let sandbox = Sandbox::new("pub fn old() -> bool { true }\n");
    sandbox.write(".cargo/config.toml", "[build]\n");
    sandbox.write("repok.toml", "[mutate]\n");
    sandbox.write("known.toml", "");
    start_repository(&sandbox);

    for (file, added, functions) in [
        (".cargo/config.toml", "rustflags = '--cfg quick'", "old"),
        ("Cargo.toml", "\n[profile.test]\nopt-level = 1", "old"),
        ("repok.toml", "skip-tests = ['slow']", "old"),
        ("known.toml", "[[failing-test]]\nname = 'slow'", "old"),
        ("known.toml", "# A remark.", ""),
    ] {
        git(&sandbox, "reset --hard start");
        sandbox.append(file, added);
        let mut flags = String::from("--since start");
        if file == "known.toml" {
            flags += " --baseline known.toml";
        }
        assert_eq!(listed(&sandbox, &flags), functions, "{added}");
    }
}

#[test]
fn since_names_what_keeps_it_from_knowing_the_changes() {
    let sandbox = Sandbox::new("pub fn old() -> bool { true }\n");
    let refuses = |setting: &str, flags: &str, words: &str| {
        let ran = sandbox.program(
            "env",
            &format!("'{setting}' '{REPOK}' mutate --list {flags}"),
        );
        assert_eq!(ran.says(words).code, 2);
    };
    let above = sandbox.root.parent().unwrap().display();
    let ceiling = format!("GIT_CEILING_DIRECTORIES={above}");
    let toolchain = std::path::Path::new(env!("CARGO")).with_file_name("");
    let no_git = format!("PATH={}", toolchain.display());

    refuses(&ceiling, "--since start", "needs a git repository");
    start_repository(&sandbox);
    refuses(&no_git, "--since start", "cannot run `git`");
    refuses(&ceiling, "--since nowhere", "knows no revision `nowhere`");

    commit(&sandbox);
    git(&sandbox, "clone --depth 1 --no-local . copy");
    let in_clone = "--since start --manifest-path copy/Cargo.toml";
    refuses(&ceiling, in_clone, "`start` in this shallow clone");
    git(&sandbox, "-C copy fetch --depth 1 origin tag start");
    refuses(&ceiling, in_clone, "this shallow clone lacks the commit");
}

/// Each function but `never` is checked in another way.
const CHECKED_IN_MANY_WAYS: &str = r#"
pub fn by_unit() -> bool { true }
pub fn by_helper() -> bool { true }
/// ```
/// assert!(subject::by_doctest());
/// ```
pub fn by_doctest() -> bool { true }
pub fn never() -> bool { true }
#[test] fn unit() { assert!(by_unit()) }
#[test] fn redundant() { by_unit(); std::fs::read("ignored.txt").unwrap(); }
"#;

#[test]
#[ignore = "slow"]
fn since_fails_a_change_that_only_deletes_or_weakens_a_test() {
    let sandbox = Sandbox::new(CHECKED_IN_MANY_WAYS);
    sandbox.write("ignored.txt", "");
    sandbox.write(
        "tests/outer.rs",
        "fn check(holds: bool) { assert!(holds) } #[test] fn t() { check(subject::by_helper()) }",
    );
    start_repository(&sandbox);
    let gate = format!("{RETURNS} --since start --min-score 100");

    for (file, from, to, function) in [
        ("src/lib.rs", "#[test] fn unit", "// fn unit", "by_unit"),
        ("src/lib.rs", "/// ```", "/// ```ignore", "by_doctest"),
        ("tests/outer.rs", "assert!(holds)", "", "by_helper"),
    ] {
        git(&sandbox, "reset --hard start");
        sandbox.remove_database();
        sandbox.edit(file, from, to);
        sandbox
            .exits(5, &gate)
            .says(&format!("`{function}`"))
            .never_says("`never`")
            .never_says("warning");
    }

    git(&sandbox, "reset --hard start");
    sandbox.edit("src/lib.rs", "fn redundant", "#[ignore] fn redundant");
    sandbox.run(&gate).never_says("warning");
}

mod long {
    use super::*;

    /// The three unmutated runs show the test to be flaky only now and then.
    #[test]
    #[ignore = "long"]
    fn a_flaky_test_neither_excuses_a_live_mutant_nor_loses_its_sure_kill() {
        let sandbox = Sandbox::new(&format!("{FLAKY_TEST}{ONCE_IN}"));
        sandbox.write("known.toml", "");

        for _ in 0..4 {
            sandbox
                .exits(5, &format!("{RETURNS} --no-reuse --baseline known.toml"))
                .says("new ones: 1.")
                .never_says("unsteady");
            assert_eq!(sandbox.statuses("sure"), "killed");
        }
    }
}
