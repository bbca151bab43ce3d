//! Chooses a scope when the user gives none, and refuses one that is hopeless.

use crate::search::{Caps, Need, Searcher};
use crate::too_large::too_large;
use repok_model::Result;
use repok_model::space::Space;

/// Without `--scope`, the largest scope is taken at which no search tries more candidates than
/// this, and no routine has more tests.
pub const CHEAP: Caps = Caps {
    explored: 3_000_000,
    valid: 100_000,
};
/// The scope is raised no further than this, however cheap the next would be.
pub const LARGEST_CHOSEN: u32 = 12;

/// A search that is expected to try more candidates is refused, unless it has a time limit.
pub const MAX_CANDIDATES: u64 = 20_000_000_000;
/// A search stops at this many values.
pub const MAX_VALUES: u64 = 200_000_000;
/// An estimate is rough, so it refuses a search only at this many times [`MAX_VALUES`].
const ESTIMATE_MARGIN: f64 = 10.0;

/// The largest scope that is cheap. `needs_at` gives the needs of each routine at a scope.
pub fn choose(
    searcher: &mut Searcher,
    needs_at: impl Fn(u32) -> Result<Vec<Vec<Need>>>,
) -> Result<u32> {
    // A field that stores a length or a height must be able to reach what the bounds allow.
    let mut scope = 1;
    for need in needs_at(1)?.iter().flatten() {
        scope = scope.max(need.layout.findings.largest_bound);
    }

    while scope < LARGEST_CHOSEN {
        // A larger scope can be too large even to lay out.
        let Ok(larger) = needs_at(scope + 1) else {
            break;
        };
        let adds_nothing = spaces(&needs_at(scope)?) == spaces(&larger);
        if adds_nothing || !is_cheap(searcher, &larger)? {
            break;
        }
        scope += 1;
    }
    Ok(scope)
}

/// Fails if the values of one routine would take too long to find, or would give far more than
/// `max_tests`. Estimates are rough, so only what is well past a limit is refused.
pub fn refuse_hopeless(
    searcher: &mut Searcher,
    needs: &[Need],
    scope: u32,
    max_tests: u64,
) -> Result<()> {
    let mut tests = 1.0;
    for need in needs.iter().filter(|need| need.choice.count().is_none()) {
        let estimate = searcher.estimate(need)?;
        // The estimate is of the whole search, and classes may prune nearly all of that.
        if searcher.is_by_class(need) && estimate.explored.is_finite() {
            continue;
        }

        let takes_too_long = if searcher.has_deadline() {
            estimate.explored == f64::INFINITY
        } else {
            estimate.explored > MAX_CANDIDATES as f64
        };
        if takes_too_long || estimate.valid > ESTIMATE_MARGIN * MAX_VALUES as f64 {
            return Err(too_large(format!(
                "scope {scope} is far too large: `{}` has {} candidates to try",
                searcher.type_name(need),
                roughly(estimate.explored),
            )));
        }
        tests *= estimate.valid;
    }

    if tests > 100.0 * max_tests as f64 {
        return Err(too_large(format!(
            "scope {scope} is far too large: one routine would have about {tests:.0e} tests"
        )));
    }
    Ok(())
}

fn spaces(routines: &[Vec<Need>]) -> Vec<&Space> {
    let needs = routines.iter().flatten();
    needs.map(|need| &need.layout.space).collect()
}

fn is_cheap(searcher: &mut Searcher, routines: &[Vec<Need>]) -> Result<bool> {
    for needs in routines {
        let mut tests: u64 = 1;
        for need in needs {
            // A choice of too many values is still cheap if the space has fewer.
            let values = match need.choice.count() {
                Some(count) if count <= CHEAP.valid / tests => count,
                _ => searcher.count(need, CHEAP)?.unwrap_or(u64::MAX),
            };

            tests = tests.saturating_mul(values).max(1);
            if tests > CHEAP.valid {
                return Ok(false);
            }
        }
    }
    Ok(true)
}

fn roughly(count: f64) -> String {
    if count < 1e16 {
        format!("about {count:.0e}")
    } else {
        "more than 1e16".into()
    }
}
