//! How the harness tells what it is doing. It prints nothing itself.

use std::path::PathBuf;
use std::process::{Command, ExitStatus};
use std::time::Duration;

/// Gets each [`Event`], on any thread.
pub trait Observer: Send + Sync {
    fn notify(&self, event: Event);
}

/// A change in what the harness is doing.
pub enum Event<'a> {
    /// This has begun, and the activity before it has ended.
    Busy(Activity),
    /// The last activity has ended.
    Idle,
    /// A search or a scoring carries on from where an earlier command was stopped.
    Resuming,
    /// Cargo, the compiler or a worker is being started. The runs of a crate's own tests are too
    /// many to report.
    Starting(&'a Command),
    /// Cargo or the compiler has ended. It has no status if it was stopped at a limit.
    Ended {
        command: &'a Command,
        status: Option<ExitStatus>,
        time: Duration,
    },
}

/// Something that may take long.
#[derive(Clone, Debug, PartialEq)]
pub enum Activity {
    ReadingWorkspace,
    CopyingWorkspace,
    /// Another repok holds this folder.
    WaitingForFolder(PathBuf),
    /// Another cargo holds a lock that ours needs, as that of the package cache.
    WaitingForCargo,
    CompilingRuntime,
    ResolvingDependencies,
    DownloadingDependencies,
    /// Cargo is building, and does not say what.
    Building,
    /// Cargo is at these crates. It counts each library, program and build script as a unit.
    Compiling {
        crates: String,
        done: u64,
        total: u64,
    },
}

/// Reports [`Event::Idle`] when it is dropped.
#[must_use]
pub(crate) struct Busy<'a>(pub(crate) Option<&'a dyn Observer>);

impl Drop for Busy<'_> {
    fn drop(&mut self) {
        if let Some(observer) = self.0 {
            observer.notify(Event::Idle);
        }
    }
}
