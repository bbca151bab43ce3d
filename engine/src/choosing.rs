//! Takes the values that a choice asks for out of those that a search finds.

use super::search::{Caps, Cost, Need, Searched, Searcher, each_tape};
use repok_generator::choices::Choice;
use repok_generator::keys::Keys;
use repok_model::packing::Packer;
use repok_model::protocol::{Found, Goal};
use repok_model::shortcuts::Limit;
use repok_model::space::{Node, Space};
use repok_model::value::Value;
use repok_model::{Error, ErrorKind, Result};
use std::collections::HashSet;

/// A search for random values ends after this many batches of attempts in a row that gave nothing new.
const FRUITLESS_BATCHES: u32 = 64;
/// A space that can be searched within this many candidates, and has no more values than are wanted, is taken whole.
const SMALL_SPACE: u64 = 100_000;
/// The limits of each search for the smallest values.
const SMALLEST: Caps = Caps {
    explored: 200_000_000,
    valid: 3_000_000,
};

/// What to search for, and which of the values found to keep.
pub struct Chooser {
    pub goal: Goal,
    /// A search that has been run already, with all that it found.
    pub ready: Option<(Searched, Vec<Found>)>,
    keep: Keep,
    left: u64,
    fruitless: u32,
}

enum Keep {
    Everything,
    UpToSize(u64),
    UpToDepth(u32),
    WithLeastKeys(Keys),
    /// Those not among these.
    New(HashSet<Vec<u8>>),
    Among(HashSet<Vec<u8>>),
}

impl Chooser {
    pub fn new(
        searcher: &mut Searcher,
        need: &Need,
        seed: u64,
        counts_only: bool,
    ) -> Result<Chooser> {
        let left = need.choice.count().unwrap_or(u64::MAX);
        let all = Chooser {
            goal: Goal::Values,
            ready: None,
            keep: Keep::Everything,
            left,
            fruitless: 0,
        };
        Ok(match need.choice {
            Choice::All => match &need.keys {
                Some(keys) => Chooser {
                    keep: Keep::WithLeastKeys(keys.clone()),
                    ..all
                },
                None => Chooser {
                    goal: if counts_only {
                        Goal::Count
                    } else {
                        Goal::Values
                    },
                    ..all
                },
            },
            // The search cannot leave out the variants of a very large enum.
            Choice::Depth(most) => Chooser {
                keep: Keep::UpToDepth(most),
                ..all
            },
            Choice::First(_, size) => Chooser {
                goal: Goal::Prefix,
                keep: size.map_or(Keep::Everything, Keep::UpToSize),
                ..all
            },
            Choice::Random(count) => {
                let has_calls = need
                    .layout
                    .space
                    .nodes
                    .iter()
                    .any(|node| matches!(node, Node::Calls { .. }));
                if !has_calls
                    && searcher
                        .count(
                            need,
                            Caps {
                                explored: SMALL_SPACE,
                                valid: count,
                            },
                        )?
                        .is_some()
                {
                    return Ok(all);
                }
                Chooser {
                    goal: Goal::Sample { seed },
                    keep: Keep::New(HashSet::new()),
                    ..all
                }
            }
            Choice::Smallest(count) => smallest(searcher, need, count, all)?,
        })
    }

    /// Drops the values that are not wanted. False once no more are.
    pub fn sift(&mut self, space: &Space, found: &mut Found) -> Result<bool> {
        if self.left == u64::MAX && matches!(self.keep, Keep::Everything) {
            return Ok(true);
        }
        let (mut kept, mut traces, mut position, mut last) = (Packer::default(), Vec::new(), 0, 0);
        each_tape(found, |tape| {
            let is_wanted = match &mut self.keep {
                Keep::Everything => true,
                Keep::UpToSize(most) => size(space, tape).is_some_and(|size| size <= *most),
                Keep::UpToDepth(most) => Value::read(space, tape)
                    .is_some_and(|value| value.depth(space) <= (*most).into()),
                Keep::WithLeastKeys(keys) => keys.are_wanted(space, tape),
                Keep::New(seen) => seen.insert(tape.to_vec()),
                Keep::Among(wanted) => wanted.contains(tape),
            };
            if is_wanted && self.left > 0 {
                kept.push(tape);
                traces.push(found.trace_of_value[position]);
                (self.left, last) = (self.left - 1, position);
            }
            position += 1;
        })?;
        // Where a unit ends depends on the clock, so the candidates after the last value do not count.
        found.explored = found
            .explored_at
            .get(last)
            .filter(|_| self.left == 0)
            .copied()
            .unwrap_or(found.explored);
        self.fruitless = if traces.is_empty() && matches!(self.keep, Keep::New(_)) {
            self.fruitless + 1
        } else {
            0
        };
        (found.valid, found.tapes.0, found.trace_of_value) =
            (traces.len() as u64, kept.bytes, traces);
        Ok(self.left > 0 && self.fruitless < FRUITLESS_BATCHES)
    }
}

fn size(space: &Space, tape: &[u8]) -> Option<u64> {
    Value::read(space, tape).map(|value| value.size(space))
}

/// Searches under a growing limit on size, until enough values lie within it.
fn smallest(
    searcher: &mut Searcher,
    need: &Need,
    count: u64,
    mut best: Chooser,
) -> Result<Chooser> {
    let (mut most, mut before, mut cost) = (0, 0, Cost::default());
    loop {
        let mut all = Vec::new();
        let add = |found: &mut Found| {
            all.push(found.clone());
            Ok(true)
        };
        let Some(searched) = searcher.run(
            need,
            Goal::Values,
            Some(Limit::Size { most }),
            SMALLEST,
            add,
        )?
        else {
            continue;
        };
        if !searched.is_complete {
            let why = format!(
                "the search for the smallest values of `{}` reached its limit at size {most}",
                searcher.type_name(need)
            );
            let error = searched.stop.unwrap_or(
                Error::new(ErrorKind::Incomplete, why).help("ask for fewer, or narrow the bounds"),
            );
            let Some((kept, _)) = &mut best.ready else {
                return Err(error);
            };
            kept.stop = Some(error);
            return Ok(best);
        }
        let mut sized = Vec::new();
        for found in &all {
            each_tape(found, |tape| {
                sized.push((
                    size(&need.layout.space, tape).unwrap_or(u64::MAX),
                    tape.to_vec(),
                ))
            })?;
        }
        sized.retain(|(size, _)| *size <= most || !searched.is_limited);
        sized.sort_by_key(|(size, _)| *size);
        let (found, is_limited) = (sized.len() as u64, searched.is_limited);
        cost += searched.cost;
        best.keep = Keep::Among(
            sized
                .into_iter()
                .take(count as usize)
                .map(|(_, tape)| tape)
                .collect(),
        );
        best.ready = Some((
            Searched {
                cost,
                valid: found.min(count),
                ..searched
            },
            all,
        ));
        if found >= count || !is_limited {
            return Ok(best);
        }
        // Where a step of one adds few values, longer steps save searches.
        most += if found > 8 && (found - before) * 8 < found || found == before {
            1 + most / 8
        } else {
            1
        };
        before = found;
    }
}
