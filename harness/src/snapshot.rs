//! Tells whether source has changed since a result was stored. It only reads files, and starts nothing.

use repok_model::id::Digest;
use repok_model::settings::Snapshot;
use std::fs;
use std::path::{Path, PathBuf};

/// No source file that repok reads is larger.
const LARGEST: u64 = 64 << 20;

/// That of a folder is of the names of the Rust files in it. It is empty for what is missing.
fn digest(path: &Path) -> String {
    match fs::metadata(path) {
        Ok(file) if file.is_file() && file.len() <= LARGEST => Digest::of(fs::read(path)).finish(),
        _ => {
            let names = fs::read_dir(path)
                .into_iter()
                .flatten()
                .flatten()
                .map(|entry| entry.file_name().into_encoded_bytes());
            let names = std::collections::BTreeSet::from_iter(names.filter(|name| name.ends_with(b".rs")));
            if names.is_empty() { String::new() } else { Digest::of(names).finish() }
        }
    }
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
    let files = paths
        .into_iter()
        .map(|path| root.join(path))
        .map(|path| (seen_from(&path).unwrap_or(path.clone()), digest(&path)));
    let package = crate::manifest::read_manifest(manifest)
        .and_then(|own| Some(own.get("package")?.get("name")?.as_str()?.to_string()));
    Snapshot { package: package.unwrap_or_default(), folder: folder.into(), files: files.collect() }
}

/// The first file that differs today. Nothing is known of a crate that is gone.
pub fn changed<'a>(snapshot: &'a Snapshot, manifest: Option<&Path>) -> Option<&'a Path> {
    let folder = manifest.and_then(Path::parent).unwrap_or(&snapshot.folder);
    let files = snapshot.files.iter().filter(|_| folder.join("Cargo.toml").is_file());
    files.into_iter().find(|(path, known)| digest(&folder.join(path)) != **known).map(|file| &**file.0)
}
