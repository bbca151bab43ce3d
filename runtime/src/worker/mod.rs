//! The `main` of the working copy: it serves repok's requests until its input closes.

mod batch;
mod branches;
mod generate;
mod reach;
mod sift;
mod supervisor;

use crate::allocator::{self, Source};
use crate::observe::Sink;
use crate::protocol::{Found, Goal, Remark, Reply, Request, Search, Trouble};
use crate::search::{self, Checker, Class, Inspection, Task};
use crate::shape::{self, Kind, Purpose, Shape};
use crate::shortcuts::Shortcuts;
use crate::trial::Trial;
use crate::wire::{self, Reader};
use crate::{panics, probe, sys, valgrind};
use std::cell::RefCell;
use std::io::{self, BufReader};
use std::mem::ManuallyDrop;
use std::rc::Rc;
use supervisor::Supervisor;

/// A type whose values can be generated.
pub struct Type {
    checker: Checker,
    class: Option<Class>,
    by_calls: Option<reach::Make>,
}

impl Type {
    pub fn new<T: Shape<M> + 'static, M>(check: impl Fn(&T) -> bool + Copy + 'static) -> Type {
        let on_tape = move |inspection: &mut Inspection| {
            let source = inspection
                .has_pointers
                .then(|| allocator::draw_from(Source::Candidate));
            let value = shape::build::<T, M>(inspection.tape, Purpose::Check);
            drop(source);
            let (mut owned, mut kept) = (None, None);
            let value = if inspection.has_pointers {
                &**kept.insert(ManuallyDrop::new(value))
            } else {
                owned.insert(value)
            };
            probe::set_recording(inspection.is_traced);
            let accepted = check(value);
            probe::set_recording(false);
            if let Some(after) = &mut inspection.after {
                **after = allocator::outside(|| shape::written(value));
            }
            accepted
        };
        let checker = Checker {
            kind: Kind::of::<T, M>(),
            // SAFETY: the search passes the address of the `T` that it built.
            on_candidate: Box::new(move |address| check(unsafe { &*address.cast::<T>() })),
            on_tape: Box::new(on_tape),
            computed: Vec::new(),
        };
        Type {
            checker,
            class: None,
            by_calls: None,
        }
    }

    /// Adds the function that gives a value's class. `T` must be the type that this was made for.
    pub fn with_class<T: 'static>(mut self, class: fn(&T, &mut Sink)) -> Type {
        let result = Rc::new(RefCell::new(Sink::default()));
        let sink = result.clone();
        let on_candidate = move |address: *const u8| {
            // SAFETY: as in `new`.
            allocator::outside(|| class(unsafe { &*address.cast::<T>() }, &mut sink.borrow_mut()));
            true
        };
        self.class = Some((Box::new(on_candidate), result));
        self
    }

    /// Adds the function that computes a field of each `O`. `T` must be the type that this was made for.
    pub fn with_computed<T: 'static, O: 'static>(mut self, compute: fn(&T, &O) -> i128) -> Type {
        // SAFETY: the search passes the addresses of the `T` that it built, and of the owner of the fact's field.
        self.checker
            .computed
            .push(Box::new(move |root, owner| unsafe {
                compute(&*root.cast(), &*owner.cast())
            }));
        self
    }

    /// Lets calls make the type too, under the mirror `C`.
    pub fn with_calls<T: Shape<M> + Shape<C>, M, C>(self) -> Type {
        Type {
            by_calls: Some(|tape| {
                let value = shape::build::<T, C>(tape, Purpose::Check);
                allocator::outside(|| shape::written::<T, M>(&value))
            }),
            ..self
        }
    }
}

/// Builds a made value from a tape, and observes it if equal values are to count once.
pub type DedupKey = fn(&[u8], &mut Sink);

pub fn sample<T: Shape<M>, M>(tape: &[u8]) -> T {
    shape::build(tape, Purpose::Check)
}

/// The generated code for one routine.
#[derive(Clone, Copy)]
pub struct Routine {
    pub run: fn(&mut Trial),
    pub precondition: fn(&mut Trial),
    /// The checkers of each parameter, and then the precondition.
    pub accepts: fn(&mut Trial),
    pub class: fn(&mut Trial),
    /// Calls the routine on a search's candidate.
    pub on_candidate: fn(&mut Trial),
    pub changes_candidate: bool,
    pub may_panic: bool,
}

/// The values of one parameter.
#[derive(Default)]
struct Values {
    tapes: Vec<u8>,
    ends: Vec<usize>,
}

