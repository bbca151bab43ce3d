//! The page, from small tables.

use super::*;
use crate::picture::{Links, Picture};
use crate::samples::{crate_score, file, mutant, table};
use repok_model::criterion::Rule;
use repok_model::id::TestSetId;
use repok_model::mutant::Status;
use repok_model::suite::{Reach, Suite};
use serde_json::json;

const SCORES: &str = "
    subject, routine, scope, method, suite,       tests, killed, alive, random_mean, random_low, random_high
    Tree,    add,     4,     fields, full,        2000,  60,     1,     ,            ,
    Tree,    add,     4,     fields, path,        40,    60,     1,     58.5,        55,         60
    Tree,    add,     4,     fields, recommended, 4,     60,     1,     41.0,        30,         52
    Tree,    remove,  4,     fields, full,        190,   10,     0,     ,            ,
    Tree,    remove,  4,     fields, path,        20,    10,     0,     9.5,         9,          10
    Tree,    remove,  4,     fields, recommended, 3,     10,     0,     7.0,         5,          9";

/// The name of a suite is its id too.
fn long(scores: &str) -> LongTables {
    let mut scores = table("scores", scores);
    scores.columns.push("suite_id".into());
    let suite = scores
        .columns
        .iter()
        .position(|column| column == "suite")
        .unwrap();
    for row in &mut scores.rows {
        row.push(row[suite].clone());
    }

    LongTables {
        generation: Table::default(),
        sizes: scores.clone(),
        scores,
        costs: Table::default(),
        held_out: Table::default(),
        cells: Table::default(),
    }
}

/// `SCORES` without the rows that have a word.
fn scores_without(word: &str) -> String {
    SCORES
        .lines()
        .filter(|line| !line.contains(word))
        .collect::<Vec<_>>()
        .join("\n")
}

fn contents(long: &LongTables) -> Contents<'_> {
    let rule = Rule::recommended(Vec::new());
    let recommended = Suite::new(&TestSetId::default(), "recommended", Some(rule), None, 0);

    Contents {
        long,
        basis: Basis {
            suites: [("recommended".into(), recommended)].into(),
            ..Basis::default()
        },
        database: "suite.db".into(),
        caveats: Vec::new(),
        is_incomplete: false,
        notes: Table::default(),
        failures: Vec::new(),
        suspicions: Vec::new(),
        routines: Table::default(),
        crates: Vec::new(),
        galleries: Vec::new(),
        files: Vec::new(),
    }
}

fn failure(text: &str) -> Failure {
    Failure {
        routine: text.into(),
        description: format!("panics: {text}"),
        tests: 1200,
        scope: Some(4),
        input: format!("key = {text}"),
        pictures: vec![Picture::of(
            text,
            &json!({ text: { "key": text } }),
            &Links::new(),
        )],
        is_random: false,
        reach: Reach::By(format!("build({text})")),
        replay: format!("repok test {text}"),
    }
}

/// A gallery whose classes all have the same picture.
fn gallery(name: &str, classes: usize) -> Gallery {
    let value = json!({ "left": { "key": name }, "right": { "key": 2 } });
    let class = |_| Class {
        size: 1000,
        pictures: vec![Picture::of("self", &value, &Links::new())],
    };
    Gallery {
        subject: name.into(),
        routine: name.into(),
        scope: 4,
        suite: name.into(),
        suite_id: "1234567".into(),
        classes: (0..classes).map(class).collect(),
        left_out: 0,
    }
}

