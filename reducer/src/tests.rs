//! Tests of the crate's public interface.

use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use repok_model::criterion::{Aspect, Cover, Criterion, Pick, Quota, Rule, TraceView};
use repok_model::suite::{Labels, Sequence};
use repok_model::values::{Outcome, Traces};
use repok_model::{Location, Result};
use std::collections::{BTreeMap, BTreeSet};

/// Outcomes 0 to 2 are decisions, and 3 is an operand.
fn outcomes() -> Vec<Outcome> {
    let outcome = |number| Outcome {
        location: Location {
            file: String::new(),
            line: 1,
            column: 1,
        },
        text: String::new(),
        operand: number == 3,
    };
    (0..4).map(outcome).collect()
}

fn listed(tests: &dyn Sequence) -> Vec<u64> {
    (0..tests.size()).map(|at| tests.test(at)).collect()
}

fn rule(criterion: &str) -> Rule {
    Rule::new(criterion.parse().unwrap())
}

fn ten_percent() -> Quota {
    Quota::Keep("10%".parse().unwrap())
}

/// A parameter that no checker reads.
fn unchecked(values: u64) -> ParameterFacts<'static> {
    ParameterFacts {
        values,
        traces: None,
    }
}

/// The classes of a routine whose unchecked parameters have these numbers of values.
fn classes(values: &[u64], rule: &Rule, within: Option<&dyn Sequence>) -> Result<Classes> {
    let facts = Facts {
        parameters: values.iter().copied().map(unchecked).collect(),
        contents: Vec::new(),
        labels: &BTreeMap::new(),
    };
    Classes::of(&facts, rule, within)
}

#[test]
fn each_view_keeps_its_part_of_a_trace() {
    let seen = |view| signature(view, &[2, 3, 0, 2, 1, 0], &outcomes());
    assert_eq!(seen(TraceView::Decision), [0, 1, 2]);
    assert_eq!(seen(TraceView::Condition), [0, 1, 2, 3]);
    assert_eq!(seen(TraceView::Counting), [0, 0, 1, 2, 2]);
    assert_eq!(seen(TraceView::Path), [2, 0, 2, 1, 0]);
    assert_eq!(seen(TraceView::SimplePath), [2, 0, 1]);
}

#[test]
fn the_first_test_of_a_shuffle_is_uniform_over_seeds() {
    let mut counts = [0; 5];
    for seed in 0..5000 {
        counts[Shuffled::new(&(0..5), seed).test(0) as usize] += 1;
    }

    let is_even = counts.iter().all(|count| (900..1100).contains(count));
    assert!(is_even, "{counts:?}");
}

/// A database holds a reduced suite as its rule, so these picks are a part of its format.
#[test]
fn a_seed_always_picks_the_same_tests() {
    let first_three = |size, seed| [0, 1, 2].map(|at| Shuffled::new(&(0..size), seed).test(at));
    assert_eq!(first_three(4, 0), [2, 3, 1]);
    assert_eq!(first_three(16, 1), [14, 1, 5]);
    assert_eq!(first_three(17, 2), [4, 10, 5]);
    assert_eq!(
        first_three(1 << 40, 77),
        [695_988_779_471, 482_603_224_095, 1_089_650_364_659]
    );

    let one_class = classes(&[1000], &rule("random"), None).unwrap();
    let suite = Selection::new(one_class, Quota::PerClass(3), Pick::Seeded(5));
    assert_eq!(listed(&suite), [993, 68, 432]);
}

#[test]
fn only_classes_that_can_be_listed_give_more_than_one_test_each() {
    let select = |values: u64, quota| {
        let classes = classes(&[8000, values], &rule("args"), None).unwrap();
        Selection::new(classes, Quota::PerClass(quota), Pick::First)
    };

    assert!(select(8000, 2).check_runnable().is_ok());
    assert!(select(8001, 1).check_runnable().is_ok());
    assert_eq!(select(1 << 20, 1).test(1 << 32), 1 << 32);

    let error = select(8001, 2).check_runnable().unwrap_err();
    assert!(error.message.contains("64,008,000 classes"));
    assert!(error.help.unwrap().contains("smaller scope"));
}

