//! What is wrong with the code under test, and how much of that code was tested.

/// What sort of thing a failing test shows.
#[derive(Clone, Debug, PartialEq)]
pub struct Nature {
    pub grade: Grade,
    pub kind: Kind,
    /// As in `src/lib.rs:7`, if it has a place in the source.
    pub location: Option<String>,
}

/// How sure it is that a finding is a bug.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Grade {
    /// It may be meant.
    Suspicion,
    /// The crate breaks a promise.
    Failure,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Panic,
    Hang,
    Crash,
    Checker,
    Postcondition,
    /// A law of a standard trait is broken.
    Law,
    /// A value does not come back from the form that it was put in.
    RoundTrip,
    /// A collection does not do what the standard one with its methods does.
    Twin,
    /// An element is dropped twice, or never.
    Drop,
    /// Calls that overlap end as no order of them does.
    Race,
    /// Threads wait for each other's locks.
    Deadlock,
}

impl Kind {
    const NAMED: [(Kind, &str); 11] = [
        (Kind::Panic, "panic"),
        (Kind::Hang, "hang"),
        (Kind::Crash, "crash"),
        (Kind::Checker, "checker"),
        (Kind::Postcondition, "postcondition"),
        (Kind::Law, "law"),
        (Kind::RoundTrip, "round-trip"),
        (Kind::Twin, "twin"),
        (Kind::Drop, "drop"),
        (Kind::Race, "race"),
        (Kind::Deadlock, "deadlock"),
    ];

    /// As tables show it.
    pub fn name(self) -> &'static str {
        let (_, name) = Kind::NAMED[self as usize];
        name
    }

    pub fn named(name: &str) -> Option<Kind> {
        let (kind, _) = Kind::NAMED.into_iter().find(|&(_, other)| other == name)?;
        Some(kind)
    }
}

/// What was done with one public function that belongs to no subject.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionTested {
    pub name: String,
    /// Why it was not tested, if it was not.
    pub reason: Option<String>,
    pub tests: u64,
    /// Those of its own body, and how many of them some test took.
    pub branches: u64,
    pub covered: u64,
    /// `None` if its inputs were only sampled.
    pub exhausted: Option<Exhausted>,
}

/// What was done with one type from several threads.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TypeShared {
    pub name: String,
    /// The functions that were called on it.
    pub functions: usize,
    pub tests: u64,
    pub schedules: u64,
    /// Every test with up to this many calls in each thread was run. Any other was sampled.
    pub exhausted_calls: usize,
    pub findings: usize,
    /// What may have hidden a fault. A type that has any is not called clean.
    pub caveats: Vec<String>,
}

/// How far every input of a function was tried. Any beyond that were sampled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Exhausted {
    /// Those with no number, length or count of calls above this.
    Scope(u32),
    AllInputs,
}

impl std::fmt::Display for Exhausted {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Exhausted::Scope(scope) => write!(out, "scope {scope}"),
            Exhausted::AllInputs => write!(out, "all inputs"),
        }
    }
}

#[test]
fn each_kind_is_found_by_its_name() {
    for (kind, _) in Kind::NAMED {
        assert_eq!(Kind::named(kind.name()), Some(kind));
    }
}
