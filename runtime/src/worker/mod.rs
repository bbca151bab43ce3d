//! The `main` of the working copy: it serves repok's requests until its input closes.
//!
//! Requests come on standard input and replies go to standard output, each as its length and then
//! its bytes. The user's code gets the null device for both, so that its printing does no harm. The
//! worker never speaks first, and [`crate::protocol`] has the messages. After `Prepare`, a worker is used
//! for one of two kinds of conversation:
//!
//! ```text
//! to generate values                       to run tests
//!
//! Open { search }        ->                Load { parameter 0, tapes }  ->
//! Explore { unit }       ->                Load { parameter 1, tapes }  ->
//!     <- Explored { found, rest }          Run { batch }                ->
//! Explore { one of rest } ->                   <- Ran { events }
//!     <- Explored { found, rest }          Run { batch }                ->
//!                                              <- Ran { events }
//! ```
//!
//! A *unit* is a part of a search. A worker explores one up to a quota and hands back the rest as
//! further units, which repok deals out to any of its workers. A *batch* names its tests by number,
//! so each value is sent only once. Searches run in this process. Tests may crash or hang, so they
//! run in a forked child: see `supervisor`.

mod apart;
mod batch;
mod branches;
mod dedup;
mod generate;
mod glue;
mod judge;
mod open;
mod parameters;
mod progress;
mod reach;
mod runner;
mod supervisor;

pub use glue::{DedupKey, Routine, Type, sample};

use crate::protocol::{Found, Remark, Reply, Request, Search, Statics, Trouble, Unit};
use crate::trial::Trial;
use crate::{journal, panics, search, statics, symbolic, sys, threads, valgrind, wire};
use dedup::Deduplicator;
use open::OpenSearch;
use parameters::Parameters;
use std::io::{self, BufReader};
use supervisor::Supervisor;

/// Serves requests, which name the items of these lists by position. A type is `None` if its
/// generated code did not compile.
#[inline(always)]
pub fn serve(types: &[Option<Type>], dedup_keys: &[DedupKey], routines: &[Routine]) {
    if symbolic::IS_ON {
        // The interpreter starts here for each path, and supplies the inputs through its hooks.
        let routine = routines[symbolic::repok_routine()];
        let mut trial = Trial::new();
        for code in [routine.accepts, routine.run] {
            code(&mut trial);
        }
        return;
    }

    sys::die_with_parent();
    panics::install_hook();
    valgrind::detect();
    search::set_limits();

    match answer_requests(types, dedup_keys, routines) {
        Err(error) if error.kind() != io::ErrorKind::UnexpectedEof => eprintln!("{error}"),
        _ => {}
    }
}

fn answer_requests(
    types: &[Option<Type>],
    dedup_keys: &[DedupKey],
    routines: &[Routine],
) -> io::Result<()> {
    let sys::Streams { input, mut output } = sys::take_standard_streams()?;
    let mut input = BufReader::new(input);
    let mut worker = Worker {
        types,
        routines,
        supervisor: Supervisor::new()?,
        parameters: Parameters::default(),
        deduplicator: Deduplicator::new(dedup_keys),
        search: None,
    };

    loop {
        let request = wire::receive(&mut input)?;
        if let Some(reply) = worker.answer(request)? {
            wire::send(&reply, &mut output)?;
        }
    }
}

fn prepare(statics: &Statics, journal: Option<&str>) {
    // Without a journal, a crash is still reported, though not with its value.
    if let Some(path) = journal {
        let _ = journal::open(path);
    }
    if statics.can_start_threads {
        threads::watch();
    }
    // SAFETY: repok has read the list from this program's file, and sends it first.
    unsafe { statics::watch(statics) };
}

/// What a worker keeps from one request to the next.
struct Worker<'a> {
    types: &'a [Option<Type>],
    routines: &'a [Routine],
    supervisor: Supervisor,
    parameters: Parameters,
    deduplicator: Deduplicator<'a>,
    /// The search that units are parts of. Opening it is not answered, so any trouble with that is
    /// kept for the replies to its units.
    search: Option<Result<OpenSearch, Trouble>>,
}

impl Worker<'_> {
    /// `None` for a request that has no reply.
    fn answer(&mut self, request: Request) -> io::Result<Option<Reply>> {
        let reply = match request {
            Request::Prepare {
                statics,
                journal,
                filters,
            } => {
                prepare(&statics, journal.as_deref());
                sys::confinement::enter(&filters)?;
                return Ok(None);
            }
            Request::Estimate { search, width } => self.estimate(search, width)?,
            Request::Open { search } => {
                self.search = Some(self.open(search));
                return Ok(None);
            }
            Request::Explore { unit, quota } => self.explore(&unit, quota)?,
            Request::Reach { query } => {
                let reached = reach::reach(self.ty(query.ty)?, &query);
                Reply::Reached { reached }
            }
            Request::Load { parameter, tapes } => {
                self.parameters.load(parameter, &tapes.0);
                return Ok(None);
            }
            Request::Run { batch } => {
                let routine = self.routines[batch.routine];
                let events = self.supervisor.run(routine, &self.parameters, &batch)?;
                Reply::Ran { events }
            }
        };
        Ok(Some(reply))
    }

    fn open(&mut self, search: Search) -> Result<OpenSearch, Trouble> {
        OpenSearch::new(search, &mut self.deduplicator, self.types, self.routines)
    }

    fn estimate(&mut self, search: Search, width: u32) -> io::Result<Reply> {
        // The trouble shows again when the search itself is run.
        let Ok(search) = self.open(search) else {
            return Ok(Reply::Estimate {
                explored: 0.0,
                valid: 0.0,
            });
        };

        let task = search.task(self.ty(search.ty())?);
        Ok(generate::estimate(&task, width))
    }

    fn explore(&self, unit: &Unit, quota: u64) -> io::Result<Reply> {
        let search = match &self.search {
            Some(Ok(search)) => search,
            Some(Err(trouble)) => {
                let found = Found {
                    trouble: Some(trouble.clone()),
                    ..Found::default()
                };
                return Ok(Reply::Explored {
                    found: found.into(),
                    rest: Vec::new(),
                });
            }
            None => return Err(io::ErrorKind::InvalidInput.into()),
        };

        let task = search.task(self.ty(search.ty())?);
        let generate::Explored { mut found, rest } = generate::explore(&task, unit, quota);
        found.remarks.extend_from_slice(&search.remarks);
        if statics::are_shared() {
            found.remarks.push(Remark::SharedStatics);
        }
        Ok(Reply::Explored {
            found: found.into(),
            rest,
        })
    }

    fn ty(&self, position: usize) -> io::Result<&Type> {
        self.types[position]
            .as_ref()
            .ok_or_else(|| io::Error::other("this type cannot be built"))
    }
}
