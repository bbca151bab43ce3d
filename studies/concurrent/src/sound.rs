//! Five types that are right under every schedule.

use std::collections::{HashMap, VecDeque};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Condvar, Mutex, RwLock};
use std::thread;
use std::time::Duration;

/// It has no lock.
pub struct Tickets {
    left: AtomicU32,
}

impl Tickets {
    pub fn new(tickets: u32) -> Tickets {
        Tickets { left: AtomicU32::new(tickets) }
    }

    pub fn take(&self) -> Option<u32> {
        let mut left = self.left.load(SeqCst);
        loop {
            match self.left.compare_exchange(left, left.checked_sub(1)?, SeqCst, SeqCst) {
                Ok(ticket) => return Some(ticket),
                Err(changed) => left = changed,
            }
        }
    }
}

/// Its `pop` blocks when it is empty.
#[derive(Default)]
pub struct Queue {
    items: Mutex<VecDeque<u8>>,
    filled: Condvar,
}

impl Queue {
    pub fn push(&self, item: u8) {
        self.items.lock().unwrap().push_back(item);
        self.filled.notify_one();
    }

    pub fn pop(&self) -> Option<u8> {
        let items = self.items.lock().unwrap();
        self.filled.wait_while(items, |items| items.is_empty()).unwrap().pop_front()
    }

    pub fn pop_soon(&self) -> Option<u8> {
        let items = self.items.lock().unwrap();
        let patience = Duration::from_secs(60);
        let waited = self.filled.wait_timeout_while(items, patience, |items| items.is_empty());
        waited.unwrap().0.pop_front()
    }
}

/// It checks again once it has the lock for writing.
#[derive(Default)]
pub struct Cache {
    values: RwLock<HashMap<u8, u8>>,
}

impl Cache {
    pub fn get_or_insert(&self, key: u8, value: u8) -> u8 {
        if let Some(&known) = self.values.read().unwrap().get(&key) {
            return known;
        }
        *self.values.write().unwrap().entry(key).or_insert(value)
    }
}

/// Each thread changes a clone of its own, and the clones share a count.
#[derive(Clone, Default)]
pub struct Tally {
    count: Arc<Mutex<u32>>,
}

impl Tally {
    pub fn raise(&mut self) -> u32 {
        let mut count = self.count.lock().unwrap();
        let raised = count.saturating_add(1);
        *count = raised;
        raised
    }
}

/// A thread of its own keeps the sum.
pub struct Adder {
    requests: Sender<(u8, Sender<u32>)>,
}

impl Adder {
    pub fn start() -> Adder {
        let (requests, received) = channel::<(u8, Sender<u32>)>();
        thread::spawn(move || {
            let mut sum = 0u32;
            for (amount, reply) in received {
                sum = sum.wrapping_add(amount.into());
                let _ = reply.send(sum);
            }
        });
        Adder { requests }
    }

    pub fn add(&self, amount: u8) -> Option<u32> {
        let (reply, answer) = channel();
        self.requests.send((amount, reply)).ok()?;
        answer.recv().ok()
    }
}
