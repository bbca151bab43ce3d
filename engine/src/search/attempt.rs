//! Runs one search on the workers, and adds up what its batches report.

use super::Searcher;
use super::need::Need;
use super::searched::{Caps, Cost, MAX_CLASSES, Searched, Way};
use crate::found::each_tape;
use repok_harness::own_cpu_seconds;
use repok_model::protocol::{Found, Goal, Remark, Search, Trouble};
use repok_model::shard::Shard;
use repok_model::{ErrorKind, Result};
use std::mem::discriminant;
use std::ops::ControlFlow;

/// A small search, with the tapes of its values if those were its goal.
pub(super) struct Collected {
    pub searched: Searched,
    pub tapes: Vec<Vec<u8>>,
}

/// Why a search was broken off.
enum Interruption {
    /// It has passed a cap, or no more values are wanted.
    Enough,
    Trouble(Trouble),
}

impl Searcher<'_> {
    /// Runs a small search, in ever slower ways until one works. The way of `request` is ignored.
    pub(super) fn collect(
        &mut self,
        need: &Need,
        mut request: Search,
        caps: Caps,
    ) -> Result<Collected> {
        loop {
            self.way(need).apply_to(&mut request);
            if !self.reorders {
                request.shortcuts.orders.clear();
            }
            if let Some(collected) = self.try_collect(need, &request, caps)? {
                return Ok(collected);
            }
        }
    }

    /// Runs a small search once. `None` if its way has failed.
    pub(super) fn try_collect(
        &mut self,
        need: &Need,
        request: &Search,
        caps: Caps,
    ) -> Result<Option<Collected>> {
        let mut tapes = Vec::new();
        let searched = self.attempt(need, request, None, caps, |found| {
            each_tape(found, |tape| tapes.push(tape.to_vec()))?;
            Ok(ControlFlow::Continue(()))
        })?;

        // A search that the time limit cut short must not be taken for one that passed its caps.
        self.context.control.check()?;
        Ok(searched.map(|searched| Collected { searched, tapes }))
    }

    /// Runs a search once, or one shard's slice of it. `None` if its way has failed.
    pub(super) fn attempt(
        &mut self,
        need: &Need,
        request: &Search,
        shard: Option<Shard>,
        caps: Caps,
        mut take: impl FnMut(&mut Found) -> Result<ControlFlow<()>>,
    ) -> Result<Option<Searched>> {
        let started = own_cpu_seconds();
        let cut = self.explorers.cut(request, shard)?;
        let mut searched = Searched {
            way: Way::of(request),
            cut: cut.digest.clone(),
            ..Searched::default()
        };

        let mut remarks = Vec::new();
        let end = self.explorers.explore(request, cut, |segment, mut found| {
            keep_new_remarks(&mut remarks, &mut found);
            if let Some(trouble) = found.trouble.take() {
                return Ok(ControlFlow::Break(Interruption::Trouble(trouble)));
            }

            let flow = take(&mut found)?;
            add_batch(&mut searched, &request.goal, segment, found);
            let is_past_caps =
                searched.cost.explored > caps.explored || searched.valid > caps.valid;
            if is_past_caps || flow.is_break() {
                return Ok(ControlFlow::Break(Interruption::Enough));
            }
            Ok(ControlFlow::Continue(()))
        });
        searched.cost.cpu_seconds += own_cpu_seconds() - started;

        for remark in remarks {
            self.act_on(need, remark, &mut searched);
        }
        match end {
            Ok(ControlFlow::Continue(())) => searched.is_complete = true,
            Ok(ControlFlow::Break(Interruption::Enough)) => {}
            Ok(ControlFlow::Break(Interruption::Trouble(trouble))) => {
                self.fall_back(need, request, trouble)?;
                return Ok(None);
            }
            Err(error) if error.kind == ErrorKind::Incomplete => searched.stop = Some(error),
            Err(error) => return Err(error),
        }

        // A clause may rely on an earlier one, such as a check for cycles, in order to end.
        if searched.diverged > 0 && !request.shortcuts.orders.is_empty() {
            self.stop_reordering(need, "it did not always return");
            return Ok(None);
        }

        // A remark may have shown that this way is wrong, though the search came to its end.
        let was_slowed_down = self.way(need) > searched.way;
        Ok((!was_slowed_down).then_some(searched))
    }
}

/// Keeps the first remark of each kind, and one for each function that reads untracked and for
/// each way in which a value is left out.
fn keep_new_remarks(remarks: &mut Vec<Remark>, found: &mut Found) {
    for remark in found.remarks.drain(..) {
        let is_alike = |earlier: &Remark| match earlier {
            Remark::Untracked { .. } => *earlier == remark,
            Remark::LeftOut { mishap } => matches!(&remark, Remark::LeftOut { mishap: new }
                if discriminant(&new.fault) == discriminant(&mishap.fault)),
            _ => discriminant(earlier) == discriminant(&remark),
        };
        if !remarks.iter().any(is_alike) {
            remarks.push(remark);
        }
    }
}

fn add_batch(searched: &mut Searched, goal: &Goal, segment: u32, found: Found) {
    searched.cost += Cost {
        explored: found.explored,
        cpu_seconds: found.cpu_seconds,
    };
    searched.valid += found.valid;
    searched.diverged += found.diverged;
    searched.read_nodes.extend(found.read_nodes);
    if found.valid > 0 {
        *searched.segments.entry(segment).or_default() += found.valid;
    }

    let answers_are_classes = matches!(goal, Goal::Values | Goal::Count);
    if !answers_are_classes || searched.answers.len() <= MAX_CLASSES {
        searched.answers.extend(found.answers);
    }
}
