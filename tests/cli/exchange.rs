//! Suites as JSON Lines and CSV.

use crate::sandbox::Sandbox;
use std::fs;

const MATRIX: &str =
    "test,mutant,outcome\na,m1,killed\nb,m2,timeout\nc,m1,killed\nc,m2,killed\nd,m3,passed\n";

/// Exports a suite, imports it into a new database, and checks that an export from there is the
/// same. For each format, this leaves the files `first.FORMAT` and `SUITE-FORMAT.db`.
#[track_caller]
fn check_round_trip(sandbox: &Sandbox, suite: &str) {
    for format in ["jsonl", "csv"] {
        let file = format!("first.{format}");
        let database = format!("{suite}-{format}.db");
        let flags = format!("--suite {suite} --format {format}");

        sandbox.run(&format!("export {flags} -o {file}"));
        sandbox
            .run(&format!("import {database} {file}"))
            .never_says("rejected");
        let again = sandbox.run(&format!("export {database} {flags}")).out;

        assert!(again.lines().count() > 1);
        assert_eq!(again, sandbox.read(&file));
    }
}

#[test]
fn generated_suites_come_back_with_their_classes() {
    let sandbox = Sandbox::study("search-tree").shared();
    sandbox.run("generate --routine insert --routine search --scope 3 --bound i32=1..=4");
    sandbox.run("reduce -c counting");

    check_round_trip(&sandbox, "full");
    check_round_trip(&sandbox, "counting");
    let empty_tree = r#""inputs":{"self":{"root":null,"len":0},"key":"#;
    assert!(sandbox.read("first.jsonl").contains(empty_tree));

    // Imported tests can be reduced and scored like generated ones.
    sandbox.run("reduce full-csv.db -c path");
    let reduced = sandbox.row("sizes full-csv.db --routine insert", &[("suite", "path")]);
    assert_eq!(reduced.number("classes"), 9);

    sandbox.run("mutate full-csv.db --routine insert");
    let score = sandbox.row("scores full-csv.db", &[("suite", "full")]);
    assert!(score.number("killed") > 15);
}

const KINDS_OF_VALUE: &str = "use std::{collections::BTreeMap, rc::Rc};
        pub enum E { Unit, Pair(bool, char), Named { x: f32 } }
        pub struct Shared { a: Rc<u8>, b: Rc<u8> }
        pub fn kinds(_: E, text: &str, big: u128, twice: Option<Option<i8>>, map: BTreeMap<u8, (u8, ())>) {}
        pub fn shared(pair: Shared, range: std::ops::Range<u8>) {}";

#[test]
fn rejected_values_are_listed_and_a_bad_row_imports_nothing() {
    let sandbox = Sandbox::study("search-tree").shared();
    let database = || fs::read(sandbox.root.join("suite.db")).unwrap();

    // The second tree is empty, and claims a length of 1.
    let rows = "{\"self\":{\"root\":null,\"len\":0},\"key\":7}\n\n\
                {\"self\":{\"root\":null,\"len\":1},\"key\":7}\n";
    sandbox.write("other.jsonl", rows);
    sandbox
        .run("import other.jsonl --routine insert")
        .says("line 3: the checker rejects `self`");
    let before = database();

    for (from, to, words) in [
        ("\"len\":1", "\"len\":-1", "self.len"),
        ("1},\"key\":7", "1}", "`key` has no value"),
        ("\"len\":1}", "", "no JSON object"),
    ] {
        sandbox.write("other.jsonl", &rows.replace(from, to));
        sandbox
            .exits(2, "import other.jsonl --routine insert --name more")
            .says("line 3")
            .says(words);
    }

    // Good rows are refused too, if they would replace the earlier ones.
    sandbox.write("other.jsonl", &rows.replace('7', "8"));
    sandbox
        .exits(2, "import other.jsonl --routine insert")
        .says("--replace");

    assert_eq!(database(), before);
}

