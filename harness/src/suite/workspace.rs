//! Which crates of a workspace are mutated, and whose tests judge them.

use crate::listing::Listing;
use crate::manifest::read_manifest;
use crate::project::{choose_package, features, is_library, metadata, toolchain_options};
use crate::runtime::{self, Runtime};
use crate::{Control, cargo, copy};
use cargo_metadata::{Metadata, Package};
use repok_model::cargo::Mutation;
use repok_model::id::Digest;
use repok_model::settings::Origin;
use repok_model::{Error, Result};
use repok_source::Target;
use repok_source::cfg::{ALSO_WITHOUT_TEST, Cfg};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

pub struct Workspace {
    /// With an absolute path.
    pub origin: Origin,
    pub settings: Mutation,
    /// That of the mutated package, if there is one.
    pub name: String,
    pub root: PathBuf,
    pub units: Vec<Unit>,
    /// The root file of each integration test, by its program.
    pub test_roots: BTreeMap<String, PathBuf>,
    pub(super) judges: BTreeSet<String>,
    /// Those and the mutated packages.
    pub(super) packages: BTreeSet<String>,
    pub(super) has_doctests: bool,
    /// `cargo test` builds those too, and integration tests may run them.
    pub(super) has_examples: bool,
    /// Each member's name, by its manifest below the root.
    pub(super) members: BTreeMap<PathBuf, String>,
    pub(super) target_directory: PathBuf,
    pub(super) toolchain: String,
    /// The `cfg` options of every crate.
    pub(super) options: BTreeSet<String>,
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
    /// `configure` gives the settings. It gets the folders that they may stand in, the nearest first.
    pub fn open(
        origin: &Origin,
        control: &Control,
        configure: impl FnOnce(&[&Path]) -> Result<Mutation>,
    ) -> Result<Workspace> {
        let metadata = metadata(origin, control)?;
        let root = metadata.workspace_root.as_std_path().to_path_buf();
        let here = choose_package(
            &metadata,
            &Origin {
                package: None,
                ..origin.clone()
            },
        )
        .ok();
        let named = origin
            .package
            .as_ref()
            .map(|names| by_names(&metadata, names.split(',')))
            .transpose()?;
        let nearest = named.as_ref().map_or(here, |named| {
            named.first().copied().filter(|_| named.len() == 1)
        });
        let folders = nearest
            .and_then(|own| own.manifest_path.as_std_path().parent())
            .into_iter()
            .chain([&*root]);
        let settings = configure(&Vec::from_iter(folders))?;
        let mutated = match (named, here) {
            (Some(named), _) => named,
            _ if settings.workspace => metadata.workspace_packages(),
            (None, Some(here)) => vec![here],
            (None, None) => metadata.workspace_default_packages(),
        };
        let judges = match settings.test_packages.as_slice() {
            _ if settings.test_workspace => metadata.workspace_packages(),
            [] => mutated.clone(),
            names => by_names(&metadata, names.iter().map(String::as_str))?,
        };
        let mut options = toolchain_options(&root, control)?;
        let flags = std::env::var("RUSTFLAGS").unwrap_or_default();
        options.extend(flags.split("--cfg").skip(1).filter_map(|rest| {
            Some(
                rest.trim_start_matches('=')
                    .split_whitespace()
                    .next()?
                    .into(),
            )
        }));
        let mut units = Vec::new();
        for package in &mutated {
            // Among several packages, a feature need not be each one's. Cargo refuses one that is nobody's.
            let own = features(package, origin).or_else(|error| {
                if mutated.len() + judges.len() > 2 || !settings.test_packages.is_empty() {
                    Ok(BTreeSet::new())
                } else {
                    Err(error)
                }
            })?;
            let cfg = options
                .iter()
                .cloned()
                .chain(own.iter().map(|name| format!("feature={name:?}")))
                .chain([ALSO_WITHOUT_TEST.into()]);
            units.extend(units_of(package, &root, &Cfg(cfg.collect()))?);
        }
        let below_root = |path: &Path| path.strip_prefix(&root).unwrap_or(path).to_path_buf();
        let names = |packages: &[&Package]| {
            BTreeSet::from_iter(packages.iter().map(|own| own.name.to_string()))
        };
        let tests = judges.iter().flat_map(|own| {
            own.targets
                .iter()
                .filter(|target| target.is_test())
                .map(move |target| (own, target))
        });
        let manifest = here.map_or(root.join("Cargo.toml"), |own| {
            own.manifest_path.clone().into()
        });
        cargo::check_lock_file(&manifest, control)?;

        Ok(Workspace {
            origin: Origin {
                manifest_path: Some(manifest),
                ..origin.clone()
            },
            name: if let [only] = mutated[..] {
                only.name.to_string()
            } else {
                "workspace".into()
            },
            units,
            test_roots: tests
                .map(|(own, target)| {
                    (
                        format!("{}::{}", own.name, target.name),
                        below_root(target.src_path.as_std_path()),
                    )
                })
                .collect(),
            has_doctests: !settings.no_doctests
                && judges
                    .iter()
                    .flat_map(|own| &own.targets)
                    .any(|target| target.doctest),
            has_examples: judges.iter().any(|own| {
                own.targets.iter().any(|target| target.is_example())
                    && own.targets.iter().any(|target| target.is_test())
            }),
            packages: &names(&mutated) | &names(&judges),
            judges: names(&judges),
            members: metadata
                .workspace_packages()
                .iter()
                .map(|own| {
                    (
                        below_root(own.manifest_path.as_std_path()),
                        own.name.to_string(),
                    )
                })
                .collect(),
            toolchain: cargo::ask_rustc(&root, &["-vV"], control)?,
            listing: Listing::read(&root, metadata.target_directory.as_std_path(), |_, _| {}),
            target_directory: metadata.target_directory.clone().into(),
            options,
            settings,
            root,
        })
    }

