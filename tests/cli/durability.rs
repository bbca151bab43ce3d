//! Commands that are killed, that meet each other, or whose code has changed.

use crate::sandbox::{REPOK, Sandbox};
use repok_model::rng::mix;
use std::fmt::Display;
use std::process::{Child, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

/// A crate that holds repok up at a known point, so that a test can act in the middle of a run.
///
/// `Level::up` waits while the file `ROOT.up` exists, and the checker of `Zone` while `ROOT.zone`
/// does. Whichever waits writes `ROOT.held`. `ROOT` stands for the crate's folder.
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

/// Starts repok with a mark in its environment, by which [`processes`] finds all that it starts.
fn start(sandbox: &Sandbox, line: &str) -> Child {
    sandbox
        .command(REPOK, line)
        .env("STARTED_IN", &sandbox.root)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
        .unwrap()
}

/// The ids of the running processes that come from a [`start`] in this sandbox.
fn processes(sandbox: &Sandbox) -> Vec<String> {
    let mark = format!("STARTED_IN={}\0", sandbox.root.display());
    let Ok(entries) = fs::read_dir("/proc") else {
        return Vec::new();
    };

    let mut ids = Vec::new();
    for entry in entries.flatten() {
        let environment = fs::read(entry.path().join("environ")).unwrap_or_default();
        if String::from_utf8_lossy(&environment).contains(&mark) {
            ids.push(entry.file_name().display().to_string());
        }
    }
    ids
}

#[track_caller]
fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = Instant::now();
    while !holds() {
        assert!(
            started.elapsed() < Duration::from_secs(300),
            "it never happened that {what}"
        );
        thread::sleep(Duration::from_millis(10));
    }
}

fn signal(sandbox: &Sandbox, name: &str, process: impl Display) {
    sandbox.program("sh", &format!("-c 'kill -{name} {process}'"));
}

/// Starts a `run` with these flags on [`GATED`], and waits until it has come to this gate.
fn run_until_gate(gate: &str, flags: &str) -> (Sandbox, Child) {
    let sandbox = Sandbox::new("");
    let source = GATED.replace("ROOT", &sandbox.root.to_string_lossy());
    sandbox.write("src/lib.rs", &source);
    let held = sandbox.outside("held");
    fs::write(sandbox.outside(gate), "").unwrap();

    let child = start(&sandbox, &format!("run suite.db {flags}"));
    wait_until("it came to the gate", || held.exists());
    (sandbox, child)
}

fn open_gate(sandbox: &Sandbox, gate: &str) {
    fs::remove_file(sandbox.root.with_extension(gate)).unwrap();
}

