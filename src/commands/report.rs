use super::write_output;
use crate::Context;
use crate::cli::StoredFlags;
use crate::engine::{caveats, gallery};
use repok_data::Database;
use repok_model::table::{TABLES, Table};
use repok_model::{Error, Result};
use repok_reports::summary::Basis;
use repok_reports::wide::{self, Long};
use repok_reports::{charts, page, paper, stryker, summary};
use std::path::{Path, PathBuf};

/// What a text report holds when no table is named.
const OVERVIEW: [&str; 5] = ["failures", "generation", "sizes", "scores", "notes"];

#[derive(clap::Args)]
pub struct Arguments {
    /// One table [default: an overview as text, all tables as JSON, and the thesis's as LaTeX and Markdown]
    #[arg(long, value_name = "T", value_parser = clap::builder::PossibleValuesParser::new(TABLES.into_iter().chain(wide::NAMES)))]
    table: Option<String>,
    /// What to write it as
    #[arg(long, default_value = "text")]
    format: Format,
    /// Write to this file, or for charts to this folder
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
    Markdown,
    Latex,
    /// One page that needs nothing else
    Html,
    /// The charts of that page, as files in the folder that -o names
    Svg,
    /// The JSON that Stryker's viewers read
    Stryker,
}

pub fn run(context: &Context, arguments: Arguments) -> Result<()> {
    let database = arguments.stored.open(context)?;
    let Some(text) = database.consistently(|| render(context, &database, &arguments))? else { return Ok(()) };
    match &arguments.output {
        Some(path) => write_output(path, &text)?,
        None => context.console.raw(&text),
    }
    Ok(())
}

/// `None` for the format that has a file for each chart.
fn render(context: &Context, database: &Database, arguments: &Arguments) -> Result<Option<String>> {
    let (filter, caveats) = (arguments.stored.filter(), caveats::warn(context, database, &arguments.stored)?);
    let stored = |name: &str| database.table(name, &filter);
    let long = || {
        Ok::<_, Error>(Long {
            generation: stored("generation")?,
            sizes: stored("sizes")?,
            scores: stored("scores")?,
            costs: stored("costs")?,
            held_out: stored("held_out")?,
            cells: stored("cells")?,
        })
    };
    let table = |name: &str| {
        if TABLES.contains(&name) { stored(name) } else { Ok(long()?.wide(name).unwrap_or_default()) }
    };
    let papers = || {
        let (long, mut cells) = (long()?, stored("cells")?);
        cells.rows.retain(|row| long.cells.text(row, "status") != "done");
        Ok::<_, Error>(Vec::from_iter(
            wide::NAMES
                .into_iter()
                .filter_map(|name| long.wide(name))
                .chain([cells])
                .filter(|table| !table.rows.is_empty()),
        ))
    };
    if (stored("generation")?.rows.is_empty() && stored("cells")?.rows.is_empty())
        || !filter.routines.is_empty()
    {
        crate::engine::stored::test_sets(database, &filter)?;
    }
    let format = if context.console.is_json() && matches!(arguments.format, Format::Text) {
        Format::Json
    } else {
        arguments.format
    };
    let text = match (format, arguments.table.as_deref()) {
        (Format::Html | Format::Svg | Format::Stryker, Some(_)) => {
            return Err(
                Error::usage("this format is a whole report, and no single table").help("leave out --table")
            );
        }
        (Format::Html, None) => page::page(&page::Contents {
            long: &long()?,
            basis: caveats::basis(database)?,
            caveats: caveats.clone(),
            notes: stored("notes")?,
            failures: gallery::failures(database, &filter)?,
            galleries: gallery::classes(database, &filter)?,
            files: gallery::files(database, &filter)?,
        })?,
        (Format::Svg, None) => {
            return write_charts(context, &long()?, arguments.output.as_deref()).map(|()| None);
        }
        (Format::Stryker, None) => {
            let files = gallery::files(database, &filter)?;
            if files.iter().all(|file| file.text.is_empty()) {
                return Err(Error::usage("no mutant with its source is stored")
                    .help("run `repok mutate`; an imported matrix has no source"));
            }
            format!("{}\n", stryker::report(&files))
        }
        (Format::Markdown, Some(name)) => paper::markdown(&table(name)?, false),
        (Format::Markdown, None) => {
            Vec::from_iter(papers()?.iter().map(|table| paper::markdown(table, true))).join("\n")
        }
        (Format::Latex, Some(name)) => paper::latex(&table(name)?),
        (Format::Latex, None) => paper::latex_document(&papers()?),
        (Format::Text, Some(name)) => {
            let part = |(title, part): &(String, Table)| {
                format!("{title}\n{}", repok_reports::text(part)).trim_start_matches('\n').to_string()
            };
            Vec::from_iter(wide::parts(&table(name)?).iter().map(part)).join("\n")
        }
        (Format::Csv, Some(name)) => repok_reports::csv(&table(name)?),
        (Format::Json, Some(name)) => format!("{}\n", repok_reports::json(&table(name)?)),
        (Format::Text, None) => {
            let tables = OVERVIEW.into_iter().map(table).collect::<Result<Vec<_>>>()?;
            let basis = caveats::basis(database)?;
            let filled = tables.iter().filter(|table| !table.rows.is_empty());
            filled.map(|table| overview(table, &basis)).collect::<Vec<_>>().join("\n")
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
    // A file outlives the warnings on the terminal.
    let warning = |caveat: &String| match format {
        Format::Markdown => format!("{}\n\n", paper::markdown_warning(caveat)),
        Format::Latex => format!("% Warning: {}.\n", caveat.replace(char::is_control, " ")),
        _ => String::new(),
    };
    Ok(Some(String::from_iter(caveats.iter().map(warning)) + &text))
}

fn write_charts(context: &Context, long: &Long, folder: Option<&Path>) -> Result<()> {
    let folder = folder
        .ok_or_else(|| Error::usage("each chart is a file of its own").help("name a folder with -o"))?;
    let (all, mut names) = (
        Vec::from_iter(charts::kills(&long.scores).into_iter().chain(charts::growth(&long.sizes))),
        Vec::new(),
    );
    for chart in &all {
        let words = Vec::from_iter(
            chart
                .title
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '_')
                .filter(|word| !word.is_empty()),
        );
        let name = format!("{}-{}", chart.kind, words.join("-").to_lowercase());
        let repeats = names.iter().filter(|own| **own == name).count();
        write_output(
            &folder.join(if repeats == 0 {
                format!("{name}.svg")
            } else {
                format!("{name}-{}.svg", repeats + 1)
            }),
            &chart.svg(),
        )?;
        names.push(name);
    }
    let lack = if all.is_empty() { ". A chart needs scored reduced suites, or several scopes" } else { "" };
    context.console.say(&format!(
        "Wrote {} to {}{lack}",
        repok_model::counted(all.len() as u64, "chart"),
        super::shell_word(folder)
    ));
    Ok(())
}

fn overview(table: &Table, basis: &Basis) -> String {
    if table.name == "scores" {
        return summary::compare(table, basis)
            .iter()
            .map(|comparison| format!("scores of {}\n{}\n", comparison.title, comparison.text()))
            .collect::<Vec<_>>()
            .join("\n");
    }
    let columns: Vec<&str> =
        table.columns.iter().map(String::as_str).filter(|column| !column.ends_with("_id")).collect();
    format!("{}\n{}", table.name, repok_reports::text(&table.only(&columns)))
}
