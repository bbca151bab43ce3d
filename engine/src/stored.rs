//! One routine's stored tests and suites. Nothing here needs the crate.

use repok_data::Database;
use repok_model::cargo::OwnTest;
use repok_model::criterion::Rule;
use repok_model::doc::Doc;
use repok_model::suite::{
    FULL, Filter, Labels, NO_ROUTINE, PRECONDITION, Sequence, Suite, TestSet,
};
use repok_model::values::{Generation, Tapes};
use repok_model::{Error, Result};
use repok_reducer::{Classes, Contents, Facts, ParameterFacts, Selection};
use std::cell::OnceCell;
use std::collections::BTreeMap;

/// The type of the names of tests that came with their traces.
pub const TRACED: &str = "traced test";

pub struct Tests<'a> {
    database: &'a Database,
    pub set: TestSet,
    /// For each parameter.
    pub generations: Vec<Generation>,
    tapes: Vec<OnceCell<Tapes>>,
    pub labels: BTreeMap<String, Labels>,
    /// Where a file or the solver gave only some of the product.
    pub members: Option<Vec<u64>>,
    /// If they are known by name.
    pub own: Vec<OwnTest>,
}

/// The test sets that a filter allows. It is an error if there are none.
pub fn test_sets(database: &Database, filter: &Filter) -> Result<Vec<TestSet>> {
    let sets = database.test_sets(filter)?;
    if !sets.is_empty() {
        return Ok(sets);
    }
    let all: Vec<String> = database
        .test_sets(&Filter::default())?
        .iter()
        .map(|set| format!("\n  {}", describe(set)))
        .collect();
    Err(if all.is_empty() {
        Error::usage(format!("`{}` holds no tests", database.path().display()))
            .help("generate some with `repok generate --routine PATH`, or score the crate's own with `repok mutate`")
    } else {
        Error::usage("no stored tests match --subject, --routine and --scope").help(format!(
            "the database holds:{}",
            all[..all.len().min(20)].concat()
        ))
    })
}

pub fn describe(set: &TestSet) -> String {
    if !set.has_routine() && !set.is_cargo() {
        return format!("the imported tests of `{}`", set.setting.subject);
    }
    if set.is_cargo() {
        return format!("the own tests of `{}`", set.setting.subject);
    }
    format!(
        "`{}` of subject `{}` at scope {}",
        set.routine, set.setting.subject, set.setting.scope
    )
}

/// For each test set, its suites of these names, or all its suites if no name is given.
/// The sets that have none are left out. A name that no set has is an error.
pub fn named_suites(
    database: &Database,
    sets: Vec<TestSet>,
    names: &[String],
) -> Result<Vec<(TestSet, Vec<Suite>)>> {
    let mut all = sets
        .into_iter()
        .map(|set| Ok((database.suites(&set.id)?, set)))
        .collect::<Result<Vec<_>>>()?;
    let known: std::collections::BTreeSet<String> = all
        .iter()
        .flat_map(|each| &each.0)
        .map(|suite| suite.name.clone())
        .collect();
    if let Some(unknown) = names.iter().find(|name| !known.contains(*name)) {
        return Err(
            Error::usage(format!("there is no suite `{unknown}`")).help(format!(
                "the suites are: {}; `repok reduce` makes others",
                Vec::from_iter(known).join(", ")
            )),
        );
    }
    all.iter_mut().for_each(|each| {
        each.0
            .retain(|suite| names.is_empty() || names.contains(&suite.name))
    });
    Ok(all
        .into_iter()
        .filter(|each| !each.0.is_empty())
        .map(|(suites, set)| (set, suites))
        .collect())
}

