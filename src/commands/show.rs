//! `repok show`: shows one test, mutant or class, or lists the tests of a suite.

use crate::console::Console;
use crate::flags::StoredFlags;
use repok_engine::Context;
use repok_engine::jobs::show::{self, ClassDetails, ListedTest, MutantDetails, TestDetails};
use repok_engine::stored::describe;
use repok_model::id::{ClassId, TestId};
use repok_model::table::Table;
use repok_model::{Result, counted};
use serde_json::{Map, json};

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

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = arguments.stored.options();
    let what = arguments.what;

    if let Some(id) = &what.test {
        print_test(console, id, show::test(context, &options, id)?);
    } else if let Some(id) = &what.mutant {
        print_mutant(console, id, &show::mutant(context, &options, id)?);
    } else if let Some(id) = &what.class {
        print_class(console, id, &show::class(context, &options, id)?);
    } else if let Some(name) = &what.suite {
        print_suite(console, show::suite(context, &options, name)?);
    }
    Ok(())
}

fn print_test(console: Console, id: &TestId, test: TestDetails) {
    let mut text = format!("test {id}: {}\n{}", describe(&test.set), test.listing);
    if let Some(result) = &test.result {
        text += &format!("\ngave: {result}");
    }
    if let Some(condition) = &test.condition {
        text += &format!("\npath condition: {condition}");
    }
    if let Some(failure) = &test.failure {
        text += &format!("\nfails: it {failure}");
    }

    let inputs: Map<_, _> = test
        .inputs
        .into_iter()
        .map(|(name, value)| (name, value.into()))
        .collect();
    let fields = json!({
        "test": id.to_string(),
        "routine": test.set.routine,
        "inputs": inputs,
        "result": test.result,
        "failure": test.failure,
        "condition": test.condition,
    });
    console.result("test", &text, fields);
}

fn print_mutant(console: Console, id: &str, details: &MutantDetails) {
    let MutantDetails { mutant, verdicts } = details;
    let cell = |column| mutant.text(&mutant.rows[0], column);

    let mut text = format!(
        "mutant {id}: {} in `{}`, {}\n",
        cell("operator"),
        cell("function"),
        cell("status")
    );
    text += &format!(
        "  --> {}:{}:{}\n",
        cell("file"),
        cell("line"),
        cell("column")
    );
    for (mark, column) in [('-', "original"), ('+', "replacement")] {
        for line in cell(column).lines() {
            text += &format!("{mark} {line}\n");
        }
    }

    console.result("mutant", &text, repok_reports::json(mutant)[0].take());
    console.narrow_table(
        verdicts,
        &["routine", "scope", "suite", "oracle", "status", "test"],
    );
}

fn print_class(console: Console, id: &ClassId, class: &ClassDetails) {
    let mut text = format!(
        "class {id} of the suite `{}` for {}: {}",
        class.suite,
        describe(&class.set),
        counted(class.tests, "test")
    );
    for line in &class.shared {
        text += &format!("\n  {line}");
    }
    for test in &class.kept {
        text += &format!("\nkept test {}:\n{}", test.id, test.listing);
    }

    let kept: Vec<String> = class.kept.iter().map(|test| test.id.to_string()).collect();
    let fields = json!({
        "class": id.to_string(),
        "suite": class.suite,
        "routine": class.set.routine,
        "tests": class.tests,
        "shared": class.shared,
        "kept": kept,
    });
    console.result("class", &text, fields);
}

fn print_suite(console: Console, tests: Vec<ListedTest>) {
    let mut table = Table::new("tests", &["routine", "scope", "class", "test", "input"]);
    for test in tests {
        table.rows.push(vec![
            test.routine.into(),
            u64::from(test.scope).into(),
            test.class.map(|id| id.to_string()).into(),
            test.id.to_string().into(),
            test.summary.into(),
        ]);
    }
    console.table(&table);
}
