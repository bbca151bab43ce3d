//! Runs some tests of one program, and keeps them from upsetting any other run.

use super::programs::Kind;
use super::{Builder, Built};
use crate::{listing, process};
use repok_model::channel::{self, Orders};
use repok_model::mutant::Status;
use repok_model::{Error, Result};
use std::collections::BTreeMap;
use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{PoisonError, RwLock};
use std::time::{Duration, Instant};
use tempfile::TempDir;

const DEFAULT_MEGABYTES: u64 = 2048;
/// Instrumented functions have larger frames, so a test's thread gets more than the usual 2 MB.
const STACK: u64 = 8 << 20;
/// A copy with more files is looked at only after a run that failed.
const SMALL_COPY: usize = 256;
/// How a test program ends when one of its tests has failed.
const FAILED: i32 = 101;

/// What is known of each file of the copy without reading it.
type Stamps = BTreeMap<PathBuf, (u32, u64, i64, i64)>;

pub struct TestRunner<'a> {
    pub(super) builder: &'a Builder<'a>,
    pub(super) built: &'a Built,
    /// A run that must be alone takes this for writing.
    stamps: RwLock<Stamps>,
    scratch: TempDir,
}

/// What one thread needs to run tests.
pub(super) struct Slot {
    channel: (PathBuf, File),
    /// The tests' `TMPDIR`.
    temporary: PathBuf,
}

pub(super) struct Run<'a> {
    /// Of one program.
    pub(super) tests: &'a [u32],
    pub(super) orders: Orders,
    pub(super) limit: Duration,
    pub(super) keeps_output: bool,
}

pub(super) struct Ran {
    /// `None` if all passed.
    pub(super) failure: Option<Status>,
    /// Whether it was ended by the clock.
    pub(super) is_late: bool,
    pub(super) steps: u64,
    pub(super) reached: Vec<(u32, u16)>,
    pub(super) time: Duration,
    pub(super) output: String,
}

