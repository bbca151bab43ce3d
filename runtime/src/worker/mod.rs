//! The `main` of the working copy: it serves repok's requests until its input closes.

mod batch;
mod generate;
mod supervisor;

use crate::protocol::{Reply, Request};
use crate::shape::{self, Kind, Shape};
use crate::trial::Trial;
use crate::wire::{self, Reader};
use crate::{panics, sys};
use std::io::{self, BufReader};
use supervisor::Supervisor;

/// A type whose values can be generated.
pub struct Type {
    kind: &'static Kind,
    /// Runs the checkers on the candidate at an address.
    check: Box<dyn Fn(*const u8) -> bool>,
    /// Runs the checkers on an ordinary value, built from a tape.
    confirm: Box<Confirm>,
}

type Confirm = dyn Fn(&[u8]) -> bool;

impl Type {
    pub fn new<T: Shape<M> + 'static, M>(check: impl Fn(&T) -> bool + Copy + 'static) -> Type {
        Type {
            kind: Kind::of::<T, M>(),
            // SAFETY: the search passes the address of the `T` that it built.
            check: Box::new(move |address| check(unsafe { &*address.cast::<T>() })),
            confirm: Box::new(move |tape| {
                let value = shape::build::<T, M>(tape);
                crate::probe::set_recording(true);
                let accepted = check(&value);
                crate::probe::set_recording(false);
                accepted
            }),
        }
    }
}

/// The generated code for one routine.
#[derive(Clone, Copy)]
pub struct Routine {
    pub run: fn(&mut Trial),
    pub precondition: fn(&mut Trial),
    pub class: fn(&mut Trial),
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

pub fn serve(types: &[Option<Type>], routines: &[Routine]) {
    sys::die_with_parent();
    panics::install_hook();
    if let Err(error) = answer_requests(types, routines)
        && error.kind() != io::ErrorKind::UnexpectedEof
    {
        eprintln!("{error}");
    }
}

fn answer_requests(types: &[Option<Type>], routines: &[Routine]) -> io::Result<()> {
    let (input, mut output) = sys::take_standard_streams()?;
    let mut input = BufReader::new(input);
    let mut supervisor = Supervisor::new()?;
    let mut parameters: Vec<Values> = Vec::new();
    let ty =
        |index: usize| types[index].as_ref().ok_or_else(|| io::Error::other("this type cannot be built"));
    loop {
        let reply = match wire::receive(&mut input)? {
            Request::Estimate { search } => generate::estimate(ty(search.ty)?, search),
            Request::Generate { search, max_explored, max_valid } => {
                let send = |chunk| wire::send(&Reply::Values { chunk }, &mut output);
                Reply::Searched {
                    summary: generate::generate(ty(search.ty)?, search, max_explored, max_valid, send)?,
                }
            }
            Request::Load { parameter, tapes } => {
                parameters.resize_with(parameters.len().max(parameter + 1), Values::default);
                parameters[parameter].add(&tapes.0);
                continue;
            }
            Request::Run { batch } => {
                Reply::Ran { events: supervisor.run(routines[batch.routine], &parameters, &batch)? }
            }
        };
        wire::send(&reply, &mut output)?;
    }
}