/// The checker is slow, and waits on a value near the end of its search while `ROOT.late` exists.
const SLOW_SEARCH: &str = "pub struct Number(u32);
    impl Number { fn rep_ok(&self) -> bool { wait(self.0); self.0 % 7 == 0 } }
    fn wait(number: u32) {
        let pause = |ms| std::thread::sleep(std::time::Duration::from_millis(ms));
        if number == 9_000 { pause(1500) }
        while number == 90_000 && std::path::Path::new(\"ROOT.late\").exists() {
            let _ = std::fs::write(\"ROOT.held\", \"\");
            pause(20);
        }
    }";

#[test]
#[ignore = "slow"]
fn a_search_that_is_killed_carries_on_from_its_last_chunk() {
    let sandbox = Sandbox::new("");
    sandbox.write(
        "src/lib.rs",
        &SLOW_SEARCH.replace("ROOT", &sandbox.root.to_string_lossy()),
    );
    fs::write(sandbox.outside("late"), "").unwrap();
    let generate =
        |database| format!("generate {database} --scope 1 --bound u32=0..100000 --jobs 1");

    let held = sandbox.outside("held");
    let mut child = start(&sandbox, &generate("suite.db"));
    wait_until("it came to the gate", || held.exists());
    child.kill().unwrap();
    child.wait().unwrap();
    open_gate(&sandbox, "late");

    sandbox.run(&generate("suite.db")).says("Resuming");
    sandbox.run(&generate("whole.db")).never_says("Resuming");
    sandbox.check_same_tables("suite.db", &sandbox.tables("whole.db"));
}

#[test]
fn during_a_run_reports_are_read_and_writers_wait_and_after_ctrl_c_it_carries_on() {
    let (sandbox, mut child) = run_until_gate("zone", "--scope 3");

    // `Level` is finished by now, and `Zone` is not.
    sandbox
        .run("report --table scores")
        .says("Level::down")
        .never_says("Zone")
        .says("`repok run` has not ended");
    sandbox
        .exits(3, "reduce -c args --time-limit 1s")
        .says("Waiting for another repok");

    // The exit code is that of the failure in `down`, which outranks the interruption.
    signal(&sandbox, "INT", child.id());
    assert_eq!(child.wait().unwrap().code(), Some(1));
    wait_until("its processes ended", || processes(&sandbox).is_empty());
    open_gate(&sandbox, "zone");

    // A run on another subject does not make repok forget the interrupted one.
    sandbox.run("run --routine other --scope 1");
    sandbox
        .run("report")
        .says("has not ended for `Level`")
        .says("No suite is advised");

    // The same command carries on from what was finished.
    sandbox
        .exits(1, "run --scope 3")
        .says("Reusing the 3 values")
        .says("Reusing the scores of `Level::down`")
        .says("subtract with overflow");
    sandbox
        .run("report")
        .never_says("warning")
        .never_says("No suite is advised");

    // The result is that of runs which nothing interrupted.
    sandbox
        .exits(1, "run whole.db --scope 3")
        .never_says("Reusing");
    sandbox.run("run whole.db --routine other --scope 1");
    sandbox.check_same_tables("suite.db", &sandbox.tables("whole.db"));
}

#[test]
#[ignore = "slow"]
fn a_worker_that_dies_changes_no_verdict() {
    // `up` reads a file, so it is tested only if its type is named.
    let flags = "--type Level --scope 3";
    let (sandbox, mut child) = run_until_gate("up", flags);

    for process in processes(&sandbox) {
        let name = fs::read_to_string(format!("/proc/{process}/comm")).unwrap_or_default();
        if name == "worker\n" {
            signal(&sandbox, "KILL", process);
        }
    }
    open_gate(&sandbox, "up");
    child.wait().unwrap();

    sandbox.exits(1, &format!("run {flags}"));
    sandbox.exits(1, &format!("run whole.db {flags}"));
    sandbox.check_same_tables("suite.db", &sandbox.tables("whole.db"));
}

#[test]
#[ignore = "slow"]
fn a_full_disk_leaves_the_database_as_it_was() {
    let sandbox = Sandbox::study("search-tree").shared();
    let generate = "generate --routine insert --scope 8";
    sandbox.run(&format!("{generate} whole.db"));
    sandbox.run("generate --routine insert --scope 2");
    let before = sandbox.tables("suite.db");

    // A limit on the size of files, in blocks of 512 bytes, stands in for a full disk.
    let size = fs::metadata(sandbox.root.join("suite.db")).unwrap().len();
    let blocks = size / 512 + 128;
    let ran = sandbox.program(
        "sh",
        &format!("-c 'ulimit -f {blocks}; exec {REPOK} {generate} suite.db'"),
    );
    assert_eq!(ran.says("make room").code, 3);
    sandbox.check_same_tables("suite.db", &before);

    // With room, the same command succeeds.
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

    // A file that is no source outdates nothing.
    sandbox.write("notes.md", "Nothing reads this.");
    sandbox.run("report").never_says("warning");
    sandbox.run("report own.db").never_says("warning");

    // A new test file outdates the scores of the crate's own tests.
    sandbox.write("tests/more.rs", "");
    sandbox
        .run("report own.db")
        .says("the scores of `subject` are out of date");

    // After an edit to a dependency, every command and every format says so.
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
        let report = sandbox.run(&format!("report --format {format}"));
        assert!(report.out.contains("are out of date"));
    }

    // `mutate` renews only the scores, and `run` the tests too.
    sandbox.run("mutate");
    sandbox
        .run("report")
        .says("the tests of `half` are out of date");
    sandbox.run("run --routine half --scope 4");
    sandbox.run("report").never_says("warning");
}

/// Commits a version of the crate `by` to the git repository in its sandbox.
fn commit_release(by: &Sandbox, value: u8) {
    by.write(
        "Cargo.toml",
        "[package]\nname = \"by\"\nedition = \"2021\"\n",
    );
    by.write("src/lib.rs", &format!("pub const BY: u8 = {value};"));
    by.program(
        "sh",
        "-c 'git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a'",
    );
}

