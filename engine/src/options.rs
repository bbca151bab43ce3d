//! The options that several jobs share.

use crate::Context;
use crate::whereabouts::Whereabouts;
use repok_data::Database;
use repok_model::Result;
use repok_model::settings::{Origin, Settings};
use repok_model::suite::Filter;
use std::path::{Path, PathBuf};

/// What to test.
#[derive(Clone, Default)]
pub struct SubjectOptions {
    pub origin: Origin,
    /// Subjects of `repok.toml`. None stands for all.
    pub names: Vec<String>,
    /// These override the file's.
    pub settings: Settings,
}

/// A database that exists, and the part of it to act on.
#[derive(Clone, Default)]
pub struct StoredOptions {
    /// `None` for the one under cargo's target directory.
    pub database: Option<PathBuf>,
    /// What the user says of the crate.
    pub origin: Origin,
    pub filter: Filter,
}

impl StoredOptions {
    pub fn path(&self, context: &Context) -> Result<PathBuf> {
        database_path(context, self.database.as_deref(), &self.origin)
    }

    pub fn open(&self, context: &Context) -> Result<Database> {
        Database::open(&self.path(context)?)
    }

    /// Unlike [`Context::write`], this creates no database.
    pub(crate) fn open_to_write<'a>(&self, context: &'a Context) -> Result<&'a Database> {
        context.write(self.open(context)?.path())
    }

    pub(crate) fn whereabouts(&self) -> Whereabouts {
        Whereabouts::new(&self.origin, self.database.as_deref())
    }
}

/// The database that was named, or else the one under cargo's target directory.
pub(crate) fn database_path(
    context: &Context,
    named: Option<&Path>,
    origin: &Origin,
) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path.into());
    }
    let target = repok_harness::target_directory(origin, &context.control)?;
    Ok(target.join("repok").join("suite.db"))
}
