use super::*;
use repok_model::criterion::{Cover, Rule};
use repok_model::id::TestSetId;

/// A routine, the name of one of its suites, and that suite's tests and kills.
type Row = (&'static str, &'static str, u64, u64);

/// A suite that is named after a criterion has a class for each test.
fn stored(rows: &[Row]) -> (Table, Basis) {
    let mut scores = Table::new(
        "scores",
        &["suite_id", "subject", "routine", "suite", "tests", "killed"],
    );
    let mut basis = Basis::default();
    for &(routine, name, tests, killed) in rows {
        let (rule, classes) = match name {
            "full" => (None, None),
            "recommended" => (Some(Rule::recommended(Vec::new())), None),
            "mutation" => (
                Some(Rule {
                    cover: Some(Cover::default()),
                    ..Rule::recommended(Vec::new())
                }),
                None,
            ),
            criterion => (Some(Rule::new(criterion.parse().unwrap())), Some(tests)),
        };
        let suite = Suite::new(&TestSetId(routine.into()), name, rule, classes, tests);
        let id = suite.id.0.clone();
        scores.rows.push(vec![
            id.clone().into(),
            "S".into(),
            routine.into(),
            name.into(),
            tests.into(),
            killed.into(),
        ]);
        basis.suites.insert(id, suite);
    }
    (scores, basis)
}

fn compared(rows: &[Row]) -> Comparison {
    let (scores, basis) = stored(rows);
    compare(&scores, &basis).remove(0)
}

fn suites(table: &Table) -> Vec<String> {
    table
        .rows
        .iter()
        .map(|row| table.text(row, "suite"))
        .collect()
}

#[test]
fn the_best_suite_loses_nothing_in_any_routine() {
    let comparison = compared(&[
        ("a", "full", 90, 9),
        ("a", "decision", 2, 9),
        ("a", "path", 8, 9),
        ("b", "full", 10, 5),
        ("b", "decision", 2, 4),
        ("b", "path", 4, 5),
    ]);
    assert_eq!(
        comparison.conclusion.unwrap(),
        "Smallest suite that lost nothing: `path`, with 12 of 100 tests."
    );
}

#[test]
fn the_recommended_suite_is_advised_with_its_caveat_and_beside_the_best_criterion() {
    let comparison = compared(&[
        ("a", "full", 2000, 9),
        ("a", "path", 80, 9),
        ("a", "recommended", 3, 9),
    ]);
    assert_eq!(
        comparison.conclusion.unwrap(),
        "`recommended` keeps every kill and every branch of `full` with 3 of 2,000 tests.\n\
         It was picked with the mutants in view, so its score says little about other faults.\n\
         Smallest suite that lost nothing without seeing them: `path`, with 80 tests."
    );
    assert_eq!(comparison.recommended.unwrap(), "recommended");
    assert_eq!(comparison.best.unwrap(), "path");
}

#[test]
fn a_recommended_suite_that_has_since_lost_a_kill_is_not_advised() {
    let comparison = compared(&[("a", "full", 90, 9), ("a", "recommended", 3, 8)]);
    assert_eq!(comparison.recommended, None);
    assert!(
        comparison
            .conclusion
            .unwrap()
            .ends_with("`recommended`, with 3 tests and 1 kill lost.")
    );
}

#[test]
fn a_suite_that_the_user_has_called_recommended_promises_no_branches() {
    let (scores, mut basis) = stored(&[("a", "full", 90, 9), ("a", "recommended", 3, 9)]);
    for suite in basis
        .suites
        .values_mut()
        .filter(|suite| suite.rule.is_some())
    {
        suite.rule = Some(Rule::new("decision".parse().unwrap()));
    }
    let comparison = compare(&scores, &basis).remove(0);
    assert_eq!(comparison.recommended, None);
    assert!(!comparison.text().contains("branch"));
}

#[test]
fn criteria_that_keep_one_test_or_all_are_folded_into_a_line() {
    let comparison = compared(&[
        ("a", "full", 90, 9),
        ("a", "decision", 1, 2),
        ("a", "path", 1, 2),
        ("a", "args", 90, 9),
        ("a", "routine", 4, 8),
        ("a", "routine+path", 4, 8),
        ("a", "recommended", 1, 9),
    ]);
    assert_eq!(
        suites(&comparison.by_routine),
        ["full", "recommended", "routine"]
    );
    assert_eq!(
        comparison.folded.unwrap(),
        "Not shown: `decision` and `path` tell no tests apart; `args` keeps every test; \
         `routine+path` repeats a simpler criterion."
    );
    assert!(!comparison.conclusion.unwrap().contains("args"));
}

#[test]
fn a_criterion_that_the_user_chose_keeps_its_row() {
    let comparison = compared(&[
        ("a", "full", 90, 9),
        ("a", "decision", 1, 2),
        ("a", "routine", 4, 8),
    ]);
    assert_eq!(
        suites(&comparison.by_routine),
        ["full", "decision", "routine"]
    );
    assert_eq!(comparison.folded, None);
}

#[test]
fn a_suite_picked_by_kills_beats_a_criterion_that_keeps_every_test() {
    let comparison = compared(&[
        ("a", "full", 21, 9),
        ("a", "args", 21, 9),
        ("a", "mutation", 2, 9),
    ]);
    let conclusion = comparison.conclusion.unwrap();
    assert!(conclusion.starts_with(
        "Smallest suite that lost nothing: `mutation`, with 2 of 21 tests.\nIt was picked"
    ));
}

#[test]
fn nothing_is_concluded_from_a_command_that_was_stopped() {
    let (scores, mut basis) = stored(&[
        ("a", "full", 90, 9),
        ("a", "path", 8, 9),
        ("a", "recommended", 3, 9),
    ]);
    basis.unfinished.insert("S".into());
    let comparison = compare(&scores, &basis).remove(0);
    assert_eq!((&comparison.best, &comparison.recommended), (&None, &None));
    assert!(
        comparison
            .conclusion
            .unwrap()
            .ends_with("No suite is advised.")
    );
}