impl<'a> Tests<'a> {
    pub fn load(database: &'a Database, set: &TestSet) -> Result<Tests<'a>> {
        let generations = set
            .parameters
            .iter()
            .map(|parameter| database.generation(&parameter.generation))
            .collect::<Result<_>>()?;
        let tapes = set.parameters.iter().map(|_| OnceCell::new()).collect();
        Ok(Tests {
            database,
            set: set.clone(),
            generations,
            tapes,
            labels: database.labels(set)?,
            own: database.own_tests(&set.id)?,
            members: database.members(set)?,
        })
    }

    pub fn tapes(&self, parameter: usize) -> Result<&Tapes> {
        if let Some(tapes) = self.tapes[parameter].get() {
            return Ok(tapes);
        }
        let tapes = self.database.tapes(&self.generations[parameter])?;
        Ok(self.tapes[parameter].get_or_init(|| tapes))
    }

    pub fn contents(&self) -> Result<Vec<Contents<'_>>> {
        let contents = |position: usize| {
            let parameter = (
                self.set.routine.as_str(),
                self.set.parameters[position].name.as_str(),
            );
            Ok(Contents {
                parameter,
                schema: &self.generations[position].schema,
                tapes: self.tapes(position)?,
            })
        };
        (0..self.generations.len()).map(contents).collect()
    }

    /// Each parameter's name, with its value in a test.
    pub fn inputs(&self, test: u64) -> Result<Vec<(&str, Doc)>> {
        self.written(&self.tapes_of(test)?)
    }

    pub fn tapes_of(&self, test: u64) -> Result<Vec<Vec<u8>>> {
        let values = self.set.values_of(test).into_iter().enumerate();
        values
            .map(|(position, value)| Ok(self.tapes(position)?.get(value).to_vec()))
            .collect()
    }

    /// Each parameter's name, with the value of its tape.
    pub fn written(&self, tapes: &[Vec<u8>]) -> Result<Vec<(&str, Doc)>> {
        let input = |(position, tape): (usize, &Vec<u8>)| {
            let doc = self.generations[position]
                .schema
                .expression(tape)
                .ok_or_else(|| {
                    Error::io(
                        "use the database",
                        self.database.path(),
                        "a stored value does not fit its type",
                    )
                })?;
            Ok((self.set.parameters[position].name.as_str(), doc))
        };
        tapes.iter().enumerate().map(input).collect()
    }

    /// A test's name if it is the crate's own, and else its inputs on one line.
    pub fn summary(&self, test: u64) -> Result<String> {
        if self.has_traces() {
            return Ok(repok_data::rows::text(&self.json(test)?[0].1));
        }
        self.own.get(test as usize).map_or_else(
            || Ok(on_one_line(&self.inputs(test)?)),
            |own| Ok(own.full_name()),
        )
    }

    /// Whether they came from a table of traces. Their only parameter is then their name.
    pub fn has_traces(&self) -> bool {
        self.set.routine == NO_ROUTINE
            && self
                .generations
                .first()
                .is_some_and(|values| values.ty == TRACED)
    }

    /// Each parameter's name, with its value in a test.
    pub fn json(&self, test: u64) -> Result<Vec<(String, serde_json::Value)>> {
        let input = |(position, tape): (usize, Vec<u8>)| {
            let value = self.generations[position].schema.json(&tape);
            let value = value.ok_or_else(|| {
                Error::io(
                    "use the database",
                    self.database.path(),
                    "a stored value does not fit its type",
                )
            })?;
            Ok((self.set.parameters[position].name.clone(), value))
        };
        self.tapes_of(test)?
            .into_iter()
            .enumerate()
            .map(input)
            .collect()
    }

    /// The same as the summary, on indented lines.
    pub fn listing(&self, test: u64) -> Result<String> {
        self.own.get(test as usize).map_or_else(
            || Ok(written(&self.inputs(test)?, 4)),
            |own| Ok(format!("    {}", own.full_name())),
        )
    }

    /// The tests of the full suite.
    pub fn all(&self) -> Box<dyn Sequence> {
        if let Some(members) = &self.members {
            return Box::new(members.clone());
        }
        match self.labels.get(PRECONDITION) {
            Some(labels) => Box::new(
                (0..)
                    .zip(&labels.of_test)
                    .filter(|(_, label)| **label != 0)
                    .map(|(test, _)| test)
                    .collect::<Vec<u64>>(),
            ),
            None => Box::new(0..self.set.product().unwrap_or_default()),
        }
    }

