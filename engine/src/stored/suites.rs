//! The tests of a routine's suites.
//!
//! A database holds no list of a suite's tests, only its *rule*. The tests follow from that and
//! from the stored traces whenever they are needed, so a suite of any size costs one row.

use super::{Tests, describe};
use repok_harness::own_cpu_seconds;
use repok_model::criterion::Rule;
use repok_model::suite::{FULL, PRECONDITION, Sequence, Suite};
use repok_model::{Error, Result};
use repok_reducer::{Classes, Facts, ParameterFacts, Selection};

impl Tests<'_> {
    /// The tests of the full suite.
    pub fn all(&self) -> Box<dyn Sequence> {
        if let Some(members) = &self.members {
            return Box::new(members.clone());
        }
        let Some(labels) = self.labels.get(PRECONDITION) else {
            return Box::new(0..self.set.product().unwrap_or_default());
        };

        let admitted: Vec<u64> = (0..)
            .zip(&labels.of_test)
            .filter(|(_, label)| **label != 0)
            .map(|(test, _)| test)
            .collect();
        Box::new(admitted)
    }

    /// The tests of a stored suite.
    pub fn sequence(&self, suite: &Suite) -> Result<Box<dyn Sequence>> {
        let sequence: Box<dyn Sequence> = match &suite.rule {
            Some(Rule {
                order: Some(order), ..
            }) => {
                self.database
                    .check(order.iter().all(|&test| Some(test) < self.set.product()))?;
                Box::new(order.clone())
            }
            Some(rule) if *rule != Rule::everything() => {
                let selection = self.select(rule)?;
                selection.check_runnable()?;
                Box::new(selection)
            }
            _ => self.all(),
        };
        self.database.check(sequence.size() == suite.tests)?;
        Ok(sequence)
    }

    /// The suites that a rule builds on, from the one that it reduces up to the full one.
    pub fn ancestors(&self, rule: &Rule) -> Result<Vec<Suite>> {
        let suites = self.database.suites(&self.set.id)?;

        let mut ancestors = Vec::new();
        let mut next = Some(&rule.from);
        while let Some(name) = next {
            // A damaged database could have a circle of suites, so none is taken twice.
            let is_next = |suite: &&Suite| suite.name == *name && !ancestors.contains(*suite);
            let Some(suite) = suites.iter().find(is_next) else {
                return Err(
                    Error::usage(format!("{} has no suite `{name}`", describe(&self.set)))
                        .help("`repok report --table sizes` lists the suites"),
                );
            };
            next = suite.rule.as_ref().map(|rule| &rule.from);
            ancestors.push(suite.clone());
        }
        Ok(ancestors)
    }

    /// The classes that a rule makes, and the tests that it keeps of each.
    pub fn select(&self, rule: &Rule) -> Result<Selection> {
        let mut covering = rule.cover.iter().flat_map(|cover| &cover.tests);
        self.database
            .check(covering.all(|&test| Some(test) < self.set.product()))?;

        // The whole product of the values is classified without being listed.
        let within = if rule.from == FULL && !self.set.filtered && self.set.listed.is_none() {
            None
        } else {
            Some(self.sequence(&self.ancestors(rule)?[0])?)
        };

        let mut traces = Vec::new();
        for values in &self.generations {
            traces.push(if values.checked {
                Some(self.database.traces(values)?)
            } else {
                None
            });
        }
        let parameters = self
            .generations
            .iter()
            .zip(&traces)
            .map(|(values, traces)| ParameterFacts {
                values: values.valid,
                traces: traces.as_ref().map(|traces| (traces, &values.outcomes[..])),
            });
        let facts = Facts {
            parameters: parameters.collect(),
            contents: if rule.criterion.reads_values() {
                self.contents()?
            } else {
                Vec::new()
            },
            labels: &self.labels,
        };

        let classes = Classes::of(&facts, rule, within.as_deref())?;
        Ok(Selection::new(classes, rule.quota, rule.pick))
    }

    /// Stores the suite that a rule gives.
    pub fn reduce(&self, rule: &Rule, name: &str) -> Result<Suite> {
        let started = own_cpu_seconds();
        let selection = self.select(rule)?;
        let classes = rule
            .criterion
            .has_classes()
            .then(|| selection.classes.count());
        let suite = Suite::new(
            &self.set.id,
            name,
            Some(rule.clone()),
            classes,
            selection.size(),
        );

        self.database.put_suite(&suite)?;
        self.database
            .put_costs(&suite.id, Some(own_cpu_seconds() - started), None)?;
        Ok(suite)
    }

    /// Stores a suite that repok has chosen to make. Where the user has given `name` to another
    /// suite, that stays.
    pub fn reduce_by_default(&self, rule: &Rule, name: &str) -> Result<Suite> {
        let is_the_users = |suite: &Suite| {
            suite.name == name
                && suite.rule.as_ref().map(Rule::default_name) != Some(rule.default_name())
        };
        if self.database.suites(&self.set.id)?.iter().any(is_the_users) {
            return self.reduce(rule, &format!("{name}/default"));
        }
        self.reduce(rule, name)
    }
}

/// What one test of each order class can promise, with the keys that the user named.
pub fn order_promise(keys: &[String]) -> &'static str {
    if keys.is_empty() {
        "by the values of a generic parameter that can only be compared. One test of a class then \
         stands for all"
    } else {
        "by the keys that you named. That is a heuristic: it loses kills if code, or a mutant, \
         does more with a key than compare it"
    }
}
