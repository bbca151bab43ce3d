//! The search for the paths of one routine, with an input for each.

mod climbing;

use super::condition;
use super::flipping::Flipper;
use super::tree::NodeId;
use crate::imprecision::Imprecision;
use crate::inputs::{Assignment, Feed, InputMaker, Parameter, Stretched, Typed};
use crate::machine::{Ending, Literal, Machine, Program, Run};
use climbing::Tried;
use repok_model::id::Digest;
use repok_model::symbolic::Budget;
use std::collections::{BTreeMap, BTreeSet, HashSet, VecDeque};

/// Once stretching has begun, one query in this many is a stretched input.
const STRETCH_INTERVAL: u64 = 2;

/// The search [climbs](climbing) once it has found nothing new with one part in this many of its budget, and
/// spends at most one part in this many on that.
const PATIENCE_BEFORE_CLIMBING: u64 = 15;
const SHARE_OF_CLIMBING: u64 = 2;

/// Inputs share a path if they take the same outcomes in the same order, have the same choices
/// read, and end alike.
pub struct Path {
    /// The first input that took it: one tape for each parameter.
    pub tapes: Vec<Vec<u8>>,
    /// The outcomes that the routine took, sorted.
    pub outcomes: Vec<u32>,
    pub ending: Ending,
    node: NodeId,
}

/// What [`explore`] has found.
pub struct Exploration<'a> {
    /// In the order in which they were found. None is rejected.
    pub paths: Vec<Path>,
    flipper: Flipper<Typed<'a>>,
}

/// Finds the paths of the routine at a position in the worker's list.
///
/// Without `enough` it goes on until no branch is open or the budget is spent. Once the outcomes in
/// `enough` are all covered, it also ends when a third of the budget's queries in a row have found
/// nothing new. `is_stopped` is asked before each branch is flipped.
pub fn explore<'a>(
    program: &mut Program,
    routine: usize,
    parameters: &'a [Parameter],
    budget: &Budget,
    enough: Option<BTreeSet<u32>>,
    is_stopped: &dyn Fn() -> bool,
) -> Exploration<'a> {
    let mut explorer = Explorer {
        flipper: Flipper::new(Typed::new(parameters), budget),
        routine,
        budget,
        paths: Vec::new(),
        digests: HashSet::new(),
        uncovered: enough,
        last_progress: 0,
        stretched: VecDeque::new(),
        first_takers: BTreeMap::new(),
    };

    explorer.try_input(program, Assignment::default());
    let mut has_climbed = false;
    while let Some(assignment) = explorer.next_input(is_stopped) {
        explorer.try_input(program, assignment);

        let queries = explorer.flipper.queries;
        if !has_climbed
            && queries - explorer.last_progress > budget.queries / PATIENCE_BEFORE_CLIMBING
        {
            let most_queries = queries.saturating_add(budget.queries / SHARE_OF_CLIMBING);
            explorer.climb(program, most_queries.min(budget.queries), is_stopped);
            has_climbed = true;
        }
    }
    Exploration {
        paths: explorer.paths,
        flipper: explorer.flipper,
    }
}

impl Exploration<'_> {
    pub fn queries(&self) -> u64 {
        self.flipper.queries
    }

    /// Why paths may have been missed. With no reason, every path within the bounds has been found.
    /// Each has the outcomes that were taken just before it, or in the place of what was missed.
    pub fn imprecisions(&self) -> &BTreeMap<Imprecision, BTreeSet<u32>> {
        &self.flipper.imprecisions
    }

    /// What holds of the inputs that go as this path's own does, written much as Rust.
    pub fn condition(&self, path: &Path) -> String {
        let Flipper {
            inputs,
            terms,
            tree,
            ..
        } = &self.flipper;
        condition::written(&tree.path(path.node), terms, inputs)
    }
}

struct Explorer<'a, 'b> {
    flipper: Flipper<Typed<'a>>,
    routine: usize,
    budget: &'b Budget,
    paths: Vec<Path>,
    /// The [`digest`] of each path.
    digests: HashSet<String>,
    /// The wanted outcomes that no run has taken. `None` if every path is wanted.
    uncovered: Option<BTreeSet<u32>>,
    /// The count of queries when a run last took a new way.
    last_progress: u64,
    /// The stretched inputs that wait for their turn.
    stretched: VecDeque<Waiting>,
    /// By each wanted outcome that has been covered, the first input to take it.
    first_takers: BTreeMap<u32, Tried>,
}

