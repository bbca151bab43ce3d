//! Takes the values that a choice asks for out of those that a search finds.

use super::search::{Caps, Cost, Need, Searcher, each_tape, malformed};
use repok_generator::choices::Choice;
use repok_model::packing::Packer;
use repok_model::protocol::{Found, Goal};
use repok_model::shortcuts::Limit;
use repok_model::space::{Node, Space};
use repok_model::value::Value;
use repok_model::{Error, ErrorKind, Result, counted};
use std::collections::HashSet;

/// A search for random values ends after this many batches of attempts in a row that gave nothing new.
const FRUITLESS_BATCHES: u32 = 64;
/// A space that can be searched within this many candidates, and has no more values than are wanted, is taken whole.
const SMALL_SPACE: u64 = 100_000;
/// The limits of each search for the smallest values.
const SMALLEST: Caps = Caps { explored: 200_000_000, valid: 3_000_000 };

/// What to search for, and which of the values found to keep.
#[derive(Clone)]
pub struct Chooser {
    pub goal: Goal,
    pub limit: Option<Limit>,
    /// What finding that out has cost.
    pub cost: Cost,
    keep: Keep,
    left: u64,
    fruitless: u32,
}

#[derive(Clone)]
enum Keep {
    Everything,
    UpToSize(u64),
    /// Those not among these.
    New(HashSet<Vec<u8>>),
    Among(HashSet<Vec<u8>>),
}

impl Chooser {
    pub fn new(searcher: &mut Searcher, need: &Need, seed: u64, counts_only: bool) -> Result<Chooser> {
        let left = need.choice.count().unwrap_or(u64::MAX);
        let all = Chooser {
            goal: Goal::Values,
            limit: None,
            cost: Cost::default(),
            keep: Keep::Everything,
            left,
            fruitless: 0,
        };
        Ok(match need.choice {
            Choice::All | Choice::Depth(_) if counts_only => Chooser { goal: Goal::Count, ..all },
            Choice::All | Choice::Depth(_) => all,
            Choice::First(_, size) => Chooser { keep: size.map_or(Keep::Everything, Keep::UpToSize), ..all },
            Choice::Random(count) => {
                let has_calls = need.layout.space.nodes.iter().any(|node| matches!(node, Node::Calls { .. }));
                if !has_calls && searcher.count(need, Caps { explored: SMALL_SPACE, valid: count })?.is_some()
                {
                    return Ok(all);
                }
                Chooser { goal: Goal::Sample { seed }, keep: Keep::New(HashSet::new()), ..all }
            }
            Choice::Smallest(count) => smallest(searcher, need, count, all)?,
        })
    }

    /// Drops the values that are not wanted. False once no more are.
    pub fn sift(&mut self, space: &Space, found: &mut Found) -> Result<bool> {
        if self.left == u64::MAX {
            return Ok(true);
        }
        let (mut kept, mut traces, mut position) = (Packer::default(), Vec::new(), 0);
        each_tape(found, |tape| {
            let is_wanted = match &mut self.keep {
                Keep::Everything => true,
                Keep::UpToSize(most) => size(space, tape).is_some_and(|size| size <= *most),
                Keep::New(seen) => seen.insert(tape.to_vec()),
                Keep::Among(wanted) => wanted.contains(tape),
            };
            if is_wanted && self.left > 0 {
                kept.push(tape);
                traces.push(found.trace_of_value[position]);
                self.left -= 1;
            }
            position += 1;
        })?;
        self.fruitless =
            if traces.is_empty() && matches!(self.keep, Keep::New(_)) { self.fruitless + 1 } else { 0 };
        (found.valid, found.tapes.0, found.trace_of_value) = (traces.len() as u64, kept.bytes, traces);
        Ok(self.left > 0 && self.fruitless < FRUITLESS_BATCHES)
    }
}

fn size(space: &Space, tape: &[u8]) -> Option<u64> {
    Value::read(space, tape).map(|value| value.size(space))
}

/// Searches under a growing limit on size, until enough values lie within it.
fn smallest(searcher: &mut Searcher, need: &Need, count: u64, all: Chooser) -> Result<Chooser> {
    let (mut most, mut before, mut cost) = (0, 0, Cost::default());
    loop {
        let (mut sized, limit) = (Vec::new(), Some(Limit::Size { most }));
        let add = |found: &mut Found| {
            each_tape(found, |tape| sized.push((size(&need.layout.space, tape), tape.to_vec())))
                .map(|()| true)
        };
        let Some(searched) = searcher.run(need, Goal::Values, limit, SMALLEST, add)? else { continue };
        if !searched.is_complete {
            let (ty, values) = (searcher.type_name(need), counted(before, "value"));
            let why = format!(
                "the search for the smallest values of `{ty}` reached its limit at size {most}, after {values}"
            );
            return Err(searched.stop.unwrap_or(
                Error::new(ErrorKind::Incomplete, why).help("ask for fewer, or narrow the bounds"),
            ));
        }
        if sized.iter().any(|(size, _)| size.is_none()) {
            return Err(malformed());
        }
        cost += searched.cost;
        sized.retain(|(size, _)| *size <= Some(most) || !searched.is_limited);
        let found = sized.len() as u64;
        if found >= count || !searched.is_limited {
            sized.sort_by_key(|(size, _)| *size);
            let wanted = sized.into_iter().take(count as usize).map(|(_, tape)| tape).collect();
            return Ok(Chooser { limit, cost, keep: Keep::Among(wanted), ..all });
        }
        // Where a step of one adds few values, longer steps save searches.
        most += if found > 8 && (found - before) * 8 < found || found == before { 1 + most / 8 } else { 1 };
        before = found;
    }
}
