//! Finds the paths outside a workspace that its files speak of.
//!
//! What lies around a workspace is mostly only linked into a copy, since it may be anything. But a
//! write through a link would change the user's file, and a change behind one would go unnoticed.
//! So what the workspace is seen to use is copied. To see too much costs only time.

use repok_source::normalized;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

/// Cargo reads no `path` below one of these keys.
const FOR_OTHER_TOOLS: [&str; 2] = ["package", "metadata"];

/// Code that has one of these may join a plain name to a folder above its own.
const CLIMBS: [&str; 5] = [
    ".parent()",
    ".ancestors()",
    "\"..\"",
    "CARGO_MANIFEST_DIR",
    "current_dir",
];

/// Longer text between quotes is taken for no path.
const LONGEST_PATH: usize = 256;

/// The path of each dependency, target and member in a manifest or a configuration file, as it is
/// written. A pattern is cut short before its first wildcard.
pub(super) fn declared_paths(table: &Table) -> Vec<&Path> {
    let mut paths = Vec::new();
    for (key, value) in table {
        for element in value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice)
        {
            match element {
                Value::Table(inner) if !FOR_OTHER_TOOLS.contains(&key.as_str()) => {
                    paths.extend(declared_paths(inner));
                }
                Value::String(path) if key == "path" || key == "members" => {
                    let before_wildcard = path.split_once(['*', '?', '[']).map(|(start, _)| start);
                    let folder = before_wildcard.map(|start| start.trim_end_matches(|c| c != '/'));
                    paths.push(Path::new(folder.unwrap_or(path)));
                }
                _ => {}
            }
        }
    }
    paths
}

/// The files and folders that the quoted texts in a `file` seem to lead to. `near` has the folders
/// above the workspace that belong to the same project.
pub(super) fn quoted_paths(text: &str, file: &Path, near: &[PathBuf]) -> Vec<PathBuf> {
    let climbs = CLIMBS.iter().any(|climb| text.contains(climb));
    if !climbs && !text.contains("../") {
        return Vec::new();
    }

    let mut folders = file.ancestors().skip(1);
    let package = folders.find(|folder| folder.join("Cargo.toml").is_file());
    let package = package.unwrap_or(file);

    let is_in_path = |c: char| c.is_alphanumeric() || "./_-@+ ".contains(c);
    let mut paths = Vec::new();
    for quoted in text.split(['"', '\'']) {
        if quoted.len() > LONGEST_PATH || quoted.contains('\n') {
            continue;
        }

        if let Some(start) = quoted.find("../") {
            let path = quoted[start..].split(|c| !is_in_path(c)).next();
            let path = path.unwrap_or_default();

            // The compiler starts at the file, and a test at its package.
            let from_file = normalized(&file.with_file_name("").join(path));
            if from_file.exists() {
                paths.push(from_file);
            } else {
                paths.extend(existing_part(&package.join(path)));
            }
        } else if climbs && quoted.starts_with(char::is_alphanumeric) {
            let joined = near.iter().map(|folder| folder.join(quoted));
            paths.extend(joined.filter_map(|path| existing_part(&path)));
        }
    }
    paths
}

/// The absolute paths between quotes. A build script may say `cargo:rerun-if-changed=PATH`, and a
/// doctest may escape its quotes.
pub(super) fn absolute_paths(text: &str) -> impl Iterator<Item = &Path> {
    let quoted = text.split('"').filter(|quoted| !quoted.contains('\n'));
    let ends = quoted.filter_map(|quoted| quoted.rsplit('=').next());
    ends.map(|end| Path::new(end.trim_end_matches('\\')))
        .filter(|path| path.is_absolute())
}

/// What a Rust `file` may have the compiler read beside it: its modules, and what it includes.
pub(super) fn neighbours(text: &str, file: &Path) -> Vec<PathBuf> {
    // The modules of `a.rs` lie in the folder `a`, or beside it if `#[path]` has named it.
    let mut paths = vec![file.with_extension("")];

    let is_in_name = |c: char| c.is_alphanumeric() || c == '_' || c == '#';
    let words: Vec<&str> = text
        .split(|c| !is_in_name(c))
        .filter(|word| !word.is_empty())
        .collect();
    for pair in words.windows(2).filter(|pair| pair[0] == "mod") {
        let folder = file.with_file_name(pair[1].trim_start_matches("r#"));
        paths.extend([folder.with_extension("rs"), folder]);
    }
    paths.retain(|path| path.exists());

    let is_relative = |quoted: &&str| quoted.len() <= LONGEST_PATH && !quoted.starts_with('/');
    let quoted = text.split('"').filter(is_relative);
    let named = quoted.map(|name| normalized(&file.with_file_name(name)));
    paths.extend(named.filter(|path| path.is_file()));
    paths
}

/// A file that is still to be written is stood for by its folder.
fn existing_part(path: &Path) -> Option<PathBuf> {
    let path = normalized(path);
    path.ancestors().find(|part| part.exists()).map(Into::into)
}
