//! Spares a build the dev-dependencies that its code never names.
//!
//! A worker is built with `cfg(test)`, where checkers often live. Cargo then compiles every
//! dev-dependency, also those that only benchmarks, examples and integration tests use, and they
//! can take minutes.

use super::Project;
use super::compile::Compiled;
use crate::cargo::{self, watch};
use crate::events::Activity;
use crate::working_copy::WorkingCopy;
use repok_model::Result;
use std::collections::{BTreeMap, BTreeSet};
use toml::{Table, Value};

const SECTION: &str = "dev-dependencies";

/// Which dev-dependencies an attempt has.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum DevDependencies {
    All,
    /// If the attempt fails, it is repeated with all.
    Fewer,
}

/// Calls `build` with only the dev-dependencies that `sources` seem to need.
///
/// A macro can name a crate that the text does not, so a build that fails is made again with them
/// all.
pub(super) fn build_with_fewest(
    project: &Project,
    copy: &mut WorkingCopy,
    sources: &[&str],
    mut build: impl FnMut(&mut WorkingCopy, DevDependencies) -> Result<Compiled>,
) -> Result<Compiled> {
    let path = &project.manifest_below_root();
    let text = copy.text(path)?;
    let manifest: Table = text.parse().unwrap_or_default();

    let is_named = |name: &str| sources.iter().any(|source| names_crate(source, name));
    let mut unnamed = entries(&manifest);
    unnamed.retain(|entry| !is_named(&entry.name));
    if unnamed.is_empty() || !project.is_test {
        return build(copy, DevDependencies::All);
    }

    let dispensable = dispensable(project, copy, &manifest, unnamed)?;
    if !dispensable.is_empty() {
        copy.edit(path, without(&manifest, &dispensable).to_string());
        let compiled = build(copy, DevDependencies::Fewer)?;
        if compiled.attempt.is_built {
            return Ok(compiled);
        }
    }

    copy.edit(path, text);
    build(copy, DevDependencies::All)
}

/// A dev-dependency's place in a manifest.
#[derive(Clone, Debug, PartialEq)]
struct Entry {
    /// The key of its `[target.…]` table, if it is in one.
    platform: Option<String>,
    name: String,
}

/// The sets of features that each package is compiled with. A package that build scripts or macros
/// need too may have two.
type Features = BTreeMap<String, BTreeSet<String>>;

/// Those of `unnamed` that turn on no feature of a package that is built anyway. To leave out any
/// other could change what the crate does.
fn dispensable(
    project: &Project,
    copy: &mut WorkingCopy,
    manifest: &Table,
    unnamed: Vec<Entry>,
) -> Result<Vec<Entry>> {
    // If cargo cannot resolve the dependencies, the build says why.
    let Some(before) = resolve_features(project, copy)? else {
        return Ok(Vec::new());
    };
    let mut changes_nothing = |left_out: &[Entry]| -> Result<bool> {
        let smaller = without(manifest, left_out);
        copy.edit(project.manifest_below_root(), smaller.to_string());
        let Some(after) = resolve_features(project, copy)? else {
            return Ok(false);
        };

        let mut packages = after.iter();
        Ok(packages.all(|(package, sets)| before.get(package) == Some(sets)))
    };

    if changes_nothing(&unnamed)? {
        return Ok(unnamed);
    }
    if unnamed.len() == 1 {
        return Ok(Vec::new());
    }

    let mut left_out = Vec::new();
    for entry in unnamed {
        left_out.push(entry);
        if !changes_nothing(&left_out)? {
            left_out.pop();
        }
    }
    Ok(left_out)
}

/// `None` if cargo cannot resolve the dependencies.
fn resolve_features(project: &Project, copy: &mut WorkingCopy) -> Result<Option<Features>> {
    let mut tree = copy.query_command("tree", &project.manifest_below_root())?;
    tree.args(["--prefix=none", "--format={p}|{f}"])
        .args(cargo::feature_flags(&project.origin));

    let output = watch::output(&mut tree, Activity::ResolvingDependencies, copy.control())?;
    if !output.status.success() {
        return Ok(None);
    }
    let printed = String::from_utf8_lossy(&output.stdout);
    Ok(Some(parse_features(&printed)))
}

