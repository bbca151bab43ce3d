//! The lines of one file that have changed.

use diffy::{Hunk, Line};
use repok_model::without_bom;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

/// Lines are numbered as in the new file.
#[derive(Debug, Default, PartialEq)]
pub struct Changes {
    added: BTreeMap<u32, Vec<u8>>,
    /// For each line that was removed, the line before which it stood. They ascend.
    removed_before: Vec<u32>,
}

/// What has become of a line of the old file.
enum Fate {
    KeptAt(u32),
    RemovedBefore(u32),
}

impl Changes {
    pub fn of(hunks: &[Hunk<[u8]>]) -> Changes {
        let mut changes = Changes::default();
        for hunk in hunks {
            changes.add(hunk);
        }
        changes
    }

    /// Other line ends are no change.
    pub fn between(old: &str, new: &str) -> Changes {
        let plain = |text: &str| -> String {
            let lines = without_bom(text).lines();
            lines.flat_map(|line| [line, "\n"]).collect()
        };
        let old = plain(old);
        let new = plain(new);
        Changes::of(diffy::create_patch_bytes(old.as_bytes(), new.as_bytes()).hunks())
    }

    /// These changes and `later` ones together, as of two commits.
    pub fn followed_by(self, mut later: Changes) -> Changes {
        let mut earlier = Changes::default();
        for (line, text) in self.added {
            if let Fate::KeptAt(line) = later.fate_of(line) {
                earlier.added.insert(line, text);
            }
        }
        for line in self.removed_before {
            let (Fate::KeptAt(line) | Fate::RemovedBefore(line)) = later.fate_of(line);
            earlier.removed_before.push(line);
        }

        later.join(earlier);
        later
    }

    /// Adds other changes that lead to the same text.
    pub fn join(&mut self, other: Changes) {
        self.added.extend(other.added);
        self.removed_before.extend(other.removed_before);
        self.removed_before.sort_unstable();
    }

    /// Whether one of these lines is new, or stands beside a removal.
    pub fn touch(&self, lines: RangeInclusive<u32>) -> bool {
        let is_beside = |&next: &u32| {
            let was_replaced = self.added.contains_key(&next);
            !was_replaced && (lines.contains(&next) || lines.contains(&next.saturating_sub(1)))
        };
        self.added.range(lines.clone()).next().is_some()
            || self.removed_before.iter().any(is_beside)
    }

    /// The first added line that a file does not have.
    pub fn mismatch(&self, text: &str) -> Option<u32> {
        let lines: Vec<&str> = text.lines().collect();
        for (&number, added) in &self.added {
            let actual = lines.get((number as usize).wrapping_sub(1));
            let added = String::from_utf8_lossy(added);
            if actual.is_none_or(|actual| without_bom(actual) != without_bom(&added)) {
                return Some(number);
            }
        }
        None
    }

    /// Goes through the changes from the top, each of which moves the lines below it.
    fn fate_of(&self, mut line: u32) -> Fate {
        let mut additions = self.added.keys().peekable();
        for &removal in &self.removed_before {
            while additions
                .next_if(|&&at| at < removal && at <= line)
                .is_some()
            {
                line = line.saturating_add(1);
            }
            if line == removal {
                return Fate::RemovedBefore(removal);
            } else if line < removal {
                return Fate::KeptAt(line);
            }
            line -= 1;
        }

        while additions.next_if(|&&at| at <= line).is_some() {
            line = line.saturating_add(1);
        }
        Fate::KeptAt(line)
    }

    fn add(&mut self, hunk: &Hunk<[u8]>) {
        // An empty range is given by the line before it.
        let range = hunk.new_range();
        let first = range.start().saturating_add(range.is_empty().into());
        let mut number = u32::try_from(first).unwrap_or(u32::MAX);

        for line in hunk.lines() {
            match line {
                Line::Delete(_) => self.removed_before.push(number),
                Line::Context(_) => number = number.saturating_add(1),
                Line::Insert(text) => {
                    let text = text.strip_suffix(b"\n").unwrap_or(text);
                    self.added.insert(number, text.into());
                    number = number.saturating_add(1);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_that_one_commit_adds_is_followed_through_any_next() {
        // The first commit adds `c` and `f`. The next has any choice of these lines.
        let text = |letters: &str| -> String { letters.chars().flat_map(|c| [c, '\n']).collect() };
        let next_lines = "WabXcYZdef";
        for choice in 0..1 << next_lines.len() {
            let chosen = next_lines.char_indices();
            let chosen = chosen.filter(|(at, _)| choice >> at & 1 == 1);
            let last: String = chosen.map(|(_, letter)| letter).collect();

            let first = Changes::between(&text("abde"), &text("abcdef"));
            let both = first.followed_by(Changes::between(&text("abcdef"), &text(&last)));

            assert_eq!(both.mismatch(&text(&last)), None, "{last}");
            assert_eq!(
                both.added.len(),
                last.replace(['a', 'b', 'd', 'e'], "").len()
            );
        }
    }
}
