//! Makes one run in a process of its own, for code that leaves behind what cannot be undone.
//!
//! The supervisor's child, in which no such run has been made, forks once more. The copy makes the
//! run and reports all that the child would have learnt from making it itself. If the copy dies,
//! the child ends in the same way, so the supervisor sees no difference.

#![forbid(unsafe_code)]

use crate::protocol::Fault;
use crate::switch::{self, Visit};
use crate::sys::{self, Child};
use crate::trial::{RunEnd, Trial};
use crate::wire::{self, Bytes, messages};
use crate::{probe, statics};
use std::io;

/// What a run did to its process.
#[derive(Clone, Copy)]
pub(super) struct Aftermath {
    pub(super) changed_statics: bool,
    /// Whether no further run could have been made there.
    pub(super) is_spoiled: bool,
}

impl Aftermath {
    #[inline]
    pub(super) fn of_last_run() -> Aftermath {
        let changed_statics = statics::have_changed();
        Aftermath {
            changed_statics,
            is_spoiled: statics::may_miss_changes() || changed_statics && !statics::can_restore(),
        }
    }
}

messages! {
    pub struct Report {
        pub fault: Option<Fault>,
        pub steps: u64,
        pub observation: Bytes,
        pub visits: Vec<Visit>,
        pub trace: Vec<u32>,
        pub changed_statics: bool,
        pub is_spoiled: bool,
    }
}

/// Calls `run` in a copy of this process, and leaves the trial, the switch and the probes as if it
/// had been called here.
#[cold]
pub(super) fn run<'a>(
    trial: &mut Trial<'a>,
    run: impl FnOnce(&mut Trial<'a>) -> RunEnd,
) -> io::Result<(RunEnd, Aftermath)> {
    let (mut reports, mut to_parent) = io::pipe()?;
    let copy = Child::spawn(|| {
        statics::note_open_files();
        trial.sink.cannot_keep = true;
        let outcome = run(trial);
        let _ = wire::send(&Report::of(outcome, trial), &mut to_parent);
    })?;
    drop(to_parent);

    let Ok(report) = wire::receive::<Report>(&mut reports) else {
        sys::end_like(copy);
    };
    copy.kill();

    trial.sink.bytes = report.observation.0;
    report.visits.into_iter().for_each(switch::add_visit);
    probe::append(&report.trace);
    let outcome = RunEnd {
        fault: report.fault,
        steps: report.steps,
    };
    let aftermath = Aftermath {
        changed_statics: report.changed_statics,
        is_spoiled: report.is_spoiled,
    };
    Ok((outcome, aftermath))
}

impl Report {
    fn of(outcome: RunEnd, trial: &mut Trial) -> Report {
        let aftermath = Aftermath::of_last_run();
        let mut report = Report {
            fault: outcome.fault,
            steps: outcome.steps,
            observation: Bytes(std::mem::take(&mut trial.sink.bytes)),
            visits: Vec::new(),
            trace: Vec::new(),
            changed_statics: aftermath.changed_statics,
            is_spoiled: aftermath.is_spoiled,
        };
        switch::take_visits(&mut report.visits);
        probe::take(&mut report.trace);
        report
    }
}
