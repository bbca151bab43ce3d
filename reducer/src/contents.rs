//! The criteria that look at the values themselves: `order` and `field`.

use crate::Shuffled;
use repok_model::criterion::Pick;
use repok_model::schema::{Choice, Schema, integer_range};
use repok_model::suite::{Sequence, is_called};
use repok_model::values::Tapes;
use repok_model::{Error, Result};
use std::collections::{BTreeSet, HashMap, HashSet};

/// The values of one parameter.
pub struct Contents<'a> {
    /// The routine, and the parameter's name.
    pub parameter: (&'a str, &'a str),
    pub schema: &'a Schema,
    pub tapes: &'a Tapes,
}

impl Contents<'_> {
    fn walk(&self, value: u64, visit: impl FnMut(Choice)) -> Result<()> {
        self.schema
            .walk(self.tapes.get(value), visit)
            .ok_or_else(|| Error::usage("a stored value does not fit its type"))
    }

    /// Whether `name`, as in `Node.key`, `insert.key` or `u8`, stands for an integer.
    fn is_named(&self, choice: &Choice, name: &str) -> bool {
        let (owner, field) = choice.field.unwrap_or(self.parameter);
        let is_owner =
            |wanted| is_called(owner, wanted) || owner.split("::").next() == Some(wanted);
        let Some(ty) = choice.scalar.filter(|ty| integer_range(ty).is_some()) else {
            return false;
        };
        name.rsplit_once('.')
            .map_or(name == ty, |(wanted, wanted_field)| {
                wanted_field == field && is_owner(wanted)
            })
    }
}

/// Each test's values, by the test's index in their product.
fn values_of(parameters: &[Contents], mut test: u64) -> impl Iterator<Item = (usize, usize)> {
    parameters
        .iter()
        .enumerate()
        .rev()
        .map(move |(position, parameter)| {
            let value = test % parameter.tapes.count();
            test /= parameter.tapes.count();
            (position, value as usize)
        })
}

/// The names that stand for no integer of these values.
pub fn unmatched_keys(parameters: &[Contents], names: &[String]) -> Result<BTreeSet<String>> {
    let mut left: BTreeSet<String> = names.iter().cloned().collect();
    for parameter in parameters {
        // The last values are the largest, and hold the most kinds of field.
        for value in (0..parameter.tapes.count()).rev() {
            if left.is_empty() {
                break;
            }
            parameter.walk(value, |choice| {
                left.retain(|name| !parameter.is_named(&choice, name))
            })?;
        }
    }
    Ok(left)
}

/// A value with its keys taken out.
struct Skeleton {
    /// Equal for two values exactly if a renaming of keys that keeps their order turns one into the other.
    number: u32,
    /// Ascending, each once.
    keys: Vec<i128>,
}

fn skeletons(parameter: &Contents, names: &[String]) -> Result<Vec<Skeleton>> {
    let mut numbers = HashMap::new();
    let skeleton = |value| {
        let mut choices = Vec::new();
        parameter.walk(value, |choice| {
            let is_key = if names.is_empty() {
                choice.is_key
            } else {
                names.iter().any(|name| parameter.is_named(&choice, name))
            };
            choices.push((is_key, choice.value));
        })?;
        let keys = Vec::from_iter(
            choices
                .iter()
                .filter(|choice| choice.0)
                .map(|choice| choice.1)
                .collect::<BTreeSet<_>>(),
        );
        let ranked = |(is_key, value)| {
            if is_key {
                keys.partition_point(|&key| key < value) as i128
            } else {
                value
            }
        };
        let next = numbers.len() as u32;
        let number = *numbers
            .entry(choices.into_iter().map(ranked).collect::<Vec<_>>())
            .or_insert(next);
        Ok(Skeleton { number, keys })
    };
    (0..parameter.tapes.count()).map(skeleton).collect()
}

/// Gives each test a number, which is equal for those that differ only by a renaming of keys that keeps their order.
pub(crate) fn order_classes(
    parameters: &[Contents],
    names: &[String],
    tests: &[u64],
) -> Result<Vec<u32>> {
    let skeletons = parameters
        .iter()
        .map(|parameter| skeletons(parameter, names))
        .collect::<Result<Vec<_>>>()?;
    let (mut numbers, mut keys, mut pattern) =
        (HashMap::<Vec<u32>, u32>::new(), Vec::new(), Vec::new());
    let class = |&test: &u64| {
        keys.clear();
        pattern.clear();
        for (position, value) in values_of(parameters, test) {
            pattern.push(skeletons[position][value].number);
            keys.extend(
                skeletons[position][value]
                    .keys
                    .iter()
                    .map(|&key| (key, position as u32)),
            );
        }
        // How the parameters' keys interleave: whose each is, and whether it equals the one before.
        keys.sort_unstable();
        pattern.extend(
            keys.iter()
                .enumerate()
                .map(|(n, key)| 2 * key.1 + u32::from(n > 0 && keys[n - 1].0 == key.0)),
        );
        let next = numbers.len() as u32;
        numbers
            .get(&pattern)
            .copied()
            .unwrap_or_else(|| *numbers.entry(pattern.clone()).or_insert(next))
    };
    Ok(tests.iter().map(class).collect())
}

