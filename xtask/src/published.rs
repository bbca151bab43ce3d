//! Copies of published crates, for the tasks that need code which was not written for repok.

use crate::Result;
use crate::bench::Bench;
use crate::measure::measure;
use serde_json::Value;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

pub const STRSIM: Release = Release {
    name: "strsim",
    version: "0.11.1",
};
pub const SEMVER: Release = Release {
    name: "semver",
    version: "1.0.28",
};
pub const HUMANTIME: Release = Release {
    name: "humantime",
    version: "2.3.0",
};
pub const ROMAN: Release = Release {
    name: "roman",
    version: "0.1.6",
};

/// One version of a published crate.
pub struct Release<'a> {
    pub name: &'a str,
    pub version: &'a str,
}

impl<'a> Release<'a> {
    pub const fn new(name: &'a str, version: &'a str) -> Release<'a> {
        Release { name, version }
    }

    /// Makes a fresh copy in which nothing is built, and returns its folder.
    ///
    /// Its dependencies are downloaded here, so that no measured command waits for the network.
    pub fn fetch(&self, bench: &Bench) -> Result<PathBuf> {
        let parent = tempfile::tempdir_in(bench.scratch())?.keep();
        let copy = parent.join(self.name);
        self.unpack_to(&copy)?;

        remove_benchmarks(&copy)?;
        measure(&mut cargo(&copy, "fetch --quiet"))?;
        Ok(copy)
    }

    /// Makes a new `folder` with the crate's files, as they were published.
    pub fn unpack_to(&self, folder: &Path) -> Result {
        let source = self.download()?;
        measure(Command::new("cp").arg("-R").arg(source).arg(folder))?;
        Ok(())
    }

    /// Has cargo download the crate, as a dependency of an empty one, and returns its folder.
    fn download(&self) -> Result<PathBuf> {
        let Release { name, version } = *self;
        let dependent = tempfile::tempdir()?;
        let manifest = format!(
            "[package]\nname = \"user\"\nedition = \"2024\"\n\
             [lib]\npath = \"lib.rs\"\n\
             [dependencies]\n{name} = \"={version}\""
        );
        fs::write(dependent.path().join("Cargo.toml"), manifest)?;

        let mut command = cargo(dependent.path(), "metadata --quiet --format-version 1");
        let metadata: Value = serde_json::from_str(&measure(&mut command)?.output)?;

        let mut packages = metadata["packages"].as_array().into_iter().flatten();
        let manifest_path = packages
            .find(|package| package["name"] == name && package["version"] == version)
            .and_then(|package| package["manifest_path"].as_str())
            .ok_or("no such crate")?;
        Ok(Path::new(manifest_path).with_file_name(""))
    }
}

/// A command of cargo's, which builds into the `target` of `folder`.
pub fn cargo(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO"));
    run_in(command.args(arguments.split_whitespace()), folder);
    command
}

/// Has a command run in `folder`, without the caller's settings for builds and panics.
pub fn run_in<'a>(command: &'a mut Command, folder: &Path) -> &'a mut Command {
    command
        .current_dir(folder)
        .env_remove("CARGO_TARGET_DIR")
        .env_remove("RUST_BACKTRACE")
}

/// Removes a crate's benchmarks, and the `target` tables that hold what they depend on.
fn remove_benchmarks(folder: &Path) -> Result {
    let manifest_path = folder.join("Cargo.toml");
    let mut manifest: toml::Table = fs::read_to_string(&manifest_path)?.parse()?;
    manifest.retain(|key, _| key != "bench" && key != "target");
    fs::write(&manifest_path, manifest.to_string())?;

    let _ = fs::remove_dir_all(folder.join("benches"));
    Ok(())
}
