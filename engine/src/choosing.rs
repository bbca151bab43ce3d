//! Takes the values that `--choose` asks for out of those that a search finds.

use crate::found::each_tape;
use crate::search::{Caps, Cost, Need, Searched, Searcher};
use repok_generator::choices::Choice;
use repok_generator::keys::Keys;
use repok_model::packing::Packer;
use repok_model::protocol::{Found, Goal};
use repok_model::shortcuts::Limit;
use repok_model::space::{Node, Space};
use repok_model::value::Value;
use repok_model::{Error, ErrorKind, Result};
use std::collections::HashSet;
use std::ops::ControlFlow;

/// A search for random values ends after this many batches in a row that gave nothing new.
const FRUITLESS_BATCHES: u32 = 64;

/// A space is taken whole in place of random draws if it can be searched within this many
/// candidates, and has no more values than are wanted.
const SMALL_SPACE: u64 = 100_000;

/// The limits of each round of the search for the smallest values.
const SMALLEST_CAPS: Caps = Caps {
    explored: 200_000_000,
    valid: 3_000_000,
};

/// What to search for, and which of the values found to keep.
pub struct Chooser {
    pub goal: Goal,
    /// Set if choosing took a search already, so that no other is needed.
    pub finished: Option<Finished>,
    keep: Keep,
    /// How many more values are wanted. `u64::MAX` stands for all.
    wanted: u64,
    fruitless_batches: u32,
}

/// A search that has been run, with all that it found.
pub struct Finished {
    pub searched: Searched,
    pub batches: Vec<Found>,
}

enum Keep {
    Everything,
    UpToSize(u64),
    UpToDepth(u32),
    WithLeastKeys(Keys),
    /// Each value once. It holds the tapes that were seen.
    Distinct(HashSet<Vec<u8>>),
    Among(HashSet<Vec<u8>>),
}

impl Chooser {
    /// `plain_goal` is the goal of a search whose values are all kept, and so need not be seen:
    /// [`Goal::Count`] or [`Goal::Values`].
    pub fn new(
        searcher: &mut Searcher,
        need: &Need,
        seed: u64,
        plain_goal: Goal,
    ) -> Result<Chooser> {
        let mut chooser = Chooser {
            goal: Goal::Values,
            finished: None,
            keep: Keep::Everything,
            wanted: need.choice.count().unwrap_or(u64::MAX),
            fruitless_batches: 0,
        };
        match need.choice {
            Choice::All => match &need.keys {
                Some(keys) => chooser.keep = Keep::WithLeastKeys(keys.clone()),
                None => chooser.goal = plain_goal,
            },
            // The search limits the depth too, but cannot leave out variants of a very large enum.
            Choice::Depth(most) => chooser.keep = Keep::UpToDepth(most),
            Choice::First(_, size) => {
                chooser.goal = Goal::Prefix;
                chooser.keep = size.map_or(Keep::Everything, Keep::UpToSize);
            }
            Choice::Random(count) => {
                if !is_small_space(searcher, need, count)? {
                    chooser.goal = Goal::Sample { seed };
                    chooser.keep = Keep::Distinct(HashSet::new());
                }
            }
            Choice::Smallest(count) => chooser.find_smallest(searcher, need, count)?,
        }
        Ok(chooser)
    }

    /// Drops the values of a batch that are not wanted, and says whether more are.
    pub fn sift(&mut self, space: &Space, found: &mut Found) -> Result<ControlFlow<()>> {
        if self.wanted == u64::MAX && matches!(self.keep, Keep::Everything) {
            return Ok(ControlFlow::Continue(()));
        }

        let mut kept = Packer::default();
        let mut traces = Vec::new();
        let mut position = 0;
        let mut last_kept = 0;
        each_tape(found, |tape| {
            if self.keep.accepts(space, tape) && self.wanted > 0 {
                kept.push(tape);
                traces.push(found.trace_of_value[position]);
                self.wanted -= 1;
                last_kept = position;
            }
            position += 1;
        })?;

        // Where a batch ends depends on the clock. So that every run reports the same number, the
        // candidates after the last wanted value do not count.
        if self.wanted == 0
            && let Some(&explored) = found.explored_at.get(last_kept)
        {
            found.explored = explored;
        }

        if traces.is_empty() && matches!(self.keep, Keep::Distinct(_)) {
            self.fruitless_batches += 1;
        } else {
            self.fruitless_batches = 0;
        }

        found.valid = traces.len() as u64;
        found.tapes.0 = kept.bytes;
        found.trace_of_value = traces;
        if self.wanted > 0 && self.fruitless_batches < FRUITLESS_BATCHES {
            Ok(ControlFlow::Continue(()))
        } else {
            Ok(ControlFlow::Break(()))
        }
    }

