//! A workspace whose own tests are to judge mutants: its crates, its files, and what earlier runs
//! have kept about it.

use super::packages::Packages;
use super::program::program_name;
use crate::cargo::toolchain::Toolchain;
use crate::cargo::{self, metadata};
use crate::control::Control;
use crate::files;
use crate::runtime::{self, Runtime};
use crate::working_copy::{self, Listing};
use cargo_metadata::{Metadata, Package};
use repok_model::cargo::Mutation;
use repok_model::id::Digest;
use repok_model::settings::Origin;
use repok_model::{Error, Result};
use repok_source::Target;
use repok_source::cfg::{ALSO_WITHOUT_TEST, Cfg};
use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub struct Workspace {
    /// The flags that lead here from anywhere. They name a manifest by its absolute path.
    pub origin: Origin,
    pub settings: Mutation,
    /// That of the mutated package, or `workspace` if there are several.
    pub name: String,
    pub root: PathBuf,
    /// The crates that are mutated.
    pub units: Vec<Unit>,
    /// The root file of each integration test, by its program.
    pub test_roots: BTreeMap<String, PathBuf>,
    /// The packages whose tests judge.
    pub(super) judges: BTreeSet<String>,
    /// The packages that are built: the judges and the mutated ones.
    pub(super) packages: BTreeSet<String>,
    /// The members that none of those needs.
    apart: BTreeSet<String>,
    /// Those of the judges whose doctests are run.
    pub(super) doctested: BTreeSet<String>,
    pub(super) has_examples: bool,
    /// Each member's name, by its manifest below the root.
    members: BTreeMap<PathBuf, String>,
    pub(super) target_directory: PathBuf,
    pub(super) toolchain: Toolchain,
    pub(super) listing: Listing,
}

/// A library or a program.
#[derive(Clone)]
pub struct Unit {
    pub package: String,
    /// With the `cfg` options that it is likely to be built with.
    pub target: Target,
    /// The name by which other crates know it, if they can call it.
    pub library: Option<String>,
    /// Whether its code runs in the compiler.
    pub is_macro: bool,
}

impl Workspace {
    /// `configure` gives the settings. It gets the folders that they may stand in, the nearest
    /// first.
    pub fn open(
        origin: &Origin,
        control: &Control,
        configure: impl FnOnce(&[&Path]) -> Result<Mutation>,
    ) -> Result<Workspace> {
        let described = metadata::read(origin, control)?;
        let root: PathBuf = described.workspace_root.clone().into();
        let target_directory: PathBuf = described.target_directory.clone().into();
        let mut chosen = Packages::choose(&described, origin, configure)?;

        let toolchain = Toolchain::find(&root, control)?;

        let mut units = Vec::new();
        for package in &chosen.mutated {
            let mut likely = toolchain.options.clone();
            let features = chosen.features(package, origin)?;
            likely.extend(features.iter().map(metadata::feature_option));
            likely.insert(ALSO_WITHOUT_TEST.into());
            units.extend(units_of(package, &root, &Cfg(likely)));
        }

        // Macros' mutants cannot share a build. Where there are no others, that would leave no score.
        chosen.settings.build_alone |= !units.is_empty() && units.iter().all(|unit| unit.is_macro);

        let manifest = match chosen.here {
            Some(package) => package.manifest_path.clone().into(),
            None => root.join("Cargo.toml"),
        };
        cargo::check_lock_file(&manifest, control)?;

        let judges = names(&chosen.judges);
        Ok(Workspace {
            origin: Origin {
                manifest_path: Some(manifest),
                ..origin.clone()
            },
            name: match chosen.mutated[..] {
                [only] => only.name.to_string(),
                _ => "workspace".into(),
            },
            units,
            test_roots: test_roots(&chosen.judges, &root),
            packages: &names(&chosen.mutated) | &judges,
            judges,
            apart: chosen.apart(&described),
            doctested: names(&chosen.doctested()),
            has_examples: chosen.has_examples(),
            members: members(&described, &root),
            listing: Listing::read(&root, &target_directory, &toolchain).with_absolute_paths(),
            toolchain,
            target_directory,
            settings: chosen.settings,
            root,
        })
    }

