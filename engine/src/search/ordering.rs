//! Chooses the order in which the clauses of a checker run, for `--reorder`.
//!
//! In `a && b`, the clause that rejects most candidates from the fewest reads should come first.
//! The search for such an order is a hill climb: it moves one clause at a time, for as long as that
//! helps, in ever larger spaces. Orders are compared by their candidates and not by a clock, so
//! every run chooses the same.

use super::Searcher;
use super::need::Need;
use super::searched::{Cost, Way};
use repok_generator::layout::scaled;
use repok_model::Result;
use repok_model::protocol::Goal;
use std::ops::{ControlFlow, RangeInclusive};

/// The sizes of the spaces in which orders are tried.
const SIZES: RangeInclusive<u32> = 3..=12;

/// A trial may take one candidate for each this many of the whole search, within [`TRIAL_LIMITS`].
const CANDIDATES_PER_TRIED: f64 = 5000.0;
const TRIAL_LIMITS: RangeInclusive<u64> = 3000..=30_000;

/// For each conjunction, the positions of its clauses in the order in which they run.
type Orders = Vec<Vec<u8>>;

/// What a search in some order found.
#[derive(Clone, Copy, Default)]
struct OrderTrial {
    explored: u64,
    valid: u64,
}

#[derive(PartialEq)]
enum Failure {
    /// It took too many candidates, or the checker did not return on one.
    TooSlow,
    /// The workers may be in any state.
    Trouble,
}

impl Searcher<'_> {
    /// The best orders that were found, or none if the written ones are as good. What the trials
    /// take is added to `cost`.
    pub(super) fn choose_orders(&mut self, need: &Need, cost: &mut Cost) -> Result<Orders> {
        let conjunctions = self.probed.conjunctions.clauses(&self.probed.program.patch);
        let written: Orders = conjunctions
            .iter()
            .map(|clauses| (0..clauses.len() as u8).collect())
            .collect();
        if moves(&written).is_empty() || self.way(need) == Way::Unpruned {
            self.keep_written_order(need, "it has no clauses that can be moved");
            return Ok(Orders::new());
        }

        let best = self.climb_through_sizes(need, written.clone(), cost)?;
        if best == written {
            self.keep_written_order(need, "none that was tried is better");
            return Ok(Orders::new());
        }

        if !self.keeps_values(need, &best)? {
            self.stop_reordering(need, "it gave other values");
        }
        // That check also gives up on reordering if one of its searches fails.
        if !self.reorders {
            return Ok(Orders::new());
        }

        for (order, clauses) in best.iter().zip(conjunctions) {
            if !order.is_sorted() {
                let mut text = format!("the clauses of {} as:", self.checker_name(need));
                for &clause in order {
                    text += &format!("\n               {}", clauses[usize::from(clause)]);
                }
                self.say_once("Reordered", &text);
            }
        }
        Ok(best)
    }

    /// Goes back to the written order for good, because another has gone wrong.
    pub(super) fn stop_reordering(&mut self, need: &Need, what_happened: &str) {
        self.reorders = false;
        self.keep_written_order(need, &format!("in another, {what_happened}"));
    }

    fn keep_written_order(&mut self, need: &Need, why: &str) {
        let text = format!("the order of {}: {why}", self.checker_name(need));
        self.say_once("Keeping", &text);
    }

    /// Improves the orders in each size in turn, until even the best takes too many candidates.
    fn climb_through_sizes(
        &mut self,
        need: &Need,
        mut best: Orders,
        cost: &mut Cost,
    ) -> Result<Orders> {
        let share = (self.estimate(need)?.explored / CANDIDATES_PER_TRIED) as u64;
        let most = share.clamp(*TRIAL_LIMITS.start(), *TRIAL_LIMITS.end());

        let mut last_space = None;
        for size in SIZES {
            let small = need.reduced(scaled, size);
            let space = Some(small.key());
            if space == last_space {
                break;
            }
            last_space = space;

            let Some(to_beat) = self.try_orders(&small, &best, most, cost)? else {
                break;
            };
            best = self.climb(&small, best, to_beat, cost)?;
        }
        Ok(best)
    }

    /// Takes any move that finds as many values from fewer candidates, until there is none.
    fn climb(
        &mut self,
        small: &Need,
        mut best: Orders,
        mut to_beat: OrderTrial,
        cost: &mut Cost,
    ) -> Result<Orders> {
        let mut tried = vec![best.clone()];
        let mut untried = moves(&best);
        while let Some(orders) = untried.pop() {
            tried.push(orders.clone());

            let fewer = to_beat.explored.saturating_sub(1);
            if let Some(trial) = self.try_orders(small, &orders, fewer, cost)?
                && trial.valid == to_beat.valid
                && trial.valid > 0
            {
                untried = moves(&orders);
                untried.retain(|orders| !tried.contains(orders));
                to_beat = trial;
                best = orders;
            }
        }
        Ok(best)
    }

    /// `None` if the search takes more than `most` candidates in these orders, or fails in them.
    fn try_orders(
        &mut self,
        small: &Need,
        orders: &Orders,
        most: u64,
        cost: &mut Cost,
    ) -> Result<Option<OrderTrial>> {
        let mut request = small.plain_search(self.way(small), Goal::Trial);
        request.shortcuts.orders = orders.clone();
        request.shortcuts.facts = self.facts(small)?;

        let mut trial = OrderTrial::default();
        let whole = self.explorers.cut(&request, None)?;
        let end = self.explorers.explore(&request, whole, |_, found| {
            trial.explored += found.explored;
            trial.valid += found.valid;
            cost.cpu_seconds += found.cpu_seconds;

            Ok(if found.trouble.is_some() {
                ControlFlow::Break(Failure::Trouble)
            } else if found.diverged > 0 || trial.explored > most {
                ControlFlow::Break(Failure::TooSlow)
            } else {
                ControlFlow::Continue(())
            })
        })?;

        // How far a trial overshoots depends on the clock, so that part is not counted.
        cost.explored += trial.explored.min(most);
        if end == ControlFlow::Break(Failure::Trouble) {
            self.restart_workers()?;
        }
        Ok(end.is_continue().then_some(trial))
    }
}

/// Each way to put one clause elsewhere in its conjunction.
fn moves(orders: &Orders) -> Vec<Orders> {
    let mut moves = Vec::new();
    for (conjunction, order) in orders.iter().enumerate() {
        for from in 0..order.len() {
            // Moving a clause one on is the same as moving the next one back.
            for to in (0..order.len()).filter(|&to| to != from && to != from + 1) {
                let mut moved = orders.clone();
                let clause = moved[conjunction].remove(from);
                moved[conjunction].insert(to, clause);
                moves.push(moved);
            }
        }
    }
    moves
}
