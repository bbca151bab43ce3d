//! `repok report`: prints the tables of a database, or a whole report.

mod gallery;

use crate::console::Console;
use crate::flags::StoredFlags;
use clap::builder::PossibleValuesParser;
use repok_data::Database;
use repok_engine::options::StoredOptions;
use repok_engine::output::write_output;
use repok_engine::shell::shell_word;
use repok_engine::tables::rows_where;
use repok_engine::{Context, caveats};
use repok_model::cargo::CARGO;
use repok_model::suite::{DRAWN, Filter};
use repok_model::table::{TABLES, Table};
use repok_model::{Error, Result};
use repok_reports::crate_tests::{self, CrateScore};
use repok_reports::summary::Basis;
use repok_reports::wide::{self, LongTables};
use repok_reports::{charts, page, paper, pull_request, sarif, stryker, summary};
use std::collections::HashMap;
use std::path::{Path, PathBuf};

/// What a text report holds when no table is named.
const OVERVIEW: [&str; 6] = [
    "failures",
    "suspicions",
    "generation",
    "sizes",
    "scores",
    "notes",
];

#[derive(clap::Args)]
pub struct Arguments {
    /// One table [default: an overview as text, all tables as JSON, and the thesis's as LaTeX and
    /// Markdown]
    #[arg(long, value_name = "T", value_parser = table_names())]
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
    /// Findings and live mutants, for code scanning
    Sarif,
}

pub fn run(context: &Context, console: Console, arguments: Arguments) -> Result<()> {
    let options = arguments.stored.options();
    let database = options.open(context)?;
    let output = arguments.output.as_deref();
    let format = match arguments.format {
        Format::Text if console.is_json() => Format::Json,
        format => format,
    };

    // Another repok may be writing, and the tables of one report must agree.
    let rendered = database.consistently(|| {
        let report = Report::new(context, &database, &options)?;
        render(&report, format, arguments.table.as_deref())
    })?;

    match (rendered, output) {
        (Rendered::Charts(long), folder) => write_charts(console, &long, folder)?,
        (Rendered::Text(text), Some(file)) => write_output(file, &text)?,
        (Rendered::Text(text), None) => console.raw(&text),
    }
    Ok(())
}

/// The summary of a crate's own tests for a pull request. It is empty if those have no score.
pub fn pull_request_summary(database: &Database) -> Result<String> {
    let report = Report {
        database,
        filter: Filter::default(),
        caveats: Vec::new(),
    };
    Ok(pull_request::summary(
        &report.crate_scores(&report.table("scores")?)?,
    ))
}

fn table_names() -> PossibleValuesParser {
    PossibleValuesParser::new(TABLES.into_iter().chain(wide::NAMES))
}

enum Rendered {
    Text(String),
    /// The tables to draw, with a file for each chart.
    Charts(Box<LongTables>),
}

fn render(report: &Report, format: Format, table: Option<&str>) -> Result<Rendered> {
    let text = match (format, table) {
        (Format::Html | Format::Svg | Format::Stryker | Format::Sarif, Some(_)) => {
            return Err(
                Error::usage("this format is a whole report, and no single table")
                    .help("leave out --table"),
            );
        }
        (Format::Csv, None) => {
            return Err(Error::usage("a CSV file holds one table")
                .help(format!("name it with --table: {}", TABLES.join(", "))));
        }
        (Format::Svg, None) => return Ok(Rendered::Charts(Box::new(report.long()?))),

        (Format::Text, None) => report.text()?,
        (Format::Json, None) => report.json()?,
        (Format::Markdown, None) => report.markdown()?,
        (Format::Latex, None) => paper::latex_document(&thesis_tables(&report.long()?)),
        (Format::Html, None) => report.html()?,
        (Format::Stryker, None) => report.stryker()?,
        (Format::Sarif, None) => report.sarif()?,

        (Format::Text, Some(name)) => text_table(&report.table(name)?),
        (Format::Csv, Some(name)) => repok_reports::csv(&report.table(name)?),
        (Format::Json, Some(name)) => format!("{}\n", repok_reports::json(&report.table(name)?)),
        (Format::Markdown, Some(name)) => {
            paper::markdown(&report.table(name)?, paper::Captions::OnParts)
        }
        (Format::Latex, Some(name)) => paper::latex(&report.table(name)?),
    };

    // A file outlives the warnings on the terminal.
    let warning = |caveat: &String| match format {
        Format::Markdown => format!("{}\n\n", paper::markdown_warning(caveat)),
        Format::Latex => format!("% Warning: {}.\n", caveat.replace(char::is_control, " ")),
        _ => String::new(),
    };
    let warnings: String = report.caveats.iter().map(warning).collect();
    Ok(Rendered::Text(warnings + &text))
}

