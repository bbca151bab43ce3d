//! Adds verdicts to the memory as they come, and writes it down.

use super::Own;
use super::memory::Memory;
use repok_harness::suite::Verdicts;
use repok_model::Result;
use repok_model::id::MutantId;
use std::time::{Duration, Instant};

/// What is known is written down this often, so that a run which is killed loses little.
const SAVE_INTERVAL: Duration = Duration::from_secs(5);

pub(super) struct Ledger<'a> {
    pub(super) own: &'a Own,
    pub(super) memory: Memory,
    saved: Instant,
    is_kept: bool,
    pub(super) reused: u64,
}

impl<'a> Ledger<'a> {
    pub(super) fn new(own: &'a Own, memory: Memory, is_kept: bool) -> Ledger<'a> {
        Ledger {
            own,
            memory,
            saved: Instant::now(),
            is_kept,
            reused: 0,
        }
    }

    pub(super) fn put(&mut self, mutant: &MutantId, verdicts: &Verdicts) {
        let known = self.memory.get(mutant).cells;
        if verdicts.cells.keys().all(|test| known.contains_key(test)) {
            self.reused += u64::from(!verdicts.cells.is_empty());
            return;
        }
        self.memory.put(mutant, verdicts);
        if self.saved.elapsed() > SAVE_INTERVAL {
            // If this fails, so does the save at the end.
            let _ = self.save();
        }
    }

    pub(super) fn save(&mut self) -> Result<()> {
        self.saved = Instant::now();
        if self.is_kept {
            self.memory.save(&self.own.workspace)
        } else {
            Ok(())
        }
    }
}
