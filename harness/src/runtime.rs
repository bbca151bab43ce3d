//! Compiles the runtime with the user's toolchain.

use crate::{cargo, copy};
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::path::{Path, PathBuf};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Runtime {
    Worker,
    /// The small one, for a crate's own tests.
    Suite,
    /// A worker's, for the interpreter.
    Symbolic,
}

/// Changes with the runtime's source, and with the toolchain.
pub(crate) fn id(runtime: Runtime, toolchain: &str) -> String {
    Digest::of(
        repok_runtime::SOURCES.iter().map(|source| source.1).chain([toolchain, &format!("{runtime:?}")]),
    )
    .finish()
}

/// The path of the library, which is compiled if it is not there.
pub(crate) fn library(
    runtime: Runtime,
    workspace: &Path,
    target_directory: &Path,
    toolchain: &str,
) -> Result<PathBuf> {
    let folder = target_directory.join("repok").join(format!("runtime-{}", id(runtime, toolchain)));
    let (library, _lock) =
        (folder.join("librepok_runtime.rlib"), copy::lock(&folder, &crate::Control::default())?);
    if !library.exists() {
        repok_runtime::SOURCES
            .iter()
            .try_for_each(|(path, text)| copy::write(&folder.join("src").join(path), text))?;
        let (root, cfg) = match runtime {
            Runtime::Worker => ("src/lib.rs", "--cfg=repok_working_copy"),
            Runtime::Symbolic => (
                "src/lib.rs",
                "--cfg=repok_working_copy --cfg=repok_symbolic -Cno-vectorize-loops -Cno-vectorize-slp",
            ),
            Runtime::Suite => ("src/suite/root.rs", "--cfg=repok_suite"),
        };
        let (root, unfinished) = (folder.join(root), folder.join("unfinished.rlib"));
        let options =
            "--crate-name=repok_runtime --crate-type=rlib --edition=2024 -Copt-level=3 --cap-lints=allow -o";
        let paths = [unfinished.to_string_lossy(), root.to_string_lossy()];
        cargo::rustc_output(
            workspace,
            &Vec::from_iter(options.split(' ').chain(paths.iter().map(AsRef::as_ref)).chain(cfg.split(' '))),
        )?;
        std::fs::rename(&unfinished, &library).map_err(|error| Error::io("write", &library, error))?;
    }
    Ok(library)
}
