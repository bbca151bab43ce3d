//! Looks up one test, mutant or class, or lists the tests of a suite. It needs no crate.

use crate::options::StoredOptions;
use crate::stored::{self, Tests};
use crate::tables::rows_with;
use crate::{Context, caveats};
use repok_data::Database;
use repok_model::criterion::{Aspect, Labelled, Rule};
use repok_model::id::{ClassId, TestId};
use repok_model::suite::{Filter, Labels, Sequence, Suite, TestSet};
use repok_model::table::Table;
use repok_model::{Error, Result, counted};

/// The most tests that are listed of a suite.
const MAX_LISTED: u64 = 10_000;
/// The most tests that are given of a class.
const MAX_KEPT: usize = 3;

pub struct TestDetails {
    pub set: TestSet,
    /// Each parameter's name, with its value as Rust on one line.
    pub inputs: Vec<(String, String)>,
    /// Its inputs, or its name, on indented lines.
    pub listing: String,
    /// What it gave when that was recorded.
    pub result: Option<String>,
    pub failure: Option<String>,
    /// Its path condition, if the solver found it.
    pub condition: Option<String>,
}

pub struct MutantDetails {
    /// Its rows of the table `mutants`, of which there is at least one.
    pub mutant: Table,
    /// Its rows of the table `verdicts`.
    pub verdicts: Table,
}

pub struct ClassDetails {
    pub set: TestSet,
    /// The name of its suite.
    pub suite: String,
    pub tests: u64,
    /// What all its tests have in common, as lines.
    pub shared: Vec<String>,
    /// The first of those that the suite keeps.
    pub kept: Vec<KeptTest>,
}

pub struct KeptTest {
    pub id: TestId,
    /// Its inputs, or its name, on indented lines.
    pub listing: String,
}

pub struct ListedTest {
    pub routine: String,
    pub scope: u32,
    pub class: Option<ClassId>,
    pub id: TestId,
    /// Its inputs, or its name, on one line.
    pub summary: String,
}

pub fn test(context: &Context, options: &StoredOptions, id: &TestId) -> Result<TestDetails> {
    let database = open(context, options)?;
    let set = stored::set_of_test(&database, id)?;
    let tests = Tests::load(&database, &set)?;

    let inputs = tests.inputs(id.index)?.into_iter();
    let stored_text = |table: &str, column: &str| -> Result<Option<String>> {
        let table = rows_with(&database, table, "test", [id])?;
        Ok(table.rows.first().map(|row| table.text(row, column)))
    };
    Ok(TestDetails {
        set,
        inputs: inputs.map(|(name, value)| (name.into(), value)).collect(),
        result: database.results(&id.set)?.remove(&id.index),
        failure: stored_text("failures", "failure")?.or(stored_text("suspicions", "failure")?),
        condition: stored_text("conditions", "condition")?,
        listing: tests.listing(id.index)?,
    })
}

pub fn mutant(context: &Context, options: &StoredOptions, id: &str) -> Result<MutantDetails> {
    let database = open(context, options)?;
    let mutant = rows_with(&database, "mutants", "id", [id])?;
    if mutant.rows.is_empty() {
        return Err(Error::usage(format!("there is no mutant `{id}`"))
            .help("`repok report --table mutants` lists those that were scored"));
    }

    let verdicts = rows_with(&database, "verdicts", "mutant", [id])?;
    Ok(MutantDetails { mutant, verdicts })
}

pub fn class(context: &Context, options: &StoredOptions, id: &ClassId) -> Result<ClassDetails> {
    let database = open(context, options)?;
    let Some(Owner { set, suite, rule }) = owner(&database, id)? else {
        return Err(Error::usage(format!("there is no class {id}"))
            .help("`repok show --suite NAME` lists the ids of a suite's classes"));
    };
    let tests = Tests::load(&database, &set)?;
    let selection = tests.select(&rule)?;

    let member = selection.classes.member(id.index, 0);
    let mut shared = Vec::new();
    for aspect in &rule.criterion.0 {
        shared.extend(shared_in_aspect(&database, &tests, aspect, member)?);
    }

    let mut kept = Vec::new();
    for index in selection.kept(id.index).take(MAX_KEPT) {
        kept.push(KeptTest {
            id: TestId {
                set: set.id.clone(),
                index,
            },
            listing: tests.listing(index)?,
        });
    }

    let tests = selection.classes.size(id.index);
    Ok(ClassDetails {
        set,
        suite,
        tests,
        shared,
        kept,
    })
}

pub fn suite(context: &Context, options: &StoredOptions, name: &str) -> Result<Vec<ListedTest>> {
    let database = open(context, options)?;
    let sets = stored::test_sets(&database, &options.filter)?;

    let mut listed = Vec::new();
    for (set, suite) in stored::one_suite_each(&database, sets, name)? {
        listed.extend(list_routine(context, &database, &set, &suite)?);
    }
    Ok(listed)
}

