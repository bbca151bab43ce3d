//! Works out what a search can be told beforehand: facts, tight bounds, the values of parts, and a routine's
//! other arguments.

use super::{Caps, Cost, Need, Searcher, Way, malformed, plain};
use crate::scope::{past_limit, too_large};
use repok_data::Database;
use repok_generator::layout::{shrunk, with_objects};
use repok_generator::{facts, parts};
use repok_model::id::Digest;
use repok_model::protocol::{Branches, Goal, Search};
use repok_model::shortcuts::{Fact, Part, Shortcuts, TightBounds};
use repok_model::values::StoredBounds;
use repok_model::wire::{Bytes, Wire};
use repok_model::{Error, Result, counted};

/// The most values of one part, and the most lists of other arguments that a routine is run with on each value.
const MAX_PART: u64 = 500_000;
const MAX_ARGUMENTS: u64 = 100_000;
/// A search for tight bounds or for a part that passes this is refused, unless it has a time limit.
const MAX_EXPLORED: u64 = 2_000_000_000;
/// A split is looked for after a search of this many candidates, at this size and within this many.
const WORTH_SPLITTING: u64 = 10_000;
const SPLIT_SIZE: u32 = 3;
const SPLIT_CANDIDATES: u64 = 50_000;

pub(super) struct Prepared {
    pub(super) shortcuts: Shortcuts,
    pub(super) cost: Cost,
}