/// Tests that between them hold each value of each field of each object. Each holds one that no earlier test does.
pub(crate) fn field_cover(
    parameters: &[Contents],
    within: Option<&dyn Sequence>,
    pick: Pick,
) -> Result<Vec<u64>> {
    // Each parameter has an order of its own, or two of one type would always be equal.
    let cover =
        |parameters: &[Contents], tests: &dyn Sequence, position: u64| -> Result<Vec<u64>> {
            let shuffled = if let Pick::Seeded(seed) = pick {
                Some(Shuffled::new(tests, seed ^ position << 48))
            } else {
                None
            };
            let tests = shuffled.as_ref().map_or(tests, |shuffled| shuffled);
            let (mut covered, mut walked, mut kept) = (HashSet::new(), HashSet::new(), Vec::new());
            for test in (0..tests.size()).map(|position| tests.test(position)) {
                let before = covered.len();
                for (position, value) in
                    values_of(parameters, test).filter(|&value| walked.insert(value))
                {
                    parameters[position].walk(value as u64, |choice| {
                        covered.extend([(position, choice.path.to_vec(), choice.value)])
                    })?;
                }
                kept.extend((covered.len() > before || kept.is_empty()).then_some(test));
            }
            Ok(kept)
        };
    if let Some(tests) = within {
        crate::check_listable(tests.size(), "tests")?;
        return cover(parameters, tests, 0);
    }
    // In a product, each parameter is covered by itself, and the covers run side by side.
    let covers = parameters
        .chunks(1)
        .zip(0..)
        .map(|(one, position)| cover(one, &(0..one[0].tapes.count()), position))
        .collect::<Result<Vec<_>>>()?;
    let test = |n: usize| {
        covers
            .iter()
            .zip(parameters)
            .fold(0, |test, (cover, parameter)| {
                test * parameter.tapes.count() + cover[n % cover.len()]
            })
    };
    Ok((0..covers.iter().map(Vec::len).max().unwrap_or(1))
        .map(test)
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Classes, Facts, ParameterFacts};
    use repok_model::criterion::Rule;
    use repok_model::schema::{Kind, Variant};
    use repok_model::wire::Wire;

    /// `Tree::Node { key: i32, size: u8, is_red: bool }`, whose key is of a generic parameter, and then a bare `i32`.
    fn schemas() -> [Schema; 2] {
        let fields = Vec::from_iter(
            ["key", "size", "is_red"]
                .map(String::from)
                .into_iter()
                .zip(0..),
        );
        let record = Kind::Struct(Variant {
            path: "Tree::Node".into(),
            braces: true,
            fields,
        });
        let nodes = Vec::from_iter(
            ["i32", "u8", "bool"]
                .map(|ty| Kind::Scalar(ty.into()))
                .into_iter()
                .chain([record]),
        );
        [3, 0].map(|root| Schema {
            nodes: nodes.clone(),
            root,
            keys: vec![0],
        })
    }

    fn with<T>(nodes: &[&[i128]], keys: &[i128], check: impl FnOnce(Vec<Contents>) -> T) -> T {
        let (schemas, mut tapes) = (schemas(), [Tapes::default(), Tapes::default()]);
        nodes
            .iter()
            .for_each(|node| tapes[0].push(&Vec::from_iter(node.iter().flat_map(Wire::to_bytes))));
        keys.iter().for_each(|key| tapes[1].push(&key.to_bytes()));
        check(Vec::from_iter([0, 1].map(|at| Contents {
            parameter: ("Tree::insert", ["self", "new"][at]),
            schema: &schemas[at],
            tapes: &tapes[at],
        })))
    }

    fn names(names: &str) -> Vec<String> {
        names.split_whitespace().map(String::from).collect()
    }

    #[test]
    fn keys_are_named_by_their_field_their_parameter_or_their_type() {
        let all = names(
            "Node.key Tree.size insert.new i32 u8 bool Node.is_red Node.other Other.key Zed.key i64",
        );
        let unmatched = with(&[&[1, 1, 0]], &[1], |contents| {
            unmatched_keys(&contents, &all).unwrap()
        });
        assert_eq!(
            Vec::from_iter(unmatched),
            names("Node.is_red Node.other Other.key Zed.key bool i64")
        );
        let error = with(&[&[1]], &[1], |contents| unmatched_keys(&contents, &all)).unwrap_err();
        assert!(error.message.contains("does not fit"));
        assert!(
            with(&[&[1], &[1, 1, 0]], &[], |contents| unmatched_keys(
                &contents,
                &names("u8")
            ))
            .is_ok()
        );
    }

    #[test]
    fn tests_share_an_order_class_when_their_keys_interleave_alike() {
        let classes = |keys: &str| {
            with(
                &[&[1, 1, 0], &[2, 1, 0], &[2, 2, 0], &[1, 0, 0]],
                &[0, 1, 2],
                |contents| order_classes(&contents, &names(keys), &Vec::from_iter(0..12)).unwrap(),
            )
        };
        assert_eq!(classes(""), [0, 1, 2, 0, 0, 1, 3, 3, 4, 5, 6, 7]);
        assert_eq!(
            classes("Node.size Node.key insert.new"),
            [0, 1, 2, 3, 4, 5, 0, 0, 1, 4, 5, 6]
        );
        let count = with(&[&[1, 1, 0], &[5, 1, 0]], &[0, 9], |contents| {
            let parameters = Vec::from([2, 2].map(|values| ParameterFacts {
                values,
                traces: None,
            }));
            Classes::of(
                &Facts {
                    parameters,
                    contents,
                    labels: &Default::default(),
                },
                &Rule::new("order".parse().unwrap()),
                None,
            )
            .unwrap()
            .count()
        });
        assert_eq!(count, 2);
    }

    #[test]
    fn six_keys_in_three_values_can_be_ordered_in_4683_ways() {
        for lens in [[4, 1, 1], [6, 0, 0]] {
            let parameters = lens.map(|len| {
                let (schema, mut tapes) = (
                    Schema {
                        nodes: vec![Kind::Scalar("u8".into()), Kind::Array { item: 0, len }],
                        root: 1,
                        keys: vec![0],
                    },
                    Tapes::default(),
                );
                (0..6i128.pow(len)).for_each(|n| {
                    tapes.push(&Vec::from_iter(
                        (0..len).flat_map(|at| (n / 6i128.pow(at) % 6).to_bytes()),
                    ))
                });
                (schema, tapes)
            });
            let contents = parameters.each_ref().map(|(schema, tapes)| Contents {
                parameter: ("f", "x"),
                schema,
                tapes,
            });
            assert_eq!(
                BTreeSet::from_iter(
                    order_classes(&contents, &[], &Vec::from_iter(0..46_656)).unwrap()
                )
                .len(),
                4683
            );
        }
    }

    #[test]
    fn each_value_of_each_field_is_covered_once() {
        let nodes: [&[i128]; 5] = [&[0, 0, 0], &[1, 1, 0], &[0, 1, 0], &[1, 0, 0], &[2, 0, 0]];
        let cover = |within: Option<&dyn Sequence>, pick| {
            with(&nodes, &[7, 8], |contents| {
                field_cover(&contents, within, pick)
            })
        };
        assert_eq!(cover(None, Pick::First).unwrap(), [0, 3, 8]);
        assert_eq!(
            cover(Some(&vec![2, 4, 0, 6, 7]), Pick::First).unwrap(),
            [2, 4, 0, 7]
        );
        assert_eq!(
            [1, 2, 3]
                .map(|seed| cover(None, Pick::Seeded(seed)).unwrap())
                .concat(),
            [4, 3, 8, 0, 3, 8, 4, 3, 6, 9]
        );
        assert_eq!(cover(Some(&(0..10)), Pick::Seeded(1)).unwrap(), [2, 1, 9]);
        let seeded = with(&nodes[..1], &[0, 1, 2, 3, 4, 5], |contents| {
            let parameters = Vec::from([1, 6].map(|values| ParameterFacts {
                values,
                traces: None,
            }));
            let classes = Classes::of(
                &Facts {
                    parameters,
                    contents,
                    labels: &Default::default(),
                },
                &Rule {
                    pick: Pick::Seeded(1 << 48 | 1),
                    ..Rule::new("field".parse().unwrap())
                },
                None,
            )
            .unwrap();
            Vec::from_iter((0..classes.count()).map(|class| classes.member(class, 0)))
        });
        assert_eq!(
            seeded,
            Vec::from_iter((0..6).map(|position| Shuffled::new(&(0..6), 1).test(position)))
        );
        assert!(
            cover(Some(&(0..1 << 40)), Pick::First)
                .unwrap_err()
                .message
                .contains(" tests,")
        );
        assert_eq!(
            [None, Some(&(0..1u64) as &dyn Sequence)].map(|within| field_cover(
                &[],
                within,
                Pick::First
            )
            .unwrap()),
            [[0], [0]]
        );
    }
}