impl<'a> TestRunner<'a> {
    pub fn new(builder: &'a Builder<'a>, built: &'a Built) -> Result<TestRunner<'a>> {
        let scratch = tempfile::Builder::new()
            .prefix("repok")
            .tempdir()
            .map_err(|error| Error::io("write in", std::env::temp_dir(), error))?;
        Ok(TestRunner {
            stamps: RwLock::new(stamps(&builder.copy)),
            builder,
            built,
            scratch,
        })
    }

    pub(super) fn orders(&self, watched: u32, mutant: u64, budget: u64) -> Orders {
        let memory = self
            .builder
            .workspace
            .settings
            .memory_limit
            .unwrap_or(DEFAULT_MEGABYTES)
            .saturating_mul(1 << 20);
        Orders {
            watched: watched.into(),
            mutant,
            budget,
            memory,
        }
    }

    /// With `shares_files`, all slots have one `TMPDIR`.
    pub(super) fn slot(&self, number: usize, shares_files: bool) -> Result<Slot> {
        let folder = self.scratch.path();
        let (path, temporary) = (
            folder.join(format!("channel-{number}")),
            folder.join(if shares_files {
                "all".into()
            } else {
                number.to_string()
            }),
        );
        let file = fs::create_dir_all(&temporary).and_then(|()| {
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(&path)
        });
        Ok(Slot {
            channel: (
                path.clone(),
                file.map_err(|error| Error::io("create", path, error))?,
            ),
            temporary,
        })
    }

    /// Does `work` on each of `0..count`, on as many threads as the user allows. It stops at the first error.
    pub(super) fn spread(
        &self,
        count: usize,
        shares_files: bool,
        work: impl Fn(&Slot, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let (next, work) = (&AtomicUsize::new(0), &work);
        let thread = |number| {
            let slot = self.slot(number, shares_files)?;
            let mut jobs = std::iter::repeat_with(|| next.fetch_add(1, Relaxed))
                .take_while(|&job| job < count);
            jobs.try_for_each(|job| work(&slot, job))
                .inspect_err(|_| next.store(count, Relaxed))
        };
        std::thread::scope(|scope| {
            let threads = Vec::from_iter(
                (0..self.builder.control.jobs.min(count))
                    .map(|number| scope.spawn(move || thread(number))),
            );
            threads.into_iter().try_for_each(|thread| {
                thread
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        })
    }

    /// Runs with clean files. If the copy has changed afterwards, no one can tell who changed it, so the run is
    /// repeated alone.
    pub(super) fn run_isolated(&self, slot: &Slot, run: &Run, is_alone: bool) -> Result<Ran> {
        let run_clean = || self.run(slot, run).inspect(|_| slot.clear());
        if !is_alone {
            let (known, ran) = (
                self.stamps.read().unwrap_or_else(PoisonError::into_inner),
                run_clean()?,
            );
            if (ran.failure.is_none() && known.len() > SMALL_COPY)
                || *known == stamps(&self.builder.copy)
            {
                return Ok(ran);
            }
        }
        let mut known = self.stamps.write().unwrap_or_else(PoisonError::into_inner);
        self.restore_to(&mut known)?;
        let ran = run_clean()?;
        self.restore_to(&mut known).map(|_| ran)
    }

    /// Undoes what tests have done to the copy. False if they have done nothing.
    pub(super) fn restore(&self) -> Result<bool> {
        self.restore_to(&mut self.stamps.write().unwrap_or_else(PoisonError::into_inner))
    }

    fn restore_to(&self, known: &mut Stamps) -> Result<bool> {
        let (copy, found) = (&self.builder.copy, stamps(&self.builder.copy));
        if found == *known {
            return Ok(false);
        }
        let mut changed = found
            .keys()
            .chain(known.keys())
            .filter(|path| found.get(*path) != known.get(*path));
        changed.try_for_each(|path| self.builder.listing.restore(copy, path))?;
        *known = stamps(copy);
        Ok(true)
    }

    pub(super) fn run(&self, slot: &Slot, run: &Run) -> Result<Ran> {
        let (program, (path, file)) = (
            &self.built.programs[self.built.program_of[run.tests[0] as usize]],
            &slot.channel,
        );
        let (mut command, mut bytes, output) = (
            program.command(),
            run.orders.to_file(),
            path.with_extension("txt"),
        );
        let failed = |error| Error::io("use", path, error);
        file.write_all_at(&bytes, 0).map_err(failed)?;
        match program.kind {
            Kind::Harness => {
                let names = run
                    .tests
                    .iter()
                    .map(|&test| &self.built.tests[test as usize].name);
                command
                    .args([
                        "--exact",
                        "--include-ignored",
                        "--test-threads=1",
                        "--color=never",
                    ])
                    .args(names)
            }
            Kind::Whole => command.args(&self.builder.workspace.settings.test_arguments),
            Kind::Doctest { .. } => &mut command,
        };
        command
            .env(channel::VARIABLE, path)
            .env(channel::PARENT, std::process::id().to_string());
        command
            .env("TMPDIR", &slot.temporary)
            .env_remove("RUST_BACKTRACE");
        command.envs(
            std::env::var_os("RUST_MIN_STACK")
                .is_none()
                .then(|| ("RUST_MIN_STACK", STACK.to_string())),
        );
        if run.keeps_output {
            let kept = File::create(&output).map_err(failed)?;
            command
                .stdout(kept.try_clone().map_err(failed)?)
                .stderr(kept);
        } else {
            command.stdout(Stdio::null()).stderr(Stdio::null());
        }
        // A program with no instrumented code does not cap itself.
        if run.orders.mutant == 0 && run.orders.watched == 0 {
            process::cap_memory(&mut command, run.orders.memory);
        }
        let started = Instant::now();
        let (status, time) = (
            process::run(&mut command, self.builder.control, Some(run.limit))?,
            started.elapsed(),
        );
        file.read_exact_at(&mut bytes, 0).map_err(failed)?;
        let (steps, reached) = channel::read(&bytes);
        let failure = match (
            status
                .filter(|_| steps <= run.orders.budget)
                .map(|status| status.code()),
            program.kind,
        ) {
            (None, _) => Some(Status::Timeout),
            (Some(code), Kind::Doctest { should_panic: true }) => {
                (code == Some(0)).then_some(Status::Killed)
            }
            (Some(Some(0)), _) => None,
            (Some(Some(code)), kind) if code == FAILED || kind != Kind::Harness => {
                Some(Status::Killed)
            }
            _ => Some(Status::Crashed),
        };
        let output = if run.keeps_output {
            fs::read(&output).unwrap_or_default()
        } else {
            Vec::new()
        };
        Ok(Ran {
            failure,
            is_late: status.is_none(),
            steps,
            reached,
            time,
            output: String::from_utf8_lossy(&output).into(),
        })
    }
}

impl Slot {
    /// Removes what a test has left in its `TMPDIR`.
    fn clear(&self) {
        if !fs::read_dir(&self.temporary).is_ok_and(|mut entries| entries.next().is_none()) {
            let _ = (
                fs::remove_dir_all(&self.temporary),
                fs::create_dir(&self.temporary),
            );
        }
    }
}

/// A folder's time changes with any file that comes and goes in it.
fn stamps(copy: &Path) -> Stamps {
    let stamp = |file: fs::Metadata| (file.mode(), file.len(), file.ctime(), file.ctime_nsec());
    let all = listing::contents(copy)
        .filter_map(|(path, entry)| Some((path, stamp(entry.metadata().ok()?))));
    all.chain(fs::metadata(copy).map(|root| (PathBuf::new(), stamp(root))))
        .collect()
}
