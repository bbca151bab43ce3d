//! Reads which lines a unified diff has changed. It may hold any bytes.

use crate::{Error, Result};
use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};

#[derive(Debug, Default, PartialEq)]
pub struct Diff(BTreeMap<PathBuf, Changes>);

/// By the lines of the new file.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    added: BTreeMap<u32, Vec<u8>>,
    /// The lines before which some were removed.
    removed_before: Vec<u32>,
}

impl Diff {
    pub fn parse(bytes: &[u8]) -> Result<Diff> {
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let (mut diff, mut file, mut is_diff) = (
            Diff::default(),
            String::new(),
            bytes.trim_ascii().is_empty(),
        );
        let (mut line, mut old_left, mut new_left) = (0, 0, 0);
        for (text, number) in bytes.split(|&byte| byte == b'\n').zip(1..) {
            let text = text.strip_suffix(b"\r").unwrap_or(text);
            if old_left > 0 || new_left > 0 {
                let changes = diff.0.entry(file.clone().into()).or_default();
                let (old, new) = match text.split_first() {
                    Some((b'\\', _)) => continue,
                    Some((b'+', rest)) => {
                        changes.added.insert(line, rest.into());
                        (0, 1)
                    }
                    Some((b'-', _)) => {
                        changes.removed_before.push(line);
                        (1, 0)
                    }
                    Some((b' ', _)) | None => (1, 1),
                    Some(_) => return Err(malformed(number, "a hunk ends early")),
                };
                let left = u32::checked_sub(old_left, old).zip(u32::checked_sub(new_left, new));
                (old_left, new_left) =
                    left.ok_or_else(|| malformed(number, "a hunk has more lines than it says"))?;
                line = line.saturating_add(new);
            } else if let Some(name) = text.strip_prefix(b"+++ ") {
                (file, is_diff) = (path(name), true);
            } else if text.starts_with(b"@@") {
                let ranges = hunk(&String::from_utf8_lossy(text))
                    .ok_or_else(|| malformed(number, "this is no header of a hunk"))?;
                (old_left, line, new_left) = ranges;
            } else {
                is_diff |= text.starts_with(b"diff ");
            }
        }
        if is_diff {
            Ok(diff)
        } else {
            Err(malformed(1, "it names no file"))
        }
    }

    /// Makes its paths absolute. They start at one of the `bases`, perhaps after a first name such as `b`: the one under
    /// which the most files have its new lines, and else the first. Where some do not fit, those below `root` are the ones
    /// meant, so that a stale diff is noticed. `read` gives the text of a file.
    pub fn anchored(
        self,
        bases: &[PathBuf],
        root: &Path,
        read: impl Fn(&Path) -> Option<String>,
    ) -> Diff {
        let place = |path: &Path, (base, skipped): (&PathBuf, usize)| {
            base.join(PathBuf::from_iter(path.iter().skip(skipped)))
        };
        let fit = |&start: &(&PathBuf, usize)| {
            let (mut fitting, mut found, mut stale) = (0, 0, 0);
            for (path, changes) in self
                .0
                .iter()
                .map(|(path, changes)| (place(path, start), changes))
            {
                let Some(fits) = read(&path).map(|text| changes.mismatch(&text).is_none()) else {
                    continue;
                };
                (fitting, found, stale) = (
                    fitting + u32::from(fits),
                    found + 1,
                    stale + u32::from(!fits && path.starts_with(root)),
                );
            }
            std::cmp::Reverse((fitting, found, stale))
        };
        let Some(start) = bases
            .iter()
            .flat_map(|base| [(base, 0), (base, 1)])
            .min_by_key(fit)
        else {
            return self;
        };
        Diff(
            self.0
                .into_iter()
                .map(|(path, changes)| (place(&path, start), changes))
                .collect(),
        )
    }

    pub fn of(&self, file: &Path) -> Option<&Changes> {
        self.0.get(file)
    }
}

impl Changes {
    /// Whether one of these lines is new, or stands beside a removal.
    pub fn touch(&self, lines: RangeInclusive<u32>) -> bool {
        let is_beside = |&next: &u32| {
            !self.added.contains_key(&next)
                && (lines.contains(&next) || lines.contains(&next.saturating_sub(1)))
        };
        self.added.range(lines.clone()).next().is_some()
            || self.removed_before.iter().any(is_beside)
    }

    /// The first added line that a file does not have.
    pub fn mismatch(&self, text: &str) -> Option<u32> {
        let lines: Vec<&str> = text.lines().collect();
        let has = |line: u32, added: &[u8]| {
            lines
                .get((line as usize).wrapping_sub(1))
                .is_some_and(|own| own.as_bytes() == added)
        };
        self.added
            .iter()
            .find(|(line, added)| !has(**line, added))
            .map(|(line, _)| *line)
    }
}

fn malformed(line: u32, why: &str) -> Error {
    Error::usage(format!("the diff cannot be read at line {line}: {why}"))
        .help("write it with `git diff --no-color` or `diff -u`")
}

/// The old length, the first new line and the new length.
fn hunk(header: &str) -> Option<(u32, u32, u32)> {
    let mut words = header.strip_prefix("@@ ")?.split(' ');
    let mut range = |sign| {
        let text = words.next()?.strip_prefix(sign)?;
        let (start, len) = text.split_once(',').unwrap_or((text, "1"));
        start.parse::<u32>().ok().zip(len.parse::<u32>().ok())
    };
    let ((_, old), (start, new)) = (range('-')?, range('+')?);
    // An empty range is given by the line before it.
    Some((old, start.saturating_add((new == 0).into()), new))
}

/// Git quotes a name that has unusual bytes, and `diff` adds a time after a tab.
fn path(text: &[u8]) -> String {
    let text = text.split(|&byte| byte == b'\t').next().unwrap_or_default();
    let Some(mut rest) = text
        .strip_prefix(b"\"")
        .and_then(|open| open.strip_suffix(b"\""))
    else {
        return String::from_utf8_lossy(text).into();
    };
    let mut bytes = Vec::new();
    while let Some((byte, after)) = match rest {
        [
            b'\\',
            a @ b'0'..=b'3',
            b @ b'0'..=b'7',
            c @ b'0'..=b'7',
            after @ ..,
        ] => Some(((a & 7) << 6 | (b & 7) << 3 | c & 7, after)),
        [b'\\', b't', after @ ..] => Some((b'\t', after)),
        [b'\\', byte, after @ ..] | [byte, after @ ..] => Some((*byte, after)),
        [] => None,
    } {
        bytes.push(byte);
        rest = after;
    }
    String::from_utf8_lossy(&bytes).into()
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
        crate::fuzz::check(3000, DIFF, |bytes| Diff::parse(bytes).is_ok());
        assert!(Diff::parse(b"some notes").is_err() && Diff::parse(b"\n").is_ok());
    }
}
