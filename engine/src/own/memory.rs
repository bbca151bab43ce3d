//! Keeps what each test did with each mutant, for as long as neither has changed.
//!
//! That holds while the test's own text is the same, and the body of each function that its run entered, and all
//! that is neither a test nor such a body. Comments and layout do not count.

use super::crates::Seeding;
use crate::plan::identity;
use repok_harness::suite::{Verdicts, Workspace};
use repok_model::cargo::OwnTest;
use repok_model::id::{Digest, MutantId};
use repok_model::mutant::Status;
use repok_model::{Error, Result};
use repok_source::outline::{outline, tokens};
use repok_source::syntax::range;
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::path::Path;

const FILE: &str = "verdicts.json";

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Memory {
    /// A digest of all that any test may depend on.
    context: String,
    /// One of each function and of each test, in the order of their numbers.
    functions: Vec<String>,
    tests: Vec<String>,
    mutants: BTreeMap<MutantId, Known>,
}

#[derive(Serialize, Deserialize)]
struct Known {
    entered: Vec<u32>,
    passed: Vec<u32>,
    failed: Vec<(u32, Status)>,
}

impl Memory {
    /// With nothing known.
    pub(super) fn new(workspace: &Workspace, seeding: &Seeding, tests: &[OwnTest]) -> Memory {
        let (mut memory, mut bodies) = (
            Memory::default(),
            HashMap::<&Path, Vec<Range<usize>>>::new(),
        );
        for &(edit, function, site) in &seeding.entries {
            let (krate, patch) = (seeding.edits[edit].krate, &seeding.edits[edit].patch);
            let (file, body) = (
                &krate[krate[function].declared.file],
                range(&krate[function].body),
            );
            memory.functions.push(
                Digest::of([
                    &file.path,
                    &krate.full_name(function),
                    &tokens(&file.text[body.clone()]),
                ])
                .finish(),
            );
            let is_noted = patch.is_present(site) && !workspace.units[seeding.units[edit]].is_macro;
            bodies
                .entry(Path::new(&file.path))
                .or_default()
                .extend(is_noted.then_some(body));
        }
        let read = |path: &Path| {
            Some(path)
                .filter(|path| path.extension().is_some_and(|own| own == "rs"))
                .and_then(|path| workspace.text(path))
        };
        let sources: BTreeMap<&Path, String> = workspace
            .files()
            .keys()
            .filter_map(|path| Some((&**path, read(path)?)))
            .collect();
        // An integration test's file matters to its own tests only, unless another file has it as a module.
        let is_apart = |path: &Path| {
            let name = if path.ends_with("main.rs") {
                path.parent().unwrap_or(path)
            } else {
                path
            }
            .file_stem()
            .unwrap_or_default()
            .display();
            let uses = [format!("mod {name};"), format!("{name}.rs\"")];
            !sources
                .values()
                .any(|text| uses.iter().any(|own| text.contains(own)))
        };
        let (mut context, mut texts) = (
            Digest::of([identity(), workspace.surroundings()]),
            HashMap::<String, Digest>::new(),
        );
        for (path, digest) in workspace.files() {
            let Some(text) = sources.get(&**path) else {
                context.add(format!("{path:?} {digest}"));
                continue;
            };
            let outline = outline(text, bodies.get(&**path).map_or(&[], Vec::as_slice));
            outline
                .tests
                .into_iter()
                .for_each(|(name, text)| texts.entry(name).or_default().add(text));
            let program = workspace
                .test_roots
                .iter()
                .find(|root| root.1 == path && is_apart(path));
            program
                .map_or(&mut context, |(name, _)| {
                    texts.entry(format!("{name} ")).or_default()
                })
                .add(format!("{path:?} {}", outline.rest));
        }
        for test in tests {
            let (mut digest, program) = (
                Digest::of([&test.program, test.lasting_name()]),
                format!("{} ", test.program),
            );
            // Doctests of one item are told apart by their order in the file.
            let place = |own: &OwnTest| (own.name.len(), own.name.clone());
            let is_earlier = |own: &&OwnTest| {
                own.program == test.program
                    && own.lasting_name() == test.lasting_name()
                    && place(own) < place(test)
            };
            digest.add(
                if test.is_doctest {
                    tests.iter().filter(is_earlier).count()
                } else {
                    0
                }
                .to_le_bytes(),
            );
            test.name
                .split("::")
                .chain([&*program])
                .filter_map(|name| texts.get(name))
                .for_each(|own| digest.add(own.finish::<String>()));
            memory.tests.push(digest.finish());
        }
        Memory {
            context: context.finish(),
            ..memory
        }
    }

    /// Takes over what an earlier run knew and still holds.
    pub(super) fn recall(&mut self, workspace: &Workspace) {
        let old = workspace
            .recall(FILE)
            .and_then(|text| serde_json::from_str::<Memory>(&text).ok());
        let Some(old) = old.filter(|old| old.context == self.context) else {
            return;
        };
        let renumbering = |old: &[String], new: &[String]| {
            let numbers: HashMap<&String, u32> = new.iter().zip(0..).collect();
            let all = Vec::from_iter(old.iter().map(|digest| numbers.get(digest).copied()));
            move |number: &u32| all.get(*number as usize).copied().flatten()
        };
        let (function, test) = (
            renumbering(&old.functions, &self.functions),
            renumbering(&old.tests, &self.tests),
        );
        let renumbered = |known: Known| {
            Some(Known {
                entered: known.entered.iter().map(&function).collect::<Option<_>>()?,
                passed: known.passed.iter().filter_map(&test).collect(),
                failed: known
                    .failed
                    .iter()
                    .filter_map(|(own, status)| Some((test(own)?, *status)))
                    .collect(),
            })
        };
        self.mutants = old
            .mutants
            .into_iter()
            .filter_map(|(id, known)| Some((id, renumbered(known)?)))
            .collect();
    }

    pub(super) fn all_functions(&self) -> std::collections::BTreeSet<u32> {
        (0..self.functions.len() as u32).collect()
    }

    pub(super) fn get(&self, mutant: &MutantId) -> Verdicts {
        self.mutants
            .get(mutant)
            .map_or_else(Verdicts::default, |known| Verdicts {
                cells: known
                    .passed
                    .iter()
                    .map(|&test| (test, None))
                    .chain(
                        known
                            .failed
                            .iter()
                            .map(|&(test, status)| (test, Some(status))),
                    )
                    .collect(),
                entered: known.entered.iter().copied().collect(),
            })
    }

    pub(super) fn put(&mut self, mutant: &MutantId, verdicts: &Verdicts) {
        let passed = verdicts
            .cells
            .iter()
            .filter(|cell| cell.1.is_none())
            .map(|cell| *cell.0)
            .collect();
        let known = Known {
            entered: verdicts.entered.iter().copied().collect(),
            passed,
            failed: verdicts.kills().collect(),
        };
        self.mutants.insert(mutant.clone(), known);
    }

    pub(super) fn save(&self, workspace: &Workspace) -> Result<()> {
        workspace.remember(
            FILE,
            &serde_json::to_string(self).map_err(|error| Error::bug(error.to_string()))?,
        )
    }
}
