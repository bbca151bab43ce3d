//! Runs some tests of one program, and keeps them from upsetting any other run.
//!
//! Runs on several threads share the one working copy. Nearly all tests only read it, but a mutant
//! can make any test write there. So the copy's files are looked at after a run. If they have
//! changed, no one can tell which of the runs at that time did it, or which saw it. Each of those
//! is then repeated alone, on restored files.

use super::build::Builder;
use super::built::Built;
use super::program::{Kind, Program};
use crate::control::Control;
use crate::process::cores::{Core, Cores};
use crate::process::{self, Allowance, resident};
use crate::working_copy::Stamps;
use nix::sys::signal::Signal;
use repok_model::channel::{self, Orders, ReachedSite};
use repok_model::mutant::Status;
use repok_model::{Error, Result};
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::FileExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;
use std::process::{Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::{Duration, Instant};
use tempfile::TempDir;

/// The memory of each process of a test, unless the user says otherwise.
const DEFAULT_MEMORY: u64 = 2 << 30;
/// A test that needs more than that unmutated gets this many times what it needs.
const MEMORY_FACTOR: u64 = 2;
/// Instrumented functions have larger frames, so a test's thread gets more than the usual 2 MB.
const STACK: u64 = 8 << 20;
/// A copy with more files is looked at only after a run that failed, since looking takes too long.
const SMALL_COPY: usize = 256;
/// This many runs may be under way for each of the user's jobs, as long as all but one only wait.
const RUNS_A_JOB: usize = 32;
/// The bytes of a run's output that are read. A mutant may print without end.
const MOST_OUTPUT: u64 = 16 << 20;
/// How a program with Rust's test harness ends when one of its tests has failed.
const FAILED: i32 = 101;

/// The flags with which the harness runs just the tests that are named after them.
const HARNESS_FLAGS: [&str; 4] = [
    "--exact",
    "--include-ignored",
    "--test-threads=1",
    "--color=never",
];

/// Runs the tests of one build.
pub struct TestRunner<'a> {
    pub(super) built: &'a Built,
    builder: &'a Builder<'a>,
    /// The copy's files as they should be. A run that must be alone takes this for writing, and
    /// any other for reading.
    clean: RwLock<Stamps>,
    cores: Arc<Cores>,
    scratch: TempDir,
}

/// What one thread needs to run tests.
pub(super) struct Slot {
    channel_path: PathBuf,
    channel: File,
    /// The tests' `TMPDIR`.
    temporary: PathBuf,
    core: Arc<Core>,
}

/// Whether the tests on different threads have the same `TMPDIR`.
#[derive(Clone, Copy)]
pub(super) enum TemporaryFiles {
    Shared,
    Separate,
}

/// Whether other tests may run at the same time.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Company {
    Any,
    Alone,
}

/// One start of a program.
pub(super) struct Run<'a> {
    /// Tests of that one program.
    pub(super) tests: &'a [u32],
    pub(super) orders: Orders,
    pub(super) limit: Duration,
    /// The most memory that these tests have used unmutated. `None` while that is being found out.
    pub(super) usual_memory: Option<u64>,
    pub(super) keeps_output: bool,
}

/// What came of a [`Run`].
pub(super) struct Ran {
    /// `None` if all its tests passed.
    pub(super) failure: Option<Status>,
    /// Whether it was ended by the clock, and not by its budget of steps.
    pub(super) is_late: bool,
    /// Whether it has ended itself, as after a panic that cannot unwind.
    pub(super) has_aborted: bool,
    /// Whether it has given its core back, and so may have run among many others.
    pub(super) has_waited: bool,
    pub(super) steps: u64,
    /// The watched sites that it reached.
    pub(super) reached: Vec<ReachedSite>,
    pub(super) time: Duration,
    /// In bytes. It is not measured in a short run.
    pub(super) memory: u64,
    pub(super) output: String,
}

