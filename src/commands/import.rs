use super::rows_with;
use crate::Session;
use crate::cli::SubjectFlags;
use repok_engine::exchange::Import;
use repok_engine::trust::{self, Trust};
use repok_model::Result;
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Arguments {
    /// The database, which is created if it is missing
    #[arg(value_name = "DB")]
    database: PathBuf,
    /// JSON Lines or CSV: tests as values, decision traces, or a kill matrix
    #[arg(value_name = "FILE")]
    file: PathBuf,
    /// The suite's name [default: the one in the file, or else `full`]
    #[arg(long, value_parser = clap::builder::NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Replace other tests that were imported under that name
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    subject: SubjectFlags,
}

pub fn run(
    context: &Session,
    Arguments {
        database: path,
        file,
        name,
        replace,
        subject,
    }: Arguments,
) -> Result<()> {
    let mut origin = subject.cargo.origin();
    let sets = if !path.exists() {
        Vec::new()
    } else {
        context.write(&path)?.test_sets(&Default::default())?
    };
    // A crate that the user has not named is taken from the database only if that was made there.
    let trust = Trust::of(origin.manifest_path.is_some(), false);
    if let Some(set) = sets
        .iter()
        .find(|set| set.has_routine() && trust::allowed(&set.recipe, trust).is_ok())
    {
        let whereabouts = subject.cargo.whereabouts(Some(&path));
        origin = whereabouts.overriding(&set.recipe.origin);
        whereabouts.announce(context, &origin);
    }
    let import = Import {
        context,
        path: &file,
        origin,
        settings: subject.settings(),
        name,
        replaces: replace,
    };
    let (database, suites) = import.run(|| context.write(&path))?;
    let sizes = rows_with(
        database,
        "sizes",
        "suite_id",
        suites.iter().map(|suite| &suite.id),
    )?;
    context
        .console
        .table(&sizes, &["subject", "routine", "method", "suite", "tests"]);
    Ok(())
}
