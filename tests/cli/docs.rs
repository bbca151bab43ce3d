//! Runs the commands that the manual shows.

use crate::sandbox::{REPOK, Sandbox, repository};
use std::fs;
use std::path::Path;

/// `.ci/run` and `.ci/install` run these, which build or test repok itself.
const OF_CI: [&str; 4] = ["cargo install", "cargo test --workspace", "cargo package", ".ci/"];
const TUTORIAL: &str = "docs/tutorial.md";
/// The pages whose commands are about the crate of the tutorial. All others are run among the studies.
const OF_TUTORIAL: [&str; 7] = [
    TUTORIAL,
    "README.md",
    "docs/subjects.md",
    "docs/database.md",
    "docs/formats.md",
    "docs/own-tests.md",
    "docs/install.md",
];

/// The language and the text of each block of code.
fn blocks(page: &str) -> Vec<(String, String)> {
    let text = fs::read_to_string(repository(page)).unwrap();
    let all = text.split("\n```").skip(1).step_by(2).map(|block| block.split_once('\n').unwrap());
    all.map(|(language, code)| (language.into(), format!("{code}\n"))).collect()
}

/// A command must succeed, unless its comment says that it exits with another code. A block of `text` after it is
/// part of what it prints, and a block that starts with a file's name in a comment is that file.
fn follow(sandbox: &Sandbox, page: &str) {
    let (path, mut printed) =
        (format!("{}:{}", Path::new(REPOK).with_file_name("").display(), env!("PATH")), String::new());
    for (language, code) in blocks(page) {
        let file = code
            .lines()
            .next()
            .and_then(|line| line.strip_prefix("// ").or(line.strip_prefix("# ")))
            .filter(|name| !name.contains(' '));
        match (language.as_str(), file) {
            (_, Some(file)) => sandbox.write(file, &code),
            ("text", _) if !printed.is_empty() => {
                let shown = code.lines().map(str::trim).filter(|line| !line.contains('…'));
                shown.for_each(|line| {
                    assert!(printed.contains(line), "{page} shows `{line}`, and repok prints\n{printed}")
                });
            }
            ("sh", _) => {
                printed.clear();
                for line in code
                    .replace("\\\n", "")
                    .lines()
                    .filter(|line| !OF_CI.iter().any(|start| line.starts_with(start)))
                {
                    let mut command = sandbox.command("bash", "-o pipefail -c");
                    let output =
                        command.arg(line).env("PATH", &path).env_remove("CARGO_TARGET_DIR").output().unwrap();
                    let expected =
                        line.split_once("exits with ").map_or(0, |(_, rest)| rest[..1].parse().unwrap());
                    assert_eq!(
                        output.status.code(),
                        Some(expected),
                        "{page}: {line}\n{}",
                        String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat())
                    );
                    printed += &String::from_utf8_lossy(&output.stdout);
                }
            }
            _ => {}
        }
    }
}

#[test]
#[ignore = "needs sqlite3 and nextest, and is slow"]
fn the_commands_about_the_tutorials_crate_work() {
    let sandbox = Sandbox::new("");
    sandbox.edit("Cargo.toml", "subject", "scores");
    sandbox.program("sh", "-c 'git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a && git update-ref refs/remotes/origin/main HEAD'");
    OF_TUTORIAL.iter().for_each(|page| follow(&sandbox, page));
}

#[test]
#[ignore = "needs GNU parallel, and is slow"]
fn the_commands_about_the_studies_work() {
    let sandbox = Sandbox::empty("studies");
    sandbox.program("cp", &format!("-r '{}' .", repository("studies").display()));
    sandbox.write("Cargo.toml", "[workspace]\nmembers = [\"studies/*\"]\nresolver = \"3\"\n");
    let pages = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|page| format!("docs/{}", page.unwrap().file_name().display()));
    let pages = std::collections::BTreeSet::from_iter(
        pages.filter(|page| page.ends_with(".md") && !OF_TUTORIAL.contains(&page.as_str())),
    );
    pages.iter().for_each(|page| follow(&sandbox, page));
}

#[test]
fn every_link_leads_somewhere() {
    let pages = fs::read_dir(repository("docs"))
        .unwrap()
        .map(|page| page.unwrap().path())
        .filter(|page| page.extension().is_some_and(|own| own == "md"));
    for page in pages.chain([repository("README.md")]) {
        for link in
            fs::read_to_string(&page).unwrap().split("](").skip(1).map(|rest| rest.split(')').next().unwrap())
        {
            let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
            let text =
                fs::read_to_string(if file.is_empty() { page.clone() } else { page.with_file_name(file) });
            let slug = |line: &str| {
                line.trim_start_matches(['#', ' '])
                    .to_lowercase()
                    .replace(' ', "-")
                    .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
            };
            let is_there = text.is_ok_and(|text| {
                anchor.is_empty() || text.lines().any(|line| line.starts_with('#') && slug(line) == anchor)
            });
            assert!(is_there, "{link} in {}", page.display());
        }
    }
}
