//! Writes the files that the user asks for, and never over the user's own work.
//!
//! A file of tests starts with a mark, and ends with a *seal*: a checksum of its words. While the
//! seal fits, nobody has edited the file, and repok may replace it.

use repok_model::id::Digest;
use repok_model::{EXPORT_MARK, Error, Result};
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

/// What stands for a file's name in an error of writing to standard output.
pub const STANDARD_OUTPUT: &str = "standard output";

/// Starts the last line of a file of tests.
const SEAL: &str = "// repok replaces this file only while it has no edits: ";
/// Longer source is not repok's.
const LONGEST_SOURCE: u64 = 256 << 20;
/// Of any other file, this many bytes tell whether it is a database.
const HEADER: u64 = 64;

/// Writes a text, and seals it if it is a file of tests.
pub fn write_output(path: &Path, text: &str) -> Result<()> {
    let mut contents = text.to_string();
    if text.starts_with(EXPORT_MARK) {
        contents += &format!("\n{}\n", seal(text));
    }

    write_with(path, |mut file| {
        file.write_all(contents.as_bytes())
            .map_err(|error| Error::unwritten(path, error))
    })
}

/// Has `write` fill a file, which takes its place only once it is whole.
pub(crate) fn write_with<T>(path: &Path, write: impl FnOnce(File) -> Result<T>) -> Result<T> {
    check_output(path)?;
    let failed = |error| Error::unwritten(path, error);

    // Renaming would replace a link or a device, where the user wants to write through it.
    if path.is_symlink() || (path.exists() && !path.is_file()) {
        return write(File::create(path).map_err(failed)?);
    }

    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder).map_err(failed)?;
    }
    let unfinished = path.with_added_extension("unfinished");
    let file = File::create(&unfinished).map_err(failed)?;

    let outcome = write(file).and_then(|written| {
        fs::rename(&unfinished, path).map_err(failed)?;
        Ok(written)
    });
    if outcome.is_err() {
        let _ = fs::remove_file(&unfinished);
    }
    outcome
}

/// Fails if a file is a database, or source that repok did not write as it stands.
pub(crate) fn check_output(path: &Path) -> Result<()> {
    let is_source = path
        .extension()
        .is_some_and(|extension| extension == "rs" || extension == "toml");
    let old = start_of(path, if is_source { LONGEST_SOURCE } else { HEADER });
    let holds_source = is_source && !old.is_empty();

    let refusal = |what: &str| {
        let path = path.display();
        Error::usage(format!(
            "`{path}` holds {what} that repok will not overwrite"
        ))
    };
    if old.starts_with("SQLite format 3") || (holds_source && !old.starts_with(EXPORT_MARK)) {
        return Err(refusal("something").help("name another file with -o"));
    }
    if holds_source && !is_sealed(&old) {
        return Err(refusal("edits").help("name another file with -o, or remove this one"));
    }
    Ok(())
}

/// An absolute path with no `..` in it, of a file that need not exist.
pub(crate) fn resolved(path: &Path) -> PathBuf {
    repok_source::normalized(&std::path::absolute(path).unwrap_or(path.into()))
}

/// Up to `bytes` of a file. What is no regular file, or cannot be read, counts as empty.
fn start_of(path: &Path, bytes: u64) -> String {
    let mut start = Vec::new();
    if path.is_file()
        && let Ok(file) = File::open(path)
    {
        let _ = file.take(bytes).read_to_end(&mut start);
    }
    String::from_utf8_lossy(&start).into_owned()
}

fn is_sealed(text: &str) -> bool {
    text.rfind(SEAL)
        .is_some_and(|at| text[at..].trim_end() == seal(&text[..at]))
}

/// It is a sum over the words, so it stays the same under rustfmt, which only moves them.
fn seal(text: &str) -> String {
    let sum = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty())
        .map(|word| Digest::wide(word.as_bytes()) as u32)
        .fold(0, u32::wrapping_add);
    format!("{SEAL}{sum:08x}")
}
