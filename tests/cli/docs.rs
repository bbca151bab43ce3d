//! Runs the commands that the manual shows, and checks its links.

use crate::sandbox::{REPOK, Sandbox, repository};
use std::fs;
use std::path::Path;
use std::process::Command;

/// `.ci/run` and `.ci/install` run these, which build or test repok itself.
const OF_CI: [&str; 4] = [
    "cargo install",
    "cargo test --workspace",
    "cargo package",
    ".ci/",
];

/// The pages whose commands are about the crate that the first of them makes. Each takes the
/// crate as the one before left it. All other pages are run among the studies.
const OF_TUTORIAL: [&str; 10] = [
    "docs/tutorials/find-a-bug.md",
    "docs/guides/strengthen.md",
    "docs/guides/export.md",
    "docs/guides/reports.md",
    "docs/guides/subjects.md",
    "docs/reference/database.md",
    "docs/reference/formats.md",
    "docs/guides/own-tests.md",
    "docs/guides/ci.md",
    "docs/guides/install.md",
];

/// The pages that each make a crate of their own.
const ON_NEW_CRATES: [&str; 2] = ["docs/guides/bugs.md", "docs/guides/compare.md"];

const OF_PYTHON: &str = "docs/tutorials/python.md";

/// The path of every page of the manual, from the root of the repository.
fn pages() -> Vec<String> {
    let root = repository("");
    let mut pages = Vec::new();
    for entry in walkdir::WalkDir::new(root.join("docs")).sort_by_file_name() {
        let path = entry.unwrap().into_path();
        if path.extension().is_some_and(|extension| extension == "md") {
            pages.push(path.strip_prefix(&root).unwrap().display().to_string());
        }
    }
    pages
}

struct CodeBlock {
    language: String,
    code: String,
}

fn code_blocks(page: &str) -> Vec<CodeBlock> {
    let text = fs::read_to_string(repository(page)).unwrap();

    // Between the fences, prose and code take turns.
    let mut blocks = Vec::new();
    for block in text.split("\n```").skip(1).step_by(2) {
        let (language, code) = block.split_once('\n').unwrap();
        blocks.push(CodeBlock {
            language: language.into(),
            code: format!("{code}\n"),
        });
    }
    blocks
}

/// Does what a page of the manual says, with the programs that are under test.
fn follow(sandbox: &Sandbox, page: &str) {
    follow_with(sandbox, page, &|line| {
        let is_of_ci = OF_CI.iter().any(|start| line.starts_with(start));
        (!is_of_ci).then(|| shell(sandbox, line, &Path::new(REPOK).with_file_name("")))
    });
}

/// A line as bash runs it, with `programs` first on the path.
pub fn shell(sandbox: &Sandbox, line: &str, programs: &Path) -> Command {
    let mut command = sandbox.command("bash", "-o pipefail -c");
    command
        .arg(line)
        .env("PATH", format!("{}:{}", programs.display(), env!("PATH")));

    // The pages name files in the crate's own target directory.
    command.env_remove("CARGO_TARGET_DIR");
    command
}

/// Gives the command for a line of a page, or none if the line is passed over.
type Interpreter<'a> = &'a dyn Fn(&str) -> Option<Command>;

/// Does what a page says, as its reader would.
///
/// A block of `sh` is run, and a block of `text` after it is part of what it prints. A block
/// that starts with a file's name in a comment is that file.
pub fn follow_with(sandbox: &Sandbox, page: &str, interpreter: Interpreter) {
    let mut printed = String::new();
    for CodeBlock { language, code } in code_blocks(page) {
        if let Some(file) = file_name(&code) {
            sandbox.write(file, &code);
        } else if language == "sh" {
            printed = run(page, &code, interpreter);
        } else if language == "text" && !printed.is_empty() {
            for shown in code.lines() {
                let is_printed = printed.lines().any(|line| shows(shown, line));
                assert!(
                    is_printed,
                    "{page} shows `{shown}`, and repok prints\n{printed}"
                );
            }
        }
    }
}

