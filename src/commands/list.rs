use crate::Session;
use crate::cli::SubjectFlags;
use repok_engine::own::{Crates, Own};
use repok_engine::plan::Plan;
use repok_generator::subject::NO_SUBJECT;
use repok_model::Result;
use repok_model::mutant::Mutant;
use repok_model::table::Table;
use repok_source::scaffold::Editor;
use repok_source::ty::Style;
use std::collections::BTreeSet;

#[derive(clap::Args)]
pub struct Arguments {
    /// List the mutants of the routines and of the functions that they name. Some will not compile
    #[arg(long)]
    mutants: bool,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(context: &Session, arguments: Arguments) -> Result<()> {
    let plans = match Plan::from_flags(context, &arguments.subject.options()) {
        // A crate with no subject still has the mutants that its own tests judge.
        Err(error) if arguments.mutants && error.message.starts_with(NO_SUBJECT) => {
            let own = Own::open(
                context,
                &arguments.subject.cargo.origin(),
                Default::default(),
            )?;
            context
                .console
                .table(&table_of(Crates::read(context, &own)?.list()), &[]);
            return Ok(());
        }
        plans => plans?,
    };
    context.console.table(
        &if arguments.mutants {
            mutants(&plans)
        } else {
            subjects(&plans)
        },
        &[],
    );
    Ok(())
}

fn subjects(plans: &[Plan]) -> Table {
    let mut table = Table::new("subjects", &["subject", "kind", "name", "detail"]);
    for Plan {
        name: subject_name,
        krate,
        subject,
        ..
    } in plans
    {
        let mut add = |kind: &str, name: &str, detail: String| {
            table.rows.push(vec![
                subject_name.as_str().into(),
                kind.into(),
                name.into(),
                detail.into(),
            ])
        };
        let written = |input: usize| krate.write(&subject.inputs[input].ty, Style::Short);
        for (number, input) in subject.inputs.iter().enumerate().filter(|(number, input)| {
            !input.checkers.is_empty() && !subject.shortcuts.owns(*number)
        }) {
            add("type", &written(number), String::new());
            for checker in input
                .checkers
                .iter()
                .map(|&checker| &subject.checkers[checker])
            {
                let place = checker.closure.is_none().then(|| {
                    krate
                        .location(&krate[checker.function].declared)
                        .to_string()
                });
                add("checker", &checker.name, place.unwrap_or_default());
            }
        }
        for routine in &subject.routines {
            let parameters: Vec<String> = routine
                .parameters
                .iter()
                .map(|each| {
                    format!(
                        "{}: {}{}",
                        each.name,
                        each.passing.prefix(),
                        written(each.input)
                    )
                })
                .collect();
            add(
                "routine",
                &routine.name,
                format!(
                    "({}){}",
                    parameters.join(", "),
                    if routine.may_panic { ", may panic" } else { "" }
                ),
            );
        }
        subject
            .skipped
            .iter()
            .for_each(|(routine, why)| add("skipped", routine, why.clone()));
    }
    table
}

fn mutants(plans: &[Plan]) -> Table {
    let (mut seen, mut all) = (BTreeSet::new(), Vec::new());
    for Plan { krate, subject, .. } in plans {
        let checkers = subject.checker_functions();
        let functions = subject
            .routines
            .iter()
            .flat_map(|routine| krate.named_by(routine.function, &checkers))
            .collect();
        let seeded = repok_mutator::seed(&mut Editor::new(krate), &functions, &checkers)
            .into_iter()
            .map(|seeded| seeded.mutant);
        all.extend(seeded.filter(|mutant| seen.insert(mutant.id.clone())));
    }
    table_of(all)
}

pub fn table_of(mutants: Vec<Mutant>) -> Table {
    let mut table = Table::new(
        "mutants",
        &[
            "id",
            "file",
            "line",
            "column",
            "function",
            "operator",
            "original",
            "replacement",
        ],
    );
    for Mutant {
        id,
        location,
        function,
        operator,
        original,
        replacement,
    } in mutants
    {
        let (line, column) = (
            u64::from(location.line).into(),
            u64::from(location.column).into(),
        );
        table.rows.push(vec![
            id.0.into(),
            location.file.into(),
            line,
            column,
            function.into(),
            operator.into(),
            original.into(),
            replacement.into(),
        ]);
    }
    table
}
