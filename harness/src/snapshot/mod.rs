//! Tells whether source has changed since a result was stored. It only reads files, and starts
//! nothing, so it is safe to use on a database from elsewhere.

mod locked;

use crate::files::{self, read_manifest};
use repok_model::id::Digest;
use repok_model::settings::Snapshot;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// No source file that repok reads is larger.
const LARGEST: u64 = 64 << 20;

const LOCK: &str = "Cargo.lock";

/// Digests some files of the package that has this `manifest`, and the versions that it locks.
///
/// `paths` are absolute, or below the workspace's `root`. Those below it are stored as seen from
/// the package's folder, so that the workspace may move.
pub fn take(root: &Path, manifest: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Snapshot {
    let folder = manifest.parent().unwrap_or(root);

    let mut files = BTreeMap::new();
    for path in paths {
        let path = root.join(path);
        files.insert(seen_from(folder, &path, root), digest(&path));
    }

    let lock = seen_from(folder, &root.join(LOCK), root);
    if let Some(versions) = digest_versions(folder, &lock, files.keys()) {
        files.insert(lock, versions);
    }

    Snapshot {
        package: package_name(manifest).unwrap_or_default(),
        folder: folder.into(),
        files,
    }
}

/// The first file that differs today. With a `manifest`, the package is looked for there, and not
/// where it was. Nothing is known of a package that is gone.
pub fn changed<'a>(snapshot: &'a Snapshot, manifest: Option<&Path>) -> Option<&'a Path> {
    let folder = manifest.and_then(Path::parent).unwrap_or(&snapshot.folder);
    if !folder.join("Cargo.toml").is_file() {
        return None;
    }

    for (path, stored) in &snapshot.files {
        let today = if path.ends_with(LOCK) {
            digest_versions(folder, path, snapshot.files.keys())
        } else {
            Some(digest(&folder.join(path)))
        };
        if today.is_some_and(|today| today != *stored) {
            return Some(path);
        }
    }
    None
}

/// `None` for the manifest of a workspace that is no package.
pub fn package_name(manifest: &Path) -> Option<String> {
    if !is_readable(manifest) {
        return None;
    }
    let table = read_manifest(manifest)?;
    Some(table.get("package")?.get("name")?.as_str()?.into())
}

/// A path relative to `folder`, such as `../util/src/lib.rs`. It stays absolute unless both are
/// below `root`.
fn seen_from(folder: &Path, path: &Path, root: &Path) -> PathBuf {
    if folder.starts_with(root) && path.starts_with(root) {
        return files::seen_from(folder, path);
    }
    path.into()
}

/// A database from elsewhere may name a device or a pipe, whose reading would never end.
fn is_readable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST)
}

/// The digest of a file's bytes, or of the names of the Rust files in a folder. It is empty for
/// what is missing.
fn digest(path: &Path) -> String {
    if is_readable(path) {
        return Digest::of(fs::read(path)).finish();
    }

    let entries = fs::read_dir(path).into_iter().flatten().flatten();
    let names: BTreeSet<Vec<u8>> = entries
        .map(|entry| entry.file_name().into_encoded_bytes())
        .filter(|name| name.ends_with(b".rs"))
        .collect();
    if names.is_empty() {
        return String::new();
    }
    Digest::of(names).finish()
}

/// The digest of the versions that a lock file gives to the manifests among `files`. `None` if
/// there is no such file, or it gives them none. The paths are as seen from `folder`.
fn digest_versions<'a>(
    folder: &Path,
    lock: &Path,
    files: impl Iterator<Item = &'a PathBuf>,
) -> Option<String> {
    let lock = folder.join(lock);
    if !is_readable(&lock) {
        return None;
    }

    let packages: Vec<String> = files
        .filter_map(|path| package_name(&folder.join(path)))
        .collect();
    let versions = locked::versions(&fs::read_to_string(lock).ok()?, &packages);
    (!versions.is_empty()).then(|| Digest::of(versions).finish())
}