    /// The text of a file, by its path below the root, as the copy gets it before any edit.
    pub fn text(&self, path: &Path) -> Option<String> {
        self.listing.text(path)
    }

    /// A digest of each file that a build or a test may read.
    pub fn files(&self) -> &BTreeMap<PathBuf, u128> {
        &self.listing.digests
    }

    /// All beside the files that decides what a test does, as text to be digested.
    pub fn surroundings(&self) -> String {
        let runtime = runtime::id(Runtime::Suite, &self.toolchain.version);
        let build = (
            &self.origin.features,
            self.origin.all_features,
            self.origin.no_default_features,
            &self.packages,
            &self.settings.profile,
            build_variables(),
        );
        let run = (self.settings.memory_limit, &self.settings.test_arguments);
        format!("{runtime} {build:?} {run:?}")
    }

    /// The folder of each package.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.members
            .keys()
            .map(|manifest| self.root.join(manifest).with_file_name(""))
    }

    /// Whether a path below the root belongs to a member that takes no part in the build.
    pub fn is_apart(&self, path: &Path) -> bool {
        let package = self.package_of(path).filter(|_| path.is_relative());
        package.is_some_and(|package| self.apart.contains(package))
    }

    pub(crate) fn target_directory(&self) -> &Path {
        &self.target_directory
    }

    /// Takes a file that no test reads, such as one of settings, out of [`Workspace::files`].
    pub fn disregard(&mut self, file: &Path) {
        let file = files::real_path(file);
        let below_root = file.strip_prefix(files::real_path(&self.root));
        self.listing.digests.remove(below_root.unwrap_or(&file));
        self.listing.unwatch(&file);
    }

    /// Whether cargo or rustup takes settings from a file, or did while there was one.
    pub fn is_cargo_setting(&self, file: &Path) -> bool {
        let mut read = self.toolchain.config.files.iter();
        file.with_file_name("").ends_with(".cargo")
            || file
                .file_stem()
                .is_some_and(|name| name == "rust-toolchain")
            || read.any(|it| files::real_path(&it.path) == files::real_path(file))
    }

    /// Fails if a test may have written one of the user's files, through a link in the copy.
    pub fn check_links(&self) -> Result<()> {
        let Some(file) = self.listing.changed_behind_link() else {
            return Ok(());
        };
        let message = format!(
            "`{}` has changed during the run, so no verdict is sure. The repository is too large \
             to copy, and a test may have written the file, perhaps under a mutant",
            file.display()
        );
        Err(Error::usage(message).help(
            "look at it with `git diff`. If a test writes it, name it in that test as \"../…\", so \
             that it is copied, or leave the test out with --skip-test",
        ))
    }

    /// Adds a file to the copy, or replaces one, by its path below the root.
    pub fn add_file(&mut self, path: &Path, text: &str) {
        self.listing.set(path, text.into());
    }

    /// Whether cargo would build a file in a package's `tests` as a test.
    pub fn would_build(&self, package: &str, file: &Path) -> bool {
        let is_declared = |root_file: &PathBuf| self.root.join(root_file) == file;
        self.autotests(package).unwrap_or(true) || self.test_roots.values().any(is_declared)
    }

    /// A text that an earlier run has kept under this name.
    pub fn recall(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.folder().join(name)).ok()
    }

    pub fn remember(&self, name: &str, text: &str) -> Result<()> {
        files::write(&self.folder().join(name), text)
    }

    /// The innermost package around a path below the root.
    pub(super) fn package_of(&self, path: &Path) -> Option<&String> {
        let (_, package) = self
            .members
            .iter()
            .filter(|(manifest, _)| path.starts_with(manifest.with_file_name("")))
            .max_by_key(|(manifest, _)| manifest.components().count())?;
        Some(package)
    }

    /// The manifest that cargo is given: that of the one package that is built, or else the root's.
    pub(super) fn build_manifest(&self) -> PathBuf {
        let only = self.packages.first().filter(|_| self.packages.len() == 1);
        let manifest = only.and_then(|package| self.manifest_of(package));
        manifest.cloned().unwrap_or("Cargo.toml".into())
    }

    /// The flags that have `cargo test` build the chosen packages as the user wants them.
    pub(super) fn build_flags(&self) -> Vec<String> {
        // `--package` would be refused where a dependency has the same name as a member.
        let mut flags = vec!["--workspace".to_string()];
        let others = self
            .members
            .values()
            .filter(|name| !self.packages.contains(*name));
        flags.extend(others.map(|name| format!("--exclude={name}")));

        flags.extend(
            cargo::feature_flags(&self.origin)
                .into_iter()
                .map(String::from),
        );
        flags.push(format!("--profile={}", self.profile()));
        flags
    }

    pub(super) fn profile(&self) -> &str {
        self.settings.profile.as_deref().unwrap_or("test")
    }

    /// The folder of each package that is built, below the root.
    pub(super) fn built_folders(&self) -> impl Iterator<Item = &Path> {
        let manifests = self.packages.iter().flat_map(|name| self.manifest_of(name));
        manifests.flat_map(|manifest| manifest.parent())
    }

    /// The folder of the working copy. Cargo does not know of the runtime, and would not build
    /// again for a new one, so each runtime has a folder of its own.
    pub(super) fn folder(&self) -> PathBuf {
        let root = self.root.as_os_str().as_encoded_bytes();
        let runtime = runtime::id(Runtime::Suite, &self.toolchain.version);
        let id: String = Digest::of([root, runtime.as_bytes()]).finish();
        working_copy::work_folder(&self.target_directory).join(format!("tests-{id}"))
    }

    /// The path of a member's manifest below the root.
    fn manifest_of(&self, package: &str) -> Option<&PathBuf> {
        let (manifest, _) = self.members.iter().find(|(_, name)| *name == package)?;
        Some(manifest)
    }

    /// Whether a package lets cargo find its integration tests by their files, if it says.
    fn autotests(&self, package: &str) -> Option<bool> {
        let manifest = files::read_manifest(&self.root.join(self.manifest_of(package)?))?;
        manifest.get("package")?.get("autotests")?.as_bool()
    }
}