struct Waiting {
    input: Stretched,
    /// Where the path ends of the input that it was made from.
    origin: NodeId,
}

impl Explorer<'_, '_> {
    /// Runs an input, adds its run to the tree, and keeps it if its path is new.
    fn try_input(&mut self, program: &mut Program, mut assignment: Assignment) -> Option<Tried> {
        let Flipper { inputs, terms, .. } = &mut self.flipper;
        let Some(feed) = inputs.feed(&mut assignment, terms) else {
            if inputs.may_fit_otherwise {
                self.flipper.note_imprecision(Imprecision::Lacking, None);
            }
            self.flipper.skip();
            return None;
        };

        let mut machine = Machine::new(program, terms, &feed, self.routine, self.budget);
        let ending = machine.execute(None);
        let instructions = machine.work;
        let run = machine.run;
        let tried = Tried {
            assignment: assignment.clone(),
            literals: run.literals().collect(),
            outcomes: run.trace.clone(),
            instructions,
        };

        // Only an input that has covered something is worth stretching.
        let mut stretched = Vec::new();
        let covered = cover(&mut self.uncovered, &run.trace);
        if !covered.is_empty() {
            stretched = inputs.stretched(&feed, &assignment, terms);
        }
        (self.first_takers).extend(covered.into_iter().map(|outcome| (outcome, tried.clone())));

        let ways_before = self.flipper.tree.ways_taken();
        let node = self.flipper.add(assignment, &run);
        if self.flipper.tree.ways_taken() > ways_before {
            self.last_progress = self.flipper.queries;
        }

        self.stretched
            .extend(stretched.into_iter().map(|input| Waiting {
                input,
                origin: node,
            }));
        self.keep_if_new(feed, run, ending, node);
        Some(tried)
    }

    fn keep_if_new(&mut self, feed: Feed, run: Run, ending: Ending, node: NodeId) {
        if feed.is_lacking {
            self.flipper.note_imprecision(Imprecision::Lacking, None);
            return;
        }
        if ending == Ending::Rejected || !self.digests.insert(digest(&run, &ending)) {
            return;
        }

        let mut outcomes = run.trace;
        outcomes.sort_unstable();
        outcomes.dedup();
        outcomes.shrink_to_fit();

        let tapes = feed
            .parameters
            .into_iter()
            .map(|reads| reads.tape)
            .collect();
        self.paths.push(Path {
            tapes,
            outcomes,
            ending,
            node,
        });
    }

    fn next_input(&mut self, is_stopped: &dyn Fn() -> bool) -> Option<Assignment> {
        if self.is_turn_to_stretch()
            && let Some(Waiting { input, origin }) = self.stretched.pop_front()
        {
            return Some(self.flipper.maximise(input, origin));
        }

        let mut most_queries = self.budget.queries;
        if self.uncovered.as_ref().is_some_and(BTreeSet::is_empty) {
            let patience = self.budget.queries.div_ceil(3);
            most_queries = most_queries.min(self.last_progress.saturating_add(patience));
        }
        self.flipper.flip(most_queries, self.budget, is_stopped)
    }

    /// Long inputs make poor tests. So they are tried only for outcomes that are still uncovered
    /// when short ones have had a third of the budget.
    fn is_turn_to_stretch(&self) -> bool {
        let queries = self.flipper.queries;
        (self.budget.queries / 3..self.budget.queries).contains(&queries)
            && queries.is_multiple_of(STRETCH_INTERVAL)
            && self
                .uncovered
                .as_ref()
                .is_some_and(|uncovered| !uncovered.is_empty())
    }
}

/// Removes the outcomes of a trace from those that are uncovered, and gives them.
fn cover(uncovered: &mut Option<BTreeSet<u32>>, trace: &[u32]) -> Vec<u32> {
    let mut covered = trace.to_vec();
    covered.retain(|outcome| uncovered.as_mut().is_some_and(|it| it.remove(outcome)));
    covered
}

/// It is equal for the runs that share a [`Path`].
fn digest(run: &Run, ending: &Ending) -> String {
    let is_choice = |literal: &Literal| matches!(literal, Literal::Chose(..));
    let choices: Vec<Literal> = run.literals().filter(is_choice).collect();

    let mut digest = Digest::of([format!("{ending:?} {choices:?} {}", run.making)]);
    for outcome in &run.trace {
        digest.extend(&outcome.to_le_bytes());
    }
    digest.finish()
}
