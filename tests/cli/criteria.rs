//! `statement`, `multiple-condition`, `boundary` and `mcdc`, beside counts by brute force.

use crate::sandbox::{Sandbox, repository};
use std::collections::{BTreeMap, BTreeSet};

const THREE_CHECKERS: &str = "
pub struct Date { month: u8, day: u8, leap: bool }
impl Date {
    fn rep_ok(&self) -> bool {
        let most = match self.month { 2 if self.leap => 3, 2 => 2, _ => 3 };
        self.day <= most && (self.month > 0 || self.day == 0 || self.leap)
    }
    pub fn is_after(&self, day: u8) -> bool { self.day > day && self.month != 2 }
}

pub struct Runs { items: Vec<u8> }
impl Runs {
    fn rep_ok(&self) -> bool {
        let mut is_open = false;
        for &item in &self.items {
            if item == 0 && !is_open || item == 3 { is_open = true; } else if item == 0 { return false; }
        }
        true
    }
    pub fn below(&self, key: u8) -> usize { self.items.iter().filter(|it| **it < key).count() }
}

pub struct Span { low: Option<u8>, high: Option<u8> }
impl Span {
    fn rep_ok(&self) -> bool {
        if let Some(low) = self.low && (low > 1 || low == 0) && let Some(high) = self.high { return low <= high; }
        true
    }
    pub fn holds(&self, key: u8) -> bool {
        self.low.is_none_or(|low| low.cmp(&key).is_le()) && self.high.is_none_or(|high| key <= high)
    }
}";

/// What each criterion sees of one test.
#[derive(Default)]
struct Seen {
    statements: BTreeSet<String>,
    combinations: BTreeSet<String>,
    sides: BTreeSet<String>,
}

impl Seen {
    fn statement(&mut self, name: &str) {
        self.statements.insert(name.into());
    }

    /// The operands are listed as they are evaluated.
    fn combination(&mut self, decision: &str, operands: &[bool]) {
        self.combinations.insert(format!("{decision} {operands:?}"));
    }

    fn compare(&mut self, name: &str, left: u8, right: u8) {
        let gap = (i32::from(left) - i32::from(right)).clamp(-2, 2);
        self.sides.insert(format!("{name} {gap}"));
    }
}

/// The operands of an `||` up to the first that is true.
fn until_true(operands: &[bool]) -> &[bool] {
    let last = operands.iter().position(|&it| it);
    &operands[..last.map_or(operands.len(), |last| last + 1)]
}

/// Each of these gives `None` for an invalid value.
fn date(month: u8, day: u8, leap: bool, key: u8) -> Option<Seen> {
    let mut seen = Seen::default();
    if month == 2 {
        seen.statement(if leap { "first arm" } else { "second arm" });
        seen.combination("guard", &[leap]);
    }
    let others = [month > 0, day == 0, leap];
    seen.combination("last", until_true(&others));

    seen.compare("day", day, key);
    if day > key {
        seen.compare("month", month, 2);
    }
    ((month != 2 || leap || day <= 2) && others.contains(&true)).then_some(seen)
}

fn runs(items: &[u8], key: u8) -> Option<Seen> {
    let mut seen = Seen::default();
    let mut is_open = false;
    for &item in items {
        seen.statement("if");
        match (item, is_open) {
            (0, true) => return None,
            (0, false) => seen.combination("if", &[true, true]),
            _ => seen.combination("if", &[false, item == 3]),
        }
        if item == 0 || item == 3 {
            seen.statement("opening");
            is_open = true;
        }
        seen.compare("item", item, key);
    }
    Some(seen)
}

fn span(low: Option<u8>, high: Option<u8>, key: u8) -> Option<Seen> {
    let mut seen = Seen::default();
    let mut operands = vec![low.is_some()];
    if let Some(low) = low {
        operands.extend(until_true(&[low > 1, low == 0]));
        operands.extend((low != 1).then_some(high.is_some()));
        if let Some(high) = high.filter(|_| low != 1) {
            seen.statement("return");
            (low <= high).then_some(())?;
        }
        seen.compare("low", low, key);
    }
    seen.combination("if", &operands);

    if let Some(high) = high.filter(|_| low.is_none_or(|low| low <= key)) {
        seen.compare("high", key, high);
    }
    Some(seen)
}

/// Every valid test of each subject at scope 3.
fn all_tests() -> BTreeMap<&'static str, Vec<Seen>> {
    let digit = |number: u32, place: u32| (number >> (2 * place) & 3) as u8;
    let optional = |number: u32| (number % 5).checked_sub(1).map(|it| it as u8);

    let dates = (0..128).filter_map(|n| date(digit(n, 0), digit(n, 1), n >= 64, digit(n, 2)));
    let lists = (0..=3).flat_map(|length| (0..4 << (2 * length)).map(move |n| (length, n)));
    let lists = lists.filter_map(|(length, n)| {
        runs(
            &Vec::from_iter((1..=length).map(|it| digit(n, it))),
            digit(n, 0),
        )
    });
    let spans = (0..100).filter_map(|n| span(optional(n), optional(n / 5), (n / 25) as u8));
    BTreeMap::from([
        ("Date", dates.collect()),
        ("Runs", lists.collect()),
        ("Span", spans.collect()),
    ])
}