/// The library comes first, so that it owns any file that a program shares with it.
fn units_of(package: &Package, root: &Path, cfg: &Cfg) -> Vec<Unit> {
    let mut targets: Vec<_> = package
        .targets
        .iter()
        .filter(|target| metadata::is_library(target) || target.is_proc_macro() || target.is_bin())
        .collect();
    targets.sort_by_key(|target| target.is_bin());

    let mut units = Vec::new();
    for target in targets {
        units.push(Unit {
            package: package.name.to_string(),
            target: Target {
                root: metadata::root_file(target, root),
                edition: metadata::edition(target),
                cfg: cfg.clone(),
            },
            library: metadata::library_name(target),
            is_macro: target.is_proc_macro(),
        });
    }
    units
}

fn names(packages: &[&Package]) -> BTreeSet<String> {
    let packages = packages.iter();
    packages.map(|package| package.name.to_string()).collect()
}

fn members(described: &Metadata, root: &Path) -> BTreeMap<PathBuf, String> {
    let mut members = BTreeMap::new();
    for member in described.workspace_packages() {
        let manifest = files::seen_from(root, member.manifest_path.as_std_path());
        members.insert(manifest, member.name.to_string());
    }
    members
}

fn test_roots(judges: &[&Package], root: &Path) -> BTreeMap<String, PathBuf> {
    let mut roots = BTreeMap::new();
    for judge in judges {
        for target in judge.targets.iter().filter(|target| target.is_test()) {
            let root_file = files::seen_from(root, target.src_path.as_std_path());
            roots.insert(program_name(&judge.name, target), root_file);
        }
    }
    roots
}

/// The variables of the environment that change how cargo compiles.
fn build_variables() -> BTreeMap<OsString, OsString> {
    let changes_build = |name: &str| {
        name.ends_with("RUSTFLAGS")
            || name.ends_with("RUSTDOCFLAGS")
            || name.starts_with("CARGO_PROFILE_")
    };
    std::env::vars_os()
        .filter(|(name, _)| name.to_str().is_some_and(changes_build))
        .collect()
}
