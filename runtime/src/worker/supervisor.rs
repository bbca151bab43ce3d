//! Runs a batch of tests in a forked child, and carries on in a new one whenever the child dies.
//!
//! The child keeps its position and its events in shared memory, so its death names the run that caused it.

use super::batch::{self, Resume};
use super::{Routine, Values};
use crate::protocol::{Batch, Event, Fault, Switch, Task};
use crate::sys::{self, Child};
use crate::wire::{Reader, Wire};
use std::collections::{HashMap, HashSet};
use std::io;
use std::os::unix::process::ExitStatusExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

const LOG_CAPACITY: usize = 64 << 20;
const POLL_MILLISECONDS: i32 = 50;
/// The backstop for code that hangs without taking steps. A mutant also gets `WALL_FACTOR` times the
/// longest that the original was seen to take.
const ORIGINAL_WALL: Duration = Duration::from_secs(10);
const MUTANT_WALL: Duration = Duration::from_secs(3);
const WALL_FACTOR: u32 = 20;
/// The limit for a mutant that has already run into the backstop.
const REPEAT_WALL: Duration = Duration::from_millis(300);

/// The head of the shared memory. The log of events follows it.
#[repr(C)]
pub(super) struct Progress {
    pub(super) at: AtomicU32,
    /// The running mutant as `site << 8 | arm`, or 0 for the original.
    mutant: AtomicU32,
    /// The runs that this child has started.
    runs: AtomicU64,
    /// The most steps that the original has taken in this batch.
    pub(super) longest: AtomicU64,
    finished: AtomicBool,
    out_of_steps: AtomicBool,
    out_of_stack: AtomicBool,
    log_len: AtomicUsize,
}

static PROGRESS: OnceLock<&'static Progress> = OnceLock::new();

impl Progress {
    #[inline]
    pub(super) fn starting(&self, mutant: Option<Switch>) {
        self.mutant.store(
            mutant.map_or(0, |mutant| mutant.site << 8 | u32::from(mutant.arm)),
            Relaxed,
        );
        self.runs.store(self.runs.load(Relaxed) + 1, Relaxed);
    }

    pub(super) fn log(&self, event: Event) {
        let bytes = event.to_bytes();
        let start = self.log_len.load(Relaxed);
        assert!(
            start + bytes.len() <= LOG_CAPACITY,
            "one result is too large"
        );
        // SAFETY: the range is inside the mapping, and only the child writes to it.
        unsafe {
            self.log_start()
                .add(start)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        self.log_len.store(start + bytes.len(), Relaxed);
    }

    /// Whether the child should stop between tests, so that the log can be emptied.
    #[inline]
    pub(super) fn is_log_crowded(&self) -> bool {
        self.log_len.load(Relaxed) > LOG_CAPACITY / 2
    }

    fn log_start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut((&raw const *self).addr() + size_of::<Progress>())
    }

    fn take_events(&self, events: &mut Vec<Event>) {
        let len = self.log_len.swap(0, Relaxed).min(LOG_CAPACITY);
        // SAFETY: the range is inside the mapping, and no child is running.
        let mut log = Reader(unsafe { std::slice::from_raw_parts(self.log_start(), len) });
        events.extend(std::iter::from_fn(|| Event::get(&mut log)));
    }

    fn mutant(&self) -> Option<Switch> {
        let packed = self.mutant.load(Relaxed);
        (packed != 0).then_some(Switch {
            site: packed >> 8,
            arm: packed as u8,
        })
    }
}

pub(super) struct Supervisor {
    progress: &'static Progress,
    slowest_original: Duration,
    stalled: HashSet<Switch>,
    /// A worker runs one routine, so a test that has hung need not be waited for again.
    hung: HashMap<u64, Fault>,
}

impl Supervisor {
    pub(super) fn new() -> io::Result<Supervisor> {
        let memory = sys::shared_memory(size_of::<Progress>() + LOG_CAPACITY)?;
        memory.expose_provenance();
        // SAFETY: the mapping is aligned, zeroed and never unmapped, and all the fields are atomics.
        let progress = *PROGRESS.get_or_init(|| unsafe { &*memory.cast::<Progress>() });
        Ok(Supervisor {
            progress,
            slowest_original: Duration::ZERO,
            stalled: HashSet::new(),
            hung: HashMap::new(),
        })
    }

