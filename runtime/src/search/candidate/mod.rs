//! The one candidate of a search: a real value of the user's type, which is changed in place.
//!
//! Every part of the value has a *cell*, which knows the part's address and its node in the space.
//! A choice that has not been read holds its first alternative, and has no cells below it. Reading
//! it pushes a *frame*, and each alternative that it then takes adds the cells of its own parts.
//!
//! Choices are undone last in, first out. So cells and memory are plain stacks, and a frame only
//! has to remember how high they were. Any other change that follows from a choice is written on
//! the *trail*, with what it takes to undo it. Here a list's checker has read `head`, `head.next`
//! and `head.key`:
//!
//! ```text
//! frames              cells                        trail
//!                     List, head                   head is live
//! head = Some ------> Box, Node, key, next ------> a Node is drawn; key and next are live
//! next = Some ------> Box, Node, key, next ------> a Node is drawn; key and next are live
//! key  = 0 ---------> (none)
//! ```
//!
//! The next candidate has `key = 1`, which costs one write. When `key` has no alternative left, its
//! frame is popped. `next` has none either, so the stacks are cut back to its frame's heights, and
//! the second node is gone.
//!
//! | File | Job |
//! |---|---|
//! | [`plan`] | What is known of each node before the search starts |
//! | [`cells`] | Adds cells, writes their values, and finds them by address |
//! | [`reads`] | Turns a read of memory into the choices that it makes |
//! | [`choices`] | Pushes, advances and pops frames |
//! | [`dial`] | Gives a choice its next value, where that is all there is to advancing |
//! | [`links`] | The choices of indices and pointers |
//! | [`narrow`] | Leaves out the alternatives that shortcuts forbid |
//! | [`encode`] | Writes the value's tape |

mod cells;
mod choices;
mod dial;
mod encode;
mod links;
mod narrow;
mod plan;
mod reads;

pub(super) use dial::Dial;
pub(super) use narrow::{Narrowing, Wanted};

use crate::memory::shadow;
use crate::protocol::Choice;
use crate::shape::{Kind, Place};
use crate::space::{Node, NodeId, Space};
use cells::Cell;
use plan::{Image, Plan, Role};
use std::mem::MaybeUninit;

/// A position in [`Candidate::cells`].
type CellId = u32;

const ROOT: CellId = 0;
/// No cell. Looking it up with `get` gives `None`, so hot loops need no second test.
const NONE: CellId = CellId::MAX;

/// A choice has no alternative that fits the bounds.
pub(crate) struct Impossible;
pub(crate) type Flow = Result<(), Impossible>;

/// What is left to do about a choice that has just been made.
///
/// A checkpoint has to be taken before anything looks at the choice's alternative. The more
/// functions have returned by then, the less there is to copy and to return through again.
#[must_use]
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Checkpoint {
    Due,
    Needless,
}

impl Checkpoint {
    /// If it is due, this returns once more for each later alternative of the choice.
    #[inline(always)]
    pub(crate) fn take(self) {
        if self == Checkpoint::Due {
            // SAFETY: one is due only on the checker's stack. The frames of a read own nothing, and
            // a checker that owns other memory is found to have escaped.
            unsafe { crate::resume::checkpoint() };
        }
    }
}

pub(crate) struct Candidate {
    space: Space,
    /// By node.
    plans: Vec<Plan>,
    cells: Vec<Cell>,
    frames: Vec<Frame>,
    trail: Vec<Undo>,
    /// The choices that are part of the value, in the order in which they became so.
    live: Vec<CellId>,
    /// All of `live` before this position has been decided.
    cursor: usize,
    /// The objects drawn from each pool.
    counts: Vec<u32>,
    links: links::Links,
    /// For each frame that needs them: the bytes of its first alternative, if the frame has no room
    /// for those, and then the bytes of the whole candidate, if that is restored.
    saved: Vec<MaybeUninit<u8>>,
    is_restored: bool,
    /// Whether the checker has looked at an arena's item that no link leads to.
    pub(super) has_read_unreached: bool,
    /// While reads are watched: the number of choices up to the last one that has been read.
    watched: Option<usize>,
    narrowing: Option<Box<Narrowing>>,
    encoder: encode::Encoder,

    // Buffers, which are kept only so that they need not be allocated again.
    places: Vec<Place>,
    tape: Vec<u8>,
}

pub(super) struct Setup<'a> {
    pub(super) space: &'a Space,
    /// The type that the space describes.
    pub(super) kind: &'static Kind,
    /// Whether going back to a choice restores the candidate's memory. A resumed checker needs that
    /// if it can write there, as it does to count the borrows of a `RefCell`.
    pub(super) is_restored: bool,
    pub(super) narrowing: Option<Narrowing>,
}

/// A choice that has been read.
struct Frame {
    cell: CellId,
    snapshot: Option<Snapshot>,
    /// Going to an alternative below this takes no more than writing it: see [`dial`].
    dial_length: u32,
    /// It has no alternative from this one on. The current one is in its cell.
    alternatives: u64,

    // The heights of the other stacks when it was read.
    cells: u32,
    trail: u32,
    cursor: u32,
    memory: u32,
    saved: u32,

