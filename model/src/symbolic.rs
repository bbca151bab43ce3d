//! What goes into concolic execution, and what comes of it.

use crate::Location;

pub use repok_runtime::symbolic::Phase;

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
    /// The branches that are flipped.
    pub queries: u64,
    /// The instructions of one run.
    pub steps: u64,
    pub megabytes: u64,
    pub seed: u64,
}

impl Default for Budget {
    fn default() -> Budget {
        Budget {
            queries: 3000,
            steps: 3_000_000,
            megabytes: 1024,
            seed: 0,
        }
    }
}

impl Budget {
    pub fn bytes(&self) -> u64 {
        self.megabytes << 20
    }
}

/// A part of a test's tape, with what the solver may make of it.
pub enum Piece {
    Fixed(i128),
    Number {
        value: i128,
        ty: String,
        range: (i128, i128),
    },
    Text {
        text: String,
        is_free: bool,
    },
}

/// One outcome of one decision, as a routine's tests take it or not.
#[derive(Clone)]
pub struct Branch {
    pub location: Location,
    pub text: String,
    pub reached: Reached,
}

#[derive(Clone, PartialEq)]
pub enum Reached {
    /// By this test.
    Covered(u64),
    /// No input within the bounds takes it.
    Infeasible,
    GivenUp(String),
    /// By tests that were not solved for.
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