impl Values {
    fn add(&mut self, tapes: &[u8]) {
        let mut input = Reader(tapes);
        while let Some(tape) = input.bytes() {
            self.tapes.extend_from_slice(tape);
            self.ends.push(self.tapes.len());
        }
    }

    fn get(&self, index: usize) -> &[u8] {
        &self.tapes[index.checked_sub(1).map_or(0, |before| self.ends[before])..self.ends[index]]
    }
}

/// A search whose made values have been listed.
struct Open {
    search: Search,
    shortcuts: Rc<Shortcuts>,
    branches: Option<Class>,
    /// On those lists.
    remarks: Vec<Remark>,
}

impl Open {
    fn new(
        mut search: Search,
        sifter: &mut sift::Sifter,
        routines: &[Routine],
    ) -> Result<Open, Trouble> {
        let remarks = sifter.sift(&mut search.space, &search.goal)?;
        let branches = search
            .branches
            .take()
            .map(|by| branches::class(routines[by.routine], by.arguments));
        Ok(Open {
            shortcuts: std::mem::take(&mut search.shortcuts).into(),
            search,
            branches,
            remarks,
        })
    }

    fn task<'a>(&'a self, ty: &'a Type) -> Task<'a> {
        let has_class = matches!(self.search.goal, Goal::Values | Goal::Count);
        let class = self
            .branches
            .as_ref()
            .or(ty.class.as_ref())
            .filter(|_| has_class);
        Task {
            checker: &ty.checker,
            class,
            request: &self.search,
            shortcuts: self.shortcuts.clone(),
        }
    }
}

#[inline(always)]
pub fn serve(types: &[Option<Type>], dedup_keys: &[DedupKey], routines: &[Routine]) {
    if crate::symbolic::IS_ON {
        let (routine, mut trial) = (routines[crate::symbolic::repok_routine()], Trial::new());
        return [routine.accepts, routine.run]
            .into_iter()
            .for_each(|code| code(&mut trial));
    }
    sys::die_with_parent();
    panics::install_hook();
    valgrind::detect();
    search::set_limits();
    if let Err(error) = answer_requests(types, dedup_keys, routines)
        && error.kind() != io::ErrorKind::UnexpectedEof
    {
        eprintln!("{error}");
    }
}

fn answer_requests(
    types: &[Option<Type>],
    dedup_keys: &[DedupKey],
    routines: &[Routine],
) -> io::Result<()> {
    let (input, mut output) = sys::take_standard_streams()?;
    let mut input = BufReader::new(input);
    let mut supervisor = Supervisor::new()?;
    let mut parameters: Vec<Values> = Vec::new();
    let ty = |index: usize| {
        types[index]
            .as_ref()
            .ok_or_else(|| io::Error::other("this type cannot be built"))
    };
    let mut sifter = sift::Sifter::new(dedup_keys);
    let mut open = None;
    loop {
        let reply = match wire::receive(&mut input)? {
            Request::Estimate { search, width } => match Open::new(search, &mut sifter, routines) {
                Ok(open) => generate::estimate(&open.task(ty(open.search.ty)?), width),
                Err(_) => Reply::Estimate {
                    explored: 0.0,
                    valid: 0.0,
                },
            },
            Request::Open { search } => {
                open = Some(Open::new(search, &mut sifter, routines));
                continue;
            }
            Request::Explore { unit, quota } => {
                match open.as_ref().ok_or(io::ErrorKind::InvalidInput)? {
                    Ok(open) => {
                        let (mut found, rest) =
                            generate::explore(&open.task(ty(open.search.ty)?), &unit, quota);
                        found.remarks.extend_from_slice(&open.remarks);
                        Reply::Explored {
                            found: found.into(),
                            rest,
                        }
                    }
                    Err(trouble) => Reply::Explored {
                        found: Found {
                            trouble: Some(trouble.clone()),
                            ..Found::default()
                        }
                        .into(),
                        rest: Vec::new(),
                    },
                }
            }
            Request::Reach { query } => Reply::Reached {
                reached: reach::reach(ty(query.ty)?, &query),
            },
            Request::Load { parameter, tapes } => {
                parameters.resize_with(parameters.len().max(parameter + 1), Values::default);
                parameters[parameter].add(&tapes.0);
                continue;
            }
            Request::Run { batch } => Reply::Ran {
                events: supervisor.run(routines[batch.routine], &parameters, &batch)?,
            },
        };
        wire::send(&reply, &mut output)?;
    }
}
