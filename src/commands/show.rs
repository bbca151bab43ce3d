use super::rows_with;
use crate::Session;
use crate::cli::StoredFlags;
use repok_data::Database;
use repok_engine::stored::{self, Tests};
use repok_model::criterion::Aspect;
use repok_model::id::{ClassId, TestId};
use repok_model::suite::{Filter, PRECONDITION, Sequence, Suite, TestSet};
use repok_model::table::Table;
use repok_model::{Error, Result, counted};
use serde_json::json;

/// The most tests that are listed of a suite, and shown of a class.
const LISTED: u64 = 10_000;
const SHOWN: usize = 3;

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    what: What,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(clap::Args)]
#[group(required = true, multiple = false)]
struct What {
    /// A test's input, and what is known of it
    #[arg(long, value_name = "ID")]
    test: Option<TestId>,
    /// A mutant's change, and its verdicts
    #[arg(long, value_name = "ID")]
    mutant: Option<String>,
    /// What the tests of a class share, and those that are kept
    #[arg(long, value_name = "ID")]
    class: Option<ClassId>,
    /// The tests of a suite, with their ids and those of their classes
    #[arg(long, value_name = "NAME")]
    suite: Option<String>,
}

pub fn run(context: &Session, Arguments { what, stored }: Arguments) -> Result<()> {
    let database = stored.open(context)?;
    repok_engine::caveats::warn(context, &database, &stored.options())?;
    what.test
        .iter()
        .try_for_each(|id| test(context, &database, id))?;
    what.mutant
        .iter()
        .try_for_each(|id| mutant(context, &database, id))?;
    what.class
        .iter()
        .try_for_each(|id| class(context, &database, id))?;
    what.suite
        .iter()
        .try_for_each(|name| suite(context, &database, &stored.filter(), name))
}

pub fn find_test(database: &Database, id: &TestId) -> Result<TestSet> {
    let unknown = || {
        Error::usage(format!("there is no test {id}"))
            .help("`repok show --suite NAME` lists the ids of a suite's tests")
    };
    let set = database
        .test_sets(&Filter::default())?
        .into_iter()
        .find(|set| set.id == id.set && set.product() > Some(id.index))
        .ok_or_else(unknown)?;
    let is_rejected = database
        .labels(&set)?
        .get(PRECONDITION)
        .is_some_and(|labels| labels.of(id.index) == 0)
        || database
            .members(&set)?
            .is_some_and(|members| !members.contains(&id.index));
    if is_rejected { Err(unknown()) } else { Ok(set) }
}

fn test(context: &Session, database: &Database, id: &TestId) -> Result<()> {
    let tests = Tests::load(database, &find_test(database, id)?)?;
    let (inputs, result) = (
        tests.inputs(id.index)?,
        database.results(&id.set)?.remove(&id.index),
    );
    let failures = rows_with(database, "failures", "test", [id])?;
    let failure = failures
        .rows
        .first()
        .map(|row| failures.cell(row, "failure").to_string());
    let conditions = rows_with(database, "conditions", "test", [id])?;
    let condition = conditions
        .rows
        .first()
        .map(|row| conditions.text(row, "condition"));
    let known: String = result
        .iter()
        .map(|text| format!("\ngave: {text}"))
        .chain(
            condition
                .iter()
                .map(|text| format!("\npath condition: {text}")),
        )
        .chain(failure.iter().map(|text| format!("\nfails: it {text}")))
        .collect();
    let values: serde_json::Map<_, _> = inputs
        .iter()
        .map(|(name, doc)| (name.to_string(), doc.flat().into()))
        .collect();
    let fields = json!({ "test": id.to_string(), "routine": tests.set.routine, "inputs": values, "result": result, "failure": failure, "condition": condition });
    context.console.result(
        "test",
        &format!(
            "test {id}: {}\n{}{known}",
            stored::describe(&tests.set),
            tests.listing(id.index)?
        ),
        fields,
    );
    Ok(())
}

fn mutant(context: &Session, database: &Database, id: &str) -> Result<()> {
    let mutants = rows_with(database, "mutants", "id", [id])?;
    let row = mutants.rows.first().ok_or_else(|| {
        Error::usage(format!("there is no mutant `{id}`"))
            .help("`repok report --table mutants` lists those that were scored")
    })?;
    let cell = |column| mutants.cell(row, column).to_string();
    let marked = |mark: char, column| {
        cell(column)
            .lines()
            .map(|line| format!("\n{mark} {line}"))
            .collect::<String>()
    };
    let (place, change) = (
        format!("{}:{}:{}", cell("file"), cell("line"), cell("column")),
        marked('-', "original") + &marked('+', "replacement"),
    );
    let text = format!(
        "mutant {id}: {} in `{}`, {}\n  --> {place}{change}\n",
        cell("operator"),
        cell("function"),
        cell("status")
    );
    context
        .console
        .result("mutant", &text, repok_reports::json(&mutants)[0].take());
    context.console.table(
        &rows_with(database, "verdicts", "mutant", [id])?,
        &["routine", "scope", "suite", "oracle", "status", "test"],
    );
    Ok(())
}

