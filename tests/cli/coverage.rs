//! Coverage, kills and times from elsewhere, and the algorithms that cover them.

use crate::sandbox::Sandbox;

/// Greedy takes `wide` first, and then needs both of the others.
const COVERAGE: &str = "wide:1 2 3 4\nleft:1 2 5\nright:3 4 6\nidle:\n";
const FAULTS: &str = "idle:\nright:a b\nwide:c a\nleft:d\n";

fn with_lists() -> Sandbox {
    let sandbox = Sandbox::empty("lists");
    sandbox.write("cov.info", COVERAGE);
    sandbox.write("fault.info", FAULTS);
    sandbox
}

fn reduction(sandbox: &Sandbox, suite: &str) -> [String; 4] {
    let row = sandbox.row("reductions", &[("suite", suite)]);
    ["tests", "faults", "faults_lost", "lost_share"].map(|column| row[column].to_string())
}

#[test]
fn a_suite_that_is_reduced_by_one_file_is_scored_by_another() {
    let sandbox = with_lists();
    sandbox
        .run("import cov.info --subject make")
        .says("as coverage");
    sandbox
        .run("reduce --criterion coverage")
        .says("keeps all 6 requirements with 2 tests");
    sandbox
        .run("import fault.info --subject make")
        .says("as kills");
    sandbox.run("reduce --criterion coverage --algorithm greedy");

    assert_eq!(reduction(&sandbox, "coverage"), ["2", "4", "1", "25.0"]);
    assert_eq!(
        reduction(&sandbox, "coverage/greedy"),
        ["3", "4", "0", "0.0"]
    );

    // The same file again changes nothing, and another needs leave to.
    let before = sandbox.tables("suite.db");
    sandbox.run("import cov.info --subject make");
    sandbox.write("cov.info", "wide:1\n");
    sandbox
        .exits(2, "import cov.info --subject make")
        .says("--replace");
    sandbox.write("other.info", "t1:1\n");
    sandbox
        .exits(2, "import other.info --subject make --items times")
        .says("no test of this file");
    sandbox.check_same_tables("suite.db", &before);
}

#[test]
fn times_are_weights_and_all_three_parts_come_back_from_an_export() {
    let sandbox = with_lists();
    sandbox.write("cov.info", &format!("{COVERAGE}all:1 2 3 4 5 6\n"));
    sandbox.write(
        "seconds.csv",
        "Test;Seconds\nall;9\nwide;1\nleft;2\nright;2,5\nidle;1\n",
    );
    for file in ["cov.info", "fault.info", "seconds.csv"] {
        sandbox.run(&format!("import {file} --subject make"));
    }
    sandbox
        .run("reduce --criterion coverage")
        .says("with 1 test.");
    sandbox
        .run("reduce --criterion coverage --weigh time")
        .says("with 2 tests, in 4.5000 s");
    sandbox.exits(
        2,
        "reduce --criterion coverage --weigh time --algorithm hgs",
    );

    sandbox.write("fault.info", "right:a\n");
    sandbox.run("import fault.info --subject make --replace");
    sandbox.run("export --suite full --format csv -o first.csv");
    sandbox.remove_database();
    sandbox.run("import first.csv");
    sandbox.run("export --suite full --format csv -o second.csv");
    assert_eq!(sandbox.read("first.csv"), sandbox.read("second.csv"));
    assert!(
        sandbox
            .read("first.csv")
            .contains("make,full,right,2.5,,,6")
    );
}

#[test]
fn lcov_and_csv_say_what_lists_do() {
    let sandbox = Sandbox::empty("lcov");
    let record = |test: &str, lines: &str| format!("TN:{test}\nSF:a.c\n{lines}\nend_of_record\n");
    let records = [
        record("one", "DA:1,3\nDA:2,0\nBRDA:1,0,0,1\nBRDA:1,0,1,-"),
        record("two", "DA:1,1\nBRDA:1,0,1,2"),
        record("three", "DA:1,1"),
    ];
    sandbox.write("a.lcov", &records.concat());
    sandbox.write(
        "b.csv",
        "test,requirement\none,x\none,y\ntwo,x\ntwo,z\nthree,x\n",
    );
    sandbox.write("c.csv", "test,x,y,z\none,1,1,0\ntwo,1,0,1\nthree,1,0,0\n");
    for file in ["a.lcov", "b.csv", "c.csv --items coverage"] {
        sandbox.remove_database();
        sandbox.run(&format!("import {file}"));
        sandbox
            .run("reduce --criterion coverage")
            .says("keeps all 3 requirements with 2 tests");
    }

    sandbox.write("whole.lcov", &record("", "DA:1,1"));
    sandbox.exits(2, "import whole.lcov").says("names no test");
    sandbox.write("hits.csv", "test,requirement,hits\none,x,0\n");
    sandbox.exits(2, "import hits.csv").says("`hits` may say");
}

#[test]
fn a_sorted_suite_kills_sooner() {
    let sandbox = with_lists();
    sandbox.run("import fault.info");
    sandbox.run("reduce --order");
    assert_eq!(
        sandbox.listed("--suite ordered", "input"),
        ["right", "wide", "left", "idle"]
    );

    // The first kills come at 2, 2, 3 and 4, and then at 1, 1, 2 and 3, of 4 tests.
    assert_eq!(sandbox.column("scores", "apfd"), ["0.4375", "0.6875"]);

    sandbox.run("reduce --criterion random --keep 50%");
    assert_eq!(reduction(&sandbox, "random@50%")[0], "2");
}

#[test]
fn one_study_sets_the_four_algorithms_side_by_side() {
    let sandbox = with_lists();
    sandbox.write(
        "study.toml",
        "criteria = ['coverage']\nalgorithms = ['exact', 'greedy', 'hgs', 'gre']\n\
         [subject.make]\ncoverage = 'cov.info'\nkills = 'fault.info'\n",
    );
    sandbox.run("study study.toml");
    assert_eq!(
        sandbox.column("reductions", "algorithm"),
        ["exact", "gre", "greedy", "hgs"]
    );
    assert_eq!(
        sandbox.column("reductions", "faults_lost"),
        ["1", "1", "0", "1"]
    );
    sandbox
        .run("report --table reductions --format latex")
        .says("coverage/hgs");

    sandbox.write("fault.info", "left:a\n");
    sandbox.run("study study.toml");
    assert_eq!(sandbox.column("reductions", "faults_lost"), ["0"; 4]);
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn a_crates_own_tests_are_reduced_by_their_branches() {
        let sandbox = Sandbox::new(
            "pub fn sign(n: i8) -> i8 { if n < 0 { -1 } else { 1 } }
            #[test] fn negative() { assert_eq!(sign(-1), -1) }
            #[test] fn both() { assert_ne!(sign(-2), sign(2)) }",
        );
        sandbox.run("mutate --suite cargo --matrix");
        sandbox.run("reduce --criterion coverage");
        assert!(
            sandbox
                .listed("--suite coverage", "input")
                .concat()
                .ends_with("both")
        );
        assert_eq!(reduction(&sandbox, "coverage")[0], "1");
    }
}
