//! Finds another version of a package: in a folder, in git, or in its registry.
//!
//! Whichever it is, it is only read. Its files and its builds lie below the target directory of
//! today's workspace.

use super::Project;
use crate::cargo::toolchain::Toolchain;
use crate::cargo::{self, metadata, watch};
use crate::control::Control;
use crate::events::Activity;
use crate::files;
use crate::git::{Git, OldCommit, Today};
use crate::working_copy::{self, Listing, OLD_TREE};
use cargo_metadata::semver::Version;
use cargo_metadata::{Metadata, MetadataCommand, Package};
use repok_model::id::Digest;
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// Names the last version that was published.
const LATEST: &str = "latest";

const MANIFEST: &str = "Cargo.toml";
/// Keeps cargo from looking for a workspace above a manifest.
const OWN_WORKSPACE: &str = "\n[workspace]\n";

/// Its files stay as they are for as long as this lives.
pub struct OtherVersion {
    /// As it was asked for, but `latest` has become a number.
    pub name: String,
    package: String,
    /// That of the package, or of its workspace.
    manifest: PathBuf,
    target_directory: PathBuf,
    _held: Held,
}

enum Held {
    Nothing,
    Commit { _commit: OldCommit },
    Download { _lock: File },
}

/// The package whose other version is looked for.
struct Lookup<'a> {
    workspace: Metadata,
    name: String,
    /// `None` if it is not one of the workspace's.
    package: Option<Package>,
    /// Where the files go.
    folder: PathBuf,
    control: &'a Control,
}

impl OtherVersion {
    /// `text` is a folder if one below `start` has that name, else a git revision, else a version. The
    /// package that the flags name need not be in their workspace, unless git is to have it.
    pub fn find(origin: &Origin, text: &str, start: &Path, control: &Control) -> Result<Self> {
        let lookup = Lookup::new(origin, text, control)?;
        let folder = start.join(text);
        if !text.is_empty() && folder.is_dir() {
            return lookup.in_folder(&folder, text);
        }

        let root = lookup.workspace.workspace_root.as_std_path();
        let found = Git::around(root, control).and_then(|git| Ok((git.resolve(text)?, git)));
        let is_version = text == LATEST || Version::parse(text).is_ok();
        match found {
            Ok((commit, git)) if lookup.package.is_some() => lookup.in_git(&git, text, &commit),
            _ if is_version => lookup.in_registry(text),
            Err(error) if error.kind != ErrorKind::Usage => Err(error),
            Err(error) => Err(Error {
                message: format!(
                    "`{text}` is no folder and no version, and {}",
                    error.message
                ),
                help: error.help.clone().or(Some(format!(
                    "give a folder, a revision, a published version such as 1.2.0, or `{LATEST}`"
                ))),
                ..error
            }),
            Ok(_) => Err(Error::usage(format!(
                "the workspace has no package `{}`",
                lookup.name
            ))),
        }
    }

    /// With the features that the flags ask for.
    pub fn open(&self, flags: &Origin, control: &Control) -> Result<Project> {
        let mut origin = Origin {
            manifest_path: Some(self.manifest.clone()),
            package: None,
            ..flags.clone()
        };
        let mut workspace = metadata::read(&origin, control)?;
        workspace.target_directory = self.target_directory.to_string_lossy().into_owned().into();

        // A package may have been renamed. It is then the one that the manifest describes.
        let is_named = metadata::package_named(&workspace, &self.package).is_ok();
        if is_named || workspace.workspace_members.len() > 1 {
            origin.package = Some(self.package.clone());
        }
        Project::in_workspace(&workspace, &origin, control)
    }
}

