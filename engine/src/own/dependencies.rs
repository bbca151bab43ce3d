//! Digests all that a verdict depends on, in three parts that can change apart.
//!
//! A verdict holds while the text of its test is the same, and the body of each function that its
//! run entered, and the *context*: all that is neither a test nor such a body, like types,
//! constants and manifests. Comments and layout do not count.

use super::crates::Seeding;
use super::is_rust;
use crate::plan::identity;
use repok_harness::suite::Workspace;
use repok_model::cargo::OwnTest;
use repok_model::id::Digest;
use repok_source::outline::{outline, tokens};
use repok_source::syntax::range;
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

pub struct Dependencies {
    /// A digest of all that any test may depend on.
    pub context: String,
    /// A digest of each function, in the order of their numbers.
    pub functions: Vec<String>,
    /// A digest of each test, in the order of their numbers.
    pub tests: Vec<String>,
}

/// By file, where the bodies are whose entry is noted. They are no part of the context.
type Bodies<'a> = HashMap<&'a Path, Vec<Range<usize>>>;

/// The code that only some tests depend on.
#[derive(Default)]
struct TestCode {
    /// By the name of a test's function or module. Namesakes share a digest, which is only
    /// cautious.
    by_name: HashMap<String, Digest>,
    /// By program: what the file of an integration test has apart from its tests.
    by_program: HashMap<String, Digest>,
}

impl Dependencies {
    pub fn of(workspace: &Workspace, seeding: &Seeding, tests: &[OwnTest]) -> Dependencies {
        let mut functions = Vec::new();
        let mut bodies = Bodies::new();
        for entry in &seeding.entries {
            let edit = &seeding.edits[entry.edit];
            let function = &edit.krate[entry.function];
            let file = &edit.krate[function.declared.file];
            let body = range(&function.body);

            let name = edit.krate.full_name(entry.function);
            let digest = Digest::of([&file.path, &name, &tokens(&file.text[body.clone()])]);
            functions.push(digest.finish());

            // No test notes that it entered a function whose probe did not compile, or one of a
            // macro, which runs in the compiler. Those bodies stay in the context.
            if edit.patch.is_present(entry.site) && !seeding.unit(workspace, entry.edit).is_macro {
                bodies.entry(Path::new(&file.path)).or_default().push(body);
            }
        }

        let mut test_code = TestCode::default();
        let context = digest_files(workspace, &bodies, &mut test_code);
        Dependencies {
            context: context.finish(),
            functions,
            tests: tests
                .iter()
                .map(|test| test_code.digest(test, tests))
                .collect(),
        }
    }
}

impl TestCode {
    fn digest(&self, test: &OwnTest, tests: &[OwnTest]) -> String {
        let mut digest = Digest::of([&test.program, test.lasting_name()]);
        digest.add(earlier_doctests(test, tests).to_le_bytes());

        let named = test
            .name
            .split("::")
            .filter_map(|name| self.by_name.get(name));
        for code in named.chain(self.by_program.get(&test.program)) {
            digest.add(code.finish::<String>());
        }
        digest.finish()
    }
}

/// The digest of the context. What belongs to some tests only goes into `test_code`.
fn digest_files(workspace: &Workspace, bodies: &Bodies, test_code: &mut TestCode) -> Digest {
    let sources: BTreeMap<&Path, String> = workspace
        .files()
        .keys()
        .filter(|path| is_rust(path))
        .filter_map(|path| Some((path.as_path(), workspace.text(path)?)))
        .collect();

    let mut context = Digest::of([identity(), workspace.surroundings()]);
    for (path, file_digest) in workspace.files() {
        let Some(text) = sources.get(path.as_path()) else {
            context.add(format!("{path:?} {file_digest}"));
            continue;
        };

        let outline = outline(text, bodies.get(path.as_path()).map_or(&[], Vec::as_slice));
        for (name, code) in outline.tests {
            test_code.by_name.entry(name).or_default().add(code);
        }

        // The file of an integration test matters only to its tests, unless it is a module too.
        let root = workspace.test_roots.iter().find(|(_, root)| *root == path);
        let digest = match root {
            Some((program, _)) if !may_be_module(path, &sources) => {
                test_code.by_program.entry(program.clone()).or_default()
            }
            _ => &mut context,
        };
        digest.add(format!("{path:?} {}", outline.rest));
    }
    context
}

/// Whether some source seems to name this file, by `mod`, `#[path]` or `include!`.
fn may_be_module(path: &Path, sources: &BTreeMap<&Path, String>) -> bool {
    let named_by = match path.parent() {
        Some(folder) if path.ends_with("main.rs") => folder,
        _ => path,
    };
    let name = named_by.file_stem().unwrap_or_default().display();

    let declaration = format!("mod {name};");
    let quoted_path = format!("{name}.rs\"");
    sources
        .values()
        .any(|text| text.contains(&declaration) || text.contains(&quoted_path))
}

/// Doctests of one item differ only in their line, which an edit above them moves. So they are told
/// apart by how many come before.
fn earlier_doctests(test: &OwnTest, tests: &[OwnTest]) -> usize {
    if !test.is_doctest {
        return 0;
    }

    // The names end in the line's number, so a shorter name is an earlier one.
    let is_earlier = |other: &&OwnTest| {
        other.program == test.program
            && other.lasting_name() == test.lasting_name()
            && (other.name.len(), &other.name) < (test.name.len(), &test.name)
    };
    tests.iter().filter(is_earlier).count()
}
