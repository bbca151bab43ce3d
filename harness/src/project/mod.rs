//! The one package that generated tests are about: what cargo says of it, and how it is built.

mod build;
mod compile;
mod dev_dependencies;
mod formatting;
mod linting;
mod other_version;
mod test_targets;

pub use build::BuildError;
pub use other_version::OtherVersion;

use crate::cargo::toolchain::Toolchain;
use crate::cargo::{self, metadata};
use crate::control::Control;
use crate::files::{self, is_rust};
use cargo_metadata::{DependencyKind, Metadata, Package};
use repok_model::settings::Origin;
use repok_model::{EXPORT_MARK, Error, Result};
use repok_source::cfg::Cfg;
use repok_source::{Crate, Target};
use std::path::{Path, PathBuf};
use walkdir::WalkDir;

/// A package, and the one target of it that is tested: its library, or else its first program.
#[derive(Clone)]
pub struct Project {
    /// The flags that lead to this package from anywhere. They name its manifest, by its absolute
    /// path.
    pub origin: Origin,
    pub name: String,
    pub workspace_root: PathBuf,
    pub target_directory: PathBuf,
    /// The name by which other crates know the library.
    pub library: Option<String>,
    /// The files beside the crate's source that decide what it does: its manifest and its build
    /// script, and those and the source of its path dependencies.
    pub surroundings: Vec<PathBuf>,
    /// The names by which its code knows its dependencies, but for those of its tests.
    pub dependency_names: Vec<String>,
    manifest: PathBuf,
    /// What it asks for, but for its tests.
    dependencies: Vec<String>,
    /// The name of the program that is tested, if the package has no library.
    binary: Option<String>,
    /// Whether it is built with `cfg(test)`.
    is_test: bool,
    /// Whether its workers are linked with the crate that schedules threads.
    is_scheduled: bool,
    /// The first file of each of its test targets, and whether those are read as modules of the library.
    test_targets: Vec<PathBuf>,
    includes_test_targets: bool,
    target: Target,
    toolchain: Toolchain,
}

impl Project {
    /// Asks cargo about the package that the flags lead to. If it has a build script, that is run.
    pub fn open(origin: &Origin, control: &Control) -> Result<Project> {
        Project::in_workspace(&metadata::read(origin, control)?, origin, control)
    }

    fn in_workspace(workspace: &Metadata, origin: &Origin, control: &Control) -> Result<Project> {
        let workspace_root: PathBuf = workspace.workspace_root.clone().into();
        let package = metadata::choose_package(workspace, origin)?;
        let target = tested_target(package)?;
        let root_file = metadata::root_file(target, &workspace_root);

        let manifest: PathBuf = package.manifest_path.clone().into();
        cargo::check_lock_file(&manifest, control)?;

        let toolchain = Toolchain::find(&workspace_root, control)?;
        let mut options = toolchain.options.clone();
        options.insert("debug_assertions".into());
        let features = metadata::features(package, origin)?;
        options.extend(features.iter().map(metadata::feature_option));

        let library = metadata::library_name(target);
        let mut project = Project {
            origin: Origin {
                manifest_path: Some(manifest.clone()),
                package: None,
                ..origin.clone()
            },
            name: package.name.to_string(),
            target_directory: workspace.target_directory.clone().into(),
            surroundings: surroundings(workspace, package),
            dependency_names: dependency_names(package),
            dependencies: dependencies(package),
            manifest,
            binary: library.is_none().then(|| target.name.clone()),
            library,
            is_test: true,
            is_scheduled: false,
            test_targets: test_targets::root_files(package, &workspace_root),
            includes_test_targets: false,
            target: Target {
                root: root_file,
                edition: metadata::edition(target),
                cfg: Cfg(options),
            },
            toolchain,
            workspace_root,
        };

        // To ask cargo takes a build of the dependencies, so it is done only where it may matter.
        if has_unforeseen_options(package, &project.toolchain)
            && let Some(options) = project.real_options(control)?
        {
            project.target.cfg = Cfg(options);
        }
        Ok(project)
    }

    pub fn read_crate(&self) -> Result<Crate> {
        Crate::load(&self.target, &|path| {
            let text = std::fs::read_to_string(self.workspace_root.join(path))?;
            // Exported tests are left out, so that ones which do not compile can be written again.
            if text.starts_with(EXPORT_MARK) {
                return Ok(String::new());
            }
            Ok(self.with_test_targets_in(path, text))
        })
    }

    /// The library as the files in `tests` get it: without `cfg(test)`.
    pub fn as_dependency(&self) -> Project {
        Project {
            is_test: false,
            ..self.clone()
        }
    }

