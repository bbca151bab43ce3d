//! The classes of a set of tests under a criterion.
//!
//! # Tests and classes as products
//!
//! A test is one value for each parameter. Its number has one digit for each, the last parameter
//! changing fastest: with 5 trees and 3 keys, tree `t` with key `k` is test `3 * t + k`. A digit's
//! weight, here 3 and 1, is its *stride*.
//!
//! Most criteria judge each parameter by itself. Say that the trees fall into the classes {0, 3}
//! and {1, 2, 4}, and that all keys are alike. Then a class of tests is a class of trees with a
//! class of keys:
//!
//! ```text
//! class 0 = {0, 3}    x {0, 1, 2} = tests 0 1 2  9 10 11
//! class 1 = {1, 2, 4} x {0, 1, 2} = tests 3 4 5  6 7 8  12 13 14
//! ```
//!
//! Only the classes of each parameter are stored, as one [`Factor`]. The number of a class has a
//! digit for each factor too, and so has the rank of a test in its class. Sizes and members are
//! therefore arithmetic, and a suite of billions takes no more memory than its parameters' values.
//!
//! This fails if the criterion relates the parameters, as `order` and `routine` do, or if only some
//! of the product is to be reduced. The tests are then listed, and make up a single factor.

use crate::contents::{field_cover, order_classes};
use crate::facts::Facts;
use crate::limit::check_listable;
use crate::numbering::numbered;
use repok_model::Result;
use repok_model::criterion::{Aspect, Rule};
use repok_model::suite::{Labels, Sequence};
use std::collections::BTreeMap;

/// Tests, sorted into classes. Classes are numbered, and their tests ranked, in generation order.
pub struct Classes {
    factors: Vec<Factor>,
}

impl Classes {
    /// The classes of the tests in `within`, or else of the whole product.
    ///
    /// `field` and the covers pick tests without forming classes. Under those, each test that is
    /// picked is a class by itself, and the others are in none.
    pub fn of(facts: &Facts, rule: &Rule, within: Option<&dyn Sequence>) -> Result<Classes> {
        let criterion = &rule.criterion;
        if let Some(cover) = &rule.cover {
            return Ok(Classes::singletons(&cover.tests));
        }
        if criterion.0 == [Aspect::Field] {
            let tests = field_cover(&facts.contents, within, rule.pick)?;
            return Ok(Classes::singletons(&tests));
        }

        let labels = facts.labels_for(criterion)?;
        let relates_parameters = !labels.is_empty() || criterion.0.contains(&Aspect::Order);
        match within {
            Some(tests) => Classes::by_listing(facts, rule, &labels, tests),
            None if relates_parameters => {
                Classes::by_listing(facts, rule, &labels, &(0..facts.test_count()))
            }
            None => Ok(Classes::as_product(facts, rule)),
        }
    }

    /// The number of classes.
    pub fn count(&self) -> u64 {
        self.factors.iter().map(Factor::class_count).product()
    }

    /// The number of tests in all classes together.
    pub fn tests(&self) -> u64 {
        self.factors.iter().map(Factor::member_count).product()
    }

    /// The number of tests in one class.
    pub fn size(&self, class: u64) -> u64 {
        self.parts(class).map(|part| part.size()).product()
    }

    /// The test of this rank in a class.
    pub fn member(&self, class: u64, mut rank: u64) -> u64 {
        let mut test = 0;
        for part in self.parts(class) {
            let digit = rank % part.size();
            rank /= part.size();
            test += part.members[digit as usize] * part.stride;
        }
        test
    }

    /// How many classes there are of each size. There may be far too many to visit one by one.
    pub(crate) fn count_by_size(&self) -> BTreeMap<u64, u64> {
        // The product of no factors is one class of one test.
        let mut counts = BTreeMap::from([(1, 1)]);
        for factor in &self.factors {
            let factor_counts = factor.count_by_size();
            let mut multiplied = BTreeMap::new();
            for (size, count) in counts {
                for (factor_size, factor_count) in &factor_counts {
                    *multiplied.entry(size * factor_size).or_default() += count * factor_count;
                }
            }
            counts = multiplied;
        }
        counts
    }

    fn as_product(facts: &Facts, rule: &Rule) -> Classes {
        let mut factors = Vec::new();
        for position in 0..facts.parameters.len() {
            let class_of = facts.classes_of(position, &rule.criterion);
            let stride = facts.stride(position);
            factors.push(Factor::new(&class_of, 0.., stride));
        }
        Classes { factors }
    }

