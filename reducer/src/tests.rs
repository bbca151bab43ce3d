use super::*;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use repok_model::Location;
use repok_model::criterion::{Criterion, Pick, Quota, Rule, TraceView};
use repok_model::suite::{Labels, Sequence};
use repok_model::values::{Outcome, Traces};
use std::collections::{BTreeMap, BTreeSet};

/// Outcomes 0 to 2 are decisions, and 3 is an operand.
fn outcomes() -> Vec<Outcome> {
    let location = Location {
        file: String::new(),
        line: 1,
        column: 1,
    };
    (0..4)
        .map(|n| Outcome {
            location: location.clone(),
            text: String::new(),
            operand: n == 3,
        })
        .collect()
}

fn listed(tests: &dyn Sequence) -> Vec<u64> {
    (0..tests.size())
        .map(|position| tests.test(position))
        .collect()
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
    (0..5000).for_each(|seed| counts[Shuffled::new(&(0..5), seed).test(0) as usize] += 1);
    assert!(
        counts.iter().all(|count| (900..1100).contains(count)),
        "{counts:?}"
    );
}

/// A database holds a reduced suite as its rule, so these picks are a part of its format.
#[test]
fn a_seed_always_picks_the_same_tests() {
    let shuffled = |size, seed| {
        Vec::from_iter((0..3).map(|position| Shuffled::new(&(0..size), seed).test(position)))
    };
    assert_eq!(
        [
            shuffled(4, 0),
            shuffled(16, 1),
            shuffled(17, 2),
            shuffled(1 << 40, 77)
        ]
        .concat(),
        [
            2,
            3,
            1,
            14,
            1,
            5,
            4,
            10,
            5,
            695_988_779_471,
            482_603_224_095,
            1_089_650_364_659
        ]
    );
    let (labels, parameters) = (
        BTreeMap::new(),
        vec![ParameterFacts {
            values: 1000,
            traces: None,
        }],
    );
    let classes = Classes::of(
        &Facts {
            parameters,
            contents: Vec::new(),
            labels: &labels,
        },
        &Rule::new("random".parse().unwrap()),
        None,
    );
    assert_eq!(
        listed(&Selection::new(
            classes.unwrap(),
            Quota::PerClass(3),
            Pick::Seeded(5)
        )),
        [993, 68, 432]
    );
}

#[test]
fn only_classes_that_can_be_listed_give_more_than_one_test_each() {
    let (labels, parameter) = (BTreeMap::new(), |values| ParameterFacts {
        values,
        traces: None,
    });
    let select = |criterion: &str, last, quota| {
        let facts = Facts {
            parameters: vec![parameter(8000), parameter(last)],
            contents: Vec::new(),
            labels: &labels,
        };
        Classes::of(&facts, &Rule::new(criterion.parse().unwrap()), None)
            .map(|classes| Selection::new(classes, Quota::PerClass(quota), Pick::First))
    };
    assert_eq!(
        [(8000, 2), (8001, 1), (8001, 2)].map(|(last, quota)| select("args", last, quota)
            .unwrap()
            .check_runnable()
            .is_ok()),
        [true, true, false]
    );
    let error = select("args", 8001, 2)
        .unwrap()
        .check_runnable()
        .unwrap_err();
    assert!(
        error.message.contains("64,008,000 classes")
            && error.help.unwrap().contains("smaller scope")
    );
    assert_eq!(select("args", 1 << 20, 1).unwrap().test(1 << 32), 1 << 32);
    let error = select("routine", 1, 1).err().unwrap();
    assert!(
        error.message.contains("classified by `routine`") && error.help.unwrap().contains("again")
    );
    assert!(
        select("order", 8001, 1)
            .err()
            .unwrap()
            .message
            .contains("64,008,000 tests")
    );
}

#[test]
fn a_suite_is_reduced_in_the_order_of_its_tests_and_a_cover_is_kept_whole() {
    let labels = BTreeMap::new();
    let facts = Facts {
        parameters: Vec::from([2, 2].map(|values| ParameterFacts {
            values,
            traces: None,
        })),
        contents: Vec::new(),
        labels: &labels,
    };
    let kept = |rule, within: &Vec<u64>| {
        listed(&Selection::new(
            Classes::of(&facts, &rule, Some(within)).unwrap(),
            Quota::PerClass(1),
            Pick::First,
        ))
    };
    let rule = |criterion: &str| Rule::new(criterion.parse().unwrap());
    assert_eq!(
        [
            kept(rule("args"), &vec![3, 0, 1]),
            kept(rule("random"), &vec![3, 1])
        ],
        [vec![0, 1, 3], vec![1]]
    );
    let cover = Some(repok_model::criterion::Cover {
        tests: vec![1, 3],
        ..Default::default()
    });
    assert_eq!(
        kept(
            Rule {
                cover,
                ..rule("mutation")
            },
            &vec![0]
        ),
        [1, 3]
    );
}

#[test]
fn a_product_of_billions_is_reduced_without_listing_it() {
    let (labels, parameter) = (BTreeMap::new(), || ParameterFacts {
        values: 100_000,
        traces: None,
    });
    let facts = Facts {
        parameters: vec![parameter(), parameter()],
        contents: Vec::new(),
        labels: &labels,
    };
    let classes = Classes::of(&facts, &Rule::new("random".parse().unwrap()), None).unwrap();
    let suite = Selection::new(
        classes,
        Quota::Keep("10%".parse().unwrap()),
        Pick::Seeded(0),
    );
    assert_eq!(suite.size(), 1_000_000_000);
    assert!(suite.test(999_999_999) < 10_000_000_000);
    assert!(Classes::of(&facts, &Rule::new("args".parse().unwrap()), Some(&suite)).is_err());
}

