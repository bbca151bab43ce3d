//! Tells whether source has changed since a result was stored. It only reads files, and starts nothing.

use repok_model::id::Digest;
use repok_model::settings::Snapshot;
use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

/// No source file that repok reads is larger.
const LARGEST: u64 = 64 << 20;

const LOCK: &str = "Cargo.lock";

/// A database from elsewhere may name a device or a pipe.
fn is_readable(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.is_file() && file.len() <= LARGEST)
}

/// That of a folder is of the names of the Rust files in it. It is empty for what is missing.
fn digest(path: &Path) -> String {
    if is_readable(path) {
        return Digest::of(fs::read(path)).finish();
    }
    let names = fs::read_dir(path)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name().into_encoded_bytes());
    let names = BTreeSet::from_iter(names.filter(|name| name.ends_with(b".rs")));
    if names.is_empty() {
        String::new()
    } else {
        Digest::of(names).finish()
    }
}

/// `None` for the manifest of a workspace that is no package.
pub fn package_name(manifest: &Path) -> Option<String> {
    let table = is_readable(manifest).then(|| crate::manifest::read_manifest(manifest))??;
    Some(table.get("package")?.get("name")?.as_str()?.into())
}

/// Of the versions that a lock file gives to the manifests among `files`. Without that file nothing is known.
fn locked<'a>(
    folder: &Path,
    lock: &Path,
    files: impl Iterator<Item = &'a PathBuf>,
) -> Option<String> {
    let roots = Vec::from_iter(files.filter_map(|path| package_name(&folder.join(path))));
    let lock = Some(folder.join(lock)).filter(|lock| is_readable(lock))?;
    let versions = crate::locked::versions(&fs::read_to_string(lock).ok()?, &roots);
    (!versions.is_empty()).then(|| Digest::of(versions).finish())
}

/// `paths` are absolute, or below `root`. Those below it are stored so that the workspace may move.
pub fn take(root: &Path, manifest: &Path, paths: impl IntoIterator<Item = PathBuf>) -> Snapshot {
    let folder = manifest.parent().unwrap_or(root);
    let seen_from = |path: &Path| {
        let (up, rest) = folder
            .ancestors()
            .take_while(|own| own.starts_with(root))
            .enumerate()
            .find_map(|(up, own)| Some((up, path.strip_prefix(own).ok()?)))?;
        Some(Path::new(&"../".repeat(up)).join(rest))
    };
    let paths = paths.into_iter().map(|path| root.join(path));
    let mut files = BTreeMap::from_iter(
        paths.map(|path| (seen_from(&path).unwrap_or(path.clone()), digest(&path))),
    );
    let lock = seen_from(&root.join(LOCK)).unwrap_or(root.join(LOCK));
    files.extend(locked(folder, &lock, files.keys()).map(|versions| (lock, versions)));
    Snapshot {
        package: package_name(manifest).unwrap_or_default(),
        folder: folder.into(),
        files,
    }
}

/// The first file that differs today. Nothing is known of a crate that is gone.
pub fn changed<'a>(snapshot: &'a Snapshot, manifest: Option<&Path>) -> Option<&'a Path> {
    let folder = manifest.and_then(Path::parent).unwrap_or(&snapshot.folder);
    let differs = |(path, known): &(&PathBuf, &String)| {
        if path.ends_with(LOCK) {
            locked(folder, path, snapshot.files.keys()).is_some_and(|today| today != **known)
        } else {
            digest(&folder.join(path)) != **known
        }
    };
    let mut files = snapshot
        .files
        .iter()
        .filter(|_| folder.join("Cargo.toml").is_file());
    files.find(differs).map(|file| &**file.0)
}
