//! Words as a shell takes them, for the commands that a message suggests.

use std::path::Path;

/// A path as it would be typed in the current folder.
pub fn shell_word(path: &Path) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    quoted(&path.strip_prefix(here).unwrap_or(path).to_string_lossy())
}

pub fn quoted(word: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+:@%=".contains(c);
    if word.chars().all(is_plain) {
        word.into()
    } else {
        format!("'{}'", word.replace('\'', r"'\''"))
    }
}
