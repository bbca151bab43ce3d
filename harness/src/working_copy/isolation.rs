//! Keeps what is built in a working copy apart from the user's own builds.
//!
//! Cargo names an artifact by its package's path *below the workspace's root*, so it cannot tell a
//! copy from the original. If the two shared a folder, the user's `cargo run` could start a mutant,
//! and repok could score a program that has none.
//!
//! Our own calls of cargo get flags that name our folder. But a build script or a test may start a
//! cargo too, which can only be steered through the environment. Left alone, that one writes inside
//! the copy, so it is steered only if the user's configuration would lead it elsewhere.
//!
//! The copy also lies somewhere, usually inside the user's workspace. Cargo and git both search the
//! folders above them, and must stop at the copy's top.

use super::listing::Listing;
use super::repository::forget_repository;
use crate::cargo::config::{self, Config};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use toml::{Table, Value};

/// Each of these outranks every configuration file.
const TARGET_VARIABLES: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];
const BUILD_VARIABLE: &str = "CARGO_BUILD_BUILD_DIR";

/// Cargo looks for no configuration and no workspace above the folder that this names. It is meant
/// for cargo's own tests, and there is no other way. Without it, cargo would read the user's
/// configuration twice, and give the compiler each flag twice.
const CARGO_CEILING: &str = "__CARGO_TEST_ROOT";

/// Where cargo may write when it runs in a copy.
#[derive(Clone)]
pub(crate) struct Isolation {
    top: PathBuf,
    target: PathBuf,
    moved: Moved,
}

/// Which of cargo's folders the user's configuration files move from their usual place.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Moved {
    target_dir: bool,
    build_dir: bool,
}

impl Isolation {
    /// The copy of `listing` is below `top`, whose path must be canonical. Its artifacts go to
    /// `target`.
    pub(super) fn new(
        top: &Path,
        listing: &Listing,
        config: &Config,
        target: PathBuf,
    ) -> Isolation {
        let is_inside = |path: &Path| path.starts_with(&listing.root);
        let mut moved = Moved::default();
        for path in listing.entries.keys() {
            if is_inside(path) && is_config(path) {
                moved.read(&listing.text(path).unwrap_or_default(), Place::InCopy);
            }
        }
        for file in Config::read(&listing.root)
            .files
            .iter()
            .chain(&config.files)
        {
            if !is_inside(&file.path) {
                moved.read(&file.table.to_string(), Place::Outside);
            }
        }

        // A relative home is another folder for each cargo, so its configuration is not known.
        if config::cargo_home().is_some_and(|home| home.is_relative()) {
            moved = Moved::BOTH;
        }
        Isolation {
            top: top.into(),
            target,
            moved,
        }
    }

    /// Has a cargo that builds write only to our folder. Flags outrank both variables and files.
    pub(super) fn confine_cargo(&self, cargo: &mut Command) {
        cargo.arg("--target-dir").arg(&self.target);

        // Cargo takes braces in this path for a template, and has no way to escape them.
        let target = self.target.to_string_lossy();
        if !target.contains(['{', '}']) {
            let setting = format!("build.build-dir={}", Value::from(&*target));
            cargo.arg("--config").arg(setting);
        }
        self.confine_descendants(cargo);
    }

    /// What stands for `/` in the copy.
    pub(crate) fn top(&self) -> &Path {
        &self.top
    }

    /// Keeps any cargo or git that this program starts out of the user's folders.
    pub(crate) fn confine_descendants(&self, program: &mut Command) {
        program
            .env(CARGO_CEILING, &self.top)
            .env("GIT_CEILING_DIRECTORIES", &self.top)
            // Git would renew its index at a mere question, and the copy would count as changed.
            .env("GIT_OPTIONAL_LOCKS", "0");
        forget_repository(program);

        // Cargo's defaults lie inside the copy, and the user's code may rely on them, so they stay
        // if they can.
        for variable in TARGET_VARIABLES.into_iter().chain([BUILD_VARIABLE]) {
            program.env_remove(variable);
        }

        // It cannot be our own folder. A build script's cargo would wait for ever for the lock that
        // our cargo holds there.
        let nested = self.target.join("nested");
        if self.moved.target_dir {
            program.env(TARGET_VARIABLES[0], &nested);
        }
        if self.moved.build_dir {
            program.env(BUILD_VARIABLE, nested.join("{workspace-path-hash}"));
        }
    }
}

/// Where a configuration file lies. Its relative paths start there.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    InCopy,
    Outside,
}

impl Moved {
    const BOTH: Moved = Moved {
        target_dir: true,
        build_dir: true,
    };

    /// Adds what one configuration file moves.
    fn read(&mut self, text: &str, place: Place) {
        // Cargo refuses a file that does not parse, and then builds nothing.
        let Ok(config) = text.parse::<Table>() else {
            return;
        };

        // The files that it includes are not read here, and may move anything.
        if config.contains_key("include") {
            *self = Moved::BOTH;
        }

        let setting = |table: &str, key: &str| config.get(table)?.get(key);
        if let Some(path) = setting("build", "target-dir") {
            let stays_in_copy =
                place == Place::InCopy && path.as_str().is_some_and(leads_downwards);
            self.target_dir |= !stays_in_copy;
        }
        self.build_dir |= setting("build", "build-dir").is_some();

        // Cargo hands the variables of `[env]` to build scripts and tests, unless they are set.
        self.target_dir |= TARGET_VARIABLES
            .iter()
            .any(|variable| setting("env", variable).is_some());
        self.build_dir |= setting("env", BUILD_VARIABLE).is_some();
    }
}

fn leads_downwards(path: &str) -> bool {
    Path::new(path)
        .components()
        .all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
}

fn is_config(path: &Path) -> bool {
    config::NAMES
        .iter()
        .any(|name| path.ends_with(Path::new(".cargo").join(name)))
}

#[cfg(test)]
mod tests {
    use super::*;

    const TARGET: Moved = Moved {
        target_dir: true,
        build_dir: false,
    };
    const BUILD: Moved = Moved {
        target_dir: false,
        build_dir: true,
    };

    #[track_caller]
    fn check(config: &str, place: Place, expected: Moved) {
        let mut moved = Moved::default();
        moved.read(config, place);
        assert_eq!(moved, expected);
    }

    #[test]
    fn every_way_to_move_a_folder_is_noticed() {
        check(
            "build.build-dir = '{cargo-cache-home}/{workspace-path-hash}'",
            Place::InCopy,
            BUILD,
        );
        check(
            "env.CARGO_BUILD_BUILD_DIR = '/builds'",
            Place::Outside,
            BUILD,
        );
        check("[build]\ntarget-dir = 'out'", Place::Outside, TARGET);
        check("build.target-dir = '../out'", Place::InCopy, TARGET);
        check("build.target-dir = '/out'", Place::InCopy, TARGET);
        check("env.CARGO_TARGET_DIR = '/out'", Place::InCopy, TARGET);
        check("include = ['more.toml']", Place::InCopy, Moved::BOTH);
    }

    #[test]
    fn folders_that_stay_in_the_copy_are_left_alone() {
        check("build.target-dir = 'out'", Place::InCopy, Moved::default());
        check("build.jobs = 2", Place::Outside, Moved::default());
    }
}