    /// The same, for workers that schedule threads.
    pub fn scheduled(&self) -> Project {
        Project {
            is_scheduled: true,
            ..self.clone()
        }
    }

    /// Whether another version of the package may do something else even where its source is the
    /// same, because of its dependencies, its features or its build script.
    pub fn is_built_otherwise_than(&self, other: &Project) -> bool {
        self.dependencies != other.dependencies
            || self.target.cfg.0 != other.target.cfg.0
            || self.target.edition != other.target.edition
            || self.has_build_script()
            || other.has_build_script()
            || self.dependencies_as_built() != other.dependencies_as_built()
    }

    /// What it generates may depend on any file.
    fn has_build_script(&self) -> bool {
        let manifest = files::read_manifest(&self.manifest).unwrap_or_default();
        let named = manifest.get("package").and_then(|it| it.get("build"));
        self.folder().join("build.rs").exists() || named.is_some_and(toml::Value::is_str)
    }

    /// The versions that are locked, and the files of the path dependencies.
    fn dependencies_as_built(&self) -> Vec<Option<Vec<u8>>> {
        if self.dependencies.is_empty() {
            return Vec::new();
        }

        let lock_file = self.workspace_root.join("Cargo.lock");
        let others = self.surroundings.iter().filter(|it| **it != self.manifest);
        let files = others.chain([&lock_file]);
        files.map(|path| std::fs::read(path).ok()).collect()
    }

    /// The folder of the package's manifest.
    pub fn folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.workspace_root)
    }
}

/// Whether something can set `cfg` options beside the toolchain and the user's flags: a build
/// script, a wrapper of the compiler, or a dev-dependency of the package on itself.
fn has_unforeseen_options(package: &Package, toolchain: &Toolchain) -> bool {
    let config = &toolchain.config;
    let wrapper = config.program("rustc-workspace-wrapper", "RUSTC_WORKSPACE_WRAPPER");
    let mut dependencies = package.dependencies.iter();

    package
        .targets
        .iter()
        .any(|target| target.is_custom_build())
        || wrapper.is_some()
        || dependencies.any(|dependency| dependency.name == *package.name)
}

fn dependencies(package: &Package) -> Vec<String> {
    let all = package.dependencies.iter();
    let built = all.filter(|dependency| dependency.kind != DependencyKind::Development);
    built
        .map(|it| {
            format!(
                "{:?}",
                (&it.name, &it.req, &it.features, it.uses_default_features)
            )
        })
        .collect()
}

fn dependency_names(package: &Package) -> Vec<String> {
    let all = package.dependencies.iter();
    all.filter(|dependency| dependency.kind == DependencyKind::Normal)
        .map(|it| it.rename.as_ref().unwrap_or(&it.name).replace('-', "_"))
        .collect()
}

fn tested_target(package: &Package) -> Result<&cargo_metadata::Target> {
    let targets = || package.targets.iter();
    let library = targets().find(|target| metadata::is_library(target));
    let program = targets().find(|target| target.is_bin());

    library.or(program).ok_or_else(|| {
        let name = &package.name;
        Error::usage(format!("`{name}` has no library and no program to test"))
            .help("choose another package with -p")
    })
}

/// See [`Project::surroundings`].
fn surroundings(workspace: &Metadata, package: &Package) -> Vec<PathBuf> {
    // The list of folders grows while it is gone through. The package's own is the first.
    let mut folders = vec![package.manifest_path.with_file_name("")];
    let mut files = Vec::new();
    let mut position = 0;
    while let Some(folder) = folders.get(position).cloned() {
        let manifest = folder.join("Cargo.toml");
        files.push(manifest.clone().into());
        files.push(folder.join("build.rs").into());
        if position > 0 {
            files.extend(rust_files(folder.join("src").as_std_path()));
        }

        // Cargo has described only the workspace's members, so the search ends at any other.
        let mut members = workspace.packages.iter();
        if let Some(member) = members.find(|member| member.manifest_path == manifest) {
            for dependency in &member.dependencies {
                if let Some(path) = &dependency.path
                    && !folders.contains(path)
                {
                    folders.push(path.clone());
                }
            }
        }
        position += 1;
    }
    files
}

fn rust_files(folder: &Path) -> Vec<PathBuf> {
    let entries = WalkDir::new(folder).sort_by_file_name().into_iter();
    entries
        .flatten()
        .map(|entry| entry.into_path())
        .filter(|path| is_rust(path))
        .collect()
}
