//! Makes sure, on small spaces like the one to be searched, that the search loses nothing.
//!
//! Pruning is compared with trying every candidate, and the user's shortcuts with the pruned search.

use super::{Caps, Need, Searcher, Way, plain, shown};
use repok_generator::layout::{Layout, shrunk, with_scalars};
use repok_model::protocol::{Goal, Search};
use repok_model::shortcuts::Shortcuts;
use repok_model::space::Space;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result, counted};
use std::collections::{BTreeMap, BTreeSet};

/// Pruning is checked up to this size, and the shortcuts up to the next, while the search that they are compared
/// with stays under this many candidates.
const PRUNING_SIZE: u32 = 4;
const SHORTCUTS_SIZE: u32 = 6;
const CANDIDATES: u64 = 100_000;
/// The user is told if the check of the pruning does not get this far.
const USUAL_SIZE: u32 = 3;
/// The user is warned if the shortcuts have met fewer values than this.
const FEW_VALUES: u64 = 3;

impl Need {
    /// The same values in a small space.
    pub(super) fn reduced(&self, reduce: fn(&Space, u32) -> Space, size: u32) -> Need {
        let small = |need: &Option<Need>| need.as_ref().map(|need| need.reduced(reduce, size));
        Need {
            layout: Layout {
                space: reduce(&self.layout.space, size),
                ..self.layout.clone()
            },
            choice: repok_generator::choices::Choice::All,
            shard: None,
            watcher: self
                .watcher
                .as_ref()
                .map(|(routine, others)| (*routine, others.iter().map(small).collect())),
            ..self.clone()
        }
    }

    /// Series of ever larger spaces: with few scalars, with scalars from all over their bounds, and the whole one.
    fn samples(&self) -> [Vec<Need>; 3] {
        let series = |reduce, most| (1..=most).map(|size| self.reduced(reduce, size)).collect();
        [
            series(shrunk, SHORTCUTS_SIZE),
            series(with_scalars, PRUNING_SIZE),
            series(|space, _| space.clone(), 1),
        ]
    }
}