    pub fn sequence(&self, suite: &Suite) -> Result<Box<dyn Sequence>> {
        let sequence = match suite
            .rule
            .as_ref()
            .filter(|rule| **rule != Rule::everything())
        {
            Some(rule) => Box::new(
                self.select(rule)
                    .and_then(|selection| selection.check_runnable().map(|()| selection))?,
            ),
            None => self.all(),
        };
        self.database
            .check(sequence.size() == suite.tests)
            .map(|()| sequence)
    }

    /// The suites that a rule builds on, from the one that it reduces up to the full one.
    pub fn ancestors(&self, rule: &Rule) -> Result<Vec<Suite>> {
        let (suites, mut found) = (self.database.suites(&self.set.id)?, Vec::<Suite>::new());
        let mut next = Some(rule.from.clone());
        while let Some(name) = next {
            let suite = suites
                .iter()
                .find(|suite| suite.name == name && !found.contains(suite));
            let suite = suite.ok_or_else(|| {
                Error::usage(format!("{} has no suite `{name}`", describe(&self.set)))
                    .help("`repok report --table sizes` lists the suites")
            })?;
            next = suite.rule.as_ref().map(|rule| rule.from.clone());
            found.push(suite.clone());
        }
        Ok(found)
    }

    pub fn select(&self, rule: &Rule) -> Result<Selection> {
        self.database.check(
            rule.cover
                .iter()
                .flat_map(|cover| &cover.tests)
                .all(|&test| Some(test) < self.set.product()),
        )?;
        let within = if rule.from == FULL && !self.set.filtered {
            None
        } else {
            Some(self.sequence(&self.ancestors(rule)?[0])?)
        };
        let traces = self
            .generations
            .iter()
            .map(|values| {
                values
                    .checked
                    .then(|| self.database.traces(values))
                    .transpose()
            })
            .collect::<Result<Vec<_>>>()?;
        let parameters = (self.generations.iter().zip(&traces))
            .map(|(values, traces)| ParameterFacts {
                values: values.valid,
                traces: traces.as_ref().map(|traces| (traces, &values.outcomes[..])),
            })
            .collect();
        let contents = if rule.criterion.reads_values() {
            self.contents()?
        } else {
            Vec::new()
        };
        let classes = Classes::of(
            &Facts {
                parameters,
                contents,
                labels: &self.labels,
            },
            rule,
            within.as_deref(),
        )?;
        Ok(Selection::new(classes, rule.quota, rule.pick))
    }

    /// Stores a suite that repok has chosen to make. Where the user has given `name` to another suite, that stays.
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

    /// Stores the suite that a rule gives.
    pub fn reduce(&self, rule: &Rule, name: &str) -> Result<Suite> {
        let (started, selection) = (repok_harness::own_cpu_seconds(), self.select(rule)?);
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
        self.database.put_costs(
            &suite.id,
            Some(repok_harness::own_cpu_seconds() - started),
            None,
        )?;
        Ok(suite)
    }
}

/// A test's inputs as Rust, one parameter to a statement.
pub fn written(inputs: &[(&str, Doc)], indent: usize) -> String {
    let line = |(name, doc): &(&str, Doc)| {
        format!(
            "{:indent$}{}",
            "",
            doc.clone()
                .prefixed(&format!("{name} = "))
                .pretty(indent, 100)
        )
    };
    if inputs.is_empty() {
        format!("{:indent$}(no parameters)", "")
    } else {
        inputs.iter().map(line).collect::<Vec<_>>().join("\n")
    }
}

pub fn on_one_line(inputs: &[(&str, Doc)]) -> String {
    inputs
        .iter()
        .map(|(name, doc)| format!("{name} = {}", doc.flat()))
        .collect::<Vec<_>>()
        .join("; ")
}

/// What one test of each order class can promise, with the keys that the user named.
pub fn order_promise(keys: &[String]) -> &'static str {
    if keys.is_empty() {
        "by the values of a generic parameter that can only be compared. One test of a class then stands for all"
    } else {
        "by the keys that you named. That is a heuristic: it loses kills if code, or a mutant, does more with a key than compare it"
    }
}
