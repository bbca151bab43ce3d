//! What every command works with, and how its writing begins and ends.

use crate::accepted::Accepted;
use crate::commands::shell_word;
use crate::console::Console;
use repok_data::{Database, ShardEnd};
use repok_harness::Control;
use repok_model::id::Digest;
use repok_model::{Error, Result};
use std::cell::{Cell, OnceCell, RefCell};
use std::path::Path;

/// Why a command ended as it did. Where several apply, the last in this list wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    Done,
    ScoreMissed,
    Incomplete,
    FailureFound,
    DoesNotBuild,
    BadInput,
    Bug,
}

pub struct Context {
    pub console: Console,
    pub control: Control,
    pub exit: Cell<Exit>,
    /// Whether a failure has been shown that no calls are known to reach.
    pub may_blame_checker: Cell<bool>,
    pub accepted: RefCell<Accepted>,
    /// Whether a limit has left something undone, whichever exit outranks that.
    is_cut: Cell<bool>,
    command: String,
    /// Held against other writers until the command ends.
    written: OnceCell<Database>,
    /// The code and the settings that it has worked on.
    work: RefCell<[Digest; 2]>,
}

impl Context {
    pub fn for_command(command: String, console: Console, control: Control) -> Context {
        let (may_blame_checker, is_cut, accepted, written, work) = Default::default();
        Context {
            console,
            control,
            exit: Cell::new(Exit::Done),
            may_blame_checker,
            is_cut,
            accepted,
            command,
            written,
            work,
        }
    }

    /// For one step of a command, under other limits.
    pub fn new(console: Console, control: Control) -> Context {
        Context::for_command(String::new(), console, control)
    }

    pub fn raise(&self, exit: Exit) {
        self.is_cut
            .set(self.is_cut.get() || exit == Exit::Incomplete);
        self.exit.set(self.exit.get().max(exit));
    }

    pub fn is_cut(&self) -> bool {
        self.is_cut.get()
    }

    /// The database that the command writes. It is created if it is missing.
    pub fn write(&self, path: &Path) -> Result<&Database> {
        if let Some(database) = self.written.get() {
            return Ok(database);
        }
        let mut notice = Some(format!(
            "for another repok to finish writing {}",
            shell_word(path)
        ));
        let database = Database::open_to_write(path, &self.command, || {
            notice
                .take()
                .inspect(|text| self.console.status("Waiting", text));
            self.control
                .check()
                .map_err(|error| error.help("another repok was writing the database all that time"))
        })?;
        if let Some(end) = database.shard()?.filter(|end| end.command != self.command) {
            return Err(Error::usage(format!(
                "`{}` is shard {} of `{}`, so it has only a part",
                path.display(),
                end.shard,
                end.command
            ))
            .help("use the database that `repok merge` makes of all the shards"));
        }
        Ok(self.written.get_or_init(|| database))
    }

    /// The same, unless the command has stopped before it began to write.
    pub fn written(&self) -> Option<&Database> {
        self.written.get()
    }

    /// Adds to what all shards of a command must have in common.
    pub fn works_on(&self, code: &str, settings: &str) {
        self.work
            .borrow_mut()
            .iter_mut()
            .zip([code, settings])
            .for_each(|(digest, text)| digest.add(text));
    }

    /// Notes that the command has ended, unless it was stopped and is to carry on.
    pub fn end(&self, outcome: Result<()>) -> Result<()> {
        let Some(database) = self.written() else {
            return outcome;
        };
        if outcome.is_err() || (self.is_cut() && self.control.check().is_err()) {
            return outcome.and(
                database
                    .drop_unused_values()
                    .and_then(|()| database.discard_if_new()),
            );
        }
        self.works_on(env!("CARGO_PKG_VERSION"), "");
        let [code, settings] = self.work.borrow().each_ref().map(Digest::finish);
        let end = self.control.shard.map(|shard| ShardEnd {
            command: self.command.clone(),
            shard,
            code,
            settings,
            is_cut: self.is_cut(),
        });
        database.end_command(end.as_ref())?;
        let said = |end: ShardEnd| {
            format!(
                "{} holds shard {}. `repok merge` joins it with the others.",
                shell_word(database.path()),
                end.shard
            )
        };
        end.map(said).inspect(|text| self.console.say(text));
        Ok(())
    }
}
