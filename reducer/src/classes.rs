//! The classes of a set of tests under a criterion.

use crate::contents::{Contents, field_cover, order_classes};
use crate::{check_listable, signature};
use repok_model::criterion::{Aspect, Criterion, Rule};
use repok_model::suite::{Labels, Sequence};
use repok_model::values::{Outcome, Traces};
use repok_model::{Error, Result};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;

/// What is known of a routine's tests.
pub struct Facts<'a> {
    pub parameters: Vec<ParameterFacts<'a>>,
    /// For each parameter, if the criterion reads values.
    pub contents: Vec<Contents<'a>>,
    /// By the name of the criterion.
    pub labels: &'a BTreeMap<String, Labels>,
}

pub struct ParameterFacts<'a> {
    pub values: u64,
    /// `None` if no checker reads the parameter.
    pub traces: Option<(&'a Traces, &'a [Outcome])>,
}

/// A class is one class of each factor. Classes are numbered, and their tests listed, in generation order.
pub struct Classes {
    factors: Vec<Factor>,
}

/// The classes of one parameter's values, or of a list of whole tests.
struct Factor {
    /// Class by class.
    members: Vec<u64>,
    /// Where each class starts in `members`, and where the last ends.
    starts: Vec<usize>,
    /// What a step of one here adds to a test's index.
    stride: u64,
}

/// Numbers things as they first appear.
fn number<T: Hash + Eq>(things: impl Iterator<Item = T>) -> Vec<u32> {
    let mut numbers = HashMap::new();
    let number = |thing| {
        let next = numbers.len() as u32;
        *numbers.entry(thing).or_insert(next)
    };
    things.map(number).collect()
}

impl ParameterFacts<'_> {
    /// The class of each value.
    fn classes(&self, criterion: &Criterion) -> Vec<u32> {
        let Some((traces, outcomes)) = self.traces else {
            let is_own_class = criterion.0.contains(&Aspect::Args);
            return (0..self.values)
                .map(|value| if is_own_class { value as u32 } else { 0 })
                .collect();
        };
        let views = || {
            criterion.0.iter().filter_map(|aspect| {
                if let Aspect::Checker(view) = aspect {
                    Some(*view)
                } else {
                    None
                }
            })
        };
        let of_trace = number(traces.distinct.iter().map(|trace| {
            views()
                .map(|view| signature(view, trace, outcomes))
                .collect::<Vec<_>>()
        }));
        number(
            traces
                .of_value
                .iter()
                .map(|&trace| of_trace[trace as usize]),
        )
    }
}

impl Factor {
    fn new(class_of: &[u32], member: impl Fn(usize) -> u64, stride: u64) -> Factor {
        let mut starts = vec![0; class_of.iter().max().map_or(0, |&last| last as usize + 1) + 1];
        class_of
            .iter()
            .for_each(|&class| starts[class as usize + 1] += 1);
        (1..starts.len()).for_each(|class| starts[class] += starts[class - 1]);
        let (mut next, mut members) = (starts.clone(), vec![0; class_of.len()]);
        for (position, &class) in class_of.iter().enumerate() {
            members[next[class as usize]] = member(position);
            next[class as usize] += 1;
        }
        Factor {
            members,
            starts,
            stride,
        }
    }

    fn count(&self) -> u64 {
        self.starts.len() as u64 - 1
    }

    fn class(&self, class: u64) -> &[u64] {
        &self.members[self.starts[class as usize]..self.starts[class as usize + 1]]
    }
}

