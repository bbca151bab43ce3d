//! Asks cargo about the user's package. Nothing here writes to the user's files.

use crate::events::Activity;
use crate::{Control, cargo, watch};
use cargo_metadata::{Metadata, MetadataCommand, Package, TargetKind};
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use repok_source::cfg::Cfg;
use repok_source::{Crate, Target};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

#[derive(Clone)]
pub struct Project {
    /// With the package's own manifest, as an absolute path.
    pub origin: Origin,
    pub name: String,
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    pub(crate) manifest: PathBuf,
    /// The name of the program that is tested, if the package has no library.
    pub(crate) binary: Option<String>,
    /// The name by which other crates know the library.
    pub library: Option<String>,
    /// Whether it is built with `cfg(test)`.
    pub(crate) is_test: bool,
    pub(crate) target: Target,
    /// Its manifest and its build script, and those and the source of its path dependencies.
    pub surroundings: Vec<PathBuf>,
    /// What `rustc -vV` prints.
    pub(crate) toolchain: String,
}

pub(crate) fn metadata(origin: &Origin, control: &Control) -> Result<Metadata> {
    // With dependencies, cargo would write a lock file into the user's tree.
    let mut command = cargo::query_command("metadata", control);
    command.args(["--format-version=1", "--no-deps"]);
    if let Some(path) = &origin.manifest_path {
        if !path.is_file() {
            return Err(
                Error::usage(format!("there is no manifest at `{}`", path.display()))
                    .help("give the crate's Cargo.toml with --manifest-path"),
            );
        }
        command.arg("--manifest-path").arg(path);
    }

    let output = watch::output(
        &mut command,
        Activity::ReadingWorkspace,
        &control.without_deadline(),
    )?;
    if !output.status.success() {
        return Err(unreadable(
            String::from_utf8_lossy(&output.stderr)
                .trim()
                .trim_start_matches("error: "),
        ));
    }
    let stdout = String::from_utf8_lossy(&output.stdout);
    let json = stdout
        .lines()
        .find(|line| line.starts_with('{'))
        .unwrap_or_default();
    let metadata = MetadataCommand::parse(json)
        .map_err(|error| unreadable(&error.to_string()).caused_by(error))?;

    known_target_directories().insert(
        origin.manifest_path.clone(),
        metadata.target_directory.clone().into(),
    );
    Ok(metadata)
}

fn unreadable(reason: &str) -> Error {
    if reason.contains("could not find `Cargo.toml`") {
        return Error::usage("there is no crate here")
            .help("run repok inside a crate, or give --manifest-path");
    }
    Error::new(
        ErrorKind::Build,
        format!("cargo cannot read the crate: {reason}"),
    )
    .help("fix the manifest, so that `cargo check` passes")
}

/// By the manifest that was asked for. Most commands need the folder again, and this spares them a call of cargo.
fn known_target_directories() -> MutexGuard<'static, BTreeMap<Option<PathBuf>, PathBuf>> {
    static KNOWN: Mutex<BTreeMap<Option<PathBuf>, PathBuf>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Cargo's target directory for the workspace that these flags lead to.
pub fn target_directory(origin: &Origin, control: &Control) -> Result<PathBuf> {
    if let Some(known) = known_target_directories().get(&origin.manifest_path) {
        return Ok(known.clone());
    }
    Ok(metadata(origin, control)?.target_directory.into())
}

/// The manifest of each package of that workspace, by its name.
pub fn manifests(origin: &Origin, control: &Control) -> Result<BTreeMap<String, PathBuf>> {
    Ok(metadata(origin, control)?
        .packages
        .into_iter()
        .map(|own| (own.name.to_string(), own.manifest_path.into()))
        .collect())
}

impl Project {
    pub fn open(origin: &Origin, control: &Control) -> Result<Project> {
        let metadata = metadata(origin, control)?;
        let package = choose_package(&metadata, origin)?;
        let library = package.targets.iter().find(|target| is_library(target));
        let target = library
            .or(package.targets.iter().find(|target| target.is_bin()))
            .ok_or_else(|| {
                Error::usage(format!(
                    "`{}` has no library and no program to test",
                    package.name
                ))
                .help("choose another package with -p")
            })?;
        let workspace_root = metadata.workspace_root.as_std_path().to_path_buf();
        let root = target.src_path.strip_prefix(&workspace_root).map_err(|_| {
            Error::usage(format!(
                "`{}` is outside its workspace's folder",
                target.src_path
            ))
            .help("move the package below the workspace's root")
        })?;
        let manifest = package.manifest_path.as_std_path().to_path_buf();
        cargo::check_lock_file(&manifest, control)?;

        let mut options = toolchain_options(&workspace_root, control)?;
        options.extend(
            features(package, origin)?
                .iter()
                .map(|name| format!("feature={name:?}")),
        );
        let mut project = Project {
            origin: Origin {
                manifest_path: Some(manifest.clone()),
                package: None,
                ..origin.clone()
            },
            name: package.name.to_string(),
            target_directory: metadata.target_directory.clone().into(),
            surroundings: surroundings(&metadata, package),
            manifest,
            library: library.map(|library| library.name.replace('-', "_")),
            is_test: true,
            binary: library.is_none().then(|| target.name.clone()),
            target: Target {
                root: root.into(),
                edition: target.edition.as_str().parse().unwrap_or(2021),
                cfg: Cfg(options),
            },
            toolchain: cargo::ask_rustc(&workspace_root, &["-vV"], control)?,
            workspace_root,
        };
        if package
            .targets
            .iter()
            .any(|target| target.is_custom_build())
        {
            let options = project.build_script_options(control)?;
            project.target.cfg.0.extend(options);
        }
        Ok(project)
    }

