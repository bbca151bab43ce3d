//! Tests of the criteria that read values.

use super::*;
use crate::{Classes, Facts, ParameterFacts, Shuffled};
use repok_model::criterion::{Pick, Rule};
use repok_model::schema::{Kind, Variant};
use repok_model::suite::Sequence;
use repok_model::wire::Wire;

/// The values of a parameter of `Tree::insert`.
struct Parameter {
    name: &'static str,
    schema: Schema,
    tapes: Tapes,
}

impl Parameter {
    /// Each value is a list of choices. The first of the `nodes` is the type of keys, and the last
    /// is that of the parameter.
    fn new(name: &'static str, nodes: Vec<Kind>, values: &[impl AsRef<[i128]>]) -> Parameter {
        let mut tapes = Tapes::default();
        for choices in values {
            let tape: Vec<u8> = choices.as_ref().iter().flat_map(Wire::to_bytes).collect();
            tapes.push(&tape);
        }

        let schema = Schema {
            root: nodes.len() as u32 - 1,
            nodes,
            keys: vec![0],
        };
        Parameter {
            name,
            schema,
            tapes,
        }
    }
}

fn scalar(ty: &str) -> Kind {
    Kind::Scalar(ty.into())
}

/// The parameters `self: Tree::Node { key: i32, size: u8, is_red: bool }` and `new: i32`.
fn insert(nodes: &[&[i128]], keys: &[i128]) -> [Parameter; 2] {
    let node = Kind::Struct(Variant {
        path: "Tree::Node".into(),
        braces: true,
        fields: words("key size is_red").into_iter().zip(0..).collect(),
    });
    let node_types = vec![scalar("i32"), scalar("u8"), scalar("bool"), node];
    let keys: Vec<&[i128]> = keys.chunks(1).collect();
    [
        Parameter::new("self", node_types, nodes),
        Parameter::new("new", vec![scalar("i32")], &keys),
    ]
}

fn contents(parameters: &[Parameter]) -> Vec<Contents<'_>> {
    let contents = parameters.iter().map(|parameter| Contents {
        parameter: ("Tree::insert", parameter.name),
        schema: &parameter.schema,
        tapes: &parameter.tapes,
    });
    contents.collect()
}

fn classes(parameters: &[Parameter], rule: &Rule) -> Classes {
    let counts = parameters.iter().map(|parameter| ParameterFacts {
        values: parameter.tapes.count(),
        traces: None,
    });
    let facts = Facts {
        parameters: counts.collect(),
        contents: contents(parameters),
        labels: &Default::default(),
    };
    Classes::of(&facts, rule, None).unwrap()
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}

#[test]
fn keys_are_named_by_their_field_their_parameter_or_their_type() {
    let parameters = insert(&[&[1, 1, 0]], &[1]);
    let right = words("Node.key Tree.size insert.new i32 u8");
    let wrong = words("Node.is_red Node.other Other.key Zed.key bool i64");

    let names = [right, wrong.clone()].concat();
    let unmatched = unmatched_keys(&contents(&parameters), &names).unwrap();
    assert_eq!(unmatched, wrong.into_iter().collect());
}

#[test]
fn a_damaged_value_is_an_error_unless_every_name_is_matched_first() {
    let parameters = insert(&[&[1], &[1, 1, 0]], &[1]);
    let unmatched = |name| unmatched_keys(&contents(&parameters), &words(name));

    assert!(
        unmatched("i64")
            .unwrap_err()
            .message
            .contains("does not fit")
    );
    assert!(unmatched("u8").is_ok());
}

#[test]
fn tests_share_an_order_class_when_their_keys_interleave_alike() {
    let parameters = insert(
        &[&[1, 1, 0], &[2, 1, 0], &[2, 2, 0], &[1, 0, 0]],
        &[0, 1, 2],
    );
    let tests: Vec<u64> = (0..12).collect();
    let class_of = |keys| order_classes(&contents(&parameters), &words(keys), &tests).unwrap();

    assert_eq!(class_of(""), [0, 1, 2, 0, 0, 1, 3, 3, 4, 5, 6, 7]);
    assert_eq!(
        class_of("Node.size Node.key insert.new"),
        [0, 1, 2, 3, 4, 5, 0, 0, 1, 4, 5, 6]
    );
}

#[test]
fn a_key_below_and_a_key_above_are_two_order_classes() {
    let parameters = insert(&[&[1, 1, 0], &[5, 1, 0]], &[0, 9]);
    let rule = Rule::new("order".parse().unwrap());
    assert_eq!(classes(&parameters, &rule).count(), 2);
}

/// 4,683 is the number of ways to rank six things if ties are allowed.
#[test]
fn six_keys_in_three_values_can_be_ordered_in_4683_ways() {
    let every_array = |len: u32| {
        let digits = |n: i128| (0..len).map(|at| n / 6i128.pow(at) % 6).collect();
        let arrays: Vec<Vec<i128>> = (0..6i128.pow(len)).map(digits).collect();
        let types = vec![scalar("u8"), Kind::Array { item: 0, len }];
        Parameter::new("keys", types, &arrays)
    };

    let rule = Rule::new("order".parse().unwrap());
    for lengths in [[4, 1, 1], [6, 0, 0]] {
        assert_eq!(classes(&lengths.map(every_array), &rule).count(), 4683);
    }
}

#[test]
fn each_value_of_each_field_is_covered_once() {
    let nodes: [&[i128]; 5] = [&[0, 0, 0], &[1, 1, 0], &[0, 1, 0], &[1, 0, 0], &[2, 0, 0]];
    let parameters = insert(&nodes, &[7, 8]);
    let contents = contents(&parameters);
    let of_product = |pick| field_cover(&contents, None, pick).unwrap();
    let of_suite = |tests: &dyn Sequence, pick| field_cover(&contents, Some(tests), pick).unwrap();

    assert_eq!(of_product(Pick::First), [0, 3, 8]);
    assert_eq!(of_product(Pick::Seeded(1)), [4, 3, 8]);
    assert_eq!(of_product(Pick::Seeded(2)), [0, 3, 8]);
    assert_eq!(of_product(Pick::Seeded(3)), [4, 3, 6, 9]);
    assert_eq!(of_suite(&vec![2, 4, 0, 6, 7], Pick::First), [2, 4, 0, 7]);
    assert_eq!(of_suite(&(0..10), Pick::Seeded(1)), [2, 1, 9]);
}

#[test]
fn each_parameter_is_covered_in_an_order_of_its_own() {
    let parameters = insert(&[&[0, 0, 0]], &[0, 1, 2, 3, 4, 5]);
    let rule = Rule {
        // The second parameter's seed differs from the rule's in this high bit, and so is 1.
        pick: Pick::Seeded(1 << 48 | 1),
        ..Rule::new("field".parse().unwrap())
    };
    let classes = classes(&parameters, &rule);

    let kept = (0..classes.count()).map(|class| classes.member(class, 0));
    let shuffled = (0..6).map(|position| Shuffled::new(&(0..6), 1).test(position));
    assert_eq!(kept.collect::<Vec<_>>(), shuffled.collect::<Vec<_>>());
}

#[test]
fn a_suite_that_is_too_long_to_list_has_no_field_cover() {
    let error = field_cover(&[], Some(&(0..1 << 40)), Pick::First).unwrap_err();
    assert!(error.message.contains(" tests,"));
}

#[test]
fn a_routine_without_parameters_keeps_its_one_test() {
    assert_eq!(field_cover(&[], None, Pick::First).unwrap(), [0]);
    assert_eq!(field_cover(&[], Some(&(0..1)), Pick::First).unwrap(), [0]);
}
