//! Bugs of published crates that one version is enough to show.

use super::{Until, described, hunt, is_wanted, lay_out, text};
use crate::Result;
use crate::bench::{Bench, Row, parse_csv};
use crate::published::Release;
use serde_json::Value;
use toml::Table;

/// A finding is of a bug if it has its `kind`, where one is given, and its routine, failure and input
/// hold its `words`. `source` says where the bug is on record. One of the kind `compare` takes two versions
/// to show, and a difference is of a bug if it holds the words in `differs`.
pub(super) const BUGS: &str = include_str!("bugs.csv");

pub fn bugs(bench: &Bench) -> Result {
    let mut bugs = parse_csv(BUGS)?;
    bugs.retain(|bug| is_wanted(&bug["crate"]) && bug["kind"] != "compare");

    let mut found = 0;
    let mut found_when_fixed = 0;
    for bug in &bugs {
        found += usize::from(reports(bench, bug, &bug["buggy"]));
        if !bug["fixed"].is_empty() {
            found_when_fixed += usize::from(reports(bench, bug, &bug["fixed"]));
        }
    }

    let total = bugs.len();
    println!("{found} of {total} bugs are reported, and {found_when_fixed} on the fixed version");
    Ok(())
}

/// Prints whether a version is found to have the bug.
fn reports(bench: &Bench, bug: &Row, version: &str) -> bool {
    let name = &bug["crate"];
    let hunted = lay_out(bench, &Release { name, version }, make_it_build)
        .and_then(|folder| hunt(bench, &folder, Until::Findings));
    let hunted = match hunted {
        Ok(hunted) => hunted,
        Err(error) => {
            println!("{name} {version}: {error}");
            return false;
        }
    };

    let finding = hunted.findings.iter().find(|it| is_of(bug, it));
    println!(
        "{name} {version}: {} in {:.0} s, among {} findings",
        if finding.is_some() {
            "reported"
        } else {
            "not reported"
        },
        hunted.summary["seconds"].as_f64().unwrap_or_default(),
        hunted.findings.len()
    );
    if let Some(finding) = finding {
        println!("{}", described(finding));
    }
    finding.is_some()
}

fn is_of(bug: &Row, finding: &Value) -> bool {
    let said = described(finding);
    text(finding, "oracle").contains(&bug["kind"])
        && bug["words"].split(' ').all(|word| said.contains(word))
}

/// Old releases name what is gone: yanked dependencies, and folders beside their own. This takes those
/// out.
pub(super) fn make_it_build(manifest: &mut Table) {
    manifest.retain(|key, _| key != "bench" && key != "workspace");
    mend_dependencies(manifest);
    if let Some(toml::Value::Table(targets)) = manifest.get_mut("target") {
        let tables = targets.iter_mut().filter_map(|(_, it)| it.as_table_mut());
        tables.for_each(mend_dependencies);
    }

    if let Some(toml::Value::Table(features)) = manifest.get_mut("features") {
        for (_, enabled) in features.iter_mut() {
            if let Some(enabled) = enabled.as_array_mut() {
                enabled.retain(|it| !it.as_str().is_some_and(is_unbuildable));
            }
        }
    }
}

fn mend_dependencies(table: &mut Table) {
    table.remove("dev-dependencies");
    if let Some(toml::Value::Table(dependencies)) = table.get_mut("dependencies") {
        dependencies.retain(|name, dependency| {
            if let Some(dependency) = dependency.as_table_mut() {
                dependency.remove("path");
            }
            !is_unbuildable(name)
        });
    }
}

/// These are yanked, or no longer compile.
fn is_unbuildable(name: &str) -> bool {
    ["atomic-polyfill", "bigint", "num-bigint", "rustc-serialize"].contains(&name)
}
