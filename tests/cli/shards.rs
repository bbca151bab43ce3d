//! Three shards, merged, give the tables of one run.

use crate::sandbox::{REPOK, Sandbox};
use std::fs;

const SHARDS: &str = "1.db 2.db 3.db";

/// Checks that a command gives the same tables whole, in `whole.db`, as in three shards that are
/// merged into `merged.db`. `line` makes the command from a database and its flags.
///
/// The whole run and each shard start from a copy of `suite.db`, if there is one.
#[track_caller]
fn check(sandbox: &Sandbox, code: i32, line: impl Fn(&str) -> String) {
    let start = sandbox.root.join("suite.db");
    for database in ["whole.db", "1.db", "2.db", "3.db"] {
        let path = sandbox.root.join(database);
        let _ = fs::remove_file(&path);
        if start.exists() {
            fs::copy(&start, &path).unwrap();
        }
    }
    let _ = fs::remove_file(sandbox.root.join("merged.db"));

    sandbox.exits(code, &line("whole.db"));
    for shard in 1..=3 {
        let ran = sandbox.program(
            REPOK,
            &line(&format!("{shard}.db --shard {shard}/3 --jobs {shard}")),
        );
        ran.says(&format!("holds shard {shard}/3"));
        // A failure may lie in another shard.
        assert!([0, code].contains(&ran.code));
    }

    let merged = sandbox.exits(code, "merge merged.db 3.db 1.db 2.db");
    merged.never_says("Building");
    // A merge builds nothing, so it leaves the last step of a `run` to a command that it names.
    if let Some((_, command)) = merged.out.split_once("Pick the suite to keep: repok ") {
        sandbox.exits(code, command.trim());
    }

    let whole = sandbox.tables("whole.db");
    sandbox.check_same_tables("merged.db", &whole);
    assert_ne!(sandbox.tables("2.db"), whole);
}

#[test]
fn a_search_is_split_evenly_and_its_values_keep_their_order_and_classes() {
    let sandbox = Sandbox::study("red-black").shared();

    check(&sandbox, 0, |database| {
        format!("generate {database} --routine remove --scope 7")
    });

    let explored = |name: &str| -> u64 {
        let searches = sandbox.table(&format!("generation {name}.db"));
        searches.iter().map(|row| row.number("explored")).sum()
    };
    for shard in ["1", "2", "3"] {
        assert!(explored(shard) < explored("whole") / 2, "shard {shard}");
    }

    let methods = sandbox.column("generation 1.db", "method");
    assert!(methods.iter().all(|method| method.ends_with("+partial")));

    let kept = |database: &str| {
        sandbox.run(&format!("reduce {database} -c path"));
        sandbox
            .run(&format!("export {database} --suite path --format csv"))
            .out
    };
    assert_eq!(kept("merged.db"), kept("whole.db"));
}

#[test]
#[ignore = "slow"]
fn other_ways_of_generating_are_split_too() {
    let sandbox = Sandbox::study("search-tree").shared();
    for flags in [
        "--type SearchTree --scope 1",
        "--method calls --scope 3",
        "--routine insert --routine delete --scope 3 --pre '|_, key| *key > 1'",
    ] {
        check(&sandbox, 0, |database| {
            format!("generate {database} {flags}")
        });
    }
}

const PARTLY_TESTED: &str = "pub const LEAST: i32 = 1 + 1;
        pub fn clamp(x: i32) -> i32 { if x < LEAST { LEAST } else if x > 9 { 9 } else { x * 1 } }
        pub fn unused(x: i32) -> i32 { x + 1 }
        #[test] fn low() { assert_eq!(clamp(0), 2) }
        #[test] fn middle() { assert_eq!(clamp(5), 5) }";

#[test]
fn the_mutants_of_own_tests_are_split() {
    let sandbox = Sandbox::new(PARTLY_TESTED);

    check(&sandbox, 0, |database| {
        format!("mutate {database} --matrix --no-reuse")
    });

    sandbox.exits(5, &format!("merge gated.db {SHARDS} --min-score 90"));
    sandbox
        .run("reduce merged.db -c mutation")
        .never_says("Building");
}

const STUDY: &str = "criteria = ['path', 'routine', 'mutation']
[subject.tree]
settings = { routines = ['insert'] }
sizes = [{ scope = 1 }, { scope = 2 }, { scope = 3 }, { scope = 4 }]
";