    /// Searches under a growing limit on size, until `count` values lie within it or there are no
    /// more. If a round reaches its caps, the values of the round before are a partial result.
    fn find_smallest(&mut self, searcher: &mut Searcher, need: &Need, count: u64) -> Result<()> {
        let mut most = 0;
        let mut found_before = 0;
        let mut cost = Cost::default();
        loop {
            let mut round = search_up_to(searcher, need, most)?;
            if !round.searched.is_complete {
                let stop = round.searched.stop;
                let error = stop.unwrap_or_else(|| round_too_long(&searcher.type_name(need), most));
                let Some(last_round) = &mut self.finished else {
                    return Err(error);
                };
                last_round.searched.stop = Some(error);
                return Ok(());
            }

            let tapes = smallest_first(&need.layout.space, &round, most)?;
            let found = tapes.len() as u64;
            let has_larger_values = round.searched.is_limited;

            cost += round.searched.cost;
            round.searched.cost = cost;
            round.searched.valid = found.min(count);
            self.keep = Keep::Among(tapes.into_iter().take(count as usize).collect());
            self.finished = Some(round);
            if found >= count || !has_larger_values {
                return Ok(());
            }

            // Where a step of one adds few values, longer steps save searches.
            let added_few =
                found == found_before || (found > 8 && (found - found_before) * 8 < found);
            most += if added_few { 1 + most / 8 } else { 1 };
            found_before = found;
        }
    }
}

impl Keep {
    fn accepts(&mut self, space: &Space, tape: &[u8]) -> bool {
        match self {
            Keep::Everything => true,
            Keep::UpToSize(most) => size(space, tape).is_some_and(|size| size <= *most),
            Keep::UpToDepth(most) => {
                Value::read(space, tape).is_some_and(|value| value.depth(space) <= (*most).into())
            }
            Keep::WithLeastKeys(keys) => keys.are_wanted(space, tape),
            Keep::Distinct(seen) => seen.insert(tape.to_vec()),
            Keep::Among(wanted) => wanted.contains(tape),
        }
    }
}

/// Whether a short search shows that there are at most `count` values.
fn is_small_space(searcher: &mut Searcher, need: &Need, count: u64) -> Result<bool> {
    // Counting the states of calls means listing them all, which is what random calls avoid.
    let nodes = &need.layout.space.nodes;
    if nodes.iter().any(|node| matches!(node, Node::Calls { .. })) {
        return Ok(false);
    }

    let caps = Caps {
        explored: SMALL_SPACE,
        valid: count,
    };
    Ok(searcher.count(need, caps)?.is_some())
}

/// Searches for the values of at most this size, until one way of searching works.
fn search_up_to(searcher: &mut Searcher, need: &Need, most: u64) -> Result<Finished> {
    loop {
        let mut batches = Vec::new();
        let limit = Some(Limit::Size { most });
        let searched = searcher.run(need, Goal::Values, limit, SMALLEST_CAPS, |found| {
            batches.push(found.clone());
            Ok(ControlFlow::Continue(()))
        })?;
        if let Some(searched) = searched {
            return Ok(Finished { searched, batches });
        }
    }
}

/// The tapes of a round by size, and then in the order of the search.
fn smallest_first(space: &Space, round: &Finished, most: u64) -> Result<Vec<Vec<u8>>> {
    let mut sized = Vec::new();
    for found in &round.batches {
        each_tape(found, |tape| {
            sized.push((size(space, tape).unwrap_or(u64::MAX), tape.to_vec()));
        })?;
    }

    // The search may let some larger values through. They count only if it left none out.
    if round.searched.is_limited {
        sized.retain(|(size, _)| *size <= most);
    }
    sized.sort_by_key(|(size, _)| *size);
    Ok(sized.into_iter().map(|(_, tape)| tape).collect())
}

fn round_too_long(ty: &str, size: u64) -> Error {
    let message =
        format!("the search for the smallest values of `{ty}` reached its limit at size {size}");
    Error::new(ErrorKind::Incomplete, message).help("ask for fewer, or narrow the bounds")
}

fn size(space: &Space, tape: &[u8]) -> Option<u64> {
    Value::read(space, tape).map(|value| value.size(space))
}
