//! Estimates the size of a search from a few random descents of its tree, after Knuth.
//!
//! A plain descent nearly always ends at an early rejection. This one tries several alternatives at each
//! choice, counts those that end there, and goes on through one that does not.

use super::{Answer, Search};
use crate::rng::Rng;

const DESCENTS: u32 = 48;
/// The most alternatives tried at one choice.
const SAMPLE: u64 = 24;
/// No search this large can finish, so a descent stops on reaching it.
const HOPELESS: f64 = 1e18;

#[derive(Default)]
pub(crate) struct Estimate {
    pub(crate) explored: f64,
    pub(crate) valid: f64,
}

pub(crate) fn estimate(search: &mut Search) -> Estimate {
    let mut total = Estimate::default();
    let mut rng = Rng(0);
    for _ in 0..DESCENTS {
        if total.explored < HOPELESS {
            descend(search, &mut rng, &mut total);
        }
    }
    Estimate { explored: total.explored / f64::from(DESCENTS), valid: total.valid / f64::from(DESCENTS) }
}

fn descend(search: &mut Search, rng: &mut Rng, total: &mut Estimate) {
    search.candidate.truncate(0);
    let answer = search.judge_afresh();
    if search.candidate.depth() == 0 {
        return total.count(answer, 1.0);
    }
    let mut weight = 1.0;
    for depth in 0.. {
        let first = search.candidate.first_alternative(depth);
        let alternatives = search.candidate.alternatives(depth) - first;
        let tried = alternatives.min(SAMPLE);
        weight *= alternatives as f64 / tried as f64;
        let mut deeper = Vec::new();
        for n in 0..tried {
            let alternative = if tried == alternatives { n } else { rng.below(alternatives) };
            match search.take(depth, first + alternative) {
                Some(_) if search.candidate.depth() > depth + 1 => deeper.push(alternative),
                Some(answer) => total.count(answer, weight),
                None => {}
            }
        }
        if deeper.is_empty() {
            return;
        }
        weight *= deeper.len() as f64;
        if weight > HOPELESS {
            return total.count(Answer::Rejected, weight);
        }
        search.take(depth, first + deeper[rng.below(deeper.len() as u64) as usize]);
        if search.candidate.depth() <= depth + 1 {
            return; // The checker is not deterministic.
        }
    }
}

impl Estimate {
    fn count(&mut self, answer: Answer, weight: f64) {
        self.explored += if answer == Answer::Impossible { 0.0 } else { weight };
        self.valid += if answer == Answer::Accepted { weight } else { 0.0 };
    }
}
