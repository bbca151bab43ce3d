//! The options that several jobs share.

use crate::Context;
use crate::whereabouts::Whereabouts;
use repok_data::Database;
use repok_model::Result;
use repok_model::settings::{Origin, Settings};
use repok_model::suite::{Filter, TestSet};
use std::path::PathBuf;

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
    pub fn open(&self, context: &Context) -> Result<Database> {
        Database::open(&database_path(
            context,
            self.database.as_ref(),
            &self.origin,
        )?)
    }

    pub fn open_to_write<'a>(&self, context: &'a Context) -> Result<&'a Database> {
        context.write(self.open(context)?.path())
    }

    /// The crate whose own tests are meant: by the flags, and else as a database that was named remembers it.
    pub fn origin(&self, remembered: Option<&TestSet>) -> Origin {
        let given = self.origin.clone();
        let Some(set) = remembered else { return given };
        let stored = self.whereabouts().overriding(&set.recipe.origin);
        let manifest_path = if self.database.is_some() {
            stored.manifest_path
        } else {
            given.manifest_path
        };
        Origin {
            manifest_path,
            package: given.package.or(stored.package),
            ..stored
        }
    }

    pub fn whereabouts(&self) -> Whereabouts {
        Whereabouts {
            given: self.origin.clone(),
            is_default_database: self.database.is_none(),
            is_just_stored: false,
        }
    }
}

/// The database that was named, or else the one under cargo's target directory.
pub fn database_path(
    context: &Context,
    named: Option<&PathBuf>,
    origin: &Origin,
) -> Result<PathBuf> {
    if let Some(path) = named {
        return Ok(path.clone());
    }
    let target = repok_harness::target_directory(origin, &context.control)?;
    Ok(target.join("repok").join("suite.db"))
}