/// Whether a line of a page is part of a printed line.
///
/// An ellipsis stands for any text, such as a timing.
fn shows(shown: &str, printed: &str) -> bool {
    // The width of a column depends on rows and timings that the page leaves out.
    let squeeze = |text: &str| text.split_whitespace().collect::<Vec<_>>().join(" ");
    let printed = squeeze(printed);

    let mut rest = printed.as_str();
    for piece in shown.split('…') {
        let Some((_, after)) = rest.split_once(&squeeze(piece)) else {
            return false;
        };
        rest = after;
    }
    true
}

fn file_name(code: &str) -> Option<&str> {
    let first_line = code.lines().next()?;
    let comment = first_line
        .strip_prefix("// ")
        .or(first_line.strip_prefix("# "))?;
    (!comment.contains(' ')).then_some(comment)
}

/// Returns what the commands print.
///
/// Each must succeed, unless its comment says that it exits with another code.
fn run(page: &str, commands: &str, interpreter: Interpreter) -> String {
    let mut printed = String::new();
    for line in commands.replace("\\\n", "").lines() {
        let Some(mut command) = interpreter(line) else {
            continue;
        };
        let output = command.output().unwrap();
        let stdout = String::from_utf8_lossy(&output.stdout);
        let stderr = String::from_utf8_lossy(&output.stderr);

        let expected = match line.split_once("exits with ") {
            Some((_, rest)) => rest[..1].parse().unwrap(),
            None => 0,
        };
        assert_eq!(
            output.status.code(),
            Some(expected),
            "{page}: {line}\n{stdout}{stderr}"
        );
        printed += &stdout;
        printed += &stderr;
    }
    printed
}

/// The anchor that a heading gets when the page is rendered.
fn anchor_of(heading: &str) -> String {
    let title = heading.trim_start_matches(['#', ' ']).to_lowercase();
    title
        .replace(' ', "-")
        .replace(|c: char| !c.is_alphanumeric() && c != '-', "")
}

fn leads_somewhere(page: &Path, link: &str) -> bool {
    let (file, anchor) = link.split_once('#').unwrap_or((link, ""));
    let target = if file.is_empty() {
        page.to_path_buf()
    } else {
        page.with_file_name(file)
    };
    if anchor.is_empty() {
        return target.exists();
    }

    let text = fs::read_to_string(target).unwrap_or_default();
    text.lines()
        .any(|line| line.starts_with('#') && anchor_of(line) == anchor)
}

#[test]
#[ignore = "needs sqlite3 and nextest, and is slow"]
fn the_commands_about_the_tutorials_crate_work() {
    let sandbox = Sandbox::new("");
    sandbox.edit("Cargo.toml", "subject", "scores");
    sandbox.program(
        "sh",
        "-c 'git init -q && git add . && git -c user.name=a -c user.email=a commit -qm a \
         && git update-ref refs/remotes/origin/main HEAD'",
    );

    for page in OF_TUTORIAL {
        follow(&sandbox, page);
    }
}

#[test]
#[ignore = "needs sqlite3 and GNU parallel, and is slow"]
fn the_commands_about_the_studies_work() {
    let sandbox = Sandbox::empty("studies");
    sandbox.program("cp", &format!("-r '{}' .", repository("studies").display()));
    sandbox.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"studies/*\"]\nresolver = \"3\"\n",
    );

    for page in pages() {
        let elsewhere = [&OF_TUTORIAL[..], &ON_NEW_CRATES, &[OF_PYTHON]].concat();
        if !elsewhere.contains(&page.as_str()) {
            follow(&sandbox, &page);
        }
    }
}

#[test]
#[ignore = "slow"]
fn the_commands_about_new_crates_work() {
    for page in ON_NEW_CRATES {
        follow(&Sandbox::new(""), page);
    }
}

#[test]
#[ignore = "needs pytest"]
fn the_commands_about_python_work() {
    follow(&crate::languages::python_examples(), OF_PYTHON);
}

#[test]
fn every_link_leads_somewhere() {
    for page in pages()
        .into_iter()
        .chain(["README.md".into(), "CONTRIBUTING.md".into()])
    {
        let path = repository(&page);
        let text = fs::read_to_string(&path).unwrap();
        for rest in text.split("](").skip(1) {
            let link = rest.split(')').next().unwrap();
            assert!(leads_somewhere(&path, link), "{link} in {page}");
        }
    }
}