impl Classes {
    /// The classes of the tests in `within`, or of the whole product. Under `field` and `mutation`, each test that is kept is
    /// a class, and the others are in none.
    pub fn of(facts: &Facts, rule: &Rule, within: Option<&dyn Sequence>) -> Result<Classes> {
        let criterion = &rule.criterion;
        if criterion.0 == [Aspect::Field] || rule.cover.is_some() {
            let listed = rule.cover.as_ref().map(|cover| Ok(cover.tests.clone()));
            let tests =
                listed.unwrap_or_else(|| field_cover(&facts.contents, within, rule.pick))?;
            return Ok(Classes {
                factors: vec![Factor::new(
                    &Vec::from_iter(0..tests.len() as u32),
                    |position| tests[position],
                    1,
                )],
            });
        }
        let by_order = criterion.0.contains(&Aspect::Order);
        let by_value: Vec<Vec<u32>> = facts
            .parameters
            .iter()
            .map(|parameter| parameter.classes(criterion))
            .collect();
        let stride = |position: usize| {
            facts.parameters[position + 1..]
                .iter()
                .map(|parameter| parameter.values)
                .product::<u64>()
        };
        let labelled = criterion
            .0
            .iter()
            .filter(|aspect| matches!(aspect, Aspect::Routine | Aspect::Function(_)));
        let missing = |aspect| {
            Error::usage(format!("the tests have not been classified by `{aspect}`"))
                .help("run `repok reduce` with it again")
        };
        let labels = labelled
            .map(|aspect| {
                facts
                    .labels
                    .get(&aspect.to_string())
                    .ok_or_else(|| missing(aspect))
            })
            .collect::<Result<Vec<_>>>()?;
        if labels.is_empty() && within.is_none() && !by_order {
            let factor = |(position, class_of): (usize, &Vec<u32>)| {
                Factor::new(class_of, |value| value as u64, stride(position))
            };
            return Ok(Classes {
                factors: by_value.iter().enumerate().map(factor).collect(),
            });
        }

        let product = 0..facts
            .parameters
            .iter()
            .map(|parameter| parameter.values)
            .product();
        let within = within.unwrap_or(&product);
        check_listable(within.size(), "tests")?;
        let mut tests: Vec<u64> = (0..within.size())
            .map(|position| within.test(position))
            .collect();
        tests.sort_unstable();
        let mut class_of = if by_order {
            order_classes(&facts.contents, &rule.keys, &tests)?
        } else {
            vec![0; tests.len()]
        };
        let mut refine = |label: &dyn Fn(u64) -> u32| {
            class_of = number(
                class_of
                    .iter()
                    .zip(&tests)
                    .map(|(&class, &test)| (class, label(test))),
            )
        };
        for (position, of_value) in by_value
            .iter()
            .enumerate()
            .filter(|(_, classes)| classes.iter().any(|&class| class > 0))
        {
            let stride = stride(position);
            refine(&|test| of_value[(test / stride) as usize % of_value.len()]);
        }
        labels
            .iter()
            .for_each(|labels| refine(&|test| labels.of(test)));
        Ok(Classes {
            factors: vec![Factor::new(&class_of, |position| tests[position], 1)],
        })
    }

    pub fn count(&self) -> u64 {
        self.factors.iter().map(Factor::count).product()
    }

    pub fn tests(&self) -> u64 {
        self.factors
            .iter()
            .map(|factor| factor.members.len() as u64)
            .product()
    }

    pub fn size(&self, class: u64) -> u64 {
        self.parts(class)
            .map(|(_, members)| members.len() as u64)
            .product()
    }

    /// The test of this rank in a class.
    pub fn member(&self, class: u64, mut rank: u64) -> u64 {
        let part = |(stride, members): (u64, &[u64])| {
            let member = members[(rank % members.len() as u64) as usize];
            rank /= members.len() as u64;
            member * stride
        };
        self.parts(class).map(part).sum()
    }

    /// How many classes there are of each size.
    pub(crate) fn sizes(&self) -> BTreeMap<u64, u64> {
        self.factors
            .iter()
            .fold(BTreeMap::from([(1, 1)]), |so_far, factor| {
                let (mut own, mut sizes) = (BTreeMap::<u64, u64>::new(), BTreeMap::new());
                (0..factor.count()).for_each(|class| {
                    *own.entry(factor.class(class).len() as u64).or_default() += 1
                });
                for (size, count) in so_far {
                    own.iter().for_each(|(own_size, own_count)| {
                        *sizes.entry(size * own_size).or_default() += count * own_count
                    });
                }
                sizes
            })
    }

    /// Each factor's stride and members, from the last factor to the first.
    fn parts(&self, mut class: u64) -> impl Iterator<Item = (u64, &[u64])> {
        self.factors.iter().rev().map(move |factor| {
            let members = factor.class(class % factor.count());
            class /= factor.count();
            (factor.stride, members)
        })
    }
}