    /// Lists the tests, and splits their classes by one aspect after another.
    fn by_listing(
        facts: &Facts,
        rule: &Rule,
        labels: &[&Labels],
        tests: &dyn Sequence,
    ) -> Result<Classes> {
        check_listable(tests.size(), "tests")?;
        let mut tests: Vec<u64> = (0..tests.size()).map(|at| tests.test(at)).collect();
        tests.sort_unstable();

        let mut class_of = if rule.criterion.0.contains(&Aspect::Order) {
            order_classes(&facts.contents, &rule.keys, &tests)?
        } else {
            vec![0; tests.len()]
        };

        for position in 0..facts.parameters.len() {
            let class_of_value = facts.classes_of(position, &rule.criterion);
            // A parameter with one class would split nothing, at the price of a pass over all
            // tests.
            if class_of_value.contains(&1) {
                let stride = facts.stride(position);
                class_of = split(&class_of, &tests, |test| {
                    class_of_value[(test / stride) as usize % class_of_value.len()]
                });
            }
        }
        for labels in labels {
            class_of = split(&class_of, &tests, |test| labels.of(test));
        }

        Ok(Classes::of_list(&tests, &class_of))
    }

    fn singletons(tests: &[u64]) -> Classes {
        let class_of: Vec<u32> = (0..tests.len() as u32).collect();
        Classes::of_list(tests, &class_of)
    }

    fn of_list(tests: &[u64], class_of: &[u32]) -> Classes {
        let factor = Factor::new(class_of, tests.iter().copied(), 1);
        Classes {
            factors: vec![factor],
        }
    }

    /// The class of each factor that `class` is the product of, from the last factor to the first.
    fn parts(&self, mut class: u64) -> impl Iterator<Item = Part<'_>> {
        self.factors.iter().rev().map(move |factor| {
            let digit = class % factor.class_count();
            class /= factor.class_count();
            factor.class(digit)
        })
    }
}

/// The class of each test, once tests with different labels have been parted.
fn split(class_of: &[u32], tests: &[u64], label_of: impl Fn(u64) -> u32) -> Vec<u32> {
    let labels = tests.iter().map(|&test| label_of(test));
    numbered(class_of.iter().copied().zip(labels))
}

/// The classes of one parameter's values, or of a list of whole tests.
struct Factor {
    /// The members of class 0, then those of class 1, and so on.
    members: Vec<u64>,
    /// Where each class starts in `members`, and then where the last one ends.
    starts: Vec<usize>,
    /// What a member is multiplied by in the number of a test.
    stride: u64,
}

/// One class of one factor.
struct Part<'a> {
    members: &'a [u64],
    stride: u64,
}

impl Factor {
    /// Groups `members` by a counting sort, which keeps their order within each class. `class_of`
    /// has the class of each.
    fn new(class_of: &[u32], members: impl Iterator<Item = u64>, stride: u64) -> Factor {
        let class_count = class_of.iter().max().map_or(0, |&last| last as usize + 1);
        let mut sizes = vec![0; class_count];
        for &class in class_of {
            sizes[class as usize] += 1;
        }

        let mut starts = Vec::with_capacity(class_count + 1);
        let mut end = 0;
        for size in sizes {
            starts.push(end);
            end += size;
        }
        starts.push(end);

        let mut next_free = starts.clone();
        let mut grouped = vec![0; class_of.len()];
        for (&class, member) in class_of.iter().zip(members) {
            grouped[next_free[class as usize]] = member;
            next_free[class as usize] += 1;
        }

        Factor {
            members: grouped,
            starts,
            stride,
        }
    }

    fn class_count(&self) -> u64 {
        self.starts.len() as u64 - 1
    }

    fn member_count(&self) -> u64 {
        self.members.len() as u64
    }

    fn class(&self, class: u64) -> Part<'_> {
        let class = class as usize;
        Part {
            members: &self.members[self.starts[class]..self.starts[class + 1]],
            stride: self.stride,
        }
    }

    fn count_by_size(&self) -> BTreeMap<u64, u64> {
        let mut counts = BTreeMap::new();
        for class in 0..self.class_count() {
            *counts.entry(self.class(class).size()).or_default() += 1;
        }
        counts
    }
}

impl Part<'_> {
    fn size(&self) -> u64 {
        self.members.len() as u64
    }
}
