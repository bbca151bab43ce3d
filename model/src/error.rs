//! The one error type. It says what happened, where, and what to do next.

use serde::{Deserialize, Serialize};
use std::path::Path;
use std::sync::Arc;
use std::{fmt, io};

pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Another library's error, or plain words.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

#[derive(Clone, Debug)]
pub struct Error {
    pub kind: ErrorKind,
    pub message: String,
    pub location: Option<Location>,
    pub help: Option<String>,
    /// What led to it. The message must make sense alone, since only `--verbose` shows this.
    pub source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// Whose fault an error is. The command line picks its exit code by this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// Bad usage or bad input.
    Usage,
    /// The scope or the bounds ask for more than can be done. Nothing was begun.
    TooLarge,
    /// The settings name nothing to test, and the crate offers nothing by itself.
    NoSubject,
    /// The user's crate does not build.
    Build,
    /// A limit was reached. What was done is kept.
    Incomplete,
    /// A write has failed, as on a full disk. What was stored before is kept.
    Storage,
    /// A fault in repok.
    Bug,
}

/// A place in the user's source. Lines and columns count from 1, and columns count characters.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    pub line: u32,
    pub column: u32,
}

impl Error {
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Error {
        Error {
            kind,
            message: message.into(),
            location: None,
            help: None,
            source: None,
        }
    }

    pub fn usage(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Usage, message)
    }

    pub fn bug(message: impl Into<String>) -> Error {
        Error::new(ErrorKind::Bug, message)
            .help("this is a bug in repok; please report it with the command")
    }

    /// A file or a program that could not be used. `action` is a verb, as in "cannot read `x`".
    ///
    /// It counts as bad input, unless the disk had no room. See also [`Error::unwritten`].
    pub fn io(action: &str, path: impl AsRef<Path>, cause: impl Into<Cause>) -> Error {
        let cause = cause.into();
        let message = format!("cannot {action} `{}`: {cause}", path.as_ref().display());
        if !is_lack_of_room(&cause) {
            return Error::usage(message).caused_by(cause);
        }
        Error::new(ErrorKind::Storage, message)
            .caused_by(cause)
            .help("make room on the disk, and run the command again")
    }

    /// A file that could not be written, whatever the cause.
    pub fn unwritten(path: impl AsRef<Path>, cause: impl Into<Cause>) -> Error {
        Error {
            kind: ErrorKind::Storage,
            ..Error::io("write", path, cause)
        }
    }

    pub fn caused_by(self, cause: impl Into<Cause>) -> Error {
        Error {
            source: Some(cause.into().into()),
            ..self
        }
    }

    pub fn at(self, location: Location) -> Error {
        Error {
            location: Some(location),
            ..self
        }
    }

    pub fn help(self, help: impl Into<String>) -> Error {
        Error {
            help: Some(help.into()),
            ..self
        }
    }
}

fn is_lack_of_room(cause: &Cause) -> bool {
    use io::ErrorKind::{FileTooLarge, QuotaExceeded, StorageFull};
    let kind = cause.downcast_ref().map(io::Error::kind);
    matches!(kind, Some(StorageFull | QuotaExceeded | FileTooLarge))
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.message)?;
        if let Some(location) = &self.location {
            write!(f, "\n  --> {location}")?;
        }
        if let Some(help) = &self.help {
            write!(f, "\nhelp: {help}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}:{}:{}", self.file, self.line, self.column)
    }
}
