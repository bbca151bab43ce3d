//! Makes sure that the user's shortcuts lose no value, by comparing them with the plain search.
//!
//! A shortcut is a claim about the checker, and a wrong one would drop valid values silently. So
//! each is tried in small spaces, one at a time, and an error names the one at fault.

use super::Searcher;
use super::attempt::Collected;
use super::need::Need;
use super::searched::{Caps, Way};
use repok_model::protocol::{Goal, Search};
use repok_model::shortcuts::{Fact, Shortcuts};
use repok_model::{Error, Result, counted};
use std::collections::{BTreeMap, BTreeSet};

/// A space is used for the check if its plain search has no more candidates than this.
const CANDIDATES: u64 = 100_000;

/// The user is warned if the shortcuts have met fewer values than this.
const FEW_VALUES: u64 = 3;

/// Some shortcuts to try, and what to blame if they lose a value.
struct ShortcutTrial {
    suspect: String,
    shortcuts: Shortcuts,
}

/// Some of the valid values in one order class.
struct OrderClass<'a> {
    first: &'a [u8],
    values: u128,
}

impl Searcher<'_> {
    /// Fails if a declaration loses a value. `--prune-by` is only turned off if it loses a class.
    pub(super) fn check_shortcuts(&mut self, need: &Need) -> Result<()> {
        let declared = &self.plan().subject.shortcuts;
        let has_declarations = need.is_of_subject()
            && (!declared.facts.is_empty()
                || declared.structure.is_some()
                || !declared.parts.is_empty());
        if !has_declarations && !self.is_by_class(need) && need.keys.is_none() {
            return Ok(());
        }

        let mut most_values = 0;
        let mut has_checked_whole_space = false;
        for series in need.samples() {
            for small in series {
                let Some(values) = self.check_once_in(&small)? else {
                    break;
                };
                most_values = most_values.max(values);
                has_checked_whole_space |= small.layout.space == need.layout.space;
            }
        }
        if has_checked_whole_space {
            return Ok(());
        }

        let ty = self.type_name(need);
        let check = format!("the shortcuts of `{ty}` against the plain search");
        if most_values < FEW_VALUES {
            self.warn_once(
                &format!("small scopes have too few values to check {check}"),
                "; a wrong one would lose values unnoticed",
            );
        } else if has_declarations && self.is_news(&check) {
            let values = counted(most_values, "value");
            let text = format!("{check} at small scopes, of up to {values}");
            self.context.status("Checked", &text);
        }
        Ok(())
    }

    /// Whether these orders of the clauses give the same values as the written ones, in every space
    /// in which that can be afforded.
    pub(super) fn keeps_values(&mut self, need: &Need, orders: &[Vec<u8>]) -> Result<bool> {
        let caps = Caps::candidates(CANDIDATES / 4);
        for series in need.samples() {
            for small in series {
                let mut shortcuts = self.free_shortcuts(&small)?;
                let written = self.collect_with(&small, Goal::Values, shortcuts.clone(), caps)?;
                shortcuts.orders = orders.to_vec();
                let reordered = self.collect_with(&small, Goal::Values, shortcuts, caps)?;
                if !written.searched.is_complete || !reordered.searched.is_complete {
                    break;
                }

                if as_set(written.tapes) != as_set(reordered.tapes) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn check_once_in(&mut self, small: &Need) -> Result<Option<u64>> {
        let key = small.key();
        if let Some(&values) = self.shortcut_checks.get(&key) {
            return Ok(values);
        }

        let values = self.check_in(small)?;
        self.shortcut_checks.insert(key, values);
        Ok(values)
    }

    /// Checks every shortcut in a small space. Gives the number of its values, or `None` if some
    /// search of it takes too long.
    fn check_in(&mut self, small: &Need) -> Result<Option<u64>> {
        let caps = Caps::candidates(CANDIDATES);
        let plain = self.collect_with(small, Goal::Values, Shortcuts::default(), caps)?;
        if !plain.searched.is_complete {
            return Ok(None);
        }

        let mut trials = self.trials_of_facts(small)?;
        if small.is_of_subject() {
            let Some(more) = self.trials_of_structure_and_parts(small)? else {
                return Ok(None);
            };
            trials.extend(more);
        }
        for trial in trials {
            self.run_trial(small, trial, &plain.tapes)?;
        }

        self.check_keys(small, &plain.tapes)?;
        self.check_classes(small)?;
        Ok(Some(plain.searched.valid))
    }

    /// Fails if a fact is false of some valid value. A true fact can still lose values, if a field
    /// is computed from one that depends on it, so each trial adds one more fact to the search.
    fn trials_of_facts(&mut self, small: &Need) -> Result<Vec<ShortcutTrial>> {
        let (facts, declarations) = self.facts_with_declarations(small)?;
        if declarations.is_empty() {
            return Ok(Vec::new());
        }
        let declared = &self.plan().subject.shortcuts.facts;
        let text_of = |fact: usize| &declared[declarations[fact]].text;

        let verified = self.collect_with(small, Goal::Facts, only(&facts), Caps::NONE)?;
        if let Some(found) = verified.searched.contradiction {
            let suspect = format!("the fact `{}`", text_of(found.fact));
            return Err(self.contradiction(small, &suspect, &found.value));
        }

        let trial = |last: usize| ShortcutTrial {
            suspect: format!(
                "the fact `{}` holds of whole values, but computing it when the checker reads it",
                text_of(last)
            ),
            shortcuts: only(&facts[..=last]),
        };
        Ok((0..facts.len()).map(trial).collect())
    }

    /// A trial of the tight bounds, and one for each further part. `None` if working those out
    /// takes too long.
    fn trials_of_structure_and_parts(
        &mut self,
        small: &Need,
    ) -> Result<Option<Vec<ShortcutTrial>>> {
        let plan = self.plan();
        let caps = Caps::candidates(20 * CANDIDATES);
        let facts = self.facts(small)?;
        let mut trials = Vec::new();

        if let Some(structure) = &plan.settings.structure {
            let Some(found) = self.search_tight_bounds(small, caps)? else {
                return Ok(None);
            };
            trials.push(ShortcutTrial {
                suspect: format!("--structure `{structure}`"),
                shortcuts: Shortcuts {
                    bounds: Some(found.stored.bounds),
                    ..only(&facts)
                },
            });
        }

        let Some(found) = self.search_parts(small, caps)? else {
            return Ok(None);
        };
        for (last, part) in plan.subject.shortcuts.parts.iter().enumerate() {
            trials.push(ShortcutTrial {
                suspect: format!(
                    "the part `{}`, or that it shares no object with the others,",
                    part.text
                ),
                shortcuts: Shortcuts {
                    parts: found.parts[..=last].to_vec(),
                    ..only(&facts)
                },
            });
        }
        Ok(Some(trials))
    }

    /// Fails with the smallest of the `expected` values that the trial's shortcuts lose.
    fn run_trial(
        &mut self,
        small: &Need,
        trial: ShortcutTrial,
        expected: &[Vec<u8>],
    ) -> Result<()> {
        let found = self.collect_with(small, Goal::Values, trial.shortcuts, Caps::NONE)?;
        let found = as_set(found.tapes);

        let lost = expected.iter().filter(|tape| !found.contains(*tape));
        match lost.min_by_key(|tape| tape.len()) {
            Some(tape) => Err(self.contradiction(small, &trial.suspect, &small.show(tape))),
            None => Ok(()),
        }
    }

    /// A checker that only compares keys accepts either all the values of an order class, or none.
    fn check_keys(&self, small: &Need, values: &[Vec<u8>]) -> Result<()> {
        let Some(keys) = &small.keys else {
            return Ok(());
        };
        let space = &small.layout.space;

        let mut classes = BTreeMap::new();
        for tape in values {
            let class = classes
                .entry(keys.ranked(space, tape))
                .or_insert(OrderClass {
                    first: tape,
                    values: 0,
                });
            class.values += 1;
        }

        for class in classes.into_values() {
            let size = keys.class_size(space, class.first);
            if size.is_some_and(|size| class.values < size) {
                let message = format!(
                    "--prune-by order contradicts {}, which does more with keys than compare \
                     them: it accepts\n    {}\n  and rejects that with other keys in the same \
                     order",
                    self.checker_name(small),
                    small.show(class.first)
                );
                return Err(Error::usage(message).help(
                    "bound the keys to values that the checker treats alike, or name fewer with \
                     --keys",
                ));
            }
        }
        Ok(())
    }

    /// Turns `--prune-by` off if it finds other classes than the whole search does.
    fn check_classes(&mut self, small: &Need) -> Result<()> {
        if !self.is_by_class(small) || self.way(small) == Way::Unpruned {
            return Ok(());
        }

        let whole = Search {
            branches: self.branches(small)?,
            ..small.plain_search(Way::Resume, Goal::Count)
        };
        let by_class = Search {
            by_class: true,
            ..whole.clone()
        };
        let expected = self.collect(small, whole, Caps::NONE)?.searched.answers;
        let found = self.collect(small, by_class, Caps::NONE)?.searched.answers;

        if found != expected {
            self.trusts_classes = false;
            self.warn_once(
                "--prune-by is off, because at a small scope it lost a class",
                "; it reads something that is not tracked",
            );
        }
        Ok(())
    }

    fn collect_with(
        &mut self,
        small: &Need,
        goal: Goal,
        shortcuts: Shortcuts,
        caps: Caps,
    ) -> Result<Collected> {
        let search = Search {
            shortcuts,
            ..small.plain_search(Way::Resume, goal)
        };
        self.collect(small, search, caps)
    }

    fn contradiction(&self, small: &Need, suspect: &str, value: &str) -> Error {
        let checker = self.checker_name(small);
        let message = format!("{suspect} contradicts {checker}, which accepts\n    {value}");
        Error::usage(message).help(
            "a declaration may only say what the checker implies, and a field cannot be computed \
             from itself, even through another",
        )
    }
}

/// These facts, and no other shortcut.
fn only(facts: &[Fact]) -> Shortcuts {
    Shortcuts {
        facts: facts.to_vec(),
        ..Shortcuts::default()
    }
}

fn as_set(tapes: Vec<Vec<u8>>) -> BTreeSet<Vec<u8>> {
    tapes.into_iter().collect()
}
