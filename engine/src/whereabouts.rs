//! Decides which crate a stored suite is run on, and says so whenever that is not the crate here.
//!
//! A database remembers its crate, so a command works from any folder. That must never look like a result for the
//! crate in which it was typed.

use crate::Context;
use crate::shell::shell_word;
use repok_data::Database;
use repok_harness::{Project, snapshot};
use repok_model::Result;
use repok_model::settings::Origin;
use repok_model::suite::Filter;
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
        Whereabouts {
            is_just_stored: true,
            ..Whereabouts::default()
        }
    }

    /// The crate that a database remembers, with what the command line says in its place.
    pub fn overriding(&self, stored: &Origin) -> Origin {
        let given = &self.given;
        let has_features =
            !given.features.is_empty() || given.all_features || given.no_default_features;
        let mut origin = if has_features {
            given.clone()
        } else {
            stored.clone()
        };

        let place = if given.manifest_path.is_some() {
            given
        } else {
            stored
        };
        origin.manifest_path = place.manifest_path.clone();
        origin.package = place.package.clone().or(stored.package.clone());
        origin
    }

    /// Opens the package that stored tests came from. `origin` is what [`Whereabouts::overriding`] gave for them.
    pub fn open(&self, context: &Context, package: &str, origin: &Origin) -> Result<Project> {
        if self.is_default_database {
            let manifest_path = self.given.manifest_path.clone();
            let in_this_workspace = Origin {
                manifest_path,
                package: Some(package.into()),
                ..origin.clone()
            };
            if let Ok(project) = Project::open(&in_this_workspace, &context.control) {
                return Ok(project);
            }
        }
        Project::open(origin, &context.control)
    }

    /// Names the crate that a database has led to, unless it is the one that the user has named or stands in.
    pub fn announce(&self, context: &Context, origin: &Origin) {
        let here = std::env::current_dir()
            .ok()
            .and_then(|folder| nearest_manifest(&folder));
        if let Some(text) = self.notice(origin, here.as_deref()) {
            context.note(&text);
        }
    }

    fn notice(&self, used: &Origin, here: Option<&Path>) -> Option<String> {
        let manifest = used
            .manifest_path
            .as_deref()
            .filter(|_| !self.is_just_stored)?;
        let package = used
            .package
            .clone()
            .or_else(|| snapshot::package_name(manifest));
        if self.is_expected(manifest, package.as_deref(), here) {
            return None;
        }

        let name = package.map_or("the workspace".into(), |package| format!("`{package}`"));
        let folder = shell_word(manifest.parent().unwrap_or(manifest));
        let other_way = match here.filter(|here| snapshot::package_name(here).is_some()) {
            // The default database is shared by a workspace, and each suite stays with its member.
            _ if self.is_default_database => {
                "for another, use `repok run` or `repok mutate --suite cargo`".into()
            }
            Some(here) if !is_same_file(here, manifest) => {
                format!(
                    "for the crate here, add --manifest-path {}",
                    shell_word(here)
                )
            }
            _ => "--manifest-path chooses another".into(),
        };
        Some(format!(
            "using {name} in {folder}, which the database remembers; {other_way}"
        ))
    }

    /// Whether the flags, or else the current folder, lead to this package without any database.
    fn is_expected(&self, manifest: &Path, package: Option<&str>, here: Option<&Path>) -> bool {
        let Some(start) = self.given.manifest_path.as_deref().or(here) else {
            return false;
        };
        let is_in_its_workspace = self.is_default_database || self.given.manifest_path.is_some();
        match self.given.package.as_deref() {
            Some(wanted) => {
                package == Some(wanted) && (is_in_its_workspace || is_same_file(start, manifest))
            }
            None => is_same_file(start, manifest),
        }
    }
}

/// Says so if new tests of a subject are about to be stored beside, or in place of, those of its namesake elsewhere.
pub fn announce_takeover(
    context: &Context,
    database: &Database,
    package: &Project,
    subject: &str,
) -> Result<()> {
    let here = package.folder().join("Cargo.toml");
    let sets = database.test_sets(&Filter::default())?;
    let namesakes = sets
        .iter()
        .filter(|set| set.setting.subject == subject && set.recipe.package == package.name);
    let mut manifests = namesakes.filter_map(|set| set.recipe.origin.manifest_path.as_deref());

    if let Some(other) = manifests.find(|manifest| !is_same_file(manifest, &here)) {
        context.note(&format!(
            "the database has tests of `{subject}` from {}; those at the same bounds now belong to the crate in {}",
            other.parent().unwrap_or(other).display(),
            package.folder().display()
        ));
    }
    Ok(())
}

/// The manifest that cargo would take in a folder.
fn nearest_manifest(folder: &Path) -> Option<PathBuf> {
    folder
        .ancestors()
        .map(|folder| folder.join("Cargo.toml"))
        .find(|manifest| manifest.is_file())
}

fn is_same_file(one: &Path, other: &Path) -> bool {
    let real = |path: &Path| path.canonicalize().unwrap_or(path.into());
    real(one) == real(other)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn origin(manifest: Option<&str>, package: Option<&str>) -> Origin {
        Origin {
            manifest_path: manifest.map(Into::into),
            package: package.map(Into::into),
            ..Origin::default()
        }
    }

    /// Whether a command that is typed in `here` says that it uses the member `a`.
    fn is_announced(given: Origin, is_default_database: bool, here: &str) -> bool {
        let whereabouts = Whereabouts {
            given,
            is_default_database,
            is_just_stored: false,
        };
        let used = origin(Some("/all/a/Cargo.toml"), Some("a"));
        whereabouts
            .notice(&used, Some(&Path::new(here).join("Cargo.toml")))
            .is_some()
    }

    #[test]
    fn a_crate_is_named_unless_the_user_has_chosen_that_very_one() {
        for is_default_database in [true, false] {
            assert!(!is_announced(
                origin(None, None),
                is_default_database,
                "/all/a"
            ));
            assert!(!is_announced(
                origin(Some("/all/a/Cargo.toml"), None),
                is_default_database,
                "/all/b"
            ));
            assert!(!is_announced(
                origin(Some("/all/Cargo.toml"), Some("a")),
                is_default_database,
                "/other"
            ));

            assert!(is_announced(
                origin(None, None),
                is_default_database,
                "/all/b"
            ));
            assert!(is_announced(
                origin(Some("/all/b/Cargo.toml"), None),
                is_default_database,
                "/all/a"
            ));
            assert!(is_announced(
                origin(None, Some("b")),
                is_default_database,
                "/all/a"
            ));
        }
    }

    #[test]
    fn a_package_name_alone_does_not_choose_the_workspace_of_a_named_database() {
        assert!(!is_announced(origin(None, Some("a")), true, "/all/b"));
        assert!(is_announced(origin(None, Some("a")), false, "/other"));
    }
}