#[test]
#[ignore = "slow"]
fn a_dependency_that_is_updated_outdates_results_and_shards() {
    let sandbox = Sandbox::new(
        "pub fn half(x: u8) -> u8 { x / by::BY } #[test] fn halves() { assert!(half(9) < 5) }",
    );
    let update = || assert_eq!(sandbox.program("cargo", "update").code, 0);
    let by = Sandbox::empty("by");
    commit_release(&by, 2);
    let dependency = format!(
        "[dependencies]\nby.git = \"file://{}\"\n[workspace]",
        by.root.display()
    );
    sandbox.edit("Cargo.toml", "[workspace]", &dependency);
    update();

    sandbox.run("run --routine half --scope 4");
    sandbox.run("mutate own.db");
    sandbox.run("mutate first.db --shard 1/2");

    // An update that finds nothing new outdates nothing.
    update();
    sandbox.run("report").never_says("warning");
    sandbox.run("report own.db").never_says("warning");

    commit_release(&by, 3);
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
    let evidence = sandbox.outside("ran");
    sandbox.run("generate --type Level --routine is_low --scope 2 --checker '|level| level.0 < 9'");

    // A database stores its checker as source. This one becomes code that leaves a file behind.
    let code = format!("std::fs::write(\\\"{}\\\", []).is_ok()", evidence.display());
    let database = rusqlite::Connection::open(sandbox.root.join("suite.db")).unwrap();
    let replace_checker = "UPDATE test_set SET recipe = replace(recipe, 'level.0 < 9', ?)";
    database.execute(replace_checker, [code]).unwrap();

    // What needs only the stored results builds nothing.
    for command in [
        "reduce -c decision",
        "report",
        "report --format html",
        "show --suite full",
        "export --suite full --format jsonl",
    ] {
        sandbox.run(command).never_says("Building");
    }

    // What has to run code asks which crate is meant, and then whether to trust the database.
    for criterion in ["routine", "mutation", "'fn:|level| level.0'"] {
        let reduce = format!("reduce -c {criterion}");
        sandbox.exits(2, &reduce).says("--manifest-path");
        sandbox
            .exits(2, &format!("{reduce} --manifest-path Cargo.toml"))
            .says("--trust");
    }
    assert!(!evidence.exists());

    sandbox.run("reduce -c mutation --trust");
    assert!(evidence.exists());
}

#[test]
fn clean_removes_the_copies_and_keeps_the_database() {
    let sandbox = Sandbox::new(
        "pub fn same(x: bool) -> bool { x } #[test] fn holds() { assert!(same(true)) }",
    );
    // `clean` must not be given the target directory that the other tests share.
    let run = |line: &str| {
        let ran = sandbox.program("env", &format!("CARGO_TARGET_DIR=target {REPOK} {line}"));
        assert_eq!(ran.code, 0, "{line}");
    };
    let copies = sandbox.root.join("target/repok/work");
    run("mutate");
    assert!(copies.exists());

    run("clean");

    assert!(!copies.exists());
    run("report");
}

/// Two crates with one target directory share the default database, as they would if one had been
/// copied from the other with its `target`.
#[test]
fn the_default_database_of_a_copy_is_about_the_copy() {
    let first = Sandbox::new("pub fn f(x: bool) -> bool { x }");
    let copy = Sandbox::with_edition(2024, "pub fn f(x: bool) -> bool { !x }");
    let target = first.private_target();
    // repok tells users apart by their cache folders.
    let repok = |sandbox: &Sandbox, user: &str, line: &str| {
        let cache = first.root.with_file_name(user);
        let variables = format!(
            "CARGO_TARGET_DIR={} XDG_CACHE_HOME={}",
            target.display(),
            cache.display()
        );
        sandbox.program("env", &format!("{variables} {REPOK} {line}"))
    };

    repok(&first, "mine", "generate --routine f").says("full");
    repok(&copy, "mine", "report").says("out of date");

    // The database names the first crate's package and folder. To another user that folder is not
    // to be trusted, so the crate at hand is built, even though its package has another name.
    copy.edit("Cargo.toml", "subject", "renamed");
    repok(&copy, "theirs", "reduce -c routine").says("Building renamed");
}

const LEVEL_BELOW_3: &str = "pub struct Level(u8); impl Level { fn rep_ok(&self) -> bool { self.0 < 3 } pub fn keep(&mut self) {} }";

#[test]
#[ignore = "slow"]
fn a_routine_is_not_blamed_for_values_that_a_stricter_checker_rejects() {
    let sandbox = Sandbox::new(LEVEL_BELOW_3);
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

    const RUN: &str = "run --scope 3 --routine insert --routine search";

    #[test]
    #[ignore = "long"]
    fn a_run_that_is_killed_at_any_moment_carries_on_to_the_same_tables() {
        let sandbox = Sandbox::study("search-tree");
        let time_a_run = || {
            sandbox.remove_database();
            let started = Instant::now();
            sandbox.run(RUN);
            started.elapsed()
        };
        let with_builds = time_a_run();
        let without_builds = time_a_run();
        let expected = sandbox.tables("suite.db");

        let mut kills = 0;
        for seed in 0.. {
            // One run in ten follows an edit. It has to build, and finds results of older code.
            let whole_run = if seed % 10 == 3 {
                sandbox.append("src/lib.rs", "\n");
                with_builds
            } else {
                fs::remove_file(sandbox.root.join("suite.db")).unwrap();
                without_builds
            };

            let mut child = start(&sandbox, &format!("{RUN} suite.db"));
            let fraction = (mix(seed) % 1000) as f64 / 1000.0;
            thread::sleep(whole_run.mul_f64(fraction));
            child.kill().unwrap();
            // A run that has an exit code was over before the signal came, and does not count.
            if child.wait().unwrap().code().is_none() {
                kills += 1;
            }
            wait_until("its processes ended", || processes(&sandbox).is_empty());

            sandbox.run(RUN);
            sandbox.check_same_tables("suite.db", &expected);
            if kills == 32 {
                break;
            }
        }
    }
}
