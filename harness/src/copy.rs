//! Keeps a copy of the user's workspace below the target directory. All edits are made there.

use crate::events::Activity;
use crate::isolation::Isolation;
use crate::listing::Listing;
use crate::{Control, Project};
use repok_model::id::Digest;
use repok_model::{Error, Result};

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use toml::{Table, Value};

const POLL: std::time::Duration = std::time::Duration::from_millis(20);

/// The copy, held against other processes for as long as this lives.
pub(crate) struct WorkingCopy {
    pub(crate) root: PathBuf,
    pub(crate) manifest: PathBuf,
    /// Changes when any file does that the build could depend on.
    pub(crate) stamp: Digest,
    pub(crate) isolation: Isolation,
    _lock: File,
}

impl Project {
    /// The folder for all that is built of this package.
    pub(crate) fn work_folder(&self) -> PathBuf {
        let id: String = Digest::of([self.manifest.as_os_str().as_encoded_bytes()]).finish();
        self.target_directory
            .join("repok")
            .join("work")
            .join(format!("{}-{id}", self.name))
    }
}

impl WorkingCopy {
    pub(crate) fn update(project: &Project, control: &Control) -> Result<WorkingCopy> {
        let folder = project.work_folder();
        let _lock = lock(&folder, control)?;

        let _busy = control.busy(Activity::CopyingWorkspace);
        let listing = Listing::read(
            &project.workspace_root,
            &project.target_directory,
            |manifest, path| adapt(manifest, path, project),
        );
        let root = folder.join("copy");
        listing.copy_to(&root)?;
        let manifest = root.join(
            project
                .manifest
                .strip_prefix(&project.workspace_root)
                .unwrap_or(&project.manifest),
        );
        let isolation = Isolation::new(&root, &listing, folder.join("target"));
        Ok(WorkingCopy {
            root,
            manifest,
            stamp: listing.digest(),
            isolation,
            _lock,
        })
    }

    /// The folder of the tested package.
    pub(crate) fn package_folder(&self) -> &Path {
        self.manifest.parent().unwrap_or(&self.root)
    }
}

/// Removes the working copies and their builds, and gives the bytes that they took. It is refused while one is being built.
pub fn clear_copies(target_directory: &Path) -> Result<u64> {
    let work = target_directory.join("repok").join("work");
    let locks = Vec::from_iter(
        fs::read_dir(&work)
            .into_iter()
            .flatten()
            .flatten()
            .flat_map(|copy| File::open(copy.path().join("lock"))),
    );
    if locks.iter().any(|lock| lock.try_lock().is_err()) {
        return Err(
            Error::usage(format!("another repok is working in `{}`", work.display()))
                .help("wait until it has ended"),
        );
    }
    let files = walkdir::WalkDir::new(&work)
        .into_iter()
        .flatten()
        .flat_map(|entry| entry.metadata());
    let bytes = files
        .filter(fs::Metadata::is_file)
        .map(|file| file.len())
        .sum();
    if work.exists() {
        fs::remove_dir_all(&work).map_err(|error| Error::io("remove", &work, error))?;
    }
    Ok(bytes)
}

/// Waits until no other process holds a folder.
pub(crate) fn lock(folder: &Path, control: &Control) -> Result<File> {
    let failed = |error| Error::io("lock", folder, error);
    let lock = fs::create_dir_all(folder)
        .and_then(|()| File::create(folder.join("lock")))
        .map_err(failed)?;

    let mut waiting = None;
    loop {
        match lock.try_lock() {
            Ok(()) => return Ok(lock),
            Err(TryLockError::Error(error)) => return Err(failed(error)),
            Err(TryLockError::WouldBlock) => control.check()?,
        }
        waiting.get_or_insert_with(|| control.busy(Activity::WaitingForFolder(folder.into())));
        std::thread::sleep(POLL);
    }
}

/// Writes a file unless it has this text already.
pub(crate) fn write(path: &Path, text: &str) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    make_way(path)
        .and_then(|()| fs::write(path, text))
        .map_err(|error| Error::io("write", path, error))
}

/// The old file may be read-only, as a registry's are.
pub(crate) fn make_way(path: &Path) -> std::io::Result<()> {
    let _ = fs::remove_file(path);
    path.parent().map_or(Ok(()), fs::create_dir_all)
}

/// Lets the tested target bring its own `main`.
fn adapt(manifest: &mut Table, path: &Path, project: &Project) {
    if path != project.manifest {
        return;
    }
    let target = match &project.binary {
        None => Some(manifest.entry("lib").or_insert(Table::new().into())),
        Some(name) => manifest
            .entry("bin")
            .or_insert(Value::Array(Vec::new()))
            .as_array_mut()
            .map(|all| {
                let position = all
                    .iter()
                    .position(|each| each.get("name").and_then(Value::as_str) == Some(name))
                    .unwrap_or_else(|| {
                        let root = project.workspace_root.join(&project.target.root);
                        let path = root
                            .strip_prefix(project.folder())
                            .unwrap_or(&root)
                            .to_string_lossy()
                            .to_string();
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