#[test]
fn a_criterion_that_runs_code_needs_its_labels() {
    let error = classes(&[8000, 1], &rule("routine"), None).err().unwrap();
    assert!(error.message.contains("classified by `routine`"));
    assert!(error.help.unwrap().contains("again"));
}

#[test]
fn a_criterion_that_relates_parameters_has_to_list_the_tests() {
    let error = classes(&[8000, 8001], &rule("order"), None).err().unwrap();
    assert!(error.message.contains("64,008,000 tests"));
}

#[test]
fn a_suite_is_reduced_in_the_order_of_its_tests_and_a_cover_is_kept_whole() {
    let kept = |rule: Rule, within: Vec<u64>| {
        let classes = classes(&[2, 2], &rule, Some(&within)).unwrap();
        listed(&Selection::new(classes, Quota::PerClass(1), Pick::First))
    };
    assert_eq!(kept(rule("args"), vec![3, 0, 1]), [0, 1, 3]);
    assert_eq!(kept(rule("random"), vec![3, 1]), [1]);

    let mut by_mutation = rule("mutation");
    by_mutation.cover = Some(Cover {
        tests: vec![1, 3],
        ..Cover::default()
    });
    assert_eq!(kept(by_mutation, vec![0]), [1, 3]);
}

#[test]
fn a_product_of_billions_is_reduced_without_listing_it() {
    let values = [100_000, 100_000];
    let one_class = classes(&values, &rule("random"), None).unwrap();
    let suite = Selection::new(one_class, ten_percent(), Pick::Seeded(0));

    assert_eq!(suite.size(), 1_000_000_000);
    assert!(suite.test(999_999_999) < 10_000_000_000);
    assert!(classes(&values, &rule("args"), Some(&suite)).is_err());
}

#[test]
fn no_tests_have_no_classes() {
    let classes = classes(&[2], &rule("args"), Some(&(0..0))).unwrap();
    assert_eq!(classes.count(), 0);
    assert_eq!(
        Selection::new(classes, ten_percent(), Pick::First).size(),
        0
    );
}

/// A routine of three parameters. A checker reads the first and the last, which have one value for
/// each trace. Under `routine`, a test's label is its number modulo 3.
#[derive(Debug)]
struct Routine {
    traces: Traces,
    middle_values: u64,
}

impl Routine {
    fn outer_values(&self) -> u64 {
        self.traces.distinct.len() as u64
    }

    fn test_count(&self) -> u64 {
        self.outer_values() * self.middle_values * self.outer_values()
    }

    fn classes(&self, criterion: Criterion) -> Classes {
        let outcomes = outcomes();
        let checked = || ParameterFacts {
            values: self.outer_values(),
            traces: Some((&self.traces, &outcomes[..])),
        };
        let labels = Labels {
            members: None,
            of_test: (0..self.test_count() as u32).map(|test| test % 3).collect(),
            meanings: Vec::new(),
        };

        let facts = Facts {
            parameters: vec![checked(), unchecked(self.middle_values), checked()],
            contents: Vec::new(),
            labels: &BTreeMap::from([("routine".to_string(), labels)]),
        };
        Classes::of(&facts, &Rule::new(criterion), None).unwrap()
    }

    /// The tests of each class, found by looking at every test.
    fn classes_by_brute_force(&self, criterion: &Criterion) -> Vec<Vec<u64>> {
        let outcomes = outcomes();
        let mut classes: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        for test in 0..self.test_count() {
            let first = test / self.outer_values() / self.middle_values;
            let middle = test / self.outer_values() % self.middle_values;
            let last = test % self.outer_values();
            let traces = [first, last].map(|value| &self.traces.distinct[value as usize]);

            let mut key = Vec::new();
            for aspect in &criterion.0 {
                match aspect {
                    Aspect::Checker(view) => {
                        key.extend(traces.map(|trace| signature(*view, trace, &outcomes)));
                    }
                    Aspect::Args => key.push(vec![middle as u32]),
                    _ => key.push(vec![test as u32 % 3]),
                }
            }
            classes.entry(key).or_default().push(test);
        }
        classes.into_values().collect()
    }
}