/// Changes the text of the search tree, and nothing that it does.
fn touch_the_code(sandbox: &Sandbox) {
    sandbox.edit("src/lib.rs", "pub fn search", " pub fn search");
}

#[test]
#[ignore = "slow"]
fn the_cells_of_a_study_are_split() {
    let sandbox = Sandbox::study("search-tree");
    sandbox.write("study.toml", STUDY);

    check(&sandbox, 0, |database| {
        format!("study {database} study.toml")
    });
    sandbox
        .exits(2, &format!("merge gated.db {SHARDS} --min-score 1"))
        .says("these are of `study`");

    // Every cell now meets its limit. The old shards keep results of the old code, and the new
    // ones have none.
    sandbox.edit("study.toml", "sizes = [", "sizes = [{ scope = 0 }, ");
    touch_the_code(&sandbox);
    sandbox.edit("study.toml", "criteria", "limit = '1ms'\ncriteria");
    for prefix in ["", "new"] {
        for shard in 1..=3 {
            let study = format!("study {prefix}{shard}.db study.toml --shard {shard}/3");
            sandbox.exits(3, &study);
        }
    }
    sandbox
        .exits(2, &format!("merge mixed.db {SHARDS}"))
        .says("results of different code");
    sandbox
        .exits(3, "merge cut.db new1.db new2.db new3.db")
        .says("met a limit");
}

#[test]
#[ignore = "slow"]
fn shards_that_do_not_make_one_run_are_refused() {
    let sandbox = Sandbox::study("search-tree");
    let generate = |flags: &str| sandbox.run(&format!("generate --routine insert {flags}"));
    for flags in [
        "1.db --shard 1/3",
        "2.db --shard 2/3",
        "half.db --shard 1/2",
        "whole.db",
    ] {
        generate(&format!("{flags} --scope 2"));
    }
    generate("wider.db --shard 3/3 --scope 3");
    touch_the_code(&sandbox);
    generate("3.db --shard 3/3 --scope 2");

    for (shards, words) in [
        ("2.db", "missing: 1/3, 3/3"),
        ("1.db 2.db 1.db", "both shard 1/3"),
        ("1.db half.db", "shard 1/2 of `generate` and shard 1/3"),
        ("1.db 2.db wider.db", "different settings"),
        (SHARDS, "different code"),
        ("whole.db", "is no shard"),
        ("gone.db", "no database"),
    ] {
        sandbox
            .exits(2, &format!("merge new.db {shards}"))
            .says(words);
        assert!(!sandbox.root.join("new.db").exists());
    }
    sandbox.exits(2, "merge 1.db 1.db").says("into it");

    // Shards of older code replace newer results only on request.
    generate("whole.db --scope 2");
    generate("old.db --scope 2 --shard 1/1");
    touch_the_code(&sandbox);
    generate("whole.db --scope 2");
    sandbox.exits(2, "merge whole.db old.db").says("--replace");
    sandbox
        .run("merge whole.db old.db --replace")
        .says("out of date");

    sandbox.exits(2, "generate --shard 0/3").says("from 1");
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn mutants_are_split_with_their_random_baselines_and_failures() {
        // The new routine fails on an empty tree.
        let sandbox = Sandbox::study("search-tree");
        sandbox.edit(
            "src/lib.rs",
            "pub fn search",
            "pub fn last(&self) -> usize { self.len - 1 }\n    pub fn search",
        );
        check(&sandbox, 1, |database| format!("run {database} --scope 2"));

        sandbox.run("generate --scope 3");
        sandbox.run("reduce -c counting");
        check(&sandbox, 1, |database| {
            format!("mutate {database} --matrix")
        });

        // A shard is never taken for the whole.
        let score = sandbox.row("scores 2.db --routine insert", &[("suite", "full")]);
        assert_eq!(&score["shard"], "2/3");
        sandbox.run("report 2.db").says("only shard 2/3");
        sandbox.exits(2, "reduce 2.db -c path").says("only a part");

        // Scoring one suite again does not make the others whole.
        sandbox.run("mutate 2.db --routine insert --suite counting");
        sandbox
            .run("report 2.db")
            .says("only the mutants of shard 2/3");
    }
}