/// The part of a database that a report is about.
struct Report<'a> {
    database: &'a Database,
    filter: Filter,
    caveats: Vec<String>,
}

impl<'a> Report<'a> {
    fn new(
        context: &Context,
        database: &'a Database,
        options: &StoredOptions,
    ) -> Result<Report<'a>> {
        let report = Report {
            database,
            filter: options.filter.clone(),
            caveats: caveats::warn(context, database, options)?,
        };
        report.check_not_empty()?;
        Ok(report)
    }

    /// Values, a study's cells or the reasons for skipping functions are worth a report without any
    /// tests, unless a routine was asked for.
    fn check_not_empty(&self) -> Result<()> {
        let mut has_only_tests = true;
        for name in ["generation", "cells", "routines"] {
            has_only_tests &= self.table(name)?.rows.is_empty();
        }
        if has_only_tests || !self.filter.routines.is_empty() {
            repok_engine::stored::test_sets(self.database, &self.filter)?;
        }
        Ok(())
    }

    fn table(&self, name: &str) -> Result<Table> {
        if TABLES.contains(&name) {
            self.database.table(name, &self.filter)
        } else {
            Ok(self.long()?.wide(name).unwrap_or_default())
        }
    }

    fn long(&self) -> Result<LongTables> {
        Ok(LongTables {
            generation: self.table("generation")?,
            sizes: self.table("sizes")?,
            scores: self.table("scores")?,
            costs: self.table("costs")?,
            held_out: self.table("held_out")?,
            cells: self.table("cells")?,
        })
    }

    /// What limits the conclusions that may be drawn from the scores.
    fn basis(&self) -> Result<Basis> {
        Ok(Basis {
            unfinished: self.database.unfinished_subjects()?,
            suites: caveats::suites_as_they_stand(self.database)?,
        })
    }

    fn text(&self) -> Result<String> {
        let basis = self.basis()?;

        let mut sections = Vec::new();
        for name in OVERVIEW {
            let table = self.table(name)?;
            if !table.rows.is_empty() {
                sections.push(overview(&table, &basis));
            }
        }
        Ok(sections.join("\n"))
    }

    fn json(&self) -> Result<String> {
        let mut tables = serde_json::Map::new();
        for name in TABLES {
            tables.insert(name.into(), repok_reports::json(&self.table(name)?));
        }
        Ok(format!("{}\n", serde_json::Value::Object(tables)))
    }

    /// A summary of a crate's own tests if they were scored, and the thesis's tables if there is
    /// anything else.
    fn markdown(&self) -> Result<String> {
        let long = self.long()?;
        let crates = self.crate_scores(&long.scores)?;
        let has_other_tests = long
            .sizes
            .rows
            .iter()
            .any(|row| ![CARGO, DRAWN].contains(&long.sizes.text(row, "method").as_str()));

        let mut sections = Vec::new();
        if !crates.is_empty() {
            sections.push(pull_request::summary(&crates));
        }
        if crates.is_empty() || has_other_tests || !long.generation.rows.is_empty() {
            sections.extend(
                thesis_tables(&long)
                    .iter()
                    .map(|table| paper::markdown(table, paper::Captions::Always)),
            );
        }
        Ok(sections.join("\n"))
    }

    fn html(&self) -> Result<String> {
        let Report {
            database,
            filter,
            caveats,
        } = self;
        let long = self.long()?;
        let is_incomplete = !database.unfinished()?.is_empty()
            || database.shard()?.is_some()
            || database.partly_scored()?.is_some();

        page::page(&page::Contents {
            long: &long,
            basis: self.basis()?,
            database: shell_word(database.path()),
            caveats: caveats.clone(),
            is_incomplete,
            notes: self.table("notes")?,
            failures: gallery::findings(database, filter, "failures")?,
            suspicions: gallery::findings(database, filter, "suspicions")?,
            routines: self.table("routines")?,
            crates: self.crate_scores(&long.scores)?,
            galleries: gallery::classes(database, filter)?,
            files: gallery::files(database, filter)?,
        })
    }

    fn stryker(&self) -> Result<String> {
        let files = gallery::files(self.database, &self.filter)?;
        if files.iter().all(|file| file.text.is_empty()) {
            return Err(Error::usage("no mutant with its source is stored")
                .help("run `repok mutate`; an imported matrix has no source"));
        }
        Ok(format!("{}\n", stryker::report(&files)))
    }

    fn sarif(&self) -> Result<String> {
        let crates = self.crate_scores(&self.table("scores")?)?;
        let log = sarif::report(
            &crates,
            &self.table("failures")?,
            &self.table("suspicions")?,
        );
        Ok(format!("{log:#}\n"))
    }

    fn crate_scores(&self, scores: &Table) -> Result<Vec<CrateScore>> {
        // A study has too many verdicts to read them for nothing.
        if !crate_tests::are_scored(scores) {
            return Ok(Vec::new());
        }
        let files = self.database.judged_files(&self.filter)?;
        Ok(crate_tests::scores(
            scores,
            &self.table("verdicts")?,
            &self.table("survivors")?,
            &files,
        ))
    }
}