/// The words of the page's first section, without markup.
fn summary(contents: &Contents) -> String {
    let html = page(contents).unwrap();
    let (_, rest) = html.split_once("<section id=\"summary\"").unwrap();
    let (section, _) = rest.split_once("</section>").unwrap();

    let text: String = section
        .split('<')
        .filter_map(|piece| Some(piece.split_once('>')?.1))
        .collect();
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn assert_says_in_order(text: &str, phrases: &[&str]) {
    let mut rest = text;
    for phrase in phrases {
        rest = rest
            .split_once(phrase)
            .unwrap_or_else(|| panic!("no `{phrase}` in its place in: {text}"))
            .1;
    }
}

#[test]
fn a_clean_run_opens_on_its_bounds_the_recommended_suite_a_chart_and_classes() {
    let long = long(SCORES);
    let contents = Contents {
        galleries: vec![gallery("path", 40), gallery("decision", 5)],
        ..contents(&long)
    };
    assert_says_in_order(
        &summary(&contents),
        &[
            "No failure found in 2,190 tests of 2 routines of Tree, within scope 4.",
            "The recommended suite of 2,190 tests7",
            "picked with the mutants in view",
            "repok export suite.db --suite recommended -o src/repok_tests.rs",
            "Tree, all 2 routines",
            "mutants killed (starts at 45, not 0)",
            "decision sorts the tests",
            "Class 4 1,000 tests",
        ],
    );
}

#[test]
fn failures_come_first_with_their_input_and_replay_command() {
    let long = long(SCORES);
    let text = summary(&Contents {
        failures: vec![failure("x")],
        ..contents(&long)
    });

    let expected = [
        "1 failure",
        "On 1,200 tests",
        "key = x",
        "build(x)",
        "repok test x",
        "recommended",
    ];
    assert_says_in_order(&text, &expected);
    assert!(!text.contains("No failure"));
}

#[test]
fn without_a_recommended_suite_the_smallest_lossless_one_is_advised() {
    let text = summary(&contents(&long(&scores_without("recommended"))));
    assert_says_in_order(&text, &["of 2,190 tests60", "path keeps every kill"]);
    assert!(!text.contains("every branch") && !text.contains("mutants in view"));
}

#[test]
fn a_suite_that_loses_a_kill_or_keeps_every_test_is_not_advised() {
    let scores = "
        subject, routine, suite, tests, killed
        Tree,    add,     full,  90,    9
        Tree,    add,     args,  90,    9
        Tree,    add,     path,  5,     8";
    assert_says_in_order(
        &summary(&contents(&long(scores))),
        &["No smaller suite keeps every kill of Tree"],
    );
}

#[test]
fn an_interrupted_run_advises_nothing() {
    let long = long(SCORES);
    let html = page(&Contents {
        is_incomplete: true,
        ..contents(&long)
    })
    .unwrap();

    assert_says_in_order(
        &html,
        &["No failure found so far", "No suite is advised yet"],
    );
    for claim in ["every kill", "Smallest suite", "repok export"] {
        assert!(!html.contains(claim), "{claim}");
    }
}

#[test]
fn tests_that_were_not_run_are_not_said_to_pass() {
    let none = LongTables {
        scores: Table::default(),
        ..long(SCORES)
    };
    assert!(summary(&contents(&none)).starts_with("No suite has been scored"));

    let some = LongTables {
        scores: table("scores", &scores_without("remove")),
        ..long(SCORES)
    };
    assert_says_in_order(
        &summary(&contents(&some)),
        &["2,000 tests of 1 routine", "1 other routine have not"],
    );
}

#[test]
fn a_crates_own_tests_open_on_their_score_and_survivors() {
    let long =
        long("subject, routine, method, suite, tests, killed\n demo, *, cargo, cargo, 1200, 1");
    let mutants = vec![
        mutant("parse", 3, "0", "1", Status::Killed),
        mutant("parse", 1500, "a", "!a", Status::Alive),
    ];
    let text = summary(&Contents {
        crates: vec![crate_score(mutants)],
        ..contents(&long)
    });

    assert_says_in_order(
        &text,
        &[
            "The tests of demo",
            "50.0%",
            "1,200 tests",
            "parse",
            "line 1500 a → !a",
        ],
    );
    assert!(!text.contains("No failure"));
}

#[test]
fn users_text_is_escaped_everywhere() {
    let text = "</script><img>";
    let survivor = || vec![mutant(text, 1, text, text, Status::Alive)];
    let long = long(
        &scores_without("recommended")
            .replace("Tree", text)
            .replace("path", text),
    );

    let html = page(&Contents {
        database: text.into(),
        caveats: vec![format!("`{text}` {text}")],
        notes: table("notes", &format!("note\n{text}")),
        failures: (0..3).map(|_| failure(text)).collect(),
        crates: vec![crate_score(survivor())],
        galleries: vec![gallery(text, 1)],
        files: vec![file(survivor())],
        ..contents(&long)
    })
    .unwrap();

    assert!(html.contains("&#60;img&#62;"));
    assert!(!html.contains("<img"));
}

#[test]
fn a_repeated_picture_costs_a_few_bytes() {
    let long = long(SCORES);
    let size = |classes| {
        page(&Contents {
            galleries: vec![gallery("path", classes)],
            ..contents(&long)
        })
        .unwrap()
        .len()
    };
    assert!(size(110) - size(10) < 100 * 12);
}

#[test]
fn the_recommended_suite_is_not_compared_as_a_criterion() {
    let with = long(SCORES);
    let without = long(&scores_without("recommended"));
    for name in crate::wide::NAMES {
        assert_eq!(with.wide(name), without.wide(name), "{name}");
    }
}
