//! Asks clippy what it has against a file of written tests, where that file is to stand.

use super::Project;
use super::build::WRITTEN_TESTS;
use super::compile::Compiled;
use super::dev_dependencies::build_with_fewest;
use crate::cargo::{self, Attempt};
use crate::control::Control;
use crate::working_copy::WorkingCopy;
use repok_model::Result;
use repok_model::cargo::Lint;
use repok_source::{Crate, ModuleId};

impl Project {
    /// The lints that a file sets off as a child of the module `parent`, or else in `tests`. `None` if
    /// there is no clippy, or if the file does not compile.
    pub fn lints(
        &self,
        krate: &Crate,
        parent: Option<ModuleId>,
        text: &str,
        control: &Control,
    ) -> Result<Option<Vec<Lint>>> {
        let mut copy = self.working_copy(control)?;
        let mut sources = vec![text];
        let target = match parent {
            None => {
                self.add_test_target(&mut copy, text)?;
                format!("--test={WRITTEN_TESTS}")
            }
            Some(parent) => {
                add_module(&mut copy, krate, parent, text);
                sources.extend(krate.files.iter().map(|file| file.text.as_str()));
                (self.binary.as_ref()).map_or("--lib".into(), |name| format!("--bin={name}"))
            }
        };

        let tested = Project {
            is_test: true,
            ..self.clone()
        };
        let compiled = build_with_fewest(&tested, &mut copy, &sources, |copy, _| {
            self.run_clippy(copy, &target)
        })?;

        let attempt = compiled.attempt;
        let mut lints = Vec::new();
        for found in attempt.lints.iter().chain(&attempt.certain_panics) {
            let mut spans = found.spans.iter();
            let span = spans.find(|span| span.file.ends_with(&format!("{WRITTEN_TESTS}.rs")));
            lints.extend(span.map(|span| Lint {
                name: found.code.clone(),
                offset: span.range.start,
            }));
        }
        Ok(attempt.is_built.then_some(lints))
    }

    /// No lint is an error, so that those in the crate's own code do not end the check.
    fn run_clippy(&self, copy: &mut WorkingCopy, target: &str) -> Result<Compiled> {
        let mut command = copy.build_command("clippy", &self.manifest_below_root())?;
        command
            .args(["--profile=test", "--no-deps", target])
            .args(cargo::feature_flags(&self.origin))
            .args(["--", "--cap-lints=warn"])
            .env("CARGO_INCREMENTAL", "0");

        Ok(Compiled {
            attempt: Attempt::make(&mut command, copy.control())?,
            executable: None,
            compilation: None,
        })
    }
}

fn add_module(copy: &mut WorkingCopy, krate: &Crate, parent: ModuleId, text: &str) {
    // Tests that were written earlier are read as empty files, since they may no longer compile.
    for file in krate.files.iter().filter(|file| file.text.is_empty()) {
        copy.edit(&file.path, String::new());
    }

    let holder = &krate[krate[parent].file];
    let path = std::path::Path::new(&holder.path).with_file_name(format!("{WRITTEN_TESTS}.rs"));
    let declaration = format!(
        "\n#[cfg(test)] #[path = {:?}] mod {WRITTEN_TESTS};\n",
        copy.place_of(&path)
    );

    let mut source = holder.text.clone();
    source.insert_str(krate[parent].end, &declaration);
    copy.edit(&holder.path, source);
    copy.edit(path, text.into());
}