fn open(context: &Context, options: &StoredOptions) -> Result<Database> {
    let database = options.open(context)?;
    caveats::warn(context, &database, options)?;
    Ok(database)
}

/// The reduced suite that a class belongs to.
struct Owner {
    set: TestSet,
    suite: String,
    rule: Rule,
}

fn owner(database: &Database, class: &ClassId) -> Result<Option<Owner>> {
    let set_id = database.test_set_of(&class.suite)?;
    let mut sets = database.test_sets(&Filter::default())?.into_iter();
    let Some(set) = sets.find(|set| Some(&set.id) == set_id.as_ref()) else {
        return Ok(None);
    };

    let has_class = |suite: &Suite| suite.id == class.suite && suite.classes > Some(class.index);
    Ok(
        match database.suites(&set.id)?.into_iter().find(has_class) {
            Some(Suite {
                name,
                rule: Some(rule),
                ..
            }) => Some(Owner {
                set,
                suite: name,
                rule,
            }),
            _ => None,
        },
    )
}

/// What all tests of a member's class share in one aspect, as lines.
fn shared_in_aspect(
    database: &Database,
    tests: &Tests,
    aspect: &Aspect,
    member: u64,
) -> Result<Vec<String>> {
    let labels = tests.labels.get(&aspect.to_string());
    if let Some(labels) = labels.filter(|_| aspect.labelled() == Some(Labelled::Values)) {
        return Ok(shared_by_values(&tests.set, labels, member));
    }
    if let Some(labels) = labels {
        let meaning = labels.meanings.get(labels.of(member) as usize);
        return Ok(meaning
            .iter()
            .flat_map(|text| text.lines())
            .map(String::from)
            .collect());
    }
    if *aspect == Aspect::Order {
        return Ok(vec![
            "they are equal but for a renaming of keys that keeps their order".into(),
        ]);
    }

    let value_numbers = tests.set.values_of(member);
    let mut lines = Vec::new();
    for (position, (name, input)) in tests.inputs(member)?.into_iter().enumerate() {
        let values = &tests.generations[position];
        match aspect {
            Aspect::Args if !values.checked => lines.push(format!("{name} = {input}")),
            Aspect::Checker(view) if values.checked => {
                let traces = database.traces(values)?;
                let number = traces.of_value[value_numbers[position] as usize];
                let trace = &traces.distinct[number as usize];
                let signature = repok_reducer::signature(*view, trace, &values.outcomes);

                for repeats in signature.chunk_by(|a, b| a == b) {
                    let Some(outcome) = values.outcomes.get(repeats[0] as usize) else {
                        continue;
                    };
                    let times = match repeats.len() {
                        1 => String::new(),
                        count => format!(", {count} times"),
                    };
                    lines.push(format!(
                        "{name}: {}: {}{times}",
                        outcome.location, outcome.text
                    ));
                }
            }
            _ => {}
        }
    }
    Ok(lines)
}

fn shared_by_values(set: &TestSet, labels: &Labels, member: u64) -> Vec<String> {
    let mut lines = Vec::new();
    let mut earlier_values = 0;
    for (parameter, value) in set.parameters.iter().zip(set.values_of(member)) {
        let label = labels.of_test[(earlier_values + value) as usize];
        let meaning = labels
            .meanings
            .get(label as usize)
            .map_or("", String::as_str);
        lines.extend(
            meaning
                .lines()
                .map(|line| format!("{}: {line}", parameter.name)),
        );
        earlier_values += parameter.values;
    }
    lines
}

fn list_routine(
    context: &Context,
    database: &Database,
    set: &TestSet,
    suite: &Suite,
) -> Result<Vec<ListedTest>> {
    let tests = Tests::load(database, set)?;
    // The tests of a sorted suite do not stand class by class.
    let by_classes = suite.rule.as_ref().filter(|rule| rule.order.is_none());
    let selection = by_classes.map(|rule| tests.select(rule)).transpose()?;
    let sequence: &dyn Sequence = match &selection {
        Some(selection) => {
            selection.check_runnable()?;
            selection
        }
        None => &*tests.sequence(suite)?,
    };
    database.check(suite.tests == sequence.size())?;

    if suite.tests > MAX_LISTED {
        let first = counted(MAX_LISTED, "test");
        context.warning(
            &format!("only the first {first} of `{}` are listed", set.routine),
            None,
        );
    }

    let mut listed = Vec::new();
    for position in 0..suite.tests.min(MAX_LISTED) {
        let class = match &selection {
            Some(selection) if suite.classes.is_some() => {
                let index = selection.class_at(position);
                Some(ClassId {
                    suite: suite.id.clone(),
                    index,
                })
            }
            _ => None,
        };
        let index = sequence.test(position);
        listed.push(ListedTest {
            routine: set.routine.clone(),
            scope: set.setting.scope,
            class,
            id: TestId {
                set: set.id.clone(),
                index,
            },
            summary: tests.summary(index)?,
        });
    }
    Ok(listed)
}
