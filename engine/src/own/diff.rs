//! The lines that a unified diff has changed, for `--in-diff`. `diffy` parses the diff.

use super::changes::Changes;
use diffy::patch_set::{ParseOptions, PatchSet};
use repok_harness::real_path;
use repok_model::{Error, Result, without_bom};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::path::{Path, PathBuf};

/// The changes of each file, by its path on the new side of the diff.
#[derive(Debug, Default, PartialEq)]
pub struct Diff(BTreeMap<PathBuf, Changes>);

impl Diff {
    /// Reads the output of `git diff` or `diff -u`, which may hold any bytes. The commits in that of
    /// `git log -p` or `git format-patch` are added up.
    pub fn parse(bytes: &[u8]) -> Result<Diff> {
        let text = normalised(bytes);
        let is_diff = lines_with(&text, "+++ ").chain(lines_with(&text, "diff "));
        if is_diff.count() == 0 && !text.trim_ascii().is_empty() {
            return Err(malformed("it names no file"));
        }

        let mut sections: Vec<&str> = text.split_inclusive("\ndiff ").collect();
        if is_newest_first(&text) {
            sections.reverse();
        }

        let mut diff = Diff::default();
        for section in sections {
            diff.follow_renaming(section);
            diff.add_section(section.strip_suffix("diff ").unwrap_or(section))?;
        }
        Ok(diff)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds changes of the file at an absolute path.
    pub fn add(&mut self, file: &Path, changes: Changes) {
        self.0.entry(real_path(file)).or_default().join(changes);
    }

    /// Makes the paths absolute. `read` gives the text of a file.
    ///
    /// A diff does not say which folder its paths start at, or whether they begin with a name such
    /// as git's `b`. So each of the `bases` is tried, with and without that name. The first under
    /// which the most files have the diff's new lines wins. Where some files do not fit, those
    /// below `root` are taken to be meant, so that a stale diff is noticed.
    pub fn anchored(
        self,
        bases: &[PathBuf],
        root: &Path,
        read: impl Fn(&Path) -> Option<String>,
    ) -> Diff {
        let anchors = bases
            .iter()
            .flat_map(|base| [0, 1].map(|skipped| Anchor { base, skipped }));
        let Some(best) = anchors.min_by_key(|anchor| Reverse(self.fit(anchor, root, &read))) else {
            return self;
        };

        let mut anchored = Diff::default();
        for (path, mut changes) in self.0 {
            let path = best.place(&path);

            // For git, the text of a link is its target. All the code behind a new link is new.
            if let Ok(target) = path.read_link()
                && changes.mismatch(&target.to_string_lossy()).is_none()
                && changes.touch(1..=1)
            {
                changes = Changes::between("", &read(&path).unwrap_or_default());
            }
            anchored.add(&path, changes);
        }
        anchored
    }

    pub fn of(&self, file: &Path) -> Option<&Changes> {
        self.0.get(&real_path(file))
    }

    /// Adds the hunks between two lines that start with `diff`.
    fn add_section(&mut self, section: &str) -> Result<()> {
        // A section on a renamed or a binary file has no lines for `diffy` to find.
        if lines_with(section, "+++ ").count() == 0 {
            return Ok(());
        }

        let mut hunks_read = 0;
        for file in PatchSet::parse_bytes(section.as_bytes(), ParseOptions::unidiff()) {
            let file = file.map_err(malformed)?;
            let Some(patch) = file.patch().as_text() else {
                continue;
            };

            let path = String::from_utf8_lossy(patch.modified().unwrap_or_default());
            let path = PathBuf::from(path.as_ref());
            let earlier = self.0.remove(&path).unwrap_or_default();
            let changes = earlier.followed_by(Changes::of(patch.hunks()));
            self.0.insert(path, changes);
            hunks_read += patch.hunks().len();
        }

        // `diffy` passes over a hunk that follows other text. Its mutants would go unjudged.
        if hunks_read < lines_with(section, "@@").count() {
            return Err(malformed("a hunk is damaged, or belongs to no file"));
        }
        Ok(())
    }

    /// If a section renames a file, what earlier commits did to it goes with it.
    fn follow_renaming(&mut self, section: &str) {
        let from = lines_with(section, "rename from ").next();
        let to = lines_with(section, "rename to ").next();
        let (Some(from), Some(to)) = (from, to) else {
            return;
        };

        // These two lines lack the prefix that the paths of hunks may have.
        for prefix in ["", "b"].map(Path::new) {
            if let Some(changes) = self.0.remove(&prefix.join(from)) {
                self.0.insert(prefix.join(to), changes);
            }
        }
    }

    fn fit(&self, anchor: &Anchor, root: &Path, read: impl Fn(&Path) -> Option<String>) -> Fit {
        let mut fit = Fit::default();
        for (path, changes) in &self.0 {
            let path = anchor.place(path);
            let Some(text) = read(&path) else {
                continue;
            };

            fit.found += 1;
            if changes.mismatch(&text).is_none() {
                fit.matching += 1;
            } else if path.starts_with(root) {
                fit.stale_below_root += 1;
            }
        }
        fit
    }
}

/// The rest of each line that starts in this way.
fn lines_with<'a>(text: &'a str, start: &'a str) -> impl Iterator<Item = &'a str> {
    text.lines()
        .filter_map(move |line| line.strip_prefix(start))
}

/// Whether commits stand as in `git log`, and not as in `git format-patch`. Git names the versions
/// that each change is between, so the first change that links up with an earlier one tells.
fn is_newest_first(text: &str) -> bool {
    let mut starts = BTreeSet::new();
    let mut ends = BTreeSet::new();
    for line in lines_with(text, "index ") {
        let versions = line.split(' ').next().unwrap_or_default();
        let Some((old, new)) = versions.split_once("..") else {
            continue;
        };

        // A file that does not exist has a version of zeros.
        let exists = |version: &str| version.contains(|digit| digit != '0');
        let follows = exists(old) && ends.contains(old);
        let precedes = exists(new) && starts.contains(new);
        if follows != precedes {
            return precedes;
        }
        starts.insert(old);
        ends.insert(new);
    }
    text.starts_with("commit ")
}

/// A guess at where the paths of a diff start.
struct Anchor<'a> {
    base: &'a Path,
    /// How many names to drop from the front of each path.
    skipped: usize,
}

