//! Grids of experiments.

use crate::sandbox::{Row, Sandbox, parse_csv, repository};

const STUDY: &str = r#"
criteria = ["counting", "mutation"]
keep = ["10%"]
[subject.tree]
settings = { routines = ["insert"] }
methods.calls = { method = "calls" }
sizes = [{ scope = 2 }, { scope = 3, bounds = ["i32=1..=4"] }]
"#;

#[test]
fn a_study_gives_wide_tables_and_does_no_cell_twice() {
    let sandbox = Sandbox::study("search-tree").shared();
    sandbox.write("study.toml", STUDY);

    sandbox.run("study study.toml").says("4 of 4");

    let sizes = sandbox.row("thesis-sizes", &[("scope", "3")]);
    assert_eq!(sizes.number("full"), 148);
    assert_eq!(sizes.number("counting@10%"), 14);
    assert_eq!(sizes.number("counting@one"), 7);

    let alive = sandbox.row("thesis-mutants", &[("scope", "3")]);
    let search = sandbox.row("thesis-search", &[("scope", "3")]);
    assert_eq!(alive["full"], search["fields@alive"]);
    assert_eq!(search.number("calls@valid"), 148);

    let held_out = sandbox.row("held_out", &[("scope", "3")]);
    let killed: f64 = held_out["killed"].parse().unwrap();
    let mutants: f64 = held_out["mutants"].parse().unwrap();
    assert!(killed <= mutants);

    let costs = sandbox.row("costs", &[("scope", "3"), ("suite", "counting")]);
    assert!(!costs["run_seconds"].is_empty());
    assert!(!costs["reduce_seconds"].is_empty());

    let ranked = sandbox.column("ranking", "suite");
    assert!(ranked.iter().any(|suite| suite == "mutation (held out)"));

    // A second run does nothing, and after an edit it does only the new cells.
    sandbox.run("study study.toml").never_says("Studying");
    sandbox.edit(
        "study.toml",
        "{ scope = 2 }",
        "{ scope = 1 }, { scope = 2 }",
    );
    sandbox
        .run("study study.toml")
        .says("scope 1")
        .never_says("scope 2");
}

#[test]
#[ignore = "slow"]
fn a_study_that_carries_on_also_ends_the_subjects_that_it_had_done() {
    let sandbox = Sandbox::new("pub fn not(a: bool) -> bool { !a }");
    let subject = |name: &str, post: &str| {
        format!(
            "[subject.{name}]\nsizes = [{{ scope = 1 }}]\n\
             settings = {{ routines = [\"not\"], post = \"|a, b| *a != {post}\" }}\n"
        )
    };
    let subjects = [
        subject("a", "*b"),
        subject("b", "*b"),
        subject("c", "missing"),
    ];
    sandbox.write("study.toml", &subjects.concat());

    // The last postcondition does not compile, so the study stops after two cells.
    sandbox.exits(2, "study study.toml");
    sandbox
        .run("report")
        .says("`repok study` has not ended for `b`");

    sandbox.edit("study.toml", "missing", "*b");
    sandbox
        .run("study study.toml")
        .says("3 of 3")
        .never_says("2 of 3");
    sandbox.run("report").never_says("warning");
}

#[test]
fn a_cell_past_its_limit_is_marked_and_a_bad_file_runs_nothing() {
    let sandbox = Sandbox::study("search-tree");

    for (from, to, words) in [
        ("keep", "kept", "study.toml:3"),
        ("insert", "nothing", "in the subject `tree`"),
        ("i32=", "i8=", "i8"),
    ] {
        sandbox.write("study.toml", &STUDY.replace(from, to));
        sandbox.exits(2, "study study.toml").says(words);
        assert!(!sandbox.root.join("suite.db").exists());
    }

    let with_limit = STUDY.replace("keep", "limit = \"1ns\"\nkeep");
    sandbox.write("study.toml", &with_limit);
    sandbox.exits(3, "study study.toml");
    assert_eq!(sandbox.column("cells", "status"), ["limit"; 4]);
}

fn check_published_sizes(sandbox: &Sandbox) {
    let sizes = sandbox.table("thesis-sizes");

    // The quick study has only some of the published rows.
    let mut compared = 0;
    for published in parse_csv(include_str!("../../studies/reduction-sizes.csv")) {
        for row in sizes.iter().filter(|row| is_same_cell(row, &published)) {
            let criterion = &published["criterion"];
            for (level, column) in [
                ("one", "classes"),
                ("10%", "keep_10_percent"),
                ("1%", "keep_1_percent"),
            ] {
                let size = row.number(&format!("{criterion}@{level}"));
                assert_eq!(size, published.number(column), "{row:?}");
            }
            assert_eq!(row["full"], published["tests"]);
            compared += 1;
        }
    }
    assert_eq!(compared, 34);
}

/// Whether a row of the study is about the subject and the size of a published one. The two tables
/// spell both differently.
fn is_same_cell(row: &Row, published: &Row) -> bool {
    let subject = published["subject"]
        .replace("+key", "")
        .replace("red-black", "red-black-tree");
    let (scope, keys) = published["bounds"]
        .trim_start_matches("nodes=")
        .split_once(" keys=")
        .unwrap();

    row["subject"].replace(' ', "-") == subject
        && &row["scope"] == scope
        && row["bounds"] == format!("i32=1..={keys}")
}

fn check_published_searches(sandbox: &Sandbox) {
    let searches = [
        ("list as set", "2", "fields", 1121, 91),
        ("list as set", "2", "fields+classes", 185, 26),
        ("list as set", "4", "fields", 14_679, 320),
        ("list as set", "4", "fields+classes", 679, 80),
        ("node-caching list 4", "2", "fields", 1485, 132),
        ("sorted list", "3", "fields", 319, 8),
        ("sorted list (order first)", "3", "fields", 223, 8),
    ];

    for (subject, scope, method, explored, valid) in searches {
        let row = sandbox.row("thesis-search", &[("subject", subject), ("scope", scope)]);
        assert_eq!(row.number(&format!("{method}@explored")), explored);
        assert_eq!(row.number(&format!("{method}@valid")), valid);
    }
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn the_quick_study_gives_the_published_figures() {
        let sandbox = Sandbox::empty("study");
        let study = repository("studies/thesis.toml");

        sandbox
            .run(&format!("study --quick '{}'", study.display()))
            .never_says("warning");

        check_published_sizes(&sandbox);
        check_published_searches(&sandbox);
    }
}