impl<'a> TestRunner<'a> {
    pub fn new(builder: &'a Builder<'a>, built: &'a Built) -> Result<TestRunner<'a>> {
        let scratch = tempfile::Builder::new()
            .prefix("repok")
            .tempdir()
            .map_err(|error| Error::unwritten(std::env::temp_dir(), error))?;
        Ok(TestRunner {
            built,
            builder,
            clean: RwLock::new(builder.copy.stamps()),
            cores: Cores::new(builder.copy.control().jobs),
            scratch,
        })
    }

    pub(super) fn control(&self) -> &Control {
        self.builder.copy.control()
    }

    /// The bytes that each process of a test may reserve. The system enforces this limit at once,
    /// but it counts memory that is never used. So it is set only on request, or for want of better.
    pub(super) fn memory(&self) -> u64 {
        match self.builder.workspace.settings.memory_limit {
            Some(megabytes) => megabytes.saturating_mul(1 << 20),
            None if resident::can_measure() => u64::MAX,
            None => DEFAULT_MEMORY,
        }
    }

    /// The bytes that each process of a run may really use.
    fn usable_memory(&self, run: &Run) -> u64 {
        match (
            self.builder.workspace.settings.memory_limit,
            run.usual_memory,
        ) {
            (None, Some(usual)) => DEFAULT_MEMORY.max(usual * MEMORY_FACTOR),
            (None, None) => u64::MAX,
            // A program that has no runtime in it has not been put under the system's limit.
            (Some(_), _) => self.memory(),
        }
    }

    pub(super) fn slot(&self, number: usize, files: TemporaryFiles) -> Result<Slot> {
        let folder = self.scratch.path();
        let channel_path = folder.join(format!("channel-{number}"));
        let temporary = match files {
            TemporaryFiles::Shared => folder.join("all"),
            TemporaryFiles::Separate => folder.join(number.to_string()),
        };

        let failed = |error| Error::unwritten(&channel_path, error);
        fs::create_dir_all(&temporary).map_err(failed)?;
        let channel = File::options()
            .read(true)
            .write(true)
            .create(true)
            .truncate(false)
            .open(&channel_path)
            .map_err(failed)?;

        Ok(Slot {
            channel_path,
            channel,
            temporary,
            core: Core::of(&self.cores),
        })
    }

    /// Does `work` on each of `0..count`, with as many cores as the user allows. It stops at the first
    /// error.
    pub(super) fn spread(
        &self,
        count: usize,
        files: TemporaryFiles,
        work: impl Fn(&Slot, usize) -> Result<()> + Sync,
    ) -> Result<()> {
        let next_job = AtomicUsize::new(0);
        let take_jobs = &|number: usize| -> Result<()> {
            let slot = self.slot(number, files)?;
            loop {
                slot.core.hold();
                let job = next_job.fetch_add(1, Relaxed);
                if job >= count {
                    return Ok(());
                }
                if let Err(error) = work(&slot, job) {
                    next_job.store(count, Relaxed);
                    return Err(error);
                }
            }
        };

        // With one job, the user may mean that no two tests are to run at once.
        let most_runs = match self.control().jobs {
            1 => 1,
            jobs => jobs * RUNS_A_JOB,
        };
        std::thread::scope(|scope| {
            let threads: Vec<_> = (0..most_runs.min(count))
                .map(|number| scope.spawn(move || take_jobs(number)))
                .collect();
            for thread in threads {
                match thread.join() {
                    Ok(result) => result?,
                    Err(panic) => std::panic::resume_unwind(panic),
                }
            }
            Ok(())
        })
    }

    /// Runs on clean files, and leaves them clean.
    pub(super) fn run_isolated(&self, slot: &Slot, run: &Run, company: Company) -> Result<Ran> {
        // No thread waits for a core while it has the lock, since those with the cores may wait for that.
        slot.core.hold();

        let copy = &self.builder.copy;
        if company == Company::Any {
            let clean = self.clean.read().unwrap_or_else(PoisonError::into_inner);
            let ran = self.run(slot, run)?;
            slot.clear();

            let is_trusted = ran.failure.is_none() && clean.count() > SMALL_COPY;
            if is_trusted || copy.is_unchanged(&clean) {
                return Ok(ran);
            }
        }

        let mut clean = self.clean.write().unwrap_or_else(PoisonError::into_inner);
        copy.undo_changes(&mut clean)?;
        let ran = self.run(slot, run)?;
        slot.clear();
        copy.undo_changes(&mut clean)?;
        Ok(ran)
    }

    /// Undoes what tests have done to the copy. False if they have done nothing.
    pub(super) fn restore(&self) -> Result<bool> {
        let mut clean = self.clean.write().unwrap_or_else(PoisonError::into_inner);
        self.builder.copy.undo_changes(&mut clean)
    }

    /// Runs on the files as they are.
    pub(super) fn run(&self, slot: &Slot, run: &Run) -> Result<Ran> {
        let failed = |error| Error::io("use", &slot.channel_path, error);
        let mut contents = run.orders.to_file();
        slot.channel.write_all_at(&contents, 0).map_err(failed)?;

        let program = self.built.program_of(run.tests[0]);
        let mut command = self.command(program, slot, run);
        let output_path = slot.channel_path.with_extension("txt");
        if run.keeps_output {
            let output = File::create(&output_path).map_err(failed)?;
            command.stdout(output.try_clone().map_err(failed)?);
            command.stderr(output);
        }

        let started = Instant::now();
        let allowance = Allowance {
            memory: Some(self.usable_memory(run)),
            core: Some(slot.core.clone()),
        };
        let process::Ended { status, memory } =
            process::run_measured(&mut command, self.control(), Some(run.limit), allowance)?;
        let time = started.elapsed();

        let channel = &slot.channel;
        channel.read_exact_at(&mut contents, 0).map_err(failed)?;
        let (steps, reached) = channel::read(&contents);

        let failure = match status {
            Some(status) if steps <= run.orders.budget => failure_in(status, program.kind),
            _ => Some(Status::Timeout),
        };

        let mut output = Vec::new();
        if run.keeps_output {
            let file = File::open(&output_path).map_err(failed)?;
            file.take(MOST_OUTPUT)
                .read_to_end(&mut output)
                .map_err(failed)?;
        }
        Ok(Ran {
            failure,
            is_late: status.is_none(),
            has_aborted: status.and_then(|it| it.signal()) == Some(Signal::SIGABRT as i32),
            has_waited: !slot.core.is_held(),
            steps,
            reached,
            time,
            memory,
            output: String::from_utf8_lossy(&output).into(),
        })
    }

    fn command(&self, program: &Program, slot: &Slot, run: &Run) -> Command {
        let mut command = program.record.command();
        match program.kind {
            Kind::Harness => {
                let name = |&test: &u32| &self.built.tests[test as usize].name;
                command.args(HARNESS_FLAGS).args(run.tests.iter().map(name));
            }
            Kind::Whole => {
                command.args(&self.builder.workspace.settings.test_arguments);
            }
            Kind::Doctest { .. } => {}
        }

        command
            .env(channel::VARIABLE, &slot.channel_path)
            .env(channel::PARENT, std::process::id().to_string())
            .env("TMPDIR", &slot.temporary)
            .stdout(Stdio::null())
            .stderr(Stdio::null());

        // A backtrace makes each kill many times as slow, but a crate that asks for one may need it.
        if !self
            .builder
            .copy
            .toolchain()
            .config
            .sets_variable("RUST_BACKTRACE")
        {
            command.env_remove("RUST_BACKTRACE");
        }
        if program.record.variable("RUST_MIN_STACK").is_none() {
            command.env("RUST_MIN_STACK", STACK.to_string());
        }

        // The runtime caps the memory of its own process. A mutant that was built alone has no
        // switch and no watched site, and so never calls the runtime.
        if run.orders.mutant == 0 && run.orders.watched == 0 {
            process::cap_memory(&mut command, run.orders.memory);
        }
        command
    }
}

impl Slot {
    /// Removes what a test has left in its `TMPDIR`.
    fn clear(&self) {
        let is_empty = fs::read_dir(&self.temporary).is_ok_and(|mut files| files.next().is_none());
        if !is_empty {
            let _ = fs::remove_dir_all(&self.temporary);
            let _ = fs::create_dir(&self.temporary);
        }
    }
}

/// How the tests of a program failed, by how it ended. `None` if they passed.
fn failure_in(status: ExitStatus, kind: Kind) -> Option<Status> {
    if let Kind::Doctest { should_panic: true } = kind {
        return status.success().then_some(Status::Killed);
    }

    match status.code() {
        Some(0) => None,
        Some(FAILED) => Some(Status::Killed),
        // Only the harness has a code of its own for failed tests.
        Some(_) if kind != Kind::Harness => Some(Status::Killed),
        _ => Some(Status::Crashed),
    }
}