    /// The bytes of its first alternative, if they fit.
    first: Image,
}

/// Where the checker goes on from, when it comes back to a choice.
#[derive(Clone, Copy, PartialEq)]
enum Snapshot {
    /// The user's code, which changes the candidate no further without a new read.
    AfterRead,
    /// The middle of a read, which may go on to make more choices.
    WithinRead,
}

/// An entry of the trail.
#[derive(Clone, Copy)]
enum Undo {
    /// Some of a cell was marked as read. These were its marks before.
    Marks {
        cell: CellId,
        unread: u8,
    },
    /// A choice became part of the value.
    Live,
    /// An object was drawn from this pool.
    Pool(u32),
    Link(links::Undo),
}

impl Candidate {
    /// The least candidate, unless that is outside the bounds. Only one may exist at a time,
    /// because they share their memory.
    pub(super) fn new(setup: Setup) -> Option<Candidate> {
        let Setup {
            space,
            kind,
            is_restored,
            narrowing,
        } = setup;
        let mut candidate = Candidate {
            space: space.clone(),
            plans: plan::plans(space),
            cells: Vec::new(),
            frames: Vec::new(),
            trail: Vec::new(),
            live: Vec::new(),
            cursor: 0,
            counts: vec![0; space.pools.len()],
            links: links::Links::new(space),
            saved: Vec::new(),
            is_restored,
            has_read_unreached: false,
            watched: None,
            narrowing: narrowing.map(Box::new),
            encoder: encode::Encoder::default(),
            places: Vec::new(),
            tape: Vec::new(),
        };

        // SAFETY: a worker makes one search at a time, so the last candidate is gone.
        unsafe { shadow::release(0) };
        let address = shadow::allocate(kind.layout);
        candidate.add(Place { address, kind }, space.root, NONE);

        let is_written = candidate.write(ROOT);
        candidate.grow(ROOT);
        (is_written && candidate.enliven(ROOT)).then_some(candidate)
    }

    /// The address of the value.
    #[inline]
    pub(super) fn root(&self) -> *const u8 {
        self.cells[ROOT as usize].place.address
    }

    /// The number of choices that have been read.
    #[inline]
    pub(super) fn depth(&self) -> usize {
        self.frames.len()
    }

    /// The choice at a depth has no alternative from this one on.
    pub(super) fn alternatives(&self, depth: usize) -> u64 {
        self.frames[depth].alternatives
    }

    /// The choices that have been read, from which another worker can make this candidate.
    pub(super) fn path(&self) -> Vec<Choice> {
        let choice = |frame: &Frame| Choice {
            cell: frame.cell,
            alternative: self.cells[frame.cell as usize].alternative,
            end: frame.alternatives,
        };
        self.frames.iter().map(choice).collect()
    }

    /// The nodes whose domains have played a part.
    pub(crate) fn read_nodes(&self) -> impl Iterator<Item = NodeId> + use<'_> {
        let nodes = 0..self.plans.len() as NodeId;
        nodes.filter(|&node| self.plans[node as usize].is_read)
    }

    /// Whether the last alternative of the choice at a depth tends to make the value larger than
    /// the others do, as a new object or a `Some` does.
    pub(super) fn grows(&self, depth: usize) -> bool {
        let cell = &self.cells[self.frames[depth].cell as usize];
        let is_sum = matches!(self.space.node(cell.node), Node::Sum { .. });
        cell.role.is_link() || (cell.role == Role::Other && is_sum)
    }

    /// The number of objects that are in use.
    pub(super) fn objects(&self) -> u64 {
        let in_pools: u64 = self.counts.iter().map(|&count| u64::from(count)).sum();
        in_pools + self.links.objects()
    }

    /// Whether the checker can go on from the last choice.
    #[inline]
    pub(super) fn has_snapshot(&self) -> bool {
        self.frames
            .last()
            .is_some_and(|frame| frame.snapshot.is_some())
    }

    #[inline]
    pub(super) fn has_pointers(&self) -> bool {
        !self.space.heaps.is_empty()
    }

    /// Whether a checker could change a value, and its tape would show that. A made value writes no
    /// tape.
    pub(super) fn can_change(&self) -> bool {
        let is_made = |node: &Node| matches!(node, Node::Made { .. });
        (self.space.is_mutable || self.has_pointers()) && !self.space.nodes.iter().any(is_made)
    }

    /// Whether every choice has been made.
    #[inline]
    pub(super) fn is_decided(&self) -> bool {
        self.frames.len() >= self.live.len()
    }

    /// Whether there are as many objects as the bounds ask for, each with an owner. Everything must
    /// have been read.
    #[inline]
    pub(super) fn is_whole(&mut self) -> bool {
        let mut pools = self.space.pools.iter().zip(&self.counts);
        pools.all(|(pool, &count)| count >= pool.min) && self.links.are_whole(&self.space)
    }
}

impl Drop for Candidate {
    /// Leaves the shadow table clear for the next candidate. The value itself is never dropped.
    fn drop(&mut self) {
        self.remove_cells(0);
    }
}
