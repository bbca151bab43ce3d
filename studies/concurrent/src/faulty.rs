//! Three types with a classic fault each.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Condvar, Mutex};

/// `book` checks under one lock, and acts under another.
pub struct Seats {
    free: Mutex<u32>,
    guests: Mutex<Vec<u8>>,
}

impl Seats {
    pub fn new(seats: u32) -> Seats {
        Seats { free: Mutex::new(seats), guests: Mutex::default() }
    }

    pub fn book(&self, guest: u8) -> bool {
        if *self.free.lock().unwrap() == 0 {
            return false;
        }
        self.guests.lock().unwrap().push(guest);

        let mut free = self.free.lock().unwrap();
        *free = free.saturating_sub(1);
        true
    }
}

/// `transfer` takes two locks in the order of its arguments.
pub struct Account {
    balance: Mutex<u32>,
}

impl Account {
    pub fn new(balance: u32) -> Account {
        Account { balance: Mutex::new(balance) }
    }

    pub fn balance(&self) -> u32 {
        *self.balance.lock().unwrap()
    }

    pub fn transfer(&self, to: &Account, amount: u32) -> bool {
        if std::ptr::eq(self, to) {
            return false;
        }
        let mut ours = self.balance.lock().unwrap();
        let mut theirs = to.balance.lock().unwrap();
        let Some(left) = ours.checked_sub(amount) else { return false };

        *ours = left;
        *theirs = theirs.saturating_add(amount);
        true
    }
}

/// `open` does not take the lock, so its wake-up can come just before a thread waits.
#[derive(Default)]
pub struct Gate {
    is_open: AtomicBool,
    lock: Mutex<()>,
    opened: Condvar,
}

impl Gate {
    pub fn open(&self) {
        self.is_open.store(true, SeqCst);
        self.opened.notify_all();
    }

    pub fn pass(&self) {
        let mut guard = self.lock.lock().unwrap();
        while !self.is_open.load(SeqCst) {
            guard = self.opened.wait(guard).unwrap();
        }
    }
}
