//! `repok list`: lists what would be tested and what skipped, or the mutants.

use crate::console::Console;
use crate::flags::SubjectFlags;
use repok_engine::Context;
use repok_engine::jobs::list::{self, Listed};
use repok_model::Result;
use repok_model::mutant::Mutant;
use repok_model::table::Table;

#[derive(clap::Args)]
pub struct Arguments {
    /// List the mutants of the routines and of the functions that they name. Some will not compile
    #[arg(long)]
    mutants: bool,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = arguments.subject.options();
    let table = if arguments.mutants {
        mutants_table(list::mutants(context, &options)?)
    } else {
        subjects_table(&list::subjects(context, &options)?)
    };
    console.table(&table);
    Ok(())
}

pub fn mutants_table(mutants: Vec<Mutant>) -> Table {
    let columns = [
        "id",
        "file",
        "line",
        "column",
        "function",
        "operator",
        "original",
        "replacement",
    ];
    let mut table = Table::new("mutants", &columns);
    for mutant in mutants {
        table.rows.push(vec![
            mutant.id.0.into(),
            mutant.location.file.into(),
            u64::from(mutant.location.line).into(),
            u64::from(mutant.location.column).into(),
            mutant.function.into(),
            mutant.operator.into(),
            mutant.original.into(),
            mutant.replacement.into(),
        ]);
    }
    table
}

fn subjects_table(subjects: &[Listed]) -> Table {
    let mut table = Table::new("subjects", &["subject", "kind", "name", "detail"]);
    for subject in subjects {
        let mut add = |kind: &str, name: &str, detail: &str| {
            table
                .rows
                .push([&subject.name, kind, name, detail].map(Into::into).to_vec());
        };

        for ty in &subject.types {
            add("type", &ty.name, "");
            for checker in &ty.checkers {
                let place = checker.location.as_ref().map(ToString::to_string);
                add("checker", &checker.name, &place.unwrap_or_default());
            }
        }
        for routine in &subject.routines {
            let parameters = routine.parameters.join(", ");
            let panics = if routine.may_panic { ", may panic" } else { "" };
            add("routine", &routine.name, &format!("({parameters}){panics}"));
        }
        for skipped in &subject.skipped {
            add("skipped", &skipped.routine, &skipped.reason);
        }
    }
    table
}
