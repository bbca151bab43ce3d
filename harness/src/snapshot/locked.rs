//! Reads which versions of other crates a `Cargo.lock` gives to some packages.

use serde::Deserialize;
use std::collections::BTreeSet;

/// The crates of registries and of git that the packages named `roots` lead to, each with its
/// version and its source. Those that only the workspace's other members need do not count.
pub(super) fn versions(lock: &str, roots: &[String]) -> BTreeSet<String> {
    let Ok(lock) = toml::from_str::<Lock>(lock) else {
        return BTreeSet::new();
    };

    let mut pending: Vec<&String> = roots.iter().collect();
    let mut seen = BTreeSet::new();
    let mut versions = BTreeSet::new();
    while let Some(mention) = pending.pop() {
        for package in lock.package.iter().filter(|package| package.is(mention)) {
            if let Some(source) = &package.source {
                versions.insert(format!("{} {} {source}", package.name, package.version));
            }
            for dependency in &package.dependencies {
                if seen.insert(dependency) {
                    pending.push(dependency);
                }
            }
        }
    }
    versions
}

#[derive(Deserialize)]
struct Lock {
    package: Vec<Package>,
}

#[derive(Deserialize)]
struct Package {
    name: String,
    version: String,
    /// A package on a path has none.
    source: Option<String>,
    #[serde(default)]
    dependencies: Vec<String>,
}

impl Package {
    /// A lock file mentions a package by its name, and adds its version if the name is not unique.
    fn is(&self, mention: &str) -> bool {
        let mut words = mention.split(' ');
        words.next() == Some(&self.name)
            && words.next().is_none_or(|version| version == self.version)
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_the_versions_that_a_package_leads_to_count() {
        let lock = r#"package = [
            { name = "own", version = "0.1.0", dependencies = ["near"] },
            { name = "near", version = "0.1.0", dependencies = ["own", "far 1.0.0 (here)"] },
            { name = "other", version = "0.1.0", dependencies = ["far 2.0.0"] },
            { name = "far", version = "1.0.0", source = "here", dependencies = ["last"] },
            { name = "far", version = "2.0.0", source = "here" },
            { name = "last", version = "3.0.0", source = "there" },
        ]"#;
        assert_eq!(
            Vec::from_iter(super::versions(lock, &["own".into()])),
            ["far 1.0.0 here", "last 3.0.0 there"]
        );
        assert!(super::versions("<<<<<<<", &["own".into()]).is_empty());
    }
}
