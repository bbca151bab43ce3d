//! Grids of experiments.

use crate::sandbox::{Sandbox, parse_csv, repository};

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
    assert_eq!(
        ["full", "counting@10%", "counting@one"].map(|column| sizes.number(column)),
        [148, 14, 7]
    );
    let (alive, search) = (
        sandbox.row("thesis-mutants", &[("scope", "3")]),
        sandbox.row("thesis-search", &[("scope", "3")]),
    );
    assert_eq!(
        (&alive["full"], search.number("calls@valid")),
        (&search["fields@alive"], 148)
    );
    let held_out = sandbox.row("held_out", &[("scope", "3")]);
    assert!(held_out["killed"].parse::<f64>().unwrap() <= held_out["mutants"].parse().unwrap());
    let costs = sandbox.row("costs", &[("scope", "3"), ("suite", "counting")]);
    assert!(!costs["run_seconds"].is_empty() && !costs["reduce_seconds"].is_empty());
    assert!(
        sandbox
            .table("ranking")
            .iter()
            .any(|row| row["suite"] == *"mutation (held out)")
    );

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
            "[subject.{name}]\nsizes = [{{ scope = 1 }}]\nsettings = {{ routines = [\"not\"], post = \"|a, b| *a != {post}\" }}\n"
        )
    };
    sandbox.write(
        "study.toml",
        &(subject("a", "*b") + &subject("b", "*b") + &subject("c", "missing")),
    );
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
    sandbox.write(
        "study.toml",
        &STUDY.replace("keep", "limit = \"1ns\"\nkeep"),
    );
    sandbox.exits(3, "study study.toml");
    assert_eq!(
        Vec::from_iter(
            sandbox
                .table("cells")
                .iter()
                .map(|row| row["status"].to_string())
        ),
        ["limit"; 4]
    );
}

#[test]
#[ignore = "slow"]
fn the_quick_study_gives_the_published_figures() {
    let sandbox = Sandbox::empty("study");
    sandbox
        .run(&format!(
            "study --quick '{}'",
            repository("studies/thesis.toml").display()
        ))
        .never_says("warning");
    let (sizes, mut compared) = (sandbox.table("thesis-sizes"), 0);
    for expected in parse_csv(include_str!("../../studies/reduction-sizes.csv")) {
        let (scope, keys) = expected["bounds"]
            .trim_start_matches("nodes=")
            .split_once(" keys=")
            .unwrap();
        let subject = expected["subject"]
            .replace("+key", "")
            .replace("red-black", "red-black-tree");
        let is_it = |row: &&crate::sandbox::Row| {
            row["subject"].replace(' ', "-") == subject
                && row["scope"] == *scope
                && row["bounds"] == format!("i32=1..={keys}")
        };
        for row in sizes.iter().filter(is_it) {
            let found = ["one", "10%", "1%"]
                .map(|level| row.number(&format!("{}@{level}", &expected["criterion"])));
            assert_eq!(
                found,
                ["classes", "keep_10_percent", "keep_1_percent"]
                    .map(|column| expected.number(column)),
                "{row:?}"
            );
            assert_eq!(row["full"], expected["tests"]);
            compared += 1;
        }
    }
    assert_eq!(compared, 34);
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
        assert_eq!(
            ["explored", "valid"].map(|what| row.number(&format!("{method}@{what}"))),
            [explored, valid]
        );
    }
}
