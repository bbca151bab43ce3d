//! Decides which crate a database means, and says so whenever that is not the crate here.
//!
//! A database remembers its crate, so a command works from any folder. That must never look like a
//! result for the crate in which it was typed. So every job that follows a database to a crate goes
//! through [`Whereabouts::locate`].

use crate::Context;
use crate::shell::shell_word;
use repok_data::Database;
use repok_harness::{Project, snapshot};
use repok_model::Result;
use repok_model::settings::{Origin, Recipe};
use repok_model::suite::Filter;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

/// What the user has said of the crate of a database.
#[derive(Default)]
pub struct Whereabouts {
    given: Origin,
    /// The default database goes with the workspace that it is found in, even if that was copied
    /// from elsewhere.
    is_default_database: bool,
    /// Whether the same job has stored the tests, so that the user has chosen their crate already.
    is_just_stored: bool,
    /// Several subjects of one crate get one note.
    announced: BTreeSet<String>,
}

/// What a job wants the crate for. That decides how much of a remembered origin counts.
#[derive(Clone, Copy)]
pub enum Purpose {
    /// To run generated tests on the package that they came from, with its features.
    GeneratedTests,
    /// To run the crate's own tests again, with the features that they had.
    OwnTests,
    /// To run the crate's own tests under new options. Only the place is remembered, so that an
    /// option which is left out is off.
    NewOwnTests,
    /// To check imported tests against the crate of those that are stored.
    Import,
}

/// The crate that a database has led to.
pub struct Located {
    pub origin: Origin,
    /// The package, if it had to be opened to be found.
    project: Option<Project>,
}

impl Located {
    pub fn into_project(self, context: &Context) -> Result<Project> {
        match self.project {
            Some(project) => Ok(project),
            None => Project::open(&self.origin, &context.control),
        }
    }
}

impl Whereabouts {
    /// `database` is the one that was named, if any was.
    pub fn new(given: &Origin, database: Option<&Path>) -> Whereabouts {
        Whereabouts {
            given: given.clone(),
            is_default_database: database.is_none(),
            ..Whereabouts::default()
        }
    }

    pub fn just_stored() -> Whereabouts {
        Whereabouts {
            is_just_stored: true,
            ..Whereabouts::default()
        }
    }

    /// Finds the crate that is meant, from the recipe that the database has `remembered`.
    ///
    /// A note names it, unless it is the one that the user has named or stands in.
    pub fn locate(
        &mut self,
        context: &Context,
        remembered: Option<&Recipe>,
        purpose: Purpose,
    ) -> Result<Located> {
        let Some(recipe) = remembered else {
            return Ok(Located {
                origin: self.given.clone(),
                project: None,
            });
        };

        let mut origin = self.resolve(&recipe.origin, purpose);
        let mut project = None;
        if let Purpose::GeneratedTests = purpose {
            let package = self.open_package(context, &recipe.package, &origin)?;
            origin = package.origin.clone();
            project = Some(package);
        }

        let folder = std::env::current_dir().ok();
        let here = folder.and_then(|folder| nearest_manifest(&folder));
        if let Some(text) = self.notice(&origin, here.as_deref())
            && self.announced.insert(text.clone())
        {
            context.note(&text);
        }
        Ok(Located { origin, project })
    }

    /// The crate that the user has chosen without the database's help, if they have.
    pub fn chosen_by_user(&self) -> Option<&Origin> {
        let is_chosen = self.is_default_database || self.given.manifest_path.is_some();
        is_chosen.then_some(&self.given)
    }

    /// The crate that a database remembers, with what the user says in its place.
    pub fn overriding(&self, stored: &Origin) -> Origin {
        let given = &self.given;
        let has_features =
            !given.features.is_empty() || given.all_features || given.no_default_features;
        let features = if has_features { given } else { stored };
        let place = if given.manifest_path.is_some() {
            given
        } else {
            stored
        };

        Origin {
            manifest_path: place.manifest_path.clone(),
            package: place.package.clone().or(stored.package.clone()),
            ..features.clone()
        }
    }

    fn resolve(&self, stored: &Origin, purpose: Purpose) -> Origin {
        let overridden = self.overriding(stored);
        let workspace = if self.is_default_database {
            &self.given
        } else {
            &overridden
        };
        let manifest_path = workspace.manifest_path.clone();

        match purpose {
            Purpose::GeneratedTests | Purpose::Import => overridden,
            Purpose::OwnTests => Origin {
                manifest_path,
                package: self.given.package.clone().or(overridden.package),
                ..overridden
            },
            Purpose::NewOwnTests => Origin {
                manifest_path,
                ..self.given.clone()
            },
        }
    }

    /// For the default database, a package of that name in its workspace comes before `origin`.
    fn open_package(&self, context: &Context, name: &str, origin: &Origin) -> Result<Project> {
        if self.is_default_database {
            let in_this_workspace = Origin {
                manifest_path: self.given.manifest_path.clone(),
                package: Some(name.into()),
                ..origin.clone()
            };
            if let Ok(project) = Project::open(&in_this_workspace, &context.control) {
                return Ok(project);
            }
        }
        Project::open(origin, &context.control)
    }

    /// What to say of the crate that is `used`, when the nearest manifest is `here`.
    fn notice(&self, used: &Origin, here: Option<&Path>) -> Option<String> {
        if self.is_just_stored {
            return None;
        }
        let manifest = used.manifest_path.as_deref()?;
        let package = used
            .package
            .clone()
            .or_else(|| snapshot::package_name(manifest));
        if self.is_expected(manifest, package.as_deref(), here) {
            return None;
        }

        let name = match package {
            Some(package) => format!("`{package}`"),
            None => "the workspace".into(),
        };
        let folder = shell_word(manifest.parent().unwrap_or(manifest));
        let package_here = here.filter(|here| snapshot::package_name(here).is_some());
        let other_way = match package_here {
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

    /// Whether the options, or else the current folder, lead to this package without any database.
    fn is_expected(&self, manifest: &Path, package: Option<&str>, here: Option<&Path>) -> bool {
        let Some(start) = self.given.manifest_path.as_deref().or(here) else {
            return false;
        };
        let is_in_its_workspace = self.chosen_by_user().is_some();
        match self.given.package.as_deref() {
            Some(wanted) => {
                package == Some(wanted) && (is_in_its_workspace || is_same_file(start, manifest))
            }
            None => is_same_file(start, manifest),
        }
    }
}

/// Says so if new tests of a subject are about to be stored beside, or in place of, those of its
/// namesake elsewhere.
pub fn announce_takeover(
    context: &Context,
    database: &Database,
    package: &Project,
    subject: &str,
) -> Result<()> {
    let here = package.folder().join("Cargo.toml");
    let sets = database.test_sets(&Filter::default())?;
    let elsewhere = sets
        .iter()
        .filter(|set| set.setting.subject == subject && set.recipe.package == package.name)
        .filter_map(|set| set.recipe.origin.manifest_path.as_deref())
        .find(|manifest| !is_same_file(manifest, &here));

    if let Some(other) = elsewhere {
        context.note(&format!(
            "the database has tests of `{subject}` from {}; those at the same bounds now belong \
             to the crate in {}",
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
            ..Whereabouts::default()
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