    pub(super) fn run(
        &mut self,
        routine: Routine,
        values: &[Values],
        batch: &Batch,
    ) -> io::Result<Vec<Event>> {
        let progress = self.progress;
        progress.longest.store(0, Relaxed);
        let mut events = Vec::new();
        let mut resume = Resume {
            hung: std::mem::take(&mut self.hung),
            ..Resume::default()
        };
        let mut retried = None;
        while (resume.at as usize) < batch.tests.len() {
            progress.at.store(resume.at, Relaxed);
            progress.mutant.store(0, Relaxed);
            progress.runs.store(0, Relaxed);
            let child = Child::spawn(|| {
                crate::steps::on_exceeded(give_up);
                crate::steps::watch_memory(|| false);
                batch::run(routine, values, batch, &resume, progress);
                progress.finished.store(true, Relaxed);
            })?;
            let fault = self.watch(&child);
            let known = events.len();
            progress.take_events(&mut events);
            resume.at = progress.at.load(Relaxed);
            let (at, mutant) = (resume.at, progress.mutant());
            resume.first = None;
            match (fault, mutant) {
                (None, _) => {}
                // An earlier mutant may have damaged the process, or the machine may have been busy. So these
                // count once a new process repeats them.
                (Some(Fault::Crash { .. } | Fault::Wall), _)
                    if retried.replace((at, mutant)) != Some((at, mutant)) =>
                {
                    resume.first = mutant;
                }
                (Some(fault), Some(mutant)) => {
                    self.stalled
                        .extend((fault == Fault::Wall).then_some(mutant));
                    events.push(Event::Kill { at, mutant, fault });
                }
                (Some(fault), None) => {
                    resume.hangs += u32::from(fault == Fault::Steps);
                    if matches!(fault, Fault::Steps | Fault::Wall | Fault::Stack) {
                        resume.hung.insert(batch.tests[at as usize], fault.clone());
                    }
                    resume.at += 1;
                    events.push(Event::Failure { at, fault });
                }
            }
            resume
                .killed
                .extend(events[known..].iter().filter_map(|event| match event {
                    Event::Kill { at, mutant, .. } => Some((*at, *mutant)),
                    _ => None,
                }));
            if let Task::Judge {
                is_matrix: true, ..
            } = batch.task
            {
                resume.killed.retain(|kill| kill.0 == resume.at);
            }
        }
        self.hung = resume.hung;
        Ok(events)
    }

    /// Waits for the child, and says what ended it early.
    fn watch(&mut self, child: &Child) -> Option<Fault> {
        let progress = self.progress;
        let (mut runs, mut since) = (0, Instant::now());
        let status = loop {
            if let Some(status) = child.wait(POLL_MILLISECONDS) {
                break status;
            }
            if progress.runs.load(Relaxed) != runs {
                (runs, since) = (progress.runs.load(Relaxed), Instant::now());
                continue;
            }
            let mutant = progress.mutant();
            let limit = match mutant {
                Some(mutant) if self.stalled.contains(&mutant) => {
                    REPEAT_WALL + self.slowest_original * WALL_FACTOR
                }
                Some(_) => MUTANT_WALL + self.slowest_original * WALL_FACTOR,
                None => ORIGINAL_WALL,
            };
            if since.elapsed() > limit {
                child.kill();
                return Some(Fault::Wall);
            }
            if mutant.is_none() {
                self.slowest_original = self.slowest_original.max(since.elapsed().min(REPEAT_WALL));
            }
        };
        if progress.finished.swap(false, Relaxed) {
            None
        } else if progress.out_of_steps.swap(false, Relaxed) {
            Some(Fault::Steps)
        } else if progress.out_of_stack.swap(false, Relaxed) {
            Some(Fault::Stack)
        } else {
            Some(Fault::Crash {
                signal: status.signal().unwrap_or(0) as u32,
            })
        }
    }
}

/// Ends the child. That is quicker than unwinding a deep stack, and the user's code cannot catch it.
fn give_up(fault: Fault) {
    if let Some(progress) = PROGRESS.get() {
        let flag = if fault == Fault::Stack {
            &progress.out_of_stack
        } else {
            &progress.out_of_steps
        };
        flag.store(true, Relaxed);
    }
    sys::exit_now()
}
