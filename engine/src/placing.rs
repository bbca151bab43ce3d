//! Decides which file each subject's tests go to, and how cargo will find them there.

use crate::Context;
use crate::events::{Event, Hookup, TestsExported};
use crate::exporting::Style;
use crate::output::{check_output, resolved, write_output};
use crate::plan::Plan;
use repok_model::{Error, Result};
use std::path::{Path, PathBuf};

/// The folders of a package in which cargo takes each file for a crate of its own.
const TARGET_FOLDERS: [&str; 4] = ["tests", "benches", "examples", "src/bin"];

/// Where and how tests are written as Rust.
pub struct Destination {
    /// A `.rs` file, or else a folder. Without one, they are only reported.
    pub output: Option<PathBuf>,
    pub style: Style,
    /// Whether they are then run against the mutants.
    pub verifies: bool,
}

/// The place of one subject's tests.
pub(crate) struct TestFile<'a> {
    pub module: String,
    pub path: Option<PathBuf>,
    /// The library's name, if cargo builds the file as a crate of its own.
    pub library: Option<&'a str>,
}

impl Destination {
    /// A file for each subject. Fails if one may not be written.
    pub(crate) fn files<'a>(
        &self,
        plans: impl ExactSizeIterator<Item = &'a Plan>,
    ) -> Result<Vec<TestFile<'a>>> {
        let is_folder = |path: &&Path| path.extension().is_none_or(|extension| extension != "rs");
        let folder = self.output.as_deref().filter(is_folder);
        if plans.len() > 1 && folder.is_none() {
            let message =
                "these tests come from several subjects or settings, and each needs a file";
            return Err(Error::usage(message)
                .help("give a folder with -o, or choose with --subject or --routine"));
        }

        let mut files = Vec::new();
        for plan in plans {
            let module = free_name(&module_name(&plan.name), &files);
            let path = match folder {
                Some(folder) => Some(folder.join(format!("{module}.rs"))),
                None => self.output.clone(),
            };

            let mut library = None;
            if let Some(path) = &path {
                check_output(path)?;
                library = library_seen_from(plan, path)?;
            }
            files.push(TestFile {
                module,
                path,
                library,
            });
        }
        Ok(files)
    }
}

impl TestFile<'_> {
    /// Writes the source of so many tests if they have a file, and reports them.
    pub fn deliver(&self, context: &Context, plan: &Plan, source: &str, tests: u64) -> Result<()> {
        let source = &tidied(context, plan, source, self.library)?;
        if let Some(path) = &self.path {
            write_output(path, source)?;
        }
        context.emit(Event::TestsExported(TestsExported {
            source,
            tests,
            module: &self.module,
            file: self.path.as_deref(),
            hookup: self.hookup(plan),
        }));
        Ok(())
    }

    fn hookup(&self, plan: &Plan) -> Hookup {
        if self.library.is_some()
            && let Some(target) = self.path.as_deref().and_then(Path::file_stem)
        {
            return Hookup::Target(target.to_string_lossy().into());
        }

        // The tests are a child of the type's module, so that they see its private fields.
        let root = &plan.project.workspace_root;
        let home = &plan.krate[plan.subject.home];
        let home_file = &plan.krate[home.file];
        let parent = root.join(&home_file.path);
        let is_inline = home.end < home_file.text.len();

        let file = match &self.path {
            Some(path) => resolved(path),
            None => parent.with_file_name(format!("{}.rs", self.module)),
        };
        // Inside an inline module, a relative path would pass through a folder that need not exist.
        let path = match relative_path(&parent, &file, root) {
            Some(relative) if !is_inline => relative,
            _ => file.to_string_lossy().into(),
        };

        let inline_module = is_inline.then(|| home.declared.name.to_string());
        Hookup::Module {
            parent,
            inline_module,
            path,
        }
    }
}

/// The text of a file of tests in the form in which it passes clippy and rustfmt. With a `library`, it
/// is to stand in `tests`.
pub(crate) fn tidied(
    context: &Context,
    plan: &Plan,
    source: &str,
    library: Option<&str>,
) -> Result<String> {
    let _step = context.step("Checking", "the written tests with clippy and rustfmt");
    let Plan { project, krate, .. } = plan;
    let source = project.formatted(source.into(), &context.control)?;

    let parent = library.is_none().then_some(plan.subject.home);
    let lints = project.lints(krate, parent, &source, &context.control)?;
    let source = repok_emit::with_lints_allowed(&source, lints.as_deref());
    project.formatted(source, &context.control)
}

/// The way from the folder of the file `from` to the file `to`, unless it leaves `root`.
fn relative_path(from: &Path, to: &Path, root: &Path) -> Option<String> {
    for (steps_up, folder) in from.ancestors().skip(1).enumerate() {
        if let Ok(rest) = to.strip_prefix(folder) {
            let path = "../".repeat(steps_up) + &rest.to_string_lossy();
            return folder.starts_with(root).then_some(path);
        }
    }
    None
}

/// The library's name, if cargo will build a file as a test crate of its own.
fn library_seen_from<'a>(plan: &'a Plan, file: &Path) -> Result<Option<&'a str>> {
    let folder = resolved(file).with_file_name("");
    let target_folder = TARGET_FOLDERS
        .into_iter()
        .find(|name| plan.project.folder().join(name) == folder);

    match (target_folder, &plan.project.library) {
        (None, _) => Ok(None),
        (Some("tests"), Some(library)) => Ok(Some(library)),
        (Some(name), _) => Err(Error::usage(format!(
            "cargo would build a file in `{name}` by itself, and these tests must be a module of \
             the crate"
        ))
        .help("write them below `src`, as in -o src/exported.rs")),
    }
}

/// `base`, with a number if one of the files has that name.
fn free_name(base: &str, files: &[TestFile]) -> String {
    let mut name = base.to_string();
    let mut number = 1;
    while files.iter().any(|file| file.module == name) {
        number += 1;
        name = format!("{base}_{number}");
    }
    name
}

/// As in `search_tree_tests` for `SearchTree`.
fn module_name(subject: &str) -> String {
    let mut name = String::new();
    let mut previous = '_';
    for c in subject.chars() {
        let starts_word = c.is_uppercase() && previous.is_lowercase();
        if (starts_word || !c.is_ascii_alphanumeric()) && !name.ends_with('_') {
            name.push('_');
        }
        if c.is_ascii_alphanumeric() {
            name.push(c.to_ascii_lowercase());
        }
        previous = c;
    }

    let name = name
        .trim_end_matches('_')
        .trim_start_matches(|c: char| !c.is_alphabetic());
    format!("{name}_tests")
}
