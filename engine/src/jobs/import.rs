//! Reads tests, or their traces, kills, coverage or times, from a file.

pub use crate::exchange::Items;

use crate::Context;
use crate::exchange::Import;
use crate::options::SubjectOptions;
use crate::trust::{self, Trust};
use crate::whereabouts::{Purpose, Whereabouts};
use repok_data::Database;
use repok_model::settings::Origin;
use repok_model::suite::{Filter, Suite};
use repok_model::{Error, Result};
use std::path::PathBuf;

pub struct Options {
    /// It is created if it is missing.
    pub database: PathBuf,
    pub file: PathBuf,
    /// The suite's name, in place of the file's own.
    pub name: Option<String>,
    /// Whether other tests that were imported under that name are replaced.
    pub replace: bool,
    /// What a file of lists holds. `None` to tell by its name.
    pub items: Option<Items>,
    pub subject: SubjectOptions,
}

pub struct Imported<'a> {
    pub database: &'a Database,
    pub suites: Vec<Suite>,
}

pub fn import<'a>(context: &'a Context, options: &Options) -> Result<Imported<'a>> {
    if options.subject.names.len() > 1 {
        return Err(
            Error::usage("a file is imported under one subject").help("give --subject once")
        );
    }

    let import = Import {
        subject: options.subject.names.first().cloned(),
        items: options.items,
        context,
        path: &options.file,
        origin: origin(context, options)?,
        settings: options.subject.settings.clone(),
        name: options.name.clone(),
        replaces: options.replace,
    };
    let (database, suites) = import.run(|| context.write(&options.database))?;
    Ok(Imported { database, suites })
}

/// The crate that the tests are checked against.
fn origin(context: &Context, options: &Options) -> Result<Origin> {
    let given = &options.subject.origin;
    let mut sets = Vec::new();
    if options.database.exists() {
        sets = context
            .write(&options.database)?
            .test_sets(&Filter::default())?;
    }

    // A crate that the user has not named is taken only from a database that they made themselves.
    let trust = match given.manifest_path {
        Some(_) => Trust::All,
        None => Trust::None,
    };
    let remembered = sets
        .iter()
        .filter(|set| set.has_routine())
        .map(|set| &set.recipe)
        .find(|recipe| trust::allowed(recipe, trust).is_ok());

    let mut whereabouts = Whereabouts::new(given, Some(&options.database));
    Ok(whereabouts
        .locate(context, remembered, Purpose::Import)?
        .origin)
}
