//! Chooses the order in which a checker's clauses run.
//!
//! Orders are compared by their candidates on small spaces, and not by a clock, so every run chooses the same.

use super::{Cost, Need, Searcher, Way, plain};
use repok_generator::layout::scaled;
use repok_harness::Explorers;
use repok_model::Result;
use repok_model::protocol::{Goal, Search};
use repok_model::shortcuts::Shortcuts;
use std::ops::{ControlFlow, RangeInclusive};

/// Orders are tried from this size up, for as long as the best takes no more candidates than this share of those
/// that the whole search is expected to.
const FIRST_SIZE: u32 = 3;
const LAST_SIZE: u32 = 12;
const SHARE: f64 = 5000.0;
const CANDIDATES: RangeInclusive<u64> = 3000..=30_000;

type Orders = Vec<Vec<u8>>;

/// What a search that ran to its end found.
#[derive(Clone, Copy)]
struct Trial {
    explored: u64,
    valid: u64,
}

impl Searcher<'_> {
    /// Moves one clause at a time, while that helps. Empty if the written order is as good as any that was tried.
    pub(super) fn choose_orders(&mut self, need: &Need) -> Result<(Orders, Cost)> {
        let clauses = self.probed.conjunctions.clauses(&self.probed.program.patch);
        let written: Orders = clauses
            .iter()
            .map(|own| (0..own.len() as u8).collect())
            .collect();
        let (mut best, mut cost, mut last) = (written.clone(), Cost::default(), None);
        if moves(&written).is_empty() || self.ways[need.input] == Way::Unpruned {
            self.say_once(
                "Keeping",
                format!(
                    "the order of {}: it has no clauses that can be moved",
                    self.checker_name(need)
                ),
            );
            return Ok((Vec::new(), cost));
        }
        let most =
            ((self.estimate(need)?.0 / SHARE) as u64).clamp(*CANDIDATES.start(), *CANDIDATES.end());
        for small in (FIRST_SIZE..=LAST_SIZE).map(|size| need.reduced(scaled, size)) {
            let is_new = last.replace(small.key()) != Some(small.key());
            let Some(mut least) = is_new
                .then(|| self.try_order(&small, &best, most, &mut cost))
                .transpose()?
                .flatten()
            else {
                break;
            };
            let (mut untried, mut tried) = (moves(&best), vec![best.clone()]);
            while let Some(orders) = untried.pop() {
                tried.push(orders.clone());
                let trial =
                    self.try_order(&small, &orders, least.explored.saturating_sub(1), &mut cost)?;
                if let Some(trial) =
                    trial.filter(|trial| trial.valid == least.valid && trial.valid > 0)
                {
                    (least, untried) = (trial, moves(&orders));
                    untried.retain(|orders| !tried.contains(orders));
                    best = orders;
                }
            }
        }
        if best == written {
            self.say_once(
                "Keeping",
                format!(
                    "the order of {}: none that was tried is better",
                    self.checker_name(need)
                ),
            );
            return Ok((Vec::new(), cost));
        }
        if !self.keeps_values(need, &best)? {
            self.stop_reordering(need, "it gave other values");
        }
        if !self.reorders {
            return Ok((Vec::new(), cost));
        }
        for (order, clauses) in best
            .iter()
            .zip(clauses)
            .filter(|(order, _)| !order.is_sorted())
        {
            let lines: String = order
                .iter()
                .map(|&clause| format!("\n               {}", clauses[usize::from(clause)]))
                .collect();
            self.say_once(
                "Reordered",
                format!("the clauses of {} as:{lines}", self.checker_name(need)),
            );
        }
        Ok((best, cost))
    }

    /// `None` if the order takes more than `most` candidates, or cannot be run.
    fn try_order(
        &mut self,
        small: &Need,
        orders: &Orders,
        most: u64,
        cost: &mut Cost,
    ) -> Result<Option<Trial>> {
        let shortcuts = Shortcuts {
            orders: orders.clone(),
            facts: self.facts(small)?.0,
            ..Shortcuts::default()
        };
        let request = Search {
            shortcuts,
            ..plain(
                small,
                &small.layout.space,
                self.ways[small.input],
                Goal::Trial,
            )
        };
        let mut trial = Trial {
            explored: 0,
            valid: 0,
        };
        let whole = self.explorers.cut(&request, None)?;
        let end = self.explorers.explore(&request, whole, |_, found| {
            (trial.explored, trial.valid) =
                (trial.explored + found.explored, trial.valid + found.valid);
            cost.cpu_seconds += found.cpu_seconds;
            let has_failed = found.trouble.is_some() || found.diverged > 0 || trial.explored > most;
            Ok(if has_failed {
                ControlFlow::Break(found.trouble.is_some())
            } else {
                ControlFlow::Continue(())
            })
        })?;
        cost.explored += trial.explored.min(most);
        if end == ControlFlow::Break(true) {
            self.explorers =
                Explorers::start(&self.probed.program.executable, &self.context.control)?;
        }
        Ok(end.is_continue().then_some(trial))
    }

    pub(super) fn stop_reordering(&mut self, need: &Need, why: &str) {
        self.reorders = false;
        self.say_once(
            "Keeping",
            format!(
                "the order of {}: in another, {why}",
                self.checker_name(need)
            ),
        );
    }
}

/// Each way to put one clause elsewhere in its conjunction.
fn moves(orders: &Orders) -> Vec<Orders> {
    let mut all = Vec::new();
    for (conjunction, order) in orders.iter().enumerate() {
        let pairs = (0..order.len()).flat_map(|from| (0..order.len()).map(move |to| (from, to)));
        for (from, to) in pairs.filter(|&(from, to)| to != from && to != from + 1) {
            let mut moved = orders.clone();
            let clause = moved[conjunction].remove(from);
            moved[conjunction].insert(to, clause);
            all.push(moved);
        }
    }
    all
}
