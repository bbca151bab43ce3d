//! The values of one type within bounds, and the decisions that the checker took on each.
//!
//! A value is stored as a *tape*: its scalars, lengths and variants, in the order of its fields.
//! A [`Schema`] says how to read one.

use crate::error::Location;
use crate::id::{Fingerprint, GenerationId};
use crate::schema::Schema;
use crate::shortcuts::TightBounds;
use crate::space::{Node, Space};
use crate::wire::{Reader, put_bytes};
use serde::{Deserialize, Serialize};

/// The subject and the bounds that a result belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub subject: String,
    pub scope: u32,
    /// The `--bound` arguments in sorted order, then those of `--choose`, with spaces between.
    pub bounds: String,
    /// Words joined by `+`, as in `fields+facts+partial`.
    pub method: String,
}

/// Ends the method of values, and of their tests, whose search stopped at a limit.
pub const PARTIAL: &str = "+partial";

impl Setting {
    pub fn is_partial(&self) -> bool {
        self.method.ends_with(PARTIAL)
    }

    pub fn is_random(&self) -> bool {
        self.has_word("random")
    }

    pub fn is_symbolic(&self) -> bool {
        self.has_word("symbolic")
    }

    pub fn is_by_calls(&self) -> bool {
        self.has_word("calls")
    }

    /// Whether this is one of the words of the method.
    pub fn has_word(&self, word: &str) -> bool {
        self.method.split('+').any(|part| part == word)
    }
}

/// One search for the values of a type, and what came of it.
#[derive(Clone, Debug)]
pub struct Generation {
    pub id: GenerationId,
    pub setting: Setting,
    pub ty: String,
    pub schema: Schema,
    /// The encoded [`Space`] that was searched.
    pub space: Vec<u8>,
    /// Whether a checker read these values.
    pub checked: bool,
    /// The outcomes that traces refer to.
    pub outcomes: Vec<Outcome>,
    /// How many candidates were tried.
    pub explored: u64,
    /// How many values were found.
    pub valid: u64,
    /// On how many candidates the checker hung, or ran out of stack or memory.
    pub diverged: u64,
    pub seconds: f64,
    pub fingerprint: Fingerprint,
}

/// One way that a decision can go.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Outcome {
    pub location: Location,
    /// As in "`node.left` is `Some`".
    pub text: String,
    /// An operand of `&&` or `||`, which only the `condition` criterion sees.
    pub operand: bool,
}

/// The decisions behind a generation's values.
#[derive(Clone, Debug, Default)]
pub struct Traces {
    /// For each value, its position in `distinct`.
    pub of_value: Vec<u32>,
    /// Sequences of positions in [`Generation::outcomes`].
    pub distinct: Vec<Vec<u32>>,
}

/// A generation's tapes, in memory.
#[derive(Clone, Debug, Default)]
pub struct Tapes {
    /// Each tape, preceded by its length.
    bytes: Vec<u8>,
    /// Where each tape's length is in `bytes`.
    starts: Vec<usize>,
}

impl Tapes {
    pub fn push(&mut self, tape: &[u8]) {
        self.starts.push(self.bytes.len());
        put_bytes(&mut self.bytes, tape);
    }

    pub fn get(&self, index: u64) -> &[u8] {
        let start = self.starts[index as usize];
        Reader(&self.bytes[start..]).bytes().unwrap_or_default()
    }

    pub fn count(&self) -> u64 {
        self.starts.len() as u64
    }

    /// The tapes in pieces of `tapes_each`, each tape preceded by its length.
    pub fn chunks(&self, tapes_each: usize) -> impl Iterator<Item = &[u8]> {
        let start = |index: usize| self.starts.get(index).copied().unwrap_or(self.bytes.len());
        (0..self.starts.len())
            .step_by(tapes_each)
            .map(move |first| &self.bytes[start(first)..start(first + tapes_each)])
    }
}

/// Tight bounds, with what they depend on.
pub struct StoredBounds {
    pub bounds: TightBounds,
    /// The space that was searched.
    pub space: Space,
    /// The nodes of that space whose domains played a part.
    pub read_nodes: Vec<u32>,
    pub explored: u64,
}

impl StoredBounds {
    /// Whether a search of another space would find the same structures. It would if the two differ
    /// only in scalars that were never read.
    pub fn fits(&self, other: &Space) -> bool {
        let mut space = self.space.clone();
        for (id, (node, other_node)) in (0..).zip(space.nodes.iter_mut().zip(&other.nodes)) {
            if matches!(node, Node::Scalar { .. }) && !self.is_read(id) {
                node.clone_from(other_node);
            }
        }
        space == *other
    }

    fn is_read(&self, scalar: u32) -> bool {
        // An optional scalar is one choice, so it is the `Option` that is read.
        let is_its_option = |id: u32| {
            let node = self.space.nodes.get(id as usize);
            matches!(node, Some(Node::Optional { item, .. }) if *item == scalar)
        };
        self.read_nodes
            .iter()
            .any(|&id| id == scalar || is_its_option(id))
    }
}

/// A test that is given by its values, and not by a number in a stored product.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Test {
    /// A position among the subject's routines.
    pub routine: usize,
    /// One for each parameter.
    pub tapes: Vec<Vec<u8>>,
}