fn class(context: &Session, database: &Database, id: &ClassId) -> Result<()> {
    let unknown = || {
        Error::usage(format!("there is no class {id}"))
            .help("`repok show --suite NAME` lists the ids of a suite's classes")
    };
    let owner = database.test_set_of(&id.suite)?;
    let set = database
        .test_sets(&Filter::default())?
        .into_iter()
        .find(|set| Some(&set.id) == owner.as_ref())
        .ok_or_else(unknown)?;
    let suite = database
        .suites(&set.id)?
        .into_iter()
        .find(|suite| suite.id == id.suite && suite.classes > Some(id.index));
    let Some(Suite {
        rule: Some(rule),
        name,
        ..
    }) = suite
    else {
        return Err(unknown());
    };
    let tests = Tests::load(database, &set)?;
    let selection = tests.select(&rule)?;
    let (size, member) = (
        selection.classes.size(id.index),
        selection.classes.member(id.index, 0),
    );
    let shared = rule
        .criterion
        .0
        .iter()
        .map(|aspect| shared(database, &tests, aspect, member))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let kept: Vec<TestId> = selection
        .kept(id.index)
        .take(SHOWN)
        .map(|index| TestId {
            set: set.id.clone(),
            index,
        })
        .collect();
    let mut text = format!(
        "class {id} of the suite `{name}` for {}: {}",
        stored::describe(&set),
        counted(size, "test")
    );
    text.extend(shared.iter().map(|line| format!("\n  {line}")));
    for test in &kept {
        text += &format!("\nkept test {test}:\n{}", tests.listing(test.index)?);
    }
    let kept: Vec<String> = kept.iter().map(TestId::to_string).collect();
    context.console.result("class", &text, json!({ "class": id.to_string(), "suite": name, "routine": set.routine, "tests": size, "shared": shared, "kept": kept }));
    Ok(())
}

/// What all tests of a member's class share in one aspect, as lines.
fn shared(database: &Database, tests: &Tests, aspect: &Aspect, member: u64) -> Result<Vec<String>> {
    if let Some(labels) = tests.labels.get(&aspect.to_string()) {
        let meaning = labels.meanings.get(labels.of(member) as usize);
        return Ok(meaning
            .iter()
            .flat_map(|meaning| meaning.lines())
            .map(String::from)
            .collect());
    }
    if *aspect == Aspect::Order {
        return Ok(vec![
            "they are equal but for a renaming of keys that keeps their order".into(),
        ]);
    }
    let mut lines = Vec::new();
    for ((value, values), (name, input)) in tests
        .set
        .values_of(member)
        .into_iter()
        .zip(&tests.generations)
        .zip(tests.inputs(member)?)
    {
        match aspect {
            Aspect::Args if !values.checked => lines.push(format!("{name} = {}", input.flat())),
            Aspect::Checker(view) if values.checked => {
                let traces = database.traces(values)?;
                let signature = repok_reducer::signature(
                    *view,
                    &traces.distinct[traces.of_value[value as usize] as usize],
                    &values.outcomes,
                );
                for run in signature.chunk_by(|a, b| a == b) {
                    let times = if run.len() > 1 {
                        format!(", {} times", run.len())
                    } else {
                        String::new()
                    };
                    lines.extend(values.outcomes.get(run[0] as usize).map(|outcome| {
                        format!("{name}: {}: {}{times}", outcome.location, outcome.text)
                    }));
                }
            }
            _ => {}
        }
    }
    Ok(lines)
}

fn suite(context: &Session, database: &Database, filter: &Filter, name: &str) -> Result<()> {
    let mut table = Table::new("tests", &["routine", "scope", "class", "test", "input"]);
    for (set, suites) in stored::named_suites(
        database,
        stored::test_sets(database, filter)?,
        &[name.into()],
    )? {
        let (tests, suite) = (Tests::load(database, &set)?, &suites[0]);
        let (selection, all) = (
            suite
                .rule
                .as_ref()
                .map(|rule| tests.select(rule))
                .transpose()?,
            tests.all(),
        );
        selection
            .iter()
            .try_for_each(|selection| selection.check_runnable())?;
        database.check(suite.tests == selection.as_ref().map_or(all.size(), Sequence::size))?;
        if suite.tests > LISTED {
            context.console.warning(
                &format!(
                    "only the first {} of `{}` are listed",
                    counted(LISTED, "test"),
                    set.routine
                ),
                None,
            );
        }
        for position in 0..suite.tests.min(LISTED) {
            let index = selection
                .as_ref()
                .map_or_else(|| all.test(position), |selection| selection.test(position));
            let class = selection
                .as_ref()
                .zip(suite.classes)
                .map(|(selection, _)| ClassId {
                    suite: suite.id.clone(),
                    index: selection.class_at(position).0,
                });
            let (test, input) = (
                TestId {
                    set: set.id.clone(),
                    index,
                }
                .to_string(),
                tests.summary(index)?,
            );
            table.rows.push(vec![
                set.routine.clone().into(),
                u64::from(set.setting.scope).into(),
                class.map(|id| id.to_string()).into(),
                test.into(),
                input.into(),
            ]);
        }
    }
    context.console.table(&table, &[]);
    Ok(())
}