    pub fn read_crate(&self) -> Result<Crate> {
        // Exported tests are left out, so that ones which no longer compile can be written again.
        let without_exports = |text: String| {
            if text.starts_with(repok_model::EXPORT_MARK) {
                String::new()
            } else {
                text
            }
        };
        Crate::load(&self.target, &|path| {
            std::fs::read_to_string(self.workspace_root.join(path)).map(without_exports)
        })
    }

    /// The library as the files in `tests` get it: without `cfg(test)`.
    pub fn as_dependency(&self) -> Project {
        Project {
            is_test: false,
            ..self.clone()
        }
    }

    /// The folder of the package's manifest.
    pub fn folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.workspace_root)
    }
}

fn surroundings(metadata: &Metadata, package: &Package) -> Vec<PathBuf> {
    let (mut folders, mut files) = (vec![package.manifest_path.with_file_name("")], Vec::new());
    for position in 0.. {
        let Some(folder) = folders.get(position).cloned() else {
            break;
        };
        files.extend(["Cargo.toml", "build.rs"].map(|name| PathBuf::from(folder.join(name))));
        let source = walkdir::WalkDir::new(folder.join("src"))
            .sort_by_file_name()
            .into_iter()
            .filter(|_| position > 0)
            .flatten();
        files.extend(
            source
                .map(|entry| entry.into_path())
                .filter(|path| path.extension().is_some_and(|own| own == "rs")),
        );
        let member = metadata
            .packages
            .iter()
            .find(|own| own.manifest_path == folder.join("Cargo.toml"));
        for path in member
            .iter()
            .flat_map(|own| &own.dependencies)
            .flat_map(|own| &own.path)
        {
            folders.extend((!folders.contains(path)).then(|| path.clone()));
        }
    }
    files
}

pub(crate) fn is_library(target: &cargo_metadata::Target) -> bool {
    use TargetKind::*;
    target
        .kind
        .iter()
        .any(|kind| matches!(kind, Lib | RLib | DyLib | CDyLib | StaticLib))
}

/// The `cfg` options that the toolchain sets.
pub(crate) fn toolchain_options(folder: &Path, control: &Control) -> Result<BTreeSet<String>> {
    let printed = cargo::ask_rustc(folder, &["--print", "cfg"], control)?;
    Ok(printed
        .lines()
        .chain(["debug_assertions"])
        .map(String::from)
        .collect())
}

pub(crate) fn choose_package<'a>(metadata: &'a Metadata, origin: &Origin) -> Result<&'a Package> {
    let members = metadata.workspace_packages();
    let here = origin
        .manifest_path
        .clone()
        .unwrap_or_else(|| "Cargo.toml".into());
    let here = here
        .parent()
        .map(|folder| Path::new(".").join(folder))
        .and_then(|folder| folder.canonicalize().ok())
        .unwrap_or_default();
    let in_folder = |folder: &Path| {
        let is_there = |package: &&&Package| {
            package
                .manifest_path
                .parent()
                .is_some_and(|own| own.canonicalize().is_ok_and(|own| own == folder))
        };
        members.iter().find(is_there)
    };
    let found = match &origin.package {
        Some(name) => members.iter().find(|package| package.name.as_str() == name),
        None => here
            .ancestors()
            .find_map(in_folder)
            .or(members.first().filter(|_| members.len() == 1)),
    };
    found.copied().ok_or_else(|| {
        let names: Vec<&str> = members
            .iter()
            .map(|package| package.name.as_str())
            .collect();
        let message =
            origin
                .package
                .as_ref()
                .map_or("the workspace has several packages".into(), |name| {
                    if name.contains(',') {
                        "only `mutate` takes several packages".into()
                    } else {
                        format!("the workspace has no package `{name}`")
                    }
                });
        Error::usage(message).help(format!("choose one with -p: {}", names.join(", ")))
    })
}

/// The package's features that these flags turn on.
pub(crate) fn features(package: &Package, origin: &Origin) -> Result<BTreeSet<String>> {
    let asked = origin
        .features
        .iter()
        .flat_map(|list| list.split([',', ' ']))
        .filter(|name| !name.is_empty());
    let mut queue: Vec<&str> = asked.collect();
    if let Some(unknown) = queue
        .iter()
        .find(|name| !name.contains('/') && !package.features.contains_key(**name))
    {
        let known: Vec<&str> = package.features.keys().map(String::as_str).collect();
        return Err(
            Error::usage(format!("`{}` has no feature `{unknown}`", package.name))
                .help(format!("its features are: {}", known.join(", "))),
        );
    }
    queue.extend((!origin.no_default_features).then_some("default"));
    queue.extend(
        package
            .features
            .keys()
            .map(String::as_str)
            .filter(|_| origin.all_features),
    );
    let mut enabled = BTreeSet::new();
    while let Some(entry) = queue.pop() {
        let name = entry.split('/').next().unwrap_or(entry);
        if let Some(implied) = package
            .features
            .get(name)
            .filter(|_| !enabled.contains(name))
        {
            enabled.insert(name.to_string());
            queue.extend(implied.iter().map(String::as_str));
        }
    }
    Ok(enabled)
}
