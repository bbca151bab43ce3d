//! Runs the README's commands, and checks the output that it shows.

use crate::docs::{follow_with, shell};
use crate::sandbox::{REPOK, Sandbox, repository};
use std::path::Path;
use std::process::Command;

/// The README shows `cargo repok` for the reader's own crate. A study stands in for that.
fn typed(clone: &Sandbox, line: &str, programs: &Path) -> Command {
    let mut command = shell(clone, line, programs);
    if line.starts_with("cargo repok") {
        command.current_dir(clone.root.join("studies/linked-list"));
    }
    command
}

#[test]
#[ignore = "slow"]
fn the_readme_holds_for_the_programs_under_test() {
    let studies = Sandbox::empty("studies");
    studies.program("cp", &format!("-r '{}' .", repository("studies").display()));
    studies.write(
        "Cargo.toml",
        "[workspace]\nmembers = [\"studies/*\"]\nresolver = \"3\"\n",
    );

    // repok is built already, so the lines that build it are left to the test below.
    follow_with(&studies, "README.md", &|line| {
        let builds_repok = line.starts_with("cargo install") || line.starts_with("cargo test");
        let line = line.replace("cargo run --", "repok");
        (!builds_repok).then(|| typed(&studies, &line, &Path::new(REPOK).with_file_name("")))
    });
}

mod long {
    use super::*;

    #[test]
    #[ignore = "builds, tests and installs repok from nothing"]
    fn every_command_of_the_readme_works_as_written_in_a_fresh_clone() {
        let clone = Sandbox::empty("clone");
        let cloned = clone.program("git", &format!("clone '{}' .", repository("").display()));
        assert_eq!(cloned.code, 0, "{}", cloned.err);

        let installed = Sandbox::empty("installed");
        follow_with(&clone, "README.md", &|line| {
            let mut command = typed(&clone, line, &installed.root.join("bin"));
            command.env("CARGO_INSTALL_ROOT", &installed.root);
            Some(command)
        });
    }
}
