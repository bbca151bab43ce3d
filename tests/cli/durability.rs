//! Commands that are killed, that meet each other, or whose code has changed.

use crate::sandbox::{REPOK, Sandbox};
use repok_model::rng::mix;
use std::fs;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

const RUN: &str = "run --scope 3 --routine insert --routine search";
/// `Level::up` and the checker of `Zone` each wait while a file named after them exists beside the crate.
const GATED: &str = "pub struct Level(u8); pub struct Zone(bool); pub fn other(_: bool) {}
    impl Level {
        fn rep_ok(&self) -> bool { self.0 < 3 }
        pub fn down(&mut self) { self.0 -= 1 }
        pub fn up(&mut self) { self.0 = (self.0 + 1) % gate(\"ROOT.up\") }
    }
    impl Zone {
        fn rep_ok(&self) -> bool { gate(\"ROOT.zone\") > 0 }
        pub fn is_set(&self) -> bool { self.0 }
    }
    fn gate(file: &str) -> u8 { // repok: skip
        while std::path::Path::new(file).exists() {
            let _ = std::fs::write(\"ROOT.held\", \"\");
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
        3
    }";

/// Every process that it starts has the sandbox's path in its environment.
fn start(sandbox: &Sandbox, line: &str) -> Child {
    let mut command = sandbox.command(REPOK, line);
    command
        .env("STARTED_IN", &sandbox.root)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

fn processes(sandbox: &Sandbox) -> Vec<String> {
    let mark = format!("STARTED_IN={}\0", sandbox.root.display());
    let is_own = |entry: &fs::DirEntry| {
        fs::read(entry.path().join("environ"))
            .is_ok_and(|all| String::from_utf8_lossy(&all).contains(&mark))
    };
    fs::read_dir("/proc")
        .into_iter()
        .flatten()
        .flatten()
        .filter(is_own)
        .map(|entry| entry.file_name().display().to_string())
        .collect()
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(300),
            "it never happened that {what}"
        );
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn signal(sandbox: &Sandbox, name: &str, process: impl std::fmt::Display) {
    sandbox.program("sh", &format!("-c 'kill -{name} {process}'"));
}

/// A `run` that has come to one of the gates.
fn held(gate: &str) -> (Sandbox, Child) {
    let sandbox = Sandbox::new("");
    sandbox.write(
        "src/lib.rs",
        &GATED.replace("ROOT", &sandbox.root.to_string_lossy()),
    );
    let held = sandbox.outside("held");
    fs::write(sandbox.outside(gate), "").unwrap();
    let child = start(&sandbox, "run suite.db --scope 3");
    wait_until("it came to the gate", || held.exists());
    (sandbox, child)
}

#[test]
fn during_a_run_reports_are_read_and_writers_wait_and_after_ctrl_c_it_carries_on() {
    let (sandbox, mut child) = held("zone");
    sandbox
        .run("report --table scores")
        .says("Level::down")
        .never_says("Zone")
        .says("`repok run` has not ended");
    sandbox
        .exits(3, "reduce -c args --time-limit 1s")
        .says("Waiting for another repok");

    signal(&sandbox, "INT", child.id());
    // The failure of `down` outranks the interruption.
    assert_eq!(child.wait().unwrap().code(), Some(1));
    wait_until("its processes ended", || processes(&sandbox).is_empty());
    sandbox.outside("zone");
    sandbox.run("run --routine other --scope 1");
    sandbox
        .run("report")
        .says("has not ended for `Level`")
        .says("No suite is advised");
    sandbox
        .exits(1, "run --scope 3")
        .says("Reusing the 3 values")
        .says("Reusing the scores of `Level::down`")
        .says("subtract with overflow");
    sandbox
        .run("report")
        .never_says("warning")
        .never_says("No suite is advised");
    sandbox
        .exits(1, "run whole.db --scope 3")
        .never_says("Reusing");
    sandbox.run("run whole.db --routine other --scope 1");
    sandbox.check_same_tables("suite.db", &sandbox.tables("whole.db"));
}

#[test]
#[ignore = "slow"]
fn a_worker_that_dies_changes_no_verdict() {
    let (sandbox, mut child) = held("up");
    let is_worker = |process: &String| {
        fs::read_to_string(format!("/proc/{process}/comm")).is_ok_and(|name| name == "worker\n")
    };
    processes(&sandbox)
        .iter()
        .filter(|process| is_worker(process))
        .for_each(|worker| signal(&sandbox, "KILL", worker));
    sandbox.outside("up");
    child.wait().unwrap();
    sandbox.exits(1, "run --scope 3");
    sandbox.exits(1, "run whole.db --scope 3");
    sandbox.check_same_tables("suite.db", &sandbox.tables("whole.db"));
}

#[test]
#[ignore = "slow"]
fn a_full_disk_leaves_the_database_as_it_was() {
    let (sandbox, generate) = (
        Sandbox::study("search-tree").shared(),
        "generate --routine insert --scope 8",
    );
    sandbox.run(&format!("{generate} whole.db"));
    sandbox.run("generate --routine insert --scope 2");
    let (before, blocks) = (
        sandbox.tables("suite.db"),
        fs::metadata(sandbox.root.join("suite.db")).unwrap().len() / 512 + 128,
    );
    let ran = sandbox.program(
        "sh",
        &format!("-c 'ulimit -f {blocks}; exec {REPOK} {generate} suite.db'"),
    );
    assert_eq!(ran.says("make room").code, 3);
    sandbox.check_same_tables("suite.db", &before);
    sandbox.run(generate);
    assert_eq!(
        sandbox.table("sizes --scope 8"),
        sandbox.table("sizes whole.db")
    );
}

#[test]
fn results_of_older_code_are_said_to_be_out_of_date() {
    let sandbox = Sandbox::new(
        "pub fn half(x: u8) -> u8 { x / by::BY } #[test] fn halves() { assert_eq!(half(9), 4) }",
    );
    sandbox.edit(
        "Cargo.toml",
        "[workspace]",
        "[dependencies]\nby = { path = \"by\" }\n[workspace]",
    );
    sandbox.write(
        "by/Cargo.toml",
        "[package]\nname = \"by\"\nedition = \"2021\"\n",
    );
    sandbox.write("by/src/lib.rs", "pub const BY: u8 = 2;");
    sandbox.run("run --routine half --scope 4");
    sandbox.run("mutate own.db");
    sandbox.write("notes.md", "Nothing reads this.");
    sandbox.run("report").never_says("warning");
    sandbox.run("report own.db").never_says("warning");

    sandbox.write("tests/more.rs", "");
    sandbox
        .run("report own.db")
        .says("the scores of `subject` are out of date");
    sandbox.edit("by/src/lib.rs", "2", "1 + 1");
    for command in [
        "report",
        "show --suite full",
        "export --suite full --format csv",
        "reduce -c args",
    ] {
        sandbox
            .run(command)
            .says("the scores of `half` are out of date, since `by/src/lib.rs` has changed");
    }
    for format in ["html", "markdown", "latex"] {
        assert!(
            sandbox
                .run(&format!("report --format {format}"))
                .out
                .contains("are out of date")
        );
    }
    sandbox.run("mutate");
    sandbox
        .run("report")
        .says("the tests of `half` are out of date");
    sandbox.run("run --routine half --scope 4");
    sandbox.run("report").never_says("warning");
}

#[test]
#[ignore = "slow"]
fn a_dependency_that_is_updated_outdates_results_and_shards() {
    let (sandbox, by) = (
        Sandbox::new(
            "pub fn half(x: u8) -> u8 { x / by::BY } #[test] fn halves() { assert!(half(9) < 5) }",
        ),
        Sandbox::empty("by"),
    );
    let release = |value: u8| {
        by.write(
            "Cargo.toml",
            "[package]\nname = \"by\"\nedition = \"2021\"\n",
        );
        by.write("src/lib.rs", &format!("pub const BY: u8 = {value};"));
        by.program(
            "sh",
            "-c 'git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a'",
        );
    };
    let update = || assert_eq!(sandbox.program("cargo", "update").code, 0);
    release(2);
    let dependency = format!(
        "[dependencies]\nby.git = \"file://{}\"\n[workspace]",
        by.root.display()
    );
    sandbox.edit("Cargo.toml", "[workspace]", &dependency);
    update();
    sandbox.run("run --routine half --scope 4");
    sandbox.run("mutate own.db");
    sandbox.run("mutate first.db --shard 1/2");
    update();
    sandbox.run("report").never_says("warning");
    sandbox.run("report own.db").never_says("warning");

    release(3);
    update();
    for command in ["report", "report own.db"] {
        sandbox
            .run(command)
            .says("are out of date, since `Cargo.lock` has changed");
    }
    sandbox.run("mutate second.db --shard 2/2");
    sandbox
        .exits(2, "merge all.db first.db second.db")
        .says("different code");
    sandbox.run("run --routine half --scope 4");
    sandbox.run("report").never_says("warning");
}

#[test]
fn a_database_from_elsewhere_runs_none_of_its_code() {
    let sandbox = Sandbox::new(
        "pub struct Level(u8); impl Level { pub fn is_low(&mut self) -> bool { self.0 < 1 } }",
    );
    let ran = sandbox.outside("ran");
    sandbox.run("generate --type Level --routine is_low --scope 2 --checker '|level| level.0 < 9'");
    let code = format!("std::fs::write(\\\"{}\\\", []).is_ok()", ran.display());
    let database = rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap();
    database
        .execute(
            "UPDATE test_set SET recipe = replace(recipe, 'level.0 < 9', ?)",
            [code],
        )
        .unwrap();

    for command in [
        "reduce -c decision",
        "report",
        "report --format html",
        "show --suite full",
        "export --suite full --format jsonl",
    ] {
        sandbox.run(command).never_says("Building");
    }
    for criterion in ["routine", "mutation", "'fn:|level| level.0'"] {
        sandbox
            .exits(2, &format!("reduce -c {criterion}"))
            .says("--manifest-path");
        sandbox
            .exits(
                2,
                &format!("reduce -c {criterion} --manifest-path Cargo.toml"),
            )
            .says("--trust");
    }
    assert!(!ran.exists());
    sandbox.run("reduce -c mutation --trust");
    assert!(ran.exists());
}

#[test]
fn clean_removes_the_copies_and_keeps_the_database() {
    let sandbox = Sandbox::new(
        "pub fn same(x: bool) -> bool { x } #[test] fn holds() { assert!(same(true)) }",
    );
    let run = |line: &str| {
        assert_eq!(
            sandbox
                .program("env", &format!("CARGO_TARGET_DIR=target {REPOK} {line}"))
                .code,
            0,
            "{line}"
        )
    };
    run("mutate");
    assert!(sandbox.root.join("target/repok/work").exists());
    run("clean");
    assert!(!sandbox.root.join("target/repok/work").exists());
    run("report");
}

#[test]
fn the_default_database_of_a_copy_is_about_the_copy() {
    let (first, copy) = (
        Sandbox::new("pub fn f(x: bool) -> bool { x }"),
        Sandbox::with_edition(2024, "pub fn f(x: bool) -> bool { !x }"),
    );
    let target = first.private_target();
    let repok = |sandbox: &Sandbox, cache: &str, line: &str| {
        let variables = format!(
            "CARGO_TARGET_DIR={} XDG_CACHE_HOME={}",
            target.display(),
            first.root.with_file_name(cache).display()
        );
        sandbox.program("env", &format!("{variables} {REPOK} {line}"))
    };
    repok(&first, "mine", "generate --routine f").says("full");
    repok(&copy, "mine", "report").says("out of date");
    // Its package is not here, and still the place that another user's database names is not built.
    copy.edit("Cargo.toml", "subject", "renamed");
    repok(&copy, "theirs", "reduce -c routine").says("Building renamed");
}

#[test]
#[ignore = "slow"]
fn a_routine_is_not_blamed_for_values_that_a_stricter_checker_rejects() {
    let sandbox = Sandbox::new(
        "pub struct Level(u8); impl Level { fn rep_ok(&self) -> bool { self.0 < 3 } pub fn keep(&mut self) {} }",
    );
    sandbox.run("generate --scope 3");
    sandbox.edit("src/lib.rs", "< 3", "< 2");
    for command in ["test", "mutate"] {
        sandbox
            .exits(2, command)
            .says("now rejects 1 value of `self`")
            .never_says("failure");
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_run_that_is_killed_at_any_moment_carries_on_to_the_same_tables() {
        let sandbox = Sandbox::study("search-tree");
        let timed = || {
            let (_, started) = (
                fs::remove_file(sandbox.root.join("suite.db")),
                Instant::now(),
            );
            sandbox.run(RUN);
            started.elapsed()
        };
        let (cold, warm) = (timed(), timed());
        let (expected, mut kills) = (sandbox.tables("suite.db"), 0);
        for seed in 0.. {
            // Some meet a build, and some a database with the results of older code.
            let builds = seed % 10 == 3;
            if builds {
                sandbox.write("src/lib.rs", &(sandbox.read("src/lib.rs") + "\n"));
            } else {
                fs::remove_file(sandbox.root.join("suite.db")).unwrap();
            }
            let mut child = start(&sandbox, &format!("{RUN} suite.db"));
            std::thread::sleep(
                if builds { cold } else { warm }.mul_f64((mix(seed) % 1000) as f64 / 1000.0),
            );
            child.kill().unwrap();
            kills += u32::from(child.wait().unwrap().code().is_none());
            wait_until("its processes ended", || processes(&sandbox).is_empty());
            sandbox.run(RUN);
            sandbox.check_same_tables("suite.db", &expected);
            if kills == 32 {
                break;
            }
        }
    }
}
