//! Asks cargo about the user's workspace: its packages, their targets and their features. Nothing
//! here writes to the user's files.

use super::{query_command, watch};
use crate::control::Control;
use crate::events::Activity;
use crate::files;
use cargo_metadata::{Metadata, MetadataCommand, Package, Target, TargetKind};
use repok_model::settings::Origin;
use repok_model::{Error, ErrorKind, Result};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Cargo's target directory for the workspace that these flags lead to.
pub fn target_directory(origin: &Origin, control: &Control) -> Result<PathBuf> {
    if let Some(folder) = known_target_directories().get(&origin.manifest_path) {
        return Ok(folder.clone());
    }
    Ok(read(origin, control)?.target_directory.into())
}

/// The manifest of each package of the workspace that these flags lead to, by the package's name.
pub fn manifests(origin: &Origin, control: &Control) -> Result<BTreeMap<String, PathBuf>> {
    let mut manifests = BTreeMap::new();
    for package in read(origin, control)?.packages {
        manifests.insert(package.name.to_string(), package.manifest_path.into());
    }
    Ok(manifests)
}

/// Runs `cargo metadata`.
pub(crate) fn read(origin: &Origin, control: &Control) -> Result<Metadata> {
    // With dependencies, cargo would write a lock file into the user's tree.
    let mut command = query_command("metadata", control);
    command.args(["--format-version=1", "--no-deps"]);
    if let Some(path) = &origin.manifest_path {
        if !path.is_file() {
            let error = Error::usage(format!("there is no manifest at `{}`", path.display()));
            return Err(error.help("give the crate's Cargo.toml with --manifest-path"));
        }
        command.arg("--manifest-path").arg(path);
    }

    let control = control.without_deadline();
    let output = watch::output(&mut command, Activity::ReadingWorkspace, &control)?;
    if !output.status.success() {
        let reason = output.stderr.trim().trim_start_matches("error: ");
        return Err(unreadable(reason));
    }

    let stdout = String::from_utf8_lossy(&output.stdout);
    let json = stdout.lines().find(|line| line.starts_with('{'));
    let metadata = MetadataCommand::parse(json.unwrap_or_default())
        .map_err(|error| unreadable(&error.to_string()).caused_by(error))?;

    let folder = metadata.target_directory.clone().into();
    known_target_directories().insert(origin.manifest_path.clone(), folder);
    Ok(metadata)
}

/// The one package that the flags mean.
pub(crate) fn choose_package<'a>(metadata: &'a Metadata, origin: &Origin) -> Result<&'a Package> {
    match &origin.package {
        Some(name) => package_named(metadata, name),
        None => package_here(metadata, origin)
            .or_else(|| only(metadata.workspace_default_packages()))
            .ok_or_else(|| ask_for_package(metadata, "the workspace has several packages")),
    }
}

pub(crate) fn package_named<'a>(metadata: &'a Metadata, name: &str) -> Result<&'a Package> {
    let mut members = metadata.workspace_packages().into_iter();
    if let Some(package) = members.find(|package| package.name.as_str() == name) {
        return Ok(package);
    }

    let problem = if name.contains(',') {
        "only `mutate` takes several packages".into()
    } else {
        format!("the workspace has no package `{name}`")
    };
    Err(ask_for_package(metadata, &problem))
}

/// The innermost package around `--manifest-path` or the current folder, or else the workspace's
/// only one.
pub(crate) fn package_here<'a>(metadata: &'a Metadata, origin: &Origin) -> Option<&'a Package> {
    let canonical_folder = |manifest: &Path| {
        // The parent of a bare file name is empty, which names no folder.
        Path::new(".").join(manifest.parent()?).canonicalize().ok()
    };
    let manifest = origin.manifest_path.as_deref();
    let here = canonical_folder(manifest.unwrap_or(Path::new("Cargo.toml"))).unwrap_or_default();

    let members = metadata.workspace_packages();
    for folder in here.ancestors() {
        for &package in &members {
            if canonical_folder(package.manifest_path.as_std_path()).as_deref() == Some(folder) {
                return Some(package);
            }
        }
    }

    only(members)
}

