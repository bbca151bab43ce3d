//! Reads a manifest, and keeps its paths true in a copy.

use std::fs;
use std::path::{Path, PathBuf};
use toml::{Table, Value};

pub(crate) fn read_manifest(path: &Path) -> Option<Table> {
    path.ends_with("Cargo.toml")
        .then(|| fs::read_to_string(path).ok()?.parse().ok())
        .flatten()
}

/// Makes absolute each dependency's path that leads out of `copied`, and adds it to `outside`.
pub(crate) fn redirect_paths(
    table: &mut Table,
    manifest: &Path,
    copied: Option<&Path>,
    outside: &mut Vec<PathBuf>,
) {
    for (key, value) in table
        .iter_mut()
        .filter(|(key, _)| !matches!(key.as_str(), "lib" | "package" | "metadata"))
    {
        match value {
            Value::Table(inner) => redirect_paths(inner, manifest, copied, outside),
            Value::String(path) if key == "path" => {
                let Ok(target) = manifest.with_file_name("").join(&*path).canonicalize() else {
                    continue;
                };
                if !copied
                    .and_then(|root| root.canonicalize().ok())
                    .is_some_and(|root| target.starts_with(root) && !leaves(manifest, path, copied))
                {
                    *path = target.to_string_lossy().into();
                    outside.push(target);
                }
            }
            _ => {}
        }
    }
}

/// Whether a relative path climbs above the root on its way.
fn leaves(manifest: &Path, path: &str, root: Option<&Path>) -> bool {
    let depth = root
        .and_then(|root| manifest.strip_prefix(root).ok())
        .map_or(0, |inside| inside.components().count() - 1);
    Path::new(path)
        .components()
        .take_while(|part| *part == std::path::Component::ParentDir)
        .count()
        > depth
}
