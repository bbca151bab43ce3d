//! Copies of published crates, for the tasks that need code which was not written for repok.

use crate::Result;
use crate::bench::Bench;
use crate::measure::measure;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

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

    /// Has cargo download the crate, and returns its folder. To depend on it would not do, since
    /// an old release may need others that have been yanked.
    fn download(&self) -> Result<PathBuf> {
        let Release { name, version } = *self;
        let home = tempfile::tempdir()?;
        measure(&mut cargo(
            home.path(),
            &format!("info --quiet {name}@{version}"),
        ))?;

        let cargo_home = env::var_os("CARGO_HOME").map(PathBuf::from);
        let cargo_home = cargo_home.or_else(|| Some(env::home_dir()?.join(".cargo")));
        let registries = cargo_home.ok_or("no home folder")?.join("registry/src");
        for registry in fs::read_dir(registries)? {
            let folder = registry?.path().join(format!("{name}-{version}"));
            if folder.exists() {
                return Ok(folder);
            }
        }
        Err("cargo has not unpacked it".into())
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
pub fn remove_benchmarks(folder: &Path) -> Result {
    let manifest_path = folder.join("Cargo.toml");
    let mut manifest: toml::Table = fs::read_to_string(&manifest_path)?.parse()?;
    manifest.retain(|key, _| key != "bench" && key != "target");
    fs::write(&manifest_path, manifest.to_string())?;

    let _ = fs::remove_dir_all(folder.join("benches"));
    Ok(())
}

/// Whether a crate is among those that `CRATES` lists with commas, if that is set.
pub fn is_wanted(name: &str) -> bool {
    let listed = env::var("CRATES");
    listed.map_or(true, |names| names.split(',').any(|other| other == name))
}
