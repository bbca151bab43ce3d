//! Decides which crate a stored suite is run on, and says so whenever that is not the crate here.
//!
//! A database remembers its crate, so a command works from any folder. That must never look like a result for the
//! crate in which it was typed.

use crate::Context;
use crate::commands::shell_word;
use repok_harness::{Project, snapshot};
use repok_model::Result;
use repok_model::settings::Origin;
use std::path::{Path, PathBuf};

/// What the command line says of the crate of a database.
#[derive(Clone, Default)]
pub struct Whereabouts {
    pub given: Origin,
    /// The default database goes with the workspace that it is found in, even if that was copied from elsewhere.
    pub is_default_database: bool,
    /// Whether the same command has stored the suites, so that the user has chosen their crate already.
    pub is_just_stored: bool,
}

impl Whereabouts {
    pub fn just_stored() -> Whereabouts {
        Whereabouts { is_just_stored: true, ..Whereabouts::default() }
    }

    /// The crate that a database remembers, with what the command line says in its place.
    pub fn overriding(&self, stored: &Origin) -> Origin {
        let given = &self.given;
        let has_features = !given.features.is_empty() || given.all_features || given.no_default_features;
        let mut origin = if has_features { given.clone() } else { stored.clone() };

        let place = if given.manifest_path.is_some() { given } else { stored };
        origin.manifest_path = place.manifest_path.clone();
        origin.package = place.package.clone().or(stored.package.clone());
        origin
    }

    /// Opens the package that stored tests came from. `origin` is what [`Whereabouts::overriding`] gave for them.
    pub fn open(&self, context: &Context, package: &str, origin: &Origin) -> Result<Project> {
        if self.is_default_database {
            let manifest_path = self.given.manifest_path.clone();
            let in_this_workspace = Origin { manifest_path, package: Some(package.into()), ..origin.clone() };
            if let Ok(project) = Project::open(&in_this_workspace, &context.control) {
                return Ok(project);
            }
        }
        Project::open(origin, &context.control)
    }

    /// Names the crate that a database has led to, unless the user has named it too or stands in it.
    pub fn announce(&self, context: &Context, origin: &Origin) {
        let Some(manifest) = &origin.manifest_path else { return };
        let package = origin.package.clone().or_else(|| snapshot::package_name(manifest));
        let is_named = package.is_some() && package == self.given.package && self.is_default_database;
        if self.is_just_stored || self.given.manifest_path.is_some() || is_named {
            return;
        }

        let here = std::env::current_dir().ok().and_then(|folder| nearest_manifest(&folder));
        if let Some(text) = notice(package.as_deref(), manifest, here.as_deref()) {
            context.console.note(&text);
        }
    }
}

/// The manifest that cargo would take in a folder.
fn nearest_manifest(folder: &Path) -> Option<PathBuf> {
    folder.ancestors().map(|folder| folder.join("Cargo.toml")).find(|manifest| manifest.is_file())
}

/// `None` if the crate that is meant is the one `here`.
fn notice(package: Option<&str>, meant: &Path, here: Option<&Path>) -> Option<String> {
    let real = |manifest: &Path| manifest.canonicalize().unwrap_or(manifest.into());
    if here.is_some_and(|here| real(here) == real(meant)) {
        return None;
    }

    let name = package.map_or("the workspace".into(), |package| format!("`{package}`"));
    let folder = shell_word(meant.parent().unwrap_or(meant));
    let other = match here.filter(|here| snapshot::package_name(here).is_some()) {
        Some(here) => format!("for the crate here, add --manifest-path {}", shell_word(here)),
        None => "--manifest-path chooses another".into(),
    };
    Some(format!("the database remembers {name} in {folder}, so that is the crate used; {other}"))
}
