//! What goes into concolic execution, and what comes of it.

pub use repok_runtime::symbolic::Phase;

use crate::error::Location;

/// How the interpreted program is compiled. Vectors would only make it longer.
pub const FLAGS: [&str; 5] = [
    "-Copt-level=1",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Cno-vectorize-loops",
    "-Cno-vectorize-slp",
];

/// The limits of one search. None depends on a clock.
#[derive(Clone, Debug)]
pub struct Budget {
    /// How many branches the solver is asked to flip.
    pub queries: u64,
    /// How many instructions one run may take.
    pub steps: u64,
    pub megabytes: u64,
    /// The conflicts of one query, times the wires of its circuit. That is about what its time goes by.
    pub effort: u64,
    pub seed: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            queries: 3000,
            steps: 3_000_000,
            megabytes: 1024,
            effort: u64::MAX,
            seed: 0,
        }
    }
}

impl Budget {
    pub fn bytes(&self) -> u64 {
        self.megabytes << 20
    }
}

/// A test that the solver starts from.
pub struct Seed {
    pub routine: usize,
    /// The tape of each parameter.
    pub parameters: Vec<Vec<Piece>>,
}

/// A part of a test's tape, with what the solver may make of it.
pub enum Piece {
    /// A length, or the number of a variant or a call. It must stay as it is.
    Index(usize),
    /// A scalar that must stay as it is.
    Fixed(i128),
    /// A scalar of the type `ty`, which may become any value in `range`, both ends included.
    Number {
        value: i128,
        ty: String,
        range: (i128, i128),
    },
    /// A string, whose ASCII characters may change.
    Text(String),
}

/// One outcome of one decision, as a routine's tests take it or not.
#[derive(Clone)]
pub struct Branch {
    pub location: Location,
    pub text: String,
    pub reached: Reached,
}

/// Whether tests take a branch, and if not, why.
#[derive(Clone, PartialEq)]
pub enum Reached {
    /// This test takes it.
    Covered(u64),
    /// No input within the bounds takes it.
    Infeasible,
    /// The solver stopped short of an answer, for this reason.
    GivenUp(String),
    /// No test takes it, and the tests were not solved for.
    Missed,
}

impl Reached {
    pub fn name(&self) -> &'static str {
        match self {
            Reached::Covered(_) => "covered",
            Reached::Infeasible => "infeasible",
            Reached::GivenUp(_) => "given up",
            Reached::Missed => "missed",
        }
    }
}
