//! The values of one type within bounds, and the decisions that the checker took on each.

use crate::Location;
use crate::id::{Fingerprint, GenerationId};
use crate::schema::Schema;
use crate::wire::Reader;
use serde::{Deserialize, Serialize};

/// The subject and the bounds that a result belongs to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Setting {
    pub subject: String,
    pub scope: u32,
    /// The `--bound` arguments in sorted order, and then those of `--choose`, separated by spaces.
    pub bounds: String,
    /// Words joined by `+`.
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

    pub fn has_word(&self, word: &str) -> bool {
        self.method.split('+').any(|own| own == word)
    }
}

#[derive(Clone, Debug)]
pub struct Generation {
    pub id: GenerationId,
    pub setting: Setting,
    pub ty: String,
    pub schema: Schema,
    /// The encoded [`crate::space::Space`] that was searched.
    pub space: Vec<u8>,
    /// Whether a checker read these values.
    pub checked: bool,
    /// The outcomes that traces refer to.
    pub outcomes: Vec<Outcome>,
    pub explored: u64,
    pub valid: u64,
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
    starts: Vec<usize>,
}

impl Tapes {
    pub fn push(&mut self, tape: &[u8]) {
        self.starts.push(self.bytes.len());
        crate::wire::put_bytes(&mut self.bytes, tape);
    }

    pub fn get(&self, index: u64) -> &[u8] {
        Reader(&self.bytes[self.starts[index as usize]..])
            .bytes()
            .unwrap_or_default()
    }

    pub fn count(&self) -> u64 {
        self.starts.len() as u64
    }

    /// The tapes in pieces, each tape preceded by its length.
    pub fn chunks(&self, tapes_each: usize) -> impl Iterator<Item = &[u8]> {
        let start = |index: usize| self.starts.get(index).copied().unwrap_or(self.bytes.len());
        (0..self.starts.len())
            .step_by(tapes_each)
            .map(move |first| &self.bytes[start(first)..start(first + tapes_each)])
    }
}

/// Tight bounds, with what they depend on.
pub struct StoredBounds {
    pub bounds: crate::shortcuts::TightBounds,
    /// The space that was searched, and the nodes of it whose domains played a part.
    pub space: crate::space::Space,
    pub read_nodes: Vec<u32>,
    pub explored: u64,
}

impl StoredBounds {
    /// Whether a search of another space would find the same structures.
    pub fn fits(&self, other: &crate::space::Space) -> bool {
        let mut own = self.space.clone();
        for ((node, theirs), id) in own.nodes.iter_mut().zip(&other.nodes).zip(0..) {
            if matches!(node, crate::space::Node::Scalar { .. }) && !self.is_read(id) {
                node.clone_from(theirs);
            }
        }
        own == *other
    }

    /// An optional scalar is one choice, so it is the `Option` that is read.
    fn is_read(&self, id: u32) -> bool {
        let holds = |node: &crate::space::Node| matches!(*node, crate::space::Node::Optional { item, .. } if item == id);
        self.read_nodes
            .iter()
            .any(|&read| read == id || self.space.nodes.get(read as usize).is_some_and(holds))
    }
}
