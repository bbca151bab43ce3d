//! Counts the cores that running programs may use.
//!
//! A test that sleeps, or a mutant that waits for ever, uses none. The watchdog sees that, and gives
//! its core back, so that another program can start while it waits.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, PoisonError};

pub(crate) struct Cores {
    free: Mutex<usize>,
    freed: Condvar,
}

/// One thread's claim to a core, which it may hold or not.
pub(crate) struct Core {
    cores: Arc<Cores>,
    is_held: AtomicBool,
}

impl Cores {
    pub(crate) fn new(count: usize) -> Arc<Cores> {
        Arc::new(Cores {
            free: Mutex::new(count),
            freed: Condvar::new(),
        })
    }
}

impl Core {
    /// It is not held yet.
    pub(crate) fn of(cores: &Arc<Cores>) -> Arc<Core> {
        Arc::new(Core {
            cores: cores.clone(),
            is_held: AtomicBool::new(false),
        })
    }

    /// Waits for a core, unless it has one.
    pub(crate) fn hold(&self) {
        if self.is_held.load(SeqCst) {
            return;
        }
        let Cores { free, freed } = &*self.cores;
        let free = free.lock().unwrap_or_else(PoisonError::into_inner);
        let waited = freed.wait_while(free, |free| *free == 0);
        *waited.unwrap_or_else(PoisonError::into_inner) -= 1;
        self.is_held.store(true, SeqCst);
    }

    pub(crate) fn give_back(&self) {
        if self.is_held.swap(false, SeqCst) {
            *self
                .cores
                .free
                .lock()
                .unwrap_or_else(PoisonError::into_inner) += 1;
            self.cores.freed.notify_one();
        }
    }

    pub(crate) fn is_held(&self) -> bool {
        self.is_held.load(SeqCst)
    }
}

impl Drop for Core {
    fn drop(&mut self) {
        self.give_back();
    }
}