impl Anchor<'_> {
    fn place(&self, path: &Path) -> PathBuf {
        let rest: PathBuf = path.iter().skip(self.skipped).collect();
        self.base.join(rest)
    }
}

/// How many files of a diff an anchor accounts for. An earlier field outweighs a later one.
#[derive(Default, PartialEq, Eq, PartialOrd, Ord)]
struct Fit {
    matching: u32,
    found: u32,
    stale_below_root: u32,
}

/// The diff with plain line ends, and without its notes of a missing last line end, which `diff`
/// writes in the user's language. Only Rust source matters here, and that is UTF-8.
fn normalised(bytes: &[u8]) -> String {
    let text = String::from_utf8_lossy(bytes);
    without_bom(&text)
        .lines()
        .filter(|line| !line.starts_with('\\'))
        .flat_map(|line| [line, "\n"])
        .collect()
}

fn malformed(why: impl Display) -> Error {
    Error::usage(format!("the diff cannot be read: {why}"))
        .help("write it with `git diff --no-color` or `diff -u`")
}

#[cfg(test)]
mod tests {
    use super::*;

    const DIFF: &[u8] = b"diff --git a/logo.png b/logo.png\nBinary files differ\n\
        --- a/notes.txt\n+++ b/notes.txt\n@@ -1 +1 @@\n-caf\xe9\n+++ caf\xe9\n\\ No newline at end of file\n\
        --- a/old.rs\n+++ \"b/src/\\303\\251.rs\"\n@@ -2,3 +2,3 @@ fn f() {\n a\n-b\n+c\n\n@@ -9 +8,0 @@\n-gone\n";

    #[test]
    fn changed_lines_are_found_among_other_files() {
        // A member of the workspace has a file of the same name, without the new line.
        let read = |path: &Path| {
            Some(
                if path.starts_with("/crate/member") {
                    ""
                } else {
                    "\na\nc\n"
                }
                .into(),
            )
            .filter(|_| path.ends_with("crate/src/é.rs") || path.ends_with("member/src/é.rs"))
        };
        let diff = Diff::parse(DIFF).unwrap().anchored(
            &["/crate/member".into(), "/crate".into()],
            "/crate".as_ref(),
            read,
        );
        let changes = diff.of("/crate/src/é.rs".as_ref()).unwrap();
        assert_eq!(
            Vec::from_iter((1..12).filter(|&line| changes.touch(line..=line))),
            [3, 8, 9]
        );
        assert_eq!(
            [changes.mismatch("\na\nc\n"), changes.mismatch("\na\nb\n")],
            [None, Some(3)]
        );
        assert!(
            ["/crate/src/old.rs", "/crate/member/src/é.rs"]
                .iter()
                .all(|path| diff.of(path.as_ref()).is_none())
        );
    }

    #[test]
    fn a_stale_diff_is_about_the_workspace_and_not_its_namesake_above() {
        let diff = Diff::parse(DIFF).unwrap().anchored(
            &["/all".into(), "/all/one".into()],
            "/all/one".as_ref(),
            |path| {
                Some(String::new())
                    .filter(|_| path.ends_with("all/src/é.rs") || path.ends_with("one/src/é.rs"))
            },
        );
        assert!(diff.of("/all/one/src/é.rs".as_ref()).is_some());
    }

    #[test]
    fn no_damage_to_a_diff_makes_it_panic_and_other_text_is_refused() {
        repok_fuzz::check(3000, DIFF, |bytes| Diff::parse(bytes).is_ok());
        assert!(Diff::parse(b"some notes").is_err() && Diff::parse(b"\n").is_ok());
    }

    #[test]
    fn a_diff_is_read_whatever_its_line_ends_and_language() {
        let plain = "--- a/é.rs\n+++ b/é.rs\n@@ -1,2 +1,2 @@\n\n-a\n+b\n";
        let foreign = "\u{feff}--- a/é.rs\r\n+++ b/é.rs\r\n@@ -1,2 +1,2 @@\r\n\r\n-a\r\n\
            \\ Kein Zeilenumbruch am Dateiende.\r\n+b";
        let diff = Diff::parse(plain.as_bytes()).unwrap();

        assert!(diff.0[Path::new("b/é.rs")].touch(2..=2));
        assert_eq!(Diff::parse(foreign.as_bytes()).unwrap(), diff);
    }

    #[test]
    fn a_diff_may_change_no_line_but_may_not_lose_a_hunk() {
        let renaming = b"diff --git a/a.rs b/b.rs\nrename from a.rs\nrename to b.rs\n";
        assert_eq!(Diff::parse(renaming).unwrap(), Diff::default());

        let interrupted = b"--- a\n+++ a\n@@ -1 +1 @@\n-a\n+b\nnotes\n@@ -5 +5 @@\n-c\n+d\n";
        assert!(Diff::parse(interrupted).is_err());
    }
}
