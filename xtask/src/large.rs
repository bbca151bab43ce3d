//! What scoring costs on large or slow crates, beside plain `cargo test`.

use crate::Result;
use crate::bench::Bench;
use crate::measure::{Usage, measure};
use crate::published::{Release, cargo, is_wanted, run_in};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// A crate, with a line of its product that is changed as a pull request might.
struct Subject {
    release: Release<'static>,
    file: &'static str,
    /// The line as it is, and two others that mean the same.
    spellings: [&'static str; 3],
}

const SUBJECTS: [Subject; 3] = [
    Subject {
        release: Release::new("gimli", "0.31.1"),
        file: "src/read/abbrev.rs",
        spellings: ["if code == 0 {", "if 0 == code {", "if code < 1 {"],
    },
    Subject {
        release: Release::new("sqlparser", "0.53.0"),
        file: "src/parser/mod.rs",
        spellings: [
            "self.index += 1;",
            "self.index = self.index + 1;",
            "self.index = 1 + self.index;",
        ],
    },
    Subject {
        release: Release::new("regex-syntax", "0.8.5"),
        file: "src/ast/mod.rs",
        spellings: [
            "self.start.line == self.end.line",
            "self.end.line == self.start.line",
            "!(self.start.line != self.end.line)",
        ],
    },
];

/// Its tests sleep, and many of its mutants wait for ever.
const SLEEPER: Release = Release::new("async-channel", "2.3.1");

const MUTATE: &str = "mutate --suite cargo";

pub fn large(bench: &Bench) -> Result {
    for subject in SUBJECTS.iter().filter(|it| is_wanted(it.release.name)) {
        let folder = fetch(bench, &subject.release)?;
        commit_all(&folder)?;
        score_all(bench, &subject.release, &folder)?;
        score_change(bench, subject, &folder)?;
    }

    if is_wanted(SLEEPER.name) {
        score_all(bench, &SLEEPER, &fetch(bench, &SLEEPER)?)?;
    }
    Ok(())
}

/// A copy of the crate as it was published, with its dependencies downloaded.
fn fetch(bench: &Bench, release: &Release) -> Result<PathBuf> {
    let folder = bench.scratch().join(release.name);
    release.unpack_to(&folder)?;
    measure(&mut cargo(&folder, "fetch --quiet"))?;
    Ok(folder)
}

fn score_all(bench: &Bench, release: &Release, folder: &Path) -> Result {
    let plain = test_plainly(folder)?;
    let repok = bench.repok(folder, MUTATE)?;
    let scores = bench.table(folder, "--table scores")?;

    println!(
        "{} {}: {} mutants in {:.0} CPU s and {:.0} s by the clock, with {:.0} MB in repok's process; \
         {:.1} times the {:.0} CPU s of a cold `cargo test`",
        release.name,
        release.version,
        scores[0]["mutants"],
        repok.cpu_seconds,
        repok.wall_seconds,
        repok.main_megabytes,
        repok.cpu_seconds / plain.cpu_seconds,
        plain.cpu_seconds,
    );
    Ok(())
}

/// Makes two changes, one after the other. The first follows a whole run, whose build it cannot use.
fn score_change(bench: &Bench, subject: &Subject, folder: &Path) -> Result {
    let path = folder.join(subject.file);
    let source = fs::read_to_string(&path)?;
    let [line, changes @ ..] = subject.spellings;
    if !source.contains(line) {
        return Err(format!("{} has no `{line}`", subject.file).into());
    }

    for (change, name) in changes.iter().zip(["first", "second"]) {
        fs::write(&path, source.replacen(line, change, 1))?;
        let plain = test_plainly(folder)?;
        let repok = bench.repok(folder, &format!("{MUTATE} --since HEAD"))?;
        println!(
            "  --since after a {name} change: {:.1} s, {:.2} times the {:.1} s of `cargo test`",
            repok.wall_seconds,
            repok.wall_seconds / plain.wall_seconds,
            plain.wall_seconds,
        );
    }
    Ok(())
}

fn test_plainly(folder: &Path) -> Result<Usage> {
    measure(cargo(folder, "test").stderr(Stdio::null()))
}

fn commit_all(folder: &Path) -> Result {
    fs::write(folder.join(".gitignore"), "/target\n")?;
    for arguments in [
        "init -q",
        "add -A",
        "-c user.name=xtask -c user.email=xtask@localhost commit -qm all",
    ] {
        measure(run_in(
            Command::new("git").args(arguments.split(' ')),
            folder,
        ))?;
    }
    Ok(())
}
