//! Runs `cargo test` as the user would, on a copy with no edits, to learn whose fault a failure is.

use super::build::Builder;
use super::survey::LONGEST_TEST;
use crate::cargo::watch;
use crate::events::Activity;
use crate::files;
use repok_model::cargo::OwnTest;
use repok_model::{Error, Result};

/// What plain cargo has made of the tests.
pub struct PlainRun {
    has_passed: bool,
    output: String,
}

impl PlainRun {
    pub fn passes(&self, test: &OwnTest) -> bool {
        let reported = |verdict: &str| {
            let name = &test.name;
            self.output.contains(&format!("test {name} ... {verdict}"))
                || self
                    .output
                    .contains(&format!("test {name} - should panic ... {verdict}"))
        };
        self.has_passed || (reported("ok") && !reported("FAILED"))
    }
}

impl Builder<'_> {
    /// The programs of the last build are of no use afterwards.
    pub fn test_plainly(&mut self) -> Result<PlainRun> {
        let workspace = self.workspace;
        let control = self.copy.control();
        let failed = |error| Error::unwritten(std::env::temp_dir(), error);
        let output = tempfile::tempfile().map_err(failed)?;

        self.copy.reset();
        let mut cargo = self
            .copy
            .build_command("test", &workspace.build_manifest())?;
        cargo
            .args(workspace.build_flags())
            .args(["--no-fail-fast", "--"])
            .args(&workspace.settings.test_arguments)
            .stdout(output.try_clone().map_err(failed)?);
        let limit = self.build_time_limit() + LONGEST_TEST;
        let finished = watch::run(&mut cargo, Activity::Building, Some(limit), control)?;

        let output = files::read_back(output).map_err(failed)?;
        Ok(PlainRun {
            has_passed: finished.is_some_and(|finished| finished.status.success()),
            output: String::from_utf8_lossy(&output).into(),
        })
    }
}
