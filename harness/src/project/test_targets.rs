//! Reads the files in `tests` as modules of the library, so that one worker can run their tests too.

use super::Project;
use crate::cargo::metadata;
use cargo_metadata::Package;
use std::path::{Path, PathBuf};

/// The module of a test target is called this, and then as its file is.
const PREFIX: &str = "tests_";

/// Below the workspace's root. A target that needs features is left out.
pub(super) fn root_files(package: &Package, workspace_root: &Path) -> Vec<PathBuf> {
    let targets = package.targets.iter();
    let tests = targets.filter(|it| it.is_test() && it.required_features.is_empty());
    tests
        .map(|target| metadata::root_file(target, workspace_root))
        .collect()
}

impl Project {
    /// `None` if it has no library, or no test target.
    pub fn with_test_targets(&self) -> Option<Project> {
        (self.library.is_some() && !self.test_targets.is_empty()).then(|| Project {
            includes_test_targets: true,
            ..self.clone()
        })
    }

    /// The text of a file as it must be for that. Every line keeps its number.
    pub(super) fn with_test_targets_in(&self, path: &Path, text: String) -> String {
        let Some(library) = self.library.as_ref().filter(|_| self.includes_test_targets) else {
            return text;
        };

        if self.test_targets.iter().any(|file| file == path) {
            let module = module_name(path);
            return text
                .replace("use crate::", &format!("use crate::{module}::"))
                .replace(
                    &format!("extern crate {library};"),
                    &format!("use crate as {library};"),
                );
        }
        if path != self.target.root {
            return text;
        }

        let to_workspace = PathBuf::from("../".repeat(path.components().count() - 1));
        let mut text = format!("{text}\nextern crate self as {library};");
        for file in &self.test_targets {
            let place = to_workspace.join(file);
            text += &format!(
                "\n#[cfg(test)] #[path = {place:?}] mod {};",
                module_name(file)
            );
        }
        text + "\n"
    }
}

/// Both `tests/big.rs` and `tests/big/main.rs` give `tests_big`.
fn module_name(file: &Path) -> String {
    let named = match file.parent() {
        Some(folder) if file.ends_with("main.rs") => folder,
        _ => file,
    };
    let name = named.file_stem().unwrap_or_default().to_string_lossy();
    PREFIX.to_string() + &name.replace(|c: char| !c.is_alphanumeric(), "_")
}