impl Searcher<'_> {
    /// The facts about a need's values, each with the position of its declaration.
    pub(super) fn facts(&self, need: &Need) -> Result<(Vec<Fact>, Vec<usize>)> {
        let declared = &self.probed.program.plan.subject.shortcuts.facts;
        facts::resolve(if need.input == 0 { declared } else { &[] }, &need.layout)
    }

    /// The shortcuts that need no search of their own.
    pub(super) fn declared(&self, need: &Need) -> Result<Shortcuts> {
        let keys = need.keys.as_ref().and_then(|keys| keys.shortcut.clone());
        Ok(Shortcuts {
            facts: self.facts(need)?.0,
            keys,
            ..Shortcuts::default()
        })
    }

    pub(super) fn prepare_shortcuts(
        &mut self,
        need: &Need,
        database: Option<&Database>,
    ) -> Result<Prepared> {
        let mut prepared = Prepared {
            shortcuts: self.declared(need)?,
            cost: Cost::default(),
        };
        if need.input != 0 || self.probed.program.plan.subject.ty.is_none() {
            return Ok(prepared);
        }
        if self.reorders {
            (prepared.shortcuts.orders, prepared.cost) = self.choose_orders(need)?;
        }
        if let Some(structure) = &self.probed.program.plan.settings.structure {
            let (bounds, cost) = self.tight_bounds(need, structure, database)?;
            prepared.shortcuts.bounds = Some(bounds);
            prepared.cost += cost;
        }
        let found = self.parts(need, self.caps())?;
        let too_many = || {
            past_limit(format!(
                "a part of `{}` has more than {}, or too long a search",
                self.type_name(need),
                counted(MAX_PART, "value")
            ))
        };
        let (parts, cost) = found.ok_or_else(too_many)?;
        if !parts.is_empty() {
            let counts: Vec<String> = parts
                .iter()
                .map(|part| repok_model::grouped(part.scripts.len() as u64))
                .collect();
            let text = format!(
                "the parts of `{}`: {} values from {}",
                self.type_name(need),
                counts.join(" and "),
                counted(cost.explored, "candidate")
            );
            self.say_once("Generated", text);
        }
        prepared.shortcuts.parts = parts;
        prepared.cost += cost;
        Ok(prepared)
    }

    fn caps(&self) -> Caps {
        Caps {
            explored: self
                .context
                .control
                .deadline
                .map_or(MAX_EXPLORED, |_| u64::MAX),
            ..Caps::NONE
        }
    }

    /// A search of a need's space by another input's checker, with the facts.
    fn aside(&self, need: &Need, input: usize, goal: Goal) -> Result<(Need, Search)> {
        let own = Need {
            input,
            ..need.clone()
        };
        let shortcuts = Shortcuts {
            facts: self.facts(need)?.0,
            ..Shortcuts::default()
        };
        let search = Search {
            shortcuts,
            ..plain(&own, &own.layout.space, Way::Resume, goal)
        };
        Ok((own, search))
    }

    /// Stored bounds cost no time, and their candidates still count, so that `explored` is the same in every run.
    fn tight_bounds(
        &mut self,
        need: &Need,
        structure: &str,
        database: Option<&Database>,
    ) -> Result<(TightBounds, Cost)> {
        let plan = self.probed.program.plan;
        let facts = plan
            .subject
            .shortcuts
            .facts
            .iter()
            .map(|fact| fact.text.as_str());
        let fingerprint = Digest::of(
            [
                &plan.fingerprint.0,
                &self.probed.program.executable.inputs,
                structure,
                &self.type_name(need),
            ]
            .into_iter()
            .chain(facts),
        )
        .finish();
        let known = database
            .map(|database| database.tight_bounds(&fingerprint))
            .transpose()?
            .unwrap_or_default();
        let (verb, stored, cpu_seconds) = match known
            .into_iter()
            .find(|known| known.fits(&need.layout.space))
        {
            Some(stored) => ("Reusing", stored, 0.0),
            None => {
                let too_long = past_limit(format!(
                    "--structure `{structure}` has more than {}",
                    counted(MAX_EXPLORED, "candidate")
                ));
                let (stored, cost) = self.survey(need, self.caps())?.ok_or(too_long)?;
                database
                    .into_iter()
                    .try_for_each(|database| database.put_tight_bounds(&fingerprint, &stored))?;
                ("Computed", stored, cost.cpu_seconds)
            }
        };
        let (places, candidates) = (
            counted(stored.bounds.count(), "field"),
            counted(stored.explored, "candidate"),
        );
        self.say_once(
            verb,
            format!(
                "tight bounds on {places} of `{}`, from {candidates}",
                self.type_name(need)
            ),
        );
        Ok((
            stored.bounds,
            Cost {
                explored: stored.explored,
                cpu_seconds,
            },
        ))
    }

    /// The tight bounds of a need, unless their search passes the caps.
    pub(super) fn survey(
        &mut self,
        need: &Need,
        caps: Caps,
    ) -> Result<Option<(StoredBounds, Cost)>> {
        let Some(input) = self.probed.program.plan.subject.shortcuts.structure else {
            return Ok(None);
        };
        let (own, search) = self.aside(need, input, Goal::Bounds)?;
        let searched = self.finish(&own, search, caps)?.0;
        let mut bounds = TightBounds::default();
        for answer in &searched.answers {
            bounds.add(&TightBounds::from_bytes(&answer.0).ok_or_else(malformed)?);
        }
        let (space, explored) = (own.layout.space, searched.cost.explored);
        let stored = StoredBounds {
            bounds,
            space,
            read_nodes: Vec::from_iter(searched.read_nodes),
            explored,
        };
        Ok(searched.is_complete.then_some((stored, searched.cost)))
    }

    /// The values of each part, unless a search passes the caps.
    pub(super) fn parts(&mut self, need: &Need, caps: Caps) -> Result<Option<(Vec<Part>, Cost)>> {
        let declared = &self.probed.program.plan.subject.shortcuts.parts;
        let (mut all, mut cost) = (Vec::new(), Cost::default());
        for (part, fields) in declared.iter().zip(parts::resolve(declared, &need.layout)?) {
            let mut search = |objects: Option<u32>| {
                let (own, mut search) = self.aside(
                    need,
                    part.input,
                    Goal::Part {
                        fields: fields.clone(),
                    },
                )?;
                search.space =
                    objects.map_or(search.space, |most| with_objects(&own.layout.space, most));
                Ok::<_, Error>(
                    self.finish(
                        &own,
                        search,
                        Caps {
                            valid: MAX_PART,
                            ..caps
                        },
                    )?
                    .0,
                )
            };
            let searched = search(part.objects)?;
            if !searched.is_complete {
                return Ok(None);
            }
            if let Some(most) = part.objects
                && let larger = search(Some(most.saturating_add(1)))?
                && (larger.answers.len() > searched.answers.len() || larger.valid > MAX_PART)
            {
                let why = format!(
                    "the part `{}` contradicts its checker, which accepts values of more than {}",
                    part.text,
                    counted(most.into(), "object")
                );
                return Err(Error::usage(why)
                    .help("raise that number, or narrow the part's fields with --bound"));
            }
            let scripts = searched
                .answers
                .iter()
                .map(|script| Vec::from_bytes(&script.0).ok_or_else(malformed));
            let mut scripts = scripts.collect::<Result<Vec<Vec<u32>>>>()?;
            scripts.sort_unstable();
            all.push(Part { fields, scripts });
            cost += searched.cost;
        }
        Ok(Some((all, cost)))
    }

    /// Says so if a search that was long could be made in parts.
    pub fn suggest_parts(&mut self, need: &Need, explored: u64, valid: u64) -> Result<()> {
        let is_worth_it = explored >= WORTH_SPLITTING.max(3 * valid)
            && parts::structured_fields(&need.layout).len() > 1;
        if need.input != 0
            || !is_worth_it
            || !self.probed.program.plan.subject.shortcuts.parts.is_empty()
        {
            return Ok(());
        }
        let small = need.reduced(shrunk, SPLIT_SIZE);
        let search = plain(&small, &small.layout.space, Way::Resume, Goal::Fields);
        let searched = self
            .finish(
                &small,
                search,
                Caps {
                    explored: SPLIT_CANDIDATES,
                    ..Caps::NONE
                },
            )?
            .0;
        let values: Vec<_> = searched
            .answers
            .iter()
            .filter_map(|value| Vec::from_bytes(&value.0))
            .collect();
        let groups = parts::suggest(&small.layout, &values);
        if searched.is_complete && groups.len() > 1 {
            let flags: String = groups
                .iter()
                .map(|fields| format!(" --part '{}=CHECKER'", fields.join(",")))
                .collect();
            let why = "has parts that share no objects and vary by themselves. With a checker for each, fewer candidates are tried";
            self.say_once(
                "Suggesting",
                format!(
                    "a split: `{}` {why}:\n            {flags}",
                    self.type_name(need)
                ),
            );
        }
        Ok(())
    }

    /// The routine that gives a need's values their class, with all its other arguments.
    pub(super) fn branches(&mut self, need: &Need) -> Result<Option<Branches>> {
        let Some((routine, others)) = need.watcher.as_ref().filter(|_| self.trusts_class) else {
            return Ok(None);
        };
        let (mut arguments, mut room) = (Vec::new(), MAX_ARGUMENTS);
        for other in others {
            let Some(other) = other else {
                arguments.push(vec![Bytes::default()]);
                continue;
            };
            let search = plain(other, &other.layout.space, Way::Resume, Goal::Values);
            let (searched, tapes) = self.finish(
                other,
                search,
                Caps {
                    valid: room,
                    ..Caps::NONE
                },
            )?;
            if !searched.is_complete {
                let name = &self.probed.program.plan.subject.routines[*routine].name;
                return Err(too_large(format!(
                    "--prune-by routine would run `{name}` more than {} on each value",
                    counted(MAX_ARGUMENTS, "time")
                )));
            }
            room /= searched.valid.max(1);
            arguments.push(tapes.into_iter().map(Bytes).collect());
        }
        Ok(Some(Branches {
            routine: *routine,
            arguments,
        }))
    }
}