fn only(packages: Vec<&Package>) -> Option<&Package> {
    match packages[..] {
        [only] => Some(only),
        _ => None,
    }
}

/// The package's features that these flags turn on, with those that they imply.
pub(crate) fn features(package: &Package, origin: &Origin) -> Result<BTreeSet<String>> {
    let declared: Vec<&str> = package.features.keys().map(String::as_str).collect();
    let mut pending: Vec<&str> = origin
        .features
        .iter()
        .flat_map(|list| list.split([',', ' ']))
        .filter(|name| !name.is_empty())
        .collect();

    // A name such as `serde/std` is a dependency's feature, which only cargo can check.
    let is_unknown = |name: &&&str| !name.contains('/') && !declared.contains(name);
    if let Some(unknown) = pending.iter().find(is_unknown) {
        let error = Error::usage(format!("`{}` has no feature `{unknown}`", package.name));
        return Err(error.help(format!("its features are: {}", declared.join(", "))));
    }

    if !origin.no_default_features {
        pending.push("default");
    }
    if origin.all_features {
        pending.extend(declared);
    }

    let mut enabled = BTreeSet::new();
    while let Some(entry) = pending.pop() {
        // `serde/std` also turns on the feature `serde`, if there is one.
        let name = entry.split('/').next().unwrap_or(entry);
        if let Some(implied) = package.features.get(name)
            && enabled.insert(name.to_string())
        {
            pending.extend(implied.iter().map(String::as_str));
        }
    }
    Ok(enabled)
}

/// The `cfg` option that a feature sets.
pub(crate) fn feature_option(feature: &String) -> String {
    format!("feature={feature:?}")
}

/// Whether other crates can link a target. They cannot link a procedural macro.
pub(crate) fn is_library(target: &Target) -> bool {
    use TargetKind::{CDyLib, DyLib, Lib, RLib, StaticLib};
    target
        .kind
        .iter()
        .any(|kind| matches!(kind, Lib | RLib | DyLib | CDyLib | StaticLib))
}

/// The name by which other crates know a target, if it is a library.
pub(crate) fn library_name(target: &Target) -> Option<String> {
    is_library(target).then(|| target.name.replace('-', "_"))
}

/// The path of a target's first file, as seen from the workspace's root.
pub(crate) fn root_file(target: &Target, workspace_root: &Path) -> PathBuf {
    files::seen_from(workspace_root, target.src_path.as_std_path())
}

pub(crate) fn edition(target: &Target) -> u32 {
    target.edition.as_str().parse().unwrap_or(2021)
}

fn unreadable(reason: &str) -> Error {
    // Cargo has one exit code for all its errors, so only its words tell this one.
    if reason.contains("could not find `Cargo.toml`") {
        return Error::usage("there is no crate here")
            .help("run repok inside a crate, or give --manifest-path");
    }

    let message = format!("cargo cannot read the crate: {reason}");
    Error::new(ErrorKind::Build, message).help("fix the manifest, so that `cargo check` passes")
}

fn ask_for_package(metadata: &Metadata, problem: &str) -> Error {
    let members = metadata.workspace_packages();
    let names: Vec<&str> = members.iter().map(|member| member.name.as_str()).collect();
    Error::usage(problem).help(format!("choose one with -p: {}", names.join(", ")))
}

/// The target directories that cargo has named, by the manifest that it was asked about. Most
/// commands need the folder again, and this spares them a call of cargo.
fn known_target_directories() -> MutexGuard<'static, BTreeMap<Option<PathBuf>, PathBuf>> {
    static KNOWN: Mutex<BTreeMap<Option<PathBuf>, PathBuf>> = Mutex::new(BTreeMap::new());
    KNOWN.lock().unwrap_or_else(PoisonError::into_inner)
}
