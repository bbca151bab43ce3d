//! Builds the crate `repok-threads` with the user's toolchain, for a worker that schedules threads.
//!
//! As the runtime is, it is handed to the crate's build with `--extern`. So no manifest and no lock file
//! changes, and the crate's own dependencies resolve as they always do.

use crate::cargo::toolchain::Toolchain;
use crate::cargo::{self, Attempt};
use crate::control::{CargoOptions, Control};
use crate::{files, runtime};
use repok_model::id::Digest;
use repok_model::{Error, ErrorKind, Result};
use repok_source::THREADS;
use std::path::{Path, PathBuf};

/// The compiler's flags that link it, and what it depends on. `runtime` is the worker's library.
pub(crate) fn flags(
    runtime: &Path,
    toolchain: &Toolchain,
    control: &Control,
) -> Result<Vec<String>> {
    let texts = repok_threads::SOURCES.iter().map(|(_, text)| *text);
    let id: String = Digest::of(texts.chain([repok_threads::MANIFEST])).finish();
    let folder = runtime.with_file_name(format!("threads-{id}"));

    // The file holds the library's path, which cargo has chosen.
    let note = folder.join("library");
    let _lock = files::lock(&folder, control)?;
    let known = std::fs::read_to_string(&note).map(PathBuf::from).ok();
    let library = match known.filter(|library| library.exists()) {
        Some(library) => library,
        None => build(&folder, runtime, toolchain, control)?,
    };
    files::write(&note, &library.to_string_lossy())?;

    let folders = [&library, runtime].map(|file| file.with_file_name(""));
    let mut flags = Vec::from(folders.map(|it| format!("-Ldependency={}", it.display())));
    flags.push(format!("--extern={THREADS}={}", library.display()));
    Ok(flags)
}

fn build(
    folder: &Path,
    runtime: &Path,
    toolchain: &Toolchain,
    control: &Control,
) -> Result<PathBuf> {
    files::write(&folder.join("Cargo.toml"), repok_threads::MANIFEST)?;
    for (path, text) in repok_threads::SOURCES {
        files::write(&folder.join("src").join(path), text)?;
    }

    // Shuttle takes half a minute to compile, so all of a user's crates share that.
    let cache = runtime::cache_folder().filter(|it| std::fs::create_dir_all(it).is_ok());
    let target_directory = cache.unwrap_or(folder.into()).join("shuttle");

    // `--locked` is about the user's lock file, and this package has none.
    let cargo_flags = CargoOptions {
        locked: false,
        frozen: false,
        offline: control.cargo.offline || control.cargo.frozen,
        ..control.cargo
    };
    let unlocked = Control {
        cargo: cargo_flags,
        ..control.clone()
    };
    let mut command = cargo::command("rustc", &unlocked);
    toolchain.pin(&mut command);
    command
        .current_dir(&toolchain.folder)
        .env("CARGO_PROFILE_RELEASE_OPT_LEVEL", "2")
        .env("CARGO_PROFILE_RELEASE_PANIC", "unwind")
        .env("CARGO_PROFILE_RELEASE_LTO", "false")
        .args([
            "--release",
            "--message-format=json",
            "--target",
            toolchain.platform(),
        ])
        .args(cargo::watch::PROGRESS_FLAGS)
        .arg("--manifest-path")
        .arg(folder.join("Cargo.toml"))
        .arg("--target-dir")
        .arg(target_directory)
        .args(["--", "--cfg=repok_working_copy", "--cap-lints=allow"])
        .arg(format!("--extern=repok_runtime={}", runtime.display()));

    // Cargo gives the library a plain name too, which the build for any other crate takes over.
    let attempt = Attempt::make(&mut command, control)?;
    let built = attempt.artifacts.last().filter(|_| attempt.is_built);
    let mut files = built.into_iter().flat_map(|artifact| &artifact.filenames);
    let Some(metadata) = files.find(|file| file.extension() == Some("rmeta")) else {
        let error = attempt.first_error();
        let message = format!("shuttle, which schedules the threads, cannot be built:\n{error}");
        return Err(Error::new(ErrorKind::Build, message)
            .help("cargo must be able to download it once, as it does any dependency"));
    };
    Ok(metadata.with_extension("rlib").into())
}