#[test]
fn a_matrix_and_traces_are_reduced_with_no_crate() {
    let sandbox = Sandbox::empty("nothing");
    sandbox.write("kills.csv", MATRIX);
    sandbox.run("import kills.csv");
    sandbox.run("reduce -c mutation");
    assert_eq!(sandbox.listed("--suite mutation", "input"), ["c"]);
    assert_eq!(
        sandbox.row("scores", &[("suite", "mutation")])["score"],
        *"66.67"
    );
    check_round_trip(&sandbox, "full");

    let sandbox = Sandbox::empty("traces");
    sandbox.write("runs.csv", "test,trace\n=a,x y\nb,y x\nc,x x y\nd,x\ne,x\n");
    sandbox.run("import runs.csv");
    let classes = |criterion: &str| {
        sandbox.run(&format!("reduce -c {criterion}"));
        sandbox
            .row("sizes", &[("suite", criterion)])
            .number("classes")
    };
    assert_eq!(["decision", "counting", "path"].map(classes), [2, 3, 4]);
    check_round_trip(&sandbox, "full");
    assert!(sandbox.read("first.csv").contains(",'=a,"));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let sandbox = Sandbox::empty("nothing");
    let import = |bytes: &[u8]| {
        sandbox.remove_database();
        fs::write(sandbox.root.join("kills.csv"), bytes).unwrap();
        sandbox.run("import kills.csv");
        sandbox.table("matrix")
    };
    let clean = import(MATRIX.as_bytes());
    assert_eq!(clean.len(), 12);

    let from_windows = format!("\u{feff}{}", MATRIX.replace('\n', "\r\n"));
    let semicolons = MATRIX.replace(',', ";");
    let tabs_and_capitals = MATRIX
        .replace(',', "\t")
        .replace("test", "Test")
        .replace("mutant", " MUTANT ");
    let title_and_gaps = format!(
        "Kills of one test run, in May\n,,\n\n{}",
        MATRIX.replace("\nb", "\n\n,,\nb")
    );
    let wide = "test,m1,m2,m3\na,1,0,0\nb,,timeout,\nc,x,1,0\nd,0,0,0\n".to_string();
    for text in [
        &from_windows,
        &semicolons,
        &tabs_and_capitals,
        &title_and_gaps,
        &wide,
    ] {
        assert_eq!(import(text.as_bytes()), clean, "{text}");
    }

    let utf16: Vec<u8> = from_windows
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(import(&utf16), clean);

    // A bad row is named by its line, which counts the blank one before it.
    for (row, words) in [
        ("e,m1,perhaps", "`perhaps` is no outcome"),
        ("a,m1,passed", "line 2 gives"),
        ("e,f,m1,killed", "under no header"),
        ("e,m1", "ends before"),
    ] {
        sandbox.write("bad.csv", &format!("{MATRIX}\n{row}\n"));
        sandbox
            .exits(2, "import new.db bad.csv")
            .says("line 8")
            .says(words);
        assert!(!sandbox.root.join("new.db").exists());
    }
}

#[test]
fn what_could_be_misread_is_refused() {
    let sandbox = Sandbox::empty("nothing");
    for (text, words) in [
        ("test,trace\nt1,\"a b\nt2,c d\nt3,e\n", "close its quote"),
        ("mutant,status\nm1,KILLED\n", "no test is named"),
        (
            "test,decision,result\nt1,d1,true\nt2,d1,false\n",
            "`result` may tell tests apart",
        ),
        (
            "test,mutant,outcome,Outcome\nt1,m1,passed,killed\n",
            "two columns",
        ),
        ("test,seconds,mutant\nt1,1,m1\nt1,30,m2\n", "another time"),
        (
            &format!("test,trace\nt1,{}\n", "a".repeat(17 << 20)),
            "longer than 16 MB",
        ),
    ] {
        sandbox.write("bad.csv", text);
        sandbox.exits(2, "import bad.csv").says(words);
    }

    sandbox.write("kills.csv", MATRIX);
    sandbox.run("import kills.csv");
    sandbox.edit("kills.csv", "passed", "unviable");
    sandbox.exits(2, "import kills.csv").says("--replace");

    // Here `subject` is a field, although exported rows have a column of that name.
    let sandbox = Sandbox::new(
        "pub struct Mail { pub subject: String, pub to: u8 } \
         impl Mail { fn rep_ok(&self) -> bool { true } }",
    );
    sandbox.write(
        "mails.jsonl",
        "{\"subject\":\"hi\",\"to\":1}\n{\"subject\":\"bye\",\"to\":2}\n",
    );
    sandbox.run("import mails.jsonl --type Mail");
    assert_eq!(
        sandbox
            .row("sizes", &[("subject", "mails")])
            .number("tests"),
        2
    );
}

mod long {
    use super::*;

    #[test]
    #[ignore = "long"]
    fn every_kind_of_value_comes_back() {
        let sandbox = Sandbox::new(KINDS_OF_VALUE);
        sandbox.run(
            "generate --routine kinds --scope 1 \
         --bound u128=[1,170141183460469231731687303715884105727]",
        );
        sandbox.run("generate --routine shared --scope 2");

        check_round_trip(&sandbox, "full");
    }
}
