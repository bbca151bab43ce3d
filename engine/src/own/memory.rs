//! Keeps what each test did with each mutant, for as long as that must still be true.
//!
//! Tests and functions are remembered by the digests of `dependencies`, and not by their numbers or
//! places. So when `insert` is edited, the verdicts on a mutant go only if some run on it entered
//! `insert`, and when one test is edited, only that test runs again.

use super::dependencies::Dependencies;
use repok_harness::suite::{Verdicts, Workspace};
use repok_model::id::MutantId;
use repok_model::mutant::Status;
use repok_model::{Error, Result};
use serde::{Deserialize, Serialize};
use std::collections::{BTreeMap, BTreeSet, HashMap};

const FILE: &str = "verdicts.json";

/// The first three fields are those of [`Dependencies`].
#[derive(Serialize, Deserialize)]
pub struct Memory {
    context: String,
    functions: Vec<String>,
    tests: Vec<String>,
    mutants: BTreeMap<MutantId, Remembered>,
}

/// What tests did with one mutant. Functions and tests are given by their numbers.
#[derive(Serialize, Deserialize)]
struct Remembered {
    /// The functions that any of the runs entered.
    entered: Vec<u32>,
    passed: Vec<u32>,
    failed: Vec<(u32, Status)>,
    wavering: Vec<u32>,
}

impl Memory {
    /// A memory of today's code that holds no verdict.
    pub fn new(dependencies: Dependencies) -> Memory {
        Memory {
            context: dependencies.context,
            functions: dependencies.functions,
            tests: dependencies.tests,
            mutants: BTreeMap::new(),
        }
    }

    /// Takes over the verdicts of an earlier run that still hold.
    pub fn recall(&mut self, workspace: &Workspace) {
        let saved = workspace.recall(FILE);
        let Some(Ok(old)) = saved.map(|text| serde_json::from_str::<Memory>(&text)) else {
            return;
        };
        if old.context != self.context {
            return;
        }

        let functions = Renumbering::between(&old.functions, &self.functions);
        let tests = Renumbering::between(&old.tests, &self.tests);
        for (mutant, remembered) in old.mutants {
            if let Some(remembered) = remembered.renumbered(&functions, &tests) {
                self.mutants.insert(mutant, remembered);
            }
        }
    }

    pub fn get(&self, mutant: &MutantId) -> Verdicts {
        let Some(remembered) = self.mutants.get(mutant) else {
            return Verdicts::default();
        };

        let passed = remembered.passed.iter().map(|&test| (test, None));
        let failed = remembered
            .failed
            .iter()
            .map(|&(test, status)| (test, Some(status)));
        Verdicts {
            cells: passed.chain(failed).collect(),
            entered: remembered.entered.iter().copied().collect(),
            wavering: remembered.wavering.iter().copied().collect(),
            flaky: BTreeSet::new(),
        }
    }

    pub fn put(&mut self, mutant: &MutantId, verdicts: &Verdicts) {
        let passed = verdicts.cells.iter().filter(|(_, kill)| kill.is_none());
        let remembered = Remembered {
            entered: verdicts.entered.iter().copied().collect(),
            passed: passed.map(|(&test, _)| test).collect(),
            failed: verdicts.kills().collect(),
            wavering: verdicts.wavering.iter().copied().collect(),
        };
        self.mutants.insert(mutant.clone(), remembered);
    }

    pub fn clear(&mut self) {
        self.mutants.clear();
    }

    pub fn all_functions(&self) -> BTreeSet<u32> {
        (0..self.functions.len() as u32).collect()
    }

    pub fn save(&self, workspace: &Workspace) -> Result<()> {
        let text = serde_json::to_string(self)
            .map_err(|error| Error::bug(error.to_string()).caused_by(error))?;
        workspace.remember(FILE, &text)
    }
}

impl Remembered {
    /// The verdicts of the tests that are unchanged, or `None` if an entered function has changed.
    fn renumbered(&self, functions: &Renumbering, tests: &Renumbering) -> Option<Remembered> {
        let entered = self.entered.iter().map(|&function| functions.of(function));
        let passed = self.passed.iter().filter_map(|&test| tests.of(test));
        let failed = self.failed.iter();
        let failed = failed.filter_map(|&(test, status)| Some((tests.of(test)?, status)));
        let wavering = self.wavering.iter().filter_map(|&test| tests.of(test));
        Some(Remembered {
            entered: entered.collect::<Option<_>>()?,
            passed: passed.collect(),
            failed: failed.collect(),
            wavering: wavering.collect(),
        })
    }
}

/// For each old number, the new number of the item that has the same digest.
struct Renumbering(Vec<Option<u32>>);

impl Renumbering {
    fn between(old: &[String], new: &[String]) -> Renumbering {
        let numbers: HashMap<&String, u32> = new.iter().zip(0..).collect();
        Renumbering(
            old.iter()
                .map(|digest| numbers.get(digest).copied())
                .collect(),
        )
    }

    /// `None` if the item has changed or is gone.
    fn of(&self, old: u32) -> Option<u32> {
        *self.0.get(old as usize)?
    }
}