fn any_routine() -> impl Strategy<Value = Routine> {
    let trace = prop::collection::vec(0u32..4, 0..4);
    let traces = prop::collection::vec(trace, 1..12);
    (traces, 1u64..5).prop_map(|(distinct, middle_values)| Routine {
        traces: Traces {
            of_value: (0..distinct.len() as u32).collect(),
            distinct,
        },
        middle_values,
    })
}

fn any_criterion() -> impl Strategy<Value = Criterion> {
    let names = "decision counting+args path args routine condition+routine random";
    let names: Vec<&str> = names.split(' ').collect();
    prop::sample::select(names).prop_map(|name| name.parse().unwrap())
}

/// The costs of twelve tests, which are all equal in half of the cases.
fn any_costs() -> impl Strategy<Value = Vec<u64>> {
    prop::sample::select(vec![1u64, 9]).prop_flat_map(|most| prop::collection::vec(1..=most, 12))
}

proptest! {
    #![proptest_config(Config {
        cases: 200,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })]

    #[test]
    fn a_shuffle_is_a_permutation(size in 0u64..300, seed: u64) {
        let mut tests = listed(&Shuffled::new(&(0..size), seed));
        tests.sort_unstable();
        prop_assert_eq!(tests, listed(&(0..size)));
    }

    #[test]
    fn a_cover_costs_what_brute_force_finds(
        sets in prop::collection::vec(prop::collection::btree_set(0u32..12, 1..5), 0..40),
        costs in any_costs(),
        pinned in prop::collection::vec(0u32..12, 0..2),
    ) {
        let sets: Vec<Vec<u32>> = sets.into_iter().map(|set| set.into_iter().collect()).collect();
        let is_cover = |tests: &[u32]| {
            sets.iter().all(|set| set.iter().any(|test| tests.contains(test)))
                && pinned.iter().all(|test| tests.contains(test))
        };
        let cost = |tests: &[u32]| tests.iter().map(|&test| costs[test as usize]).sum::<u64>();

        let subset = |bits: u32| (0..12).filter(|test| bits >> test & 1 == 1).collect::<Vec<_>>();
        let covers = (0..1 << 12).map(subset).filter(|tests| is_cover(tests));
        let cheapest = covers.map(|tests| cost(&tests)).min().unwrap();

        let exact = cover(&sets, &costs, &pinned, &|| false);
        prop_assert!(is_cover(&exact.tests));
        prop_assert_eq!([cost(&exact.tests), exact.cost, exact.lower_bound], [cheapest; 3]);

        let hurried = cover(&sets, &costs, &pinned, &|| true);
        prop_assert!(is_cover(&hurried.tests));
        prop_assert!(hurried.lower_bound <= cheapest);
        prop_assert_eq!(hurried.cost, cost(&hurried.tests));
    }

    /// The arithmetic on products agrees with sorting every test into its class.
    #[test]
    fn a_selection_keeps_the_quota_of_every_class(
        routine in any_routine(),
        criterion in any_criterion(),
        percent in 0u64..=100,
        seed in prop::option::of(0u64..9),
    ) {
        let expected = routine.classes_by_brute_force(&criterion);
        let quota = (routine.test_count() * percent / 100 / expected.len() as u64).max(1);

        let share = Quota::Keep(percent.to_string().parse().unwrap());
        let pick = seed.map_or(Pick::First, Pick::Seeded);
        let suite = Selection::new(routine.classes(criterion), share, pick);
        prop_assert_eq!(suite.classes.count(), expected.len() as u64);

        let class_by_class = (0..suite.classes.count()).flat_map(|class| suite.kept(class));
        prop_assert_eq!(class_by_class.collect::<Vec<_>>(), listed(&suite));

        for position in 0..suite.size() {
            let mut classmates = suite.kept(suite.class_at(position));
            prop_assert!(classmates.any(|test| test == suite.test(position)));
        }

        let kept: BTreeSet<u64> = listed(&suite).into_iter().collect();
        prop_assert_eq!(kept.len() as u64, suite.size());
        for class in expected {
            let mut kept_of_class = class.clone();
            kept_of_class.retain(|test| kept.contains(test));
            prop_assert_eq!(kept_of_class.len(), class.len().min(quota as usize));
            prop_assert!(seed.is_some() || class.starts_with(&kept_of_class));
        }
    }
}
