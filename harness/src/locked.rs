//! Reads which versions of other crates a `Cargo.lock` gives to some packages.

use serde::Deserialize;
use std::collections::BTreeSet;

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
    /// Each is a name, with its version if the name is not unique.
    #[serde(default)]
    dependencies: Vec<String>,
}

/// The crates of registries and of git that `roots` lead to. Those of the workspace's other members do not count.
pub(crate) fn versions(lock: &str, roots: &[String]) -> BTreeSet<String> {
    let packages = toml::from_str(lock).map_or_else(|_| Vec::new(), |lock: Lock| lock.package);
    let (mut queue, mut seen, mut found) =
        (Vec::from_iter(roots), BTreeSet::new(), BTreeSet::new());
    while let Some(entry) = queue.pop() {
        let mut words = entry.split(' ');
        let (name, version) = (words.next(), words.next());
        let is_it =
            |own: &&Package| Some(&*own.name) == name && version.is_none_or(|it| it == own.version);
        for Package {
            name,
            version,
            source,
            dependencies,
        } in packages.iter().filter(is_it)
        {
            queue.extend(dependencies.iter().filter(|entry| seen.insert(*entry)));
            found.extend(
                source
                    .iter()
                    .map(|source| format!("{name} {version} {source}")),
            );
        }
    }
    found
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
