//! The exit codes, and the events and errors that call for each.

use repok_engine::events::Event;
use repok_model::ErrorKind;
use repok_model::difference::Difference;
use repok_model::finding::Grade;
use std::process::ExitCode;

/// Why a command ended as it did. Where several apply, the last in this list wins.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exit {
    #[default]
    Done,
    ScoreMissed,
    Incomplete,
    FailureFound,
    DoesNotBuild,
    BadInput,
    Bug,
}

impl Exit {
    pub fn called_for_by(event: &Event) -> Exit {
        match event {
            Event::FailureFound(found)
                if found.example.failure.nature.grade == Grade::Suspicion =>
            {
                Exit::Done
            }
            Event::FailureFound(_) | Event::ResultChanged(_) | Event::RejectedStates(_) => {
                Exit::FailureFound
            }
            Event::TestsVerified(verified) if !verified.failed.is_empty() => Exit::FailureFound,
            Event::VersionsCompared { comparison, .. }
                if comparison.differences.iter().any(Difference::is_alarming) =>
            {
                Exit::FailureFound
            }
            Event::LeftIncomplete => Exit::Incomplete,
            Event::ScoreMissed(_) => Exit::ScoreMissed,
            Event::BaselineChecked(checked) if checked.new > 0 => Exit::ScoreMissed,
            _ => Exit::Done,
        }
    }
}

impl From<ErrorKind> for Exit {
    fn from(kind: ErrorKind) -> Exit {
        match kind {
            ErrorKind::Usage | ErrorKind::TooLarge | ErrorKind::NoSubject => Exit::BadInput,
            ErrorKind::Build => Exit::DoesNotBuild,
            ErrorKind::Incomplete | ErrorKind::Storage => Exit::Incomplete,
            ErrorKind::Bug => Exit::Bug,
        }
    }
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> ExitCode {
        ExitCode::from(match exit {
            Exit::Done => 0,
            Exit::FailureFound => 1,
            Exit::BadInput => 2,
            Exit::Incomplete => 3,
            Exit::DoesNotBuild => 4,
            Exit::ScoreMissed => 5,
            Exit::Bug => 70,
        })
    }
}
