//! Compiles the runtime with the user's toolchain.
//!
//! The user's crate never depends on repok. The runtime's source travels inside this program, is
//! compiled here by rustc alone, and is handed to the crate's build with `--extern`.

use crate::cargo::toolchain::{self, Toolchain};
use crate::control::Control;
use crate::events::Activity;
use crate::files;
use etcetera::base_strategy::{BaseStrategy, Xdg};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

const LIBRARY: &str = "librepok_runtime.rlib";
/// The library has this name until it is whole.
const UNFINISHED: &str = "unfinished.rlib";
/// The file beside a cached library that holds its digest.
const CHECKSUM: &str = "checksum";

const FLAGS: [&str; 6] = [
    "--crate-name=repok_runtime",
    "--crate-type=rlib",
    "--edition=2021",
    "-Copt-level=3",
    // Where the search's main loop used the frame pointer's register for other values, an AMD processor
    // stalled at each write to it, and a search over pointers took 70% longer.
    "-Cforce-frame-pointers=yes",
    "--cap-lints=allow",
];

/// Where repok keeps what belongs to the user and to no one crate.
pub fn cache_folder() -> Option<PathBuf> {
    Some(Xdg::new().ok()?.cache_dir().join("repok"))
}

/// The libraries that are built from the runtime's source.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Runtime {
    /// The whole one, with the search and the worker's `main`.
    Worker,
    /// The small one, for a crate's own tests.
    Suite,
    /// A worker's, for the interpreter.
    Symbolic,
}

impl Runtime {
    fn root(self) -> &'static str {
        match self {
            Runtime::Worker | Runtime::Symbolic => "src/lib.rs",
            Runtime::Suite => "src/suite/root.rs",
        }
    }

    fn flags(self) -> &'static [&'static str] {
        match self {
            // It goes into a program and never into a shared library, so its thread-locals need no
            // call to be found.
            Runtime::Worker => &["--cfg=repok_working_copy", "-Crelocation-model=pie"],
            Runtime::Suite => &["--cfg=repok_suite"],
            Runtime::Symbolic => &[
                "--cfg=repok_working_copy",
                "--cfg=repok_symbolic",
                "-Cno-vectorize-loops",
                "-Cno-vectorize-slp",
            ],
        }
    }
}

/// Changes with the runtime's source, its flags and the toolchain.
pub(crate) fn id(runtime: Runtime, toolchain: &str) -> String {
    let sources = repok_runtime::SOURCES.iter().map(|(_, text)| text);
    let flags = FLAGS.iter().chain(runtime.flags());
    Digest::of(sources.chain(flags).chain([&toolchain])).finish()
}

/// The path of the library for a platform, below the target directory. It is put there if it is
/// missing.
pub(crate) fn library(
    runtime: Runtime,
    platform: &str,
    target_directory: &Path,
    toolchain: &Toolchain,
    control: &Control,
) -> Result<PathBuf> {
    let compile = |folder: &Path| {
        let mut rustc = toolchain.rustc_command();
        rustc.args(["--target", platform]);
        if matches!(runtime, Runtime::Worker) {
            rustc.args(toolchain.search_flags());
        }
        compile(runtime, rustc, folder, control)
    };

    let name = format!("runtime-{}-{platform}", id(runtime, &toolchain.version));
    let folder = target_directory.join("repok").join(&name);
    let library = folder.join(LIBRARY);
    let _lock = files::lock(&folder, control)?;
    if library.exists() {
        return Ok(library);
    }

    // Compiling it takes far longer than building a small crate, so all of a user's crates share
    // the result.
    let cached = cache_folder().map(|cache| cache.join(&name));
    if let Some(cached) = cached.filter(|cached| *cached != folder) {
        let fetched = compile_in_cache(&cached, compile, control)
            .and_then(|()| copy_library(&cached, &folder));
        if fetched.is_ok() {
            return Ok(library);
        }
    }

    // The cache may be read-only or full. Any other fault shows again here.
    compile(&folder)?;
    Ok(library)
}

fn compile_in_cache(
    folder: &Path,
    compile: impl Fn(&Path) -> Result<()>,
    control: &Control,
) -> Result<()> {
    let _lock = files::lock(folder, control)?;

    // No `clean` reaches the cache. Unchecked, a library that a crash has damaged would break every
    // crate for good.
    if let Some(actual) = checksum(folder)
        && fs::read_to_string(folder.join(CHECKSUM)).is_ok_and(|expected| expected == actual)
    {
        return Ok(());
    }

    compile(folder)?;
    files::write(
        &folder.join(CHECKSUM),
        &checksum(folder).unwrap_or_default(),
    )
}

fn checksum(folder: &Path) -> Option<String> {
    let library = fs::read(folder.join(LIBRARY)).ok()?;
    Some(Digest::of([library]).finish())
}

fn compile(runtime: Runtime, mut rustc: Command, folder: &Path, control: &Control) -> Result<()> {
    for (path, text) in repok_runtime::SOURCES {
        files::write(&folder.join("src").join(path), text)?;
    }

    rustc.args(FLAGS).args(runtime.flags());
    rustc
        .arg("-o")
        .arg(folder.join(UNFINISHED))
        .arg(folder.join(runtime.root()));
    toolchain::run(&mut rustc, Activity::CompilingRuntime, control)?;
    publish(folder)
}

fn copy_library(from: &Path, to: &Path) -> Result<()> {
    let source = from.join(LIBRARY);
    fs::copy(&source, to.join(UNFINISHED)).map_err(|error| Error::io("copy", &source, error))?;
    publish(to)
}

/// Gives a whole library its name in one step, so that half of one is never taken for it.
fn publish(folder: &Path) -> Result<()> {
    let library = folder.join(LIBRARY);
    fs::rename(folder.join(UNFINISHED), &library).map_err(|error| Error::unwritten(&library, error))
}
