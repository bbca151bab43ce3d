//! One source file, and places in it.

use crate::syntax;
use repok_model::{Location, without_bom};
use std::path::{Component, Path, PathBuf};
use syn::spanned::Spanned;

/// A source file. The spans of its syntax are byte offsets into `text`.
pub struct File {
    /// Relative to the workspace's root.
    pub path: String,
    pub text: String,
    /// Whether the file holds the user's helpers, and so is no part of the crate under test.
    pub is_helper: bool,
    line_starts: Vec<usize>,
}

impl File {
    /// Every identifier and keyword of its code.
    pub fn identifiers(&self) -> std::collections::BTreeSet<String> {
        let mut found = Default::default();
        crate::syntax::identifiers(self.text.parse().unwrap_or_default(), &mut found);
        found
    }

    /// The line and the column of a byte. Columns count characters.
    pub fn location(&self, offset: usize) -> Location {
        let line = self.line_of(offset);
        let before = without_bom(&self.text[self.line_starts[line - 1]..offset]);
        Location {
            file: self.path.clone(),
            line: line as u32,
            column: before.chars().count() as u32 + 1,
        }
    }

    /// A node's text as written, on one line.
    pub fn excerpt(&self, node: &impl Spanned) -> String {
        syntax::squeezed(&self.text[syntax::range(node)])
    }

    pub(crate) fn new(path: &Path, text: String) -> File {
        let mut line_starts = vec![0];
        line_starts.extend(text.match_indices('\n').map(|(at, _)| at + 1));
        File {
            path: path.to_string_lossy().into(),
            text,
            is_helper: false,
            line_starts,
        }
    }

    /// The line of a byte, counted from 1.
    pub(crate) fn line_of(&self, offset: usize) -> usize {
        self.line_starts.partition_point(|&start| start <= offset)
    }
}

/// A path with `.` and `..` worked out as far as its text allows.
pub fn normalized(path: &Path) -> PathBuf {
    let mut normalized = PathBuf::new();
    for component in path.components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir if normalized.file_name().is_some() => {
                normalized.pop();
            }
            other => normalized.push(other),
        }
    }
    normalized
}