impl Searcher<'_> {
    pub(super) fn self_check(&mut self, need: &Need) -> Result<()> {
        if self.probed.program.plan.subject.inputs[need.input]
            .checkers
            .is_empty()
        {
            return Ok(());
        }
        let _step = self.context.step(
            "Checking",
            &format!("the search for `{}`", self.type_name(need)),
        );
        self.check_pruning(need)?;
        let declared = &self.probed.program.plan.subject.shortcuts;
        let has_declarations = need.input == 0
            && (!declared.facts.is_empty()
                || declared.structure.is_some()
                || !declared.parts.is_empty());
        if !has_declarations && !self.is_by_class(need) && need.keys.is_none() {
            return Ok(());
        }
        let (mut values, mut is_whole) = (0, false);
        for series in need.samples() {
            for small in series {
                if !self.trusted.contains_key(&small.key()) {
                    let checked = self.check_shortcuts(&small)?;
                    self.trusted.insert(small.key(), checked);
                }
                let Some(count) = self.trusted[&small.key()] else {
                    break;
                };
                (values, is_whole) = (
                    values.max(count),
                    is_whole || small.layout.space == need.layout.space,
                );
            }
        }
        let text = format!(
            "the shortcuts of `{}` against the plain search",
            self.type_name(need)
        );
        if values < FEW_VALUES && !is_whole {
            self.warn_once(
                format!("small scopes have too few values to check {text}"),
                "; a wrong one would lose values unnoticed",
            );
        } else if has_declarations && !is_whole && self.said.insert(text.clone()) {
            self.context.status(
                "Checked",
                &format!(
                    "{text} at small scopes, of up to {}",
                    counted(values, "value")
                ),
            );
        }
        Ok(())
    }

    /// Whether an order of the clauses gives the values that the written one does, wherever that can be afforded.
    pub(super) fn keeps_values(&mut self, need: &Need, orders: &[Vec<u8>]) -> Result<bool> {
        for series in need.samples() {
            for small in series {
                let written = Search {
                    shortcuts: self.declared(&small)?,
                    ..plain(&small, &small.layout.space, Way::Resume, Goal::Values)
                };
                let shortcuts = Shortcuts {
                    orders: orders.to_vec(),
                    ..written.shortcuts.clone()
                };
                let caps = Caps {
                    explored: CANDIDATES / 4,
                    ..Caps::NONE
                };
                let (own, other) = (
                    self.finish(&small, written.clone(), caps)?,
                    self.finish(
                        &small,
                        Search {
                            shortcuts,
                            ..written
                        },
                        caps,
                    )?,
                );
                if !own.0.is_complete || !other.0.is_complete {
                    break;
                }
                if BTreeSet::from_iter(own.1) != BTreeSet::from_iter(other.1) {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    fn check_pruning(&mut self, need: &Need) -> Result<()> {
        for size in 1..=PRUNING_SIZE {
            let small = shrunk(&need.layout.space, size);
            let key = (need.input, small.to_bytes());
            if self.ways[need.input] != Way::Unpruned && !self.checked.contains_key(&key) {
                let is_affordable = self.compare(need, &small, size)?;
                self.checked.insert(key.clone(), is_affordable);
            }
            if self.checked.get(&key) == Some(&false) {
                let text = format!(
                    "the pruning of `{}` against trying every candidate",
                    self.type_name(need)
                );
                if size == 1 {
                    self.warn_once(format!("no scope is small enough to check {text}"), "");
                } else if size <= USUAL_SIZE && self.said.insert(text.clone()) {
                    self.context
                        .status("Checked", &format!("{text} only up to scope {}", size - 1));
                }
                break;
            }
        }
        Ok(())
    }

    /// Slows an input down until it finds the values that trying every candidate does. False if those are too many.
    fn compare(&mut self, need: &Need, space: &Space, size: u32) -> Result<bool> {
        let every = plain(need, space, Way::Unpruned, Goal::Count);
        match self.explorers.estimate(&every, super::NARROW)? {
            Ok((0.0, _)) => return Ok(true),
            Ok((explored, _)) if explored < CANDIDATES as f64 => {}
            Ok(_) => return Ok(false),
            Err(trouble) => self.fall_back(need, &every, trouble)?,
        }
        let Some(expected) = self.all_values(need, space, Way::Unpruned)? else {
            return Ok(false);
        };
        while self.ways[need.input] != Way::Unpruned {
            let way = self.ways[need.input];
            match self.all_values(need, space, way)? {
                Some(found) if found == expected => break,
                _ if self.ways[need.input] != way => {}
                _ => self.slow_down(
                    need,
                    way,
                    &format!("at scope {size} it gave other values than trying every candidate"),
                ),
            }
        }
        Ok(true)
    }

    /// Sorted, so that a value which is found twice shows.
    fn all_values(&mut self, need: &Need, space: &Space, way: Way) -> Result<Option<Vec<Vec<u8>>>> {
        let caps = Caps {
            explored: 2 * CANDIDATES,
            ..Caps::NONE
        };
        let found = self.collect(need, &plain(need, space, way, Goal::Values), caps)?;
        Ok(found
            .filter(|(searched, _)| searched.is_complete)
            .map(|(_, mut tapes)| {
                tapes.sort_unstable();
                tapes
            }))
    }

    /// Tries each shortcut by itself on a small need. Gives its values, unless their search takes too long.
    fn check_shortcuts(&mut self, small: &Need) -> Result<Option<u64>> {
        let search = |goal, shortcuts| Search {
            shortcuts,
            ..plain(small, &small.layout.space, Way::Resume, goal)
        };
        let caps = Caps {
            explored: CANDIDATES,
            ..Caps::NONE
        };
        let (reference, expected) =
            self.finish(small, search(Goal::Values, Shortcuts::default()), caps)?;
        if !reference.is_complete {
            return Ok(None);
        }
        let (checker, declared) = (
            self.checker_name(small),
            &self.probed.program.plan.subject.shortcuts,
        );
        let contradiction = |what: &str, value: &str| {
            Error::usage(format!("{what} contradicts {checker}, which accepts\n    {value}"))
                .help("a declaration may only say what the checker implies, and a field cannot be computed from itself, even through another")
        };
        let (facts, origins) = self.facts(small)?;
        let with_facts = Shortcuts {
            facts,
            ..Shortcuts::default()
        };
        let mut trials = Vec::new();
        if !origins.is_empty() {
            let verified = self
                .finish(small, search(Goal::Facts, with_facts.clone()), Caps::NONE)?
                .0;
            if let Some((fact, value)) = verified.contradiction {
                return Err(contradiction(
                    &format!("the fact `{}`", declared.facts[origins[fact]].text),
                    &value,
                ));
            }
            let mut facts = Vec::new();
            for (fact, origin) in with_facts.facts.iter().zip(origins) {
                facts.push(fact.clone());
                let what = format!(
                    "the fact `{}` holds of whole values, but computing it when the checker reads it",
                    declared.facts[origin].text
                );
                trials.push((
                    what,
                    Shortcuts {
                        facts: facts.clone(),
                        ..Shortcuts::default()
                    },
                ));
            }
        }
        if small.input == 0 {
            let caps = Caps {
                explored: 20 * CANDIDATES,
                ..Caps::NONE
            };
            if let Some(text) = &self.probed.program.plan.settings.structure {
                let Some((stored, _)) = self.survey(small, caps)? else {
                    return Ok(None);
                };
                trials.push((
                    format!("--structure `{text}`"),
                    Shortcuts {
                        bounds: Some(stored.bounds),
                        ..with_facts.clone()
                    },
                ));
            }
            let Some((parts, _)) = self.parts(small, caps)? else {
                return Ok(None);
            };
            for (count, part) in (1..).zip(&declared.parts) {
                let what = format!(
                    "the part `{}`, or that it shares no object with the others,",
                    part.text
                );
                trials.push((
                    what,
                    Shortcuts {
                        parts: parts[..count].to_vec(),
                        ..with_facts.clone()
                    },
                ));
            }
        }
        for (what, shortcuts) in trials {
            let found = BTreeSet::from_iter(
                self.finish(small, search(Goal::Values, shortcuts), Caps::NONE)?
                    .1,
            );
            if let Some(lost) = expected
                .iter()
                .filter(|tape| !found.contains(*tape))
                .min_by_key(|tape| tape.len())
            {
                return Err(contradiction(&what, &shown(small, &Bytes(lost.clone()))));
            }
        }
        self.check_keys(small, &expected)?;
        if self.is_by_class(small) && self.ways[small.input] != Way::Unpruned {
            let whole = Search {
                branches: self.branches(small)?,
                ..search(Goal::Count, Shortcuts::default())
            };
            let pruned = Search {
                by_class: true,
                ..whole.clone()
            };
            if self.finish(small, whole, Caps::NONE)?.0.answers
                != self.finish(small, pruned, Caps::NONE)?.0.answers
            {
                self.trusts_class = false;
                let text = "--prune-by is off, because at a small scope it lost a class".into();
                self.warn_once(text, "; it reads something that is not tracked");
            }
        }
        Ok(Some(reference.valid))
    }

    /// A checker that only compares keys accepts all the values of an order class, or none.
    fn check_keys(&self, small: &Need, values: &[Vec<u8>]) -> Result<()> {
        let (Some(keys), space) = (&small.keys, &small.layout.space) else {
            return Ok(());
        };
        let mut classes = BTreeMap::new();
        values.iter().for_each(|tape| {
            classes
                .entry(keys.ranked(space, tape))
                .or_insert((tape, 0))
                .1 += 1
        });
        let is_partly_rejected = |(tape, count): &(&Vec<u8>, u128)| {
            keys.class_size(space, tape)
                .is_some_and(|size| *count < size)
        };
        classes.into_values().find(is_partly_rejected).map_or(Ok(()), |(tape, _)| {
        Err(Error::usage(format!(
            "--prune-by order contradicts {}, which does more with keys than compare them: it accepts\n    {}\n  \
             and rejects that with other keys in the same order",
            self.checker_name(small),
            shown(small, &Bytes(tape.clone()))
        ))
        .help("bound the keys to values that the checker treats alike, or name fewer with --keys"))
    })
    }
}
