//! Keeps a copy of the user's workspace below the target directory. All edits are made there.

use crate::Project;
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::collections::BTreeSet;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use toml::{Table, Value};
use walkdir::{DirEntry, WalkDir};

/// The copy, held against other processes for as long as this lives.
pub(crate) struct WorkingCopy {
    pub(crate) root: PathBuf,
    pub(crate) manifest: PathBuf,
    /// Changes when any file does that the build could depend on.
    pub(crate) stamp: Digest,
    _lock: File,
}

impl Project {
    /// The folder for all that is built of this package.
    pub(crate) fn work_folder(&self) -> PathBuf {
        let id: String = Digest::of([self.manifest.as_os_str().as_encoded_bytes()]).finish();
        self.target_directory.join("repok").join("work").join(format!("{}-{id}", self.name))
    }

    /// The files below a folder that are not version control, build output or a suite database.
    /// Links are followed, so that no edit of the copy can lead back to the user's files.
    fn files<'a>(&'a self, folder: &Path) -> impl Iterator<Item = DirEntry> + 'a {
        let is_wanted = |entry: &DirEntry| {
            let name = entry.file_name().to_string_lossy();
            let is_output = entry.path() == self.target_directory
                || entry.path().join("CACHEDIR.TAG").exists()
                || entry.path().join("repok/work").is_dir();
            entry.depth() == 0
                || !(is_output || name == ".git" || name == "node_modules" || is_suite_database(entry))
        };
        let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter();
        walk.filter_entry(is_wanted).flatten().filter(|entry| entry.file_type().is_file())
    }
}

/// Whether a file is a suite database, or the journal of one.
fn is_suite_database(entry: &DirEntry) -> bool {
    use std::io::Read;
    let name = entry.file_name().to_string_lossy();
    let mut header = [0; 72];
    let has_mark = |header: &[u8]| {
        header.starts_with(b"SQLite format 3\0")
            && header.ends_with(&repok_model::APPLICATION_ID.to_be_bytes())
    };
    let database = entry.path().with_file_name(name.trim_end_matches("-journal"));
    entry.file_type().is_file()
        && !name.ends_with(".rs")
        && File::open(database).and_then(|mut file| file.read_exact(&mut header)).is_ok()
        && has_mark(&header)
}

impl WorkingCopy {
    pub(crate) fn update(project: &Project) -> Result<WorkingCopy> {
        let folder = project.work_folder();
        let root = folder.join("copy");
        fs::create_dir_all(&root).map_err(|error| Error::io("create", &root, error))?;
        let lock = File::create(folder.join("lock")).and_then(|lock| lock.lock().map(|()| lock));
        let _lock = lock.map_err(|error| Error::io("lock", &folder, error))?;
        let relative = |path: &Path| path.strip_prefix(&project.workspace_root).unwrap_or(path).to_path_buf();
        let mut copy = WorkingCopy {
            manifest: root.join(relative(&project.manifest)),
            root,
            stamp: Digest::default(),
            _lock,
        };

        let (mut kept, mut outside) = (BTreeSet::from([copy.root.join("Cargo.lock")]), Vec::new());
        for entry in project.files(&project.workspace_root) {
            let destination = copy.root.join(relative(entry.path()));
            copy.note(&entry);
            match read_manifest(entry.path()) {
                Some(mut manifest) => {
                    redirect_paths(&mut manifest, entry.path(), Some(&project.workspace_root), &mut outside);
                    adapt(&mut manifest, entry.path(), project);
                    write(&destination, &manifest.to_string())?;
                }
                None => copy_if_changed(&entry, &destination)
                    .map_err(|error| Error::io("copy", entry.path(), error))?,
            }
            kept.insert(destination);
        }
        let mut seen = BTreeSet::new();
        while let Some(dependency) = outside.pop() {
            for entry in project.files(&dependency).filter(|entry| seen.insert(entry.path().to_path_buf())) {
                copy.note(&entry);
                read_manifest(entry.path())
                    .iter_mut()
                    .for_each(|manifest| redirect_paths(manifest, entry.path(), None, &mut outside));
            }
        }
        for entry in WalkDir::new(&copy.root)
            .into_iter()
            .flatten()
            .filter(|entry| !entry.file_type().is_dir() && !kept.contains(entry.path()))
        {
            fs::remove_file(entry.path()).map_err(|error| Error::io("remove", entry.path(), error))?;
        }
        Ok(copy)
    }

    fn note(&mut self, entry: &DirEntry) {
        let stamp = entry.metadata().ok().map(|metadata| (metadata.len(), metadata.modified().ok()));
        self.stamp.add(format!("{} {stamp:?}", entry.path().display()));
    }
}

/// Writes a file unless it has this text already.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    make_way(path).and_then(|()| fs::write(path, text)).map_err(|error| Error::io("write", path, error))
}

/// The old file may be read-only, as a registry's are.
fn make_way(path: &Path) -> std::io::Result<()> {
    let _ = fs::remove_file(path);
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

fn copy_if_changed(source: &DirEntry, destination: &Path) -> std::io::Result<()> {
    let metadata = source.metadata()?;
    let modified = metadata.modified()?;
    if fs::metadata(destination)
        .is_ok_and(|old| old.len() == metadata.len() && old.modified().ok() == Some(modified))
    {
        return Ok(());
    }
    make_way(destination)?;
    fs::copy(source.path(), destination)?;
    File::open(destination)?.set_modified(modified)
}

fn read_manifest(path: &Path) -> Option<Table> {
    path.ends_with("Cargo.toml")
        .then(|| fs::read_to_string(path).ok()?.trim_start_matches('\u{feff}').parse().ok())
        .flatten()
}

/// Makes absolute each dependency's path that leads out of `copied`, and adds it to `outside`.
fn redirect_paths(table: &mut Table, manifest: &Path, copied: Option<&Path>, outside: &mut Vec<PathBuf>) {
    for (key, value) in
        table.iter_mut().filter(|(key, _)| !matches!(key.as_str(), "lib" | "package" | "metadata"))
    {
        match value {
            Value::Table(inner) => redirect_paths(inner, manifest, copied, outside),
            Value::String(path) if key == "path" => {
                let Ok(target) = manifest.with_file_name("").join(&*path).canonicalize() else { continue };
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
    Path::new(path).components().take_while(|part| *part == std::path::Component::ParentDir).count() > depth
}

/// Makes the copy a workspace of its own, and lets the tested target bring its own `main`.
fn adapt(manifest: &mut Table, path: &Path, project: &Project) {
    if path == project.workspace_root.join("Cargo.toml") {
        manifest.entry("workspace").or_insert(Table::new().into());
    }
    if path != project.manifest {
        return;
    }
    let target = match &project.binary {
        None => Some(manifest.entry("lib").or_insert(Table::new().into())),
        Some(name) => manifest.entry("bin").or_insert(Value::Array(Vec::new())).as_array_mut().map(|all| {
            let position = all
                .iter()
                .position(|each| each.get("name").and_then(Value::as_str) == Some(name))
                .unwrap_or_else(|| {
                    let root = project.workspace_root.join(&project.target.root);
                    let path =
                        root.strip_prefix(project.folder()).unwrap_or(&root).to_string_lossy().to_string();
                    all.push(
                        Table::from_iter([
                            ("name".into(), name.clone().into()),
                            ("path".into(), path.into()),
                        ])
                        .into(),
                    );
                    all.len() - 1
                });
            &mut all[position]
        }),
    };
    if let Some(Value::Table(target)) = target {
        target.insert("harness".into(), false.into());
    }
}
