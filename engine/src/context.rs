//! What every job works with: its limits, its observer, and the one database that it writes.

use crate::baseline::{Baseline, BaselineOptions};
use crate::events::{Event, Observer, Progress, Relay};
use crate::shell::shell_word;
use repok_data::{Database, ShardEnd};
use repok_harness::Control;
use repok_model::id::Digest;
use repok_model::{Error, Location, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;
use std::sync::Arc;

/// One is made for each command, and [`Context::end`] is the last call on it.
pub struct Context {
    pub control: Control,
    /// Empty, unless the job has read one.
    pub baseline: RefCell<Baseline>,
    observer: Arc<dyn Observer>,
    /// The database notes this name, so that a stopped command can be told from one that ended.
    command: String,
    is_incomplete: Cell<bool>,
    /// Held against other writers until the context is dropped.
    written: OnceCell<Database>,
    work: RefCell<Work>,
}

/// What a command has worked on. Shards can be merged only if they agree on it.
#[derive(Default)]
struct Work {
    code: Digest,
    settings: Digest,
}

impl Context {
    /// The `observer` also takes the place of any in `control`.
    pub fn new(command: &str, mut control: Control, observer: Arc<dyn Observer>) -> Context {
        control.observer = Some(Arc::new(Relay(observer.clone())));
        Context {
            control,
            baseline: RefCell::default(),
            observer,
            command: command.into(),
            is_incomplete: Cell::new(false),
            written: OnceCell::new(),
            work: RefCell::default(),
        }
    }

    /// A context for one step of the job, under other limits. It shares only the observer.
    pub fn with_control(&self, control: Control) -> Context {
        Context::new("", control, self.observer.clone())
    }

    /// Reads the baseline that the job is to go by.
    pub(crate) fn read_baseline(&self, options: &BaselineOptions) -> Result<()> {
        self.baseline
            .replace(Baseline::read(options, self.control.shard)?);
        Ok(())
    }

    pub(crate) fn has_baseline(&self) -> bool {
        self.baseline.borrow().path().is_some()
    }

    pub fn emit(&self, event: Event) {
        self.observer.notify(event);
    }

    /// Says what is being done, or was chosen.
    pub fn status(&self, verb: &str, text: &str) {
        self.emit(Event::Status { verb, text });
    }

    pub fn note(&self, text: &str) {
        self.emit(Event::Note(text));
    }

    pub fn warning(&self, text: &str, location: Option<&Location>) {
        self.emit(Event::Warning { text, location });
    }

    /// Begins a step of `total` units of work, which lasts until the result is dropped.
    pub fn progress(&self, verb: &'static str, text: &str, total: u64) -> Progress {
        Progress::begin(self.observer.clone(), verb, text, Some(total))
    }

    /// Begins a step whose work cannot be counted, which lasts until the result is dropped.
    pub fn step(&self, verb: &'static str, text: &str) -> Progress {
        Progress::begin(self.observer.clone(), verb, text, None)
    }

    /// Notes that a limit has left something undone, though the job goes on.
    pub fn leave_incomplete(&self) {
        self.is_incomplete.set(true);
        self.emit(Event::LeftIncomplete);
    }

    pub fn is_incomplete(&self) -> bool {
        self.is_incomplete.get()
    }

    /// The database that the job writes. The first call opens it, and creates it if it is missing.
    pub fn write(&self, path: &Path) -> Result<&Database> {
        if let Some(database) = self.written.get() {
            return Ok(database);
        }
        let database = self.wait_to_write(path)?;

        if let Some(end) = database.shard()?
            && end.command != self.command
        {
            let message = format!(
                "`{}` is shard {} of `{}`, so it has only a part",
                path.display(),
                end.shard,
                end.command
            );
            return Err(Error::usage(message)
                .help("use the database that `repok merge` makes of all the shards"));
        }
        Ok(self.written.get_or_init(|| database))
    }

    /// The same, unless the job has stopped before it began to write.
    pub fn written(&self) -> Option<&Database> {
        self.written.get()
    }

    /// Adds to what all shards of a command must have in common.
    pub fn works_on(&self, code: &str, settings: &str) {
        let mut work = self.work.borrow_mut();
        work.code.add(code);
        work.settings.add(settings);
    }

    /// Notes in the database that the command has ended, and passes its `outcome` on.
    ///
    /// A command that failed, or was stopped, is left open. The notes of its finished steps then
    /// stay, and the same command carries on from them.
    pub fn end(&self, outcome: Result<()>) -> Result<()> {
        let Some(database) = self.written() else {
            return outcome;
        };

        let was_stopped = self.is_incomplete() && self.control.check().is_err();
        if outcome.is_err() || was_stopped {
            let tidied = database
                .drop_unused_values()
                .and_then(|()| database.discard_if_new());
            return outcome.and(tidied);
        }

        self.works_on(env!("CARGO_PKG_VERSION"), "");
        let work = self.work.borrow();
        let end = self.control.shard.map(|shard| ShardEnd {
            command: self.command.clone(),
            shard,
            code: work.code.finish(),
            settings: work.settings.finish(),
            is_cut: self.is_incomplete(),
        });
        database.end_command(end.as_ref())?;

        if let Some(shard) = self.control.shard {
            let database = database.path();
            self.emit(Event::ShardStored { database, shard });
        }
        Ok(())
    }

    fn wait_to_write(&self, path: &Path) -> Result<Database> {
        let mut has_told = false;
        Database::open_to_write(path, &self.command, || {
            if !has_told {
                let text = format!("for another repok to finish writing {}", shell_word(path));
                self.status("Waiting", &text);
                has_told = true;
            }
            self.control
                .check()
                .map_err(|error| error.help("another repok was writing the database all that time"))
        })
    }
}
