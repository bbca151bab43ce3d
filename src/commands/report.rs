use super::write_output;
use crate::Context;
use crate::cli::StoredFlags;
use repok_model::table::{TABLES, Table};
use repok_model::{Error, Result};
use repok_reports::summary;
use std::path::PathBuf;

/// What a text report holds when no table is named.
const OVERVIEW: [&str; 5] = ["failures", "generation", "sizes", "scores", "notes"];

#[derive(clap::Args)]
pub struct Arguments {
    /// One table [default: an overview as text, and all tables as JSON]
    #[arg(long, value_name = "T", value_parser = TABLES)]
    table: Option<String>,
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    stored: StoredFlags,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Csv,
    Json,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let (database, filter) = (arguments.stored.open()?, arguments.stored.filter());
    let table = |name: &str| database.table(name, &filter);
    if table("generation")?.rows.is_empty() || !filter.routines.is_empty() {
        crate::engine::stored::test_sets(&database, &filter)?;
    }
    let format = if context.console.is_json() && matches!(arguments.format, Format::Text) {
        Format::Json
    } else {
        arguments.format
    };
    let text = match (format, arguments.table.as_deref()) {
        (Format::Text, Some(name)) => repok_reports::text(&table(name)?),
        (Format::Csv, Some(name)) => repok_reports::csv(&table(name)?),
        (Format::Json, Some(name)) => format!("{}\n", repok_reports::json(&table(name)?)),
        (Format::Text, None) => {
            let tables = OVERVIEW.into_iter().map(table).collect::<Result<Vec<_>>>()?;
            tables.iter().filter(|table| !table.rows.is_empty()).map(overview).collect::<Vec<_>>().join("\n")
        }
        (Format::Csv, None) => {
            return Err(Error::usage("a CSV file holds one table")
                .help(format!("name it with --table: {}", TABLES.join(", "))));
        }
        (Format::Json, None) => {
            let tables = TABLES
                .into_iter()
                .map(|name| Ok((name.to_string(), repok_reports::json(&table(name)?))))
                .collect::<Result<_>>()?;
            format!("{}\n", serde_json::Value::Object(tables))
        }
    };
    match &arguments.output {
        Some(path) => write_output(path, &text)?,
        None => context.console.raw(&text),
    }
    Ok(())
}

fn overview(table: &Table) -> String {
    if table.name == "scores" {
        return summary::compare(table)
            .iter()
            .map(|comparison| format!("scores of {}\n{}\n", comparison.title, comparison.text()))
            .collect::<Vec<_>>()
            .join("\n");
    }
    let columns: Vec<&str> =
        table.columns.iter().map(String::as_str).filter(|column| !column.ends_with("_id")).collect();
    format!("{}\n{}", table.name, repok_reports::text(&table.only(&columns)))
}

/// Prints rows of the `scores` table: as they are for programs, and as comparisons for people.
pub fn print_scores(context: &Context, scores: &Table) {
    if context.console.is_json() {
        context.console.table(scores, &[]);
    }
    for comparison in summary::compare(scores) {
        context.console.heading(&comparison.title);
        context.console.result(
            "comparison",
            &comparison.text(),
            serde_json::json!({ "title": comparison.title, "best": comparison.best }),
        );
    }
}