    /// Takes a file that no test reads, such as one of settings, out of [`Workspace::files`].
    pub fn disregard(&mut self, file: &Path) {
        let canonical = |path: &Path| path.canonicalize().unwrap_or(path.into());
        if let Ok(path) = canonical(file).strip_prefix(canonical(&self.root)) {
            self.listing.digests.remove(path);
        }
    }

    /// Adds a file to the copy, or replaces one, by its path below the root.
    pub fn add_file(&mut self, path: &Path, text: &str) {
        self.listing
            .digests
            .insert(path.into(), Digest::wide(text.as_bytes()));
        self.listing.set(path, text.into());
    }

    /// Adds tests to a package, as a module of the file `root` or else as a crate of their own. Only that package's
    /// tests then judge, and no doctests.
    pub fn add_tests(
        &mut self,
        package: &str,
        root: Option<&Path>,
        name: &str,
        text: &str,
    ) -> Result<()> {
        let manifest = self
            .members
            .iter()
            .find(|member| member.1 == package)
            .map(|member| member.0.clone())
            .unwrap_or_default();
        let (owner, path) = root.map_or(
            (
                &*manifest,
                manifest.with_file_name(format!("tests/{name}.rs")),
            ),
            |root| (root, root.with_file_name(format!("{name}.rs"))),
        );
        let old = self
            .text(owner)
            .ok_or_else(|| Error::io("read", owner, "it is gone"))?;
        let new = if root.is_some() {
            format!("{old}\n#[cfg(test)]\nmod {name};\n")
        } else {
            let mut table: toml::Table = old
                .parse()
                .map_err(|error| Error::io("read", owner, error))?;
            let tests = table
                .entry("test")
                .or_insert(toml::Value::Array(Vec::new()))
                .as_array_mut();
            tests.into_iter().for_each(|all| {
                all.push(toml::Table::from_iter([("name".into(), name.into())]).into())
            });
            table.to_string()
        };
        self.add_file(owner, &new);
        self.add_file(&path, text);
        (self.judges, self.has_doctests, self.has_examples) =
            (BTreeSet::from([package.into()]), false, false);
        self.settings.test_arguments.clear();
        Ok(())
    }

