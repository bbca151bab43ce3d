//! Runs the program on one input, and notes the conditions of the path that it takes.
//!
//! A run is concrete: every value has its bits, and they decide every branch. Terms are only
//! carried along. Where one decides something, the run's path gets a [`Literal`] that says so.
//!
//! `interpreter` is the loop over instructions, `values` computes their results, and `path` notes
//! the literals. A function that the IR only declares is one of the `hooks` or in the `library`.

mod hooks;
mod interpreter;
mod library;
mod path;
mod run;
mod values;

pub(crate) use run::{Literal, PathStep, Run};

use crate::imprecision::Imprecision;
use crate::inputs::Feed;
use crate::ir::Module;
use crate::memory::Memory;
use crate::term::{Op, Terms, Value};
use repok_model::protocol::Switch;
use repok_model::rng::mix;
use repok_model::symbolic::{Budget, Phase};
use repok_model::{Error, Result};

/// The budget's bytes for each byte of the program's heap. Such a byte may come to have a shadow
/// and a mark of four bytes each, and lists grow by doubling.
const HEAP_OVERHEAD: u64 = 40;
/// How many bytes count as the work of one instruction, when they are allocated and when a function
/// of the C library handles them.
const ALLOCATED_PER_INSTRUCTION: u64 = 256;
const HANDLED_PER_INSTRUCTION: u64 = 64;
/// The program may give any size, so only this much of one counts as work.
const MOST_COUNTED_BYTES: usize = 1 << 30;

/// A program's IR, with what has been compiled and laid out of it. It serves any number of runs.
pub struct Program<'a> {
    pub(crate) module: Module<'a>,
    memory: Memory,
    /// The registers of all calls under way, with those of the innermost last.
    registers: Vec<Value>,
    /// The function that a run starts in.
    entry: usize,
}

/// How a run ends.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Ending {
    Returned,
    /// The input cannot be made, or a checker or the precondition does not accept it.
    Rejected,
    /// It panics, crashes or breaks a contract. The number tells the places apart.
    Failed(u64),
    /// The interpreter could not follow it to its end.
    Abandoned(Imprecision),
}

/// The result of a part of a run, or else the run's ending.
type Flow<T = ()> = std::result::Result<T, Ending>;

/// Runs one routine on one input.
pub(crate) struct Machine<'a, 'b> {
    program: &'b mut Program<'a>,
    terms: &'b mut Terms,
    feed: &'b Feed,
    budget: &'b Budget,
    routine: usize,
    pub(crate) run: Run,
    state: hooks::State,
    /// The instruction that is running: its function in the high half, and its position in the low.
    site: u64,
    /// The work so far, in instructions. Handling many bytes at once counts as several.
    pub(crate) work: u64,
    /// The depth of the call within which no term is made, if one is under way.
    concrete_from: Option<usize>,
}

impl<'a> Program<'a> {
    pub fn new(ir: &'a str) -> Result<Program<'a>> {
        // A run skips `main` and its setting up, and starts where the worker asks for a routine.
        let mut program = Program::of_library(ir);
        program.entry = (program.module.caller_of("repok_routine"))
            .ok_or_else(|| Error::bug("the compiled program has no entry that repok can find"))?;
        Ok(program)
    }

    /// Each run of a library [says where it starts](Machine::execute_function).
    pub(crate) fn of_library(ir: &'a str) -> Program<'a> {
        Program {
            module: Module::index(ir),
            memory: Memory::default(),
            registers: Vec::new(),
            entry: 0,
        }
    }
}

impl<'a, 'b> Machine<'a, 'b> {
    pub(crate) fn new(
        program: &'b mut Program<'a>,
        terms: &'b mut Terms,
        feed: &'b Feed,
        routine: usize,
        budget: &'b Budget,
    ) -> Self {
        program.memory.largest_heap = (budget.bytes() / HEAP_OVERHEAD) as usize;
        Machine {
            program,
            terms,
            feed,
            budget,
            routine,
            run: Run::new(feed),
            state: hooks::State::new(None),
            site: 0,
            work: 0,
            concrete_from: None,
        }
    }

    /// Runs the program from its start. The steps add to those of an earlier execution.
    pub(crate) fn execute(&mut self, mutant: Option<Switch>) -> Ending {
        self.program.memory.reset();
        // Damaged IR may read a register before writing it, and must find no other search's term.
        self.program.registers.clear();
        self.state = hooks::State::new(mutant);
        self.work = 0;
        self.concrete_from = None;

        let ending = self.interpret().err().unwrap_or(Ending::Returned);
        if let Ending::Abandoned(imprecision) = &ending {
            self.run.note_imprecision(imprecision.clone());
        }
        ending
    }

    /// The same from the start of a function that has no parameters.
    pub(crate) fn execute_function(&mut self, function: usize) -> Ending {
        self.program.entry = function;
        self.execute(None)
    }

    /// Ends the path with the condition that two results, given as bytes, are equal. Flipping that
    /// asks for an input on which they differ.
    pub(crate) fn compare_results(&mut self, first: &[Value], second: &[Value]) {
        let mut are_equal = Value::concrete(1);
        for (&a, &b) in first.iter().zip(second) {
            let is_equal = self.binary(Op::Eq, 8, a, b);
            are_equal = self.binary(Op::And, 1, are_equal, is_equal);
        }

        self.state.phase = Phase::Judging;
        self.site = 0;
        self.branch(are_equal);
    }

    /// How a run ends that crashes at the current instruction.
    fn failure(&self) -> Ending {
        self.failure_with(0)
    }

    /// `detail` tells apart several failures at one instruction.
    fn failure_with(&self, detail: u64) -> Ending {
        match self.state.phase {
            Phase::Making | Phase::Admitting => Ending::Rejected,
            _ => Ending::Failed(mix(self.site) ^ detail),
        }
    }
}
