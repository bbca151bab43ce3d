//! Writes the files that the user asks for, and never over the user's own work.

use repok_model::id::Digest;
use repok_model::{EXPORT_MARK, Error, Result};
use std::io::Read;
use std::path::{Path, PathBuf};

/// Starts the last line of a file of tests.
const SEAL: &str = "// repok replaces this file only while it has no edits: ";
/// Longer source is not repok's.
const LONGEST_SOURCE: u64 = 256 << 20;

/// It stays the same under rustfmt, which moves words but keeps them.
fn seal(text: &str) -> String {
    let words = text
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|word| !word.is_empty());
    let sum = words.fold(0, |sum: u32, word| {
        sum.wrapping_add(Digest::wide(word.as_bytes()) as u32)
    });
    format!("{SEAL}{sum:08x}")
}

/// Fails if a file is a database, or source that repok did not write as it stands.
pub(super) fn check_output(path: &Path) -> Result<()> {
    let is_source = path
        .extension()
        .is_some_and(|extension| extension == "rs" || extension == "toml");
    let mut old = Vec::new();
    if path.is_file() {
        let _ = std::fs::File::open(path).and_then(|file| {
            file.take(if is_source { LONGEST_SOURCE } else { 64 })
                .read_to_end(&mut old)
        });
    }
    let old = String::from_utf8_lossy(&old);
    let is_sealed = || {
        old.rfind(SEAL)
            .is_some_and(|at| old[at..].trim_end() == seal(&old[..at]))
    };
    let (what, help) = match () {
        () if old.starts_with("SQLite format 3")
            || (is_source && !old.is_empty() && !old.starts_with(EXPORT_MARK)) =>
        {
            ("something", "name another file with -o")
        }
        () if is_source && !old.is_empty() && !is_sealed() => {
            ("edits", "name another file with -o, or remove this one")
        }
        () => return Ok(()),
    };
    Err(Error::usage(format!(
        "`{}` holds {what} that repok will not overwrite",
        path.display()
    ))
    .help(help))
}

pub(super) fn write_output(path: &Path, text: &str) -> Result<()> {
    let seal = if text.starts_with(EXPORT_MARK) {
        format!("\n{}\n", seal(text))
    } else {
        String::new()
    };
    write_with(path, |mut file| {
        std::io::Write::write_all(&mut file, [text, &seal].concat().as_bytes())
            .map_err(|error| Error::io("write", path, error))
    })
}

/// The file takes its place only once it is whole.
pub(super) fn write_with<T>(
    path: &Path,
    write: impl FnOnce(std::fs::File) -> Result<T>,
) -> Result<T> {
    check_output(path)?;
    let failed = |error| Error::io("write", path, error);
    if path.is_symlink() || (path.exists() && !path.is_file()) {
        return write(std::fs::File::create(path).map_err(failed)?);
    }
    path.parent()
        .map_or(Ok(()), std::fs::create_dir_all)
        .map_err(failed)?;
    let unfinished = path.with_added_extension("unfinished");
    write(std::fs::File::create(&unfinished).map_err(failed)?)
        .and_then(|written| {
            std::fs::rename(&unfinished, path)
                .map(|()| written)
                .map_err(failed)
        })
        .inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}

/// An absolute path with no `..` in it, of a file that need not exist.
pub(super) fn resolved(path: &Path) -> PathBuf {
    let mut parts = PathBuf::new();
    for part in std::path::absolute(path)
        .unwrap_or(path.into())
        .components()
    {
        if part == std::path::Component::ParentDir {
            parts.pop();
        } else {
            parts.push(part);
        }
    }
    parts
}
