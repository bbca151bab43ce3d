//! Which packages of a workspace are mutated, and which have the tests that judge them.

use crate::cargo::metadata;
use cargo_metadata::{Metadata, Package};
use repok_model::Result;
use repok_model::cargo::Mutation;
use repok_model::settings::Origin;
use std::collections::BTreeSet;
use std::path::Path;

/// The packages that the flags and the settings choose.
pub(super) struct Packages<'a> {
    /// The one that the command was started in, if any.
    pub(super) here: Option<&'a Package>,
    pub(super) mutated: Vec<&'a Package>,
    pub(super) judges: Vec<&'a Package>,
    pub(super) settings: Mutation,
}

impl<'a> Packages<'a> {
    /// The settings may stand beside a package and may also choose packages. So `configure` is
    /// called in between, with the folders that they may stand in, the nearest first.
    pub(super) fn choose(
        workspace: &'a Metadata,
        origin: &Origin,
        configure: impl FnOnce(&[&Path]) -> Result<Mutation>,
    ) -> Result<Packages<'a>> {
        let here = metadata::package_here(workspace, origin);
        let named = match &origin.package {
            Some(names) => Some(by_names(workspace, names.split(','))?),
            None => None,
        };

        let nearest = match named.as_deref() {
            None => here,
            Some(&[only]) => Some(only),
            Some(_) => None,
        };
        let mut folders = Vec::new();
        folders.extend(nearest.and_then(|package| package.manifest_path.as_std_path().parent()));
        folders.push(workspace.workspace_root.as_std_path());
        let settings = configure(&folders)?;

        let mutated = match named {
            Some(named) => named,
            None if settings.workspace => workspace.workspace_packages(),
            None => workspace.workspace_default_packages(),
        };
        let judges = match settings.test_packages.as_slice() {
            _ if settings.test_workspace => workspace.workspace_packages(),
            [] => mutated.clone(),
            names => by_names(workspace, names.iter().map(String::as_str))?,
        };

        Ok(Packages {
            here,
            mutated,
            judges,
            settings,
        })
    }

    /// The features that the flags turn on in a mutated package, as far as is known before a build.
    pub(super) fn features(&self, package: &Package, origin: &Origin) -> Result<BTreeSet<String>> {
        // Among several packages, a feature need not be each one's. Cargo itself refuses a feature
        // that none of them has.
        let has_several =
            self.mutated.len() + self.judges.len() > 2 || !self.settings.test_packages.is_empty();
        match metadata::features(package, origin) {
            Err(_) if has_several => Ok(BTreeSet::new()),
            features => features,
        }
    }

    /// The names of the members that no chosen package depends on, however indirectly.
    pub(super) fn apart(&self, workspace: &Metadata) -> BTreeSet<String> {
        let mut apart = workspace.workspace_packages();
        let mut needed: Vec<&Package> = [&self.mutated[..], &self.judges].concat();
        while let Some(package) = needed.pop() {
            let is_needed = |member: &mut &Package| {
                let mut dependencies = package.dependencies.iter();
                member.id == package.id || dependencies.any(|it| it.name == member.name.as_str())
            };
            needed.extend(apart.extract_if(.., is_needed));
        }
        apart.iter().map(|member| member.name.to_string()).collect()
    }

    /// The judges whose doctests `cargo test` runs. With `--doc` it would run those of all.
    pub(super) fn doctested(&self) -> Vec<&'a Package> {
        let has_doctests = |judge: &&Package| judge.targets.iter().any(|target| target.doctest);
        let judges = self.judges.iter().copied().filter(has_doctests);
        judges.filter(|_| !self.settings.no_doctests).collect()
    }

    /// Whether a judge has examples, and integration tests that might run them.
    pub(super) fn has_examples(&self) -> bool {
        self.judges.iter().any(|judge| {
            judge.targets.iter().any(|target| target.is_example())
                && judge.targets.iter().any(|target| target.is_test())
        })
    }
}

/// In the order of their names, and each once.
fn by_names<'a, 'n>(
    workspace: &'a Metadata,
    names: impl Iterator<Item = &'n str>,
) -> Result<Vec<&'a Package>> {
    let names: BTreeSet<&str> = names.collect();
    names
        .into_iter()
        .map(|name| metadata::package_named(workspace, name))
        .collect()
}