/// Those that have rows, and then the cells of a study that did not come to their end.
fn thesis_tables(long: &LongTables) -> Vec<Table> {
    let undone = rows_where(&long.cells, |row| long.cells.text(row, "status") != "done");

    let wide = wide::NAMES.into_iter().filter_map(|name| long.wide(name));
    wide.chain([undone])
        .filter(|table| !table.rows.is_empty())
        .collect()
}

fn text_table(table: &Table) -> String {
    let mut parts = Vec::new();
    for wide::Titled { title, part } in wide::parts(table) {
        let text = repok_reports::text(&part);
        parts.push(if title.is_empty() {
            text
        } else {
            format!("{title}\n{text}")
        });
    }
    parts.join("\n")
}

fn write_charts(console: Console, long: &LongTables, folder: Option<&Path>) -> Result<()> {
    let folder = folder.ok_or_else(|| {
        Error::usage("each chart is a file of its own").help("name a folder with -o")
    })?;

    let charts = charts::all(long);
    let mut uses: HashMap<String, u32> = HashMap::new();
    for chart in &charts {
        // Different titles can give the same stem.
        let stem = chart.file_stem();
        let count = uses.entry(stem.clone()).or_default();
        *count += 1;

        let name = if *count == 1 {
            format!("{stem}.svg")
        } else {
            format!("{stem}-{count}.svg")
        };
        write_output(&folder.join(name), &chart.svg())?;
    }

    let count = repok_model::counted(charts.len() as u64, "chart");
    let lack = if charts.is_empty() {
        ". A chart needs scored reduced suites, or several scopes"
    } else {
        ""
    };
    console.say(&format!("Wrote {count} to {}{lack}", shell_word(folder)));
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
    let columns: Vec<&str> = table
        .columns
        .iter()
        .map(String::as_str)
        .filter(|column| !column.ends_with("_id"))
        .collect();
    format!(
        "{}\n{}",
        table.name,
        repok_reports::text(&table.only(&columns))
    )
}