impl<'a> Lookup<'a> {
    fn new(origin: &Origin, text: &str, control: &'a Control) -> Result<Lookup<'a>> {
        let workspace = metadata::read(origin, control)?;
        let (name, package) = match (
            metadata::choose_package(&workspace, origin),
            &origin.package,
        ) {
            (Ok(package), _) => (package.name.to_string(), Some(package.clone())),
            (Err(_), Some(name)) => (name.clone(), None),
            (Err(error), None) => return Err(error),
        };

        let id: String = Digest::of([workspace.workspace_root.as_str(), &name, text]).finish();
        let work = working_copy::work_folder(workspace.target_directory.as_std_path());
        Ok(Lookup {
            folder: work.join(format!("version-{id}")),
            workspace,
            name,
            package,
            control,
        })
    }

    fn found(&self, name: &str, manifest: PathBuf, held: Held) -> OtherVersion {
        OtherVersion {
            name: name.into(),
            package: self.name.clone(),
            manifest,
            target_directory: self.workspace.target_directory.clone().into(),
            _held: held,
        }
    }

    fn in_folder(&self, folder: &Path, text: &str) -> Result<OtherVersion> {
        let manifest = files::real_path(folder).join(MANIFEST);
        if !manifest.is_file() {
            let message = format!("the folder `{text}` has no {MANIFEST}");
            let help = format!("if you mean the git revision of that name, write `{text}~0`");
            return Err(Error::usage(message).help(help));
        }
        Ok(self.found(text, manifest, Held::Nothing))
    }

    fn in_git(&self, git: &Git, revision: &str, commit: &str) -> Result<OtherVersion> {
        let root = self.workspace.workspace_root.as_std_path();
        let toolchain = Toolchain::find(root, self.control)?;
        let listing = Listing::read(root, self.workspace.target_directory.as_ref(), &toolchain);
        let today = Today {
            root,
            files: listing.digests.keys().collect(),
        };
        let old = OldCommit::check_out(git, commit, &today, &self.folder)?;

        // The package may have moved, within its workspace or into one.
        let own = self
            .package
            .iter()
            .map(|it| it.manifest_path.clone().into());
        let places = own.chain([root.join(MANIFEST)]);
        let mut places = places.filter_map(|manifest: PathBuf| old.place_of(&manifest));
        let Some(manifest) = places.find(|manifest| manifest.is_file()) else {
            let message = format!("the commit {} has no package `{}`", old.name, self.name);
            return Err(Error::usage(message).help("name a later revision"));
        };

        keep_apart(&manifest, old.tree())?;
        Ok(self.found(revision, manifest, Held::Commit { _commit: old }))
    }

    fn in_registry(&self, version: &str) -> Result<OtherVersion> {
        let lock = files::lock(&self.folder, self.control)?;
        let published = self.download(version)?;

        let tree = files::real_path(&self.folder).join(OLD_TREE);
        let _ = fs::remove_dir_all(&tree);
        copy_tree(published.manifest_path.with_file_name("").as_ref(), &tree)?;

        let manifest = tree.join(MANIFEST);
        keep_apart(&manifest, &tree)?;
        let name = published.version.to_string();
        Ok(self.found(&name, manifest, Held::Download { _lock: lock }))
    }

    /// Has cargo fetch a version as the dependency of an empty package, and so with the user's
    /// registries and credentials.
    fn download(&self, version: &str) -> Result<Package> {
        let folder = self.folder.join("dependent");
        let manifest = folder.join(MANIFEST);
        let _ = fs::remove_dir_all(&folder);
        files::write(&folder.join("src/lib.rs"), "")?;
        files::write(&manifest, &self.manifest_of_dependent(version))?;

        // It has no lock file, and needs none.
        let mut control = self.control.clone();
        control.cargo.offline |= control.cargo.frozen;
        control.cargo.frozen = false;
        control.cargo.locked = false;

        let mut command = cargo::query_command("metadata", &control);
        command.args(["--format-version=1", "--manifest-path"]);
        let activity = Activity::ResolvingDependencies;
        let output = watch::output(command.arg(&manifest), activity, &control)?;

        let metadata = MetadataCommand::parse(String::from_utf8_lossy(&output.stdout)).ok();
        metadata.and_then(only_dependency).ok_or_else(|| {
            let said = cargo::first_error_in(&output.stderr);
            let message = format!("cargo cannot fetch `{}` {version}:\n{said}", self.name);
            Error::usage(message).help("name a version that is published and not yanked")
        })
    }

    fn manifest_of_dependent(&self, version: &str) -> String {
        let requirement = match version {
            LATEST => "*".into(),
            exact => format!("={exact}"),
        };
        let mut dependency = toml::Table::new();
        dependency.insert("package".into(), self.name.clone().into());
        dependency.insert("version".into(), requirement.into());
        dependency.insert("default-features".into(), false.into());

        let registries = self.package.iter().filter_map(|it| it.publish.as_ref());
        if let Some(registry) = registries.flatten().next() {
            dependency.insert("registry".into(), registry.clone().into());
        }
        format!(
            "[package]\nname = \"repok-dependent\"\nedition = \"2021\"\n{OWN_WORKSPACE}\
             [dependencies.published]\n{dependency}"
        )
    }
}

fn only_dependency(metadata: Metadata) -> Option<Package> {
    let resolve = metadata.resolve.as_ref()?;
    let root = &resolve[resolve.root.as_ref()?];
    Some(metadata[root.dependencies.first()?].clone())
}

/// Makes a package a workspace of its own, unless it has one below `top`. Cargo would otherwise take it
/// for a stray member of today's workspace, in whose target directory it lies.
fn keep_apart(manifest: &Path, top: &Path) -> Result<()> {
    let mut folders = manifest
        .ancestors()
        .skip(1)
        .take_while(|it| it.starts_with(top));
    let has_workspace = folders.any(|folder| {
        files::read_manifest(&folder.join(MANIFEST)).is_some_and(|it| it.contains_key("workspace"))
    });

    // A link may lead out of the tree, and nothing is written there.
    if has_workspace || manifest.is_symlink() || !files::is_inside(top, manifest) {
        return Ok(());
    }
    let text = fs::read_to_string(manifest).map_err(|error| Error::io("read", manifest, error))?;
    files::write(manifest, &(text + OWN_WORKSPACE))
}

fn copy_tree(source: &Path, destination: &Path) -> Result<()> {
    for entry in WalkDir::new(source) {
        let entry = entry.map_err(|error| Error::io("read", source, error))?;
        if entry.file_type().is_file() {
            let copy = destination.join(files::seen_from(source, entry.path()));
            files::make_way(&copy)
                .and_then(|()| fs::copy(entry.path(), &copy))
                .map_err(|error| Error::unwritten(&copy, error))?;
        }
    }
    Ok(())
}
