//! Puts into words what the totals of one comparison show.
//!
//! A reduced suite kills no mutant that the full one does not, so equal counts of kills mean equal sets.

use super::{Kind, Line};
use repok_model::{counted, grouped};

const CAVEAT: &str =
    "It was picked with the mutants in view, so its score says little about other faults.";

/// The full suite and the reduced ones, from the smallest. `None` unless both kinds were scored.
fn split(totals: &[Line]) -> Option<(&Line, &[Line])> {
    let (full, reduced) = totals.split_first()?;
    (full.kind == Kind::Whole && !reduced.is_empty()).then_some((full, reduced))
}

/// The criteria whose rows would say nothing of the code. Most do so on a type that has no checker.
#[derive(Default)]
pub(super) struct Folded {
    /// Those that put all tests of a routine in one class.
    blind: Vec<String>,
    /// Those that keep all the tests.
    idle: Vec<String>,
    /// Joined criteria that give what one of their parts gives.
    repeating: Vec<String>,
}

impl Folded {
    pub(super) fn find(totals: &[Line], routines: usize) -> Folded {
        let mut folded = Folded::default();
        let Some((full, reduced)) = split(totals) else {
            return folded;
        };

        // Only `run` tries criteria unasked. Whoever has chosen one wants to see its row.
        if reduced.iter().all(|suite| suite.kind != Kind::Recommended) {
            return folded;
        }

        for suite in reduced {
            let Some(classes) = suite.classes else {
                continue;
            };
            if classes <= routines as u64 && suite.tests == classes {
                folded.blind.push(suite.suite.clone());
            } else if suite.tests == full.tests {
                folded.idle.push(suite.suite.clone());
            } else if reduced.iter().any(|part| repeats(suite, part)) {
                folded.repeating.push(suite.suite.clone());
            }
        }
        folded
    }

    pub(super) fn has(&self, suite: &str) -> bool {
        self.blind
            .iter()
            .chain(&self.idle)
            .chain(&self.repeating)
            .any(|name| name == suite)
    }

    pub(super) fn sentence(&self) -> Option<String> {
        let clauses = [
            clause(&self.blind, "tell", "no tests apart"),
            clause(&self.idle, "keep", "every test"),
            clause(&self.repeating, "repeat", "a simpler criterion"),
        ];
        let clauses: Vec<String> = clauses.into_iter().flatten().collect();
        (!clauses.is_empty()).then(|| format!("Not shown: {}.", clauses.join("; ")))
    }
}

/// Joining only splits classes, so with as many of them as a part has, they are the part's.
fn repeats(joined: &Line, part: &Line) -> bool {
    let is_part =
        joined.suite != part.suite && joined.suite.split('+').any(|name| name == part.suite);
    is_part
        && joined.classes == part.classes
        && joined.tests == part.tests
        && joined.killed == part.killed
}

/// As in "`a`, `b` and `c` keep every test".
fn clause(suites: &[String], verb: &str, object: &str) -> Option<String> {
    let names: Vec<String> = suites.iter().map(|name| format!("`{name}`")).collect();
    Some(match names.split_last()? {
        (only, []) => format!("{only} {verb}s {object}"),
        (last, others) => format!("{} and {last} {verb} {object}", others.join(", ")),
    })
}

#[derive(Default)]
pub(super) struct Concluded {
    pub(super) best: Option<String>,
    pub(super) recommended: Option<String>,
    pub(super) text: Option<String>,
}

impl Concluded {
    pub(super) fn unfinished(totals: &[Line]) -> Concluded {
        let text =
            "These scores are only a part, since the command has not ended. No suite is advised.";
        Concluded {
            text: split(totals).map(|_| text.into()),
            ..Concluded::default()
        }
    }

    pub(super) fn draw(totals: &[Line], folded: &Folded) -> Concluded {
        let Some((full, reduced)) = split(totals) else {
            return Concluded::default();
        };
        let lossless = || reduced.iter().filter(|suite| suite.killed == full.killed);

        // A suite that was picked by its kills loses nothing by construction, so it wins only if no smaller
        // one than the full suite does.
        let best = lossless()
            .min_by_key(|suite| (suite.tests == full.tests, suite.kind != Kind::Criterion));
        let recommended = lossless().find(|suite| suite.kind == Kind::Recommended);

        let text = match (recommended, best) {
            (Some(recommended), _) => {
                let rival =
                    best.filter(|best| best.kind == Kind::Criterion && !folded.has(&best.suite));
                recommendation(full, recommended, rival)
            }
            _ if full.killed == 0 => {
                "The full suite kills no mutant, so the suites cannot be compared.".into()
            }
            (None, Some(best)) => {
                let text = format!(
                    "Smallest suite that lost nothing: `{}`, with {}.",
                    best.suite,
                    share(best, full)
                );
                if best.kind == Kind::Criterion {
                    text
                } else {
                    format!("{text}\n{CAVEAT}")
                }
            }
            (None, None) => closest(full, reduced),
        };
        Concluded {
            best: best.map(|best| best.suite.clone()),
            recommended: recommended.map(|recommended| recommended.suite.clone()),
            text: Some(text),
        }
    }
}

/// `rival` is the smallest suite that lost nothing without a look at the mutants.
fn recommendation(full: &Line, recommended: &Line, rival: Option<&Line>) -> String {
    let name = &recommended.suite;
    let share = share(recommended, full);
    if full.killed == 0 {
        return format!(
            "`{name}` keeps every branch of `{}` with {share}. No suite kills a mutant.",
            full.suite
        );
    }

    let mut text = format!(
        "`{name}` keeps every kill and every branch of `{}` with {share}.\n{CAVEAT}",
        full.suite
    );
    if let Some(rival) = rival {
        let tests = counted(rival.tests, "test");
        text += &format!(
            "\nSmallest suite that lost nothing without seeing them: `{}`, with {tests}.",
            rival.suite
        );
    }
    text
}

fn closest(full: &Line, reduced: &[Line]) -> String {
    let lost_by = |suite: &Line| full.killed.abs_diff(suite.killed);
    let closest = reduced
        .iter()
        .min_by_key(|suite| lost_by(suite))
        .unwrap_or(full);
    format!(
        "Smallest suite that lost nothing: `{}`. The closest other is `{}`, with {} and {} lost.",
        full.suite,
        closest.suite,
        counted(closest.tests, "test"),
        counted(lost_by(closest), "kill")
    )
}

/// As in "12 of 465 tests".
fn share(suite: &Line, full: &Line) -> String {
    format!(
        "{} of {}",
        grouped(suite.tests),
        counted(full.tests, "test")
    )
}
