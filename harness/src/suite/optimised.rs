//! Compiles the functions that an edit exports to optimised LLVM IR.
//!
//! It repeats cargo's call of the compiler for one crate, as a library that stands alone. Such a
//! library has code only for what it exports by name, so the rest of the crate is merely checked.

use super::build::Builder;
use super::built::Built;
use crate::cargo::{Compilation, errors_in, watch};
use crate::events::Activity;
use crate::tools::Tools;
use crate::working_copy::{Edit, WorkingCopy};
use repok_model::{Error, Result};
use repok_source::patch::Diagnostic;
use std::process::Command;

/// These flags are replaced, and each of those that have no `=` takes the next word with it.
const REPLACED: [&str; 4] = ["--crate-type", "--emit=", "--json=", "--out-dir"];
/// The same of those after `-C`.
const REPLACED_CODEGEN: &str = "codegen-units debuginfo extra-filename incremental lto opt-level";

const FLAGS: [&str; 6] = [
    "--crate-type=cdylib",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Cno-vectorize-loops",
    "-Cno-vectorize-slp",
    "-Copt-level=2",
];

impl Builder<'_> {
    /// The IR of the unit at this position with one edit, or `None` if that does not compile. It ends the
    /// use of the shared build.
    pub fn optimised_ir(
        &mut self,
        built: &Built,
        unit: usize,
        edit: &mut Edit,
    ) -> Result<Option<String>> {
        let (Some(compilation), Some(options)) = (&built.compilations[unit], &built.options[unit])
        else {
            return Ok(None);
        };
        let folder =
            tempfile::tempdir().map_err(|error| Error::unwritten(std::env::temp_dir(), error))?;
        let output = folder.path().join("library.ll");

        // The default of these checks follows the level of optimisation.
        let has_checks = options.0.contains("debug_assertions");
        let limit = self.build_time_limit();
        let is_incremental = self.workspace.settings.follows_diff();
        let compile = |copy: &mut WorkingCopy| -> Result<Vec<Diagnostic>> {
            copy.sync()?;
            copy.sync_overlay()?;

            let mut rustc = command(copy, compilation);
            rustc.arg(format!("-Cdebug-assertions={has_checks}"));
            rustc.arg(format!("--emit=llvm-ir={}", output.display()));
            if is_incremental {
                let cache = copy.folder().join("optimised");
                rustc.arg(format!("-Cincremental={}", cache.display()));
            }
            rustc.arg("--out-dir").arg(folder.path());
            let finished = watch::run(&mut rustc, Activity::Building, Some(limit), copy.control())?;
            Ok(finished.map(|it| errors_in(&it.stderr)).unwrap_or_default())
        };

        self.copy.reset();
        let errors =
            (self.copy).build_with_rollback(std::slice::from_mut(edit), compile, Vec::clone)?;
        Ok(std::fs::read_to_string(output)
            .ok()
            .filter(|_| errors.is_empty()))
    }
}

fn command(copy: &WorkingCopy, compilation: &Compilation) -> Command {
    let mut rustc = Command::new(Tools::wrapper(copy));
    rustc
        .current_dir(&compilation.folder)
        .envs(compilation.variables.iter().cloned());
    copy.toolchain().pin(&mut rustc);

    let is_replaced = |option: &String| {
        REPLACED_CODEGEN
            .split(' ')
            .any(|name| option.starts_with(name))
    };
    let mut words = compilation.words.iter().peekable();
    while let Some(word) = words.next() {
        match REPLACED.iter().find(|flag| word.starts_with(*flag)) {
            Some(_) if word.contains('=') => {}
            Some(_) => _ = words.next(),
            None if word == "-C" && words.next_if(|next| is_replaced(next)).is_some() => {}
            None if word == "--test" => {}
            // Such a library needs the code of its dependencies, and not only their interfaces.
            None => {
                _ = rustc.arg(
                    word.strip_suffix(".rmeta")
                        .map_or(word.clone(), |it| format!("{it}.rlib")),
                )
            }
        }
    }
    rustc.args(FLAGS);
    rustc
}
