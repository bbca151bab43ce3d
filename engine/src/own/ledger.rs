//! Adds verdicts to the memory as they come, and saves it from time to time.

use super::memory::Memory;
use repok_harness::suite::{Verdicts, Workspace};
use repok_model::Result;
use repok_model::id::MutantId;
use std::collections::BTreeSet;
use std::time::{Duration, Instant};

/// The memory is saved this often, so that a run which is killed loses little.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);

pub struct Ledger<'a> {
    memory: Memory,
    /// Where the memory is saved.
    home: &'a Workspace,
    last_save: Instant,
    /// How many mutants were judged from memory alone.
    pub reused: u64,
}

impl<'a> Ledger<'a> {
    pub fn new(memory: Memory, home: &'a Workspace) -> Ledger<'a> {
        Ledger {
            memory,
            home,
            last_save: Instant::now(),
            reused: 0,
        }
    }

    /// What is known of a mutant, from this run or an earlier one.
    pub fn get(&self, mutant: &MutantId) -> Verdicts {
        self.memory.get(mutant)
    }

    /// Notes all verdicts on a mutant, including those that were known.
    pub fn put(&mut self, mutant: &MutantId, verdicts: &Verdicts) {
        let remembered = self.memory.get(mutant).cells;
        let has_news = verdicts
            .cells
            .keys()
            .any(|test| !remembered.contains_key(test));
        if !has_news {
            self.reused += u64::from(!verdicts.cells.is_empty());
            return;
        }
        self.correct(mutant, verdicts);
    }

    /// Notes verdicts that may contradict those that were known.
    pub fn correct(&mut self, mutant: &MutantId, verdicts: &Verdicts) {
        self.memory.put(mutant, verdicts);
        if self.last_save.elapsed() > SAVE_INTERVAL {
            // If this fails, so does the save at the end, which reports it.
            let _ = self.save();
        }
    }

    /// The numbers of all functions that a verdict can depend on.
    pub fn all_functions(&self) -> BTreeSet<u32> {
        self.memory.all_functions()
    }

    /// Drops all verdicts, those that were saved too.
    pub fn discard(&mut self) -> Result<()> {
        self.memory.clear();
        self.save()
    }

    pub fn save(&mut self) -> Result<()> {
        self.last_save = Instant::now();
        self.memory.save(self.home)
    }
}
