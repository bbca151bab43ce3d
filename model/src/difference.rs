//! How two versions of a crate differ.

use crate::Location;
use crate::finding::FunctionTested;

/// An input on which a public function does something else than it did.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub routine: String,
    /// The statements that show it.
    pub code: String,
    /// The same on one line.
    pub input: String,
    pub before: String,
    pub after: String,
    pub aspect: Aspect,
    /// The changed items that the input seems to run. Differences with the same ones are shown as one.
    pub causes: Vec<String>,
    /// That of the first of those, or else of the routine.
    pub location: Location,
    /// Whether the baseline says that it is meant.
    pub is_accepted: bool,
}

/// What has changed in a result. Where several things have, it is the last of this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Aspect {
    /// The text of `Debug`.
    Debug,
    /// The text of an error.
    Message,
    /// The order of items, where that may be the order of their hashes.
    Order,
    /// Anything else. Only this counts as a change of behaviour.
    Result,
}

/// What was done with one public function of either version.
#[derive(Clone, Debug, PartialEq)]
pub struct FunctionCompared {
    pub tested: FunctionTested,
    pub verdict: Verdict,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// It got only a few inputs, since it reaches no changed code.
    Untouched,
    Same,
    Differs,
    Skipped,
}

/// A public function that is not in both versions as it was. One that has no signature `before` is
/// new, and one that has none `after` is gone.
#[derive(Clone, Debug, PartialEq)]
pub struct SignatureChange {
    pub routine: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

/// All that a comparison has found.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Comparison {
    pub package: String,
    /// As the user has named it.
    pub base: String,
    /// Those with one cause stand together, with the smallest first.
    pub differences: Vec<Difference>,
    pub functions: Vec<FunctionCompared>,
    pub signatures: Vec<SignatureChange>,
}

impl Aspect {
    /// As tables show it.
    pub fn name(self) -> &'static str {
        match self {
            Aspect::Debug => "debug",
            Aspect::Message => "message",
            Aspect::Order => "order",
            Aspect::Result => "result",
        }
    }
}

impl Verdict {
    /// As tables show it.
    pub fn name(self) -> &'static str {
        match self {
            Verdict::Untouched | Verdict::Same => "same",
            Verdict::Differs => "differs",
            Verdict::Skipped => "skipped",
        }
    }
}

impl Difference {
    /// Whether it makes the comparison fail.
    pub fn is_alarming(&self) -> bool {
        self.aspect == Aspect::Result && !self.is_accepted
    }
}

impl SignatureChange {
    /// `added`, `removed` or `changed`.
    pub fn kind(&self) -> &'static str {
        match (&self.before, &self.after) {
            (None, _) => "added",
            (_, None) => "removed",
            _ => "changed",
        }
    }
}

impl Comparison {
    /// The differences that the baseline does not accept, by their causes.
    pub fn groups(&self) -> impl Iterator<Item = &[Difference]> {
        let are_one = |a: &Difference, b: &Difference| {
            (a.aspect, a.is_accepted, &a.causes) == (b.aspect, b.is_accepted, &b.causes)
                && (!a.causes.is_empty() || a.routine == b.routine)
        };
        let groups = self.differences.chunk_by(are_one);
        groups.filter(|group| !group[0].is_accepted)
    }

    pub fn functions_that(&self, verdict: Verdict) -> impl Iterator<Item = &FunctionTested> {
        let functions = self.functions.iter();
        functions.filter_map(move |it| (it.verdict == verdict).then_some(&it.tested))
    }
}
