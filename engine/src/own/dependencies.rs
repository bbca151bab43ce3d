//! Digests all that a verdict depends on, in three parts that can change apart.
//!
//! A verdict holds while the text of its test is the same, and the body of each function that its
//! run entered, and the *context*: all that is neither a test nor such a body, like types,
//! constants, manifests, data, the toolchain and the code that runs during the build. Comments and
//! layout do not count.

use super::mentions::Mentions;
use super::testbed::Testbed;
use crate::plan::identity;
use repok_harness::is_rust;
use repok_harness::suite::Workspace;
use repok_model::cargo::OwnTest;
use repok_model::id::Digest;
use repok_source::outline::{outline, tokens};
use repok_source::syntax::{last_segment, range};
use repok_source::{Crate, Function};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::Path;

/// Any other attribute of a function may be a macro, which can do anything with the body.
const INERT_ATTRIBUTES: [&str; 12] = [
    "allow",
    "cfg",
    "cold",
    "deny",
    "deprecated",
    "doc",
    "expect",
    "inline",
    "must_use",
    "skip",
    "track_caller",
    "warn",
];

/// With these, an item inside a body can take effect outside it.
const REACHING_OUT: [&str; 5] = [
    "impl",
    "macro_export",
    "no_mangle",
    "export_name",
    "link_section",
];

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
    pub fn of(testbed: &Testbed, mentions: &Mentions) -> Dependencies {
        let Testbed {
            workspace,
            seeding,
            built,
            ..
        } = *testbed;
        let tests = &built.tests;

        let mut functions = Vec::new();
        let mut bodies = Bodies::new();
        for entry in &seeding.entries {
            let edit = &seeding.edits[entry.edit];
            let function = &edit.krate[entry.function];
            let file = &edit.krate[function.declared.file];
            let body = range(&function.body);

            let name = edit.krate.full_name(entry.function);
            let code = tokens(&file.text[body.clone()]);
            functions.push(Digest::of([&file.path, &name, &code]).finish());

            // No test notes that it entered a function whose probe did not compile, or one of a
            // macro, which runs in the compiler. Those bodies stay in the context.
            let is_noted =
                edit.patch.is_present(entry.site) && !seeding.unit(workspace, entry.edit).is_macro;
            if is_noted && is_self_contained(edit.krate, function, &code) {
                bodies.entry(Path::new(&file.path)).or_default().push(body);
            }
        }

        let mut test_code = TestCode::default();
        let mut context = digest_files(workspace, mentions, &bodies, &mut test_code);
        context.add(identity());
        context.add(workspace.surroundings());
        context.add(&mentions.digest);
        context.add(&built.build_time);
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

/// Whether a function's body can matter only to a run that enters it.
fn is_self_contained(krate: &Crate, function: &Function, body: &str) -> bool {
    let attributes = krate.cfg.effective(&function.attributes);
    let mut words = body.split(|c: char| !c.is_alphanumeric() && c != '_');

    function.signature.constness.is_none()
        && function.declared.in_macro.is_none()
        && attributes
            .iter()
            .all(|attribute| INERT_ATTRIBUTES.contains(&last_segment(attribute.path()).as_str()))
        && !words.any(|word| REACHING_OUT.contains(&word))
}

/// The digest of the files. What belongs to some tests only goes into `test_code`.
fn digest_files(
    workspace: &Workspace,
    mentions: &Mentions,
    bodies: &Bodies,
    test_code: &mut TestCode,
) -> Digest {
    let sources: BTreeMap<&Path, String> = workspace
        .files()
        .keys()
        .filter(|path| is_rust(path))
        .filter_map(|path| Some((path.as_path(), workspace.text(path)?)))
        .collect();
    let modules: BTreeSet<&str> = sources.values().flat_map(|it| modules_in(it)).collect();

    let mut context = Digest::default();
    for (path, file_digest) in workspace.files() {
        let path = path.as_path();
        let root = workspace.test_roots.iter().find(|(_, root)| *root == path);
        let is_module = module_name(path).is_some_and(|name| modules.contains(name));
        let is_compiled = is_module || root.is_some() || bodies.contains_key(path);

        // Of Rust that may be read as data, every byte counts.
        let Some(text) = sources
            .get(path)
            .filter(|_| is_compiled && !mentions.has(path))
        else {
            context.add(format!("{path:?} {file_digest}"));
            continue;
        };

        let outline = outline(text, bodies.get(path).map_or(&[], Vec::as_slice));
        for (name, code) in outline.tests {
            test_code.by_name.entry(name).or_default().add(code);
        }

        // The file of an integration test matters only to its tests, unless it is a module too.
        let digest = match root {
            Some((program, _)) if !is_module => {
                test_code.by_program.entry(program.clone()).or_default()
            }
            _ => &mut context,
        };
        digest.add(format!("{path:?} {}", outline.rest));
    }
    context
}

/// The names that a source seems to declare with `mod NAME;`.
fn modules_in(source: &str) -> impl Iterator<Item = &str> {
    let declarations = source.split("mod ").skip(1);
    declarations.filter_map(|rest| Some(rest.split_once(';')?.0.trim()))
}

/// The name by which `mod` would load a file.
fn module_name(path: &Path) -> Option<&str> {
    let named_by = match path.parent() {
        Some(folder) if path.ends_with("main.rs") || path.ends_with("mod.rs") => folder,
        _ => path,
    };
    named_by.file_stem()?.to_str()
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