proptest! {
    #![proptest_config(Config { cases: 200, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_shuffle_is_a_permutation(size in 0u64..300, seed: u64) {
        let mut tests = listed(&Shuffled::new(&(0..size), seed));
        tests.sort_unstable();
        prop_assert_eq!(tests, Vec::from_iter(0..size));
    }

    #[test]
    fn a_cover_costs_what_brute_force_finds(
        sets in prop::collection::vec(prop::collection::btree_set(0u32..12, 1..5), 0..40),
        costs in prop::sample::select(vec![1u64, 9]).prop_flat_map(|most| prop::collection::vec(1..=most, 12)),
        pinned in prop::collection::vec(0u32..12, 0..2),
    ) {
        let sets: Vec<Vec<u32>> = sets.into_iter().map(Vec::from_iter).collect();
        let meets_all = |tests: &[u32]| {
            sets.iter().all(|set| set.iter().any(|test| tests.contains(test))) && pinned.iter().all(|test| tests.contains(test))
        };
        let cost = |tests: &[u32]| tests.iter().map(|&test| costs[test as usize]).sum::<u64>();
        let subsets = (0u32..1 << 12).map(|bits| Vec::from_iter((0..12).filter(|test| bits >> test & 1 == 1)));
        let least = subsets.filter(|tests| meets_all(tests)).map(|tests| cost(&tests)).min().unwrap();

        let (exact, hurried) = (cover(&sets, &costs, &pinned, &|| false), cover(&sets, &costs, &pinned, &|| true));
        prop_assert!(meets_all(&exact.tests) && meets_all(&hurried.tests));
        prop_assert_eq!([cost(&exact.tests), exact.cost, exact.lower_bound], [least; 3]);
        prop_assert!(hurried.lower_bound <= least && hurried.cost == cost(&hurried.tests));
    }

    /// The arithmetic on products agrees with sorting every test into its class.
    #[test]
    fn a_selection_keeps_the_quota_of_every_class(
        traces in prop::collection::vec(prop::collection::vec(0u32..4, 0..4), 1..12),
        arguments in 1u64..5,
        name in prop::sample::select(vec!["decision", "counting+args", "path", "args", "routine", "condition+routine", "random"]),
        percent in 0u64..=100,
        seed in prop::option::of(0u64..9),
    ) {
        let (outcomes, values, criterion) = (outcomes(), traces.len() as u64, name.parse::<Criterion>().unwrap());
        let traces = Traces { of_value: (0..values as u32).collect(), distinct: traces };
        let total = values * arguments * values;
        let labels = BTreeMap::from([("routine".to_string(), Labels { members: None, of_test: (0..total as u32).map(|test| test % 3).collect(), meanings: Vec::new() })]);
        let checked = || ParameterFacts { values, traces: Some((&traces, &outcomes[..])) };
        let facts = Facts { parameters: vec![checked(), ParameterFacts { values: arguments, traces: None }, checked()], contents: Vec::new(), labels: &labels };

        let mut expected: BTreeMap<_, Vec<u64>> = BTreeMap::new();
        for test in 0..total {
            let (first, argument, second) = (test / values / arguments, test / values % arguments, test % values);
            let key = |aspect: &_| match aspect {
                repok_model::criterion::Aspect::Checker(view) => [first, second].map(|value| signature(*view, &traces.distinct[value as usize], &outcomes)).to_vec(),
                repok_model::criterion::Aspect::Args => vec![vec![argument as u32]],
                _ => vec![vec![test as u32 % 3]],
            };
            expected.entry(criterion.0.iter().map(key).collect::<Vec<_>>()).or_default().push(test);
        }
        let quota = (total * percent / 100 / expected.len() as u64).max(1) as usize;

        let pick = seed.map_or(Pick::First, Pick::Seeded);
        let suite = Selection::new(Classes::of(&facts, &Rule::new(criterion), None).unwrap(), Quota::Keep(percent.to_string().parse().unwrap()), pick);
        let kept: BTreeSet<u64> = listed(&suite).into_iter().collect();
        prop_assert_eq!(suite.classes.count(), expected.len() as u64);
        prop_assert_eq!(kept.len() as u64, suite.size());
        prop_assert_eq!(Vec::from_iter((0..suite.classes.count()).flat_map(|class| suite.kept(class))), listed(&suite));
        for class in expected.values() {
            let of_class: Vec<u64> = class.iter().copied().filter(|test| kept.contains(test)).collect();
            prop_assert_eq!(of_class.len(), class.len().min(quota));
            prop_assert!(seed.is_some() || class.starts_with(&of_class));
        }
    }
}

#[test]
fn no_tests_have_no_classes() {
    let (labels, parameters) = (
        BTreeMap::new(),
        vec![ParameterFacts {
            values: 2,
            traces: None,
        }],
    );
    let rule = Rule::new("args".parse().unwrap());
    let classes = Classes::of(
        &Facts {
            parameters,
            contents: Vec::new(),
            labels: &labels,
        },
        &rule,
        Some(&(0..0)),
    )
    .unwrap();
    assert_eq!(
        (
            classes.count(),
            Selection::new(classes, Quota::Keep("10%".parse().unwrap()), Pick::First).size()
        ),
        (0, 0)
    );
}