#[test]
#[ignore = "slow"]
fn the_classes_of_each_criterion_are_those_that_brute_force_counts() {
    let sandbox = Sandbox::with_edition(2024, THREE_CHECKERS);
    sandbox.run("generate --scope 3");
    for criterion in ["statement", "multiple-condition", "boundary"] {
        sandbox
            .run(&format!("reduce --criterion {criterion}"))
            .never_says("cannot be watched");
    }

    for (subject, tests) in all_tests() {
        let size = |suite, column| {
            sandbox
                .row("sizes", &[("subject", subject), ("suite", suite)])
                .number(column)
        };
        let classes = |of: fn(&Seen) -> &BTreeSet<String>| {
            BTreeSet::from_iter(tests.iter().map(of)).len() as u64
        };

        assert_eq!(size("full", "tests"), tests.len() as u64, "{subject}");
        assert_eq!(
            size("statement", "classes"),
            classes(|it| &it.statements),
            "{subject}"
        );
        assert_eq!(
            size("multiple-condition", "classes"),
            classes(|it| &it.combinations),
            "{subject}"
        );
        assert_eq!(
            size("boundary", "classes"),
            classes(|it| &it.sides),
            "{subject}"
        );
    }

    let class = &sandbox.listed("--suite multiple-condition --subject Span", "class")[0];
    sandbox
        .run(&format!("show --class {class}"))
        .says("sees false, -, -, -");
}

#[test]
#[ignore = "slow"]
fn a_comparison_of_iterators_is_watched_by_its_answer() {
    let sandbox = Sandbox::new(
        "pub fn order(a: Vec<u8>, b: Vec<u8>) -> i8 { a.iter().cmp(b.iter()) as i8 }
         pub fn order_owned(a: Vec<u8>, b: Vec<u8>) -> i8 { a.into_iter().partial_cmp(b).unwrap() as i8 }",
    );
    sandbox.run("generate --routine order --routine order_owned --scope 2");

    sandbox
        .run("reduce --criterion boundary")
        .never_says("cannot be watched");

    for routine in ["order", "order_owned"] {
        let size = sandbox.row("sizes", &[("routine", routine), ("suite", "boundary")]);
        assert_eq!(size.number("classes"), 3, "less, equal and greater");
    }
}

/// The result of the routine below for these values of its operands, and which of them it evaluates.
fn alarm(operands: [bool; 5]) -> (bool, Vec<usize>) {
    let mut evaluated = Vec::new();
    let mut at = |position: usize| {
        evaluated.push(position);
        operands[position]
    };
    let result = (at(0) || at(1)) && !(at(2) && at(3)) && at(4);
    (result, evaluated)
}

#[test]
#[ignore = "slow"]
fn each_pair_of_mcdc_shows_its_operand_deciding_and_one_without_a_pair_is_listed() {
    let sandbox = Sandbox::new(
        "pub fn alarm(a: bool, b: bool, c: bool, d: bool) -> bool { (a || b) && !(c && d) && u8::from(a) < 9 }",
    );
    sandbox.run("generate --routine alarm --scope 1");
    sandbox
        .run("reduce --criterion mcdc --order")
        .says("4 of 5 operands shown")
        .says("`u8::from(a) < 9` in");

    let listed = |column| sandbox.listed("--suite mcdc/ordered", column);
    let inputs = BTreeMap::from_iter(listed("test").into_iter().zip(listed("input")));
    let operands_of = |test: &str| {
        let mut values = inputs[test].split("; ").map(|it| it.ends_with("true"));
        std::array::from_fn::<bool, 5, _>(|_| values.next().unwrap_or(true))
    };

    let pairs = sandbox.table("pairs");
    for (position, pair) in pairs[..4].iter().enumerate() {
        let [when_true, when_false] = ["when_true", "when_false"].map(|it| operands_of(&pair[it]));
        assert!(when_true[position] && !when_false[position]);
        assert_ne!(alarm(when_true).0, alarm(when_false).0);

        // To flip it alone flips the result, for some values of the operands that were not evaluated.
        for operands in [when_true, when_false] {
            let (result, evaluated) = alarm(operands);
            let flips = (0..32).any(|others| {
                let value = |it| {
                    if evaluated.contains(&it) {
                        operands[it] ^ (it == position)
                    } else {
                        others >> it & 1 == 1
                    }
                };
                alarm(std::array::from_fn(value)).0 != result
            });
            assert!(
                evaluated.contains(&position) && flips,
                "{position} in {operands:?}"
            );
        }
    }
    assert_eq!(&pairs[4]["when_true"], "");
}

#[test]
fn a_database_with_no_crate_says_what_the_statements_take() {
    let sandbox = Sandbox::empty("old");
    sandbox.program(
        "cp",
        &format!(
            "'{}' old.db",
            repository("tests/fixtures/format-1.db").display()
        ),
    );
    sandbox
        .exits(2, "reduce old.db --criterion statement")
        .says("lacks what `statement` needs")
        .says("--manifest-path");
}