/// Each line is like `serde v1.0.0|derive,std`.
fn parse_features(tree: &str) -> Features {
    let mut features = Features::new();
    for line in tree.lines() {
        // Cargo marks a package that it has listed before.
        if let Some((package, set)) = line.trim_end_matches(" (*)").rsplit_once('|') {
            let sets = features.entry(package.into()).or_default();
            sets.insert(set.into());
        }
    }
    features
}

fn entries(manifest: &Table) -> Vec<Entry> {
    let mut sections = vec![(None, manifest.get(SECTION))];
    if let Some(Value::Table(platforms)) = manifest.get("target") {
        for (platform, table) in platforms {
            sections.push((Some(platform), table.get(SECTION)));
        }
    }

    let mut entries = Vec::new();
    for (platform, section) in sections {
        if let Some(Value::Table(section)) = section {
            entries.extend(section.keys().map(|name| Entry {
                platform: platform.cloned(),
                name: name.clone(),
            }));
        }
    }
    entries
}

/// Moves the entries to platforms that do not exist. Unlike removing them, that leaves `Cargo.lock`
/// as it is, and any feature that mentions them valid.
fn without(manifest: &Table, left_out: &[Entry]) -> Table {
    let mut manifest = manifest.clone();
    for (number, entry) in left_out.iter().enumerate() {
        let Some(dependency) = remove(&mut manifest, entry) else {
            continue;
        };
        let section = Table::from_iter([(entry.name.clone(), dependency)]);
        let platform = Table::from_iter([(SECTION.to_string(), section.into())]);

        if let Value::Table(platforms) = manifest.entry("target").or_insert(Table::new().into()) {
            platforms.insert(format!("cfg(repok_left_out_{number})"), platform.into());
        }
    }
    manifest
}

fn remove(manifest: &mut Table, entry: &Entry) -> Option<Value> {
    let section = match &entry.platform {
        None => manifest.get_mut(SECTION)?,
        Some(platform) => manifest
            .get_mut("target")?
            .get_mut(platform)?
            .get_mut(SECTION)?,
    };
    section.as_table_mut()?.remove(&entry.name)
}

/// Whether Rust source seems to use a dependency. A wrong guess costs only time.
fn names_crate(source: &str, dependency: &str) -> bool {
    let name = dependency.replace('-', "_");
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';

    let mut code = source
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    code.any(|line| {
        line.match_indices(&name).any(|(start, _)| {
            let before = &line[..start];
            let after = &line[start + name.len()..];
            let is_whole_word = !before.ends_with(is_in_word) && !after.starts_with(is_in_word);
            let is_imported = before.ends_with("use ") || before.ends_with("extern crate ");
            is_whole_word && (is_imported || after.trim_start().starts_with("::"))
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crate_is_named_by_a_path_or_an_import() {
        for source in [
            "use my_dice as dice;",
            "#[macro_use] extern crate my_dice;",
            "::my_dice::roll()",
        ] {
            assert!(names_crate(source, "my-dice"), "{source}");
        }
        for source in [
            "/// my_dice::roll()",
            "let my_dice = 6;",
            "not_my_dice::roll()",
            "use my_dice_cup;",
        ] {
            assert!(!names_crate(source, "my-dice"), "{source}");
        }
    }

    #[test]
    fn what_is_left_out_keeps_its_declaration_on_another_platform() {
        let manifest: Table = "
            dev-dependencies = { dice = '1', kept = '2' }
            target.'cfg(unix)'.dev-dependencies.dice = { version = '1', features = ['loaded'] }"
            .parse()
            .unwrap();
        let mut left_out = entries(&manifest);
        left_out.retain(|entry| entry.name == "dice");

        let expected: Table = "
            dev-dependencies = { kept = '2' }
            target.'cfg(unix)'.dev-dependencies = {}
            target.'cfg(repok_left_out_0)'.dev-dependencies.dice = '1'
            [target.'cfg(repok_left_out_1)'.dev-dependencies]
            dice = { version = '1', features = ['loaded'] }"
            .parse()
            .unwrap();
        assert_eq!(without(&manifest, &left_out), expected);
    }

    #[test]
    fn a_package_has_a_set_of_features_for_each_way_it_is_built() {
        let features = parse_features("dice v1.0.0|std\n\ndice v1.0.0|std (*)\ndice v1.0.0|\n");
        assert_eq!(
            features["dice v1.0.0"],
            BTreeSet::from(["".into(), "std".into()])
        );
    }
}