    /// Whether cargo would build a file in a package's `tests` as a test.
    pub fn would_build(&self, package: &str, file: &Path) -> bool {
        let manifest = self
            .members
            .iter()
            .find(|member| member.1 == package)
            .and_then(|member| read_manifest(&self.root.join(member.0)));
        let finds_tests =
            manifest.and_then(|own| own.get("package")?.get("autotests")?.as_bool()) != Some(false);
        finds_tests
            || self
                .test_roots
                .values()
                .any(|root| self.root.join(root) == file)
    }

    /// The text of a file, as the copy gets it before any edit.
    pub fn text(&self, path: &Path) -> Option<String> {
        self.listing.text(path)
    }

    /// A digest of each file that a build or a test may read.
    pub fn files(&self) -> &BTreeMap<PathBuf, u128> {
        &self.listing.digests
    }

    /// All else that decides what a test does.
    pub fn surroundings(&self) -> String {
        let (
            Origin {
                features,
                all_features,
                no_default_features,
                ..
            },
            settings,
        ) = (&self.origin, &self.settings);
        let is_flag = |name: &str| {
            name.ends_with("RUSTFLAGS")
                || name.ends_with("RUSTDOCFLAGS")
                || name.starts_with("CARGO_PROFILE_")
        };
        let flags = BTreeMap::from_iter(
            std::env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_flag)),
        );
        let build = (
            features,
            all_features,
            no_default_features,
            &self.packages,
            &settings.profile,
            flags,
        );
        format!(
            "{} {build:?} {:?}",
            runtime::id(Runtime::Suite, &self.toolchain),
            (settings.memory_limit, &settings.test_arguments)
        )
    }

    /// The folder of each package.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.members
            .keys()
            .map(|manifest| self.root.join(manifest).with_file_name(""))
    }

    /// The innermost package around a path below the root.
    pub(super) fn package_of(&self, path: &Path) -> Option<&String> {
        let around = self
            .members
            .iter()
            .filter(|(manifest, _)| path.starts_with(manifest.with_file_name("")));
        around
            .max_by_key(|(manifest, _)| manifest.components().count())
            .map(|member| member.1)
    }

    /// Cargo does not know of the runtime, so each has a folder of its own.
    pub(super) fn folder(&self) -> PathBuf {
        let runtime = runtime::id(Runtime::Suite, &self.toolchain);
        let id: String =
            Digest::of([self.root.as_os_str().as_encoded_bytes(), runtime.as_bytes()]).finish();
        self.target_directory
            .join("repok")
            .join("work")
            .join(format!("tests-{id}"))
    }

    /// A text that an earlier run kept.
    pub fn recall(&self, name: &str) -> Option<String> {
        std::fs::read_to_string(self.folder().join(name)).ok()
    }

    pub fn remember(&self, name: &str, text: &str) -> Result<()> {
        copy::write(&self.folder().join(name), text)
    }
}

fn by_names<'a, 'b>(
    metadata: &'a Metadata,
    names: impl Iterator<Item = &'b str>,
) -> Result<Vec<&'a Package>> {
    let find = |name: &str| {
        choose_package(
            metadata,
            &Origin {
                package: Some(name.into()),
                ..Origin::default()
            },
        )
    };
    BTreeSet::from_iter(names).into_iter().map(find).collect()
}

/// The library comes first, so that it owns any file that a program shares with it.
fn units_of(package: &Package, root: &Path, cfg: &Cfg) -> Result<Vec<Unit>> {
    let mut targets: Vec<_> = package
        .targets
        .iter()
        .filter(|own| is_library(own) || own.is_proc_macro() || own.is_bin())
        .collect();
    targets.sort_by_key(|target| target.is_bin());
    let unit = |target: &cargo_metadata::Target| {
        let path = target.src_path.strip_prefix(root).map_err(|_| {
            Error::usage(format!(
                "`{}` is outside its workspace's folder",
                target.src_path
            ))
            .help("move the package below the workspace's root")
        })?;
        Ok(Unit {
            package: package.name.to_string(),
            target: Target {
                root: path.into(),
                edition: target.edition.as_str().parse().unwrap_or(2021),
                cfg: cfg.clone(),
            },
            library: is_library(target).then(|| target.name.replace('-', "_")),
            is_macro: target.is_proc_macro(),
        })
    };
    targets.into_iter().map(unit).collect()
}
